"""From a table of startles and its tracks to watched groups, and to the input of `compare_decisions`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from escapekit.cascades.observed.group import WatchedGroup, held
from escapekit.cascades.observed.sightlines import sightlines
from escapekit.cascades.options import ObserveOptions
from escapekit.core.arrays import Bools, Floats, Ints
from escapekit.core.errors import InputError, counted
from escapekit.core.parallel import map_parallel, random_stream
from escapekit.decisions.api.choosing import choose_models
from escapekit.decisions.api.preparing import handling_of, read_recordings
from escapekit.decisions.options import BorisOptions, DecisionOptions
from escapekit.decisions.read.columns import read_decision_table
from escapekit.decisions.read.responses import responses_of
from escapekit.decisions.read.stimuli import is_stimulus_table
from escapekit.inference.ranking import FEWEST_RESAMPLES
from escapekit.tracks.cleaning import CleanTracks
from escapekit.tracks.options import CameraOptions
from escapekit.tracks.tracks import Tracks
from escapekit.vision.scene import Scene
from escapekit.vision.sensing import Sensing

MOST_ANIMAL_FRAMES = 300_000
"""Decision rules need every animal's view in every frame, so they are fitted to a sample beyond this."""
_STRETCH_S = 8.0


@dataclass(frozen=True, eq=False)
class Watched:
    """All the recordings."""

    groups: Sequence[WatchedGroup]
    steering: Floats
    """The sums of `sightlines.steering_bias`."""
    files: Sequence[Path]
    notes: Sequence[str]
    rows: Sequence[pd.DataFrame]
    """Each group's rows of the table."""
    tracks: Sequence[Tracks]
    stated: Mapping[str, Any]
    """What the table says of the sensing."""


def watch(options: ObserveOptions) -> Watched:
    """Read the startles and the tracks, just as `compare_decisions` does."""
    own_columns = choose_models(options.models).columns
    table = read_decision_table(options.startles, options.columns or {}, options.sheet, own_columns)
    if is_stimulus_table(table):
        raise InputError(
            f"{table.name} is a table of stimuli. Give the startles, as file, individual and onset_s."
        )
    responses = responses_of(table, options, own_columns)
    recordings, rows, reading_notes = read_recordings(responses, options)
    rows["unwatched"] = rows["aggressor"] | rows["excluded"]
    startles = rows[rows["onset_s"].notna() & ~rows["unwatched"]]
    if startles.empty:
        raise InputError(f"{table.name} has no startles: no animal but an aggressor has an onset.")
    # Results name each recording as the table does, so that the two can be joined.
    written = dict(zip(table.rows, table.labels("file"), strict=True)) if "file" in table else {}
    labels = {
        name: written[row] for name, row in startles[["recording", "row"]].to_numpy() if written.get(row)
    }
    # Raw positions show who was in sight best, and a delay would only blur who was where.
    sensing = replace(handling_of(responses, options).sensing, smooth_s=0.0, delay_s=0.0)
    own = {name: rows[rows["recording"] == name] for name in recordings}

    def group(name: str) -> tuple[WatchedGroup, Floats]:
        return _group(
            labels.get(name, name), own[name], recordings[name], sensing, options.arena_m2, table.name
        )

    made = map_parallel(group, list(own), jobs=options.jobs, label="Finding who saw whom")
    groups, steering = zip(*made, strict=True)
    notes = []
    if repeats := len(startles) - sum(len(each.frame) for each in groups):
        notes.append(f"Left out {counted(repeats, 'row')} that repeated an animal's startle in one frame.")
    if lost := sum(int((~each.present[each.frame, each.animal]).sum()) for each in groups):
        notes.append(f"At {counted(lost, 'startle')} the animal was long lost, so the source is unsure.")
    tracks = [cleaned.tracks for cleaned in recordings.values()]
    return Watched(
        groups=groups,
        steering=np.concatenate(steering),
        files=[*responses.files, *(Path(file) for each in tracks for file in each.origin.files)],
        notes=[*notes, *responses.notes, *reading_notes],
        rows=list(own.values()),
        tracks=tracks,
        stated=responses.settings,
    )


def decision_arguments(watched: Watched, options: ObserveOptions) -> tuple[dict[str, Any], list[str]]:
    """The arguments of `compare_decisions`, and a note if they hold only a sample of the recordings.

    The sample is random stretches of a few seconds among those with a startle, each as a clip of its own.
    It gets few resamples, since only the best rule is wanted and not its intervals.
    """
    arguments = {"responses": options.startles, **options.keywords(DecisionOptions)}
    if sum(group.at_risk.size for group in watched.groups) <= MOST_ANIMAL_FRAMES:
        return arguments, []
    stretches = [
        (index, frames)
        for index, group in enumerate(watched.groups)
        for frames in group.stretches(_STRETCH_S)
    ]
    clips: dict[str, Tracks] = {}
    tables = []
    room = MOST_ANIMAL_FRAMES
    for choice in random_stream(options.seed, "stretches").permutation(len(stretches)):
        index, frames = stretches[choice]
        name = f"stretch {choice}"
        clips[name] = _cut(watched.tracks[index], frames)
        tables.append(_rows_of_stretch(watched.groups[index], watched.rows[index], frames).assign(file=name))
        room -= watched.groups[index].at_risk[frames].size
        if room <= 0:
            break
    table = pd.concat(tables, ignore_index=True).assign(**watched.stated).dropna(axis=1, how="all")
    # These tracks are already converted, and the names already matched.
    done = {**vars(CameraOptions()), **vars(BorisOptions())}
    arguments |= {
        **done,
        "responses": table,
        "tracks": clips,
        "resamples": min(options.resamples, FEWEST_RESAMPLES),
    }
    note = (
        f"The decision rules were fitted to {counted(table['onset_s'].count(), 'startle')} in "
        f"{len(clips):,} random stretches of about {_STRETCH_S:g} s. All else uses every startle."
    )
    return arguments, [note]


