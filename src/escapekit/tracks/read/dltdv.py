"""DLTdv: a row a frame, and the columns pt1_cam1_X, pt1_cam1_Y and so on."""

import re
from dataclasses import replace

import numpy as np

from escapekit.core.errors import InputError, listing
from escapekit.tracks.read import plain
from escapekit.tracks.read.columns import Point, find_points
from escapekit.tracks.read.raw import RawTracks
from escapekit.tracks.read.source import Format, TrackFile

_POINT = re.compile(r"(.+)_(cam_?\d+)", re.IGNORECASE)
_NOTE = "DLTdv 8 has y pointing down. For files from version 7 or older, give --y up."


def _recognises(file: TrackFile) -> bool:
    points = find_points(tuple(file.table.columns))
    return bool(points) and all(_POINT.fullmatch(point.name) for point in points)


def _read(file: TrackFile) -> RawTracks:
    table = file.table
    cameras: dict[str, list[Point]] = {}
    for point in find_points(tuple(table.columns)):
        name, camera = _POINT.findall(point.name)[0]
        cameras.setdefault(camera, []).append(replace(point, name=name))
    used = [
        camera
        for camera, points in cameras.items()
        if any(np.isfinite(table.unbounded_numbers(point.x)).any() for point in points)
    ]
    if len(used) > 1:
        raise InputError(
            f"{file.name} has points from {listing(used)}. Keep the columns of the one camera that looks "
            "from above or below."
        )
    raw = plain.from_table(table, cameras[(used or list(cameras))[0]])
    return replace(raw, notes=[_NOTE])


def _is_sparse(file: TrackFile) -> bool:
    return file.name.endswith("xypts.tsv") and bool(re.fullmatch(r"\d+\t\d+\t\d+", "".join(file.lines[1:2])))


def _refuse_sparse(file: TrackFile) -> RawTracks:
    raise InputError(
        f"{file.name} is in DLTdv's sparse format. Export the points in its flat format, as CSV."
    )


SPARSE = Format("DLTdv sparse", _is_sparse, _refuse_sparse)
CSV = Format("DLTdv", _recognises, _read)
