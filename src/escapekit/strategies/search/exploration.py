"""Where to start descending, so that every sample finds its best basin when there is no table to show it.

Amounts in *nats* are differences of the total NLL; all others are per observation.

A few *pilot* samples are searched from points scattered over the whole space. Their optima become the
*anchors* from which the other samples start. One noise level can often stand in for another, which makes a
second basin far away, so *outposts* are also tried: points with one noise held far from its best value. Last,
each sample tries the optima of the others.
"""

import numpy as np

from escapekit.core.arrays import Bools, Floats, Ints
from escapekit.strategies.search import newton
from escapekit.strategies.search.descent import Descent
from escapekit.strategies.search.likelihood import ROUGH, shared_log_density

_SCATTER_PER_PARAMETER = 40
# The pilots together have about this many observations, so a small table gets more pilots.
_PILOT_OBSERVATIONS = 2000
_FEWEST_PILOTS = 4
_MOST_ANCHORS = 12
# How many optima all samples try, and at most how many optima × observations.
_MOST_EXCHANGED = 300
_EXCHANGED_CELLS = 2_000_000
# An anchor is followed if its first step promises to come this near to the best one's.
_RIVAL_NATS = 1.5
# An outpost that is further behind than this is not visited.
_OUTPOST_NATS = 4.0
# A step that lands this much worse than it promised is tried again with the next of the radii.
_MISLED_NATS = 0.25
_ONE_STEP_RADII = (0.6, 0.3, 0.15)
# Points that are nearer than this in every parameter are taken to be in one basin.
_APART_STRIDES = 0.8
# Two optima predict alike if no observation's log density differs by this much.
_SAME_LOG_DENSITY = 0.01
_OUTPOST_SIGMAS = (0.01, 0.05, 0.11, 0.25, 0.5, np.pi)
# An outpost that starts this far behind is dropped before any step.
_HOPELESS = 1.0
# Just under the floor of the variance, far under it, and all the way.
_SHRINKAGES = (0.9, 0.25, 0.0)
# The least gains for which a descent is begun: from an outpost, and under the coarse space's floor.
_WORTH_VISITING = 3e-5
_WORTH_FOLLOWING = 2e-4
# A sample that gains this much under the floor is searched again without it.
_DISTORTED = 0.01


