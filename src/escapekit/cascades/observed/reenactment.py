"""A fitted rule, simulated from the observed starts: does it give cascades of the observed sizes?

Each run puts the agents where the animals were when one of the real cascades began, and makes the same one
startle. The walls are the circle or the rectangle that most tightly holds all of that recording's tracks.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from escapekit.cascades.chunks import ChargeChunk
from escapekit.cascades.coincidence import blind_runs
from escapekit.cascades.observed.group import Singles, WatchedGroup
from escapekit.cascades.parameters import Parameters
from escapekit.cascades.rules import AgentRule
from escapekit.cascades.world import Condition, Layout
from escapekit.core.arrays import Floats, Ints, evenly_spaced
from escapekit.core.parallel import map_parallel

_MOST_STARTS = 100
_FEWEST_RUNS = 40
_MOST_RUNS = 600
_PAIRS_IN_ALL = 400_000
"""A run costs about as much as it has pairs of agents, so large groups get fewer runs."""


@dataclass(frozen=True, eq=False)
class Reenactment:
    """The simulated cascades."""

    size: Ints
    """The number of agents in each."""
    start: Ints
    """Which observed start each is from. Runs from one start are not independent."""
    blind_size: Ints
    """The same under a blind rule, which shows how much of `size` is coincidence."""


def reenact(
    groups: Sequence[WatchedGroup],
    starts: Ints,
    rule: AgentRule,
    world: Parameters,
    seed: int,
    jobs: int | None,
) -> Reenactment:
    """Simulate equally often from starts that are spread evenly over all the observed ones.

    Args:
        groups: The recordings.
        starts: A row of (group, frame, animal) for each cascade.
        rule: The fitted rule.
        world: Its bodies, speeds and step. The walls are replaced by each recording's own.
        seed: The seed of the runs.
        jobs: The number of threads.
    """
    agents = max(len(group.individuals) for group in groups)
    runs = min(max(_PAIRS_IN_ALL // agents**2, _FEWEST_RUNS), _MOST_RUNS)
    chosen = starts[evenly_spaced(len(starts), min(_MOST_STARTS, runs))]
    repeats = runs // len(chosen)
    tanks = {index: _tank(groups[index], world) for index in set(chosen[:, 0].tolist())}
    conditions = [
        _staged(groups[index], frame, animal, rule, *tanks[index]) for index, frame, animal in chosen
    ]
    # Each start has runs of its own numbers, and so its own random draws.
    chunks = [
        ChargeChunk(condition, seed, index * repeats, repeats) for index, condition in enumerate(conditions)
    ]
    outcomes = map_parallel(ChargeChunk.__call__, chunks, jobs=jobs, label="Simulating the fitted rule")
    flights, decisions = np.sum([outcome["calm"] for outcome in outcomes], axis=0).tolist()
    # One start has too few runs to give a rate, so all share it. The first startle needs no weights.
    blind = [
        blind_runs(condition, flights / max(decisions, 1), condition.last_step, repeats, seed + index, 1).size
        for index, condition in enumerate(conditions)
    ]
    return Reenactment(
        size=np.concatenate([outcome["cascade_size"] for outcome in outcomes]),
        start=np.repeat(np.arange(len(chosen)), repeats),
        blind_size=np.concatenate(blind),
    )


def _in_metres(group: WatchedGroup, positions: Singles, world: Parameters) -> Floats:
    """Distances keep their number of body lengths, so tracks need no scale."""
    return np.asarray(positions, dtype=np.float64) * (world.body_length_m / group.body_length)


def _tank(group: WatchedGroup, world: Parameters) -> tuple[Floats, Parameters]:
    """The centre of the tracks, and the world with walls half a body length outside them."""
    frames = evenly_spaced(len(group.position), 2000)
    points = _in_metres(group, group.position[frames][group.present[frames]], world)
    centre = (points.min(axis=0) + points.max(axis=0)) / 2
    length, width = np.ptp(points, axis=0) + world.body_length_m
    diameter = 2 * np.hypot(*(points - centre).T).max() + world.body_length_m
    circle = replace(world, tank_diameter_m=diameter, tank_length_m=0.0, tank_width_m=0.0)
    rectangle = replace(world, tank_diameter_m=0.0, tank_length_m=length, tank_width_m=width)
    return centre, min(circle, rectangle, key=lambda tank: tank.tank_m2)


def _staged(
    group: WatchedGroup, frame: int, animal: int, rule: AgentRule, centre: Floats, world: Parameters
) -> Condition:
    """The condition in which the animals of one frame are in their places when `animal` startles."""
    present = np.flatnonzero(group.present[frame] | (np.arange(len(group.individuals)) == animal))
    if len(present) < 2:
        present = np.flatnonzero(~np.isnan(group.position[frame, :, 0]))
    condition = Condition(
        rule=rule,
        agents=len(present),
        density=len(present) / world.tank_m2,
        parameters=replace(world, warm_up_s=0.0),
        start="startle",
    )
    heading = group.heading[frame, present].astype(float)
    # A rule with a memory still needs a warm-up, so each agent starts as far back as it will swim in that.
    swum = world.forage_speed_m_s / 2 * condition.first_decision * world.step_s
    position = (_in_metres(group, group.position[frame, present], world) - centre).T - swum * np.array(
        [np.cos(heading), np.sin(heading)]
    )
    layout = Layout(position[:, None], heading[None], np.flatnonzero(present == animal))
    return replace(condition, layouts=layout)
