"""Which of a file's points make up an animal.

People track whatever they need as keypoints of one "animal": a second view in a mirror, the stimulus, or a
second fish. Taken as one body, these would give a heading and a centre that belong to nothing.

Names are the first evidence: `head_side` beside `head_top`, `shelter`, or `fish1` beside `fish2`. Where they
do not tell, the distances between the points do, in a sample of frames. A body is at about its full length
most of the time, and bending only shortens it. So two points are of different bodies if

    the 95th percentile of their distance > 1.7 × its median,

by much more than the tracker's jitter. Percentiles keep a few misplaced points from deciding.

To split one animal in two does as much harm as to merge two. So points are parted only if every distance says
so and no name is anatomical. Weaker evidence gives a note, and points that the user names are left alone.
"""

import re
from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from escapekit.core.arrays import Bools, Floats, Ints
from escapekit.core.errors import listing
from escapekit.tables.table import column_key, column_words
from escapekit.tracks.read.columns import ANIMAL_NAME
from escapekit.tracks.read.raw import RawTracks
from escapekit.tracks.series import quantile_of_known

_FROM_THE_SIDE = {"side", "sideview", "lateral", "mirror"}
_FROM_ABOVE = {"top", "topview", "dorsal", "ventral", "bottom"}
_SCENERY = re.compile(
    r"(?:stim|stimulus|loom|shelter|refuge|arena|corner|wall|tank|dish|well|food|feeder|led|ruler|origin)"
    r"(?:\d+|_.*)?"
)
# `find_escapes` knows a keypoint of this name for the threat, and takes it out of the body itself.
_THREAT = re.compile(r"(?:predator|threat)(?:[_\d].*)?")
_BODY_PART = re.compile(
    r"head|snout|nose|tail|body|cent|eye|ear|fin|leg|wing|thorax|abdomen|front|back|rear|neck"
)
_ANIMAL = re.compile(rf"{ANIMAL_NAME}|(?:fe)?male", re.IGNORECASE)
_POSES_SAMPLED = 200
# The work grows with the square of the number of points.
_MOST_COMPARED = 60
# Bending brings two points of a body closer than they usually are, but cannot take them much further apart.
_MOST_STRETCH = 1.7
_DOUBTFUL_STRETCH = 1.1
# Limbs are at most about this many of their own lengths apart.
_MOST_LIMB_LENGTHS = 2.0


def as_animals(raw: RawTracks, body_points: Collection[str]) -> RawTracks:
    """Without other views and scenery, and with animals parted. The `body_points` stay as they are."""
    if len(raw.keypoints) == 1:
        return raw
    named = {column_key(name) for name in body_points}
    raw = _without_scenery(_in_one_view(raw, named), named)
    keys = [column_key(name) for name in raw.keypoints]
    if len(raw.individuals) > 1 or len(keys) == 1 or named & set(keys) or any(map(_THREAT.fullmatch, keys)):
        return raw
    if all(map(_ANIMAL.fullmatch, raw.keypoints)):
        return _split(raw, [(name, "centroid") for name in raw.keypoints])
    if len(keys) > _MOST_COMPARED:
        return raw
    poses = _sample_of_poses(raw)
    for pairs in _possible_splits(raw.keypoints):
        if all(_ANIMAL.fullmatch(animal) for animal, _ in pairs) or _groups_are_apart(poses, pairs):
            return _split(raw, pairs)
    return _with_lone_points_parted(raw, poses, keys)


def is_scenery(name: str) -> bool:
    """Whether a point's name says that it belongs to the apparatus."""
    return bool(_SCENERY.fullmatch(column_key(name)))


def is_body_part(name: str) -> bool:
    """Whether a point's name is anatomical."""
    return bool(_BODY_PART.search(column_key(name)))


def with_landmarks(raw: RawTracks, points: RawTracks) -> RawTracks:
    """With these points, of one individual, added to its landmarks."""
    note = f"Not part of an animal: {listing(points.keypoints)}. Such a point can be named as the threat."
    if (earlier := raw.landmarks) is not None:
        points = replace(
            points,
            positions=np.concatenate([earlier.positions, points.positions], axis=2),
            keypoints=[*earlier.keypoints, *points.keypoints],
            confidence=np.concatenate([_scores(earlier), _scores(points)], axis=2),
        )
    return replace(raw, landmarks=points).noting(note)


