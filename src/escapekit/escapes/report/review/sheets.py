"""The frames of a video that a reviewer needs, as sheets of JPEG tiles.

Browsers cannot play AVI or TIFF, and cannot go to an exact frame of the videos that they can play. So the
frames around each trial's moments are cut out here, in one pass over the video for all of its trials.
"""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from PIL import Image

from escapekit.core.arrays import Floats, Frame, Ints
from escapekit.core.parallel import check_cancelled
from escapekit.escapes.report.review.view import BLOCK
from escapekit.video.read import Video

ACROSS = 8
"""A sheet has this many tiles in a row, and at most as many rows."""

_QUALITY = 72
_WHOLE_SIDE = 320
# Going to another frame costs about as much as decoding this many.
_LONGEST_SKIP = 60


@dataclass(eq=False)
class Cutting:
    """One trial's squares of the video, and the sheets that they go on, whose names begin with `stem`."""

    stem: Path
    numbers: Ints
    """Of the video's frames, in order."""
    corners: Floats
    side: int
    most_pixels: int
    """The largest side of a tile."""
    _sheet: Image.Image | None = field(default=None, init=False)

    @property
    def tile(self) -> int:
        """In whole blocks, because a tile that shared one with its neighbour would show some of it."""
        return min(BLOCK * math.ceil(self.side / BLOCK), self.most_pixels // BLOCK * BLOCK)

    @property
    def paths(self) -> list[Path]:
        sheets = range(math.ceil(len(self.numbers) / ACROSS**2))
        return [Path(f"{self.stem}-{in_letters(number)}.jpg") for number in sheets]

    def add(self, index: int, frame: Frame, levels: tuple[float, float]) -> None:
        """Cut out one square. They come in order, and only the sheet that is being filled is in memory."""
        number, place = divmod(index, ACROSS**2)
        tiles = min(ACROSS**2, len(self.numbers) - number * ACROSS**2)
        if self._sheet is None:
            self._sheet = Image.new("L", (self.tile * ACROSS, self.tile * math.ceil(tiles / ACROSS)))
        left, top = self.corners[index].astype(int).tolist()
        piece = _picture(frame[max(top, 0) : top + self.side, max(left, 0) : left + self.side], levels)
        if piece.size != (self.side, self.side):
            # What is beyond the video's edge stays black.
            piece = piece.crop((min(left, 0), min(top, 0), min(left, 0) + self.side, min(top, 0) + self.side))
        scaled = piece.resize((self.tile, self.tile), Image.Resampling.BILINEAR, reducing_gap=1)
        self._sheet.paste(scaled, (self.tile * (place % ACROSS), self.tile * (place // ACROSS)))
        if place == tiles - 1:
            self._sheet.save(self.paths[number], quality=_QUALITY, optimize=True)
            self._sheet = None


def cut(video: Video, cuttings: Sequence[Cutting], whole: Path) -> None:
    """Write every trial's sheets, and a small copy of the first frame that is needed to `whole`."""
    wanted: dict[int, list[tuple[Cutting, int]]] = defaultdict(list)
    for cutting in cuttings:
        for index, number in enumerate(cutting.numbers.tolist()):
            wanted[number].append((cutting, index))
    numbers = np.array(sorted(wanted))
    levels = None
    for run in np.split(numbers, np.flatnonzero(np.diff(numbers) > _LONGEST_SKIP) + 1) if wanted else ():
        for number, frame in enumerate(video.frames(int(run[0]), int(run[-1]) + 1), int(run[0])):
            check_cancelled()
            if levels is None:
                levels = _levels(frame)
                small = _picture(frame, levels)
                small.thumbnail((_WHOLE_SIDE, _WHOLE_SIDE))
                small.save(whole, quality=_QUALITY)
            for cutting, index in wanted.get(number, ()):
                cutting.add(index, frame, levels)


def in_letters(number: int) -> str:
    """A number for a file's name. With digits, a later run would take the sheets for a video's frames."""
    return str(number).translate(str.maketrans("0123456789", "abcdefghij"))


def _levels(frame: Frame) -> tuple[float, float]:
    """The values to show as black and white. They hold for all frames, so that flicker stays as it was.

    A camera of 10 or 12 bits fills little of its 16, and high-speed video is often dark. The margin leaves
    room for a flash, or for an animal that is not yet in view.
    """
    low = float(frame.min())
    high = float(frame.max())
    if frame.dtype == np.uint8 and high >= 128:
        return 0, 255
    return max(low - (high - low) / 2, 0), high + max(high - low, 32) / 4


def _picture(values: Frame, levels: tuple[float, float]) -> Image.Image:
    low, high = levels
    if levels != (0, 255) or values.dtype != np.uint8:
        values = np.clip((values.astype(np.float32) - low) * (255 / (high - low)), 0, 255).astype(np.uint8)
    return Image.fromarray(np.ascontiguousarray(values))
