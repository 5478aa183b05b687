"""Fitting models to every group, resample and fold."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from escapekit.core.arrays import Floats
from escapekit.core.parallel import map_parallel, random_stream
from escapekit.inference.ranking import aic
from escapekit.strategies.divergence import Divergence
from escapekit.strategies.model import Model
from escapekit.strategies.plans import Plan
from escapekit.strategies.search.likelihood import shared_log_density
from escapekit.strategies.search.search import MOST_TABULATED, Search
from escapekit.strategies.strategy import Point
from escapekit.strategies.trials import Trials


@dataclass(frozen=True, eq=False)
class Fit:
    """One model on one group. NLLs are per trial."""

    model: Model
    plan: Plan
    values: Floats
    nll: float
    resampled_values: Floats
    resampled_nll: Floats
    held_out: Floats | None
    """Each trial's log density under the fit that did not see its fold."""
    kl: float

    @property
    def point(self) -> Point:
        return self.model.point(self.values)

    @property
    def aic(self) -> float:
        return float(aic(self.nll * len(self.plan.group.members), len(self.model.space)))

    @property
    def resampled_aic(self) -> Floats:
        return aic(self.resampled_nll * self.plan.resample_sizes, len(self.model.space))


def fit_models(
    trials: Trials, models: Sequence[Model], plans: Sequence[Plan], seed: int, jobs: int | None
) -> list[list[Fit]]:
    """The fits of each group, in the order of the models."""
    divergences = {
        plan: Divergence(trials.take(plan.group.members), random_stream(seed, "rounding")) for plan in plans
    }

    def fit_groups(task: tuple[Model, Sequence[Plan]]) -> list[Fit]:
        model, some = task
        search = Search(model.likelihood(trials))
        return [_fit(model, search, trials, plan, divergences[plan]) for plan in some]

    tasks: list[tuple[Model, Sequence[Plan]]] = []
    # The slowest go first. A model's groups stay together only where they can share its table.
    for model in sorted(models, key=lambda model: (-len(model.space), model.max_turn_deg is None)):
        together = model.space.noise.all() and len(trials) <= MOST_TABULATED
        tasks += [(model, plans)] if together else [(model, [plan]) for plan in plans]
    done = map_parallel(fit_groups, tasks, jobs=jobs, label="Fitting strategies")
    fits = {(fit.plan, fit.model): fit for some in done for fit in some}
    return [[fits[plan, model] for model in models] for plan in plans]


def _fit(model: Model, search: Search, trials: Trials, plan: Plan, divergence: Divergence) -> Fit:
    members = plan.group.members
    optima, held_out = search.fit(members, plan.counts), None
    if plan.fold_of is not None:
        held_out = np.empty(len(members))
        for fold, point in enumerate(model.space.coordinates(optima.values[plan.resampled.stop :])):
            held_out[plan.fold_of == fold] = shared_log_density(
                search.likelihood, point[None], members[plan.fold_of == fold]
            )[0]
    return Fit(
        model=model,
        plan=plan,
        values=optima.values[0],
        nll=float(optima.nll[0]),
        resampled_values=optima.values[plan.resampled],
        resampled_nll=optima.nll[plan.resampled],
        held_out=held_out,
        kl=divergence.of(model.predict(trials.take(members), model.point(optima.values[0]))),
    )
