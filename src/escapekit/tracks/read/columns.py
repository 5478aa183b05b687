"""What the columns of a table of tracks may be called."""

import re
import unicodedata
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from escapekit.tables.table import Table, column_key
from escapekit.tracks.options import Y

FRAMES = ("frame", "frame_idx", "frame_index", "frame_number", "frame_no", "frames")
SECONDS = {"time_s": 1.0, "time_sec": 1.0, "t_s": 1.0, "seconds": 1.0, "time_ms": 1e-3, "t_ms": 1e-3}
TIMES_WITHOUT_UNIT = ("time", "t")
INDIVIDUALS = (
    "individual",
    "individuals",
    "track",
    "track_id",
    "id",
    "animal",
    "animal_id",
    "fish",
    "fish_id",
    "particle",
)
KEYPOINTS = ("keypoint", "keypoints", "bodypart", "bodyparts", "body_part", "node", "point")
RADIANS = {"heading_rad": 1.0, "heading_deg": np.pi / 180}
METRES = {"m": 1.0, "cm": 1e-2, "mm": 1e-3, "um": 1e-6, "μm": 1e-6}

CLOCKS = (*FRAMES, *SECONDS, *TIMES_WITHOUT_UNIT)
LABELS = (*INDIVIDUALS, *KEYPOINTS)
NUMBERS = (*CLOCKS, *RADIANS)
EXPECTED = (*NUMBERS, "individual", "keypoint", "x", "y", *(f"x_{unit}" for unit in (*METRES, "px")))

ANIMAL_NAME = (
    r"(?:id|ind|individual|animal|subject|track|fish|larva|bee|ant|fly|locust|crab|mouse|rat|bird)[ _-]?\d+"
)
ROLE_NAME = "prey|predator|threat"

_SCORES = ("confidence", "likelihood", "score", "conf")
_SENSES: dict[str, Y | None] = {"y": None, "y_up": "up", "y_down": "down"}
_AFTER_X = re.compile(r"(?P<name>|\d+|[_#].+?)(?P<unit>_(?:[cmuμ]?m|px|pixels?))?")


@dataclass(frozen=True)
class Point:
    """The columns of one tracked point."""

    name: str
    x: str
    y: str
    z: str | None
    score: str | None
    metres: float | None
    y_points: Y | None


@lru_cache(maxsize=16)
def find_points(columns: tuple[str, ...]) -> tuple[Point, ...]:
    """Pairs such as x and y, 'X (cm)' and 'Y (cm)', head_x and head_y, or x1 and y1."""
    spelt = {column_key(column): column for column in columns}
    found = (_point(key, spelt) for key in spelt)
    return tuple(point for point in found if point)


def renamed(table: Table, mapping: Mapping[str, str]) -> Table:
    """The table with the user's columns under the names that `mapping` gives them."""
    names = {table.spelling(column): name for name, column in mapping.items()}
    return replace(table, cells=table.cells.rename(columns=names)) if names else table


def first_of(present: Table | Mapping[str, str], names: Iterable[str]) -> str | None:
    return next((name for name in names if name in present), None)


def name_key(name: str) -> str:
    """What two spellings of a clip's or an animal's name have in common."""
    name = unicodedata.normalize("NFKC", name).casefold().rstrip("._ ")
    # Spreadsheets drop the zeros that begin a number.
    return name.lstrip("0") or "0" if name.isdigit() else name


def _point(key: str, spelt: dict[str, str]) -> Point | None:
    for x in re.finditer("x", key):
        before, rest = key[: x.start()], key[x.end() :]
        after = _AFTER_X.fullmatch(rest)
        y = next((word for word in _SENSES if f"{before}{word}{rest}" in spelt), None)
        if after and y:
            score = first_of(spelt, [f"{before}{word}{after['name']}" for word in _SCORES])
            return Point(
                name=_as_spelt(f"{before.rstrip('_')}{after['name']}".strip("_#"), spelt[key]),
                x=spelt[key],
                y=spelt[f"{before}{y}{rest}"],
                z=spelt.get(f"{before}z{rest}"),
                score=score and spelt[score],
                metres=METRES.get((after["unit"] or "")[1:]),
                y_points=_SENSES[y],
            )
    return None


def _as_spelt(key: str, column: str) -> str:
    """The part of a column's name that has this key, in the user's own letters."""
    found = re.search(r"[\W_]+".join(map(re.escape, key.split("_"))), column, re.IGNORECASE)
    return found[0] if found else key
