"""The frame rate and scale that a file states by name: as a variable, a constant column, or a title."""

import re
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from escapekit.tables.header import is_number
from escapekit.tables.table import Table, column_key
from escapekit.tracks.read.raw import RawTracks

_RATE = re.compile(r"fps|frame_?rate(?:_hz|_fps)?|frames_per_s(?:ec|econd)?")
_PIXELS_PER_MM = re.compile(r"(?:scale_?)?(?:px|pix|pixels?)_?(?:per)?_?mm")
_MM_PER_PIXEL = re.compile(r"(?:scale_?)?mm_?(?:per)?_?(?:px|pix|pixel)")
_OFFSET = re.compile(r"(?:start|first)_?frame|step")


def with_settings(raw: RawTracks, stated: Mapping[str, float]) -> RawTracks:
    """With the rate and scale among these numbers, unless its own times and units give them."""
    for name, value in stated.items():
        key = column_key(name.rpartition(".")[2])
        if not 0 < value < np.inf:
            continue
        if _RATE.fullmatch(key):
            raw = replace(raw, fps=raw.fps or value)
        elif raw.metres_per_unit is None and (_PIXELS_PER_MM.fullmatch(key) or _MM_PER_PIXEL.fullmatch(key)):
            mm = value if _MM_PER_PIXEL.fullmatch(key) else 1 / value
            raw = replace(raw, metres_per_unit=mm / 1000, pixels_per_unit=1.0)
            raw = raw.noting(f"The scale is the file's '{name}', and its positions were taken for pixels.")
        elif _OFFSET.fullmatch(key) and value > 1:
            raw = raw.noting(f"The file's '{name}' is {value:g}, but frames count its rows, from 0.")
    return raw


def settings_of(table: Table) -> dict[str, float]:
    """From rows such as '# fps: 240' above the header, and from columns that have one value."""
    stated = {}
    for row in table.above:
        name, *rest = re.split(r"\s*[:=\t][:=\s]*", "\t".join(row).strip("#\t "))
        if len(rest) == 1 and is_number(rest[0]) and "," not in rest[0] and rest[0].count(".") <= 1:
            stated[name] = float(rest[0].replace("−", "-").rstrip("°"))
    for name in table.columns:
        if any(pattern.fullmatch(column_key(name)) for pattern in (_RATE, _PIXELS_PER_MM, _MM_PER_PIXEL)):
            values = table.unbounded_numbers(name)
            if np.fmin.reduce(values) == np.fmax.reduce(values):
                stated[name] = float(np.fmin.reduce(values))
    return stated
