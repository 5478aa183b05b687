"""The tables of a power study."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from escapekit.core.arrays import Floats
from escapekit.core.errors import InputError
from escapekit.core.parallel import random_stream
from escapekit.inference.intervals import wilson
from escapekit.strategies import power
from escapekit.strategies.body import MAX_TURN
from escapekit.strategies.fits import fit_models
from escapekit.strategies.model import Model
from escapekit.strategies.plans import make_plans
from escapekit.strategies.power import Approaches, Truth
from escapekit.strategies.ranking import first_alike, rank
from escapekit.strategies.strategy import Point
from escapekit.strategies.trials import Group, Trials


@dataclass(frozen=True, eq=False)
class PowerStudy:
    """The tables of `PowerResult`, and what its report says of them."""

    power: pd.DataFrame
    confusion: pd.DataFrame
    needed: pd.DataFrame
    directions: pd.DataFrame
    leaders: tuple[str, str]
    twins: Sequence[tuple[str, str]]
    """Pairs that the design cannot tell apart, of which only the first was kept."""
    replicates: int


def fitted_truths(
    pilot: Trials, models: Sequence[Model], pooled: Group, jobs: int | None
) -> list[tuple[Model, Point]]:
    """Each model with its fit to the pilot, best first."""
    (fits,) = fit_models(pilot, models, make_plans([pooled], 0, 0, cross_validate=False), 0, jobs)
    return [(fit.model, fit.point) for fit in rank(fits, pilot).fits]


def study_power(
    truths: Sequence[Truth],
    approaches: Approaches,
    sizes: Sequence[int],
    replicates: int,
    *,
    ranked: bool,
    seed: int,
    jobs: int | None,
) -> PowerStudy:
    """If the truths are `ranked`, the first two lead. Otherwise the pair most often confused do."""
    alike = first_alike([truth.model for truth in truths], approaches(2000, random_stream(seed, "design")))
    names = [truth.model.strategy.name for truth in truths]
    twins = [(names[first], names[index]) for index, first in enumerate(alike) if first != index]
    truths = [truths[index] for index in sorted(set(alike))]
    names = [truth.model.strategy.name for truth in truths]
    if len(truths) < 2:
        raise InputError(
            "A power study needs two strategies that this design can tell apart. Name more, or vary the "
            "approaches."
        )
    chosen, clear = power.verdicts(truths, approaches, sizes, replicates, seed, jobs)
    shares = (chosen[..., None] == np.arange(len(truths))).mean(axis=2)
    named = chosen == np.arange(len(truths))[:, None, None]
    right, low, high = wilson((named & clear).sum(axis=2), replicates)
    first, second = (0, 1) if ranked else _most_confused(shares, truths)
    needed = [
        {
            "strategy": name,
            "trials_for_80": power.trials_needed(sizes, chances),
            **truth.model.point(truth.values),
            **({MAX_TURN: np.nan} if truth.model.max_turn_deg is None else {}),
        }
        for name, chances, truth in zip(names, right, truths, strict=True)
    ]
    return PowerStudy(
        power=_rows(strategy=names, n=sizes).assign(
            power=right.ravel(),
            power_low=low.ravel(),
            power_high=high.ravel(),
            named=named.mean(axis=2).ravel(),
            clearly_wrong=(clear & ~named).mean(axis=2).ravel(),
        ),
        confusion=_rows(strategy=names, n=sizes, chosen=names).assign(share=shares.ravel()),
        needed=pd.DataFrame(needed).astype({MAX_TURN: float}),
        directions=power.separation_map(truths[first], truths[second].model, approaches, seed).assign(
            strategy=names[first], rival=names[second]
        ),
        leaders=(names[first], names[second]),
        twins=twins,
        replicates=replicates,
    )


def _rows(**levels: Sequence[object]) -> pd.DataFrame:
    """A row for every combination of the levels."""
    return pd.MultiIndex.from_product(
        [list(values) for values in levels.values()], names=list(levels)
    ).to_frame(index=False)


def _most_confused(shares: Floats, truths: Sequence[Truth]) -> tuple[int, int]:
    """The pair most often mistaken for each other, preferring fixed rules, since the flexible nest them."""
    mistakes = shares.mean(axis=1)
    real = np.array(
        [truth.model.strategy.uses_stimulus and not truth.model.strategy.parameters for truth in truths]
    )
    mutual = np.minimum(mistakes, mistakes.T) + np.outer(real, real)
    np.fill_diagonal(mutual, -1)
    first, second = np.unravel_index(mutual.argmax(), mutual.shape)
    return int(first), int(second)
