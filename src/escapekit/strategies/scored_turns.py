"""What scoring by hand leaves in the turns: rounding to a step, and a heap at zero.

A density can put a narrow spike on repeated values, and so win by any margin. The likelihood of a turn that
was rounded to a step h is therefore the probability of its bin, per radian:

    p(θ) = (1/h) ∫ p(t) dt        over θ − h/2 < t < θ + h/2
"""

import numpy as np
from scipy.special import bdtrc

from escapekit.core.angles import TAU, wrap
from escapekit.core.arrays import Bools, Floats
from escapekit.strategies.trials import Trials

# Rounding to a degree or less is far finer than any animal, and changes no fit.
_STEPS = np.radians([90, 60, 45, 40, 36, 30, 22.5, 20, 18, 15, 12, 11.25, 10, 9, 7.5, 6, 5, 4, 3, 2.5, 2])
# Radians written to two decimals are this far from the degrees that were scored.
_WRITING_ERROR = 0.0051
_LEAST_SHARE_ON_STEPS = 0.9
_NARROWEST_HEAP = np.radians(1.0)
_NEIGHBOURHOOD = np.radians(30.0)
_FEWEST_IN_HEAP = 3
_HEAP_LEVEL = 1e-3


def rounding_step(trials: Trials) -> float:
    """The step in radians to which the turns, or the escape trajectories, were rounded; or 0."""
    return max(step_of(trials.turn), step_of(wrap(trials.turn - trials.bearing)))


def step_of(angles: Floats) -> float:
    """The widest usual step on whose multiples, or halfway between them, nearly all the angles lie; or 0."""
    distinct = np.unique(wrap(angles).round(2))
    # Two values, such as ±90°, do not show a step.
    for step in _STEPS if len(distinct) > 2 else ():
        for origin in (0, step / 2):
            error = np.abs((angles - origin + step / 2) % step - step / 2)
            if np.mean(error < min(_WRITING_ERROR, step / 16)) >= _LEAST_SHARE_ON_STEPS:
                return float(step)
    return 0.0


def heap_width(step: float) -> float:
    """The width of the bin that holds the turns of zero."""
    return max(step, float(_NARROWEST_HEAP))


def at_zero(turns: Floats, step: float) -> Bools:
    """Which turns were scored as zero."""
    return np.abs(turns) < heap_width(step) / 2 - 1e-9


def heap_at_zero(turns: Floats, step: float) -> int:
    """How many turns are zero, if they are far more than the turns on either side explain; or else 0.

    The test is binomial. It allows the density at zero to be 1.5 times that of the neighbourhood, or twice
    with wide bins, since real turns may have a smooth peak there.
    """
    width = heap_width(step)
    edge = (max(1, round(_NEIGHBOURHOOD / width)) + 0.5) * width
    zeros = int(at_zero(turns, step).sum())
    near = int((np.abs(turns) < edge).sum())
    peak = width * (1.5 if width < _NEIGHBOURHOOD / 2 else 2.0)
    expected = peak / (peak + min(2 * edge, TAU) - width)
    # Unrounded turns that are merely small, as of precise animals attacked from behind, are no heap.
    exact = step > 0 or np.count_nonzero(turns == 0) > zeros / 2
    return (
        zeros if exact and zeros >= _FEWEST_IN_HEAP and bdtrc(zeros - 1, near, expected) < _HEAP_LEVEL else 0
    )
