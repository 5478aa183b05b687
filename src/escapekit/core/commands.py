"""How a part declares its commands, and the parsers for what is typed after a flag."""

from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass
from pathlib import Path
from typing import Any

from escapekit.core.errors import InputError
from escapekit.core.options import Options

Words = tuple[str, ...]
"""The command-line type of a flag that may repeat."""


@dataclass(frozen=True)
class Command:
    """One command. Its part is imported only when it runs."""

    name: str
    """As it is typed, and as `run.json` records it: 'strategies compare'."""
    function: str
    """The name in `escapekit` of the public function behind it."""
    options: type[Options]
    help: str
    _: KW_ONLY
    flags: type[Options] | None = None
    """Options that only the command line has."""
    prepare: Callable[[dict[str, Any], Path | None], dict[str, Any]] | None = None
    """From the options that were given, `flags` included, and `--out` to the function's arguments."""
    closing: Callable[[Path | None], str | None] | None = None
    """From `--out` to a last line to print, if any."""


@dataclass(frozen=True)
class CommandGroup:
    """The commands that begin with one word."""

    name: str
    help: str
    commands: Sequence[Command]


def named_values(words: Sequence[str]) -> dict[str, str]:
    """The values of an option that is given as NAME=VALUE, any number of times."""
    values: dict[str, str] = {}
    for word in words:
        name, _, value = (part.strip() for part in word.partition("="))
        if not name or not value:
            raise InputError(f"'{word}' is not of the form NAME=VALUE.")
        if values.setdefault(name, value) != value:
            raise InputError(f"'{name}' is given twice. Keep one.")
    return values


def named_numbers(words: Sequence[str]) -> dict[str, float]:
    """The values of an option that is given as NAME=NUMBER."""
    return {name: number(text) for name, text in named_values(words).items()}


def number(text: str) -> float:
    """A number as people type or paste it, with a typographic minus or a degree sign."""
    value = number_or_word(text)
    if isinstance(value, str):
        raise InputError(f"'{text}' is not a number.")
    return value


def number_or_word(text: str) -> float | str:
    """For an option that takes a number or a word. The option itself knows which words."""
    try:
        return float(text.replace("−", "-").removesuffix("°"))
    except ValueError:
        return text
