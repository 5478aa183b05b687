"""From one recording's rows of responses to every animal's spells at risk, in frames."""

import numpy as np
import pandas as pd

from escapekit.core.errors import InputError, listing
from escapekit.decisions.onsets import Bursts
from escapekit.decisions.study import ONE_FAMILY
from escapekit.tracks.cleaning import CleanTracks
from escapekit.tracks.tracks import Tracks


def with_animals(rows: pd.DataFrame, tracks: Tracks, table: str) -> pd.DataFrame:
    """The rows with each individual's place in the tracks, as `animal`."""
    places = {}
    for row, name in rows.drop_duplicates("individual")[["row", "individual"]].itertuples(index=False):
        try:
            places[name] = tracks.individual(name)
        except InputError as error:
            mend = "Correct the name, or map it with --subject NAME=TRACK."
            raise InputError(f"{table}, row {row}: unknown animal. {error} {mend}") from error
    return rows.assign(animal=rows["individual"].map(places).astype(np.int64), listed=True)


def with_unlisted(rows: pd.DataFrame, clean: CleanTracks, recording: str, by_family: bool) -> pd.DataFrame:
    """Add a row of no response for each tracked animal that an event does not list."""
    tracked, added = np.flatnonzero(clean.trusted.any(axis=(0, 2))), []
    families = rows[rows["family"] != ""].groupby("animal")["family"].first()
    for event, listed in list(rows.groupby("event", sort=False)) or [(recording, rows)]:
        animals = np.setdiff1d(tracked, listed["animal"])
        if not len(animals):
            continue
        window = {
            "at_risk_from_s": listed["at_risk_from_s"].min(skipna=False),
            "at_risk_until_s": listed["at_risk_until_s"].max(skipna=False),
        }
        family = families.reindex(animals).to_numpy() if by_family else ONE_FAMILY
        added.append(
            pd.DataFrame(
                {
                    "event": event,
                    "animal": animals,
                    "family": family,
                    **window,
                    "aggressor": False,
                    "excluded": False,
                    "listed": False,
                }
            )
        )
    rows = pd.concat([rows, *added], ignore_index=True)
    rows["individual"] = np.array(clean.tracks.individuals, dtype=object)[rows["animal"]]
    rows["arena_m2"] = rows.groupby("event")["arena_m2"].transform("first")
    return rows


def require_families(rows: pd.DataFrame, table: str) -> None:
    """Non-responders without a family would make their families' responders look far too ready."""
    unknown = rows[rows["family"].isna() & ~rows["aggressor"] & ~rows["excluded"]]
    if len(unknown):
        who = listing([f"{row.individual} in {row.event}" for row in unknown.itertuples()])
        raise InputError(
            f"{table} gives families, but has no row for {who}. List them with their family and a blank "
            "onset."
        )


def spells_of(rows: pd.DataFrame, clean: CleanTracks, refine_s: float, table: str) -> pd.DataFrame:
    """The rows of the fitted animals, with `first`, `last`, `responded` and the onset after refinement."""
    tracks = clean.tracks
    unfitted = rows["aggressor"] | rows["excluded"]
    rows = rows[~unfitted.groupby([rows["event"], rows["animal"]]).transform("any")]
    start, end, onset = (
        np.rint(rows[name] * tracks.rate) - tracks.first_frame
        for name in ("at_risk_from_s", "at_risk_until_s", "onset_s")
    )
    for row in rows[start >= len(tracks)].itertuples():
        raise InputError(
            f"{table}, row {row.row:.0f}: at_risk_from_s is {row.at_risk_from_s:g} s, but "
            f"{tracks.origin.name} ends at {tracks.time_s[-1]:.6g} s."
        )
    # The last frame lasts until the next would begin.
    for row in rows[(onset < 0) | (onset > len(tracks))].itertuples():
        raise InputError(
            f"{table}, row {row.row:.0f}: the onset of {row.individual} at {row.onset_s:g} s is outside its "
            f"clip. {tracks.origin.name} runs from {tracks.time_s[0]:g} to {tracks.time_s[-1]:.6g} s at "
            f"{tracks.rate:g} fps. Check the time, the frame rate and, for BORIS, --offset."
        )
    spells = rows.assign(
        first=start.fillna(0).clip(0, len(tracks)).astype(np.int64),
        last=onset.fillna(end).fillna(len(tracks)).clip(-1, len(tracks) - 1).astype(np.int64),
        responded=onset.notna(),
        scored_onset_s=rows["onset_s"],
        burst=False,
        later_responses=0,
    )
    spells = _without_repeats(spells, table)
    if refine_s and spells["responded"].any():
        bursts, fled = Bursts(clean), spells["responded"]
        pairs = spells.loc[fled, ["animal", "last"]].to_numpy().tolist()
        starts = [bursts.start(animal, scored, refine_s) for animal, scored in pairs]
        spells.loc[fled, "burst"] = np.array([start is not None for start in starts])
        spells.loc[fled, "last"] = np.array(
            [pair[1] if start is None else start for start, pair in zip(starts, pairs, strict=True)]
        )
    spells["too_late"] = spells["responded"] & (spells["last"] > end.loc[spells.index])
    spells["responded"] &= ~spells["too_late"]
    spells["last"] = spells["last"].mask(spells["too_late"], end.clip(lower=-1)).astype(np.int64)
    spells["onset_s"] = ((spells["last"] + tracks.first_frame) / tracks.rate).where(spells["responded"])
    return spells


def shared_time(spells: pd.DataFrame, recording: str, table: str) -> list[str]:
    """Refuse or note events that put one animal at risk in the same frames, which the hazard counts twice.

    Events whose responses follow one another are episodes of one recording. Those whose responses are
    interleaved are more likely simulated repeats on the same tracks. Windows that only touch are let be.
    """
    ordered = spells[spells["last"] >= spells["first"]].sort_values(["first", "last"], kind="stable")
    if not (ordered["first"] < ordered.groupby("animal")["last"].shift()).any():
        return []
    events = listing(list(ordered["event"].unique()))
    spans = spells[spells["responded"]].groupby("event")["last"].agg(["min", "max"]).sort_values("min")
    if len(spans) > 1 and not (spans["min"] <= spans["max"].shift()).any():
        raise InputError(
            f"{table}: the events {events} follow one another in {recording}, but times at risk "
            "overlap, so the same frames would count more than once. Give each event a window of its own, in "
            "the columns at_risk_from_s and at_risk_until_s, or make them one event."
        )
    return [
        f"The events {events} share frames of {recording}, which count once for each. Unless they "
        "are simulated repeats, part them with at_risk_from_s and at_risk_until_s."
    ]


def _without_repeats(spells: pd.DataFrame, table: str) -> pd.DataFrame:
    """Of an animal's responses in one time at risk only the first counts. Any other overlap is a mistake."""
    if not spells.duplicated(["event", "animal"]).any():
        return spells
    ordered = spells.sort_values(["first", "last"], kind="stable")
    alike = ordered.groupby(["event", "animal", "first"])
    repeat = alike["responded"].transform("all") & (alike.cumcount() > 0)
    ordered["later_responses"] = alike["last"].transform("size") - 1
    ordered = ordered[~repeat]
    overlaps = ordered["first"] <= ordered.groupby(["event", "animal"])["last"].shift()
    for row in ordered[overlaps].itertuples():
        raise InputError(
            f"{table}, row {row.row:.0f}: {row.individual} is listed twice in {row.event} for the same time. "
            "Remove a row, or part them with at_risk_from_s and at_risk_until_s."
        )
    return ordered.sort_index()
