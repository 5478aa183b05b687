"""How a body that can turn only so far carries out an intended turn."""

import math

import numpy as np

from escapekit.core.arrays import Floats
from escapekit.core.compiled import compiled

NO_LIMIT = math.pi
SMALLEST_LIMIT_DEG = 10.0


@compiled
def limited(intent: float, limit: float) -> float:
    """The turn, after wrapping, with 180° mapped to `limit` and small turns kept (Eq. 12)."""
    intent -= 2 * math.pi * math.floor(intent / (2 * math.pi) + 0.5)
    share = min(abs(intent) / math.pi, 1.0)
    if limit >= math.pi / 2:
        return intent * (1 - (1 - limit / math.pi) * share)
    # Eq. 12 would fold back here. This has the same slope at 0, never falls, and is the same curve at 90°.
    return math.copysign(limit * (1 - (1 - share) ** (math.pi / limit)), intent)


def apply_limit(intents: Floats, limit: float) -> Floats:
    return _limit_each(np.ascontiguousarray(intents, dtype=float).ravel(), float(limit)).reshape(
        intents.shape
    )


@compiled
def smooth_pieces(offset: float) -> tuple[float, float, float, float]:
    """The points from 0 to π between which `limited(x − offset)` is smooth, for an offset in [0, 2π]."""
    return 0.0, min(max(offset - math.pi, 0.0), math.pi), min(max(offset, 0.0), math.pi), math.pi


@compiled
def _limit_each(intents: Floats, limit: float) -> Floats:
    turns = np.empty(len(intents))
    for index in range(len(intents)):
        turns[index] = limited(intents[index], limit)
    return turns
