"""How agents move in one step: foraging, fleeing from the fuller side, or pursuing a target."""

import math
from typing import NamedTuple

from escapekit.cascades.parameters import Parameters
from escapekit.cascades.randomness import STRIDE, TURN, Keys, normal, stream, uniform
from escapekit.cascades.sight import Views
from escapekit.core.arrays import Floats, Ints
from escapekit.core.compiled import compiled
from escapekit.core.fast_trig import arctan2, sin_cos


class Gait(NamedTuple):
    """Lengths and turns per step."""

    forage_stride: float
    forage_turn: float
    flee_stride: float
    flee_turn: float
    avoidance: float
    pursuit: float


def gait_of(p: Parameters) -> Gait:
    """Random turns add in variance and steering in sum, so paths keep their shape when the step changes."""
    return Gait(
        p.forage_speed_m_s * p.step_s,
        p.forage_turn_rad * math.sqrt(p.pace),
        p.flee_speed_m_s * p.step_s,
        p.flee_turn_rad * math.sqrt(p.pace),
        p.avoidance_rad_per_deg * p.pace,
        1 - (1 - p.pursuit_share) ** p.pace,
    )


@compiled
def move(
    step: int,
    runs: Ints,
    keys: Keys,
    gait: Gait,
    flees_until: Ints,
    chase: Ints,
    views: Views,
    heading: Floats,
    position: Floats,
    after: Floats,
) -> None:
    """Turn, and write the next positions to `after`. `chase` is (run, [pursuer, target]), or −1 for none."""
    agents = heading.shape[1]
    for run in runs:
        x, y, facing, until = position[0, run], position[1, run], heading[run], flees_until[run]
        pursuer, target, first = chase[run, 0], chase[run, 1], run * agents
        for agent in range(agents):
            if step >= until[agent]:
                continue
            sine, cosine = sin_cos(facing[agent])
            if agent == pursuer:
                dx, dy = x[target] - x[agent], y[target] - y[agent]
                facing[agent] += gait.pursuit * arctan2(cosine * dy - sine * dx, cosine * dx + sine * dy)
                continue
            left_less_right = 0.0
            for place in range(views.spans[first + agent, 0], views.spans[first + agent, 1]):
                other = views.neighbour[place] - first
                on_left = cosine * (y[other] - y[agent]) > sine * (x[other] - x[agent])
                left_less_right += views.size[place] if on_left else -views.size[place]
            facing[agent] -= gait.avoidance * left_less_right
        turns, strides = stream(keys[run], step, TURN), stream(keys[run], step, STRIDE)
        for agent in range(agents):
            spread = gait.flee_turn if step < until[agent] else gait.forage_turn
            facing[agent] += normal(turns, agent) * (0.0 if agent == pursuer else spread)
        next_x, next_y = after[0, run], after[1, run]
        for agent in range(agents):
            wander = gait.forage_stride * uniform(strides, agent)
            stride = gait.flee_stride if step < until[agent] else wander
            sine, cosine = sin_cos(facing[agent])
            next_x[agent], next_y[agent] = x[agent] + stride * cosine, y[agent] + stride * sine
