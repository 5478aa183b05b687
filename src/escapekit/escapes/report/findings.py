"""What the words and figures of `tracks escapes` are about, and the terms that they share."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd

from escapekit.core.options import one_or_many
from escapekit.escapes.escape import Definition
from escapekit.reporting.words import heading

MEASURES = {
    "latency_s": ("Latency (ms)", 1e3),
    "distance_m": ("Threat's distance (mm)", 1e3),
    "distance_px": ("Threat's distance (px)", 1),
    "travelled_m": ("Distance fled (mm)", 1e3),
    "travelled_px": ("Distance fled (px)", 1),
    "time_to_shelter_s": ("To shelter (s)", 1),
    "freeze_duration_s": ("Freeze (s)", 1),
}
"""The columns that are summarised by group: how each is headed, and what it is multiplied by."""

MOST_GROUPS = 30
MOST_MEAN_TRACES = 8
"""More groups than there are colours are drawn as one."""

TURNS = {
    "stage1": "the change of heading at the end of stage 1",
    "stage2": "the change of heading at the end of stage 2",
    "travel": "the direction of travel",
}
_SPEED_UNITS = {"min_speed_bl_s": "body lengths per second", "min_speed_m_s": "m/s", "min_speed_px_s": "px/s"}


@dataclass(frozen=True, eq=False)
class Findings:
    """The tables and settings that the words are about."""

    trials: pd.DataFrame
    clips: pd.DataFrame
    groups: pd.DataFrame
    turn: Definition
    arguments: Mapping[str, Any]
    agreement: Mapping[str, float] | None
    has_bodies: bool
    """False if animals were tracked, and none has a body length."""
    videos: int
    """How many of the clips were tracked here."""

    @property
    def least_speed(self) -> str:
        """The least speed that was given or learned, with its unit, or ''."""
        values = {**self.arguments, **(self.agreement or {})}
        return next((f"{values[name]:g} {unit}" for name, unit in _SPEED_UNITS.items() if values[name]), "")

    @property
    def corrections(self) -> "pd.Series[str]":
        """What the corrections changed, for each trial in which they changed anything."""
        return self.clips["correction"][self.clips["correction"] != ""]


def grouping(arguments: Mapping[str, Any]) -> str:
    """What a run's groups differ in, such as 'genotype, dose (mm)', or '' if it has none."""
    return ", ".join(heading(str(column)) for column in one_or_many(arguments.get("by")))
