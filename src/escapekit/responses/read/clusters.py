"""Which trials are alike: those of one animal, tank or clutch."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from escapekit.core.arrays import Ints
from escapekit.core.errors import InputError
from escapekit.responses.experiment import constant_within
from escapekit.responses.read.columns import categories, named
from escapekit.tables.animals import animal_column
from escapekit.tables.table import Table

HOUSING = re.compile(
    r"(home_|rearing_)?(tank|aquarium|clutch|cage|litter|nest|brood|family|dish|plate|vial|pond|mesocosm|"
    r"enclosure|colony|shoal|batch)(_?(id|no|nr|number))?"
)
"""What an animal belongs to for the whole experiment."""
_INBORN = re.compile(r"genotype|strain|sex|species|line|population|morph")


@dataclass
class ClusterColumns:
    """The labels of each factor. No label stands for two animals."""

    labels: dict[str, pd.Categorical] = field(default_factory=dict)
    animal: str | None = None
    notes: list[str] = field(default_factory=list)


def read_clusters(
    table: Table, given: Sequence[str], by: str | None, groups: pd.Categorical | None
) -> ClusterColumns:
    """The user's factors, the evident animals, and tanks that each hold only one group."""
    if [name.casefold() for name in given] == ["none"] and "none" not in table:
        return ClusterColumns()
    names = [table.spelling(name) for name in given]
    try:
        animal, notes = animal_column(table)
    except InputError:
        if not names:
            raise
        animal, notes = None, []
    found = ClusterColumns(notes=[] if animal in names or (names and not animal) else notes)
    parts = [] if by is None else [by] if by in table else by.split(", ")
    treatments = {part: categories(table, [part]) for part in parts}
    # Naming the animals as `cluster` says that they are the unit.
    assigned = [] if animal in names else list(treatments.values())
    for column in table.columns:
        if named(HOUSING, column) and column not in (*names, *parts, animal):
            names += _unnamed_housing(table, column, assigned, found.notes)
    if animal == by:
        animal = None
        found.notes = [note for note in found.notes if note not in notes]
    for name in dict.fromkeys([*names, *filter(None, [animal])]):
        if name == by:
            raise InputError(
                f"'{name}' cannot be both `by` and `cluster`. Give the tank or animal as `cluster`."
            )
        found.labels[name] = categories(table, [name])
    others = [name for name in found.labels if not named(HOUSING, name)]
    found.animal = animal or max(others, key=lambda name: len(found.labels[name].categories), default=None)
    if found.animal:
        homes = {name: labels for name, labels in found.labels.items() if named(HOUSING, name)}
        inborn = {name: labels for name, labels in treatments.items() if named(_INBORN, name)}
        _separate_namesakes(found, homes | inborn)
    for name, labels in found.labels.items():
        if groups is not None and _share_within_one(labels, groups) < 0.5:
            found.notes.append(
                f"The same labels of '{name}' occur in several groups, so the groups were compared within "
                "them. If the labels only start again in each group, make them unique."
            )
            break
    return found


def _unnamed_housing(
    table: Table, column: str, treatments: list[pd.Categorical], notes: list[str]
) -> list[str]:
    """The column, if the groups were assigned by it. Otherwise the user only gets a hint."""
    labels = categories(table, [column])
    if not 1 < len(labels.categories) < len(table):
        return []
    if any(_share_within_one(labels, groups) == 1 for groups in treatments):
        notes.append(
            f"Each '{column}' holds only one treatment, so it is the unit. Its animals are not "
            "counted as independent. If that is wrong, set `cluster`."
        )
        return [column]
    notes.append(f"The column '{column}' was not used. If its animals are alike, give `cluster={column!r}`.")
    return []


def _separate_namesakes(found: ClusterColumns, fixed: dict[str, pd.Categorical]) -> None:
    """Fish 1 of one tank or genotype is not fish 1 of another."""
    animal = str(found.animal)
    for name, homes in fixed.items():
        labels = found.labels[animal]
        if name != animal and _share_within_one(labels, homes) < 1:
            joined = pd.Series(homes).astype(object) + ": " + pd.Series(labels).astype(object)
            found.labels[animal] = pd.Categorical(joined)
            found.notes.append(
                f"A label of '{animal}' was taken to name a different animal in each '{name}'."
            )


def _share_within_one(inner: pd.Categorical, outer: pd.Categorical) -> float:
    """The share of the inner labels that occur with only one outer label."""
    known = (inner.codes >= 0) & (outer.codes >= 0)
    levels: Ints = np.unique(inner.codes[known], return_inverse=True)[1]
    return float(constant_within(outer.codes[known].astype(float), levels).mean()) if known.any() else 1.0
