"""The MATLAB file in which Jiao et al. published their escapes."""

import os
import struct
import zlib
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from escapekit.core.arrays import Floats
from escapekit.core.errors import InputError, counted, listing
from escapekit.tables.files import FilePath, parsing, read_bytes
from escapekit.tables.table import Table

COLUMNS = {
    "bearing_rad": "Phi",
    "deviation_rad": "Lambda",
    "turn_rad": "Delta",
    "distance_m": "D",
    "prey_speed_m_s": "U",
    "threat_speed_cm_s": "V",
}
DEFINITIONS = {
    "Delta": "the change of heading over the C-start (Delta in the authors' file)",
    "Gamma": "the direction of travel, from the first heading (Gamma in the authors' file)",
}
_MOST_BYTES = 100_000_000
# Codes of the Level 5 MAT-file format. It is read here because SciPy's reader can crash on a damaged file.
_NUMBERS = {
    1: "i1",
    2: "u1",
    3: "<i2",
    4: "<u2",
    5: "<i4",
    6: "<u4",
    7: "<f4",
    9: "<f8",
    12: "<i8",
    13: "<u8",
}
_COMPRESSED, _STRUCT_CLASS, _NUMERIC_CLASSES = 15, 2, range(6, 16)


def read_matlab(path: FilePath) -> tuple[Table, list[str]]:
    """The struct `data` as a table, and notes on it."""
    name, raw = os.fspath(path), read_bytes(path, _MOST_BYTES)
    with parsing(path, "a MATLAB file of version 7 or older"):
        fields = _numeric_fields(raw, b"data")
        if not set(COLUMNS.values()) <= set(fields):
            raise InputError(
                f"{name} has no struct 'data' with the fields {listing(list(COLUMNS.values()))}. Save other "
                "tables as CSV."
            )
        cells = pd.DataFrame(fields)
    cells = cells.assign(predator_speed=cells["V"]).set_axis(pd.RangeIndex(1, len(cells) + 1))
    table, unmeasured = Table(name, cells, Path(path)), np.isinf(cells["U"].to_numpy())
    note = (
        f"Dropped {counted(int(unmeasured.sum()), 'row')} with an infinite prey speed, as Jiao et al. did: "
        f"{listing(table.rows[unmeasured].tolist(), 30)}."
    )
    return replace(table, cells=cells[~unmeasured]), [note] if unmeasured.any() else []


def _numeric_fields(raw: bytes, variable: bytes) -> dict[str, Floats]:
    """The real numbers in each field of a single struct, or nothing if the file has no such struct."""
    if raw[124:128] != b"\x00\x01IM":
        raise ValueError("its header is of another kind")
    for _, matrix in _elements(raw[128:]):
        (_, flags), (_, shape), (_, name), *contents = _elements(matrix)
        if name == variable and flags[0] == _STRUCT_CLASS and shape == struct.pack("<ii", 1, 1):
            (_, width), (_, names), *members = contents
            titles = np.frombuffer(names, f"S{int.from_bytes(width, 'little')}")
            fields = {
                title.decode(): _numbers(member) for title, (_, member) in zip(titles, members, strict=True)
            }
            return {title: values for title, values in fields.items() if len(values) > 1}
    return {}


def _numbers(matrix: bytes) -> Floats:
    parts = list(_elements(matrix))
    if len(parts) != 4 or parts[0][1][0] not in _NUMERIC_CLASSES:
        return np.empty(0)
    return np.frombuffer(parts[3][1], _NUMBERS[parts[3][0]]).astype(float)


def _elements(raw: bytes) -> Iterator[tuple[int, bytes]]:
    """Each data element's type and bytes. One of up to four bytes shares a word with its tag."""
    place = 0
    while place < len(raw):
        kind, size = struct.unpack_from("<II", raw, place)
        kind, size, start = (kind & 0xFFFF, kind >> 16, place + 4) if kind >> 16 else (kind, size, place + 8)
        body, place = raw[start : start + size], start + size
        if len(body) < size:
            raise ValueError("it is cut short")
        if kind == _COMPRESSED:
            inflater = zlib.decompressobj()
            body = inflater.decompress(body, _MOST_BYTES)
            if not inflater.eof:
                raise ValueError(f"a variable is cut short or over {_MOST_BYTES // 10**6} MB")
            yield next(_elements(body))
        else:
            place += -(start + size) % 8
            yield kind, body
