"""Which keypoints are the head, the tail and the midline.

Names decide where they can, and the arrangement and motion of the points decide the rest. The order of a
file's columns is the last resort, for an unnamed animal that never moves.
"""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from escapekit.core.arrays import Complexes, Floats, Ints
from escapekit.core.compiled import compiled
from escapekit.core.errors import InputError, listing
from escapekit.tracks import midline as geometry
from escapekit.tracks.series import quantile_of_known
from escapekit.tracks.tracks import Tracks

MID_EYES = "mid-eyes"
_LEADING_END = "leadingend"
# Each in order of preference.
HEADS = ("snout", "nose", "rostrum", "mouth", "head", "front", "anterior", "mideyes", _LEADING_END)
TAIL_TIPS = ("tailtip", "tailend")
_TAILS = ("tailbase", "abdomen", "tail", *TAIL_TIPS, "rear", "back", "posterior", "trailingend")
_CENTRES = ("centroid", "wcentroid", "centre", "center", "bodycentre", "bodycenter", "com", "thorax", "body")

# A fish is stiff ahead of about here, and its centre of mass is near it.
_STIFF_SHARE = 1 / 3
_STIFF_SHARE_FROM_THE_EYES = 1 / 4
PAIRED = re.compile(r"(?i:left|right|^[lr](?:_|$)|_[lr]\d*$)|[a-z][LR]\d*$")
_PUNCTUATION = re.compile(r"[\W_]")
_EAR = re.compile(r"(?:^|[\W_]|left|right)ear", re.IGNORECASE)
_POSES_SAMPLED = 2000
_MOST_STRETCH = 2.5
_MOST_DRIFT = 0.08
_STEADY_SHRINKING = 0.98
_PARTS = 8
_FEWEST_IN_A_PART = 5
# Points of unknown meaning are a midline only if nearly all of them lie along it.
_LEAST_SHARE_ON_THE_LINE = 0.75
_MOMENT_S = 0.02
_CLEARLY_FORWARDS = 0.3
# Below this, the number of NumPy's calls matters more than the speed of its loops.
_FEW_NUMBERS = 400


@dataclass(frozen=True, kw_only=True)
class Body:
    """Indices on the keypoint axis. Without a `head` the heading comes from a column or from motion."""

    head: int | None = None
    rear: int | None = None
    """The heading points from here to the head."""
    tail: int | None = None
    midline: tuple[int, ...] = ()
    """Three or more keypoints from snout to tail, or none."""
    centre: int | None = None
    """The point whose path is the animal's. Without one it is the mean of the keypoints."""
    stated: bool = False
    """Whether the user named any of its points."""
    assumed: bool = False
    """Whether the head was inferred, because no name says which end it is."""
    head_by_travel: bool = False
    """Whether the head is only the end that mostly leads, and the user has not confirmed it."""


def find_body(
    tracks: Tracks,
    *,
    head: str | None = None,
    tail: str | None = None,
    midline: Sequence[str] = (),
    centre: str | None = None,
) -> Body:
    """The body that the user names, completed from the keypoints' own names and arrangement."""
    front = None if head is None else tracks.keypoint(head)
    back = None if tail is None else tracks.keypoint(tail)
    middle = first_named(tracks, _CENTRES) if centre is None else tracks.keypoint(centre)
    line = _named_line(tracks, midline)
    stated = bool(line) or front is not None or back is not None
    if tracks.heading_rad is not None and not stated:
        return _beside_a_heading_column(tracks, middle)
    if front is None:
        front = line[0] if line else first_named(tracks, HEADS)
    usual_back = first_named(tracks, _TAILS) if back is None else back
    assumed = not stated and front is None and usual_back is None
    line = line or _found_line(tracks, front, usual_back)
    if centre is not None and front is None and not stated and len(line) == 2 and _drift_apart(tracks, line):
        # The one other point is not the same animal's. It may be its predator's.
        return Body(centre=middle, stated=True)
    if len(line) > 2:
        stiff = _end_of_stiff_part(tracks, line)
        body = Body(
            head=line[0] if front is None else front,
            rear=stiff if back is None else back,
            tail=line[-1],
            midline=line,
            centre=stiff if middle is None else middle,
            assumed=assumed,
        )
    else:
        if line:
            front = line[0] if front is None else front
            usual_back = line[1] if usual_back is None else usual_back
        back = middle if usual_back is None else usual_back
        body = Body(head=front, rear=back, tail=back, centre=middle, assumed=assumed and bool(line))
    if body.head is not None and body.rear is not None and body.head != body.rear:
        by_travel = not stated and body.head == first_named(tracks, [_LEADING_END])
        return replace(body, stated=stated or centre is not None, head_by_travel=by_travel)
    if stated:
        raise InputError(f"{tracks.origin.name}: a heading needs two keypoints. Give `head` and `tail`.")
    return Body(centre=middle, stated=centre is not None)


