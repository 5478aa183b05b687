"""A batch of clips, each joined to the rows of the user's tables that speak of it."""

import os
import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Protocol, TypeVar

import numpy as np

from escapekit.core.errors import InputError, counted, listing
from escapekit.core.parallel import map_parallel, worker_count
from escapekit.core.processes import ALONE, Share
from escapekit.tables.grid import sheet_if_several
from escapekit.tables.reader import TableSource
from escapekit.tables.table import Table
from escapekit.tracks.api.reading import TrackSource, read_tracks
from escapekit.tracks.options import CameraOptions
from escapekit.tracks.read.clip_tables import Plan, Scored, read_manifest
from escapekit.tracks.read.directory import Directory
from escapekit.tracks.read.folders import is_paths
from escapekit.tracks.read.loading import read_recording
from escapekit.tracks.read.onsets import clock_notes, on_the_clock_of, read_onsets
from escapekit.tracks.read.recordings import Recording, Survey, as_one, survey
from escapekit.tracks.read.threat_table import ThreatPath, read_threat_table
from escapekit.tracks.read.videos import is_checksummed, require_rate
from escapekit.tracks.tracks import Tracks

Outcome = TypeVar("Outcome")
_MOST_KINDS = 40
# Digits inside a name, such as tail2, are no number.
_NUMBER = re.compile(r"(?<![\w.])\d+(?:,\d{3})*(?:\.\d+)?(?:e[-+]\d+)?(?!\w)")


class _Row(Protocol):
    @property
    def where(self) -> str: ...
    @property
    def file(self) -> str: ...


Row = TypeVar("Row", bound=_Row)


@dataclass(frozen=True, eq=False)
class Clip:
    """One recording, with its rows of the manifest, the onsets, the corrections and the threat's table."""

    recording: Recording
    in_memory: TrackSource = ()
    plans: list[Plan] = field(default_factory=list)
    onsets: list[Scored] = field(default_factory=list)
    corrections: list[Scored] = field(default_factory=list)
    threat_paths: list[ThreatPath] = field(default_factory=list)
    share: Share = ALONE
    """Its share of the cores, for tracking its video."""
    tracked: Tracks | None = None
    """Its video's tracks, if they were kept from an earlier pass."""

    @property
    def is_video(self) -> bool:
        return self.recording.video in self.recording.paths

    @property
    def name(self) -> str:
        return self.recording.name

    def camera(self, options: CameraOptions) -> CameraOptions:
        """The manifest knows this clip, so it overrides the options, as they override the file."""
        stated: dict[str, Any] = {}
        for plan in self.plans:
            for name, value in plan.camera.items():
                if stated.setdefault(name, value) != value:
                    raise InputError(f"{plan.where} gives {self.name} another {name} than an earlier row.")
        return replace(options, **stated) if stated else options

    def read(self, camera: CameraOptions, *, needs_rate: bool = False) -> Tracks:
        """Its tracks. A video is tracked now, unless it has been."""
        if needs_rate and self.is_video:
            require_rate(self.name, self.camera(camera))
        if self.tracked is not None:
            tracks = self.tracked
        elif self.recording.paths:
            tracks = self._from_files(camera)
        else:
            tracks = read_tracks(self.in_memory, **vars(self.camera(camera)))
        return tracks.noting(*clock_notes(tracks, [*self.onsets, *self.corrections]))

    def keeping_tracks(self, camera: CameraOptions) -> "Clip":
        """For a clip that is read more than once. A file is quick to read again, but a video is not."""
        if not self.is_video:
            return self
        require_rate(self.name, self.camera(camera))
        return replace(self, tracked=self._from_files(camera))

    def _from_files(self, camera: CameraOptions) -> Tracks:
        with self.recording.reading():
            return read_recording(self.recording.paths, self.camera(camera), self.share)

    def timed(self, tracks: Tracks) -> "Clip":
        """With its rows on the clock of its tracks. They give the video's seconds, or the file's frames."""
        return replace(
            self,
            plans=[on_the_clock_of(tracks, row) for row in self.plans],
            onsets=[on_the_clock_of(tracks, row) for row in self.onsets],
            corrections=[on_the_clock_of(tracks, row) for row in self.corrections],
        )


