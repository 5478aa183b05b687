"""What a single moving point tells: how noisy it is, and which way it is going.

Smooth motion nearly vanishes in third differences, and white noise of standard deviation σ gives them a
variance of 20σ² in each coordinate. Their lengths then have a Rayleigh distribution, whose quantile q is
σ·√(−40 ln(1 − q)).
"""

import numpy as np

from escapekit.core.arrays import Floats, Ints
from escapekit.core.compiled import compiled
from escapekit.tracks.body import lengths
from escapekit.tracks.series import quantile_of_known

# A displacement of this many standard deviations has a direction good to about 8°.
CLEAR_OF_JITTER = 10.0
_LONGEST_LOOK_S = 0.25
_FRAMES_SAMPLED = 2000


def jitter(points: Floats, quantile: float = 0.25) -> Floats:
    """The tracker's noise in one coordinate, as a standard deviation, for points shaped (frame, ..., 2).

    The default `quantile` is low, because the animal's own jerks may fill most of a short clip.
    """
    if len(points) < 4:
        return np.zeros(points.shape[1:-1])
    stride = max(1, len(points) // _FRAMES_SAMPLED)
    a, b, c, d = (points[start : len(points) - 3 + start : stride] for start in range(4))
    third = lengths(d - 3 * c + 3 * b - a)
    noise = np.fmax(quantile_of_known(third, quantile), 0) / np.sqrt(-40 * np.log(1 - quantile))
    # Whole pixels hide the noise of a still animal, except when they flicker to and fro.
    step = lengths(b - a)
    flickers = np.where((lengths(c - a) == 0) & (step > 0), step, np.nan)
    return np.asarray(np.fmax(noise, np.fmin.reduce(flickers, axis=0) / np.sqrt(12)))


def jitter_at_rest(points: Floats) -> float:
    """The noise in a body's calmest steps, for films so slow that its strokes look like noise."""
    steps = lengths(np.diff(points[: 10 * _FRAMES_SAMPLED], axis=0)).mean(axis=1)
    steps = np.sort(steps[steps > 0])
    # The 5th percentile of the mean of that many steps of unit noise, each √π long give or take 52%.
    of_unit_noise = np.sqrt(np.pi) * (1 - 1.645 * 0.523 / np.sqrt(points.shape[1]))
    return float(steps[len(steps) // 20] / of_unit_noise) if len(steps) else np.inf


def travel_heading(centre: Floats, noise: Floats, fps: float, *, look_ahead: bool = True) -> Floats:
    """The direction of travel of each (frame, individual), over the briefest span that clears the noise.

    It is NaN where the animal is still. Without `look_ahead` the span ends at the frame itself.
    """
    heading = np.empty(centre.shape[:2])
    most = max(1, round(_LONGEST_LOOK_S * fps))
    _travel_heading(np.ascontiguousarray(centre), CLEAR_OF_JITTER * noise, most, int(look_ahead), heading)
    return heading


@compiled
def _travel_heading(centre: Floats, least: Floats, most: int, ahead: int, out: Floats) -> None:
    frames = len(centre)
    for frame in range(frames):
        for animal in range(centre.shape[1]):
            out[frame, animal] = np.nan
            span = 1
            before = after = frame
            while not np.isnan(centre[frame, animal, 0]):
                early = max(frame - span, 0)
                late = min(frame + ahead * span, frames - 1)
                before = before if np.isnan(centre[early, animal, 0]) else early
                after = after if np.isnan(centre[late, animal, 0]) else late
                x = centre[after, animal, 0] - centre[before, animal, 0]
                y = centre[after, animal, 1] - centre[before, animal, 1]
                if x * x + y * y > least[animal] ** 2:
                    out[frame, animal] = np.arctan2(y, x)
                    break
                if span >= most:
                    break
                span = min(2 * span, most)


def velocity_before(path: Floats, frame: int, noise: float, fps: float) -> Floats:
    """The velocity up to a frame, fitted over as short a time as gives its direction well. NaN if still."""
    ago, points = _recent(path, frame, fps)
    unknown = np.full(path.shape[1], np.nan)
    if len(ago) < 2:
        return unknown
    far = np.flatnonzero(lengths(points - points[0]) > 4 * CLEAR_OF_JITTER * noise)
    count = max(far[0] + 1, 2) if len(far) else len(ago)
    step = _fitted_step(ago[:count], points[:count])
    return step * fps if lengths(step) * np.ptp(ago[:count]) > CLEAR_OF_JITTER * noise else unknown


def course_before(path: Floats, frame: int, noise: float, fps: float, slowest: float) -> float:
    """The direction of travel up to a frame, or NaN unless the point really travels, at `slowest` or more.

    A tracker's point on a perched animal creeps and hops by more than its jitter. Such a path is slow, or
    does not lie along its own fitted line, or covers most of its ground in one step.
    """
    ago, points = _recent(path, frame, fps)
    if len(ago) < 2:
        return np.nan
    step = _fitted_step(ago, points)
    ground = lengths(step) * np.ptp(ago)
    scatter = lengths(points - points.mean(axis=0) - np.outer(ago.mean() - ago, step)).mean()
    hop = len(ago) > 4 and lengths(np.diff(points, axis=0)).max() > 0.6 * ground
    if hop or scatter > ground / 6 or lengths(step) * fps < slowest:
        return np.nan
    x, y = velocity_before(path, frame, noise, fps)
    return float(np.arctan2(y, x))


def _recent(path: Floats, frame: int, fps: float) -> tuple[Ints, Floats]:
    """The known points of the last moments, latest first, and how many frames ago each was."""
    recent = path[max(0, frame - max(2, round(_LONGEST_LOOK_S * fps))) : frame + 1][::-1]
    ago = np.flatnonzero(~np.isnan(recent[:, 0]))
    return ago, recent[ago]


def _fitted_step(ago: Ints, points: Floats) -> Floats:
    """The least-squares velocity, per frame."""
    time = ago.mean() - ago
    return np.asarray(time @ (points - points[0]) / (time @ time))
