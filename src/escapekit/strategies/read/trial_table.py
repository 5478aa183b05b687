"""Trials together with the table they came from, whose other columns give groups, clusters and covariates."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from escapekit.core.arrays import Floats, Ints
from escapekit.core.errors import InputError, counted, listing
from escapekit.strategies.trials import FEWEST_TRIALS, POOLED, SPEEDS, Group, Trials, clusters_span_groups
from escapekit.tables.table import Labels, Table

_MOST_GROUPS = 200
_FEW_CLUSTERS = 8
_TRUTHS = {"true": 1.0, "false": 0.0}
_NUMBER = re.compile(r"[-−–+]?[\d.,]+(e[-+]?\d+)? ?[°º˚]?")


@dataclass(frozen=True, eq=False, repr=False)
class TrialTable:
    """Escapes that have been read and checked. `table` shows them as they were understood."""

    cells: Table
    trials: Trials
    animal_column: str | None
    turn_definition: str
    notes: Sequence[str]
    """The rows that were dropped, and doubts about the conventions."""
    options: Mapping[str, object]

    def __len__(self) -> int:
        return len(self.trials)

    def __repr__(self) -> str:
        return f"<TrialTable: {counted(len(self), 'escape')} from {self.cells.name}>"

    @property
    def table(self) -> pd.DataFrame:
        """The angles in degrees, positive to the left, by the row of the source that they came from."""
        return self.trials.as_table().set_axis(pd.Index(self.cells.rows, name="row"))

    def needing(self, labels: Sequence[str], covariates: Sequence[str]) -> "TrialTable":
        """Only the trials that have these labels and covariates, with the covariates read."""
        read = {name: self._covariate(name) for name in covariates}
        complete, dropped = self.cells.without_blanks([*map(self.cells.labels, labels), *read.values()])
        require_enough(int(complete.sum()), self.cells.name, dropped)
        known = {name: values.to_numpy() for name, values in self.trials.covariates.items()}
        trials = replace(self.trials, covariates=pd.DataFrame(known | read)).take(np.flatnonzero(complete))
        return replace(self, cells=self.cells.select(complete), trials=trials, notes=[*self.notes, *dropped])

    def groups(self, by: Sequence[str], cluster: str | None) -> tuple[list[Group], list[str]]:
        """The pooled data, then each combination of the `by` columns that is large enough; and notes."""
        everyone, clusters = np.arange(len(self)), self._clusters(cluster)
        parts = {POOLED: everyone}
        if by:
            labels = pd.DataFrame(
                {place: self.cells.labels(column) for place, column in enumerate(by)}, dtype=object
            )
            found = labels.groupby(list(labels.columns), sort=False).indices
            for key in sorted(found, key=_natural_order):
                name = " / ".join(key) if isinstance(key, tuple) else str(key)
                parts[f"{name} ({', '.join(by)})" if name in parts else name] = np.asarray(
                    found[key], dtype=np.int64
                )
        small = [
            f"{name} ({len(members)})" for name, members in parts.items() if len(members) < FEWEST_TRIALS
        ]
        parts = {name: members for name, members in parts.items() if len(members) >= FEWEST_TRIALS}
        if len(parts) > _MOST_GROUPS + 1:
            raise InputError(
                f"{listing(by)} makes {len(parts) - 1:,} groups, and the limit is {_MOST_GROUPS}. Choose a "
                "coarser column."
            )
        notes = (
            [
                f"Skipped as having fewer than {FEWEST_TRIALS} trials: {listing(small, 20)}. They still "
                f"count in '{POOLED}'."
            ]
            if small
            else []
        )
        counts = {name: len(np.unique(clusters[members])) for name, members in parts.items()}
        if few := [f"{name} ({count})" for name, count in counts.items() if 1 < count < _FEW_CLUSTERS]:
            notes.append(
                f"Intervals and shares of wins are rough with so few values of '{cluster}': {listing(few)}."
            )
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

    def _clusters(self, column: str | None) -> Ints:
        """A trial without a label is a cluster of its own."""
        alone = np.arange(len(self))
        if column is None:
            return alone
        codes, names = self.cells.coded_labels(column)
        return np.where(np.array(names, dtype=object)[codes] == "", len(names) + alone, codes)

    def _covariate(self, name: str) -> Floats | Labels:
        if name in self.trials.covariates:
            return self.trials.covariates[name].to_numpy(dtype=float)
        if name in SPEEDS:
            raise InputError(
                f"{self.cells.name} has no column '{name}'. Point to the speed and state its unit, as with "
                f"--column {name.removesuffix('_m_s')}_cm_s=NAME."
            )
        labels = self.cells.labels(name)
        words = [label.casefold() for label in labels]
        if set(words) <= {*_TRUTHS, "", "na"}:
            return np.array([_TRUTHS.get(word, np.nan) for word in words])
        numeric = [bool(_NUMBER.fullmatch(word)) for word in words if word not in ("", "na", "nan")]
        return self.cells.numbers(name) if 2 * sum(numeric) >= len(numeric) else labels


def require_enough(count: int, name: str, notes: Sequence[str] = ()) -> None:
    if count < FEWEST_TRIALS:
        raise InputError(
            " ".join(
                [
                    f"{name} has {counted(count, 'usable trial')}, and at least {FEWEST_TRIALS} are needed.",
                    *notes,
                ]
            )
        )


def _natural_order(key: object) -> list[tuple[bool, float, str]]:
    """Numbers by their value, before words."""
    numeric = re.compile(r"-?\d+(\.\d+)?")
    return [
        (False, float(word), word) if numeric.fullmatch(word) else (True, 0.0, word)
        for word in map(str, key if isinstance(key, tuple) else [key])
    ]
