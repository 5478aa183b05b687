"""Opening users' files, with the operating system's complaints put into words."""

import hashlib
import math
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import charset_normalizer

from escapekit.core.errors import InputError

FilePath = str | os.PathLike[str]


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
    """Turn whatever another library's parser raises on a damaged file into an `InputError`."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        raise InputError(f"{os.fspath(path)} is damaged, or is not {kind} ({error}).") from error


def read_bytes(path: FilePath, most_bytes: int) -> bytes:
    with reading(path):
        size = Path(path).stat().st_size
        if size > most_bytes:
            raise InputError(
                f"{os.fspath(path)} has {size / 1e6:,.0f} MB, and the limit is {most_bytes / 1e6:,.0f} MB."
            )
        return Path(path).read_bytes()


def decode(raw: bytes, path: FilePath) -> str:
    # The library judges by how much the text looks like prose, and so takes a UTF-8 "−12°" for Windows text.
    matches = charset_normalizer.from_bytes(
        raw, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=math.inf
    )
    match = min(matches, key=lambda candidate: candidate.encoding == "cp1252", default=None)
    if match is None:
        raise InputError(f"{os.fspath(path)} is not readable text. Save it as CSV in UTF-8.")
    return str(match)


def sha256(path: FilePath) -> str:
    with reading(path), Path(path).open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
