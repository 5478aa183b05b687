"""The one reader of users' tables: delimited text and workbooks as people really save them."""

import csv
import io
import os
from collections import Counter
from collections.abc import Collection, Sequence
from itertools import islice
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd
from python_calamine import CalamineWorkbook

from escapekit.core.errors import InputError, listing, require_choice
from escapekit.tables.files import FilePath, decode, parsing, read_bytes
from escapekit.tables.spreadsheet_text import restore
from escapekit.tables.table import Table, cell_text, column_key

TableSource = FilePath | pd.DataFrame
Separator = Literal[",", ";", "\t", "|", " "]
Row = tuple[int, Sequence[Any]]

MOST_BYTES = 500_000_000
MOST_COLUMNS = 20_000
_SEPARATORS: tuple[Separator, ...] = ("\t", ";", ",", "|", " ")
_HEADER_WITHIN = 100
_WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


def read_table(
    source: TableSource,
    expected: Collection[str] = (),
    *,
    sheet: str | None = None,
    keep_unnamed: bool = False,
) -> Table:
    """Read a text file, workbook or DataFrame.

    The header is the row with the most `expected` names, which also picks the separator, and a workbook's
    sheet unless `sheet` names it.
    """
    if isinstance(source, pd.DataFrame):
        return _not_empty(Table("The DataFrame", _frame_cells(source)))
    if not isinstance(source, str | os.PathLike):
        raise InputError(f"A table must be a path or a pandas DataFrame, not a {type(source).__name__}.")
    name, keys = os.fspath(source), {column_key(column) for column in expected}
    raw = read_bytes(source, MOST_BYTES)
    separator, unterminated = None, False
    if raw.startswith(_WORKBOOK_SIGNATURES):
        rows = _sheet_rows(raw, name, keys, sheet)
    else:
        text = decode(raw, name)
        (separator, rows), unterminated = _text_rows(text, name, keys), not text.endswith(("\n", "\r"))
    if not rows:
        raise InputError(f"{name} is empty. It needs a header and at least one row.")
    rows = rows[_find_header(rows, keys)[1] :]
    if unterminated and len(rows) > 1 and all(len(rows[-1][1]) < len(row) for _, row in rows[:-1]):
        raise InputError(
            f"{name} stops in the middle of row {rows[-1][0]}, so it may have been cut short. Copy it again, "
            "or complete the row."
        )
    cells = _frame(rows, name, separator)
    if not keep_unnamed:
        cells = cells.loc[:, [bool(column) for column in cells.columns]]
    return _not_empty(Table(name, cells, Path(source), separator))


def _frame_cells(frame: pd.DataFrame) -> pd.DataFrame:
    """The columns, after the named levels of the index that are not also columns."""
    names = frame.index.names
    levels = [place for place, name in enumerate(names) if name is not None and name not in frame.columns]
    cells = frame.reset_index(levels, allow_duplicates=True) if levels else frame
    return cells.rename(columns=lambda name: str(name).strip()).set_axis(pd.RangeIndex(1, len(cells) + 1))


def _not_empty(table: Table) -> Table:
    if not len(table):
        raise InputError(f"{table.name} has no rows below its header.")
    return table


def _sheet_rows(raw: bytes, name: str, keys: set[str], sheet: str | None) -> list[Row]:
    with parsing(name, "an Excel or OpenDocument workbook"):
        book = CalamineWorkbook.from_filelike(io.BytesIO(raw))
        grids = {
            title: book.get_sheet_by_name(title, load_merged_cells=False).to_python(False)
            for title in book.sheet_names
        }
    sheets: dict[str, list[Row]] = {
        title: [(number, row) for number, row in enumerate(grid, 1) if any(map(cell_text, row))]
        for title, grid in grids.items()
    }
    if sheet is not None:
        require_choice(f"The sheet of {name}", sheet, sheets)
        return sheets[sheet]
    found = {title: _find_header(rows, keys)[0][0] for title, rows in sheets.items() if rows}
    best = [title for title in found if found[title] == max(found.values())]
    if len(best) > 1 and found[best[0]]:
        raise InputError(
            f"{name} has such a table on each of the sheets {listing(best)}. Choose one with `sheet`."
        )
    return sheets[best[0]] if best else []


