"""A user's table of a body's profile."""

import re

import numpy as np

from escapekit.core.errors import InputError
from escapekit.escapes.mass import BodyProfile
from escapekit.tables.reader import TableSource, read_table
from escapekit.tables.table import Table, column_key

_COLUMNS = {"width": "width.*", "height": "(?:height|depth).*", "position": "(?:position|along).*|s"}


def read_body_profile(source: TableSource) -> tuple[Table, BodyProfile]:
    """Widths, and perhaps heights, from snout to tail. Rows are evenly spaced or have a `position`."""
    table = read_table(source, (*_COLUMNS, "widthl", "heightl"))
    values = {}
    for quantity, pattern in _COLUMNS.items():
        names = [name for name in table.columns if re.fullmatch(pattern, column_key(name))]
        if len(names) > 1:
            raise InputError(f"{table.name} gives the {quantity} as '{names[0]}' and '{names[1]}'. Keep one.")
        if names:
            values[quantity] = table.numbers(names[0])
            table.refuse(names[0], ~(values[quantity] >= 0), "is blank or negative. Give every row a size")
    if "width" not in values:
        table.require("width")
    position = values.get("position", np.arange(len(table), dtype=float))
    order = np.argsort(position)
    width = values["width"][order]
    height = values["height"][order] if "height" in values else np.ones(len(table))
    if len(np.unique(position)) < max(3, len(table)) or not (width * height).any():
        raise InputError(f"{table.name} needs the body's size at three or more different positions.")
    return table, BodyProfile((position[order] - position.min()) / np.ptp(position), width, height)
