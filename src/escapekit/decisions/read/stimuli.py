"""A user's own table of stimuli: one chance to a row, or full time series."""

import numpy as np
import pandas as pd

from escapekit.core.arrays import Bools, Floats, Ints
from escapekit.core.errors import InputError, counted, listing
from escapekit.decisions.chances import Exposure
from escapekit.decisions.exposure import ages, delayed, require_room, sight_of
from escapekit.decisions.read.columns import aggressors_in, families_in, required_labels
from escapekit.decisions.study import Study
from escapekit.tables.table import Table
from escapekit.vision.sight import Sight, offsets_of
from escapekit.vision.stimuli import STIMULI

_MOST_STIMULUS = 1e12
_WORDS = {"true": 1.0, "yes": 1.0, "false": 0.0, "no": 0.0}


def is_stimulus_table(table: Table) -> bool:
    return "onset_s" not in table and ("responded" in table or any(name in table for name in STIMULI))


def study_of_stimuli(table: Table, delay_s: float) -> tuple[Study, list[str]]:
    """The study and notes on its reading. It has a frame interval only if the table is a time series."""
    given = [name for name in STIMULI if name in table]
    if not given:
        raise InputError(
            f"{table.name} has none of the columns {listing(STIMULI)}, and no onset_s. "
            "Name yours with, for example, --column loom=Loom."
        )
    table = table.select(~aggressors_in(table)) if "role" in table else table
    responded, notes = _responded(table), []
    stimuli = np.array([table.numbers(name) if name in given else np.zeros(len(table)) for name in STIMULI])
    for name, values in zip(STIMULI, stimuli, strict=True):
        table.refuse(name, np.abs(values) > _MOST_STIMULUS, "is too large to be a stimulus. Correct it")
    table.refuse(STIMULI[0], stimuli[0] < 0, "is negative, which a size cannot be. Correct it")
    if receding := int((stimuli[1] < 0).sum()):
        notes.append(f"Loom is negative in {counted(receding, 'row')}, and counts as 0 there.")
    stimuli[1], stimuli[2] = np.maximum(stimuli[1], 0), np.abs(stimuli[2])
    if "time_s" in table and "individual" in table:
        return _time_series(table, responded, stimuli, given, delay_s, notes)
    if "neighbour" in table and "individual" in table:
        raise InputError(
            f"{table.name} names neighbours but has no column 'time_s'. Add it, or give each animal one row."
        )
    table.refuse("responded", np.isnan(responded) & np.isnan(responded).all(), "is blank. Write 0 or 1")
    complete, dropped = table.without_blanks([responded, *stimuli])
    table, rows = table.select(complete), np.arange(np.count_nonzero(complete))
    sight = Sight(np.arange(len(rows) + 1), np.zeros_like(rows), np.ascontiguousarray(stimuli[:, complete]))
    animals = pd.factorize(required_labels(table, "individual"))[0] if "individual" in table else rows
    spells = pd.DataFrame(
        {
            "event": required_labels(table, "event") if "event" in table else 0,
            "individual": animals,
            "family": families_in(table),
            **{"origin": rows, "first": 0, "last": 0, "responded": responded[complete] > 0},
        }
    )
    exposure = Exposure(sight, np.ones_like(rows), None)
    study = Study(
        name=table.name, exposure=exposure, spells=spells, stimuli=given, has_events="event" in table
    )
    return study, notes + dropped


def _responded(table: Table) -> Floats:
    codes, words = table.coded_labels("responded")
    spelt = np.array([_WORDS.get(word.casefold(), np.nan) for word in words])[codes]
    spelt[np.isnan(spelt)] = table.select(np.isnan(spelt)).numbers("responded")
    table.refuse(
        "responded", ~np.isnan(spelt) & (spelt != 0) & (spelt != 1), "is neither 0 nor 1. Correct it"
    )
    return spelt


