"""Tables of body bends: one C-start over time, or the largest bend and the turn of many."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NoReturn, TypeGuard

import numpy as np
import pandas as pd

from escapekit.core.angles import wrap
from escapekit.core.arrays import Bools, Floats
from escapekit.core.errors import InputError, require_range
from escapekit.mechanics.recording import BendRecording, from_sections
from escapekit.tables.reader import TableSource, read_table
from escapekit.tables.table import Table
from escapekit.video.read import SUFFIXES as VIDEO_SUFFIXES

_BENDS = ("head_bend", "tail_bend")
_SECTIONS = ("section1", "section2", "section3", "section4")
_UNITS = ("deg", "rad")
# Of the usual step between times. A shorter step is a repeated time.
_LEAST_STEP_SHARE = 1e-3
_MOST_BYTES_TO_TRY = 5_000_000
_TRACKERS_SUFFIXES = (".h5", ".hdf5", ".nc", ".npy", ".npz", ".slp")
# A rotation that starts further from zero than its measurement error is an orientation.
_MOST_STARTING_ROTATION = np.radians(5)
# No C-start turns further, so a larger step is a compass heading that passed 0°.
_MOST_TURN_ACROSS_BLANKS = np.radians(270)


def may_hold_shapes(source: object) -> TypeGuard[TableSource]:
    """Whether it is a table at all, and not a video, or tracks in memory or in a binary format."""
    if isinstance(source, str | os.PathLike):
        return Path(source).is_file() and Path(source).suffix.lower() not in (
            *_TRACKERS_SUFFIXES,
            *VIDEO_SUFFIXES,
        )
    return isinstance(source, pd.DataFrame)


def shapes_table(source: object, sheet: str | None, *, likely_tracks: bool) -> Table | None:
    """The table, if it has bends or sections. None for anything else, which may be tracks."""
    if not may_hold_shapes(source):
        return None
    # Reading a tracker's large file as a plain table would take longer than all the rest.
    if (
        likely_tracks
        and not isinstance(source, pd.DataFrame)
        and Path(source).stat().st_size > _MOST_BYTES_TO_TRY
    ):
        return None
    try:
        table = _read_for_shapes(source, sheet)
    except InputError:
        return None
    return table if any(_has(table, name) for name in (*_BENDS, *_SECTIONS)) else None


def refuse_as_neither(source: TableSource, sheet: str | None, as_tracks: InputError) -> NoReturn:
    """Say why a table is neither bends nor tracks. If it is not even a table, that is the message."""
    table = _read_for_shapes(source, sheet)
    raise InputError(
        f"{table.name} needs the columns time_s, head_bend_deg and tail_bend_deg, or time_s and section1_deg "
        f"to section4_deg. It could not be read as tracks either: {as_tracks}"
    ) from as_tracks


def read_shapes(table: Table, fps: float | None) -> tuple[BendRecording, list[str]]:
    """The recording in a `shapes_table`, and notes. `fps` times a column of frames."""
    in_sections = not any(_has(table, name) for name in _BENDS)
    angles = np.array([_angles(table, name) for name in (_SECTIONS if in_sections else _BENDS)])
    clock, per_second = _clock(table, fps)
    times = table.numbers(clock) / per_second
    complete, notes = table.without_blanks([times, *angles])
    table = table.select(complete)
    times = times[complete]
    angles = angles[:, complete]
    _check_times(table, clock, times)
    recording = (
        from_sections(table.name, times, angles)
        if in_sections
        else BendRecording(table.name, times, wrap(angles))
    )
    if _has(table, "rotation"):
        recording = replace(recording, rotation=_measured_rotation(table, notes))
    return recording, notes


def read_bends_and_turns(source: TableSource, sheet: str | None) -> tuple[pd.DataFrame, Table, list[str]]:
    """The sizes of `max_bend_deg` and `turn_deg`, the table that they came from, and notes."""
    table = read_table(source, _spellings("max_bend", "head_to_tail", "turn"), sheet=sheet)
    # The angle between head and tail spans both joints, and the largest bend is their mean.
    both_joints = _has(table, "head_to_tail") and not _has(table, "max_bend")
    name = "head_to_tail" if both_joints else "max_bend"
    bends = np.abs(_angles(table, name)) / (2 if both_joints else 1)
    turns = np.abs(_angles(table, "turn"))
    table.refuse(
        _column(table, name),
        bends > np.pi,
        "is more than a body folded flat. The largest bend is half of the head-to-tail angle",
    )
    complete, notes = table.without_blanks([bends, turns])
    if not complete.any():
        raise InputError(f"{table.name} has no row with both a bend and a turn.")
    sizes = pd.DataFrame({"max_bend_deg": np.degrees(bends), "turn_deg": np.degrees(turns)})
    return sizes[complete].reset_index(drop=True), table, notes


def _read_for_shapes(source: TableSource, sheet: str | None) -> Table:
    expected = ["time_s", "time_ms", "frame", *_spellings(*_BENDS, *_SECTIONS, "rotation")]
    return read_table(source, expected, sheet=sheet)


def _clock(table: Table, fps: float | None) -> tuple[str, float]:
    """The column of times, and how many of its units make a second."""
    if "frame" in table and fps is not None:
        require_range("`fps`", fps, 0, above=True)
        return "frame", fps
    if "time_s" in table or "time_ms" in table:
        return ("time_s", 1) if "time_s" in table else ("time_ms", 1000)
    raise InputError(f"{table.name} has no column 'time_s'. Add it or 'time_ms', or 'frame' with `fps`.")


def _spellings(*names: str) -> Sequence[str]:
    """The columns that these angles may have, one for each unit."""
    return [f"{name}_{unit}" for name in names for unit in _UNITS]


def _has(table: Table, name: str) -> bool:
    """Whether the table has this angle in either unit."""
    return any(column in table for column in _spellings(name))


def _column(table: Table, name: str) -> str:
    """The angle's column, or its usual name for the message that it is absent."""
    return next((column for column in _spellings(name) if column in table), f"{name}_deg")


