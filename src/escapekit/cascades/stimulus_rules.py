"""Running the models of `decisions`, built in or a user's own, one step at a time."""

import math
from dataclasses import dataclass

import numpy as np

from escapekit.cascades.neighbours import Indices
from escapekit.cascades.parameters import Parameters
from escapekit.cascades.rules import Decide, Rule
from escapekit.cascades.sight import Views
from escapekit.core.arrays import Floats, Ints
from escapekit.core.compiled import compiled
from escapekit.core.errors import InputError, require_range
from escapekit.decisions.models import MODELS, Model, excitation, memory_weights, rescaled, response_logits
from escapekit.decisions.own_rule import DecisionRule
from escapekit.vision.stimuli import sums_of

_RESCALING = MODELS["rr"]


@dataclass(frozen=True, kw_only=True)
class StimulusRule(Rule):
    """A logit made of `values['intercept']` and what the model makes of size, loom and translation."""

    model: Model | DecisionRule

    def __post_init__(self) -> None:
        if self.name == "rescaling" and self.model == _RESCALING:
            # A fit may come out with a negative gain, but here it can only be a slip.
            require_range("The parameter rescaling.gain", self.values["gain"], 0)
        if self.model == _RESCALING:
            require_range(f"The parameter {self.name}.ratio", self.values["ratio"], 0)
            for name in ("gamma_deg_s", "tau_s"):
                require_range(f"The parameter {self.name}.{name}", self.values[name], 0, above=True)

    def prepare(self) -> None:
        super().prepare()
        if isinstance(self.model, DecisionRule):
            # Compiled now, it is compiled once: not by each thread, nor for each task of a worker.
            nothing = np.empty(0)
            self.model.features(np.zeros(1, np.int64), nothing, nothing, nothing, nothing)

    def history(self, parameters: Parameters) -> int:
        remembered = len(self._weights(parameters)) if self.model == _RESCALING else 1
        return remembered + math.ceil(self._lag(parameters))

    def start(self, agents: int, parameters: Parameters) -> Decide:
        at_once, lag = self._without_delay(agents, parameters), self._lag(parameters)
        if not lag:
            return at_once
        whole, part = int(lag), lag % 1
        past = np.zeros((whole + 2, agents))

        def decide(step: int, viewers: Indices, views: Views, fleeing: Ints) -> Floats:
            return _delayed(step, whole, part, viewers, at_once(step, viewers, views, fleeing), past)

        return decide

    def _without_delay(self, agents: int, parameters: Parameters) -> Decide:
        model, intercept = self.model, float(self.values["intercept"])
        values = np.array([self.values[name] for name in model.parameters], dtype=float)
        weights = self._weights(parameters) if model == _RESCALING else np.empty(0)
        past, memory = np.zeros((len(weights), agents)), np.zeros(agents)

        def decide(step: int, viewers: Indices, views: Views, fleeing: Ints) -> Floats:
            stimuli = views.offsets[: len(viewers) + 1], views.size, views.loom, views.translation
            logits = np.empty(len(viewers))
            if isinstance(model, DecisionRule):
                logits = intercept + model.features(*stimuli, values)
                if np.isnan(logits).any():
                    raise InputError(
                        f"The rule '{self.name}' gave NaN. It must return a number for any view."
                    )
            elif len(weights):
                _rescale(viewers, views, intercept, values, weights, past[step % len(past)], memory, logits)
            else:
                response_logits(model.number, intercept, values, *stimuli, memory, logits)
            return logits

        return decide

    def _weights(self, parameters: Parameters) -> Floats:
        return memory_weights(self.values["tau_s"], parameters.step_s, parameters.memory_s)

    def _lag(self, parameters: Parameters) -> float:
        return round(self.delay_s / parameters.step_s, 6)


# The published simulator divides loom by 40 and translation by 498 before it weights them.
RESCALING = StimulusRule(
    name="rescaling",
    model=_RESCALING,
    values={
        "intercept": -25.0,
        "gain": 7.5,
        "ratio": 0.2162069 * 40 / 498,
        "gamma_deg_s": 0.88,
        "tau_s": 0.1,
    },
)


@compiled
def _rescale(
    viewers: Indices,
    views: Views,
    intercept: float,
    values: Floats,
    weights: Floats,
    oldest: Floats,
    memory: Floats,
    logits: Floats,
) -> None:
    """The weights fall geometrically, so the memory only fades, drops its oldest term and gains a new one."""
    fading = weights[1] / weights[0] if len(weights) > 1 else 0.0
    _, spans, _, size, loom, translation = views
    for row in range(len(viewers)):
        agent = viewers[row]
        _, looms, translations = sums_of(size, loom, translation, spans[agent, 0], spans[agent, 1])
        excited = excitation(values, looms, translations)
        memory[agent] = fading * (memory[agent] - weights[-1] * oldest[agent]) + weights[0] * excited
        oldest[agent] = excited
        logits[row] = intercept + rescaled(values, excited, memory[agent])


@compiled
def _delayed(step: int, whole: int, part: float, viewers: Indices, logits: Floats, past: Floats) -> Floats:
    """Replace the logits by those of `whole + part` steps ago."""
    now, later, earlier = step % len(past), (step - whole) % len(past), (step - whole - 1) % len(past)
    for row in range(len(viewers)):
        agent = viewers[row]
        # An infinite logit would make the mixture NaN.
        past[now, agent] = min(max(logits[row], -1e300), 1e300)
        logits[row] = (1 - part) * past[later, agent] + part * past[earlier, agent]
    return logits
