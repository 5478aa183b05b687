"""When a burst began, and how well that is known.

The movement began between the last frame at `rest` and the next that was seen. If the rise takes several
frames, the start t₀ is fitted to the positions:

    x(t) = a + b·t + c·(t − t₀)ᵖ after t₀,

with p = 1 for a sudden speed, 2 for a sudden force, or 3 for a rising force.

That removes the delay of any threshold. Otherwise the start is the middle of the interval, less the usual
delay. The middle is unbiased because the animal knows nothing of the camera's clock.

Real fish stir a little before they bend, and the fit then depends on which frames it is given. So a resting
midline in a high-speed film is timed by the moment at which its change of pose became clear, less the usual
delay. The fit still gives the uncertainty.
"""

import math

import numpy as np

from escapekit.core.arrays import Floats, Ints
from escapekit.core.compiled import compiled
from escapekit.escapes.activity import EARLIER_S, Activity, fastest
from escapekit.escapes.animal import Animal
from escapekit.escapes.poses import MOST_RAISED, SHAKE_LENGTHS, first_change, without_sliding
from escapekit.tracks.body import lengths

# A body's movement follows one power of time only while it is small.
_FITTED_LENGTHS = 0.04
# A body that accelerates steadily is unseen for about the time that it takes to go this far at top speed.
_UNSEEN_LENGTHS = 0.06
_FIRST_STROKES_S = 0.05
_FITTED_SHARE_OF_PEAK = 0.6
_FEWEST_FITTED_FRAMES = 3
_UNSURE_SHARE_OF_RISE = 0.5
_EARLIER_FRAMES = 6
# Rounding leaves at least this share of the sum of squares unexplained.
_EXACT = 1e-12
_CANDIDATES = 25
_CLEAR_LENGTHS = 0.03


def interval_of(animal: Animal, onset: int, end: int) -> tuple[int, int]:
    """The well-seen frames on either side of the step after `onset`. Bridged frames show nothing."""
    if end > onset + 3 and np.count_nonzero(animal.well_seen[onset : onset + 5]) == 5:
        return onset, onset + 1
    first = max(0, onset - round(animal.fps))
    seen = first + np.flatnonzero(animal.well_seen[first : end + 1])
    before = seen[seen <= onset]
    after = seen[seen > onset]
    if len(after) > 3 and after[3] - after[0] > 5:
        # A slight movement just before a gap may be only a prelude to the start, which the gap hides.
        gap = int(np.argmax(np.diff(after[:4])))
        moved = np.fmax.reduce(lengths(animal.points[after[gap]] - animal.points[onset]))
        after = after[gap + 1 :] if moved < SHAKE_LENGTHS * animal.length else after
    return int(before[-1]) if len(before) else onset, int(after[0]) if len(after) else end


def start_of(
    activity: Activity, before: int, after: int, end: int, peak: float, earliest: float
) -> tuple[float, float]:
    """The start of a movement and its uncertainty, in frames, from the interval that holds it.

    A fit may put it before that interval, but not before the frame `earliest`.
    """
    start, uncertainty = _estimated_start(activity, before, after, end, peak, earliest)
    if after - before == 1 and not math.isnan(bent := _start_of_the_bend(activity, before, end)):
        start, uncertainty = max(bent, min(earliest, before)), max(uncertainty, abs(bent - start))
    # No start is known better than to a share of its rise, and smoothing spreads it both ways.
    speed = activity.speed[before:end]
    half = fastest(speed[: round(EARLIER_S * activity.animal.fps)]) / 2
    rise = int((speed >= half).argmax()) if len(speed) else 0
    return start, math.hypot(max(uncertainty, _UNSURE_SHARE_OF_RISE * rise), activity.animal.smoothing - 1)


