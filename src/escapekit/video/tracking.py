"""From a video to the points of its animals.

    sensor       the frames without stuck pixels
    steadying    the frames without any shake of the dish
    background   the scene without animals, from a few frames
    objects      what moves
    fixtures     what stands in the background
    census       which things are animals, how many, and what each looks like
    following    each animal's blob in each frame
    pose         its points there
    glitches     which of those stray
    mirrors      which animals are only another's image

The few frames that the background needs are read first, from wherever they are cheap. The others are decoded
once, unless a film has too few key frames to show its animals.
"""

import math
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from escapekit.core.arrays import Bools, Complexes, Floats, Frame, Ints, evenly_spaced
from escapekit.core.parallel import check_cancelled
from escapekit.video import blobs, pose
from escapekit.video.appearance import Appearance
from escapekit.video.blobs import Box
from escapekit.video.census import Census, names_of, take_census
from escapekit.video.following import Follower
from escapekit.video.glitches import glitches
from escapekit.video.mirrors import mirror_images
from escapekit.video.sensor import mended, stuck_pixels
from escapekit.video.steadying import Steadier

SAMPLES = 10
# A short film with few key frames is decoded once and kept, if it has no more pixels than this.
_MOST_KEPT = 2**28
SURE = 0.6
"""The confidence from which a point is used, by default."""
_CLEAR_TAPER = 0.1
# The most confidence in the points of what may be dirt.
_MAY_BE_DIRT = 0.5
# A midline that is fitted to dirt may swing about it, and so move by up to its own length.
_CLEAR_MOVE_LENGTHS = 1.5


class Frames(Protocol):
    """What the tracker needs of a video."""

    @property
    def shape(self) -> tuple[int, ...]: ...
    @property
    def key_frames(self) -> int: ...
    def __len__(self) -> int: ...
    def frames(self) -> Iterator[Frame]: ...
    def samples(self, most: int) -> Iterator[Frame]: ...


@dataclass(frozen=True, eq=False)
class Tracked:
    """The animals of one video. Points are x + iy in pixels, from the middle of the top left one."""

    points: Complexes
    """Shaped (frame, animal, keypoint). NaN where an animal was not seen, or touched another."""
    confidence: Floats
    touching: Bools
    """Shaped (frame, animal)."""
    keypoints: tuple[str, ...]
    animals: dict[str, Appearance | None]
    """Each animal's look by its name, or None if it was expected but not found."""
    wells: dict[str, Box]
    left_out: list[Appearance]
    """Things that may be animals too."""
    dark: bool
    """Whether the animals are darker than the background."""
    head_by_travel: bool
    """Whether the two ends of an animal look alike, so that its front is the end that led."""
    shape: tuple[int, ...]
    """The height and width of the frames."""
    mirror_images: tuple[Appearance, ...] = ()
    shake: float = 0.0
    """The largest shift of the whole picture that was undone, in pixels."""

    @property
    def has_midlines(self) -> bool:
        return self.keypoints != pose.AXIS_POINTS

    def length(self, index: int) -> float:
        """An animal's length in pixels, or NaN if it was not found."""
        look = list(self.animals.values())[index]
        return look.length if look else np.nan

    def may_be_dirt(self, index: int) -> bool:
        """Whether an animal was found on weak evidence, and never moved. Its points then do not count."""
        look = list(self.animals.values())[index]
        return bool(look and look.doubtful and not self.has_moved(index, _CLEAR_MOVE_LENGTHS))

    def has_moved(self, index: int, lengths: float = 0.2) -> bool:
        """Whether any of an animal's points went further than so many of its `lengths`."""
        points = np.where(self.confidence[:, index] >= SURE, self.points[:, index], np.nan)
        ranges = [
            np.fmax.reduce(axis) - np.fmin.reduce(axis)
            for axis in (points.real, points.imag + 0 * points.real)
        ]
        return bool((np.hypot(*ranges) > lengths * self.length(index)).any())


def track(video: Frames, *, animals: int | None = None, wells: tuple[int, int] | None = None) -> Tracked:
    """Find the animals and follow them.

    Args:
        video: The frames.
        animals: How many there are in the arena, or in each well. By default they are counted.
        wells: The rows and columns of a plate.
    """
    steady = _Steadied(video)
    tracked = _tracked(steady, animals, wells)
    return replace(
        tracked if animals or wells else _without_mirror_images(tracked), shake=steady.largest_shift
    )


