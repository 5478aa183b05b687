"""Shadows: wide ones that come and go, such as a loom on the floor, and those that the animals cast.

The first are wider than an animal, so an opening of the contrast c gives the shadow s alone. A dark animal
in it takes its share of less light, so its contrast in full light would be (c − s) / (1 − s / level).

The others would draw a midline aside. They are far fainter than an opaque fish, so that much is ignored.
"""

from collections.abc import Sequence

import numpy as np

from escapekit.video import blobs
from escapekit.video.blobs import Box, Image
from escapekit.video.morphology import closing, dilation

# A shadow covers at least this share of the frame, and this many times more in one sample than in another.
_LEAST_SHARE = 0.04
_GROWTH = 3.0
# An opaque fish has this share of its greatest contrast all along a slender shape.
_OPAQUE = 0.65
_LEAST_LENGTH = 40
_SLENDER = 3.0
_FAINTEST = 0.07


def come_and_go(contrasts: Sequence[Image], least: float) -> bool:
    """Whether something large stands out in some samples only. An animal keeps its size."""
    shares = [float((image[::4, ::4] > least).mean()) for image in contrasts]
    return max(shares) > max(_LEAST_SHARE, _GROWTH * min(shares))


def remove(contrast: Image, width: int, level: float) -> None:
    """Take away what is wider than this, in place. The `level` is infinite for light animals."""
    shadow = -closing(-contrast, width)
    contrast -= shadow
    contrast /= np.maximum(1 - shadow / np.float32(level), np.float32(0.4))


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
    # Its blurred outline is no shadow.
    beside = contrast[around][~dilation(labels[around] > 0, 7)]
    beside = beside[beside > _FAINTEST * peak]
    level = blobs.quantile(beside, 0.9) if len(beside) > 0.3 * area else 0.0
    return level if level < 0.8 * _OPAQUE * peak else 0.0
