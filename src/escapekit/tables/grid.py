"""A text file or a workbook's sheet as rows of cells, and which of the rows is the header.

The separator and the header depend on each other: a wrong separator hides the names, and a title above the
header hides the separator. So each possible separator is tried on the first lines, and the caller's expected
names decide. `csv.Sniffer` has no such evidence, and is misled by titles and by decimal commas.

Blank rows are dropped here, but each row keeps its number, so that a message can point at the right line.
"""

import csv
import io
from collections import Counter
from collections.abc import Sequence, Set
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from python_calamine import CalamineWorkbook

from escapekit.core.errors import InputError, require_choice
from escapekit.tables.files import parsing
from escapekit.tables.table import Separator, cell_text, column_key

Row = tuple[int, Sequence[Any]]
"""The number that the user sees beside a row, and its cells."""

# A zip archive (.xlsx, .xlsm and .ods), and the compound file of the old .xls.
WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
# EthoVision has about 40 rows of settings above its header, and the user can add more.
HEADER_WITHIN = 100
# On a tie the earlier one wins. A comma between semicolons is a decimal mark, so it comes after them.
_SEPARATORS: tuple[Separator, ...] = ("\t", ";", ",", "|")


@dataclass(frozen=True)
class Grid:
    """The rows that are not blank."""

    path: Path
    rows: list[Row]
    separator: Separator | None = None
    sheet: str = ""
    unterminated: bool = False
    """Whether the text stops without a line end, as it would if it had been cut short."""


class HeaderGuess(NamedTuple):
    """The likeliest header among some rows, and the evidence for it."""

    names_found: int
    regular_rows: int
    """How many of the first rows have the commonest width, if that is over one cell."""
    position: int


def sheet_grids(raw: bytes, path: Path, sheet: str | None) -> list[Grid]:
    """The sheet of this name, or else every sheet that is not empty."""
    with parsing(path, "an Excel or OpenDocument workbook"):
        book = CalamineWorkbook.from_filelike(io.BytesIO(raw))
        if sheet is not None:
            require_choice(f"The sheet of {path}", sheet, book.sheet_names)
        sheets = {
            title: book.get_sheet_by_name(title, load_merged_cells=False).to_python(False)
            for title in (book.sheet_names if sheet is None else [sheet])
        }
    grids = [
        Grid(
            path,
            [(number, row) for number, row in enumerate(rows, 1) if any(map(cell_text, row))],
            sheet=title,
        )
        for title, rows in sheets.items()
    ]
    return [grid for grid in grids if grid.rows]


def sheet_if_several(source: object, sheet: str | None) -> str | None:
    """`sheet`, unless the source is a workbook of one sheet.

    A command has one `sheet` for all of its inputs, and it cannot have been meant for such a workbook.
    """
    if sheet is None or not isinstance(source, str | Path):
        return sheet
    try:
        return sheet if len(CalamineWorkbook.from_path(source).sheet_names) > 1 else None
    except Exception:
        # It is no workbook, or the reader will say what is wrong with it.
        return sheet


def text_grid(text: str, path: Path, keys: Set[str]) -> Grid:
    """Split by the separator that shows most of the expected names (`keys`), or gives the evenest rows."""
    # Some Windows programs end a file with Ctrl-Z. `newline=None` takes any of the three kinds of line end.
    lines = [line.rstrip("\x1a") for line in io.StringIO(text.lstrip("\ufeff"), newline=None)]
    separator = _separator(list(islice(filter(str.strip, lines), HEADER_WITHIN)), keys)
    return Grid(path, _split(lines, separator, path), separator, unterminated=not text.endswith(("\n", "\r")))


def guess_header(rows: list[Row], keys: Set[str]) -> HeaderGuess:
    """The row with the most expected names."""
    top = [[cell for cell in row if cell != ""] for _, row in rows[:HEADER_WITHIN]]
    if not top:
        return HeaderGuess(0, 0, 0)
    width, regular = Counter(map(len, top)).most_common(1)[0]
    found = [
        len(keys & {column_key(cell).lstrip("#_") for cell in row if not _is_plain_number(cell)})
        for row in top
    ]
    # A title may mention a column, so of two rows with as many names the one shaped like the data wins.
    best = max(range(len(top)), key=lambda i: (found[i], len(top[i]) >= width - 1 and len(top[i]) > 1, -i))
    return HeaderGuess(found[best], regular if width > 1 else 0, best)


def _is_plain_number(cell: object) -> bool:
    """A quick test, which spares most cells the search for a name. A whole number may be a column's name."""
    return isinstance(cell, str) and "." in cell and cell.replace(".", "").lstrip("-").isdigit()


def _separator(lines: list[str], keys: Set[str]) -> Separator:
    """Each candidate splits the first lines, and is judged by the header that it gives."""
    text = "".join(lines)
    marks = [mark for mark in _SEPARATORS if mark == "\t" or mark in text]
    splits = {mark: _split(lines, mark) for mark in marks}
    guesses = {mark: guess_header(rows, keys) for mark, rows in splits.items()}
    best = max(guesses, key=lambda mark: guesses[mark][:2])
    if " " not in text or not splits[best]:
        return best
    spaced = _split(lines, " ")
    by_spaces = guess_header(spaced, keys)
    if by_spaces[:2] <= guesses[best][:2]:
        return best
    # Spaces also part the words of a name: 'X (mm)' shows an expected 'x'. So they separate the cells only
    # if nothing else splits the header.
    line, header = splits[best][guesses[best].position]
    is_header = guesses[best].names_found > 0 or line == spaced[by_spaces.position][0]
    return best if is_header and sum(cell != "" for cell in header) > 1 else " "


def _split(lines: list[str], separator: Separator, path: Path | None = None) -> list[Row]:
    """Without a `path` to name, this is a trial, which gives the rows before any fault."""
    if separator == " ":
        # Columns that are aligned by eye mix tabs with runs of spaces.
        lines = [line.replace("\t", " ").strip() + "\n" for line in lines]
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    rows: list[Row] = []
    try:
        rows.extend((reader.line_num, row) for row in reader if "".join(row).strip())
    except csv.Error as error:
        if path:
            raise InputError(f"{path}, row {reader.line_num} cannot be split into cells: {error}.") from error
    # An unclosed quote would otherwise take in the rest of the file without a word.
    if path and rows and rows[-1][1][-1].endswith("\n"):
        after = rows[-2][0] if len(rows) > 1 else 0
        raise InputError(f"{path}, row {after + 1} opens a quotation mark that is never closed. Remove it.")
    return rows
