"""A sketch of what a simulated agent sees."""

import math

from matplotlib.axes import Axes
from matplotlib.patches import Circle, Wedge

from escapekit.reporting.style import BLACK, BLUE, GREY, LIGHT_GREY, SINGLE_COLUMN_IN, OnePanel

_RADIUS = 0.2
_RANGE = 2.5
# (distance, bearing in degrees, what it is, where its label goes)
_NEIGHBOURS = (
    (1.0, 25, "seen", (0, -14)),
    (1.95, 38, "partly hidden", (-30, 14)),
    (2.1, 21, "hidden", (-1, -14)),
    (1.4, 205, "seen", (0, -14)),
    (3.1, 148, "out of range", (0, 10)),
)


def _draw(axes: Axes) -> None:
    """A viewer and five neighbours, one for each thing that can happen to a line of sight."""
    axes.set(xlim=(-3.5, 3.0), ylim=(-2.65, 2.65), aspect="equal")
    axes.set_axis_off()
    axes.add_patch(Circle((0, 0), _RANGE, fill=False, color=GREY, linestyle=":", linewidth=0.8))
    hidden_to = 25 + math.degrees(math.atan(_RADIUS / 1.0))
    for distance, bearing, name, offset in _NEIGHBOURS:
        centre = distance * math.cos(math.radians(bearing)), distance * math.sin(math.radians(bearing))
        half = math.degrees(math.atan(_RADIUS / distance))
        seen = name in ("seen", "partly hidden")
        if seen:
            start = hidden_to if name == "partly hidden" else bearing - half
            axes.add_patch(Wedge((0, 0), distance, start, bearing + half, color=BLUE, alpha=0.2, linewidth=0))
        axes.add_patch(Circle(centre, _RADIUS, color=BLUE if seen else LIGHT_GREY, linewidth=0))
        axes.annotate(name, centre, offset, textcoords="offset points", ha="center", fontsize=7)
    axes.add_patch(Circle((0, 0), _RADIUS, color=BLACK))
    axes.annotate("", (0, 0.9), (0, 0), arrowprops={"arrowstyle": "-|>", "color": BLACK})
    for x, y, text in (
        (0, 1.0, "heading"),
        (-0.55, 0.45, "left"),
        (0.35, -0.5, "viewer"),
        (0, -2.35, "range"),
    ):
        axes.text(x, y, text, ha="center", fontsize=7)


CONVENTIONS = OnePanel(_draw, (SINGLE_COLUMN_IN, 2.9))