class _Steadied:
    """A video without shakes or stuck pixels. Its samples begin with its first frame, as its frames do."""

    def __init__(self, video: Frames) -> None:
        self.video = video
        self._stuck: tuple[Ints, ...] = ()
        self._steadier: Steadier | None = None

    @property
    def largest_shift(self) -> float:
        return self._steadier.largest if self._steadier else 0.0

    def frames(self) -> Iterator[Frame]:
        return map(self._steadied, self.video.frames())

    def samples(self) -> list[Frame]:
        return [self._steadied(sample).copy() for sample in self.video.samples(SAMPLES)]

    def _steadied(self, frame: Frame) -> Frame:
        self._stuck = self._stuck or stuck_pixels(frame)
        frame = mended(frame, self._stuck)
        self._steadier = self._steadier or Steadier(frame)
        return self._steadier.steadied(frame)


def _tracked(steady: _Steadied, animals: int | None, wells: tuple[int, int] | None) -> Tracked:
    """Take the census from whichever frames are cheapest, and follow its animals."""
    video = steady.video
    wanted = evenly_spaced(len(video), SAMPLES).tolist()
    if video.key_frames >= len(wanted):
        return _follow(steady.frames(), take_census(steady.samples(), animals, wells), video.shape)
    if len(video) * math.prod(video.shape) <= _MOST_KEPT:
        kept = [frame.copy() for frame in steady.frames()]
        spread = [kept[number] for number in evenly_spaced(len(kept), SAMPLES)]
        return _follow(kept, take_census(spread, animals, wells), video.shape)
    spread = []
    frames = _keeping(steady.frames(), wanted, spread)
    if video.key_frames > 1:
        # A few key frames are usually enough, which the frames between them then show.
        census = take_census(steady.samples(), animals, wells)
        tracked = _follow(frames, census, video.shape)
        if _explains(tracked, census, spread):
            return tracked
    else:
        deque(frames, maxlen=0)
    return _follow(steady.frames(), take_census(spread, animals, wells), video.shape)


def _without_mirror_images(tracked: Tracked) -> Tracked:
    """Images are followed like animals until now, so that none can take an animal's place."""
    looks = [look for look in tracked.animals.values() if look]
    seen = np.where(tracked.confidence > _MAY_BE_DIRT / 2, tracked.points, np.nan)
    images = mirror_images(looks, seen) if tracked.has_midlines else set()
    if not images:
        return tracked
    real = [index for index in range(len(looks)) if index not in images]
    return replace(
        tracked,
        points=tracked.points[:, real],
        confidence=tracked.confidence[:, real],
        touching=tracked.touching[:, real],
        animals=dict(zip(names_of("", len(real)), (looks[index] for index in real), strict=True)),
        mirror_images=tuple(looks[index] for index in sorted(images)),
    )


def _keeping(frames: Iterable[Frame], wanted: list[int], kept: list[Frame]) -> Iterator[Frame]:
    """The frames, of which the `wanted` ones are also added to `kept`."""
    for number, frame in enumerate(frames):
        if number in wanted:
            kept.append(frame.copy())
        yield frame


def _explains(tracked: Tracked, census: Census, frames: list[Frame]) -> bool:
    """Whether all animals were found and well tracked, and nothing else like them shows in these frames."""
    looks = census.animals
    if not looks or len(looks) < len(tracked.animals) or census.left_out:
        return False
    if ((tracked.confidence[:, :, 1] >= SURE) | tracked.touching).mean(axis=0).min() < 0.9:
        return False
    peak = min(look.peak for look in looks)
    mass = min(look.mass for look in looks)
    for frame in frames[::-3]:
        background = census.lighting.of(frame)
        step = background.coarse
        _, table = blobs.find_blobs(background.contrast(frame, step), 0.15 * peak, 0.5 * peak, 0, 0)
        if np.count_nonzero(table[:, blobs.MASS] * step**2 > 0.15 * mass) > len(looks):
            return False
    return True


