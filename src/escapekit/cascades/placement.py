"""Where the agents start: founders anywhere near the arena's middle, and the others in clumps round them.

Founders are uniform in the middle of a square of side √(N / density). Each other agent is uniform within
±`clump_m` of a random founder on each axis. A position is drawn again if it is too near another agent or
outside the tank. This is the start of the simulator that Fahimipour et al. (2023) published.
"""

import math

import numpy as np

from escapekit.cascades.randomness import HEADING, PLACE, Keys, stream, uniform
from escapekit.cascades.walls import Walls, inside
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
    walls: Walls,
    position: Floats,
    heading: Floats,
) -> bool:
    """Draw the start of each run.

    Args:
        keys: The key of each run's random draws.
        founders: How many of the agents, from the first, are founders.
        founder_side: The side of the square that they fill, in metres.
        clump: How far each other agent may be from its founder, on each axis.
        spacing: The least distance between two agents.
        walls: The tank.
        position: Is filled. Shaped (x or y, run, agent).
        heading: Is filled with uniform angles.

    Returns:
        False if some agent found no room.
    """
    agents = position.shape[2]
    # Agents are chained by the square of side 2·spacing that they are in, hashed, to find those too near.
    buckets = 2 ** math.ceil(math.log2(8 * agents))
    newest = np.empty(buckets, np.int32)
    older = np.empty(agents, np.int32)
    per_metre = 0.5 / spacing
    # Draws far outside a small tank would all be wasted.
    span_x = min(walls.radius, walls.half_length)
    span_y = min(walls.radius, walls.half_width)
    for run in range(len(keys)):
        x = position[0, run]
        y = position[1, run]
        key = stream(keys[run], 0, PLACE)
        draw = 0
        newest[:] = -1
        for agent in range(agents):
            for _ in range(_MOST_TRIES):
                u = 2 * uniform(key, draw) - 1
                v = 2 * uniform(key, draw + 1) - 1
                founder = int(uniform(key, draw + 2) * founders)
                draw += 3
                if agent < founders:
                    x[agent] = u * min(founder_side / 2, span_x)
                    y[agent] = v * min(founder_side / 2, span_y)
                else:
                    x[agent] = x[founder] + u * min(clump, 2 * span_x)
                    y[agent] = y[founder] + v * min(clump, 2 * span_y)
                crowded = not inside(walls, x[agent], y[agent])
                # Anyone within `spacing` is in one of the four squares that meet at the nearest corner.
                for corner in range(4):
                    column = x[agent] * per_metre + corner % 2 - 0.5
                    row = y[agent] * per_metre + corner // 2 - 0.5
                    other = newest[_bucket(column, row, buckets)]
                    while other >= 0:
                        crowded |= (x[other] - x[agent]) ** 2 + (y[other] - y[agent]) ** 2 < spacing**2
                        other = older[other]
                if not crowded:
                    break
            else:
                return False
            bucket = _bucket(x[agent] * per_metre, y[agent] * per_metre, buckets)
            older[agent] = newest[bucket]
            newest[bucket] = agent
            heading[run, agent] = math.pi * (2 * uniform(stream(keys[run], 0, HEADING), agent) - 1)
    return True


@compiled
def _bucket(column: float, row: float, buckets: int) -> int:
    """The spatial hash of Teschner et al. (2003). `buckets` is a power of two."""
    return (math.floor(column) * 73856093 + math.floor(row) * 19349663) & (buckets - 1)
