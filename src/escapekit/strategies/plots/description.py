"""Histograms of the trials, a column for each group (Jiao et al., Figs. S2–S7)."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from escapekit.core.angles import side_of, wrap
from escapekit.core.arrays import Floats
from escapekit.reporting.style import GREY, ORANGE
from escapekit.strategies.circular_statistics import mean_vector
from escapekit.strategies.description import BOTH_SIDES
from escapekit.strategies.plots.common import (
    LABELS,
    angle_axis,
    degrees_of,
    density_image,
    panels,
    short,
    span_of,
)
from escapekit.strategies.trials import Trials

Parts = Mapping[str, Trials]
_SIDE_SIGNS = {"sinistral": 1, "dextral": -1}


def distributions(parts: Parts) -> Figure:
    pooled = next(iter(parts.values()))
    names = list(_variables(pooled))
    figure, grid = panels(len(names), len(parts), 0.65, gap=(0.35, 0.5), widest=2.2)
    for column, (group, trials) in zip(grid.T, parts.items(), strict=True):
        column[0].set_title(group_title(group, trials))
        for axes, name in zip(column, names, strict=True):
            values = _variables(trials).get(name, np.empty(0))
            values = values[~np.isnan(values)]
            axes.stairs(*np.histogram(values, 18, _span(name, pooled)), fill=True, color=GREY)
            if len(values):
                mean = (
                    values.mean()
                    if name == "distance"
                    else degrees_of(name, np.angle([mean_vector(np.radians(values))]))[0]
                )
                axes.axvline(mean, color=ORANGE)
            _x_axis(axes, name)
            axes.locator_params(axis="y", nbins=2)
            axes.set_ylabel("Trials" if axes in grid[:, 0] else "")
    return figure


def associations(parts: Parts, table: pd.DataFrame) -> Figure:
    pairs = table.loc[table["side"] == BOTH_SIDES, ["side", "variable", "against"]].drop_duplicates()
    return _pairs(parts, table, list(pairs.itertuples(index=False)))


def sides(parts: Parts, table: pd.DataFrame) -> Figure:
    return _pairs(parts, table, [(side, "threat_heading", "turn") for side in _SIDE_SIGNS])


def group_title(group: str, trials: Trials) -> str:
    return f"{short(group, 16)} (n = {len(trials):,})"


def _pairs(parts: Parts, table: pd.DataFrame, rows: Sequence[tuple[str, ...]]) -> Figure:
    figure, grid = panels(len(rows), len(parts), 1.1, left=0.75, gap=(0.3, 0.5), widest=1.4)
    lines = {
        tuple(row[:4]): row[4:]
        for row in table[["group", "side", "variable", "against", "slope", "intercept_deg"]].to_numpy()
    }
    pooled = next(iter(parts.values()))
    for column, (group, trials) in zip(grid.T, parts.items(), strict=True):
        column[0].set_title(group_title(group, trials))
        for axes, (side, x, y) in zip(column, rows, strict=True):
            variables = _variables(trials)
            across = variables.get(x, trials.distances)
            kept = ~np.isnan(across) & (
                (side == BOTH_SIDES) | (side_of(trials.deviation) == _SIDE_SIGNS.get(side))
            )
            density_image(axes, across[kept], variables[y][kept], _span(x, pooled), span_of(y))
            _regression(axes, x, *lines.get((group, side, x, y), (np.nan, np.nan)))
            _x_axis(axes, x)
            angle_axis(axes, "y", y, axes in grid[:, 0])
            if side != BOTH_SIDES and axes in grid[:, 0]:
                axes.set_ylabel(f"{side.capitalize()}\n{LABELS[y]}")
    return figure


def _regression(axes: Axes, cue: str, slope: float, intercept_deg: float) -> None:
    if not np.isnan(slope):
        x = np.linspace(*span_of(cue), 181)
        y = np.degrees(wrap(np.radians(slope * x + intercept_deg)))
        axes.plot(x, np.where(np.abs(np.diff(y, prepend=y[0])) > 180, np.nan, y), color=ORANGE)


def _variables(trials: Trials) -> dict[str, Floats]:
    angles = {
        "bearing": trials.bearing,
        "threat_heading": trials.threat_heading,
        "deviation": trials.deviation,
        "turn": trials.turn,
    }
    if trials.threat_heading is None:
        del angles["deviation"]
    variables = {name: degrees_of(name, values) for name, values in angles.items() if values is not None}
    return variables if np.isnan(trials.distances).all() else variables | {"distance": trials.distances}


def _span(variable: str, pooled: Trials) -> tuple[float, float]:
    return (0.0, float(np.nanmax(pooled.distances)) or 1.0) if variable == "distance" else span_of(variable)


def _x_axis(axes: Axes, variable: str) -> None:
    if variable == "distance":
        axes.locator_params(axis="x", nbins=3)
        axes.set_xlabel(LABELS[variable])
    else:
        angle_axis(axes, "x", variable)
