"""From sampled bends to a continuous gait.

The default is the cubic smoothing spline g, which minimises

    Σ (yᵢ − g(tᵢ))² + λ ∫ g″(t)² dt

and is found by Reinsch's algorithm. SciPy's spline chooses λ by cross-validation on all samples; here it is
chosen by likelihood, on the escape alone. The alternative is the third-order Fourier series of Jiao et al.
(2023).
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.interpolate import CubicSpline
from scipy.linalg import cho_solve_banded, cholesky_banded
from scipy.optimize import minimize_scalar

from escapekit.core.angles import TAU
from escapekit.core.arrays import Floats
from escapekit.mechanics.gaits import Gait
from escapekit.mechanics.recording import most_active

# The penalty is chosen on this many consecutive samples.
_ACTIVE_SAMPLES = 64
# Of the bends' standard deviation. A spline that removes more has removed the movement itself.
_MOST_NOISE_SHARE = 0.2
# For time in units of the usual step: from interpolation to almost a straight line.
_PENALTIES = np.logspace(-4, 5, 46)
_HARMONICS = np.arange(1, 4)
_MOST_FUNDAMENTAL_CYCLES = 12
_MOST_SEARCH_SAMPLES = 1000


def _through(times: Floats, bends: Floats) -> Gait:
    """The cubic spline through every sample."""
    return CubicSpline(times, bends, axis=1)


def _spline(times: Floats, bends: Floats) -> Gait:
    """A cubic smoothing spline, its penalty chosen by restricted maximum likelihood.

    The choice is made where the body moves most. Over a whole recording, the long rests would call for a
    penalty that flattens the brief escape, and the turn with it.
    """
    steps = np.diff(times) / np.median(np.diff(times))
    stretch = most_active(bends, _ACTIVE_SAMPLES)
    sample = _SmoothingSpline(steps[stretch.start : stretch.stop - 1], bends[:, stretch])
    penalty = min(_PENALTIES, key=sample.deviance)
    removed = np.mean((sample.values(penalty) - bends[:, stretch]) ** 2)
    # With only a few samples to a tail beat, the likelihood takes the beats themselves for noise.
    if removed > _MOST_NOISE_SHARE**2 * bends[:, stretch].var(axis=1).mean():
        return _through(times, bends)
    return _through(times, _SmoothingSpline(steps, bends).values(penalty))


class _SmoothingSpline:
    """Reinsch's banded equations (R + λQᵀQ)γ = Qᵀy, whose determinant also gives the likelihood.

    γ holds the spline's second derivatives at the inner samples, Qᵀ takes second divided differences, and the
    roughness ∫ g″² is γᵀRγ. Both bends share λ. The work is linear in the number of samples.
    """

    def __init__(self, steps: Floats, bends: Floats) -> None:
        self._steps = steps
        self._bends = bends
        self._second_differences = np.diff(np.diff(bends) / steps)
        # The three entries in each column of Q.
        before = 1 / steps[:-1]
        after = 1 / steps[1:]
        centre = -before - after
        # Both matrices are symmetric, and stored as their diagonal and the two bands below it.
        self._r = np.zeros((3, len(centre)))
        self._r[0] = (steps[:-1] + steps[1:]) / 3
        self._r[1, :-1] = steps[1:-1] / 6
        self._qq = np.zeros((3, len(centre)))
        self._qq[0] = before**2 + centre**2 + after**2
        self._qq[1, :-1] = centre[:-1] * before[1:] + after[:-1] * centre[1:]
        self._qq[2, :-2] = after[:-2] * before[2:]

    def deviance(self, penalty: float) -> float:
        """−2 × the restricted log-likelihood of λ, per sample and up to a constant.

        Qᵀy is Gaussian with a covariance proportional to R + λQᵀQ. The factor is profiled out.
        """
        curvatures, diagonal = self._solve(penalty)
        sum_of_squares = max(np.sum(curvatures * self._second_differences), np.finfo(float).tiny)
        return float(np.log(sum_of_squares) + 2 * np.log(diagonal).mean())

    def values(self, penalty: float) -> Floats:
        """The spline at the samples: y − λQγ."""
        ends = [(0, 0), (1, 1)]
        third_derivatives = np.diff(np.pad(self._solve(penalty)[0], ends)) / self._steps
        values: Floats = self._bends - penalty * np.diff(np.pad(third_derivatives, ends))
        return values

    def _solve(self, penalty: float) -> tuple[Floats, Floats]:
        """γ, and the diagonal of the Cholesky factor."""
        factor = cholesky_banded(self._r + penalty * self._qq, lower=True)
        return cho_solve_banded((factor, True), self._second_differences.T).T, factor[0]


def _fourier(times: Floats, bends: Floats) -> Gait:
    """The paper's fit: a third-order Fourier series for each bend, each with its own fundamental."""
    start = times[0]
    span = times[-1] - start
    series = [_fourier_series((times - start) / span, bend) for bend in bends]
    return lambda at: np.stack([_waves(cycles * (at - start) / span) @ weights for cycles, weights in series])


def _fourier_series(progress: Floats, bend: Floats) -> tuple[float, Floats]:
    """The fundamental's cycles in the recording, and the weights of its waves."""
    # The weights are linear least squares. The error has many minima in the fundamental, so a grid on some
    # of the samples finds the best one, and then all of the samples refine it.
    some = slice(None, None, 1 + len(bend) // _MOST_SEARCH_SAMPLES)

    def fit(cycles: float, samples: slice) -> tuple[Floats, float]:
        waves = _waves(cycles * progress[samples])
        weights = np.linalg.lstsq(waves, bend[samples])[0].astype(float)
        return weights, float(np.sum((waves @ weights - bend[samples]) ** 2))

    # Beyond a sixth of the sampling rate the third harmonic would be an alias.
    grid, spacing = np.linspace(0.2, min(_MOST_FUNDAMENTAL_CYCLES, len(bend) / 8), 240, retstep=True)
    near = min(grid, key=lambda cycles: fit(cycles, some)[1])
    best = minimize_scalar(
        lambda cycles: fit(cycles, slice(None))[1],
        bounds=(near - spacing, near + spacing),
        method="bounded",
        options={"xatol": 1e-8},
    )
    return float(best.x), fit(float(best.x), slice(None))[0]


def _waves(cycles: Floats) -> Floats:
    """A constant, three cosines and three sines, on a new last axis."""
    phases = TAU * cycles[..., None] * _HARMONICS
    return np.concatenate([np.ones_like(cycles)[..., None], np.cos(phases), np.sin(phases)], axis=-1)


@dataclass(frozen=True)
class Smoother:
    """One choice of `smoothing`."""

    fit: Callable[[Floats, Floats], Gait]
    """From the times and the bends, shaped (2, time)."""
    fewest_samples: int
    description: str
    """For the methods paragraph."""


SMOOTHERS = {
    "spline": Smoother(_spline, 6, "a cubic smoothing spline (penalty by restricted maximum likelihood)"),
    "fourier": Smoother(_fourier, 12, "a third-order Fourier series with a free fundamental frequency"),
    "none": Smoother(_through, 6, "a cubic spline through every sample"),
}
