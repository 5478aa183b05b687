"""The figures of a calibration."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure

from escapekit.cascades.plots.curves import bars, plain_log
from escapekit.reporting.style import BLACK, BLUE, SINGLE_COLUMN_IN, VERMILION

_MOST_TICKS = 9


def plot_rmse(grid: pd.DataFrame, names: Sequence[str]) -> Figure:
    figure = Figure(figsize=(SINGLE_COLUMN_IN * 1.25, 3.0), layout="constrained")
    axes = figure.subplots()
    varied = [name for name in names if grid[name].nunique() > 1] or names[:1]
    x, y = _surface(axes, grid, varied) if len(varied) == 2 else _profile(axes, grid, varied[0])
    others = grid["as_good_as_best"] & ~grid["best"]
    axes.plot(x[others], y[others], "o", markersize=6, markerfacecolor="none", color=VERMILION, clip_on=False)
    axes.plot(
        x[grid["best"]],
        y[grid["best"]],
        "*",
        markersize=11,
        color=VERMILION,
        markeredgecolor="white",
        markeredgewidth=0.4,
        clip_on=False,
    )
    return figure


def plot_fitted(fitted: pd.DataFrame) -> Figure:
    figure = Figure(figsize=(SINGLE_COLUMN_IN, 2.6), layout="constrained")
    axes, rows = figure.subplots(), fitted.sort_values("density_per_m2")
    bars(axes, rows["density_per_m2"], rows, "simulated", BLUE)
    axes.plot(rows["density_per_m2"], rows["observed"], "x", color=BLACK, markersize=5)
    if rows["agents"].nunique() > 1:
        # Groups of different sizes do not lie on one curve.
        axes.lines[0].set_linestyle("none")
    axes.legend(axes.lines, ["simulated", "observed"])
    axes.set(xlabel="Density (agents per m²)", ylabel="Response probability", ylim=(0, None))
    return figure


def _profile(axes: Axes, grid: pd.DataFrame, name: str) -> tuple["pd.Series[float]", "pd.Series[float]"]:
    axes.plot(grid[name], grid["rmse"], color=BLUE, marker="o", markersize=2.5)
    axes.set(xlabel=name, ylabel="RMSE", ylim=(0, None))
    if grid[name].max() >= 8 * grid[name].min() > 0:
        axes.set_xscale("log")
        plain_log(axes.xaxis)
    return grid[name], grid["rmse"]


def _surface(
    axes: Axes, grid: pd.DataFrame, names: Sequence[str]
) -> tuple["pd.Series[float]", "pd.Series[float]"]:
    """A cell for each point, however the values are spaced."""
    surface = grid.pivot(index=names[1], columns=names[0], values="rmse")
    top = max(grid["rmse"].max(), 1e-9)
    bottom = min(max(grid["rmse"].min(), top / 1000), top / 2)
    cells = np.maximum(surface.to_numpy(), bottom)
    image = axes.imshow(
        cells,
        origin="lower",
        aspect="auto",
        norm=LogNorm(bottom, top),
        cmap="viridis_r",
        interpolation="none",
    )
    plain_log(axes.figure.colorbar(image, label="RMSE").ax.yaxis)
    for axis, values, name in (
        (axes.xaxis, surface.columns, names[0]),
        (axes.yaxis, surface.index, names[1]),
    ):
        places = range(0, len(values), -(-len(values) // _MOST_TICKS))
        axis.set_ticks(places, [f"{values[place]:.4g}".replace("-", "−") for place in places])
        axis.set_label_text(name)
    return grid[names[0]].rank(method="dense") - 1, grid[names[1]].rank(method="dense") - 1
