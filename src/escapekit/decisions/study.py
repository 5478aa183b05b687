"""Who was at risk when, and what each likelihood counts of that."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np
import pandas as pd

from escapekit.core.arrays import Bools, Floats, Ints
from escapekit.core.errors import InputError, counted, listing
from escapekit.decisions.chances import FIRST, NO_RESPONSE, SECONDARY, Chances, Exposure, Spells, chances_of
from escapekit.decisions.saved_fit import Likelihood
from escapekit.vision.stimuli import STIMULI

WINDOW_MARGIN_S = 1.0
ONE_FAMILY = "all"

_LEAST_EVENTS = 5
# Independent rows are resampled in this many lots at most, which gives the same spread far sooner.
_MOST_LOTS = 2000


@dataclass(frozen=True, kw_only=True, eq=False)
class Study:
    """An exposure, and the spells for which animals were at risk in it."""

    name: str
    exposure: Exposure
    spells: pd.DataFrame
    """`event`, `individual` and `family` label a spell. It covers the frames `first` to `last` of its event's
    clock, and `responded` in the last or not at all. Its frame f is the exposure's row `origin` + f."""
    stimuli: Sequence[str] = STIMULI
    has_events: bool = True
    """Without events, the individuals are numbered from 0."""

    @cached_property
    def outcome(self) -> Ints:
        spells = self.spells
        later = (spells["last"] > self._onsets("min")).to_numpy()
        return np.where(spells["responded"], np.where(later, SECONDARY, FIRST), NO_RESPONSE)

    @cached_property
    def families(self) -> list[str]:
        """The commonest first."""
        return list(self.spells["family"].value_counts().loc[lambda counts: counts > 0].index)

    @cached_property
    def unit(self) -> str:
        """What is resampled and held out: events, unless they are too few."""
        return "event" if self.has_events and self.spells["event"].nunique() >= _LEAST_EVENTS else "animal"

    def windows(self) -> tuple[Ints, Ints]:
        """Each spell's first and last frame in the paper's window. An event with no response has none."""
        spells, margin = self.spells, round(WINDOW_MARGIN_S / (self.exposure.interval_s or np.inf))
        first = np.maximum(spells["first"], (self._onsets("min") - margin).fillna(spells["last"] + 1))
        last = np.fmin(spells["last"], self._onsets("max") + margin)
        return np.asarray(first, dtype=np.int64), np.asarray(last, dtype=np.int64)

    def window_means(self, values: Floats) -> Floats:
        """The mean of a value per row over each spell's window, where the animal was followed."""
        (first, last), origin, followed = (
            self.windows(),
            self.spells["origin"].to_numpy(),
            self.exposure.age > 0,
        )
        start, stop = np.where(first <= last, [origin + first, origin + last + 1], 0)
        totals, frames = (np.append(0, np.cumsum(series)) for series in (values * followed, followed))
        with np.errstate(invalid="ignore"):
            return np.asarray((totals[stop] - totals[start]) / (frames[stop] - frames[start]))

    def chances(self, likelihood: Likelihood) -> tuple[Chances, list[str], list[str]]:
        """The trials, the families that have a finite intercept, and notes on what was left out."""
        spells, averaged = self.spells, likelihood == "window-mean"
        if not spells["responded"].any():
            raise InputError(f"{self.name} has no responders, so there is no decision to explain.")
        origin, notes = spells["origin"].to_numpy(), []
        first, last = self.windows() if averaged else (spells["first"].to_numpy(), spells["last"].to_numpy())
        counting = Spells(
            first=origin + first,
            stop=origin + np.maximum(first, last + 1),
            outcome=self.outcome,
            family=pd.Categorical(spells["family"]).set_categories(self.families).codes.astype(np.int64),
            cluster=self._clusters(),
        )
        if averaged:
            seen = ~np.isnan(self.window_means(np.zeros(len(self.exposure.age))))
            if quiet := spells.loc[self._onsets("min").isna(), "event"].nunique():
                notes.append(
                    f"The window-mean likelihood leaves out {counted(quiet, 'event')} with no responder."
                )
        else:
            seen = (last >= first) & (self.exposure.age[origin + last] > 0)
        if (unseen := spells[spells["responded"] & ~seen]).size:
            who = [f"{row.individual} in {row.event}" for row in unseen.itertuples()]
            notes.append(
                f"Left out {counted(len(who), 'response')} made while the animal was lost, or too early in "
                f"its clip to have a stimulus: {listing(who)}."
            )
        chances, kept = chances_of(self.exposure, replace(counting, outcome=self.outcome * seen), averaged)
        if not len(chances):
            raise InputError(
                f"{self.name}: every animal responded at its only chance, so there is nothing to compare "
                "with."
                if (seen & spells["responded"]).any()
                else f"{self.name} has no responders that can be used. {notes[-1]}"
            )
        clusters = (np.cumsum(np.bincount(chances.cluster) > 0) - 1)[chances.cluster]
        fitted = [self.families[family] for family in kept]
        return replace(chances, cluster=clusters), fitted, notes + self._family_notes(fitted, seen)

    def _onsets(self, which: Literal["min", "max"]) -> "pd.Series[float]":
        """For each spell, its event's first or last onset."""
        onsets = self.spells["last"].where(self.spells["responded"])
        return onsets.groupby(self.spells["event"], sort=False).transform(which)

    def _clusters(self) -> Ints:
        if not self.has_events:
            return self.spells["individual"].to_numpy(dtype=np.int64) % _MOST_LOTS
        labels = ["event"] if self.unit == "event" else ["event", "individual"]
        return np.asarray(self.spells.groupby(labels, sort=False).ngroup().to_numpy() % _MOST_LOTS)

    def _family_notes(self, fitted: list[str], seen: Bools) -> list[str]:
        responding = set(self.spells.loc[self.spells["responded"] & seen, "family"].unique())
        absent = [family for family in self.families if family not in fitted]
        groups = (
            ([family for family in absent if family not in responding], "Nobody", "−∞"),
            ([family for family in absent if family in responding], "Everybody", "+∞"),
        )
        return [
            f"{who} responded in {listing(names)}. That sends the intercept to {limit} and says nothing of "
            "the rule, so those animals are seen but not fitted."
            for names, who, limit in groups
            if names
        ]
