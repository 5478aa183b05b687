"""The measurements of one escape."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from escapekit.core.angles import direction, wrap
from escapekit.core.arrays import Floats
from escapekit.escapes.animal import Animal
from escapekit.escapes.onsets import Burst
from escapekit.escapes.stages import Stages, find_stages
from escapekit.tracks import series
from escapekit.tracks.body import lengths
from escapekit.tracks.motion import CLEAR_OF_JITTER, velocity_before

Definition = Literal["stage1", "stage2", "travel"]
DEFINITIONS: tuple[Definition, ...] = ("stage1", "stage2", "travel")

_BEFORE_S, _BEFORE_FRAMES = 0.01, 5
_HIGH_SPEED_FPS = 400
_FEWEST_STAGE_FRAMES = 3
_STRETCH_S, _STRAIGHT = 0.1, np.radians(15)


@dataclass(frozen=True, kw_only=True, eq=False)
class Escape:
    """Frames count from the onset. Angles are in radians, and NaN where they cannot be measured."""

    burst: Burst
    heading_before: float
    turning: Floats
    """The change of heading in each frame, unwrapped."""
    stages: Stages | None
    """None if the animal has no body, or it neither bends nor turns."""
    stages_of_bend: bool
    coarse: bool
    """Whether the first bend spans too few frames to be timed."""
    turns: dict[Definition, float]
    largest_bend: float
    travel: tuple[int, int]
    """The frames between which the direction of travel is taken."""
    travel_direction: float
    slip: float
    """The angle between that travel and the heading."""
    speed: float
    """The mean along that travel."""
    peak_speed: float
    path_length: float


def measure(animal: Animal, burst: Burst, duration_s: float | None = None) -> Escape:
    """With a `duration_s`, the path length and peak speed are those of that time from the onset."""
    frames = slice(burst.onset, burst.end + 1)
    # A stroke of the tail spans few frames, so it is smoothed only as far as the noise demands.
    window = max(burst.window, 5 if animal.fps >= _HIGH_SPEED_FPS else 1)
    path = series.smooth(animal.centre[frames], window, 2)
    steps = lengths(np.diff(path, axis=0))
    before = _heading_before(animal, burst.onset)
    turning = _turning(animal, frames, path, before, window)
    bend = series.smooth(animal.bend(frames), window, 2) if animal.has_midline else np.full(1, np.nan)
    stages = find_stages(bend, burst.finished) if not np.isnan(bend[0]) else None
    stages_of_bend = stages is not None
    coarse = stages is not None and 0 < (stages.first or 0) < _FEWEST_STAGE_FRAMES
    if stages and stages.first and coarse and (stages.second or 0) > 3 * stages.first:
        # Strokes fell between the frames, so the next extreme that shows belongs to a later one.
        stages = Stages(stages.first, None)
    if stages is None and animal.heading is not None:
        stages = find_stages(turning, burst.finished)
    first, last = _travel_frames(animal, path, stages)
    shift = path[last] - path[first]
    going = float(direction(shift)) if lengths(shift) > CLEAR_OF_JITTER * animal.noise else np.nan
    facing = _mean_of_known(turning[first : last + 1])
    slip = float(wrap(going - before - facing))
    turns: dict[Definition, float] = {"stage1": np.nan, "stage2": np.nan, "travel": facing + slip}
    if np.isnan(facing):
        turns["travel"] = float(wrap(going - before))
    if stages is not None:
        turns["stage1"], turns["stage2"] = (
            np.nan if n is None else turning[n] for n in (stages.first, stages.second)
        )
    elif animal.heading is not None:
        turns["stage1"] = turns["stage2"] = facing
    timed = steps
    if duration_s is not None:
        count = max(1, round(duration_s * animal.fps))
        timed = lengths(np.diff(series.smooth(animal.centre[burst.onset :][: count + 1], window, 2), axis=0))
        timed = timed if len(timed) == count and not np.isnan(timed).any() else np.full(1, np.nan)
    return Escape(
        burst=burst,
        heading_before=before,
        turning=turning,
        stages=stages,
        stages_of_bend=stages_of_bend,
        coarse=coarse,
        turns=turns,
        largest_bend=float(np.fmax.reduce(np.abs(bend))),
        travel=(first, last),
        travel_direction=going,
        slip=slip,
        speed=_mean_of_known(steps[first:last]) * animal.fps,
        peak_speed=float(np.fmax.reduce(series.smooth(timed, window, 0), initial=np.nan)) * animal.fps,
        path_length=_mean_of_known(timed) * len(timed),
    )


def _heading_before(animal: Animal, onset: int) -> float:
    if animal.heading is None:
        return float(direction(velocity_before(animal.centre, onset, animal.noise, animal.fps)))
    frames = min(_BEFORE_FRAMES, int(_BEFORE_S * animal.fps) + 1)
    return _mean_of_known(animal.heading[max(0, onset + 1 - frames) : onset + 1])


def _turning(animal: Animal, frames: slice, path: Floats, before: float, window: int) -> Floats:
    if animal.heading is not None:
        return series.smooth(animal.heading[frames], window, 2) - before
    steps = np.diff(path, axis=0, prepend=path[:1])
    clear = lengths(steps) > CLEAR_OF_JITTER * animal.noise / window
    return series.unwrap(np.where(clear, direction(steps) - before, np.nan))


def _travel_frames(animal: Animal, path: Floats, stages: Stages | None) -> tuple[int, int]:
    """One body length from the end of the turn, or without a body the first straight stretch."""
    known = np.flatnonzero(~np.isnan(path[:, 0]))
    if len(known) < 2:
        return 0, 0
    if np.isfinite(animal.length):
        turned = (stages.second or stages.first or 0) if stages else 0
        after = known[known >= min(turned, known[-1])]
        far = np.flatnonzero(lengths(path[after] - path[after[0]]) >= animal.length)
        if len(far):
            return int(after[0]), int(after[far[0]])
        # A short escape gives its last body length, or all that it has.
        far = np.flatnonzero(lengths(path[known] - path[known[-1]]) >= animal.length)
        return int(known[far[-1] if len(far) else 0]), int(known[-1])
    first, last = _first_straight_stretch(path[known], animal)
    return int(known[first]), int(known[last])


def _first_straight_stretch(path: Floats, animal: Animal) -> tuple[int, int]:
    """The first stretch at speed that keeps the direction of the one before, or else the nearest to it."""
    steps = lengths(np.diff(path, axis=0))
    along, top = np.append(0, np.cumsum(steps)), steps.max()
    span = max(2 * CLEAR_OF_JITTER * animal.noise, min(along[-1] / 8, top * animal.fps * _STRETCH_S), 1e-12)
    starts = np.arange(np.argmax(steps >= top / 2), len(path))
    middles = np.searchsorted(along, along[starts] + span)
    stops = np.searchsorted(along, along[np.minimum(middles, len(path) - 1)] + span)
    starts, middles, stops = (frames[stops < len(path)] for frames in (starts, middles, stops))
    if not len(starts):
        return 0, len(path) - 1
    kinks = np.abs(wrap(direction(path[stops] - path[middles]) - direction(path[middles] - path[starts])))
    best = np.argmin(np.maximum(kinks, _STRAIGHT))
    return int(middles[best]), int(stops[best])


def _mean_of_known(values: Floats) -> float:
    known = values[~np.isnan(values)]
    return float(known.sum() / len(known)) if len(known) else np.nan
