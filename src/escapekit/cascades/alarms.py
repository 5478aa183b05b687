"""The false-alarm experiment: one focal agent decides by the rule, while all others flee at random."""

import math

import numpy as np

from escapekit.cascades.neighbours import Indices
from escapekit.cascades.randomness import DECISION, Keys, stream, uniform
from escapekit.cascades.world import NEVER, Condition, World, fleeing_seen, responds
from escapekit.core.arrays import Bools, Floats, Ints
from escapekit.core.compiled import compiled


def chance_per_step(rate_per_s: float, step_s: float) -> float:
    return -math.expm1(-rate_per_s * step_s)


def simulate_alarms(
    condition: Condition, rate_per_s: float, duration_s: float, seed: int, first: int, count: int
) -> Ints:
    """The step in which the focal agent of each run fled, or −1 if it did not within `duration_s`.

    The alarms go on from the first step, so that the focal agent's memory is of them and not of calm.
    """
    world, p, start = World(condition, seed, first, count), condition.parameters, condition.first_decision
    chance, flight, refractory = (
        chance_per_step(rate_per_s, p.step_s),
        p.steps(p.flight_s),
        p.steps(p.refractory_s),
    )
    fled_at = np.full(count, -1)
    for step in range(start + p.steps(duration_s)):
        world.eyes.refresh(world.position, world.running)
        previous = world.flees_until.copy()
        viewers = _startle(
            step, world.running, world.keys, world.chosen, chance, flight, refractory, world.flees_until
        )
        views, focals = world.look(viewers), viewers[: len(world.running)]
        alarms = fleeing_seen(step, focals, views, np.ones(previous.size, bool), previous)
        logits = world.decide(step, focals, views, alarms)
        if step >= start:
            fled = _focals_respond(step, world.running, world.keys, world.chosen, logits)
            fled_at[world.running[fled]], world.running = step, world.running[~fled]
            if not len(world.running):
                break
        world.move(step)
    return fled_at


@compiled
def _startle(
    step: int,
    runs: Ints,
    keys: Keys,
    focal: Ints,
    chance: float,
    flight: int,
    refractory: int,
    flees_until: Ints,
) -> Indices:
    """Start the false alarms, and return who must look: first the focal agents, then all that flee."""
    agents, count = flees_until.shape[1], np.uint64(len(runs))
    viewers = np.empty(len(runs) * agents + 1, np.uint32)
    for row, run in enumerate(runs):
        until, luck = flees_until[run], stream(keys[run], step, DECISION)
        for agent in range(agents):
            starts = (step >= until[agent] + refractory) & (uniform(luck, agent) < chance)
            until[agent] = step + flight if starts else until[agent]
        viewers[row], until[focal[run]] = run * agents + focal[run], NEVER
        for agent in range(agents):
            viewers[count] = run * agents + agent
            count += np.uint64(step < until[agent])
    return viewers[:count]


@compiled
def _focals_respond(step: int, runs: Ints, keys: Keys, focal: Ints, logits: Floats) -> Bools:
    fled = np.empty(len(runs), np.bool_)
    for row, run in enumerate(runs):
        fled[row] = responds(logits[row], uniform(stream(keys[run], step, DECISION), focal[run]))
    return fled
