"""The `columns` option: applying it to a table of tracks, and suggesting it for a table that needs it.

`columns={'x_mm': 'east'}` renames the user's column to one of ours, and the table is then read like any plain
one. So the option needs no logic of its own: a unit, a keypoint or an animal is stated by the new name.

The suggestions are guesses from names and values. They are only shown in a refusal and never applied, because
two columns that look like x and y could be anything.
"""

import re
from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from escapekit.core.errors import InputError, listing, suggestion
from escapekit.tables.header import SECONDS_IN, last_unit, unit_named
from escapekit.tables.table import Table, column_key
from escapekit.tracks.read import columns

_LEFT_OUT = "none"
_USUAL = ("frame", "time_s", "time_ms", "individual", "keypoint", "x", "y", "z", "heading_deg", "confidence")
_COORDINATE = re.compile(r"(?:.+[_:])?[xyz](?:\d+|_.+)?")
_OF_A_POINT = re.compile(rf"(?:.+[_:])?(?:{'|'.join((*columns.SCORES, *columns.RADIANS))})")
# Other words for x and y.
_AXIS_WORDS = (
    ("x", "y"),
    ("u", "v"),
    ("col", "row"),
    ("column", "row"),
    ("east", "north"),
    ("horizontal", "vertical"),
)
_UNIT_AT_THE_END = re.compile(r"(?:mm|cm|px|pix|pixels?)$")
_ROWS_SAMPLED = 2000


def renamed(table: Table, mapping: Mapping[str, str] | None) -> Table:
    """The table with the user's columns under our names, and without the columns that they replace."""
    if not mapping:
        return table
    given = {}
    for name, column in mapping.items():
        _require_known(name)
        if str(column).casefold() != _LEFT_OUT:
            given[_with_its_unit(name, table.spelling(column))] = table.spelling(column)
    # A column that the user names as the time replaces every other time, or the header could still outrank
    # it.
    roles = {columns.role_of(name) for name in mapping} - {None}
    taken = {column_key(name) for name in (*mapping, *given)}
    replaced = [
        name in given.values()
        or columns.role_of(name) in roles
        or column_key(table.bare_names.get(name, name)) in taken
        or column_key(name) in taken
        for name in table.columns
    ]
    named = pd.DataFrame(
        {name: table.cells[column] for name, column in given.items()}, index=table.cells.index
    )
    cells = pd.concat([named, table.cells.loc[:, ~np.array(replaced)]], axis=1)
    for name in filter(_COORDINATE.fullmatch, map(column_key, given)):
        points = columns.find_points(tuple(cells.columns))
        if not any(name == column_key(axis) for point in points for axis in (point.x, point.y, point.z)):
            raise InputError(f"`columns` names {name}, but not its x and y. Name each, with the same unit.")
    return replace(table, cells=cells, written_as={**table.written_as, **given})


def advice(table: Table, given: Mapping[str, str] | None) -> str:
    """A sentence with the `columns` that would probably let the table be read.

    It looks in turn for what is lacking: a pair of coordinates, a clock, and a column that tells apart the
    rows of one time. Of several such columns, the one with the fewest values is the likeliest animal.
    """
    mapping = dict(given or {})
    table = replace(table, cells=table.cells.loc[:, ~table.cells.columns.duplicated()].iloc[:_ROWS_SAMPLED])
    values = _numeric_columns(table)
    points = columns.find_points(tuple(table.columns))
    if not points:
        mapping |= _likely_coordinates(list(values))
    spare = [name for name in table.columns if name not in mapping.values() and not columns.role_of(name)]
    spare = [name for name in spare if all(name not in (point.x, point.y, point.z) for point in points)]
    clock = next(iter(columns.with_role(table, "frame") + columns.with_role(table, "time")), None)
    if clock is None and (clock := next((name for name in spare if is_clock(values.get(name))), None)):
        mapping["frame" if (values[clock] % 1 == 0).all() else "time_s"] = clock
    labels = columns.with_role(table, "individual")[:1] + columns.with_role(table, "keypoint")[:1]
    if clock and table.cells.duplicated([clock, *labels]).any():
        candidates = [*columns.with_role(table, "trial"), *spare]
        parting = [name for name in candidates if not table.cells.duplicated([clock, *labels, name]).any()]
        if parting:
            role = "keypoint" if columns.with_role(table, "individual") else "individual"
            mapping[role] = min(parting, key=lambda name: table.cells[name].nunique())
    if mapping == dict(given or {}) or not (points or any(map(_COORDINATE.fullmatch, mapping))):
        return f"Say what each column holds with `columns`, whose names are {listing(_USUAL, 12)}."
    return f"This may work, if it is what the columns mean: `columns={mapping!r}`."


