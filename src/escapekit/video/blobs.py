"""The loops over pixels: binning, contrast against the background, and connected blobs.

With the sign s = +1 for dark animals and −1 for light ones, the contrast of a pixel is

    c = s × (background − gain × frame) × weight

The gain undoes flicker. A dark animal takes away a share of the light, so the weight is 1 / background,
within limits: the animal then looks the same in a dim corner. c is smoothed over 3 × 3 pixels, and reduced by
the background's slack, which is what a slight shift or a change of light may leave of its edges.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from escapekit.core.arrays import Complexes, Floats, Frame
from escapekit.core.compiled import compiled, compiled_fast, compiled_fused

Image = NDArray[np.float32]
Labels = NDArray[np.int32]

# The columns of a table of blobs. The mass is the sum of the contrast. Right and bottom are exclusive.
MASS, AREA, PEAK, PEAK_X, PEAK_Y, X, Y, LEFT, TOP, RIGHT, BOTTOM = range(11)
_MOST_BLOBS = 2000


class Box(NamedTuple):
    """A rectangle of pixels, without its right and bottom edges."""

    left: int
    top: int
    right: int
    bottom: int

    @classmethod
    def of(cls, blob: Floats) -> "Box":
        """The box round a row of a table of blobs."""
        return cls(int(blob[LEFT]), int(blob[TOP]), int(blob[RIGHT]), int(blob[BOTTOM]))

    @classmethod
    def at(cls, point: complex) -> "Box":
        """The one pixel that holds a point x + iy."""
        return cls(int(point.real), int(point.imag), int(point.real) + 1, int(point.imag) + 1)

    @classmethod
    def round(cls, points: Complexes) -> "Box":
        """The box round some points x + iy."""
        xs = points.real.tolist()
        ys = points.imag.tolist()
        return cls(int(min(xs)), int(min(ys)), int(max(xs)) + 1, int(max(ys)) + 1)

    @property
    def slices(self) -> tuple[slice, slice]:
        return slice(self.top, self.bottom), slice(self.left, self.right)

    @property
    def corner(self) -> complex:
        return complex(self.left, self.top)

    @property
    def size(self) -> int:
        """The longer side."""
        return max(self.right - self.left, self.bottom - self.top)

    def grown(self, margin: int, within: "Box") -> "Box":
        return Box(
            max(self.left - margin, within.left),
            max(self.top - margin, within.top),
            min(self.right + margin, within.right),
            min(self.bottom + margin, within.bottom),
        )

    def slices_in(self, window: "Box") -> tuple[slice, slice]:
        """Its pixels in the picture of a window that holds it."""
        return Box(*(edge - by for edge, by in zip(self, window[:2] * 2, strict=True))).slices

    def rescaled(self, old_step: int, new_step: int) -> "Box":
        """The same box among pixels that are binned by another step."""
        return Box(*(edge * old_step // new_step for edge in self))

    def overlaps(self, other: "Box") -> bool:
        return (
            self.left < other.right
            and other.left < self.right
            and self.top < other.bottom
            and other.top < self.bottom
        )

    def union(self, other: "Box") -> "Box":
        return Box(*map(min, self[:2], other[:2]), *map(max, self[2:], other[2:]))

    def surrounds(self, other: "Box") -> bool:
        return (
            self.left <= other.left
            and self.top <= other.top
            and self.right >= other.right
            and self.bottom >= other.bottom
        )

    def holds(self, point: complex) -> bool:
        return self.left <= point.real < self.right and self.top <= point.imag < self.bottom


def whole(image: Image | Frame, step: int = 1) -> Box:
    """All of an image, after binning by `step`."""
    return Box(0, 0, image.shape[1] // step, image.shape[0] // step)


def binned(image: Image | Frame, step: int, box: Box | None = None) -> Image:
    """The means of squares of `step` × `step` pixels. The `box` counts binned pixels."""
    left, top, right, bottom = box or whole(image, step)
    part = image[top * step : bottom * step, left * step : right * step]
    if step == 1:
        return part.astype(np.float32, order="C")
    # Pixels of 8 bits are summed as they are, which spares a large copy.
    return _bin(np.require(part, np.uint8 if image.itemsize == 1 else np.float32, ("C", "W")), step)


def unbinned(point: complex, step: int) -> complex:
    """Where a point among binned pixels lies among the frame's own."""
    return point * step + (step - 1) / 2 * (1 + 1j)


