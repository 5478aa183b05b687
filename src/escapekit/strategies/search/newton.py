"""Many small bounded minimisations at once, by Newton's method in a trust region."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from itertools import combinations

import numpy as np

from escapekit.core.arrays import Bools, Floats, Ints
from escapekit.core.compiled import compiled
from escapekit.strategies.search.space import Space

Cost = Callable[[Ints, Floats], Floats]
"""From (which problem, coordinates), one row each, to the cost."""

_PROBE, _SHORT_STEP = 4e-3, 0.15
_FIRST_REACH, _LONGEST_REACH, _SHORTEST_REACH = 0.6, 3.0, 1e-5


@dataclass
class Slopes:
    """The first and second derivatives of each problem's cost, per stride."""

    gradient: Floats
    hessian: Floats


def probe_steps(space: Space, points: Floats) -> Floats:
    """Steps for finite differences, in strides. They lead towards the middle, so none leaves the bounds."""
    return np.where(points - space.low < space.high - points, _PROBE, -_PROBE)


def probes(space: Space, points: Floats) -> tuple[Floats, Floats]:
    """Where to evaluate to get the slopes, as (point, probe, parameter), and the steps taken."""
    steps = probe_steps(space, points)
    return points[:, None] + _stencil(len(space))[0] * (steps * space.stride_length(points))[:, None], steps


def slopes_from(rises: Floats, steps: Floats) -> Slopes:
    """`rises` is the cost at each probe less the cost at its point."""
    size = steps.shape[1]
    derivatives = rises @ _stencil(size)[1]
    hessian = derivatives[:, size:].reshape(-1, size, size)
    return Slopes(derivatives[:, :size] / steps, hessian / (steps[:, :, None] * steps[:, None]))


def propose(space: Space, points: Floats, slopes: Slopes, reach: Floats) -> tuple[Floats, Floats, Bools]:
    """(the quadratic model's best point within reach, its expected gain, whether the reach held it)."""
    strides, length = space.strides(points), space.stride_length(points)
    lowest, highest = (
        space.from_strides(strides - reach[:, None]),
        space.from_strides(strides + reach[:, None]),
    )
    down, up = np.minimum((lowest - points) / length, 0), np.maximum((highest - points) / length, 0)
    steps = _solve_in_boxes(np.ascontiguousarray(slopes.gradient), slopes.hessian, down, up)
    gain = -np.einsum("pi,pi->p", steps, slopes.gradient + np.einsum("pij,pj->pi", slopes.hessian, steps) / 2)
    held = ((steps <= down) & (lowest > space.low)) | ((steps >= up) & (highest < space.high))
    moved = np.where(steps <= down, lowest, np.where(steps >= up, highest, points + steps * length))
    return moved, gain, np.asarray(held.any(axis=1))


def first_reach(count: int) -> Floats:
    return np.full(count, _FIRST_REACH)


def minimise(
    cost: Cost,
    space: Space,
    problems: Ints,
    starts: Floats,
    tolerance: Floats | float,
    known: tuple[Floats, Slopes] | None = None,
    most_steps: int = 80,
    derivatives: Callable[[Ints, Floats], Slopes] | None = None,
) -> tuple[Floats, Floats]:
    """(coordinates, cost) of the minimum below each start. `known` has the starts' costs and slopes."""
    count, size = starts.shape
    points, reach = starts.copy(), first_reach(count)
    costs, slopes = known or (
        cost(problems, points),
        Slopes(np.empty((count, size)), np.empty((count, size, size))),
    )
    active, stale = np.arange(count), np.full(count, known is None)
    tolerances = np.broadcast_to(tolerance, count)

    def by_differences(rows: Ints, at: Floats) -> Slopes:
        around, steps = probes(space, at)
        probed = cost(np.repeat(problems[rows], around.shape[1]), around.reshape(-1, size))
        return slopes_from(probed.reshape(len(rows), -1) - costs[rows, None], steps)

    for _ in range(most_steps):
        tolerance = tolerances[active]
        if not len(active):
            break
        if len(moved := active[stale[active]]):
            fresh = (derivatives or by_differences)(moved, points[moved])
            slopes.gradient[moved], slopes.hessian[moved] = fresh.gradient, fresh.hessian
        local = Slopes(slopes.gradient[active], slopes.hessian[active])
        trial, expected, held = propose(space, points[active], local, reach[active])
        trial_costs = cost(problems[active], trial)
        gain = costs[active] - trial_costs
        stale[active] = better = gain > 0
        taken = np.abs(space.strides(trial) - space.strides(points[active])).max(axis=1)
        points[active[better]], costs[active[better]] = trial[better], trial_costs[better]
        trusted = gain > 0.6 * expected
        reach[active] = np.where(
            better,
            np.minimum(
                reach[active] * np.where(trusted, 2, np.where(gain > 0.2 * expected, 1, 0.5)), _LONGEST_REACH
            ),
            np.minimum(reach[active], taken) / 4,
        )
        # A short step that gains just what the model foretold has landed on the minimum.
        arrived = (
            ~held
            & (taken < _SHORT_STEP)
            & (expected < 100 * tolerance)
            & (np.abs(gain - expected) < tolerance)
        )
        flat = (expected < tolerance) & ~(better & held) | (expected < tolerance / 100)
        active = active[~(arrived | flat | (reach[active] < _SHORTEST_REACH))]
    return points, costs


