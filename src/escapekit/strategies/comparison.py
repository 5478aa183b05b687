"""The whole comparison: fit, rank, check the winners, and test the groups."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import pandas as pd

from escapekit.core.parallel import map_parallel, random_stream
from escapekit.strategies.fits import Fit, fit_models
from escapekit.strategies.goodness import Goodness, assess
from escapekit.strategies.groups import GroupTest, compare_groups, differences
from escapekit.strategies.model import Model
from escapekit.strategies.plans import make_plans
from escapekit.strategies.ranking import Ranking, rank
from escapekit.strategies.trials import Group, Trials


@dataclass(frozen=True, eq=False)
class Comparison:
    trials: Trials
    rankings: Sequence[Ranking]
    """Of the pooled data, then of each group."""
    goodness: Sequence[Goodness]
    """Of each ranking's winner."""
    group_test: GroupTest | None
    differences: pd.DataFrame | None

    @property
    def pooled(self) -> Ranking:
        return self.rankings[0]

    def goodness_table(self) -> pd.DataFrame:
        rows = [
            (
                ranking.group.name,
                ranking.best.model.label,
                len(ranking.group.members),
                check.p_value,
                check.fits_badly,
                check.worst if check.fits_badly else "",
            )
            for ranking, check in zip(self.rankings, self.goodness, strict=True)
        ]
        table = pd.DataFrame(rows, columns=["group", "model", "n", "p_value", "fits_badly", "largest_misfit"])
        untested = table["p_value"].isna()
        return table.assign(fits_badly=table["fits_badly"].astype("boolean").mask(untested))

    def group_test_table(self) -> pd.DataFrame | None:
        test = self.group_test
        return None if test is None else pd.DataFrame([vars(test) | {"model": test.model.label}])


def compare(
    trials: Trials,
    models: Sequence[Model],
    groups: Sequence[Group],
    resamples: int,
    seed: int,
    jobs: int | None,
) -> Comparison:
    plans = make_plans(groups, resamples, seed, cross_validate=True)
    rankings = [rank(fits, trials) for fits in fit_models(trials, models, plans, seed, jobs)]
    checks: list[Callable[[], Goodness | GroupTest]] = [
        partial(_assess, ranking.best, trials, seed) for ranking in rankings
    ]
    # A model with nothing to fit cannot differ between groups.
    tested = next((fit for fit in rankings[0].fits if len(fit.values)), None)
    gaps = None
    if tested and resamples and len(groups) > 2:
        fits = [next(fit for fit in ranking.fits if fit.model is tested.model) for ranking in rankings[1:]]
        checks.insert(
            0, partial(compare_groups, trials, tested, fits, resamples, random_stream(seed, "permutations"))
        )
        gaps = differences(fits)
    checked = map_parallel(lambda check: check(), checks, jobs=jobs, label="Checking the fit")
    goodness = [each for each in checked if isinstance(each, Goodness)]
    return Comparison(
        trials, rankings, goodness, checked[0] if isinstance(checked[0], GroupTest) else None, gaps
    )


def _assess(fit: Fit, trials: Trials, seed: int) -> Goodness:
    group = fit.plan.group
    return assess(
        fit.model,
        fit.values,
        trials.take(group.members),
        group.clusters,
        random_stream(seed, "goodness", group.name),
    )
