"""The stages of a C-start: a swing of the body to one side, and a swing back.

The stages end at successive extremes of an angle, which is the body's bend or else its heading (Widrick et
al. 2024). An extreme counts only if the angle then comes back by a good part of its whole range, so that
wobbles and noise do not end a stage.
"""

import math
from dataclasses import dataclass

import numpy as np

from escapekit.core.arrays import Floats
from escapekit.tracks import series

LEAST_SWING = math.radians(15)
PRELIMINARY_BEND = math.radians(45)
_RETURN_SHARE = 0.1
_LARGEST_WOBBLE = math.radians(22)
_TIMES_PRELIMINARY = 1.5
_SOON_TIMES = 8
_LONGEST_GAP = 5
_STALLED_SHARE = 0.02
_LEAST_PROGRESS = math.radians(1.5)


@dataclass(frozen=True)
class Stages:
    """The frames, from the onset, at which each stage ends. None if the angle is lost before then."""

    first: int | None
    second: int | None
    """The same as `first` if there is no swing back."""


def find_stages(angle: Floats, finished: bool, *, is_bend: bool, at_rest: float = 0.0) -> Stages | None:
    """The stages of a bend or heading that begins at the onset, or None if it never swings.

    Gaps are stepped over. The caller judges whether one could have hidden a swing. If the angle is
    unknown at the onset, it is taken to be as it was `at_rest`.
    """
    known = np.flatnonzero(~np.isnan(angle))
    if len(known) < 2:
        return Stages(None, None)
    finished = finished and known[-1] == len(angle) - 1
    if known[0]:
        # What was first seen may be well into the swing.
        angle = np.append(at_rest, angle[1:])
        known = np.append(0, known)
    excursion = np.interp(np.arange(known[-1] + 1), known, angle[known] - angle[0])
    least = min(max(_RETURN_SHARE * float(np.abs(excursion).max()), LEAST_SWING), _LARGEST_WOBBLE)
    values: list[float] = excursion.tolist()
    start = next((frame for frame, value in enumerate(values) if abs(value) > least), None)
    if start is None:
        return None if known[-1] == len(angle) - 1 else Stages(None, None)
    soon = np.abs(excursion[: _SOON_TIMES * (start + 1)])
    if is_bend and soon.max() > _TIMES_PRELIMINARY * PRELIMINARY_BEND:
        # Whatever the body does before a full bend is a prelude, even if it pauses there.
        start = int(np.argmax(soon > PRELIMINARY_BEND))
    ends = _extremes(values, start, least, finished)
    while _is_preliminary([values[end] for end in ends if end is not None]):
        # A bend to the other side is followed by stage 1 itself. A shoulder has its dip in between.
        ends = ends[1:] if values[ends[0] or 0] * values[ends[1] or 0] < -(least**2) else ends[2:]
    first, second = (*ends, None, None)[:2]
    return Stages(first, second)


def peak_offset(angle: Floats, frame: int) -> float:
    """How far from `frame` the extreme lies, by a parabola through the nearest known frames on either side.

    In a tight C the tail's tip is hidden by the head, so the extreme is often in a short gap.
    """
    before, after = (
        next(
            (
                step
                for step in steps
                if 0 <= frame + step < len(angle) and not math.isnan(angle[frame + step])
            ),
            0,
        )
        for steps in (range(-1, -_LONGEST_GAP - 2, -1), range(1, _LONGEST_GAP + 2))
    )
    if not (before and after):
        return 0.0
    # The derivative of a parabola half-way between two frames is that of the line through them.
    rise = float(angle[frame] - angle[frame + before]) / -before
    fall = float(angle[frame + after] - angle[frame]) / after
    share = max(0.0, min(1.0, rise / (rise - fall))) if abs(rise - fall) > 0 else -before / (after - before)
    return (before + share * (after - before)) / 2


def _extremes(values: list[float], start: int, least: float, finished: bool) -> list[int | None]:
    """The ends of the first few swings. The last is repeated if the swinging stops, or None if it is lost."""
    side = 1 if values[start] > 0 else -1
    ends = [_end_of_swing(values, 0, start, side, least, finished)]
    while len(ends) < 6 and (last := ends[-1]) is not None:
        side = -side
        # The swing back must follow at once, or it is a later turn.
        soon = range(last, min(len(values), 3 * last + 3))
        back = next((frame for frame in soon if side * (values[frame] - values[last]) > least), None)
        if back is None:
            ends.append(last if finished or len(values) > 2 * last else None)
            break
        ends.append(_end_of_swing(values, last, back, side, least, finished))
    return ends


def _end_of_swing(
    values: list[float], origin: int, frame: int, side: int, least: float, finished: bool
) -> int | None:
    """Where the swing turns back by `least`, or all but stops for as long as it has lasted."""
    best = frame
    gained = frame
    for later in range(frame + 1, len(values)):
        if side * (values[later] - values[best]) > 0:
            best = later
            progress = max(_STALLED_SHARE * side * (values[best] - values[origin]), _LEAST_PROGRESS)
            if side * (values[best] - values[gained]) > progress:
                gained = best
        if side * (values[best] - values[later]) > least:
            return best
        if later - gained > max(2, gained - origin):
            return _arrival(values, origin, best)
    return _arrival(values, origin, best) if finished or best < len(values) - 3 else None


def _arrival(values: list[float], origin: int, best: int) -> int:
    """The end of a swing that stops and stays, although noise may put the `best` value much later."""
    return min(best, origin + math.ceil(series.ends_of_a_rise(np.array(values[origin : best + 1]))[1]))


def _is_preliminary(extremes: list[float]) -> bool:
    """Whether the first extreme is a small bend to the other side, or a shoulder on the way to stage 1."""
    if len(extremes) < 2:
        return False
    first, second = extremes[:2]
    if first * second < 0 and abs(second) > _TIMES_PRELIMINARY * abs(first):
        return bool(abs(first) < PRELIMINARY_BEND)
    # After a true stage 1 the body bends well to the other side, or at least does not soon bend further.
    further = len(extremes) > 2 and extremes[2] / first > _TIMES_PRELIMINARY
    return bool(further) and (abs(first) < PRELIMINARY_BEND or second / first > 0)