@dataclass(frozen=True, eq=False)
class Batch:
    """The clips, the files of the tables that were read, and notes on how the two were matched."""

    clips: list[Clip]
    tables: list[Path]
    notes: list[str]

    def map(self, work: Callable[[Clip], Outcome], jobs: int | None) -> list[Outcome | InputError]:
        """A clip that cannot be used gives its error, and stops the batch only if all of them do."""

        def attempt(clip: Clip) -> Outcome | InputError:
            try:
                return work(replace(clip, share=Share(worker_count(jobs), len(self.clips))))
            except InputError as error:
                return InputError(str(error))

        outcomes = map_parallel(attempt, self.clips, jobs=jobs, label="Reading clips")
        errors = [outcome for outcome in outcomes if isinstance(outcome, InputError)]
        if len(errors) == len(outcomes):
            others = f" None of the {len(errors):,} clips could be used." if len(errors) > 1 else ""
            raise InputError(f"{errors[0]}{others}")
        return outcomes

    def inputs(self, also_read: Iterable[str]) -> list[Path]:
        """Every file that the result rests on, for `run.json`."""
        tracks = [
            path
            for clip in self.clips
            for path in clip.recording.paths
            if os.access(path, os.R_OK) and is_checksummed(path)
        ]
        return list(dict.fromkeys([*self.tables, *tracks, *map(Path, also_read)]))


def gather(
    sources: TrackSource,
    *,
    one_recording: bool,
    manifest: TableSource | None,
    onsets: TableSource | None = None,
    behaviour: str | None = None,
    corrections: TableSource | None = None,
    threat_table: TableSource | None = None,
    sheet: str | None = None,
    all_scored: bool = True,
    other_tables: Sequence[Table] = (),
    only_videos: bool = False,
    columns: Mapping[str, str] | None = None,
) -> Batch:
    """Find the recordings, and give each the rows that are about it. No tracks are read yet.

    With `all_scored`, a clip that `onsets` leaves out has no response. `other_tables` are not tracks.
    With `only_videos`, every video is a clip, and files of tracks are passed over.
    """
    if behaviour is not None and onsets is None:
        raise InputError("`behaviour` chooses among scored events. Give them with `onsets`.")
    # Each kind of table is named after the list in `Clip` that its rows go into.
    read: dict[str, tuple[Table, Sequence[Any]]] = {}
    if manifest is not None:
        read["plans"] = read_manifest(manifest, sheet_if_several(manifest, sheet))
    if threat_table is not None:
        read["threat_paths"] = read_threat_table(threat_table, sheet_if_several(threat_table, sheet))
    scored = {
        kind: read_onsets(source, chosen, sheet_if_several(source, sheet))
        for kind, source, chosen in (("onsets", onsets, behaviour), ("corrections", corrections, None))
        if source is not None
    }
    every = [*(table for table, _ in read.values()), *(each.table for each in scored.values()), *other_tables]
    tables = [table.path for table in every if table.path]
    if is_paths(sources):
        named = {row.file for _, rows in read.values() for row in rows}
        contents = survey(
            sources,
            ignore=tables,
            named=named.union(*(each.files for each in scored.values())),
            only_videos=only_videos,
            columns=columns,
        )
        found = [as_one(contents.recordings)] if one_recording else contents.recordings
        clips = [Clip(recording) for recording in found]
    else:
        contents = Survey([], [])
        clips = [Clip(Recording("tracks", (), ("tracks",)), sources)]
    directory = Directory([clip.recording for clip in clips])
    read |= {kind: (each.table, each.rows(directory)) for kind, each in scored.items()}
    notes = []
    for kind, (table, rows) in read.items():
        notes += _share_out(
            table, rows, [getattr(clip, kind) for clip in clips], directory, kind == "threat_paths"
        )
    for kind, consequence in (
        ("plans", "the manifest"),
        ("onsets", "the onsets, so they count as no response"),
    ):
        expected = kind in read and (all_scored or kind != "onsets")
        if expected and (absent := [clip.name for clip in clips if not getattr(clip, kind)]):
            notes.append(f"{counted(len(absent), 'clip')} had no row in {consequence}: {listing(absent)}.")
    if conditions := list({name: 0 for clip in clips for plan in clip.plans for name in plan.conditions}):
        notes.append(f"Kept from the manifest as conditions only: {listing(conditions, 30)}.")
    return Batch(clips, tables, [*notes, *contents.notes])


