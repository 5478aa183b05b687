"""A fit's parameters as they are reported, with their intervals."""

import numpy as np

from escapekit.core import von_mises
from escapekit.core.arrays import Floats
from escapekit.inference.intervals import bootstrap_interval
from escapekit.strategies.baselines import MEAN_TURN
from escapekit.strategies.fits import Fit
from escapekit.strategies.strategy import MAX_TURN

SIGMA_COMBINED = "sigma_combined_rad"


def identifiable(fit: Fit) -> dict[str, Floats]:
    """Each quantity that the data can pin down: its estimate, then its value in each resample.

    Exchangeable noise levels give way to their combined effect, the circular standard deviation of their sum.
    """
    model = fit.model
    points = model.points(np.vstack([fit.values, fit.resampled_values]))
    series = {
        parameter.name: points[parameter.name]
        for parameter in model.space.parameters
        if parameter.name not in model.exchangeable
    }
    if model.exchangeable:
        series[SIGMA_COMBINED] = np.sqrt(
            -2 * sum(np.log(von_mises.mean_length(points[name])) for name in model.exchangeable)
        )
    if MEAN_TURN in series:
        mean = series[MEAN_TURN]
        series[MEAN_TURN] = mean[0] + (mean - mean[0] + 180) % 360 - 180
    return series


def interval(draws: Floats, fit: Fit) -> tuple[float, float]:
    """The 95% interval from one value for each resample."""
    low, high = bootstrap_interval(draws, fit.plan.group.cluster_count)
    return float(low), float(high)


def parameter_columns(fit: Fit) -> dict[str, object]:
    """Every parameter, the intervals of those that are identifiable, and which lie on a bound."""
    model = fit.model
    columns: dict[str, object] = {
        **fit.point,
        MAX_TURN: np.nan if model.max_turn_deg is None else fit.point[MAX_TURN],
    }
    bounds = {parameter.name: (parameter.low, parameter.high) for parameter in model.space.parameters}
    on_bound = [name for name, bound in zip(bounds, model.space.on_bound(fit.values), strict=True) if bound]
    for name, series in identifiable(fit).items():
        ends = np.clip(interval(series[1:], fit), *bounds.get(name, (0, np.inf)))
        if name in on_bound and len(series) > 1:
            ends = np.array([min(ends[0], series[0]), max(ends[1], series[0])])
        columns |= {name: series[0], f"{name}_low": ends[0], f"{name}_high": ends[1]}
    return columns | {"exchangeable": " ".join(model.exchangeable), "on_bound": " ".join(on_bound)}
