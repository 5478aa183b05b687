"""The two directions that a turn lies between: the heading before the onset, and the travel after the turn.

Frames of the travel count from the onset. Angles are in radians.
"""

import math

import numpy as np

from escapekit.core.angles import direction, wrap, wrapped
from escapekit.core.arrays import Floats
from escapekit.core.compiled import compiled
from escapekit.escapes.activity import Burst, frame_before
from escapekit.escapes.animal import Animal
from escapekit.escapes.turns import Turning
from escapekit.tracks import series
from escapekit.tracks.body import lengths
from escapekit.tracks.motion import CLEAR_OF_JITTER, course_before, latest_course, step_lengths

_BEFORE_S = 0.01
_BEFORE_FRAMES = 5
# A centroid that moves more slowly than this share of its escape is drifting, not travelling.
_LEAST_CRUISE_SHARE = 0.03
# A course is fitted over up to a quarter of a second, so it may be that of half as long ago.
_COURSE_LAG_S = 0.125
_MOST_WINDING = math.radians(20)
_TURN_LENGTHS = 0.25
# A turn that takes more frames than this was followed, however far the animal goes in each.
_SLOW_TURN_FRAMES = 6
_LARGEST_SURE_TURN = math.radians(135)
_STRETCH_S = 0.1
_STRAIGHT = math.radians(15)
# An ordinary stride takes this long, covers at least this many lengths, and is far slower than the escape.
_STRIDE_S = 0.25
_LEAST_STRIDE = 0.1
_FASTEST_STRIDE = 1 / 3
_FEWEST_STRIDES = 8


def heading_before(animal: Animal, burst: Burst, escape_speed: float) -> tuple[float, list[str]]:
    """The heading at the earliest time that the movement may have begun, and any doubt about it.

    It then holds none of the escape's turn. But an animal that was turning anyway has turned on by the true
    onset, by about as much as in the same time before.
    """
    unsure = burst.uncertainty if burst.uncertainty > 0 else 0
    frame = min(burst.onset, frame_before(burst.start - unsure + 1))
    heading = _heading_at(animal, frame, escape_speed)
    if math.isnan(heading):
        why = "a still centroid has none" if animal.heading is None else "not tracked"
        return heading, [f"no heading before the onset: {why}"]
    earlier = max(
        0, frame - round(burst.start - frame + _COURSE_LAG_S * animal.fps * (animal.heading is None))
    )
    turned = wrapped(heading - _heading_at(animal, earlier, escape_speed)) if earlier < frame else 0
    winds = abs(turned) > _MOST_WINDING
    if animal.heading is None and not winds:
        # A course lags behind, so a swerve in the last moments shows only in the very last steps.
        latest = latest_course(animal.centre[:, :2], burst.onset, animal.noise, animal.fps)
        stopped = frame < burst.onset and math.isnan(_heading_at(animal, burst.onset, escape_speed))
        winds = stopped or abs(wrapped(latest - heading)) > _MOST_WINDING
    if winds:
        return heading, ["it was already turning or stopping, so its heading at the onset is uncertain"]
    return heading, []


def walks_head_first(animal: Animal, burst: Burst, escape_speed: float) -> bool:
    """Whether ordinary travel shows its front. An escape does not: crayfish flee backwards."""
    if animal.heading is None:
        return False
    stride = math.ceil(_STRIDE_S * animal.fps)
    starts = np.arange(0, len(animal.centre) - stride, stride)
    starts = starts[(starts + stride <= burst.onset) | (starts > burst.end)]
    shifts = animal.centre[starts + stride, :2] - animal.centre[starts, :2]
    forwards = lengths(shifts) * np.cos(direction(shifts) - animal.heading[starts])
    is_slow = lengths(shifts) < _FASTEST_STRIDE * escape_speed * stride
    strides = forwards[is_slow & (np.abs(forwards) > _LEAST_STRIDE * animal.length)]
    return len(strides) >= _FEWEST_STRIDES and bool(np.mean(strides > 0) > 0.75)


