"""How far a fit can be trusted: its score on clusters that it did not see, and its spread over resamples."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from escapekit.core.arrays import Floats, Ints
from escapekit.decisions.bernoulli import losses
from escapekit.decisions.chances import Chances
from escapekit.decisions.descent import Descent, descend
from escapekit.decisions.forms import Form, form_of
from escapekit.decisions.search import Optimum, sample_size

_HELD_OUT_TOLERANCE, _RESAMPLE_TOLERANCE, _MOST_STEPS = 1e-4, 5e-3, 30


class Refitter:
    """Refits a model with new weights on the clusters, from whichever of its optima suits them best."""

    def __init__(self, form: Form, points: list[Floats], clusters: int) -> None:
        self.form, self._points, self._clusters = form, points, clusters
        self.costs = np.array([self.cluster_nlls(point) for point in points])

    def cluster_nlls(self, point: Floats) -> Floats:
        chances = self.form.chances
        loss = losses(self.form.predict(point).logits, chances.responded)
        return np.bincount(chances.cluster, loss * chances.weight, self._clusters).astype(float)

    def refit(self, counts: Floats, tolerance: float) -> Descent:
        chances, start = self.form.chances, self._points[int((self.costs @ counts).argmin())]
        weight = counts[chances.cluster] * chances.weight
        return descend(self.form, start, tolerance, weight, most_steps=_MOST_STEPS)


@dataclass(frozen=True)
class Resampled:
    nlls: Floats
    values: Floats
    """Shaped (intercept or parameter, resample)."""


def held_out_nlls(whole: Refitter, fold_of: Ints) -> Floats:
    """Each cluster's NLL under the fit to the other folds."""
    nlls = np.zeros(len(fold_of))
    for fold in np.unique(fold_of):
        fit = whole.refit((fold_of != fold).astype(float), _HELD_OUT_TOLERANCE)
        nlls[fold_of == fold] = whole.cluster_nlls(fit.point)[fold_of == fold]
    return nlls


def resample(optimum: Optimum, whole: Refitter, counts: NDArray[np.float32]) -> Resampled:
    """A refit for each row of `counts`, on every response and a weighted sample of the other trials."""
    nlls, values = np.empty(len(counts)), np.empty((len(optimum.form.lower), len(counts)))
    if not len(counts):
        return Resampled(nlls, values)
    form = form_of(optimum.rule, _telling_trials(optimum))
    sample = Refitter(
        form, [form.point(optimum.form.values(point)) for point in optimum.points], counts.shape[1]
    )
    # What the sample misses of each cluster's NLL is known at the optimum, and changes little near it.
    missed = whole.costs[0] - sample.costs[0]
    for draw, row in enumerate(counts):
        fit = sample.refit(row.astype(float), _RESAMPLE_TOLERANCE)
        nlls[draw], values[:, draw] = fit.nll + missed @ row, form.values(fit.point)
    return Resampled(nlls, values)


def _telling_trials(optimum: Optimum) -> Chances:
    """A sample that favours trials in which a response was likely, or whose stimuli were unusual."""
    chances, at = optimum.form.chances, optimum.form.predict(optimum.points[0])
    likely = np.exp(np.clip(at.logits, -100, 0))
    likely += likely.mean() / 2
    share, unusual = likely / likely.sum(), np.ones(len(chances))
    for slope in at.by_rest:
        squares = (slope - share @ slope) ** 2
        unusual += squares / (len(at.by_rest) * (share @ squares or 1))
    return chances.thinned(likely * unusual, 2 * sample_size(chances))
