"""Trigonometry for hot loops, correct to 1e-13.

A call of the C library stops a loop from using vector instructions. These polynomials have no call and no
branch, and give the same bits on every processor.
"""

import math

from escapekit.core.compiled import compiled_fused, compiled_inline

_TAN_22_5_DEG = math.tan(math.pi / 8)
# (atan(t) − t)/t³ as a polynomial in t², interpolated at Chebyshev nodes for |t| ≤ tan(π/8).
_ARCTAN = (
    0.0329568087548122,
    -0.06027307138247752,
    0.07604799663557896,
    -0.09084101808736819,
    0.11110819708574257,
    -0.14285708110025228,
    0.19999999949849898,
    -0.33333333333266185,
)
_SINE = tuple((-1) ** power / math.factorial(2 * power + 1) for power in range(8, -1, -1))
_COSINE = tuple((-1) ** power / math.factorial(2 * power) for power in range(9, -1, -1))


@compiled_fused
def polynomial(coefficients: tuple[float, ...], x: float) -> float:
    """Horner's rule, with the highest power first."""
    total = coefficients[0]
    for coefficient in coefficients[1:]:
        total = total * x + coefficient
    return total


@compiled_inline
def arctan2(y: float, x: float) -> float:
    """The direction of (x, y), in [−π, π]. It is 0 at the origin, and NaN if either is."""
    steep = abs(y) > abs(x)
    small, large = (abs(x), abs(y)) if steep else (abs(y), abs(x))
    shifted = small > _TAN_22_5_DEG * large
    t = (small - large if shifted else small) / ((small + large if shifted else large) + 1e-300)
    angle = t + t * (t * t) * polynomial(_ARCTAN, t * t) + (math.pi / 4 if shifted else 0.0)
    angle = math.pi / 2 - angle if steep else angle
    return math.copysign(math.pi - angle if x < 0 else angle, y)


@compiled_inline
def sin_cos(angle: float) -> tuple[float, float]:
    """The sine and cosine of an angle of up to some hundreds of radians."""
    half_turns = math.floor(angle * (1 / math.pi) + 0.5)
    x = angle - half_turns * math.pi
    sign = 1.0 - 2 * (half_turns & 1)
    return sign * x * polynomial(_SINE, x * x), sign * polynomial(_COSINE, x * x)
