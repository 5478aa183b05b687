"""Freezing: an animal that was on the move stops after the stimulus, and stays still.

"Still" is relative to the animal's own travel: under a quarter of the speed below which it covers half of its
ground. An animal that was still anyway cannot be seen to freeze, so the answer is then unknown, not no.

Under cover a tracker loses the animal, repeats its last position, or leaps to something else. None of these
is a freeze. An animal that fled and then went out of sight did not freeze while it could be seen.
"""

import math
from dataclasses import dataclass

import numpy as np

from escapekit.core.arrays import Bools
from escapekit.escapes.activity import noise_speed
from escapekit.escapes.animal import Animal
from escapekit.escapes.routine import speed_of_ground
from escapekit.tracks import series
from escapekit.tracks.body import lengths

STILL_SHARE = 0.25
LATEST_ONSET_S = 5.0
"""Every animal pauses sooner or later, so by default only a pause this soon after the stimulus counts."""
_WINDOW_S = 0.2
_LONGEST_TWITCH_S = 0.2
_ORDINARY_S = 60.0
_TIMES_NOISE = 3
_MOST_MISSING = 0.2
# A tracker takes up to this long to give up an animal that has gone under cover.
_VANISHING_S = 0.5
_HELD_S = 2.0
# A leap covers at least this much of the animal's ordinary travel.
_LEAST_LEAP_S = 0.1
_TIMES_ITS_NEIGHBOURS = 3


@dataclass(frozen=True)
class Freeze:
    """The first freeze after a stimulus. Times are in frames, and NaN if there was none."""

    froze: bool | None = None
    """None if the tracks cannot show it."""
    onset: float = math.nan
    duration: float = math.nan
    ended: bool | None = None
    """False if the animal was still frozen when the tracks or the trial ended: the duration is censored."""


def find_freeze(
    animal: Animal, steps: slice, stop: int, shortest_s: float, hidden: Bools | None, fled: float
) -> Freeze:
    """The first freeze that begins in `steps`.

    Args:
        animal: Whose.
        steps: From the stimulus to the latest onset.
        stop: The frame at which the trial ends.
        shortest_s: The least duration of a freeze.
        hidden: The frames in which it is in a shelter, where keeping still is no freeze.
        fled: The onset of its first escape, or infinity.
    """
    fps = animal.fps
    if stop - steps.start < shortest_s * fps:
        return Freeze()
    window = max(3, series.odd_window(_WINDOW_S, fps))
    speed = animal.speed(window)
    floor = _TIMES_NOISE * noise_speed(animal.noise, window)
    travel = speed_of_ground(speed[max(0, steps.start - round(_ORDINARY_S * fps)) : steps.start], floor, 0.5)
    if not travel > 2 * floor:
        return Freeze()
    first = max(0, steps.start - window)
    speed = speed[first:stop]
    unseen = np.isnan(speed) if hidden is None else np.isnan(speed) | hidden[first + 1 : stop + 1]
    still = (speed < max(STILL_SHARE * travel, floor)) & ~unseen
    for start, end in series.stretches(~still).tolist():
        # A twitch, or a flicker of the tracker, does not end a freeze unless the animal gets somewhere.
        if start > 0 and end < len(still) and end - start <= _LONGEST_TWITCH_S * fps:
            shift = math.dist(animal.centre[first + start], animal.centre[first + end])
            still[start:end] = shift < travel * _LONGEST_TWITCH_S * fps / 2
    unknown = bool(still[: steps.start - first + 1].all())
    for start, end in series.stretches(still).tolist():
        # The window blurs each end of the stillness inwards.
        blur = (0.5 - STILL_SHARE) * window
        if end - start + 2 * blur < shortest_s * fps or start == 0 or first + start >= steps.stop:
            continue
        leapt = first + start > fled and _follows_a_leap(animal, first + start, travel * _LEAST_LEAP_S * fps)
        if leapt or _is_held(animal, slice(first + start, first + end)):
            return Freeze(False if first + start > fled else None)
        ended = end < len(still) and not unseen[end]
        onset = max(first + start - blur, steps.start)
        return Freeze(True, onset, first + end + blur * ended - onset, ended)
    missing = np.isnan(speed[: steps.stop - first]) & (
        True if hidden is None else ~hidden[first + 1 : steps.stop + 1]
    )
    if unknown:
        return Freeze()
    if missing.mean() <= _MOST_MISSING:
        return Freeze(False)
    start, end = series.stretches(missing)[-1].tolist()
    for_good = end == len(missing) and missing[:start].sum() <= _MOST_MISSING * start
    return Freeze(False if for_good and first + start > fled else None)


def _follows_a_leap(animal: Animal, frame: int, least: float) -> bool:
    """Whether one step near a frame is over `least` and far longer than both of its neighbours."""
    near = round(_VANISHING_S * animal.fps)
    path = animal.centre[max(0, frame - near) : frame + near]
    known = np.flatnonzero(~np.isnan(path[:, 0]))
    steps = lengths(np.diff(path[known], axis=0))
    speeds = steps / np.diff(known)
    sudden = speeds[1:-1] > _TIMES_ITS_NEIGHBOURS * np.maximum(speeds[:-2], speeds[2:])
    return bool((sudden & (steps[1:-1] > least)).any())


def _is_held(animal: Animal, still: slice) -> bool:
    """Whether a noisy tracker repeats one position for seconds, from about when the stillness begins."""
    centre = animal.centre[still]
    noisy = animal.worst_noise > 1e-6 * np.abs(centre[:1]).max(initial=0)
    starts, stops = series.stretches((np.diff(centre, axis=0) == 0).all(axis=1)).T
    held = (starts < _VANISHING_S * animal.fps) & (stops - starts > _HELD_S * animal.fps)
    return bool(noisy and held.any())
