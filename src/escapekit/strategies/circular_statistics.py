"""Descriptive statistics of angles, in radians."""

import numpy as np
from scipy.special import chdtrc, ndtr

from escapekit.core.arrays import Floats

_CONSTANT = 1e-12
_SLOPES = np.linspace(-2, 2, 81)


def mean_vector(angles: Floats) -> complex:
    """Its angle is the mean direction, and its length R runs from 0 (scattered) to 1 (all alike)."""
    return complex(np.exp(1j * angles).mean())


def angular_deviation(length: float) -> float:
    return float(np.sqrt(2 * max(1 - length, 0)))


def rayleigh_p(length: float, count: int) -> float:
    """The chance of so long a mean vector from uniform angles, by Zar's approximation."""
    return float(np.exp(np.sqrt(1 + 4 * count + 4 * count**2 * max(1 - length**2, 0)) - (1 + 2 * count)))


def correlation(one: Floats, other: Floats) -> tuple[float, float]:
    """Jammalamadaka and SenGupta's coefficient and its p-value. NaN if either angle does not vary."""
    a, b = (np.sin(angles - np.angle(mean_vector(angles))) for angles in (one, other))
    joint = np.mean(a**2 * b**2)
    if joint < _CONSTANT:
        return np.nan, np.nan
    coefficient = np.mean(a * b) / np.sqrt(np.mean(a**2) * np.mean(b**2))
    return float(coefficient), float(2 * ndtr(-abs(np.mean(a * b)) * np.sqrt(len(a) / joint)))


def linear_correlation(values: Floats, angles: Floats) -> tuple[float, float]:
    """Mardia's coefficient, the multiple correlation of the values with cosine and sine, and its p-value."""
    if np.ptp(values) == 0 or abs(mean_vector(angles)) > 1 - _CONSTANT:
        return np.nan, np.nan
    design = np.column_stack([np.ones(len(angles)), np.cos(angles), np.sin(angles)])
    explained = np.var(design @ np.linalg.lstsq(design, values)[0]) / np.var(values)
    return float(np.sqrt(explained)), float(chdtrc(2, len(values) * explained))


def periodic_regression(cue: Floats, response: Floats) -> tuple[float, float]:
    """The (slope, intercept) that bring slope·cue + intercept closest to the response on the unit circle.

    For a given slope the best intercept is a mean direction, so a scan of the slopes from −2 to 2 is global.
    """
    if np.ptp(cue) < 1e-6:
        return np.nan, np.nan
    slopes, step = _SLOPES, _SLOPES[1] - _SLOPES[0]
    for _ in range(7):
        means = np.array([mean_vector(response - slope * cue) for slope in slopes])
        # With few distinct cues several slopes fit equally, and the gentlest is the one to give.
        best = int(np.argmax(np.abs(means) - 1e-12 * np.abs(slopes)))
        slope, slopes, step = slopes[best], slopes[best] + step * np.linspace(-1, 1, 9), step / 4
    return float(slope), float(np.angle(means[best]))
