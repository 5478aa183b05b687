"""Every model fitted to the same trials, tested against the null model, and ranked.

Animals that each answer one stimulus also flee together, and the early ones then loom in the eyes of the late
ones. So where groups are followed in time, both the test and the ranking use the likelihood of matched sets,
in which any time course that an event's animals share cancels (see `likelihood`). The test is

    2 (NLL of the null model − NLL of the model) against χ²

with Bonferroni's correction for the number of models and delays tried. A linear model has a degree of freedom
for each parameter. The shape of any other is undefined under the null model, and a search over it finds more
by chance than that (Davies 1977). In matched sets its parameters therefore count twice, and its intercept
counts too if it does not cancel. That is a rule of thumb, which `benchmarks/study_social.py` checks.

That test is cautious, and small groups need a keener one. Two fifths of the 5% therefore go to one question
that is fixed in advance: are the responders nearer to fleeing neighbours than the others in their sets?

A stimulus that crosses the group passes both tests, so a rule must then also lead a front (see `fronts`).
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import chdtrc, ndtr

from escapekit.core.arrays import Floats
from escapekit.core.errors import InputError, counted, require_range
from escapekit.core.parallel import map_parallel, random_stream
from escapekit.decisions.descent import descend
from escapekit.decisions.forms import LinearForm
from escapekit.decisions.fronts import lead_over_front
from escapekit.decisions.models import MODELS, NULL
from escapekit.decisions.refits import Resampled, held_out_nlls, refitter_for, resample
from escapekit.decisions.rules.contagion import NEARNESS
from escapekit.decisions.rules.linear import LinearModel
from escapekit.decisions.rules.model import DecisionModel, FeatureModel
from escapekit.decisions.scores import PredictionScores, scores_of
from escapekit.decisions.search import best_fit, logits_at
from escapekit.decisions.trials import DecisionTrials
from escapekit.inference.intervals import bootstrap_interval
from escapekit.inference.ranking import Ranking, aic
from escapekit.inference.resampling import assign_folds, bootstrap_counts

SIGNIFICANCE = 0.05

_SHARE_FOR_NEARNESS = 0.4
_MOST_COUNTS = 500_000_000
_EXPLAINS_ALL_NLL = 1e-3
# How unlikely the hazard's estimates must be in the matched sets before they are given up.
_DISTORTED_P = 1e-3


@dataclass(frozen=True, kw_only=True, eq=False)
class FittedModel:
    """One model on one set of trials."""

    model: DecisionModel
    values: Floats
    """The coefficients that all models have, beginning with each family's intercept; then its own."""
    on_bound: list[str]
    nll: float
    separated: bool
    scores: PredictionScores | None
    """None for matched trials, which predict who responds but not when."""
    held_out_nll: float
    """NaN without cross-validation."""
    resampled: Resampled

    @property
    def common(self) -> int:
        """How many of `values` come before the model's own parameters."""
        return len(self.values) - len(self.model.parameters)

    @property
    def aic(self) -> float:
        return float(aic(self.nll, len(self.values)))

    @property
    def resampled_aic(self) -> Floats:
        return aic(self.resampled.nlls, len(self.values))

    def logits(self, trials: DecisionTrials) -> Floats:
        """Of the trials that it was fitted to, with the threat's covariates."""
        form = self.model.form(trials)
        return form.logits(form.point(self.values)).values


class _LowestAic(Ranking[FittedModel]):
    """Names the model of lowest AIC, even if a special case of it is not clearly worse."""

    @cached_property
    def best(self) -> FittedModel:
        return self.ordered[0]


@dataclass(frozen=True, eq=False)
class ModelFits:
    """All the models on one set of trials."""

    fits: dict[str, FittedModel]
    clusters: int
    family_responses: Floats
    """The responses of each (family, resample)."""
    is_matched: bool

    @cached_property
    def by_aic(self) -> Ranking[FittedModel]:
        return _LowestAic(list(self.fits.values()), self.clusters)

    def p_value(self, name: str, tests: float = 1) -> float:
        """The likelihood-ratio test against the null model, times the number of models and of `tests`."""
        if name == NULL:
            return np.nan
        fit = self.fits[name]
        freedom = max(len(fit.model.parameters), 1)
        if self.is_matched and not isinstance(fit.model, LinearModel):
            freedom = 2 * freedom + (not isinstance(fit.model, FeatureModel))
        ratio = 2 * max(self.fits[NULL].nll - fit.nll, 0)
        return min(1.0, float(chdtrc(freedom, ratio)) * (len(self.fits) - 1) * tests)


