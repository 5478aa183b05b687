"""Which keypoints are the head, the tail and the midline."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from escapekit.core.arrays import Complexes, Floats
from escapekit.core.errors import InputError, listing
from escapekit.tracks.tracks import Tracks

MID_EYES = "mid-eyes"
# Each in order of preference.
HEADS = ("snout", "nose", "rostrum", "mouth", "head", "front", "anterior", "mideyes")
_TAILS = ("tailbase", "abdomen", "tail", "tailtip", "tailend", "rear", "back", "posterior")
_CENTRES = ("centroid", "wcentroid", "centre", "center", "bodycentre", "bodycenter", "com", "thorax", "body")

# A fish is stiff ahead of about here, and its centre of mass is near it.
_STIFF_SHARE, _STIFF_SHARE_FROM_THE_EYES = 1 / 3, 1 / 4
PAIRED = re.compile(r"(?i:left|right|^[lr](?:_|$)|_[lr]\d*$)|[a-z][LR]\d*$")
_PUNCTUATION = re.compile(r"[\W_]")
_EAR = re.compile(r"(?:^|[\W_]|left|right)ear", re.IGNORECASE)
_POSES_SAMPLED = 2000
_MOST_STRETCH = 3
# As a share of the length: how far a point of the midline may be off its axis, and how near its neighbour.
_ON_THE_AXIS = 0.04


@dataclass(frozen=True, kw_only=True)
class Body:
    """Places on the keypoint axis. Without a `head` the heading comes from a column or from motion."""

    head: int | None = None
    rear: int | None = None
    """The heading points from here to the head."""
    tail: int | None = None
    midline: tuple[int, ...] = ()
    """Three or more keypoints from snout to tail, or none."""
    centre: int | None = None
    """The point whose path is the animal's. Without one it is the mean of the keypoints."""
    assumed: bool = False
    """Whether the head is only taken to be the keypoint that the file lists first."""


def find_body(
    tracks: Tracks,
    *,
    head: str | None = None,
    tail: str | None = None,
    midline: Sequence[str] = (),
    centre: str | None = None,
) -> Body:
    """The body that the user names, completed from the keypoints' own names and arrangement."""
    front, back, middle = (None if name is None else tracks.keypoint(name) for name in (head, tail, centre))
    line = _named_line(tracks, midline)
    if middle is None:
        middle = first_named(tracks, _CENTRES)
    if tracks.heading_rad is not None and front is None and back is None and not line:
        return _beside_a_heading_column(tracks, middle)
    stated = bool(line) or front is not None or back is not None
    front = front if front is not None else line[0] if line else first_named(tracks, HEADS)
    usual_back = back if back is not None else first_named(tracks, _TAILS)
    line = line or _found_line(tracks, front, usual_back)
    assumed = not stated and front is None and usual_back is None
    if len(line) > 2:
        stiff = _end_of_stiff_part(tracks, line)
        front, rear = line[0] if front is None else front, stiff if back is None else back
        body = Body(
            head=front,
            rear=rear,
            tail=line[-1],
            midline=line,
            centre=stiff if middle is None else middle,
            assumed=assumed,
        )
    else:
        front, back = line or (front, middle if usual_back is None else usual_back)
        body = Body(head=front, rear=back, tail=back, centre=middle, assumed=assumed and bool(line))
    if body.head is not None and body.rear is not None and body.head != body.rear:
        return body
    if stated:
        raise InputError(f"{tracks.origin.name}: a heading needs two keypoints. Give --head and --tail.")
    return Body(centre=middle)


def require_one_body(tracks: Tracks, body: Body) -> None:
    """Refuse keypoints of no known meaning that drift apart, as those of two animals do."""
    if len(tracks.keypoints) == 1 or not (body.assumed or body == Body()):
        return
    poses = typical_poses(tracks).reshape(-1, len(tracks.keypoints), 2)
    sizes = lengths(poses - poses.mean(axis=1, keepdims=True)).mean(axis=1)
    if quantile_of_known(sizes, 0.95) > _MOST_STRETCH * quantile_of_known(sizes, 0.05):
        raise InputError(
            f"{tracks.origin.name}: {listing(tracks.keypoints)} do not move as one body. Name the animal's "
            "points with --head and --tail or --centre, and any others with --threat."
        )


