"""Videos as streams of grey frames: films (AVI, MP4, MOV), TIFF stacks and folders of numbered images.

Frame n is the n-th picture that the file holds, from 0. Time stamps never add or drop a frame, because those
of high-speed cameras are playback times. A frame is an array (row, column) of uint8, or of uint16 if the file
has more than 8 bits. It may share the decoder's memory, so it must not be written to.
"""

import importlib.util
import os
import re
import struct
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import dropwhile, islice
from pathlib import Path
from typing import Any

import numpy as np

from escapekit.core.arrays import Frame, Ints, evenly_spaced
from escapekit.core.errors import InputError

FILM_SUFFIXES = (".avi", ".mp4", ".mov", ".m4v", ".mkv", ".webm", ".wmv", ".mpg", ".mpeg", ".mts", ".cine")
_TIFF_SUFFIXES = (".tif", ".tiff")
SUFFIXES = (*_TIFF_SUFFIXES, *FILM_SUFFIXES)
_IMAGE_CODECS = {".png": "png", ".jpg": "mjpeg", ".jpeg": "mjpeg", ".bmp": "bmp", ".pgm": "pgm"}
# Fewer numbered images than this are more likely figures or photographs.
FEWEST_IMAGES = 10
_NUMBER = re.compile(r"(-*)([0-9]+)")
_MOST_THREADS = 4
_LUMA = np.array([0.299, 0.587, 0.114], np.float32)


@dataclass(frozen=True)
class Orientation:
    """How a player turns the stored picture. Phones store a portrait clip on its side."""

    transposed: bool = False
    flip_x: bool = False
    flip_y: bool = False

    def frame(self, stored: Frame) -> Frame:
        """The picture as it is shown, without a copy."""
        shown = stored.T if self.transposed else stored
        return shown[:: -1 if self.flip_y else 1, :: -1 if self.flip_x else 1]


class Video(ABC):
    """One video. It holds no file open, so threads may share it."""

    orientation = Orientation()
    stated_fps: float | None = None
    """The rate in the header. It is often the playback rate, and must not be taken for the true one."""
    pixel_aspect = 1.0
    """The width of a stored pixel over its height."""
    stored_shape: tuple[int, ...]

    def __init__(self, path: Path) -> None:
        self.path = path

    @property
    def shape(self) -> tuple[int, ...]:
        """The height and width of the frames, as they are shown."""
        return self.stored_shape[::-1] if self.orientation.transposed else self.stored_shape

    @property
    def is_uneven(self) -> bool:
        """Whether the time stamps show dropped frames or a changing rate."""
        return False

    def frames(self, start: int = 0, stop: int | None = None) -> Iterator[Frame]:
        """The frames from `start` up to `stop` or the end, turned as a player shows them."""
        start = max(start, 0)
        with _decoding(self.path):
            for frame in islice(self._from(start, stop), None if stop is None else max(stop - start, 0)):
                yield self._shown(frame)

    @property
    def key_frames(self) -> int:
        """How many frames can be reached without decoding those before them."""
        return len(self)

    def samples(self, most: int) -> Iterator[Frame]:
        """At most `most` key frames from all over the video."""
        for index in evenly_spaced(len(self), most):
            yield from self.frames(index, index + 1)

    def _shown(self, stored: Frame) -> Frame:
        if stored.shape != self.stored_shape:
            raise InputError(f"The frames of {self.path} are not all of one size.")
        return self.orientation.frame(stored)

    @abstractmethod
    def __len__(self) -> int:
        """The number of frames."""

    @abstractmethod
    def _from(self, start: int, stop: int | None = None) -> Iterator[Frame]:
        """The stored frames from `start` to the end, of which the caller wants those before `stop`."""


def is_video(path: Path) -> bool:
    """Whether it is a film, a TIFF stack or a folder of numbered images. A TIFF of one page is an image."""
    if path.is_dir():
        return bool(numbered_images(path))
    suffix = path.suffix.lower()
    return suffix in FILM_SUFFIXES or (suffix in _TIFF_SUFFIXES and _is_stack(path))


