"""A user's own decision rule: one function with named, bounded parameters."""

import inspect
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, cast

import numba
import numpy as np
from numba.core.errors import NumbaError

from escapekit.core.arrays import Floats, Ints
from escapekit.core.errors import InputError, listing
from escapekit.decisions.models import MODELS
from escapekit.vision.stimuli import STIMULI

MOST_PARAMETERS = 8

Kernel = Callable[[Ints, Floats, Floats, Floats, Floats], Floats]

_ARRAY = numba.float64[::1]
_JIT: dict[str, Any] = {"nogil": True, "error_model": "numpy", "boundscheck": True}


@dataclass(frozen=True, eq=False)
class DecisionRule:
    """A rule made by `decision_rule`. It can still be called like the function that it was."""

    name: str
    function: Callable[..., float]
    bounds: Mapping[str, tuple[float, float]]
    title = "your rule"

    def __post_init__(self) -> None:
        where = f"The rule '{self.name}'"
        if self.name in MODELS:
            raise InputError(f"{where} has the name of a built-in model. Rename it.")
        if unknown := [name for name in self._arguments if name not in (*STIMULI, *self.bounds)]:
            raise InputError(
                f"{where} takes {listing(unknown)}. Each argument must be one of {listing(STIMULI)}, "
                f"or have bounds, as in @decision_rule({unknown[0]}=(0, 1))."
            )
        if unused := [name for name in self.bounds if name not in self._arguments or name in STIMULI]:
            raise InputError(f"{where} has bounds for {listing(unused)}, which it has no parameter for.")
        if len(self.bounds) > MOST_PARAMETERS:
            raise InputError(
                f"{where} has {len(self.bounds)} parameters, and the limit is {MOST_PARAMETERS}."
            )
        for name, bounds in self.bounds.items():
            if not _is_interval(bounds):
                raise InputError(f"{where} needs finite bounds (low, high) for {name}, not {bounds!r}.")

    def __call__(self, *arguments: Any, **named: Any) -> float:
        return self.function(*arguments, **named)

    @property
    def parameters(self) -> tuple[str, ...]:
        return tuple(self.bounds)

    @property
    def needs(self) -> tuple[str, ...]:
        return tuple(name for name in STIMULI if name in self._arguments)

    @property
    def _arguments(self) -> list[str]:
        return list(inspect.signature(self.function).parameters)

    def features(
        self, offsets: Ints, size: Floats, loom: Floats, translation: Floats, values: Floats
    ) -> Floats:
        """F for each viewer, whose neighbours are `offsets[row] : offsets[row + 1]`."""
        kernel = self._kernel
        try:
            return kernel(offsets, size, loom, translation, values)
        except Exception as error:
            raise InputError(
                f"The rule '{self.name}' failed ({type(error).__name__}: {error}). It must work for any "
                "number of neighbours from one up."
            ) from error

    @cached_property
    def _kernel(self) -> Kernel:
        places = {name: f"parameters[{index}]" for index, name in enumerate(self.bounds)}
        arguments = ", ".join(places.get(name, name) for name in self._arguments)
        # Compiled code cannot spread an array over a function's arguments, so the call is spelt out.
        source = f"lambda {', '.join(STIMULI)}, parameters: rule({arguments})"
        try:
            call = eval(source, {"rule": numba.njit(**_JIT)(self.function)})
            return _over_rows(numba.njit(numba.float64(*[_ARRAY] * 4), **_JIT)(call))
        except (NumbaError, TypeError) as error:
            lines = [line.strip() for line in str(error).splitlines()]
            reason = next((line for line in lines if line and not line.startswith("Failed in")), "")
            raise InputError(
                f"The rule '{self.name}' cannot be compiled ({reason}). It must return one number, "
                "and use only arithmetic, loops, `math` and the NumPy functions that Numba supports."
            ) from error


def decision_rule(**bounds: tuple[float, float]) -> Callable[[Callable[..., float]], DecisionRule]:
    """Make a function into a rule that `compare_decisions` can fit and the simulator can run.

    The function is asked about one viewer in one frame. It takes any of `size_deg`, `loom_deg_s` and
    `translation_deg_s` (unsigned), each an array over the visible neighbours, and its parameters. It returns
    F, which is added to the intercept to give the logit of responding. With nobody visible F is 0, and the
    function is not called. It is compiled with Numba.

        @ek.decision_rule(gain=(0, 5), threshold_deg_s=(0, 200))
        def quorum(loom_deg_s, gain, threshold_deg_s):
            return gain * (loom_deg_s > threshold_deg_s).sum()

    Args:
        **bounds: The lowest and highest value of each parameter.
    """
    return lambda function: DecisionRule(function.__name__, function, bounds)


def _over_rows(rule: Callable[..., float]) -> Kernel:
    def features(offsets: Ints, size: Floats, loom: Floats, translation: Floats, values: Floats) -> Floats:
        out = np.zeros(len(offsets) - 1)
        for row in range(len(out)):
            first, stop = offsets[row], offsets[row + 1]
            if stop > first:
                # Copies, so that a rule which sorts or scales its arguments in place harms nothing.
                out[row] = rule(
                    size[first:stop].astype(np.float64),
                    loom[first:stop].astype(np.float64),
                    np.abs(translation[first:stop].astype(np.float64)),
                    values,
                )
        return out

    return cast(Kernel, numba.njit(**_JIT)(features))


def _is_interval(bounds: Any) -> bool:
    try:
        low, high = bounds
        return bool(math.isfinite(low) and math.isfinite(high) and low < high)
    except (TypeError, ValueError):
        return False
