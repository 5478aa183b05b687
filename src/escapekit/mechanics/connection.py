"""The connection: the body's velocity in its own frame, per rate of bending at each joint.

In potential flow the momentum of body and fluid together stays zero (Jiao et al. 2023, SI Eq. 56):

    M(α) ξ + C(α) dα/dt = 0,   so   ξ = A(α) dα/dt,   with the connection A = −M⁻¹ C.

Here α = (α₁, α₂) are the bends, and ξ = (v₁, v₂, ω) is the middle link's velocity forward, to the left and in
rotation. M (3 × 3) and C (3 × 2) are blocks of the mass matrix of the links' kinetic energy. They are derived
here from the links' velocities, because SI Eq. 46 and 48 have misprints. With lengths in the semi-axis a, an
end link at the angle γ to the middle one, on side s (head: s = +1, γ = α₁; tail: s = −1, γ = −α₂), moves at

    along itself    v₁ cos γ + v₂ sin γ + s ω sin γ
    across itself  −v₁ sin γ + v₂ cos γ + s ω (1 + cos γ) + the rate of its bend
    and spins at    ω + s × the rate of its bend.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from escapekit.core.arrays import Floats
from escapekit.mechanics.body import Inertia

Values = NDArray[Any]
"""Real, or complex when differentiating."""

_COMPLEX_STEP = 1e-30


class _MassMatrix:
    """M and C for many shapes at once. x, y and r name the rows for forward, leftward and rotation.

    M is inverted in closed form, by eliminating its 2 × 2 block of translation. That works on whole arrays,
    and gives the rotation without the translation, which is all that the turn limit needs.
    """

    def __init__(self, inertia: Inertia, head: Values, tail: Values) -> None:
        along, across, spin = inertia
        # 1 is the head and 2 the tail, each at its angle γ.
        cos1 = np.cos(head)
        sin1 = np.sin(head)
        cos2 = np.cos(tail)
        sin2 = -np.sin(tail)
        square1 = sin1 * sin1
        square2 = sin2 * sin2
        mixed1 = sin1 * cos1
        mixed2 = sin2 * cos2
        # A link is harder to move across than along, so a bent one shifts inertia from y to x.
        excess = across - along
        bent = excess * (square1 + square2)

        # The entries of M.
        self._xx = 3 * along + bent
        self._yy = 3 * across - bent
        self._xy = -excess * (mixed1 + mixed2)
        self._determinant = self._xx * self._yy - self._xy * self._xy
        xr = excess * (mixed2 - mixed1) + across * (sin2 - sin1)
        yr = excess * (square2 - square1) + across * (cos1 - cos2)
        rr = 3 * spin + 2 * across * (2 + cos1 + cos2) - bent

        # The columns of C: the linear and the angular momentum of bending each joint at unit rate.
        self.linear_momenta = [(-across * sin1, across * cos1), (-across * sin2, across * cos2)]
        angular_momenta = [spin + across * (1 + cos1), -spin - across * (1 + cos2)]

        # A body that rotates must also translate, by this drift, to keep its linear momentum zero.
        self.drift_x, self.drift_y = self.translation(xr, yr)
        # The moment of inertia of a body that is free to drift so: the Schur complement in M.
        free_inertia = rr + xr * self.drift_x + yr * self.drift_y
        self.turning = [
            -(angular + x * self.drift_x + y * self.drift_y) / free_inertia
            for (x, y), angular in zip(self.linear_momenta, angular_momenta, strict=True)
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
    """A(α), shaped (3, 2, …): rows forward, leftward and rotation; columns head and tail."""
    mass = _MassMatrix(inertia, head, tail)
    columns = []
    for momentum, turning in zip(mass.linear_momenta, mass.turning, strict=True):
        # The recoil from the bend itself, plus the drift that comes with the rotation.
        x, y = mass.translation(*momentum)
        columns.append((x + mass.drift_x * turning, y + mass.drift_y * turning, turning))
    return np.array(columns).swapaxes(0, 1)


def curls(inertia: Inertia, head: Floats, tail: Floats) -> Floats:
    """∂A₂/∂α₁ − ∂A₁/∂α₂ of each row, shaped (3, …).

    By Green's theorem, the turn of a closed gait is the integral of the last curl over the area that the gait
    encloses (SI Eq. 58). The derivatives are by a complex step, f′(x) = Im f(x + ih) / h, which subtracts
    nothing and so is exact to rounding.
    """
    by_head = connection(inertia, head + 1j * _COMPLEX_STEP, tail)[:, 1]
    by_tail = connection(inertia, head, tail + 1j * _COMPLEX_STEP)[:, 0]
    curl: Floats = (by_head - by_tail).imag / _COMPLEX_STEP
    return curl
