"""The little of an escape that is kept for drawing it, so that a batch never holds all of its tracks."""

from dataclasses import dataclass

import numpy as np

from escapekit.core.arrays import Complexes, Floats
from escapekit.escapes.animal import Animal
from escapekit.escapes.encounter import Encounter
from escapekit.escapes.escape import Escape

_MOST_POINTS = 72


@dataclass(frozen=True, kw_only=True, eq=False)
class Sketch:
    """Positions are x + iy from the centre at the onset, turned so that any heading then is up."""

    path: Complexes
    poses: Complexes
    """At the onset and at the end of each stage."""
    travel: Complexes
    threat: complex
    threat_velocity: complex
    time_s: Floats
    """From the onset."""
    turning: Floats
    marks_s: Floats
    """The times of the poses."""


def sketch_of(animal: Animal, escape: Escape, encounter: Encounter | None) -> Sketch:
    """The escape from just before its onset until just after its direction of travel is taken."""
    onset = escape.burst.onset
    before = escape.heading_before
    rotation = 1 if np.isnan(before) else np.exp(1j * (np.pi / 2 - before))

    def turned(vectors: Floats) -> Complexes:
        return np.asarray((vectors[..., 0] + 1j * vectors[..., 1]) * rotation)

    stages = None if escape.turning.obstacle else escape.turning.stages
    marks = np.array([0, *dict.fromkeys(filter(None, (stages.first, stages.second) if stages else ()))])
    shown = min(len(escape.course) - 1, int(1.25 * max(escape.travel[1], marks[-1])) + 1)
    frames = np.arange(-min(onset, shown // 4 + 1), shown + 1)
    frames = frames[frames % (len(frames) // _MOST_POINTS + 1) == 0]
    earlier = (
        np.full(len(frames), np.nan) if animal.heading is None else animal.heading[onset + frames] - before
    )
    origin = animal.centre[onset]
    return Sketch(
        path=turned(animal.centre[onset + frames] - origin),
        poses=turned(animal.points[onset + marks] - origin),
        travel=turned(animal.centre[onset + np.array(escape.travel)] - origin),
        threat=complex(turned(encounter.offset) if encounter else np.nan),
        threat_velocity=complex(turned(encounter.velocity) if encounter else np.nan),
        time_s=frames / animal.fps,
        turning=np.where(frames < 0, earlier, escape.course[np.maximum(frames, 0)]),
        marks_s=marks / animal.fps,
    )
