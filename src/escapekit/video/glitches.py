"""Points of a faint tail that stray while the body rests.

Noise, a ripple or a shadow may draw such a tail away for a few frames, which would pass for the start of an
escape. A tail that really beats moves the middle of the body too.
"""

import numpy as np

from escapekit.core.arrays import Bools, Complexes
from escapekit.core.compiled import compiled

_TRUNK_POINTS = 6
_AT_REST_LENGTHS = 0.02
_FEWEST_FRAMES = 8
_HOPELESS = 0.8


def glitches(points: Complexes, length: float) -> Bools:
    """Which of one animal's points stray so. They are shaped (frame, point), and NaN if unsure."""
    found = np.zeros(points.shape, bool)
    tolerance = _AT_REST_LENGTHS * length
    trunks = np.ascontiguousarray(points[:, 1:_TRUNK_POINTS])
    resting = np.zeros(len(points), bool)
    for start, stop in _rests(trunks, tolerance):
        if not _keeps_its_place(trunks[start:stop], tolerance / 4):
            continue
        resting[start:stop] = True
        for point in range(_TRUNK_POINTS, points.shape[1]):
            path = points[start:stop, point]
            seen = path[~np.isnan(path)]
            usual = complex(np.median(seen.real), np.median(seen.imag)) if len(seen) else np.nan
            near = np.abs(path - usual) < tolerance
            if 2 * near.sum() < len(path):
                # Where it mostly strays, its other places are chance too.
                found[start:stop, point:] = True
                break
            # A tail that does not come back before the body moves has begun that movement.
            # And one that arrives late has ended the movement before.
            first, last = np.flatnonzero(near)[[0, -1]]
            within = slice(first if start else 0, last if stop < len(points) else None)
            found[start:stop, point][within] = ~near[within]
    # What cannot be followed at rest cannot be followed in flight.
    found[:, found[resting].sum(axis=0) > _HOPELESS * resting.sum()] = True
    return found


def _keeps_its_place(trunks: Complexes, tolerance: float) -> bool:
    """Whether it is no slow movement, which is as near to its own mean as noise is."""
    first, middle, last = (third.mean(axis=0) for third in np.array_split(trunks, 3))
    return bool(max(np.abs(first - middle).max(), np.abs(last - middle).max()) < tolerance)


@compiled
def _rests(trunks: Complexes, tolerance: float) -> list[tuple[int, int]]:
    """The stretches of frames in which every point keeps near its mean so far."""
    rests = []
    start = 0
    total = trunks[0].copy()
    for frame in range(1, len(trunks) + 1):
        if frame < len(trunks) and (np.abs(trunks[frame] - total / (frame - start)) < tolerance).all():
            total += trunks[frame]
            continue
        if frame - start >= _FEWEST_FRAMES:
            rests.append((start, frame))
        start = frame
        total = trunks[min(frame, len(trunks) - 1)].copy()
    return rests
