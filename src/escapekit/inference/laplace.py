"""The negative log-likelihood of a mixed model, with its gradient (Bates et al. 2015).

    η = Xβ + Au,    A = ZΛ,    u ~ N(0, I),    H = I + A′WA

A measurement is normal about η, and β and the residual variance have closed forms. A yes-or-no outcome has
log-odds η, and its integral over u is Laplace's approximation about the mode û, as in lme4:

    NLL = −log p(y | û) + |û|² / 2 + ½ log det H,    W = diag(μ(1 − μ))

Gradients are given for the entries of A, from which the caller gets those for Λ.
"""

from typing import NamedTuple

import numpy as np

from escapekit.core.arrays import Floats
from escapekit.core.compiled import compiled
from escapekit.inference.sparse import (
    Pattern,
    decorrelated,
    factorise,
    half_log_determinant,
    inverse_times_rows,
    solve,
    times,
    transposed_times,
)

_MOST_STEPS = 200
_SETTLED = 1e-6


class Evaluation(NamedTuple):
    """The likelihood at one point, and the weighted linear model that approximates it there."""

    nll: float
    by_values: Floats
    """The derivative by each entry of A."""
    coefficients: Floats
    weights: Floats
    residuals: Floats
    """V⁻¹(y − Xβ) of the linear model. X′ times this is the score of β."""
    variance: float = 1.0
    """Of the residuals of a measurement."""


def normal(pattern: Pattern, values: Floats, x: Floats, y: Floats, restricted: bool) -> Evaluation:
    """With β and σ² at their best values. `restricted` gives the likelihood of the residuals (REML)."""
    weights = np.ones(len(y))
    factor = factorise(pattern, values, weights)
    data = np.vstack([x.T, y])
    whitened, effects = decorrelated(pattern, factor, values, weights, data)
    products = whitened @ data.T
    covariance = np.linalg.inv(products[:-1, :-1])
    coefficients = covariance @ products[:-1, -1]
    combination = np.append(-coefficients, 1.0)
    residuals = combination @ whitened
    modes = combination @ effects
    freedom = len(y) - restricted * len(coefficients)
    variance = max(float(residuals @ residuals + modes @ modes) / freedom, 1e-300)
    nll = half_log_determinant(pattern, factor) + freedom / 2 * (1 + np.log(2 * np.pi * variance))
    by_values = inverse_times_rows(pattern, factor, values)
    by_values -= residuals[:, None] * modes[pattern.columns] / variance
    if restricted:
        nll -= np.linalg.slogdet(covariance)[1] / 2
        for column, effect in zip(whitened[:-1], covariance @ effects[:-1], strict=True):
            by_values -= column[:, None] * effect[pattern.columns]
    return Evaluation(nll, by_values, coefficients, weights, residuals, variance)


@compiled
def logistic(
    pattern: Pattern, values: Floats, fixed: Floats, y: Floats, modes: Floats
) -> tuple[float, Floats, Floats, Floats]:
    """(NLL, its derivative by A, weights, residuals) where Xβ is `fixed`. `modes` is moved to û."""
    log_odds = times(pattern, values, modes)
    for trial in range(len(y)):
        log_odds[trial] += fixed[trial]
    errors = np.zeros(len(y))
    weights = np.zeros(len(y))
    for _ in range(_MOST_STEPS):
        for trial in range(len(y)):
            chance = 1.0 / (1.0 + np.exp(-log_odds[trial]))
            errors[trial] = y[trial] - chance
            weights[trial] = max(chance * (1.0 - chance), 1e-14)
        factor = factorise(pattern, values, weights)
        if _newton_step(pattern, values, factor, errors, modes, log_odds) < _SETTLED:
            break

    nll = 0.0
    for column in range(len(modes)):
        nll += modes[column] * modes[column] / 2 + np.log(factor[pattern.starts[column]])
    # The determinant depends on η through the weights, both directly and because the mode moves.
    by_values = inverse_times_rows(pattern, factor, values)
    direct = np.zeros(len(y))
    for trial in range(len(y)):
        eta = log_odds[trial]
        nll += max(eta, 0.0) + np.log(1.0 + np.exp(-abs(eta))) - y[trial] * eta
        skew = weights[trial] * (0.5 - y[trial] + errors[trial])
        for effect in range(values.shape[1]):
            direct[trial] += skew * by_values[trial, effect] * values[trial, effect]
    shift = solve(pattern, factor, transposed_times(pattern, values, direct))
    residuals = times(pattern, values, shift)
    for trial in range(len(y)):
        residuals[trial] = errors[trial] - direct[trial] + weights[trial] * residuals[trial]
        for effect in range(values.shape[1]):
            column = pattern.columns[trial, effect]
            by_values[trial, effect] *= weights[trial]
            by_values[trial, effect] += errors[trial] * shift[column] - residuals[trial] * modes[column]
    return nll, by_values, weights, residuals


@compiled
def _newton_step(
    pattern: Pattern, values: Floats, factor: Floats, errors: Floats, modes: Floats, log_odds: Floats
) -> float:
    """Move `modes` and `log_odds` towards the mode, and return the largest change Δ of a log-odds.

    A weight changes by at most e^Δ, so a step cut to log(1 + Δ) always descends (Bach 2010).
    """
    step = transposed_times(pattern, values, errors)
    for column in range(len(modes)):
        step[column] -= modes[column]
    change = times(pattern, values, solve(pattern, factor, step))
    largest = 0.0
    for trial in range(len(change)):
        largest = max(largest, abs(change[trial]))
    share = 1.0 if largest < 1.0 else np.log(1.0 + largest) / largest
    for column in range(len(modes)):
        modes[column] += share * step[column]
    for trial in range(len(change)):
        log_odds[trial] += share * change[trial]
    return largest
