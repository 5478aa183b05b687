"""The folder that a run writes: all of its files or none, and never a file that is not its own."""

import csv
import json
import math
import os
import shutil
import tempfile
from collections.abc import Callable, Collection, Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from escapekit.core.errors import InputError, listing
from escapekit.core.parallel import blocks
from escapekit.tables.files import FilePath, parsing, reading, sha256, writing
from escapekit.tables.spreadsheet_text import defuse, restore

RECORD = "run.json"
FORMAT_VERSION = 1
_CELLS_AT_ONCE = 200_000
_LABELS = {"group", "minus_group", "file", "event", "individual", "animal", "family", "same_as", "flags"}

Content = str | pd.DataFrame | Callable[[Path], None]
"""Text, a table to write as CSV, or a function that writes the path that it is given."""


def earlier_files(folder: FilePath, command: str) -> list[str]:
    """The files of the run that is in `folder`, if any. Refuses a folder that `command` may not write."""
    folder = Path(folder).expanduser()
    nearest = next(path for path in (folder, *folder.absolute().parents) if os.path.lexists(path))
    if not nearest.is_dir():
        raise InputError(f"{nearest} is not a folder. Choose another place for the results.")
    if not os.path.lexists(folder / RECORD):
        return []
    record = read_record(folder)
    if (owner := record["command"]) != command:
        raise InputError(f"{folder} holds the results of '{owner}', not '{command}'. Choose another folder.")
    return [*record["files"], RECORD]


def read_record(folder: Path) -> dict[str, Any]:
    """The folder's `run.json`, with a known format, a command and a list of files inside the folder."""
    try:
        record = dict(json.loads((folder / RECORD).read_bytes()))
        if int(record["format_version"]) > FORMAT_VERSION:
            raise InputError(f"{folder} was written by a newer escapekit. Upgrade, or choose another folder.")
        inside = all(name == Path(name).name and name not in ("", "..") for name in record["files"])
        if not (inside and isinstance(record["command"], str)):
            raise ValueError("it names no command, or files outside the folder")
    except InputError:
        raise
    except (OSError, ValueError, KeyError, TypeError, RecursionError) as error:
        raise InputError(
            f"{folder / RECORD} is not a record of escapekit's. Choose another folder."
        ) from error
    return record


def write_run(
    folder: FilePath, contents: Mapping[str, Content], record: Mapping[str, Any], inputs: Collection[Path]
) -> None:
    """Replace the earlier run in `folder` by these files and a `run.json` that lists them."""
    folder = Path(folder).expanduser()
    earlier = earlier_files(folder, record["command"])
    _refuse_to_overwrite(folder, contents, earlier, inputs)
    # CSV cannot tell the label 007 from the number 7.
    text_columns = {
        name: [str(column) for column in table.columns if _holds_text(table[column])]
        for name, table in contents.items()
        if isinstance(table, pd.DataFrame)
    }
    text = json.dumps(
        {"format_version": FORMAT_VERSION, **record, "files": list(contents), "text_columns": text_columns},
        indent=2,
        ensure_ascii=False,
        default=_plain,
    )
    with writing(folder):
        folder.mkdir(parents=True, exist_ok=True)
        staging = Path(tempfile.mkdtemp(prefix=".unfinished-", dir=folder))
        try:
            for name, content in {**contents, RECORD: text + "\n"}.items():
                _write(staging / name, content)
            _swap(folder, staging, [*contents, RECORD], earlier)
        finally:
            shutil.rmtree(staging, ignore_errors=True)


def input_hashes(inputs: Collection[Path]) -> dict[str, str]:
    return {str(path): sha256(path) for path in inputs}


