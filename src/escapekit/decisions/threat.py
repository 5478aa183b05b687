"""What a threat in a known place could explain, without any animal responding to another.

Matching on the frame removes a stimulus that reaches all animals at once. One that comes from a place does
not: the nearest animals respond first, and they are also near each other. So every model, the null model too,
gets a coefficient for each of these:

- The animal's distance d from the threat, and log d.
- δ, |δ|, δ² and exp(−δ² / 2σ²), where δ is how far the animal is beyond the front of a stimulus that spreads
  from the threat. The front is where the last responders were, moved on at the speed that fits them best, and
  σ is the spread of the responders about it.
- If the threat is tracked, its size, loom and log(1 + loom) in the animal's eye.
"""

import numpy as np

from escapekit.core.arrays import Bools, Floats, Ints

_RECENT_SETS = 8
_RECENT_S = 1.0


def threat_covariates(threat: Floats, index: Ints, fled: Bools, times_s: Floats) -> Floats:
    """The covariates that vary within the matched sets, each with unit variance there: (covariate, trial).

    Args:
        threat: The threat's distance, size and loom for each trial. The distance may be NaN.
        index: Each trial's set. The sets are numbered in order of time.
        fled: Whether each trial has a response.
        times_s: The time of each set, with a long gap between events.
    """
    distance, size, loom = threat
    distance = np.maximum(distance, 1e-6)
    beyond = distance - _front(np.bincount(index, distance * fled) / np.bincount(index, fled), times_s)[index]
    misses = beyond[fled & ~np.isnan(beyond)]
    on_front = np.exp(-(beyond**2) / (2 * (misses @ misses / max(len(misses), 1) or 1.0)))

    covariates = []
    for values in (
        distance,
        np.log(distance),
        beyond,
        np.abs(beyond),
        beyond**2,
        on_front,
        size,
        loom,
        np.log1p(loom),
    ):
        known = ~np.isnan(values)
        means = np.bincount(index, np.where(known, values, 0)) / np.maximum(np.bincount(index, known), 1)
        # What is unknown is taken as the set's mean, and so favours nobody.
        centred = np.where(known, values - means[index], 0)
        if centred.std() > 1e-9 * np.abs(means).max():
            covariates.append(centred / centred.std())
    return np.array(covariates).reshape(-1, len(index))


def _front(distances: Floats, times_s: Floats) -> Floats:
    """Where the earlier sets put the front at the time of each set, given their responders' `distances`."""
    # The distance and time of the sets before each one: (how many sets back, set).
    earlier = np.arange(len(times_s)) - np.arange(1, _RECENT_SETS + 1)[:, None]
    since = times_s - times_s[earlier.clip(0)]
    recent = (earlier >= 0) & (since <= _RECENT_S) & ~np.isnan(distances[earlier.clip(0)])
    since = np.where(recent, since, 0)
    before = np.where(recent, distances[earlier.clip(0)], 0)
    speed = np.nansum((distances - before) * since) / (np.sum(since**2) or 1.0)
    count = recent.sum(axis=0)
    return np.asarray((before + speed * since).sum(axis=0) / np.where(count, count, np.nan))
