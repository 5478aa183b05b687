"""A small drawing of each escape, as coordinates for SVG. Thousands take less time than one figure."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from escapekit.core.arrays import Complexes
from escapekit.escapes.sketch import Sketch
from escapekit.tracks.report.names import short_name

# In the card's own units. The plan is a square on the left, and the trace fills the box on the right.
_PLAN_MIDDLE = 60 + 60j
_PLAN_SIDE = 104
_TRACE_LEFT = 150
_TRACE_RIGHT = 236
_TRACE_TOP = 10
_TRACE_BOTTOM = 102


def cards(trials: pd.DataFrame, sketches: Sequence[Sketch]) -> list[dict[str, Any]]:
    """The values that the template needs for each escape."""
    rows = trials.to_dict("records")
    return [_plan(sketch) | _trace(sketch) | _words(row) for row, sketch in zip(rows, sketches, strict=True)]


def _plan(sketch: Sketch) -> dict[str, Any]:
    body = np.concatenate([sketch.path, sketch.poses.ravel(), sketch.travel])
    extent = np.fmax.reduce(np.abs(body), initial=1e-12)
    with np.errstate(invalid="ignore"):
        bearing, going = (np.divide(z, abs(z)) for z in (sketch.threat, sketch.threat_velocity))
    threat = extent * (0.9 * bearing + np.array([0, 0.3 * going]))
    xy = np.concatenate([body, threat, [0]]).view(float).reshape(-1, 2)
    low = np.fmin.reduce(xy)
    high = np.fmax.reduce(xy)
    middle = complex(*(low + high) / 2)
    scale = _PLAN_SIDE / max(*(high - low), 1e-12)

    def placed(points: Complexes) -> Complexes:
        return np.asarray(_PLAN_MIDDLE + scale * (points - middle).conj())

    return {
        "path": _line(placed(sketch.path)),
        "poses": [_line(placed(pose)) for pose in sketch.poses],
        "head": _dots(placed(sketch.poses[0, :1])),
        "travel": _line(placed(sketch.travel)),
        "threat": _dots(placed(threat[:1])),
        "threat_going": _line(placed(threat)),
    }


def _trace(sketch: Sketch) -> dict[str, Any]:
    degrees = np.degrees(sketch.turning)
    low = np.fmin.reduce(degrees, initial=-10)
    high = np.fmax.reduce(degrees, initial=10)
    start = sketch.time_s[0]
    stop = max(sketch.time_s[-1], sketch.marks_s[-1], 1e-9)

    def across(seconds: Any) -> Any:
        return _TRACE_LEFT + (seconds - start) / (stop - start) * (_TRACE_RIGHT - _TRACE_LEFT)

    def down(angle: Any) -> Any:
        return _TRACE_BOTTOM + (angle - low) / (high - low) * (_TRACE_TOP - _TRACE_BOTTOM)

    return {
        "trace": _line(across(sketch.time_s) + 1j * down(degrees)),
        "zero": f"M{_TRACE_LEFT} {down(0):.1f}H{_TRACE_RIGHT}",
        "marks": [f"M{x:.1f} {_TRACE_TOP}V{_TRACE_BOTTOM}" for x in across(sketch.marks_s)],
        "high": _angle(high),
        "low": _angle(low),
        "stop": f"{1e3 * stop:,.0f} ms",
    }


def _words(row: dict[Any, Any]) -> dict[str, Any]:
    facts = [f"onset {row['onset_s']:.3f} s"]
    for name, column in (("turn", "turn_deg"), ("bearing", "bearing_deg")):
        if pd.notna(row.get(column)):
            facts.append(f"{name} {_angle(row[column])}")
    return {
        "name": f"{short_name(row['file'])} {row['individual']}",
        "facts": ", ".join(facts),
        "flags": row["flags"],
    }


def _angle(degrees: float) -> str:
    return f"{round(degrees)}°".replace("-", "−")


def _line(points: Complexes) -> str:
    """An SVG path, broken at missing points."""
    words = []
    joined = False
    for point in points.tolist():
        if point == point:
            words.append(f"{'L' if joined else 'M'}{point.real:.1f} {point.imag:.1f}")
        joined = point == point
    return "".join(words)


def _dots(points: Complexes) -> str:
    """A line of no length is drawn as its round cap."""
    line = _line(points)
    return line and line + "h0"
