"""Swaps of identity between animals, found from the continuity of their motion.

A track that was last at p with velocity v meets, n frames later, a point z that goes on with velocity w.
Their mismatch is the mean error of extrapolating forwards and backwards,

    e = (|z − p − n·v| + |z − p − n·w|) / 2.

When a track's own mismatch is far above its usual one, or after a gap, exchanging it with each other track is
tried. The exchange is made if the tracks move as usual only that way, and the summed mismatch falls to under
40%. If the two readings are about equally good, the tracks are cut instead. A real startle is left alone,
because no other track explains it.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from escapekit.core.arrays import Bools, Complexes, Floats, Ints
from escapekit.core.compiled import compiled

_TIMES_USUAL_ERROR = 3.0
_CLEAR_SHARE = 0.4
_LIKELY_SHARE = 0.7
_DOUBTFUL_SHARE = 1.5
# With the other animal missing, only half of the evidence is there.
_CLEAR_SHARE_ALONE = 0.2
# A track needs a velocity before it can be extrapolated.
_LEAST_AGE = 2
_LONGEST_GAP_S = 0.5
_LEAST_LONGEST_GAP_FRAMES = 10

_Found = tuple[int, int, int, bool]


@dataclass(frozen=True)
class Swap:
    """Two individuals that changed places, or may have."""

    frame: int
    """The first row after the swap, in the frames of the file."""
    first: int
    second: int
    repaired: bool
    """False if the evidence was unclear, so that the tracks were cut."""


def find_swaps(centres: Complexes, noise: Floats, fps: float, cuts: Bools) -> list[Swap]:
    """The swaps among centres shaped (frame, individual), in order. Doubtful ones are marked in `cuts`."""
    longest = max(_LEAST_LONGEST_GAP_FRAMES, round(_LONGEST_GAP_S * fps))
    count = len(noise)
    # Noise alone gives errors of about 2σ.
    state = _State(
        np.arange(count),
        np.zeros(count, complex),
        np.zeros(count, complex),
        np.full(count, -longest - 1),
        2 * noise,
        np.zeros(count, np.int64),
    )
    return [Swap(*found) for found in _follow(centres, noise, state, longest, cuts)]


def undo_swaps(values: NDArray[Any], swaps: list[Swap]) -> None:
    """Give each individual its own values, in place. They are shaped (frame, individual, ...)."""
    repaired = [swap for swap in swaps if swap.repaired]
    columns = np.arange(values.shape[1])
    stops = [*(swap.frame for swap in repaired[1:]), len(values)]
    for swap, stop in zip(repaired, stops, strict=False):
        columns[[swap.first, swap.second]] = columns[[swap.second, swap.first]]
        moved = np.flatnonzero(columns != np.arange(len(columns)))
        values[swap.frame : stop, moved] = values[swap.frame : stop, columns[moved]]


class _State(NamedTuple):
    """What is known of each track so far."""

    column: Ints
    """The column of the file that now holds it."""
    position: Complexes
    velocity: Complexes
    last_seen: Ints
    usual: Floats
    """A running mean of its error in predicting one frame ahead."""
    age: Ints
    """The frames in which it has been seen since its last long gap."""


@compiled
def _follow(centres: Complexes, noise: Floats, state: _State, longest: int, cuts: Bools) -> list[_Found]:
    column, position, velocity, last_seen, usual, age = state
    found = []
    doubted = np.full(len(noise), -1)
    for frame in range(len(centres)):
        for one in range(len(noise)):
            gap = frame - last_seen[one]
            miss = centres[frame, column[one]] - position[one] - gap * velocity[one]
            # After a real gap even a small error may hide a swap with a close neighbour.
            gate = _gate(usual[one], gap) if gap <= 2 else 0.0
            if gap > longest or age[one] < _LEAST_AGE or not miss.real**2 + miss.imag**2 > gate**2:
                continue
            other, clear = _partner(centres, frame, one, state, longest)
            if other < 0 or doubted[one] == frame:
                continue
            found.append((frame, one, other, clear))
            if clear:
                column[one], column[other] = column[other], column[one]
            else:
                doubted[other] = frame
                for animal in (one, other):
                    for cut in range(last_seen[animal] + 1, max(frame, last_seen[animal] + 2)):
                        cuts[cut, animal] = True
        for one in range(len(noise)):
            now = centres[frame, column[one]]
            if np.isnan(now.real):
                continue
            gap = frame - last_seen[one]
            if gap <= longest:
                miss = (now - position[one]) * (1 / gap) - velocity[one]
                velocity[one] += miss if age[one] == 1 else 0.5 * miss
                usual[one] += (
                    (age[one] > 1)
                    * 0.1
                    * (max(np.sqrt(miss.real**2 + miss.imag**2), noise[one]) - usual[one])
                )
            age[one] = age[one] + 1 if gap <= longest else 1
            position[one] = now
            last_seen[one] = frame
    return found


@compiled
def _partner(centres: Complexes, frame: int, one: int, state: _State, longest: int) -> tuple[int, bool]:
    """The track that `one` most likely changed places with, or −1, and whether the evidence is clear."""
    column, position, velocity, last_seen, usual, age = state
    gap = frame - last_seen[one]
    own = _mismatch(centres, frame, column[one], position[one], velocity[one], gap)
    partner = -1
    lowest = _DOUBTFUL_SHARE
    clear = False
    for other in range(len(column)):
        absence = frame - last_seen[other]
        # A quick test first: nearly all of the others are much too far away.
        miss = centres[frame, column[one]] - position[other] - absence * velocity[other]
        if other == one or absence > longest or age[other] < _LEAST_AGE:
            continue
        if miss.real**2 + miss.imag**2 > (6 * own) ** 2:
            continue
        kept = own
        swapped = _mismatch(centres, frame, column[one], position[other], velocity[other], absence)
        gate = _gate(usual[other], absence)
        present = not np.isnan(centres[frame, column[other]].real)
        if present:
            kept += _mismatch(centres, frame, column[other], position[other], velocity[other], absence)
            swapped += _mismatch(centres, frame, column[other], position[one], velocity[one], gap)
            gate += _gate(usual[one], gap)
        sure = swapped < min(gate, kept * (_CLEAR_SHARE if present else _CLEAR_SHARE_ALONE))
        # Two animals within the noise of each other fit both ways, and a better fit is then only luck.
        sure &= kept > gate
        likely = gate < kept and swapped < _LIKELY_SHARE * kept
        doubtful = present and (min(gap, absence) > 1 or likely)
        if swapped < lowest * kept and (sure or doubtful):
            partner = other
            lowest = swapped / kept
            clear = sure
    return partner, clear


@compiled
def _gate(usual: float, gap: int) -> float:
    """The largest error of extrapolation that is still ordinary."""
    return _TIMES_USUAL_ERROR * usual * (1 + gap) / 2


@compiled
def _mismatch(centres: Complexes, frame: int, column: int, last: complex, before: complex, gap: int) -> float:
    shift = centres[frame, column] - last
    after = before
    for ahead in range(1, min(4, len(centres) - frame)):
        if not np.isnan(centres[frame + ahead, column].real):
            after = (centres[frame + ahead, column] - centres[frame, column]) / ahead
    forwards = abs(shift - gap * before)
    # An animal that startles just after the gap must not hide how well it fitted until then.
    return float(forwards + min(abs(shift - gap * after), 4 * forwards)) / 2
