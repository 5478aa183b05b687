"""An escape as a row of the table, and as a sketch for the report."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from escapekit.core.angles import wrap
from escapekit.escapes.animal import Animal
from escapekit.escapes.escape import Escape
from escapekit.escapes.geometry import relative_direction
from escapekit.escapes.sketch import Sketch, sketch_of
from escapekit.escapes.threat import Threat
from escapekit.tracks.body import at_the_edge
from escapekit.tracks.motion import velocity_before
from escapekit.tracks.tracks import Tracks


@dataclass(frozen=True, eq=False)
class Measured:
    cells: dict[str, Any]
    slip_deg: float
    coarse: bool
    flags: list[str]
    sketch: Sketch


def measured(
    animal: Animal, escape: Escape, threat: Threat | None, tracks: Tracks, stimulus_s: float, given: bool
) -> Measured:
    burst, fps, unit = escape.burst, animal.fps, "m" if tracks.scaled else "px"
    onset_s = (tracks.first_frame + burst.onset) / fps
    first, second = (escape.stages.first, escape.stages.second) if escape.stages else (None, None)
    latency = onset_s - stimulus_s
    cells = {
        "onset_s": onset_s,
        "end_s": onset_s + (burst.end - burst.onset) / fps if burst.finished else math.nan,
        # A detected onset is the last frame at rest, which may be the one just before the stimulus.
        "latency_s": latency if given else max(latency, 0),
        **{f"turn_{name}_deg": math.degrees(turn) for name, turn in escape.turns.items()},
        "stage1_s": first / fps if first else math.nan,
        "stage2_s": (second - first) / fps if first and second and second > first else math.nan,
        "stages_from": "" if escape.stages is None else "bend" if escape.stages_of_bend else "heading",
        "largest_bend_deg": math.degrees(escape.largest_bend),
        f"prey_speed_{unit}_s": escape.speed,
        f"peak_speed_{unit}_s": escape.peak_speed,
        "peak_speed_bl_s": escape.peak_speed / animal.length if animal.length else math.nan,
        f"travelled_{unit}": escape.path_length,
        f"body_length_{unit}": animal.length,
        "heading_before_deg": math.degrees(wrap(escape.heading_before)),
        "travel_direction_deg": math.degrees(escape.travel_direction),
        "onset_source": "given" if given else "detected",
    }
    offset = velocity = np.full(2, np.nan)
    if threat is not None:
        offset = threat.path[burst.onset] - animal.centre[burst.onset]
        velocity = velocity_before(threat.path, burst.onset, threat.noise, fps)
        angles = np.degrees(relative_direction(np.array([offset, velocity]), np.array(escape.heading_before)))
        cells |= {"bearing_deg": angles[0], "threat_heading_deg": angles[1]}
        cells |= {f"distance_{unit}": math.hypot(*offset), f"threat_speed_{unit}_s": math.hypot(*velocity)}
    flags = _flags(animal, escape)
    if threat is not None and np.isnan(offset).any():
        flags.append("the threat's place at the onset is unknown")
    return Measured(
        cells, math.degrees(escape.slip), escape.coarse, flags, sketch_of(animal, escape, offset, velocity)
    )


def _flags(animal: Animal, escape: Escape) -> list[str]:
    burst, flags = escape.burst, []
    if math.isnan(escape.heading_before):
        still = animal.heading is None
        flags.append(
            "no heading before the onset: " + ("a still centroid has none" if still else "not tracked")
        )
    # The last frames of a clip cannot be bridged, and an animal missing only from them was not lost.
    centre = animal.centre[:-2][burst.onset : burst.end + (1 if burst.finished else 3)]
    if (lost := np.flatnonzero(np.isnan(centre[:, 0]))).size:
        last = burst.onset + max(0, int(lost[0]) - 1)
        how = (
            "left the image"
            if at_the_edge(animal.points[last], animal.length)
            else "left the image or was lost"
        )
        flags.append(f"{how} {1e3 * (last - burst.onset) / animal.fps:,.0f} ms after the onset")
    if animal.jumps[burst.onset + 1 : burst.end + 1].any():
        flags.append("the tracks jump during the escape")
    if escape.coarse:
        flags.append("too few frames to time the stages")
    return flags
