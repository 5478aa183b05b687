"""Telling an animal with limbs from a ribbon.

A midline can be drawn through a cockroach and on along its antenna, or through a mouse and on along its tail.
The result tapers like a fish, but its bend means nothing and its thick end may be the rear.
"""

import numpy as np

from escapekit.core.arrays import Bools, Complexes, Floats, Ints
from escapekit.video.blobs import Image, Labels, find_blobs

# A fish shows up to two fins on each side.
_FEWEST_LEGS = 5
# The trunk is where the cross-sections have this share of the greatest mass.
_TRUNK = 0.3
_STOUT = 0.17
# In a narrower picture, blur makes a larva look as stout.
_LEAST_WIDTH = 10
_LEAST_TRUNK = 0.42
_THREAD = 0.1
# Points on circles, whose radii are shares of a blob's extent.
_CIRCLES = np.outer(np.geomspace(0.13, 0.45, 7), np.exp(2j * np.pi * np.arange(120) / 120))


def has_legs(labels: Labels, label: int, line: Complexes, radii: Floats, masses: Floats) -> bool:
    """Whether many parts of a blob cross the two lines that run beside its trunk, at these `radii`."""
    trunk = _trunk(masses)
    nodes = np.arange(max(trunk[0] - 1, 0), min(trunk[-1] + 2, len(line)))
    along = np.linspace(nodes[0], nodes[-1], int(len(nodes) * abs(line[1] - line[0])) + 2)
    middles = np.interp(along, nodes, line[nodes])
    tangents = np.interp(along, nodes, np.gradient(line)[nodes])
    aside = 1j * tangents / (np.abs(tangents) + 1e-9) * radii[trunk].max()
    on = labels[_nearest_pixels(middles + np.array([aside, -aside]), labels.shape)] == label
    crossings = on[:, 0] + np.count_nonzero(on[:, 1:] & ~on[:, :-1], axis=1)
    return bool(crossings.min() >= 2 and crossings.sum() >= _FEWEST_LEGS)


def legs_radiate(image: Image, body: complex, extent: float, low: float) -> bool:
    """Whether many parts of the blob above `low` cross two circles round a `body`, as legs do."""
    pixels = _nearest_pixels(np.asarray(body + extent * _CIRCLES, complex), image.shape)
    if not _crossed_by_legs(image[pixels] > low):
        return False
    labels, _ = find_blobs(image, low, low, 0, 0)
    own = labels[int(body.imag), int(body.real)]
    return bool(own) and _crossed_by_legs(labels[pixels] == own)


def _crossed_by_legs(on: Bools) -> bool:
    crossings = np.count_nonzero(on & ~np.roll(on, 1, axis=1), axis=1)
    crossed = (crossings >= _FEWEST_LEGS) & (on.mean(axis=1) < 0.5)
    return bool((crossed[1:] & crossed[:-1]).any())


def trails_a_thread(masses: Floats, length: float, width: float) -> bool:
    """Whether a stout trunk is about half of it, and the rest is thin from its root on."""
    end = int(_trunk(masses)[-1]) + 1
    rest = masses[end + 2 : end + 6]
    stout = width > max(_STOUT * length, _LEAST_WIDTH) and end > _LEAST_TRUNK * len(masses)
    return bool(stout and len(rest) == 4 and rest.mean() < _THREAD * masses.max())


def _nearest_pixels(points: Complexes, shape: tuple[int, ...]) -> tuple[Ints, Ints]:
    """Their rows and columns, within an image of this shape."""
    rows = (points.imag + 0.5).astype(int).clip(0, shape[0] - 1)
    return rows, (points.real + 0.5).astype(int).clip(0, shape[1] - 1)


def _trunk(masses: Floats) -> Ints:
    return np.flatnonzero(masses > _TRUNK * masses.max())