def _text_rows(text: str, name: str, keys: set[str]) -> tuple[Separator, list[Row]]:
    lines = [line.rstrip("\x1a") for line in io.StringIO(text.lstrip("\ufeff"), newline=None)]
    start = list(islice(filter(str.strip, lines), _HEADER_WITHIN))

    def merit(mark: Separator) -> tuple[int, bool, int]:
        found, regular = _find_header(_split(start, mark, name), keys)[0]
        # Spaces part the header's names as tabs do, but lose blank cells and split labels.
        return found, mark == "\t" and found > 1, regular

    separator = max(_SEPARATORS, key=merit)
    return separator, _split(lines, separator, name, strict=True)


def _split(lines: list[str], separator: Separator, name: str, strict: bool = False) -> list[Row]:
    if separator == " ":
        lines = [line.replace("\t", " ").strip() + "\n" for line in lines]
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    rows: list[Row] = []
    try:
        rows.extend((reader.line_num, row) for row in reader if "".join(row).strip())
    except csv.Error as error:
        if strict:
            raise InputError(f"{name}, row {reader.line_num} cannot be split into cells: {error}.") from error
    # An unclosed quote would otherwise take in the rest of the file without a word.
    if strict and rows and rows[-1][1][-1].endswith("\n"):
        after = rows[-2][0] if len(rows) > 1 else 0
        raise InputError(f"{name}, row {after + 1} opens a quotation mark that is never closed. Remove it.")
    return rows


def _find_header(rows: list[Row], keys: set[str]) -> tuple[tuple[int, int], int]:
    """((expected names found, rows of its width), index) of the likeliest header."""
    top = [[cell for cell in row if cell != ""] for _, row in rows[:_HEADER_WITHIN]]
    if not top:
        return (0, 0), 0
    width, regular = Counter(map(len, top)).most_common(1)[0]
    found = [len(keys & set(map(column_key, row))) for row in top]
    # A title may mention a column, so of two rows with as many names the one shaped like the data wins.
    index = max(range(len(top)), key=lambda i: (found[i], len(top[i]) >= width - 1 and len(top[i]) > 1, -i))
    return (found[index], regular if width > 1 else 0), index


def _frame(rows: list[Row], name: str, separator: Separator | None) -> pd.DataFrame:
    header = [restore(cell_text(cell)) for cell in rows[0][1]]
    if len(header) > MOST_COLUMNS:
        raise InputError(f"{name} has {len(header):,} columns, and the limit is {MOST_COLUMNS:,}.")
    # Files that were joined end to end repeat their header.
    body = [(number, row) for number, row in rows[1:] if row != rows[0][1]]
    if _has_row_names(header, body):
        header.insert(0, "")
    width = len(header)
    for number, row in body:
        if len(row) != width:
            _check_ragged(number, row, header, name, separator)
    return pd.DataFrame(
        [row if len(row) == width else [*row, *[""] * width][:width] for _, row in body],
        index=np.array([number for number, _ in body], dtype=np.int64),
        columns=header,
        dtype=object,
    )


def _has_row_names(header: list[str], body: list[Row]) -> bool:
    """R writes a unique name before each row, and no heading above them."""
    return (
        bool(body)
        and all(len(row) == len(header) + 1 for _, row in body)
        and any(row[-1] != "" for _, row in body)
        and all(str(row[0]).isdigit() for _, row in body)
        and [int(row[0]) for _, row in body] == sorted({int(row[0]) for _, row in body})
    )


def _check_ragged(
    number: int, row: Sequence[Any], header: list[str], name: str, separator: Separator | None
) -> None:
    shape = f"{name}, row {number} has {len(row)} cells, but the header has {len(header)}."
    if any(map(cell_text, row[len(header) :])):
        mend = (
            "Use decimal points, and quote text that holds a comma." if separator == "," else "Mend the row."
        )
        raise InputError(f"{shape} {mend}")
    if separator == " ":
        raise InputError(f"{shape} Between spaces a blank cannot be seen: write NA for it.")
