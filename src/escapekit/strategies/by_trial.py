"""What a comparison says about each single trial."""

import numpy as np
import pandas as pd

from escapekit.core.arrays import Ints
from escapekit.strategies.comparison import Comparison
from escapekit.strategies.mixtures import Mixture


def residuals(comparison: Comparison, table: pd.DataFrame) -> pd.DataFrame:
    """The trial `table` with what the best pooled model expects."""
    best, goodness = comparison.pooled.best, comparison.goodness[0]
    return table.reset_index().assign(
        expected_turn_deg=np.degrees(goodness.expected),
        residual_deg=np.degrees(goodness.residuals[:, 0]),
        log_density=best.model.likelihood(comparison.trials).each(best.values),
        model=best.model.label,
    )


def membership(comparison: Comparison, rows: Ints) -> pd.DataFrame | None:
    """Each trial's posterior probability of each component of each mixture, under each group's fit."""
    tables = []
    for ranking in comparison.rankings:
        members = ranking.group.members
        for fit in ranking.fits:
            if isinstance(mixture := fit.model.strategy, Mixture):
                density = mixture.density(comparison.trials, fit.model.noise_on)
                parts = np.concatenate(
                    density.parts(fit.model.points(fit.values[None]), members.astype(np.int32)[None], 0.0)
                )
                for component, chances in zip(
                    mixture.components, np.exp(parts - np.logaddexp.reduce(parts)), strict=True
                ):
                    keys = {"group": ranking.group.name, "model": fit.model.label, "row": rows[members]}
                    tables.append(pd.DataFrame(keys | {"component": component.name, "probability": chances}))
    return pd.concat(tables, ignore_index=True) if tables else None
