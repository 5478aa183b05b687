"""Opening users' files, with the operating system's complaints put into words.

A file is known by its first bytes and not by its extension: ImageJ saves text as .xls, and people rename
files. The context managers here give every failure one form, an `InputError` that names the file.
"""

import hashlib
import math
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import charset_normalizer

from escapekit.core.errors import InputError

FilePath = str | os.PathLike[str]

# Sound files that are given by mistake: how each begins, what it is, and what to do.
_AS_CSV = "Save the table as CSV, or load it in Python and pass the DataFrame."
_FROM_ITS_PROGRAM = "Export the table from its program, as CSV or .xlsx."
_OTHER_KINDS = (
    (rb"PAR1", "a Parquet file", _AS_CSV),
    (rb"ARROW1|FEA1", "a Feather file", _AS_CSV),
    (rb"\x89HDF", "an HDF5 file", _AS_CSV),
    (rb"\x93NUMPY", "a NumPy array", _AS_CSV),
    (rb"\x80[\x02-\x05]", "a Python pickle, which could run code", _AS_CSV),
    (rb"CDF[\x01\x02\x05]", "a file in netCDF's version 3", "Save it as netCDF-4."),
    (rb"SQLite format", "an SQLite database", _FROM_ITS_PROGRAM),
    (rb"(?:\xef\xbb\xbf)?<(?:\?xml|html|!DOCTYPE)", "an XML or HTML file", _FROM_ITS_PROGRAM),
    (rb"%PDF", "a PDF document", _FROM_ITS_PROGRAM),
    (
        rb"\x1f\x8b|BZh\d1AY|\xfd7zXZ|7z\xbc\xaf",
        "compressed, or R's own data",
        "Unpack it, or save it as CSV.",
    ),
    (
        rb"....(?:ftyp|moov)|RIFF....AVI|\x1aE\xdf\xa3",
        "a video",
        "Give the results of 'tracks escapes' on it.",
    ),
    (
        rb"\x89PNG|\xff\xd8\xff|II\*\x00|MM\x00\*|BM....\x00{4}",
        "an image",
        "Give a table or a tracker's file. To track a series of numbered images, give their folder.",
    ),
)


class RefusedError(Exception):
    """Raised inside `parsing` for a file that is sound, but holds something that is not read."""


@contextmanager
def reading(path: FilePath) -> Iterator[None]:
    """Turn a failure to read `path` into an `InputError`."""
    try:
        yield
    except OSError as error:
        raise InputError(f"{os.fspath(path)} cannot be read: {error.strerror or error}.") from error


@contextmanager
def writing(path: FilePath) -> Iterator[None]:
    """Turn a failure to write `path` into an `InputError`."""
    try:
        yield
    except OSError as error:
        raise InputError(f"{os.fspath(path)} cannot be written: {error.strerror or error}.") from error


@contextmanager
def parsing(path: FilePath, kind: str) -> Iterator[None]:
    """Turn whatever another library's parser raises on a damaged file into an `InputError`.

    Parsers raise all kinds of exception on bad bytes, so all are caught. A `RefusedError` is kept apart,
    because a sound file must not be called damaged. `kind` is what the file was expected to be, such as 'a
    MATLAB file'.
    """
    try:
        yield
    except InputError:
        raise
    except RefusedError as error:
        raise InputError(f"{os.fspath(path)} is not read, because {error}.") from error
    except Exception as error:
        raise InputError(f"{os.fspath(path)} is damaged, or is not {kind} ({error}).") from error


def refuse_other_kinds(path: FilePath) -> None:
    """Say what the file is, if it is of a well-known kind that is neither text nor a workbook."""
    start = read_start(path, 16)
    for signature, kind, advice in _OTHER_KINDS:
        if re.match(signature, start, re.DOTALL):
            raise InputError(f"{os.fspath(path)} is {kind}. {advice}")
    # A workbook is a zip archive too, so here the extension must decide.
    if start.startswith(b"PK") and Path(path).suffix.lower() == ".zip":
        raise InputError(f"{os.fspath(path)} is a zip archive. Unpack it first.")


def read_start(path: FilePath, count: int) -> bytes:
    """The first `count` bytes."""
    with reading(path), Path(path).open("rb") as file:
        return file.read(count)


def read_bytes(path: FilePath, most_bytes: int) -> bytes:
    """The whole file, unless it is over the limit."""
    require_file_size(path, most_bytes)
    with reading(path):
        return Path(path).read_bytes()


def require_file_size(path: FilePath, most_bytes: int) -> None:
    """Refuse a file that is over the limit."""
    with reading(path):
        size = Path(path).stat().st_size
    if size > most_bytes:
        raise InputError(
            f"{os.fspath(path)} has {size / 1e6:,.0f} MB, and the limit is {most_bytes / 1e6:,.0f} MB."
        )


def decode(raw: bytes, path: FilePath) -> str:
    """Text in UTF-8, UTF-16 or Windows-1252.

    These are what spreadsheets and trackers write. Almost any bytes are valid Windows-1252, so it is the last
    choice.
    """
    # The library judges by how much the text looks like prose, and so takes a UTF-8 "−12°" for Windows text.
    matches = charset_normalizer.from_bytes(
        raw, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=math.inf
    )
    match = min(matches, key=lambda candidate: candidate.encoding == "cp1252", default=None)
    if match is None:
        raise InputError(f"{os.fspath(path)} is not readable text. Save it as CSV in UTF-8.")
    return str(match)


def sha256(path: FilePath) -> str:
    """The checksum that `run.json` keeps of an input."""
    with reading(path), Path(path).open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