def numbered_images(folder: Path, names: Sequence[str] | None = None) -> list[Path]:
    """The folder's longest series of images whose names differ only in numbers, in order, if it is a video.

    Numbered films or TIFF stacks are separate clips. `names` are the folder's files, if they are known.
    """
    series: dict[str, list[str]] = defaultdict(list)
    with suppress(OSError):
        for name in [path.name for path in folder.iterdir()] if names is None else names:
            if name.lower().endswith((*_IMAGE_CODECS, *_TIFF_SUFFIXES)) and not name.startswith("."):
                series[_NUMBER.sub("0", name)].append(name)
    longest = max([[], *series.values()], key=len)
    if len(longest) < FEWEST_IMAGES:
        return []
    files = [folder / name for _, name in sorted(zip(_numbers(longest), longest, strict=True))]
    return [] if is_video(files[0]) else files


def open_video(path: str | os.PathLike[str], threads: int = 1) -> Video:
    """Read a video's header. Raises `InputError` if it is unreadable or cut off, as its frames also may.

    With several `threads`, a film's next frames are decoded while the caller works on this one.
    """
    path = Path(path)
    if not all(map(importlib.util.find_spec, ("av", "tifffile"))):
        raise InputError(f"To read the video {path}, run: pip install 'escapekit[video]'")
    with _decoding(path):
        if path.is_dir():
            return _Images(path)
        if not path.stat().st_size:
            raise InputError(f"{path} is empty.")
        return _Stack(path) if path.suffix.lower() in _TIFF_SUFFIXES else _Film(path, threads)


class _Film(Video):
    """Anything that FFmpeg decodes."""

    def __init__(self, path: Path, threads: int) -> None:
        super().__init__(path)
        self._threads = min(threads, _MOST_THREADS)
        with self._opened() as (container, stream):
            self.stated_fps = float(stream.average_rate or 0) or None
            self.pixel_aspect = float(stream.sample_aspect_ratio or 1)
            first = next(container.decode(stream), None)
            if first is None:
                raise InputError(f"{path} holds no frames.")
            self.stored_shape = (first.height, first.width)
            if (matrix := first.side_data.get("DISPLAYMATRIX")) is not None:
                a, b, _, c, d = struct.unpack_from("5i", bytes(matrix))
                self.orientation = (
                    Orientation(True, c < 0, b < 0) if abs(b) > abs(a) else Orientation(False, a < 0, d < 0)
                )

    def __len__(self) -> int:
        return len(self._index[0])

    @property
    def is_uneven(self) -> bool:
        steps = np.diff(self._index[0])
        # Stamps are rounded to whole ticks, so steps may differ by one, but not double.
        return bool(len(steps) and steps.max() > max(1.6 * steps.min(), steps.min() + (steps.mean() > 1.2)))

    @property
    def key_frames(self) -> int:
        return len(self._index[1])

    def samples(self, most: int) -> Iterator[Frame]:
        stamps, keys = self._index
        # To open a film takes as long as to decode several frames, so it is done once.
        with _decoding(self.path), self._opened() as (container, stream):
            for key in keys[evenly_spaced(len(keys), most)]:
                decoded = _decoded_from(container, stream, stamps[key]) if key else container.decode(stream)
                yield from (self._shown(_grey(frame)) for frame in islice(decoded, 1))

    @contextmanager
    def _opened(self, threads: int = 1) -> Iterator[tuple[Any, Any]]:
        import av

        # As an absolute path, no name can be taken for a URL.
        with av.open(str(self.path.absolute()), metadata_errors="ignore") as container:
            if not container.streams.video:
                raise InputError(f"{self.path} holds no video.")
            stream = container.streams.video[0]
            stream.thread_count = threads
            stream.thread_type = "FRAME"
            yield container, stream

    @cached_property
    def _index(self) -> tuple[Ints, Ints]:
        """The frames' time stamps in order, and the frames at which decoding can start. Decodes nothing."""
        stamps = []
        keys = []
        with _decoding(self.path), self._opened() as (container, stream):
            for packet in self._packets(container, stream):
                # An edit list hides the frames that were trimmed away.
                if packet.size and not packet.is_discard:
                    stamps.append(packet.pts)
                    keys.append(packet.is_keyframe)
            # AVI stamps frames in the order of decoding, which need not be the order in which they are shown.
            reordered = container.format.name == "avi" and stream.codec_context.has_b_frames
        if reordered or None in stamps or len(set(stamps)) < len(stamps):
            return np.arange(len(stamps)), np.zeros(1, np.int64)
        order = np.argsort(stamps)
        return np.array(stamps)[order], np.union1d([0], np.flatnonzero(np.array(keys)[order]))

    def _from(self, start: int, stop: int | None = None) -> Iterator[Frame]:
        # Threads decode ahead, which is wasted on a few frames.
        threads = self._threads if stop is None else 1
        key = 0
        if start:
            stamps, keys = self._index
            key = keys[np.searchsorted(keys, start, side="right") - 1]
        if key:
            with self._opened() as (container, stream):
                if stream.format.has_palette:
                    # The palette comes with the first frame only.
                    next(container.decode(stream))
                found = False
                for frame in _decoded_from(container, stream, stamps[key]):
                    found = found or (start < len(stamps) and frame.pts == stamps[start])
                    if found:
                        yield _grey(frame)
            # In a container without an index, the seek may land too late.
            if found or start >= len(stamps):
                return
        with self._opened(threads) as (container, stream):
            decoded = (frame for packet in self._packets(container, stream) for frame in packet.decode())
            for number, frame in enumerate(decoded):
                if frame.is_corrupt:
                    raise InputError(f"{self.path} is damaged at frame {number:,}. Copy or export it again.")
                if number >= start:
                    yield _grey(frame)

    def _packets(self, container: Any, stream: Any) -> Iterator[Any]:
        """All packets from the start. FFmpeg ends a cut-off file in silence, so the header is compared."""
        end = 0
        step = 1
        for packet in container.demux(stream):
            if packet.is_corrupt:
                raise _cut_off(self.path)
            if packet.size:
                step = max(step, packet.duration or 0)
                end = max(end, max(packet.pts or 0, packet.dts or 0) + step)
            yield packet
        size = self.path.stat().st_size
        if container.format.name == "avi":
            promised = stream.frames
        elif container.format.name == "mpegts":
            # It states no length, but is made of whole packets of one of these sizes.
            promised = np.inf if all(size % packet for packet in (188, 192, 204)) else 0
        elif container.format.name == "asf":
            # FFmpeg withholds the duration if the file is not of the size that its header states. That of
            # the sound may be longer than the film's, so it is not compared.
            promised = 0 if stream.duration else np.inf
        elif stated := re.fullmatch(r"(\d+):(\d+):([\d.]+)", stream.metadata.get("DURATION", "")):
            promised = np.dot([3600, 60, 1], [float(part) for part in stated.groups()]) / stream.time_base
        else:
            promised = np.inf if any(entry.pos >= size for entry in stream.index_entries) else 0
        if end + step < promised:
            raise _cut_off(self.path)