@cache
def _stencil(size: int) -> tuple[Floats, Floats]:
    """The probes' offsets, and the matrix from their rises to the gradient and the flattened Hessian."""
    axes = np.eye(size)
    offsets = np.array([*axes, *2 * axes, *(one + other for one, other in combinations(axes, 2))])
    design = np.hstack([offsets, (offsets[:, :, None] * offsets[:, None]).reshape(len(offsets), -1) / 2])
    return offsets, np.linalg.pinv(design).T


@compiled
def _solve_in_boxes(gradient: Floats, hessian: Floats, down: Floats, up: Floats) -> Floats:
    """Follow Newton's direction to the first wall, pin that parameter there, and go on with the others."""
    count, size = gradient.shape
    steps = np.zeros((count, size))
    for point in range(count):
        step, slope, free = steps[point], np.empty(size), np.empty(size, np.bool_)
        for i in range(size):
            free[i] = (down[point, i] < -1e-9) if gradient[point, i] > 0 else (up[point, i] > 1e-9)
        for _ in range(size):
            for i in range(size):
                slope[i] = gradient[point, i]
                for j in range(size):
                    slope[i] += hessian[point, i, j] * step[j]
            direction = _newton_direction(hessian[point], slope, free)
            length, wall, wall_at = 1.0, -1, 0.0
            for i in range(size):
                edge = up[point, i] if direction[i] > 0 else down[point, i]
                if direction[i] != 0 and (edge - step[i]) / direction[i] < length:
                    length, wall, wall_at = (edge - step[i]) / direction[i], i, edge
            for i in range(size):
                step[i] += length * direction[i]
            if wall < 0:
                break
            step[wall], free[wall] = wall_at, False
    return steps


@compiled
def _newton_direction(hessian: Floats, slope: Floats, free: Bools) -> Floats:
    """Gaussian elimination, largest pivot first. Where the cost curves down, the direction is very long."""
    size = len(slope)
    matrix, right, waiting = hessian.copy(), slope.copy(), free.copy()
    order, count = np.empty(size, np.int64), 0
    for _ in range(size):
        pivot = -1
        for i in range(size):
            if waiting[i] and (pivot < 0 or matrix[i, i] > matrix[pivot, pivot]):
                pivot = i
        if pivot < 0:
            break
        waiting[pivot], order[count], count = False, pivot, count + 1
        convex = matrix[pivot, pivot] > 1e-12
        if not convex:
            # The nudge moves off a saddle, where the slope is exactly nothing.
            matrix[pivot, pivot], right[pivot] = (
                1e-12,
                right[pivot] + (1e-10 if matrix[pivot, pivot] < -1e-6 else 0.0),
            )
        for i in range(size):
            if waiting[i]:
                factor = matrix[i, pivot] / matrix[pivot, pivot] if convex else 0.0
                matrix[pivot, i] = matrix[pivot, i] if convex else 0.0
                right[i] -= factor * right[pivot]
                for j in range(size):
                    if waiting[j]:
                        matrix[i, j] -= factor * matrix[j, pivot]
    direction = np.zeros(size)
    for place in range(count - 1, -1, -1):
        pivot, total = order[place], 0.0
        for later in range(place + 1, count):
            total += matrix[pivot, order[later]] * direction[order[later]]
        direction[pivot] = -(right[pivot] + total) / matrix[pivot, pivot]
    return direction
