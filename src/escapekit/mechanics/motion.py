"""Rotation and displacement under any gait (SI Eq. 57).

The rigid motion made between two times does not depend on where the body is, so all intervals are
integrated at once and only their composition is in order. Rates come from a polynomial through the shapes
in each interval: a gait needs no derivative, and the unit of time never enters.
"""

from typing import NamedTuple

import numpy as np
from numpy.polynomial import chebyshev

from escapekit.core.arrays import Complexes, Floats
from escapekit.core.errors import InputError
from escapekit.core.parallel import blocks
from escapekit.mechanics.body import HALF_LINKS, Inertia
from escapekit.mechanics.connection import connection
from escapekit.mechanics.gaits import Gait

_NODES = chebyshev.chebpts2(9)
_TOLERANCE = 1e-8
_MOST_BEND_PER_NODE = 0.1
_MOST_HALVINGS = 36
_BLOCK = 1024


class Motion(NamedTuple):
    rotation: Floats
    """Of the middle link (β), unwrapped."""
    position: Complexes
    """Of the middle link's centre, as x + iy in body lengths. The link starts at 0, pointing along x."""


class _Rule:
    """Differentiates and integrates the polynomial through values at the nodes."""

    def __init__(self, nodes: Floats) -> None:
        coefficients = np.linalg.inv(chebyshev.chebvander(nodes, len(nodes) - 1))
        self._slope = chebyshev.chebval(nodes, chebyshev.chebder(coefficients))
        self._running_sum = chebyshev.chebval(nodes, chebyshev.chebint(coefficients, lbnd=-1))

    def step(self, shapes: Floats, connections: Floats) -> tuple[Floats, Complexes]:
        rates = shapes @ self._slope
        forward, leftward, spin = connections[:, 0] * rates[0] + connections[:, 1] * rates[1]
        rotation = spin @ self._running_sum
        cos, sin, weights = np.cos(rotation), np.sin(rotation), self._running_sum[:, -1]
        x, y = (forward * cos - leftward * sin) @ weights, (forward * sin + leftward * cos) @ weights
        return rotation[:, -1], x + 1j * y


_FINE, _COARSE = _Rule(_NODES), _Rule(_NODES[::2])


def integrate(inertia: Inertia, gait: Gait, times: Floats) -> Motion:
    """The pose at each of the increasing `times`."""
    turns, shifts = _steps(inertia, gait, times[:-1], times[1:], 0)
    rotation = np.concatenate([[0.0], np.cumsum(turns)])
    position = np.concatenate([[0j], np.cumsum(shifts * np.exp(1j * rotation[:-1]))])
    return Motion(rotation, position / HALF_LINKS)


def _steps(
    inertia: Inertia, gait: Gait, starts: Floats, ends: Floats, halvings: int
) -> tuple[Floats, Complexes]:
    """The turn and shift over each interval, in the body's frame at its start."""
    turns, shifts = np.empty(len(starts)), np.empty(len(starts), dtype=complex)
    for block in blocks(len(starts), _BLOCK):
        start, end = starts[block], ends[block]
        shapes = gait(np.minimum(start[:, None] + np.outer(end - start, (_NODES + 1) / 2), end[:, None]))
        connections = connection(inertia, *shapes)
        turn, shift = _FINE.step(shapes, connections)
        rough_turn, rough_shift = _COARSE.step(shapes[..., ::2], connections[..., ::2])
        unsure = np.abs(turn - rough_turn) + np.abs(shift - rough_shift) > _TOLERANCE
        unsure |= (np.abs(np.diff(shapes)) > _MOST_BEND_PER_NODE).any(axis=(0, 2))
        if unsure.any():
            if halvings == _MOST_HALVINGS:
                raise InputError(
                    f"The gait jumps at {start[unsure][0]:.6g} s. The motion depends on the shapes passed "
                    "through, so the bends must change continuously."
                )
            turn[unsure], shift[unsure] = _in_halves(inertia, gait, start[unsure], end[unsure], halvings)
        turns[block], shifts[block] = turn, shift
    return turns, shifts


def _in_halves(
    inertia: Inertia, gait: Gait, starts: Floats, ends: Floats, halvings: int
) -> tuple[Floats, Complexes]:
    middles = (starts + ends) / 2
    turns, shifts = _steps(inertia, gait, np.append(starts, middles), np.append(middles, ends), halvings + 1)
    (first_turn, second_turn), (first_shift, second_shift) = np.split(turns, 2), np.split(shifts, 2)
    return first_turn + second_turn, first_shift + second_shift * np.exp(1j * first_turn)
