"""The likelihood of yes-or-no trials, with its gradient and Fisher's information.

With p = logistic(logit) and y = 1 for a response, the negative log-likelihood of independent trials is

    NLL = −Σ [y log p + (1 − y) log(1 − p)]

Matched trials ask only *which* d of the animals in a set responded (Cox 1972, section 6, with exact ties):

    NLL = −Σ over sets of log [ Π over responders of exp(logit) / Σ over all subsets of d of the same product
    ]

Anything that adds the same amount to all the logits of a set cancels. So this conditional likelihood is not
affected by any time course that an event's animals share.
"""

import math
from dataclasses import dataclass

import numpy as np

from escapekit.core.arrays import Floats, Ints
from escapekit.core.compiled import compiled, compiled_fast, compiled_inline
from escapekit.core.fast_trig import polynomial
from escapekit.core.parallel import blocks
from escapekit.decisions.exposure import Numbers
from escapekit.decisions.trials import DecisionTrials

_EXP = tuple(1 / math.factorial(power) for power in range(11, -1, -1))
_ATANH = tuple(1 / (2 * power + 1) for power in range(14, -1, -1))
# The trials are taken this many at a time, which keeps their intermediate values in the fastest cache.
_BATCH = 512
_BLOCK = 20_000

Derivatives = tuple[Floats, Floats, Floats]
"""Each cluster's NLL, gradient and information."""


@dataclass(frozen=True)
class Logits:
    """A model's logit of responding in each trial, with its derivatives."""

    values: Floats
    by_intercept: Floats
    """By the intercept of the trial's own family. An empty array means 1."""
    by_parameter: Floats
    """By each of the model's own coordinates: (coordinate, trial)."""


def total_score(
    logits: Logits, point: Floats, trials: DecisionTrials, weight: Floats
) -> tuple[float, Floats, Floats]:
    """The weighted NLL at a point, with its derivatives by the point's coordinates."""
    if trials.sets:
        (loss, residual, variance), design = _terms(logits, point, trials)
        return loss @ weight, design @ (residual * weight), (design * (variance * weight)) @ design.T
    return _independent_score(
        logits.values,
        logits.by_intercept,
        logits.by_parameter,
        trials.responded,
        weight,
        trials.family_offsets,
    )


def cluster_scores(logits: Logits, point: Floats, trials: DecisionTrials, clusters: int) -> Derivatives:
    """As `total_score`, with a first axis for the clusters."""
    size = len(point)
    sums = np.zeros(clusters), np.zeros((clusters, size)), np.zeros((clusters, size, size))
    # Independent trials are taken in blocks, which bounds the memory.
    for block in [slice(None)] if trials.sets else blocks(len(trials), _BLOCK):
        terms, design = _terms(logits, point, trials, block)
        _add_by_cluster(terms * trials.weight[block], design, trials.cluster[block], *sums)
    return sums


def cluster_nlls(logits: Logits, point: Floats, trials: DecisionTrials, clusters: int) -> Floats:
    """Each cluster's NLL."""
    terms = (
        _terms(logits, point, trials)[0]
        if trials.sets
        else independent_terms(logits.values, trials.responded)
    )
    return np.bincount(trials.cluster, terms[0] * trials.weight, clusters).astype(float)


def _terms(
    logits: Logits, point: Floats, trials: DecisionTrials, block: slice = slice(None)
) -> tuple[Floats, Floats]:
    """Rows of each trial's loss, residual and variance; and its logit's derivative by each coordinate."""
    common = len(trials.null_point)
    family = trials.family[block]
    design = np.empty((len(point), len(family)))
    np.equal(family, np.arange(trials.families)[:, None], out=design[: trials.families])
    if len(logits.by_intercept):
        design[: trials.families] *= logits.by_intercept[block]
    design[common:] = logits.by_parameter[:, block]
    if not (sets := trials.sets):
        return independent_terms(logits.values[block], trials.responded[block]), design
    design[trials.families : common] = sets.covariates
    values = logits.values + np.dot(point[trials.families : common], sets.covariates)
    return _conditional_terms(values, trials.responded, sets.members, sets.offsets, design), design


@compiled_inline
def terms_of(logit: float, responded: float) -> tuple[float, float, float]:
    """One trial's loss, residual p − y and variance, to 1e-13. Polynomials let loops vectorise."""
    # exp(−|logit|), as the 256th power of a short series.
    odds = polynomial(_EXP, -min(abs(logit), 60.0) / 256)
    for _ in range(8):
        odds *= odds
    # log(1 + odds) = 2 atanh(z).
    z = odds / (2 + odds)
    likelier = 1 / (1 + odds)
    surprise = -logit if responded > 0 else logit
    wrong = likelier if surprise > 0 else odds * likelier
    loss = 0.5 * (surprise + abs(surprise)) + 2 * z * polynomial(_ATANH, z * z)
    return loss, -wrong if responded > 0 else wrong, odds * likelier * likelier


@compiled_fast
def independent_terms(logits: Floats, responded: Floats) -> Floats:
    """Rows of `terms_of` for each trial."""
    out = np.empty((3, len(logits)))
    loss, residual, variance = out
    for trial in range(len(logits)):
        loss[trial], residual[trial], variance[trial] = terms_of(logits[trial], responded[trial])
    return out


@compiled_fast
def _dot(a: Floats, b: Floats) -> float:
    total = 0.0
    for index in range(len(a)):
        total += a[index] * b[index]
    return total


