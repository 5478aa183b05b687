"""A table of who responded when: ours, the one that `tracks escapes` writes, or a BORIS export.

Ours lists the non-responders too, with a blank onset. The other two list only responses. For `tracks escapes`
the rest come from its clips.csv (see `statuses`); otherwise every tracked animal without a row is added later
as a non-responder. The tracks are only found here, and not yet read.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from escapekit.core.errors import InputError, counted, listing
from escapekit.decisions.options import DecisionOptions
from escapekit.decisions.read.boris import place_in_videos, tracked_names, video_rates
from escapekit.decisions.read.columns import aggressors_in, families_in, required_labels, unused_columns
from escapekit.decisions.read.library import Library
from escapekit.decisions.read.statuses import split_statuses, video_cameras, with_statuses
from escapekit.tables.table import Labels, Table
from escapekit.tracks.read.boris import is_boris
from escapekit.tracks.read.columns import first_of
from escapekit.tracks.read.events import events_of
from escapekit.vision.sensing import Sensing

_FILES = ("file", "track_file", "tracks_file", "tracks", "track", "clip", "path")
_PER_ANIMAL = ("at_risk_from_s", "at_risk_until_s", "body_length_mm", "arena_m2", "threat_x", "threat_y")
_PER_RECORDING = ("fps", "px_per_mm", "y", "view")
_WORDS = ("body", "y", "view")
_SETTINGS = (
    *(field.name for field in fields(Sensing) if field.name not in _PER_ANIMAL),
    "refine_s",
    "flight_s",
)


@dataclass(frozen=True, kw_only=True, eq=False)
class Responses:
    """A table of responses, checked and in one shape."""

    name: str
    rows: pd.DataFrame
    """`row` in the table, `recording`, `event`, `individual`, `family`, `aggressor`, `excluded`, `onset_s`,
    the optional numbers such as `at_risk_from_s`, and `trait NAME` for each column that a user's rule
    reads."""
    sources: Mapping[str, object]
    """The tracks of each recording. One without rows is an event in which nobody responded."""
    cameras: Mapping[str, Mapping[str, Any]]
    """What the table says of each recording's rate, scale and axes."""
    settings: Mapping[str, Any]
    """What it says of the sensing, `refine_s` and `flight_s`."""
    complete: bool
    """Whether every animal is listed, so that any other tracked individual is a threat."""
    files: list[Path]
    notes: list[str]


def responses_of(table: Table, options: DecisionOptions, own_columns: Sequence[str] = ()) -> Responses:
    """The table's rows, and the tracks that they refer to. `own_columns` are those that users' rules read."""
    library = Library(options.tracks, table, options.columns)
    boris = is_boris(table)
    behaviour = options.behaviour
    offsets_s = options.offsets_s or {}
    subjects = options.subjects
    notes = list(library.notes)
    table, statuses = split_statuses(table)
    if boris:
        events = events_of(table, behaviour)
        table = events.table
        names = events.individual
        table.refuse("subject", names == "", "is not an animal. Score each response with its subject")
        recordings, onsets = place_in_videos(events, library, offsets_s)
        labels = recordings
    else:
        if offsets_s:
            raise InputError(
                f"{table.name} is not a BORIS export, so it takes no offsets. Time each onset from its "
                "clip's start."
            )
        if "onset_s" not in table:
            raise InputError(
                f"{table.name} has no column 'onset_s', as a table of responses has, and no 'responded', as "
                f"a table of stimuli has. Its columns are {listing(table.columns, most=30)}. Name yours "
                "with, for example, `columns={'onset': 'Time'}`, or "
                "`columns={'responded': 'Fled', 'loom': 'Loom'}`."
            )
        table.require("individual")
        if behaviour is not None or first_of(table, ("behaviour", "behavior")):
            table = events_of(table, behaviour).table
        names = required_labels(table, "individual")
        onsets = table.numbers("onset_s")
        recordings = _recordings(table, library)
        labels = required_labels(table, "event") if "event" in table else recordings
    names, subject_table = tracked_names({} if subjects is None else subjects, names, recordings, library)
    aggressor = aggressors_in(table)
    rows = pd.DataFrame(
        {
            "row": table.rows,
            "recording": recordings,
            "event": labels,
            "individual": names,
            "family": families_in(table, aggressor).astype(object),
            "aggressor": aggressor,
            "onset_s": onsets,
            **{f"trait {name}": table.numbers(name) for name in own_columns if name in table},
            **{name: table.numbers(name) if name in table else np.nan for name in _PER_ANIMAL},
        }
    )
    _check(table, rows)
    rows["excluded"] = False
    if boris:
        rows["video_fps"] = video_rates(events, library)
    cameras = {} if boris else _stated(table, _PER_RECORDING, recordings, "this recording's other rows")
    if statuses is not None:
        for name, camera in video_cameras(statuses, library).items():
            cameras[name] = camera | cameras.get(name, {})
        rows = with_statuses(rows, statuses, library)
        note = f"The non-responders are those of {statuses.name}. Any tracked animal not in it is a threat."
        if excluded := rows["excluded"].sum():
            note += f" Animals with another status there ({excluded:,} in all) are seen but not fitted."
        notes.append(note)
    read = (*own_columns, *_FILES, *_PER_ANIMAL, *_PER_RECORDING, *_SETTINGS, "behaviour", "behavior")
    # The tables of BORIS and of escapekit itself have many columns that nobody expects to be used.
    foreign = boris or statuses is not None or "turn_definition" in table or "in_cascade" in table
    if not foreign and (unused := unused_columns(table, read, options.columns)):
        notes.append(
            f"No model reads the columns {listing(unused, 30)}. Your own rule can take them as arguments."
        )
    listed = set(rows["recording"])
    quiet = [name for name in library.given if name not in listed]
    counts = statuses is None and (boris or "event" not in table)
    if quiet:
        fate = "count as events in which nobody responded" if counts else "are not used"
        notes.append(
            f"{counted(len(quiet), 'recording')} that {table.name} does not list {fate}: {listing(quiet)}."
        )
    return Responses(
        name=table.name,
        rows=rows,
        sources={name: source for name, source in library.sources.items() if counts or name in listed},
        cameras=cameras,
        settings={}
        if boris
        else _stated(table, _SETTINGS, np.full(len(table), ""), "the other rows").get("", {}),
        files=[known.path for known in (table, subject_table, statuses) if known is not None and known.path],
        complete=statuses is not None,
        notes=notes,
    )


