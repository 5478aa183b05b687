"""A strategy with its assumptions about noise and the turn limit: the thing that is fitted."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from escapekit.core.angles import TIE, wrap
from escapekit.core.arrays import Floats
from escapekit.inference.model import Parameter
from escapekit.strategies.search import surface
from escapekit.strategies.search.likelihood import Index, Likelihood
from escapekit.strategies.search.space import Space
from escapekit.strategies.strategy import (
    LEAST_NOISE,
    MAX_TURN,
    MOST_NOISE,
    SIGMA_BEARING,
    SIGMA_TURN,
    Point,
    Points,
    Strategy,
)
from escapekit.strategies.terms import NoiseOn
from escapekit.strategies.trials import Trials
from escapekit.strategies.turn_limit import SMALLEST_LIMIT_DEG, apply_limit

MaxTurn = float | Literal["fit"] | None

_SLOW_NOISE = 0.05


@dataclass(frozen=True, eq=False)
class Model:
    strategy: Strategy
    max_turn_deg: MaxTurn = None
    noise_on: NoiseOn = "deviation"
    tie_noise: bool = False

    @property
    def label(self) -> str:
        if self.max_turn_deg is None:
            return self.strategy.name
        limit = "fitted limit" if self.max_turn_deg == "fit" else f"limit {self.max_turn_deg:g}°"
        return f"{self.strategy.name} ({limit})"

    @cached_property
    def exchangeable(self) -> tuple[str, ...]:
        return self.strategy.exchangeable(self.noise_on, self.max_turn_deg is not None)

    @cached_property
    def tied(self) -> tuple[str, ...]:
        """The noise levels that are fitted as one. As in the paper, none are under a turn limit."""
        return self.exchangeable if self.tie_noise and self.max_turn_deg is None else ()

    @cached_property
    def space(self) -> Space:
        noises = [name for name in self.strategy.noises(self.noise_on) if name not in self.tied[1:]]
        limit = [Parameter(MAX_TURN, SMALLEST_LIMIT_DEG, 180)] if self.max_turn_deg == "fit" else []
        least = {SIGMA_TURN: self.strategy.least_turn_noise}
        slow = dict.fromkeys((SIGMA_BEARING, SIGMA_TURN), _SLOW_NOISE)
        levels = [
            Parameter(name, least.get(name, LEAST_NOISE), MOST_NOISE, "noise", slow.get(name, 0.0))
            for name in noises
        ]
        return Space([*levels, *self.strategy.parameters, *limit])

    @property
    def constants(self) -> Point:
        limit = {} if self.max_turn_deg == "fit" else {MAX_TURN: self.max_turn_deg or 180.0}
        return {**self.strategy.constants, **limit}

    def points(self, values: Floats) -> Points:
        """Rows of fitted values as named columns, together with all that is tied to them or constant."""
        points = {name: np.full(len(values), value, dtype=float) for name, value in self.constants.items()}
        points |= {parameter.name: values[:, place] for place, parameter in enumerate(self.space.parameters)}
        return points | dict.fromkeys(self.tied, points[self.tied[0]]) if self.tied else points

    def point(self, values: Floats) -> Point:
        return {name: float(column[0]) for name, column in self.points(values[None]).items()}

    def values(self, point: Mapping[str, float]) -> Floats:
        return np.array([point[parameter.name] for parameter in self.space.parameters], dtype=float)

    def likelihood(self, trials: Trials) -> "TurnLikelihood":
        return TurnLikelihood(self, trials)

    def draw(self, trials: Trials, values: Floats, rng: np.random.Generator) -> Floats:
        return self.strategy.draw(trials, self.point(values), self.noise_on, rng)

    def draws(self, trials: Trials, values: Floats, count: int, rng: np.random.Generator) -> Floats:
        """`count` simulated turns for each trial: (trial, draw)."""
        return self.draw(trials.take(np.arange(len(trials)).repeat(count)), values, rng).reshape(
            len(trials), count
        )

    def predict(self, trials: Trials, point: Point) -> Floats | None:
        """The turn without noise, four times over: (trial, 4). None if the strategy aims for no single turn.

        The four agree except at a tie, such as a threat dead ahead, where half of them go each way.
        """
        limit, branches = np.radians(point[MAX_TURN]), []
        # The bearing is nudged further, so that it alone settles a tie in their sum.
        for bearing_nudge, deviation_nudge in ((0, 0), *product((-4 * TIE, 4 * TIE), (-2 * TIE, 2 * TIE))):
            cues = wrap(trials.bearing + bearing_nudge), wrap(trials.deviation + deviation_nudge)
            intent = self.strategy.intent(*cues, trials, point)
            if intent is None:
                return None
            branches.append(apply_limit(intent, limit))
        exact, nudged = branches[0][:, None], np.stack(branches[1:], axis=1)
        return np.where(np.abs(wrap(nudged - exact)) < 100 * TIE, exact, nudged)


class TurnLikelihood(Likelihood):
    def __init__(self, model: Model, trials: Trials) -> None:
        self.model, self.space, self.size = model, model.space, len(trials)
        self.density = model.strategy.density(trials, model.noise_on)

    def log_density(self, values: Floats, index: Index, slack: float = 0.0) -> Floats:
        return self.density.log(self.model.points(values), index, slack)

    def each(self, values: Floats, slack: float = 0.0) -> Floats:
        """Each trial's log density at one point."""
        logs: Floats = self.log_density(values[None], np.arange(self.size, dtype=np.int32)[None], slack)[0]
        return logs

    def table(self, index: Index) -> NDArray[np.float32] | None:
        if not self.space.noise.all():
            return None
        axis, noises = surface.grid_axis(self.space), self.model.strategy.noises(self.model.noise_on)
        table = self.density.table(self.model.points(np.ones((1, len(self.space)))), axis, index)
        if table is None or not self.model.tied:
            return table
        nodes = self.model.points(surface.grid_values(self.space))
        places = np.ravel_multi_index(
            [np.searchsorted(axis, nodes[name]) for name in noises], (len(axis),) * len(noises)
        )
        return table[places]

    def canonical(self, values: Floats) -> Floats:
        """Exchangeable noise levels are put in ascending order: bearing, deviation, turn."""
        points = dict(self.model.strategy.canonical(self.model.points(values)))
        if alike := self.model.exchangeable:
            points |= zip(alike, np.sort([points[name] for name in alike], axis=0), strict=True)
        return np.stack([points[parameter.name] for parameter in self.space.parameters], axis=1)
