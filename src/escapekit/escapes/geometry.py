"""From positions to the angles of a trial, and the outcome of a straight chase (Jiao et al., SI Eq. 1–6)."""

import numpy as np

from escapekit.core.angles import direction, wrap
from escapekit.core.arrays import Floats


def relative_direction(vector: Floats, heading: Floats) -> Floats:
    """The angle of each (x, y) from the prey's heading, or NaN where it has no length.

    The vector from prey to threat gives the bearing φ, and the threat's velocity gives its heading ψ.
    """
    return np.where(vector.any(axis=-1), wrap(direction(vector) - heading), np.nan)


def elevation(vector: Floats) -> float:
    """The angle of an (x, y, z) above the horizontal, or NaN for an (x, y)."""
    return float(np.arctan2(vector[2], np.hypot(*vector[:2]))) if len(vector) == 3 else np.nan


def deviation_of(bearing: Floats, threat_heading: Floats) -> Floats:
    """λ: how far to its own left of the prey the threat is aiming."""
    return wrap(threat_heading - bearing - np.pi)


def closest_approach(
    distance: Floats,
    bearing: Floats,
    threat_heading: Floats,
    turn: Floats,
    prey_speed: Floats,
    threat_speed: Floats,
) -> tuple[Floats, Floats]:
    """(time, distance) of the closest approach if both keep straight on. It is now if they are parting."""
    offset = distance * np.exp(1j * bearing)
    velocity = threat_speed * np.exp(1j * threat_heading) - prey_speed * np.exp(1j * turn)
    closing = np.maximum(-(offset * velocity.conj()).real, 0)
    time = closing / np.where(closing > 0, np.abs(velocity) ** 2, 1)
    return time, np.abs(offset + velocity * time)
