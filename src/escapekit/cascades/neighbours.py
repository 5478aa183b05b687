"""Lists of who may be in sight. They reach beyond the range, and so stay valid for several steps."""

import math

import numpy as np
from numpy.typing import NDArray

from escapekit.core.arrays import Floats, Ints
from escapekit.core.compiled import compiled

Indices = NDArray[np.uint32]


@compiled
def refresh_lists(
    position: Floats,
    runs: Ints,
    sight: float,
    margin: float,
    anchor: Floats,
    lists: Indices,
    lengths: Indices,
) -> int:
    """Rebuild the lists of each run in which two agents have together moved over `margin` from `anchor`.

    Returns the longest new list. If `lists` is too narrow for it, they must be widened and all rebuilt.
    """
    agents, longest = position.shape[2], 0
    for run in runs:
        x, y = position[0, run], position[1, run]
        if _closing(x, y, anchor[0, run], anchor[1, run]) > margin:
            first = run * agents
            rows = slice(first, first + agents)
            longest = max(longest, _rebuild(x, y, sight + margin, first, lists[rows], lengths[rows]))
            for agent in range(agents):
                anchor[0, run, agent], anchor[1, run, agent] = x[agent], y[agent]
    return longest


@compiled
def _closing(x: Floats, y: Floats, anchor_x: Floats, anchor_y: Floats) -> float:
    """The most by which any two agents can have come closer."""
    largest = second = 0.0
    for agent in range(len(x)):
        moved = (x[agent] - anchor_x[agent]) ** 2 + (y[agent] - anchor_y[agent]) ** 2
        if moved > second:
            largest, second = max(largest, moved), min(largest, moved)
    return math.sqrt(largest) + math.sqrt(second)


@compiled
def _rebuild(x: Floats, y: Floats, reach: float, first: int, lists: Indices, lengths: Indices) -> int:
    """Each agent adds itself to the lists of those near it, which leaves every list in ascending order."""
    cell, columns, starts, order = _grid(x, y, reach)
    sorted_x, sorted_y = np.empty(len(x)), np.empty(len(x))
    for place in range(len(x)):
        sorted_x[place], sorted_y[place], lengths[place] = x[order[place]], y[order[place]], 0
    near, last_slot, longest = np.empty(len(x) + 1, np.uint32), np.uint32(lists.shape[1] - 1), 0
    for agent in range(len(x)):
        found, own_x, own_y = np.uint64(0), x[agent], y[agent]
        for middle in (cell[agent] - columns, cell[agent], cell[agent] + columns):
            for place in range(starts[middle - 1], starts[middle + 2]):
                near[found] = order[place]
                apart = (sorted_x[place] - own_x) ** 2 + (sorted_y[place] - own_y) ** 2
                found += np.uint64((apart <= reach**2) & (order[place] != agent))
        for index in range(found):
            other = near[index]
            lists[other, min(lengths[other], last_slot)] = first + agent
            lengths[other] += 1
        longest = max(longest, int(np.int64(found)))
    return longest


@compiled
def _grid(x: Floats, y: Floats, reach: float) -> tuple[Ints, int, Indices, Indices]:
    """(each agent's cell, cells in a row, each cell's start in the order, agents in order of cell).

    The grid has an empty border, and never many more cells than agents.
    """
    left, right, bottom, top = x[0], x[0], y[0], y[0]
    for agent in range(len(x)):
        left, right = min(left, x[agent]), max(right, x[agent])
        bottom, top = min(bottom, y[agent]), max(top, y[agent])
    side = max(reach, max(right - left, top - bottom) / math.sqrt(len(x)))
    columns, rows = int((right - left) / side) + 3, int((top - bottom) / side) + 3
    cell, starts = np.empty(len(x), np.int64), np.zeros(columns * rows + 2, np.uint32)
    for agent in range(len(x)):
        cell[agent] = (int((y[agent] - bottom) / side) + 1) * columns + int((x[agent] - left) / side) + 1
        starts[cell[agent] + 2] += 1
    for index in range(1, len(starts)):
        starts[index] += starts[index - 1]
    order = np.empty(len(x), np.uint32)
    for agent in range(len(x)):
        order[starts[cell[agent] + 1]] = agent
        starts[cell[agent] + 1] += 1
    return cell, columns, starts, order
