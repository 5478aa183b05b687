"""The charge experiment: one agent charges its nearest neighbour, and the alarm may spread."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from escapekit.cascades.neighbours import Indices
from escapekit.cascades.randomness import DECISION, Keys, stream, uniform
from escapekit.cascades.sight import Views
from escapekit.cascades.world import Condition, World, fleeing_seen, responds
from escapekit.core.arrays import Bools, Floats, Ints
from escapekit.core.compiled import compiled


class Charges(NamedTuple):
    """What happened, by run and then by (run, agent). The degrees are those at the start of the charge."""

    steps: Ints
    aggressor: Ints
    target: Ints
    completed: Bools
    fled: Bools
    member: Bools
    """Belongs to the cascade: the aggressor, a target that fled, or one that fled on seeing a member flee."""
    exposed: Bools
    degree: Ints
    weighted_degree: Floats


class _Timing(NamedTuple):
    """In steps, but for the distance of contact."""

    start: int
    charge: int
    flight: int
    refractory: int
    quiet: int
    earliest_end: int
    latest_end: int
    contact: float


Watcher = Callable[[int, World, Charges], None]
"""Is called in every step, once the agents have decided and before they move."""


def simulate_charges(
    condition: Condition, seed: int, first: int, count: int, watcher: Watcher | None = None
) -> Charges:
    """Runs `first` to `first + count`. Unless there is a watcher, agents look only when it can matter."""
    world, timing, rule = World(condition, seed, first, count), _timing(condition), condition.rule
    shape = world.heading.shape
    by_run = np.zeros(count, np.int64), world.chosen, np.zeros(count, np.int64), np.zeros(count, bool)
    flags = np.zeros(shape, bool), np.zeros(shape, bool), np.zeros(shape, bool)
    charges = Charges(*by_run, *flags, np.zeros(shape, np.int64), np.zeros(shape))
    first_look = timing.start - rule.history(condition.parameters)
    step = 0
    while len(world.running):
        if step >= first_look or watcher:
            near = world.near_flight(step)
            everyone = not rule.contagious or step == timing.start or watcher is not None
            viewers = _viewers(world.running, condition.agents, near, everyone)
            views = world.look(viewers)
            alarms = fleeing_seen(step, viewers, views, near, world.flees_until)
            logits = world.decide(step, viewers, views, alarms)
        if step == timing.start:
            _begin(timing, world.position, views, world.flees_until, world.chase, charges)
        if step >= timing.start:
            _respond(step, timing, world.keys, viewers, views, alarms, logits, world.flees_until, charges)
            world.running = _advance(
                step, timing, world.running, world.position, world.flees_until, world.chase, charges
            )
        if watcher:
            watcher(step, world, charges)
        world.move(step)
        step += 1
    return charges


def _timing(condition: Condition) -> _Timing:
    p, start = condition.parameters, condition.first_decision
    spells = p.steps(p.charge_s), p.steps(p.flight_s), p.steps(p.refractory_s), p.steps(p.quiet_s)
    return _Timing(start, *spells, start + p.steps(p.shortest_s), condition.last_step, p.contact_m)


@compiled
def _viewers(runs: Ints, agents: int, near: Bools, everyone: bool) -> Indices:
    viewers, count = np.empty(len(runs) * agents + 1, np.uint32), np.uint64(0)
    for run in runs:
        for agent in range(np.uint32(run * agents), np.uint32((run + 1) * agents)):
            viewers[count] = agent
            count += np.uint64(everyone | near[agent])
    return viewers[:count]


@compiled
def _begin(
    timing: _Timing, position: Floats, views: Views, flees_until: Ints, chase: Ints, charges: Charges
) -> None:
    runs, agents = flees_until.shape
    for run in range(runs):
        x, y, aggressor, least = position[0, run], position[1, run], charges.aggressor[run], np.inf
        for agent in range(agents):
            first, stop = views.spans[run * agents + agent, 0], views.spans[run * agents + agent, 1]
            charges.degree[run, agent] = stop - first
            for entry in range(first, stop):
                charges.weighted_degree[run, agent] += views.size[entry]
            apart = (x[agent] - x[aggressor]) ** 2 + (y[agent] - y[aggressor]) ** 2
            if agent != aggressor and apart < least:
                charges.target[run], least = agent, apart
        chase[run, 0], chase[run, 1] = aggressor, charges.target[run]
        flees_until[run, aggressor], charges.member[run, aggressor] = timing.start + timing.charge, True


@compiled
def _respond(
    step: int,
    timing: _Timing,
    keys: Keys,
    viewers: Indices,
    views: Views,
    alarms: Ints,
    logits: Floats,
    flees_until: Ints,
    charges: Charges,
) -> None:
    agents, until, member = flees_until.shape[1], flees_until.ravel(), charges.member.ravel()
    exposed, starters = charges.exposed.ravel(), []
    run, first, luck = 0, 0, stream(keys[0], step, DECISION)
    for row in range(len(viewers)):
        agent = viewers[row]
        if agent >= first + agents:
            run = agent // agents
            first, luck = run * agents, stream(keys[run], step, DECISION)
        exposed[agent] |= alarms[row] > 0
        if step >= until[agent] + timing.refractory and responds(logits[row], uniform(luck, agent - first)):
            joins = agent - first == charges.target[run]
            for entry in range(views.offsets[row], views.offsets[row + 1] if alarms[row] else 0):
                joins |= member[views.neighbour[entry]] and step <= until[views.neighbour[entry]]
            starters.append((run, agent - first, joins))
    # Only now, so that all have decided on the states of the step before.
    for run, own, joins in starters:
        flees_until[run, own], charges.fled[run, own] = step + timing.flight, True
        charges.member[run, own] |= joins


@compiled
def _advance(
    step: int, timing: _Timing, runs: Ints, position: Floats, flees_until: Ints, chase: Ints, charges: Charges
) -> Ints:
    """End the charges that have lapsed or arrived, and return the runs that go on."""
    remaining, count = np.empty(len(runs), np.int64), 0
    for run in runs:
        x, y, pursuer, target = position[0, run], position[1, run], chase[run, 0], chase[run, 1]
        if step >= timing.start + timing.charge:
            chase[run, 0] = -1
        elif (
            pursuer >= 0
            and (x[pursuer] - x[target]) ** 2 + (y[pursuer] - y[target]) ** 2 <= timing.contact**2
        ):
            chase[run, 0], flees_until[run, pursuer], charges.completed[run] = -1, step, True
        charges.steps[run], calm_from = step, timing.earliest_end
        for agent in range(len(x)):
            calm_from = max(calm_from, flees_until[run, agent] + timing.quiet)
        if step < min(calm_from, timing.latest_end):
            remaining[count] = run
            count += 1
    return remaining[:count]
