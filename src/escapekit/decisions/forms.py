"""Each kind of model as the optimiser sees it: logits and their derivatives at a point.

A point has each family's intercept, then coordinates chosen so that a step of 1 is a large but sensible one.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import lru_cache, partial

import numpy as np

from escapekit.core.arrays import Floats
from escapekit.decisions.chances import Chances
from escapekit.decisions.features import combined_logits, features, remembered
from escapekit.decisions.models import A2, P2, P6, P7, RR, Model
from escapekit.decisions.own_rule import DecisionRule
from escapekit.vision.stimuli import View

Rule = Model | DecisionRule

_UNIT_SLOPE = np.empty(0)
_ROWS_SAMPLED = 20_000
_STEP = 1e-6
# A user's rule may have thresholds, whose slope shows only over a wide step.
_SECANT = 0.02
_LONGEST_TAU_S = 10.0


@dataclass(frozen=True)
class Prediction:
    logits: Floats
    by_intercept: Floats
    by_rest: Floats


class Form(ABC):
    """A model bound to some trials."""

    def __init__(self, chances: Chances, lower: Floats, upper: Floats) -> None:
        self.chances, self.families = chances, chances.families
        endless = np.full(self.families, np.inf)
        self.lower, self.upper = np.concatenate([-endless, lower]), np.concatenate([endless, upper])

    @abstractmethod
    def predict(self, point: Floats) -> Prediction: ...

    @abstractmethod
    def values(self, point: Floats) -> Floats:
        """The intercepts, then the model's own parameters."""

    @abstractmethod
    def point(self, values: Floats) -> Floats:
        """The inverse of `values`."""

    def gains_only(self, point: Floats) -> tuple["Form", int]:
        """This form with its bounded coordinates held, and how many of the first coordinates are left."""
        return self, len(point)

    def _with_intercepts(self, point: Floats, feature: Floats) -> Floats:
        offsets = self.chances.family_offsets
        for family in range(self.families):
            feature[offsets[family] : offsets[family + 1]] += point[family]
        return feature


class _Unbounded(Form):
    def __init__(self, chances: Chances, scales: Floats) -> None:
        super().__init__(chances, np.full(len(scales), -np.inf), np.full(len(scales), np.inf))
        self._scales = np.concatenate([np.ones(self.families), scales])

    def values(self, point: Floats) -> Floats:
        return point / self._scales

    def point(self, values: Floats) -> Floats:
        return values * self._scales


class Linear(_Unbounded):
    """logit = intercept + gains · columns + offset. The columns are rescaled in place."""

    def __init__(self, chances: Chances, columns: Floats, offset: Floats | None = None) -> None:
        scales = np.array([_scale(column, chances) for column in columns])
        super().__init__(chances, scales)
        columns /= scales[:, None]
        self._columns, self._offset = columns, offset

    def predict(self, point: Floats) -> Prediction:
        feature = np.dot(point[self.families :], self._columns)
        if self._offset is not None:
            feature += self._offset
        return Prediction(self._with_intercepts(point, feature), _UNIT_SLOPE, self._columns)


