"""A user's own table of stimuli: one chance to respond in each row, or full time series."""

from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from escapekit.core.arrays import Bools, Floats, Ints
from escapekit.core.errors import InputError, counted, listing
from escapekit.decisions.exposure import (
    DISTANCE,
    FLEEING,
    INPUTS,
    RANK,
    TIME_SERIES,
    Exposure,
    ages,
    delayed,
    require_room,
)
from escapekit.decisions.periods import periods_of
from escapekit.decisions.read.columns import THREAT_DISTANCE, aggressors_in, families_in, required_labels
from escapekit.decisions.study import DecisionStudy
from escapekit.tables.table import Labels, Table
from escapekit.vision.sight import offsets_of
from escapekit.vision.stimuli import STIMULI

_MOST_STIMULUS = 1e12
_WORDS = {"true": 1.0, "yes": 1.0, "false": 0.0, "no": 0.0}


@dataclass(frozen=True, kw_only=True, eq=False)
class StimulusStudy:
    """The study of a table of stimuli. It has a frame interval only if the table is a time series."""

    study: DecisionStudy
    notes: list[str]
    used: Bools
    """Which rows of the table are in the study."""
    rows: Ints
    """For each of those, its row of the exposure."""


def is_stimulus_table(table: Table) -> bool:
    return "onset_s" not in table and ("responded" in table or any(name in table for name in STIMULI))


def study_of_stimuli(
    table: Table, own_columns: Collection[str], delay_s: float, flight_s: float
) -> StimulusStudy:
    """Read the inputs that the table has, with those of `own_columns` that users' rules ask for."""
    given = [name for name in (*INPUTS, *own_columns) if name in table]
    if not given:
        raise InputError(
            f"{table.name} has none of the columns {listing(INPUTS)}, and no onset_s. "
            "Name yours with, for example, `columns={'loom': 'Loom'}`."
        )
    used = ~aggressors_in(table)
    fitted = table.select(used) if "role" in table else table
    responded = _yes_or_no(fitted, "responded")
    inputs, notes = _inputs(fitted, given)
    if "time_s" in table and "individual" in table:
        study, rows = _time_series(fitted, responded, inputs, flight_s, notes)
        notes.append(
            f"The frames are {study.exposure.interval_s:.4g} s apart, and the stimuli are taken to act after "
            "the delay (`delay_s`)."
        )
        study = replace(study, exposure=delayed(study.exposure, delay_s))
        return StimulusStudy(study=study, notes=notes, used=used, rows=rows)
    if "neighbour" in table and "individual" in table:
        raise InputError(
            f"{table.name} names neighbours but has no column 'time_s'. Add it, or give each animal one row."
        )
    fitted.refuse("responded", np.isnan(responded) & np.isnan(responded).all(), "is blank. Write 0 or 1")
    complete, dropped = fitted.without_blanks([responded, *inputs.values()])
    used[used] = complete
    study = _single_chances(
        fitted.select(complete),
        responded[complete],
        {name: values[complete] for name, values in inputs.items()},
    )
    return StimulusStudy(study=study, notes=notes + dropped, used=used, rows=np.arange(len(study.exposure)))


def _inputs(table: Table, given: list[str]) -> tuple[dict[str, Floats], list[str]]:
    """The columns as numbers, with NaN for blanks; and notes."""
    inputs = {name: _yes_or_no(table, name) if name == FLEEING else table.numbers(name) for name in given}
    notes = []
    for name, values in inputs.items():
        table.refuse(name, np.abs(values) > _MOST_STIMULUS, "is too large to be a stimulus. Correct it")
    size, loom, translation = STIMULI
    if size in inputs:
        table.refuse(size, inputs[size] < 0, "is negative, which a size cannot be. Correct it")
    if DISTANCE in inputs:
        table.refuse(DISTANCE, inputs[DISTANCE] <= 0, "is not above 0, as a distance must be. Correct it")
    if loom in inputs and (receding := int((inputs[loom] < 0).sum())):
        notes.append(f"Loom is negative in {counted(receding, 'row')}, and counts as 0 there.")
        inputs[loom] = np.maximum(inputs[loom], 0)
    if translation in inputs:
        inputs[translation] = np.abs(inputs[translation])
    return inputs, notes


