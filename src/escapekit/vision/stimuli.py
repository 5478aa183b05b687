"""Size, loom, translation and the dominant neighbour, as both tracked and simulated animals sense them.

    size = √(visible width × height)      loom = max(0, d size / dt)      translation = d direction / dt

The direction is taken with the viewer held where it is now, so a still neighbour never translates (Fahimipour
et al. 2023, supplement). Sizes are in degrees and rates in degrees per second, the units of every fitted
gain.
"""

import math
from typing import NamedTuple

from escapekit.core.arrays import Floats
from escapekit.core.compiled import compiled_inline
from escapekit.core.fast_trig import arctan2

DEGREES = 180 / math.pi
STIMULI = ("size_deg", "loom_deg_s", "translation_deg_s")

# A smaller change from one frame to the next is rounding, and must not decide who looms or dominates.
_STILL_DEG = 1e-9


class View(NamedTuple):
    """All that most models need to know of one viewer's frame. Translations are unsigned."""

    neighbours: float
    size: float
    loom: float
    translation: float
    dominant_size: float
    dominant_loom: float
    dominant_translation: float


@compiled_inline
def subtended(extent: float, distance: float) -> float:
    """The angle, in radians, filled by something that faces the eye."""
    return 2 * arctan2(0.5 * extent, distance)


@compiled_inline
def size_of(visible_width: float, height: float) -> float:
    """S: the geometric mean of two angles given in radians."""
    return DEGREES * math.sqrt(visible_width * height)


@compiled_inline
def loom_of(size: float, size_before: float, interval: float) -> float:
    """max(0, dS/dt) of a neighbour that is seen in both frames."""
    growth = size - size_before
    return growth * (1 / interval) if growth > _STILL_DEG else 0.0


@compiled_inline
def translation_of(x: float, y: float, x_before: float, y_before: float, interval: float) -> float:
    """T, positive counter-clockwise. Both of the neighbour's positions are measured from the present eye."""
    turn = DEGREES * arctan2(x_before * y - y_before * x, x_before * x + y_before * y)
    return turn * (1 / interval) if abs(turn) > _STILL_DEG else 0.0


@compiled_inline
def dominant_of(size: Floats, loom: Floats, translation: Floats, first: int, stop: int) -> int:
    """Of the neighbours `first:stop`, the one that looms most, or else translates most, or else is largest.

    It is −1 if there are none.
    """
    best = first if stop > first else -1
    for other in range(first + 1, stop):
        if loom[other] > loom[best] or (
            loom[other] == loom[best]
            and (abs(translation[other]), size[other]) > (abs(translation[best]), size[best])
        ):
            best = other
    return best


@compiled_inline
def sums_of(
    size: Floats, loom: Floats, translation: Floats, first: int, stop: int
) -> tuple[float, float, float]:
    """The summed size, loom and unsigned translation of the neighbours `first:stop`."""
    sizes = looms = translations = 0.0
    for other in range(first, stop):
        sizes += size[other]
        looms += loom[other]
        translations += abs(translation[other])
    return sizes, looms, translations


@compiled_inline
def view_of(size: Floats, loom: Floats, translation: Floats, first: int, stop: int) -> View:
    """The sums over the neighbours `first:stop`, and the dominant one. All are 0 if there are none."""
    if stop == first:
        return View(0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0)
    sizes, looms, translations = sums_of(size, loom, translation, first, stop)
    best = dominant_of(size, loom, translation, first, stop)
    # Adding 0.0 widens single precision, which `float` does not do in compiled code.
    dominant = size[best] + 0.0, loom[best] + 0.0, abs(translation[best]) + 0.0
    return View(float(stop - first), sizes, looms, translations, *dominant)
