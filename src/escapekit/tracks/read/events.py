"""When animals did something: a BORIS export, or a plain table of onsets."""

from dataclasses import dataclass

import numpy as np

from escapekit.core.arrays import Floats
from escapekit.core.errors import InputError, listing, require_choice
from escapekit.tables.reader import read_table
from escapekit.tables.table import Labels, Table
from escapekit.tracks.read.columns import first_of

_ONSETS = ("onset_s", "start_s", "time_s")
_ENDS = ("end_s", "stop_s")
_INDIVIDUALS = ("individual", "subject")
_RECORDINGS = ("file", "clip", "event", "media file name", "media file path", "media file")
_BEHAVIOURS = ("behavior", "behaviour")
_KINDS = ("status", "behavior type")
_OFFSET, _OBSERVATION = "time offset (s)", "observation id"
EXPECTED = (*_ONSETS, *_ENDS, *_INDIVIDUALS, *_RECORDINGS, *_BEHAVIOURS, *_KINDS, "time")


@dataclass(frozen=True, kw_only=True, eq=False)
class Events:
    """One entry for each row of `table`. Labels are '' where the table has none."""

    table: Table
    onset_s: Floats
    """From the start of the video. NaN where a plain table leaves it blank."""
    end_s: Floats
    individual: Labels
    recording: Labels
    observation: Labels
    behaviour: Labels


def is_boris(table: Table) -> bool:
    return all(first_of(table, names) for names in (["subject"], ["behavior"], _KINDS))


def events_of(table: Table, behaviour: str | None = None) -> Events:
    table = _of_behaviour(table, behaviour)
    boris = is_boris(table)
    onset_column = first_of(table, (*_ONSETS, "time") if boris else _ONSETS) or _ONSETS[0]
    onset, end_column = table.numbers(onset_column), first_of(table, _ENDS)
    end = table.numbers(end_column) if end_column else np.full(len(table), np.nan)
    individual, observation = table.labels_or_blank(*_INDIVIDUALS), table.labels_or_blank(_OBSERVATION)
    keep = np.ones(len(table), dtype=bool)
    if boris:
        table.refuse(onset_column, np.isnan(onset), "is not a time. Export the events in seconds")
        individual[individual == "No focal subject"] = ""
        kind = np.char.upper(table.labels_or_blank(*_KINDS).astype(str))
        keep = kind != "STOP"
        started: dict[tuple[str, str], int] = {}
        for row, who in enumerate(zip(observation, individual, strict=True)):
            if kind[row] == "START":
                started[who] = row
            elif kind[row] == "STOP" and who in started:
                end[started.pop(who)] = onset[row]
        end[kind == "POINT"] = np.nan
        # BORIS adds the observation's offset to the video's time.
        offset = np.nan_to_num(table.numbers(_OFFSET)) if _OFFSET in table else _offset_in_preamble(table)
        onset, end = onset - offset, end - offset
    if end_column:
        table.refuse(end_column, end < onset, "is before the onset. Correct one of them")
    return Events(
        table=table.select(keep),
        onset_s=onset[keep],
        end_s=end[keep],
        individual=individual[keep],
        recording=table.labels_or_blank(*_RECORDINGS)[keep],
        observation=observation[keep],
        behaviour=table.labels_or_blank(*_BEHAVIOURS)[keep],
    )


def _of_behaviour(table: Table, behaviour: str | None) -> Table:
    labels = table.labels_or_blank(*_BEHAVIOURS)
    scored = sorted(set(labels) - {""})
    if behaviour is not None:
        if not scored:
            table.require(_BEHAVIOURS[1])
        require_choice(f"The behaviour in {table.name}", behaviour, scored)
        return table.select(labels == behaviour)
    if len(scored) > 1:
        raise InputError(f"{table.name} scores {listing(scored, 20)}. Name the escape with --behaviour.")
    return table


def _offset_in_preamble(table: Table) -> float:
    """Older exports state the offset on a line above the header."""
    if table.path is None or "status" not in table:
        return 0.0
    line = read_table(table.path, [_OFFSET])
    return float(line.columns[1].replace(",", ".")) if _OFFSET in line and len(line.columns) == 2 else 0.0
