"""`strategies compare`: which strategy explains the escapes."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from escapekit.core.options import public
from escapekit.reporting.page import Listing, Page
from escapekit.reporting.result import Plots, Result
from escapekit.strategies import by_trial, illustrations
from escapekit.strategies.api.choosing import choose, limits_of
from escapekit.strategies.api.reading import Study, as_trial_table
from escapekit.strategies.comparison import Comparison, compare
from escapekit.strategies.options import CompareOptions
from escapekit.strategies.ranking import fits_table
from escapekit.strategies.report import compare as text
from escapekit.strategies.report import verdict
from escapekit.tables.run_folder import Content


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class StrategyComparison(Result):
    """The strategies ranked for the pooled data and each group, with checks of the winners."""

    command = "strategies compare"

    fits: pd.DataFrame
    """A row for each group and model, best first, as `fits.csv`."""
    _comparison: Comparison
    _study: Study

    @cached_property
    def goodness(self) -> pd.DataFrame:
        """The test of whether each group's best model fits at all, as `goodness.csv`."""
        return self._comparison.goodness_table()

    @cached_property
    def residuals(self) -> pd.DataFrame:
        """Each trial beside what the best pooled model expects of it, as `residuals.csv`."""
        return by_trial.residuals(self._comparison, self._study.table.table)

    @cached_property
    def membership(self) -> pd.DataFrame | None:
        """For mixtures, each trial's probability of belonging to each component, as `membership.csv`."""
        return by_trial.membership(self._comparison, self._study.table.cells.rows)

    @cached_property
    def group_test(self) -> pd.DataFrame | None:
        """The test of one fit for all groups against one for each, as `group_test.csv`."""
        return self._comparison.group_test_table()

    @property
    def differences(self) -> pd.DataFrame | None:
        """The differences between the groups' parameters, with intervals, as `differences.csv`."""
        return self._comparison.differences

    def summary(self) -> Listing:
        return text.short_listing(self._comparison, self.fits)

    def _files(self) -> Mapping[str, Content]:
        tables = {
            name: getattr(self, name)
            for name in ("fits", "goodness", "residuals", "membership", "group_test", "differences")
        }
        return {f"{name}.csv": table for name, table in tables.items() if table is not None}

    def _plots(self) -> Plots:
        from escapekit.strategies.plots import checks, conventions, noise, predictions, ranking

        comparison, trials = self._comparison, self._comparison.trials
        leaders = illustrations.leaders(comparison.pooled)
        return {
            "ranking": lambda: ranking.ranking(self.fits),
            "evidence": lambda: ranking.evidence(self.fits),
            "predictions": lambda: predictions.histograms(
                trials, illustrations.predictions(leaders, trials, self.run.seed or 0)
            ),
            "turn-sizes": lambda: predictions.turn_sizes(
                trials, illustrations.free_predictions(leaders, trials)
            ),
            "residuals": lambda: checks.residuals(trials, comparison.goodness[0]),
            "noise": lambda: noise.levels(self.fits),
            "likelihood": lambda: noise.maps(illustrations.likelihood_maps(leaders, trials)),
            "conventions": lambda: conventions.conventions(trials, self._study.table.cells.rows),
        }

    def _page(self) -> Page:
        return text.page(self._comparison, self.fits, self._study.facts, self.run.seed)


@public(CompareOptions)
def compare_strategies(options: CompareOptions) -> StrategyComparison:
    """Fit each strategy by maximum likelihood, rank them by AIC, and say how sure the ranking is."""
    table, limits = (
        as_trial_table(options.trials, options),
        list(dict.fromkeys([None, *limits_of(options.max_turn_deg)])),
    )
    chosen = choose(
        options.strategies,
        table.trials.threat_heading is not None,
        chi_deg=options.chi_deg,
        contralateral_deg=options.contralateral_deg,
        lapse=options.lapse,
        toward=options.toward,
    )
    study = Study.of(table, options.by, options.cluster, chosen.columns)
    models = chosen.models(study.table.trials, limits, options.noise_on, options.tie_noise)
    comparison = compare(
        study.table.trials, models, study.groups, options.resamples, options.seed, options.jobs
    )
    return StrategyComparison(
        run=study.run(options, chosen.files, strategies=chosen.strategies),
        verdict=verdict.verdict(comparison),
        notes=[*study.notes, *chosen.notes, *verdict.notes(comparison)],
        fits=fits_table(comparison.rankings),
        _comparison=comparison,
        _study=study,
    )
