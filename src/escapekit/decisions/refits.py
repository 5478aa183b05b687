"""How far a fit can be trusted: its score on clusters that it did not see, and its spread over resamples.

Both refit the model with a new weight c on each cluster. In a large study the optimum hardly moves, so one
step of Fisher scoring from it is enough (the one-step bootstrap of Davidson and MacKinnon 1999):

    step = −(Σ c · information)⁻¹ (Σ c · gradient)

This needs each cluster's sums only once, so its time does not grow with the number of frames.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from escapekit.core.arrays import Floats, Ints
from escapekit.core.parallel import check_cancelled
from escapekit.decisions.descent import bounded_step, descend
from escapekit.decisions.forms import Form
from escapekit.decisions.likelihood import cluster_nlls, cluster_scores
from escapekit.decisions.search import ModelOptimum
from escapekit.decisions.trials import DecisionTrials

_HELD_OUT_TOLERANCE = 1e-4
_RESAMPLE_TOLERANCE = 5e-3
_MOST_STEPS = 30
# A study is large if every family has this many responses, in this many clusters.
_MANY_RESPONSES = 300
_MANY_CLUSTERS = 30
# Keeps a single step short in directions that the data leave open.
_ONE_STEP_DAMPING = 0.05
_MOST_ONE_STEP_COORDINATES = 30


@dataclass(frozen=True)
class Resampled:
    """The refits to bootstrap resamples."""

    nlls: Floats
    values: Floats
    """Shaped (coefficient, resample)."""


class Refitter:
    """Refits a model with new weights on the clusters, from whichever of its optima suits them best."""

    def __init__(self, form: Form, points: list[Floats], clusters: int) -> None:
        self.form = form
        self._points = points
        self._clusters = clusters
        self.costs = np.array([self.cluster_nlls(point) for point in points])

    def cluster_nlls(self, point: Floats) -> Floats:
        return cluster_nlls(self.form.logits(point), point, self.form.trials, self._clusters)

    def refit(self, counts: Floats, tolerance: float) -> tuple[Floats, float]:
        """The new point, and its NLL."""
        trials = self.form.trials
        start = self._points[int((self.costs @ counts).argmin())]
        weight = counts[trials.cluster] * trials.weight
        found = descend(self.form, start, tolerance, weight, most_steps=_MOST_STEPS)
        return found.point, found.nll


class OneStepRefitter:
    """Refits on the quadratic approximation of each cluster's NLL about the optimum."""

    def __init__(self, form: Form, point: Floats, clusters: int) -> None:
        self.form = form
        self._point = point
        self._nlls, self._gradients, self._informations = cluster_scores(
            form.logits(point), point, form.trials, clusters
        )

    def cluster_nlls(self, point: Floats) -> Floats:
        step = point - self._point
        return self._nlls + (self._gradients + self._informations @ step / 2) @ step

    def refit(self, counts: Floats, tolerance: float) -> tuple[Floats, float]:
        """The new point, and its NLL."""
        # What is left of the whole gradient, as on a bound or a threshold, is not the resample's doing.
        gradient = (counts - counts.mean()) @ self._gradients
        information = np.tensordot(counts, self._informations, 1)
        down = self.form.lower - self._point
        up = self.form.upper - self._point
        step, gain = bounded_step(gradient, information, _ONE_STEP_DAMPING, down, up)
        return self._point + step, float(counts @ self._nlls - gain)


def refitter_for(optimum: ModelOptimum) -> Refitter | OneStepRefitter:
    """One step if the study is large, and otherwise a full descent."""
    trials = optimum.form.trials
    responses = trials.responses
    large = (
        np.bincount(trials.family[responses], minlength=trials.families).min() >= _MANY_RESPONSES
        and len(np.unique(trials.cluster[responses])) >= _MANY_CLUSTERS
        and len(optimum.points[0]) <= _MOST_ONE_STEP_COORDINATES
    )
    if large:
        return OneStepRefitter(optimum.form, optimum.points[0], len(optimum.missed))
    return Refitter(optimum.form, optimum.points, len(optimum.missed))


def held_out_nlls(whole: Refitter | OneStepRefitter, fold_of: Ints) -> Floats:
    """Each cluster's NLL under the fit to the other folds."""
    nlls = np.zeros(len(fold_of))
    for fold in np.unique(fold_of):
        point, _ = whole.refit((fold_of != fold).astype(float), _HELD_OUT_TOLERANCE)
        nlls[fold_of == fold] = whole.cluster_nlls(point)[fold_of == fold]
    return nlls


def resample(optimum: ModelOptimum, whole: Refitter | OneStepRefitter, counts: NDArray[Any]) -> Resampled:
    """A refit for each row of `counts`. A full descent uses the responses and a sample of the rest."""
    refitter = whole
    missed = optimum.missed
    if isinstance(whole, Refitter) and len(counts) and not whole.form.trials.sets:
        form = optimum.model.form(_informative_trials(optimum))
        points = [form.point(optimum.form.values(point)) for point in optimum.points]
        refitter = Refitter(form, points, counts.shape[1])
        # What the sample misses of each cluster's NLL is known at the optimum, and changes little near it.
        missed = missed + whole.costs[0] - refitter.costs[0]
    nlls = np.empty(len(counts))
    values = np.empty((len(optimum.form.lower), len(counts)))
    for draw, row in enumerate(counts):
        check_cancelled()
        point, nll = refitter.refit(row.astype(float), _RESAMPLE_TOLERANCE)
        nlls[draw] = nll + missed @ row
        values[:, draw] = refitter.form.values(point)
    return Resampled(nlls, values)


def _informative_trials(optimum: ModelOptimum) -> DecisionTrials:
    """A sample that favours trials in which a response was likely, or whose stimuli were unusual."""
    trials = optimum.form.trials
    logits = optimum.form.logits(optimum.points[0])
    likely = np.exp(np.clip(logits.values, -100, 0))
    likely = (likely + np.average(likely, weights=trials.weight) / 2) * trials.weight
    share = likely / likely.sum()
    unusual = np.ones(len(trials))
    for derivative in logits.by_parameter:
        squares = (derivative - share @ derivative) ** 2
        unusual += squares / (len(logits.by_parameter) * (share @ squares or 1))
    return trials.thinned(likely * unusual, 2 * trials.sample_size)
