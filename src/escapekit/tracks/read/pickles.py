"""Numbers and text out of pickles, through a list of what is allowed. No code in a file is run.

idtracker.ai saves a pickled dictionary, and pandas pickles the labels of DeepLabCut's columns. An ordinary
unpickler calls whatever function the file names. This one knows only the few names that NumPy's arrays need,
and gives a harmless stand-in for each, as Python's manual advises under "Restricting Globals".
"""

import io
import pickle
import pickletools
import re
from typing import Any

import numpy as np
from numpy.typing import NDArray

from escapekit.tables.files import RefusedError


def unpickle(data: bytes) -> Any:
    """Lists, tuples, dicts, text and numbers. NumPy's arrays come back as `PickledArray`."""
    for opcode, argument, _ in pickletools.genops(data):
        # The unpickler would allocate whatever room a damaged file asked for.
        if opcode.name.endswith(("PUT", "FRAME")) and int(argument or 0) > len(data):
            raise ValueError("it refers beyond its own end")
    return _Unpickler(io.BytesIO(data), encoding="latin1").load()


class _PickledType:
    """Stands in for NumPy's dtype, whose own unpickling trusts the file with raw memory."""

    def __init__(self, code: str, *_: object) -> None:
        if not re.fullmatch(r"[biufUSO]\d+", code):
            raise RefusedError(f"it holds values of the type {code!r}, which are not plain data")
        self.code = code
        self.byte_order = "="

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self.byte_order = {"<": "<", ">": ">"}.get(state[1], "=")

    def values(self, data: bytes | str) -> NDArray[Any]:
        # Old protocols store bytes as text.
        raw = data.encode("latin1") if isinstance(data, str) else data
        return np.frombuffer(raw, self.byte_order + self.code)


class PickledArray:
    """Stands in for NumPy's array. `value` is a read-only array, or the list of an array of objects."""

    value: Any = None

    def __init__(self, *_: object) -> None:
        pass

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        # This is the state that `ndarray.__reduce__` writes, after its version number.
        shape, kind, by_columns, data = state[-4:]
        if isinstance(data, list):
            self.value = data
        else:
            self.value = kind.values(data).reshape(shape, order="F" if by_columns else "C")


def _from_buffer(data: bytes, kind: _PickledType, shape: tuple[int, ...], order: str) -> PickledArray:
    array = PickledArray()
    array.__setstate__((shape, kind, order == "F", data))
    return array


_STAND_INS: dict[tuple[str, str], Any] = {
    ("numpy", "ndarray"): PickledArray,
    ("numpy", "dtype"): _PickledType,
    ("numpy.core.multiarray", "_reconstruct"): PickledArray,
    ("numpy.core.multiarray", "scalar"): lambda kind, data: kind.values(data).item(),
    ("numpy.core.numeric", "_frombuffer"): _from_buffer,
    ("_codecs", "encode"): lambda text, _: text.encode("latin1"),
}


class _Unpickler(pickle.Unpickler):
    """Finds only the stand-ins, so that a pickle can call nothing else."""

    def find_class(self, module: str, name: str) -> Any:
        # NumPy 2 renamed numpy.core to numpy._core.
        stand_in = _STAND_INS.get((module.replace("._core", ".core"), name))
        if stand_in is None:
            raise RefusedError(f"it asks for {module}.{name}, and only plain data are read from a pickle")
        # A fresh function, so that a file cannot alter the stand-in for the files after it.
        return lambda *arguments: stand_in(*arguments)
