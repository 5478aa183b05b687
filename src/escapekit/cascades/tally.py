"""The charge experiment's tables, gathered chunk by chunk for one condition."""

from typing import Any

import numpy as np
import pandas as pd

from escapekit.cascades.chunks import RUN_COLUMNS, SELECTIONS, WEIGHTED_DEGREE_EDGES, Outcome, add_moments
from escapekit.cascades.proportions import moments, share
from escapekit.cascades.world import Condition
from escapekit.core.arrays import Ints
from escapekit.inference.intervals import wilson


class Tally:
    def __init__(self, condition: Condition) -> None:
        self.condition, self.attempts, self.kept, self.cut_off = condition, 0, 0, 0
        self._rows: list[Ints] = []
        self._sums = {name: np.zeros((2, 6, 0), np.int64) for name in ("response", "exposure")}

    def add(self, outcome: Outcome) -> None:
        self._rows.append(np.column_stack([outcome[name] for name in RUN_COLUMNS]).astype(np.int32))
        self.attempts += len(outcome["kept"])
        self.kept += int(outcome["kept"].sum())
        self.cut_off += int((outcome["steps"] == self.condition.last_step).sum())
        self._sums = {name: add_moments(sums, outcome[name]) for name, sums in self._sums.items()}

    def tables(self) -> dict[str, pd.DataFrame]:
        runs = pd.DataFrame(np.concatenate(self._rows), columns=RUN_COLUMNS)
        selected = dict(zip(SELECTIONS, [runs[runs["kept"] > 0], runs], strict=True))
        edges = WEIGHTED_DEGREE_EDGES
        tables = {
            "runs": [runs.reset_index(names="run")],
            "response_by_density": [self._responses(name, rows) for name, rows in selected.items()],
            "sizes": [_sizes(name, rows["cascade_size"].to_numpy()) for name, rows in selected.items()],
            "response_by_degree": self._by_bin(
                "response", weighted_degree_from_deg=edges[:-1], weighted_degree_to_deg=edges[1:]
            ),
            "exposure_by_degree": self._by_bin("exposure", degree=np.arange(self.condition.agents)),
        }
        return {name: labelled(pd.concat(parts), self.condition) for name, parts in tables.items()}

    def _responses(self, selection: str, rows: pd.DataFrame) -> pd.DataFrame:
        others, certain = self.condition.agents - 1, int(selection == "kept")
        response = share(moments(np.full((len(rows), 1), others), rows[["n_fled"]].to_numpy()))
        # The target of a kept run is in its cascade for certain, and only the rest vary.
        free = max(others - certain, 1)
        joined = share(moments(np.full((len(rows), 1), free), rows[["cascade_size"]].to_numpy() - certain))
        size = [certain + part * (others - certain) for part in joined]
        return pd.DataFrame(
            {
                "selection": selection,
                "runs": len(rows),
                **with_interval("response_probability", *response),
                **with_interval("mean_cascade_size", *size),
                "largest_cascade": pd.array([rows["cascade_size"].max()], dtype="Int64"),
            }
        )

    def _by_bin(self, measure: str, **bins: np.ndarray) -> list[pd.DataFrame]:
        tables = []
        for selection, sums in zip(SELECTIONS, self._sums[measure], strict=True):
            used = np.flatnonzero(sums[1])
            columns = {name: values[used] for name, values in bins.items()}
            estimate = with_interval(f"{measure}_probability", *share(sums[:, used]))
            counts = {"runs": sums[0, used], "bystanders": sums[1, used]}
            tables.append(pd.DataFrame({"selection": selection, **columns, **counts, **estimate}))
        return tables


def labelled(table: pd.DataFrame, condition: Condition) -> pd.DataFrame:
    """The table with its condition in the first columns."""
    labels: dict[str, Any] = {
        "rule": condition.rule.name,
        "agents": condition.agents,
        "density_per_m2": condition.density,
    }
    return table.assign(**labels)[[*labels, *table.columns]]


def with_interval(name: str, value: object, low: object, high: object) -> dict[str, object]:
    return {name: value, f"{name}_low": low, f"{name}_high": high}


def _sizes(selection: str, sizes: Ints) -> pd.DataFrame:
    size, runs = np.unique(sizes, return_counts=True)
    at_least = runs[::-1].cumsum()[::-1]
    estimate = with_interval("share_at_least", *wilson(at_least, len(sizes)))
    return pd.DataFrame({"selection": selection, "cascade_size": size, "runs": runs, **estimate})
