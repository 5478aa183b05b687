"""One run as a page that plays, and the report on it."""

import math
from collections.abc import Mapping

import pandas as pd

from escapekit.cascades.recording import RecordedRun
from escapekit.cascades.report.model import charge_methods, groups_methods, model_methods, model_section
from escapekit.cascades.report.player import TEMPLATE, simulated_movie
from escapekit.core.errors import counted
from escapekit.reporting.page import Embed, Listing, Page, Picture, Section
from escapekit.reporting.references import FAHIMIPOUR_2023

MOST_AGENTS = 5000
_HOW_TO = "Point at an agent, or click it, to see whom it sees. Sight need not be mutual."


def movie_verdict(outcome: Mapping[str, int], recording: RecordedRun, blind: float) -> str:
    """What happened in the run. `blind` is a blind rule's mean cascade in such runs, or NaN."""
    held = f"the cascade held {outcome['cascade_size']:,}"
    held += "" if math.isnan(blind) else f" (a blind rule gives {blind:.2f} on average)"
    if recording.condition.start == "startle":
        others = counted(outcome["n_fled"], "other agent")
        return f"In run {outcome['run']} agent {recording.target} startled; {others} fled, and {held}."
    return (
        f"In run {outcome['run']} the charge of agent {recording.aggressor} at agent {recording.target} "
        f"{'was completed' if outcome['charge_completed'] else 'lapsed'} and the target "
        f"{'fled' if outcome['target_fled'] else 'did not flee'}; {counted(outcome['n_fled'], 'agent')} "
        f"fled in all, and {held}."
    )


def movie_listing(flights: pd.DataFrame) -> Listing:
    return Listing(flights, "Every flight, in order.", {"onset_s": ".2f"})


def movie_html(recording: RecordedRun, verdict: str) -> str:
    """The player as a page of its own, which is written even when the report is not."""
    from escapekit.reporting.render import render

    return render(
        "cascades/report/cascade.html",
        title=_title(recording),
        verdict=verdict,
        how_to=_HOW_TO,
        values=simulated_movie(recording),
    )


def movie_page(recording: RecordedRun, flights: pd.DataFrame) -> Page:
    conditions = [recording.condition]
    paths = Picture(
        "paths",
        "Left: every agent's path, with its flights in colour. Right: the number fleeing in each step.",
    )
    return Page(
        title=_title(recording),
        certainty=["This is one simulated run, and others differ by chance: 'cascades run' shows how much."],
        sections=[
            Section("The movie", [Embed(TEMPLATE, simulated_movie(recording), _HOW_TO)]),
            Section("Who fled", [paths, movie_listing(flights)]),
            model_section(conditions),
        ],
        methods=f"{model_methods(conditions)} {groups_methods(conditions)} {charge_methods(conditions[0])}",
        references=[FAHIMIPOUR_2023],
    )


def _title(recording: RecordedRun) -> str:
    condition = recording.condition
    group = f"{condition.agents:,} agents at {condition.density:g}/m²"
    return f"Simulated run {recording.run}: {group}, {condition.rule.name}"
