"""The notes of `tracks escapes`: first what could change the answer, and last how the files were read."""

import re
from collections.abc import Sequence

from escapekit.core.errors import counted, listing
from escapekit.escapes import status
from escapekit.escapes.report.findings import Findings
from escapekit.escapes.report.methods import learning
from escapekit.tracks.report.names import bare_name
from escapekit.tracks.report.notes import ON_THE_TRACKS

_UNSCORED = {"lost": "lost by the tracker", "already moving": "already moving", "in shelter": "in a shelter"}
_MOST_NAMED = 3
# Each of these needs the user to do something.
_MOST_UNREADABLE = 20
_LATE_S = 2.0
_LATE_MEDIANS = 20
# Like the routine notes on the tracks, these are joined into one. One for only some clips stands alone.
_ON_THE_FILES = re.compile(r"Kept from the manifest|Passed over|Skipped")


def notes_of(
    found: Findings, *, turn: Sequence[str], inputs: Sequence[str], videos: Sequence[str]
) -> list[str]:
    """All notes, with those given on the `turn`, on reading the `inputs`, and on the `videos`."""
    tracks = [note for note in inputs if ON_THE_TRACKS.match(note)]
    files = [note for note in inputs if _ON_THE_FILES.match(note)]
    unusual = [note for note in inputs if note not in (*tracks, *files)]
    if len(found.trials) and "bearing_deg" not in found.trials:
        tracks.append(
            "There are no bearings, as no threat was given (`threat`, `threat_at`, `threat_table`)."
        )
    rule = [*_late(found), *_on_the_rule(found)]
    notes = [*_left_out(found), *unusual, *rule, *_on_the_measures(found), *videos]
    return list(filter(None, [*notes, " ".join([*turn, *files]), " ".join(tracks)]))


def _left_out(found: Findings) -> list[str]:
    """The trials that do not count in the response rate, although nobody excluded them."""
    clips = found.clips
    names = (clips["file"].map(bare_name) + " " + clips["individual"]).str.strip()

    def named(kind: str, most: int = _MOST_NAMED) -> str:
        return listing(list(dict.fromkeys(names[clips["status"] == kind])), most)

    counts = clips["status"].value_counts()
    notes = []
    if "unreadable" in counts:
        reason = clips["reason"][clips["status"] == "unreadable"].iloc[0]
        first = " The first says:" * int(counts["unreadable"] > 1)
        files = named("unreadable", _MOST_UNREADABLE)
        notes.append(f"Unreadable ({counts['unreadable']:,}): {files}.{first} {reason}")
    if parts := [
        f"{counts[kind]:,} {words} ({named(kind)})" for kind, words in _UNSCORED.items() if kind in counts
    ]:
        notes.append(f"Trials left out of the response rate: {'; '.join(parts)}.")
    return notes


def _late(found: Findings) -> list[str]:
    """Escapes so long after the others that the stimulus may not be their cause."""
    if any(found.arguments[name] for name in ("max_latency_s", "every", "onsets")):
        return []
    latencies = found.trials["latency_s"].dropna()
    late = latencies[(latencies > _LATE_S) & (latencies > _LATE_MEDIANS * latencies.median())]
    if late.empty:
        return []
    return [
        f"{counted(len(late), 'escape')} came {late.min():.1f} s or more after the stimulus, far later than "
        "most. If the stimulus cannot cause an escape so late, give `max_latency_s`."
    ]


def _on_the_rule(found: Findings) -> list[str]:
    """What was learned, or else why the default rule may not suit these animals."""
    if found.agreement:
        return [learning(found) + "."]
    if found.least_speed or found.arguments["onsets"]:
        return []
    if slow := int((found.clips["reason"] == status.TOO_SLOW).sum()):
        return [
            f"In {counted(slow, 'trial')} without a response, the animal sped up, but to under "
            f"{status.LEAST_LENGTHS_PER_S:g} body lengths per second. "
            "If your animals flee so slowly, give `min_speed_bl_s` or `learn_from`."
        ]
    if not found.has_bodies:
        speed = "`min_speed_m_s`" if found.clips["units_per_mm"].notna().any() else "`min_speed_px_s`"
        return [
            f"With no body length, an escape is only fast for that animal. {speed} sets a speed, and "
            "`learn_from` learns one."
        ]
    return []


def _on_the_measures(found: Findings) -> list[str]:
    """A single escape needs none of these, because the table shows it."""
    trials = found.trials
    notes = []
    if len(flags := trials["flags"][trials["flags"] != ""]) and len(trials) > 1:
        kinds = flags.str.split("; ").explode().str.replace(r",? [\d,]+ ms after.*", "", regex=True)
        which = "The commonest flag" if kinds.nunique() > 1 else "The flag"
        notes.append(
            f"Check the {counted(len(flags), 'flagged escape')} on the review page. "
            f"{which}: {kinds.mode()[0]}."
        )
    if not found.arguments["duration_s"] and len(trials) > 1 and (unfinished := trials["end_s"].isna().sum()):
        notes.append(
            f"In {counted(unfinished, 'escape')} the tracks end first, so the distance fled is too short. "
            "To compare distances, give `duration_s`."
        )
    return notes