def require_one_body(tracks: Tracks, body: Body) -> None:
    """Refuse keypoints of no known meaning that drift apart, as those of two animals do."""
    named = body.stated or first_named(tracks, (*HEADS, *_CENTRES)) is not None
    if len(tracks.keypoints) == 1 or named:
        return
    poses = typical_poses(tracks, with_height=True)
    poses = poses.reshape(-1, *poses.shape[2:])
    if len(poses) < _PARTS * _FEWEST_IN_A_PART:
        return
    # A longer line is no coincidence, and its short segments are too noisy to judge one by one.
    if body.midline:
        sizes = distances(poses, body.midline[:-1], body.midline[1:])
        sizes = sizes if len(body.midline) == 3 else sizes.sum(axis=1, keepdims=True)
    else:
        sizes = lengths(poses - poses.mean(axis=1, keepdims=True)).mean(axis=1, keepdims=True)
    # A body that curls up soon straightens again, so a size is its largest in each part of the recording.
    parts = np.array_split(sizes, _PARTS)
    sizes = np.array([quantile_of_known(part, 0.8) for part in parts])
    stretches = np.fmax.reduce(sizes) > _MOST_STRETCH * np.fmin.reduce(sizes) + np.nansum(sizes[0]) / 20
    # A predator that closes in shortens one distance steadily, in nearly every part.
    closes = np.count_nonzero(sizes[1:] < _STEADY_SHRINKING * sizes[:-1], axis=0) >= _PARTS - 2
    if (stretches | closes).any():
        raise InputError(
            f"{tracks.origin.name}: {listing(tracks.keypoints)} do not move as one body. Name the animal's "
            "points with `head` and `tail` or `centre`, and all others with `threat`, separated by commas."
        )


