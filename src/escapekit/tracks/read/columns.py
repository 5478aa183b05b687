"""What the columns of a table of tracks may be called.

A column either has a role, which says what its row is about, or is a coordinate of a point:

    frame, time   when the row was. A time needs a unit in its name to give a rate
    individual    which animal
    keypoint      which point of the animal
    arena         a group within which animals are numbered anew
    trial         another recording, which must not be merged with this one

Points are not looked up in a list of names. Any two columns whose names differ by an x for a y are one, and
the rest of the name gives its keypoint and unit. All patterns here match `column_key`'s spelling.
"""

import re
import unicodedata
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from escapekit.tables.animals import ANIMAL_COLUMN
from escapekit.tables.header import SECONDS_IN, last_unit, unit_named
from escapekit.tables.table import Table, column_key
from escapekit.tracks.options import Y

# The usual names, best first. The patterns below know many more, which count only if their values fit.
FRAMES = ("frame", "frame_idx", "frame_index", "frame_number", "frame_no", "frames")
SECONDS = {"time_s": 1.0, "time_sec": 1.0, "t_s": 1.0, "seconds": 1.0, "time_ms": 1e-3, "t_ms": 1e-3}
INDIVIDUALS = (
    *("individual", "individuals", "track", "track_id", "id"),
    *("animal", "animal_id", "fish", "fish_id", "particle"),
)
KEYPOINTS = ("keypoint", "keypoints", "bodypart", "bodyparts", "body_part", "node", "point")
RADIANS = {"heading_rad": 1.0, "heading_deg": np.pi / 180}
METRES = {"m": 1.0, "cm": 1e-2, "mm": 1e-3, "um": 1e-6, "nm": 1e-9, "in": 0.0254, "ft": 0.3048}
SCORES = ("confidence", "likelihood", "score", "conf")

# These show which row of a file is its header.
EXPECTED = (
    *(*FRAMES, *SECONDS, "time", "t", *RADIANS, "individual", "keypoint"),
    *(f"{axis}{unit}" for axis in "xy" for unit in ("", "_px", "_m", "_cm", "_mm", "_um")),
)

# What an animal is called within the name of a column or file: fish2_x, or clip3_id0.npz.
ANIMAL_NAME = (
    r"(?:id|ind|individual|animal|subject|track|fish|larva|bee|ant|fly|locust|crab|mouse|rat|bird)[ _-]?\d+"
)
ROLE_NAME = "prey|predator|threat"

# The endings of 'track_id', 'Track No' and ImageJ's 'Track n°'.
_NUMBERED = r"(?:_?(?:id|idx|index|n|no|nr|num|number|name|n_deg|#))?"
_FRAME = re.compile(
    rf"(?:video_)?(?:frames?|slice)(?:{_NUMBERED}|_?count(?:er)?)|image_?(?:number|index)|fnum"
)
# In 'times' and 'ts' the s is no unit, and 'tmin' and 'th' are more likely a temperature and an angle.
_TIME = re.compile(
    r"(?!tmin$|th$)(?:(?:video|trial|recording|frame|elapsed)_?)?"
    r"(?:(?:timestamps|times|ts)(?=_|$)|timestamp|time|elapsed|t)_?(.*)"
)
_TRACK = re.compile(rf"(?:track|tracklet|trajectory|particle|object|obj|blob|target|agent){_NUMBERED}|tid")
_KEYPOINT = re.compile(rf"(?:key_?points?|body_?parts?|node|point|pt|part|landmark|marker|joint){_NUMBERED}")
_ARENA = re.compile(rf"(?:arena|well|tank|dish|chamber|roi){_NUMBERED}")
_TRIAL = re.compile(
    rf"(?:trial|clip|video|file|recording|session|run|sequence|camera|cam|view){_NUMBERED}|video_path"
)
# `y_up` and `y_down` state the direction of y. The tables that this package writes have `y_up`.
_SENSES: dict[str, Y | None] = {"y": None, "y_up": "up", "y_down": "down"}
# An x is a coordinate only at the end of a word, or before a number or TRex's '#'. The one in 'pixel' is not.
_AFTER_X = re.compile(r"|\d+(?:_.+)?|[_#].+")


