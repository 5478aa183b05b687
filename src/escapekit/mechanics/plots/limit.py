"""The turn against the bend, and the effort against the turn (Figs. 5F, S16C and S17B)."""

import math
from collections.abc import Iterator

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import to_hex

from escapekit.mechanics.body import CROSSING_BEND, density_name
from escapekit.reporting.style import BLACK, GREY, LIGHT_GREY, PALETTE, SINGLE_COLUMN_IN, OnePanel

_SIZE = (1.3 * SINGLE_COLUMN_IN, 3.2)
_MOST_NAMED = 6


def bend_to_turn(limit: pd.DataFrame, measured: pd.DataFrame | None, max_bend_deg: float) -> OnePanel:
    """Each density's curve, the measured C-starts, and a bar for the limit at `max_bend_deg`."""
    return OnePanel(lambda axes: _draw_turns(axes, limit, measured, max_bend_deg), _SIZE)


def effort(limit: pd.DataFrame) -> OnePanel:
    """The effort of the best gaits against their turn, dashed where head and tail collide."""
    return OnePanel(lambda axes: _draw_effort(axes, limit), _SIZE)


def _draw_turns(axes: Axes, limit: pd.DataFrame, measured: pd.DataFrame | None, max_bend_deg: float) -> None:
    crossing = math.degrees(CROSSING_BEND)
    axes.axvspan(crossing, 180, color=LIGHT_GREY, alpha=0.4, linewidth=0)
    axes.text((crossing + 180) / 2, 5, "head and tail collide", ha="center", color=GREY)
    for curve, colour, label in _curves(limit):
        axes.plot(curve["max_bend_deg"], curve["turn_deg"], color=colour, label=label)
        bound = curve[curve["on_bound"]]
        axes.plot(bound["max_bend_deg"], bound["turn_deg"], "x", color=colour, markersize=4)
    turns = limit.loc[limit["max_bend_deg"] == max_bend_deg, "turn_deg"]
    ends = np.unique([turns.min(), turns.max()])
    span = " to ".join(f"{turn:.0f}°" for turn in ends)
    axes.plot([max_bend_deg] * len(ends), ends, "_-", color=BLACK, label=f"limit: {span}")
    if measured is not None:
        points = measured[["max_bend_deg", "turn_deg"]].to_numpy().T
        axes.plot(*points, "o", color=GREY, markersize=2.5, label="measured", rasterized=len(measured) > 1000)
    axes.set(xlabel="Largest bend (°)", ylabel="Turn (°)", xlim=(0, 180), xticks=range(0, 181, 30))
    axes.set_ylim(bottom=0)
    axes.legend(loc="upper left")


def _draw_effort(axes: Axes, limit: pd.DataFrame) -> None:
    for curve, colour, label in _curves(limit):
        free = int((~curve["collides"]).sum())
        turns = curve["turn_deg"].to_numpy()
        efforts = curve["effort"].to_numpy()
        axes.plot(turns[:free], efforts[:free], color=colour, label=label)
        axes.plot(turns[free - 1 :], efforts[free - 1 :], "--", color=colour)
    axes.set(xlabel="Turn (°)", ylabel="Effort (m a²/T)", xlim=(0, None), ylim=(0, None))
    axes.legend(loc="upper left")


def _curves(limit: pd.DataFrame) -> Iterator[tuple[pd.DataFrame, str, str]]:
    """Each density's rows, colour and label. Of many densities only the first and last are named."""
    ratios = limit["density_ratio"].unique()
    few = len(ratios) <= _MOST_NAMED
    for index, ratio in enumerate(ratios):
        colour = PALETTE[index] if few else to_hex(colormaps["viridis"](0.9 * index / len(ratios)))
        named = few or index in (0, len(ratios) - 1)
        yield limit[limit["density_ratio"] == ratio], colour, density_name(ratio) if named else ""
