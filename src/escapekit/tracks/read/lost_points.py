"""One pass over a file's positions that scales them and finds every code for a lost point.

Trackers mark a point that they did not find with NaN, with infinity (TRex), or by parking it at (0, 0) or
(−1, −1). A parked point that was taken for real would be a leap across the image, and so the fastest escape
in the clip. But (0, 0) is a true position in data that were centred on the animal, so it is not simply
blanked.

The pass is compiled and works in place, because NumPy would need several temporary copies of a large
recording.
"""

import numpy as np

from escapekit.core.arrays import Bools, Floats
from escapekit.core.compiled import compiled

_CODES = (0.0, -1.0)
# A step to or from the code is a leap if it is over this many times as long as the steps around it.
_LEAP = 4.0


def convert(positions: Floats, confidence: Floats | None, factors: Floats, *, coded: bool) -> list[str]:
    """Multiply (x, y) by `factors` in place, with NaN for what is not finite, and say what else was lost.

    A point at exactly (0, 0) or (−1, −1) is lost if its score is not above 0. If the format may be `coded`
    without scores, it is also lost unless the animal walked there.
    """
    x = positions[..., 0]
    y = positions[..., 1]
    # In the order of memory, which differs by format, with the axes of one element outermost.
    order = sorted(range(3), key=lambda axis: (x.shape[axis] > 1, -abs(x.strides[axis])))
    scores = y if confidence is None or confidence.shape != x.shape else confidence
    parked = np.zeros(x.shape[1:], dtype=bool)
    # With a stride of 0 along the frames, every frame of a series writes to the same flag.
    marks = np.lib.stride_tricks.as_strided(parked, x.shape, (0, *parked.strides))
    arrays = x.transpose(order), y.transpose(order), scores.transpose(order), marks.transpose(order)
    _convert(*arrays, scores is not y, *factors)
    blanked = {
        code
        for animal, keypoint in np.argwhere(parked & coded)
        for code in _CODES
        if _blank_leaps(x[:, animal, keypoint], y[:, animal, keypoint], *(code * factors))
    }
    return [f"Points at exactly ({code:g}, {code:g}) were taken as missing." for code in sorted(blanked)]


@compiled
def _convert(
    x: Floats, y: Floats, scores: Floats, parked: Bools, scored: bool, along: float, up: float
) -> None:
    """Scale in place, and mark in `parked` the series that visit a code with no score to explain it."""
    for i in range(x.shape[0]):
        for j in range(x.shape[1]):
            for k in range(x.shape[2]):
                u = x[i, j, k]
                v = y[i, j, k]
                if u == v and (u == 0 or u == -1):
                    if scored and scores[i, j, k] <= 0:
                        u = np.nan
                    else:
                        parked[i, j, k] = True
                # This is 0 if both are finite, and NaN otherwise.
                lost = (u - u) + (v - v)
                x[i, j, k] = u * along + lost
                y[i, j, k] = v * up + lost


@compiled
def _blank_leaps(x: Floats, y: Floats, code_x: float, code_y: float) -> bool:
    """Data centred on the animal's start visit the origin in earnest, by steps like their neighbours.

    If at least half of the steps to and from the code are leaps, all visits are made NaN. Returns whether
    they were. Steps are compared by their squares.
    """
    there = np.empty(len(x), np.bool_)
    visits = crossings = walks = 0
    for frame in range(len(x)):
        there[frame] = x[frame] == code_x and y[frame] == code_y
        visits += there[frame]
    for frame in range(1, len(x) if visits else 0):
        if there[frame] != there[frame - 1]:
            nearby = 0.0
            for other in range(max(1, frame - 2), min(len(x), frame + 3)):
                step = (x[other] - x[other - 1]) ** 2 + (y[other] - y[other - 1]) ** 2
                nearby = step if step > nearby and not (there[other] or there[other - 1]) else nearby
            crossings += 1
            walks += (x[frame] - x[frame - 1]) ** 2 + (y[frame] - y[frame - 1]) ** 2 <= _LEAP**2 * nearby
    lost = visits > 0 and 2 * walks <= crossings
    for frame in range(len(x) if lost else 0):
        if there[frame]:
            x[frame] = y[frame] = np.nan
    return lost