@dataclass(frozen=True)
class Point:
    """The columns of one tracked point."""

    name: str
    """Without axis and unit, and so '' for a bare x and y."""
    x: str
    y: str
    z: str | None
    score: str | None
    metres: float | None
    """The length of its unit. None for pixels, and if no unit is stated."""
    y_points: Y | None
    """None unless the name of the y column says."""


@lru_cache(maxsize=4096)
def role_of(column: str) -> str | None:
    """'frame', 'time', 'individual', 'keypoint', 'arena' or 'trial', if the name says so."""
    key = column_key(column)
    time = _TIME.fullmatch(key)
    if _FRAME.fullmatch(key) or (time and unit_named(time[1]) == "frame"):
        return "frame"
    if key == "seconds" or (time and (not time[1] or unit_named(time[1]) in SECONDS_IN)):
        return "time"
    if key in INDIVIDUALS or _TRACK.fullmatch(key) or ANIMAL_COLUMN.fullmatch(key):
        return "individual"
    patterns = {"keypoint": _KEYPOINT, "arena": _ARENA, "trial": _TRIAL}
    return next((role for role, pattern in patterns.items() if pattern.fullmatch(key)), None)


def with_role(table: Table, role: str) -> list[str]:
    """The columns that have this role, with the usual names first, whatever their order.

    The order of the file's columns must never change the result, so ties are settled by name. A time that
    states its unit comes before one that does not.
    """
    usual = (*FRAMES, *SECONDS, *INDIVIDUALS, *KEYPOINTS)

    def rank(column: str) -> tuple[int, bool, str]:
        key = column_key(column)
        return usual.index(key) if key in usual else len(usual), seconds_in(column) is None, key

    return sorted({column for column in table.columns if role_of(column) == role}, key=rank)


def seconds_in(column: str) -> float | None:
    """The seconds in the unit of a column of times, if its name states one."""
    key = column_key(column)
    time = _TIME.fullmatch(key)
    return SECONDS_IN.get(unit_named(time[1] if time else key) or "")


@lru_cache(maxsize=16)
def find_points(columns: tuple[str, ...]) -> tuple[Point, ...]:
    """Pairs such as x and y, 'X (cm)' and 'Y (cm)', head_x and head_y, or x1 and y1."""
    spelt = {column_key(column): column for column in columns}
    found = (_point(key, spelt) for key in spelt)
    return tuple(point for point in found if point)


def first_of(present: Table | Mapping[str, str], names: Iterable[str]) -> str | None:
    """The first of these columns that is there."""
    return next((name for name in names if name in present), None)


def name_key(name: str) -> str:
    """What two spellings of a clip's or an animal's name have in common."""
    name = unicodedata.normalize("NFKC", name).casefold().rstrip("._ ").lstrip()
    # Spreadsheets drop the zeros that begin a number.
    return name.lstrip("0") or "0" if name.isdigit() else name


def _point(key: str, spelt: dict[str, str]) -> Point | None:
    """The point whose x has this key, if turning an x in it to y gives another column's key."""
    for x in re.finditer("x", key):
        before = key[: x.start()]
        after = key[x.end() :]
        y = next((word for word in _SENSES if f"{before}{word}{after}" in spelt), None)
        if y and _AFTER_X.fullmatch(after):
            unit = last_unit(after)
            name = after.rpartition("_")[0] if unit in (*METRES, "px") else after
            score = first_of(spelt, [f"{before}{word}{name}" for word in SCORES])
            return Point(
                name=_as_spelt(f"{before.rstrip('_')}{name}".strip("_#"), spelt[key]),
                x=spelt[key],
                y=spelt[f"{before}{y}{after}"],
                z=spelt.get(f"{before}z{after}"),
                score=score and spelt[score],
                metres=METRES.get(unit or ""),
                y_points=_SENSES[y],
            )
    return None


def _as_spelt(key: str, column: str) -> str:
    """The part of a column's name that has this key, in the user's own letters."""
    found = re.search(r"[\W_]+".join(map(re.escape, key.split("_"))), column, re.IGNORECASE)
    return found[0] if found else key