class Combined(_Unbounded):
    """p2 and a2, which combine a probability for each neighbour."""

    def __init__(self, model: Model, chances: Chances) -> None:
        stimuli = chances.neighbours[0].stimuli
        some = stimuli[:3, :: max(1, stimuli.shape[1] // _ROWS_SAMPLED)].astype(float)
        scales = np.sqrt((some**2).sum(axis=1) / max(some.shape[1], 1))
        super().__init__(chances, np.where(scales > 0, scales, 1.0))
        self._model = model

    def predict(self, point: Floats) -> Prediction:
        intercepts, gains = point[: self.families], self.values(point)[self.families :]
        terms = combined_logits(self._model, intercepts, gains, self.chances)
        terms[2:] /= self._scales[self.families :, None]
        return Prediction(terms[0], terms[1], terms[2:])


class Shaped(Form):
    """A gain times a feature whose shape has bounded parameters.

    The gain's coordinate is the feature's typical effect, which hardly changes as the shape does.
    """

    def __init__(self, model: Model, chances: Chances, grid: list[Floats]) -> None:
        lower, upper = ([sign * np.inf, *(axis[end] for axis in grid)] for sign, end in ((-1, 0), (1, -1)))
        super().__init__(chances, np.array(lower), np.array(upper))
        self.model, self.grid = model, grid

    @abstractmethod
    def _natural(self, shape: Floats) -> Floats: ...

    @abstractmethod
    def _shape(self, natural: Floats) -> Floats: ...

    def _feature(self, shape: Floats) -> Floats:
        return features(self.model, np.append(1.0, self._natural(shape)), self.chances)

    def predict(self, point: Floats) -> Prediction:
        gain, shape = point[self.families], point[self.families + 1 :]
        slopes = np.empty((1 + len(shape), len(self.chances)))
        for row, moved in zip(slopes, [shape, *(shape + _STEP * np.eye(len(shape)))], strict=True):
            feature = self._feature(moved)
            np.multiply(feature, 1 / _scale(feature, self.chances), out=row)
        slopes[1:] -= slopes[0]
        slopes[1:] *= gain / _STEP
        return Prediction(self._with_intercepts(point, gain * slopes[0]), _UNIT_SLOPE, slopes)

    def values(self, point: Floats) -> Floats:
        gain, shape = point[self.families], point[self.families + 1 :]
        scale = _scale(self._feature(shape), self.chances)
        return np.concatenate([point[: self.families], [gain / scale], self._natural(shape)])

    def point(self, values: Floats) -> Floats:
        gain, shape = values[self.families], self._shape(values[self.families + 1 :])
        scale = _scale(self._feature(shape), self.chances)
        return np.concatenate([values[: self.families], [gain * scale], shape]).clip(self.lower, self.upper)

    def gains_only(self, point: Floats) -> tuple[Form, int]:
        return Linear(self.chances, self._feature(point[self.families + 1 :])[None]), self.families + 1


class Damped(Shaped):
    """p6 and p7. The damping runs from none to e⁻²⁰ at the usual size."""

    def __init__(self, model: Model, chances: Chances) -> None:
        super().__init__(model, chances, [np.linspace(0, 6, 13)])
        self._unit = 0.05 / _usual(chances, "dominant_size" if model.number == P6 else "size")

    def _natural(self, shape: Floats) -> Floats:
        return self._unit * np.expm1(shape)

    def _shape(self, natural: Floats) -> Floats:
        return np.log1p(natural / self._unit)


class Rescaling(Shaped):
    """The ratio runs from loom alone to mostly translation, and γ from far below the usual E to far above."""

    def __init__(self, model: Model, chances: Chances) -> None:
        shortest = min((chances.exposure.interval_s or 1) / 4, 0.02)
        taus = np.log([shortest, 0.04, 0.15, _LONGEST_TAU_S])
        super().__init__(model, chances, [np.array([0, 2, 3.5, 5, 9]), np.array([-9, -3, -1, 1, 7.0]), taus])
        self._loom, self._translation = _usual(chances, "loom"), _usual(chances, "translation")
        self._remembered = lru_cache(len(taus))(partial(remembered, chances))

    def _feature(self, shape: Floats) -> Floats:
        values = np.append(1.0, self._natural(shape))
        return features(self.model, values, self.chances, self._remembered(values[3]))

    def _natural(self, shape: Floats) -> Floats:
        share = 0.02 * np.expm1(shape[0])
        gamma = self._loom * (1 + share) * np.exp(shape[1])
        return np.array([share * self._loom / self._translation, gamma, np.exp(shape[2])])

    def _shape(self, natural: Floats) -> Floats:
        share = natural[0] * self._translation / self._loom
        return np.log([1 + share / 0.02, natural[1] / (self._loom * (1 + share)), natural[2]])


class Own(Form):
    """A user's rule. Each coordinate runs from 0 to 10 between the parameter's bounds."""

    def __init__(self, rule: DecisionRule, chances: Chances) -> None:
        count = len(rule.bounds)
        super().__init__(chances, np.zeros(count), np.full(count, 10.0))
        self._low, high = np.array(list(rule.bounds.values()), dtype=float).reshape(count, 2).T
        self._unit = (high - self._low) / 10
        self._rule, self._arrays = rule, chances.exposure.sight.take(chances.frames).arrays

    def _feature(self, point: Floats) -> Floats:
        return self.chances.per_trial(self._rule.features(*self._arrays, self.values(point)[self.families :]))

    def predict(self, point: Floats) -> Prediction:
        steps = _SECANT * np.clip(np.abs(self.values(point)[self.families :] / self._unit), 1e-3, 5)
        slopes = np.empty((len(steps), len(self.chances)))
        for row, move in enumerate(np.eye(len(point))[self.families :] * steps[:, None]):
            above, below = np.minimum(point + move, self.upper), np.maximum(point - move, self.lower)
            with np.errstate(invalid="ignore"):
                slopes[row] = (self._feature(above) - self._feature(below)) / (above - below).sum()
        np.nan_to_num(slopes, copy=False, posinf=0, neginf=0)
        return Prediction(self._with_intercepts(point, self._feature(point)), _UNIT_SLOPE, slopes)

    def values(self, point: Floats) -> Floats:
        return np.append(point[: self.families], self._low + self._unit * point[self.families :])

    def point(self, values: Floats) -> Floats:
        return np.append(values[: self.families], (values[self.families :] - self._low) / self._unit)

    def gains_only(self, point: Floats) -> tuple[Form, int]:
        return Linear(self.chances, np.empty((0, len(self.chances))), self._feature(point)), self.families


def form_of(rule: Rule, chances: Chances) -> Form:
    if isinstance(rule, DecisionRule):
        return Own(rule, chances)
    if rule.number in (P2, A2):
        return Combined(rule, chances)
    if rule.number in (P6, P7):
        return Damped(rule, chances)
    if rule.number == RR:
        return Rescaling(rule, chances)
    columns = np.empty((len(rule.parameters), len(chances)))
    for column, gains in zip(columns, np.eye(len(columns)), strict=True):
        column[:] = features(rule, gains, chances)
    return Linear(chances, columns)


def _scale(feature: Floats, chances: Chances) -> float:
    """A root mean square in which the responses weigh as much as all trials together."""
    fled = feature[chances.responses]
    return float(np.sqrt(fled @ fled / len(fled) + feature @ feature / len(feature))) or 1.0


def _usual(chances: Chances, field: str) -> float:
    """The median of a stimulus where it is not 0. It belongs to the exposure, and so survives thinning."""
    views = chances.exposure.sight.views
    values = views[:: max(1, len(views) // _ROWS_SAMPLED), View._fields.index(field)]
    return float(np.median(values[values > 0])) if (values > 0).any() else 1.0