def _group(
    name: str, rows: pd.DataFrame, cleaned: CleanTracks, sensing: Sensing, arena_m2: float | None, table: str
) -> tuple[WatchedGroup, Floats]:
    """One recording's group, and the sums of its steering. `rows` has at least one row for each animal."""
    tracks = cleaned.tracks
    by_animal = rows.groupby("animal").first().reindex(range(len(tracks.individuals)))
    lengths = None if sensing.body_length_mm else by_animal["body_length_mm"].to_numpy(dtype=float)
    scene = Scene(cleaned, sensing, causal=True, lengths_mm=lengths)
    position, present = held(cleaned.centre, tracks.rate)
    startles = rows[rows["onset_s"].notna() & ~rows["unwatched"]]
    startles = startles.assign(frame=_frames(startles["onset_s"], tracks))
    outside = ~startles["frame"].between(0, len(tracks)) | np.isnan(position[0, startles["animal"], 0])
    for row in startles[outside].itertuples():
        raise InputError(
            f"{table}, row {row.row:.0f}: {tracks.origin.name} has no track of {row.individual} at "
            f"{row.onset_s:g} s. It runs from {tracks.time_s[0]:g} to {tracks.time_s[-1]:.6g} s. Check the "
            "name, the time and the frame rate."
        )
    # The last frame lasts until the next would begin.
    startles["frame"] = startles["frame"].clip(upper=len(tracks) - 1)
    startles = startles.sort_values(["onset_s", "animal"]).drop_duplicates(["frame", "animal"])
    frame = startles["frame"].to_numpy(np.int64, copy=True)
    animal = startles["animal"].to_numpy(np.int64, copy=True)
    at_risk = present & _watched(rows, tracks)
    # A startle that is in the table could be seen, even if the tracker had lost the animal.
    at_risk[frame, animal] = True
    sight = sightlines(scene, frame, animal)
    group = WatchedGroup(
        name=name,
        individuals=tracks.individuals,
        families=tuple(by_animal["family"].fillna("").replace("", "other")),
        fps=tracks.rate,
        start_s=float(tracks.time_s[0]),
        body_length=float(np.nanmedian(scene.lengths)),
        scaled=tracks.scaled,
        arena_m2=arena_m2 or float(rows["arena_m2"].max()),
        position=position,
        heading=sight.heading,
        present=present,
        at_risk=at_risk,
        onset_s=startles["onset_s"].to_numpy(float),
        frame=frame,
        animal=animal,
        hidden=sight.hidden,
    )
    return group, sight.steering


def _frames(times_s: "pd.Series[float]", tracks: Tracks) -> Ints:
    """The last frame at rest. `find_escapes` puts an onset about half a frame after it."""
    return np.floor(times_s.to_numpy(float) * tracks.rate + 0.25).astype(np.int64) - tracks.first_frame


def _watched(rows: pd.DataFrame, tracks: Tracks) -> Bools:
    """Which (frame, animal) the table covers: the times at risk that it gives, or else all."""
    watched = np.zeros((len(tracks), len(tracks.individuals)), bool)
    windows = rows.loc[~rows["unwatched"], ["animal", "at_risk_from_s", "at_risk_until_s"]].drop_duplicates()
    first = _frames(windows["at_risk_from_s"].fillna(tracks.time_s[0]), tracks).clip(0)
    last = _frames(windows["at_risk_until_s"].fillna(tracks.time_s[-1]), tracks).clip(-1)
    for animal, start, end in zip(windows["animal"], first, last, strict=True):
        watched[start : end + 1, animal] = True
    return watched


def _cut(tracks: Tracks, frames: slice) -> Tracks:
    """These frames as a clip that keeps the recording's clock, and repeats none of its notes or files."""
    by_frame = {name: getattr(tracks, name) for name in ("positions", "heading_rad", "height")}
    cut: dict[str, Any] = {name: values[frames] for name, values in by_frame.items() if values is not None}
    origin = replace(tracks.origin, files=(), notes=())
    return replace(
        tracks, **cut, first_frame=tracks.first_frame + frames.start, landmarks=None, origin=origin
    )


def _rows_of_stretch(group: WatchedGroup, rows: pd.DataFrame, frames: slice) -> pd.DataFrame:
    """A row for each startle in these frames, and a blank one for every other animal."""
    inside = slice(*np.searchsorted(group.frame, [frames.start, frames.stop]))
    startles = pd.DataFrame({"animal": group.animal[inside], "onset_s": group.onset_s[inside]})
    table = rows.drop_duplicates("animal").drop(columns="onset_s").merge(startles, how="left", on="animal")
    # Each animal is at risk from its first watched frame to its last. One with none gets a single frame.
    at_risk = group.at_risk[frames][:, table["animal"]]
    first = at_risk.argmax(axis=0)
    last = np.where(at_risk.any(axis=0), len(at_risk) - 1 - at_risk[::-1].argmax(axis=0), first)
    table["at_risk_from_s"] = np.fmin(group.start_s + (frames.start + first) / group.fps, table["onset_s"])
    table["at_risk_until_s"] = np.fmax(group.start_s + (frames.start + last) / group.fps, table["onset_s"])
    table["role"] = np.where(table["aggressor"], "aggressor", "")
    internal = ["row", "recording", "event", "animal", "aggressor", "excluded", "listed", "unwatched"]
    return table.drop(columns=internal, errors="ignore")
