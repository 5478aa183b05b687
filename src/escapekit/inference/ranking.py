"""Models in order of AIC, and the one rule for "clearly".

    AIC = 2k + 2·NLL        for k parameters and the total negative log-likelihood (Akaike 1974)

All models are refitted to the same resamples of whole clusters, which gives an interval for each difference
of AIC. One model *clearly beats* another if it leads by at least 2 and that interval is above zero.

A model that contains another fits at least as well, even when the simpler one is true. So the simpler is
named unless it is clearly beaten, and the larger is its rival only if it has the lower AIC.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Generic, NamedTuple, Protocol, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from escapekit.core.arrays import Floats
from escapekit.inference.intervals import bootstrap_interval
from escapekit.inference.model import Model

FEWEST_RESAMPLES = 40
"""With fewer, the tails of a 95% interval hold no draw, and nothing is called clear."""
LEAST_LEAD = 2.0
# Without an interval, only a lead that leaves the other model essentially no support counts.
_LEAST_LEAD_ALONE = 10.0
# Refits to resamples are not polished, so closer values of AIC are a tie.
_TIE = 0.05


class Scored(Protocol):
    """A model with its AIC on the data and on each resample."""

    @property
    def model(self) -> Model: ...
    @property
    def aic(self) -> float: ...
    @property
    def resampled_aic(self) -> Floats: ...


Fitted = TypeVar("Fitted", bound=Scored)


class Lead(NamedTuple):
    """A difference of AIC with its 95% interval."""

    value: float
    low: float
    high: float


@dataclass(frozen=True, eq=False)
class Ranking(Generic[Fitted]):
    """Which model to name, and how sure that is."""

    candidates: Sequence[Fitted]
    """In any order. Of two that are equal, the one listed first leads."""
    clusters: int
    """How many independent units were resampled."""

    @cached_property
    def ordered(self) -> list[Fitted]:
        """From the lowest AIC up."""
        return sorted(self.candidates, key=lambda fit: round(fit.aic, 4))

    @property
    def resamples(self) -> int:
        return len(self.candidates[0].resampled_aic)

    @property
    def has_intervals(self) -> bool:
        return self.resamples >= FEWEST_RESAMPLES and self.clusters > 1

    def lead(self, ahead: Fitted, behind: Fitted) -> Lead:
        """How much lower the AIC of `ahead` is."""
        low, high = bootstrap_interval(behind.resampled_aic - ahead.resampled_aic, self.clusters)
        return Lead(behind.aic - ahead.aic, float(low), float(high))

    def beats(self, ahead: Fitted, behind: Fitted) -> bool:
        """Whether `ahead` leads by a margin, and by more than chance."""
        if not self.has_intervals:
            return behind.aic - ahead.aic >= _LEAST_LEAD_ALONE
        return behind.aic - ahead.aic >= LEAST_LEAD and self.lead(ahead, behind).low > 0

    @cached_property
    def best(self) -> Fitted:
        """The model of lowest AIC, or else a special case of it that no model clearly beats."""
        best = self.ordered[0]
        for fit in self.ordered[1:]:
            simpler = fit.model.name in best.model.contains
            if simpler and not any(self.beats(other, fit) for other in self.ordered):
                best = fit
        return best

    @cached_property
    def imitators(self) -> list[Fitted]:
        """The models that contain the best and gain too little. No amount of data could rule them out."""
        return [
            fit
            for fit in self.ordered
            if self.best.model.name in fit.model.contains and fit.aic >= self.best.aic
        ]

    @cached_property
    def alternatives(self) -> list[Fitted]:
        """The models that the best must beat."""
        return [fit for fit in self.ordered if fit is not self.best and fit not in self.imitators]

    @cached_property
    def rivals(self) -> list[Fitted]:
        """The alternatives that the data do not separate from the best."""
        return [fit for fit in self.alternatives if not self.beats(self.best, fit)]

    @property
    def clear(self) -> bool:
        """Whether the best model clearly beats every alternative."""
        return self.has_intervals and len(self.candidates) > 1 and not self.rivals

    def win_share(self, fit: Fitted) -> float:
        """The share of the resamples in which `fit` has the lowest AIC."""
        return float(self._win_shares[self.ordered.index(fit)])

    @cached_property
    def _win_shares(self) -> Floats:
        return win_shares(np.array([fit.resampled_aic for fit in self.ordered]), _TIE)


def aic(nll: ArrayLike, parameters: ArrayLike) -> Floats:
    """2k + 2·NLL, where NLL is the total over all observations."""
    return np.asarray(2 * np.add(nll, parameters), dtype=float)


def akaike_weights(aics: Floats) -> Floats:
    """Each model's share of the evidence, exp(−ΔAIC / 2) over its sum. It assumes independent trials."""
    evidence: Floats = np.exp((aics.min() - aics) / 2)
    return evidence / float(evidence.sum())


def win_shares(scores: Floats, tolerance: float = 1e-9) -> Floats:
    """How often each model (row) has the lowest score over the resamples (columns). Ties share the win."""
    if not scores.size:
        return np.full(len(scores), np.nan)
    best = scores <= scores.min(axis=0) + tolerance
    shares: Floats = (best / best.sum(axis=0)).mean(axis=1)
    return shares
