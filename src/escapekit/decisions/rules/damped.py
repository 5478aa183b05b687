"""Loom that is damped by size, as in the locust's collision detector (Table S1 of Fahimipour et al. 2023).

F = gain × the dominant neighbour's loom × exp(−damping × size)
"""

from dataclasses import dataclass

import numpy as np

from escapekit.core.arrays import Floats, Ints
from escapekit.decisions.exposure import Exposure
from escapekit.decisions.forms import Feature, Form, ShapedForm, usual
from escapekit.decisions.rules.model import FeatureModel
from escapekit.decisions.trials import DecisionTrials
from escapekit.inference.model import Parameter
from escapekit.vision.stimuli import STIMULI


@dataclass(frozen=True, kw_only=True)
class DampedModel(FeatureModel):
    """The dominant neighbour's loom, which counts for less when `damped_by` is large."""

    damped_by: str
    """The field of `View` that holds the size."""
    parameters: tuple[Parameter, ...] = (Parameter("gain"), Parameter("damping_per_deg", low=0))
    needs: tuple[str, ...] = STIMULI[:2]

    def feature(self, values: Floats, exposure: Exposure, rows: Ints) -> Floats:
        return self.bound_to(exposure, rows)(values)

    def bound_to(self, exposure: Exposure, rows: Ints) -> Feature:
        loom = exposure.viewed("dominant_loom", rows)
        size = exposure.viewed(self.damped_by, rows)
        return lambda values: values[0] * loom * np.exp(-values[1] * size)

    def form(self, trials: DecisionTrials) -> Form:
        return _DampedForm(self, trials)


class _DampedForm(ShapedForm):
    """The damping runs from none to e⁻²⁰ at the usual size."""

    def __init__(self, model: DampedModel, trials: DecisionTrials) -> None:
        super().__init__(trials, model.bound_to, [np.linspace(0, 6, 13)])
        self._unit = 0.05 / usual(trials.exposure, model.damped_by)

    def _shape_parameters(self, shape: Floats) -> Floats:
        return self._unit * np.expm1(shape)

    def _shape(self, parameters: Floats) -> Floats:
        return np.log1p(parameters / self._unit)
