"""The groups and clusters that a trial table's other columns give."""

import re
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from escapekit.core.arrays import Ints
from escapekit.core.errors import InputError, listing
from escapekit.reporting.words import units_of
from escapekit.strategies.trials import FEWEST_TRIALS, POOLED, Group, clusters_span_groups
from escapekit.tables.table import NA_AS_A_GROUP, Table

_MOST_GROUPS = 200
_FEW_CLUSTERS = 8


def groups_of(cells: Table, by: Sequence[str], cluster: str | None) -> tuple[list[Group], list[str]]:
    """The pooled data, then each combination of the `by` columns that is large enough; and notes."""
    parts, notes = _large_enough(_members(cells, by), by)
    if any("NA" in name.split(" / ") for name in parts):
        notes.append(NA_AS_A_GROUP)
    clusters = _clusters(cells, cluster)
    counts = {name: len(pd.unique(clusters[members])) for name, members in parts.items()}
    if few := [f"{name} ({count})" for name, count in counts.items() if 1 < count < _FEW_CLUSTERS]:
        units = units_of(cluster or "animal")
        notes.append(f"Intervals and shares of wins are rough with so few {units}: {listing(few)}.")
    # Every resample of one cluster would be the data themselves.
    if lone := [name for name, count in counts.items() if count == 1]:
        notes.append(
            f"With one value of '{cluster}' only, single trials are resampled, and the intervals hold "
            f"for it alone: {listing(lone)}."
        )
    groups = [
        Group(name, members, members if name in lone else clusters[members])
        for name, members in parts.items()
    ]
    if clusters_span_groups(groups):
        notes.append(
            f"A value of '{cluster}' that is found in several groups is taken to be one individual, "
            "tested in each. If every group counts from 1, give each individual a name of its own."
        )
    return groups, notes


def _members(cells: Table, by: Sequence[str]) -> dict[str, Ints]:
    """The trials of the pooled data and of each group, by its name."""
    parts = {POOLED: np.arange(len(cells))}
    if not by:
        return parts
    labels = pd.DataFrame({index: cells.labels(column) for index, column in enumerate(by)}, dtype=object)
    found = labels.groupby(list(labels.columns), sort=False).indices
    for key in sorted(found, key=_natural_order):
        name = " / ".join(key) if isinstance(key, tuple) else str(key)
        # A user's group may itself be called 'all'.
        parts[f"{name} ({', '.join(by)})" if name in parts else name] = np.asarray(found[key], dtype=np.int64)
    return parts


def _large_enough(parts: Mapping[str, Ints], by: Sequence[str]) -> tuple[dict[str, Ints], list[str]]:
    """The groups that can be fitted, and a note on the others."""
    large = {name: members for name, members in parts.items() if len(members) >= FEWEST_TRIALS}
    if len(large) > _MOST_GROUPS + 1:
        raise InputError(
            f"{listing(by)} makes {len(large) - 1:,} groups, and the limit is {_MOST_GROUPS}. Choose a "
            "coarser column."
        )
    small = [f"{name} ({len(members)})" for name, members in parts.items() if name not in large]
    note = (
        f"Skipped as having fewer than {FEWEST_TRIALS} trials: {listing(small, 20)}. They still "
        f"count in '{POOLED}'."
    )
    return large, [note] if small else []


def _clusters(cells: Table, column: str | None) -> Ints:
    """Clusters are numbered in the order of their first trials. An unlabelled trial is its own."""
    alone = np.arange(len(cells))
    if column is None:
        return alone
    codes, names = cells.coded_labels(column)
    return np.where(np.array(names, dtype=object)[codes] == "", len(names) + alone, codes)


def _natural_order(key: object) -> list[tuple[bool, float, str]]:
    """Numbers by their value, before words."""
    numeric = re.compile(r"-?\d+(\.\d+)?")
    return [
        (False, float(word), word) if numeric.fullmatch(word) else (True, 0.0, word)
        for word in map(str, key if isinstance(key, tuple) else [key])
    ]
