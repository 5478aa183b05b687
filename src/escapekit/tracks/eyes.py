"""A head for animals whose foremost keypoints are their two eyes."""

import re
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from escapekit.core.arrays import Floats
from escapekit.tracks.body import (
    HEADS,
    MID_EYES,
    PAIRED,
    first_named,
    lengths,
    typical_poses,
)
from escapekit.tracks.series import quantile_of_known
from escapekit.tracks.tracks import Tracks

_EYE = re.compile(r"(?i:eye)|^[LR]E$")


def with_mid_eyes(tracks: Tracks) -> Tracks:
    """With the point between the eyes as a first keypoint, if nothing else can be the head."""
    eyes = [point for point, name in enumerate(tracks.keypoints) if _EYE.search(name)]
    # Claws and feelers may reach beyond the head.
    trunk = [n for n, name in enumerate(tracks.keypoints) if n not in eyes and not PAIRED.search(name)]
    if len(eyes) != 2 or not trunk or first_named(tracks, HEADS) is not None:
        return tracks
    poses = typical_poses(tracks).reshape(-1, len(tracks.keypoints), 2)
    others = poses[:, trunk]
    from_the_eyes = lengths(others - poses[:, eyes].mean(axis=1, keepdims=True))
    distances = np.nan_to_num(quantile_of_known(from_the_eyes))
    from_the_back = quantile_of_known(lengths(others - others[:, [distances.argmax()]]))
    if not distances.any() or (from_the_back > distances.max()).any():
        return tracks

    def with_first(values: Floats, combine: Callable[..., Floats]) -> Floats:
        return np.insert(values, 0, combine(values[:, :, eyes], axis=2), axis=2)

    return replace(
        tracks,
        keypoints=(MID_EYES, *tracks.keypoints),
        positions=with_first(tracks.positions, np.mean),
        height=None if tracks.height is None else with_first(tracks.height, np.mean),
        confidence=None if tracks.confidence is None else with_first(tracks.confidence, np.min),
    )
