"""`escapekit decisions …`"""

from pathlib import Path
from typing import Any

from escapekit.core.commands import Command, CommandGroup
from escapekit.core.errors import InputError
from escapekit.decisions.options import CompareDecisionsOptions, SubjectFlags


def with_subjects(given: dict[str, Any], out: Path | None) -> dict[str, Any]:
    """The arguments, with the names of `SubjectFlags` as `subjects`."""
    if "subject" not in given:
        return given
    if "subjects" in given:
        raise InputError("Give either `subject` or `subjects`, not both.")
    return {"subjects" if name == "subject" else name: value for name, value in given.items()}


DECISIONS = CommandGroup(
    "decisions",
    "What made them flee? Rules that turn sight into a response.",
    [
        Command(
            "decisions compare",
            "compare_decisions",
            CompareDecisionsOptions,
            "Do they respond to each other, and which rule best explains who fled when?",
            flags=SubjectFlags,
            prepare=with_subjects,
        )
    ],
)
