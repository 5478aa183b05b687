"""The measurements of one escape.

Angles are in the horizontal plane, counter-clockwise from the heading before the onset. Speeds and distances
are those of the centre, in three dimensions if the tracks have them. A number that the tracks cannot support
is NaN, and `doubts` or `omissions` says why.
"""

import math
from collections.abc import Iterator
from typing import Literal, NamedTuple

import numpy as np

from escapekit.core.angles import TAU, wrapped
from escapekit.core.arrays import Floats
from escapekit.core.compiled import compiled
from escapekit.core.errors import counted
from escapekit.escapes import kinematics
from escapekit.escapes.activity import Burst, fastest
from escapekit.escapes.animal import HIGH_SPEED_FPS, Animal
from escapekit.escapes.directions import heading_before, keeps_straight, travel_frames, walks_head_first
from escapekit.escapes.geometry import elevation
from escapekit.escapes.onsets import head_kept_still
from escapekit.escapes.poses import shook_at_first
from escapekit.escapes.steps import leapt_at_the_onset, repeats_frames
from escapekit.escapes.turns import OBSTACLES, Turning, depends_on_the_tail, turning_of, was_already_bent
from escapekit.tracks import series
from escapekit.tracks.body import at_the_edge
from escapekit.tracks.motion import CLEAR_OF_JITTER, step_lengths
from escapekit.tracks.noise import white_jitter

Definition = Literal["stage1", "stage2", "travel"]

_FEWEST_FAST_STEPS = 5
# The highest of many noisy speeds is some 2.5 standard deviations too high, which is then 8%.
_PEAK_TIMES_NOISE = 30
# Below this length a faint tail puts one escape in ten off. Below the second, the unit is not pixels.
_FEW_PIXELS = 50
_IN_PIXELS = 12
_HELD_SHARE = 0.8
_HELD_S = 0.2
# In real larvae the head swings up to 45° about the direction of travel.
_MOST_SLIP = math.radians(55)


class Escape(NamedTuple):
    """Frames count from the onset. Angles are in radians, and rates are per second."""

    burst: Burst
    heading_before: float
    turning: Turning
    course: Floats
    """The change of heading in each frame, or without a body that of the direction of travel."""
    speeds: Floats
    """The centre's speed in each step."""
    turns: dict[Definition, float]
    durations: tuple[float, float]
    """Of stages 1 and 2, in seconds."""
    travel: tuple[int, int]
    """The frames between which the direction of travel is taken."""
    travel_direction: float
    travel_elevation: float
    travel_is_sure: bool
    """Whether the turn of travel holds even if the stages could not be followed."""
    slip: float
    """The angle between that travel and the heading."""
    speed: float
    """The mean along that travel."""
    peak_speed: float
    path_length: float
    peak_turn_rate: float
    turning_radius: float
    peak_acceleration: float
    doubts: list[str]
    """Why the onset, the turn or the speed may be wrong or is missing."""
    omissions: list[str]
    """Why finer measures are missing."""


def measure(animal: Animal, burst: Burst, duration_s: float | None = None) -> Escape:
    """Measure a burst. With a `duration_s`, the path length and peak speed are those of that time."""
    burst = _until_a_cut(animal, burst)
    # A stroke of the tail spans few frames, so it is smoothed only as far as the noise demands.
    window = max(burst.window, 5 if animal.fps >= HIGH_SPEED_FPS else 1)
    path, steps = _path(animal, burst.onset, burst.end, window)
    speeds = series.smooth(steps, window, 0)
    before, heading_doubts = heading_before(animal, burst, fastest(speeds))
    turning = turning_of(animal, burst, before, window)
    first, last = travel_frames(animal, path, turning)
    shift = path[last] - path[first]
    x, y, *height = shift.tolist()
    clear = CLEAR_OF_JITTER * animal.noise
    going = math.atan2(y, x) if math.hypot(x, y) > clear else math.nan
    facing = float(series.mean_of_known(turning.angle[first : last + 1]))
    slip = wrapped(going - before - facing)
    turns = _turns(turning, facing, wrapped(going - before))
    staged = turning.of_bend and not math.isnan(turns["stage2"])
    gaps, late_gaps = _interruptions(animal, burst, int(turning.ends[1]) + 1 if staged else last)
    doubts = [*burst.doubts, *gaps, *heading_doubts]
    if animal.head_by_travel and not walks_head_first(animal, burst, fastest(speeds)):
        doubts.append("it was assumed to flee head first (see `head`)")
    doubts += [*_doubts_of_the_onset(animal, burst, turning), *_doubts_of_the_turn(animal, turning, turns)]
    steady = _steady_speeds(animal, burst.onset, steps, window)
    peak_speed = series.greatest(steady)
    timed = steps
    if duration_s is not None:
        timed = _timed_steps(animal, burst, duration_s, window)
        peak_speed = series.greatest(_steady_speeds(animal, burst.onset, timed, window))
    if _misses_the_peak(animal, burst, turning, speeds):
        doubts.append("too few frames for the peak speed")
        peak_speed = math.nan
    # The first stage is timed from the start of the movement, which is between frames.
    spans = turning.ends[0] - (burst.start - burst.onset), turning.ends[1] - turning.ends[0]
    frames = [span if span > 0 and not turning.obstacle else math.nan for span in spans]
    rate, radius, acceleration, omissions = _fast_start(animal, burst, turning, path, speeds)
    return Escape(
        burst=burst,
        heading_before=before,
        turning=turning,
        course=turning.angle if animal.heading is not None else _course(path, before, clear / window),
        speeds=speeds * animal.fps,
        turns=turns,
        durations=(frames[0] / animal.fps, frames[1] / animal.fps),
        travel=(first, last),
        travel_direction=going,
        travel_elevation=elevation(shift) if math.hypot(x, y, *height) > clear else math.nan,
        travel_is_sure=bool(
            turning.obstacle in OBSTACLES
            and not turning.bends
            and keeps_straight(path, first, last, turns["travel"])
        ),
        slip=slip,
        speed=float(series.mean_of_known(steady[first:last])) * animal.fps,
        peak_speed=peak_speed * animal.fps,
        path_length=float(series.mean_of_known(timed)) * len(timed),
        peak_turn_rate=rate * animal.fps,
        turning_radius=radius,
        peak_acceleration=acceleration * animal.fps**2,
        doubts=doubts,
        omissions=omissions + late_gaps,
    )