@dataclass(frozen=True, kw_only=True)
class Estimates:
    """Each family's intercept, then a model's parameters, with their 95% intervals and bootstrap draws."""

    values: Floats
    low: Floats
    high: Floats
    draws: Floats


@dataclass(frozen=True, kw_only=True, eq=False)
class DecisionComparison:
    """The fits, and what can be concluded from them."""

    trials: DecisionTrials
    plain: ModelFits
    """By the likelihood that was asked for, which gives the probability of responding."""
    matched_trials: DecisionTrials | None
    matched: ModelFits | None
    """By the conditional likelihood, if any matched set is informative."""
    has_groups: bool
    delays: int = 1
    """How many delays were tried."""

    @cached_property
    def ranked(self) -> ModelFits:
        """The fits that the ranking rests on. Whoever asks for the paper's likelihood gets its ranking."""
        return self.matched if self.matched and self.trials.windows is None else self.plain

    @cached_property
    def ranking(self) -> Ranking[FittedModel]:
        if self.trials.exposure.interval_s is None:
            return self.plain.by_aic
        return Ranking(list(self.ranked.fits.values()), self.ranked.clusters)

    @cached_property
    def p_value(self) -> float:
        """The corrected test against a shared stimulus or, if that cannot be run, against no visual input."""
        if self.matched is None:
            return self.plain.p_value(self.plain.by_aic.best.model.name, self.delays)
        each = [self.p_against_shared(name) for name in self.matched.fits if name != NULL]
        if self._p_of_nearness is not None:
            each.append(self._p_of_nearness * self.delays / _SHARE_FOR_NEARNESS)
        return min([*each, 1.0])

    def p_against_shared(self, name: str) -> float:
        """One model's corrected test in the matched sets."""
        share = 1 if self._p_of_nearness is None else 1 - _SHARE_FOR_NEARNESS
        return self.matched.p_value(name, self.delays / share) if self.matched else np.nan

    @cached_property
    def _p_of_nearness(self) -> float | None:
        """One-sided, from the signed root of the likelihood ratio. None unless some model reads the same."""
        if not self.matched or not self.matched_trials:
            return None
        if not any(set(NEARNESS.needs) <= set(fit.model.needs) for fit in self.matched.fits.values()):
            return None
        optimum = best_fit(NEARNESS, self.matched_trials)
        ratio = 2 * max(self.matched.fits[NULL].nll - optimum.nll, 0)
        return float(ndtr(-np.sign(optimum.values[-1]) * np.sqrt(ratio)))

    @property
    def _beats_null(self) -> bool:
        """Whether some rule beats a stimulus that reaches all the animals at once."""
        return (
            self.matched is not None and self.p_value < SIGNIFICANCE and self.ranking.best.model.name != NULL
        )

    @cached_property
    def front_lead(self) -> float | None:
        """How far the leading rule's AIC is below that of a stimulus that crosses the group (see `fronts`).

        None if no rule beats the null model, or nothing tells where the animals were.
        """
        trials = self.matched_trials
        if not (self._beats_null and self.matched and trials and trials.sets and trials.sets.whereabouts):
            return None
        rule = self.matched.by_aic.best
        return lead_over_front(
            trials.sets.whereabouts,
            trials.sets.index,
            trials.responded > 0,
            self.matched.fits[NULL].logits(trials),
            rule.logits(trials),
            len(rule.model.parameters),
        )

    @property
    def may_be_front(self) -> bool:
        """Whether responders differ from the rest, but a front explains that as well as any rule."""
        return self.front_lead is not None and self.front_lead <= 0

    @property
    def social(self) -> bool | None:
        """Whether a social rule beats a shared stimulus. None if no group is followed in time."""
        if not self.has_groups:
            return None
        return self._beats_null and not self.may_be_front

    @property
    def best(self) -> str:
        """The ranking's choice, if the data support any rule."""
        supported = self.p_value < SIGNIFICANCE if self.social is None else self.social
        return self.ranking.best.model.name if supported else NULL

    @property
    def clear(self) -> bool:
        """Whether the best model clearly beats all its rivals, and is not explained by a shared stimulus.

        The paper's likelihood favours wrong models however many the data, so no lead under it is clear.
        """
        if self.trials.windows is not None:
            return False
        untested = self.social is None and self.trials.exposure.interval_s is not None
        return self.best != NULL and not untested and self.ranking.clear

    @cached_property
    def distorted(self) -> bool:
        """Whether a shared time course biases the hazard's estimates, which the matched sets then reject."""
        if self.matched_trials is None or self.ranked is self.plain or self.best == NULL:
            return False
        plain = self.plain.fits[self.best]
        form = plain.model.form(self.matched_trials)
        covariates = np.zeros(form.common - plain.common)
        point = form.point(np.insert(plain.values, plain.common, covariates))
        form.lower[form.common :] = form.upper[form.common :] = point[form.common :]
        ratio = 2 * (descend(form, point, 1e-3).nll - self.ranked.fits[self.best].nll)
        return bool(chdtrc(max(len(plain.model.parameters), 1), max(ratio, 0)) < _DISTORTED_P)

    def from_matched_sets(self, name: str) -> bool:
        """Whether a model's estimates come from the matched sets, as those of an additive model can."""
        model = self.plain.fits[name].model
        return self.distorted and isinstance(model, FeatureModel) and bool(model.parameters)

    def estimates(self, name: str) -> Estimates:
        """One model's estimates. They are NaN where they have no finite value."""
        fit = self.plain.fits[name]
        families = self.trials.families
        values = fit.values
        draws = fit.resampled.values
        clusters = self.plain.clusters
        if self.from_matched_sets(name):
            matched = self.ranked.fits[name]
            own = matched.values[matched.common :]
            values = np.append(self._intercepts(fit.model, own), own)
            draws = np.vstack(
                [np.full_like(draws[:families], np.nan), matched.resampled.values[matched.common :]]
            )
            clusters = self.ranked.clusters
        low, high = bootstrap_interval(draws, clusters)
        # An interval that is widened for few clusters may reach beyond what a parameter can be.
        low[families:] = np.maximum(low[families:], [parameter.low for parameter in fit.model.parameters])
        high[families:] = np.minimum(high[families:], [parameter.high for parameter in fit.model.parameters])
        # A family that often has no responder in a resample has an intercept with no lower limit.
        responses = self.plain.family_responses
        low[np.flatnonzero(np.count_nonzero(responses == 0, axis=1) > 0.025 * responses.shape[1])] = np.nan
        blank = np.nan if fit.separated else 0.0
        return Estimates(values=values + blank, low=low + blank, high=high + blank, draws=draws)

    def _intercepts(self, model: DecisionModel, values: Floats) -> Floats:
        """The intercepts that give the observed number of responses with these parameters."""
        trials = self.trials
        feature = model.logits(np.zeros(len(trials.frames)), values, trials.exposure, trials.frames)
        form = LinearForm(trials, np.empty((0, len(trials))), feature)
        return descend(form, trials.null_point - feature[trials.responses].mean(), 1e-6).point


