"""From responses and their tracks to a study."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, cast

import numpy as np
import pandas as pd

from escapekit.core.arrays import Floats
from escapekit.core.errors import InputError, counted, listing
from escapekit.core.parallel import map_parallel, stream_parallel
from escapekit.decisions.around_onset import AFTER_S, BEFORE_S, around_onset, movement
from escapekit.decisions.chances import Exposure
from escapekit.decisions.exposure import expose, joined, require_room
from escapekit.decisions.models import MEMORY_S
from escapekit.decisions.read.responses import Responses
from escapekit.decisions.spells import require_families, shared_time, spells_of, with_animals, with_unlisted
from escapekit.decisions.study import ONE_FAMILY, WINDOW_MARGIN_S, Study
from escapekit.tracks import series
from escapekit.tracks.api.reading import TrackSource, read_tracks, split_options
from escapekit.tracks.cleaning import CleanTracks, clean
from escapekit.tracks.tracks import Tracks
from escapekit.vision.report import distinct_notes
from escapekit.vision.scene import Scene
from escapekit.vision.sensing import Sensing

_SAME_RATE = 1e-5


@dataclass(frozen=True, kw_only=True)
class Handling:
    """How the recordings are turned into stimuli and onsets."""

    sensing: Sensing
    own_lengths: bool
    """Whether the table's body lengths are used."""
    refine_s: float
    rate_hz: float | None
    aggressors: Collection[str]
    windows_only: bool
    """Whether only the paper's windows are needed, and not all the time at risk."""


@dataclass(frozen=True, kw_only=True, eq=False)
class Prepared:
    study: Study
    sensing: Sensing
    around_onset: pd.DataFrame
    files: Sequence[Path]
    notes: Sequence[str]


@dataclass(frozen=True, eq=False)
class _Recorded:
    exposures: list[Exposure]
    spells: pd.DataFrame
    movements: list[Floats]
    sensing: Sensing
    notes: list[str]


def study_of_tracks(
    responses: Responses, how: Handling, options: Mapping[str, Any], jobs: int | None
) -> Prepared:
    def read(name: str) -> Tracks:
        given = {key: value for key, value in options.items() if value is not None}
        camera = split_options({**responses.cameras.get(name, {}), **given})[0]
        return read_tracks(cast(TrackSource, responses.sources[name]), **vars(camera))

    names = list(responses.sources)
    tracks = dict(zip(names, map_parallel(read, names, jobs=jobs, label="Reading the tracks"), strict=True))
    # Rates that were worked out from the files' times differ in their last digits.
    fastest = max(recording.rate for recording in tracks.values())
    tracks = {
        name: replace(one, fps=fastest) if one.rate > fastest * (1 - _SAME_RATE) else one
        for name, one in tracks.items()
    }
    rates = sorted({recording.rate for recording in tracks.values()})
    cleaning = replace(
        split_options(options)[1], resample_fps=rates[-1] if how.rate_hz is None else how.rate_hz
    )
    everyone = {name for recording in tracks.values() for name in recording.individuals}
    if unknown := [name for name in how.aggressors if name not in everyone]:
        raise InputError(
            f"No recording has the aggressor {listing(unknown)}. They have {listing(sorted(everyone))}."
        )
    rows = dict(list(responses.rows.groupby("recording")))
    by_family = bool((responses.rows["family"] != ONE_FAMILY).any())

    def record(name: str) -> _Recorded:
        cleaned = clean(tracks[name], cleaning)
        listed = with_animals(rows.get(name, responses.rows[:0]), cleaned.tracks, responses.name)
        everybody = with_unlisted(listed, cleaned, name, by_family)
        everybody["aggressor"] |= everybody["individual"].isin(how.aggressors)
        everybody["aggressor"] |= responses.complete & ~everybody["listed"]
        require_families(everybody, responses.name)
        return _record(everybody, cleaned, how, responses.name, jobs if len(names) == 1 else 1)

    parts, frames, pairs = [], 0, 0
    for part in stream_parallel(record, names, jobs=jobs, label="Seeing what the animals saw"):
        part.spells["origin"] += frames
        frames += sum(len(exposure.sight) for exposure in part.exposures)
        pairs += sum(len(exposure.sight.neighbours) for exposure in part.exposures)
        require_room(frames, pairs)
        parts.append(part)
    spells = pd.concat([part.spells for part in parts], ignore_index=True)
    if not spells["responded"].any():
        raise InputError(f"{responses.name} has no responders: no animal but an aggressor has an onset.")
    study = Study(
        name=responses.name, exposure=joined([one for part in parts for one in part.exposures]), spells=spells
    )
    moved = (one for part in parts for one in part.movements)
    movements = dict(zip(np.flatnonzero(spells["responded"]).tolist(), moved, strict=True))
    notes = distinct_notes([note for part in parts for note in part.notes])
    if len(rates) > 1 or cleaning.resample_fps != rates[0]:
        notes.append(
            f"Tracks at {listing([f'{rate:g}' for rate in rates])} fps were resampled to "
            f"{cleaning.resample_fps:g}."
        )
    return Prepared(
        study=study,
        sensing=replace(
            parts[0].sensing,
            body_length_mm=how.sensing.body_length_mm or _only(responses.rows["body_length_mm"]),
        ),
        around_onset=around_onset(study, movements, how.sensing.delay_s),
        files=[*responses.files, *(Path(file) for one in tracks.values() for file in one.origin.files)],
        notes=[*responses.notes, *notes, *_notes_on(spells, how.refine_s, study.exposure.interval_s or 0)],
    )


