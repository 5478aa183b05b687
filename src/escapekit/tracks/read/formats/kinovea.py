"""Kinovea's exports, which all have y up.

The CSV has a column of times and a pair such as `head/0/X` and `head/0/Y` for each point. The others have a
block of rows for each trajectory, one below another:

    spreadsheet                   spreadsheet of 0.8           text
    head                          Label :  head                # head
              0                   Coords (x,y:cm; t:time)      0.004 1.15 0.66
    Time (s)  X (cm)  Y (cm)      x     y     t
    0.004     1.15    0.66        1.15  0.66  0:00:00:04

Only the spreadsheets state units. The words of the layout are English in every language, but the decimal mark
is the user's. Source: Kinovea's exporters (`ExporterCSVTrajectory.cs` and its neighbours), and the XSL
stylesheets of 0.8.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from escapekit.core.errors import InputError, listing
from escapekit.tables.grid import Grid, Row
from escapekit.tables.header import is_number
from escapekit.tables.table import Table, cell_text, column_key
from escapekit.tracks.read import plain
from escapekit.tracks.read.raw import RawTracks
from escapekit.tracks.read.source import FileFormat, TrackFile

_NAME = "Kinovea"
_TEXT = "#Kinovea Trajectory data export"
_COORDINATE = re.compile(r"(.+)/([^/]+)/([XY])( \(.+\))?", re.IGNORECASE)
_BLOCK_HEADER = re.compile(r"time(?:_\w+)?(?:,x_\w+,y_\w+)+")
# In a spreadsheet that was saved as text: a row of keys, which starts with a blank, above the header.
_BLOCK_IN_TEXT = re.compile(rb'\n[,;\t][^\n]*\n"?Time \(')
_OLD_UNITS = re.compile(r"Coords \(x,y:\s*([^;]+); t:time\)")
# Hardly any video is slower than 10 fps, and times in frames or milliseconds step by more than this.
_LONGEST_STEP_S = 0.1
_NO_UNIT = (
    "This export of Kinovea states no unit. If it was calibrated, give its units per mm as `px_per_mm`."
)


def _is_csv(file: TrackFile) -> bool:
    """Known by the slashes in its names."""
    return any(map(_COORDINATE.fullmatch, file.table.columns)) and any(
        column_key(name).startswith("time") for name in file.table.columns
    )


def _read_csv(file: TrackFile) -> RawTracks:
    def ours(name: str) -> str:
        match = _COORDINATE.fullmatch(name)
        return f"{_point(match[1], match[2])}_{match[3]}{match[4] or ''}" if match else name

    return _tracks(replace(file.table, cells=file.table.cells.rename(columns=ours)), file)


def _point(drawing: str, key: str) -> str:
    """A trajectory has the one point '0', and other drawings have several."""
    return drawing if key in ("0", "") else f"{drawing} {key}"


def _is_spreadsheet(file: TrackFile) -> bool:
    """Text is split into cells only if its bytes look promising, since that is slow for a long file."""
    likely = file.is_workbook or bool(_BLOCK_IN_TEXT.search(file.start))
    return likely and any(any(_block_starts(grid)) for grid in file.grids)


def _sheet_with(starts: Callable[[Grid], Iterator[int]], file: TrackFile) -> Grid:
    """The one sheet that has blocks. Any others are the user's own."""
    grids = [grid for grid in file.grids if any(starts(grid))]
    if len(grids) > 1:
        sheets = listing([grid.sheet for grid in grids])
        raise InputError(
            f"{file.name} has Kinovea's trajectories on the sheets {sheets}. Choose one with `sheet`."
        )
    return grids[0]


def _block_starts(grid: Grid) -> Iterator[int]:
    """A block has the drawing's name, the keys of its points, and then 'Time (s)', 'X (px)' and 'Y (px)'."""
    for index, (_, row) in enumerate(grid.rows):
        if index > 1 and isinstance(row[0], str) and row[0].startswith("Time"):
            keys = grid.rows[index - 1][1]
            header = ",".join(column_key(cell) for cell in row if cell != "")
            if _BLOCK_HEADER.fullmatch(header) and keys[0] == "" and len(keys) > 1 and keys[1] != "":
                yield index


def _read_spreadsheet(file: TrackFile) -> RawTracks:
    """Key images, distances and angles have blocks too, which are passed over."""
    grid = _sheet_with(_block_starts, file)
    blocks = []
    for start in _block_starts(grid):
        title, keys, header = (row for _, row in grid.rows[start - 2 : start + 1])
        body = _while_timed(grid.rows[start + 1 :])
        for column in (column for column, cell in enumerate(header) if str(cell).startswith("X")):
            name = _point(cell_text(title[0]), cell_text(keys[column]))
            rows: list[Row] = [(number, [row[0], *row[column : column + 2]]) for number, row in body]
            blocks.append(_block(name, rows, [header[0], *header[column : column + 2]]))
    return _stacked(blocks, file)


