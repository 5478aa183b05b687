"""Freezing: an animal that was on the move stops after the stimulus, and stays still.

"Still" is relative to the animal's own travel: under a quarter of the speed below which it covers half of its
ground. An animal that was still anyway cannot be seen to freeze, so the answer is then unknown, not no.
"""

import math
from dataclasses import dataclass

import numpy as np

from escapekit.core.arrays import Bools
from escapekit.escapes.activity import noise_speed
from escapekit.escapes.animal import Animal
from escapekit.escapes.routine import speed_of_ground
from escapekit.tracks import series

STILL_SHARE = 0.25
LATEST_ONSET_S = 5.0
"""Every animal pauses sooner or later, so by default only a pause this soon after the stimulus counts."""
_WINDOW_S = 0.2
_LONGEST_TWITCH_S = 0.2
_ORDINARY_S = 60.0
_TIMES_NOISE = 3
_MOST_MISSING = 0.2


@dataclass(frozen=True)
class Freeze:
    """The first freeze after a stimulus. Times are in frames, and NaN if there was none."""

    froze: bool | None = None
    """None if the tracks cannot show it."""
    onset: float = math.nan
    duration: float = math.nan
    ended: bool | None = None
    """False if the animal was still frozen when the tracks or the trial ended: the duration is censored."""


def find_freeze(animal: Animal, steps: slice, stop: int, shortest_s: float, hidden: Bools | None) -> Freeze:
    """The first freeze that begins in `steps`.

    Args:
        animal: Whose.
        steps: From the stimulus to the latest onset.
        stop: The frame at which the trial ends.
        shortest_s: The least duration of a freeze.
        hidden: The frames in which it is in a shelter, where keeping still is no freeze.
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
        if _is_held(animal, slice(first + start + window, first + end - window)):
            return Freeze()
        ended = end < len(still) and not unseen[end]
        onset = max(first + start - blur, steps.start)
        return Freeze(True, onset, first + end + blur * ended - onset, ended)
    missing = np.isnan(speed[: steps.stop - first]) & (
        True if hidden is None else ~hidden[first + 1 : steps.stop + 1]
    )
    return Freeze(None if unknown or missing.mean() > _MOST_MISSING else False)


def _is_held(animal: Animal, frames: slice) -> bool:
    """Whether a noisy tracker repeats one position for seconds, as many do once the animal is lost."""
    centre = animal.centre[frames]
    noisy = animal.worst_noise > 1e-6 * np.abs(centre[:1]).max(initial=0)
    repeats = (np.diff(centre, axis=0) == 0).all(axis=1)
    return bool(noisy and len(repeats) > 2 * animal.fps and repeats.mean() > 0.97)
