"""What a threat in a known place could explain, without any animal responding to another.

Matching on the frame removes a stimulus that reaches all animals at once. One that comes from a place does
not: the nearest animals respond first, and they are also near each other. So every model, the null model too,
gets a coefficient for each of these:

- The animal's distance d from the threat, and log d.
- |d − d̄| and (d − d̄)², where d̄ is the distance of the last responders. A stimulus that spreads from the
  threat, at any speed, next reaches the animals that are about as far away as they were.
- If the threat is tracked, its size, loom and log(1 + loom) in the animal's eye.
"""

import numpy as np

from escapekit.core.arrays import Bools, Floats, Ints

_RECENT_SETS = 3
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
    of_responders = np.bincount(index, distance * fled) / np.bincount(index, fled)
    total = np.zeros(len(times_s))
    count = np.zeros(len(times_s))
    for back in range(1, _RECENT_SETS + 1):
        recent = (times_s[back:] - times_s[:-back] <= _RECENT_S) & ~np.isnan(of_responders[:-back])
        total[back:] += np.where(recent, of_responders[:-back], 0)
        count[back:] += recent
    beyond = distance - (total / np.where(count, count, np.nan))[index]

    covariates = []
    for values in (distance, np.log(distance), np.abs(beyond), beyond**2, size, loom, np.log1p(loom)):
        known = ~np.isnan(values)
        means = np.bincount(index, np.where(known, values, 0)) / np.maximum(np.bincount(index, known), 1)
        # What is unknown is taken as the set's mean, and so favours nobody.
        centred = np.where(known, values - means[index], 0)
        if centred.std() > 1e-9 * np.abs(means).max():
            covariates.append(centred / centred.std())
    return np.array(covariates).reshape(-1, len(index))
