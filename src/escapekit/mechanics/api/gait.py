"""`cstart gait`: the motion under a named gait, or under any function of time."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from escapekit.core.arrays import Floats
from escapekit.core.errors import InputError, require_choice, require_range
from escapekit.mechanics.api.fish import Triple, make_body
from escapekit.mechanics.api.motion import MotionResult, collision_notes, motion_tables
from escapekit.mechanics.body import midline
from escapekit.mechanics.gaits import GAITS, Gait
from escapekit.mechanics.report.motion import gait_page, gait_verdict
from escapekit.reporting.page import Page
from escapekit.reporting.result import Run

GaitFunction = Callable[[float], Sequence[float]]

_SAMPLES_PER_PERIOD = 120
_FEWEST_SAMPLES = 241
_MOST_SAMPLES = 2_000_000
_MOST_CYCLES = 10_000
_MOST_BEND_DEG = 360


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class GaitResult(MotionResult):
    """The motion of the three-link fish under one gait."""

    command = "cstart gait"

    description: str
    """The gait, in words."""

    def _page(self) -> Page:
        return gait_page(self._shown, len(self.motion), self.totals, self.body, self.description)


def simulate_gait(
    gait: str | GaitFunction = "turn",
    *,
    density_ratio: float = 0.0,
    semi_axes: Triple | None = None,
    size: Triple | None = None,
    amplitude_deg: float | None = None,
    cycles: float | None = None,
    duration_s: float | None = None,
    side: Literal["left", "right"] = "left",
    samples: int | None = None,
) -> GaitResult:
    """Rotation and displacement of the three-link fish under a gait (Jiao et al. 2023, Fig. S15).

    Args:
        gait: 'turn', 'swim' or 'turn-then-swim', or a continuous function that takes one time in seconds
            and returns the bends of head and tail in degrees. Both are positive in a C to the left.
        density_ratio: The body's density over the fluid's: 0 is massless, and 1 neutrally buoyant.
        semi_axes: A link's semi-axes along the body, across it and in depth. The default is (1, 0.2, 1).
        size: Instead of `semi_axes`, the whole body's length, width and depth, in any one unit.
        amplitude_deg: The radius A of a named gait's circle in shape space. The default is 60.
        cycles: How often a named gait repeats. The default is one turn, three swimming cycles, or two
            swimming cycles after the turn.
        duration_s: The time simulated, from 0. A named gait is stretched to fill it, which changes no angle
            or distance. The default is a second for each period, or one second for a function.
        side: 'right' mirrors the gait.
        samples: The rows of the `motion` table. Accuracy does not depend on them.
    """
    body = make_body(semi_axes, size, density_ratio)
    require_choice("The side", side, ("left", "right"))
    if duration_s is not None:
        require_range("The duration", duration_s, 0, above=True)
    if callable(gait):
        if amplitude_deg is not None or cycles is not None:
            raise InputError(
                "amplitude_deg and cycles are for named gaits. A function needs only duration_s."
            )
        name = getattr(gait, "__name__", "function")
        shape, description, periods = _from_function(gait), "a gait given as a function of time", 1.0
    else:
        name = gait
        shape, description, periods = _named(gait, amplitude_deg, cycles, duration_s)
    if samples is None:
        samples = max(_FEWEST_SAMPLES, round(periods * _SAMPLES_PER_PERIOD) + 1)
    require_range("The number of samples", samples, 2, _MOST_SAMPLES)

    sign = 1 if side == "left" else -1
    times = np.linspace(0, duration_s or periods, int(samples))
    motion, totals = motion_tables(body, lambda at: sign * shape(at), times)
    arguments = {
        "gait": name,
        "density_ratio": density_ratio,
        "semi_axes": (1, body.across, body.deep),
        "amplitude_deg": amplitude_deg,
        "cycles": cycles,
        "duration_s": duration_s,
        "side": side,
        "samples": samples,
    }
    return GaitResult(
        run=Run(arguments),
        verdict=gait_verdict(totals),
        notes=[*_swing_notes(motion), *collision_notes(motion)],
        motion=motion,
        totals=totals,
        body=body,
        description=description + ("" if side == "left" else ", mirrored"),
    )


def _swing_notes(motion: pd.DataFrame) -> list[str]:
    ends = motion.iloc[[0, -1]]
    bends = np.radians(ends[["head_bend_deg", "tail_bend_deg"]].to_numpy().T)
    snout, _, _, tip = midline(bends, np.zeros(2), np.zeros(2, dtype=complex)).T
    swing = np.diff(np.angle(snout - tip, deg=True))[0]
    if abs(swing) < 1:
        return []
    return [
        "The rotation is that of the middle link, and the gait ends in another shape than it began. The line "
        f"from tail to snout has turned {ends['rotation_deg'].iloc[-1] + swing:z.1f}°."
    ]


def _named(
    name: str, amplitude_deg: float | None, cycles: float | None, duration_s: float | None
) -> tuple[Gait, str, float]:
    """The gait, its description, and how many periods it lasts."""
    require_choice("The gait", name, GAITS)
    named = GAITS[name]
    amplitude_deg = 60 if amplitude_deg is None else amplitude_deg
    cycles = named.usual_cycles if cycles is None else cycles
    require_range("The amplitude", amplitude_deg, 0, 180, above=True)
    require_range("The number of cycles", cycles, 0, _MOST_CYCLES, above=True)
    periods, amplitude = named.lead_in + cycles, math.radians(amplitude_deg)
    frequency = periods / (duration_s or periods)
    description = (
        f"{named.description} (their SI Eq. 59, amplitude {amplitude_deg:g}°, "
        f"{cycles:g} cycle{'' if cycles == 1 else 's'})"
    )
    return lambda at: amplitude * named.shape(frequency * at), description, periods


def _from_function(function: GaitFunction) -> Gait:
    """The function is given one time at once, so that it may use `if` and the `math` module."""

    def bends_at(time: float) -> Sequence[float]:
        answer = function(time)
        try:
            head, tail = map(float, answer)
        except (TypeError, ValueError):
            head = tail = math.nan
        if not (abs(head) <= _MOST_BEND_DEG and abs(tail) <= _MOST_BEND_DEG):
            raise InputError(
                f"At {time:.6g} s the gait returned {answer!r}. It must return two numbers: the bends of "
                f"head and tail, in degrees within ±{_MOST_BEND_DEG}."
            )
        return head, tail

    def gait(times: Floats) -> Floats:
        bends: Floats = np.radians([bends_at(time) for time in times.ravel().tolist()])
        return bends.T.reshape(2, *times.shape)

    return gait
