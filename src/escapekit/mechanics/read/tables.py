"""Tables of body bends: one C-start over time, or the largest bend and the turn of many."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from escapekit.core.angles import wrap
from escapekit.core.arrays import Floats
from escapekit.core.errors import InputError, require_range
from escapekit.mechanics.recording import Recording, from_sections
from escapekit.tables.reader import TableSource, read_table
from escapekit.tables.table import Table

_BENDS = ("head_bend", "tail_bend")
_SECTIONS = ("section1", "section2", "section3", "section4")
_UNITS = ("deg", "rad")
# Of the usual step between times. A shorter step is a repeated time.
_LEAST_STEP_SHARE = 1e-3
_MOST_BYTES_TO_TRY = 5_000_000
# A rotation that starts further from zero than its measurement error is an orientation.
_MOST_STARTING_ROTATION = np.radians(5)


def holds_shapes(source: TableSource, sheet: str | None) -> bool:
    """Whether it is a table of bends or sections. A large file is taken for a tracker's without a look."""
    try:
        if not isinstance(source, pd.DataFrame) and Path(source).stat().st_size > _MOST_BYTES_TO_TRY:
            return False
        table = _shapes_table(source, sheet)
    except (InputError, OSError):
        return False
    return any(_has(table, name) for name in (*_BENDS, *_SECTIONS))


def read_shapes(
    source: TableSource, fps: float | None, sheet: str | None
) -> tuple[Recording, Table, list[str]]:
    """The recording, the table that it came from, and notes. `fps` times a column of frames."""
    table = _shapes_table(source, sheet)
    in_sections = not any(_has(table, name) for name in _BENDS)
    if in_sections and not any(_has(table, name) for name in _SECTIONS):
        raise InputError(
            f"{table.name} needs the columns time_s, head_bend_deg and tail_bend_deg, or time_s and "
            "section1_deg to section4_deg. For a tracker's file, give `fps` or `midline`."
        )
    angles = np.array([_angles(table, name) for name in (_SECTIONS if in_sections else _BENDS)])
    clock, per_second = _clock(table, fps)
    times = table.numbers(clock) / per_second
    complete, notes = table.without_blanks([times, *angles])
    table = table.select(complete)
    times = times[complete]
    angles = angles[:, complete]
    _check_times(table, clock, times)
    recording = from_sections(times, angles) if in_sections else Recording(times, wrap(angles))
    if _has(table, "rotation"):
        recording = replace(recording, rotation=_measured_rotation(table, notes))
    return recording, table, notes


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


def _shapes_table(source: TableSource, sheet: str | None) -> Table:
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
    return [f"{name}_{unit}" for name in names for unit in _UNITS]


def _has(table: Table, name: str) -> bool:
    return any(column in table for column in _spellings(name))


def _column(table: Table, name: str) -> str:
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
    rotation[known] = np.unwrap(wrap(rotation[known]))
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
