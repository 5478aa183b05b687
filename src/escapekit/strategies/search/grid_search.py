"""The global maximum of a likelihood on a grid, for the data and each resample.

1. Points are scattered over the parameters, and the best few that lie apart are followed down by `scoring`.
   The optima that this finds for the data are the *anchors*.
2. The grid is made finer only if the animals are too precise for it.
3. Each resample starts from the anchors. A resample is a vector of weights on the trials, so at a point that
   all resamples share, their gradients are one matrix product, and their first steps are free.
4. The data's own estimates are polished on a more exact likelihood.

Costs are per trial. Amounts in *nats* are differences of the total NLL.
"""

from dataclasses import dataclass

import numpy as np

from escapekit.core.arrays import Bools, Floats, Ints, evenly_spaced
from escapekit.strategies import body
from escapekit.strategies.likelihood.turns import (
    GRIDS,
    ExactLikelihood,
    GridLikelihood,
    is_costly,
    log_densities,
)
from escapekit.strategies.model import Model
from escapekit.strategies.search import newton
from escapekit.strategies.search.descent import mean_costs
from escapekit.strategies.search.exploration import spread
from escapekit.strategies.search.likelihood import Samples, Weights, shared_log_density
from escapekit.strategies.search.scoring import descend, information, observed_information
from escapekit.strategies.search.search import Optima
from escapekit.strategies.search.space import Space
from escapekit.strategies.search.surface import lowest_of_each
from escapekit.strategies.strategy import AimGrid
from escapekit.strategies.trials import Trials
from escapekit.strategies.varying import without_level

_SCATTER_PER_PARAMETER = 60
# The global search looks at so many trials, and all trials then refine what it finds.
_SEARCHED_TRIALS = 320
_STARTS = 6
# When a descent ends: for a resample, and for the data or a fold.
ROUGH_NATS = 0.25
_PRECISE_NATS = 0.002
# An optimum that is this far behind on the data may still be the best on some resample.
_PLAUSIBLE_NATS = 8.0
# An anchor this near to the best is followed too.
_RIVAL_NATS = 1.0
# Beyond so many trials the cost is so nearly quadratic that a resample's first step is taken on trust.
_ONE_STEP_TRIALS = 2000
_ONE_STEP_COSTLY_TRIALS = 120
# A first step that promises more is too long to trust, and is followed by a full descent.
_MOST_TRUSTED_NATS = 15.0
# Up to this noise level, in radians, the cost is nearly quadratic in the variance.
_MODERATE_NOISE = 0.4
# With a flexible body and very narrow motor noise, a model can pile its density on a few turns near its
# limit. That makes small tables and their resamples erratic, so noise under 10° must gain enough.
_MOTOR_FLOOR = 0.18
_WORTH_NARROWING_NATS = 3.0
# These parameters start at one usual value, so that the scatter is spent on the others.
_STARTING_VALUES = {
    body.SATURATION: 0.8,
    body.MIN_TURN: 20.0,
    body.WRONG_SIDE: 0.04,
    body.UNTARGETED: 0.15,
    body.SIGMA_UNTARGETED: 0.8,
    body.NO_TURN: 0.1,
}


@dataclass(frozen=True)
class GridOptima(Optima):
    """The optima, with the bounds and the grid that they were found within."""

    space: Space
    """The bounds within which the data's estimates were found."""
    grid: AimGrid
    """On which the other rows were fitted."""


def fit_on_grid(model: Model, trials: Trials, counts: Weights, precise: Bools) -> GridOptima:
    """Fit each row of `counts`. The first is the data, which are then polished on a more exact likelihood.

    The rows that are not `precise` are left within about a tenth of a nat of their optimum.
    """
    if not len(model.space):
        logs = log_densities(model, trials, np.empty(0))
        return GridOptima(
            np.empty((len(counts), 0)),
            np.asarray(mean_costs(counts, logs[None])[:, 0]),
            model.space,
            AimGrid(GRIDS[0]),
        )
    likelihood, anchors, costs = _search(model, trials)
    points, nll = _fit_resamples(likelihood, anchors, counts, precise)
    rivals = anchors[costs < costs[0] + _RIVAL_NATS / len(trials)][:2]
    values, space = _polish(
        model, trials, np.vstack([points[:1], rivals[1:]]), likelihood.space, 3 * likelihood.grid.nodes
    )
    exact = -log_densities(model, trials, values).mean()
    rows = _on_polished_scale(likelihood, points, values)
    # Every row's NLL moves by what polishing changed in the data's, so that they stay comparable.
    return GridOptima(np.vstack([values, rows[1:]]), nll + (exact - nll[0]), space, likelihood.grid)


def usual_likelihood(model: Model, trials: Trials) -> GridLikelihood:
    """The likelihood on the coarsest grid, which serves all but very precise animals."""
    return GridLikelihood(model, trials, GRIDS[0], _MOTOR_FLOOR if body.WRONG_SIDE in model.extras else 0.0)


