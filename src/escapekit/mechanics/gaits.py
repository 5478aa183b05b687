"""The paper's gaits (SI Eq. 59–60), as the bends of head and tail at each phase of a cycle."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from escapekit.core.angles import TAU
from escapekit.core.arrays import Floats

Gait = Callable[[Floats], Floats]
"""From times of any shape to the bends (α₁, α₂), shaped (2, …)."""

# The turning and swimming circles cross where this much of the turn is done, and this much of a swim cycle.
_SWITCH, _JOIN = 5 / 6, 1 / 6


def bends(c_shape: Floats, s_shape: Floats) -> Floats:
    """The two bends, from coordinates along the diagonals α₁ = α₂ (a C) and α₁ = −α₂ (an S)."""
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
    shape: Gait
    """Of time in periods, for an amplitude of one radian."""
    description: str
    usual_cycles: int
    lead_in: float = 0.0
    """Periods that pass before the repeated cycle starts."""


GAITS = {
    "turn": NamedGait(_turn, "the circular turning gait", 1),
    "swim": NamedGait(_swim, "the circular swimming gait", 3),
    "turn-then-swim": NamedGait(_turn_then_swim, "5/6 of a turn and then the swimming gait", 2, _SWITCH),
}
