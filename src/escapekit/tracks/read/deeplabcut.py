"""DeepLabCut: a row a frame, and columns labelled (scorer, [individual,] body part, coordinate)."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import accumulate
from typing import Any

import numpy as np
import pandas as pd

from escapekit.core.arrays import Floats
from escapekit.core.errors import InputError
from escapekit.tables.files import parsing
from escapekit.tables.reader import read_table
from escapekit.tables.table import cell_text, column_key
from escapekit.tracks.read import plain_data
from escapekit.tracks.read.raw import RawTracks
from escapekit.tracks.read.source import Format, TrackFile, comma_cells

Labels = tuple[tuple[str, ...], ...]

_COORDINATES = ("x", "y", "likelihood")
_HEADER_ROWS = ("scorer", "individuals", "bodyparts", "coords")
_LANDMARKS = "single"


def as_table(
    positions: Floats, scorer: str, individuals: Sequence[str], keypoints: Sequence[str]
) -> pd.DataFrame:
    """Positions in pixels, laid out as DeepLabCut lays out several animals."""
    values = np.concatenate([positions, 1 + 0 * positions[..., :1]], axis=-1)
    labels = pd.MultiIndex.from_product([[scorer], individuals, keypoints, _COORDINATES], names=_HEADER_ROWS)
    return pd.DataFrame(values.reshape(len(values), -1), columns=labels)


def is_frame(frame: pd.DataFrame) -> bool:
    return frame.columns.nlevels > 1 and frame.columns.names[-1] == "coords"


def from_frame(frame: pd.DataFrame, name: str) -> RawTracks:
    """The table as pandas reads it from DeepLabCut's files, without any columns that were added."""
    frame = frame.loc[:, frame.columns.get_level_values(-1).isin((*_COORDINATES, "z"))]
    first = int(frame.columns.names[0] == "scorer")
    labels = tuple(tuple(map(str, label[first:])) for label in frame.columns)
    with parsing(name, "DeepLabCut's table of numbers"):
        values, frames = frame.to_numpy(dtype=float, copy=True), frame.index.to_numpy(dtype=float)
    return _from_columns(values, labels, frames, name)


def _is_csv(file: TrackFile) -> bool:
    return file.start.startswith(b"scorer,") or "coords" in map(column_key, file.table.columns[:2])


def _read_csv(file: TrackFile) -> RawTracks:
    rows = [comma_cells(line) for line in file.lines[:4] if line.partition(",")[0] in _HEADER_ROWS]
    regular = len(rows) > 2 and len(set(map(len, rows))) == 1 and all(map(all, rows))
    if regular and set(rows[-1]) <= {"coords", *_COORDINATES} and rows[-1][0] == "coords":
        body = file.csv_body(len(rows), len(rows[0]))
        values = None if body is None else body.to_numpy()
        if values is not None and values.dtype.kind in "if" and not np.isnan(values[:, 0]).any():
            labels = tuple(zip(*(row[1:] for row in rows[1:]), strict=True))
            return _from_columns(values[:, 1:], labels, values[:, 0], file.name)
    return _read_edited_csv(file)


def _read_edited_csv(file: TrackFile) -> RawTracks:
    """The same table after a spreadsheet, R or pandas has saved it, perhaps with more columns."""
    table = read_table(file.path, _HEADER_ROWS[:3], keep_unnamed=True)
    top = [table.columns, *([cell_text(cell) for cell in row] for row in table.cells.to_numpy()[:3])]
    side = next((n for n, column in enumerate(top[0]) if column_key(column) in _HEADER_ROWS), 0)
    rows = {key: row for row in top if (key := column_key(row[side])) in _HEADER_ROWS}
    if not {"bodyparts", "coords"} <= rows.keys() or len(table) < len(rows):
        raise InputError(f"{file.name} lacks DeepLabCut's rows 'bodyparts' and 'coords', or has no frames.")
    kept = [n for n, cell in enumerate(rows["coords"]) if cell.lower() in (*_COORDINATES, "z")]
    # A merged cell has its text only in its first column.
    levels: list[Iterable[str]] = [
        accumulate([rows[key][n] for n in kept], lambda before, cell: cell or before)
        for key in _HEADER_ROWS[1:]
        if key in rows
    ]
    labels = tuple(zip(*levels, strict=True))
    names = ["frame", *(" ".join(label) for label in labels)]
    cells = table.cells.iloc[len(rows) - 1 :, [side, *kept]]
    table = replace(table, cells=cells.set_axis(pd.Index(names), axis=1))
    columns = [table.numbers("frame"), *(table.unbounded_numbers(name) for name in names[1:])]
    table.refuse("frame", np.isnan(columns[0]), "is not a frame number. Mend the row")
    return _from_columns(np.column_stack(columns)[:, 1:], labels, columns[0], file.name)


