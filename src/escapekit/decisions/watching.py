"""The exposure of tracked animals: what each saw, who was fleeing, and where any threat was."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from escapekit.core.arrays import Bools, Floats, Ints
from escapekit.core.parallel import stream_parallel
from escapekit.decisions.animals import metres_per_unit
from escapekit.decisions.exposure import DISTANCE, FLEEING, Exposure, Numbers, ages
from escapekit.vision import retina
from escapekit.vision.scene import Scene
from escapekit.vision.sight import Sight, see
from escapekit.vision.stimuli import STIMULI


@dataclass(frozen=True, kw_only=True, eq=False)
class Happenings:
    """What the table of responses says of each frame of a recording."""

    fleeing: Bools
    """Which (frame, animal) are seen fleeing, allowing for the delay."""
    needed_until: Ints
    """For each animal, the first frame from which its view is not needed."""
    aggressors: Bools | None = None
    """Which (frame, animal) are the threat. None if the study knows of no threat."""
    fixed_threat: Floats | None = None
    """Where a fixed threat is in each frame, or NaN: (frame, 2)."""


def fleeing_frames(scene: Scene, animals: Ints, onsets: Ints, flight_s: float) -> Bools:
    """Which (frame, animal) are seen fleeing: the delayed time is within `flight_s` after an onset."""
    fps = scene.tracks.rate
    start = np.floor(onsets + scene.sensing.delay_s * fps + 1e-6).astype(np.int64) + 1
    changes = np.zeros((len(scene) + 1, len(scene.tracks.individuals)), np.int16)
    np.add.at(changes, (start.clip(0, len(scene)), animals), 1)
    np.add.at(changes, ((start + max(1, round(flight_s * fps))).clip(0, len(scene)), animals), -1)
    return changes.cumsum(axis=0, dtype=np.int16)[:-1] > 0


def expose(
    scene: Scene, start: int, stop: int, known: Happenings, *, lean: bool = False, jobs: int | None = 1
) -> Iterator[Exposure]:
    """Each animal's frames `start:stop` in turn."""
    poses = scene.poses(start, stop)
    present = ~np.isnan(poses[:, retina.EYE_X])
    observed = scene.observed(start, stop)
    unit = metres_per_unit(scene)
    animals = poses.shape[2]
    fleeing = known.fleeing[start:stop].ravel()
    first_row = np.arange(stop - start) == 0

    def of_viewer(viewer: int) -> Exposure:
        frames = int(np.clip(known.needed_until[viewer] - start, 0, stop - start))
        sight = see(poses[: frames + 1], viewer, scene.optics)
        # Loom and translation need the frame before too.
        followed = present[1:, viewer] & present[:-1, viewer]
        followed[frames:] = False
        size, loom, translation = sight.stimuli[: retina.TRANSLATION + 1].astype(np.float32)
        exposure = Exposure(
            offsets=np.append(sight.offsets, np.full(stop - start - frames, sight.offsets[-1])),
            neighbours=sight.neighbours.astype(np.int16),
            inputs={
                **dict(zip(STIMULI, (size, loom, np.abs(translation)), strict=True)),
                DISTANCE: (unit * sight.stimuli[retina.DISTANCE]).astype(np.float32),
                FLEEING: fleeing[sight.rows * animals + sight.neighbours],
            },
            interval_s=scene.optics.interval_s,
            age=ages(followed, first_row),
            tracked=followed & observed[:, viewer],
            threat=_threat(poses[1:], viewer, sight, known, slice(start, stop), unit),
        )
        return exposure.lean() if lean else exposure

    if jobs == 1:
        return map(of_viewer, range(animals))
    return stream_parallel(of_viewer, range(animals), jobs=jobs, label="Seeing")


def _threat(
    poses: Floats, viewer: int, sight: Sight, known: Happenings, frames: slice, unit: float
) -> Numbers | None:
    """Rows of the distance to the nearest threat, and of the summed size and loom of those that are seen."""
    if known.aggressors is None or known.fixed_threat is None:
        return None
    aggressors = known.aggressors[frames]
    ever = np.flatnonzero(aggressors.any(axis=0))
    eyes = poses[:, : retina.EYE_Y + 1]
    tracked = np.where(aggressors[:, None, ever], eyes[:, :, ever], np.nan)
    offsets = (
        np.concatenate([tracked, known.fixed_threat[frames, :, None]], axis=2) - eyes[:, :, viewer, None]
    )
    distance = unit * np.fmin.reduce(np.hypot(offsets[:, 0], offsets[:, 1]), axis=1)
    rows = sight.rows
    seen = aggressors[rows, sight.neighbours]
    size, loom = (
        np.bincount(rows[seen], sight.stimuli[kind, seen], len(poses)) for kind in (retina.SIZE, retina.LOOM)
    )
    return np.array([distance, size, loom], dtype=np.float32)
