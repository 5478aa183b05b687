"""Steps from frame to frame that no body makes, and that show a fault of the film or of its tracks."""

import numpy as np

from escapekit.escapes.activity import Burst, fastest
from escapekit.escapes.animal import Animal

_FAST_SHARE = 0.2
_STALLED_SHARE = 0.2
_FEWEST_STALLS = 3
_STEADY_TIMES = 1.5
_LEAP_LENGTHS = 0.015
_LEAP_TIMES = 1.6


def repeats_frames(animal: Animal, burst: Burst) -> bool:
    """Whether a fast animal stops dead at even intervals, as in a film that was converted to another rate."""
    steps = animal.steps(burst.onset, burst.end)
    before, during, after = steps[:-2], steps[1:-1], steps[2:]
    slower = np.minimum(before, after)
    is_stall = (slower > _FAST_SHARE * fastest(np.fmax(before, during))) & (during < _STALLED_SHARE * slower)
    # A hop dies away and the next builds up, but a repeated frame interrupts a steady pace.
    stalls = np.flatnonzero(is_stall & (np.maximum(before, after) < _STEADY_TIMES * slower))
    if len(stalls) < _FEWEST_STALLS:
        return False
    intervals = np.diff(stalls)
    return bool((np.abs(intervals - np.median(intervals)) <= 1).mean() > 0.5)


def leapt_at_the_onset(animal: Animal, burst: Burst) -> bool:
    """Whether one of a midline's first steps is far longer than the next two. A real stroke speeds up."""
    if not animal.shows_strokes:
        return False
    steps = animal.steps(max(burst.onset - 1, 0), burst.onset + 5)
    least = max(_LEAP_LENGTHS * animal.length, 3 * animal.noise_speed(1))
    return bool((steps[:-2] > np.maximum(least, _LEAP_TIMES * np.maximum(steps[1:-1], steps[2:]))).any())