def _search(model: Model, trials: Trials) -> tuple[GridLikelihood, Floats, Floats]:
    """The coarsest likelihood that suits the data, with its optima and their costs."""
    everyone = np.arange(len(trials))
    likelihood = usual_likelihood(model, trials)
    anchors, costs = find_optima(likelihood, everyone)
    if likelihood.grid.motor_floor and _on_motor_floor(likelihood, anchors[0]):
        narrower = GridLikelihood(model, trials, GRIDS[0])
        found = find_optima(narrower, everyone)
        if (costs[0] - found[1][0]) * len(trials) < _WORTH_NARROWING_NATS:
            return likelihood, anchors, costs
        likelihood = narrower
        anchors, costs = found
    for nodes in GRIDS[1:-1]:
        if _too_coarse(likelihood, anchors[0], costs[0]):
            likelihood = GridLikelihood(model, trials, nodes)
            anchors, costs = find_optima(likelihood, everyone)
    return likelihood, anchors, costs


def find_optima(likelihood: GridLikelihood, members: Ints, thorough: bool = True) -> tuple[Floats, Floats]:
    """(coordinates, cost) of the distinct local optima that matter, best first."""
    some = members[evenly_spaced(len(members), _SEARCHED_TRIALS)]
    scatter = starting_points(likelihood.space)
    scatter = scatter if thorough else scatter[: 1 + len(scatter) // 3]
    order = np.argsort(-shared_log_density(likelihood, scatter, some[:: 1 + len(some) // 160]).mean(axis=1))
    promising = scatter[order[: 1 + len(order) // 4]]
    points = promising[spread(likelihood.space.strides(promising), _STARTS if thorough else 2, apart=1.0)]
    # First on the sample of trials, then on all of them.
    for part, nats in ((some, ROUGH_NATS / 10), (members, _PRECISE_NATS if thorough else ROUGH_NATS)):
        samples = Samples.from_counts(part, np.ones((1, len(part)), np.float32))
        points, costs = descend(likelihood, samples, np.zeros(len(points), np.int64), points, nats)
        points, costs = _distinct(likelihood, points, costs, len(part))
    return points, costs


def starting_points(space: Space) -> Floats:
    """Coordinates spread over the parameters that can have several optima, with usual values for the rest."""
    names = [without_level(parameter.name) for parameter in space.parameters]
    # The levels of a varying parameter start alike.
    scattered = {
        name: each for name, each in zip(names, space.parameters, strict=True) if name not in _STARTING_VALUES
    }
    columns = dict(_STARTING_VALUES)
    if scattered:
        part = Space(list(scattered.values()))
        columns |= zip(
            scattered, part.values(part.scatter(_SCATTER_PER_PARAMETER * len(part))).T, strict=True
        )
    values = np.column_stack(np.broadcast_arrays(*(columns[name] for name in names)))
    return np.clip(space.coordinates(values), space.low, space.high)


def _distinct(likelihood: GridLikelihood, points: Floats, costs: Floats, size: int) -> tuple[Floats, Floats]:
    """The best few optima that lie apart and could win some resample."""
    space = likelihood.space
    order = np.argsort(costs, kind="stable")
    order = order[(costs[order] - costs.min()) * size < _PLAUSIBLE_NATS]
    points = np.clip(
        space.coordinates(likelihood.canonical(space.values(points[order]))), space.low, space.high
    )
    kept = spread(space.strides(points), 4, apart=0.7)
    return points[kept], costs[order][kept]


def _on_motor_floor(likelihood: GridLikelihood, point: Floats) -> bool:
    """Whether a motor noise is within a fifth of the least that this likelihood allows."""
    space = likelihood.space
    return bool((space.values(point) < 1.2 * space.values(space.low))[likelihood.motor].any())


def _too_coarse(likelihood: GridLikelihood, point: Floats, cost: float) -> bool:
    """Whether the animals are so precise that the grid's floor on the noise holds the fit back."""
    floor = likelihood.grid.least_noise
    # The σ of a normal distribution that would have this NLL.
    scatter = np.exp(cost - 0.5) / np.sqrt(2 * np.pi)
    return (
        _on_motor_floor(likelihood, point) and scatter < 2.5 * floor and likelihood.grid.turn_step < 2 * floor
    )


def _fit_resamples(
    likelihood: GridLikelihood, anchors: Floats, counts: Weights, precise: Bools
) -> tuple[Floats, Floats]:
    """Start each resample from the data's optima that promise it most, then let all learn from all."""
    space = likelihood.space
    everyone = np.arange(counts.shape[1])
    sizes = counts.sum(axis=1, dtype=float)
    costs, local = _first_steps(likelihood, anchors, counts)
    # From here on, there is a row for each anchor and resample.
    which = np.tile(np.arange(len(counts)), len(anchors))
    starts = anchors.repeat(len(counts), axis=0)
    one_step = len(everyone) > (_ONE_STEP_COSTLY_TRIALS if is_costly(likelihood.model) else _ONE_STEP_TRIALS)
    # A stride multiplies a noise level, so one step from near zero would make its interval too narrow.
    to_moderate = np.where(space.noise & one_step, np.log(_MODERATE_NOISE) - space.strides(starts), 0.0)
    radius = np.maximum(np.full((len(starts), 1), newton.FIRST_RADIUS), to_moderate)
    landings, gains, _ = newton.propose(space, starts, local, radius)
    expected = costs - gains
    hopeful = (expected - expected[lowest_of_each(which, expected)][which]) * sizes[which] < _RIVAL_NATS
    trusted = one_step & (gains * sizes[which] < _MOST_TRUSTED_NATS) & (which > 0)
    # Listing every resample's trials is slow for a large table, and needless if only the data descend.
    samples = (
        Samples.from_counts(everyone, counts)
        if (hopeful & ~trusted)[which > 0].any()
        else Samples.from_counts(everyone, counts[:1])
    )
    nats = np.where(precise, _PRECISE_NATS, ROUGH_NATS)
    rows = np.flatnonzero(hopeful & ~trusted)
    known = costs[rows], newton.Derivatives(local.gradient[rows], local.hessian[rows])
    landings[rows], expected[rows] = descend(
        likelihood, samples, which[rows], starts[rows], nats[which[rows]], known
    )
    best = lowest_of_each(which, np.where(hopeful, expected, np.inf))
    points = landings[best]
    nll = expected[best]
    # A resample may do better at another's optimum than at its own, and then descends from there.
    if not one_step and len(counts) > 1:
        pool = points[: max(20, 30_000 // len(everyone))]
        shared = mean_costs(counts, shared_log_density(likelihood, pool, everyone))
        beaten = np.flatnonzero((nll - shared.min(axis=1)) * sizes > nats)
        points[beaten], nll[beaten] = descend(
            likelihood, samples, beaten, pool[shared.argmin(axis=1)[beaten]], nats[beaten]
        )
    return points, nll


def _first_steps(
    likelihood: GridLikelihood, anchors: Floats, counts: Weights
) -> tuple[Floats, newton.Derivatives]:
    """Every resample's cost and derivatives at every anchor, in rows of (anchor, resample).

    The Hessian is the data's own, from differences of the gradient. The scores' estimate would make a single
    step too short or too long wherever the model does not fit exactly.
    """
    space = likelihood.space
    everyone = np.arange(counts.shape[1], dtype=np.int32)[None]
    costs = []
    gradients = []
    hessians = []
    for anchor in anchors:
        logs, (scores,) = likelihood.scores(anchor[None], everyone, space)
        means = mean_costs(counts, np.vstack([logs, scores]))
        costs.append(means[:, 0])
        gradients.append(means[:, 1:])
        (outer,) = information(scores[None], np.full(logs.shape, 1 / logs.size), np.full(1, logs.size))
        if len(counts) > 1 and counts.shape[1] > _ONE_STEP_COSTLY_TRIALS:
            outer = observed_information(likelihood, anchor, outer)
        hessians.append(np.tile(outer, (len(counts), 1, 1)))
    return np.concatenate(costs), newton.Derivatives(np.concatenate(gradients), np.concatenate(hessians))


def _polish(model: Model, trials: Trials, starts: Floats, space: Space, nodes: int) -> tuple[Floats, Space]:
    """The data's estimates on the exact likelihood, or else on a finer grid; and their bounds."""
    samples = Samples.consecutive(1, len(trials))
    which = np.zeros(len(starts), np.int64)
    if model.is_exact and not is_costly(model):
        exact = ExactLikelihood(model, trials)
        space = model.space
        points, costs = newton.minimise(
            lambda rows, at: samples.costs(exact, rows, at), space, which, starts, 1e-7
        )
    else:
        points, costs = descend(
            GridLikelihood(model, trials, nodes), samples, which, starts, _PRECISE_NATS, space=space
        )
    return model.canonical(space.values(points[costs.argmin(), None]))[0], space


def _on_polished_scale(likelihood: GridLikelihood, points: Floats, polished: Floats) -> Floats:
    """The resamples' values, with the small variance that the grid took from each noise level given back."""
    model = likelihood.model
    space = likelihood.space
    points = space.coordinates(model.canonical(space.values(points)))
    most = likelihood.grid.step**2 / 2
    shift = np.clip(space.coordinates(polished) - points[0], -most, most)
    free = space.noise & (points > space.low * (1 + 1e-6))
    return space.values(np.clip(np.where(free, points + shift, points), space.low, space.high))
