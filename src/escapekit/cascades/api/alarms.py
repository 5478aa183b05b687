"""`cascades alarms`: one agent's response against the false-alarm rate of its group."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Unpack

import numpy as np
import pandas as pd

from escapekit.cascades.alarms import chance_per_step
from escapekit.cascades.api.choosing import BUILT_IN, Rules
from escapekit.cascades.api.setup import Settings, distinct, set_up
from escapekit.cascades.api.work import ResumableResult, WorkOptions, count_of, working
from escapekit.cascades.chunks import AlarmChunk
from escapekit.cascades.parameters import MOST_STEPS
from escapekit.cascades.report.alarms import alarms_listing, alarms_page, alarms_verdict
from escapekit.cascades.tally import labelled, with_interval
from escapekit.cascades.world import Condition
from escapekit.core.errors import require_range
from escapekit.inference.intervals import wilson
from escapekit.reporting.page import Listing, Page
from escapekit.reporting.result import Plots
from escapekit.tables.run_folder import Content

DEFAULT_RATES = (0, 0.01, 0.03, 0.1, 0.3, 1, 3)
_MOST_RATES = 1000


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class AlarmsResult(ResumableResult):
    """The false-alarm experiment."""

    command = "cascades alarms"

    alarms: pd.DataFrame
    """For each rule, density and rate: the share of focal agents that fled, with its 95% interval."""
    _conditions: Sequence[Condition]

    def summary(self) -> Listing:
        return alarms_listing(self.alarms)

    def _files(self) -> Mapping[str, Content]:
        return {"alarms.csv": self.alarms}

    def _plots(self) -> Plots:
        from escapekit.cascades.plots import alarms, conventions

        return {
            "alarms": partial(alarms.plot_alarms, self.alarms),
            "conventions": conventions.plot_conventions,
        }

    def _page(self) -> Page:
        return alarms_page(self.alarms, self._conditions)


def run_false_alarms(
    rule: Rules = tuple(BUILT_IN),
    *,
    rate_per_s: float | Iterable[float] = DEFAULT_RATES,
    duration_s: float = 2.0,
    agents: int = 100,
    density: float | Iterable[float] = 0.8,
    runs: int = 500,
    parameters: Settings = None,
    preset: str = "simulator",
    family: str | None = None,
    seed: int = 0,
    **options: Unpack[WorkOptions],
) -> AlarmsResult:
    """One focal agent decides by the rule while all others flee at random: how often is it misled?

    Args:
        rule: As in `run_cascades`, like every argument not listed here. By default, all three built-in rules.
        rate_per_s: The rates at which each other agent starts to flee, when it is not fleeing or refractory.
        duration_s: For how long after the warm-up the focal agent is watched.
        runs: Runs for each rule, density and rate.
    """
    setup = set_up(rule, parameters, preset, family)
    conditions, rates = setup.conditions(agents, density), distinct("rate", rate_per_s)
    require_range("The number of rates", len(rates), 1, _MOST_RATES)
    for rate in rates:
        require_range("A false-alarm rate, per second,", rate, 0)
    for _, world in setup.rules:
        require_range("The duration, in seconds,", duration_s, world.step_s, MOST_STEPS * world.step_s)
    runs = count_of("The number of runs", runs, len(conditions) * len(rates))
    plan = [
        ((row, column), AlarmChunk(condition, seed, *batch, rate, duration_s))
        for row, condition in enumerate(conditions)
        for column, rate in enumerate(rates)
        for batch in condition.batches(0, runs, few_look=True)
    ]
    responded = np.zeros((len(conditions), len(rates)), np.int64)
    with working([AlarmsResult.command, conditions, rates, duration_s, runs, seed], options) as work:
        for (cell, _), outcome in zip(
            plan, work.outcomes([chunk for _, chunk in plan], "Simulating"), strict=True
        ):
            responded[cell] += outcome["responded"]
    tables = []
    for condition, counts in zip(conditions, responded, strict=True):
        world = condition.parameters
        columns = {
            "rate_per_s": rates,
            "alarm_probability_per_step": [chance_per_step(rate, world.step_s) for rate in rates],
            "duration_s": world.steps(duration_s) * world.step_s,
            "runs": runs,
            "responded": counts,
            **with_interval("response_probability", *wilson(counts, runs)),
        }
        tables.append(labelled(pd.DataFrame(columns), condition))
    alarms = pd.concat(tables, ignore_index=True)
    densities = sorted({condition.density for condition in conditions})
    return AlarmsResult(
        run=setup.run(
            seed, agents=agents, density=densities, rate_per_s=rates, duration_s=duration_s, runs=runs
        ),
        verdict=alarms_verdict(alarms),
        notes=[*setup.notes, *work.notes],
        alarms=alarms,
        _conditions=conditions,
        _journal=work.journal,
    )
