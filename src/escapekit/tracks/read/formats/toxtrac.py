"""ToxTrac's Tracking_RealSpace.txt: a row for each animal at each time, in the calibration's unit."""

from escapekit.core.errors import counted
from escapekit.tables.table import Table
from escapekit.tracks.read.source import TableFormat

_PREDICTED = 0


def _without_predictions(table: Table) -> tuple[Table, list[str]]:
    """ToxTrac's filter goes on writing positions for an animal that it has lost."""
    if "label" not in table:
        return table, []
    predicted = table.numbers("label") == _PREDICTED
    if predicted.all() or not predicted.any():
        return table, []
    note = f"Left out {counted(int(predicted.sum()), 'position')} that ToxTrac only predicted."
    return table.select(~predicted), [note]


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
        companions=r"^(?:Tracking_\d+|(?:Instant_(?:Speed|Accel)|Dist_[A-Za-z]+|Exploration|Transitions|FrozenEvents|"
        r"Stats)(?:_\d+)?)$|_(?:Input|Configuration|ArenaNames|Calibrator|Output)$",
    ),
)