def _yes_or_no(table: Table, column: str) -> Floats:
    codes, words = table.coded_labels(column)
    values = np.array([_WORDS.get(word.casefold(), np.nan) for word in words])[codes]
    values[np.isnan(values)] = table.select(np.isnan(values)).numbers(column)
    table.refuse(column, ~np.isnan(values) & (values != 0) & (values != 1), "is neither 0 nor 1. Correct it")
    return values


def _with_all_stimuli(inputs: dict[str, Floats], pairs: int) -> dict[str, Floats]:
    return {name: np.zeros(pairs) for name in STIMULI} | inputs


def _single_chances(table: Table, responded: Floats, inputs: dict[str, Floats]) -> DecisionStudy:
    """Each row is one animal's one chance to respond to one neighbour."""
    rows = np.arange(len(table))
    periods = pd.DataFrame(
        {
            "event": required_labels(table, "event") if "event" in table else 0,
            "individual": pd.factorize(required_labels(table, "individual"))[0]
            if "individual" in table
            else rows,
            "family": families_in(table),
            "origin": rows,
            "first": 0,
            "last": 0,
            "responded": responded > 0,
        }
    )
    exposure = Exposure(
        offsets=np.arange(len(rows) + 1),
        neighbours=np.zeros_like(rows),
        inputs=_with_all_stimuli(inputs, len(rows)),
        age=np.ones(len(rows), np.int32),
        tracked=np.ones(len(rows), dtype=bool),
    )
    return DecisionStudy(
        name=table.name,
        exposure=exposure,
        periods=periods,
        available=list(inputs),
        has_events="event" in table,
    )


