"""The methods paragraph of `tracks escapes`."""

import math
from collections import Counter

from escapekit.core.errors import counted, listing
from escapekit.escapes import freezing, routine, status, threshold
from escapekit.escapes.report.findings import TURNS, Findings
from escapekit.escapes.sharp_turns import LEAST_TURN_DEG
from escapekit.reporting.references import SOFTWARE

_CHANGES = {
    "onset moved": "moved the onset",
    "end moved": "moved the end",
    "escape added": "added an escape",
    "escape removed": "removed an escape",
    "no response": "scored no response",
    "excluded": "excluded the animal",
}


def methods(found: Findings) -> str:
    """How the escapes were found and measured, for a paper."""
    arguments = found.arguments
    clips = found.clips
    rates = [f"{rate:,g}" for rate in sorted(clips["fps"].dropna().unique())] if "fps" in clips else []
    rate = f" at {' to '.join(dict.fromkeys([rates[0], rates[-1]]))} frames per second" if rates else ""
    sentences = [
        f"Tracks from {counted(clips['file'].nunique(), 'clip')}{rate} were analysed with {SOFTWARE}",
        f"It made the tracks of {counted(found.videos, 'video')} itself, from the animals' contrast against "
        "the background, without training" * bool(found.videos),
        "Points of low confidence and one-frame spikes were removed, swaps of head and tail or of identity "
        "were repaired, and short gaps were bridged but not used as evidence",
        f"Positions were smoothed over {arguments['smooth_s']:g} s" * bool(arguments["smooth_s"]),
        "The centre was the centre of mass of the midline, weighted by the body's profile"
        * bool(arguments["body_profile"]),
        "Speeds and distances were in three dimensions, and turns in the horizontal plane"
        * ("travel_elevation_deg" in found.trials),
        "Onsets were taken from a table" if arguments["onsets"] else _detection(found),
        learning(found) if found.agreement else "",
        corrections(found),
        "Stages 1 and 2 ended at successive extremes of the bend of the midline (or of the heading, without "
        "a bend), passing over wobbles and a first opposite bend of under 45°"
        * bool(found.trials["stage1_s"].notna().any()),
        "The direction of travel was that of the centre over one body length after stage 2 (or over its "
        "first straight stretch, without a body)",
        f"Distance and peak speed were taken over {arguments['duration_s'] or 0:g} s"
        * bool(arguments["duration_s"]),
        f"The turn was {TURNS[found.turn]}, from the heading before the onset, and positive to the left",
        f"A freeze was at least {arguments['min_freeze_s']:g} s at under {freezing.STILL_SHARE:.0%} of the "
        f"animal's usual speed of travel, and partly under {freezing.RESTING_SHARE:.0%}, in an animal that "
        "had been moving, provided that at most "
        f"{freezing.BY_CHANCE:.0%} of its earlier moments at a similar speed led as soon to a pause as long "
        f"(proportionally fewer for a pause that began after {freezing.PROMPT_S:g} s)" * ("froze" in clips),
        "Intervals of rates are those of Wilson (1927), with the number of trials reduced for repeated "
        "trials of an animal",
    ]
    return ". ".join(filter(None, sentences)) + "."


def learning(found: Findings) -> str:
    """What was learned from the user's scores, and how well it held."""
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
        f"the speed that the animal's ordinary spurts would reach with a nominal chance of "
        f"{routine.FALSE_ALARMS:.0%} in the recording or, after a stimulus, in the first "
        f"{routine.SHORTEST_WAIT_S:g} s and again in all later time (without such spurts, half of its "
        "fastest) and, given a body, "
        f"{status.LEAST_LENGTHS_PER_S:g} lengths per second (down to {status.SLOWEST_LENGTHS_PER_S:g} in an "
        "animal that was far slower before the stimulus)"
    )
    within = (
        f", within {arguments['max_latency_s']:g} s of the stimulus" if arguments["max_latency_s"] else ""
    )
    text = (
        f"An escape was a burst in the mean speed of the body's points{within}, that exceeded {least}. "
        f"It had to reach {status.TIMES_EARLIER_SPEED:g} times the speed before it, or in a walking animal "
        f"{threshold.TIMES_WALKING_SPEED:g} times its slowest since the stimulus. Its onset was "
        "estimated between the last frame at rest and the next, by a change-point fit where the frame rate "
        "allowed"
    )
    if sharp := arguments["min_turn_deg_s"]:
        text += f". A turn of over {LEAST_TURN_DEG}° that reached {sharp:g}° per second also counted"
    return text


def corrections(found: Findings) -> str:
    """How many trials the corrections spoke of, and what they changed, or '' without any."""
    if "reviewed" not in found.clips:
        return ""
    reviewed = int((found.clips["reviewed"] != "").sum())
    changes = [
        f"{_CHANGES[kind]} in {counted(count, 'trial')}"
        for kind, count in sorted(Counter(found.corrections).items())
    ]
    return (
        f"Of {counted(len(found.clips), 'trial')}, {reviewed:,} {'was' if reviewed == 1 else 'were'} "
        f"reviewed, and the review {listing(changes) or 'changed none'}"
    )
