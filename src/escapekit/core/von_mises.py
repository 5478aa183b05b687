"""The von Mises distribution, by which all noise on angles is modelled.

    VM(x; σ) = exp(κ cos x) / (2π I₀(κ)),        κ = 1/σ²

For small σ it is the normal distribution with that standard deviation (Mardia and Jupp 2000, section 3.5).
"""

import math

import numpy as np
from scipy.special import i0e, i1e

from escapekit.core.arrays import Floats
from escapekit.core.compiled import compiled, compiled_fast, compiled_inline
from escapekit.core.fast_trig import polynomial, sin_cos

_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(16)
_EXPONENTIAL = tuple(1 / math.factorial(power) for power in range(9, -1, -1))
NEGLIGIBLE = 25.0
"""Terms smaller than the largest by this much in the exponent are left out of integrals."""


def log_density(error: Floats, sigma: Floats | float) -> Floats:
    """log VM(error; σ)."""
    log: Floats = (np.cos(error) - 1) / sigma**2 - log_normaliser(sigma)
    return log


def log_normaliser(sigma: Floats | float) -> Floats:
    """The log of ∫ exp((cos x − 1)/σ²) dx."""
    return np.asarray(np.log(2 * np.pi * i0e(1 / np.square(sigma))))


def mean_length(sigma: Floats) -> Floats:
    """The expected cosine of the error."""
    return np.asarray(i1e(sigma**-2) / i0e(sigma**-2))


def draw(mean: Floats, sigma: Floats | float, rng: np.random.Generator) -> Floats:
    """One angle about each `mean`. It is not wrapped."""
    return mean + rng.vonmises(0.0, 1 / np.square(sigma), mean.shape)


@compiled
def moments(sigma: float, tolerance: float) -> Floats:
    """I_k(κ)/I_0(κ) from k = 0 while it exceeds `tolerance`: what the noise does to each Fourier term."""
    values = np.empty(int(9 / sigma) + 20)
    # Bessel functions are stable to recur downwards only, so their ratios come first.
    ratio = 0.0
    for order in range(len(values) - 1, 0, -1):
        ratio = 1 / (2 * order * sigma * sigma + ratio)
        values[order] = ratio
    values[0] = 1.0
    count = 1
    while count < len(values) and values[count] * values[count - 1] > tolerance:
        values[count] *= values[count - 1]
        count += 1
    return values[:count]


@compiled
def log_half_circle(along: float, across: float) -> float:
    """The log of ∫₀^π exp(along·cos t + across·sin t) dt, with full relative accuracy in the tails."""
    strength = math.sqrt(along * along + across * across) + 1e-300
    # From the integrand's peak to the nearer end of the half circle.
    gap = math.atan2(abs(across), abs(along))
    edge = abs(along)
    if across > 0 and strength - edge > NEGLIGIBLE:
        return strength + math.log(2 * _descent(strength, 0.0))
    outside = _descent(strength, gap)
    if 2 * edge < NEGLIGIBLE:
        outside += math.exp(-2 * edge) * _descent(strength, math.pi - gap)
    if across <= 0:
        return edge + math.log(outside)
    return strength + math.log(2 * _descent(strength, 0.0) - math.exp(edge - strength) * outside)


@compiled_inline
def decay(exponent: float) -> float:
    """exp, for exponents up to about 1, in a form that loops can vectorise. It levels off at exp(−60)."""
    root = polynomial(_EXPONENTIAL, max(exponent, -60.0) / 64)
    for _ in range(6):
        root *= root
    return root


@compiled_fast
def _descent(strength: float, start: float) -> float:
    """∫ exp(strength·(cos t − cos start)) dt from `start` to π."""
    top = math.cos(start)
    half = (math.acos(max(top - NEGLIGIBLE / strength, -1.0)) - start) / 2
    total = 0.0
    for node in range(len(_NODES)):
        total += _WEIGHTS[node] * decay(strength * (sin_cos(start + half * (_NODES[node] + 1))[1] - top))
    return total * half
