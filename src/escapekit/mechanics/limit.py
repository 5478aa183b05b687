"""The elliptic gait that turns the body furthest for each largest bend (SI Eq. 60–61)."""

import math
from typing import NamedTuple

import numpy as np

from escapekit.core.angles import TAU
from escapekit.core.arrays import Bools, Floats
from escapekit.mechanics.body import Inertia
from escapekit.mechanics.connection import turning_row
from escapekit.mechanics.gaits import bends, ellipse

LEAST_MINOR_BOUND = 2.0
"""The semi-axis B is sought between 0 and the larger of this and A."""

_CANDIDATES = np.linspace(0, 1, 9)
_ZOOMS = 4
_FIRST_NODES = 24
_TOLERANCE = 1e-7


class BestEllipses(NamedTuple):
    major: Floats
    minor: Floats
    turn: Floats
    effort: Floats
    """For a cycle of unit time, in a link's displaced mass × a²."""
    on_bound: Bools

    @property
    def max_joint_bend(self) -> Floats:
        """The furthest that a single joint goes."""
        joint: Floats = (self.major + np.hypot(self.major, self.minor)) / math.sqrt(2)
        return joint


def ellipse_turns(inertia: Inertia, major: Floats, minor: Floats, nodes: int) -> Floats:
    """The turn in one cycle of each ellipse.

    Unbending mirrors bending with head and tail exchanged, so half a cycle is enough. The integrand is smooth
    and periodic, and the midpoint rule converges on it geometrically.
    """
    cycles = (np.arange(nodes) + 0.5) / (2 * nodes)
    major, minor = major[..., None], minor[..., None]
    by_head, by_tail = turning_row(inertia, *ellipse(cycles, major, minor))
    head_rate, tail_rate = bends(major * np.sin(TAU * cycles), minor * np.cos(TAU * cycles))
    turns: Floats = TAU * (by_head * head_rate + by_tail * tail_rate).mean(axis=-1)
    return turns


def best_ellipses(inertia: Inertia, max_bends: Floats) -> BestEllipses:
    major = max_bends / math.sqrt(2)
    bound = np.maximum(LEAST_MINOR_BOUND, major)
    minor, turn = np.empty_like(major), np.empty_like(major)
    pending, nodes = np.arange(len(major)), _FIRST_NODES
    # Slender, light bodies have a sharper connection and need more nodes.
    while len(pending):
        minor[pending] = _best_minor(inertia, major[pending], bound[pending], nodes)
        rough = ellipse_turns(inertia, major[pending], minor[pending], nodes)
        nodes *= 2
        turn[pending] = ellipse_turns(inertia, major[pending], minor[pending], nodes)
        pending = pending[np.abs(turn[pending] - rough) > _TOLERANCE]
    effort = math.pi**2 * (inertia.rotation + inertia.across) * (major**2 + minor**2)
    return BestEllipses(major, minor, turn, effort, np.isclose(minor, bound, rtol=1e-9))


def _best_minor(inertia: Inertia, major: Floats, bound: Floats, nodes: int) -> Floats:
    """Narrow a grid round its best point a few times, then take the top of a parabola."""
    rows = np.arange(len(major))
    low, high = np.zeros_like(bound), bound
    for _ in range(_ZOOMS):
        minors = low[:, None] + np.outer(high - low, _CANDIDATES)
        turns = ellipse_turns(inertia, major[:, None], minors, nodes)
        best = turns.argmax(axis=1)
        middle = best.clip(1, len(_CANDIDATES) - 2)
        low, high = minors[rows, middle - 1], minors[rows, middle + 1]
    before, centre, after = (turns[rows, middle + offset] for offset in (-1, 0, 1))
    curvature = 2 * centre - before - after
    top = np.divide(after - before, 2 * curvature, out=(best - middle).astype(float), where=curvature > 0)
    minor: Floats = low + (high - low) * (top.clip(-1, 1) + 1) / 2
    return minor
