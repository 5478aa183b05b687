"""Finding the column that says which animal each trial is of.

Trials of one animal are not independent, so a test that misses this column gives p-values that are too small.

The column is therefore looked for by default, under the names that people give it. A column whose values
never repeat cannot group trials, and one with a single value would leave nothing to compare, so neither
counts.
"""

import re

import numpy as np

from escapekit.core.errors import InputError, listing
from escapekit.tables.table import Table, column_key

_ANIMALS = (
    "animal|individual|indiv|ind|subject|subj|specimen|participant|prey|focal|identity|fish|zebrafish|larva|"
    "larvae|embryo|fry|guppy|tadpole|frog|lizard|bird|chick|mouse|rat|rodent|gerbil|pup|fly|moth|bee|ant|"
    "beetle|cricket|cockroach|roach|locust|grasshopper|insect|spider|crab|crayfish|shrimp|copepod|squid|worm"
)
_NUMBERED = "id|no|nr|num|number|name|code|label|tag|index|idx|#"
ANIMAL_COLUMN = re.compile(rf"(?:(?:{_NUMBERED})_?)?(?:{_ANIMALS})(?:_?(?:{_NUMBERED}))?|id")
# A name such as `tank_id` may or may not be the animal. It is only mentioned in a note.
_POSSIBLE = re.compile(r"(?!(?:trial|stimulus|stim|clip|video|file|event|group|treatment|condition)_)\w+_id")


def animal_column(table: Table) -> tuple[str | None, list[str]]:
    """The evident column of animals, such as `fish`, `Subject` or `Crab_ID`, and notes on that choice.

    A column called `animal` always counts. Any other counts if some of its values repeat, and not all are
    the same. If two such columns disagree, the user is asked.
    """
    if "animal" in table:
        return table.spelling("animal"), []
    # In a table of `tracks escapes`, `individual` is a tracker's label, which holds only within one clip.
    tracked = all(name in table for name in ("file", "individual", "onset_frame"))
    columns = [name for name in table.columns if not (tracked and column_key(name) == "individual")]
    evident = [
        name for name in columns if ANIMAL_COLUMN.fullmatch(column_key(name)) and _repeats(table, name)
    ]
    # Columns that group the rows alike have the same codes, even if one has names and the other numbers.
    if len({table.coded_labels(name)[0].tobytes() for name in evident}) > 1:
        raise InputError(
            f"In {table.name}, each of the columns {listing([repr(name) for name in evident])} could name "
            f"the animal. Say which does, as with `cluster={evident[0]!r}`, or give `cluster='none'`."
        )
    if evident:
        return evident[0], [
            f"The column '{evident[0]}' was taken to name the animal, and trials of one animal are not "
            "counted as independent. If that is wrong, set `cluster`."
        ]
    return None, [
        f"Values of '{name}' repeat. If they name animals, give `cluster={name!r}`."
        for name in columns
        if _POSSIBLE.fullmatch(column_key(name)) and _repeats(table, name)
    ]


def _repeats(table: Table, column: str) -> bool:
    """Whether the column has at least two labels, and one of them in several rows. Blanks do not count."""
    codes, names = table.coded_labels(column)
    counts = np.bincount(codes)[[name != "" for name in names]]
    return len(counts) > 1 and bool(counts.max() > 1)
