"""How well predicted logits sort and match the trials' outcomes."""

from dataclasses import dataclass

import numpy as np

from escapekit.core.arrays import Floats, Ints, evenly_spaced
from escapekit.decisions.trials import FIRST, NO_RESPONSE, SECONDARY

_THRESHOLDS, _CURVE_POINTS, _BINS = 1000, 300, 8


@dataclass(frozen=True)
class PredictionScores:
    pr_auc: float
    """The average precision: the area under the precision–recall curve, taken in steps."""
    recall: Floats
    precision: Floats
    threshold: float
    """The probability at and above which a response is predicted."""
    accuracy: Floats
    """At that threshold, for each of `CLASSES`. NaN for a class with no trial."""
    calibration: Floats
    """Rows of (trials, expected responses, observed responses), from the least likely trials to the most."""


def scores_of(logits: Floats, outcome: Ints) -> PredictionScores:
    classes = [np.sort(logits[outcome == kind]) for kind in (NO_RESPONSE, FIRST, SECONDARY)]
    others, fled = classes[NO_RESPONSE], np.sort(logits[outcome != NO_RESPONSE])
    levels = np.unique(fled)[::-1]
    hits = _at_or_above(fled, levels)
    recall, precision = hits / len(fled), hits / (hits + _at_or_above(others, levels))
    shown = evenly_spaced(len(levels), _CURVE_POINTS)
    threshold, accuracy = _fairest(
        classes, np.union1d(levels, others[:: -max(1, len(others) // _THRESHOLDS)])
    )
    return PredictionScores(
        pr_auc=float(np.diff(recall, prepend=0) @ precision),
        recall=recall[shown],
        precision=precision[shown],
        threshold=float(probability(threshold)),
        accuracy=accuracy,
        calibration=_calibration(np.sort(logits), fled),
    )


def probability(logits: Floats | float) -> Floats:
    return np.asarray(1 / (1 + np.exp(-np.maximum(logits, -700))))


def _at_or_above(ordered: Floats, levels: Floats) -> Ints:
    return len(ordered) - np.searchsorted(ordered, levels)


def _fairest(classes: list[Floats], levels: Floats) -> tuple[float, Floats]:
    """The threshold that makes the classes' accuracies most equal, and of several the most accurate."""
    with np.errstate(invalid="ignore"):
        accuracy = np.array([_at_or_above(ordered, levels) / len(ordered) for ordered in classes])
    accuracy[NO_RESPONSE] = 1 - accuracy[NO_RESPONSE]
    present = accuracy[[len(ordered) > 0 for ordered in classes]]
    best = np.lexsort((-present.mean(axis=0), present.std(axis=0).round(12)))[0]
    return float(levels[best]), accuracy[:, best]


def _calibration(ordered: Floats, fled: Floats) -> Floats:
    """Bins that each expect about as many responses. Equal logits stay in one bin."""
    expected = np.append(0, np.cumsum(probability(ordered)))
    bins = int(np.clip(len(fled) // 5, 1, _BINS))
    cuts = np.searchsorted(expected, np.linspace(0, expected[-1], bins + 1)[:-1]).clip(1) - 1
    levels = np.append(np.unique(ordered[cuts]), np.inf)
    edges = np.searchsorted(ordered, levels)
    return np.column_stack([np.diff(edges), np.diff(expected[edges]), np.diff(np.searchsorted(fled, levels))])