def _only(values: "pd.Series[float]") -> float | None:
    return float(values.max()) if values.nunique() == 1 else None


def _record(
    rows: pd.DataFrame, cleaned: CleanTracks, how: Handling, table: str, jobs: int | None
) -> _Recorded:
    lengths = rows.groupby("animal")["body_length_mm"].first().reindex(range(len(cleaned.tracks.individuals)))
    scene = Scene(
        cleaned,
        how.sensing,
        causal=True,
        lengths_mm=lengths.to_numpy(dtype=float) if how.own_lengths else None,
    )
    spells = spells_of(rows, cleaned, how.refine_s, table).reset_index(drop=True)
    shared = [] if how.windows_only else shared_time(spells, cleaned.tracks.origin.name, table)
    exposures, placed = _expose(scene, spells, how.windows_only, jobs)
    spells = spells.assign(**placed, animals_present=_present(scene, spells))
    aggressors = rows[rows["aggressor"]].groupby("event")["animal"].unique()
    paths = {event: cleaned.centre[:, animals] for event, animals in aggressors.items()}
    movements = [
        movement(
            cleaned.centre[:, animal],
            paths.get(event, cleaned.centre[:, :0]),
            scene.lengths[animal],
            onset,
            1 / cleaned.tracks.rate,
        )
        for event, animal, onset in spells.loc[spells["responded"], ["event", "animal", "last"]].itertuples(
            index=False
        )
    ]
    return _Recorded(exposures, spells, movements, scene.sensing, [*cleaned.notes, *scene.notes, *shared])


def _expose(
    scene: Scene, spells: pd.DataFrame, windows_only: bool, jobs: int | None
) -> tuple[list[Exposure], Mapping[str, Any]]:
    """The stretches of the recording that the events need, and where each spell is in them."""
    fps, needed = scene.tracks.rate, np.zeros(len(scene), dtype=bool)
    first, last = spells["first"], spells["last"]
    events = pd.DataFrame({"first": first, "last": last, "onset": last.where(spells["responded"])}).groupby(
        spells["event"]
    )
    start, stop = events["first"].transform("min"), events["last"].transform("max")
    if windows_only:
        start = events["onset"].transform("min").fillna(start)
        stop = (events["onset"].transform("max") + WINDOW_MARGIN_S * fps).fillna(start)
    before, after = max(BEFORE_S, WINDOW_MARGIN_S) + MEMORY_S, AFTER_S + scene.sensing.delay_s
    starts = np.clip(start.to_numpy() - before * fps - 2, 0, len(scene) - 1).astype(np.int64)
    stops = np.clip(stop.to_numpy() + after * fps + 2, starts + 1, len(scene)).astype(np.int64)
    for span in set(zip(starts, stops, strict=True)):
        needed[slice(*span)] = True
    stretches, animals = series.stretches(needed), len(scene.tracks.individuals)
    require_room(int(needed.sum()) * animals, 0)
    place = np.searchsorted(stretches[:, 0], starts, side="right") - 1
    (begin, end), earlier = stretches[place].T, np.cumsum(np.append(0, np.diff(stretches)))[place] * animals
    placed = {
        "origin": earlier + spells["animal"] * (end - begin) - begin,
        "known_from": begin,
        "known_to": end - 1,
    }
    return [expose(scene, first, stop, jobs) for first, stop in stretches.tolist()], placed


def _present(scene: Scene, spells: pd.DataFrame) -> Floats:
    """The mean number of animals from a second before the event's first response to each spell's end."""
    totals = np.append(0, np.cumsum(scene.present.sum(axis=1)))
    onset = spells["last"].where(spells["responded"]).groupby(spells["event"]).transform("min")
    stop = spells["last"].clip(0).to_numpy() + 1
    start = (
        (onset - WINDOW_MARGIN_S * scene.tracks.rate)
        .fillna(spells["first"])
        .clip(0, stop - 1)
        .to_numpy(np.int64)
    )
    return np.asarray((totals[stop] - totals[start]) / (stop - start))


def _notes_on(spells: pd.DataFrame, refine_s: float, interval_s: float) -> list[str]:
    fled, notes = spells[spells["responded"]], []
    if unlisted := np.count_nonzero(~spells["listed"].astype(bool)):
        notes.append(
            f"Tracked animals that an event does not list count as non-responders ({unlisted:,} in all)."
        )
    if later := spells["later_responses"].sum():
        notes.append(
            "An animal is at risk until it first responds, which leaves out "
            f"{counted(later, 'later response')}."
        )
    if late := spells["too_late"].sum():
        notes.append(f"Left out {counted(late, 'response')} made after at_risk_until_s.")
    if refine_s:
        shifts = (fled["scored_onset_s"] - fled["onset_s"]).loc[lambda shift: shift > 0.51 * interval_s]
        moved = (
            f"Moved {len(shifts):,} of {counted(len(fled), 'onset')} back to the start of the burst of speed"
        )
        notes += (
            [f"{moved}, by {1000 * shifts.median():.0f} ms at the median (--refine)."] if len(shifts) else []
        )
        if quiet := np.count_nonzero(~fled["burst"]):
            notes.append(
                f"The tracks show no clear burst of speed at {quiet:,} of {counted(len(fled), 'onset')}, "
                "which stay as scored. If those are late, the animal's own flight may pass for its cause."
            )
    return notes
