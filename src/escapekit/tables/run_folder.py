"""The folder that a run writes: all of its files or none, and never a file that is not its own.

A run is first written whole in a hidden folder, `.unfinished-*/new`. The earlier run's files then move to
`.unfinished-*/old`, and the new ones take their place. `run.json` is the first to leave and the last to come,
so a folder that has one is whole. A swap that was cut short is undone, at once or by the next writer.
"""

import json
import os
import shutil
import tempfile
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path, PureWindowsPath
from typing import Any

import pandas as pd

from escapekit.core.errors import InputError, listing
from escapekit.core.paths import at_home
from escapekit.tables.claim import claim
from escapekit.tables.files import FilePath, sha256, writing
from escapekit.tables.saved_tables import text_columns_of, write_csv

RECORD = "run.json"
FORMAT_VERSION = 2
"""Version 1 had no files in subfolders."""
_STAGING = ".unfinished-"

Content = str | pd.DataFrame | Callable[[Path], None]
"""Text, a table to write as CSV, or a function that makes a file or a folder at the path that it is given."""


@contextmanager
def reserved(folder: FilePath, command: str) -> Iterator[list[str]]:
    """Keep `folder` for one run of `command`, and give the files of the run that is in it, if any.

    Refuses a folder that holds the results of another command, or that another run is writing.
    """
    folder = Path(at_home(folder))
    with claim(folder):
        with writing(folder):
            for left_behind in folder.glob(f"{_STAGING}*/"):
                _clear(folder, left_behind)
        if not os.path.lexists(folder / RECORD):
            yield []
            return
        record = read_record(folder)
        if (owner := record["command"]) != command:
            raise InputError(
                f"{folder} holds the results of '{owner}', not '{command}'. Choose another folder."
            )
        yield [RECORD, *record["files"]]


def read_record(folder: Path) -> dict[str, Any]:
    """The folder's `run.json`, with a known format, a command and a list of files inside the folder."""
    try:
        record = dict(json.loads((folder / RECORD).read_bytes()))
        if int(record["format_version"]) > FORMAT_VERSION:
            raise InputError(f"{folder} was written by a newer escapekit. Upgrade, or choose another folder.")
        inside = all(_is_inside(folder, name) for name in record["files"])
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
    """Replace the earlier run in `folder` by these files and a `run.json` that lists them.

    A name in `contents` may be in a subfolder, such as 'tracks/clip.csv'.
    """
    folder = Path(at_home(folder))
    text_columns = {
        name: text_columns_of(table) for name, table in contents.items() if isinstance(table, pd.DataFrame)
    }
    with reserved(folder, record["command"]) as earlier, writing(folder):
        staging = Path(tempfile.mkdtemp(prefix=_STAGING, dir=folder))
        try:
            files = [
                file for name, content in contents.items() for file in _write(staging / "new", name, content)
            ]
            _refuse_to_overwrite(folder, files, earlier, inputs)
            whole = {"format_version": FORMAT_VERSION, **record, "files": files, "text_columns": text_columns}
            text = json.dumps(whole, indent=2, ensure_ascii=False, default=_plain)
            _write(staging / "new", RECORD, text + "\n")
            (staging / "old").mkdir()
            _move([name for name in earlier if os.path.lexists(folder / name)], folder, staging / "old")
            _move([*files, RECORD], staging / "new", folder)
        finally:
            _clear(folder, staging)
        _remove_empty_subfolders(folder, earlier)


def input_hashes(inputs: Collection[Path]) -> dict[str, str]:
    """The checksum of each input, by its path. Tracks in memory may have outlived their file."""
    return {str(path): sha256(path) for path in inputs if path.exists()}


def _is_inside(folder: Path, name: str) -> bool:
    """Whether the name stays in the folder. A rerun deletes what is listed, so a link must not lead out."""
    # Windows' rules are the stricter ones: they know both kinds of slash, and drives.
    path = PureWindowsPath(name)
    if not path.parts or path.anchor or ".." in path.parts:
        return False
    return not any((folder / parent).is_symlink() for parent in Path(name).parents[:-1])


def _refuse_to_overwrite(
    folder: Path, names: Collection[str], earlier: Collection[str], inputs: Collection[Path]
) -> None:
    """Only the earlier run's own files may be replaced, and none of those that this run read."""
    present = [name for name in {*names, *earlier} if os.path.lexists(folder / name)]
    resolved = {path.resolve() for path in inputs}
    if read := sorted(name for name in present if (folder / name).resolve() in resolved):
        raise InputError(
            f"Writing to {folder} would replace the input {listing(read)}. Choose another folder."
        )
    ours = set(earlier)
    foreign = {name for name in present if name not in ours or (folder / name).is_dir()}
    foreign |= {
        name for name in _subfolders(names) if (folder / name).is_symlink() or (folder / name).is_file()
    }
    if foreign:
        raise InputError(
            f"{folder} already has {listing(sorted(foreign))}, which no earlier run lists. "
            "Choose another folder."
        )


def _write(root: Path, name: str, content: Content) -> list[str]:
    """Write one item under `root`, and give the names of the files that it made."""
    path = root / name
    path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(content, str):
        path.write_text(content, encoding="utf-8", errors="replace")
    elif isinstance(content, pd.DataFrame):
        write_csv(path, content)
    else:
        content(path)
    return [f"{name}/{file}" for file in _files_in(path)] if path.is_dir() else [name]


def _files_in(root: Path) -> list[str]:
    return sorted(path.relative_to(root).as_posix() for path in root.rglob("*") if not path.is_dir())


def _subfolders(names: Collection[str]) -> set[str]:
    return {parent.as_posix() for name in names for parent in Path(name).parents[:-1]}


def _move(names: Collection[str], origin: Path, target: Path) -> None:
    for name in names:
        (target / name).parent.mkdir(parents=True, exist_ok=True)
        (origin / name).replace(target / name)


def _clear(folder: Path, staging: Path) -> None:
    """Remove a hidden folder. If its swap began but did not end, first put the earlier run back."""
    new = staging / "new"
    old = staging / "old"
    if old.is_dir() and old.resolve() == folder.resolve() / staging.name / "old" and (new / RECORD).is_file():
        files = read_record(new)["files"]
        arrived = [name for name in files if os.path.lexists(folder / name) and not (new / name).exists()]
        _move(arrived, folder, new)
        _remove_empty_subfolders(folder, files)
        _move(sorted(_files_in(old), key=lambda name: name == RECORD), old, folder)
        # From here on, a file that is missing in `new` no longer means that it arrived.
        (new / RECORD).unlink()
    shutil.rmtree(staging, ignore_errors=True)


def _remove_empty_subfolders(folder: Path, names: Collection[str]) -> None:
    """The deepest first. One in which the user has put a file stays."""
    for subfolder in sorted(_subfolders(names), reverse=True):
        with suppress(OSError):
            (folder / subfolder).rmdir()


def _plain(value: object) -> object:
    """NumPy's numbers as Python's, and anything else as its text."""
    return value.tolist() if hasattr(value, "tolist") else str(value)