def _scores(raw: RawTracks) -> Floats:
    """The tracker's scores, or NaN for a format that has none."""
    return np.full(raw.positions.shape[:3], np.nan) if raw.confidence is None else raw.confidence


def _in_one_view(raw: RawTracks, named: set[str]) -> RawTracks:
    """If a point is also tracked from the side, as in head_top and head_side, one view is left out.

    A lone `left_side` is a keypoint like any other, since it has no twin. The side view is the one to go,
    because turns need a view from above, unless the user named one of its points.
    """
    words = [set(column_key(name).split("_")) for name in raw.keypoints]
    side = [index for index, name in enumerate(words) if name & _FROM_THE_SIDE]
    rest = [index for index in range(len(words)) if index not in side]
    twins = [b for a in side for b in rest if words[a] - _FROM_THE_SIDE == words[b] - _FROM_ABOVE]
    if not twins:
        return raw
    unwanted = side
    if any(column_key(raw.keypoints[index]) in named for index in side):
        unwanted = [index for index in rest if index in twins or words[index] & _FROM_ABOVE]
    unwanted = [index for index in unwanted if column_key(raw.keypoints[index]) not in named]
    note = f"Left out as another view: {listing([raw.keypoints[index] for index in unwanted])}."
    kept = raw.of_keypoints([index for index in range(len(words)) if index not in unwanted])
    return kept.noting(note) if unwanted else raw


def _without_scenery(raw: RawTracks, named: set[str]) -> RawTracks:
    """With the points of the apparatus as landmarks."""
    keys = [column_key(name) for name in raw.keypoints]
    scenery = [index for index, key in enumerate(keys) if is_scenery(key) and key not in named]
    if not 0 < len(scenery) < len(keys):
        return raw
    points = raw.of_keypoints(scenery)
    animals = raw.of_keypoints([index for index in range(len(keys)) if index not in scenery])
    # A long table repeats the scenery in each animal's rows.
    shared = np.fmax.reduce(points.positions, axis=1, keepdims=True)
    if (np.fmin.reduce(points.positions, axis=1, keepdims=True) < shared).any():
        return animals.noting(f"Left out as no part of an animal: {listing(points.keypoints)}.")
    scores = np.fmax.reduce(_scores(points), axis=1, keepdims=True)
    return with_landmarks(animals, replace(points, positions=shared, individuals=[""], confidence=scores))


