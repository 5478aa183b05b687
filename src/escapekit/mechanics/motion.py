"""Rotation and displacement under any gait (Jiao et al. 2023, SI Eq. 57).

With the connection A, the middle link's velocity in its own frame is (v₁, v₂, ω) = A(α) dα/dt, and

    β(t) = ∫ ω dt,      x(t) + i y(t) = ∫ (v₁ + i v₂) exp(iβ) dt.

The rigid motion made between two times does not depend on where the body is, so all intervals are integrated
at once and only their composition is in order. Rates come from a polynomial through the shapes in each
interval: a gait needs no derivative, and the unit of time never enters.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.polynomial import chebyshev

from escapekit.core.arrays import Complexes, Floats
from escapekit.core.errors import InputError
from escapekit.core.parallel import blocks
from escapekit.mechanics.body import BUOYANT, HALF_LINKS, MASSLESS, Inertia, LinkedBody, midline
from escapekit.mechanics.connection import connection
from escapekit.mechanics.gaits import Gait

BENDS = ["head_bend_deg", "tail_bend_deg"]
"""The columns of α₁ and α₂ in a table of motion."""

# Every second one of nine Chebyshev points is one of five, so the error estimate needs no more shapes.
_NODES = chebyshev.chebpts2(9)
_TOLERANCE = 1e-8
# In radians. Both rules can agree by chance on an interval that spans whole cycles.
_MOST_BEND_PER_NODE = 0.1
# An interval that has not converged at 10⁻¹¹ of its length holds a jump.
_MOST_HALVINGS = 36
# So many intervals at a time keep memory small, however long the motion is.
_BLOCK = 1024


class Poses(NamedTuple):
    """Where the middle link is at each time. It starts at 0, pointing along x."""

    rotation: Floats
    """β, unwrapped."""
    position: Complexes
    """Of the link's centre, as x + iy in body lengths."""


class _Quadrature:
    """Differentiates and integrates the polynomial through values at the nodes, each by one matrix."""

    def __init__(self, nodes: Floats) -> None:
        coefficients = np.linalg.inv(chebyshev.chebvander(nodes, len(nodes) - 1))
        self._derivative = chebyshev.chebval(nodes, chebyshev.chebder(coefficients))
        self._running_integral = chebyshev.chebval(nodes, chebyshev.chebint(coefficients, lbnd=-1))

    def step(self, shapes: Floats, connections: Floats) -> tuple[Floats, Complexes]:
        """The turn and shift over each interval, from arrays whose last axes are (interval, node)."""
        rates = shapes @ self._derivative
        forward, leftward, spin = connections[:, 0] * rates[0] + connections[:, 1] * rates[1]
        # The rotation so far turns the velocity at each node into the frame of the interval's start.
        rotation = spin @ self._running_integral
        cos = np.cos(rotation)
        sin = np.sin(rotation)
        weights = self._running_integral[:, -1]
        x = (forward * cos - leftward * sin) @ weights
        y = (forward * sin + leftward * cos) @ weights
        return rotation[:, -1], x + 1j * y


_FINE = _Quadrature(_NODES)
_COARSE = _Quadrature(_NODES[::2])


def integrate(inertia: Inertia, gait: Gait, times: Floats) -> Poses:
    """The pose at each of the increasing `times`."""
    turns, shifts = _steps(inertia, gait, times[:-1], times[1:], 0)
    rotation = np.concatenate([[0.0], np.cumsum(turns)])
    position = np.concatenate([[0j], np.cumsum(shifts * np.exp(1j * rotation[:-1]))])
    return Poses(rotation, position / HALF_LINKS)


def motion_tables(
    body: LinkedBody, gait: Gait, times: Floats, measured: Floats | None = None
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The tables of motion.csv and totals.csv, with the errors against a `measured` rotation if there is one.

    The massless and the neutrally buoyant body are always added: the answer depends strongly on the density.
    """
    ratios = dict.fromkeys([body.density_ratio, MASSLESS, BUOYANT])
    poses = {ratio: integrate(replace(body, density_ratio=ratio).inertia, gait, times) for ratio in ratios}
    rotation, position = poses[body.density_ratio]
    head, tail = np.degrees(gait(times))
    motion = pd.DataFrame(
        {
            "time_s": times,
            "rotation_deg": np.degrees(rotation),
            "x_lengths": position.real,
            "y_lengths": position.imag,
            "head_bend_deg": head,
            "tail_bend_deg": tail,
            "massless_rotation_deg": np.degrees(poses[MASSLESS].rotation),
            "buoyant_rotation_deg": np.degrees(poses[BUOYANT].rotation),
        }
    )
    rotations = np.degrees([each.rotation for each in poses.values()])
    ends = np.array([each.position[-1] for each in poses.values()])
    totals = pd.DataFrame(
        {
            "density_ratio": np.array(list(ratios), dtype=float),
            "rotation_deg": rotations[:, -1],
            "x_lengths": ends.real,
            "y_lengths": ends.imag,
        }
    )
    if measured is not None:
        motion["measured_rotation_deg"] = np.degrees(measured)
        errors = rotations - np.degrees(measured)
        totals["measured_rotation_deg"] = np.degrees(measured[-1])
        totals["final_error_deg"] = errors[:, -1]
        totals["rms_error_deg"] = np.sqrt(np.nanmean(errors**2, axis=1))
    return motion, totals


def bends_of(motion: pd.DataFrame) -> Floats:
    """The bends in a table of motion, in radians, shaped (2, time)."""
    bends: Floats = np.radians(motion[BENDS].to_numpy(dtype=float).T)
    return bends


def midlines_of(motion: pd.DataFrame) -> Complexes:
    """The `midline` in each row of a table of motion, shaped (time, 4)."""
    centre = motion["x_lengths"].to_numpy() + 1j * motion["y_lengths"].to_numpy()
    return midline(bends_of(motion), np.radians(motion["rotation_deg"].to_numpy()), centre)


def _steps(
    inertia: Inertia, gait: Gait, starts: Floats, ends: Floats, halvings: int
) -> tuple[Floats, Complexes]:
    """The turn and shift over each interval, in the body's frame at its start.

    An interval on which the fine and the coarse rule disagree is halved, as often as it takes.
    """
    turns = np.empty(len(starts))
    shifts = np.empty(len(starts), dtype=complex)
    for block in blocks(len(starts), _BLOCK):
        start = starts[block]
        end = ends[block]
        # Rounding must not put the last node past the end, where a user's gait may be undefined.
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
        turns[block] = turn
        shifts[block] = shift
    return turns, shifts


def _in_halves(
    inertia: Inertia, gait: Gait, starts: Floats, ends: Floats, halvings: int
) -> tuple[Floats, Complexes]:
    """As `_steps`, from the two halves of each interval. The second starts where the first ends."""
    middles = (starts + ends) / 2
    turns, shifts = _steps(inertia, gait, np.append(starts, middles), np.append(middles, ends), halvings + 1)
    first_turn, second_turn = np.split(turns, 2)
    first_shift, second_shift = np.split(shifts, 2)
    return first_turn + second_turn, first_shift + second_shift * np.exp(1j * first_turn)
