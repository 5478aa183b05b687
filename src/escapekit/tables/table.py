"""A user's table, whose cells become numbers or labels on request and whose errors name the cell.

A cell becomes a number only if it has one clear reading. Blanks and the usual words for 'missing' are NaN,
and a typographic minus, a degree sign and a decimal comma are understood. Any other text is refused: to count
'about 40' as missing would drop a trial without a word.
"""

import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Literal, NoReturn

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from escapekit.core.arrays import Bools, Floats, Ints
from escapekit.core.errors import InputError, counted, listing, suggestion
from escapekit.tables.spreadsheet_text import restore

Labels = NDArray[np.object_]
Separator = Literal[",", ";", "\t", "|", " "]

_MISSING = {"", "na", "n/a", "#n/a", "nan", "null", "none", "<na>", "-", "."}
NA_AS_A_GROUP = "NA was taken for a group's name. If it marks missing values, delete those rows."
# Word processors change a minus to a dash, and people type º or ˚ for degrees.
_TYPOGRAPHY = str.maketrans({"−": "-", "–": "-", "—": "-", "°": "", "º": "", "˚": ""})
# 1,234 could be either. 0,234 and 1,23 can only have a decimal comma.
_THOUSANDS_OR_DECIMALS = r"[+-]?[1-9]\d{0,2},\d{3}"


@lru_cache(maxsize=4096, typed=True)
def column_key(name: object) -> str:
    """What two spellings of a column's name have in common: 'Turn (deg)' and 'turn_deg' are the same.

    Case, spaces, brackets and most punctuation do not count. A unit does: 'x_mm' and 'x_cm' are different.
    """
    return column_words(str(name)).casefold()


def column_words(name: str) -> str:
    """The words of a column's name in the user's own letters, with underscores between."""
    text = unicodedata.normalize("NFKC", name.replace("º", "°")).replace("°", " deg")
    return re.sub(r"[\s_./\-()\[\]]+", "_", text).strip("_")


