"""The arrays in a MATLAB file, and the table that its vectors make.

Versions 5 to 7 share one binary format, which SciPy reads. Version 7.3 is HDF5 behind a header of 512 bytes.
Both are flattened to one mapping, in which `trx(2).x` is 'trx.2.x', so that no caller needs to know the
version or walk through structs. MATLAB's own `table` is an opaque object, and cannot be read.
"""

import os
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from escapekit.tables import hdf5
from escapekit.tables.files import FilePath, parsing, require_file_size

Arrays = Mapping[str, NDArray[Any]]
"""By their full names, such as `result.positions`."""

_MOST_BYTES = 2_000_000_000
# The version, and then 'MI' in the byte order of the machine that wrote the file.
_VERSION_5 = (b"\x00\x01IM", b"\x01\x00MI")
_VERSION_7_3 = (b"\x00\x02IM", b"\x02\x00MI")


def is_matlab(start: bytes) -> bool:
    """Whether a file with these first bytes is MATLAB's. Its header of 128 bytes ends with the version."""
    return start[124:128] in (*_VERSION_5, *_VERSION_7_3) or start.startswith(
        (b"MATLAB 5.0 MAT-file", b"MATLAB 7.3 MAT-file")
    )


def read_arrays(path: FilePath, start: bytes) -> Arrays:
    """Every array of real numbers, also inside structs, shaped as in MATLAB less the axes of length 1.

    A line of text is there too, as an array with no axes. It may state a unit.
    """
    with parsing(path, "a MATLAB file"):
        if start[512:].startswith(hdf5.SIGNATURE):
            # Version 7.3 is HDF5, whose axes run the other way.
            with hdf5.opened(path) as file:
                return {name: values.T.squeeze() for name, values in hdf5.all_numbers(file).items()}
        from scipy.io import loadmat

        require_file_size(path, _MOST_BYTES)
        return dict(_flattened("", loadmat(os.fspath(path), appendmat=False, simplify_cells=True)))


def vectors_as_columns(arrays: Arrays, wanted: Mapping[str, bool]) -> pd.DataFrame:
    """The vectors of one length: that of most of the `wanted` ones, or else the commonest.

    A column has its vector's last name, unless two would then share it.
    """
    vectors = {name: values for name, values in arrays.items() if values.ndim == 1 and len(values) > 1}
    lengths = [len(values) for name, values in vectors.items() if wanted[name]]
    counts = Counter(lengths or map(len, vectors.values()))
    length = max(counts, key=lambda size: (counts[size], size), default=0)
    last_names = {name: name.rpartition(".")[2] for name, values in vectors.items() if len(values) == length}
    uses = Counter(last_names.values())
    columns = {last if uses[last] == 1 else name: vectors[name] for name, last in last_names.items()}
    return pd.DataFrame(columns, index=pd.RangeIndex(1, length + 1), dtype=float)


def _flattened(name: str, value: object) -> Iterator[tuple[str, NDArray[Any]]]:
    """The numeric arrays and the texts in a variable, at any depth of its structs."""
    if isinstance(value, list):
        # An array of structs, which MATLAB numbers from 1.
        value = dict(enumerate(value, 1))
    if isinstance(value, dict):
        for key, item in value.items():
            # SciPy adds entries of its own, such as __header__.
            if not str(key).startswith("__"):
                yield from _flattened(f"{name}.{key}" if name else key, item)
    elif isinstance(value, str) or (
        isinstance(value, np.ndarray | int | float) and np.asarray(value).dtype.kind in "biuf"
    ):
        yield name, np.asarray(value)
