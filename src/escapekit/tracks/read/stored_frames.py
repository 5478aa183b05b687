"""A DataFrame that pandas stored in HDF5, read without PyTables, which would run the pickles in the file.

pandas has two layouts, and keeps the columns of one type together as a block in both:

    table   one dataset of records, with the index and a field for each block. Labels are pickled attributes
    fixed   the datasets block0_values, block0_items and so on, and axis1 for the index

DeepLabCut writes the first, and `to_hdf` by default the second. Source: `pandas/io/pytables.py`.
"""

from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from escapekit.tables import hdf5
from escapekit.tracks.read.pickles import unpickle

Labels = tuple[tuple[str, ...], ...]
"""Each column's label, with a name for each level."""


def stored_frame(file: Any) -> Any:
    """The group in which pandas stored a table, or None."""
    groups = (hdf5.member(file, name) for name in file)
    return next((group for group in groups if "pandas_type" in group.attrs), None)


def contents(group: Any) -> tuple[NDArray[Any], Labels, NDArray[Any]]:
    """The numbers of a stored table, the labels of their columns, and its index."""
    if "table" in group:
        rows = hdf5.numbers(group, "table")
        attributes = group["table"].attrs
        fields = (rows.dtype.names or ())[1:]
        blocks = [rows[field].reshape(len(rows), -1) for field in fields]
        labels = sum((_pickled_labels(bytes(attributes[f"{field}_kind"])) for field in fields), ())
        index = rows["index"]
    else:
        prefixes = [f"block{number}" for number in range(min(group.attrs["nblocks"], len(group)))]
        blocks = [hdf5.numbers(group, f"{prefix}_values") for prefix in prefixes]
        labels = sum((_stored_labels(group, f"{prefix}_items") for prefix in prefixes), ())
        index = hdf5.numbers(group, "axis1")
    return blocks[0] if len(blocks) == 1 else np.hstack(blocks), labels, index


@lru_cache(maxsize=16)
def _pickled_labels(pickled: bytes) -> Labels:
    """Every clip of a project has the same labels, so they are unpickled once."""
    return tuple(
        tuple(map(str, label if isinstance(label, tuple) else [label])) for label in unpickle(pickled)
    )


def _stored_labels(group: Any, prefix: str) -> Labels:
    """Labels of several levels are stored as each level's names, and each column's index among them."""
    if prefix in group:
        return tuple((name,) for name in hdf5.names(group, prefix))
    levels = [
        np.array(hdf5.names(group, f"{prefix}_level{n}"))[hdf5.numbers(group, f"{prefix}_label{n}")]
        for n in range(group.attrs[f"{prefix}_nlevels"])
    ]
    return tuple(zip(*(level.tolist() for level in levels), strict=True))
