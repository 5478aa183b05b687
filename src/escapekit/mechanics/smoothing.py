"""From sampled bends to a continuous gait."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.interpolate import CubicSpline
from scipy.linalg import cho_solve_banded, cholesky_banded
from scipy.optimize import minimize_scalar

from escapekit.core.angles import TAU
from escapekit.core.arrays import Floats
from escapekit.mechanics.gaits import Gait
from escapekit.mechanics.recording import liveliest

_LIVELIEST_SAMPLES = 64
_MOST_NOISE_SHARE = 0.2
_PENALTIES = np.logspace(-4, 5, 46)
_HARMONICS = np.arange(1, 4)
_MOST_FUNDAMENTAL_CYCLES = 12
_MOST_SEARCH_SAMPLES = 1000


def _through(times: Floats, bends: Floats) -> Gait:
    return CubicSpline(times, bends, axis=1)


def _spline(times: Floats, bends: Floats) -> Gait:
    """A cubic smoothing spline, its penalty chosen by restricted maximum likelihood.

    The choice is made where the body moves most. Over a whole recording, the long rests would call for a
    penalty that flattens the brief escape, and the turn with it.
    """
    steps = np.diff(times) / np.median(np.diff(times))
    stretch = liveliest(bends, _LIVELIEST_SAMPLES)
    sample = _SmoothingSpline(steps[stretch.start : stretch.stop - 1], bends[:, stretch])
    penalty = min(_PENALTIES, key=sample.deviance)
    removed = np.mean((sample.values(penalty) - bends[:, stretch]) ** 2)
    # With only a few samples to a tail beat, the likelihood takes the beats themselves for noise.
    if removed > _MOST_NOISE_SHARE**2 * bends[:, stretch].var(axis=1).mean():
        return _through(times, bends)
    return _through(times, _SmoothingSpline(steps, bends).values(penalty))


class _SmoothingSpline:
    """Reinsch's banded equations (R + λQᵀQ)γ = Qᵀy, whose determinant also gives the likelihood."""

    def __init__(self, steps: Floats, bends: Floats) -> None:
        self._steps, self._bends = steps, bends
        self._slope_changes = np.diff(np.diff(bends) / steps)
        before, after = 1 / steps[:-1], 1 / steps[1:]
        centre = -before - after
        self._signal, self._noise = np.zeros((2, 3, len(centre)))
        self._signal[0], self._signal[1, :-1] = (steps[:-1] + steps[1:]) / 3, steps[1:-1] / 6
        self._noise[0] = before**2 + centre**2 + after**2
        self._noise[1, :-1] = centre[:-1] * before[1:] + after[:-1] * centre[1:]
        self._noise[2, :-2] = after[:-2] * before[2:]

    def deviance(self, penalty: float) -> float:
        curvatures, diagonal = self._solve(penalty)
        spread = max(np.sum(curvatures * self._slope_changes), np.finfo(float).tiny)
        return float(np.log(spread) + 2 * np.log(diagonal).mean())

    def values(self, penalty: float) -> Floats:
        ends = [(0, 0), (1, 1)]
        third_derivatives = np.diff(np.pad(self._solve(penalty)[0], ends)) / self._steps
        values: Floats = self._bends - penalty * np.diff(np.pad(third_derivatives, ends))
        return values

    def _solve(self, penalty: float) -> tuple[Floats, Floats]:
        factor = cholesky_banded(self._signal + penalty * self._noise, lower=True)
        return cho_solve_banded((factor, True), self._slope_changes.T).T, factor[0]


def _fourier(times: Floats, bends: Floats) -> Gait:
    """The paper's fit: a third-order Fourier series for each bend, each with its own fundamental."""
    start, span = times[0], times[-1] - times[0]
    series = [_fourier_series((times - start) / span, bend) for bend in bends]
    return lambda at: np.stack([_waves(cycles * (at - start) / span) @ weights for cycles, weights in series])


def _fourier_series(progress: Floats, bend: Floats) -> tuple[float, Floats]:
    """The fundamental's cycles in the recording, and the weights of its waves."""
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
    phases = TAU * cycles[..., None] * _HARMONICS
    return np.concatenate([np.ones_like(cycles)[..., None], np.cos(phases), np.sin(phases)], axis=-1)


@dataclass(frozen=True)
class Smoother:
    fit: Callable[[Floats, Floats], Gait]
    fewest_samples: int
    description: str


SMOOTHERS = {
    "spline": Smoother(_spline, 6, "a cubic smoothing spline (penalty by restricted maximum likelihood)"),
    "fourier": Smoother(_fourier, 12, "a third-order Fourier series with a free fundamental frequency"),
    "none": Smoother(_through, 6, "a cubic spline through every sample"),
}
