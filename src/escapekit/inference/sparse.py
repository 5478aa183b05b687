"""The sparse system behind a mixed model, H = I + A′WA, with its Cholesky factor and part of its inverse.

Each row of A is a trial. It has the same small number of entries, one for each random effect that acts on
that trial, so A is held as `values` with the `columns` that they stand in. Matrices of the size of H are held
as the lower triangle of the factor's pattern, column by column, with the diagonal first in each column.

The factor with the most levels comes first. Nested factors then add no entries, and the cost is linear.
"""

from typing import NamedTuple

import numpy as np

from escapekit.core.arrays import Floats, Ints
from escapekit.core.compiled import compiled
from escapekit.core.errors import InputError

_MOST_OPERATIONS = 3e8


class Pattern(NamedTuple):
    """Where the entries of A, and of the factor of H, stand."""

    columns: Ints
    """(trial, effect): the column of each entry of A. It rises along a row."""
    slots: Ints
    """(trial, pair of effects): where the product of two entries of a row goes in H."""
    starts: Ints
    """Where each column of the factor begins, and where the last one ends."""
    rows: Ints
    """The row of each entry of the factor."""


def pattern_of(columns: Ints) -> Pattern:
    """Find the factor's entries: a column passes its rows on to the first of them (Davis 2006, ch. 4)."""
    size = int(columns.max(initial=-1)) + 1
    lower, upper = np.tril_indices(columns.shape[1])
    keys = columns[:, upper] * size + columns[:, lower]
    entries: list[set[int]] = [{column} for column in range(size)]
    for key in np.unique(keys).tolist():
        entries[key // size].add(key % size)
    operations = 0
    for column, filled in enumerate(entries):
        operations += len(filled) ** 2
        if operations > _MOST_OPERATIONS:
            raise InputError("Two crossed random effects have too many levels each. Leave one of them out.")
        if below := filled - {column}:
            entries[min(below)] |= below
    lengths = np.array([len(filled) for filled in entries], dtype=np.int64)
    rows = np.array([row for filled in entries for row in sorted(filled)], dtype=np.int64)
    slots = np.searchsorted(np.repeat(np.arange(size), lengths) * size + rows, keys)
    starts = np.concatenate([[0], np.cumsum(lengths)])
    return Pattern(np.ascontiguousarray(columns), np.ascontiguousarray(slots), starts, rows)


@compiled
def factorise(pattern: Pattern, values: Floats, weights: Floats) -> Floats:
    """The Cholesky factor of I + A′WA."""
    _, slots, starts, rows = pattern
    factor = np.zeros(len(rows))
    pair = 0
    for first in range(values.shape[1]):
        for second in range(first + 1):
            for trial in range(len(values)):
                factor[slots[trial, pair]] += weights[trial] * values[trial, first] * values[trial, second]
            pair += 1
    for column in range(len(starts) - 1):
        start = starts[column]
        end = starts[column + 1]
        factor[start] = np.sqrt(factor[start] + 1.0)
        for entry in range(start + 1, end):
            factor[entry] /= factor[start]
        for entry in range(start + 1, end):
            target = starts[rows[entry]]
            for other in range(entry, end):
                while rows[target] != rows[other]:
                    target += 1
                factor[target] -= factor[entry] * factor[other]
    return factor


@compiled
def solve(pattern: Pattern, factor: Floats, vector: Floats) -> Floats:
    """H⁻¹ · vector, which overwrites the vector."""
    _, _, starts, rows = pattern
    for column in range(len(vector)):
        vector[column] /= factor[starts[column]]
        for entry in range(starts[column] + 1, starts[column + 1]):
            vector[rows[entry]] -= factor[entry] * vector[column]
    for column in range(len(vector) - 1, -1, -1):
        for entry in range(starts[column] + 1, starts[column + 1]):
            vector[column] -= factor[entry] * vector[rows[entry]]
        vector[column] /= factor[starts[column]]
    return vector


@compiled
def inverse_times_rows(pattern: Pattern, factor: Floats, values: Floats) -> Floats:
    """The entries of A·H⁻¹ at which A has entries.

    They need H⁻¹ only where the factor has entries, which the recurrence of Takahashi et al. (1973) gives.
    """
    _, slots, starts, rows = pattern
    inverse = np.zeros(len(rows))
    for column in range(len(starts) - 2, -1, -1):
        start = starts[column]
        end = starts[column + 1]
        for entry in range(start + 1, end):
            target = starts[rows[entry]]
            for other in range(entry, end):
                while rows[target] != rows[other]:
                    target += 1
                inverse[entry] -= inverse[target] * factor[other] / factor[start]
                if other != entry:
                    inverse[other] -= inverse[target] * factor[entry] / factor[start]
        inverse[start] = 1.0 / (factor[start] * factor[start])
        for entry in range(start + 1, end):
            inverse[start] -= inverse[entry] * factor[entry] / factor[start]
    product = np.zeros(values.shape)
    pair = 0
    for first in range(values.shape[1]):
        for second in range(first + 1):
            for trial in range(len(values)):
                product[trial, first] += inverse[slots[trial, pair]] * values[trial, second]
                if second != first:
                    product[trial, second] += inverse[slots[trial, pair]] * values[trial, first]
            pair += 1
    return product


@compiled
def times(pattern: Pattern, values: Floats, vector: Floats) -> Floats:
    """A · vector."""
    product = np.zeros(len(values))
    for effect in range(values.shape[1]):
        for trial in range(len(values)):
            product[trial] += values[trial, effect] * vector[pattern.columns[trial, effect]]
    return product


@compiled
def transposed_times(pattern: Pattern, values: Floats, vector: Floats) -> Floats:
    """A′ · vector."""
    product = np.zeros(len(pattern.starts) - 1)
    for effect in range(values.shape[1]):
        for trial in range(len(values)):
            product[pattern.columns[trial, effect]] += values[trial, effect] * vector[trial]
    return product


def half_log_determinant(pattern: Pattern, factor: Floats) -> float:
    """½ log det H."""
    return float(np.log(factor[pattern.starts[:-1]]).sum())


def decorrelated(
    pattern: Pattern, factor: Floats, values: Floats, weights: Floats, vectors: Floats
) -> tuple[Floats, Floats]:
    """V⁻¹x for each row x of `vectors`, where V = W⁻¹ + AA′, and the random effects H⁻¹A′Wx."""
    effects = [solve(pattern, factor, transposed_times(pattern, values, weights * x)) for x in vectors]
    explained = np.array([times(pattern, values, effect) for effect in effects])
    return weights * (vectors - explained), np.array(effects)
