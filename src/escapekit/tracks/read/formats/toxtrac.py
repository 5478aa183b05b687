"""ToxTrac's Tracking_RealSpace.txt: a row for each animal at each time, in the calibration's unit.

Tracking.txt has the same in frames and pixels, and in most versions no header.

The columns are:

    Time (sec)   Arena   Track   Pos. X (mm)   Pos. Y (mm)   Label

Tracks are numbered anew in each arena, and y points down. The label says how a position was found, and is 0
if it was only predicted. A project's folder has a dozen other tables of statistics, which `companions` names.
"""

import re
from dataclasses import replace

from escapekit.core.errors import counted
from escapekit.tables.table import Table
from escapekit.tracks.read import plain
from escapekit.tracks.read.raw import RawTracks
from escapekit.tracks.read.source import FileFormat, TableFormat, TrackFile

_PREDICTED = 0
_IN_PIXELS = ["frame", "arena", "individual", "x", "y", "label"]


def _without_predictions(table: Table) -> tuple[Table, list[str]]:
    """ToxTrac's filter goes on writing positions for an animal that it has lost."""
    if "label" not in table:
        return table, []
    predicted = table.numbers("label") == _PREDICTED
    if predicted.all() or not predicted.any():
        return table, []
    note = f"Left out {counted(int(predicted.sum()), 'position')} that ToxTrac only predicted."
    return table.select(~predicted), [note]


def _is_in_pixels(file: TrackFile) -> bool:
    """Without a header, only the file's name and its width show what it is."""
    named = re.fullmatch(r"Tracking(?:_\d+)?\.txt", file.path.name)
    return bool(named) and file.table.columns[0] == "column1" and len(file.table.columns) in (6, 11)


def _read_pixels(file: TrackFile) -> RawTracks:
    # Newer versions have five columns for a box before the label.
    cells = file.table.cells.iloc[:, [0, 1, 2, 3, 4, -1]].set_axis(_IN_PIXELS, axis=1)
    table, notes = _without_predictions(replace(file.table, cells=cells))
    return replace(plain.from_table(table, file.options), y="down").noting(*notes)


FORMATS = (
    TableFormat(
        "ToxTrac",
        signature=["arena", "track", "pos_x_.+", "pos_y_.+"],
        columns={
            "(time_.+)": r"\1",
            "arena": "arena",
            "track": "individual",
            "pos_([xy]_.+)": r"\1",
            "label": "label",
        },
        prepare=_without_predictions,
        notes=["ToxTrac writes mm even if it was not calibrated. They are then pixels."],
        header=["Arena", "Track", "Pos. X (mm)", "Pos. Y (mm)"],
        companions=r"^(?:Tracking_\d+|(?:Instant_[A-Za-z]+|Dist_[A-Za-z]+|Exploration|Transitions|FrozenEvents|"
        r"Stats)(?:_\d+)?|.+_(?:Input|Configuration|Arena|ArenaNames|Calibrator|Output))\.txt$",
    ),
    FileFormat("ToxTrac", _is_in_pixels, _read_pixels, looks_at="table"),
)
