"""Which part of each body is visible, when all bodies are alike.

A nearer body is then also the wider, so it cannot hide the middle of a farther one without hiding one of its
ends. What stays visible is a single interval, found by a maximum and a minimum: nothing need be sorted.
With bearing b and half-width h, for a body among nearer ones at offsets o = b′ − b:

    visible width = min(h, o − h′ of those to the left) − max(−h, o + h′ of those to the right)

Angles are 32-bit integers, counted in ticks of 3e-9 rad, so that sixteen fit a vector and a mask wraps them.
"""

import math
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

LANES = 16
_TURN = 2**31
TICKS_PER_RADIAN = _TURN / (2 * math.pi)

_VECTOR = ir.VectorType(ir.IntType(32), LANES)
_TURNS = _VECTOR([_TURN] * LANES)
_WRAP = _VECTOR([_TURN - 1] * LANES)


@intrinsic
def clip_bodies(_: Any, bearing: Any, half: Any, depth: Any, first: Any, last: Any, at: Any, out: Any) -> Any:
    """Write to `out` the visible width of the `LANES` bodies from `at`, among those in [first, last).

    The width is negative for a hidden body. The arrays are int32, with room for `LANES` beyond `last`.
    This is written as vector code because the compiler does not vectorise loops as short as these.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        bearings, halves, depths, widths = (
            context.make_array(signature.args[index])(context, builder, arguments[index]).data
            for index in (0, 1, 2, 6)
        )
        start, stop, here = arguments[3:6]

        def block(array: Any) -> Any:
            """A pointer to the `LANES` values from `at`."""
            return builder.bitcast(builder.gep(array, [here]), _VECTOR.as_pointer())

        def repeated(array: Any, index: Any) -> Any:
            """One value of the array, in every lane."""
            lane = builder.insert_element(
                _VECTOR(None), builder.load(builder.gep(array, [index])), index.type(0)
            )
            return builder.shuffle_vector(lane, lane, _VECTOR(None))

        def tighten(edge: Any, compare: Any, beyond: str, candidate: Any, applies: Any) -> None:
            """Move the edge to the candidate in the lanes where that narrows the body, and `applies`."""
            current = builder.load(edge)
            tighter = builder.select(compare(beyond, candidate, current), candidate, current)
            builder.store(builder.select(applies, tighter, current), edge)

        own_bearing, own_half, own_depth = (
            builder.load(block(a), align=4) for a in (bearings, halves, depths)
        )
        # Both edges are measured counter-clockwise from the body's centre, so the low one is nearly a turn.
        low = cgutils.alloca_once_value(builder, builder.sub(_TURNS, own_half))
        high = cgutils.alloca_once_value(builder, own_half)
        with cgutils.for_range(builder, stop, start) as loop:
            offset = builder.and_(builder.sub(repeated(bearings, loop.index), own_bearing), _WRAP)
            other_half = repeated(halves, loop.index)
            nearer = builder.icmp_signed("<", repeated(depths, loop.index), own_depth)
            tighten(low, builder.icmp_unsigned, ">", builder.add(offset, other_half), nearer)
            tighten(high, builder.icmp_signed, "<", builder.sub(offset, other_half), nearer)
        width = builder.add(builder.sub(builder.load(high), builder.load(low)), _TURNS)
        builder.store(width, block(widths), align=4)

    return types.void(bearing, half, depth, types.intp, types.intp, types.intp, out), generate