class _Stack(Video):
    """A TIFF file with a page for each frame, or for each channel of each frame."""

    def __init__(self, path: Path) -> None:
        import tifffile

        super().__init__(path)
        if not _chain_is_whole(path):
            raise _cut_off(path)
        with tifffile.TiffFile(path) as file:
            first = file.pages.first
            imagej = file.imagej_metadata or {}
            channels, self._channels_apart = _channels(file, path)
            self._channels = channels if first.samplesperpixel == 1 else 1
            self._pages = len(file.pages)
            # Beyond 4 GB, ImageJ lists only the first page, and the others follow it directly.
            self._unlisted = self._pages == 1 and imagej.get("images", 1) > 1
            if self._unlisted:
                self._pages = int(imagej["images"])
            if self._pages < imagej.get("images", 0):
                raise _cut_off(path)
            # Unless it is told the axes, tifffile labels the frames of a plain stack as channels.
            if self._channels == self._pages:
                self._channels = 1
            self.stored_shape = (first.imagelength, first.imagewidth)

    def __len__(self) -> int:
        return self._pages // self._channels

    def _from(self, start: int, stop: int | None = None) -> Iterator[Frame]:
        import tifffile

        with tifffile.TiffFile(self.path) as file:
            pages = np.arange(len(self) * self._channels)
            for indices in pages.reshape(len(self), -1, order="F" if self._channels_apart else "C")[start:]:
                channels = [self._page(file, index) for index in indices.tolist()]
                yield channels[0] if len(channels) == 1 else np.mean(channels, 0).astype(channels[0].dtype)

    def _page(self, file: Any, index: int) -> Frame:
        page = file.pages[0 if self._unlisted else index]
        offset = index * page.nbytes if self._unlisted else 0
        if page.dataoffsets[-1] + page.databytecounts[-1] + offset > file.filehandle.size:
            raise _cut_off(self.path)
        if not self._unlisted:
            return _grey_page(page, page.asarray(maxworkers=1), self.path)
        file.filehandle.seek(page.dataoffsets[0] + offset)
        values = file.filehandle.read_array(file.byteorder + page.dtype.char, page.size)
        return _grey_page(page, values.reshape(page.shape), self.path)


