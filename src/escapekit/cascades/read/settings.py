"""Parameters from a TOML file or a mapping, as one flat set of numbers."""

import json
import math
import numbers
import os
import tomllib
from collections.abc import Mapping
from dataclasses import asdict

from escapekit.cascades.parameters import Parameters
from escapekit.cascades.rules import AgentRule
from escapekit.core.errors import InputError
from escapekit.tables.files import FilePath, decode, parsing, read_bytes

_MOST_BYTES = 1_000_000


def read_settings(source: FilePath | Mapping[str, object]) -> dict[str, float]:
    """A rule's table becomes a prefix: `[simple] q = 0.01` gives {'simple.q': 0.01}."""
    if isinstance(source, Mapping):
        return _flat(source, "", "")
    text = decode(read_bytes(source, _MOST_BYTES), source)
    with parsing(source, "TOML"):
        return _flat(tomllib.loads(text.lstrip("\ufeff")), "", f"{os.fspath(source)}: ")


def settings_toml(parameters: Parameters, rule: AgentRule) -> str:
    """A file that `read_settings` reads back, with every value of the world and of this rule."""
    world = [f"{name} = {value!r}" for name, value in asdict(parameters).items()]
    own = [f"{_key(name)} = {float(value)!r}" for name, value in rule.values.items()]
    return "\n".join([*world, "", f"[{_key(rule.name)}]", *own, ""])


def _key(name: str) -> str:
    """A name as a TOML key, in quotes unless it is a plain word."""
    return name if name.isascii() and name.isidentifier() else json.dumps(name, ensure_ascii=False)


def _flat(values: Mapping[str, object], prefix: str, where: str) -> dict[str, float]:
    """Nested tables as dotted names. `where` begins any message."""
    flat: dict[str, float] = {}
    for key, value in values.items():
        name = f"{prefix}{key}"
        if isinstance(value, Mapping):
            flat |= _flat(value, f"{name}.", where)
        elif isinstance(value, numbers.Real) and not isinstance(value, bool) and math.isfinite(value):
            flat[name] = float(value)
        else:
            raise InputError(f"{where}The parameter {name} must be a finite number, not {value!r}.")
    return flat
