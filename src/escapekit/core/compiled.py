"""The one way in which hot loops are compiled: cached on disk, and without the GIL so that threads scale."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])

# Everything in fast-math but the assumption that NaN and infinity never occur.
_RELAXED = {"reassoc", "contract", "arcp", "nsz", "afn"}


def compiled(function: Function) -> Function:
    """Compile with strict floating-point arithmetic."""
    return cast(Function, numba.njit(cache=True, nogil=True, error_model="numpy")(function))


def compiled_fast(function: Function) -> Function:
    """Compile with leave to reorder arithmetic, which lets sums use vector instructions."""
    return cast(
        Function, numba.njit(cache=True, nogil=True, error_model="numpy", fastmath=_RELAXED)(function)
    )


def compiled_inline(function: Function) -> Function:
    """Compile a small function that is always copied into its callers, so that their loops can vectorise."""
    inline = numba.njit(cache=True, nogil=True, error_model="numpy", fastmath=False, forceinline=True)
    return cast(Function, inline(function))


def compiled_fused(function: Function) -> Function:
    """As `compiled_inline`, but a product and a sum may be one instruction, with one rounding."""
    fused = numba.njit(cache=True, nogil=True, error_model="numpy", fastmath={"contract"}, forceinline=True)
    return cast(Function, fused(function))