def _follow(frames: Iterable[Frame], census: Census, shape: tuple[int, ...]) -> Tracked:
    looks = census.animals
    midlines = 2 * sum(look.elongated for look in looks) >= len(looks)
    keypoints: tuple[str, ...] = pose.AXIS_POINTS
    if midlines:
        alike = sum(look.taper < _CLEAR_TAPER for look in looks)
        keypoints = pose.UNTAPERED_POINTS if 2 * alike > len(looks) else pose.MIDLINE_POINTS
    followers = [
        Follower(arena, midlines, census.shaded) for arena in census.arenas if any(arena.animals.values())
    ]
    count = 0
    for frame in frames:
        check_cancelled()
        count += 1
        background = census.lighting.of(frame)
        for follower in followers:
            follower.see(frame, background)
    animals = {name: look for arena in census.arenas for name, look in arena.animals.items()}
    trails = {name: trail for follower in followers for name, trail in follower.trails.items()}
    points = np.full((count, len(animals), len(keypoints)), complex(np.nan, np.nan))
    confidence = np.zeros(points.shape)
    touching = np.zeros(points.shape[:2], bool)
    by_travel = False
    for index, name in enumerate(animals):
        if trail := trails.get(name):
            points[:, index], confidence[:, index] = trail.points()
            touching[:, index] = trail.touching
            if midlines:
                sure = np.where(confidence[:, index] >= SURE, points[:, index], np.nan)
                confidence[:, index][glitches(sure, trail.look.length)] *= 0.3
            if (
                not midlines
                and (confidence[:, index, 0] >= SURE).sum() < 0.8 * (confidence[:, index, 1] >= SURE).sum()
            ):
                # The axis of a nearly round animal is noise even where it seems clear.
                confidence[:, index, ::2] = 0
            elif not midlines or trail.look.taper < _CLEAR_TAPER:
                by_travel = True
                _lead_with_the_front(points[:, index], confidence[:, index])
    height, width = shape
    inset = np.fmin(
        np.fmin(points.real, width - 1 - points.real), np.fmin(points.imag, height - 1 - points.imag)
    )
    confidence[~(inset > -0.5)] = 0
    # If the frame's edge cuts off the head, or a compact body, every point is displaced.
    widths = np.array([look.width if look else 0 for look in animals.values()])
    confidence[inset[:, :, 0] < 2 if midlines else inset[:, :, 1] < 0.4 * widths] *= 0.3
    points[confidence < 0.05] = complex(np.nan, np.nan)
    tracked = Tracked(
        points=points,
        confidence=confidence,
        touching=touching,
        keypoints=keypoints,
        animals=animals,
        wells={arena.name: arena.box for arena in census.arenas if arena.name},
        left_out=census.left_out,
        dark=census.lighting.backgrounds[0].sign > 0,
        head_by_travel=by_travel,
        shape=shape,
    )
    for index in filter(tracked.may_be_dirt, range(len(animals))):
        np.minimum(confidence[:, index], _MAY_BE_DIRT, out=confidence[:, index])
    return tracked


def _lead_with_the_front(points: Complexes, confidence: Floats) -> None:
    """Reverse poses in place, so that the ends never swap between frames and the front mostly leads."""
    frames = np.flatnonzero(confidence[:, 0] >= SURE)
    axes = points[frames, 0] - points[frames, -1]
    swaps = np.cumsum((axes[1:] * axes[:-1].conj()).real < 0)
    signs = np.append(1, 1 - 2 * (swaps % 2))[: len(frames)]
    steps = np.diff(points[frames].mean(axis=1), prepend=np.nan)
    forwards = np.nan_to_num((steps * (signs * axes).conj()).real)
    # Across a gap the animal may have turned round, so each unbroken run is judged by itself.
    runs = np.split(np.arange(len(frames)), np.flatnonzero(np.diff(frames) > 3) + 1)
    for run in runs:
        if len(run) and forwards[run[1:]].sum() < -0.1 * np.mean(np.abs(axes[run]) ** 2):
            signs[run] *= -1
    reversed_frames = frames[signs < 0]
    points[reversed_frames] = points[reversed_frames, ::-1]
    confidence[reversed_frames] = confidence[reversed_frames, ::-1]