def _recordings(table: Table, library: Library) -> Labels:
    """Each row's recording: by its file, or else by its event, or else the only one that was given."""
    column = first_of(table, _FILES)
    if column is None and not library.given:
        raise InputError(
            f"{table.name} has no column 'file' for each event's tracks. Add it, or give them with `tracks`."
        )
    files = pd.Series(table.labels(column or "event") if column or "event" in table else [""] * len(table))
    if column and "event" in table:
        # People write an event's file once, in its first row.
        files = (
            files.mask(files == "")
            .groupby(table.labels("event"))
            .transform(lambda cells: cells.ffill().bfill())
            .fillna("")
        )
    first_rows = dict(zip(files[::-1], table.rows[::-1], strict=True))
    found = {
        label: library.find(label, f"{table.name}, row {first_rows[label]}", or_the_only=column is None)
        for label in files.unique()
    }
    return np.asarray(files.map(found), dtype=object)


def _check(table: Table, rows: pd.DataFrame) -> None:
    """Refuse rows that contradict themselves or each other."""
    moved = rows.groupby("event")["recording"].transform("first") != rows["recording"]
    start, end, onset = (rows[name].to_numpy() for name in ("at_risk_from_s", "at_risk_until_s", "onset_s"))
    table.refuse(
        "event", moved.to_numpy(), "has other tracks in an earlier row. Give each event a name of its own"
    )
    table.refuse("at_risk_until_s", end < start, "is before at_risk_from_s. Correct one of them")
    table.refuse("onset_s", onset < start, "is before at_risk_from_s. Correct one of them")
    if (rows["threat_x"].isna() != rows["threat_y"].isna()).any():
        raise InputError(
            f"{table.name} gives only one of threat_x and threat_y in some row. Give both or neither."
        )
    for name in ("body_length_mm", "arena_m2"):
        table.refuse(name, rows[name].to_numpy() <= 0, "is not above 0. Correct it")


def _stated(table: Table, names: tuple[str, ...], groups: Labels, others: str) -> dict[str, dict[str, Any]]:
    """For each group of rows, the one value that it gives in each of these columns."""
    stated: dict[str, dict[str, Any]] = {}
    for name in (name for name in names if name in table):
        values: pd.Series[Any]
        if name in _WORDS:
            values = pd.Series(table.labels(name)).str.lower().mask(lambda words: words.isin(["", "na"]))
        else:
            values = pd.Series(table.numbers(name))
        differs = values.notna() & (values != values.groupby(groups).transform("first"))
        table.refuse(name, differs.to_numpy(), f"differs from {others}. Give one value")
        for group, value in values.groupby(groups).first().dropna().items():
            stated.setdefault(str(group), {})[name] = value
    return stated
