"""Steps that no animal made: a point that leaps while the steps on both sides of it are small."""

import numpy as np

from escapekit.core.arrays import Bools, Floats
from escapekit.core.compiled import compiled

_TIMES_ITS_NEIGHBOURS = 8.0
_NEIGHBOURS = 3


def drop_spikes(positions: Floats, least: Floats) -> Bools:
    """Blank, in place, each point that leaps away and comes straight back.

    `least` is the shortest step that counts, for each (individual, keypoint). Returns which (frame,
    individual) begin with a leap, whether or not it was undone.
    """
    jumps = np.zeros(positions.shape[:2], dtype=bool)
    _drop_spikes(positions, least**2, jumps)
    return jumps


@compiled
def _drop_spikes(positions: Floats, least_squared: Floats, jumps: Bools) -> None:
    for frame in range(1, len(positions)):
        for animal in range(positions.shape[1]):
            for point in range(positions.shape[2]):
                x = positions[frame, animal, point, 0] - positions[frame - 1, animal, point, 0]
                y = positions[frame, animal, point, 1] - positions[frame - 1, animal, point, 1]
                if x * x + y * y > least_squared[animal, point]:
                    jumps[frame, animal] |= _leaps(positions[:, animal, point], frame, x, y)


@compiled
def _leaps(path: Floats, frame: int, x: float, y: float) -> bool:
    squared, back, neighbours = x * x + y * y, 0, 0
    for other in range(max(1, frame - _NEIGHBOURS), min(len(path), frame + _NEIGHBOURS + 1)):
        u, v = path[other, 0] - path[other - 1, 0], path[other, 1] - path[other - 1, 1]
        if other > frame and not back and (x + u) ** 2 + (y + v) ** 2 < squared / 4:
            back = other
        elif other != frame and not np.isnan(u):
            if _TIMES_ITS_NEIGHBOURS**2 * (u * u + v * v) > squared:
                return False
            neighbours += 1
    for away in range(frame, back if neighbours else 0):
        path[away, 0] = path[away, 1] = np.nan
    return neighbours > 0
