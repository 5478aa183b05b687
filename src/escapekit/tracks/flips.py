"""Telling a tracker's swap of head and tail from a real about-turn.

A track is cut wherever its axis reverses between two frames. Each piece is then kept or reversed, so as to
leave few reversals, little travel tail first, and little changed. A turn that passes through the headings
between is never cut, and one that takes a single frame is kept unless the travel contradicts it.
"""

import numpy as np

from escapekit.core.arrays import Bools, Floats, Ints
from escapekit.core.compiled import compiled

_REVERSED_COSINE = -0.7
# No animal turns round in less time than this.
_QUICKEST_TURN_S = 0.004
_TOO_BRIEF_TO_TRUST = 2

# Costs, in units of one reversal left in the track.
_PER_LENGTH_TAIL_FIRST = 2.0
_MOST_FOR_DURATION = 1.5
_UNDOING_A_POSSIBLE_TURN = 1.0


def flipped_frames(axis: Floats, centre: Floats, length: float, fps: float, most_gap: int) -> Bools:
    """Which frames of one animal have their tail-to-head `axis` reversed. Both are shaped (frame, 2)."""
    flipped = np.zeros(len(axis), dtype=bool)
    starts, stops, travel, reversal = _pieces(axis, centre, most_gap)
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
    state, states = flipped < kept, []
    for choices in reversed(came_from):
        states.append(state)
        state = choices[state]
    return states[::-1]


@compiled
def _pieces(axis: Floats, centre: Floats, most_gap: int) -> tuple[Ints, Ints, Floats, Bools]:
    """Each piece's start, stop and travel head first, and whether a reversal (not a gap) begins it."""
    frames = len(axis)
    starts, stops = np.empty(frames, np.int64), np.empty(frames, np.int64)
    travel, reversal = np.empty(frames), np.empty(frames, np.bool_)
    count, last, last_x, last_y = 0, -1, 0.0, 0.0
    for frame in range(frames):
        size = np.sqrt(axis[frame, 0] ** 2 + axis[frame, 1] ** 2)
        if not size > 0:
            continue
        x, y = axis[frame, 0] / size, axis[frame, 1] / size
        joined = last >= 0 and frame - last <= most_gap + 1
        if not joined or x * last_x + y * last_y < _REVERSED_COSINE:
            starts[count], travel[count], reversal[count] = frame, 0.0, joined
            count += 1
        else:
            step = x * (centre[frame, 0] - centre[last, 0]) + y * (centre[frame, 1] - centre[last, 1])
            travel[count - 1] += 0.0 if np.isnan(step) else step
        stops[count - 1] = frame + 1
        last, last_x, last_y = frame, x, y
    return starts[:count], stops[:count], travel[:count], reversal[:count]
