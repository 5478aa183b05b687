"""The wall of a dish, well or tank near a point, so that an animal that rests against it can be told from it.

Round and straight walls are level lines of f = a(x² + y²) + bx + cy, with a = 0 for a straight one. The
picture's gradient g is parallel to that of f, so (a, b, c) is the least-squares solution of

    (2ax + b) g_y − (2ay + c) g_x = 0

over the pixels with an edge. The wall's picture is the median brightness at each distance from it. An animal
covers less than half of any such line, and so leaves no trace.
"""

import numpy as np

from escapekit.core.arrays import Bools, Floats
from escapekit.video.blobs import Image, quantile

_BINS_PER_PIXEL = 2
_MOST_EDGES = 2500
_TOLERANCES = np.geomspace(0.3, 0.05, 6)
# A key of 32 bits holds a pixel's bin, and below it this many bits of its brightness.
_VALUE_BITS = 17


def wall_in(smoothed: Image, sharp: Image) -> tuple[Image, Image] | None:
    """The `smoothed` and the `sharp` window with only their wall, or None if no edge runs out of it."""
    level_lines = _level_lines(smoothed)
    if level_lines is None:
        return None
    twice_a, b, c = level_lines.astype(np.float32)
    height, width = smoothed.shape
    half = max(height, width) / 2
    x = (np.arange(width, dtype=np.float32) - width / 2) / half
    y = (np.arange(height, dtype=np.float32)[:, None] - height / 2) / half
    f = (twice_a / 2 * x + b) * x + (twice_a / 2 * y + c) * y
    # The signed distance from the level line through the middle, in a form that also holds for a = 0.
    gradient = np.sqrt((twice_a * x + b) ** 2 + (twice_a * y + c) ** 2)
    distance = 2 * f / (gradient + (np.hypot(b, c) + 1e-6))
    # Near the middle of a dish the circles are so small that an animal may fill them.
    usable = gradient >= min(0.35 * abs(twice_a), gradient.max())
    places = (distance - distance.min()) * (half * _BINS_PER_PIXEL)
    first, second = _by_distance(places, usable, smoothed, sharp)
    return first, second


def _level_lines(smoothed: Image) -> Floats | None:
    """(2a, b, c), for x and y that count from the middle in halves of the window's longer side."""
    height, width = smoothed.shape
    half = max(height, width) / 2
    down = smoothed[2:, 1:-1] - smoothed[:-2, 1:-1]
    across = smoothed[1:-1, 2:] - smoothed[1:-1, :-2]
    steepness = np.sqrt(across**2 + down**2)
    if not steepness.size:
        return None
    edged = np.flatnonzero(steepness > max(0.06 * steepness.max(), 3 * quantile(steepness[::3, ::3])))
    edged = edged[:: len(edged) // _MOST_EDGES + 1]
    rows, columns = np.divmod(edged, width - 2)
    # The wall runs out of the window and the animal does not, so the fit starts from the outer pixels.
    outer = np.maximum(np.abs(2 * (rows + 1) / height - 1), np.abs(2 * (columns + 1) / width - 1)) > 0.75
    if outer.sum() < 12:
        return None
    x = (columns + 1 - width / 2) / half
    y = (rows + 1 - height / 2) / half
    size, down, across = (each.take(edged) for each in (steepness, down, across))
    terms = np.array([x * down - y * across, down, -across]) / size
    weights = size * outer
    for tolerance in _TOLERANCES:
        solution = np.linalg.eigh((terms * weights) @ terms.T)[1][:, 0]
        weights = size / (1 + (solution @ terms / tolerance) ** 2) ** 2
    return np.asarray(solution)


def _by_distance(places: Image, usable: Bools, *images: Image) -> list[Image]:
    """Each pixel as the median of those at its distance. One sort orders by distance and by value."""
    bins = (places[usable] + 0.5).astype(np.uint32)
    counts = np.bincount(bins)
    found = np.flatnonzero(counts)
    middles = (np.cumsum(counts) - (counts + 1) // 2)[found]
    below = places.astype(np.intp)
    share = places - np.floor(places)
    walls = []
    for image in images:
        least = image.min()
        unit = (image.max() - least + 1) / 2**_VALUE_BITS
        keys = np.sort((bins << _VALUE_BITS) + ((image[usable] - least) / unit).astype(np.uint32))
        medians = keys[middles] % 2**_VALUE_BITS * unit + least
        profile = np.interp(np.arange(places.max() + 2), found, medians).astype(np.float32)
        walls.append(profile.take(below) + share * np.diff(profile).take(below))
    return walls