@compiled
def _independent_score(
    logits: Floats, by_intercept: Floats, by_rest: Floats, responded: Floats, weight: Floats, families: Ints
) -> tuple[float, Floats, Floats]:
    """The sums of `total_score` in one pass, which never stores a derivative for every family."""
    intercepts = len(families) - 1
    rest = len(by_rest)
    total = 0.0
    gradient = np.zeros(intercepts + rest)
    information = np.zeros((intercepts + rest, intercepts + rest))
    loss, residuals, variances, product, ones = [np.ones(_BATCH) for _ in range(5)]
    for family in range(intercepts):
        for first in range(families[family], families[family + 1], _BATCH):
            stop = min(first + _BATCH, families[family + 1])
            logit = logits[first:stop]
            fled = responded[first:stop]
            counts = weight[first:stop]
            for trial in range(len(logit)):
                loss[trial], residual, variance = terms_of(logit[trial], fled[trial])
                residuals[trial] = counts[trial] * residual
                variances[trial] = counts[trial] * variance
            total += _dot(counts, loss)
            own = by_intercept[first:stop] if len(by_intercept) else ones[: len(logit)]
            # Row −1 stands for this family's intercept.
            for row in range(-1, rest):
                index = family if row < 0 else intercepts + row
                derivative = own if row < 0 else by_rest[row, first:stop]
                gradient[index] += _dot(derivative, residuals)
                for trial in range(len(derivative)):
                    product[trial] = derivative[trial] * variances[trial]
                information[index, index] += _dot(derivative, product)
                for column in range(row + 1, rest):
                    shared = _dot(by_rest[column, first:stop], product)
                    information[index, intercepts + column] += shared
                    information[intercepts + column, index] += shared
    return total, gradient, information


@compiled
def _conditional_terms(
    logits: Floats, responded: Floats, members: Ints, offsets: Ints, design: Floats
) -> Floats:
    """Rows of each matched trial's loss, residual and variance. `design` is centred within each set.

    The loss and residual are exact. With tied responses the variance is Hájek's approximation, which only
    guides the search.
    """
    out = np.zeros((3, len(logits)))
    odds, chance = np.empty((2, np.diff(offsets).max()))
    for index in range(len(offsets) - 1):
        trials = members[offsets[index] : offsets[index + 1]]
        size = len(trials)
        highest = -np.inf
        for trial in trials:
            highest = max(highest, logits[trial])
        count = 0
        loss = total = 0.0
        for member, trial in enumerate(trials):
            odds[member] = math.exp(max(logits[trial] - highest, -500.0))
            total += odds[member]
            if responded[trial]:
                count += 1
                loss += highest - logits[trial]
        if count == 1:
            loss += math.log(total)
            for member in range(size):
                chance[member] = odds[member] / total
        else:
            loss += _tied(odds[:size], count, chance)
        out[0, trials[0]] = loss
        total = 1e-300
        for member, trial in enumerate(trials):
            out[1, trial] = chance[member] - responded[trial]
            out[2, trial] = chance[member] * (1 if count == 1 else (1 - chance[member]) * size / (size - 1))
            total += out[2, trial]
        for derivative in design:
            mean = 0.0
            for trial in trials:
                mean += out[2, trial] * derivative[trial]
            for trial in trials:
                derivative[trial] -= mean / total
    return out


@compiled
def _tied(odds: Floats, count: int, chance: Floats) -> float:
    """The log of the sum, over all subsets of `count`, of the product of their odds.

    `chance` gets each member's probability of being in the subset. The sum would overflow, so the odds are
    scaled until `count` independent responses are expected, and probabilities are summed instead.
    """
    size = len(odds)
    unit = odds.sum() * (size - count) / (size * count)
    for _ in range(2000):
        expected = 0.0
        for member in range(size):
            chance[member] = odds[member] / (odds[member] + unit)
            expected += chance[member]
        if abs(expected - count) < 0.5:
            break
        unit *= expected / count * (size - count) / (size - expected)
    # before[m, k] is the probability of k responses among the first m members.
    before = np.zeros((size + 1, count + 1))
    before[0, 0] = 1.0
    log_scale = count * math.log(unit)
    for member in range(size):
        log_scale += math.log1p(odds[member] / unit)
        for responses in range(count + 1):
            fewer = before[member, responses - 1] if responses else 0.0
            before[member + 1, responses] = (
                before[member, responses] * (1 - chance[member]) + fewer * chance[member]
            )
    exactly = max(before[size, count], 1e-300)
    # The same from the other end gives the probability of count − 1 responses among all the others.
    after = np.zeros(count)
    after[0] = 1.0
    for member in range(size - 1, -1, -1):
        own = chance[member]
        others = 0.0
        for responses in range(count):
            others += before[member, responses] * after[count - 1 - responses]
        chance[member] = min(own * others / exactly, 1.0)
        for responses in range(count - 1, -1, -1):
            after[responses] = after[responses] * (1 - own) + (
                after[responses - 1] * own if responses else 0.0
            )
    return math.log(exactly) + log_scale


@compiled
def _add_by_cluster(
    terms: Floats, design: Floats, cluster: Numbers, nlls: Floats, gradients: Floats, informations: Floats
) -> None:
    size = len(design)
    for trial, own in enumerate(cluster):
        nlls[own] += terms[0, trial]
        for row in range(size):
            if design[row, trial]:
                gradients[own, row] += design[row, trial] * terms[1, trial]
                weighted = design[row, trial] * terms[2, trial]
                for column in range(size):
                    informations[own, row, column] += weighted * design[column, trial]
