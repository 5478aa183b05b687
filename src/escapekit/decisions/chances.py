"""Animals' stimuli over time, and the chances to respond that each likelihood makes of them."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from escapekit.core.arrays import Floats, Ints
from escapekit.vision.sight import Sight, offsets_of
from escapekit.vision.stimuli import View

NO_RESPONSE, FIRST, SECONDARY = range(3)
CLASSES = ("none", "first", "secondary")


@dataclass(frozen=True, eq=False)
class Exposure:
    """What the animals saw, already delayed: one animal's frames in order, then the next one's."""

    sight: Sight
    age: Ints
    """For how many frames, this one included, the animal has been followed unbroken. 0 if it is lost."""
    interval_s: float | None

    @cached_property
    def motion(self) -> Floats:
        """The summed loom and the summed translation, in two rows."""
        return self.sight.views.T[[View._fields.index("loom"), View._fields.index("translation")]].copy()


@dataclass(frozen=True, eq=False)
class Spells:
    """Stretches of an exposure's rows. One that has a response ends with it."""

    first: Ints
    stop: Ints
    outcome: Ints
    family: Ints
    cluster: Ints
    """What is resampled or held out as a whole, numbered from 0."""


@dataclass(frozen=True, eq=False)
class Chances:
    """Bernoulli trials, in order of family."""

    exposure: Exposure
    frames: Ints
    """The rows of the exposure that enter."""
    windows: Ints | None
    """Trial t is the mean over `frames[windows[t] : windows[t + 1]]`. If None, each frame is a trial."""
    outcome: Ints
    family: Ints
    """Numbered from 0, with no number left out."""
    cluster: Ints
    weight: Floats
    """How many trials each stands for."""

    def __len__(self) -> int:
        return len(self.outcome)

    @cached_property
    def responded(self) -> Floats:
        return np.asarray(self.outcome != NO_RESPONSE, dtype=float)

    @cached_property
    def responses(self) -> Ints:
        return np.flatnonzero(self.outcome)

    @cached_property
    def family_offsets(self) -> Ints:
        return offsets_of(np.bincount(self.family))

    @property
    def families(self) -> int:
        return len(self.family_offsets) - 1

    @cached_property
    def null_intercepts(self) -> Floats:
        fled = np.bincount(self.family, self.weight * self.responded)
        return np.log(fled / (np.bincount(self.family, self.weight) - fled))

    @cached_property
    def neighbours(self) -> tuple[Sight, Ints]:
        """A sight, and each trial's row in it.

        A window has the neighbours that are seen for at least half of it, each with its mean while seen. The
        number that are ever glimpsed grows with the window's length, and so would betray the outcome.
        """
        if self.windows is None:
            return self.exposure.sight, self.frames
        parts = []
        for first, stop in zip(self.windows[:-1], self.windows[1:], strict=True):
            window = self.exposure.sight.take(self.frames[first:stop])
            frames = np.bincount(window.neighbours)
            seen = np.flatnonzero(2 * frames >= stop - first)
            sums = np.array([np.bincount(window.neighbours, np.abs(row))[seen] for row in window.stimuli])
            parts.append(Sight(np.array([0, len(seen)]), seen, sums / frames[seen]))
        return Sight.joined(parts), np.arange(len(self))

    def per_trial(self, values: Floats) -> Floats:
        """From a value for each of `frames`."""
        if self.windows is None:
            return values
        return np.asarray(np.add.reduceat(values, self.windows[:-1]) / np.diff(self.windows))

    def thinned(self, importance: Floats, size: int) -> "Chances":
        """Every response and about `size` other trials, evenly spread by importance and weighted to match."""
        if self.windows is not None or 2 * size > len(self) - len(self.responses):
            return self
        share = importance * (1 - self.responded)
        for _ in range(3):
            share = np.minimum(share * (size / share.sum()), 1)
        keep = np.diff(np.floor(np.cumsum(share) + 0.5), prepend=0) > 0
        keep[self.responses], share[self.responses] = True, 1
        # A family must keep a trial without a response, or its intercept would have no finite value.
        quiet = np.flatnonzero(self.outcome == NO_RESPONSE)
        keep[quiet[np.searchsorted(quiet, self.family_offsets[:-1])]] = True
        labels = {name: getattr(self, name)[keep] for name in ("frames", "outcome", "family", "cluster")}
        return replace(self, **labels, weight=self.weight[keep] / np.maximum(share[keep], 1 / len(self)))


def chances_of(exposure: Exposure, spells: Spells, averaged: bool) -> tuple[Chances, Ints]:
    """One trial for each frame of each spell, or for each spell if `averaged`; and the families that are in.

    A family whose trials all end alike is left out: an infinite intercept explains it whatever it saw.
    """
    order = np.argsort(spells.family, kind="stable")
    lengths = (spells.stop - spells.first)[order]
    spell = np.repeat(order, lengths)
    frames = np.repeat(spells.first[order] - offsets_of(lengths)[:-1], lengths) + np.arange(len(spell))
    followed = exposure.age[frames] > 0
    spell, frames = spell[followed], frames[followed]
    ends = np.diff(spell, append=-1) != 0
    counted = ends if averaged else np.ones(len(spell), dtype=bool)
    outcome = np.where(ends, spells.outcome[spell], NO_RESPONSE)
    family = spells.family[spell]
    fled = np.bincount(family, outcome != NO_RESPONSE)
    mixed = (fled > 0) & (fled < np.bincount(family, counted))
    inside = mixed[family]
    trials = inside & counted
    chances = Chances(
        exposure=exposure,
        frames=frames[inside],
        windows=np.append(0, np.flatnonzero(ends[inside]) + 1) if averaged else None,
        outcome=outcome[trials],
        family=(np.cumsum(mixed) - 1)[family[trials]],
        cluster=spells.cluster[spell[trials]],
        weight=np.ones(np.count_nonzero(trials)),
    )
    return chances, np.flatnonzero(mixed)