def write_csv(path: Path, table: pd.DataFrame, *, append: bool = False) -> None:
    safe = table.rename(columns=lambda name: defuse(str(name)))
    for column in safe.select_dtypes(exclude=["number", "bool"]).columns:
        formulas = {cell: defuse(cell) for cell in safe[column].unique() if isinstance(cell, str)}
        if any(cell != defused for cell, defused in formulas.items()):
            safe[column] = [formulas.get(cell, cell) for cell in safe[column]]
    with path.open("a" if append else "w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerows([] if append else [safe.columns])
        for rows in blocks(len(safe), max(1, _CELLS_AT_ONCE // max(safe.shape[1], 1))):
            writer.writerows(zip(*(_cells(column) for _, column in safe.iloc[rows].items()), strict=True))


def read_csv(path: Path, text_columns: Collection[str] | None) -> pd.DataFrame:
    """A table that `write_csv` wrote. Blank text is '', and a blank number is NaN.

    Version 0.1.0 did not record the `text_columns`. Its columns are text if they are named as labels are, or
    if they would not have been written so as numbers.
    """
    with reading(path), parsing(path, "a table of escapekit's"):
        types = str if text_columns is None else dict.fromkeys(map(defuse, text_columns), str)
        table = pd.read_csv(path, dtype=types, keep_default_na=False, na_values=[""], skip_blank_lines=False)
    table = table.rename(columns=restore)
    if text_columns is None:
        text_columns = [name for name in table.columns if name in _LABELS or not _is_numeric(table[name])]
        return read_csv(path, text_columns)
    for column in table.columns:
        if column in text_columns:
            table[column] = table[column].fillna("").map(restore).astype(str)
        elif table[column].dtype == object:
            table[column] = table[column].astype("boolean")
    return table


def _is_numeric(cells: "pd.Series[str]") -> bool:
    return bool(
        cells.dropna().str.fullmatch(r"True|False|-?(inf|(0|[1-9]\d*)(\.\d*[1-9])?(e[+-]\d+)?)").all()
    )


def _holds_text(column: "pd.Series[Any]") -> bool:
    return column.dtype.kind not in "fiub"


def _cells(column: "pd.Series[Any]") -> list[Any]:
    """One format for a whole column takes half the time of pandas' writer, which formats cell by cell."""
    if column.dtype.kind != "f":
        return column.astype(object).where(column.notna(), "").tolist()
    numbers = tuple(column.to_numpy(dtype=float, na_value=math.nan).tolist())
    return ("%.10g\n" * len(numbers) % numbers).replace("nan", "").splitlines()


def _refuse_to_overwrite(
    folder: Path, names: Collection[str], earlier: list[str], inputs: Collection[Path]
) -> None:
    present = [name for name in {*names, *earlier} if os.path.lexists(folder / name)]
    resolved = {path.resolve() for path in inputs}
    if read := sorted(name for name in present if (folder / name).resolve() in resolved):
        raise InputError(
            f"Writing to {folder} would replace the input {listing(read)}. Choose another folder."
        )
    if foreign := sorted(name for name in present if name not in earlier or (folder / name).is_dir()):
        raise InputError(
            f"{folder} already has {listing(foreign)}, which no earlier run lists. Choose another folder."
        )


def _write(path: Path, content: Content) -> None:
    if isinstance(content, str):
        path.write_text(content, encoding="utf-8", errors="replace")
    elif isinstance(content, pd.DataFrame):
        write_csv(path, content)
    else:
        content(path)


def _swap(folder: Path, staging: Path, new: list[str], earlier: list[str]) -> None:
    """Move the earlier files out and the new ones in, and undo it all if anything interrupts."""
    retired = Path(tempfile.mkdtemp(dir=staging))
    moves = [(folder / name, retired / name) for name in earlier if os.path.lexists(folder / name)]
    moves += [(staging / name, folder / name) for name in new]
    started: list[tuple[Path, Path]] = []
    try:
        for origin, target in moves:
            started.append((origin, target))
            origin.replace(target)
    except BaseException:
        for origin, target in reversed(started):
            if os.path.lexists(target):
                target.replace(origin)
        raise


def _plain(value: object) -> object:
    """NumPy's numbers as Python's, and anything else as its text."""
    return value.tolist() if hasattr(value, "tolist") else str(value)
