"""Descent on the exact likelihood, for many weightings of the same observations at once.

A *sample* is one weighting: the data, a resample or a fold. An *anchor* is a point from which many samples
start. The log densities there are computed once, and each sample's cost is only a weighted sum of them.
Elsewhere each sample needs densities of its own, which is what makes a descent slow.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray

from escapekit.core.arrays import Floats, Ints, evenly_spaced
from escapekit.core.parallel import blocks
from escapekit.strategies.search import newton, surface
from escapekit.strategies.search.likelihood import Likelihood, Samples, Weights, shared_log_density
from escapekit.strategies.search.space import Space


@dataclass(frozen=True)
class FirstSteps:
    """What each sample's first Newton step from each anchor needs. The arrays begin (sample, anchor)."""

    space: Space
    anchors: Floats
    costs: Floats
    gradient: Floats
    hessian: Floats

    def propose(
        self, rows: Ints | slice = slice(None), radius: float = newton.FIRST_RADIUS
    ) -> tuple[Floats, Floats]:
        """Where the steps of these samples land, and the cost there by the quadratic model."""
        size = len(self.space)
        costs = self.costs[rows]
        local = newton.Derivatives(
            self.gradient[rows].reshape(-1, size), self.hessian[rows].reshape(-1, size, size)
        )
        starts = np.tile(self.anchors, (len(costs), 1))
        landings, gain, _ = newton.propose(self.space, starts, local, np.full(len(starts), radius))
        return landings.reshape(*costs.shape, size), costs - gain.reshape(costs.shape)

    def best_within(self, rows: Ints, radius: float) -> tuple[Floats, Floats]:
        """(landing, expected cost) of the most promising step of each of these samples."""
        landings, expected = self.propose(rows, radius)
        best = surface.lowest_of_each(rows.repeat(len(self.anchors)), expected.ravel())
        return landings.reshape(-1, len(self.space))[best], expected.ravel()[best]


class Descent:
    """The best point found so far for each weighting of one set of observations."""

    def __init__(
        self, likelihood: Likelihood, space: Space, members: Ints, counts: Weights, samples: Samples
    ) -> None:
        self.likelihood = likelihood
        self.space = space
        self.members = members
        self.counts = counts
        self.samples = samples
        self.cost = partial(samples.costs, likelihood)
        self.everyone = np.arange(len(counts))
        self.points = np.zeros((len(counts), len(self.space)))
        self.costs = np.full(len(counts), np.inf)
        # Per observation, and at most 0.02 in the total NLL.
        self.tolerance = min(3e-6, 0.02 / len(members))

    def coarse(self) -> "Descent":
        """A fresh descent in the part of the space that is quick to evaluate."""
        return Descent(self.likelihood, self.space.coarse(), self.members, self.counts, self.samples)

    def of_part(self, sample: int, most: int) -> "Descent":
        """A fresh descent of one sample, on at most so many of its observations."""
        used = np.flatnonzero(self.counts[sample])
        used = used[evenly_spaced(len(used), most)]
        members = self.members[used]
        counts = self.counts[sample, used][None]
        return Descent(self.likelihood, self.space, members, counts, Samples.from_counts(members, counts))

    def offer(self, samples: Ints, points: Floats, costs: Floats) -> None:
        """Keep each of these points that beats the best of its sample so far."""
        best = surface.lowest_of_each(samples, costs)
        best = best[costs[best] < self.costs[samples[best]]]
        self.points[samples[best]] = points[best]
        self.costs[samples[best]] = costs[best]

    def descend(
        self,
        samples: Ints,
        starts: Floats,
        tolerance: float | None = None,
        known: tuple[Floats, newton.Derivatives] | None = None,
    ) -> tuple[Floats, Floats]:
        """Follow each start down, and keep what is better."""
        points, costs = newton.minimise(
            self.cost, self.space, samples, starts, tolerance or self.tolerance, known
        )
        self.offer(samples, points, costs)
        return points, costs

    def canonical(self, points: Floats) -> Floats:
        """The points in their one usual form, so that two which predict alike also lie together."""
        values = self.space.values(points).reshape(-1, len(self.space))
        return self.space.coordinates(self.likelihood.canonical(values)).reshape(points.shape)

    def shared_costs(self, points: Floats, slack: float = 0.0) -> Floats:
        """Every sample's cost at every point, for the price of one sample: (sample, point)."""
        logs = shared_log_density(self.likelihood, points, self.members, slack)
        return np.vstack([mean_costs(self.counts[part], logs) for part in blocks(len(self.counts), 50)])

    def first_steps(self, samples: Ints, anchors: Floats, slack: float = 0.0) -> FirstSteps:
        """Derivatives at shared points cost one sample's price, so these steps are all but free."""
        around, steps = newton.probes(self.space, anchors)
        probed = np.concatenate([anchors[:, None], around], axis=1).reshape(-1, len(self.space))
        shared = self.shared_costs(probed, slack)[samples].reshape(len(samples) * len(anchors), -1)
        costs = shared[:, 0]
        local = newton.derivatives_from(shared[:, 1:] - costs[:, None], np.tile(steps, (len(samples), 1)))
        arrays = (
            each.reshape(len(samples), len(anchors), *each.shape[1:])
            for each in (costs, local.gradient, local.hessian)
        )
        return FirstSteps(self.space, anchors, *arrays)


def mean_costs(counts: Weights, logs: NDArray[np.floating]) -> NDArray[np.floating]:
    """−Σ count · log / Σ count, for each row of `counts` and each row of `logs`."""
    shares = counts.astype(logs.dtype)
    return np.asarray((shares / -shares.sum(axis=1, keepdims=True)) @ logs.T)
