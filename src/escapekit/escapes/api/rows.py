"""An escape as a row of the table, with what is kept of it for the figures."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from escapekit.core.angles import wrapped
from escapekit.escapes import trial
from escapekit.escapes.animal import Animal
from escapekit.escapes.encounter import Encounter, angular_size, encounter_of
from escapekit.escapes.escape import Escape
from escapekit.escapes.geometry import elevation, relative_direction
from escapekit.escapes.sketch import Sketch, sketch_of
from escapekit.escapes.stages import PRELIMINARY_BEND
from escapekit.escapes.threat import Threat
from escapekit.escapes.traces import Trace, trace_of
from escapekit.escapes.turns import OBSTACLES
from escapekit.escapes.zones import Zone, nearest
from escapekit.tracks.read.clip_tables import Plan
from escapekit.tracks.tracks import Tracks


@dataclass(frozen=True, kw_only=True, eq=False)
class Setting:
    """What surrounds one trial."""

    tracks: Tracks
    plan: Plan
    stimulus: float | None
    """As a row of the tracks."""
    threat: Threat | None
    zones: Sequence[Zone]

    @property
    def unit(self) -> str:
        return "m" if self.tracks.scaled else "px"

    def seconds(self, row: float) -> float:
        """A row of the tracks on the clip's clock."""
        return (self.tracks.first_frame + row) / self.tracks.rate


@dataclass(frozen=True, kw_only=True, eq=False)
class Measured:
    """All that outlives the tracks of an escape."""

    cells: dict[str, Any]
    flags: list[str]
    of_stages_only: str
    """The one of the flags that does not matter if the turn is the direction of travel, or ''."""
    slip_deg: float
    without_stages: str
    """Why stage 2 does not suit this animal or film, or ''."""
    sketch: Sketch
    trace: Trace


def measured(animal: Animal, escape: Escape, setting: Setting, given: bool) -> Measured:
    """The row of an escape whose onset was detected, or `given` by the user."""
    encounter = None if setting.threat is None else encounter_of(animal, escape, setting.threat)
    cells = _timing(escape, setting) | _movement(animal, escape, setting.unit)
    cells["onset_source"] = "given" if given else "detected"
    flags = list(escape.doubts)
    # An onset between frames may be up to a frame before its stimulus.
    if given and setting.stimulus is not None and escape.burst.start < setting.stimulus - 1:
        flags.append("the given onset is before the stimulus")
    if encounter is not None:
        cells |= _threat(encounter, escape, setting)
        if np.isnan(encounter.offset).any():
            flags.append("the threat's position at the onset is unknown")
    cells |= _loom(setting, cells["onset_s"]) | _zones(animal, escape, setting)
    turning = escape.turning
    # Without a bend, only a large swing of the heading and a swing back show that it is a C-start.
    swings_back = escape.durations[1] > 0 and abs(escape.turns["stage1"]) > PRELIMINARY_BEND
    without_stages = "" if turning.obstacle == "unseen" else turning.obstacle
    return Measured(
        cells=cells,
        flags=flags,
        of_stages_only=OBSTACLES[turning.obstacle] if escape.travel_is_sure else "",
        slip_deg=math.degrees(escape.slip),
        without_stages=without_stages or ("" if turning.bends or swings_back else "stiff"),
        sketch=sketch_of(animal, escape),
        trace=trace_of(animal, escape),
    )


def _timing(escape: Escape, setting: Setting) -> dict[str, Any]:
    burst = escape.burst
    fps = setting.tracks.rate
    latency, low, high = trial.latency(burst, setting.stimulus, fps)
    return {
        "onset_s": setting.seconds(burst.start),
        "onset_uncertainty_s": burst.uncertainty / fps,
        "end_s": setting.seconds(burst.end) if burst.finished else math.nan,
        "latency_s": latency,
        "latency_low_s": low,
        "latency_high_s": high,
        "stage1_s": escape.durations[0],
        "stage2_s": escape.durations[1],
    }


def _movement(animal: Animal, escape: Escape, unit: str) -> dict[str, Any]:
    turning = escape.turning
    cells = {
        **{f"turn_{name}_deg": math.degrees(turn) for name, turn in escape.turns.items()},
        "stages_from": "" if turning.stages is None else "bend" if turning.of_bend else "heading",
        "largest_bend_deg": math.degrees(turning.largest_bend),
        f"prey_speed_{unit}_s": escape.speed,
        f"peak_speed_{unit}_s": escape.peak_speed,
        "peak_speed_bl_s": escape.peak_speed / animal.length if animal.length else math.nan,
        "peak_turn_rate_deg_s": math.degrees(escape.peak_turn_rate),
        f"turning_radius_{unit}": escape.turning_radius,
        f"peak_acceleration_{unit}_s2": escape.peak_acceleration,
        f"travelled_{unit}": escape.path_length,
        f"body_length_{unit}": animal.length,
        "heading_before_deg": math.degrees(wrapped(escape.heading_before)),
        "travel_direction_deg": math.degrees(escape.travel_direction),
        "not_measured": "; ".join(escape.omissions),
    }
    if animal.centre.shape[1] == 3:
        cells["travel_elevation_deg"] = math.degrees(escape.travel_elevation)
    return cells


def _threat(encounter: Encounter, escape: Escape, setting: Setting) -> dict[str, Any]:
    vectors = np.array([encounter.offset[:2], encounter.velocity[:2]])
    bearing, heading = np.degrees(relative_direction(vectors, np.array(escape.heading_before)))
    distance = math.hypot(*encounter.offset)
    cells = {
        "bearing_deg": bearing,
        "threat_heading_deg": heading,
        f"distance_{setting.unit}": distance,
        f"threat_speed_{setting.unit}_s": math.hypot(*encounter.velocity),
    }
    if len(encounter.offset) == 3:
        cells["threat_elevation_deg"] = math.degrees(elevation(encounter.offset))
    if setting.plan.threat_size_mm:
        setting.tracks.require_scale("the threat's angular size")
        size, rate = angular_size(setting.plan.threat_size_mm / 2e3, distance, encounter.closing_speed)
        cells |= {"size_deg": math.degrees(size), "size_rate_deg_s": math.degrees(rate)}
    return cells


def _loom(setting: Setting, onset_s: float) -> dict[str, Any]:
    plan = setting.plan
    cells = {"l_over_v_s": plan.l_over_v_s} if plan.l_over_v_s else {}
    if plan.collision is not None:
        cells["time_to_collision_s"] = left = plan.collision.seconds(setting.tracks.rate) - onset_s
        if plan.l_over_v_s:
            size, rate = angular_size(plan.l_over_v_s, left, 1)
            cells |= {"size_deg": math.degrees(size), "size_rate_deg_s": math.degrees(rate)}
    return cells


def _zones(animal: Animal, escape: Escape, setting: Setting) -> dict[str, Any]:
    position = animal.centre[escape.burst.onset]
    cells = {}
    if shelters := [zone for zone in setting.zones if zone.is_shelter]:
        shelter, cells[f"shelter_distance_{setting.unit}"] = nearest(shelters, position)
        towards = float(np.angle(shelter.middle - complex(*position[:2])))
        cells["shelter_bearing_deg"] = math.degrees(wrapped(towards - escape.heading_before))
        cells["travel_from_shelter_deg"] = math.degrees(wrapped(escape.travel_direction - towards))
    if walls := [zone for zone in setting.zones if not zone.is_shelter]:
        cells[f"wall_distance_{setting.unit}"] = nearest(walls, position)[1]
    return cells
