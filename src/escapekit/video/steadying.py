"""Undoing a small shake of the dish or the camera, as the tap that startles an animal causes.

A shift of one pixel makes a rim stand out as much as a tail does. So each frame is compared with the first at
a few hundred pixels across the arena's sharpest edges. If one shift explains most of their difference, the
frame is moved back by it, and positions are then those in the arena as the first frame shows it.
"""

import math

import numpy as np
from scipy import ndimage

from escapekit.core.arrays import Complexes, Floats, Frame
from escapekit.core.compiled import compiled_fast
from escapekit.video.blobs import Image, between_pixels, binned, quantile, smooth

# One edge is taken from each cell of a grid, so that no single thing, such as a probe, supplies most of them.
_CELLS = 12
_FEWEST_EDGES = 16
_LEAST_SPREAD = 0.15
_ACROSS = np.array([-4, -2, 0, 2, 4])
_MOST_PIXELS = 8
_LEAST_PIXELS = 0.3
# A shift must leave no more than this share of the difference.
_LEFT_OVER = 0.78


class Steadier:
    """Moves frames back to where the arena is in the `first`."""

    def __init__(self, first: Frame) -> None:
        self._first = binned(first, 1)
        self._points = _across_edges(self._first)
        self._pixels = self._points.imag.astype(int), self._points.real.astype(int)
        self._shift = 0j
        self.largest = 0.0
        """The largest shift so far, in pixels."""

    def steadied(self, frame: Frame) -> Frame:
        """The frame itself, unless it is shifted."""
        if not len(self._points):
            return frame
        seen = frame[self._pixels].astype(float)
        self._shift = _shift_of(seen, self._first, self._points, self._shift)
        if not self._shift or not self._shows_all_round(seen):
            self._shift = 0j
            return frame
        self.largest = max(self.largest, abs(self._shift))
        return _moved(frame, self._shift, np.iinfo(frame.dtype).max)

    def _shows_all_round(self, seen: Floats) -> bool:
        """Whether most edges that the shift crosses moved so. In a tight crop, many are the animal's."""
        points = self._points.reshape(-1, len(_ACROSS))
        seen = seen.reshape(points.shape)
        still, shifted = (
            ndimage.map_coordinates(self._first, [each.imag, each.real], float, order=1)
            for each in (points, points - self._shift)
        )
        seen = seen * quantile(still.mean(axis=1) / (seen.mean(axis=1) + 1e-9))
        heights = np.ptp(still, axis=1)
        crossed = np.abs(shifted - still).max(axis=1) > 0.1 * heights
        closer = 2 * np.square(seen - shifted).sum(axis=1) < np.square(seen - still).sum(axis=1)
        # Bare floor, where an animal was, is as well explained by any large shift.
        moved = crossed & closer & (np.ptp(seen, axis=1) > 0.3 * heights)
        enough = moved.sum() > max(0.6 * crossed.sum(), _FEWEST_EDGES / 2)
        return bool(enough and _spread(points[moved, 0], self._first) > _LEAST_SPREAD / 2)


def _spread(points: Complexes, image: Image) -> float:
    """Their least standard deviation in any direction, as a share of the image."""
    places = [points.imag / len(image), points.real / image.shape[1]]
    return math.sqrt(max(np.linalg.eigvalsh(np.cov(places))[0], 0))


