"""A digest of everything that a job's results depend on, users' functions included."""

import dataclasses
import hashlib
import inspect
import pickle
import sysconfig
from collections.abc import Mapping
from types import CodeType, FunctionType

import escapekit

_INSTALLED = tuple(sysconfig.get_path(place) for place in ("stdlib", "purelib", "platlib"))


def fingerprint(*parts: object) -> str:
    return hashlib.sha256(repr(_described([escapekit.__version__, parts], set())).encode()).hexdigest()[:16]


def _described(value: object, met: set[object]) -> object:
    """Plain data that differ whenever the values do."""
    value = getattr(value, "py_func", value)
    if isinstance(value, FunctionType):
        return _function(value, met)
    if isinstance(value, CodeType):
        return value.co_code, value.co_names, _described(value.co_consts, met)
    if dataclasses.is_dataclass(value):
        return [_described(getattr(value, field.name, None), met) for field in dataclasses.fields(value)]
    if isinstance(value, Mapping):
        return [(repr(key), _described(item, met)) for key, item in value.items()]
    if isinstance(value, list | tuple):
        return [_described(item, met) for item in value]
    try:
        return pickle.dumps(value)
    except Exception:
        return repr(value)


def _function(function: FunctionType, met: set[object]) -> object:
    """Its code and all that the code names, also in other modules. An installed function is just its name."""
    if function in met or function.__code__.co_filename.startswith(_INSTALLED):
        return function.__module__, function.__qualname__
    met.add(function)
    names = _names(function.__code__)
    used = [function.__globals__.get(name) for name in names]
    used += [cell.cell_contents for cell in function.__closure__ or ()]
    used += [vars(module).get(name) for module in used if inspect.ismodule(module) for name in names]
    return _described([function.__code__, function.__defaults__, used], met)


def _names(code: CodeType) -> list[str]:
    inner = [
        name for constant in code.co_consts if isinstance(constant, CodeType) for name in _names(constant)
    ]
    return [*code.co_names, *inner]