def _doubts_of_the_onset(animal: Animal, burst: Burst, turning: Turning) -> Iterator[str]:
    if was_already_bent(animal, burst, turning):
        yield "the body was already bent at the onset"
    if head_kept_still(animal, burst.onset, burst.end):
        yield "the head kept still after the onset"
    if repeats_frames(animal, burst):
        yield "the film seems to repeat frames, so times and speeds may be wrong"
    elif shook_at_first(animal, burst.onset, burst.end):
        yield "it went to and fro at first, so the onset may be that of a shake"
    elif leapt_at_the_onset(animal, burst):
        yield "the midline leapt at the onset"


def _doubts_of_the_turn(animal: Animal, turning: Turning, turns: dict[Definition, float]) -> Iterator[str]:
    is_small = animal.shows_strokes and _IN_PIXELS < animal.length / animal.pixel < _FEW_PIXELS
    if turning.obstacle in OBSTACLES:
        yield OBSTACLES[turning.obstacle]
    elif turning.bends and abs(wrapped(turns["stage2"] - turns["travel"])) > _MOST_SLIP:
        yield "the heading after stage 2 disagrees with the direction of travel"
    elif animal.faint_tail and depends_on_the_tail(turning):
        yield "the turn depends on the tip of the tail, which was faint"
    elif animal.faint_tail and is_small:
        yield f"it spans under {_FEW_PIXELS} pixels and its tail is faint"


def _until_a_cut(animal: Animal, burst: Burst) -> Burst:
    """What follows a leap of the tracks may be another animal, or none."""
    frames = slice(burst.onset + 2, burst.end + 1)
    if not np.count_nonzero(animal.jumps[frames]):
        return burst
    lost = np.isnan(animal.centre[burst.onset + 1 : burst.end + 1, 0])
    cuts = np.flatnonzero(animal.jumps[frames] & (lost[1:] | lost[:-1]))
    return burst._replace(end=burst.onset + 1 + int(cuts[0]), finished=False) if len(cuts) else burst


def _path(animal: Animal, first: int, last: int, window: int) -> tuple[Floats, Floats]:
    """The centre's smoothed path between two frames, and the length of each of its steps."""
    path = series.smooth(animal.centre[first : last + 1], window, 2)
    return path, step_lengths(path)


def _timed_steps(animal: Animal, burst: Burst, duration_s: float, window: int) -> Floats:
    """The steps of a fixed time from the onset, or NaN unless they are all known."""
    count = max(1, round(duration_s * animal.fps))
    steps = _path(animal, burst.onset, burst.onset + count, window)[1]
    return steps if len(steps) == count and not np.isnan(steps).any() else np.full(1, np.nan)


