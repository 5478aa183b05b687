"""Figures of a comparison of triggers."""

from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from escapekit.core.arrays import Floats, evenly_spaced
from escapekit.reporting.result import Plots
from escapekit.reporting.style import BLACK, DOUBLE_COLUMN_IN, OnePanel
from escapekit.responses.looming import TriggerComparison
from escapekit.responses.plots.common import colour, plain_ticks
from escapekit.responses.triggers import DELAY, THRESHOLD, TRIGGERS, Looms, time_quantile

_STYLES: dict[str, Any] = dict(zip(TRIGGERS, ("-", "--", ":"), strict=True))
_MOST_POINTS = 1000
_R_LABEL = "Half-size over speed, l/v (s)"


def figures(comparison: TriggerComparison) -> Plots:
    return {"timing": OnePanel(partial(_timing, comparison), (4.5, 3.2)), "cues": partial(_cues, comparison)}


def _responses(looms: Looms) -> tuple[Floats, Floats]:
    shown = np.flatnonzero(looms.timed)
    shown = shown[evenly_spaced(len(shown), _MOST_POINTS)]
    return looms.r[shown], looms.u[shown]


def _timing(comparison: TriggerComparison, ax: Axes) -> None:
    handles = [Line2D([], [], color=BLACK, linestyle=style, label=name) for name, style in _STYLES.items()]
    several = len(comparison.groups) > 1
    for index, (group, fits) in enumerate(comparison.groups.items()):
        looms = comparison.looms(group)
        ax.scatter(*_responses(looms), 8, colour(index), alpha=0.45, linewidths=0)
        grid = np.linspace(looms.r.min() * 0.95, looms.r.max() * 1.05, 60)
        for name, fit in fits.items():
            medians = time_quantile(TRIGGERS[name], fit.maximum.point, grid, looms.end, 0.5)
            ax.plot(grid, medians, _STYLES[name], color=colour(index) if several else BLACK)
        if several:
            handles.append(
                Line2D([], [], color=colour(index), marker="o", linestyle="", markersize=3, label=group)
            )
    ax.set(xlabel=_R_LABEL, ylabel="Time to collision at the response (s)")
    ax.legend(handles=handles)


def _cues(comparison: TriggerComparison) -> Figure:
    figure = Figure(figsize=(DOUBLE_COLUMN_IN, 2.6), layout="constrained")
    labels = {"angle": "Angle (°)", "speed": "Angular speed (°/s)"}
    for ax, (name, label) in zip(figure.subplots(1, 2), labels.items(), strict=True):
        value_at = TRIGGERS[name].value_at
        assert value_at is not None
        drawn = []
        for index, (group, fits) in enumerate(comparison.groups.items()):
            r, u = _responses(comparison.looms(group))
            point = fits[name].maximum.point
            drawn.append(np.degrees(value_at(r, u + point[DELAY])))
            ax.scatter(r, drawn[-1], 8, colour(index), alpha=0.45, linewidths=0)
            ax.axhline(np.degrees(np.exp(point[THRESHOLD])), color=colour(index))
        ax.set(xlabel=_R_LABEL, ylabel=label, yscale="log")
        plain_ticks(ax.yaxis, np.concatenate(drawn))
    return figure
