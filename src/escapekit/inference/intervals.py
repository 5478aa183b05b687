"""Shares of counts, with their uncertainty."""

from statistics import NormalDist

import numpy as np
from numpy.typing import ArrayLike

from escapekit.core.arrays import Floats

_Z = NormalDist().inv_cdf(0.975)


def wilson(hits: ArrayLike, trials: ArrayLike) -> Floats:
    """Rows of the share and the two ends of its 95% score interval. All are NaN without trials."""
    hits, trials = np.asarray(hits, dtype=float), np.asarray(trials, dtype=float)
    with np.errstate(invalid="ignore"):
        share = hits / trials
    middle = (hits + _Z**2 / 2) / (trials + _Z**2)
    reach = _Z * np.sqrt(hits * (1 - share) + _Z**2 / 4) / (trials + _Z**2)
    return np.array([share, np.clip(middle - reach, 0, share), np.clip(middle + reach, share, 1)])