def typical_poses(tracks: Tracks, *, with_height: bool = False) -> Floats:
    """Poses from all through the recording, shaped (frame, individual, keypoint, coordinate)."""
    frames = slice(None, None, max(1, len(tracks) * len(tracks.individuals) // _POSES_SAMPLED))
    if with_height and tracks.height is not None:
        return np.concatenate([tracks.positions[frames], tracks.height[frames, ..., None]], axis=-1)
    return tracks.positions[frames]


def lengths(vectors: Floats) -> Floats:
    """The length of each (x, y) or (x, y, z) on the last axis."""
    if vectors.size < _FEW_NUMBERS:
        return np.asarray(np.sqrt(np.vecdot(vectors, vectors)))
    squares = vectors[..., 0] ** 2 + vectors[..., 1] ** 2
    return np.asarray(np.sqrt(squares if vectors.shape[-1] == 2 else squares + vectors[..., 2] ** 2))


def distances(poses: Floats, firsts: Sequence[int], seconds: Sequence[int]) -> Floats:
    """The distance within each pair of keypoints, for poses shaped (..., keypoint, coordinate)."""
    flat = np.ascontiguousarray(poses).reshape(math.prod(poses.shape[:-2]), *poses.shape[-2:])
    return _distances(flat, np.array([firsts, seconds])).reshape(*poses.shape[:-2], len(firsts))


@compiled
def _distances(poses: Floats, pairs: Ints) -> Floats:
    apart = np.zeros((len(poses), pairs.shape[1]))
    for pose in range(len(poses)):
        for pair in range(pairs.shape[1]):
            squared = 0.0
            for axis in range(poses.shape[2]):
                squared += (poses[pose, pairs[0, pair], axis] - poses[pose, pairs[1, pair], axis]) ** 2
            apart[pose, pair] = math.sqrt(squared)
    return apart


def at_the_edge(poses: Floats, frame: int, length: float) -> bool:
    """Whether an animal, shaped (frame, point, coordinate), is at the image's edge in a frame.

    Files do not give the image's size, so only its two edges through the origin are known. An axis along
    which the animal is well to both sides of zero has no such edge.
    """
    xy = poses[..., :2].reshape(-1, 2)
    one_sided = np.fmin(np.fmax.reduce(xy), -np.fmin.reduce(xy)) < length / 20
    return bool((one_sided & (np.fmin.reduce(np.abs(poses[frame, :, :2])) < length / 4)).any())


def _drift_apart(tracks: Tracks, pair: tuple[int, ...]) -> bool:
    """Whether two points end the recording at another distance than they began it."""
    poses = typical_poses(tracks, with_height=True)
    apart = distances(poses, pair[:1], pair[1:])
    count = max(1, len(apart) // 4)
    # A bend shortens the distance only for a moment, so its upper values count.
    first, last = (quantile_of_known(part.ravel(), 0.8) for part in (apart[:count], apart[-count:]))
    return bool(abs(last - first) > _MOST_DRIFT * max(first, last))


def _beside_a_heading_column(tracks: Tracks, centre: int | None) -> Body:
    """The tracker's heading is used, but the ends of the body are still worth knowing."""
    head = first_named(tracks, HEADS)
    tail = first_named(tracks, _TAILS)
    if head is None or tail is None:
        return Body(centre=centre)
    line = _found_line(tracks, head, tail)
    return Body(head=head, tail=tail, midline=line if len(line) > 2 else (), centre=centre)


def _named_line(tracks: Tracks, names: Sequence[str]) -> tuple[int, ...]:
    line = tuple(tracks.keypoint(name) for name in names)
    if len(line) == 1 or len(set(line)) < len(line):
        raise InputError("The midline needs two or more different keypoints, in order from snout to tail.")
    return line


def first_named(tracks: Tracks, wanted: Sequence[str]) -> int | None:
    """The keypoint with the first of these names that the tracks have, ignoring case and punctuation."""
    names = [_PUNCTUATION.sub("", name.casefold()) for name in tracks.keypoints]
    return next((names.index(name) for name in wanted if name in names), None)


def _found_line(tracks: Tracks, head: int | None, tail: int | None) -> tuple[int, ...]:
    """The animals' keypoints from head to tail, or none if they lie along no line."""
    if len(tracks.keypoints) < 2:
        return ()
    seen = np.isfinite(typical_poses(tracks)[..., 0]).max(axis=0)
    # A tracked threat or landmark has keypoints of its own, so the fullest individual decides.
    fullest = int(seen.sum(axis=1).argmax())
    names = {point: tracks.keypoints[point] for point in np.flatnonzero(seen[fullest]).tolist()}
    points = [point for point, name in names.items() if not PAIRED.search(name)]
    if tail not in names and head in points and not any(map(_EAR.search, tracks.keypoints)):
        # The tip of a faint tail may never be seen. The line then ends before it.
        tail = None
    if len(points) < 2 or not {head, tail} <= {None, *points}:
        return ()
    alike = np.flatnonzero(seen[:, points].all(axis=1))
    frames = np.arange(0, len(tracks), max(1, len(tracks) * len(alike) // _POSES_SAMPLED))

    def poses_in(frames: Ints) -> Complexes:
        xy = tracks.positions[frames[:, None], alike].reshape(-1, len(tracks.keypoints), 2)
        return np.asarray(xy[..., 0] + 1j * xy[..., 1])

    poses = poses_in(frames)

    def furthest(start: int, among: list[int]) -> int:
        return among[geometry.spans(poses, [start], among).argmax()]

    if head is None and tail is None:
        start = points[geometry.spans(poses, points, points).max(axis=1).argmax()]
        line = geometry.line_between(poses, points, start, furthest(start, points))
        if len(line) < _LEAST_SHARE_ON_THE_LINE * len(points):
            return ()
        moment = np.minimum(frames + max(1, round(_MOMENT_S * (tracks.fps or 0))), len(tracks) - 1)
        return _head_first(tracks, line, poses, poses_in(moment))
    start = furthest(tail or 0, points) if head is None else head
    if tail is not None and any(map(_EAR.search, tracks.keypoints)):
        # A mouse's body ends where its tail begins.
        return geometry.line_between(poses, points, start, tail)
    # The body may go on beyond the point that is called its tail, unless those points are not its own.
    line = geometry.line_between(poses, points, start, furthest(start, points))
    if tail in (None, *line) and len(line) > 2 and geometry.is_attached(poses, line):
        return line
    tails = [
        point for point in points if point != start and (point == tail or "tail" in names[point].lower())
    ]
    if tails:
        return geometry.line_between(poses, points, start, furthest(start, tails))
    return line if len(line) == len(points) else ()


def _head_first(tracks: Tracks, line: tuple[int, ...], poses: Complexes, later: Complexes) -> tuple[int, ...]:
    """A line of unnamed points, turned so that it begins at the head.

    An animal that bends from side to side swims head first. A stiff one may flee backwards, so its travel
    only chooses between the order of the columns and that of the names.
    """
    listed = line if line[0] < line[-1] else line[::-1]
    named = line if _natural(tracks.keypoints[line[0]]) < _natural(tracks.keypoints[line[-1]]) else line[::-1]
    forwards = geometry.forward_share(poses, later, line)
    if abs(forwards) > _CLEARLY_FORWARDS and (listed != named or geometry.bends(poses, line)):
        return line if forwards > 0 else line[::-1]
    numbered = len({_natural(tracks.keypoints[point])[0] for point in line}) == 1
    return named if numbered else listed


def _natural(name: str) -> tuple[str, list[int]]:
    """A key that sorts 'pt2' before 'pt10'."""
    return re.sub(r"\d+", "", name), [int(digits) for digits in re.findall(r"\d{1,9}", name)]


def _end_of_stiff_part(tracks: Tracks, line: tuple[int, ...]) -> int:
    """The point of the midline that is nearest to a third of the way down the body."""
    along = distances(typical_poses(tracks), line[:-1], line[1:]).reshape(-1, len(line) - 1).cumsum(axis=1)
    # As shares of each pose's length, because the animals may differ in size.
    shares = np.fmax(quantile_of_known(along / np.where(along[:, -1:] > 0, along[:, -1:], np.nan)), 0)
    stiff = _STIFF_SHARE_FROM_THE_EYES if tracks.keypoints[line[0]] == MID_EYES else _STIFF_SHARE
    # The slight tilt settles a tie between evenly spaced points the same way in every clip.
    return line[1 + int(np.abs(shares - 0.97 * stiff).argmin())]
