"""Messages name an argument as the reader would type it.

Errors, notes and reports are written for Python, with arguments in backticks: "Give `px_per_mm`", "Use
`cluster='none'`". On the command line the same text reads "Give --px-per-mm" and "Use --cluster none".
"""

import ast
import re
import shlex
from collections.abc import Mapping
from contextvars import ContextVar

flags: ContextVar[Mapping[str, str] | None] = ContextVar("flags", default=None)
"""Each argument's flag. The command line sets it."""

_ARGUMENT = re.compile(r"`(\w+)(?:=([^`]+))?`")


def spelled(text: str) -> str:
    """The text with flags in place of arguments, if a command is running."""
    known = flags.get()
    if not known:
        return text
    return _ARGUMENT.sub(
        lambda match: _typed(known[match[1]], match[2]) if match[1] in known else match[0], text
    )


def _typed(flag: str, literal: str | None) -> str:
    """The flag with a Python value, as it would be typed in a shell."""
    try:
        value = True if literal is None else ast.literal_eval(literal)
    except (ValueError, SyntaxError):
        # A placeholder, as in `max_turn_deg=DEG`.
        return f"{flag} {literal}"
    if value is True:
        return flag
    if isinstance(value, dict):
        return " ".join(f"{flag} {shlex.quote(f'{name}={item}')}" for name, item in value.items())
    if isinstance(value, list):
        return " ".join(f"{flag} {shlex.quote(str(item))}" for item in value)
    items = value if isinstance(value, tuple) else ("none" if value is None else value,)
    return f"{flag} {shlex.join(map(str, items))}"
