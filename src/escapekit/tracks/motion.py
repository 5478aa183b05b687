"""What a single moving point tells: how noisy it is, and which way it is going.

Smooth motion nearly vanishes in third differences, and white noise of standard deviation σ gives them a
variance of 20σ² in each coordinate. Their lengths then have a Rayleigh distribution, whose quantile q is
σ·√(−40 ln(1 − q)).
"""

import math

import numpy as np

from escapekit.core.arrays import Floats, Ints
from escapekit.core.compiled import compiled
from escapekit.tracks.body import lengths
from escapekit.tracks.series import quantile_of_known

# A displacement of this many standard deviations has a direction good to about 8°.
CLEAR_OF_JITTER = 10.0
_LONGEST_LOOK_S = 0.25
_FRAMES_SAMPLED = 2000
# Doubling the step leaves white noise as it is, and makes third differences of smooth motion 8 times as long.
_STILL_RISING = 1.6


def jitter(points: Floats, quantile: float = 0.25) -> Floats:
    """The tracker's noise in one coordinate, as a standard deviation, for points shaped (frame, ..., 2).

    The default `quantile` is low, because the animal's own jerks may fill most of a short clip.
    """
    if len(points) < 4:
        return np.zeros(points.shape[1:-1])
    channels = np.ascontiguousarray(points).reshape(len(points), -1, points.shape[-1])
    third, flicker = _third_differences(channels, max(1, len(points) // _FRAMES_SAMPLED))
    noise = quantile_of_known(third, quantile) / math.sqrt(-40 * math.log(1 - quantile))
    return np.asarray(np.fmax(noise, flicker / math.sqrt(12))).reshape(points.shape[1:-1])


@compiled
def _third_differences(points: Floats, stride: int) -> tuple[Floats, Floats]:
    """Their lengths for each (sample, point), and each point's least step to and fro, or 0.

    Whole pixels hide the noise of a still animal, except when they flicker like that.
    """
    third = np.zeros(((len(points) - 4) // stride + 1, points.shape[1]))
    flicker = np.zeros(points.shape[1])
    for sample in range(len(third)):
        four = points[sample * stride : sample * stride + 4]
        for point in range(points.shape[1]):
            step = away = 0.0
            for axis in range(points.shape[2]):
                a, b, c, d = four[:, point, axis]
                third[sample, point] += (d - 3 * c + 3 * b - a) ** 2
                step += (b - a) ** 2
                away += (c - a) ** 2
            third[sample, point] = np.sqrt(third[sample, point])
            if away == 0 < step and not 0 < flicker[point] < np.sqrt(step):
                flicker[point] = np.sqrt(step)
    return third, flicker


def smoothed_jitter(points: Floats) -> float:
    """The noise of points (frame, point, 2) that were smoothed before, or 0 if there is no sign of that.

    Smoothing hides noise from differences of neighbouring frames. It shows again in frames that are further
    apart, so the jitter rises with the step and then levels off. Movement alone does not level off.
    """
    start = points[: 10 * _FRAMES_SAMPLED]
    level = float(np.median(jitter(start)))
    for step in (2, 4, 8, 16, 32):
        wider = float(np.median(jitter(start[::step])))
        if wider < _STILL_RISING * level:
            return wider if step > 2 else 0.0
        level = wider
    return 0.0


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
    most = max(1, round(_LONGEST_LOOK_S * fps))
    x, y = _clear_shifts(np.ascontiguousarray(centre), CLEAR_OF_JITTER * noise, most, int(look_ahead))
    # NumPy's arctangent of a whole array is several times as fast as one in the loop.
    return np.arctan2(y, x, out=y)


@compiled
def _clear_shifts(centre: Floats, least: Floats, most: int, ahead: int) -> tuple[Floats, Floats]:
    frames = len(centre)
    xs = np.empty(centre.shape[:2])
    ys = np.empty(centre.shape[:2])
    for frame in range(frames):
        for animal in range(centre.shape[1]):
            xs[frame, animal] = ys[frame, animal] = np.nan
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
                    xs[frame, animal] = x
                    ys[frame, animal] = y
                    break
                if span >= most:
                    break
                span = min(2 * span, most)
    return xs, ys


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
