"""One animal's midline from a tracker's output, and the times of its escape."""

from typing import Any

import numpy as np
import pandas as pd

from escapekit.core.errors import InputError, listing
from escapekit.escapes.api.escapes import find_escapes
from escapekit.mechanics.c_start import OWN_STRETCH
from escapekit.mechanics.links import TrackedLinks, from_midline
from escapekit.mechanics.options import PredictOptions
from escapekit.tracks.api.reading import clean_tracks
from escapekit.tracks.options import CameraOptions, TrackOptions
from escapekit.tracks.tracks import Tracks

_FEWEST_POINTS = 4


def read_links(tracks: Tracks, options: PredictOptions) -> tuple[TrackedLinks, list[str]]:
    """The links of the chosen animal through the whole clip, and notes."""
    cleaned = clean_tracks(tracks, **_cleaning(options))
    tracks = cleaned.tracks
    name = tracks.origin.name
    line = list(cleaned.body.midline)
    if len(line) < _FEWEST_POINTS:
        raise InputError(
            f"Two bends need a midline of at least {_FEWEST_POINTS} keypoints. Name them from snout to tail "
            f"with `midline`. {name} has {listing(tracks.keypoints, most=20)}."
        )
    animal = _animal(tracks, options.individual)
    points = tracks.positions[:, animal, line]
    if tracks.height is not None:
        points = np.dstack([points, tracks.height[:, animal, line]])
    keypoints = [tracks.keypoints[point] for point in line]
    observed = cleaned.observed[:, animal, line]
    notes = [
        f"The midline is {', '.join(keypoints)}. It is taken as the whole body, and cut into thirds.",
        # Positions come out in body lengths, whatever the scale.
        *(note for note in tracks.origin.notes if not note.startswith("Scale")),
    ]
    return from_midline(name, keypoints, tracks.time_s, tracks.rate, points, observed), notes


def read_escapes(tracks: Tracks, options: PredictOptions) -> pd.DataFrame:
    """The chosen animal's rows of escapes.csv, of which the first has both stages measured."""
    found = find_escapes(tracks, every=True, stimulus_s=options.stimulus_s, jobs=1, **_cleaning(options))
    escapes = found.trials
    statuses = found.clips
    if len(tracks.individuals) > 1:
        individual = tracks.individuals[_animal(tracks, options.individual)]
        escapes = escapes[escapes["individual"] == individual] if len(escapes) else escapes
        statuses = statuses[statuses["individual"] == individual]
    name = tracks.origin.name
    if escapes.empty:
        why = "; ".join(filter(None, statuses[["status", "reason"]].to_numpy()[:1].flat))
        raise InputError(
            f"{name}: no escape was found ({why or 'the animal is taken for the threat'}). {OWN_STRETCH}"
        )
    # A column that is blank for every escape may be left out.
    escapes = escapes.reindex(columns=["onset_s", "stage1_s", "stage2_s", "turn_stage2_deg", "flags"])
    first = escapes.iloc[0]
    if not (first["stage1_s"] > 0 and first["stage2_s"] > 0):
        raise InputError(
            f"{name}: the stages of the escape at {first['onset_s']:.6g} s could not be measured "
            f"({first['flags'] or 'the body was not seen to bend and swing back'}), so there is no C-start. "
            + OWN_STRETCH
        )
    return escapes


def _animal(tracks: Tracks, individual: str | None) -> int:
    """The chosen animal's index."""
    if individual is not None:
        return tracks.individual(individual)
    if len(tracks.individuals) > 1:
        raise InputError(
            f"{tracks.origin.name} has the animals {listing(tracks.individuals)}. Choose with `individual`."
        )
    return 0


def _cleaning(options: PredictOptions) -> dict[str, Any]:
    """The options of tracks that remain once they have been read."""
    camera = options.keywords(CameraOptions)
    return {name: value for name, value in options.keywords(TrackOptions).items() if name not in camera}
