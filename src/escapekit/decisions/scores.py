"""How well predicted logits sort and match the trials' outcomes.

The area under the precision–recall curve is the average precision, Σ (rise in recall) × precision, over every
threshold at which the recall rises. Accuracies are taken at the threshold that makes those of first,
secondary and non-responses most equal, as in Table S2 of Fahimipour et al. 2023.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from escapekit.core.arrays import Floats, Ints, evenly_spaced
from escapekit.decisions.exposure import Numbers
from escapekit.decisions.trials import FIRST, NO_RESPONSE, SECONDARY

_THRESHOLDS = 1000
_CURVE_POINTS = 300
_BINS = 8
_LEAST_IN_A_BIN = 5


@dataclass(frozen=True)
class PredictionScores:
    """One model's scores on the trials that it was fitted to."""

    pr_auc: float
    recall: Floats
    precision: Floats
    threshold: float
    """The probability at and above which a response is predicted."""
    accuracy: Floats
    """At that threshold, for each of `CLASSES`. NaN for a class with no trial."""
    calibration: Floats
    """Rows of (trials, expected responses, observed responses), from the least likely trials to the most."""


def scores_of(logits: Floats, outcome: Numbers) -> PredictionScores:
    """The scores. There may be millions of `logits`, so they are sorted in place."""
    responders = [np.sort(logits[outcome == kind]) for kind in (FIRST, SECONDARY)]
    fled = np.sort(np.concatenate(responders))
    others = logits[outcome == NO_RESPONSE]
    others.sort()
    levels = np.unique(fled)[::-1]
    hits = _at_or_above(fled, levels)
    recall = hits / len(fled)
    precision = hits / (hits + _at_or_above(others, levels))
    shown = evenly_spaced(len(levels), _CURVE_POINTS)
    candidates = np.union1d(levels, others[:: -max(1, len(others) // _THRESHOLDS)])
    threshold, accuracy = _fairest([others, *responders], candidates)
    del others
    logits.sort()
    return PredictionScores(
        pr_auc=float(np.diff(recall, prepend=0) @ precision),
        recall=recall[shown],
        precision=precision[shown],
        threshold=float(expit(threshold)),
        accuracy=accuracy,
        calibration=_calibration(logits, fled),
    )


def _at_or_above(ordered: Floats, levels: Floats) -> Ints:
    return len(ordered) - np.searchsorted(ordered, levels)


def _fairest(classes: list[Floats], levels: Floats) -> tuple[float, Floats]:
    """The threshold that makes the classes' accuracies most equal, and of several the most accurate."""
    with np.errstate(invalid="ignore"):
        accuracy = np.array([_at_or_above(ordered, levels) / len(ordered) for ordered in classes])
    accuracy[NO_RESPONSE] = 1 - accuracy[NO_RESPONSE]
    present = accuracy[[len(ordered) > 0 for ordered in classes]]
    best = np.lexsort((-present.mean(axis=0), present.std(axis=0).round(12)))[0]
    return float(levels[best]), accuracy[:, best].copy()


def _calibration(ordered: Floats, fled: Floats) -> Floats:
    """Bins that each expect about as many responses. Equal logits stay in one bin."""
    # The number of responses that is expected below each trial.
    expected = np.zeros(len(ordered) + 1)
    np.cumsum(expit(ordered, out=expected[1:]), out=expected[1:])
    bins = int(np.clip(len(fled) // _LEAST_IN_A_BIN, 1, _BINS))
    cuts = np.searchsorted(expected, np.linspace(0, expected[-1], bins + 1)[:-1]).clip(1) - 1
    levels = np.append(np.unique(ordered[cuts]), np.inf)
    edges = np.searchsorted(ordered, levels)
    return np.column_stack([np.diff(edges), np.diff(expected[edges]), np.diff(np.searchsorted(fled, levels))])