@dataclass(frozen=True)
class Table:
    """Columns are asked for by any spelling of their names: see `column_key`."""

    name: str
    cells: pd.DataFrame
    """Columns are named as the user wrote them, and the index holds the row numbers that the user sees."""
    path: Path | None = None
    separator: Separator | None = None
    above: Sequence[Sequence[str]] = ()
    """The rows above the header, where some programs state their settings."""
    bare_names: Mapping[str, str] = field(default_factory=dict)
    """A column that took its unit from a row of units also answers to its name without it."""
    written_as: Mapping[str, str] = field(default_factory=dict)
    """What the file calls a column that a reader has renamed, for messages."""

    def __len__(self) -> int:
        return len(self.cells)

    def __contains__(self, column: str) -> bool:
        return bool(self._matches(column))

    @property
    def columns(self) -> list[str]:
        return self.cells.columns.tolist()

    @property
    def rows(self) -> Ints:
        """The number that the user sees beside each row."""
        return self.cells.index.to_numpy(dtype=np.int64)

    def require(self, *columns: str) -> None:
        """Refuse the table if any of these columns is absent, naming them all."""
        absent = [column for column in columns if column not in self]
        if absent:
            raise InputError(
                f"{self.name} has no column {listing([repr(column) for column in absent])}. "
                f"Its columns are {listing(self.columns, most=15)}.{suggestion(absent[0], self.columns)}"
            )

    def spelling(self, column: str) -> str:
        """The column's name as the user wrote it."""
        self.require(column)
        matches = self._matches(column)
        if len(matches) > 1:
            raise InputError(f"{self.name} has {len(matches)} columns named '{column}'. Rename all but one.")
        return matches[0]

    def numbers(self, column: str) -> Floats:
        """The column as finite numbers, with NaN for blanks and NA."""
        values = self.unbounded_numbers(column)
        self.refuse(column, np.isinf(values), "is not a finite number. Correct it or leave the cell blank")
        return values

    def unbounded_numbers(self, column: str) -> Floats:
        """As `numbers`, but infinities are let through."""
        cells = self.cells[self.spelling(column)]
        if cells.dtype.kind in "fiub":
            return cells.to_numpy(dtype=float, na_value=np.nan, copy=True)
        text = cells.astype(object).where(cells.notna(), "").astype(str)
        values = pd.to_numeric(text, errors="coerce").to_numpy(dtype=float, na_value=np.nan, copy=True)
        # The tidying is slow, so only the cells that were not plain numbers get it.
        odd = np.isnan(values)
        if odd.any():
            tidied = text[odd].str.translate(_TYPOGRAPHY).str.strip().str.removeprefix("'")
            if tidied.str.contains(",", regex=False).any():
                self._check_decimal_commas(column, text.str.translate(_TYPOGRAPHY).str.strip())
            values[odd] = pd.to_numeric(tidied.str.replace(",", ".", regex=False), errors="coerce")
            odd[odd] = np.isnan(values[odd]) & ~tidied.str.casefold().isin(_MISSING).to_numpy()
            self.refuse(column, odd, "is not a number. Correct it or leave the cell blank")
        return values

    def labels(self, column: str) -> Labels:
        """The column as text, with '' for blanks. 'NA' and '007' are names like any other."""
        codes, names = self.coded_labels(column)
        return np.array(names, dtype=object)[codes]

    def labels_or_blank(self, *names: str) -> Labels:
        """The first of these columns that the table has, or blanks."""
        column = next((name for name in names if name in self), None)
        return np.full(len(self), "", dtype=object) if column is None else self.labels(column)

    def coded_labels(self, column: str) -> tuple[Ints, list[str]]:
        """The distinct labels in the order in which they appear, and each row's index among them."""
        codes, distinct = pd.factorize(self.cells[self.spelling(column)], use_na_sentinel=False)
        texts = ["" if pd.isna(cell) else restore(cell_text(cell)) for cell in distinct]
        # Cells that differ only in form, such as 2 and '2 ', get one code here.
        merged, names = pd.factorize(np.array(texts, dtype=object))
        return merged[codes], list(names)

    def refuse(self, column: str, bad: Bools, complaint: str) -> None:
        """Raise if any cell is `bad`. The complaint follows the cell's text: 'is negative. Use …'."""
        if bad.any():
            self._refuse_first(column, np.flatnonzero(bad), complaint)

    def without_blanks(self, columns: Iterable[Floats | Labels]) -> tuple[Bools, list[str]]:
        """Which rows have a value in all of these columns, and a note that names the others, if any."""
        complete = np.ones(len(self), dtype=bool)
        for values in columns:
            complete &= (values != "") if values.dtype == object else ~np.isnan(values)
        dropped = self.rows[~complete].tolist()
        note = f"Dropped {counted(len(dropped), 'row')} with blanks from {self.name}: {listing(dropped, 30)}."
        return complete, [note] if dropped else []

    def select(self, keep: Bools) -> "Table":
        """Only these rows, which keep their numbers."""
        return replace(self, cells=self.cells[keep])

    def stated_above(self, label: str) -> str:
        """The cell beside `label` in the rows above the header, or ''."""
        rows = (row for row in self.above if len(row) > 1 and column_key(row[0]) == column_key(label))
        return next((row[1] for row in rows), "")

    def _matches(self, column: str) -> list[str]:
        """The columns that answer to this name.

        An exact spelling wins, so that 'X' and 'x' can both be used.
        """
        alike = self._spellings.get(column_key(column), [])
        return [name for name in alike if name == column] or alike

    @cached_property
    def _spellings(self) -> dict[str, list[str]]:
        """The columns that answer to each key."""
        spellings: dict[str, list[str]] = {}
        for name in self.columns:
            spellings.setdefault(column_key(name), []).append(name)
        bare: dict[str, list[str]] = {}
        for name in filter(self.bare_names.__contains__, self.columns):
            bare.setdefault(column_key(self.bare_names[name]), []).append(name)
        return bare | spellings

    def _refuse_first(self, column: str, indices: NDArray[np.intp], complaint: str) -> NoReturn:
        """Quote the first bad cell, and list the rows of the others."""
        spelt = self.spelling(column)
        cell = cell_text(self.cells[spelt].iloc[indices[0]])[:60]
        others = (
            f" See also {'row' if len(indices) == 2 else 'rows'} {listing(self.rows[indices[1:]].tolist())}."
        )
        written = self.written_as.get(spelt, spelt)
        raise InputError(
            f"{self.name}, row {self.rows[indices[0]]}, column '{written}': '{cell}' {complaint}."
            + (others if len(indices) > 1 else "")
        )

    def _check_decimal_commas(self, column: str, text: "pd.Series[str]") -> None:
        """Refuse a column in which a comma could also be a thousands mark.

        One cell such as 12,5 settles it for the whole column. So do semicolons between the cells, which
        spreadsheets write only where the comma is the decimal mark.
        """
        commas = text.str.contains(r"\d,\d|^-?,\d").to_numpy()
        if text.str.contains(r"\.\d").any():
            self.refuse(column, commas, "has a comma, and the column also has points. Use one decimal mark")
        if self.separator != ";" and text[commas].str.fullmatch(_THOUSANDS_OR_DECIMALS).all():
            self.refuse(
                column, commas, "could have a decimal comma or a thousands comma. Use a point, or no mark"
            )


def cell_text(cell: object) -> str:
    """A cell as its author typed it: spreadsheets store a 2 as 2.0, and macOS an é as two characters."""
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))
    # Some programs pad text with NULs, at which pandas stops comparing it.
    return unicodedata.normalize("NFC", str(cell).replace("\0", "").strip().replace("\xa0", " "))


def without_typography(text: str) -> str:
    """A number's text with a plain minus, and no degree sign."""
    return text.translate(_TYPOGRAPHY).strip()
