"""From the user's table, and any tracks that it leads to, to a study.

A table of responses says only who fled when, so the stimuli are reconstructed from the tracks. A table of
stimuli holds them already. Both end as a `DecisionStudy`, and nothing later needs to know which it was. A
setting comes from the options, or else from a column of the table, or else from the defaults.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, cast

import pandas as pd

from escapekit.core.arrays import Floats
from escapekit.core.errors import InputError, listing, require_range
from escapekit.core.options import one_or_many
from escapekit.core.parallel import map_parallel
from escapekit.decisions.animals import NOMINAL_LENGTH_M, USUAL_FLIGHT_S, FittedAnimals
from escapekit.decisions.api.choosing import ChosenModels
from escapekit.decisions.exposure import DISTANCE, FLEEING
from escapekit.decisions.onsets import USUAL_REFINE_S
from escapekit.decisions.options import DecisionOptions
from escapekit.decisions.periods import require_families, with_animals, with_unlisted
from escapekit.decisions.read.boris import on_the_tracks_clocks
from escapekit.decisions.read.columns import track_columns, unused_columns
from escapekit.decisions.read.responses import Responses, responses_of
from escapekit.decisions.read.stimuli import is_stimulus_table, study_of_stimuli
from escapekit.decisions.rules.contagion import ContagionModel
from escapekit.decisions.study import DecisionStudy
from escapekit.decisions.tracked import Handling, study_of_tracks
from escapekit.tables.table import Table
from escapekit.tracks.api.reading import TrackSource, read_tracks, split_options
from escapekit.tracks.api.tracked import track_among
from escapekit.tracks.cleaning import CleanTracks, clean
from escapekit.tracks.options import CameraOptions, TrackOptions
from escapekit.tracks.report.notes import distinct_notes
from escapekit.tracks.tracks import Tracks
from escapekit.vision.options import SightOptions
from escapekit.vision.sensing import Sensing

# Rates that were worked out from the files' times differ in their last digits.
_SAME_RATE = 1e-5
_ONLY_FOR_TRACKS = ("tracks", "refine_s", "arena_m2", "aggressors", "threat_at")
_FOR_ANY_TABLE = ("sensing", "columns", "sheet", "loom_threshold_deg_s")


@dataclass(frozen=True, kw_only=True, eq=False)
class PreparedStudy:
    """A study, with how it was made."""

    study: DecisionStudy
    sensing: Sensing
    flight_s: float
    refine_s: float = 0.0
    animals: FittedAnimals | None = None
    """None if the user supplied the stimuli."""
    movements: Mapping[int, Floats] = field(default_factory=dict)
    files: Sequence[Path]
    notes: Sequence[str]


def prepare(table: Table, options: DecisionOptions, chosen: ChosenModels) -> PreparedStudy:
    """The study of a table of responses or of stimuli, with all that these models read."""
    own_columns = chosen.columns
    if is_stimulus_table(table):
        return _from_stimuli(table, options, own_columns)
    responses = responses_of(table, options, own_columns)
    how = replace(
        handling_of(responses, options),
        traits=[name for name in own_columns if name in table],
        all_inputs=any(
            {DISTANCE, FLEEING} & set(model.needs) and not isinstance(model, ContagionModel)
            for model in chosen.models
        ),
    )
    recordings, rows, notes = read_recordings(responses, options)
    require_families(rows, responses.name)
    files = [Path(file) for one in recordings.values() for file in one.tracks.origin.files]
    if not all(one.tracks.scaled for one in recordings.values()):
        notes.append(
            f"The tracks have no scale, so distances and speeds are those of animals {NOMINAL_LENGTH_M:g} m "
            "long. Give `px_per_mm` for real ones. The ranking does not depend on it."
        )
    tracked = study_of_tracks(responses.name, rows, recordings, how, options.jobs)
    lengths = responses.rows["body_length_mm"]
    only_length = float(lengths.max()) if lengths.nunique() == 1 else None
    return PreparedStudy(
        study=tracked.study,
        sensing=replace(tracked.sensing, body_length_mm=how.sensing.body_length_mm or only_length),
        flight_s=tracked.animals.flight_s,
        refine_s=how.refine_s,
        animals=tracked.animals,
        movements=tracked.movements,
        files=[*responses.files, *files],
        notes=[*tracked.notes, *responses.notes, *distinct_notes(tracked.scene_notes), *notes],
    )


def handling_of(responses: Responses, options: DecisionOptions) -> Handling:
    """The sensing and other settings that the options give, or else the table's columns."""
    stated = dict(responses.settings)
    refine_s = stated.pop("refine_s", USUAL_REFINE_S)
    flight_s = stated.pop("flight_s", None)
    how = Handling(
        sensing=options.sensing_over(Sensing(**stated)),
        refine_s=refine_s if options.refine_s is None else options.refine_s,
        flight_s=options.flight_s or flight_s,
        windows_only=options.likelihood == "window-mean",
    )
    require_range("refine_s", how.refine_s, 0, 60)
    require_range("flight_s", how.flight_s or 0, 0, 600)
    return how


