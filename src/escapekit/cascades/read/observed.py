"""The table of observed response probabilities that a rule is calibrated to."""

import numpy as np

from escapekit.cascades.calibration import Observed
from escapekit.cascades.world import MOST_AGENTS
from escapekit.core.errors import InputError
from escapekit.tables.table import Table

COLUMNS = ("density_per_m2", "agents", "response_probability")
MOST_ROWS = 1000


def observed_of(table: Table) -> tuple[Observed, list[str]]:
    """The observations, and notes on the rows that were dropped."""
    table.require(*COLUMNS)
    filled = [
        name for name in (*COLUMNS, "events") if name in table and not np.isnan(table.numbers(name)).all()
    ]
    if blank := [name for name in COLUMNS if name not in filled]:
        raise InputError(f"{table.name} has nothing in the column '{blank[0]}'. Fill it in.")
    complete, notes = table.without_blanks(table.numbers(name) for name in filled)
    table = table.select(complete)
    if not 1 <= len(table) <= MOST_ROWS:
        raise InputError(f"{table.name} has {len(table):,} complete rows. It needs from 1 to {MOST_ROWS:,}.")
    density, agents, probability, *events = (table.numbers(name) for name in filled)
    table.refuse(COLUMNS[0], density <= 0, "is not a density. Give animals per square metre, above 0")
    table.refuse(
        COLUMNS[1],
        (agents % 1 != 0) | (agents < 2) | (agents > MOST_AGENTS),
        f"is not a group's size. Give a whole number from 2 to {MOST_AGENTS:,}",
    )
    table.refuse(
        COLUMNS[2],
        (probability < 0) | (probability > 1),
        "is not a probability. Give it from 0 to 1, not in %",
    )
    if events:
        table.refuse("events", events[0] < 1, "is not a number of events. Give 1 or more")
    return Observed(density, agents.astype(np.int64), probability, events[0] if events else None), notes
