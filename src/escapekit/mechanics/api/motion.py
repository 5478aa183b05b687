"""What a simulated gait and a recorded C-start have in common: the body's motion under given bends."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from escapekit.core.arrays import Floats
from escapekit.mechanics.body import BUOYANT, CROSSING_BEND, MASSLESS, Body
from escapekit.mechanics.gaits import Gait
from escapekit.mechanics.motion import integrate
from escapekit.mechanics.recording import liveliest
from escapekit.mechanics.report.motion import totals_listing
from escapekit.reporting.page import Listing
from escapekit.reporting.result import Plots, Result
from escapekit.tables.run_folder import Content

_MOST_SAMPLES_SHOWN = 1200


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class MotionResult(Result):
    motion: pd.DataFrame
    """A row for each time, as `motion.csv`: the middle link's rotation, its centre's position in body
    lengths (x is the way that it first pointed, y its left), and the two bends."""
    totals: pd.DataFrame
    """The final rotation and position, as `totals.csv`: first for the density ratio that was asked for, then
    for the massless and the neutrally buoyant body."""
    body: Body

    @cached_property
    def _shown(self) -> pd.DataFrame:
        """The part of a long motion that the body and its path in shape space are drawn for."""
        bends = self.motion[["head_bend_deg", "tail_bend_deg"]].to_numpy().T
        return self.motion.iloc[liveliest(bends, _MOST_SAMPLES_SHOWN)]

    def summary(self) -> Listing:
        return totals_listing(self.totals)

    def _files(self) -> Mapping[str, Content]:
        return {"motion.csv": self.motion, "totals.csv": self.totals}

    def _plots(self) -> Plots:
        from escapekit.mechanics.plots import bodies, shape_space, time_course

        return {
            "motion": lambda: time_course.time_course(self.motion, self.body),
            "snapshots": lambda: bodies.snapshots(self._shown, self.body),
            "curls": lambda: shape_space.path_on_curls(self._shown, self.body),
            "conventions": lambda: bodies.conventions(self.body),
        }


def motion_tables(
    body: Body, gait: Gait, times: Floats, measured: Floats | None = None
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The `motion` and `totals` tables, with the errors against a `measured` rotation if there is one."""
    ratios = dict.fromkeys([body.density_ratio, MASSLESS, BUOYANT])
    motions = {ratio: integrate(replace(body, density_ratio=ratio).inertia, gait, times) for ratio in ratios}
    rotation, position = motions[body.density_ratio]
    head, tail = np.degrees(gait(times))
    motion = pd.DataFrame(
        {
            "time_s": times,
            "rotation_deg": np.degrees(rotation),
            "x_lengths": position.real,
            "y_lengths": position.imag,
            "head_bend_deg": head,
            "tail_bend_deg": tail,
            "massless_rotation_deg": np.degrees(motions[MASSLESS].rotation),
            "buoyant_rotation_deg": np.degrees(motions[BUOYANT].rotation),
        }
    )
    rotations = np.degrees([each.rotation for each in motions.values()])
    ends = np.array([each.position[-1] for each in motions.values()])
    totals = pd.DataFrame(
        {
            "density_ratio": np.array(list(ratios), dtype=float),
            "rotation_deg": rotations[:, -1],
            "x_lengths": ends.real,
            "y_lengths": ends.imag,
        }
    )
    if measured is not None:
        motion["measured_rotation_deg"] = np.degrees(measured)
        errors = rotations - np.degrees(measured)
        totals["measured_rotation_deg"] = np.degrees(measured[-1])
        totals["final_error_deg"] = errors[:, -1]
        totals["rms_error_deg"] = np.sqrt(np.nanmean(errors**2, axis=1))
    return motion, totals


def collision_notes(motion: pd.DataFrame) -> list[str]:
    bends = motion[["head_bend_deg", "tail_bend_deg"]].to_numpy()
    mean, joint = np.abs(bends.mean(axis=1)).max(), np.abs(bends).max()
    ignored = "The model lets the links pass through each other."
    if round(joint) > 180:
        return [f"One joint bends by {joint:.0f}°, which is more than folded flat. {ignored}"]
    if round(mean) > round(np.degrees(CROSSING_BEND)):
        return [f"The bend reaches {mean:.0f}°, and beyond 120° head and tail can collide. {ignored}"]
    return []
