"""How agents move in one step: foraging, fleeing from the fuller side, or pursuing a target.

    foraging    turn ~ N(0, σ_forage)                             advance ~ U(0, v_forage·Δt)
    fleeing     turn ~ N(−a·(ΣS_left − ΣS_right), σ_flee)         advance = v_flee·Δt
    pursuing    turn = share · (bearing of the target)            advance = v_flee·Δt

S is the size of a visible neighbour, and turns are positive to the left (Fahimipour et al. 2023, SI,
Table S3).
"""

import math
from typing import NamedTuple

from escapekit.cascades.parameters import Parameters
from escapekit.cascades.randomness import STRIDE, TURN, Keys, normal, stream, uniform
from escapekit.cascades.sight import Views
from escapekit.core.arrays import Floats, Ints
from escapekit.core.compiled import compiled
from escapekit.core.fast_trig import arctan2, sin_cos


class Strides(NamedTuple):
    """Lengths and turns per step."""

    forage_stride: float
    forage_turn: float
    flee_stride: float
    flee_turn: float
    avoidance: float
    pursuit: float


def strides_of(p: Parameters) -> Strides:
    """Random turns add in variance and steering in sum, so paths keep their shape when the step changes."""
    return Strides(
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
    per_step: Strides,
    flees_until: Ints,
    chase: Ints,
    views: Views,
    heading: Floats,
    position: Floats,
    after: Floats,
) -> None:
    """Turn every agent of these runs, and find where it goes.

    Args:
        step: The number of this step, which selects its random draws.
        runs: The runs that have not ended.
        keys: The key of each run's random draws.
        per_step: The lengths and turns of one step.
        flees_until: An agent flees in the steps before its entry here.
        chase: The pursuer and the target of each run, or −1 for none.
        views: What the agents see. Every fleeing agent must have looked.
        heading: Is changed in place.
        position: Shaped (x or y, run, agent).
        after: Is filled with the next positions.
    """
    agents = heading.shape[1]
    for run in runs:
        x = position[0, run]
        y = position[1, run]
        facing = heading[run]
        until = flees_until[run]
        pursuer = chase[run, 0]
        target = chase[run, 1]
        first = run * agents
        # Steering is a loop of its own, so that the two below have no branches and vectorise.
        for agent in range(agents):
            if step >= until[agent]:
                continue
            sine, cosine = sin_cos(facing[agent])
            if agent == pursuer:
                dx = x[target] - x[agent]
                dy = y[target] - y[agent]
                facing[agent] += per_step.pursuit * arctan2(cosine * dy - sine * dx, cosine * dx + sine * dy)
                continue
            left_less_right = 0.0
            for entry in range(views.spans[first + agent, 0], views.spans[first + agent, 1]):
                other = views.neighbour[entry] - first
                # The sign of the cross product of the heading and the line to the neighbour.
                on_left = cosine * (y[other] - y[agent]) > sine * (x[other] - x[agent])
                left_less_right += views.size[entry] if on_left else -views.size[entry]
            facing[agent] -= per_step.avoidance * left_less_right
        turns = stream(keys[run], step, TURN)
        strides = stream(keys[run], step, STRIDE)
        for agent in range(agents):
            spread = per_step.flee_turn if step < until[agent] else per_step.forage_turn
            facing[agent] += normal(turns, agent) * (0.0 if agent == pursuer else spread)
        next_x = after[0, run]
        next_y = after[1, run]
        for agent in range(agents):
            wander = per_step.forage_stride * uniform(strides, agent)
            stride = per_step.flee_stride if step < until[agent] else wander
            sine, cosine = sin_cos(facing[agent])
            next_x[agent] = x[agent] + stride * cosine
            next_y[agent] = y[agent] + stride * sine