def pooled_notes(of_each_clip: Sequence[Sequence[str]], names: Sequence[str] = ()) -> list[str]:
    """Each note once. Unless it holds for all clips, it counts them, or gives the `names` of a few.

    Notes that differ only in their numbers, such as each clip's scale, become one note with their ranges.
    Those of one clip stay apart, because they are about different things.
    """

    def which(clips: list[int]) -> str:
        return listing([names[clip] for clip in clips], 3) if names else counted(len(clips), "clip")

    kinds: dict[tuple[str, int], dict[int, str]] = {}
    for clip, notes in enumerate(of_each_clip):
        earlier: Counter[str] = Counter()
        for note in dict.fromkeys(notes):
            kind = _NUMBER.sub("0", note)
            kinds.setdefault((kind, earlier[kind]), {})[clip] = note
            earlier[kind] += 1
    pooled = [
        ("" if len(alike) == len(of_each_clip) else f"In {which(list(alike))}: ")
        + _with_ranges(set(alike.values()))
        for alike in kinds.values()
    ]
    if len(pooled) > _MOST_KINDS:
        pooled[_MOST_KINDS:] = [f"{counted(len(pooled) - _MOST_KINDS, 'more note')} left out."]
    return pooled


def _with_ranges(alike: set[str]) -> str:
    """One of these notes, with the lowest and highest in place of each number that differs between them."""
    numbers = zip(*map(_NUMBER.findall, alike), strict=True)
    ordered = (sorted(each, key=lambda number: float(number.replace(",", ""))) for each in numbers)
    ranges = ("–".join(dict.fromkeys([each[0], each[-1]])) for each in ordered)
    return _NUMBER.sub(lambda _: next(ranges), min(alike))


def describe(tracks: Tracks) -> dict[str, object]:
    """The columns that say how a clip was read."""
    per_mm = 1e-3 / tracks.origin.unit if tracks.scaled else np.nan
    return {"format": tracks.origin.format, "fps": tracks.fps or np.nan, "units_per_mm": per_mm}


def _share_out(
    table: Table, rows: Sequence[Row], of_clips: list[list[Row]], directory: Directory, may_serve_all: bool
) -> list[str]:
    """Add each row to its clip's list, and name the rows that fit no clip."""
    unmatched = []
    for row in rows:
        if not row.file and len(of_clips) > 1 and not may_serve_all:
            raise InputError(f"{row.where} does not say which clip it is about. Add a column 'file'.")
        index = directory.find(row.file, row.where) if row.file else None
        if row.file and index is None:
            unmatched.append(f"'{row.file}' ({row.where.rpartition(', ')[2]})")
            continue
        for of_clip in of_clips if index is None else [of_clips[index]]:
            of_clip.append(row)
    if rows and len(unmatched) == len(rows):
        raise InputError(
            f"{table.name} names none of the clips. It has {listing(unmatched, 3)}, and the clips are "
            f"{listing(directory.names, 3)}. Give each row the name of its video or of its file of tracks."
        )
    note = f"{counted(len(unmatched), 'row')} of {table.name} matched no clip: {listing(unmatched, 30)}."
    return [note] if unmatched else []
