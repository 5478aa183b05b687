"""From a table and the user's options to an `Experiment`."""

import re
from dataclasses import replace
from typing import Any, Literal

import numpy as np
import pandas as pd

from escapekit.core.arrays import Bools, Floats
from escapekit.core.errors import InputError, listing
from escapekit.core.options import one_or_many
from escapekit.responses.experiment import Experiment, OutcomeColumn, constant_within, numbers_of
from escapekit.responses.formulas import Formula
from escapekit.responses.models import without_unused_levels
from escapekit.responses.options import ResponseOptions
from escapekit.responses.read import columns
from escapekit.responses.read.clusters import read_clusters
from escapekit.responses.read.columns import ORDER, PREPULSE
from escapekit.responses.read.outcomes import evident_outcomes, read_outcomes
from escapekit.responses.read.source import Source, read_source
from escapekit.tables.column_names import named, numbers_are_labels
from escapekit.tables.table import Table

# The labels of trials that had no prepulse.
_PULSE_ALONE = re.compile(
    r"0(_0+)?|no|n|false|none|absent|(\w+_)?(alone|only)|pulse|startle|no_?pre_?pulse|control"
)
_MOST_FACTOR_LEVELS = 12


def read_experiment(options: ResponseOptions) -> tuple[Experiment, Source]:
    """The experiment, and its source with the notes on how it was read."""
    formula = None if options.formula is None else Formula(options.formula)
    roles = {
        name: one_or_many(getattr(options, name)) for name in ("outcome", "by", "versus", "adjust", "cluster")
    }
    roles = {role: [str(name) for name in names] for role, names in roles.items()}
    if formula and (given := [f"`{role}`" for role, names in roles.items() if names]):
        raise InputError(f"`formula` says all of the model. Leave out {listing(given)}.")
    expected = formula.columns if formula else [name for names in roles.values() for name in names]
    source = read_source(options.table, [*expected, "animal", "responded"], options.sheet)
    if formula:
        experiment, notes = _as_written(source.table, formula, options.reference)
    else:
        experiment, notes = _from_roles(source, roles, options.reference)
    return experiment, replace(source, notes=[*notes, *source.notes])


def _as_written(table: Table, formula: Formula, reference: str | None) -> tuple[Experiment, list[str]]:
    """The experiment for a user's formula, in which nothing is guessed; and notes."""
    table.require(*formula.columns)
    outcome = formula.columns_in(formula.outcome)
    if not outcome or re.search(r"[+:]", re.sub(r"\(.*\)", "", formula.outcome)):
        raise InputError("`formula` must have one outcome before the '~'.")
    values, binary, notes = columns.outcome_values(table, outcome[0])
    cells: dict[str, Any] = {outcome[0]: values}
    fixed = formula.columns_in(formula.fixed)
    for name in formula.columns[1:]:
        grouping = name in formula.factors and name not in fixed
        cells[name] = columns.categories(table, [name]) if grouping else columns.predictor(table, name)
    factors = [name for name in fixed if isinstance(cells[name], pd.Categorical)]
    if reference is not None and factors:
        cells[factors[0]] = columns.groups(table, factors[:1], reference)
    trials, _, dropped = _complete(table, cells, list(cells))
    plain = re.fullmatch(r"v\d+_", formula.outcome)
    experiment = Experiment(
        trials=trials,
        outcomes=[
            OutcomeColumn(
                formula.spelled(formula.outcome),
                bool(binary and plain) or bool(re.search("[<>=]", formula.outcome)),
            )
        ],
        by=next((name for name in factors if trials[name].nunique() <= _MOST_FACTOR_LEVELS), None),
        versus=next((name for name in fixed if name not in factors), None),
        factors=formula.factors,
        animal=max(formula.factors, key=lambda name: trials[name].nunique(), default=None),
        formula=formula,
    )
    return experiment, [*notes, *dropped]


