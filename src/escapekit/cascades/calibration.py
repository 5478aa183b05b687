"""Which points of a grid fit observed response probabilities, given the noise of simulating and observing."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from escapekit.cascades.rules import Rule
from escapekit.core.arrays import Bools, Floats, Ints
from escapekit.core.errors import InputError
from escapekit.inference.intervals import bootstrap_interval
from escapekit.inference.resampling import bootstrap_counts

BLOCKS = 100
_RESAMPLES = 1000


@dataclass(frozen=True)
class Observed:
    """One entry per row of the user's table."""

    density: Floats
    agents: Ints
    probability: Floats
    events: Floats | None
    """How many events each probability is the mean of, if that is known."""


class Responses:
    """Sums of each run's n_fled/(N − 1) by (grid point, observation, block of runs).

    Run r is in block r mod 100 at every point, so resampling blocks keeps the points' common random numbers.
    """

    def __init__(self, points: int, observations: int, runs: int) -> None:
        self.counts, self.sums, self.squares = np.zeros((3, points, observations, min(runs, BLOCKS)))

    def add(self, point: int, observation: int, runs: Ints, responses: Floats) -> None:
        for totals, power in ((self.counts, 0), (self.sums, 1), (self.squares, 2)):
            np.add.at(totals[point, observation], runs % BLOCKS, responses**power)


@dataclass(frozen=True)
class Surface:
    """Arrays are by grid point, and then by observation. NaN marks a point that had no run to count."""

    simulated: Floats
    simulated_low: Floats
    simulated_high: Floats
    rmse: Floats
    best: int
    as_good: Bools
    """The point fits at least as well as the best in over 2.5% of resamples."""


def rmse_surface(responses: Responses, observed: Observed, rng: np.random.Generator) -> Surface:
    """At least one point must have runs for every observation."""
    weights = bootstrap_counts(np.arange(responses.sums.shape[2]), _RESAMPLES, rng).T
    with np.errstate(divide="ignore", invalid="ignore"):
        counts = responses.counts.sum(axis=2)
        simulated = responses.sums.sum(axis=2) / counts
        rmse = np.sqrt(((simulated - observed.probability) ** 2).mean(axis=1))
        best = int(np.nanargmin(rmse))
        target = observed.probability[:, None]
        if observed.events is not None:
            # Real events are taken to vary as much as the best point's runs do.
            variance = np.maximum(
                responses.squares[best].sum(axis=1) / counts[best] - simulated[best] ** 2, 0
            )
            target = target + np.sqrt(variance / observed.events)[:, None] * rng.normal(
                size=(len(target), _RESAMPLES)
            )
        errors, bounds = np.empty((len(rmse), _RESAMPLES)), np.empty((2, *simulated.shape))
        for point, (sums, runs) in enumerate(zip(responses.sums, responses.counts, strict=True)):
            draws = (sums @ weights) / (runs @ weights)
            errors[point] = ((draws - target) ** 2).mean(axis=0)
            bounds[:, point] = bootstrap_interval(
                np.where(np.isnan(draws), simulated[point, :, None], draws), len(weights)
            )
    # A resample that lacks runs cannot tell two points apart.
    as_good = (~(errors > errors[best])).mean(axis=1) > 0.025
    return Surface(simulated, bounds[0], bounds[1], rmse, best, as_good & ~np.isnan(rmse))


def default_grid(rule: Rule) -> dict[str, list[float]]:
    """Values round a contagion rule's first parameter, or round another's intercept and first gain."""
    free = dict(list(rule.values.items())[: 1 if rule.contagious else 2])
    if not free or any(math.isnan(value) for value in free.values()):
        raise InputError(f"The rule '{rule.name}' has no values to start from. Give the grid to search.")
    grid = {}
    for name, value in free.items():
        if rule.contagious:
            values = np.minimum(value * 2 ** np.linspace(-2, 2, 17), 1 if value <= 1 else np.inf)
        else:
            values = value + np.linspace(-3, 3, 7) * (1 if name == "intercept" else 0.04 * value)
        grid[name] = [float(f"{each:.4g}") for each in values]
    return grid


def on_edge(point: Mapping[str, float], axes: Mapping[str, Sequence[float]]) -> list[str]:
    return [
        name for name, values in axes.items() if len(values) > 1 and point[name] in (values[0], values[-1])
    ]
