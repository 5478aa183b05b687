"""The connection (SI Eq. 56): the body's velocity in its own frame, per rate of bending at each joint.

Lengths are in the semi-axis a. With the body's velocity (v₁, v₂, ω), an end link at angle γ to the middle
one, on side s (+1 head, −1 tail), moves at

    along itself    v₁ cos γ + v₂ sin γ + s ω sin γ
    across itself  −v₁ sin γ + v₂ cos γ + s ω (1 + cos γ) + the rate of its bend
    and spins at    ω + s × the rate of its bend.

The mass matrix is that of the links' kinetic energy, and the momentum that it gives stays zero.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from escapekit.core.arrays import Floats
from escapekit.mechanics.body import Inertia

# Real, or complex when differentiating.
Values = NDArray[Any]

_COMPLEX_STEP = 1e-30


class _MassMatrix:
    """The entries for many shapes at once, with translation eliminated in closed form."""

    def __init__(self, inertia: Inertia, head: Values, tail: Values) -> None:
        along, across, spin = inertia
        cos1, sin1, cos2, sin2 = np.cos(head), np.sin(head), np.cos(tail), -np.sin(tail)
        excess = across - along
        square1, square2, mixed1, mixed2 = sin1 * sin1, sin2 * sin2, sin1 * cos1, sin2 * cos2
        bent = excess * (square1 + square2)
        self._xx, self._yy, self._xy = 3 * along + bent, 3 * across - bent, -excess * (mixed1 + mixed2)
        self._determinant = self._xx * self._yy - self._xy * self._xy
        xr = excess * (mixed2 - mixed1) + across * (sin2 - sin1)
        yr = excess * (square2 - square1) + across * (cos1 - cos2)
        rr = 3 * spin + 2 * across * (2 + cos1 + cos2) - bent

        self.drift_x, self.drift_y = self.translation(xr, yr)
        self.pushes = [(-across * sin1, across * cos1), (-across * sin2, across * cos2)]
        torques = spin + across * (1 + cos1), -spin - across * (1 + cos2)
        resistance = rr + xr * self.drift_x + yr * self.drift_y
        self.turning = [
            -(torque + x * self.drift_x + y * self.drift_y) / resistance
            for (x, y), torque in zip(self.pushes, torques, strict=True)
        ]

    def translation(self, x: Values, y: Values) -> tuple[Values, Values]:
        """The velocity that cancels the linear momentum (x, y)."""
        return (
            (self._xy * y - self._yy * x) / self._determinant,
            (self._xy * x - self._xx * y) / self._determinant,
        )


def turning_row(inertia: Inertia, head: Floats, tail: Floats) -> list[Floats]:
    """The connection's last row alone: rotation per bend of the head, and of the tail."""
    return _MassMatrix(inertia, head, tail).turning


def connection(inertia: Inertia, head: Values, tail: Values) -> Values:
    """Shaped (3, 2, …): rows forward, leftward and rotation; columns head and tail."""
    mass = _MassMatrix(inertia, head, tail)
    columns = []
    for push, turning in zip(mass.pushes, mass.turning, strict=True):
        x, y = mass.translation(*push)
        columns.append((x + mass.drift_x * turning, y + mass.drift_y * turning, turning))
    return np.array(columns).swapaxes(0, 1)


def curls(inertia: Inertia, head: Floats, tail: Floats) -> Floats:
    """∂A₂/∂α₁ − ∂A₁/∂α₂ of each row, shaped (3, …). A complex step makes the derivatives exact."""
    by_head = connection(inertia, head + 1j * _COMPLEX_STEP, tail)[:, 1]
    by_tail = connection(inertia, head, tail + 1j * _COMPLEX_STEP)[:, 0]
    curl: Floats = (by_head - by_tail).imag / _COMPLEX_STEP
    return curl
