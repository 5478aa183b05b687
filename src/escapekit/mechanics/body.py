"""The model's body: three equal ellipsoids hinged tip to tip, and the inertia of each."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import elliprd

from escapekit.core.arrays import Complexes, Floats
from escapekit.core.errors import InputError, require_range

HALF_LINKS = 6
"""A body length, in the semi-axis along the body."""
CROSSING_BEND = 2 * math.pi / 3
"""The least mean bend at which the midlines of head and tail can meet: an equilateral triangle."""
MASSLESS, BUOYANT = 0.0, 1.0

_MOST_ASPECT = 200
_MOST_DENSITY_RATIO = 10_000


class Inertia(NamedTuple):
    """Of one link, per unit mass of the fluid that it displaces."""

    along: float
    across: float
    rotation: float


@dataclass(frozen=True)
class Body:
    """A link's semi-axes across the body (b/a) and in depth (c/a), in units of that along it (a)."""

    across: float = 0.2
    deep: float = 1.0
    density_ratio: float = MASSLESS

    def __post_init__(self) -> None:
        require_range("The density ratio", self.density_ratio, 0, _MOST_DENSITY_RATIO)
        if self.across > 1:
            raise InputError(
                f"A link cannot be wider than it is long, and this one is {self.across:.3g} times as wide. "
                "A link is a third of the body. Give the sizes in the order along, across, deep."
            )
        require_range("A link's width over its length", self.across, 1 / _MOST_ASPECT, 1)
        require_range("A link's depth over its length", self.deep, 1 / _MOST_ASPECT, _MOST_ASPECT)

    @cached_property
    def added_mass(self) -> Inertia:
        """Lamb's coefficients for an ellipsoid, from Carlson's elliptic integral."""
        across2, deep2, scale = self.across**2, self.deep**2, 2 / 3 * self.across * self.deep
        lengthwise = scale * float(elliprd(across2, deep2, 1.0))
        sideways = scale * float(elliprd(1.0, deep2, across2))
        flattening = 1 - across2
        # A round link spins without moving the fluid, and its formula is 0/0.
        contrast = (sideways - lengthwise) / flattening if flattening > 1e-8 else 0.0
        rotation = flattening**2 * contrast / (2 - (1 + across2) * contrast) / 5
        return Inertia(lengthwise / (2 - lengthwise), sideways / (2 - sideways), rotation)

    @cached_property
    def inertia(self) -> Inertia:
        """The link's own mass plus its added mass (m₁, m₂ and J)."""
        added, own = self.added_mass, self.density_ratio
        return Inertia(added.along + own, added.across + own, added.rotation + own * (1 + self.across**2) / 5)

    @property
    def touching_bend(self) -> float:
        """The bend, equal at both joints, at which the outlines of head and tail touch."""
        across2 = self.across**2
        return math.acos((across2 - 1) / (1 + math.sqrt(1 - across2 + across2**2)))


def density_name(ratio: float) -> str:
    return {MASSLESS: "massless", BUOYANT: "neutrally buoyant"}.get(ratio, f"density ratio {ratio:g}")


def midline(bends: Floats, rotation: Floats, centre: Complexes) -> Complexes:
    """Snout, the two joints and the tail's tip, on a new last axis, as x + iy in body lengths."""
    head, tail = bends
    half_link = np.exp(1j * rotation) / HALF_LINKS
    front, rear = centre + half_link, centre - half_link
    snout, tip = front + 2 * half_link * np.exp(1j * head), rear - 2 * half_link * np.exp(-1j * tail)
    return np.stack([snout, front, rear, tip], axis=-1)
