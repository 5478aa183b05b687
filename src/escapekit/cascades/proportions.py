"""Shares of agents, with intervals that allow for agents in one run being alike.

For y hits in n trials in each of R runs, with p = Σy / Σn (Korn and Graubard 1998):

    variance = R / (R − 1) · Σ(y − p·n)² / (Σn)²        effective trials = p(1 − p) / variance

The variance needs only six sums, so millions of runs can be added up chunk by chunk.
"""

import numpy as np
from scipy.special import ndtri, stdtrit

from escapekit.core.arrays import Floats, Ints
from escapekit.inference.intervals import wilson


def moments(trials: Ints, hits: Ints) -> Ints:
    """From counts shaped (run, …), the six sums over runs that `share` needs. They add up exactly."""
    n = trials.astype(np.int64)
    y = hits.astype(np.int64)
    return np.stack([part.sum(axis=0) for part in (n > 0, n, y, n * n, n * y, y * y)])


def share(sums: Ints) -> Floats:
    """Rows of hits over trials and the ends of its 95% interval. All are NaN without trials.

    The interval is Wilson's, at the sample size that gives the variance seen between runs.
    """
    runs, n, y, nn, ny, yy = sums.astype(float)
    with np.errstate(divide="ignore", invalid="ignore"):
        p = y / n
        variance = np.maximum(yy - 2 * p * ny + p**2 * nn, 0) / n**2 * runs / (runs - 1)
        few_runs = (ndtri(0.975) / stdtrit(runs - 1, 0.975)) ** 2
        effective = np.clip(p * (1 - p) / variance * few_runs, runs, n)
    # With no hits, no misses or one run there is no variance to go by, and each run counts as one trial.
    effective = np.where(np.isnan(effective), runs, effective)
    return wilson(p * effective, effective)
