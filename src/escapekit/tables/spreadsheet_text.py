"""Keeping text in CSV files from being run as a formula by a spreadsheet, reversibly.

A spreadsheet runs a cell that starts with =, +, - or @, and names in our tables come from users' files. An
apostrophe in front makes it text. Text that already has such an apostrophe gets another, so that reading our
own output gives back exactly what was written.
"""

import re

# A leading sign is left alone on plain numbers and on bare punctuation such as +/+, which compute nothing.
_FORMULA = re.compile(r"'*(?:[\t\r]|\s*(?:[=@]|[+-](?!\d*\.?\d+(?:[eE][+-]?\d+)?\Z)(?![+\-/ ]*\Z)))")


def defuse(text: str) -> str:
    """The text with an apostrophe in front, if a spreadsheet would run it."""
    return f"'{text}" if _FORMULA.match(text) else text


def restore(text: str) -> str:
    """The inverse of `defuse`."""
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text
