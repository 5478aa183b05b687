"""Columns that tables of responses and of stimuli share."""

import unicodedata
from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from escapekit.core.arrays import Bools
from escapekit.core.errors import InputError, require_choice
from escapekit.decisions.study import ONE_FAMILY
from escapekit.tables.reader import TableSource, read_table
from escapekit.tables.table import Labels, Table, column_key
from escapekit.tracks.read import events
from escapekit.vision.stimuli import STIMULI

MOST_FAMILIES = 200

_NAMES = (
    *("event", "individual", "onset_s", "file", "family", "role", "at_risk_from_s", "at_risk_until_s"),
    *("responded", "time_s", "neighbour", *STIMULI),
)
_LIKE_AN_AGGRESSOR = ("agg", "agr", "attack", "predator", "threat")
_SHORT_NAMES = {name.removesuffix("_s").removesuffix("_deg"): name for name in _NAMES}


def read_decision_table(source: TableSource, columns: Mapping[str, str]) -> Table:
    """Read either kind of table. `columns` gives the user's name for any of ours."""
    table = read_table(source, [*_NAMES, *events.EXPECTED, *columns.values()])
    for name in columns:
        require_choice("The name before = in --column", name, {**_SHORT_NAMES, **dict.fromkeys(_NAMES)})
    if "neighbor" in table and "neighbour" not in table:
        columns = {"neighbour": "neighbor", **columns}
    renamed = {
        _SHORT_NAMES.get(ours, ours): table.cells[table.spelling(theirs)] for ours, theirs in columns.items()
    }
    others = [column_key(name) not in renamed for name in table.columns]
    return replace(table, cells=table.cells.loc[:, others].assign(**renamed))


def required_labels(table: Table, column: str) -> Labels:
    labels = table.labels(column)
    table.refuse(column, labels == "", f"is blank. Name the {column} in every row")
    return labels


def aggressors_in(table: Table) -> Bools:
    """Any other role is an ordinary animal's, but a near miss is more likely a slip."""
    if "role" not in table:
        return np.zeros(len(table), dtype=bool)
    codes, written = table.coded_labels("role")
    roles = [unicodedata.normalize("NFKC", role).casefold() for role in written]
    unclear = np.array([role != "aggressor" and role.startswith(_LIKE_AN_AGGRESSOR) for role in roles])
    table.refuse(
        "role", unclear[codes], "is not a role. Write 'aggressor', or leave it blank to fit this animal"
    )
    return np.asarray(np.array(roles)[codes] == "aggressor")


def families_in(table: Table, aggressor: Bools | bool = False) -> "pd.Categorical[str]":
    labels = table.labels("family") if "family" in table else None
    if labels is None or (labels == "").all():
        return pd.Categorical.from_codes(np.zeros(len(table), dtype=np.int8), pd.Index([ONE_FAMILY]))
    blank = (labels == "") & np.logical_not(aggressor)
    table.refuse("family", blank, "is blank. Name the family, or write 'other'")
    codes, names = pd.factorize(labels)
    if len(names) > MOST_FAMILIES:
        raise InputError(f"{table.name} has {len(names):,} families, and the limit is {MOST_FAMILIES}.")
    return pd.Categorical.from_codes(codes, pd.Index(names))