def _stored_frame(file: TrackFile) -> Any:
    """The group in which pandas stored the table, if any."""
    groups = (plain_data.member(file.hdf5, name) for name in file.hdf5)
    return next((group for group in groups if "pandas_type" in group.attrs), None)


def _read_hdf5(file: TrackFile) -> RawTracks:
    group = _stored_frame(file)
    if "table" in group:
        rows, attributes = plain_data.numbers(group, "table"), group["table"].attrs
        fields = (rows.dtype.names or ())[1:]
        blocks = [rows[field] for field in fields]
        labels = sum((_pickled_labels(bytes(attributes[f"{field}_kind"])) for field in fields), ())
        frames = rows["index"]
    else:
        prefixes = [f"block{number}" for number in range(min(group.attrs["nblocks"], len(group)))]
        blocks = [plain_data.numbers(group, f"{prefix}_values") for prefix in prefixes]
        labels = sum((_stored_labels(group, f"{prefix}_items") for prefix in prefixes), ())
        frames = plain_data.numbers(group, "axis1")
    values = blocks[0] if len(blocks) == 1 else np.hstack(blocks)
    return _from_columns(values, labels, frames, file.name)


@lru_cache(maxsize=16)
def _pickled_labels(pickled: bytes) -> Labels:
    return tuple(tuple(map(str, label[1:])) for label in plain_data.unpickle(pickled))


def _stored_labels(group: Any, prefix: str) -> Labels:
    levels = [
        np.array(plain_data.names(group, f"{prefix}_level{n}"))[
            plain_data.numbers(group, f"{prefix}_label{n}")
        ]
        for n in range(1, group.attrs[f"{prefix}_nlevels"])
    ]
    return tuple(zip(*(level.tolist() for level in levels), strict=True))


def _from_columns(values: Floats, labels: Labels, frames: Floats, name: str) -> RawTracks:
    if not labels or any(
        len(label) not in (2, 3) or label[-1].lower() not in _COORDINATES for label in labels
    ):
        raise InputError(f"{name} is not DeepLabCut's table of x, y and likelihood for each body part.")
    full = [("", *label[:-1], label[-1].lower())[-3:] for label in labels]
    if len(set(full)) < len(full):
        raise InputError(f"{name} has a body part twice. Keep one set of columns.")
    animals = [label for label in full if label[0] != _LANDMARKS] or full
    raw = _gathered(values, full, animals, name).on_frames(frames, name)
    if len(animals) == len(full):
        return raw
    landmarks = _gathered(values, full, [label for label in full if label[0] == _LANDMARKS], name)
    note = "DeepLabCut's 'single' is not an animal. Its points can be named as the threat."
    return replace(raw, landmarks=landmarks.on_frames(frames, name), notes=[note])


def _gathered(
    values: Floats, columns: Sequence[tuple[str, ...]], wanted: Sequence[tuple[str, ...]], name: str
) -> RawTracks:
    individuals, keypoints = (list(dict.fromkeys(label[level] for label in wanted)) for level in (0, 1))
    places = {label: place for place, label in enumerate(columns)}
    order = np.array(
        [[[places.get((i, k, c), -1) for c in _COORDINATES] for k in keypoints] for i in individuals]
    )
    if ((order[..., 0] < 0) != (order[..., 1] < 0)).any():
        raise InputError(f"{name} has a body part with only one of x and y. Export it again.")
    first = int(order.flat[0])
    if first >= 0 and np.array_equal(order.ravel(), np.arange(first, first + order.size)):
        points = values[:, first : first + order.size].reshape(len(values), *order.shape)
    else:
        points = np.where(order < 0, np.nan, np.take(values, order, axis=1))
    return RawTracks(
        positions=points[..., :2],
        individuals=individuals,
        keypoints=keypoints,
        confidence=points[..., 2],
        y="down",
    )


HDF5 = Format("DeepLabCut HDF5", lambda file: _stored_frame(file) is not None, _read_hdf5)
CSV = Format("DeepLabCut CSV", _is_csv, _read_csv)
