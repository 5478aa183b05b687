"""Many small bounded minimisations at once, by Newton's method in a trust region.

Each step s minimises the quadratic model of the cost within a box,

    m(s) = gᵀs + ½ sᵀHs,        |sᵢ| ≤ the trust radius, and within the bounds

The radius doubles after a step that gains most of what m expected, and shrinks after a poor one (Nocedal and
Wright 2006, chapter 4). All problems advance together, so that each evaluation of the cost is one large call.
"""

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

# All of these are in strides: see `Space`. The first is the step of the finite differences.
_PROBE = 4e-3
_SHORT_STEP = 0.15
FIRST_RADIUS = 0.6
"""The trust radius, in strides, with which a descent begins."""
_LARGEST_RADIUS = 3.0
_SMALLEST_RADIUS = 1e-5


@dataclass
class Derivatives:
    """The first and second derivatives of each problem's cost, per stride."""

    gradient: Floats
    hessian: Floats


def probe_steps(space: Space, points: Floats) -> Floats:
    """Steps for finite differences, in strides. They lead towards the middle, so none leaves the bounds."""
    return np.where(points - space.low < space.high - points, _PROBE, -_PROBE)


def probes(space: Space, points: Floats) -> tuple[Floats, Floats]:
    """Where to evaluate to get the derivatives, as (point, probe, parameter), and the steps taken."""
    steps = probe_steps(space, points)
    return points[:, None] + _stencil(len(space))[0] * (steps * space.stride_length(points))[:, None], steps


def derivatives_from(rises: Floats, steps: Floats) -> Derivatives:
    """`rises` is the cost at each probe less the cost at its point."""
    size = steps.shape[1]
    derivatives = rises @ _stencil(size)[1]
    hessian = derivatives[:, size:].reshape(-1, size, size)
    return Derivatives(derivatives[:, :size] / steps, hessian / (steps[:, :, None] * steps[:, None]))


def propose(space: Space, points: Floats, local: Derivatives, radius: Floats) -> tuple[Floats, Floats, Bools]:
    """(the model's best point in the trust region, its expected gain, whether the region held it).

    The `radius` is one for each point, or one for each of its parameters.
    """
    radius = radius if radius.ndim == 2 else radius[:, None]
    strides = space.strides(points)
    length = space.stride_length(points)
    lowest = space.from_strides(strides - radius)
    highest = space.from_strides(strides + radius)
    down = np.minimum((lowest - points) / length, 0)
    up = np.maximum((highest - points) / length, 0)
    steps = _solve_in_boxes(np.ascontiguousarray(local.gradient), local.hessian, down, up)
    gain = -np.einsum("pi,pi->p", steps, local.gradient + np.einsum("pij,pj->pi", local.hessian, steps) / 2)
    held = ((steps <= down) & (lowest > space.low)) | ((steps >= up) & (highest < space.high))
    moved = np.where(steps <= down, lowest, np.where(steps >= up, highest, points + steps * length))
    return moved, gain, np.asarray(held.any(axis=1))


