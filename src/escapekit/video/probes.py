"""Telling a part of a probe from an animal.

A probe that comes into view and then stays is mostly in the background. What is left of it is short, and
fades into the rest as a tail would. But an animal ends, and a probe goes straight on.
"""

from collections.abc import Sequence

import numpy as np
from scipy import ndimage

from escapekit.core.arrays import Frame
from escapekit.video.appearance import Appearance
from escapekit.video.background import Background

# Where cross-sections are taken, in lengths from the middle: on the object, and beyond one of its ends.
_ON = np.linspace(-0.3, 0.3, 7)
_BEYOND = np.linspace(0.55, 1.5, 8)
# The lightest section of a rod has this share of the heaviest one's mass. A fish's has under a half.
_EVEN = 0.65
# Anything shorter may be a fleck of noise on a rim.
_LEAST_LENGTH = 10
_FAINTEST = 0.25


def stretches(seen: Sequence[Sequence[Appearance]], samples: Sequence[Frame], sign: int) -> list[Appearance]:
    """The objects of all samples that are stretches of a probe."""
    return [
        look
        for looks, sample in zip(seen, samples, strict=True)
        for look in looks
        if is_a_stretch(look, sample, sign)
    ]


def lies_on(look: Appearance, known: Sequence[Appearance]) -> bool:
    """Whether it is where a probe is `known` to be. An animal that passes makes a probe look uneven."""
    # The flicker of compression along a fish's thin tail is like a stretch of a probe, but far fainter.
    strong = (other for other in known if other.peak > _FAINTEST * look.peak)
    return any(look.covers(other.centre) or other.covers(look.darkest) for other in strong)


def is_moving_end(look: Appearance, background: Background) -> bool:
    """Whether it is the moving end of something straight that stays in view, as the tip of a probe is."""
    if look.length < 8 * look.width if look.fish_like else look.slenderness < 3:
        return False
    shares = np.array([1.1, 1.4, 1.8, 2.4])
    points = (look.centre + look.axis * np.array([shares, -shares])) / background.coarse
    beyond = ndimage.map_coordinates(
        background.standing_out, [points.imag, points.real], order=1, cval=np.inf
    )
    return bool(((beyond > 0.4 * look.peak).all(axis=1) & np.isfinite(beyond[:, 0])).any())


def is_a_stretch(look: Appearance, picture: Frame, sign: int) -> bool:
    """Whether, in the `picture` itself, it is equally thick all along and goes on so beyond an end."""
    if look.length < _LEAST_LENGTH or (look.elongated and look.straightness < 0.95):
        return False
    ends = look.line[[3, -4]] if look.elongated else look.centre + look.axis * np.array([1, -1])
    along = (ends[0] - ends[1]) / (abs(ends[0] - ends[1]) + 1e-9)
    middles = ends.mean() + along * look.length * np.concatenate([_ON, _BEYOND, -_BEYOND])
    # The sections widen, because the direction is known only roughly.
    radii = look.width + 2 + 0.1 * np.abs(middles - ends.mean())
    points = middles[:, None] + 1j * along * radii[:, None] * np.linspace(-1, 1, 25)
    values = sign * ndimage.map_coordinates(picture, [points.imag, points.real], float, order=1, cval=np.nan)
    # Measured from the darker side, the edge of a wall has no mass.
    masses = radii * np.maximum(values[:, [0, -1]].min(axis=1, keepdims=True) - values, 0).sum(axis=1)
    own = masses[: len(_ON)]
    if not own.min() > _EVEN * own.max():
        return False
    sides = (side[~np.isnan(side)] for side in masses[len(_ON) :].reshape(2, -1))
    return any(len(side) > 2 and side.min() > _EVEN * own.max() for side in sides)
