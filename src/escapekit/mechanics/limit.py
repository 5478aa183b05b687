"""The elliptic gait that turns the body furthest for each largest bend (Jiao et al. 2023, SI Eq. 60–61).

A C-start is modelled as one cycle of the ellipse u = A (1 − cos φ), w = B sin φ in shape space. Its largest
bend, the mean of the two joints, is √2 A. So a bend fixes A, and the limit is

    the maximum over B of   ∮ A_β(α) · dα,

where A_β is the connection's last row. The effort of a cycle of duration T, which is the kinetic energy of
bending summed over it, is π² (J + m₂) (A² + B²) / T.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from escapekit.core.angles import TAU
from escapekit.core.arrays import Bools, Floats
from escapekit.mechanics.body import CROSSING_BEND, Inertia, LinkedBody
from escapekit.mechanics.connection import turning_row
from escapekit.mechanics.gaits import bends, ellipse

LEAST_MINOR_BOUND = 2.0
"""The semi-axis B is sought between 0 and the larger of this and A."""

_CANDIDATES = np.linspace(0, 1, 9)
_ZOOMS = 4
_FIRST_NODES = 24
_TOLERANCE = 1e-7


class BestEllipses(NamedTuple):
    """One entry for each largest bend. Angles are in radians."""

    major: Floats
    """The semi-axis A."""
    minor: Floats
    """The semi-axis B, which may be the larger one."""
    turn: Floats
    effort: Floats
    """For a cycle of unit time, in a link's displaced mass × a²."""
    on_bound: Bools
    """Whether B is at the end of its search, so that a wider ellipse would turn further."""

    @property
    def max_joint_bend(self) -> Floats:
        """The furthest that a single joint goes: the maximum of (u + w)/√2 over the cycle."""
        joint: Floats = (self.major + np.hypot(self.major, self.minor)) / math.sqrt(2)
        return joint


def ellipse_turns(inertia: Inertia, major: Floats, minor: Floats, nodes: int) -> Floats:
    """The turn in one cycle of each ellipse.

    Unbending mirrors bending with head and tail exchanged, so half a cycle is enough. The integrand is smooth
    and periodic, and the midpoint rule converges on it geometrically.
    """
    cycles = (np.arange(nodes) + 0.5) / (2 * nodes)
    major = major[..., None]
    minor = minor[..., None]
    by_head, by_tail = turning_row(inertia, *ellipse(cycles, major, minor))
    # The derivatives of the bends with respect to the phase.
    head_rate, tail_rate = bends(major * np.sin(TAU * cycles), minor * np.cos(TAU * cycles))
    turns: Floats = TAU * (by_head * head_rate + by_tail * tail_rate).mean(axis=-1)
    return turns


def best_ellipses(inertia: Inertia, max_bends: Floats) -> BestEllipses:
    """The ellipse that turns furthest at each of the largest bends. All are searched at once."""
    major = max_bends / math.sqrt(2)
    bound = np.maximum(LEAST_MINOR_BOUND, major)
    minor = np.empty_like(major)
    turn = np.empty_like(major)
    pending = np.arange(len(major))
    nodes = _FIRST_NODES
    # Slender, light bodies have a sharper connection, so the nodes are doubled until the turn stays the same.
    while len(pending):
        minor[pending] = _best_minor(inertia, major[pending], bound[pending], nodes)
        rough = ellipse_turns(inertia, major[pending], minor[pending], nodes)
        nodes *= 2
        turn[pending] = ellipse_turns(inertia, major[pending], minor[pending], nodes)
        pending = pending[np.abs(turn[pending] - rough) > _TOLERANCE]
    effort = math.pi**2 * (inertia.rotation + inertia.across) * (major**2 + minor**2)
    return BestEllipses(major, minor, turn, effort, np.isclose(minor, bound, rtol=1e-9))


def limit_table(bodies: Sequence[LinkedBody], bends_deg: Floats) -> pd.DataFrame:
    """The table of limit.csv: the best ellipse of each body at each largest bend."""
    max_bends = np.radians(bends_deg)
    found = [best_ellipses(body.inertia, max_bends) for body in bodies]
    best = BestEllipses(*map(np.concatenate, zip(*found, strict=True)))
    return pd.DataFrame(
        {
            "density_ratio": np.repeat([body.density_ratio for body in bodies], len(bends_deg)),
            "max_bend_deg": np.tile(bends_deg, len(bodies)),
            "turn_deg": np.degrees(best.turn),
            "major_axis_deg": np.degrees(best.major),
            "minor_axis_deg": np.degrees(best.minor),
            "max_joint_bend_deg": np.degrees(best.max_joint_bend),
            "effort": best.effort,
            "on_bound": best.on_bound,
            "collides": np.tile(max_bends > CROSSING_BEND + 1e-12, len(bodies)),
        }
    )


def turn_ranges_deg(bodies: Sequence[LinkedBody], bends_deg: Floats) -> tuple[Floats, Floats]:
    """The least and the greatest limit among the bodies, at each of any number of bends.

    The curves are interpolated between whole degrees, so the work does not grow with the number of bends.
    """
    grid = np.arange(181.0)
    curves = [np.degrees(best_ellipses(body.inertia, np.radians(grid)).turn) for body in bodies]
    turns = np.array([np.interp(bends_deg, grid, curve) for curve in curves])
    return turns.min(axis=0), turns.max(axis=0)


def _best_minor(inertia: Inertia, major: Floats, bound: Floats, nodes: int) -> Floats:
    """The B that maximises the turn: narrow a grid around its best point, then take a parabola's vertex."""
    rows = np.arange(len(major))
    low = np.zeros_like(bound)
    high = bound
    for _ in range(_ZOOMS):
        minors = low[:, None] + np.outer(high - low, _CANDIDATES)
        turns = ellipse_turns(inertia, major[:, None], minors, nodes)
        best = turns.argmax(axis=1)
        # The next grid spans the best point's two neighbours, or the last three points at an end.
        middle = best.clip(1, len(_CANDIDATES) - 2)
        low = minors[rows, middle - 1]
        high = minors[rows, middle + 1]
    before, centre, after = (turns[rows, middle + offset] for offset in (-1, 0, 1))
    curvature = 2 * centre - before - after
    # From −1 at `low` to +1 at `high`. A parabola that has no maximum leaves the best point as it is.
    vertex = np.divide(after - before, 2 * curvature, out=(best - middle).astype(float), where=curvature > 0)
    minor: Floats = low + (high - low) * (vertex.clip(-1, 1) + 1) / 2
    return minor
