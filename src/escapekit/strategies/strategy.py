"""What every strategy provides: an intended turn, and the law of the real turn under noise."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from escapekit.core import von_mises
from escapekit.core.angles import wrap
from escapekit.core.arrays import Floats
from escapekit.inference.model import Parameter
from escapekit.strategies.search.likelihood import Index
from escapekit.strategies.terms import NoiseOn
from escapekit.strategies.trials import Trials
from escapekit.strategies.turn_limit import apply_limit

Point = Mapping[str, float]
Points = Mapping[str, Floats]
"""Parameters by the names, and so in the units, that the tables give them."""

SIGMA_BEARING, SIGMA_TURN = "sigma_bearing_rad", "sigma_turn_rad"
SIGMA_SECOND: Mapping[NoiseOn, str] = {"deviation": "sigma_deviation_rad", "heading": "sigma_heading_rad"}
NOISES = (SIGMA_BEARING, *SIGMA_SECOND.values(), SIGMA_TURN)
MAX_TURN = "max_turn_deg"
LEAST_NOISE, MOST_NOISE = 0.01, np.pi


class Density(ABC):
    """A strategy's law for the turns of given trials."""

    @abstractmethod
    def log(self, points: Points, index: Index, slack: float) -> Floats:
        """As `Likelihood.log_density`."""

    def table(self, points: Points, axis: Floats, index: Index) -> NDArray[np.float32] | None:
        """The rough log density with each noise at each level of `axis`, if they can share work."""
        return None


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Strategy(ABC):
    """A rule for which way to flee. Make your own with `escapekit.strategy`."""

    name: str
    rule: str
    """The rule in words."""
    senses: Mapping[str, str] = field(default_factory=dict)
    """What the prey must know of each cue: 'exact' or 'side' (Table 1)."""
    parameters: tuple[Parameter, ...] = ()
    """What is fitted besides the noise."""
    constants: Point = field(default_factory=dict)
    columns: tuple[str, ...] = ()
    """The covariates that it reads."""
    uses_heading: bool = False
    uses_stimulus: bool = True
    least_turn_noise: float = LEAST_NOISE

    @abstractmethod
    def noises(self, noise_on: NoiseOn) -> tuple[str, ...]:
        """The noise levels that matter to it."""

    @abstractmethod
    def density(self, trials: Trials, noise_on: NoiseOn) -> Density: ...

    def intent(self, bearing: Floats, deviation: Floats, trials: Trials, point: Point) -> Floats | None:
        """The turn that it aims for on perceiving these cues, or None if there is no single one."""
        return None

    def prepared(self, trials: Trials) -> "Strategy":
        """The strategy with whatever it must learn by being tried on these trials."""
        return self

    def exchangeable(self, noise_on: NoiseOn, limited: bool) -> tuple[str, ...]:
        """The noise levels that can be swapped without changing any prediction."""
        return ()

    def canonical(self, points: Points) -> Points:
        """The one way of writing its own parameters, where several predict alike."""
        return points

    def draw(self, trials: Trials, point: Point, noise_on: NoiseOn, rng: np.random.Generator) -> Floats:
        """One simulated turn for each trial."""
        noises, second = self.noises(noise_on), SIGMA_SECOND[noise_on]
        bearing, deviation = trials.bearing, trials.deviation
        if SIGMA_BEARING in noises:
            bearing = von_mises.draw(bearing, point[SIGMA_BEARING], rng)
        if second in noises:
            deviation = von_mises.draw(deviation, point[second], rng)
        if noise_on == "heading":
            deviation = deviation - (bearing - trials.bearing)
        intent = self.intent(wrap(bearing), wrap(deviation), trials, point)
        assert intent is not None, "a strategy without an intended turn draws for itself"
        return wrap(von_mises.draw(apply_limit(intent, np.radians(point[MAX_TURN])), point[SIGMA_TURN], rng))

    def __repr__(self) -> str:
        return f"<Strategy {self.name}>"
