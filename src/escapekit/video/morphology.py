"""Grey dilation, closing and opening with a square, several times as fast as SciPy's.

The greatest of 2n neighbours is the greater of two overlapping runs of n. So a run of any length needs only
about log₂ of that many maxima of whole arrays, which run on vector instructions.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from escapekit.video.blobs import Image


def dilation(image: NDArray[Any], width: int, *, tilted: bool = False) -> NDArray[Any]:
    """The greatest value in a square round each pixel. An even width is raised by one.

    A `tilted` square stands on its corner, and has `width` pixels along each side.
    """
    half = width // 2
    radius = half * (1 + tilted)
    rows, columns = image.shape
    stride = columns + 2 * radius
    # With a margin round it, the image is one flat array, in which the pixel below is a `stride` further.
    padded = np.full((rows + 2 * radius + 1, stride), image.min(), image.dtype)
    padded[radius : radius + rows, radius : radius + columns] = image
    values = padded.ravel()[radius * tilted :]
    for step in (stride + 1, stride - 1) if tilted else (stride, 1):
        run = 1
        while run <= 2 * half:
            more = min(run, 2 * half + 1 - run)
            values = np.maximum(values[: -more * step], values[more * step :])
            run += more
    return values[: rows * stride].reshape(rows, stride)[:, :columns]


def closing(image: Image, width: int, *, tilted: bool = False) -> Image:
    """With every dark thing filled that a square of this width does not fit into."""
    return -dilation(-dilation(image, width, tilted=tilted), width, tilted=tilted)


def opening(image: Image, width: int) -> Image:
    """With every bright thing removed that a square of this width does not fit into."""
    return -closing(-image, width)
