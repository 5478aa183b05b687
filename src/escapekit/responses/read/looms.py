"""A table of looms, and of when the animals responded to them."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from escapekit.core.arrays import Floats
from escapekit.core.errors import InputError, counted, listing
from escapekit.core.options import one_or_many
from escapekit.responses.experiment import POOLED, outermost_of
from escapekit.responses.looming import FEWEST_RESPONSES
from escapekit.responses.options import LoomingOptions
from escapekit.responses.read import columns
from escapekit.responses.read.clusters import read_clusters
from escapekit.responses.read.source import Source, read_source
from escapekit.responses.triggers import Looms, time_at_angle
from escapekit.tables.column_names import named
from escapekit.tables.table import Table

_EXPECTED = (
    "l_over_v_s",
    "l_over_v_ms",
    "time_to_collision_s",
    "time_to_collision_ms",
    "size_deg",
    "responded",
)
# A larger l/v is more likely in milliseconds.
_SLOWEST_S = 8.0


def read_looms(options: LoomingOptions) -> tuple[dict[str, Looms], Source]:
    """Each group's trials, and their source with the notes on how it was read."""
    source = read_source(options.table, _EXPECTED, options.sheet)
    table = source.table
    r = loom_speeds(table)
    u = _times_left(table, r)
    responded, notes = _responded(table, u)
    by = [table.spelling(str(name)) for name in one_or_many(options.by)]
    labels: Any
    labels, group_notes = columns.groups_by(table, by) if by else (pd.Categorical([POOLED] * len(table)), [])
    clusters = read_clusters(
        table,
        one_or_many(options.cluster),
        ", ".join(by) or None,
        labels if by else None,
        [*by, *map(table.spelling, filter(table.__contains__, _EXPECTED))],
    )
    codes = [labels.codes, *(each.codes for each in clusters.labels.values())]
    kept, dropped = table.without_blanks([r, responded, *(np.where(each < 0, np.nan, 0) for each in codes)])
    factorings = [np.unique(each[kept], return_inverse=True)[1] for each in codes[1:]]
    units = factorings[outermost_of(factorings) or 0] if factorings else np.arange(kept.sum())
    r = r[kept]
    u = np.where(responded == 1, u, np.nan)[kept]
    answered = responded[kept] == 1
    groups = {}
    for index, name in enumerate(labels.categories):
        at = labels.codes[kept] == index
        times = u[at][~np.isnan(u[at])]
        if len(times) >= FEWEST_RESPONSES and np.ptp(times) > 0:
            groups[name] = Looms(r[at], u[at], answered[at], units[at], _end(u, bool(answered.all())))
        else:
            notes.append(
                f"The group '{name}' has only {counted(len(times), 'timed response')}, and was left out."
            )
    if not groups:
        raise InputError(
            f"A trigger needs {FEWEST_RESPONSES} responses at different times, in at least one group."
        )
    if all(len(np.unique(looms.units)) < 2 for looms in groups.values()):
        notes.append("Each group has only one animal or tank, so nothing shows how sure the estimates are.")
    return groups, replace(source, notes=[*notes, *group_notes, *clusters.notes, *dropped, *source.notes])


def loom_speeds(table: Table) -> Floats:
    """Each loom's half-size over its speed, in seconds."""
    column, r = _seconds(table, "l_over_v")
    if column is None:
        raise InputError(
            f"{table.name} has no column 'l_over_v_s': the loom's half-size over its speed, in seconds. If "
            "you have the full size, halve it. For tracks, describe the loom in the manifest. Its columns "
            f"are {listing(table.columns, most=15)}."
        )
    table.refuse(column, r <= 0, "is not above zero. Give the half-size over the speed of approach")
    table.refuse(
        column, r > _SLOWEST_S, "is too slow for a loom. If it is in milliseconds, name it l_over_v_ms"
    )
    return r


def _seconds(table: Table, stem: str) -> tuple[str | None, Floats]:
    """The name of the column `stem`_s or `stem`_ms, and its values in seconds. None and NaN without one."""
    for unit, factor in (("s", 1.0), ("ms", 1e-3)):
        if f"{stem}_{unit}" in table:
            return f"{stem}_{unit}", table.numbers(f"{stem}_{unit}") * factor
    return None, np.full(len(table), np.nan)


def _times_left(table: Table, r: Floats) -> Floats:
    """From the time to collision if it is given, and else from the angle."""
    column, u = _seconds(table, "time_to_collision")
    if column is None and "size_deg" not in table:
        raise InputError(
            f"{table.name} needs 'time_to_collision_s' or 'size_deg': the time left, or the loom's full "
            f"angle, at the response. Its columns are {listing(table.columns, most=15)}."
        )
    if column is not None and not np.isnan(u + r).all():
        # The loom would then fill less than a degree at the response.
        if np.nanmedian(u / r) > 150:
            raise InputError(
                f"The times in '{column}' are far too long for these looms. Check both columns' units."
            )
        known = ~np.isnan(u + r)
        if np.mean(u[known] < 0) > 0.75 and np.cov(r[known], u[known], ddof=0)[0, 1] < -0.3 * np.nanvar(r):
            raise InputError(
                f"Most values of '{column}' are negative, and more so for slower looms. It must be positive "
                "before the collision: change its sign."
            )
    if "size_deg" in table and np.isnan(u).any():
        size = np.where(np.isnan(u), table.numbers("size_deg"), np.nan)
        table.refuse("size_deg", (size <= 0) | (size > 180), "is not an angle above 0° and up to 180°")
        if column is None and np.nanmax(size, initial=0) <= np.pi and not np.isnan(size).all():
            raise InputError(
                "No value of 'size_deg' is above 3.14, so they seem to be radians. Give degrees."
            )
        u = np.where(np.isnan(u), time_at_angle(r, np.radians(size)), u)
    return u


def _responded(table: Table, u: Floats) -> tuple[Floats, list[str]]:
    """1, 0 or NaN for each trial, from a yes-or-no column or else from whether it has a time; and notes."""
    for name in sorted(table.columns, key=lambda name: name.casefold() != "responded"):
        if named(columns.RESPONSE, name):
            values, binary, notes = columns.outcome_values(table, name)
            if binary:
                return values, notes
    blanks = int(np.isnan(u).sum())
    note = f"The {counted(blanks, 'trial')} without a time or angle count as no response."
    return 1.0 - np.isnan(u), [note] if blanks else []


def _end(u: Floats, all_responded: bool) -> float:
    """Trials lasted at least until the latest response. Responders alone show only an end at collision."""
    latest = float(np.nanmin(u))
    if all_responded:
        return -1e-9 if latest > -1e-9 else -np.inf
    return latest - 1e-9
