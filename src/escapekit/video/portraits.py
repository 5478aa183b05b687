"""A picture of a fish's head and trunk, by which others like it are found where they lie against something.

A wall or a hair may hide a thin tail, but seldom the head. The portrait is the contrast on a grid that is
fixed in the body, with the body's width as its unit. It is laid on a picture in many poses, and the likeness
in each is the correlation between the two. Both are compressed by a root first, so that a pair of black eyes
does not outweigh the trunk.
"""

import cmath
import math
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from escapekit.core.arrays import Complexes, Floats
from escapekit.core.compiled import compiled_fast
from escapekit.video.blobs import Image, between_pixels

# From the snout backwards, and to the side.
_ALONG = np.linspace(-0.5, 3.0, 18)
_ASIDE = np.linspace(-0.9, 0.9, 9)
_GRID = (_ALONG[:, None] + 1j * _ASIDE).ravel()
# The darkest spot of a fish is an eye, the middle of its head or its swim bladder.
_SPOTS = (np.linspace(0.3, 2.1, 7)[:, None] + 1j * np.array([-0.25, 0, 0.25])).ravel()
_DIRECTIONS = np.exp(2j * np.pi * np.arange(28) / 28)
_MOST_SCALE = 1.3
_PEDESTAL = 0.15


class Match(NamedTuple):
    """The pose in which a portrait fits best."""

    likeness: float
    snout: complex
    backwards: complex
    """One width of the body, from the snout towards the tail."""
    gain: float
    """The contrast there, over the portrait's."""


def portrait_of(image: Image, line: Complexes, width: float) -> Floats:
    """The front of the body, straightened along its midline, and the same on both sides."""
    spacing = abs(line[1] - line[0])
    nodes = _ALONG * width / spacing
    before = np.clip(nodes.astype(int), 0, len(line) - 2)
    steps = line[before + 1] - line[before]
    points = (line[before] + (nodes - before) * steps)[:, None] + 1j * steps[
        :, None
    ] * _ASIDE * width / spacing
    values = ndimage.map_coordinates(image, [points.imag, points.real], float, order=1)
    return np.asarray(values + values[:, ::-1]).ravel() / 2


def best_match(image: Image, spot: complex, portrait: Floats, width: float, *, with_snout: bool) -> Match:
    """The portrait's best pose among those that cover the `spot`, at about this `width`.

    Unless it is `with_snout`, what lies ahead of the eyes does not count, since a wall may be there.
    """
    counted = slice(0 if with_snout else int((_GRID.real < 0.2).sum()), None)
    grid = _GRID[counted]
    portrait = portrait[counted]
    pedestal = _PEDESTAL * portrait.max()
    pattern = np.sqrt(portrait + pedestal)
    pattern -= pattern.mean()
    pattern /= np.linalg.norm(pattern) + 1e-9
    likeness, snout, backwards = _search(np.sqrt(image + np.float32(pedestal)), spot, grid, pattern, width)
    points = snout + backwards * grid
    values = ndimage.map_coordinates(image, [points.imag, points.real], float, order=1)
    return Match(likeness, snout, backwards, float(values @ pattern / (portrait @ pattern + 1e-9)))


@compiled_fast
def _likeness(roots: Image, grid: Complexes, pattern: Floats, snout: complex, backwards: complex) -> float:
    total = squares = product = 0.0
    for index in range(len(pattern)):
        value = between_pixels(roots, snout + backwards * grid[index])
        total += value
        squares += value * value
        product += value * pattern[index]
    return product / math.sqrt(max(squares - total * total / len(pattern), 1e-9))


@compiled_fast
def _search(
    roots: Image, spot: complex, grid: Complexes, pattern: Floats, width: float
) -> tuple[float, complex, complex]:
    """The best of a grid of poses, improved by ever smaller steps in position, direction and size."""
    best = -1.0
    snout = spot
    backwards = complex(width)
    for direction in _DIRECTIONS:
        for on_body in _SPOTS:
            likeness = _likeness(roots, grid, pattern, spot - width * direction * on_body, width * direction)
            if likeness > best:
                best, snout, backwards = likeness, spot - width * direction * on_body, width * direction
    for attempt in range(96):
        step = 0.12 * 0.97**attempt * 1j ** (attempt % 4)
        if attempt % 8 < 4:
            new_snout = snout + step * backwards
            new_backwards = backwards
        else:
            # It turns and grows about the middle of the head.
            new_backwards = backwards * cmath.exp(0.6 * step)
            new_snout = snout + backwards - new_backwards
        likeness = _likeness(roots, grid, pattern, new_snout, new_backwards)
        if likeness > best and 1 / _MOST_SCALE < abs(new_backwards) / width < _MOST_SCALE:
            best, snout, backwards = likeness, new_snout, new_backwards
    return best, snout, backwards
