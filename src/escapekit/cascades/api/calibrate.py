"""`cascades calibrate`: the values of a rule that give observed response probabilities."""

import itertools
import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Unpack

import numpy as np
import pandas as pd

from escapekit.cascades.api.choosing import Rules
from escapekit.cascades.api.setup import Settings, distinct, set_up
from escapekit.cascades.api.work import ResumableResult, WorkOptions, count_of, working
from escapekit.cascades.calibration import Responses, default_grid, on_edge, rmse_surface
from escapekit.cascades.chunks import ChargeChunk
from escapekit.cascades.read.observed import COLUMNS, observed_of
from escapekit.cascades.read.settings import settings_toml
from escapekit.cascades.report.calibration import (
    calibration_listing,
    calibration_notes,
    calibration_page,
    calibration_verdict,
)
from escapekit.cascades.tally import with_interval
from escapekit.cascades.world import Condition
from escapekit.core.errors import InputError, require_range
from escapekit.core.parallel import random_stream
from escapekit.reporting.page import Listing, Page
from escapekit.reporting.result import Plots
from escapekit.tables.reader import TableSource, read_table
from escapekit.tables.run_folder import Content

_MOST_CELLS = 100_000


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class CalibrationResult(ResumableResult):
    """A rule's fit to observed response probabilities over a grid of its parameters."""

    command = "cascades calibrate"

    best: Mapping[str, float]
    """The values with the least RMSE. Pass them as `parameters` to simulate with them."""
    on_edge: Sequence[str]
    """The parameters whose best value is at an end of the grid."""
    calibration: pd.DataFrame
    """The RMSE of each point, and whether it is `as_good_as_best` within the noise."""
    fitted: pd.DataFrame
    """Each observation, beside what the best point gives."""
    _condition: Condition
    _kept_only: bool

    def summary(self) -> Listing:
        return calibration_listing(self.calibration)

    def _files(self) -> Mapping[str, Content]:
        return {
            "calibration.csv": self.calibration,
            "fitted.csv": self.fitted,
            "best.toml": settings_toml(self._condition.parameters, self._condition.rule),
        }

    def _plots(self) -> Plots:
        from escapekit.cascades.plots import calibration, conventions

        return {
            "rmse": partial(calibration.plot_rmse, self.calibration, list(self.best)),
            "fitted": partial(calibration.plot_fitted, self.fitted),
            "conventions": conventions.plot_conventions,
        }

    def _page(self) -> Page:
        return calibration_page(
            self.calibration, self.fitted, list(self.best), self._condition, self._kept_only
        )


def calibrate_rule(
    observed: TableSource,
    rule: Rules = "rescaling",
    *,
    grid: Mapping[str, Iterable[float]] | None = None,
    runs: int = 400,
    kept_only: bool = False,
    parameters: Settings = None,
    preset: str = "simulator",
    family: str | None = None,
    seed: int = 0,
    **options: Unpack[WorkOptions],
) -> CalibrationResult:
    """Search a grid for the values of a rule that best give observed response probabilities.

    Args:
        observed: A table with `density_per_m2`, `agents` and `response_probability`: the mean share of the
            animals, besides the aggressor, that fled. With `events`, the number behind each mean, the noise
            of the observations counts too in judging which points fit as well as the best.
        rule: One rule, as in `run_cascades`, like every argument not listed here.
        grid: The values to try for one or two of the rule's parameters. By default they lie round the
            present values of the intercept and first gain, or of a contagion rule's first parameter.
        runs: Attempts for each observation at each point. Every point has the same random numbers.
        kept_only: The observations are of charges that were completed and made the target flee, so average
            over kept runs and not over all attempts.
    """
    table = read_table(observed, [*COLUMNS, "events"])
    data, notes = observed_of(table)
    setup = set_up(rule, parameters, preset, family)
    start, world = setup.only("Calibration")
    axes = {
        name: distinct(f"value of {name}", values) for name, values in (grid or default_grid(start)).items()
    }
    require_range("The number of parameters in the grid", len(axes), 1, 2)
    cells = math.prod(map(len, axes.values())) * len(data.density)
    require_range("The number of grid points times observations", cells, 1, _MOST_CELLS)
    runs = count_of("The number of runs", runs, cells)
    require_range("The number of runs", runs, 10)
    points = [dict(zip(axes, values, strict=True)) for values in itertools.product(*axes.values())]
    groups, group_of = np.unique(np.column_stack([data.agents, data.density]), axis=0, return_inverse=True)
    conditions = [
        [
            Condition(rule=each, agents=int(size), density=float(density), parameters=world)
            for size, density in groups
        ]
        for each in map(start.with_values, points)
    ]
    plan = [
        (point, group, ChargeChunk(condition, seed, *batch))
        for point, row in enumerate(conditions)
        for group, condition in enumerate(row)
        for batch in condition.batches(0, runs)
    ]
    responses = Responses(len(points), len(data.density), runs)
    with working(
        [CalibrationResult.command, start, world, list(axes.items()), groups, runs, seed], options
    ) as work:
        outcomes = work.outcomes([chunk for *_, chunk in plan], "Simulating the grid")
        for (point, group, chunk), outcome in zip(plan, outcomes, strict=True):
            counted = np.flatnonzero(outcome["kept"]) if kept_only else np.arange(chunk.count)
            shares = outcome["n_fled"][counted] / (chunk.condition.agents - 1)
            for observation in np.flatnonzero(group_of == group).tolist():
                responses.add(point, observation, chunk.first + counted, shares)
    counts = responses.counts.sum(axis=2).astype(np.int64)
    if not counts.all(axis=1).any():
        raise InputError(
            "No point of the grid had a kept run at every density. Raise --runs, or move the grid."
        )
    surface = rmse_surface(responses, data, random_stream(seed, "calibration"))
    best = surface.best
    calibration = pd.DataFrame(points).assign(
        rmse=surface.rmse,
        best=np.arange(len(points)) == best,
        as_good_as_best=surface.as_good,
        fewest_runs=counts.min(axis=1),
    )
    estimate = surface.simulated[best], surface.simulated_low[best], surface.simulated_high[best]
    fitted = pd.DataFrame(
        {
            "density_per_m2": data.density,
            "agents": data.agents,
            **({} if data.events is None else {"events": data.events}),
            "observed": data.probability,
            **with_interval("simulated", *estimate),
            "runs": counts[best],
        }
    )
    edges = on_edge(points[best], axes)
    return CalibrationResult(
        run=setup.run(seed, [table.path] if table.path else [], grid=axes, runs=runs, kept_only=kept_only),
        verdict=calibration_verdict(calibration, start.name, points[best], edges),
        notes=[*notes, *setup.notes, *calibration_notes(calibration, fitted, list(axes)), *work.notes],
        best=points[best],
        on_edge=edges,
        calibration=calibration,
        fitted=fitted,
        _condition=conditions[best][0],
        _kept_only=kept_only,
        _journal=work.journal,
    )
