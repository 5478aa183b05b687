"""The standard measures of a fast start: peak turning rate, turning radius and peak acceleration.

Derivatives magnify noise, and a slow camera blunts them. Each is therefore taken from a polynomial fitted
over as few frames as the noise allows, and is withheld if that is too long for the movement.
"""

import math

import numpy as np

from escapekit.core.arrays import Floats
from escapekit.tracks import series
from escapekit.tracks.body import lengths

FEWEST_FRAMES = 4
"""A peak of a derivative needs a movement of at least this many frames."""
_TIMES_NOISE = 8


def peak_derivative(values: Floats, order: int, noise: float, duration: float, first: int = 0) -> float:
    """The greatest magnitude of a derivative of `values`, which are shaped (frame, coordinate), per frame.

    Args:
        values: Positions or angles.
        order: 1 for a rate, 2 for an acceleration.
        noise: The standard deviation of the values' noise.
        duration: The frames that the movement takes. The window is never longer.
        first: Frames before this one only fill the window.

    Returns:
        NaN if the movement is too brief, or no window lifts the peak clear of the noise.
    """
    window = 3
    while duration >= FEWEST_FRAMES and window <= min(duration + 1, len(values)):
        weights = series.derivative_weights(window, order)
        squares = sum(np.correlate(column, weights) ** 2 for column in values.T)
        peak = math.sqrt(np.fmax.reduce(np.asarray(squares)[max(0, first - window // 2) :], initial=0))
        # A window of a quarter of the movement costs under 5% of a smooth peak, and steadies it.
        if window + 2 > duration / 4 and peak > _TIMES_NOISE * noise * np.sqrt(weights @ weights):
            return peak
        window += 2 * (1 + window // 8)
    return np.nan


def turning_radius(path: Floats, noise: float) -> float:
    """The radius of the circle through the ends of a horizontal path and the point half-way along it.

    For equal chords d that meet at an angle γ, it is d / (2 sin(γ/2)). NaN if the path is too straight or
    too short for its curve to be told from the noise.
    """
    if len(path) <= FEWEST_FRAMES or np.isnan(path).any():
        return np.nan
    points = path[:, 0] + 1j * path[:, 1]
    middle = points[np.abs(lengths(path - path[0]) - lengths(path - path[-1])).argmin()]
    first = middle - points[0]
    second = points[-1] - middle
    twice_the_area = abs((first.conjugate() * second).imag)
    if not twice_the_area > 3 * noise * abs(first + second):
        return np.nan
    return float(abs(first) * abs(second) * abs(first + second) / (2 * twice_the_area))