def head_kept_still(animal: Animal, onset: int, end: int) -> bool:
    """Whether the front half of a midline kept still for long after the onset, or after its tail moved.

    A real stroke swings the head at once. A faint tail that a tracker misplaces does not.
    """
    if not animal.has_midline:
        return False
    away = lengths(animal.points[onset : end + 1] - animal.points[onset])
    front = np.fmax.reduce(away[:, : away.shape[1] // 2], axis=1)
    least = max(_CLEAR_LENGTHS * animal.length, 5 * animal.noise)
    any_part, head, head_far = (
        int(np.append(beyond, True).argmax())
        for beyond in (np.fmax.reduce(away, axis=1) > least, front > least, front > 3 * least)
    )
    # A slow animal may take longer, so its own rise sets the scale.
    allowed = max(_FEWEST_FITTED_FRAMES, 2 * (head_far - head))
    return head - any_part > allowed or head > 1.5 * allowed + _FEWEST_FITTED_FRAMES + 1


def _start_of_the_bend(activity: Activity, before: int, end: int) -> float:
    """The start of a resting midline's bend, from when it became clear. NaN if that was not seen."""
    animal = activity.animal
    if not (animal.shows_strokes and animal.length > 0):
        return math.nan
    speed = activity.speed[before:end][: round(_FIRST_STROKES_S * animal.fps)]
    # A point that is misplaced in one frame makes two fast steps.
    top = fastest(np.fmin(speed[1:], speed[:-1]))
    if not top > 0:
        return math.nan
    lag = _UNSEEN_LENGTHS * animal.length / top
    change = first_change(animal, before, before + 4 + round(2 * lag), 0)
    if change is None or not before - 1 <= change.time <= before + 1 + 2 * lag:
        return math.nan
    unseen = min(lag * math.sqrt(change.raised), change.age)
    return change.time - unseen if change.raised < MOST_RAISED else math.nan


def _estimated_start(
    activity: Activity, before: int, after: int, end: int, peak: float, earliest: float
) -> tuple[float, float]:
    """By the fit if the rise takes several frames, and otherwise from the middle of the interval."""
    animal = activity.animal
    half = activity.window // 2
    # A gentle start stays under the threshold for a while, and averaging shows a sudden one too early.
    lag = (
        _UNSEEN_LENGTHS * animal.length / peak if animal.has_body and animal.length > 0 and peak > 0 else 0.0
    )
    last = _end_of_rise(activity, before, end, peak)
    rise = last - before
    resolved = rise >= _FEWEST_FITTED_FRAMES - animal.has_body
    # A movement that is large in its first frame cannot have been going on unseen for long.
    lag = lag if resolved else min(lag, 0.5)
    middle = (before + after) / 2 - lag, (after - before) / 2 + max(half, 1.5 * lag, 0.25)
    if after - before > 1 or not resolved:
        return middle
    first = max(0, before - max(_EARLIER_FRAMES, 2 * rise))
    frames = first + animal.well_seen[first : min(last, end) + 1].nonzero()[0]
    times = frames.tolist()
    if len(times) < 5 or times[2] >= before or times[-2] <= before:
        return middle
    poses = without_sliding(animal.points.take(frames, axis=0), animal.points[before])
    if animal.has_body:
        poses = poses.compress(animal.observed[frames].all(axis=0), axis=1)
    if 2 * poses.shape[1] < animal.points.shape[1]:
        return middle
    start, spread = _fitted_start(
        frames,
        poses.reshape(len(frames), -1),
        float(max(before - max(1, rise / 2, 2 * lag), times[1], min(earliest, before))),
        float(min(after + half, times[-1] - 0.5)),
    )
    # No real start follows a power exactly, which adds to what the noise allows.
    return middle if math.isnan(start) else (start, spread + max(1.0, lag))


def _end_of_rise(activity: Activity, before: int, end: int, peak: float) -> int:
    """The last frame of the movement's beginning, over which one power of time can describe it."""
    animal = activity.animal
    if not animal.has_body:
        rising = activity.speed[before:end] < _FITTED_SHARE_OF_PEAK * peak
        return before + int(rising.argmin()) + activity.window // 2
    # A body that was already travelling is compared with where that would have taken it.
    earlier = max(0, before - _EARLIER_FRAMES)
    drift = (animal.centre[before] - animal.centre[earlier]) / max(1, before - earlier)
    drift[np.isnan(drift)] = 0
    shifts = animal.points[before : end + 1] - animal.points[before]
    away = np.fmax.reduce(lengths(shifts - np.arange(len(shifts))[:, None, None] * drift), axis=1)
    limit = max(_FITTED_LENGTHS * animal.length, 15 * animal.noise)
    beyond = int(np.argmax(np.append(away > limit, True)))
    # The first frame beyond the limit helps, unless it is far beyond.
    return before + beyond - int(beyond == len(away) or away[beyond] > 3 * limit)


@compiled
def _fitted_start(frames: Ints, values: Floats, earliest: float, latest: float) -> tuple[float, float]:
    """The mean of the possible starts, weighted by their likelihood, and how far off others are plausible.

    The single best start would jump whenever another power fits slightly better. `values` are shaped
    (frame, series), and are overwritten. If none of them changes, the start is NaN.
    """
    total = _remove_the_line(frames, values)
    if total == 0:
        return np.nan, np.nan
    # A column for each pair of a start and a power.
    spacing = (latest - earliest) / (_CANDIDATES - 1)
    shapes = np.zeros((len(frames), 3 * _CANDIDATES))
    for row in range(len(frames)):
        for candidate in range(_CANDIDATES):
            since = max(frames[row] - earliest - candidate * spacing, 0.0)
            shapes[row, 3 * candidate] = since
            shapes[row, 3 * candidate + 1] = since * since
            shapes[row, 3 * candidate + 2] = since * since * since
    _remove_the_line(frames, shapes)
    explained = np.zeros(shapes.shape[1])
    best = 0.0
    for shape in range(len(explained)):
        for column in range(values.shape[1]):
            product = squares = 0.0
            for row in range(len(frames)):
                product += shapes[row, shape] * values[row, column]
                squares += shapes[row, shape] * shapes[row, shape]
            explained[shape] += product * product / max(squares, 1e-12)
        best = max(best, explained[shape])
    # A body's points all depart from the power together, so they weigh no more than one point's coordinates.
    independent = (len(frames) - 3) * min(values.shape[1], 3)
    variance = max(max((total - best) / independent, _EXACT * best), 1e-300)
    weights = weighted = 0.0
    first = np.inf
    last = -np.inf
    for shape in range(len(explained)):
        chi_squared = (best - explained[shape]) / variance
        start = earliest + shape // 3 * spacing
        weight = math.exp(-chi_squared / 2)
        weights += weight
        weighted += weight * start
        # χ² within 6 of the best is a 95% region for the start and the power.
        if chi_squared <= 6:
            first = min(first, start)
            last = max(last, start)
    return weighted / weights, max(weighted / weights - first, last - weighted / weights)


@compiled
def _remove_the_line(frames: Ints, values: Floats) -> float:
    """Subtract from each column its least-squares line in time, and return the sum of squares left."""
    middle = spread = left = 0.0
    for frame in frames:
        middle += (frame - frames[0]) / len(frames)
    for frame in frames:
        spread += (frame - frames[0] - middle) * (frame - frames[0] - middle)
    for column in range(values.shape[1]):
        origin = values[0, column]
        mean = slope = 0.0
        for row in range(len(frames)):
            mean += values[row, column] - origin
            slope += (values[row, column] - origin) * (frames[row] - frames[0] - middle)
        mean /= len(frames)
        slope /= spread
        for row in range(len(frames)):
            values[row, column] -= origin + mean + slope * (frames[row] - frames[0] - middle)
            left += values[row, column] * values[row, column]
    return left