def _steady_speeds(animal: Animal, onset: int, steps: Floats, window: int) -> Floats:
    """The centre's `steps`, averaged over at least a `window`, for its mean and peak speed.

    That window suits the whole body. The centre may be much slower than the tail, and noise lengthens its
    steps, so the window grows until the peak is well clear of the noise.
    """
    speeds = series.smooth(steps, window, 0)
    # Noise alone gives a speed of about √2·σ / window.
    times = _PEAK_TIMES_NOISE * math.sqrt(2)
    path = animal.centre[onset : onset + len(steps) + 1]
    noise = max(animal.noise, white_jitter(path, series.greatest(speeds) * window / times))
    while series.greatest(speeds) < times * noise / window and 6 * window < len(steps):
        window += 2 * (1 + window // 4)
        speeds = series.smooth(_path(animal, onset, onset + len(steps), window)[1], window, 0)
    return speeds


def _turns(turning: Turning, facing: float, travel: float) -> dict[Definition, float]:
    """The three turns. The travel takes its whole turns from the heading, if those are known."""
    if turning.whole_turns_known and not math.isnan(facing):
        travel = facing + wrapped(travel - facing)
    if turning.stages is None:
        unchanged = math.nan if turning.obstacle else facing
        return {"stage1": unchanged, "stage2": unchanged, "travel": travel}
    return {"stage1": turning.after(1), "stage2": turning.after(2), "travel": travel}


@compiled
def _course(path: Floats, before: float, least: float) -> Floats:
    """The unwrapped change in the direction of travel. NaN in a frame whose step is not over the `least`."""
    course = np.zeros(len(path))
    turn = 0.0
    for frame in range(len(path)):
        x = path[frame, 0] - path[max(0, frame - 1), 0]
        y = path[frame, 1] - path[max(0, frame - 1), 1]
        course[frame] = np.nan
        if x * x + y * y > least * least:
            angle = math.atan2(y, x) - before
            turn = angle - TAU * np.rint((angle - turn) / TAU)
            course[frame] = turn
    return course


def _misses_the_peak(animal: Animal, burst: Burst, turning: Turning, speeds: Floats) -> bool:
    """Whether the frames are too far apart for the peak speed. Their steps then cut the path's corners."""
    top = series.greatest(speeds)
    # A runner holds its top speed. A fish reaches its own in one stroke, which a slow film may miss.
    strokes = animal.has_midline and turning.obstacle == "coarse"
    if strokes and np.count_nonzero(speeds > _HELD_SHARE * top) < max(
        _FEWEST_FAST_STEPS, _HELD_S * animal.fps
    ):
        return True
    fast = np.count_nonzero(speeds > top / 2)
    return bool(fast < _FEWEST_FAST_STEPS and (burst.finished or len(speeds) < _FEWEST_FAST_STEPS))


def _fast_start(
    animal: Animal, burst: Burst, turning: Turning, path: Floats, speeds: Floats
) -> tuple[float, float, float, list[str]]:
    """The peak turning rate, turning radius and peak acceleration, per frame, and why any is missing."""
    rate = radius = math.nan
    stages = turning.stages
    missing = []
    reasons = []
    if stages is not None and not turning.obstacle and math.isnan(turning.ends[0]):
        reasons.append("stage 1: its end was not seen")
    elif stages is not None and stages.first and not turning.obstacle:
        lever = animal.length
        if animal.axis is not None:
            lever = math.dist(*animal.points[burst.onset, animal.axis])
        noise = math.sqrt(2) * animal.noise / lever if lever > 0 else 0.0
        rate = kinematics.peak_derivative(turning.angle[: stages.first + 2, None], 1, noise, stages.first)
        radius = kinematics.turning_radius(path[: stages.first + 1, :2], animal.noise)
        missing += ["turning rate"] * math.isnan(rate) + ["turning radius"] * math.isnan(radius)
    # The start lasts until the end of stage 2, or else until the animal is nearly at its top speed.
    rise = 1 + int((speeds >= 0.9 * series.greatest(speeds)).argmax()) if len(speeds) else 0
    duration = last = rise
    if stages is not None and turning.of_bend and stages.first:
        duration = 0 if turning.obstacle == "coarse" else stages.first
        last = stages.second or stages.first
    lead = min(burst.onset, duration // 2)
    centre = animal.centre[burst.onset - lead : burst.onset + last + duration // 2 + 1]
    acceleration = kinematics.peak_derivative(centre, 2, animal.worst_noise, duration, lead)
    missing += ["acceleration"] * math.isnan(acceleration)
    reasons += [f"{', '.join(missing)}: too few frames, or too small for the noise"] if missing else []
    return rate, radius, acceleration, reasons


def _interruptions(animal: Animal, burst: Burst, needed: int) -> tuple[list[str], list[str]]:
    """Gaps and leaps that touch the first `needed` frames of a burst, and those that only cut it short."""
    early: list[str] = []
    late: list[str] = []
    # The last frames of a clip cannot be bridged, and an animal missing only from them was not lost.
    frames = slice(burst.onset, min(burst.end + (1 if burst.finished else 3), len(animal.centre) - 2))
    lost = np.isnan(animal.centre[frames, 0])
    if not np.count_nonzero(lost):
        return early, late
    for start, stop in series.stretches(lost).tolist():
        last = burst.onset + max(0, start - 1)
        when = f"{1e3 * (last - burst.onset) / animal.fps:,.0f} ms after the onset"
        reasons = early if start <= needed + 1 else late
        if animal.jumps[last + 1 : burst.onset + stop + 1].any():
            reasons.append(f"the tracks jump {when}")
        elif burst.onset + stop < burst.end:
            # A gap at the onset is already among the burst's own doubts.
            reasons += [f"it was lost for {counted(stop - start, 'frame')}, {when}"] * (
                start > burst.start - burst.onset
            )
        elif at_the_edge(animal.points[burst.onset : last + 1], -1, animal.length):
            early.append(f"left the image {when}")
        else:
            reasons.append(f"left the image or was lost {when}")
    return early[:1], [f"the whole path: {reason}" for reason in late[:1]]