def _from_roles(
    source: Source, roles: dict[str, list[str]], reference: str | None
) -> tuple[Experiment, list[str]]:
    """The experiment for the columns that each option names, with evident animals and outcomes; and notes."""
    table = source.table
    table.require(*(name for role, names in roles.items() if role != "cluster" for name in names))
    spelt = {role: list(map(table.spelling, names)) for role, names in roles.items() if role != "cluster"}
    used = [name for names in spelt.values() for name in dict.fromkeys(names)]
    if twice := [name for name in used if used.count(name) > 1]:
        raise InputError(f"The column '{twice[0]}' is given twice. Give each column one part.")
    cells: dict[str, Any] = {}
    by = ", ".join(spelt["by"]) or None
    group_notes: list[str] = []
    if by:
        cells[by], group_notes = columns.groups_by(table, spelt["by"], reference)
    versus = next(iter(spelt["versus"]), None)
    kind = None
    if versus:
        cells[versus], kind = _versus(table, versus)
    cells |= {name: _covariate(table, name) for name in spelt["adjust"]}
    clusters = read_clusters(table, roles["cluster"], by, cells.get(by or ""), used)
    factors = {name: labels for name, labels in clusters.labels.items() if name not in cells}
    cells |= factors
    design = list(cells)
    names = list(dict.fromkeys(spelt["outcome"])) or evident_outcomes(source, [*design, *used])
    trials, kept, dropped = _complete(table, cells, design)
    # A dropped row, such as one of totals, must not set how long the trials lasted.
    outcomes, values, waiting, notes = read_outcomes(table.select(kept), names, chosen=bool(spelt["outcome"]))
    trials = pd.concat([trials, pd.DataFrame(values, index=trials.index)], axis=1)
    for name in filter(None, (by, versus)):
        if trials[name].nunique() < 2:
            raise InputError(
                f"The column '{name}' has only one value in {table.name}, so there is nothing to compare."
            )
    blocks = [name for name in factors if name != clusters.animal and _is_block(trials, name, by)]
    notes += [
        f"'{name}' has only two levels, too few to show how they vary. It was adjusted for, and the results "
        "speak of these two alone."
        for name in blocks
    ]
    experiment = Experiment(
        trials=trials,
        outcomes=outcomes,
        by=by,
        versus=versus,
        versus_kind=kind,
        adjust=[*spelt["adjust"], *blocks],
        factors=[name for name in factors if name not in blocks and trials[name].nunique() > 1],
        animal=clusters.animal if clusters.animal in factors else None,
        waiting=waiting,
    )
    return experiment, [*group_notes, *clusters.notes, *notes, *dropped]


def _covariate(table: Table, column: str) -> "Floats | pd.Categorical":
    """As a formula would take the column, except that numbered tanks and the like are categories."""
    values = columns.predictor(table, column)
    if isinstance(values, np.ndarray) and numbers_are_labels(column, values):
        return columns.categories(table, [column])
    return values


def _versus(table: Table, column: str) -> tuple[Any, Literal["dose", "order", "prepulse", "factor"]]:
    """The column, and what it is. A prepulse's first category is the pulse alone."""
    labels = columns.categories(table, [column])
    names = list(labels.categories)
    alone = [name for name in names if named(_PULSE_ALONE, name)]
    mentioned = named(PREPULSE, column) or any(named(PREPULSE, name) for name in names[:_MOST_FACTOR_LEVELS])
    if mentioned and len(alone) == 1 and len(names) <= _MOST_FACTOR_LEVELS:
        return labels.reorder_categories(sorted(names, key=lambda name: name not in alone)), "prepulse"
    values = _covariate(table, column)
    if isinstance(values, pd.Categorical):
        if len(names) > _MOST_FACTOR_LEVELS:
            # So many labels are more likely numbers with a slip among them, which this refuses by its row.
            table.numbers(column)
        return columns.groups(table, [column]), "factor"
    counting = named(ORDER, column) and not (values[~np.isnan(values)] % 1).any()
    return values, "order" if counting else "dose"


def _is_block(trials: pd.DataFrame, factor: str, by: str | None) -> bool:
    """Two tanks or days that each hold several groups."""
    if trials[factor].nunique() != 2:
        return False
    levels = numbers_of(trials[factor]).astype(np.int64)
    return by is None or not constant_within(numbers_of(trials[by]), levels).any()


def _complete(
    table: Table, cells: dict[str, Any], needed: list[str]
) -> tuple[pd.DataFrame, Bools, list[str]]:
    """(the rows that have all the needed columns, which rows those are, notes)"""
    trials = pd.DataFrame(cells, index=table.rows)
    kept, notes = table.without_blanks([np.where(trials[name].isna(), np.nan, 0.0) for name in needed])
    if not kept.any():
        raise InputError(f"No row of {table.name} has a value in each of {listing(needed)}.")
    return without_unused_levels(trials[kept]), kept, notes
