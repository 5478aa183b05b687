"""The formats that are read, and the choice among them by a file's content.

The cheapest evidence is tried first: an HDF5 file's groups or another file's first bytes, and only then the
table. Formats of one stage must not recognise each other's files. A table that none knows is a plain one.
"""

import importlib
import pkgutil
from collections.abc import Iterator
from pathlib import Path

from escapekit.tables.files import parsing
from escapekit.tables.table import Table, column_key
from escapekit.tracks.options import CameraOptions
from escapekit.tracks.read import columns, formats, plain
from escapekit.tracks.read.formats import arrays
from escapekit.tracks.read.raw import RawTracks
from escapekit.tracks.read.source import FileFormat, TableFormat, TrackFile

FORMATS: list[FileFormat | TableFormat] = [
    each
    for module in pkgutil.iter_modules(formats.__path__)
    for each in importlib.import_module(f"{formats.__name__}.{module.name}").FORMATS
]
# The header has to be found before the format is known, so it is looked for with every format's names.
_KEYS = {
    column_key(name) for names in (columns.EXPECTED, *(each.header for each in FORMATS)) for name in names
}


def read_file(path: Path, options: CameraOptions) -> tuple[str, RawTracks]:
    """The name of the file's format, and its tracks."""
    file = opened(path, options)
    with file.closing, parsing(path, "a file of tracks"):
        if found := format_by_start(file):
            return found.name, found.read(file)
        # These readers know their own columns, so a user who names some wants a plain table.
        for each in () if options.columns else _looking_at("table"):
            if each.recognises(file):
                return each.name, each.read(file)
        return read_any_table(file.table, options)


def opened(path: Path, options: CameraOptions) -> TrackFile:
    """The file, ready for the formats to look at."""
    return TrackFile(path, options, _KEYS | set(map(column_key, (options.columns or {}).values())))


def format_by_start(file: TrackFile) -> FileFormat | None:
    """The format that its groups or first bytes show. Without one, it has to be read as a table."""
    for each in _looking_at("start" if file.hdf5 is None else "hdf5"):
        if each.recognises(file):
            return each
    return arrays.HDF5 if file.hdf5 is not None and file.stored is None else None


def is_a_trackers_table(file: TrackFile) -> bool:
    """Whether any format but the plain one knows its table."""
    return any(each.recognises(file) for each in _looking_at("table")) or any(
        each.recognises(file.table) for each in FORMATS if isinstance(each, TableFormat)
    )


def read_any_table(table: Table, options: CameraOptions) -> tuple[str, RawTracks]:
    """The name of the table's format, and its tracks."""
    for each in FORMATS:
        if isinstance(each, TableFormat) and each.recognises(table):
            return each.name, each.read(table, options)
    return plain.NAME, plain.from_table(table, options)


def _looking_at(what: str) -> Iterator[FileFormat]:
    """The formats of one stage."""
    return (each for each in FORMATS if isinstance(each, FileFormat) and each.looks_at == what)