def _require_known(name: str) -> None:
    """A misspelt name would otherwise leave its column unused, with no message."""
    key = column_key(name)
    if columns.role_of(key) in (None, "trial") and not (
        _COORDINATE.fullmatch(key) or _OF_A_POINT.fullmatch(key)
    ):
        raise InputError(
            f"No column of tracks is known as '{name}'.{suggestion(name, _USUAL)} The usual names are "
            f"{listing(_USUAL, 12)}. A coordinate may also have a keypoint and a unit, as head_x_mm does."
        )


def _with_its_unit(name: str, column: str) -> str:
    """A name without a unit takes the one that the user's column states, as 'X (mm)' and 'xmm' do."""
    unit = last_unit(column)
    if columns.role_of(name) == "time" and columns.seconds_in(name) is None:
        return f"time_{unit}" if unit in SECONDS_IN else name
    if glued := re.search(r"(?:mm|cm)$", column_key(column)):
        unit = glued[0]
    takes_one = _COORDINATE.fullmatch(column_key(name)) and last_unit(name) is None
    return f"{name}_{unit}" if takes_one and unit in columns.METRES else name


def _numeric_columns(table: Table) -> dict[str, "pd.Series[float]"]:
    """The numbers of each column that has a fair share of them."""
    values = {
        name: pd.to_numeric(table.cells[name].astype(str).str.replace(",", "."), errors="coerce").dropna()
        for name in table.columns
    }
    return {name: numbers for name, numbers in values.items() if len(numbers) > len(table) / 4}


def is_clock(values: "pd.Series[float] | None") -> bool:
    """Many different values, at even steps, which mostly rise from row to row."""
    if values is None or len(distinct := np.unique(values)) < max(3, len(values) / 100):
        return False
    steps = np.diff(distinct)
    even = np.mean(np.abs(steps / np.median(steps) - 1) < 0.3) > 0.9
    return bool(even and (values.diff() < 0).mean() < 0.1 and len(distinct) > np.sqrt(len(values)) / 2)


def _likely_coordinates(names: list[str]) -> dict[str, str]:
    """Numeric columns whose names differ only by x and y, or the like. A physical unit is preferred."""
    spelt = {column_key(name): name for name in names}
    pairs = [
        (key, twin, key[: found.start()] + key[found.end() :])
        for first, second in _AXIS_WORDS
        for key in spelt
        for found in re.finditer(first, key)
        if (twin := key[: found.start()] + second + key[found.end() :]) in spelt
    ]
    by_unit: dict[str, dict[str, tuple[str, str]]] = {}
    for x, y, rest in pairs:
        unit = _UNIT_AT_THE_END.search(rest)
        point = _UNIT_AT_THE_END.sub("", rest).strip("_")
        by_unit.setdefault(f"_{unit_named(unit[0])}" if unit else "", {})[point] = (spelt[x], spelt[y])
    if not by_unit:
        # Where the names say nothing, as without a header, x and y usually come last.
        return dict(zip("xy", names[-2:], strict=False)) if len(names) > 1 and "column1" in names else {}
    ending = max(by_unit, key=lambda each: each[1:] in columns.METRES)
    points = by_unit[ending]
    return {
        f"{f'{point}_' if len(points) > 1 and point else ''}{axis}{ending}": column
        for point, pair in points.items()
        for axis, column in zip("xy", pair, strict=True)
    }
