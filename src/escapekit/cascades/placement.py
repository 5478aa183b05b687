"""Where the agents start: founders anywhere near the arena's middle, and the others in clumps round them."""

import math

import numpy as np

from escapekit.cascades.randomness import HEADING, PLACE, Keys, stream, uniform
from escapekit.core.arrays import Floats
from escapekit.core.compiled import compiled

_MOST_TRIES = 2000


@compiled
def place(
    keys: Keys,
    founders: int,
    founder_side: float,
    clump: float,
    spacing: float,
    position: Floats,
    heading: Floats,
) -> bool:
    """Fill `position` (x or y, run, agent) and `heading`. False if an agent found no room."""
    agents = position.shape[2]
    # Agents are chained by the square of side 2·spacing that they are in, hashed, to find those too near.
    buckets = 2 ** math.ceil(math.log2(8 * agents))
    newest, older, per_metre = np.empty(buckets, np.int32), np.empty(agents, np.int32), 0.5 / spacing
    for run in range(len(keys)):
        x, y, key, draw = position[0, run], position[1, run], stream(keys[run], 0, PLACE), 0
        newest[:] = -1
        for agent in range(agents):
            for _ in range(_MOST_TRIES):
                u, v = 2 * uniform(key, draw) - 1, 2 * uniform(key, draw + 1) - 1
                founder = int(uniform(key, draw + 2) * founders)
                draw += 3
                if agent < founders:
                    x[agent], y[agent] = u * founder_side / 2, v * founder_side / 2
                else:
                    x[agent], y[agent] = x[founder] + u * clump, y[founder] + v * clump
                crowded = False
                for corner in range(4):
                    column, row = (
                        x[agent] * per_metre + corner % 2 - 0.5,
                        y[agent] * per_metre + corner // 2 - 0.5,
                    )
                    other = newest[_bucket(column, row, buckets)]
                    while other >= 0:
                        crowded |= (x[other] - x[agent]) ** 2 + (y[other] - y[agent]) ** 2 < spacing**2
                        other = older[other]
                if not crowded:
                    break
            else:
                return False
            bucket = _bucket(x[agent] * per_metre, y[agent] * per_metre, buckets)
            older[agent], newest[bucket] = newest[bucket], agent
            heading[run, agent] = math.pi * (2 * uniform(stream(keys[run], 0, HEADING), agent) - 1)
    return True


@compiled
def _bucket(column: float, row: float, buckets: int) -> int:
    return (math.floor(column) * 73856093 + math.floor(row) * 19349663) & (buckets - 1)
