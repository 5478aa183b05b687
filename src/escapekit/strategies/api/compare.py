"""`strategies compare`: which strategy explains the escapes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from escapekit.reporting.page import Listing, Page
from escapekit.reporting.result import Plots, Result
from escapekit.strategies import by_trial, illustrations
from escapekit.strategies.api.choosing import Angle, Chi, StrategyChoice, choose, limits_of
from escapekit.strategies.api.reading import Study, TrialSource, as_trial_table
from escapekit.strategies.comparison import Comparison, compare
from escapekit.strategies.model import MaxTurn
from escapekit.strategies.ranking import fits_table
from escapekit.strategies.report import compare as text
from escapekit.strategies.report import verdict
from escapekit.strategies.strategy import NoiseOn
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


def compare_strategies(
    trials: TrialSource,
    *,
    strategies: StrategyChoice | Sequence[StrategyChoice] | None = None,
    by: str | Sequence[str] | None = None,
    max_turn_deg: MaxTurn | Sequence[MaxTurn] = None,
    chi_deg: Chi = 60.0,
    contralateral_deg: Angle = 90.0,
    lapse: bool = False,
    toward: bool = False,
    noise_on: NoiseOn = "deviation",
    tie_noise: bool = False,
    resamples: int = 200,
    cluster: str | None = None,
    seed: int = 0,
    jobs: int | None = None,
) -> StrategyComparison:
    """Fit each strategy by maximum likelihood, rank them by AIC, and say how sure the ranking is.

    Args:
        trials: What `read_trials` gives, or a path or DataFrame to read with its defaults.
        strategies: Names, your own strategies, or Python files of them. 'a+b' is a mixture of two. The
            default is `STRATEGIES`; files alone add to it.
        by: Columns whose groups are fitted besides the pooled data, and tested for differences.
        max_turn_deg: The largest turn that the body can make, 'fit' to estimate it, or a list of these. Each
            adds a limited variant of every strategy.
        chi_deg: The distance-optimal angle χ. 'fit' adds a variant that estimates it, and 'speeds' one that
            takes it from each trial's `prey_speed_m_s` and `threat_speed_m_s`.
        contralateral_deg: The size of the contralateral turn. 'fit' adds a variant that estimates it.
        lapse: Add variants in which a fitted share of the escapes are random.
        toward: Add variants in which a fitted share of the turns go to the threat's side.
        noise_on: The cue that is perceived independently of the bearing: 'deviation' or 'heading'.
        tie_noise: Fit one level for noises that cannot be told apart, as Jiao et al. did.
        resamples: Bootstrap resamples, and permutations for the test of the groups. 0 skips both.
        cluster: The column of units to resample whole. The default is `animal` if there is one; 'none'
            resamples single trials.
        seed: Seed of the random numbers.
        jobs: Threads to use; by default, all cores. Results do not depend on it.
    """
    table, limits = as_trial_table(trials), list(dict.fromkeys([None, *limits_of(max_turn_deg)]))
    variants = {"chi_deg": chi_deg, "contralateral_deg": contralateral_deg, "lapse": lapse, "toward": toward}
    chosen = choose(
        strategies,
        table.trials.threat_heading is not None,
        chi_deg=chi_deg,
        contralateral_deg=contralateral_deg,
        lapse=lapse,
        toward=toward,
    )
    study = Study.of(table, by, cluster, chosen.columns)
    models = chosen.models(study.table.trials, limits, noise_on, tie_noise)
    comparison = compare(study.table.trials, models, study.groups, resamples, seed, jobs)
    arguments = {
        "strategies": [each.name for each in chosen.strategies],
        "max_turn_deg": limits[1:],
        **variants,
        "noise_on": noise_on,
        "tie_noise": tie_noise,
        "resamples": resamples,
    }
    return StrategyComparison(
        run=study.run(arguments, seed, chosen.files),
        verdict=verdict.verdict(comparison),
        notes=[*study.notes, *chosen.notes, *verdict.notes(comparison)],
        fits=fits_table(comparison.rankings),
        _comparison=comparison,
        _study=study,
    )
