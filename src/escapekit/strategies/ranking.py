"""One group's models in order, with how sure that order is."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from escapekit.core.arrays import Floats
from escapekit.inference.ranking import akaike_weights, win_shares
from escapekit.strategies.estimates import interval, parameter_columns
from escapekit.strategies.fits import Fit
from escapekit.strategies.model import Model
from escapekit.strategies.strategy import MAX_TURN, SIGMA_BEARING, SIGMA_SECOND, SIGMA_TURN
from escapekit.strategies.trials import Group, Trials

FEWEST_FOR_INTERVALS = 40
_REFIT_ACCURACY = 2e-4
# Radians written to three decimals are this far off.
_SAME_TURN = 5e-3
_FIRST_COLUMNS = (
    *(
        "group",
        "strategy",
        MAX_TURN,
        "model",
        "n",
        "k",
        "nll_per_trial",
        "aic",
        "delta_aic",
        "delta_aic_low",
        "delta_aic_high",
    ),
    *("akaike_weight", "win_share", "kl", "cv_nll_per_trial", "cv_delta", "cv_delta_se", "same_as"),
    *(SIGMA_BEARING, SIGMA_SECOND["deviation"], SIGMA_TURN),
)
RESERVED_NAMES = frozenset(
    {*_FIRST_COLUMNS, *SIGMA_SECOND.values(), "exchangeable", "on_bound", "sigma_combined_rad"}
)


@dataclass(frozen=True, eq=False)
class Ranking:
    fits: Sequence[Fit]
    """Best first."""
    stands_for: Sequence[int]
    """For each fit, the best one that predicts the same turns in this design."""

    @property
    def best(self) -> Fit:
        return self.fits[0]

    @property
    def group(self) -> Group:
        return self.best.plan.group

    @cached_property
    def distinct(self) -> list[Fit]:
        return [fit for place, fit in enumerate(self.fits) if self.stands_for[place] == place]

    def twins(self, fit: Fit) -> list[Fit]:
        """The others that this design cannot tell from `fit`."""
        return [
            other
            for other, place in zip(self.fits, self.stands_for, strict=True)
            if self.fits[place] is fit and other is not fit
        ]

    def lead_over(self, fit: Fit) -> tuple[float, float, float]:
        """ΔAIC from the best model, with its interval. Both are refitted to each resample."""
        return fit.aic - self.best.aic, *interval(fit.resampled_aic - self.best.resampled_aic, fit)

    @property
    def has_intervals(self) -> bool:
        return self.best.plan.resamples >= FEWEST_FOR_INTERVALS

    @cached_property
    def imitators(self) -> list[Fit]:
        """The more flexible models that contain the best, as shown by matching it in every resample.

        If the best is true they trail it only by AIC's penalty, however many trials there are.
        """
        return [
            fit
            for fit in self.distinct[1:]
            if self.has_intervals
            and len(fit.values) > len(self.best.values)
            and (fit.resampled_nll < self.best.resampled_nll + _REFIT_ACCURACY).all()
        ]

    @cached_property
    def alternatives(self) -> list[Fit]:
        return [fit for fit in self.distinct[1:] if fit not in self.imitators]

    @cached_property
    def rivals(self) -> list[Fit]:
        """The alternatives that the data do not separate from the best."""
        return [fit for fit in self.alternatives if not self.separates(fit)]

    def separates(self, fit: Fit) -> bool:
        """Whether the best model is ahead of this one by a margin, and by more than chance."""
        lead, low, _ = self.lead_over(fit)
        return not (lead < 2 or low <= 0)

    @cached_property
    def win_shares(self) -> dict[Fit, float]:
        if not self.best.plan.resamples:
            return {}
        return dict(
            zip(
                self.distinct, win_shares(np.stack([fit.resampled_aic for fit in self.distinct])), strict=True
            )
        )

    def rows(self) -> list[dict[str, object]]:
        weights = dict(
            zip(self.distinct, akaike_weights(np.array([fit.aic for fit in self.distinct])), strict=True)
        )
        return [
            {
                "group": self.group.name,
                "strategy": fit.model.strategy.name,
                "model": fit.model.label,
                "n": len(self.group.members),
                "k": len(fit.model.space),
                "nll_per_trial": fit.nll,
                "aic": fit.aic,
                **dict(
                    zip(("delta_aic", "delta_aic_low", "delta_aic_high"), self.lead_over(fit), strict=True)
                ),
                "akaike_weight": weights.get(fit, np.nan),
                "win_share": self.win_shares.get(fit, np.nan),
                "kl": fit.kl,
                **self._held_out_columns(fit),
                "same_as": "" if self.fits[place] is fit else self.fits[place].model.label,
                **parameter_columns(fit),
            }
            for fit, place in zip(self.fits, self.stands_for, strict=True)
        ]

    def _held_out_columns(self, fit: Fit) -> dict[str, float]:
        if fit.held_out is None or self.best.held_out is None:
            return {}
        loss, count = self.best.held_out - fit.held_out, self.group.cluster_count
        by_cluster = np.bincount(self.group.clusters, loss - loss.mean())
        error = np.sqrt(count / (count - 1) * (by_cluster**2).sum()) / len(loss)
        return {"cv_nll_per_trial": -fit.held_out.mean(), "cv_delta": loss.mean(), "cv_delta_se": error}


def rank(fits: Sequence[Fit], trials: Trials) -> Ranking:
    # Rounded, so that of two equal models the one listed first leads.
    ordered = sorted(fits, key=lambda fit: round(fit.aic, 4))
    return Ranking(
        ordered, first_alike([fit.model for fit in ordered], trials.take(ordered[0].plan.group.members))
    )


def first_alike(models: Sequence[Model], trials: Trials) -> list[int]:
    """For each model, the first that predicts the same turn in every trial whatever is fitted."""
    signatures = [_signature(model, trials) for model in models]

    def alike(one: int, other: int) -> bool:
        a, b = signatures[one], signatures[other]
        same_limit = models[one].max_turn_deg == models[other].max_turn_deg
        return one == other or (
            same_limit and a is not None and b is not None and bool(np.abs(a - b).max() < _SAME_TURN)
        )

    return [next(other for other in range(one + 1) if alike(one, other)) for one in range(len(models))]


def fits_table(rankings: Sequence[Ranking]) -> pd.DataFrame:
    table = pd.DataFrame([row for ranking in rankings for row in ranking.rows()])
    last = ["exchangeable", "on_bound"]
    return table.reindex(
        columns=[
            *_FIRST_COLUMNS,
            *sorted(set(table.columns) - {*_FIRST_COLUMNS, *last}, key=_parameter_order),
            *last,
        ]
    )


def _parameter_order(column: str) -> tuple[bool, str, bool]:
    return (
        not column.startswith("sigma"),
        column.removesuffix("_low").removesuffix("_high") + " " * column.endswith(("_low", "_high")),
        column.endswith("_high"),
    )


def _signature(model: Model, trials: Trials) -> Floats | None:
    """The first two moments of each trial's predicted branches, which fix them whatever their order."""
    turns = None if model.strategy.parameters else model.predict(trials, {**model.constants, MAX_TURN: 180.0})
    return (
        None
        if turns is None
        else np.stack([part(order * turns).mean(axis=1) for part in (np.cos, np.sin) for order in (1, 2)])
    )
