"""Single columns: yes-or-no answers, numbers or groups, and what their names say."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from escapekit.core.arrays import Bools, Floats
from escapekit.core.errors import InputError, listing, require_choice
from escapekit.tables.column_names import named
from escapekit.tables.header import is_number
from escapekit.tables.table import NA_AS_A_GROUP, Table

_YES = {"1", "1.0", "1,0", "yes", "y", "true", "t", "escaped", "escape", "responded", "response", "fled"}
_NO = {"0", "0.0", "0,0", "no", "n", "false", "f", "no response", "no escape", "none", "nr"}
_BLANK = {"", "na", "n/a", "#n/a", "nan", "<na>"}
# A group with such a name is the reference, unless the user names one.
_CONTROL = re.compile(
    r"control|ctrl|ctl|con|wt|wild_?type|\+/\+|vehicle|dmso|saline|sham|untreated|placebo|none|no"
)
# Genotypes such as Aa and aa rightly differ only in capitals.
_ALLELES = re.compile(r"[a-z]|(?:([a-z])\1)+|.*/.*")
_MOST_GROUPS = 50
# As many as strategies need for a group.
_FEWEST_CALLED_NA = 8

RESPONSE = re.compile(
    r"(binary_|has_|did_)?(respon(d|ded|se)|escaped?|fled|flee|startled?|react(ed|ion)|jumped)"
)
"""The names of the column that says whether the animal responded."""

ORDER = re.compile(
    r"(trial|order|time|repeat|repetition|rep|presentation|exposure|block|session|day|tap|pulse|stimulus|stim|"
    r"loom)(_?(no|nr|n|num|number|index|order))?|(trial|stimulus)_#"
)
"""The names of a column that counts an animal's stimuli, along which it may habituate."""

PREPULSE = re.compile(r"(\w+_)?(pre_?pulse|ppi)(_\w+)?")
"""A column, or a label in one, that speaks of a prepulse."""


def yes_or_no(table: Table, column: str) -> Floats | None:
    """The column as 1, 0 and NaN, or None if it holds anything else."""
    codes, labels = table.coded_labels(column)
    words = [label.casefold() for label in labels]
    if not set(words) <= _YES | _NO | _BLANK | {"-", "."} or not set(words) & (_YES | _NO):
        return None
    return np.array([1.0 if word in _YES else 0.0 if word in _NO else np.nan for word in words])[codes]


def numbers_or_none(table: Table, column: str) -> Floats | None:
    """The column's numbers, or None if it holds labels. A few slips among numbers are refused."""
    try:
        values = table.numbers(column)
    except InputError:
        labels = [label for label in table.coded_labels(column)[1] if label.casefold() not in _BLANK]
        numeric = sum(map(is_number, labels))
        if numeric >= max(5, 0.8 * len(labels)):
            raise
        return None
    return None if np.isnan(values).all() else values


def outcome_values(table: Table, column: str) -> tuple[Floats, bool, list[str]]:
    """(values, whether they are yes or no, notes) of a column that the user named as an outcome."""
    if (answers := yes_or_no(table, column)) is not None:
        return answers, True, []
    labels = categories(table, [column])
    if numbers_or_none(table, column) is None and len(labels.categories) == 2:
        no, yes = labels.categories
        note = f"In the column '{column}', '{yes}' counts as yes and '{no}' as no."
        return np.where(labels.codes < 0, np.nan, labels.codes), True, [note]
    if named(RESPONSE, column) and list(labels.categories) == ["1", "2"]:
        raise InputError(f"The column '{column}' holds 1 and 2. Write 1 for a response and 0 for none.")
    if named(RESPONSE, column) and numbers_or_none(table, column) is None:
        known = np.array([label.casefold() in _YES | _NO | _BLANK for label in table.labels(column)])
        table.refuse(column, ~known, "is neither yes nor no. Correct it or leave the cell blank")
    return table.numbers(column), False, []


def predictor(table: Table, column: str) -> "Floats | pd.Categorical":
    """Numbers if the column has them, and else categories."""
    values = numbers_or_none(table, column)
    # 'none' is a blank among numbers, but beside a few doses it is the name of a treatment.
    if values is None or any(label.casefold() == "none" for label in table.coded_labels(column)[1]):
        return categories(table, [column])
    return values


def categories(table: Table, columns: Sequence[str], *, na_is_a_name: bool = False) -> pd.Categorical:
    """The labels of one column, or of several joined, in alphabetical or numerical order."""
    blanks = _BLANK - {"na"} if na_is_a_name else _BLANK
    joined = table.labels(columns[0])
    blank = np.zeros(len(table), dtype=bool)
    for index, column in enumerate(columns):
        codes, labels = table.coded_labels(column)
        blank |= np.array([label.casefold() in blanks for label in labels])[codes]
        joined = joined + ", " + table.labels(column) if index else joined
    return pd.Categorical(pd.Series(joined).mask(blank), sorted(set(joined[~blank]), key=_sorting))


def groups_by(
    table: Table, columns: Sequence[str], reference: str | None = None
) -> tuple[pd.Categorical, list[str]]:
    """The groups of `by`, and a note if any is called NA.

    That may be noradrenaline, or R's word for a missing value. It is a name, as for strategies, unless it is
    too rare to be a group, or the table also has NA for missing numbers.
    """
    count = sum(_is_na(table, column).sum() for column in columns)
    # Columns that share a name cannot be read, but need not stop the analysis.
    readable = [column for column in table.columns if table.columns.count(column) == 1]
    if count >= _FEWEST_CALLED_NA and not any(_has_na_among_numbers(table, column) for column in readable):
        return groups(table, columns, reference, na_is_a_name=True), [NA_AS_A_GROUP]
    note = "NA was taken for a missing value, and not for a group's name. If it is a group, rename it."
    return groups(table, columns, reference), [note] if count else []


def groups(
    table: Table, columns: Sequence[str], reference: str | None = None, *, na_is_a_name: bool = False
) -> pd.Categorical:
    """Categories with the reference first: the one that is named, or an evident control."""
    labels = categories(table, columns, na_is_a_name=na_is_a_name)
    names = list(labels.categories)
    if len(names) > _MOST_GROUPS:
        raise InputError(
            f"`by` gives {len(names):,} groups, and the limit is {_MOST_GROUPS}. A dose or another number "
            "goes in `versus`, and animals or tanks in `cluster`."
        )
    if reference is not None:
        require_choice("`reference`", reference, names)
    # Otherwise a slip of the keyboard would become a group.
    spellings: dict[str, list[str]] = {}
    for name in names:
        spellings.setdefault(name.casefold(), []).append(name)
    for alike in spellings.values():
        if len(alike) > 1 and not named(_ALLELES, alike[0]):
            raise InputError(
                f"The groups {listing([repr(name) for name in alike])} of {table.name} differ only in "
                "capitals. Spell one group in one way, or give different groups different names."
            )
    order = sorted(names, key=lambda name: (name != reference, not named(_CONTROL, name)))
    return labels.reorder_categories(order)


def _is_na(table: Table, column: str) -> Bools:
    codes, labels = table.coded_labels(column)
    return np.array([label.casefold() == "na" for label in labels])[codes]


def _has_na_among_numbers(table: Table, column: str) -> bool:
    labels = {label.casefold() for label in table.coded_labels(column)[1]}
    return "na" in labels and all(map(is_number, labels - _BLANK))


def _sorting(label: str) -> tuple[float, str, str]:
    """Numbers by their value, before words in alphabetical order."""
    number = float(label) if re.fullmatch(r"-?\d+\.?\d*", label) else np.inf
    return number, label.casefold(), label.swapcase()
