"""The tank: a circle or a rectangle about the origin. An agent that meets a wall bounces off it.

For a wall with outward normal n, an agent that ends its step a depth δ beyond it is mirrored:

    position ← position − 2δ·n        direction ← direction − 2(direction · n)·n

Fahimipour et al. (2023) have no walls, and by default neither do we.
"""

import math
from typing import NamedTuple

from escapekit.cascades.parameters import Parameters
from escapekit.core.arrays import Floats, Ints
from escapekit.core.compiled import compiled, compiled_inline


class Walls(NamedTuple):
    """Distances from the centre, in metres. Infinity stands for no wall."""

    radius: float
    half_length: float
    half_width: float


def walls_of(p: Parameters) -> Walls:
    """The walls that the parameters ask for."""
    return Walls(*(size / 2 or math.inf for size in (p.tank_diameter_m, p.tank_length_m, p.tank_width_m)))


@compiled_inline
def inside(walls: Walls, x: float, y: float) -> bool:
    """Whether a point is in the tank."""
    return x * x + y * y <= walls.radius**2 and abs(x) <= walls.half_length and abs(y) <= walls.half_width


@compiled
def bounce(walls: Walls, runs: Ints, position: Floats, heading: Floats) -> None:
    """Mirror every agent that has crossed a wall. A step longer than the tank ends at the far wall."""
    for run in runs:
        for agent in range(heading.shape[1]):
            x = position[0, run, agent]
            y = position[1, run, agent]
            if inside(walls, x, y):
                continue
            if abs(x) > walls.half_length:
                x = math.copysign(1, x) * _mirrored(abs(x), walls.half_length)
                heading[run, agent] = math.pi - heading[run, agent]
            if abs(y) > walls.half_width:
                y = math.copysign(1, y) * _mirrored(abs(y), walls.half_width)
                heading[run, agent] = -heading[run, agent]
            distance = math.hypot(x, y)
            if distance > walls.radius:
                heading[run, agent] = math.pi + 2 * math.atan2(y, x) - heading[run, agent]
                x *= _mirrored(distance, walls.radius) / distance
                y *= _mirrored(distance, walls.radius) / distance
            position[0, run, agent] = x
            position[1, run, agent] = y


@compiled_inline
def _mirrored(distance: float, wall: float) -> float:
    """A distance beyond the wall as the same distance inside it, but no farther than the opposite wall."""
    return max(2 * wall - distance, -wall)
