"""Separating a tracker's swap of head and tail from a real about-turn.

A track is cut wherever its axis reverses between two frames. Each piece is then kept or reversed, so as to
leave few reversals, little travel tail first, and little changed. A turn that passes through the headings
between is never cut, and one that takes a single frame is kept unless the travel contradicts it.
"""

import numpy as np

from escapekit.core.arrays import Bools, Complexes, Floats, Ints
from escapekit.core.compiled import compiled

_REVERSED_COSINE = -0.7
# No animal turns round in less time than this.
_QUICKEST_TURN_S = 0.004
_TOO_BRIEF_TO_TRUST = 2
_NARROWEST_PAIR = 0.3

# Costs, in units of one reversal left in the track.
_PER_LENGTH_TAIL_FIRST = 2.0
_MOST_FOR_DURATION = 1.5
_UNDOING_A_POSSIBLE_TURN = 1.0


@compiled
def with_reversals(points: Complexes, pairs: Ints, spans: Floats, most_gap: int) -> Bools:
    """Which (individual, pair of keypoints) ever reverse. Most never do, and one quick pass shows it."""
    found = np.zeros(spans.shape, np.bool_)
    last_axis = np.zeros(spans.shape, np.complex128)
    last_frame = np.zeros(spans.shape, np.int64)
    for frame in range(len(points)):
        for animal in range(points.shape[1]):
            for pair in range(pairs.shape[1]):
                axis = points[frame, animal, pairs[0, pair]] - points[frame, animal, pairs[1, pair]]
                if axis.real**2 + axis.imag**2 >= spans[animal, pair] ** 2 / 4 > 0:
                    reversed_ = (axis * last_axis[animal, pair].conjugate()).real < 0
                    found[animal, pair] |= reversed_ and frame - last_frame[animal, pair] <= most_gap + 1
                    last_axis[animal, pair] = axis
                    last_frame[animal, pair] = frame
    return found


def flipped_pairs(ends: Complexes, spans: Floats, fps: float, most_gap: int) -> Bools:
    """Which (frame, pair) have changed places, for pairs from the outermost in, shaped (frame, 2, pair)."""
    flipped = np.zeros(ends.shape[::2], dtype=bool)
    guide = np.zeros(len(ends), dtype=complex)
    for pair, span in enumerate(spans.tolist()):
        axis = ends[:, 0, pair] - ends[:, 1, pair]
        if not pair or span > _NARROWEST_PAIR * spans[0]:
            flipped[:, pair] = flipped_frames(
                axis, ends[:, :, pair].mean(axis=1), span, span / 2, fps, most_gap
            )
            guide = np.where(flipped[:, pair], -axis, 0)
        else:
            # Close neighbours have too noisy an axis to judge, so they follow the pair around them.
            flipped[:, pair] = (axis * guide.conj()).real < 0
    return flipped


def flipped_frames(
    axis: Complexes, centre: Complexes, length: float, shortest: float, fps: float, most_gap: int
) -> Bools:
    """Which frames of one animal have their tail-to-head `axis` reversed.

    An axis under `shortest` is passed over: in a tight C the ends pass close by each other, and the line
    between them swings round.
    """
    flipped = np.zeros(len(axis), dtype=bool)
    starts, stops, travel, reversal = _pieces(axis, centre, shortest, most_gap)
    if not reversal.any():
        return flipped
    after = np.append(reversal[1:], False)
    could_turn = np.append(False, (starts[1:] - stops[:-1] + 1) / fps > _QUICKEST_TURN_S)
    lone_turn = np.where(after, ~reversal & np.roll(could_turn, -1), reversal & could_turn)
    seconds = (stops - starts) / fps
    forwards = _PER_LENGTH_TAIL_FIRST * np.clip(travel / length, -2, 2)
    cost = forwards + _MOST_FOR_DURATION * seconds / (seconds + 1)
    cost += _UNDOING_A_POSSIBLE_TURN * (lone_turn & (stops - starts > _TOO_BRIEF_TO_TRUST))
    # Crayfish flee tail first, so travel alone reverses nothing.
    cost[~reversal & ~after] = np.inf
    for piece in np.flatnonzero(_cheapest(cost.tolist(), reversal.tolist())):
        flipped[starts[piece] : stops[piece]] = True
    return flipped


def _cheapest(cost_of_flipping: list[float], reversal: list[bool]) -> list[bool]:
    """Which pieces to flip, by Viterbi's algorithm. `reversal` says whether each begins with one."""
    kept = flipped = 0.0
    came_from = []
    for cost, cut in zip(cost_of_flipping, reversal, strict=True):
        came_from.append((flipped < kept + cut, flipped + cut < kept))
        kept, flipped = min(kept + cut, flipped), min(kept, flipped + cut) + cost
    state = flipped < kept
    states = []
    for choices in reversed(came_from):
        states.append(state)
        state = choices[state]
    return states[::-1]


@compiled
def _pieces(
    axis: Complexes, centre: Complexes, shortest: float, gap: int
) -> tuple[Ints, Ints, Floats, Bools]:
    """Each piece's start, stop and travel head first, and whether a reversal (not a gap) begins it."""
    starts = np.empty(len(axis), np.int64)
    stops = np.empty(len(axis), np.int64)
    travel = np.empty(len(axis))
    reversal = np.empty(len(axis), np.bool_)
    count = 0
    last = -1
    last_forwards = 0j
    for frame in range(len(axis)):
        if not abs(axis[frame]) > shortest:
            continue
        forwards = axis[frame] / abs(axis[frame])
        joined = last >= 0 and frame - last <= gap + 1
        if not joined or (forwards * last_forwards.conjugate()).real < _REVERSED_COSINE:
            starts[count] = frame
            travel[count] = 0.0
            reversal[count] = joined
            count += 1
        else:
            step = ((centre[frame] - centre[last]) * forwards.conjugate()).real
            travel[count - 1] += 0.0 if np.isnan(step) else step
        stops[count - 1] = frame + 1
        last = frame
        last_forwards = forwards
    return starts[:count], stops[:count], travel[:count], reversal[:count]