def quantile(values: NDArray[Any], share: float = 0.5) -> float:
    """The nearest of the values to a quantile. For a small image it takes a fifth of the time of NumPy's."""
    rank = round(share * (values.size - 1))
    return float(np.partition(values, rank, axis=None)[rank])


@compiled_fused
def between_pixels(image: Image | Frame, point: complex) -> float:
    """The image between its pixels, and 0 outside it. A branch here would make it three times as slow."""
    inside = (point.real >= 0) & (point.real < image.shape[1] - 1)
    inside &= (point.imag >= 0) & (point.imag < image.shape[0] - 1)
    x = point.real if inside else 0.0
    y = point.imag if inside else 0.0
    column = np.uint64(int(x))
    row = np.uint64(int(y))
    next_column = column + np.uint64(inside)
    next_row = row + np.uint64(inside)
    right = x - int(x)
    above = (1 - right) * image[row, column] + right * image[row, next_column]
    below = (1 - right) * image[next_row, column] + right * image[next_row, next_column]
    return float((above + (y - int(y)) * (below - above)) * inside)


@compiled_fast
def _bin(image: Image | Frame, step: int) -> Image:
    means = np.empty((image.shape[0] // step, image.shape[1] // step), np.float32)
    sums = np.empty(image.shape[1], np.float32)
    share = np.float32(1 / step**2)
    for row in range(means.shape[0]):
        sums[:] = 0
        for below in range(step):
            line = image[row * step + below]
            for column in range(len(sums)):
                sums[column] += line[column]
        out = means[row]
        if step == 2:
            # With a fixed step, the loop runs on vector instructions.
            for column in range(len(out)):
                out[column] = (sums[2 * column] + sums[2 * column + 1]) * share
            continue
        for column in range(len(out)):
            total = np.float32(0)
            for beside in range(step):
                total += sums[np.uint64(column * step + beside)]
            out[column] = total * share
    return means


@compiled_fast
def smooth(image: Image) -> None:
    """Filter in place with the weights (1, 2, 1) / 4 along both axes."""
    height, width = image.shape
    above = image[0].copy()
    sums = np.empty(width + 2, np.float32)
    inner = sums[1:]
    after = sums[2:]
    for row in range(height):
        line = image[row]
        below = image[min(row + 1, height - 1)]
        for column in range(width):
            inner[column] = above[column] + np.float32(2) * line[column] + below[column]
        for column in range(width):
            above[column] = line[column]
        sums[0] = sums[1]
        sums[width + 1] = sums[width]
        for column in range(width):
            line[column] = (sums[column] + np.float32(2) * inner[column] + after[column]) * np.float32(1 / 16)


@compiled_fast
def _gain(values: Image, background: Image, left: int, top: int, pedestal: float) -> float:
    """The usual ratio of the background to the frame: a mean that sheds its outliers.

    It is taken round the window's edge, since the animal is in the middle.
    """
    height, width = values.shape
    ratios = np.empty(256)
    for index in range(256):
        along = (index // 4 + 0.5) / 64
        inset = (index // 4 % 4) / 40
        across = inset if index % 2 else 0.999 - inset
        row = int(height * (along if index % 4 < 2 else across))
        column = int(width * (across if index % 4 < 2 else along))
        ratios[index] = (values[row, column] + pedestal) / (background[top + row, left + column] + pedestal)
    mean = 1.0
    limit = 1e9
    for _ in range(6):
        count = 1e-9
        total = 0.0
        deviation = 0.0
        for ratio in ratios:
            inside = 1.0 if abs(ratio - mean) <= limit else 0.0
            count += inside
            total += inside * ratio
            deviation += inside * abs(ratio - mean)
        # The first round only finds the mean, round which the second measures the deviation.
        limit = 1e8 if limit == 1e9 else 2 * deviation / count + 1e-3
        mean = total / count if count > 1 else mean
    return 1 / max(mean, 1e-3)


@compiled_fast
def to_contrast(
    values: Image,
    background: Image,
    slack: Image,
    left: int,
    top: int,
    sign: int,
    level: float,
    pedestal: float,
) -> None:
    """Turn a window of a frame, whose corner is at (`left`, `top`), into its contrast in place.

    `level` is the brightness at which the weight is 1. `pedestal` keeps ratios steady on a black background.
    """
    height, width = values.shape
    gain = np.float32(_gain(values, background, left, top, pedestal))
    offset = np.float32(pedestal * (gain - 1))
    usual = np.float32(level)
    for row in range(height):
        line = values[row]
        behind = background[top + row, left : left + width]
        if sign > 0:
            for column in range(width):
                weight = usual / max(behind[column], np.float32(0.5) * usual)
                line[column] = (behind[column] - gain * line[column] - offset) * weight
        else:
            for column in range(width):
                line[column] = gain * line[column] + offset - behind[column]
    smooth(values)
    for row in range(height):
        line = values[row]
        allowed = slack[top + row, left : left + width]
        for column in range(width):
            line[column] = max(line[column] - allowed[column], np.float32(0))


@compiled
def find_blobs(image: Image, low: float, high: float, left: int, top: int) -> tuple[Labels, Floats]:
    """The connected regions above `low` that somewhere exceed `high`.

    Returns:
        Each pixel's blob, counted from 1, and the table of blobs, with `left` and `top` added to positions.
    """
    height, width = image.shape
    labels = np.zeros((height, width), np.int32)
    table = np.empty((_MOST_BLOBS, 11))
    waiting = np.empty((height * width, 2), np.int32)
    count = 0
    seed = np.float32(max(low, high))
    for row in range(height):
        line = image[row]
        # Most rows are empty, and this loop runs on vector instructions.
        bright = 0
        for column in range(width):
            bright += line[column] > seed
        for column in range(width if bright else 0):
            if line[column] > seed and labels[row, column] == 0 and count < _MOST_BLOBS:
                count += 1
                labels[row, column] = count
                waiting[0, 0] = column
                waiting[0, 1] = row
                _flood(image, low, labels, waiting, table[count - 1], left, top)
    return labels, table[:count].copy()


@compiled
def _flood(
    image: Image, low: float, labels: Labels, waiting: Labels, blob: Floats, left: int, top: int
) -> None:
    """Spread the label of the first waiting pixel over its blob, and fill in the blob's row."""
    height, width = image.shape
    label = labels[waiting[0, 1], waiting[0, 0]]
    blob[:] = 0
    blob[LEFT] = blob[TOP] = np.inf
    count = 1
    while count:
        count -= 1
        x = waiting[count, 0]
        y = waiting[count, 1]
        value = image[y, x]
        blob[MASS] += value
        blob[AREA] += 1
        blob[X] += value * (x + left)
        blob[Y] += value * (y + top)
        blob[LEFT] = min(blob[LEFT], x + left)
        blob[TOP] = min(blob[TOP], y + top)
        blob[RIGHT] = max(blob[RIGHT], x + left + 1)
        blob[BOTTOM] = max(blob[BOTTOM], y + top + 1)
        if value > blob[PEAK]:
            blob[PEAK] = value
            blob[PEAK_X] = x + left
            blob[PEAK_Y] = y + top
        for row in range(max(y - 1, 0), min(y + 2, height)):
            for column in range(max(x - 1, 0), min(x + 2, width)):
                if labels[row, column] == 0 and image[row, column] > low:
                    labels[row, column] = label
                    waiting[count, 0] = column
                    waiting[count, 1] = row
                    count += 1
    blob[X] /= blob[MASS]
    blob[Y] /= blob[MASS]


@compiled_fast
def moments(
    image: Image, labels: Labels, label: int, low: float, high: float
) -> tuple[complex, complex, float]:
    """A blob's centre, and the means of z² and |z|² for its pixels z = x + iy from there.

    The long axis has half the angle of the mean of z². The variances along and across it are half the sum and
    half the difference of the mean of |z|² and the size of the mean of z². Pixels are weighted by their
    contrast from `low` up to `high`, so that none jumps in or out.
    """
    total = 0.0
    first = 0j
    second = 0j
    squares = 0.0
    for row in range(image.shape[0]):
        for column in range(image.shape[1]):
            if labels[row, column] == label:
                weight = max(min(image[row, column], high) - low, 1e-6)
                point = complex(column, row)
                total += weight
                first += weight * point
                second += weight * point * point
                squares += weight * (column * column + row * row)
    centre = first * (1 / total)
    return centre, second * (1 / total) - centre * centre, squares / total - abs(centre) ** 2
