"""The distance-optimal strategy against χ (Jiao et al., Fig. S14)."""

from collections.abc import Mapping

import pandas as pd
from matplotlib.figure import Figure

from escapekit.reporting.style import BLACK, PALETTE
from escapekit.strategies.plots.common import NOISE_LABELS, panels, short

_COLOURS = (BLACK, *(colour for colour in PALETTE if colour != BLACK))
_MARKERS = "osD^v<>P"


def scores(sweep: pd.DataFrame) -> Figure:
    """The NLL and the K-L estimate against χ."""
    return _against_chi(
        sweep,
        {
            "kl": "K-L estimate",
            "nll_per_trial": "NLL per trial",
            "delta_nll_per_trial": "ΔNLL per trial from the best χ",
        },
    )


def noise(sweep: pd.DataFrame) -> Figure:
    """Only levels that the data identify; χ = 0 identifies fewer than the rest."""
    sided = sweep[sweep["chi_deg"] > 0]
    return _against_chi(
        sided,
        {
            name: label
            for name, label in NOISE_LABELS.items()
            if name in sided and sided[name].notna().any() and name not in sided["exchangeable"].iloc[0]
        },
    )


def _against_chi(sweep: pd.DataFrame, columns: Mapping[str, str]) -> Figure:
    figure, (row,) = panels(1, len(columns), 1.8, top=0.5, gap=(0.6, 0), widest=2.6)
    for axes, (column, label) in zip(row, columns.items(), strict=True):
        for (_, group), colour, marker in zip(
            sweep.groupby("group", sort=False), _COLOURS, _MARKERS, strict=False
        ):
            axes.plot(
                group["chi_deg"], group[column], color=colour, marker=marker, markersize=2.5, linewidth=1
            )
            if f"{column}_low" in group:
                axes.fill_between(
                    group["chi_deg"],
                    group[f"{column}_low"],
                    group[f"{column}_high"],
                    color=colour,
                    alpha=0.12,
                    linewidth=0,
                )
        axes.set(xlim=(-2, 92), xticks=range(0, 91, 30), xlabel="χ (°)", ylabel=label)
    names = [short(name, 20) for name in sweep["group"].unique()[: len(_COLOURS)]]
    figure.legend(row[0].lines, names, loc="upper center", ncols=4)
    return figure
