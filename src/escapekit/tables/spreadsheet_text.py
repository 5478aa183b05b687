"""Keeping text in CSV files from being run as a formula by a spreadsheet, reversibly."""

import re

# A leading sign is left alone on plain numbers and on bare punctuation such as +/+, which compute nothing.
_FORMULA = re.compile(r"'*(?:[\t\r]|\s*(?:[=@]|[+-](?!\d*\.?\d+(?:[eE][+-]?\d+)?\Z)(?![+\-/ ]*\Z)))")


def defuse(text: str) -> str:
    """The text with an apostrophe in front, if a spreadsheet would run it."""
    return f"'{text}" if _FORMULA.match(text) else text


def restore(text: str) -> str:
    """The inverse of `defuse`."""
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text
