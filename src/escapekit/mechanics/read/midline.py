"""A tracked midline as a recording of the model's two bends."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from escapekit.core.errors import InputError, counted, listing
from escapekit.mechanics.recording import Recording, from_midline
from escapekit.tracks.api.reading import TrackSource, clean_tracks

_FEWEST_POINTS = 4


def read_midline(
    source: TrackSource, individual: str | None, options: Mapping[str, Any]
) -> tuple[Recording, str, list[Path], list[str]]:
    """The recording, its name, its files, and notes."""
    cleaned = clean_tracks(source, **options)
    tracks = cleaned.tracks
    line = cleaned.body.midline
    name = tracks.origin.name
    if len(line) < _FEWEST_POINTS:
        raise InputError(
            f"Two bends need a midline of at least {_FEWEST_POINTS} keypoints. Name them from snout to tail "
            f"with `midline`. {name} has {listing(tracks.keypoints, most=20)}."
        )
    if individual is None and len(tracks.individuals) > 1:
        raise InputError(f"{name} has the animals {listing(tracks.individuals)}. Choose with `individual`.")
    points = tracks.positions[:, 0 if individual is None else tracks.individual(individual), line]
    # Trackers may put all the points of a lost animal in one place.
    seen = np.ptp(points, axis=1).sum(axis=1) > 0
    notes = [
        # Positions come out in body lengths, whatever the scale.
        *(note for note in tracks.origin.notes if not note.startswith("Scale")),
        f"The midline is {', '.join(tracks.keypoints[point] for point in line)}, from snout to tail. "
        "The links are its thirds, and the measured rotation is that of the middle one.",
    ]
    if not seen.all():
        notes.append(f"Left out {counted(int((~seen).sum()), 'frame')} in which part of the midline is lost.")
    files = [Path(file) for file in tracks.origin.files]
    return from_midline(tracks.time_s[seen], points[seen]), name, files, notes
