"""Reading the fits that `decisions compare` saves."""

import os

from escapekit.decisions.saved_fit import DecisionFit
from escapekit.tables.files import FilePath, read_bytes

_MOST_BYTES = 10_000_000


def read_fit(path: FilePath) -> DecisionFit:
    """Read a fit that `decisions compare` saved, such as `fit.json`. No code is run from the file."""
    return DecisionFit.from_json(read_bytes(path, _MOST_BYTES), os.fspath(path))
