"""What a decision model is: one object that describes itself, and that is both fitted and simulated.

A new model needs a name, bounded parameters and one method: `feature` if it adds something to the intercept,
and otherwise `logits`. Everything else has a default that works for any rule. A model overrides `form` only
to be fitted faster, and `stepper` only if it has a memory.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import partial
from typing import ClassVar

import numpy as np

from escapekit.core.arrays import Floats, Ints
from escapekit.core.errors import InputError, listing
from escapekit.decisions.exposure import INPUTS, TIME_SERIES, Exposure, Numbers
from escapekit.decisions.forms import BoundedForm, Feature, Form
from escapekit.decisions.trials import DecisionTrials
from escapekit.inference.model import Parameter
from escapekit.vision.stimuli import STIMULI

Stepper = Callable[[int, Numbers, Exposure], Floats]
"""From a step's number, the agents that look and what they see, to each one's logit of fleeing."""


@dataclass(frozen=True, kw_only=True)
class DecisionModel(ABC):
    """A rule for the probability of responding in one frame."""

    averages: ClassVar[bool] = False
    """Whether it has a meaning for the paper's mean over a window of frames."""

    name: str
    description: str
    parameters: tuple[Parameter, ...] = ()
    """Those besides the intercept, in the order in which `values` holds them."""
    needs: tuple[str, ...] = STIMULI
    """What it reads: some of `INPUTS`, `TIME_SERIES`, or the names of the user's own columns."""
    contains: tuple[str, ...] = ()
    """The simpler models that are special cases of it, besides the null model."""

    @property
    def parameter_names(self) -> list[str]:
        return [parameter.name for parameter in self.parameters]

    @property
    def columns(self) -> list[str]:
        """The user's own columns that it reads."""
        return [need for need in self.needs if need not in (*INPUTS, TIME_SERIES)]

    @abstractmethod
    def logits(self, intercepts: Floats, values: Floats, exposure: Exposure, rows: Ints) -> Floats:
        """The logit of responding in each of `rows`, given an intercept for each."""

    def form(self, trials: DecisionTrials) -> Form:
        """The model as the optimiser sees it."""

        def at(values: Floats) -> Callable[[Floats], Floats]:
            return lambda intercepts: self.logits(intercepts, values, trials.exposure, trials.frames)

        return BoundedForm(trials, at, self.parameters)

    def suited_to(self, available: Collection[str]) -> "DecisionModel":
        """The version of the model for data that have only these inputs. It may still need others."""
        return self

    def with_parameters(self, names: Collection[str]) -> "DecisionModel":
        """The version of the model that a fit with these parameters belongs to."""
        if set(names) != set(self.parameter_names):
            raise InputError(f"The parameters of {self.name} are {listing(self.parameter_names) or 'none'}.")
        return self

    def check(self, values: Floats, label: str) -> None:
        """Refuse values for which the rule has no meaning. `label` is what the message calls the rule."""
        return

    def collapsed(self, values: Floats, interval_s: float | None) -> str | None:
        """The name of a simpler model that this one has become at these values, if the AIC cannot show it."""
        return None

    def memory_steps(self, step_s: float, memory_s: float) -> int:
        """How many steps, the present one included, enter a decision."""
        return 1

    def stepper(
        self, intercept: float, values: Floats, agents: int, step_s: float, memory_s: float
    ) -> Stepper:
        """The rule for a simulation of this many agents, to be called once in every step."""

        def step(number: int, viewers: Numbers, seen: Exposure) -> Floats:
            return self.logits(np.full(len(seen), intercept), values, seen, np.arange(len(seen)))

        return step


@dataclass(frozen=True, kw_only=True)
class FeatureModel(DecisionModel):
    """logit p = intercept + F."""

    averages: ClassVar[bool] = True

    @abstractmethod
    def feature(self, values: Floats, exposure: Exposure, rows: Ints) -> Floats:
        """F in each of `rows`."""

    def bound_to(self, exposure: Exposure, rows: Ints) -> Feature:
        """`feature` as a function of the values alone. A model overrides this to do shared work once."""
        return partial(self.feature, exposure=exposure, rows=rows)

    def logits(self, intercepts: Floats, values: Floats, exposure: Exposure, rows: Ints) -> Floats:
        return intercepts + self.feature(values, exposure, rows)

    def form(self, trials: DecisionTrials) -> Form:
        feature = self.bound_to(trials.exposure, trials.frames)
        return BoundedForm(
            trials, lambda values: partial(np.add, trials.per_trial(feature(values))), self.parameters
        )
