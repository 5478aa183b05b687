"""Numbers and names out of HDF5 files, through a list of what is allowed.

A file may link to other files, declare more data than memory holds, or be damaged in a way that makes the
HDF5 library loop for ever. Each of these is refused here.

SLEAP, DeepLabCut, idtracker.ai, netCDF-4 and MATLAB 7.3 all store their data in HDF5, and their readers reach
it only through these functions. h5py is imported late, because most runs read only text.
"""

import io
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import NDArray

from escapekit.tables.files import FilePath, RefusedError

SIGNATURE = b"\x89HDF"
MOST_BYTES = 12_000_000_000
_MOST_NAMES = 100_000
# A global heap starts with this signature and version. Its header, and that of each object in it, has 16
# bytes that end with a size (HDF5 File Format Specification, "Global Heap").
_HEAP = b"GCOL\x01"
_HEADER = struct.Struct("<H6xQ")


@contextmanager
def opened(path: FilePath) -> Iterator[Any]:
    """The file, as h5py gives it."""
    import h5py

    # Importing it registers Blosc and the other filters that PyTables compresses with.
    import hdf5plugin  # noqa: F401

    with _CheckedStream(io.FileIO(path)) as stream, h5py.File(stream, "r") as file:
        yield file


def member(group: Any, name: str) -> Any:
    """A group or dataset that is stored in this HDF5 file itself."""
    import h5py

    link = group.get(name, getlink=True)
    if link is None:
        raise KeyError(name)
    if isinstance(link, h5py.HardLink):
        found = group[name]
        if not (isinstance(found, h5py.Dataset) and (found.is_virtual or found.external)):
            return found
    raise RefusedError(f"it does not itself hold '{name}', but links to it")


def numbers(group: Any, name: str) -> NDArray[Any]:
    """A dataset of numbers, or of records of numbers."""
    dataset = member(group, name)
    kinds = [field[0].base for field in (dataset.dtype.fields or {}).values()] or [dataset.dtype]
    if any(kind.kind not in "biuf" for kind in kinds):
        raise RefusedError(f"'{name}' is not all numbers")
    require_bytes(dataset.nbytes)
    return np.asarray(dataset[()])


def all_numbers(file: Any) -> dict[str, NDArray[Any]]:
    """Every dataset of plain numbers, by its path, with points between the groups' names.

    A line of MATLAB's text is there too, as an array with no axes.
    """
    paths: list[str] = []
    # This follows no links, and comes to each object once.
    file.visit(paths.append)
    # MATLAB keeps the contents of its cell arrays under '#refs#'.
    found = {path: member(file, path) for path in paths if not path.startswith("#")}
    plain = [path for path, item in found.items() if hasattr(item, "dtype") and item.dtype.kind in "biuf"]
    require_bytes(sum(found[path].nbytes for path in plain))
    arrays = {}
    for path in plain:
        values = numbers(file, path)
        # MATLAB stores text as the numbers of its UTF-16.
        if text(found[path].attrs.get("MATLAB_class")) == "char":
            values = np.asarray(values.T.astype("<u2").tobytes().decode("utf-16-le", errors="replace"))
        arrays[path.replace("/", ".")] = values
    return arrays


def names(group: Any, name: str) -> list[str]:
    """A dataset of short texts."""
    dataset = member(group, name)
    if dataset.size > _MOST_NAMES or dataset.dtype.itemsize > _MOST_NAMES // 100:
        raise RefusedError(f"'{name}' is too long to be a list of names")
    return [text(item) for item in dataset[()]]


def text(item: object) -> str:
    """A name or attribute, which HDF5 may hold as bytes."""
    return item.decode(errors="replace") if isinstance(item, bytes) else str(item)


def require_bytes(size: float) -> None:
    """Refuse data beyond the limit, before they are unpacked.

    A small compressed file can declare an array of any size.
    """
    if size > MOST_BYTES:
        raise RefusedError(f"it holds {size / 1e9:,.0f} GB, and the limit is {MOST_BYTES / 1e9:g} GB")


class _CheckedStream(io.BufferedReader):
    """Checks each global heap, where HDF5 keeps text of variable length, as the library comes to it."""

    def readinto(self, buffer: Any, /) -> int:
        count = super().readinto(buffer)
        if memoryview(buffer)[: len(_HEAP)] == _HEAP:
            after = self.tell()
            self._check_heap(after - count)
            self.seek(after)
        return count

    def _check_heap(self, start: int) -> None:
        """Walk the heap's objects. The library never leaves one whose size is 0."""
        position = start + _HEADER.size
        end = start + self._header(start)[1]
        while position + _HEADER.size <= end:
            number, size = self._header(position)
            # Object 0 is the free space, whose size counts its header.
            step = _HEADER.size + 8 * -(-size // 8) if number else size
            if not 0 < step <= end - position:
                raise ValueError("its heap of names is broken")
            position += step

    def _header(self, position: int) -> tuple[int, ...]:
        self.seek(position)
        return _HEADER.unpack(self.read(_HEADER.size))
