"""What each agent sees: the simulator's hot loop.

Viewers are taken a few dozen at a time, so that their pairs stay in the fastest cache. The maths runs in
short, flat loops over those pairs, which vectorise; the loops that pick pairs out do little else, and do not
branch. Indices are unsigned, which spares a test for negative ones.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from escapekit.cascades.neighbours import Indices
from escapekit.cascades.occlusion import LANES, TICKS_PER_RADIAN, clip_bodies
from escapekit.core.arrays import Floats, Ints
from escapekit.core.compiled import compiled
from escapekit.core.fast_trig import arctan2
from escapekit.vision.stimuli import loom_of, size_of, subtended, translation_of

_PAIRS_AT_ONCE = 1024
# The rows of the working arrays: for the pairs in range, and then for those that are seen.
_DX, _DY, _DISTANCE = range(3)
_BEARING, _HALF, _DEPTH, _WIDTH = range(4)
_DX_BEFORE, _DY_BEFORE, _SIZE_BEFORE, _VISIBLE = range(2, 6)

Ticks = NDArray[np.int32]


class Optics(NamedTuple):
    length: float
    height: float
    nearest: float
    range: float
    least_visible: float
    interval: float


class Views(NamedTuple):
    """What is seen in one step. The viewer in `row` sees the entries `offsets[row] : offsets[row + 1]`."""

    offsets: Ints
    spans: Indices
    """The same bounds by agent, shaped (agent, 2). They are empty for an agent that did not look."""
    neighbour: Indices
    size: Floats
    loom: Floats
    translation: Floats


def empty_views(agents: int, pairs: int) -> Views:
    room = pairs + LANES
    bounds = np.zeros(agents + 1, np.int64), np.zeros((agents, 2), np.uint32)
    return Views(*bounds, np.empty(room, np.uint32), np.empty(room), np.empty(room), np.empty(room))


@compiled
def look(
    viewers: Indices,
    position: Floats,
    before: Floats,
    lists: Indices,
    lengths: Indices,
    optics: Optics,
    earlier: Views,
    views: Views,
) -> None:
    """Fill `views`, from the positions (x or y, agent) and the views of the step before."""
    room = _PAIRS_AT_ONCE + lists.shape[1] + LANES
    near, ticks, seen = np.ones((3, room)), np.zeros((4, room), np.int32), np.ones((6, room))
    other, picked, rank = np.empty(room, np.uint32), np.empty(room, np.uint32), np.empty(room, np.uint32)
    ends, sizes = np.zeros(_PAIRS_AT_ONCE + 1, np.uint32), np.zeros(position.shape[1])
    for agent in range(len(views.spans)):
        views.spans[agent, 0] = views.spans[agent, 1] = 0
    done, total = 0, 0
    while done < len(viewers):
        group = viewers[done : done + _PAIRS_AT_ONCE]
        rows = _find_in_range(group, position, lists, lengths, optics.range, near, other, ends)
        _measure(_whole_vectors(ends[rows]), near, optics, ticks)
        _occlude(rows, ends, ticks)
        count = _pick_seen(rows, ends, ticks, optics.least_visible, picked, rank)
        neighbour = views.neighbour[total:]
        for place in range(count):
            pair = picked[place]
            neighbour[place], seen[_VISIBLE, place] = other[pair], ticks[_WIDTH, pair]
            seen[_DX, place], seen[_DY, place] = near[_DX, pair], near[_DY, pair]
        _recall(group[:rows], ends, neighbour, position, before, earlier, sizes, seen)
        places = slice(total, total + _whole_vectors(count))
        _stimuli(seen, optics, views.size[places], views.loom[places], views.translation[places])
        for row in range(rows):
            views.offsets[done + row + 1] = views.spans[group[row], 1] = total + ends[row + 1]
            views.spans[group[row], 0] = total + ends[row]
        done, total = done + rows, total + count


@compiled
def _whole_vectors(count: int) -> int:
    """Working on a few stale entries is quicker than finishing a loop one entry at a time."""
    return (count + LANES - 1) // LANES * LANES


@compiled
def _find_in_range(
    viewers: Indices,
    position: Floats,
    lists: Indices,
    lengths: Indices,
    sight: float,
    near: Floats,
    other: Indices,
    ends: Indices,
) -> int:
    """Take viewers until the working arrays are full, and return how many were taken."""
    pair, rows = np.uint64(0), 0
    while rows < len(viewers) and pair < _PAIRS_AT_ONCE:
        viewer = viewers[rows]
        x, y = position[0, viewer], position[1, viewer]
        for slot in range(lengths[viewer]):
            agent = lists[viewer, slot]
            dx, dy = position[0, agent] - x, position[1, agent] - y
            near[_DX, pair], near[_DY, pair], other[pair] = dx, dy, agent
            pair += np.uint64(dx**2 + dy**2 <= sight**2)
        rows += 1
        ends[rows] = pair
    return rows


@compiled
def _measure(pairs: int, near: Floats, optics: Optics, ticks: Ticks) -> None:
    for pair in range(pairs):
        distance = math.sqrt(near[_DX, pair] ** 2 + near[_DY, pair] ** 2)
        near[_DISTANCE, pair] = max(distance, optics.nearest)
        ticks[_DEPTH, pair] = distance * (2**30 / optics.range)
    for pair in range(pairs):
        ticks[_BEARING, pair] = np.rint(arctan2(near[_DY, pair], near[_DX, pair]) * TICKS_PER_RADIAN)
    for pair in range(pairs):
        ticks[_HALF, pair] = np.rint(subtended(optics.length, near[_DISTANCE, pair]) * (TICKS_PER_RADIAN / 2))


@compiled
def _occlude(rows: int, ends: Indices, ticks: Ticks) -> None:
    bearing, half, depth, width = ticks[_BEARING], ticks[_HALF], ticks[_DEPTH], ticks[_WIDTH]
    for row in range(rows):
        first, stop = np.int64(ends[row]), np.int64(ends[row + 1])
        for at in range(first, stop, LANES):
            clip_bodies(bearing, half, depth, first, stop, at, width)  # type: ignore[call-arg]


@compiled
def _pick_seen(rows: int, ends: Indices, ticks: Ticks, least: float, picked: Indices, rank: Indices) -> int:
    """List the pairs that show enough in `picked`, make `ends` refer to that list, and return its length."""
    pairs, count = ends[rows], np.uint32(0)
    for pair in range(pairs):
        rank[pair] = ticks[_WIDTH, pair] >= max(2 * least * ticks[_HALF, pair], 1.0)
    for pair in range(pairs):
        shows = rank[pair]
        picked[count], rank[pair] = pair, count
        count += shows
    rank[pairs] = count
    for row in range(rows + 1):
        ends[row] = rank[ends[row]]
    return int(np.int64(count))


@compiled
def _recall(
    viewers: Indices,
    ends: Indices,
    neighbour: Indices,
    position: Floats,
    before: Floats,
    earlier: Views,
    sizes: Floats,
    seen: Floats,
) -> None:
    """Where each seen neighbour was a step ago, and how large it looked: 0 if it was unseen."""
    spans, old_neighbour, old_size = earlier.spans, earlier.neighbour, earlier.size
    for row in range(len(viewers)):
        viewer = viewers[row]
        x, y = position[0, viewer], position[1, viewer]
        for old in range(spans[viewer, 0], spans[viewer, 1]):
            sizes[old_neighbour[old]] = old_size[old]
        for place in range(ends[row], ends[row + 1]):
            agent = neighbour[place]
            seen[_DX_BEFORE, place], seen[_DY_BEFORE, place] = before[0, agent] - x, before[1, agent] - y
            seen[_SIZE_BEFORE, place] = sizes[agent]
        for old in range(spans[viewer, 0], spans[viewer, 1]):
            sizes[old_neighbour[old]] = 0


@compiled
def _stimuli(seen: Floats, optics: Optics, size: Floats, loom: Floats, translation: Floats) -> None:
    # The distance and the height pass through `size`: the processor overlaps short loops best.
    for place in range(len(size)):
        size[place] = max(math.sqrt(seen[_DX, place] ** 2 + seen[_DY, place] ** 2), optics.nearest)
    for place in range(len(size)):
        size[place] = subtended(optics.height, size[place])
    for place in range(len(size)):
        now, was = (
            size_of(seen[_VISIBLE, place] * (1 / TICKS_PER_RADIAN), size[place]),
            seen[_SIZE_BEFORE, place],
        )
        size[place], loom[place] = now, loom_of(now, was, optics.interval) if was > 0 else 0.0
    for place in range(len(size)):
        dx, dy = seen[_DX, place], seen[_DY, place]
        sliding = translation_of(dx, dy, seen[_DX_BEFORE, place], seen[_DY_BEFORE, place], optics.interval)
        translation[place] = abs(sliding) if seen[_SIZE_BEFORE, place] > 0 else 0.0
