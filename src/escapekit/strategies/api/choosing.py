"""From the strategies and options that a user names to the models that are fitted."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, overload

from escapekit.core.errors import InputError, listing, require_choice, require_range
from escapekit.core.options import one_or_many
from escapekit.inference.user_files import defined_in
from escapekit.strategies import catalogue
from escapekit.strategies.custom.function import FunctionStrategy, from_function
from escapekit.strategies.mixtures import with_toward
from escapekit.strategies.model import MaxTurn, Model
from escapekit.strategies.ranking import RESERVED_NAMES
from escapekit.strategies.strategy import Strategy
from escapekit.strategies.terms import NoiseOn
from escapekit.strategies.trials import Trials
from escapekit.strategies.turn_limit import SMALLEST_LIMIT_DEG

StrategyChoice = str | os.PathLike[str] | Strategy | Callable[..., Any]
Chi = float | Literal["fit", "speeds"]
Angle = float | Literal["fit"]

STRATEGIES = catalogue.DEFAULTS
"""The strategies that are compared by default."""


@overload
def strategy(function: Callable[..., Any], /) -> FunctionStrategy: ...
@overload
def strategy(**bounds: tuple[float, float]) -> Callable[[Callable[..., Any]], FunctionStrategy]: ...
def strategy(function: Callable[..., Any] | None = None, /, **bounds: tuple[float, float]) -> Any:
    """Make a function into a strategy that can be fitted, compared and simulated like a built-in one.

    The function takes arrays and returns the intended turn in degrees, positive to the left. Its arguments
    are found by name: the cues as the prey perceives them (`bearing_deg`, `threat_heading_deg` and
    `deviation_deg`, each from −180 to 180), the parameters that are given bounds here, and columns of the
    table for the rest. Only the cues that it names get noise. It may jump.

        @ek.strategy(offset_deg=(0, 90))
        def veer(bearing_deg, offset_deg):
            return bearing_deg + 180 + offset_deg

    Args:
        function: The function, when the decorator is used without brackets.
        **bounds: The lowest and highest value of each parameter to fit.
    """
    if taken := sorted(RESERVED_NAMES & set(bounds)):
        raise InputError(
            f"A parameter cannot be called {listing(taken)}: the table of fits uses that name. Rename it."
        )
    return from_function(function, bounds) if function else lambda marked: from_function(marked, bounds)


@dataclass(frozen=True)
class Chosen:
    strategies: Sequence[Strategy]
    files: Sequence[Path]
    notes: Sequence[str]

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys(column for each in self.strategies for column in each.columns))

    def models(
        self, trials: Trials, limits: Sequence[MaxTurn], noise_on: NoiseOn, tie_noise: bool = False
    ) -> list[Model]:
        """Each strategy under each limit. Those that ignore the threat have no intended turn to limit."""
        require_choice("The cue with its own noise", noise_on, ("deviation", "heading"))
        prepared = [each.prepared(trials) for each in self.strategies]
        return [
            Model(each, limit, noise_on, tie_noise)
            for each in prepared
            for limit in (limits if each.uses_stimulus else [None])
        ]


def choose(
    wanted: StrategyChoice | Sequence[StrategyChoice] | None,
    has_heading: bool,
    *,
    chi_deg: Chi = catalogue.DEFAULT_CHI_DEG,
    contralateral_deg: Angle = catalogue.DEFAULT_CONTRALATERAL_DEG,
    lapse: bool = False,
    toward: bool = False,
) -> Chosen:
    """The defaults, unless strategies are named. Files alone add their strategies to the defaults."""
    known = {each.name: each for each in (*catalogue.DEFAULTS, *catalogue.VARIANTS)}
    added = []
    if isinstance(chi_deg, str):
        require_choice("χ, if not a number,", chi_deg, ("fit", "speeds"))
        added.append("distance-optimal-fitted" if chi_deg == "fit" else "distance-optimal-speeds")
    else:
        known["distance-optimal"] = catalogue.distance_optimal(chi_deg)
    if isinstance(contralateral_deg, str):
        require_choice("The contralateral angle, if not a number,", contralateral_deg, ("fit",))
        added.append("contralateral-fitted")
    else:
        known["contralateral"] = catalogue.contralateral(contralateral_deg)
    items: list[StrategyChoice] = [] if wanted is None else one_or_many(wanted)
    files = [
        Path(item)
        for item in items
        if isinstance(item, os.PathLike) or (isinstance(item, str) and item.endswith(".py"))
    ]
    names = [] if len(files) < len(items) else [each.name for each in catalogue.DEFAULTS]
    for item in items:
        names += _register(item, known)
    strategies = [catalogue.named(name, known) for name in dict.fromkeys([*names, *added])]
    plain = [each for each in strategies if each.uses_stimulus and "+" not in each.name]
    strategies += [catalogue.with_lapse(each) for each in plain if lapse] + [
        with_toward(each) for each in plain if toward
    ]
    return _usable(list({each.name: each for each in strategies}.values()), has_heading, files)


def limits_of(max_turn_deg: MaxTurn | Sequence[MaxTurn]) -> list[MaxTurn]:
    limits: list[MaxTurn] = one_or_many(max_turn_deg) or [None]
    for limit in limits:
        if isinstance(limit, str):
            require_choice("The turn limit, if not a number,", limit, ("fit",))
        elif limit is not None:
            require_range("The turn limit, in degrees,", limit, SMALLEST_LIMIT_DEG, 180)
    # A limit of 180° is no limit.
    return list(dict.fromkeys(None if limit == 180 else limit for limit in limits))


def _register(item: StrategyChoice, known: dict[str, Strategy]) -> list[str]:
    """The names that `item` stands for, after adding its own strategies to the `known` ones."""
    if isinstance(item, str) and not item.endswith(".py"):
        return [item]
    if isinstance(item, str | os.PathLike):
        own = defined_in(item, FunctionStrategy, "@escapekit.strategy")
    else:
        own = [item if isinstance(item, Strategy) else from_function(item, {})]
    for each in own:
        if each not in catalogue.DEFAULTS and known.setdefault(each.name, each) is not each:
            raise InputError(f"There is already a strategy called '{each.name}'. Rename yours.")
    return [each.name for each in own]


def _usable(strategies: Sequence[Strategy], has_heading: bool, files: Sequence[Path]) -> Chosen:
    unusable = [each.name for each in strategies if each.uses_heading and not has_heading]
    if len(unusable) == len(strategies):
        raise InputError(
            f"Without the column 'threat_heading_deg', {listing(unusable)} cannot be used. Choose "
            "strategies of the bearing."
        )
    notes = (
        [f"The threat's heading is unknown, so these were left out: {listing(unusable)}."] if unusable else []
    )
    return Chosen([each for each in strategies if each.name not in unusable], files, notes)