def _sample_of_poses(raw: RawTracks, start: int = 0) -> Floats:
    """Shaped (frame, keypoint, axis), without the points that are lost or doubtful."""
    frames = slice(start, None, max(1, len(raw.positions) // _POSES_SAMPLED))
    poses = np.array(raw.positions[frames, 0], dtype=float)
    # The codes for a lost point are still in the data here, and would look like great distances.
    lost = ~np.isfinite(poses).all(axis=-1) | (poses == 0).all(axis=-1) | (poses == -1).all(axis=-1)
    if raw.confidence is not None:
        lost |= raw.confidence[frames, 0] < raw.min_confidence
    poses[lost] = np.nan
    return poses


def _distances(poses: Floats) -> Floats:
    """Between every two points, shaped (frame, point, point)."""
    return np.asarray(
        np.sqrt(sum((axis[:, :, None] - axis[:, None]) ** 2 for axis in poses.transpose(2, 0, 1)))
    )


def _possible_splits(names: Sequence[str]) -> list[list[tuple[str, str]]]:
    """Readings of the names as (animal, keypoint) in which every animal has the same keypoints.

    The animal may come first (nemo_head), last (head_nemo), or be a number (head1). These are only
    candidates: left_eye, left_fin, right_eye and right_fin fit as well, so the distances must agree.
    """
    words = [column_words(name) for name in names]
    readings = [
        [
            re.fullmatch(rf"(?P<animal>{ANIMAL_NAME}|[^_]+)_(?P<part>.+)", name, re.IGNORECASE)
            for name in words
        ],
        [
            re.fullmatch(rf"(?P<part>.+?)_(?P<animal>{ANIMAL_NAME}|[^_]+)", name, re.IGNORECASE)
            for name in words
        ],
        [re.fullmatch(r"(?P<part>.*[^\d_])(?P<animal>\d+)", name) for name in words],
    ]
    splits = [
        [(match["animal"], match["part"]) for match in matches if match]
        for matches in readings
        if all(matches)
    ]
    return [
        pairs
        for pairs in splits
        if 1 < len({animal for animal, _ in pairs}) < len(pairs)
        and len({animal for animal, _ in pairs}) * len({part for _, part in pairs})
        == len(set(pairs))
        == len(pairs)
    ]


def _groups_are_apart(poses: Floats, pairs: list[tuple[str, str]]) -> bool:
    """Whether the groups are often further apart than limbs could be, at a distance that changes."""
    animals = np.array([animal for animal, _ in pairs])
    groups = [poses[:, animals == animal] for animal in dict.fromkeys(animals)]
    size = np.fmax.reduce(
        [np.fmax.reduce(quantile_of_known(_distances(group)), axis=None) for group in groups]
    )
    between = _distances(np.stack([group.mean(axis=1) for group in groups], axis=1))
    far = quantile_of_known(between, 0.9)
    apart = (far > _MOST_LIMB_LENGTHS * size) & (far - quantile_of_known(between, 0.1) > size / 4)
    # Segments along one body, such as a tail's, are each close to the next.
    return bool(apart.any() and len(_linked_groups(~apart)) > 1)


def _with_lone_points_parted(raw: RawTracks, poses: Floats, keys: list[str]) -> RawTracks:
    """Points that all move apart are animals. If only some do, the user must say which are the animal."""
    anatomical = [is_body_part(key) for key in keys]
    if all(anatomical):
        return raw
    distances = _distances(poses)
    usual = quantile_of_known(distances)
    far = quantile_of_known(distances, 0.95)
    # The jitter is from one frame to the next. The samples of a long recording are too far apart to show it.
    following = _distances(_sample_of_poses(raw, start=1))
    jitter = quantile_of_known(np.abs(following - distances[: len(following)])) if len(following) else far
    near = quantile_of_known(distances, 0.05)
    # A hunter that closes in is near for less of the time than a bent body is.
    stretched = (far > _MOST_STRETCH * usual) | ((far > 1.35 * usual) & (far > 3 * near))
    seen = np.flatnonzero(np.isfinite(poses[..., 0]).any(axis=0))

    def parted_by(suspect: Bools) -> list[Ints]:
        apart = suspect & (far - usual > 5 * jitter)
        return [seen[group] for group in _linked_groups(~apart[np.ix_(seen, seen)])]

    # A snout and an ear can double their distance, but they stay together wherever the animal goes.
    travel = np.linalg.norm(quantile_of_known(poses, 0.95) - quantile_of_known(poses, 0.05), axis=-1)
    travel = np.fmax.reduce(travel)
    if not any(anatomical) and len(parted_by(stretched & (far > travel / 8))) == len(seen) > 1:
        return _split(raw, [(name, "centroid") for name in raw.keypoints])
    groups = parted_by(stretched)
    if len(groups) < 2 and not any(anatomical):
        # In a short clip, two animals that are far apart hardly change their distance. That is too little to
        # part them, but enough to say so. A body is at its full length at the start, before it escapes.
        longest = np.fmax(usual, quantile_of_known(distances[: len(poses) // 10 + 1]))
        groups = parted_by((far > _DOUBTFUL_STRETCH * longest) & (far > travel / 2))
    if len(groups) < 2:
        return raw
    bodies = "; ".join(listing([raw.keypoints[index] for index in group], 4) for group in groups[:6])
    return raw.noting(
        f"These points may not be one body: {bodies}. If so, name the animal's with `head` and `tail`, or "
        "`centre`. Points named like animal1 and animal2 are read as an animal each."
    )


def _linked_groups(linked: Bools) -> list[list[int]]:
    """The connected components of a symmetric matrix.

    Each product links the points that have a neighbour in common, until nothing changes.
    """
    while not np.array_equal(wider := linked @ linked, linked):
        linked = wider | linked
    return [list(group) for group in dict.fromkeys(tuple(np.flatnonzero(row).tolist()) for row in linked)]


def _split(raw: RawTracks, pairs: list[tuple[str, str]]) -> RawTracks:
    """With the one individual's keypoints shared out. `pairs` has (animal, keypoint) for each."""
    animals, parts = (list(dict.fromkeys(side)) for side in zip(*pairs, strict=True))
    order = np.array([[pairs.index((animal, part)) for part in parts] for animal in animals])
    return replace(
        raw,
        positions=raw.positions[:, 0, order],
        individuals=animals,
        keypoints=parts,
        confidence=None if raw.confidence is None else raw.confidence[:, 0, order],
        heading_rad=None,
    ).noting(f"The points were taken for {len(animals)} animals, and not for one body: {listing(animals)}.")
