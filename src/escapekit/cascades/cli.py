"""`escapekit cascades …`"""

from pathlib import Path
from typing import Any

from escapekit.cascades.options import (
    AlarmOptions,
    CalibrationOptions,
    CascadeOptions,
    ObserveOptions,
    ReplayOptions,
    SetFlag,
)
from escapekit.core.commands import Command, CommandGroup
from escapekit.decisions.cli import with_subjects
from escapekit.decisions.options import SubjectFlags


def _with_set(given: dict[str, Any], out: Path | None) -> dict[str, Any]:
    """`--set` is a last layer of parameters, which wins over the file's."""
    layers = [given.pop(name) for name in ("parameters", "set") if name in given]
    return {**given, "parameters": layers}


def _resumable(given: dict[str, Any], out: Path | None) -> dict[str, Any]:
    """A long job keeps its finished chunks in the folder of its results."""
    return {**_with_set(given, out), "checkpoint": out}


def _how_to_play(out: Path | None) -> str:
    return "Add --out DIR to write the movie." if out is None else f"Play {out / 'cascade.html'}"


CASCADES = CommandGroup(
    "cascades",
    "How does an alarm spread in a group? Measure real cascades, or simulate agents that see.",
    [
        Command(
            "cascades observe",
            "observe_cascades",
            ObserveOptions,
            "Find the cascades in real groups: who set off whom, how many, and how fast?",
            flags=SubjectFlags,
            prepare=with_subjects,
        ),
        Command(
            "cascades run",
            "run_cascades",
            CascadeOptions,
            "One agent charges another, or startles: how far does the alarm spread?\n\n"
            "With --out, an interrupted job goes on when it is run again.",
            flags=SetFlag,
            prepare=_resumable,
        ),
        Command(
            "cascades alarms",
            "run_false_alarms",
            AlarmOptions,
            "One agent's response against the false-alarm rate of its group.",
            flags=SetFlag,
            prepare=_resumable,
        ),
        Command(
            "cascades calibrate",
            "calibrate_rule",
            CalibrationOptions,
            "Fit a rule's free parameters to observed response probabilities or cascade sizes.",
            flags=SetFlag,
            prepare=_resumable,
        ),
        Command(
            "cascades movie",
            "replay_cascade",
            ReplayOptions,
            "Replay one run as a page, cascade.html, and save its tracks.\n\n"
            "Give the settings and seed that 'cascades run' had.",
            flags=SetFlag,
            prepare=_with_set,
            closing=_how_to_play,
        ),
    ],
)
