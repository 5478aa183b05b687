"""Undoing a small shake of the dish or the camera, as the tap that startles an animal causes.

A shift of one pixel makes a rim stand out as much as a tail does. So each frame is compared with the first at
a few hundred pixels across the arena's sharpest edges. If one shift explains most of their difference, the
frame is moved back by it, and positions are then those in the arena as the first frame shows it.
"""

import math

import numpy as np

from escapekit.core.arrays import Complexes, Floats, Frame
from escapekit.core.compiled import compiled_fast
from escapekit.video.blobs import Image, between_pixels, binned, quantile, smooth

# One edge is taken from each cell of a grid, so that no single thing, such as a probe, supplies most of them.
_CELLS = 12
_FEWEST_EDGES = 16
_LEAST_SPREAD = 0.15
_ACROSS = np.array([-4, -2, 0, 2, 4])
_MOST_PIXELS = 24
_LEAST_INSET = 10
_GRID_PIXELS = 3
_SPARSE = 3
# A misfit of this share of the edges' height shows that they are elsewhere.
_OFF_THE_EDGES = 0.15
_LEAST_PIXELS = 0.3
# A shift must leave no more than this share of the difference.
_LEFT_OVER = 0.78


class Steadier:
    """Moves frames back to where the arena is in the `first`."""

    def __init__(self, first: Frame) -> None:
        self._shape = first.shape
        self._points = _across_edges(binned(first, 1))
        self._edges = _values_at(first, self._points).reshape(-1, len(_ACROSS))
        self._height = float(np.ptp(self._edges, axis=1).mean()) if len(self._points) else 0.0
        self._shift = 0j
        self.largest = 0.0
        """The largest shift so far, in pixels."""

    def steadied(self, frame: Frame) -> Frame:
        """The frame itself, unless it is shifted."""
        if not len(self._points):
            return frame
        self._shift = _shift_of(frame, self._points, self._edges.ravel(), self._height, self._shift)
        if not self._shift or not self._shows_all_round(frame):
            self._shift = 0j
            return frame
        self.largest = max(self.largest, abs(self._shift))
        return _moved(frame, self._shift, np.iinfo(frame.dtype).max)

    def _shows_all_round(self, frame: Frame) -> bool:
        """Whether most edges that the shift crosses moved so. In a tight crop, many are the animal's."""
        edges = self._edges
        still, shifted = (
            _values_at(frame, self._points + by).reshape(edges.shape) for by in (0, self._shift)
        )
        gain = quantile(edges.mean(axis=1) / (shifted.mean(axis=1) + 1e-9))
        heights = np.ptp(edges, axis=1)
        crossed = gain * np.abs(shifted - still).max(axis=1) > 0.1 * heights
        closer = 2 * np.square(gain * shifted - edges).sum(axis=1) < np.square(gain * still - edges).sum(
            axis=1
        )
        moved = crossed & closer
        enough = moved.sum() > max(0.6 * crossed.sum(), _FEWEST_EDGES / 2)
        return bool(enough and _spread(self._points[:: len(_ACROSS)][moved], self._shape) > _LEAST_SPREAD / 2)


def _spread(points: Complexes, shape: tuple[int, ...]) -> float:
    """Their least standard deviation in any direction, as a share of the image."""
    places = [points.imag / shape[0], points.real / shape[1]]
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
    if len(rows) < _FEWEST_EDGES or _spread(columns + 1j * rows, across.shape) < _LEAST_SPREAD:
        return np.empty(0, complex)
    normals = across[rows, columns] + 1j * down[rows, columns]
    sites = (columns + 1j * rows + 1.5 + 1.5j) * step
    points = np.rint(sites[:, None] + (normals / np.abs(normals))[:, None] * _ACROSS)
    inset = np.minimum(
        np.minimum(points.real, image.shape[1] - points.real),
        np.minimum(points.imag, len(image) - points.imag),
    )
    return np.asarray(points[inset.min(axis=1) > _LEAST_INSET], complex).ravel()


@compiled_fast
def _values_at(frame: Frame, points: Complexes) -> Floats:
    """The frame between its pixels. Beyond its border it is continued."""
    values = np.empty(len(points))
    for index in range(len(points)):
        x = min(max(points[index].real, 0.0), frame.shape[1] - 1.001)
        y = min(max(points[index].imag, 0.0), frame.shape[0] - 1.001)
        values[index] = between_pixels(frame, complex(x, y))
    return values


@compiled_fast
def _misfit(frame: Frame, points: Complexes, edges: Floats, shift: complex) -> float:
    """The mean absolute difference from the first frame's edges with this shift, after a gain for flicker."""
    values = _values_at(frame, points + shift)
    return float(np.abs(values * (edges.sum() / (values.sum() + 1e-9)) - edges).mean())


@compiled_fast
def _shift_of(frame: Frame, points: Complexes, edges: Floats, height: float, previous: complex) -> complex:
    """The best shift, by steps of shrinking size from the `previous` one. 0 unless it is clear."""
    unshifted = _misfit(frame, points, edges, 0j)
    shift = previous
    least = _misfit(frame, points, edges, shift) if previous else unshifted
    if least > _OFF_THE_EDGES * height:
        # No small step leads back to the edges, so a part of them is looked for on a grid.
        some, their_edges = points[::_SPARSE].copy(), edges[::_SPARSE].copy()
        least = np.inf
        for y in range(-_MOST_PIXELS, _MOST_PIXELS + 1, _GRID_PIXELS):
            for x in range(-_MOST_PIXELS, _MOST_PIXELS + 1, _GRID_PIXELS):
                misfit = _misfit(frame, some, their_edges, complex(x, y)) * (1 + 0.02 * math.hypot(x, y))
                if misfit < least:
                    shift, least = complex(x, y), misfit
        least = _misfit(frame, points, edges, shift)
    elif not previous:
        # In a steady frame, which is the usual case, no small step helps.
        nearby = np.inf
        for step in (1 + 0j, 1j, -1 + 0j, -1j):
            nearby = min(nearby, _misfit(frame, points, edges, 0.7 * step))
        if nearby > 0.97 * unshifted:
            return 0j
    for attempt in range(80):
        tried = shift + 3 * 0.95**attempt * complex(math.cos(2.4 * attempt), math.sin(2.4 * attempt))
        misfit = _misfit(frame, points, edges, tried)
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
