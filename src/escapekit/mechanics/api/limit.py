"""`cstart limit`: the largest turn that each bend allows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from escapekit.core.arrays import Floats
from escapekit.core.errors import require_range
from escapekit.mechanics.api.fish import Triple, make_body
from escapekit.mechanics.body import BUOYANT, CROSSING_BEND, MASSLESS, Body
from escapekit.mechanics.limit import best_ellipses
from escapekit.mechanics.read import read_bends_and_turns
from escapekit.mechanics.report import limit as text
from escapekit.reporting.page import Listing, Page
from escapekit.reporting.result import Plots, Result, Run
from escapekit.tables.reader import TableSource
from escapekit.tables.run_folder import Content

_BENDS_DEG = np.arange(5.0, 181.0, 5.0)
_MOST_DENSITY_RATIOS = 100


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class TurnLimitResult(Result):
    """The best elliptic gait for each largest bend, and the turn limit that follows."""

    command = "cstart limit"

    limit: pd.DataFrame
    """A row for each density ratio and largest bend, as `limit.csv`."""
    measured: pd.DataFrame | None
    """The measured C-starts beside the model's least and greatest turn at their bend, as `measured.csv`."""
    max_bend_deg: float
    turn_range_deg: tuple[float, float]
    """The least and greatest turn limit over the density ratios, at `max_bend_deg`."""
    max_turn_deg: int
    """The middle of that range, at most 180: the value to try as a limit in `compare_strategies`."""
    bodies: Sequence[Body]

    def summary(self) -> Listing:
        return text.short_listing(self.limit, self.max_bend_deg)

    def _files(self) -> Mapping[str, Content]:
        return {"limit.csv": self.limit, **({} if self.measured is None else {"measured.csv": self.measured})}

    def _plots(self) -> Plots:
        from escapekit.mechanics.plots import bodies, limit, shape_space

        return {
            "limit": lambda: limit.bend_to_turn(self.limit, self.measured, self.max_bend_deg),
            "gaits": lambda: shape_space.best_gaits(self.limit, self.bodies),
            "effort": lambda: limit.effort(self.limit),
            "conventions": lambda: bodies.conventions(self.bodies[0]),
        }

    def _page(self) -> Page:
        return text.limit_page(self.limit, self.measured, self.bodies, self.max_bend_deg)


def turn_limit(
    measured: TableSource | None = None,
    *,
    density_ratio: float | Sequence[float] = (MASSLESS, BUOYANT),
    semi_axes: Triple | None = None,
    size: Triple | None = None,
    max_bend_deg: float = 120.0,
) -> TurnLimitResult:
    """How far one C-start can turn the body, for bends from 5° to 180° (Jiao et al. 2023, Figs. 5F and S16).

    Args:
        measured: C-starts to compare with the model: a table with `turn_deg` and either `max_bend_deg` or
            `head_to_tail_deg`, which is twice as large.
        density_ratio: One or several densities of the body over the fluid's. The default is massless and
            neutrally buoyant, between which most measured turns lie.
        semi_axes: A link's semi-axes along the body, across it and in depth. The default is (1, 0.2, 1).
        size: Instead of `semi_axes`, the whole body's length, width and depth, in any one unit.
        max_bend_deg: The largest bend of your species, as the mean of the two joints. The limit is stated at
            this bend. At the default, head meets tail.
    """
    ratios = np.unique(np.asarray(density_ratio, dtype=float)).tolist()
    require_range("The number of density ratios", len(ratios), 1, _MOST_DENSITY_RATIOS)
    require_range("The largest bend", max_bend_deg, 0, 180, above=True)
    bodies = [make_body(semi_axes, size, ratio) for ratio in ratios]
    limit = _limit_table(bodies, np.union1d(_BENDS_DEG, [max_bend_deg]))

    starts, inputs = None, []
    notes: list[str] = []
    if measured is not None:
        starts, table, notes = read_bends_and_turns(measured)
        starts = _beside_model(starts, bodies)
        inputs = [table.path] if table.path else []
    turns = limit.loc[limit["max_bend_deg"] == max_bend_deg, "turn_deg"]
    low, high = float(turns.min()), float(turns.max())
    max_turn = int(np.clip(round((low + high) / 2), 1, 180))
    arguments = {
        "measured": inputs[0] if inputs else None,
        "density_ratio": ratios,
        "semi_axes": (1, bodies[0].across, bodies[0].deep),
        "max_bend_deg": max_bend_deg,
    }
    return TurnLimitResult(
        run=Run(arguments, inputs=inputs),
        verdict=text.limit_verdict(limit, max_bend_deg, max_turn),
        notes=[*notes, *text.limit_notes(limit, starts, max_bend_deg)],
        limit=limit,
        measured=starts,
        max_bend_deg=max_bend_deg,
        turn_range_deg=(low, high),
        max_turn_deg=max_turn,
        bodies=bodies,
    )


def _limit_table(bodies: Sequence[Body], bends_deg: Floats) -> pd.DataFrame:
    bends = np.radians(bends_deg)
    found = [best_ellipses(body.inertia, bends) for body in bodies]

    def joined(name: str) -> Floats:
        return np.concatenate([getattr(ellipses, name) for ellipses in found])

    return pd.DataFrame(
        {
            "density_ratio": np.repeat([body.density_ratio for body in bodies], len(bends)),
            "max_bend_deg": np.tile(bends_deg, len(bodies)),
            "turn_deg": np.degrees(joined("turn")),
            "major_axis_deg": np.degrees(joined("major")),
            "minor_axis_deg": np.degrees(joined("minor")),
            "max_joint_bend_deg": np.degrees(joined("max_joint_bend")),
            "effort": joined("effort"),
            "on_bound": joined("on_bound"),
            "collides": np.tile(bends > CROSSING_BEND + 1e-12, len(bodies)),
        }
    )


def _beside_model(starts: pd.DataFrame, bodies: Sequence[Body]) -> pd.DataFrame:
    """The curves are interpolated between whole degrees, so the work does not grow with the table."""
    grid = np.arange(181.0)
    curves = [np.degrees(best_ellipses(body.inertia, np.radians(grid)).turn) for body in bodies]
    turns = np.array([np.interp(starts["max_bend_deg"], grid, curve) for curve in curves])
    return starts.assign(model_low_deg=turns.min(axis=0), model_high_deg=turns.max(axis=0))