class _Images(Video):
    """A folder with a file for each frame."""

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self._files = numbered_images(path)
        if not self._files:
            raise InputError(f"{path} is not a video: it needs at least {FEWEST_IMAGES} numbered images.")
        _require_every_frame(path, [file.name for file in self._files])
        self.stored_shape = next(self._from(0)).shape

    def __len__(self) -> int:
        return len(self._files)

    def _from(self, start: int, stop: int | None = None) -> Iterator[Frame]:
        import av
        import tifffile

        for path in self._files[start:]:
            with _decoding(path):
                if codec := _IMAGE_CODECS.get(path.suffix.lower()):
                    decoder: Any = av.CodecContext.create(codec, "r")
                    decoder.thread_count = 1
                    decoder.options = {"err_detect": "explode"}
                    frame = _grey(decoder.decode(av.Packet(path.read_bytes()))[0])
                else:
                    with tifffile.TiffFile(path) as file:
                        frame = _grey_page(file.pages.first, file.pages.first.asarray(maxworkers=1), path)
            yield frame


def _decoded_from(container: Any, stream: Any, stamp: int) -> Iterator[Any]:
    """A film's frames from the key frame with this time stamp. In WMV, a seek may land far before it."""
    container.seek(int(stamp), stream=stream)
    for packet in dropwhile(lambda packet: (packet.pts or 0) < stamp, container.demux(stream)):
        yield from packet.decode()


def _grey(frame: Any) -> Frame:
    """The brightness of a decoded picture. Most formats store it as a plane, which needs no conversion."""
    layout = frame.format
    luma = layout.components[0]
    if layout.has_palette:
        indices, palette = frame.to_ndarray()
        # The palette's columns are alpha, red, green and blue.
        greys = np.rint(palette[:, 1:] @ _LUMA).astype(np.uint8)
        return np.asarray(indices if (greys == np.arange(256)).all() else greys.take(indices))
    alone = all(other.plane for other in layout.components[1:])
    if layout.is_rgb or layout.is_bayer or layout.is_big_endian or not alone or not 8 <= luma.bits <= 16:
        frame = frame.reformat(format="gray16le" if luma.bits > 8 else "gray", threads=1)
    plane = frame.planes[0]
    if plane.line_size < 0:
        return np.ascontiguousarray(
            frame.reformat(format="gray16le" if luma.bits > 8 else "gray").to_ndarray()
        )
    values: Any = np.frombuffer(plane, np.uint16 if luma.bits > 8 else np.uint8)
    return np.asarray(values.reshape(frame.height, -1)[:, : frame.width])


def _channels(file: Any, path: Path) -> tuple[int, bool]:
    """The number of a TIFF file's channels, and whether each has all of its frames before the next begins."""
    ome = file.ome_metadata or ""
    imagej = file.imagej_metadata or {}
    sizes = {}
    for axis, name in {"C": "channels", "Z": "slices", "T": "frames"}.items():
        stated = re.search(rf"Size{axis}=.(\d+)", ome)
        sizes[axis] = int(stated[1] if stated else imagej.get(name, 1))
    if sizes["Z"] > 1 and sizes["T"] > 1:
        raise InputError(f"{path} has {sizes['Z']} slices for each frame. Save one, or their projection.")
    # Programs often call the frames of a video slices.
    time = "T" if sizes["T"] > 1 else "Z"
    return sizes["C"], bool(re.search(rf"DimensionOrder=.XY\w*{time}\w*C", ome))


def _grey_page(page: Any, values: Any, path: Path) -> Frame:
    """The brightness of a page of a TIFF file."""
    if values.dtype.kind not in "ui" or values.dtype.itemsize > 2:
        raise InputError(f"{path} has pixels of the type {values.dtype}. Save it with 8 or 16 bits.")
    if values.dtype.kind == "i":
        values = (values.astype(np.int32) - np.iinfo(values.dtype).min).astype(f"u{values.dtype.itemsize}")
    if values.ndim == 3:
        samples = np.moveaxis(values, page.axes.index("S"), -1)
        values = samples[..., 0] if samples.shape[-1] < 3 else (samples[..., :3] @ _LUMA).astype(values.dtype)
    return np.ascontiguousarray(values)


