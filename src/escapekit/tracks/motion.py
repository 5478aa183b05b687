"""What a single moving point tells: how noisy it is, and which way it is going."""

import numpy as np

from escapekit.core.arrays import Floats
from escapekit.core.compiled import compiled
from escapekit.tracks.body import lengths
from escapekit.tracks.series import quantile_of_known

# A displacement of this many standard deviations has a direction good to about 8°.
CLEAR_OF_JITTER = 10.0
_LONGEST_LOOK_S = 0.25
_FRAMES_SAMPLED = 2000
# The lower quartile of the length of a third difference of unit white noise in x and y (Rayleigh's law).
_QUARTILE_OF_UNIT_NOISE = np.sqrt(-40 * np.log(0.75))


def jitter(points: Floats) -> Floats:
    """The tracker's noise in one coordinate, as a standard deviation, for points shaped (frame, ..., 2)."""
    if len(points) < 4:
        return np.zeros(points.shape[1:-1])
    stride = max(1, len(points) // _FRAMES_SAMPLED)
    a, b, c, d = (points[start : len(points) - 3 + start : stride] for start in range(4))
    third = lengths(d - 3 * c + 3 * b - a)
    # A low quantile, because the animal's own jerks may fill most of a short clip.
    noise = np.nan_to_num(quantile_of_known(third, 0.25)) / _QUARTILE_OF_UNIT_NOISE
    # Whole pixels hide the noise of a still animal, except when they flicker to and fro.
    flickers = np.where((lengths(c - a) == 0) & (lengths(b - a) > 0), lengths(b - a), np.nan)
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
            reach, before, after = 1, frame, frame
            while not np.isnan(centre[frame, animal, 0]):
                early, late = max(frame - reach, 0), min(frame + ahead * reach, frames - 1)
                before = before if np.isnan(centre[early, animal, 0]) else early
                after = after if np.isnan(centre[late, animal, 0]) else late
                x = centre[after, animal, 0] - centre[before, animal, 0]
                y = centre[after, animal, 1] - centre[before, animal, 1]
                if x * x + y * y > least[animal] ** 2:
                    out[frame, animal] = np.arctan2(y, x)
                    break
                if reach >= most:
                    break
                reach = min(2 * reach, most)


def velocity_before(path: Floats, frame: int, noise: float, fps: float) -> Floats:
    """The velocity up to a frame, fitted over as short a time as gives its direction well. NaN if still."""
    recent = path[max(0, frame - max(2, round(_LONGEST_LOOK_S * fps))) : frame + 1][::-1]
    ago = np.flatnonzero(~np.isnan(recent[:, 0]))
    if len(ago) < 2:
        return np.full(2, np.nan)
    far = np.flatnonzero(lengths(recent[ago] - recent[ago[0]]) > 4 * CLEAR_OF_JITTER * noise)
    ago = ago[: far[0] + 1] if len(far) else ago
    time = ago.mean() - ago
    step: Floats = time @ (recent[ago] - recent[ago[0]]) / (time @ time)
    return step * fps if lengths(step) * (ago[-1] - ago[0]) > CLEAR_OF_JITTER * noise else np.full(2, np.nan)