def _time_series(
    table: Table, responded: Floats, stimuli: Floats, given: list[str], delay_s: float, notes: list[str]
) -> tuple[Study, list[str]]:
    labels = pd.DataFrame(
        {
            "event": required_labels(table, "event") if "event" in table else "1",
            "individual": required_labels(table, "individual"),
            "family": families_in(table),
            "time": table.numbers("time_s"),
        }
    )
    table.refuse("time_s", labels["time"].isna().to_numpy(), "is blank. Give the time in every row")
    table.refuse("responded", np.isnan(responded), "is blank. Write 0 or 1")
    animals = labels.groupby(["event", "individual"], sort=False)
    animal = np.asarray(animals.ngroup(), dtype=np.int64)
    table.refuse(
        "family",
        (animals["family"].transform("first") != labels["family"]).to_numpy(),
        "differs from this animal's other rows. Correct it",
    )
    frame, interval = _frames(table, labels, animal)
    spells = (
        labels.assign(frame=frame)
        .groupby(animal)
        .agg(
            event=("event", "first"),
            individual=("individual", "first"),
            family=("family", "first"),
            known_from=("frame", "min"),
            known_to=("frame", "max"),
        )
    )
    offsets = offsets_of((spells["known_to"] - spells["known_from"] + 1).to_numpy())
    require_room(int(offsets[-1]), 0)
    spells["origin"], spells["first"] = offsets[:-1] - spells["known_from"], spells["known_from"]
    rows = spells["origin"].to_numpy()[animal] + frame
    onsets = pd.Series(frame).where(responded > 0).groupby(animal).min()
    if onsets.notna().any() and (responded[onsets.notna().to_numpy()[animal]] > 0).all():
        notes.append("Responders have 1 in all their rows, so each is taken to respond at its last time.")
        onsets = spells["known_to"].where(onsets.notna())
    spells["last"], spells["responded"] = onsets.fillna(spells["known_to"]).astype(np.int64), onsets.notna()
    listed, starts = np.zeros((2, offsets[-1]), dtype=bool)
    listed[rows], starts[offsets[:-1]] = True, True
    if unlisted := int((~listed).sum()):
        notes.append(
            f"Animals are not at risk in the {counted(unlisted, 'frame')} that their series skip. "
            "To say that nobody was visible, give the frame a row with no neighbour and blank stimuli."
        )
    neighbours, seen = _neighbours(table, rows, stimuli, given)
    sight = sight_of(rows[seen], neighbours[seen], np.nan_to_num(stimuli[:, seen]), len(listed))
    exposure = delayed(Exposure(sight, ages(listed, starts), interval), delay_s)
    notes.append(
        f"The frames are {interval:.4g} s apart, and the stimuli are delayed by {delay_s:g} s (--delay)."
    )
    return Study(name=table.name, exposure=exposure, spells=spells, stimuli=given), notes


def _frames(table: Table, labels: pd.DataFrame, animal: Ints) -> tuple[Ints, float]:
    """Each row's frame on its event's clock, and the time between frames. Times may have been rounded."""
    time = labels["time"].to_numpy()
    order = np.lexsort((time, animal))
    same = np.diff(animal[order], prepend=-1) == 0
    gaps = np.where(same, np.diff(time[order], prepend=0), 0)
    if not (gaps > 0).any():
        raise InputError(
            f"{table.name} has one time for each animal. Remove time_s to fit each row as one chance."
        )
    usual = np.quantile(gaps[gaps > 0], 0.25)
    interval = float(gaps[(gaps > 0) & (gaps < 1.5 * usual)].mean())
    require_room(int(min(gaps.sum() / interval, 1e18)), 0)
    steps = np.rint(gaps / interval)
    uneven = np.empty(len(time), dtype=bool)
    uneven[order] = (np.abs(gaps / interval - steps) > 0.3) | ((gaps > 0) & (steps == 0))
    table.refuse("time_s", uneven, f"is off the usual step of {interval:.4g} s. Resample to one steady rate")
    interval = float(gaps.sum() / steps.sum())
    since_event = time - labels.groupby("event", sort=False)["time"].transform("min").to_numpy()
    counts = np.cumsum(steps)
    frame = np.empty(len(time), dtype=np.int64)
    frame[order] = counts + (np.rint(since_event[order] / interval) - counts)[~same][animal[order]]
    return frame, interval


def _neighbours(table: Table, rows: Ints, stimuli: Floats, given: list[str]) -> tuple[Ints, Bools]:
    """Each row's neighbour, and whether it has one. A blank loom or translation, as on first sight, is 0."""
    names = table.labels("neighbour") if "neighbour" in table else np.full(len(table), "", dtype=object)
    blank = np.isnan(stimuli[np.isin(STIMULI, given)]).all(axis=0)
    seen = ((names != "") & ~blank) | (np.nan_to_num(stimuli) != 0).any(axis=0)
    if STIMULI[0] in given:
        table.refuse(STIMULI[0], seen & np.isnan(stimuli[0]), "is blank. Give the size, or remove the row")
    neighbours = pd.factorize(names)[0].astype(np.int64)
    repeated = pd.DataFrame({"row": rows, "neighbour": neighbours}).duplicated().to_numpy()
    table.refuse(
        "time_s", repeated, "occurs twice for this animal and neighbour. Name each in a column 'neighbour'"
    )
    return neighbours, seen
