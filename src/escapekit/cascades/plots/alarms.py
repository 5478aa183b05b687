"""The figure of the false-alarm experiment."""

import pandas as pd
from matplotlib.figure import Figure

from escapekit.cascades.plots.curves import band, bars, curves, label

_MOST_TICKS = 8


def plot_alarms(alarms: pd.DataFrame) -> Figure:
    figure, rates = Figure(layout="constrained"), alarms["rate_per_s"].drop_duplicates()
    for axes, curve, colour in curves(figure, alarms):
        (band if len(rates) > 1 else bars)(axes, curve["rate_per_s"], curve, "response_probability", colour)
    least = rates[rates > 0].min()
    for axes in figure.axes:
        if rates.max() >= 20 * least:
            # Logarithmic, but with a place for a rate of 0.
            axes.set_xscale("symlog", linthresh=least, linscale=0.5)
            ticks = rates.iloc[:: -(-len(rates) // _MOST_TICKS)]
            axes.set_xticks(ticks, [f"{rate:.3g}" for rate in ticks])
            axes.minorticks_off()
    duration = alarms["duration_s"].iloc[0]
    return label(figure, "False alarms per agent and second", f"Probability of fleeing in {duration:.2g} s")