def _time_series(
    table: Table, responded: Floats, inputs: dict[str, Floats], flight_s: float, notes: list[str]
) -> tuple[DecisionStudy, Ints]:
    """The study without any delay, and each row's row of its exposure."""
    labels = pd.DataFrame(
        {
            # The tables of `vision` name each recording in `file`.
            "event": next((required_labels(table, name) for name in ("event", "file") if name in table), "1"),
            "individual": required_labels(table, "individual"),
            "family": families_in(table),
            "time": table.numbers("time_s"),
        }
    )
    table.refuse("time_s", labels["time"].isna().to_numpy(), "is blank. Give the time in every row")
    table.refuse("responded", np.isnan(responded), "is blank. Write 0 or 1")
    by_animal = labels.groupby(["event", "individual"], sort=False)
    animal = np.asarray(by_animal.ngroup(), dtype=np.int64)
    table.refuse(
        "family",
        (by_animal["family"].transform("first") != labels["family"]).to_numpy(),
        "differs from this animal's other rows. Correct it",
    )
    frame, interval = _frames(table, labels, animal)
    animals = (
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
    offsets = offsets_of((animals["known_to"] - animals["known_from"] + 1).to_numpy())
    require_room(int(offsets[-1]), 0)
    animals["origin"] = offsets[:-1] - animals["known_from"]
    rows = animals["origin"].to_numpy()[animal] + frame
    listed, starts = np.zeros((2, offsets[-1]), dtype=bool)
    listed[rows] = True
    starts[offsets[:-1]] = True
    if unlisted := int((~listed).sum()):
        notes.append(
            f"Animals are not at risk in the {counted(unlisted, 'frame')} that their series skip. "
            "To say that nobody was visible, give the frame a row with no neighbour and blank stimuli."
        )

    onsets = _onsets(animals, animal, rows, responded, notes)
    flight = max(1, round(flight_s / interval))
    names, seen = _neighbours(table, rows, inputs)
    if FLEEING not in inputs:
        inputs = inputs | _fleeing(animals, onsets, labels["event"], names, frame, flight)
    pairs = np.flatnonzero(seen)[np.argsort(rows[seen], kind="stable")]
    threat = None
    if THREAT_DISTANCE in table:
        threat = np.zeros((3, len(listed)))
        threat[0, rows] = table.numbers(THREAT_DISTANCE)
    exposure = Exposure(
        offsets=offsets_of(np.bincount(rows[seen], minlength=len(listed))),
        neighbours=pd.factorize(names)[0][pairs],
        inputs=_with_all_stimuli(
            {name: np.nan_to_num(values[pairs]) for name, values in inputs.items()}, len(pairs)
        ),
        interval_s=interval,
        age=ages(listed, starts),
        tracked=listed,
        threat=threat,
    )
    ranked = [RANK] if STIMULI[0] in inputs and "neighbour" in table else []
    periods = _periods(animals, onsets, flight)
    return DecisionStudy(
        name=table.name, exposure=exposure, periods=periods, available=[*inputs, *ranked, TIME_SERIES]
    ), rows


def _onsets(
    animals: pd.DataFrame, animal: Ints, rows: Ints, responded: Floats, notes: list[str]
) -> pd.DataFrame:
    """The `animal` and frame, as `onset`, at which each run of responses begins."""
    fled = responded > 0
    responders = np.unique(animal[fled])
    if len(responders) and fled[np.isin(animal, responders)].all():
        notes.append("Responders have 1 in all their rows, so each is taken to respond at its last time.")
        return pd.DataFrame({"animal": responders, "onset": animals["known_to"].to_numpy()[responders]})
    # In order of animal and time. A 1 that follows a 1, even across skipped frames, continues its run.
    frames, first, frame_of = np.unique(rows, return_index=True, return_inverse=True)
    on = np.bincount(frame_of, fled) > 0
    whose = animal[first]
    begins = on & ~(np.append(False, on[:-1]) & (np.diff(whose, prepend=-1) == 0))
    return pd.DataFrame(
        {"animal": whose[begins], "onset": (frames - animals["origin"].to_numpy()[whose])[begins]}
    )


def _periods(animals: pd.DataFrame, onsets: pd.DataFrame, flight: int) -> pd.DataFrame:
    """Each animal's periods at risk, by the same rule as for tracks."""
    rows = animals.assign(animal=animals.index).merge(onsets, how="left")
    rows = rows.assign(first=rows["known_from"], end=rows["known_to"], fitted=True)
    return periods_of(rows, flight, "")[0].drop(columns="onset_s", errors="ignore")


def _fleeing(
    animals: pd.DataFrame,
    onsets: pd.DataFrame,
    events: "pd.Series[str]",
    names: Labels,
    frame: Ints,
    flight: int,
) -> dict[str, Floats]:
    """Whether each row's neighbour is fleeing, if the neighbours are among the table's own animals."""
    known = pd.MultiIndex.from_frame(animals[["event", "individual"]])
    neighbour = known.get_indexer(pd.MultiIndex.from_arrays([events, names]))
    if (neighbour < 0).all():
        return {}
    # One sorted key for animal and frame finds each neighbour's last onset.
    stride = int(frame.max()) + flight + 2
    keys = np.append(-np.inf, np.sort(onsets["animal"] * stride + onsets["onset"]))
    own = neighbour * stride + frame
    return {FLEEING: (own - keys[np.searchsorted(keys, own) - 1] <= flight).astype(float)}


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
    # Steps are counted within each animal, so rounding never adds up. Only its first frame comes from the
    # time.
    since_event = time - labels.groupby("event", sort=False)["time"].transform("min").to_numpy()
    counts = np.cumsum(steps)
    frame = np.empty(len(time), dtype=np.int64)
    frame[order] = counts + (np.rint(since_event[order] / interval) - counts)[~same][animal[order]]
    return frame, interval


def _neighbours(table: Table, rows: Ints, inputs: dict[str, Floats]) -> tuple[Labels, Bools]:
    """Each row's neighbour, and whether it has one. A blank loom or translation, as on first sight, is 0."""
    names = table.labels_or_blank("neighbour")
    values = np.array([inputs[name] for name in INPUTS if name in inputs] or list(inputs.values()))
    seen = ((names != "") & ~np.isnan(values).all(axis=0)) | (np.nan_to_num(values) != 0).any(axis=0)
    for name in inputs:
        if name not in STIMULI[1:]:
            table.refuse(name, seen & np.isnan(inputs[name]), "is blank. Give it, or remove the row")
    repeated = pd.DataFrame({"row": rows, "neighbour": names}).duplicated().to_numpy()
    table.refuse(
        "time_s", repeated, "occurs twice for this animal and neighbour. Name each in a column 'neighbour'"
    )
    return names, seen