def typical_poses(tracks: Tracks) -> Floats:
    """Poses from all through the recording, shaped (frame, individual, keypoint, 2)."""
    return tracks.positions[:: max(1, len(tracks) * len(tracks.individuals) // _POSES_SAMPLED)]


def quantile_of_known(values: Floats, share: float = 0.5) -> Floats:
    """A quantile along the first axis, leaving out NaN. Unlike NumPy's it is quick on short series."""
    ordered = np.sort(values.reshape(len(values), -1), axis=0)
    places = (share * np.count_nonzero(ordered == ordered, axis=0)).astype(int)
    return np.asarray(ordered[places, np.arange(len(places))]).reshape(values.shape[1:])


def lengths(vectors: Floats) -> Floats:
    """The length of each (x, y) on the last axis."""
    return np.asarray(np.sqrt(vectors[..., 0] ** 2 + vectors[..., 1] ** 2))


def at_the_edge(pose: Floats, length: float) -> bool:
    """Files do not give the image's size, so only its two edges through the origin are known."""
    return bool(np.fmin.reduce(np.abs(pose), axis=None) < length / 4)


def _beside_a_heading_column(tracks: Tracks, centre: int | None) -> Body:
    """The tracker's heading is used, but the ends of the body are still worth knowing."""
    head, tail = first_named(tracks, HEADS), first_named(tracks, _TAILS)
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
    names = [_PUNCTUATION.sub("", name.casefold()) for name in tracks.keypoints]
    return next((names.index(name) for name in wanted if name in names), None)


def _found_line(tracks: Tracks, head: int | None, tail: int | None) -> tuple[int, ...]:
    """The animals' keypoints from head to tail, or none if they lie along no line."""
    poses = typical_poses(tracks)
    seen = np.isfinite(poses[..., 0]).max(axis=0)
    # A tracked threat or landmark has keypoints of its own, so the fullest individual decides.
    fullest = seen.sum(axis=1).argmax()
    names = {point: tracks.keypoints[point] for point in np.flatnonzero(seen[fullest]).tolist()}
    unpaired = listed = [point for point, name in names.items() if not PAIRED.search(name)]
    ends = [point for point, name in names.items() if point == tail or "tail" in name.casefold()]
    if tail in names and any(map(_EAR.search, tracks.keypoints)):
        # A mouse's body ends where its tail begins.
        listed, ends = [point for point in unpaired if point <= max(tail, head or 0)], [tail]
    line = _line_in_file_order(poses, listed, head, tail)
    if len(line) < 3 and head in names and (ends := [point for point in ends if point != head]):
        return (
            _line_by_place(poses[:, fullest, :, 0] + 1j * poses[:, fullest, :, 1], unpaired, head, ends)
            or line
        )
    return line


def _line_by_place(poses: Complexes, points: list[int], head: int, ends: list[int]) -> tuple[int, ...]:
    """Those that lie between the head and the furthest of the `ends` when the body is straightest."""
    offsets = poses - poses[:, [head]]
    reach = np.nan_to_num(quantile_of_known(np.abs(offsets[:, ends]), 0.75))
    if not reach.any():
        return ()
    end = ends[reach.argmax()]
    straight = offsets[np.abs(offsets[:, end]) >= reach.max()]
    places = straight * straight[:, [end]].conj() / np.abs(straight[:, [end]]) ** 2
    along, across = quantile_of_known(places.real), quantile_of_known(places.imag)
    line = [head]
    for point in sorted(points, key=lambda point: np.nan_to_num(along[point])):
        clear = along[line[-1]] + _ON_THE_AXIS < along[point] < 1 - _ON_THE_AXIS
        if clear and abs(across[point]) < _ON_THE_AXIS:
            line.append(point)
    return (*line, end) if len(line) > 1 else ()


def _line_in_file_order(
    poses: Floats, line: list[int], head: int | None, tail: int | None
) -> tuple[int, ...]:
    """These keypoints from head to tail, if in this order they usually lie along a line."""
    if len(line) < 2 or not {head, tail} <= {None, *line}:
        return ()
    backwards = head == line[-1] or tail == line[0] or (head is not None and tail is not None and head > tail)
    points = poses[:, :, line].reshape(-1, len(line), 2)
    with np.errstate(invalid="ignore", divide="ignore"):
        straightness = lengths(points[:, -1] - points[:, 0]) / lengths(np.diff(points, axis=1)).sum(axis=1)
    # A fleeing fish is bent for most of a short clip, but no zigzag of limbs is ever straight.
    fairly, very, known = (np.count_nonzero(straightness > least) for least in (0.8, 0.97, 0))
    if fairly <= known / 4 or very <= known / 50:
        return ()
    return tuple(line[::-1] if backwards else line)


def _end_of_stiff_part(tracks: Tracks, line: tuple[int, ...]) -> int:
    points = typical_poses(tracks)[:, :, line].reshape(-1, len(line), 2)
    along = np.cumsum(lengths(np.diff(points, axis=1)), axis=1)
    # As shares of each pose's length, because the animals may differ in size.
    shares = np.nan_to_num(quantile_of_known(along / np.where(along[:, -1:] > 0, along[:, -1:], np.nan)))
    stiff = _STIFF_SHARE_FROM_THE_EYES if tracks.keypoints[line[0]] == MID_EYES else _STIFF_SHARE
    # The slight tilt settles a tie between evenly spaced points the same way in every clip.
    return line[1 + int(np.abs(shares - 0.97 * stiff).argmin())]