def minimise(
    cost: Cost,
    space: Space,
    problems: Ints,
    starts: Floats,
    tolerance: Floats | float,
    known: tuple[Floats, Derivatives] | None = None,
    most_steps: int = 80,
    derivatives: Callable[[Ints, Floats], Derivatives] | None = None,
) -> tuple[Floats, Floats]:
    """(coordinates, cost) of the minimum below each start.

    Args:
        cost: The cost of each problem at each point.
        space: The bounds and the scale of the steps.
        problems: Which problem each start belongs to.
        starts: Coordinates, one row for each descent.
        tolerance: A descent ends when it expects to gain less than this.
        known: The costs and derivatives at the starts, if they are known.
        most_steps: The most steps of any descent.
        derivatives: From (rows, points) to their derivatives. By default they are finite differences.
    """
    count, size = starts.shape
    points = starts.copy()
    radius = np.full(count, FIRST_RADIUS)
    costs, local = known or (
        cost(problems, points),
        Derivatives(np.empty((count, size)), np.empty((count, size, size))),
    )
    active = np.arange(count)
    # A step that fails leaves its point, and so its derivatives, as they were.
    stale = np.full(count, known is None)
    tolerances = np.broadcast_to(tolerance, count)

    def by_differences(rows: Ints, at: Floats) -> Derivatives:
        around, steps = probes(space, at)
        probed = cost(np.repeat(problems[rows], around.shape[1]), around.reshape(-1, size))
        return derivatives_from(probed.reshape(len(rows), -1) - costs[rows, None], steps)

    for _ in range(most_steps):
        tolerance = tolerances[active]
        if not len(active):
            break
        if len(moved := active[stale[active]]):
            fresh = (derivatives or by_differences)(moved, points[moved])
            local.gradient[moved] = fresh.gradient
            local.hessian[moved] = fresh.hessian
        current = Derivatives(local.gradient[active], local.hessian[active])
        trial, expected, held = propose(space, points[active], current, radius[active])
        trial_costs = cost(problems[active], trial)
        gain = costs[active] - trial_costs
        stale[active] = better = gain > 0
        taken = np.abs(space.strides(trial) - space.strides(points[active])).max(axis=1)
        points[active[better]] = trial[better]
        costs[active[better]] = trial_costs[better]
        trusted = gain > 0.6 * expected
        radius[active] = np.where(
            better,
            np.minimum(
                radius[active] * np.where(trusted, 2, np.where(gain > 0.2 * expected, 1, 0.5)),
                _LARGEST_RADIUS,
            ),
            np.minimum(radius[active], taken) / 4,
        )
        # A short step that gains just what the model foretold has landed on the minimum.
        arrived = (
            ~held
            & (taken < _SHORT_STEP)
            & (expected < 100 * tolerance)
            & (np.abs(gain - expected) < tolerance)
        )
        # A small promise ends the descent, unless it is small only because the trust region held the step.
        flat = (expected < tolerance) & ~(better & held) | (expected < tolerance / 100)
        active = active[~(arrived | flat | (radius[active] < _SMALLEST_RADIUS))]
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
        step = steps[point]
        pull = np.empty(size)
        free = np.empty(size, np.bool_)
        for i in range(size):
            # A parameter that is pressed against its wall from the start does not move.
            free[i] = (down[point, i] < -1e-9) if gradient[point, i] > 0 else (up[point, i] > 1e-9)
        for _ in range(size):
            for i in range(size):
                pull[i] = gradient[point, i]
                for j in range(size):
                    pull[i] += hessian[point, i, j] * step[j]
            direction = _newton_direction(hessian[point], pull, free)
            length = 1.0
            wall = -1
            wall_at = 0.0
            for i in range(size):
                edge = up[point, i] if direction[i] > 0 else down[point, i]
                if direction[i] != 0 and (edge - step[i]) / direction[i] < length:
                    length = (edge - step[i]) / direction[i]
                    wall = i
                    wall_at = edge
            for i in range(size):
                step[i] += length * direction[i]
            if wall < 0:
                break
            step[wall] = wall_at
            free[wall] = False
    return steps


@compiled
def _newton_direction(hessian: Floats, pull: Floats, free: Bools) -> Floats:
    """Gaussian elimination, largest pivot first. Where the cost curves down, the direction is very long."""
    size = len(pull)
    matrix = hessian.copy()
    right = pull.copy()
    waiting = free.copy()
    order = np.empty(size, np.int64)
    count = 0
    for _ in range(size):
        pivot = -1
        for i in range(size):
            if waiting[i] and (pivot < 0 or matrix[i, i] > matrix[pivot, pivot]):
                pivot = i
        if pivot < 0:
            break
        waiting[pivot] = False
        order[count] = pivot
        count += 1
        convex = matrix[pivot, pivot] > 1e-12
        if not convex:
            # The nudge moves off a saddle, where the gradient is exactly zero.
            right[pivot] += 1e-10 if matrix[pivot, pivot] < -1e-6 else 0.0
            matrix[pivot, pivot] = 1e-12
        for i in range(size):
            if waiting[i]:
                factor = matrix[i, pivot] / matrix[pivot, pivot] if convex else 0.0
                matrix[pivot, i] = matrix[pivot, i] if convex else 0.0
                right[i] -= factor * right[pivot]
                for j in range(size):
                    if waiting[j]:
                        matrix[i, j] -= factor * matrix[j, pivot]
    # Back substitution, in the reverse order of the pivots.
    direction = np.zeros(size)
    for rank in range(count - 1, -1, -1):
        pivot = order[rank]
        total = 0.0
        for later in range(rank + 1, count):
            total += matrix[pivot, order[later]] * direction[order[later]]
        direction[pivot] = -(right[pivot] + total) / matrix[pivot, pivot]
    return direction
