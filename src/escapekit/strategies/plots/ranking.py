"""The order of the models (Jiao et al., Figs. 4, 6 and S12)."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from escapekit.reporting.style import GREY, LIGHT_GREY
from escapekit.strategies.plots.common import colour_of, panels, short

_MOST_GROUPS, _MOST_MODELS, _ACROSS = 8, 24, 4
_ROW_IN = 0.15


def ranking(fits: pd.DataFrame) -> Figure:
    groups = [table for _, table in fits.groupby("group", sort=False)][:_MOST_GROUPS]
    models = groups[0]["model"].tolist()[:_MOST_MODELS]
    alone, across = len(groups) == 1, min(len(groups), _ACROSS)
    shape = (1, 2) if alone else (2 * -(-len(groups) // across), across)
    figure, grid = panels(*shape, _ROW_IN * (len(models) + 1), left=label_room(models), gap=(0.2, 0.7))
    pairs = (
        [tuple(grid[0])]
        if alone
        else [
            (grid[row, column], grid[row + 1, column])
            for row in range(0, shape[0], 2)
            for column in range(across)
        ]
    )
    for (aic, kl), group in zip(pairs, groups, strict=False):
        table = group.set_index("model").loc[models]
        _gap_axis(aic, table)
        dots(aic, table, "delta_aic")
        dots(kl, table, "kl")
        kl.set_xlabel("K-L estimate")
        kl.locator_params(axis="x", nbins=4)
        for axes in (aic, kl):
            axes.set_title(
                "" if alone else f"{short(group['group'].iloc[0], 16)} (n = {group['n'].iloc[0]:,})"
            )
            model_axis(axes, models, axes in grid[:, 0])
    for unused in pairs[len(groups) :]:
        for axes in unused:
            axes.set_axis_off()
    return figure


def evidence(fits: pd.DataFrame) -> Figure:
    table = fits[fits["group"] == fits["group"].iloc[0]].head(6)
    figure, ((curve,), (axes,)) = panels(
        2, 1, 1.0, left=label_room(table["model"].tolist()), gap=(0, 0.12), top=0.1, widest=3.6
    )
    _gap_axis(axes, table)
    dots(axes, table, "delta_aic")
    model_axis(axes, table["model"].tolist(), True)
    gaps = np.append(np.linspace(0, 20, 100), axes.get_xlim()[1])
    curve.plot(gaps, np.exp(-gaps / 2), color=GREY)
    curve.scatter(
        table["delta_aic"], np.exp(-table["delta_aic"] / 2), s=14, zorder=3, clip_on=False, **_marks(table)
    )
    _gap_axis(curve, table)
    curve.set(xticks=[], xlabel="", ylabel="Relative\nlikelihood", ylim=(0, 1.05), yticks=[0, 0.5, 1])
    for threshold in (2, 10):
        for each in (curve, axes):
            each.axvline(threshold, color=LIGHT_GREY, linewidth=0.6, linestyle="--", zorder=0)
    return figure


def label_room(labels: list[str]) -> float:
    return 0.3 + 0.049 * max(12, *(len(short(label)) for label in labels))


def model_axis(axes: Axes, models: list[str], labelled: bool) -> None:
    axes.set_ylim(len(models) - 0.4, -0.6)
    axes.set_yticks(
        range(len(models)) if labelled else [], [short(model) for model in models] if labelled else []
    )
    axes.tick_params(axis="y", length=0)
    axes.hlines(
        range(len(models)),
        0,
        1,
        transform=axes.get_yaxis_transform(),
        color="#EDEDED",
        linewidth=0.5,
        zorder=0,
    )


def dots(axes: Axes, table: pd.DataFrame, column: str) -> None:
    """One mark a row, on its interval if the table has one."""
    rows, marks = np.arange(len(table)), _marks(table)
    if f"{column}_low" in table:
        axes.hlines(
            rows,
            table[f"{column}_low"].fillna(table[column]),
            table[f"{column}_high"].fillna(table[column]),
            colors=marks["edgecolors"],
            linewidth=1.2,
        )
    axes.scatter(table[column], rows, s=16, zorder=3, linewidths=1.0, **marks)


def _marks(table: pd.DataFrame) -> dict[str, Any]:
    colours = [colour_of(name) for name in table["strategy"]]
    return {
        "edgecolors": colours,
        "facecolors": [
            colour if pd.isna(limit) else "white"
            for colour, limit in zip(colours, table["max_turn_deg"], strict=True)
        ],
    }


def _gap_axis(axes: Axes, table: pd.DataFrame) -> None:
    """Linear near 0 and logarithmic beyond, since gaps of 2 and of 2,000 both matter."""
    low = min(np.nan_to_num(table["delta_aic_low"].min()), 0) * 1.5 - 3
    high = max(table[["delta_aic", "delta_aic_high"]].max().max() * 1.4, 14)
    axes.set_xscale("function", functions=(lambda gap: np.arcsinh(gap / 4), lambda place: 4 * np.sinh(place)))
    ticks = [tick for tick in (-1000, -100, -10, 0, 10, 100, 1000, 100_000) if low <= tick <= high]
    axes.set_xticks(ticks, [f"{tick:,}".replace("-", "−") for tick in ticks])
    axes.set(xlim=(low, high), xlabel="ΔAIC")
    axes.axvline(0, color=GREY, linewidth=0.6, zorder=1)
