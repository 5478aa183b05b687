"""Where the wells of a plate are. The plate need not fill the frame, but its rows must run along the frame's.

The walls repeat. So the distance between wells is a lag at which the background's edges, summed along rows
or columns, correlate well with themselves. Folded over that distance, the edges are symmetric about two
lines: through the wells' centres, and between the wells. Of the grids that this leaves, the one that has one
animal in most cells is taken. If empty wells leave a choice, it is the one whose cells look most alike, and
then the one that is nearest to the middle of the frame.
"""

from collections.abc import Sequence
from itertools import product

import numpy as np
from scipy import ndimage

from escapekit.core.arrays import Complexes, Floats
from escapekit.video.blobs import Box, Image, binned

# The plate spans at least this share of the frame's width or height.
_LEAST_SPAN = 0.55
_LEAST_CORRELATION = 0.15
_PIXELS_ACROSS_A_CELL = 40


def well_name(row: int, column: int) -> str:
    """'A1' for the top left well, as on a plate."""
    letters = chr(ord("A") + row % 26)
    return f"{'' if row < 26 else chr(ord('A') + row // 26 - 1)}{letters}{column + 1}"


def find_wells(background: Image, rows: int, columns: int, animals: Sequence[Complexes]) -> dict[str, Box]:
    """Each well's cell of the grid, by name. `animals` has the places of the animals in each sample."""
    height, width = background.shape
    across = _edge_profile(background)
    down = _edge_profile(background.T)
    most = min(width / columns, height / rows)
    grids = [(np.linspace(0, width, columns + 1), np.linspace(0, height, rows + 1), 1.0)]
    repeating = [profile for profile, count in ((across, columns), (down, rows)) if count > 1]
    for pitch in _pitches(repeating, _LEAST_SPAN * most, 1.1 * most):
        for (xs, off_x), (ys, off_y) in product(_lines(across, pitch, columns), _lines(down, pitch, rows)):
            grids.append((xs, ys, (off_x + off_y) / 2))
    step = max(int(most / _PIXELS_ACROSS_A_CELL), 1)
    edges = np.sqrt(ndimage.gaussian_gradient_magnitude(binned(background, step), 1))

    def merit(grid: tuple[Floats, Floats, float]) -> float:
        counts = np.array([np.histogram2d(at.real, at.imag, grid[:2])[0] for at in animals])
        # An animal that changes cells, or shares one, counts against the grid.
        alone = np.square((counts == 1).mean(axis=0)).sum()
        return float(alone + 2 * _likeness(edges, grid[0] / step, grid[1] / step) - 0.9 * grid[2])

    xs, ys, _ = max(grids, key=merit)
    xs = np.clip(np.rint(xs), 0, width).astype(int).tolist()
    ys = np.clip(np.rint(ys), 0, height).astype(int).tolist()
    return {
        well_name(row, column): Box(xs[column], ys[row], xs[column + 1], ys[row + 1])
        for row, column in product(range(rows), range(columns))
    }


def _likeness(edges: Image, xs: Floats, ys: Floats) -> float:
    """The mean correlation between two cells of a grid. A cell beyond the plate has no well's walls."""
    within = (np.arange(_PIXELS_ACROSS_A_CELL) + 0.5) / _PIXELS_ACROSS_A_CELL
    rows, columns = (
        (lines[:-1, None] + within * (lines[1] - lines[0])).astype(int).clip(0, size - 1)
        for lines, size in zip((ys, xs), edges.shape, strict=True)
    )
    cells = edges[rows[:, None, :, None], columns[None, :, None, :]].reshape(len(rows) * len(columns), -1)
    cells -= cells.mean(axis=1, keepdims=True)
    cells /= np.linalg.norm(cells, axis=1, keepdims=True) + 1e-12
    pairs = np.square(cells.sum(axis=0)).sum() - np.square(cells).sum()
    return float(pairs / max(len(cells) * (len(cells) - 1), 1))


def _edge_profile(image: Image) -> Floats:
    """How much edge each column has. The root keeps the plate's dark frame from outweighing the wells."""
    rows = image[:: max(len(image) // 400, 1)]
    edges = np.sqrt(np.abs(ndimage.gaussian_filter1d(rows, 1.5, axis=1, order=1))).mean(axis=0, dtype=float)
    return np.asarray(np.minimum(edges, np.quantile(edges, 0.97)) - edges.mean())


def _pitches(profiles: Sequence[Floats], least: float, most: float) -> list[float]:
    """The likeliest distances between wells, to a fraction of a pixel. There is none if nothing repeats."""
    lags = np.arange(least, most, 0.25)
    scores = np.zeros(len(lags))
    for profile in profiles:
        detail = profile - ndimage.gaussian_filter1d(profile, most / 2)
        correlation = np.correlate(detail, detail, "full")[len(detail) - 1 :] / (detail @ detail + 1e-12)
        # The two walls of one well also correlate, but not again at twice their distance.
        for multiple in (1, 2):
            scores += np.interp(multiple * lags, np.arange(len(detail)), correlation, right=0) / len(profiles)
    peaks = np.flatnonzero((scores == ndimage.maximum_filter1d(scores, 17)) & (scores > _LEAST_CORRELATION))
    return list(lags[peaks[np.argsort(-scores[peaks])[:3]]])


def _lines(profile: Floats, pitch: float, count: int) -> list[tuple[Floats, float]]:
    """Each way to place `count` cells along an axis, with a measure from 0 to 1 of how unlikely it is."""
    size = len(profile)
    if count == 1:
        return [(np.array([0.0, size]), 0.0)]
    bins = int(pitch)
    phases = (np.arange(size) % pitch * bins / pitch).astype(int)
    folded = np.bincount(phases, profile, bins) / np.maximum(np.bincount(phases, minlength=bins), 1)
    # A profile that is symmetric about c has its greatest convolution with itself at 2c.
    axis = np.fft.irfft(np.fft.rfft(folded) ** 2, bins).argmax() / 2 * pitch / bins
    placed = []
    for first in np.arange(axis - pitch, size - (count - 0.25) * pitch, pitch / 2):
        if first > -0.25 * pitch:
            off_centre = abs(first + count * pitch / 2 - size / 2) / size
            # The middle of a well has fewer edges than its sides.
            edged_middle = folded @ np.cos(2 * np.pi * (np.arange(bins) / bins - first / pitch)) < 0
            placed.append((first + pitch * np.arange(count + 1), off_centre + 0.3 * edged_middle))
    return placed