def _page_offsets(path: Path) -> Iterator[int]:
    """Where a TIFF file says that each page is listed. It works without the extra installed."""
    with path.open("rb") as file:
        header = file.read(16)
        order = "<" if header.startswith(b"II") else ">"
        big = struct.unpack_from(f"{order}H", header, 2)[0] == 43
        pointer = struct.Struct(order + ("Q" if big else "I"))
        count = struct.Struct(order + ("Q" if big else "H"))
        offset = pointer.unpack_from(header, pointer.size)[0]
        seen = set()
        while offset and offset not in seen:
            yield offset
            seen.add(offset)
            file.seek(offset)
            file.seek(count.unpack(file.read(count.size))[0] * (20 if big else 12), os.SEEK_CUR)
            offset = pointer.unpack(file.read(pointer.size))[0]


def _is_stack(path: Path) -> bool:
    """Whether a TIFF file has several pages. One that is unreadable counts, so that it gets a message."""
    try:
        if len(list(islice(_page_offsets(path), 2))) > 1:
            return True
        with path.open("rb") as file:
            return bool(re.search(rb"ImageJ=.*\nimages=(?!1\n)", file.read(4096)))
    except (OSError, ValueError, struct.error):
        return True


def _chain_is_whole(path: Path) -> bool:
    """Whether every page that the file points to is there. tifffile reads a cut-off file as a shorter one."""
    found = 0
    try:
        for _ in _page_offsets(path):
            found += 1
    except (OSError, ValueError, struct.error):
        # If not even the first page is there, it may be no TIFF at all, which tifffile will say.
        return found < 2
    return True


def _numbers(names: Sequence[str]) -> list[list[int]]:
    """The numbers in each name of a series.

    High-speed cameras count the frames before the trigger as negative. A dash that all names have is no sign.
    """
    found = [_NUMBER.findall(name) for name in names]
    usual = [min(dashes for dashes, _ in column) for column in zip(*found, strict=True)]
    return [
        [int(digits) * (1 if dashes == own else -1) for (dashes, digits), own in zip(row, usual, strict=True)]
        for row in found
    ]


def _require_every_frame(folder: Path, names: Sequence[str]) -> None:
    """Refuse a series of images whose counter skips, or may run backwards."""
    numbers = np.array(_numbers(names), dtype=object)
    all_steps = np.diff(numbers, axis=0).astype(float).T
    # The counter is the last number that goes up by one, or else by another fixed step. A clock in the names
    # has uneven steps, and only sorts.
    counters = [n for n, steps in enumerate(all_steps) if np.median(steps) == 1] or [
        n for n, steps in enumerate(all_steps) if steps.min() > 0 and not (steps % np.median(steps)).any()
    ]
    if not counters:
        return
    steps = all_steps[counters[-1]]
    if len(odd := np.flatnonzero(steps != np.median(steps))):
        before, after = names[odd[0] : odd[0] + 2]
        raise InputError(
            f"In {folder}, {after} follows {before}. A folder must hold every frame of one video."
        )
    first = list(_NUMBER.finditer(names[0]))[counters[-1]]
    if numbers[0, counters[-1]] > 0 and re.search(r"(?:^|[-_])-$", names[0][: first.start(2)]):
        raise InputError(
            f"In {folder}, numbers such as that of {names[0]} may be negative, so the order of the frames "
            "is unknown. Number them from 0, or export one film or TIFF stack."
        )


def _cut_off(path: Path) -> InputError:
    return InputError(f"{path} is cut off: it ends before its last frame. Copy or export it again.")


@contextmanager
def _decoding(path: Path) -> Iterator[None]:
    """Decoders raise errors of many kinds for a damaged file."""
    try:
        yield
    except (InputError, MemoryError):
        raise
    except Exception as error:
        reason = str(getattr(error, "strerror", None) or error).rstrip(".")
        raise InputError(
            f"{path} cannot be read as a video ({reason}). It may be damaged or cut off."
        ) from error
