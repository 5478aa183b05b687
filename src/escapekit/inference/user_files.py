"""Running a Python file that the user names, to get the strategies or rules that it defines."""

import os
import traceback
from typing import Any

from escapekit.core.errors import InputError
from escapekit.tables.files import FilePath, read_bytes

_MOST_BYTES = 10_000_000


def defined_in(path: FilePath, kinds: type | tuple[type, ...], decorator: str) -> list[Any]:
    """The file's objects of these kinds, in order. `decorator` says how to make one, if there is none."""
    name = os.fspath(path)
    source = read_bytes(path, _MOST_BYTES)
    namespace: dict[str, Any] = {"__name__": "escapekit_user_code", "__file__": name}
    try:
        exec(compile(source, name, "exec"), namespace)
    except Exception as error:
        lines = [
            frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == name
        ]
        where = f"{name}, line {lines[-1]}" if lines else name
        kind = "" if isinstance(error, InputError) else f"{type(error).__name__}: "
        raise InputError(f"{where}: {kind}{error}") from error
    found = {id(value): value for value in namespace.values() if isinstance(value, kinds)}
    if not found:
        raise InputError(f"{name} has no function marked with {decorator}. Mark one.")
    return list(found.values())
