"""What was tracked, drawn over the video's own frames."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Circle, Rectangle
from matplotlib.patheffects import withStroke

from escapekit.core.arrays import Frame
from escapekit.core.errors import InputError
from escapekit.reporting.labels import shortened
from escapekit.reporting.style import BLUE, DOUBLE_COLUMN_IN, GREEN, ORANGE, PURPLE, SKY, VERMILION
from escapekit.tracks.report.video import CLOSE_UP_ANIMALS
from escapekit.video.read import open_video
from escapekit.video.tracking import SURE, Tracked

_COLOURS = (ORANGE, SKY, GREEN, PURPLE, BLUE)
_CLOSE_UPS = 8
_GALLERY_COLUMNS = 4
_MOST_PATH_POINTS = 2000


def detail(name: str, path: Path, tracked: Tracked) -> Figure:
    """The first frame with the paths, and below it close-ups of the animals that were tracked worst."""
    shares = (tracked.confidence[:, :, 1] >= SURE).mean(axis=0)
    chosen = sorted(
        [index for index in np.argsort(shares, kind="stable") if shares[index]][:CLOSE_UP_ANIMALS]
    )
    moments = {index: _fastest_frames(tracked, index) for index in chosen}
    frames = _frames(path, {0, *(frame for frames in moments.values() for frame in frames)})
    height = min(4.2, DOUBLE_COLUMN_IN * tracked.shape[0] / tracked.shape[1])
    heights = [height] + [DOUBLE_COLUMN_IN / _CLOSE_UPS + 0.1] * len(chosen)
    figure = Figure(figsize=(DOUBLE_COLUMN_IN, sum(heights) + 0.3), layout="constrained")
    grid = figure.add_gridspec(len(heights), _CLOSE_UPS, height_ratios=heights)
    _overview(figure.add_subplot(grid[0, :]), shortened([name], 90)[0], frames.get(0), tracked, 900)
    for row, (index, numbers) in enumerate(moments.items(), 1):
        for column, number in enumerate(numbers):
            axes = figure.add_subplot(grid[row, column])
            _close_up(axes, frames.get(number), tracked, number, index)
            axes.set_ylabel("" if column else list(tracked.animals)[index])
    return figure


def gallery(clips: Sequence[tuple[str, Path, Tracked]]) -> Figure:
    """Many videos side by side."""
    rows = -(-len(clips) // _GALLERY_COLUMNS)
    figure = Figure(figsize=(DOUBLE_COLUMN_IN, 1.9 * rows), layout="constrained")
    names = shortened([name for name, _, _ in clips], 28)
    for number, (name, (_, path, tracked)) in enumerate(zip(names, clips, strict=True), 1):
        axes = figure.add_subplot(rows, _GALLERY_COLUMNS, number)
        _overview(axes, name, _frames(path, {0}).get(0), tracked, 300)
    return figure


def _frames(path: Path, numbers: set[int]) -> dict[int, Frame]:
    """These frames, or none if the video has gone since it was tracked. Near ones are read in one pass."""
    frames = {}
    wanted = np.array(sorted(numbers))
    with suppress(InputError):
        video = open_video(path)
        for run in np.split(wanted, np.flatnonzero(np.diff(wanted) > 50) + 1):
            for number, frame in enumerate(video.frames(run[0], run[-1] + 1), run[0]):
                if number in numbers:
                    frames[number] = frame.copy()
    return frames


def _fastest_frames(tracked: Tracked, index: int) -> list[int]:
    """Frames round the animal's fastest movement, far enough apart for it to move between them."""
    points = tracked.points[:, index]
    count = len(points)
    steps = np.nan_to_num(np.abs(np.diff(points[:, :2], axis=0, prepend=np.nan))).max(axis=1)
    step = count // _CLOSE_UPS
    if tracked.has_moved(index):
        step = min(step, round(0.15 * tracked.length(index) / (steps.max() + 1e-9)))
    step = max(step, 1)
    first = np.clip(steps.argmax() - 3 * step, 0, max(count - 1 - (_CLOSE_UPS - 1) * step, 0))
    return list(range(first, count, step))[:_CLOSE_UPS]