def _across_edges(image: Image) -> Complexes:
    """Pixels on short lines across sharp edges, or none if such edges do not surround much of the picture."""
    step = min(image.shape) // 300 + 1
    coarse = binned(image, step)
    smooth(coarse)
    across = coarse[1:-1, 2:] - coarse[1:-1, :-2]
    down = coarse[2:, 1:-1] - coarse[:-2, 1:-1]
    height, width = (size // _CELLS for size in across.shape)
    if not height or not width:
        return np.empty(0, complex)
    steepness = (across**2 + down**2)[: height * _CELLS, : width * _CELLS]
    cells = steepness.reshape(_CELLS, height, _CELLS, width).swapaxes(1, 2).reshape(_CELLS**2, -1)
    cell_rows, cell_columns = np.divmod(np.arange(_CELLS**2), _CELLS)
    rows, columns = np.divmod(cells.argmax(axis=1), width)
    rows += height * cell_rows
    columns += width * cell_columns
    sharp = steepness[rows, columns] > max(50 * quantile(steepness[::4, ::4]), 0.05 * steepness.max(), 1)
    rows = rows[sharp]
    columns = columns[sharp]
    if len(rows) < _FEWEST_EDGES or _spread(columns + 1j * rows, across) < _LEAST_SPREAD:
        return np.empty(0, complex)
    normals = across[rows, columns] + 1j * down[rows, columns]
    sites = (columns + 1j * rows + 1.5 + 1.5j) * step
    points = np.rint(sites[:, None] + (normals / np.abs(normals))[:, None] * _ACROSS)
    inset = np.minimum(
        np.minimum(points.real, image.shape[1] - points.real),
        np.minimum(points.imag, len(image) - points.imag),
    )
    return np.asarray(points[inset.min(axis=1) > _MOST_PIXELS + 2], complex).ravel()


@compiled_fast
def _misfit(values: Floats, first: Image, points: Complexes, shift: complex, shifted: Floats) -> float:
    """The mean absolute difference from the first frame with this shift, after a gain for flicker."""
    total = 0.0
    shifted_total = 1e-9
    for index in range(len(points)):
        shifted[index] = between_pixels(first, points[index] - shift)
        shifted_total += shifted[index]
        total += values[index]
    misfit = 0.0
    for index in range(len(points)):
        misfit += abs(values[index] - total / shifted_total * shifted[index])
    return misfit / len(points)


@compiled_fast
def _shift_of(values: Floats, first: Image, points: Complexes, previous: complex) -> complex:
    """The best shift, by steps of shrinking size from the `previous` one. 0 unless it is clear."""
    scratch = np.empty(len(points))
    unshifted = _misfit(values, first, points, 0j, scratch)
    shift = previous
    least = _misfit(values, first, points, shift, scratch) if previous else unshifted
    if not previous:
        # In a steady frame, which is the usual case, no small step helps.
        nearby = np.inf
        for step in (1 + 0j, 1j, -1 + 0j, -1j):
            nearby = min(nearby, _misfit(values, first, points, 0.7 * step, scratch))
        if nearby > 0.97 * unshifted:
            return 0j
    for attempt in range(80):
        tried = shift + 3 * 0.95**attempt * complex(math.cos(2.4 * attempt), math.sin(2.4 * attempt))
        misfit = _misfit(values, first, points, tried, scratch)
        # Along a straight wall any shift fits, and the smallest is taken.
        if misfit * (1 + 0.02 * (abs(tried) - abs(shift))) < least and abs(tried) < _MOST_PIXELS:
            shift = tried
            least = misfit
    return shift if least < _LEFT_OVER * unshifted and abs(shift) > _LEAST_PIXELS else 0j


@compiled_fast
def _cubic_weights(t: float) -> Image:
    """Those of the four pixels round a point at the share `t` between the middle two."""
    weights = [t * (t * (2 - t) - 1), t * t * (3 * t - 5) + 2, t * (t * (4 - 3 * t) + 1), t * t * (t - 1)]
    return np.asarray(np.array(weights) / 2, np.float32)


@compiled_fast
def _moved(frame: Frame, shift: complex, white: int) -> Frame:
    """The frame read `shift` pixels further on, by a cubic, which blurs edges less than a straight line."""
    height, width = frame.shape
    down = _cubic_weights(shift.imag % 1)
    across = _cubic_weights(shift.real % 1)
    margin = _MOST_PIXELS + 3
    padded = np.empty(width + 2 * margin, np.float32)
    line = padded[margin:-margin]
    source = padded[margin + math.floor(shift.real) - 1 :]
    moved = np.empty((height, width), frame.dtype)
    for row in range(height):
        line[:] = 0.5
        for step in range(4):
            pixels = frame[min(max(row + math.floor(shift.imag) - 1 + step, 0), height - 1)]
            weight = down[step]
            for column in range(width):
                line[column] += weight * np.float32(pixels[column])
        padded[:margin] = line[0]
        padded[-margin:] = line[-1]
        target = moved[row]
        for column in range(width):
            value = np.float32(0)
            for step in range(4):
                value += across[step] * source[np.uint64(column + step)]
            target[column] = np.int32(min(max(value, np.float32(0)), np.float32(white)))
    return moved
