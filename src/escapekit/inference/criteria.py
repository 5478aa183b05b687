"""Akaike's information criterion."""

import numpy as np
from numpy.typing import ArrayLike

from escapekit.core.arrays import Floats


def aic(nll: ArrayLike, parameters: ArrayLike) -> Floats:
    """2k + 2·NLL, where NLL is the total over all observations."""
    return np.asarray(2 * np.add(nll, parameters), dtype=float)


def akaike_weights(aics: Floats) -> Floats:
    """Each model's share of the evidence."""
    evidence: Floats = np.exp((aics.min() - aics) / 2)
    return evidence / float(evidence.sum())


def win_shares(scores: Floats, tolerance: float = 1e-9) -> Floats:
    """How often each model (row) has the lowest score over the resamples (columns). Ties share the win."""
    best = scores <= scores.min(axis=0) + tolerance
    shares: Floats = (best / best.sum(axis=0)).mean(axis=1)
    return shares
