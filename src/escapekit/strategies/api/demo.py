"""`demo`: the main job on a simulated experiment whose truth is known."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from escapekit.core.options import Seeded, public
from escapekit.core.parallel import random_stream
from escapekit.reporting.page import Page
from escapekit.reporting.result import Run
from escapekit.strategies.api.compare import StrategyComparison, compare_strategies
from escapekit.strategies.api.predicting import simulate_trials
from escapekit.strategies.simulation import Design
from escapekit.tables.run_folder import Content

_ANIMALS, _REPEATS = 80, 4
_TRUTH = {"max_turn_deg": 100.0, "sigma_bearing_rad": 0.3, "sigma_deviation_rad": 0.5, "sigma_turn_rad": 0.35}


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Demo(StrategyComparison):
    """A comparison of simulated escapes."""

    command = "demo"

    trials: pd.DataFrame
    """The simulated experiment, as `simulated_trials.csv`."""

    def _files(self) -> Mapping[str, Content]:
        return {**super()._files(), "simulated_trials.csv": self.trials}

    def _page(self) -> Page:
        page = super()._page()
        return replace(
            page, title=f"{page.title} (simulated data)", methods=f"The data were simulated. {page.methods}"
        )


@public(Seeded)
def demo(options: Seeded) -> Demo:
    """Simulate larvae that flee by the orthogonal strategy, and see whether the comparison recovers it."""
    rng, count = random_stream(options.seed, "demo"), _ANIMALS * _REPEATS
    approaches = Design().draw(count, rng).as_table().round(1)
    approaches.insert(0, "animal", [f"larva-{1 + trial // _REPEATS:02}" for trial in range(count)])
    approaches["distance_m"] = rng.gamma(5.0, 0.005, count).round(4)
    trials = simulate_trials("orthogonal", approaches, seed=options.seed, **_TRUTH).round({"turn_deg": 1})
    result = compare_strategies(
        trials, max_turn_deg=_TRUTH["max_turn_deg"], seed=options.seed, jobs=options.jobs
    )
    fit = result.fits[(result.fits["strategy"] == "orthogonal") & result.fits["max_turn_deg"].notna()].iloc[0]
    noises = [name for name in _TRUTH if name.startswith("sigma")]
    estimates = ", ".join(
        f"{fit[name]:.2f} ({fit[f'{name}_low']:.2f} to {fit[f'{name}_high']:.2f})" for name in noises
    )
    truth = (
        f"These data are simulated: {_ANIMALS} larvae, {_REPEATS} escapes each. The truth is the orthogonal "
        f"strategy with a turn limit of {_TRUTH['max_turn_deg']:g}°, and noise of "
        f"{', '.join(f'{_TRUTH[name]:.2f}' for name in noises)} rad on bearing, deviation and turn. The "
        f"comparison {'recovers' if np.isclose(fit['delta_aic'], 0) else 'misses'} it, and estimates the "
        f"noise as {estimates}."
    )
    table = replace(result._study.table, turn_definition="the simulated change of heading")
    return Demo(
        run=Run({}, options.seed),
        verdict=f"On simulated data: {result.verdict[0].lower()}{result.verdict[1:]}",
        notes=[truth, *result.notes],
        fits=result.fits,
        trials=trials,
        _comparison=result._comparison,
        _study=replace(result._study, table=table),
    )
