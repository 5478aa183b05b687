"""The tables of a batch: its escapes, every animal's status, and the summary by group."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from escapekit.core.errors import InputError, require_choice
from escapekit.escapes.api.clip_escapes import Analysed
from escapekit.escapes.api.escape_rows import Measured
from escapekit.escapes.escape import Definition
from escapekit.inference.intervals import wilson
from escapekit.tables.table import column_key

_ESCAPE_COLUMNS = (
    *("onset_s", "end_s", "latency_s", "bearing_deg", "threat_heading_deg", "turn_deg", "turn_definition"),
    *("turn_stage1_deg", "turn_stage2_deg", "turn_travel_deg", "distance_m", "distance_px"),
    *("threat_speed_m_s", "threat_speed_px_s", "prey_speed_m_s", "prey_speed_px_s", "peak_speed_m_s"),
    *("peak_speed_px_s", "peak_speed_bl_s", "travelled_m", "travelled_px", "body_length_m", "body_length_px"),
    *(
        "stage1_s",
        "stage2_s",
        "stages_from",
        "largest_bend_deg",
        "heading_before_deg",
        "travel_direction_deg",
    ),
    *("onset_source", "flags"),
)
_OWN_COLUMNS = {*_ESCAPE_COLUMNS, "status", "reason", "format", "units_per_mm", "no_response"}
_OPTIONAL = re.compile(r"bearing|threat|_(?:m|px)(?:_s)?$")
_THREAT_MOTION = ["threat_heading_deg", "threat_speed_m_s", "threat_speed_px_s"]
_MEDIANS = ("latency_s", "distance_m", "distance_px", "travelled_m", "travelled_px")
_SIDEWAYS_DEG, _BACKWARDS_DEG = 60, 120


def default_turn(escapes: Sequence[Measured]) -> tuple[Definition, list[str]]:
    """Stage 2, unless stages cannot be seen or the animals do not flee the way that they face."""
    slips = np.abs([escape.slip_deg for escape in escapes])
    bodiless = sum(np.isnan(e.cells["turn_stage2_deg"]) and not e.cells["stages_from"] for e in escapes)
    if 2 * bodiless > len(escapes):
        return "travel", ["Stages need a body's heading, so turn_deg is the direction of travel."]
    if 2 * sum(escape.coarse for escape in escapes) > len(escapes):
        return "travel", ["The frame rate is too low for the stages, so turn_deg is the direction of travel."]
    if 3 * np.count_nonzero(slips > _SIDEWAYS_DEG) > len(escapes):
        return "travel", ["Many animals fled sideways or backwards, so turn_deg is the direction of travel."]
    return "stage2", []


def refuse_a_wrong_head(clips: Sequence[Analysed]) -> None:
    slips = [
        e.slip_deg for clip in clips if clip.head_assumed for trial in clip.trials for e in trial.escapes
    ]
    if 2 * np.count_nonzero(np.abs(slips) > _BACKWARDS_DEG) > len(slips):
        raise InputError(
            "If the first keypoint is the head, most animals fled tail first. "
            "Name the keypoints from snout to tail with --midline, or a stiff body's with --head and --tail."
        )


def tabulate(
    names: Sequence[str], clips: Sequence[Analysed], turn: Definition
) -> tuple[pd.DataFrame, pd.DataFrame, list[str]]:
    """escapes.csv, clips.csv, and the columns of the manifest's conditions."""
    stated = dict.fromkeys(name for clip in clips for trial in clip.trials for name in trial.plan.conditions)
    conditions = {name: f"{name}_manifest" if column_key(name) in _OWN_COLUMNS else name for name in stated}
    escapes: list[dict[str, Any]] = []
    statuses: list[dict[str, Any]] = []
    for name, clip in zip(names, clips, strict=True):
        for trial in clip.trials:
            animal = trial.plan.animal or ":".join(filter(None, [name, trial.individual]))
            # A lone animal has no name in its tracks, but may have one in the manifest.
            who = {"file": name, "individual": trial.individual or trial.plan.individual, "animal": animal}
            who |= {column: trial.plan.conditions.get(own, "") for own, column in conditions.items()}
            rows = [_escape_row(escape, turn) for escape in trial.escapes]
            escapes += [who | row for row in rows]
            first = rows[0] if rows else {}
            statuses.append(
                who
                | {
                    "status": trial.status,
                    "reason": "; ".join(filter(None, [first.get("flags"), trial.reason])),
                }
                | {"stimulus_s": trial.stimulus_s, "onset_s": first.get("onset_s", np.nan)}
                | {"no_response": "", "exclude": ""}
                | {column: first[column] for column in _MEDIANS if column in first}
                | clip.description
            )
    leading = ["file", "individual", "animal", *conditions.values()]
    # Columns of lengths and of the threat depend on the clips. The others are there even with no escape.
    present = {name for name in _ESCAPE_COLUMNS if not _OPTIONAL.search(name)}.union(*escapes)
    table = pd.DataFrame(escapes, columns=[*leading, *(name for name in _ESCAPE_COLUMNS if name in present)])
    still = [name for name in _THREAT_MOTION if name in table and table[name].isna().all()]
    return table.drop(columns=still), _in_order(pd.DataFrame(statuses)), list(conditions.values())


def group_labels(clips: pd.DataFrame, by: Sequence[str], conditions: Sequence[str]) -> list[str]:
    """Each trial's group, or nothing if there are no groups."""
    spelt = {column_key(name): name for name in (*conditions, "animal", "individual", "file")}
    columns = [spelt.get(column_key(name), name) for name in by]
    for name in columns:
        require_choice("The column to group by", name, spelt.values())
    return [
        ", ".join(cell or "(blank)" for cell in row)
        for row in zip(*(clips[name] for name in columns), strict=True)
    ]


def summarise(clips: pd.DataFrame, labels: Sequence[str]) -> pd.DataFrame:
    """Response rates among the animals that could be seen to respond or not, and medians of their escapes."""
    groups = [("all", clips), *(clips.groupby(np.array(labels), sort=False) if labels else ())]
    return pd.DataFrame([{"group": label, **_summary_row(group)} for label, group in groups])


def _escape_row(escape: Measured, turn: Definition) -> dict[str, Any]:
    turn_deg, flags = escape.cells[f"turn_{turn}_deg"], escape.flags
    if np.isnan(turn_deg) and not np.isnan(escape.cells["heading_before_deg"]):
        flags = [*flags, f"the turn ({turn}) could not be measured"]
    return escape.cells | {"turn_deg": turn_deg, "turn_definition": turn, "flags": "; ".join(flags)}


def _in_order(clips: pd.DataFrame) -> pd.DataFrame:
    last = [name for name in (*_MEDIANS, "format", "fps", "units_per_mm") if name in clips]
    return clips[[*(name for name in clips if name not in last), *last]]


def _summary_row(clips: pd.DataFrame) -> dict[str, float]:
    escaped = int((clips["status"] == "escaped").sum())
    scored = escaped + int((clips["status"] == "no response").sum())
    row: dict[str, float] = {"trials": len(clips), "scored": scored, "escaped": escaped}
    row |= zip(("response_rate", "rate_low", "rate_high"), wilson(escaped, scored).tolist(), strict=True)
    for column in _MEDIANS:
        if column in clips:
            row[f"median_{column}"] = clips[column].dropna().median()
    return row