def _show(axes: Axes, frame: Frame | None, edges: tuple[int, int, int, int], most: int) -> None:
    """The part of a frame within (left, right, top, bottom), with at most `most` pixels along a side."""
    left, right, top, bottom = edges
    if frame is not None:
        step = max(right - left, bottom - top) // most + 1
        x = max(left, 0)
        y = max(top, 0)
        part = frame[y : max(bottom, 0) : step, x : max(right, 0) : step]
        if part.size:
            extent = (
                x - step / 2,
                x + (part.shape[1] - 0.5) * step,
                y + (len(part) - 0.5) * step,
                y - step / 2,
            )
            axes.imshow(part, cmap="gray", extent=extent, interpolation="none")
    axes.set(
        xlim=(left - 0.5, right - 0.5), ylim=(bottom - 0.5, top - 0.5), xticks=[], yticks=[], aspect="equal"
    )
    axes.spines[:].set_visible(False)


def _overview(axes: Axes, name: str, frame: Frame | None, tracked: Tracked, most: int) -> None:
    _show(axes, frame, (0, tracked.shape[1], 0, tracked.shape[0]), most)
    axes.set_title(name)
    outline = [withStroke(linewidth=1.5, foreground="white")]
    for label, well in tracked.wells.items():
        size = (well.right - well.left, well.bottom - well.top)
        axes.add_patch(Rectangle(well[:2], *size, fill=False, edgecolor=SKY, linewidth=0.4))
        if not any(look and well.holds(look.centre) for look in tracked.animals.values()):
            axes.text(
                well.left, well.top, f" {label}: none found", va="top", fontsize=6, path_effects=outline
            )
    unsure = [
        look for index, look in enumerate(tracked.animals.values()) if look and tracked.may_be_dirt(index)
    ]
    for look in (*tracked.left_out, *unsure):
        centre = (look.centre.real, look.centre.imag)
        axes.add_patch(Circle(centre, 0.7 * look.length, fill=False, edgecolor=VERMILION, linestyle="--"))
    for index, label in enumerate(tracked.animals):
        seen = tracked.confidence[:, index, 1] >= SURE
        if not seen.any():
            continue
        colour = _COLOURS[index % len(_COLOURS)]
        path = np.where(seen, tracked.points[:, index, 1], np.nan)[:: len(seen) // _MOST_PATH_POINTS + 1]
        axes.plot(path.real, path.imag, color=colour, linewidth=0.6)
        # A ring leaves the animal itself in view.
        start = np.nanmean(tracked.points[seen.argmax(), index])
        radius = max(0.65 * tracked.length(index), max(tracked.shape) / 70)
        axes.add_patch(Circle((start.real, start.imag), radius, fill=False, edgecolor=colour, linewidth=0.9))
        axes.text(
            start.real + radius, start.imag, f" {label}", fontsize=6, path_effects=outline, clip_on=True
        )


def _close_up(axes: Axes, frame: Frame | None, tracked: Tracked, number: int, index: int) -> None:
    seen = np.flatnonzero(tracked.confidence[:, index, 1] >= SURE)
    middle = np.nanmean(tracked.points[seen[np.abs(seen - number).argmin()], index])
    half = int(0.7 * tracked.length(index)) + 6
    x = int(middle.real)
    y = int(middle.imag)
    _show(axes, frame, (x - half, x + half, y - half, y + half), 130)
    axes.set_title(f"Frame {number}", fontsize=6, pad=2)
    points = tracked.points[number, index]
    sure = tracked.confidence[number, index] >= SURE
    colour = _COLOURS[index % len(_COLOURS)]
    sizes = np.where(np.arange(len(points)) == 0, 14, 3)
    axes.scatter(points.real[sure], points.imag[sure], sizes[sure], colour, linewidths=0)
    axes.scatter(points.real[~sure], points.imag[~sure], 6, VERMILION, marker="x", linewidths=0.5)
