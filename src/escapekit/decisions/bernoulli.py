"""The negative log-likelihood of yes-or-no trials, with its gradient and Fisher's information."""

import math

import numpy as np

from escapekit.core.arrays import Floats, Ints
from escapekit.core.compiled import compiled, compiled_fast, compiled_inline
from escapekit.core.fast_trig import polynomial

_EXP = tuple(1 / math.factorial(power) for power in range(11, -1, -1))
_ATANH = tuple(1 / (2 * power + 1) for power in range(14, -1, -1))
# The trials are taken this many at a time, which keeps their intermediate values in the fastest cache.
_BATCH = 512


@compiled_inline
def terms_of(logit: float, responded: float) -> tuple[float, float, float]:
    """(Loss, its derivative by the logit, variance), to 1e-13 and by polynomials, so that loops vectorise."""
    odds = polynomial(_EXP, -min(abs(logit), 60.0) / 256)
    for _ in range(8):
        odds *= odds
    z = odds / (2 + odds)
    likelier = 1 / (1 + odds)
    surprise = -logit if responded > 0 else logit
    wrong = likelier if surprise > 0 else odds * likelier
    loss = 0.5 * (surprise + abs(surprise)) + 2 * z * polynomial(_ATANH, z * z)
    return loss, -wrong if responded > 0 else wrong, odds * likelier * likelier


@compiled
def losses(logits: Floats, responded: Floats) -> Floats:
    out = np.empty(len(logits))
    for trial in range(len(logits)):
        out[trial] = terms_of(logits[trial], responded[trial])[0]
    return out


@compiled_fast
def _dot(a: Floats, b: Floats) -> float:
    total = 0.0
    for place in range(len(a)):
        total += a[place] * b[place]
    return total


@compiled
def score(
    logits: Floats, by_intercept: Floats, by_rest: Floats, responded: Floats, weight: Floats, families: Ints
) -> tuple[float, Floats, Floats]:
    """(NLL, gradient, information), by each family's intercept and then by the other coordinates.

    `by_intercept` and the rows of `by_rest` are the logits' derivatives. An empty `by_intercept` means 1.
    """
    intercepts, rest = len(families) - 1, len(by_rest)
    total, gradient = 0.0, np.zeros(intercepts + rest)
    information = np.zeros((intercepts + rest, intercepts + rest))
    loss, slope, variance, product, ones = [np.ones(_BATCH) for _ in range(5)]
    for family in range(intercepts):
        for first in range(families[family], families[family + 1], _BATCH):
            stop = min(first + _BATCH, families[family + 1])
            logit, fled, counts = logits[first:stop], responded[first:stop], weight[first:stop]
            for trial in range(len(logit)):
                loss[trial], rise, spread = terms_of(logit[trial], fled[trial])
                slope[trial], variance[trial] = counts[trial] * rise, counts[trial] * spread
            total += _dot(counts, loss)
            own = by_intercept[first:stop] if len(by_intercept) else ones[: len(logit)]
            for row in range(-1, rest):
                place, derivative = (family, own) if row < 0 else (intercepts + row, by_rest[row, first:stop])
                gradient[place] += _dot(derivative, slope)
                for trial in range(len(derivative)):
                    product[trial] = derivative[trial] * variance[trial]
                information[place, place] += _dot(derivative, product)
                for column in range(row + 1, rest):
                    shared = _dot(by_rest[column, first:stop], product)
                    information[place, intercepts + column] += shared
                    information[intercepts + column, place] += shared
    return total, gradient, information