def explore(descent: Descent, samples: Ints) -> None:
    """Search widely for a few samples, start the rest from those finds, then let all learn from all."""
    space = descent.space
    observations = len(descent.members)
    scatter = space.scatter(_SCATTER_PER_PARAMETER * len(space))
    ranking = np.argsort(descent.shared_costs(scatter, ROUGH), axis=1)
    pilots = samples[: max(_FEWEST_PILOTS, _PILOT_OBSERVATIONS // observations)]
    chosen = []
    for pilot in pilots:
        promising = ranking[pilot, : len(scatter) // 4]
        # Few observations make for many basins, and for cheap descents.
        wanted = 2 * len(space) + 2 if pilot == pilots[0] or observations < 100 else 2
        chosen.append(promising[spread(space.strides(scatter[promising]), wanted)])
    owners = np.repeat(pilots, [len(choice) for choice in chosen])
    points, costs = descent.descend(owners, scatter[np.concatenate(chosen)])
    if len(rest := samples[len(pilots) :]):
        descend_from_anchors(descent, rest, distinct(descent, points, costs - descent.costs[owners]))
    look_further(descent, samples)


def distinct(descent: Descent, points: Floats, costs: Floats) -> Floats:
    """The best few of the points that some resample might prefer, without those that predict alike."""
    observations = len(descent.members)
    # The difference between two optima varies over the resamples by about √n nats.
    plausible = (costs - costs.min()) * observations < 10 + 2 * np.sqrt(observations)
    points = descent.canonical(points[plausible][np.argsort(costs[plausible], kind="stable")])
    points = points[spread(descent.space.strides(points), _MOST_ANCHORS, apart=0.25)]
    logs = shared_log_density(descent.likelihood, points, descent.members[:_PILOT_OBSERVATIONS])
    repeats = [
        (np.abs(logs[:row] - logs[row]).max(axis=1) < _SAME_LOG_DENSITY).any() for row in range(len(logs))
    ]
    return np.asarray(points[~np.array(repeats)])


def descend_from_anchors(descent: Descent, samples: Ints, anchors: Floats) -> None:
    """Follow, for each sample, only the anchors whose first step promises well."""
    steps = descent.first_steps(samples, anchors)
    landings, expected = steps.propose()
    keep = _rivals(expected * len(descent.members), descent.space.strides(descent.canonical(landings)))
    sample, anchor = np.nonzero(keep)
    known = steps.costs[keep], newton.Derivatives(steps.gradient[keep], steps.hessian[keep])
    descent.descend(samples[sample], anchors[anchor], known=known)


def step_from_anchors(descent: Descent, anchors: Floats) -> None:
    """For a large table, whose resamples are all close to it: search for the data, and step for the rest.

    Each resample steps from the data's optimum or outpost that promises it most. The landing is checked on
    the exact cost. If it is worse than promised, as along a curved valley, a shorter step is tried, and then
    a full descent.
    """
    observations = len(descent.members)
    data = descent.everyone[:1]
    descend_from_anchors(descent, data, anchors)
    if descent.space.noise.any():
        outposts = _outposts(descent, 0)
        _visit(descent, data, outposts)
        behind = (descent.shared_costs(outposts, ROUGH)[0] - descent.costs[0]) * observations
        anchors = np.vstack([descent.points[:1], anchors, outposts[behind < _OUTPOST_NATS]])
    samples = descent.everyone[1:]
    if not len(samples):
        return
    anchors = anchors[spread(descent.space.strides(descent.canonical(anchors)), _MOST_ANCHORS, apart=0.1)]
    steps = descent.first_steps(samples, anchors)
    rows = np.arange(len(samples))
    for radius in _ONE_STEP_RADII:
        landings, expected = steps.best_within(rows, radius)
        costs = descent.cost(samples[rows], landings)
        descent.offer(samples[rows], landings, costs)
        rows = rows[(descent.costs[samples[rows]] - expected) * observations > _MISLED_NATS]
    descent.descend(samples[rows], descent.points[samples[rows]], _MISLED_NATS / observations)


def look_further(descent: Descent, samples: Ints) -> None:
    """Try the basins that the anchors may have missed: far-off noise levels, and other samples' optima."""
    if descent.space.noise.any():
        _visit(descent, samples, _outposts(descent, samples[0]))
    most = min(_MOST_EXCHANGED, _EXCHANGED_CELLS // len(descent.members) + 10)
    pool = descent.points[np.isfinite(descent.costs)][:most]
    shared = descent.shared_costs(pool)[samples]
    beaten = shared.min(axis=1) < descent.costs[samples] - descent.tolerance
    descent.descend(samples[beaten], pool[shared.argmin(axis=1)[beaten]])


def adopt(descent: Descent, coarse: Descent, samples: Ints) -> Ints:
    """Take the `coarse` optima, then look below its floor, and follow what gains enough to matter.

    Returns the samples that gained so much that the floor may have hidden their best basin.
    """
    points = coarse.points[samples]
    costs = coarse.costs[samples]
    lowest = descent.space.low
    descent.offer(samples, points, costs)
    raised = coarse.space.low > lowest
    everyone = samples
    narrowest = np.where(np.diag(raised), lowest, points[0])[raised]
    floored = raised & (points <= coarse.space.low * (1 + 1e-6))
    held = floored.any(axis=1)
    samples = samples[held]
    points = points[held]
    costs = costs[held]
    floored = floored[held]
    promising = np.zeros(len(samples), dtype=bool)
    for shrinkage in _SHRINKAGES:
        trial = np.where(floored, np.maximum(points * shrinkage, lowest), points)
        trial_costs = descent.cost(samples, trial)
        descent.offer(samples, trial, trial_costs)
        promising |= costs - trial_costs > _WORTH_FOLLOWING * (1 - shrinkage)
    descent.descend(samples[promising], descent.points[samples[promising]])
    _visit(descent, everyone, narrowest)
    return np.asarray(samples[descent.costs[samples] < costs - _DISTORTED])


def spread(strides: Floats, most: int, apart: float = _APART_STRIDES) -> list[int]:
    """The first rows that lie `apart` from all those chosen before them."""
    chosen: list[int] = []
    open_ = np.ones(len(strides), dtype=bool)
    while open_.any() and len(chosen) < most:
        chosen.append(int(open_.argmax()))
        open_ &= np.abs(strides - strides[chosen[-1]]).max(axis=1) > apart
    return chosen


def _rivals(expected: Floats, landings: Floats) -> Bools:
    """For each sample, the anchors worth following: those that promise well and lead somewhere new."""
    rows = np.arange(len(expected))
    keep = np.zeros(expected.shape, dtype=bool)
    open_ = expected < expected.min(axis=1, keepdims=True) + _RIVAL_NATS
    while open_.any():
        best = np.where(open_, expected, np.inf).argmin(axis=1)
        keep[rows, best] |= open_[rows, best]
        open_ &= np.abs(landings - landings[rows, best][:, None]).max(axis=2) > _APART_STRIDES
    return keep


def _outposts(descent: Descent, sample: int) -> Floats:
    """Roughly the best points with each noise in turn held at each of a range of levels."""
    space = descent.space
    held = np.eye(len(space), dtype=bool)[space.noise].repeat(len(_OUTPOST_SIGMAS), axis=0)
    sigmas = np.resize(_OUTPOST_SIGMAS, len(held))[:, None]
    starts = space.coordinates(np.where(held, sigmas, space.values(descent.points[sample])))
    starts = np.clip(starts, space.low, space.high)
    part = descent.of_part(sample, _PILOT_OBSERVATIONS)
    near = part.cost(np.zeros(len(starts), np.int64), starts, ROUGH) < descent.costs[sample] + _HOPELESS
    held = held[near]
    starts = starts[near]

    def cost(which: Ints, points: Floats) -> Floats:
        return part.cost(np.zeros_like(which), np.where(held[which], starts[which], points), ROUGH)

    points, _ = newton.minimise(cost, space, np.arange(len(starts)), starts, 1e-3, most_steps=3)
    return np.where(held, starts, points)


def _visit(descent: Descent, samples: Ints, outposts: Floats) -> None:
    """Descend from the most hopeful of the outposts, for each sample that one of them might serve."""
    space = descent.space
    costs = descent.costs[samples]
    observations = len(descent.members)
    # From further behind, a quadratic model promises gains that are not there.
    near = (descent.shared_costs(outposts, ROUGH)[samples] - costs[:, None]) * observations < _OUTPOST_NATS
    outposts = outposts[near.any(axis=0)]
    near = near[:, near.any(axis=0)]
    if not len(outposts):
        return
    landings, expected = descent.first_steps(samples, outposts, ROUGH).propose()
    gaps = np.abs(space.strides(landings) - space.strides(descent.points[samples, None]))
    expected = np.where(near & (gaps.max(axis=2) > _APART_STRIDES / 2), expected, np.inf)
    # The data themselves are given every benefit of the doubt.
    doubt = np.where(samples == 0, _RIVAL_NATS / observations, -_WORTH_VISITING)
    hopeful = np.flatnonzero(expected.min(axis=1) < costs + doubt)
    descent.descend(samples[hopeful], landings[hopeful, expected[hopeful].argmin(axis=1)])
