"""Where in the background to look for an animal that keeps still: at blobs, and at spots like a head."""

from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

import numpy as np

from escapekit.core.arrays import Floats
from escapekit.video import blobs
from escapekit.video.appearance import Appearance
from escapekit.video.background import Background
from escapekit.video.blobs import Box, Image, binned, find_blobs, smooth, whole
from escapekit.video.morphology import dilation, opening
from escapekit.video.objects import least_contrast, peak_of

STIRRING = 0.25
"""A change of this share of a thing's contrast shows that a part of it moves."""
_HEAD_SCALES = (1, 2, 3, 4, 6, 8, 12, 16)
# A head is roundest when it is binned to about this many pixels across.
_HEAD_PIXELS = 3.2
_LEAST_ROUNDNESS = 0.045


class Seed(NamedTuple):
    """Where to look, in the frame's own pixels."""

    point: complex
    box: Box
    thickness: float
    stirs: bool = False


def seed_of(blob: Floats, contrasts: Sequence[Image], background: Background) -> Seed:
    standing_out = background.standing_out
    coarse = background.coarse
    box = Box.of(blob)
    peak = blob[blobs.PEAK]
    thickness = 2 * blob[blobs.AREA] / box.size
    around = box.grown(2, whole(standing_out)).slices
    near = dilation(standing_out[around] > 0.25 * peak, 5)
    level = max(STIRRING * peak, least_contrast(background))
    stirs = all(image[around][near].max(initial=0) > level for image in contrasts)
    if stirs:
        # The rest of the animal is among what moves.
        labels, table = find_blobs(standing_out + contrasts[0], 0.2 * peak, 0.9 * peak, 0, 0)
        joined = Box.of(table[labels[int(blob[blobs.PEAK_Y]), int(blob[blobs.PEAK_X])] - 1])
        box = joined if joined.size < 0.8 * min(labels.shape) else box
    return Seed(peak_of(blob, coarse), box.rescaled(coarse, 1), thickness * coarse, stirs)


def heads(background: Background, model: Appearance | None, known: Sequence[Seed], most: int) -> list[Seed]:
    """Round spots that are in no small blob, such as the head of an animal that touches a wall.

    They are of about the size of the `model`'s head, or without one of any size.
    """
    standing_out = background.standing_out
    coarse = background.coarse
    scales = [scale for scale in _HEAD_SCALES if 12 * scale < min(standing_out.shape)]
    pictures = [standing_out]
    if model:
        # A head that lies against a wide, dark wall is no spot until the wall is gone.
        pictures.append(standing_out - opening(standing_out, int(1.5 * model.width / coarse) + 3))
        scales = sorted(scales, key=lambda scale: abs(np.log(_HEAD_PIXELS * scale * coarse / model.width)))[
            :2
        ]
    level = _LEAST_ROUNDNESS * (model.peak if model else 0.5 * standing_out.max())
    everything = whole(background.image)
    spots = []
    for scale, picture in product(scales[not model :], pictures):
        size = scale * coarse
        small = [seed.box.grown(size, everything) for seed in known if seed.box.size < 5 * size]
        _, table = find_blobs(_roundness(binned(picture, scale)), level, level, 1, 1)
        for blob in table[np.argsort(-table[:, blobs.PEAK])[: 3 * most]]:
            point = peak_of(blob, size)
            if not any(box.holds(point) for box in small):
                # The corners of a rim are large spots, and must not crowd out the small ones.
                spots.append((blob[blobs.PEAK] / scale**0.25, point, size))
    seeds: list[Seed] = []
    for _, point, size in sorted(spots, key=lambda spot: -spot[0]):
        apart = (
            abs(point - seed.point) > (0.7 * model.width if model else 2 * max(size, seed.thickness / 2.5))
            for seed in seeds
        )
        if len(seeds) < most and all(apart):
            seeds.append(Seed(point, Box.at(point).grown(8 * size, everything), 3.0 * size))
    return seeds


def _roundness(image: Image) -> Image:
    """The root of the Hessian's determinant, which is large at a spot and zero along a wall."""
    smooth(image)
    smooth(image)
    middle = 2 * image[1:-1, 1:-1]
    across = middle - image[1:-1, 2:] - image[1:-1, :-2]
    down = middle - image[2:, 1:-1] - image[:-2, 1:-1]
    mixed = (image[2:, 2:] + image[:-2, :-2] - image[2:, :-2] - image[:-2, 2:]) / 4
    return np.asarray(np.sqrt(np.maximum(across * down - mixed**2, 0)) * (across > 0))
