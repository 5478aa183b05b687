"""A threshold of speed learned from trials that the user scored, and how well it agrees with them.

Each trial has a strength s: the peak speed of its fastest burst. The threshold θ minimises the smoothed
number of disagreements, Σ 1 / (1 + exp(±ln(s/θ) / w)). The smoothing puts θ well inside the gap between
escapes and other movement, which matters when few trials are scored, and one odd score moves it little.

Agreement is Cohen's κ = (observed − chance) / (1 − chance), on animals left out of the learning.
"""

import math

import numpy as np
from scipy.special import expit

from escapekit.core.arrays import Bools, Floats, Ints

_WIDTH = 0.15
_CANDIDATES = 400
# A trial without any burst says only that the threshold is well above nothing.
_FURTHEST_BELOW = 4.0


def learn_threshold(strengths: Floats, escaped: Bools) -> float:
    """The threshold for trials of these strengths, where 0 is no burst. NaN if no escape has one."""
    if not (strengths[escaped] > 0).any():
        return math.nan
    weakest = strengths[escaped & (strengths > 0)].min()
    # An imagined non-escape below all escapes keeps the threshold finite if the user scored none.
    logs = np.log(np.maximum(np.append(strengths, 0), weakest / _FURTHEST_BELOW))
    signs = np.where(np.append(escaped, False), -1, 1)
    candidates = np.linspace(logs.min(), logs.max(), _CANDIDATES)
    losses = expit(signs * (logs - candidates[:, None]) / _WIDTH).sum(axis=1)
    return float(np.exp(candidates[losses.argmin()]))


def held_out_thresholds(strengths: Floats, escaped: Bools, folds: Ints) -> Floats:
    """For each trial, the threshold learned without its fold."""
    thresholds = np.empty(len(strengths))
    for fold in np.unique(folds):
        thresholds[folds == fold] = learn_threshold(strengths[folds != fold], escaped[folds != fold])
    return thresholds


def cohens_kappa(first: Bools, second: Bools) -> float:
    """1 for full agreement, 0 for that of chance. NaN if both always give the same one answer."""
    chance = first.mean() * second.mean() + (1 - first.mean()) * (1 - second.mean())
    return float(((first == second).mean() - chance) / (1 - chance)) if chance < 1 else math.nan
