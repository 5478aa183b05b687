"""A file as the formats see it. Each way of opening it is tried at most once."""

import csv
import io
import os
import re
from collections.abc import Callable, Collection, Hashable
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any

import pandas as pd

from escapekit.core.errors import InputError
from escapekit.tables.files import parsing, reading
from escapekit.tables.reader import read_table
from escapekit.tables.table import Table, column_key
from escapekit.tracks.options import CameraOptions
from escapekit.tracks.read import columns
from escapekit.tracks.read.hdf5_stream import CheckedStream
from escapekit.tracks.read.raw import RawTracks

_START_BYTES = 1 << 19
_NUMBER = re.compile(r"[+-]?(?:[\d.]*(?:e[+-]?\d+)?|nan?|inf)", re.IGNORECASE)
MOST_TEXT_BYTES = 20_000_000_000


@dataclass(frozen=True)
class TrackFile:
    path: Path
    options: CameraOptions
    closing: ExitStack = field(default_factory=ExitStack)

    @property
    def name(self) -> str:
        return str(self.path)

    @cached_property
    def start(self) -> bytes:
        with reading(self.path), self.path.open("rb") as file:
            return file.read(_START_BYTES)

    @cached_property
    def lines(self) -> list[str]:
        """The first few lines, as a tracker would have written them."""
        return [line.decode(errors="replace").rstrip("\r\n") for line in islice(io.BytesIO(self.start), 6)]

    @property
    def first_line(self) -> str:
        return "".join(self.lines[:1])

    @cached_property
    def hdf5(self) -> Any:
        """The open file, or None if it is not HDF5."""
        if not self.start.startswith(b"\x89HDF"):
            return None
        import h5py

        with parsing(self.path, "HDF5"):
            stream = self.closing.enter_context(CheckedStream(io.FileIO(self.path)))
            return self.closing.enter_context(h5py.File(stream, "r"))

    @cached_property
    def table(self) -> Table:
        mapping = self.options.columns or {}
        table = None if mapping else self._table_as_written()
        expected = (*columns.EXPECTED, *mapping.values())
        return columns.renamed(table or read_table(self.path, expected, sheet=self.options.sheet), mapping)

    def csv_body(
        self, header_lines: int, width: int, labels: Collection[int] = (), *, numbered: bool = True
    ) -> pd.DataFrame | None:
        """The rows of a comma-separated file exactly as a program wrote it, or None if it is not one.

        Tracks run to millions of rows, which the forgiving `read_table` would take many times as long over.
        The columns in `labels` stay text. Unless the rows are `numbered`, an empty line is not one of them.
        """
        first_row = comma_cells(self.lines[header_lines]) if len(self.lines) > header_lines else []
        if len(first_row) != width:
            return None
        self._require_whole(width)
        small = len(self.start) < _START_BYTES
        words = {*labels, *(place for place, cell in enumerate(first_row) if not _NUMBER.fullmatch(cell))}
        # Stated types cost time for each column, but let a long file be read in pieces.
        types: dict[Hashable, Any] = {} if small else dict.fromkeys(range(width), float)
        options: dict[str, Any] = {"dtype": types | dict.fromkeys(words, "category") or None}
        if labels:
            blanks = {place: ["", "nan", "NaN", "NA"] for place in range(width) if place not in labels}
            options |= {"keep_default_na": False, "na_values": blanks}
        try:
            body: pd.DataFrame = pd.read_csv(
                io.BytesIO(self.start) if small else self.path,
                header=None,
                skiprows=header_lines,
                skip_blank_lines=not numbered,
                compression=None,
                low_memory=not small,
                **options,
            )
        except ValueError:
            return None
        return body

    def _require_whole(self, width: int) -> None:
        end = self.start
        if len(end) == _START_BYTES:
            with reading(self.path), self.path.open("rb") as file:
                if file.seek(-_START_BYTES, os.SEEK_END) > MOST_TEXT_BYTES:
                    raise InputError(f"{self.name} is over {MOST_TEXT_BYTES / 1e9:g} GB. Split it.")
                end = file.read()
        last_line = end.rpartition(b"\n")[2].strip(b"\x1a \r")
        if last_line and last_line.count(b",") < width - 1:
            raise InputError(f"{self.name} stops in the middle of its last row. Copy or export it again.")

    def _table_as_written(self) -> Table | None:
        header = comma_cells(self.first_line.lstrip("\ufeff"))
        if "\ufffd" in "".join(header) or not columns.find_points(tuple(header)):
            return None
        keys = [column_key(name) for name in header]
        labels, clocks = (
            [n for n, key in enumerate(keys) if key in kind] for kind in (columns.LABELS, columns.CLOCKS)
        )
        body = self.csv_body(1, len(header), labels, numbered=bool(clocks))
        # A blank row or a repeated header shows in the clock, and is left to `read_table`.
        if body is None or any(body[n].dtype.kind not in "if" or body[n].hasnans for n in clocks[:1]):
            return None
        body.columns, body.index = pd.Index(header, dtype=object), pd.RangeIndex(2, len(body) + 2)
        return Table(self.name, body, self.path, ",")


def comma_cells(line: str) -> list[str]:
    cells = next(csv.reader([line.replace("\r", " ")])) if '"' in line else line.split(",")
    return [cell.strip() for cell in cells]


@dataclass(frozen=True)
class Format:
    name: str
    recognises: Callable[[TrackFile], bool]
    read: Callable[[TrackFile], RawTracks]
