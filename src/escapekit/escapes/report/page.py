"""What `tracks escapes` says."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from escapekit.core.errors import counted, listing
from escapekit.escapes import detection, freezing, routine, status
from escapekit.escapes.escape import Definition
from escapekit.escapes.report.cards import cards
from escapekit.escapes.sharp_turns import LEAST_TURN_DEG
from escapekit.escapes.sketch import Sketch
from escapekit.reporting.page import Embed, Listing, Page, Picture, Section
from escapekit.tracks.report.names import short_name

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

_TURNS = {
    "stage1": "the change of heading at the end of stage 1",
    "stage2": "the change of heading at the end of stage 2",
    "travel": "the direction of travel",
}
_SPEED_UNITS = {"min_speed_bl_s": "body lengths per second", "min_speed_m_s": "m/s", "min_speed_px_s": "px/s"}
_FEW = 20
_MOST_CARDS = 2000
_RATES = {"response_rate": "rate", "rate_low": "from", "rate_high": "to", "freeze_rate": "froze"}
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


@dataclass(frozen=True, eq=False)
class Findings:
    """The tables and settings that the words are about."""

    trials: pd.DataFrame
    clips: pd.DataFrame
    groups: pd.DataFrame
    turn: Definition
    arguments: Mapping[str, Any]
    agreement: Mapping[str, float] | None

    @property
    def least_speed(self) -> str:
        """The least speed that was given or learned, with its unit, or ''."""
        values = {**self.arguments, **(self.agreement or {})}
        return next((f"{values[name]:g} {unit}" for name, unit in _SPEED_UNITS.items() if values[name]), "")


def verdict(found: Findings) -> str:
    """How many escaped, how soon and how far they turned."""
    pooled = found.groups.iloc[0]
    if not pooled["scored"]:
        return f"No animal could be scored in {counted(len(found.clips), 'trial')}."
    medians = []
    if pd.notna(latency := pooled.get("median_latency_s", math.nan)):
        margin = found.trials["onset_uncertainty_s"].dropna()
        rough = len(margin) and margin.median() > max(abs(latency) / 2, 0.003)
        within = f" (each within {1e3 * margin.median():,.0f} ms)" if rough else ""
        medians.append(f"latency of {round(1e3 * latency):,} ms{within}")
    if found.trials["turn_deg"].notna().any():
        medians.append(f"turn of {found.trials['turn_deg'].abs().median():.0f}° ({_TURNS[found.turn]})")
    clauses = [
        f"Animals escaped in {pooled['escaped']:,} of {counted(pooled['scored'], 'trial')}"
        f"{', with a median ' * bool(medians)}{' and '.join(medians)}"
    ]
    if flagged := int((found.trials["flags"] != "").sum()):
        clauses.append(f"{counted(flagged, 'escape')} {'is' if flagged == 1 else 'are'} flagged")
    if others := len(found.clips) - pooled["scored"]:
        clauses.append(f"{others:,} more could not be scored")
    return "; ".join(clauses) + "."


def warnings(found: Findings) -> list[str]:
    """The notes that could change the answer."""
    trials = found.trials
    clips = found.clips
    notes = [_learning(found) + "."] if found.agreement else []
    for kind in ("unreadable", "lost", "already moving", "in shelter", "excluded"):
        if len(rows := clips[clips["status"] == kind]):
            names = (rows["file"].map(short_name) + " " + rows["individual"]).str.strip().tolist()
            why = f" The first says: {rows['reason'].iloc[0]}" * (kind == "unreadable")
            notes.append(f"{kind.capitalize()} ({len(rows):,}): {listing(names, 4)}.{why}")
    if len(flags := trials["flags"][trials["flags"] != ""]) and len(trials) > 1:
        commonest = (
            flags.str.split("; ").explode().str.replace(r",? [\d,]+ ms after.*", "", regex=True).mode()[0]
        )
        notes.append(f"Look at the {counted(len(flags), 'flagged escape')}. The commonest flag: {commonest}.")
    if not found.arguments["duration_s"] and len(trials) > 1 and (unfinished := trials["end_s"].isna().sum()):
        notes.append(
            f"The tracks end before {unfinished:,} of the escapes do. To compare the distances fled, give "
            "`duration_s`."
        )
    decided = found.least_speed or found.arguments["onsets"]
    if not decided and (slow := int((clips["reason"] == status.TOO_SLOW).sum())):
        notes.append(
            f"In {counted(slow, 'trial')} without a response, the animal sped up, but to under "
            f"{status.LEAST_LENGTHS_PER_S:g} body lengths per second. "
            "If your animals flee so slowly, give `min_speed_bl_s` or `learn_from`."
        )
    if (
        trials["peak_speed_bl_s"].isna().all()
        and not trials.filter(like="body_length").count().any()
        and not decided
    ):
        notes.append(
            "With no body length, an escape is only fast for that animal. `min_speed_m_s` sets a speed, and "
            "`learn_from` learns one."
        )
    if len(trials) and "bearing_deg" not in trials:
        notes.append("No threat was given (`threat`, `threat_at`, `threat_table`), so there are no bearings.")
    return notes


def summary(trials: pd.DataFrame, groups: pd.DataFrame) -> Listing:
    """Each escape if they are few, and otherwise each group."""
    if len(groups) > 1 or not 0 < len(trials) <= _FEW:
        return _groups(groups)
    return Listing(_filled(trials, _SHOWN), formats=dict.fromkeys(("bearing_deg", "turn_deg"), ".0f"))


def page(found: Findings, sketches: Sequence[Sketch], figures: Sequence[str]) -> Page:
    """The report."""
    responses: list[Picture | Listing] = [
        Picture(
            "responses", "Response rates with their 95% intervals; dots are trials and bars are medians."
        ),
        _groups(
            found.groups,
            "Rates with 95% intervals, and medians. Only escapes and failures to respond are scored.",
        ),
    ]
    sections = [Section("Responses", responses)]
    if len(others := found.clips[found.clips["status"] != "escaped"]):
        table = _filled(others, ("file", "individual", "status", "reason"))
        sections.append(Section("Trials without an escape", [Listing(table, "From clips.csv.")]))
    if len(found.trials):
        sections += _escape_sections(found, sketches, figures)
    pooled = found.groups.iloc[0]
    certainty = []
    if pooled["scored"]:
        basis = f"allowing for repeated trials of {counted(pooled['animals'], 'animal')}"
        basis = basis if pooled["animals"] < pooled["scored"] else "if each trial is another animal"
        certainty.append(
            f"The response rate is {pooled['response_rate']:.0%} (95% interval {pooled['rate_low']:.0%} to "
            f"{pooled['rate_high']:.0%}, {basis})."
        )
    certainty.append(
        "Look through the escapes before you use them. To change one, copy clips.csv, edit its onset or mark "
        "it as excluded or no response, and run again with the copy as `corrections`."
    )
    return Page(
        title="Escapes", certainty=certainty, sections=sections, methods=_methods(found), references=[]
    )


def _escape_sections(found: Findings, sketches: Sequence[Sketch], figures: Sequence[str]) -> list[Section]:
    trials = found.trials
    order = (trials["flags"] == "").argsort(kind="stable").iloc[:_MOST_CARDS]
    shown = cards(trials.iloc[order], [sketches[index] for index in order])
    together = (
        "All escapes, turned so that each animal began at the origin facing up. Angles are counter-clockwise "
        f"seen from above, so positive is the animal's left. The turn is {_TURNS[found.turn]}."
    )
    means = [
        Picture(name, f"The mean {name[:-1]} around the onset, with its 95% interval over animals.")
        for name in ("speeds", "turns")
        if name in figures
    ]
    each = (
        "Each escape as it was understood, seen from above with the animal facing up. Left: the body at the "
        "onset (black, with a dot on the head), at the end of stage 1 (orange) and of stage 2 (blue), its "
        "path (grey), the travel (green), and the threat's bearing and heading (red; not to scale). Right: "
        "the change of heading over time, with the same three moments. Flagged escapes come first."
    )
    each += f" Only the first {_MOST_CARDS:,} are drawn." * (len(trials) > _MOST_CARDS)
    return [
        Section("All escapes together", [Picture("escapes", together), *means]),
        Section(
            "Each escape", [each, Embed("escapes/report/escape_cards.html", {"cards": shown}, "Each escape.")]
        ),
    ]


def _learning(found: Findings) -> str:
    values = found.agreement or {}
    error = values["onset_error_s"]
    return (
        f"The least speed of an escape, {found.least_speed}, was learned from {values['trials']:,} scored "
        f"trials. On animals held out from the learning, detection agreed with the scores in "
        f"{values['agreement']:.0%} of trials (95% interval {values['agreement_low']:.0%} to "
        f"{values['agreement_high']:.0%}; Cohen's κ = {values['kappa']:.2f})"
    ) + ("" if math.isnan(error) else f", and onsets differed by a median of {1e3 * error:,.3g} ms")


def _detection(found: Findings) -> str:
    arguments = found.arguments
    least = found.least_speed or (
        f"the speed that the animal's ordinary spurts would reach in that time with a nominal chance of "
        f"{routine.FALSE_ALARMS:.0%} (or, without such spurts, half of its fastest) and, given a body, "
        f"{status.LEAST_LENGTHS_PER_S:g} lengths per second (down to {status.SLOWEST_LENGTHS_PER_S:g} in an "
        "animal that ordinarily travelled far more slowly)"
    )
    within = (
        f", within {arguments['max_latency_s']:g} s of the stimulus" if arguments["max_latency_s"] else ""
    )
    text = (
        f"An escape was a burst in the mean speed of the body's points{within}, that exceeded {least}. "
        f"It had to reach {status.TIMES_EARLIER_SPEED:g} times the speed before it, or in a walking animal "
        f"{detection.TIMES_WALKING_SPEED:g} times its slowest since the stimulus. Its onset was "
        "estimated between the last frame at rest and the next, by a change-point fit where the frame rate "
        "allowed"
    )
    if sharp := arguments["min_turn_deg_s"]:
        text += f". A turn of over {LEAST_TURN_DEG}° that reached {sharp:g}° per second also counted"
    return text


def _methods(found: Findings) -> str:
    arguments = found.arguments
    clips = found.clips
    rates = (
        listing([f"{rate:g}" for rate in sorted(clips["fps"].dropna().unique())]) if "fps" in clips else "?"
    )
    sentences = [
        f"Tracks from {counted(clips['file'].nunique(), 'clip')} at {rates} frames per second were analysed "
        "with escapekit",
        "Points of low confidence and one-frame spikes were removed, swaps of head and tail or of identity "
        "were repaired, and short gaps were bridged but not used as evidence",
        f"Positions were smoothed over {arguments['smooth_s']:g} s" * bool(arguments["smooth_s"]),
        "The centre was the centre of mass of the midline, weighted by the body's profile"
        * bool(arguments["body_profile"]),
        "Speeds and distances were in three dimensions, and turns in the horizontal plane"
        * ("travel_elevation_deg" in found.trials),
        "Onsets were taken from a table" if arguments["onsets"] else _detection(found),
        _learning(found) if found.agreement else "",
        "Some onsets and exclusions were then corrected from a table" * bool(arguments["corrections"]),
        "Stages 1 and 2 ended at successive extremes of the bend of the midline (or of the heading, without "
        "a bend), passing over wobbles and a first opposite bend of under 45°"
        * bool(found.trials["stage1_s"].notna().any()),
        "The direction of travel was that of the centre over one body length after stage 2 (or over its "
        "first straight stretch, without a body)",
        f"Distance and peak speed were taken over {arguments['duration_s']} s"
        * bool(arguments["duration_s"]),
        f"The turn was {_TURNS[found.turn]}, from the heading before the onset, and positive to the left",
        f"A freeze was at least {arguments['min_freeze_s']:g} s at under {freezing.STILL_SHARE:.0%} of the "
        "animal's usual speed of travel, in an animal that had been moving" * ("froze" in clips),
        "Intervals of rates are Wilson's, with the number of trials reduced for repeated trials of an animal",
    ]
    return ". ".join(filter(None, sentences)) + "."


def _groups(groups: pd.DataFrame, caption: str = "") -> Listing:
    table = _filled(
        groups, [name for name in groups if name != "animals" and "freeze_rate_" not in str(name)]
    )
    for column in table.columns[table.columns.str.startswith("median_")]:
        heading, size = MEASURES[column.removeprefix("median_")]
        table = table.drop(columns=column).assign(**{heading.lower(): size * table[column]})
    return Listing(table.rename(columns=_RATES), caption, dict.fromkeys(_RATES.values(), ".0%"))


def _filled(table: pd.DataFrame, columns: Sequence[Any]) -> pd.DataFrame:
    """Those of these columns that hold anything."""
    table = table.assign(file=table["file"].map(short_name)) if "file" in table else table
    return table[
        [name for name in columns if name in table and (table[name].notna() & (table[name] != "")).any()]
    ]
