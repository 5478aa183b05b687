"""One clip's paths, speeds and headings, in units that make a wrong rate, scale or direction plain."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from escapekit.core.arrays import Floats
from escapekit.reporting.style import BLACK, DOUBLE_COLUMN_IN, GREY, PALETTE
from escapekit.tracks.quality import Overview

_ARROWS = 12


def overview(name: str, clip: Overview) -> Figure:
    figure = Figure(figsize=(DOUBLE_COLUMN_IN, 3.4), layout="constrained")
    axes = figure.subplot_mosaic([["path", "speed"], ["path", "heading"]])
    unit, size = ("mm", 1e3) if clip.scaled else ("px", 1.0)
    time, per = clip.frames / (clip.fps or 1), "s" if clip.fps else "frame"
    for place, colour in enumerate(PALETTE[: len(clip.individuals)]):
        _path(axes["path"], size * clip.centre[:, place], clip.heading[:, place], colour)
        speed = size * clip.step[:, place] * (clip.fps or 1)
        axes["speed"].plot(time, speed, color=colour, linewidth=0.6)
        degrees = np.degrees(clip.heading[:, place])
        axes["heading"].plot(
            time, degrees, ".", color=colour, markersize=3, markeredgewidth=0, rasterized=True
        )
    y_points = "the file's y, reversed" if clip.mirrored else "the file's y"
    axes["path"].set(xlabel=f"x ({unit})", ylabel=f"y ({unit}; {y_points})")
    axes["path"].set_aspect("equal", adjustable="datalim")
    length = "" if np.isnan(clip.body_length) else f"; body {size * clip.body_length:,.3g} {unit} long"
    axes["path"].set_title(f"Seen from above{length}", loc="left")
    frames = clip.frames[-1] - clip.frames[0] + 1
    lasts = f"{frames / clip.fps:,.4g} s at {clip.fps:g} fps" if clip.fps else "Frame rate unknown"
    axes["speed"].set_title(lasts, loc="left")
    axes["speed"].set(ylabel=f"Speed ({unit}/{per})", ylim=(0, None))
    axes["speed"].sharex(axes["heading"])
    axes["heading"].set(
        xlabel="Time (s)" if clip.fps else "Frame", ylabel="Heading (left turns rise)", ylim=(-190, 190)
    )
    axes["heading"].set_yticks([-180, -90, 0, 90, 180], ["← −180°", "↓ −90°", "→ 0°", "↑ 90°", "← 180°"])
    axes["heading"].set_xlim(time[0], time[-1] + 1 / (clip.fps or 1))
    if np.isnan(clip.centre).all():
        axes["path"].text(
            0.5, 0.5, "No confident points", ha="center", color=GREY, transform=axes["path"].transAxes
        )
    if clip.of_all > 1:
        shown = (
            f"First {len(clip.individuals)} of {clip.of_all}" if clip.of_all > len(clip.individuals) else None
        )
        figure.legend(
            axes["speed"].lines,
            [name[:16] for name in clip.individuals],
            loc="outside right center",
            title=shown,
        )
    figure.suptitle(name if len(name) < 100 else f"…{name[-99:]}", fontsize=8, fontweight="bold")
    return figure


def _path(axes: Axes, centre: Floats, heading: Floats, colour: str) -> None:
    seen = np.flatnonzero(~np.isnan(centre[:, 0]))
    axes.plot(*centre.T, color=colour, linewidth=0.6)
    axes.plot(*centre[seen[:1]].T, "o", color=colour, markersize=5, markeredgecolor=BLACK, zorder=4)
    frames = seen[~np.isnan(heading[seen])]
    if len(frames := frames[:: len(frames) // _ARROWS + 1]):
        arrows = np.cos(heading[frames]), np.sin(heading[frames])
        axes.quiver(
            *centre[frames].T,
            *arrows,
            color=colour,
            edgecolor=BLACK,
            linewidth=0.4,
            scale=14,
            width=0.008,
            zorder=3,
        )
