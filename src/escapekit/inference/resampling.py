"""Resamples as vectors of weights, so that every model can be refitted to the same ones."""

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri, stdtrit

from escapekit.core.arrays import Floats, Ints

MOST_RESAMPLES = 100_000


def bootstrap_counts(clusters: Ints, resamples: int, rng: np.random.Generator) -> NDArray[np.float32]:
    """How often each observation occurs in each resample of whole clusters: (resample, observation)."""
    labels, member_of = np.unique(clusters, return_inverse=True)
    counts = np.empty((resamples, len(clusters)), dtype=np.float32)
    for row in counts:
        row[:] = np.bincount(rng.integers(len(labels), size=len(labels)), minlength=len(labels))[member_of]
    return counts


def percentile_interval(draws: Floats, widening: float = 1.0) -> tuple[Floats, Floats]:
    """The central 95% of the draws on the last axis, widened about their median, or NaN if there are none."""
    if draws.shape[-1] == 0:
        return np.full(draws.shape[:-1], np.nan), np.full(draws.shape[:-1], np.nan)
    # These plotting positions keep the coverage at 95% when the draws are few.
    low, middle, high = np.quantile(draws, [0.025, 0.5, 0.975], axis=-1, method="weibull")
    return low + (widening - 1) * (low - middle), high + (widening - 1) * (high - middle)


def small_sample_widening(clusters: int) -> float:
    """How much too narrow a bootstrap of so few clusters is: Student's interval over the plain normal one."""
    return float(np.sqrt(clusters / (clusters - 1)) * stdtrit(clusters - 1, 0.975) / ndtri(0.975))


def monte_carlo_p(observed: float, simulated: Floats) -> float:
    """The share of outcomes at least as large as the observed one, itself included."""
    return float((1 + np.sum(simulated >= observed * (1 - 1e-9))) / (1 + len(simulated)))
