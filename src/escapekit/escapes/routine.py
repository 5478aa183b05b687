"""How fast an animal's ordinary spurts are, which an escape in a long recording must exceed.

The fastest spurts are given an exponential tail (peaks over a threshold). If k spurts in T seconds exceed
the speed u, by β on average, ordinary movement reaches

    u + β · ln(k · t / (α · T))

within t seconds with a chance of about α. So a burst right after a stimulus needs less speed to stand out
than one that comes a minute later.
"""

from dataclasses import dataclass

import numpy as np

from escapekit.core.arrays import Floats

FALSE_ALARMS = 0.05
# Times the median spurt, after a stimulus and without one.
_TIMES_USUAL_SPURT = 1.5
_TIMES_USUAL_UNPROMPTED = 2.0
SHORTEST_WAIT_S = 0.5
_STEP_S = 0.1
_APART_S = 2.0
_FEWEST_SPURTS = 4
_FEWEST_PER_S = 6 / 60
_TAIL_SHARE = 0.25
_FEWEST_IN_TAIL = 6
_MOST_TIMES_FAST_SPURT = 1.7
_BRISK_SHARE = 0.9
_SEPARATE_KIND = 3.0
_LEAST_GROUND_SHARE = 0.25


@dataclass(frozen=True)
class Routine:
    """The tail of the distribution of an animal's ordinary spurts. Speeds are per frame."""

    base: float
    """u"""
    scale: float
    """β"""
    per_s: float
    """k / T"""
    lowest: float
    highest: float

    def outstanding(self, waited_s: Floats | float) -> Floats:
        """The speed that ordinary spurts are unlikely to reach in so many seconds."""
        chances = self.per_s * np.maximum(waited_s, SHORTEST_WAIT_S) / FALSE_ALARMS
        return np.asarray(
            np.maximum(np.minimum(self.base + self.scale * np.log(chances), self.highest), self.lowest)
        )


def routine_of(speed: Floats, floor: float, fps: float, trials: int, prompted: bool) -> Routine | None:
    """The routine in a recording's speeds, or None if spurts are rare.

    Speeds under `floor` are noise. The fastest spurts are set aside, one for each of the `trials`.
    `prompted` says whether they have stimuli.
    """
    peaks = _without_a_faster_kind(_spurt_peaks(speed, floor, fps), speed, floor)
    recorded_s = len(speed) / fps
    ordinary = peaks[: max(0, len(peaks) - trials)]
    if len(ordinary) < max(_FEWEST_SPURTS, _FEWEST_PER_S * recorded_s):
        return None
    count = min(max(_FEWEST_IN_TAIL, int(_TAIL_SHARE * len(ordinary))), len(ordinary) - 1)
    base = float(ordinary[-count - 1])
    # A tail from a handful of spurts is rough, so the threshold is kept within plain bounds.
    brisk = speed_of_ground(speed[speed <= ordinary[-1]], floor, _BRISK_SHARE)
    usual = float(ordinary[len(ordinary) // 2])
    return Routine(
        base=base,
        # From the median, because glitches and other escapes may be among the fastest.
        scale=float(np.median(ordinary[-count:]) - base) / np.log(2),
        per_s=count / recorded_s,
        lowest=max(brisk, usual * (_TIMES_USUAL_SPURT if prompted else _TIMES_USUAL_UNPROMPTED)),
        highest=_MOST_TIMES_FAST_SPURT * float(ordinary[int(0.9 * (len(ordinary) - 1))]),
    )


def speed_of_ground(speed: Floats, floor: float, share: float) -> float:
    """The speed below which the animal covers a share of its ground. Time at rest does not lower it."""
    moving = np.sort(speed[speed > floor])
    return float(moving[np.searchsorted(np.cumsum(moving), share * moving.sum())]) if len(moving) else np.nan


def _spurt_peaks(speed: Floats, floor: float, fps: float) -> Floats:
    """The top speed of each spurt, in order of size. A spurt rises to over twice the speed on either side.

    Only the fastest in each few seconds counts, so that the strokes of one escape are not a routine.
    """
    step = max(1, round(_STEP_S * fps))
    tops = np.fmax.reduceat(speed, np.arange(0, len(speed), step))
    peaks = np.zeros(int(len(speed) / fps / _APART_S) + 1)
    trough = np.inf
    peak = 0.0
    for number, top in enumerate(tops.tolist()):
        if top < peak / 2:
            period = int(number * step / fps / _APART_S)
            peaks[period] = max(peaks[period], peak)
            trough = top
            peak = 0.0
        elif top > 2 * trough and top > peak and top > floor:
            peak = top
        elif top < trough and not peak:
            trough = top
    return np.sort(peaks[peaks > 0])


def _without_a_faster_kind(peaks: Floats, speed: Floats, floor: float) -> Floats:
    """Leave out spurts that are far faster than all the rest of the animal's travel.

    A cruising fish may startle every few seconds, and that does not make startles its routine. An animal
    that travels only in spurts has no slower travel, and keeps them all.
    """
    moving = speed[speed > floor]
    if not len(peaks) or not len(moving):
        return peaks
    slower = np.maximum(np.append(0, peaks[:-1]), np.median(moving))
    for first in np.flatnonzero(peaks > _SEPARATE_KIND * slower).tolist():
        if moving[moving <= 1.5 * slower[first]].sum() > _LEAST_GROUND_SHARE * moving.sum():
            return peaks[:first]
    return peaks
