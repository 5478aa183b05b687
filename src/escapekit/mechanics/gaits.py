"""Gaits: the bends of head and tail over time (Jiao et al. 2023, SI Eq. 59–60).

A gait is a path in shape space, the plane of the two bends. The paper's are circles and ellipses, simplest in
the coordinates u = (α₁ + α₂)/√2, which bends the body into a C, and w = (α₁ − α₂)/√2, which bends it into an
S. At the phase φ:

    turn      u = A (1 − cos φ),   w = A sin φ
    swim      u = A cos φ,         w = −A sin φ
    ellipse   u = A (1 − cos φ),   w = B sin φ
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from escapekit.core.angles import TAU
from escapekit.core.arrays import Floats
from escapekit.core.errors import InputError

Gait = Callable[[Floats], Floats]
"""From times of any shape to the bends (α₁, α₂), shaped (2, …)."""

# The turning and swimming circles cross where this much of the turn is done, and this much of a swim cycle.
_SWITCH = 5 / 6
_JOIN = 1 / 6
_MOST_BEND_DEG = 360


def bends(c_shape: Floats, s_shape: Floats) -> Floats:
    """The two bends, from the coordinates u and w."""
    return np.stack([c_shape + s_shape, c_shape - s_shape]) / math.sqrt(2)


def ellipse(cycles: Floats, major: Floats | float, minor: Floats | float) -> Floats:
    """From straight into a C and back, the head leading. The semi-axes are the paper's A and B."""
    return bends(major * (1 - np.cos(TAU * cycles)), minor * np.sin(TAU * cycles))


def _turn(cycles: Floats) -> Floats:
    return ellipse(cycles, 1.0, 1.0)


def _swim(cycles: Floats) -> Floats:
    return bends(np.cos(TAU * cycles), -np.sin(TAU * cycles))


def _turn_then_swim(cycles: Floats) -> Floats:
    return np.where(cycles < _SWITCH, _turn(cycles), _swim(cycles - _SWITCH + _JOIN))


@dataclass(frozen=True)
class NamedGait:
    """One of the paper's gaits."""

    shape: Gait
    """Of time in periods, for an amplitude of one radian."""
    description: str
    usual_cycles: int
    lead_in: float = 0.0
    """Periods that pass before the repeated cycle starts."""

    def scaled(self, amplitude: float, frequency: float) -> Gait:
        """The gait with the radius A in radians, at so many periods a second."""
        return lambda times: amplitude * self.shape(frequency * times)


GAITS = {
    "turn": NamedGait(_turn, "the circular turning gait", 1),
    "swim": NamedGait(_swim, "the circular swimming gait", 3),
    "turn-then-swim": NamedGait(_turn_then_swim, "5/6 of a turn and then the swimming gait", 2, _SWITCH),
}


def from_function(function: Callable[[float], Sequence[float]]) -> Gait:
    """A user's function from a time to two bends in degrees, as a gait.

    The function is given one time at a time, so that it may use `if` and the `math` module.
    """

    def bends_at(time: float) -> Sequence[float]:
        answer = function(time)
        try:
            head, tail = map(float, answer)
        except (TypeError, ValueError):
            head = tail = math.nan
        if not (abs(head) <= _MOST_BEND_DEG and abs(tail) <= _MOST_BEND_DEG):
            raise InputError(
                f"At {time:.6g} s the gait returned {answer!r}. It must return two numbers: the bends of "
                f"head and tail, in degrees within ±{_MOST_BEND_DEG}."
            )
        return head, tail

    def gait(times: Floats) -> Floats:
        pairs: Floats = np.radians([bends_at(time) for time in times.ravel().tolist()])
        return pairs.T.reshape(2, *times.shape)

    return gait