def compare(
    trials: DecisionTrials,
    matched_trials: DecisionTrials | None,
    models: Sequence[DecisionModel],
    *,
    has_groups: bool,
    folds: int,
    resamples: int,
    seed: int,
    jobs: int | None,
) -> DecisionComparison:
    """Fit the models, of which one must be the null model. `folds` or `resamples` of 0 skips that part."""
    require_range("`resamples`", resamples, 0, _MOST_COUNTS // trials.clusters)
    if folds:
        require_range("`folds`, if not 0,", folds, 2, 1000)
    plain = fit_all(trials, models, folds=folds, resamples=resamples, seed=seed, jobs=jobs)
    matched = None
    if matched_trials is not None:
        # Under the paper's likelihood the matched sets only test, which needs no refits.
        ranks = trials.windows is None
        matched = fit_all(
            matched_trials, models, folds=folds * ranks, resamples=resamples * ranks, seed=seed, jobs=jobs
        )
    comparison = DecisionComparison(
        trials=trials, plain=plain, matched_trials=matched_trials, matched=matched, has_groups=has_groups
    )
    # A model that has collapsed into one that was not asked for must be reported as that one.
    interval_s = trials.exposure.interval_s
    simpler = {
        fit.model.collapsed(fit.values[fit.common :], interval_s) for fit in comparison.ranked.fits.values()
    }
    if missing := [model for name, model in MODELS.items() if name in simpler and name not in plain.fits]:
        return compare(
            trials,
            matched_trials,
            [*models, *missing],
            has_groups=has_groups,
            folds=folds,
            resamples=resamples,
            seed=seed,
            jobs=jobs,
        )
    return comparison


def fit_all(
    trials: DecisionTrials,
    models: Sequence[DecisionModel],
    *,
    folds: int = 0,
    resamples: int = 0,
    seed: int = 0,
    jobs: int | None = 1,
) -> ModelFits:
    """Fit every model, and refit it to the same folds and the same resamples of whole clusters."""
    clusters = np.arange(trials.clusters)
    counts = bootstrap_counts(
        clusters, resamples if len(clusters) > 1 else 0, random_stream(seed, "resamples")
    )
    fled = np.bincount(trials.cluster, trials.responded).astype(float)
    fold_of = assign_folds(clusters, max(folds, 1), random_stream(seed, "folds"), balance=fled)
    can_hold_out = folds > 0 and np.count_nonzero(fled) > 1

    def fit(model: DecisionModel) -> FittedModel:
        optimum = best_fit(model, trials)
        form = optimum.form
        point = optimum.points[0]
        explains_all = optimum.nll < _EXPLAINS_ALL_NLL and not trials.sets
        # A flexible shape can part a few responses from the rest by chance, which only earns it a note.
        if explains_all and isinstance(form, LinearForm):
            raise InputError(
                f"Perfect separation: {model.name} ({model.description}) tells all "
                f"{counted(len(trials.responses), 'response')} from all other trials without a mistake, so "
                "its parameters have no finite values and the models cannot be ranked. Add events, and "
                "check that the stimuli were not measured after the onset."
            )
        refitter = refitter_for(optimum) if can_hold_out or len(counts) else None
        scores = None
        if not trials.sets:
            whole = form.trials is trials
            logits = form.logits(point).values if whole else logits_at(model, optimum.values, trials)
            scores = scores_of(logits, trials.outcome)
        bounded = ((point <= form.lower) | (point >= form.upper))[form.common :]
        return FittedModel(
            model=model,
            values=optimum.values,
            on_bound=[name for name, held in zip(model.parameter_names, bounded, strict=True) if held],
            nll=optimum.nll,
            separated=optimum.separated or explains_all,
            scores=scores,
            held_out_nll=float((held_out_nlls(refitter, fold_of) + optimum.missed).sum())
            if refitter and can_hold_out
            else np.nan,
            resampled=resample(optimum, refitter, counts)
            if refitter
            else Resampled(np.empty(0), np.empty((len(point), 0))),
        )

    # Made once here, and not by several threads at a time.
    _ = trials.search_sample
    # Those with most parameters are slowest, and go first so that the threads finish together.
    by_cost = sorted(models, key=lambda model: -len(model.parameters))
    found = {one.model.name: one for one in map_parallel(fit, by_cost, jobs=jobs, label="Fitting the models")}
    by_family = np.zeros((trials.families, len(clusters)), dtype=np.float32)
    np.add.at(by_family, (trials.family[trials.responses], trials.cluster[trials.responses]), 1)
    in_order = {model.name: found[model.name] for model in models}
    return ModelFits(
        in_order, len(clusters), np.asarray(by_family @ counts.T, dtype=float), bool(trials.sets)
    )
