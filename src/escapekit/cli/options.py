"""Options that many commands share."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

from escapekit.cli import terminal
from escapekit.core.errors import InputError

Words = Annotated[tuple[str, ...], Parameter(show_default=False)]
Flag = Annotated[bool, Parameter(show_default=False)]
Seed = Annotated[int, Parameter(help="Seed of the random numbers.")]
Jobs = Annotated[
    int | None, Parameter(help="Threads to use (default: all cores). Results do not depend on it.")
]


@Parameter(name="*", group="Output")
@dataclass(frozen=True, kw_only=True)
class Output:
    out: Annotated[
        Path | None,
        Parameter(help="Folder for the tables, figures and report. Without it nothing is written."),
    ] = None
    no_report: Annotated[bool, Parameter(help="Write only the tables and run.json.", show_default=False)] = (
        False
    )


PRINT_ONLY = Output()


def named_values(option: str, words: Sequence[str]) -> dict[str, str]:
    """The values of an option that is given as NAME=VALUE, any number of times."""
    values: dict[str, str] = {}
    for word in words:
        name, _, value = (part.strip() for part in word.partition("="))
        if not name or not value:
            raise InputError(f"{option} takes NAME=VALUE, not '{word}'.")
        if values.setdefault(name, value) != value:
            raise InputError(f"{option} gives '{name}' twice. Keep one.")
    return values


def named_numbers(option: str, words: Sequence[str]) -> dict[str, float]:
    named = named_values(option, words)
    try:
        return {name: float(value) for name, value in named.items()}
    except ValueError as error:
        raise InputError(f"{option} takes NAME=NUMBER ({error}).") from error


def run_command(command: str, analysis: Any, output: Output) -> None:
    terminal.run_command(command, analysis, output.out, not output.no_report)
