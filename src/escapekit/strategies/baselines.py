"""The two strategies that ignore the threat, which any real rule should beat."""

from dataclasses import dataclass, replace

import numpy as np

from escapekit.core import von_mises
from escapekit.core.angles import TAU, wrap
from escapekit.core.arrays import Floats
from escapekit.strategies.search.likelihood import Index
from escapekit.strategies.strategy import SIGMA_TURN, Density, Point, Points, Strategy
from escapekit.strategies.terms import NoiseOn
from escapekit.strategies.trials import Trials

MEAN_TURN = "mean_turn_deg"


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Uniform(Strategy, Density):
    """Every turn is as likely as any other."""

    def noises(self, noise_on: NoiseOn) -> tuple[str, ...]:
        return ()

    def density(self, trials: Trials, noise_on: NoiseOn) -> Density:
        return self

    def log(self, points: Points, index: Index, slack: float) -> Floats:
        return np.full(index.shape, -np.log(TAU))

    def draw(self, trials: Trials, point: Point, noise_on: NoiseOn, rng: np.random.Generator) -> Floats:
        return rng.uniform(-np.pi, np.pi, len(trials))


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Blind(Strategy):
    """One von Mises law for all trials.

    Folding mirrors half of the trials by the threat's side. A blind animal cannot know which half, so on
    folded data the law is mixed evenly with its mirror image.
    """

    folded: bool = False

    def prepared(self, trials: Trials) -> Strategy:
        return replace(self, folded=trials.folded)

    def noises(self, noise_on: NoiseOn) -> tuple[str, ...]:
        return (SIGMA_TURN,)

    def density(self, trials: Trials, noise_on: NoiseOn) -> Density:
        return _BlindDensity(trials)

    def canonical(self, points: Points) -> Points:
        mean = (points[MEAN_TURN] + 180) % 360 - 180
        return {**points, MEAN_TURN: np.abs(mean) if self.folded else mean}

    def draw(self, trials: Trials, point: Point, noise_on: NoiseOn, rng: np.random.Generator) -> Floats:
        signs = rng.choice([-1.0, 1.0], len(trials)) if trials.folded else np.ones(len(trials))
        return wrap(von_mises.draw(signs * np.radians(point[MEAN_TURN]), point[SIGMA_TURN], rng))


class _BlindDensity(Density):
    def __init__(self, trials: Trials) -> None:
        self.cos, self.sin, self.folded = np.cos(trials.turn), np.sin(trials.turn), trials.folded

    def log(self, points: Points, index: Index, slack: float) -> Floats:
        mean, sigma = np.radians(points[MEAN_TURN])[:, None], points[SIGMA_TURN][:, None]
        even, odd = self.cos[index] * (np.cos(mean) / sigma**2), self.sin[index] * (np.sin(mean) / sigma**2)
        if self.folded:
            odd = np.logaddexp(odd, -odd) - np.log(2)
        return np.asarray(even + odd - (sigma**-2 + von_mises.log_normaliser(sigma)))
