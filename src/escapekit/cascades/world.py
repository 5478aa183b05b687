"""Many runs of one condition, stepped together so that Python's share of the time stays small."""

import math
from dataclasses import dataclass

import numpy as np

from escapekit.cascades.eyes import Eyes
from escapekit.cascades.movement import gait_of, move
from escapekit.cascades.neighbours import Indices
from escapekit.cascades.parameters import Parameters
from escapekit.cascades.placement import place
from escapekit.cascades.randomness import CHOSEN, Keys, run_keys, seed_key, stream, uniform
from escapekit.cascades.rules import Rule
from escapekit.cascades.sight import Views
from escapekit.core.arrays import Bools, Ints
from escapekit.core.compiled import compiled, compiled_inline
from escapekit.core.errors import InputError, require_range
from escapekit.core.parallel import blocks

MOST_AGENTS = 1_000_000
NEVER = -(2**40)
_PAIRS_IN_A_BATCH = 200_000


@dataclass(frozen=True, kw_only=True)
class Condition:
    """Everything that decides how a run goes, but for its number and the seed."""

    rule: Rule
    agents: int
    density: float
    parameters: Parameters

    def __post_init__(self) -> None:
        require_range("The number of agents", self.agents, 2, MOST_AGENTS)
        require_range("The density, per square metre,", self.density, 1e-9, 1e12)
        self.rule.prepare()

    @property
    def first_decision(self) -> int:
        """The step after the warm-up, which is stretched if the rule's memory and delay need longer."""
        return max(self.parameters.steps(self.parameters.warm_up_s) + 1, self.rule.history(self.parameters))

    @property
    def last_step(self) -> int:
        """Where a charge is cut off."""
        return self.first_decision + self.parameters.steps(self.parameters.longest_s)

    def batches(self, first: int, stop: int, *, few_look: bool = False) -> list[tuple[int, int]]:
        """(first run, count) of the groups in which to step these runs. Cheaper steps make larger groups."""
        in_range = min(self.agents, 1.5 * self.density * math.pi * self.parameters.range_m**2)
        pairs = _PAIRS_IN_A_BATCH * (3 if few_look or self.rule.contagious else 1)
        size = max(1, min(1024, int(pairs / (self.agents * (in_range + 6)))))
        return [(first + block.start, block.stop - block.start) for block in blocks(stop - first, size)]


class World:
    """The runs from number `first`. Arrays are shaped (run, agent), and positions (x or y, run, agent)."""

    def __init__(self, condition: Condition, seed: int, first: int, count: int) -> None:
        agents, p = condition.agents, condition.parameters
        self.keys = run_keys(seed_key(seed), first, count)
        self.position, self.heading = np.empty((2, count, agents)), np.empty((count, agents))
        founders, side = max(1, round(agents * p.founder_share)), math.sqrt(agents / condition.density)
        if not place(
            self.keys, founders, p.founder_spread * side, p.clump_m, p.spacing_m, self.position, self.heading
        ):
            raise InputError(
                f"{agents:,} agents cannot be placed {p.spacing_m:g} m apart at {condition.density:g} per "
                "m². Lower the density or spacing_m, or raise clump_m."
            )
        self.before = self.position.copy()
        self.flees_until = np.full((count, agents), NEVER)
        """An agent flees in the steps before this one, and is then refractory."""
        self.chosen = _choose(self.keys, agents)
        """The aggressor or the focal agent of each run."""
        self.chase = np.full((count, 2), -1)
        self.running = np.arange(count)
        self.eyes = Eyes(count, agents, p)
        self.decide = condition.rule.start(count * agents, p)
        self._gait = gait_of(p)

    def near_flight(self, step: int) -> Bools:
        """Who fled in the step before, or may see someone who did."""
        self.eyes.refresh(self.position, self.running)
        return _near_flight(step, self.running, self.flees_until, self.eyes.lists, self.eyes.lengths)

    def look(self, viewers: Indices) -> Views:
        """To be called after `near_flight`, with every agent that may flee in this step."""
        return self.eyes.look(viewers, self.position, self.before)

    def move(self, step: int) -> None:
        state = self.flees_until, self.chase, self.eyes.views, self.heading
        move(step, self.running, self.keys, self._gait, *state, self.position, self.before)
        self.position, self.before = self.before, self.position


@compiled
def fleeing_seen(step: int, viewers: Indices, views: Views, near: Bools, flees_until: Ints) -> Ints:
    """How many of each viewer's visible neighbours fled in the step before."""
    counts, until = np.zeros(len(viewers), np.int64), flees_until.ravel()
    for row in range(len(viewers)):
        if near[viewers[row]]:
            for entry in range(views.offsets[row], views.offsets[row + 1]):
                counts[row] += step <= until[views.neighbour[entry]]
    return counts


@compiled_inline
def responds(logit: float, luck: float) -> bool:
    """Whether a uniform draw is below logistic(logit). The first test spares most calls of `exp`."""
    return (logit > -7 or luck < 1e-3) and luck * (1 + math.exp(-logit)) < 1


@compiled
def _choose(keys: Keys, agents: int) -> Ints:
    chosen = np.empty(len(keys), np.int64)
    for run in range(len(keys)):
        chosen[run] = int(uniform(stream(keys[run], 0, CHOSEN), 0) * agents)
    return chosen


@compiled
def _near_flight(step: int, runs: Ints, flees_until: Ints, lists: Indices, lengths: Indices) -> Bools:
    near, agents = np.zeros(flees_until.size, np.bool_), flees_until.shape[1]
    for run in runs:
        for agent in range(agents):
            if step <= flees_until[run, agent]:
                number = run * agents + agent
                near[number] = True
                for slot in range(lengths[number]):
                    near[lists[number, slot]] = True
    return near
