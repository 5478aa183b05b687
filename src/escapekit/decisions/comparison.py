"""Every model fitted to the same trials, scored, and tested against seeing nothing."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import chdtrc

from escapekit.core.arrays import Floats
from escapekit.core.errors import InputError, counted, require_range
from escapekit.core.parallel import map_parallel, random_stream
from escapekit.decisions.chances import Chances
from escapekit.decisions.forms import Linear, Rule
from escapekit.decisions.models import MODELS
from escapekit.decisions.refits import Refitter, Resampled, held_out_nlls, resample
from escapekit.decisions.scores import Scores, scores_of
from escapekit.decisions.search import best_fit
from escapekit.inference.ranking import aic, win_shares
from escapekit.inference.resampling import bootstrap_counts

BLIND = "intercept-only"
SIGNIFICANCE = 0.05

_MOST_COUNTS = 500_000_000
_EXPLAINS_ALL_NLL = 1e-3
_SAME_FOR_ONE_NEIGHBOUR = {"p1": "p4", "p2": "p4", "a1": "p4", "a2": "p4", "p7": "p6"}


@dataclass(frozen=True, eq=False)
class Fit:
    rule: Rule
    values: Floats
    """Each family's intercept, then the model's parameters."""
    on_bound: list[str]
    nll: float
    separated: bool
    scores: Scores
    held_out: Floats
    """Each cluster's NLL when it is held out. Empty without cross-validation."""
    resampled: Resampled

    @property
    def aic(self) -> float:
        return float(aic(self.nll, len(self.values)))


@dataclass(frozen=True, eq=False)
class Comparison:
    fits: list[Fit]
    """From the lowest AIC up."""
    family_responses: Floats
    """The responses of each (family, resample)."""
    clusters: int

    @property
    def blind(self) -> Fit:
        return next(fit for fit in self.fits if fit.rule.name == BLIND)

    @cached_property
    def resampled_aics(self) -> Floats:
        return np.array([aic(fit.resampled.nlls, len(fit.values)) for fit in self.fits])

    @property
    def win_shares(self) -> Floats:
        aics = self.resampled_aics
        return win_shares(aics, tolerance=0.05) if aics.size else np.full(len(aics), np.nan)

    def p_value(self, fit: Fit) -> float:
        """The likelihood-ratio test against the blind model, times the number of visual models tried."""
        if fit is self.blind:
            return np.nan
        freedom = max(len(fit.rule.parameters), 1)
        return min(1.0, float(chdtrc(freedom, 2 * max(self.blind.nll - fit.nll, 0))) * (len(self.fits) - 1))

    @property
    def winner(self) -> Fit:
        """The model of lowest AIC, unless chance would often give some visual model such a lead."""
        return self.fits[0] if self.p_value(self.fits[0]) < SIGNIFICANCE else self.blind


def compare(
    chances: Chances, rules: Sequence[Rule], *, folds: int, resamples: int, seed: int, jobs: int | None
) -> Comparison:
    """Fit the rules, of which one must be the blind model. `folds` or `resamples` of 0 skips that part."""
    clusters = int(chances.cluster.max()) + 1
    require_range("The number of resamples", resamples, 0, min(100_000, _MOST_COUNTS // clusters))
    if folds:
        require_range("The number of folds, if not 0,", folds, 2, 1000)
    counts = bootstrap_counts(
        np.arange(clusters), resamples if clusters > 1 else 0, random_stream(seed, "resamples")
    )
    fled = np.bincount(chances.cluster, chances.responded)
    # Dealt out in order of their responses, so that every fold gets its share of them.
    order = np.lexsort((random_stream(seed, "folds").permutation(clusters), -fled))
    fold_of = np.argsort(order) % max(folds, 1)
    can_hold_out = folds > 0 and np.count_nonzero(fled) > 1

    def fit(rule: Rule) -> Fit:
        optimum = best_fit(rule, chances)
        form, point = optimum.form, optimum.points[0]
        explains_all = optimum.nll < _EXPLAINS_ALL_NLL
        # A flexible shape can part a few responses from the rest by chance, which only earns it a note.
        if explains_all and isinstance(form, Linear):
            raise InputError(
                f"Perfect separation: {rule.name} ({rule.title}) tells all "
                f"{counted(len(chances.responses), 'response')} from all other trials without a mistake, so "
                "its parameters have no finite values and the models cannot be ranked. Add events, and "
                "check that the stimuli were not measured after the onset."
            )
        whole = Refitter(form, optimum.points, clusters)
        bounded = ((point <= form.lower) | (point >= form.upper))[form.families :]
        return Fit(
            rule=rule,
            values=optimum.values,
            on_bound=[name for name, held in zip(rule.parameters, bounded, strict=True) if held],
            nll=optimum.nll,
            separated=optimum.separated or explains_all,
            scores=scores_of(form.predict(point).logits, chances.outcome),
            held_out=held_out_nlls(whole, fold_of) if can_hold_out else np.empty(0),
            resampled=resample(optimum, whole, counts),
        )

    # The slowest go first, so that the threads finish together.
    by_cost = sorted(rules, key=lambda rule: (rule.name not in ("rr", "p2", "a2"), -len(rule.parameters)))
    alone = chances.windows is None and (np.diff(chances.exposure.sight.offsets) == 1).all()
    twins = {name: twin for name, twin in _SAME_FOR_ONE_NEIGHBOUR.items() if alone and MODELS[twin] in rules}
    distinct = [rule for rule in by_cost if rule.name not in twins]
    found = {one.rule.name: one for one in map_parallel(fit, distinct, jobs=jobs, label="Fitting the models")}
    fits = [replace(found[twins.get(rule.name, rule.name)], rule=rule) for rule in rules]
    fits.sort(key=lambda fit: round(fit.aic, 5))
    by_family = np.zeros((chances.families, clusters), dtype=np.float32)
    np.add.at(by_family, (chances.family[chances.responses], chances.cluster[chances.responses]), 1)
    return Comparison(fits, np.asarray(by_family @ counts.T, dtype=float), clusters)