def _old_block_starts(grid: Grid) -> Iterator[int]:
    """An old block has 'Label :' and its name, 'Coords (x,y:cm; t:time)', and then 'x', 'y' and 't'."""
    return (
        index + 1
        for index, (_, row) in enumerate(grid.rows[:-1])
        if index and isinstance(row[0], str) and _OLD_UNITS.match(row[0])
    )


def _is_old_spreadsheet(file: TrackFile) -> bool:
    """Kinovea 0.8 wrote XML or OpenDocument, which people then save as a workbook or as CSV."""
    likely = file.is_workbook or b"Coords (x,y:" in file.start
    return likely and any(any(_old_block_starts(grid)) for grid in file.grids)


def _read_old_spreadsheet(file: TrackFile) -> RawTracks:
    grid = _sheet_with(_old_block_starts, file)
    starts = list(_old_block_starts(grid))
    labels = [cell_text([*grid.rows[start - 2][1], ""][1]) for start in starts]
    if len(set(labels)) < len(labels) or not all(labels):
        # Unless the user changes it, every trajectory has the same label.
        labels = [f"Trajectory {number + 1}" for number in range(len(starts))]
    blocks = []
    for start, label in zip(starts, labels, strict=True):
        unit = _OLD_UNITS.findall(grid.rows[start - 1][1][0])[0]
        rows: list[Row] = [(number, row[:3]) for number, row in _while_timed(grid.rows[start + 1 :])]
        blocks.append(_block(label, rows, [f"X ({unit})", f"Y ({unit})", "Time"]))
    return _stacked(blocks, file)


def _read_text(file: TrackFile) -> RawTracks:
    """Older versions name no trajectory, and only leave a blank line between two."""
    blocks: list[tuple[str, list[Row]]] = []
    title = ""
    previous = 0
    for number, row in file.grids[0].rows:
        line = (file.grids[0].separator or " ").join(row).strip()
        if line.startswith("#"):
            title = "" if line in (_TEXT, "#T X Y") else line.lstrip("# ")
            continue
        if number > previous + 1:
            blocks.append((title or f"Trajectory {len(blocks) + 1}", []))
        blocks[-1][1].append((number, [*line.replace(",", ".").split(), "", ""][:3]))
        previous = number
    return _stacked([_block(name, rows, ["Time", "x", "y"]) for name, rows in blocks], file)


def _while_timed(rows: list[Row]) -> list[Row]:
    """The rows down to the blank one that ends their block."""
    ends = (n for n, (number, row) in enumerate(rows) if number != rows[0][0] + n or not is_number(row[0]))
    return rows[: next(ends, len(rows))]


def _block(name: str, rows: list[Row], header: list[str]) -> pd.DataFrame:
    """One trajectory as rows of a long table. They keep their numbers in the file, for messages."""
    cells = pd.DataFrame([row for _, row in rows], [number for number, _ in rows], header, dtype=object)
    return cells.assign(keypoint=name)


def _stacked(blocks: list[pd.DataFrame], file: TrackFile) -> RawTracks:
    """All trajectories as the keypoints of one animal. `keypoints` parts them later if they move apart."""
    if not any(len(block) for block in blocks):
        raise InputError(
            f"{file.name} is from Kinovea, but has no trajectory. Track a path, and export again."
        )
    return _tracks(Table(file.name, pd.concat(blocks), file.path, file.grids[0].separator), file)


def _tracks(table: Table, file: TrackFile) -> RawTracks:
    """The unit of a bare 'Time' follows a preference: seconds by default, or else frames or milliseconds."""
    notes = []
    time = table.spelling("Time") if "Time" in table and not table.bare_names else None
    # A time with a colon is a timecode, which needs no unit.
    if time and not file.options.columns and ":" not in cell_text(table.cells[time].iloc[-1]):
        steps = np.diff(np.unique(table.numbers(time)))
        if len(steps) and np.median(steps) <= _LONGEST_STEP_S:
            table = replace(table, cells=table.cells.rename(columns={time: "time_s"}))
            notes.append("Kinovea's times state no unit, and were taken for seconds.")
    raw = replace(plain.from_table(table, file.options), y="up", may_park_lost_points=False)
    stated = raw.metres_per_unit is not None or any(name.endswith("(px)") for name in table.columns)
    return raw.noting(*notes, *([] if stated else [_NO_UNIT]))


FORMATS = (
    FileFormat(_NAME, _is_spreadsheet, _read_spreadsheet, looks_at="start"),
    FileFormat(_NAME, _is_old_spreadsheet, _read_old_spreadsheet, looks_at="start"),
    FileFormat(_NAME, lambda file: file.lines[0].startswith(_TEXT), _read_text, looks_at="start"),
    FileFormat(_NAME, _is_csv, _read_csv, looks_at="table"),
)
