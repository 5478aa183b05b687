"""Gaits as paths on the curl of the connection (Figs. 5E, S15A and S16A–B)."""

import math
from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure

from escapekit.core.arrays import Floats
from escapekit.mechanics.body import CROSSING_BEND, LinkedBody, density_name
from escapekit.mechanics.connection import curls
from escapekit.mechanics.gaits import ellipse
from escapekit.mechanics.motion import BENDS
from escapekit.reporting.style import BLACK, BLUE, DOUBLE_COLUMN_IN, GREY, ORANGE

_COLOURS = LinearSegmentedColormap.from_list("curl", [BLUE, "white", ORANGE])
_ROWS = ("Forward", "Leftward", "Rotation")
_PIXELS = 151
_MOST_PANELS = 3


def path_on_curls(motion: pd.DataFrame, body: LinkedBody) -> Figure:
    """A motion's path in shape space, on the curl of each row of the connection."""
    head, tail = path = motion[BENDS].to_numpy().T
    span = max(180.0, 1.05 * np.abs(path).max())
    figure, panels = _panels(len(_ROWS))
    for axes, curl, row in zip(panels, _curl_maps(body, span), _ROWS, strict=True):
        _draw_map(axes, curl, span, row)
        axes.plot(head, tail, color=BLACK, linewidth=0.9)
        axes.plot(head[0], tail[0], "o", color=BLACK, markersize=3)
        heading = math.degrees(math.atan2(tail[-1] - tail[-2], head[-1] - head[-2]))
        axes.plot(head[-1], tail[-1], marker=(3, 0, heading - 90), color=BLACK, markersize=6)
    return figure


def best_gaits(limit: pd.DataFrame, bodies: Sequence[LinkedBody]) -> Figure:
    """The best ellipses at every 30° of bend, on the curl of the rotation, for up to three densities."""
    chosen = np.linspace(0, len(bodies) - 1, min(len(bodies), _MOST_PANELS)).round().astype(int)
    span = 1.05 * limit["max_joint_bend_deg"].max()
    figure, panels = _panels(len(chosen))
    for axes, body in zip(panels, (bodies[index] for index in chosen), strict=True):
        _draw_map(axes, _curl_maps(body, span)[-1], span, density_name(body.density_ratio).capitalize())
        crossing = 2 * math.degrees(CROSSING_BEND)
        axes.plot([crossing - span, span], [span, crossing - span], ":", color=GREY)
        gaits = limit[(limit["density_ratio"] == body.density_ratio) & (limit["max_bend_deg"] % 30 == 0)]
        for gait in gaits.to_dict("records"):
            path = ellipse(np.linspace(0, 1, 121), gait["major_axis_deg"], gait["minor_axis_deg"])
            axes.plot(*path, "--" if gait["collides"] else "-", color=BLACK, linewidth=0.8)
    return figure


def _panels(count: int) -> tuple[Figure, list[Axes]]:
    """Square panels in a row. They are placed in inches, which is much quicker than automatic layout."""
    width = DOUBLE_COLUMN_IN * min(count, 2) / 2
    left = 0.55
    bottom = 0.4
    top = 0.25
    # Room for a colour bar after each panel.
    gap = 0.62
    side = (width - left) / count - gap
    height = side + bottom + top
    figure = Figure(figsize=(width, height))
    panels = [
        figure.add_axes(((left + index * (side + gap)) / width, bottom / height, side / width, side / height))
        for index in range(count)
    ]
    panels[0].set_ylabel("Tail bend (°)")
    for axes in panels[1:]:
        axes.tick_params(labelleft=False)
    return figure, panels


def _curl_maps(body: LinkedBody, span_deg: float) -> Floats:
    """The three curls at the centres of the pixels, for bends within ±`span_deg`."""
    bends = np.radians(span_deg) * (2 * (np.arange(_PIXELS) + 0.5) / _PIXELS - 1)
    return curls(body.inertia, *np.meshgrid(bends, bends))


def _draw_map(axes: Axes, curl: Floats, span: float, title: str) -> None:
    most = np.abs(curl).max()
    extent = (-span, span, -span, span)
    image = axes.imshow(
        curl, _COLOURS, vmin=-most, vmax=most, origin="lower", extent=extent, interpolation="none"
    )
    ticks = [-180, -90, 0, 90, 180]
    axes.set(
        title=title, xlabel="Head bend (°)", xticks=ticks, yticks=ticks, xlim=extent[:2], ylim=extent[2:]
    )
    bar = axes.figure.colorbar(image, cax=axes.inset_axes((1.04, 0, 0.04, 1)))
    bar.ax.locator_params(nbins=4)
    bar.ax.set_title("curl", fontsize=7)
