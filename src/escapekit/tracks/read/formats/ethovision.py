"""EthoVision XT's raw data: a sheet or a text file for each animal in each arena.

Some dozens of rows of settings stand above the table, and a row of units below its header. The origin is
usually the middle of the image, and y points up.
"""

import re
from contextlib import suppress
from dataclasses import replace

import pandas as pd

from escapekit.core.errors import InputError
from escapekit.tables.grid import Grid
from escapekit.tables.reader import table_of
from escapekit.tables.table import Table, cell_text
from escapekit.tracks.read.joining import joined
from escapekit.tracks.read.raw import RawTracks
from escapekit.tracks.read.source import FileFormat, TableFormat, TrackFile

_FIRST_CELL = re.compile(r'"?(?:number of )?header lines', re.IGNORECASE)

TABLE = TableFormat(
    "EthoVision",
    signature=["(trial|recording)_time(_.+)?", "x_cent(er|re)(_.+)?"],
    # The trial's time is the same in every arena, whereas each recording starts when its animal appears.
    columns={
        "trial_time(?:_s)?": "time_s",
        "recording_time(?:_s)?": "recording_time_s",
        "([xy])_nose(_.+)?": r"nose_\1\2",
        "([xy])_cent(?:er|re)(_.+)?": r"center_\1\2",
        "([xy])_tail(_.+)?": r"tail_\1\2",
    },
    y="up",
    header=["Trial time", "Recording time", "X center", "Y center"],
)


def _recognises(file: TrackFile) -> bool:
    return any(map(_has_settings, file.grids)) if file.is_workbook else bool(_FIRST_CELL.match(file.lines[0]))


def _has_settings(grid: Grid) -> bool:
    return bool(_FIRST_CELL.match(cell_text(grid.rows[0][1][0])))


def _read(file: TrackFile) -> RawTracks:
    """Every sheet that holds a track is an animal. Others log the hardware, or manual scores."""
    tables = [] if file.is_workbook else [file.table]
    notes = []
    for grid in file.grids if file.is_workbook else ():
        # An arena in which nothing was found has a sheet with no rows.
        with_samples = any(isinstance(row[0], float) for _, row in grid.rows[-1:])
        table = table_of(grid, file.keys) if with_samples or len(file.grids) == 1 else None
        if table and TABLE.recognises(table):
            tables.append(replace(table, name=f"{file.name}, sheet {grid.sheet}"))
        else:
            notes.append(f"The sheet '{grid.sheet}' holds no track.")
    if not tables or not TABLE.recognises(tables[0]):
        raise InputError(f"{file.name} is from EthoVision, but has no 'X center'. Export a track's raw data.")
    animals = [
        replace(TABLE.read(table, file.options), individuals=[name])
        for table, name in zip(tables, _names(tables), strict=True)
    ]
    if len({table.stated_above("Arena name") for table in tables}) > 1:
        notes.append("The animals of all arenas are in one recording. To read one alone, give `sheet`.")
    return joined(animals, [table.name for table in tables], file.name).noting(
        *notes, *_video_note(tables[0])
    )


def _names(tables: list[Table]) -> list[str]:
    """Each animal's arena, its name there, or both, as is needed to tell them apart."""
    subjects = [table.stated_above("Subject name") or table.stated_above("Object name") for table in tables]
    arenas = [table.stated_above("Arena name") for table in tables]
    both = [f"{arena} {subject}" for arena, subject in zip(arenas, subjects, strict=True)]
    distinct = (names for names in (subjects, arenas, both) if len(set(names)) == len(tables))
    return next(distinct, [table.name.rpartition(", sheet ")[2] for table in tables])


def _video_note(table: Table) -> list[str]:
    """A time that was read off the video is on another clock than the trial's."""
    times = [
        re.search(r"\d+:\d\d:[\d.,]+", table.stated_above(label))
        for label in ("Video start time", "Start time")
    ]
    with suppress(ValueError):
        video, trial = (pd.Timedelta(match[0].replace(",", ".")) for match in times if match)
        if (delay := (trial - video).total_seconds()) > 0:
            return [
                f"Times count from the start of EthoVision's trial, which was {delay:g} s into the video."
            ]
    return []


FORMATS = (FileFormat(TABLE.name, _recognises, _read, looks_at="start"), TABLE)