def read_recordings(
    responses: Responses, options: DecisionOptions
) -> tuple[dict[str, CleanTracks], pd.DataFrame, list[str]]:
    """The cleaned tracks at one frame rate, a row for each animal with its index `animal`, and notes."""
    # The sheet is the table's, as are most names of columns.
    asked = options.keywords(TrackOptions) | {"sheet": None, "columns": track_columns(options.columns)}
    given: dict[str, Any] = {name: value for name, value in asked.items() if value is not None}
    usual_camera, cleaning = split_options(given)

    def camera_of(name: str) -> CameraOptions:
        stated = responses.cameras.get(name)
        return split_options({**stated, **given})[0] if stated else usual_camera

    tracked, names, left_out = track_among(responses.sources, camera_of, options.jobs)
    listed = responses.rows[responses.rows["recording"].isin(names)]
    if left_out and listed.empty:
        raise InputError(f"{responses.name} has rows only for videos that cannot be used. {left_out[0]}")

    def read(name: str) -> Tracks:
        if name in tracked:
            return tracked.pop(name)
        return read_tracks(cast(TrackSource, responses.sources[name]), **vars(camera_of(name)))

    tracks = dict(
        zip(names, map_parallel(read, names, jobs=options.jobs, label="Reading the tracks"), strict=True)
    )
    fastest = max(one.rate for one in tracks.values())
    tracks = {
        name: replace(one, fps=fastest) if one.rate > fastest * (1 - _SAME_RATE) else one
        for name, one in tracks.items()
    }
    rates = sorted({one.rate for one in tracks.values()})
    cleaning = replace(cleaning, resample_fps=options.rate_hz or fastest)
    timed, changes = on_the_tracks_clocks(listed.reset_index(drop=True), tracks)
    # Each recording is let go as it is cleaned, so that they are not all held twice.
    cleaned = map_parallel(
        lambda name: clean(tracks.pop(name), cleaning), names, jobs=options.jobs, label="Cleaning the tracks"
    )
    recordings = dict(zip(names, cleaned, strict=True))
    notes = left_out + distinct_notes([note for one in cleaned for note in one.notes])
    if rates != [cleaning.resample_fps]:
        notes.append(
            f"Tracks at {listing([f'{rate:g}' for rate in rates])} fps were resampled to "
            f"{cleaning.resample_fps:g}."
        )
    notes += changes
    rows = with_unlisted(with_animals(timed, recordings, responses.name), recordings)
    rows["aggressor"] |= rows["individual"].isin(_aggressors(options, recordings))
    rows["aggressor"] |= responses.complete & ~rows["listed"]
    if options.threat_at:
        rows = rows.fillna(dict(zip(("threat_x", "threat_y"), options.threat_at, strict=True)))
    return recordings, rows, notes


def _aggressors(options: DecisionOptions, recordings: Mapping[str, CleanTracks]) -> list[str]:
    """The names that the user gave. One that no recording has is more likely a slip than an absent threat."""
    aggressors = [str(name) for name in one_or_many(options.aggressors)]
    everyone = {name for one in recordings.values() for name in one.tracks.individuals}
    if unknown := [name for name in aggressors if name not in everyone]:
        raise InputError(
            f"No recording has the aggressor {listing(unknown)}. They have {listing(sorted(everyone))}."
        )
    return aggressors


def _from_stimuli(table: Table, options: DecisionOptions, own_columns: Sequence[str]) -> PreparedStudy:
    """The study of a table of stimuli, with notes on the columns and options that had no effect."""
    sensing = options.sensing_over(Sensing())
    flight_s = options.flight_s or USUAL_FLIGHT_S
    read = study_of_stimuli(table, own_columns, sensing.delay_s, flight_s)
    notes = list(read.notes)
    if unused := unused_columns(table, own_columns, options.columns):
        notes.append(
            f"No model reads the columns {listing(unused, 30)}. To use one, give its meaning with "
            "`columns`, or make it an argument of your own rule."
        )
    about_tracks = [
        *_ONLY_FOR_TRACKS,
        *(name for name in options.keywords(SightOptions) if name not in _FOR_ANY_TABLE),
    ]
    defaults = DecisionOptions()
    if ignored := [
        f"`{name}`" for name in about_tracks if getattr(options, name) is not getattr(defaults, name)
    ]:
        notes.append(
            f"{table.name} holds the stimuli themselves, so {listing(ignored)} had no effect on the fits."
        )
    return PreparedStudy(
        study=read.study,
        sensing=sensing if read.study.exposure.interval_s else replace(sensing, delay_s=0.0),
        flight_s=flight_s,
        files=[table.path] if table.path else [],
        notes=notes,
    )