def _angles(table: Table, name: str) -> Floats:
    """In radians, from the column in either unit."""
    column = _column(table, name)
    return table.numbers(column) if column.endswith("_rad") else np.radians(table.numbers(column))


def _check_times(table: Table, clock: str, times: Floats) -> None:
    """Refuse times that do not increase."""
    if len(times) < 2:
        return
    steps = np.diff(times)
    table.refuse(
        clock,
        np.append(False, steps < 0),
        "is earlier than the row before: time runs backwards. Sort the rows, with one recording to a file",
    )
    table.refuse(
        clock,
        np.append(False, steps <= _LEAST_STEP_SHARE * np.median(steps)),
        "repeats the time of the row before. Remove the repeat, or save the times with more decimals",
    )


def _measured_rotation(table: Table, notes: list[str]) -> Floats | None:
    """The rotation, unwrapped and with NaN for blanks. What was assumed is added to `notes`."""
    rotation = _angles(table, "rotation")
    known = ~np.isnan(rotation)
    if not known.any():
        return None
    rotation[known] = _unwrapped(rotation[known], np.diff(np.flatnonzero(known)) > 1, notes)
    if not known[0]:
        notes.append(
            f"The prediction starts in row {table.rows[known][0]}, with the first measured rotation."
        )
    elif abs(rotation[0]) > _MOST_STARTING_ROTATION:
        notes.append(
            f"The measured rotation starts at {np.degrees(rotation[0]):.1f}°, and is counted from there."
        )
        rotation -= rotation[0]
    return rotation


def _unwrapped(written: Floats, across_blanks: Bools, notes: list[str]) -> Floats:
    """Each step is taken the short way round, unless a rotation from zero grows a long way across blanks.

    Someone who measured only the start and the end, and wrote 0° and 200°, means 200° and not −160°.
    """
    steps = np.diff(written)
    long_way = across_blanks & (np.abs(steps) > np.pi) & (np.abs(steps) < _MOST_TURN_ACROSS_BLANKS)
    long_way &= abs(written[0]) <= _MOST_STARTING_ROTATION
    # From a sample near +180° to one near −180° is a wrap, not a swing back through zero.
    long_way &= np.abs(written[1:]) > np.pi
    if long_way.any():
        step = steps[long_way][0]
        notes.append(
            f"Across blanks, the measured rotation changes by {np.degrees(step):.0f}°. That is taken as "
            f"written, and not as {np.degrees(wrap(step)):.0f}°."
        )
    return np.cumsum(np.append(wrap(written[0]), np.where(long_way, steps, wrap(steps))))
