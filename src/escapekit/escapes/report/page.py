"""What `tracks escapes` says."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from escapekit.core.errors import counted, listing
from escapekit.escapes import onsets
from escapekit.escapes.escape import Definition
from escapekit.escapes.report.cards import cards
from escapekit.escapes.report.measures import MEASURES
from escapekit.escapes.sharp_turns import LEAST_TURN_DEG
from escapekit.escapes.sketch import Sketch
from escapekit.reporting.page import Embed, Listing, Page, Picture, Section
from escapekit.tracks.report.names import short_name

_TURNS = {
    "stage1": "the change of heading at the end of stage 1",
    "stage2": "the change of heading at the end of stage 2",
    "travel": "the direction of travel",
}
_FEW = 20
_MOST_CARDS = 2000
_RATES = {"response_rate": "rate", "rate_low": "from", "rate_high": "to"}
_SHOWN = (
    "file",
    "individual",
    "onset_s",
    "latency_s",
    "stage1_s",
    "stage2_s",
    "bearing_deg",
    "turn_deg",
    "flags",
)


def verdict(trials: pd.DataFrame, clips: pd.DataFrame, groups: pd.DataFrame, turn: Definition) -> str:
    pooled = groups.iloc[0]
    if not pooled["scored"]:
        return f"No animal could be scored in {counted(len(clips), 'trial')}."
    others = f"; {len(clips) - pooled['scored']:,} more could not be scored" * int(
        len(clips) > pooled["scored"]
    )
    opening = f"Animals escaped in {pooled['escaped']:,} of {counted(pooled['scored'], 'trial')}"
    medians = []
    if pd.notna(latency := pooled.get("median_latency_s", math.nan)):
        medians.append(f"latency of {1e3 * latency:,.0f} ms")
    if trials["turn_deg"].notna().any():
        medians.append(f"turn of {trials['turn_deg'].abs().median():.0f}° ({_TURNS[turn]})")
    return f"{opening}{', with a median ' * bool(medians)}{' and '.join(medians)}{others}."


def warnings(trials: pd.DataFrame, clips: pd.DataFrame, arguments: Mapping[str, Any]) -> list[str]:
    timed, decided = arguments["duration_s"], arguments["min_speed_m_s"] or arguments["onsets"]
    notes = []
    for status in ("unreadable", "lost", "already moving", "excluded"):
        if len(rows := clips[clips["status"] == status]):
            names = [
                " ".join(filter(None, who))
                for who in zip(rows["file"].map(short_name), rows["individual"], strict=True)
            ]
            why = f" The first says: {rows['reason'].iloc[0]}" * (status == "unreadable")
            notes.append(f"{status.capitalize()} ({len(rows):,}): {listing(names, 4)}.{why}")
    if flagged := int((trials["flags"] != "").sum()):
        notes.append(f"The column 'flags' has a warning for {counted(flagged, 'escape')}.")
    if not timed and len(trials) > 1 and (unfinished := int(trials["end_s"].isna().sum())):
        notes.append(
            f"The tracks end before {unfinished:,} of the escapes do. To compare the distances fled, give "
            "--duration."
        )
    if "peak_speed_bl_s" in trials and trials["peak_speed_bl_s"].isna().all() and not decided:
        notes.append(
            "With no body length, an escape is only fast for that animal. --min-speed-m-s sets a speed."
        )
    if len(trials) and "bearing_deg" not in trials:
        notes.append("No threat was given (--threat, --threat-at, --threat-table), so there are no bearings.")
    return notes


def summary(trials: pd.DataFrame, groups: pd.DataFrame) -> Listing:
    if len(groups) > 1 or not 0 < len(trials) <= _FEW:
        return _groups(groups)
    return Listing(_filled(trials, _SHOWN), formats=dict.fromkeys(("bearing_deg", "turn_deg"), ".0f"))


def page(
    trials: pd.DataFrame,
    clips: pd.DataFrame,
    groups: pd.DataFrame,
    sketches: Sequence[Sketch],
    turn: Definition,
    arguments: Mapping[str, Any],
) -> Page:
    responses: list[Picture | Listing] = [
        Picture(
            "responses", "Response rates with their 95% intervals; dots are trials and bars are medians."
        ),
        _groups(
            groups, "Rates with 95% intervals, and medians. Only escapes and failures to respond are scored."
        ),
    ]
    sections = [Section("Responses", responses)]
    if len(others := clips[clips["status"] != "escaped"]):
        table = _filled(others, ("file", "individual", "status", "reason"))
        sections.append(Section("Trials without an escape", [Listing(table, "From clips.csv.")]))
    if len(trials):
        sections += _escape_sections(trials, sketches, turn)
    pooled = groups.iloc[0]
    interval = (
        f"The response rate is {pooled['response_rate']:.0%} (95% interval {pooled['rate_low']:.0%} to "
        f"{pooled['rate_high']:.0%}, if the trials are independent). "
    )
    return Page(
        title="Escapes",
        certainty=[
            interval
            * int(pooled["scored"] > 0)
            + "Look through the escapes before you use them. To change one, copy "
            "clips.csv, edit its onset_s or write yes under no_response or exclude, and run again with "
            "--corrections."
        ],
        sections=sections,
        methods=_methods(clips, turn, arguments),
        references=[],
    )


def _escape_sections(trials: pd.DataFrame, sketches: Sequence[Sketch], turn: Definition) -> list[Section]:
    order = (trials["flags"] == "").argsort(kind="stable").iloc[:_MOST_CARDS]
    shown = cards(trials.iloc[order], [sketches[place] for place in order])
    together = (
        "All escapes, turned so that each animal began at the origin facing up. Angles are counter-clockwise "
        f"seen from above, so positive is the animal's left. The turn is {_TURNS[turn]}."
    )
    each = (
        "Each escape as it was understood, seen from above with the animal facing up. Left: the body at the "
        "onset (black, with a dot on the head), at the end of stage 1 (orange) and of stage 2 (blue), its "
        "path (grey), the travel (green), and the threat's bearing and heading (red; not to scale). Right: "
        "the change of heading over time, with the same three moments. Flagged escapes come first."
    )
    each += f" Only the first {_MOST_CARDS:,} are drawn." * (len(trials) > _MOST_CARDS)
    return [
        Section("All escapes together", [Picture("escapes", together)]),
        Section(
            "Each escape", [each, Embed("escapes/report/escape_cards.html", {"cards": shown}, "Each escape.")]
        ),
    ]


def _methods(clips: pd.DataFrame, turn: Definition, arguments: Mapping[str, Any]) -> str:
    least = (
        "half of the animal's fastest, the range of any ordinary spurts in its recording and, given a body, "
        f"{onsets.LEAST_LENGTHS_PER_S:g} lengths per second"
    )
    if arguments["min_speed_bl_s"] or arguments["min_speed_m_s"]:
        unit = "body lengths per second" if arguments["min_speed_bl_s"] else "m/s"
        least = f"{arguments['min_speed_bl_s'] or arguments['min_speed_m_s']:g} {unit}"
    found = (
        f"An escape was a burst in the mean speed of the body's points that exceeded {least}, and was at "
        f"least {onsets.TIMES_EARLIER_SPEED:g} times the speed before it. Its onset was the last frame "
        "before the speed or the pose left its earlier level"
    )
    found += (
        f", within {arguments['max_latency_s']:g} s of the stimulus" if arguments["max_latency_s"] else ""
    )
    if sharp := arguments["min_turn_deg_s"]:
        found += f". A turn of over {LEAST_TURN_DEG}° that reached {sharp:g}° per second also counted"
    rates = (
        listing([f"{rate:g}" for rate in sorted(clips["fps"].dropna().unique())]) if "fps" in clips else "?"
    )
    sentences = [
        f"Tracks from {counted(clips['file'].nunique(), 'clip')} at {rates} frames per second were analysed "
        "with escapekit",
        "Points of low confidence were removed, head–tail swaps were repaired, and short gaps were bridged",
        f"Positions were smoothed over {arguments['smooth_s']:g} s" * bool(arguments["smooth_s"]),
        "Onsets were taken from a table" if arguments["onsets"] else found,
        "Some onsets and exclusions were then corrected from a table" * bool(arguments["corrections"]),
        "Stages 1 and 2 ended at successive extremes of the bend of the midline (or of the heading, "
        "without a bend), passing over a first opposite bend of under 45°",
        "The direction of travel was that of the centre over one body length after stage 2 (or over its "
        "first straight stretch, without a body)",
        f"Distance and peak speed were taken over {arguments['duration_s']} s"
        * bool(arguments["duration_s"]),
        f"The turn was {_TURNS[turn]}, from the heading before the onset, and positive to the animal's left",
        "Intervals of response rates are Wilson's",
    ]
    return ". ".join(filter(None, sentences)) + "."


def _groups(groups: pd.DataFrame, caption: str = "") -> Listing:
    table = _filled(groups, list(groups.columns))
    for column in table.columns[table.columns.str.startswith("median_")]:
        heading, size = MEASURES[column.removeprefix("median_")]
        table = table.drop(columns=column).assign(**{heading.lower(): size * table[column]})
    return Listing(table.rename(columns=_RATES), caption, dict.fromkeys(_RATES.values(), ".0%"))


def _filled(table: pd.DataFrame, columns: Sequence[str]) -> pd.DataFrame:
    """Those of these columns that hold anything."""
    table = table.assign(file=table["file"].map(short_name)) if "file" in table else table
    return table[
        [name for name in columns if name in table and (table[name].notna() & (table[name] != "")).any()]
    ]
