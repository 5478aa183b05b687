"""Shadows: wide ones that come and go, such as a loom on the floor, and those that the animals cast.

The first are wider than an animal, so a closing of the frame's ratio to the background gives the share of the
light that they leave. The frame is divided by that.

The others would draw a midline aside. They are far fainter than an opaque fish, so that much is ignored.
"""

from collections.abc import Sequence

import numpy as np

from escapekit.core.arrays import Frame
from escapekit.video import blobs
from escapekit.video.blobs import Box, Image, binned
from escapekit.video.morphology import closing, dilation, opening

# A shadow covers at least this share of the frame, and this many times more in one sample than in another.
_LEAST_SHARE = 0.04
_GROWTH = 3.0
_SHADE_GRID = 48
_LEAST_DIMMING = 0.15
# An opaque fish has this share of its greatest contrast all along a slender shape.
_OPAQUE = 0.65
_LEAST_LENGTH = 40
_SLENDER = 3.0
_FAINTEST = 0.07


def come_and_go(contrasts: Sequence[Image], least: float) -> bool:
    """Whether something large stands out in some samples only. An animal keeps its size."""
    shares = [float((image[::4, ::4] > least).mean()) for image in contrasts]
    return max(shares) > max(_LEAST_SHARE, _GROWTH * min(shares))


def unshaded(samples: Sequence[Frame]) -> list[Frame]:
    """The samples that are lit all over as the first is."""
    step = min(samples[0].shape) // _SHADE_GRID + 1
    images = [binned(sample, step) for sample in samples]
    logs = [np.log(image + 0.1 * images[0].max() + 1) for image in images]
    # An opening removes what is as narrow as an animal.
    shares = [(opening(np.abs(each - logs[0]), 3) > _LEAST_DIMMING).mean() for each in logs]
    return [sample for sample, share in zip(samples, shares, strict=True) if share < _LEAST_SHARE / 8]


def light_in(ratio: Image, sign: int, width: int) -> Image:
    """The `ratio` to the background without the animals, which are narrower than `width`."""
    # A square does not fit into the top and sides of a disc, but one on its corner does.
    upright = closing(sign * ratio, width)
    tilted = closing(sign * ratio, int(width / 2**0.5), tilted=True)
    return np.asarray(sign * np.minimum(upright, tilted))


def cast_by_animals(contrasts: Sequence[Image], least: float) -> float:
    """The contrast of the shadow that lies beside an opaque fish in most samples, or 0."""
    return float(np.median([_beside_the_body(image, least) for image in contrasts]))


def _beside_the_body(contrast: Image, least: float) -> float:
    peak = float(contrast[::2, ::2].max())
    if peak < 2 * least:
        return 0.0
    labels, table = blobs.find_blobs(contrast, _OPAQUE * peak, 0.9 * peak, 0, 0)
    heaviest = int(table[:, blobs.MASS].argmax())
    box = Box.of(table[heaviest])
    area = table[heaviest, blobs.AREA]
    if box.size < _LEAST_LENGTH or box.size**2 < _SLENDER * area:
        return 0.0
    around = box.grown(box.size // 5, blobs.whole(contrast)).slices
    # Its blurred outline is no shadow, and nor is anything as thin as a leg.
    wide = opening(contrast[around], box.size // 8)
    rows, columns = np.nonzero(~dilation(labels[around] > 0, 7) & (wide > _FAINTEST * peak))
    # A shadow falls to one side. The paler flanks of a larva lie on both.
    centre, squared, _ = blobs.moments(contrast[around].copy(), labels[around].copy(), heaviest + 1, 0, peak)
    sides = np.sign(((columns + 1j * rows - centre) * squared.conjugate() ** 0.5).imag)
    level = blobs.quantile(wide[rows, columns], 0.9) if abs(sides.sum()) > 0.3 * area else 0.0
    return level if level < 0.8 * _OPAQUE * peak else 0.0