def travel_frames(animal: Animal, path: Floats, turning: Turning) -> tuple[int, int]:
    """One body length from the end of the turn, or if no turn is seen the first straight stretch."""
    known = (path[:, 0] == path[:, 0]).nonzero()[0]
    if len(known) < 2:
        return 0, 0
    if not math.isfinite(animal.length) or (turning.stages is None and not turning.obstacle):
        first, last = _first_straight_stretch(
            path.take(known, axis=0), 2 * CLEAR_OF_JITTER * animal.noise, _STRETCH_S * animal.fps
        )
        return int(known[first]), int(known[last])
    stages = turning.stages
    turned = (stages.second or stages.first or 0) if stages else 0
    if turning.obstacle == "coarse" and not turned > _SLOW_TURN_FRAMES:
        # Strokes fell between the frames, so the ground covered is the better guide to the turn's end.
        away = lengths(path[known] - path[known[0]])
        turned = int(known[np.argmax(away >= min(_TURN_LENGTHS * animal.length, away.max()))])
    after = known[known >= min(turned, known[-1])]
    far = np.flatnonzero(lengths(path[after] - path[after[0]]) >= animal.length)
    if len(far):
        return int(after[0]), int(after[far[0]])
    # A short escape gives its last body length, or all that it has.
    far = np.flatnonzero(lengths(path[known] - path[known[-1]]) >= animal.length)
    return int(known[far[-1] if len(far) else 0]), int(known[-1])


def keeps_straight(path: Floats, first: int, last: int, turn: float) -> bool:
    """Whether the direction of travel would be the same over half or twice the time, and is no half turn."""
    shifts = path[(first + last + 1) // 2 : 2 * last - first + 1] - path[first]
    errors = np.abs(wrap(direction(shifts) - direction(path[last] - path[first])))
    return bool(len(shifts) > 1 and not (errors > _STRAIGHT / 2).any() and abs(turn) < _LARGEST_SURE_TURN)


def _heading_at(animal: Animal, onset: int, escape_speed: float) -> float:
    """From the frames up to this one, or NaN."""
    if animal.heading is None:
        slowest = _LEAST_CRUISE_SHARE * escape_speed * animal.fps
        return course_before(animal.centre[:, :2], onset, animal.noise, animal.fps, slowest)
    count = min(_BEFORE_FRAMES, int(_BEFORE_S * animal.fps) + 1)
    # A heading that was bridged towards the turn is no heading before it, so earlier frames stand in.
    frames = slice(max(0, onset - _BEFORE_FRAMES - count), onset + 1)
    headings = animal.heading[frames]
    if animal.axis is not None:
        headings = headings[animal.observed[frames, animal.axis[0]] & animal.observed[frames, animal.axis[1]]]
    return float(series.mean_of_known(headings[-count:]))


@compiled
def _first_straight_stretch(path: Floats, shortest: float, frames: float) -> tuple[int, int]:
    """The first stretch at speed that keeps the direction of the one before, or else the nearest to it.

    A stretch is an eighth of the path or so many `frames` at top speed, but at least the `shortest`.
    """
    steps = step_lengths(path)
    along = np.zeros(len(path))
    top = 0.0
    for step in range(len(steps)):
        along[step + 1] = along[step] + steps[step]
        top = max(top, steps[step])
    span = max(max(shortest, 1e-12), min(along[-1] / 8, top * frames))
    fast = 0
    while steps[fast] < top / 2:
        fast += 1
    best = 0, len(path) - 1
    least = np.inf
    middle = stop = fast
    for start in range(fast, len(path)):
        while middle < len(steps) and along[middle] < along[start] + span:
            middle += 1
        while stop < len(path) and along[stop] < along[middle] + span:
            stop += 1
        if stop == len(path) or least <= _STRAIGHT:
            break
        earlier = math.atan2(path[middle, 1] - path[start, 1], path[middle, 0] - path[start, 0])
        later = math.atan2(path[stop, 1] - path[middle, 1], path[stop, 0] - path[middle, 0])
        kink = math.pi - abs(math.pi - abs(later - earlier))
        if kink < least:
            least = kink
            best = middle, stop
    return best
