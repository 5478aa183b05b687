"""The square of the picture in which a trial is shown.

The square stays still while the animal is near its middle, because an onset is seen against a steady
background. Then it follows. The video's frames are cut to the same square.
"""

import math

import numpy as np

from escapekit.core.arrays import Floats

BLOCK = 8
"""JPEG works in blocks of so many pixels. A square of whole blocks becomes a tile without being resized."""

_BODY_LENGTHS = 2.2
# How far from the middle the animal may go before the square follows it, as a share of the side.
_FREE_SHARE = 0.2
_LEAST_PIXELS = 32
_PATH_MARGIN = 1.3


def view_of(points: Floats, body_length: float, shape: tuple[int, ...] | None) -> tuple[Floats, float]:
    """The square's top left corner in each frame, and its side.

    `points` are shaped (frame, point, 2), on a video of this `shape` if there is one. On a video the corners
    and the side are whole pixels.
    """
    # Halfway between the extremes, a body is in view however it bends.
    middles = (np.fmin.reduce(points, axis=1) + np.fmax.reduce(points, axis=1)) / 2
    known = middles[~np.isnan(middles[:, 0])]
    if not len(known):
        return np.zeros((len(points), 2)), float(max(shape or [1]))
    low = known.min(axis=0)
    high = known.max(axis=0)
    side = _BODY_LENGTHS * body_length
    if not side > 0:
        # A centroid has no size. Its path, and the size of the picture, are all that there is to go by.
        side = _PATH_MARGIN * float((high - low).max()) or 1.0
        if shape is None:
            return np.tile((low + high - side) / 2, (len(points), 1)), side
        side = min(max(side, min(shape) / 6), min(shape) / 2)
    corners = np.column_stack([_following(middles[:, n], known[0, n], _FREE_SHARE * side) for n in (0, 1)])
    if shape is None:
        return corners - side / 2, side
    side = min(max(BLOCK * math.ceil(side / BLOCK), _LEAST_PIXELS), max(shape))
    spare = np.array(shape[::-1]) - side
    return np.rint(np.clip(corners - side / 2, np.minimum(spare, 0), np.maximum(spare, 0))), side


def _following(positions: Floats, start: float, free: float) -> list[float]:
    """A point that is dragged along on a string of length `free`. It waits while the position is unknown."""
    place = float(start)
    places = []
    for position in positions.tolist():
        if position > place + free:
            place = position - free
        elif position < place - free:
            place = position + free
        places.append(place)
    return places
