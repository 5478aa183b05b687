"""Exposures: from a scene, or from a user's own time series of stimuli."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from escapekit.core.arrays import Bools, Floats, Ints
from escapekit.core.errors import InputError
from escapekit.core.parallel import stream_parallel
from escapekit.decisions.chances import Exposure
from escapekit.vision.retina import EYE_X, TRANSLATION
from escapekit.vision.scene import Scene
from escapekit.vision.sight import Sight, offsets_of, see

MOST_ROWS = 100_000_000
MOST_PAIRS = 500_000_000


def expose(scene: Scene, start: int, stop: int, jobs: int | None = 1) -> Exposure:
    """Every animal's frames `start:stop`, with the stimuli kept in single precision."""
    poses, sights, pairs = scene.poses(start, stop), [], 0

    def compact(viewer: int) -> Sight:
        sight = see(poses, viewer, scene.optics)
        narrow: Any = sight.neighbours.astype(np.int32), sight.stimuli[: TRANSLATION + 1].astype(np.float32)
        return Sight(sight.offsets, *narrow)

    viewers = range(poses.shape[2])
    for sight in (
        map(compact, viewers) if jobs == 1 else stream_parallel(compact, viewers, jobs=jobs, label="Seeing")
    ):
        sights.append(sight)
        pairs += len(sight.neighbours)
        require_room(0, pairs)
    present = ~np.isnan(poses[:, EYE_X].T)
    followed = present[:, 1:] & present[:, :-1]
    starts = np.arange(followed.size) % (stop - start) == 0
    return Exposure(Sight.joined(sights), ages(followed.ravel(), starts), scene.optics.interval_s)


def require_room(rows: int, pairs: int) -> None:
    if rows > MOST_ROWS or pairs > MOST_PAIRS:
        raise InputError(
            f"The events are too large to fit: the limits are {MOST_ROWS:,} frames of single animals and "
            f"{MOST_PAIRS:,} sightings. Give at_risk_from_s and at_risk_until_s, or a lower --rate."
        )


def joined(parts: Sequence[Exposure]) -> Exposure:
    age = np.concatenate([part.age for part in parts])
    return Exposure(Sight.joined([part.sight for part in parts]), age, parts[0].interval_s)


def ages(followed: Bools, starts: Bools) -> Ints:
    """For how many rows each has been `followed` without a break or a new start."""
    rows = np.arange(len(followed))
    return np.asarray(rows - np.maximum.accumulate(np.where(followed, np.where(starts, rows - 1, -1), rows)))


def sight_of(rows: Ints, neighbours: Ints, stimuli: Floats, length: int) -> Sight:
    """From pairs in any order. The stimuli of pairs with the same row and neighbour are added."""
    width = int(neighbours.max(initial=0)) + 1
    keys, places = np.unique(rows * width + neighbours, return_inverse=True)
    sums = np.array([np.bincount(places, stimulus, len(keys)) for stimulus in stimuli], dtype=float)
    return Sight(offsets_of(np.bincount(keys // width, minlength=length)), keys % width, sums)


def delayed(exposure: Exposure, delay_s: float) -> Exposure:
    """Each neighbour's stimuli as they were earlier, linearly between frames, with 0 for unseen."""
    whole, share = divmod(round(delay_s / (exposure.interval_s or 1), 4), 1)
    shares = {lag: weight for lag, weight in ((int(whole), 1 - share), (int(whole) + 1, share)) if weight}
    sight, age = exposure.sight, np.maximum(exposure.age - max(shares), 0)
    rows = np.concatenate([sight.rows + lag for lag in shares])
    stimuli = np.concatenate([weight * sight.stimuli for weight in shares.values()], axis=1)
    keep = np.append(age > 0, np.zeros(max(shares), dtype=bool))[rows]
    neighbours = np.tile(sight.neighbours, len(shares))
    return Exposure(
        sight_of(rows[keep], neighbours[keep], stimuli[:, keep], len(sight)), age, exposure.interval_s
    )
