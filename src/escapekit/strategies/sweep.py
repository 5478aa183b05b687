"""The distance-optimal strategy at each χ, from parallel (0°) to orthogonal (90°) (SI Fig. S14)."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from escapekit.inference.ranking import win_shares
from escapekit.strategies.catalogue import CHI, distance_optimal
from escapekit.strategies.estimates import interval, parameter_columns
from escapekit.strategies.fits import Fit, fit_models
from escapekit.strategies.model import Model
from escapekit.strategies.plans import make_plans
from escapekit.strategies.trials import Group, Trials

CHIS_DEG = range(0, 91, 5)


def sweep(
    trials: Trials, template: Model, groups: Sequence[Group], resamples: int, seed: int, jobs: int | None
) -> pd.DataFrame:
    """`template` gives the noise and the turn limit."""
    models = [replace(template, strategy=distance_optimal(chi)) for chi in CHIS_DEG]
    plans = make_plans(groups, resamples, seed, cross_validate=False)
    return pd.DataFrame(
        [row for fits in fit_models(trials, models, plans, seed, jobs) for row in _rows(fits)]
    )


def _rows(fits: Sequence[Fit]) -> list[dict[str, object]]:
    best = min(fits, key=lambda fit: fit.nll)
    shares = (
        win_shares(np.stack([fit.resampled_nll for fit in fits]))
        if best.plan.resamples
        else np.full(len(fits), np.nan)
    )
    rows = []
    for fit, share in zip(fits, shares, strict=True):
        row: dict[str, object] = {
            "group": fit.plan.group.name,
            CHI: fit.point[CHI],
            "n": len(fit.plan.group.members),
        }
        for name, estimate, draws in (
            ("nll_per_trial", fit.nll, fit.resampled_nll),
            ("delta_nll_per_trial", fit.nll - best.nll, fit.resampled_nll - best.resampled_nll),
        ):
            row |= zip((name, f"{name}_low", f"{name}_high"), (estimate, *interval(draws, fit)), strict=True)
        rows.append(row | {"win_share": share, "kl": fit.kl} | parameter_columns(fit))
    return rows
