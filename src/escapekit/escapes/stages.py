"""The stages of a C-start: a swing of the body to one side, and a swing back."""

from dataclasses import dataclass

import numpy as np

from escapekit.core.arrays import Floats

LEAST_SWING = np.radians(15)
PRELIMINARY_BEND = np.radians(45)
_STALLED_SHARE = 0.02


@dataclass(frozen=True)
class Stages:
    """The frames, from the onset, at which each stage ends. None if the angle is lost before then."""

    first: int | None
    second: int | None
    """The same as `first` if there is no swing back."""


def find_stages(angle: Floats, finished: bool) -> Stages | None:
    """The stages of a bend or heading that begins at the onset, or None if it never swings."""
    gaps = np.flatnonzero(np.isnan(angle))
    values: list[float] = angle[: gaps[0] if len(gaps) else None].tolist()
    finished = finished and not len(gaps)
    start = next((n for n, value in enumerate(values) if abs(value - values[0]) > LEAST_SWING), None)
    if start is None:
        return Stages(None, None) if len(gaps) else None
    side = 1 if values[start] > values[0] else -1
    ends = [_end_of_swing(values, 0, start, side, finished)]
    while len(ends) < 3 and (last := ends[-1]) is not None:
        side = -side
        # The swing back must follow at once, or it is a later turn.
        soon = range(last, min(len(values), 3 * last + 3))
        start = next((n for n in soon if side * (values[n] - values[last]) > LEAST_SWING), None)
        if start is None:
            ends.append(last if finished or len(values) > 2 * last else None)
            break
        ends.append(_end_of_swing(values, last, start, side, finished))
    first, second, third = (*ends, None, None)[:3]
    if first is not None and second is not None:
        flick, main = values[first] - values[0], values[second] - values[0]
        if abs(flick) < PRELIMINARY_BEND and flick * main < 0 and abs(main) > 1.5 * abs(flick):
            return Stages(second, third)
    return Stages(first, second)


def _end_of_swing(values: list[float], origin: int, frame: int, side: int, finished: bool) -> int | None:
    """Where the swing turns back, or all but stops."""
    while frame + 1 < len(values):
        reach = max(2, (frame - origin) // 3)
        ahead = [side * value for value in values[frame : frame + reach + 1]]
        best = max(ahead)
        if best - ahead[0] <= _STALLED_SHARE * side * (values[frame] - values[origin]):
            return frame + ahead.index(best)
        frame += ahead.index(best)
    return frame if finished else None
