"""TRex: a file for each animal, with a series for each field. X and Y are in cm, and poses in pixels."""

import re
from collections.abc import Callable, Collection
from dataclasses import replace

import numpy as np

from escapekit.core.arrays import Floats
from escapekit.core.errors import InputError
from escapekit.tables.table import column_key
from escapekit.tracks.read import plain_data
from escapekit.tracks.read.clock import rate_of
from escapekit.tracks.read.raw import RawTracks
from escapekit.tracks.read.source import Format, TrackFile

_CENTROIDS = ("wcentroid", "centroid", "pcentroid")
_SCALE_NOTE = "TRex's scale is only right if cm_per_pixel was set when tracking. --px-per-mm overrides it."


def _read_npz(file: TrackFile) -> RawTracks:
    with file.path.open("rb") as stream, np.load(stream, allow_pickle=False) as archive:
        plain_data.require_bytes(sum(member.file_size for member in archive.zip.infolist()))
        spelt = {name.casefold(): name for name in archive.files}

        def field(name: str) -> Floats:
            return np.asarray(archive[spelt[name]])

        stated = {
            name: float(field(name).item()) for name in ("cm_per_pixel", "frame_rate", "id") if name in spelt
        }
        raw = _from_fields(spelt, field, stated.get("cm_per_pixel"), stated.get("frame_rate"), file.name)
    individuals = [f"{stated['id']:.0f}"] if "id" in stated else raw.individuals
    return replace(raw, individuals=individuals)


def _is_csv(file: TrackFile) -> bool:
    keys = {column_key(name) for name in file.table.columns}
    return any(re.match(r"x#[wp]?centroid|posex0$", key) for key in keys) or {"missing", "num_pixels"} <= keys


def _read_csv(file: TrackFile) -> RawTracks:
    # Some versions write 'frame' twice.
    table = file.table
    if table.cells.columns.has_duplicates:
        table = replace(table, cells=table.cells.loc[:, ~table.cells.columns.duplicated()])
    spelt = {re.sub(r"\s*\(.*\)$", "", name).casefold(): name for name in table.columns}
    return _from_fields(spelt, lambda name: table.unbounded_numbers(spelt[name]), None, None, file.name)


def _from_fields(
    fields: Collection[str],
    field: Callable[[str], Floats],
    cm_per_pixel: float | None,
    fps: float | None,
    name: str,
) -> RawTracks:
    poses = sorted(int(key[5:]) for key in fields if re.fullmatch(r"posex\d+", key))
    points = {f"pose{n}": f"pose{{}}{n}" for n in poses}
    if not poses:
        centroid = [(source, f"{{}}#{source}") for source in _CENTROIDS if f"x#{source}" in fields]
        points = dict([("head", "{}")] * ("x" in fields) + centroid[:1])
    if not points or "frame" not in fields:
        raise InputError(f"{name} is not TRex's export of positions, which has the fields frame, X and Y.")
    frames = field("frame").astype(float)
    series = np.empty((1, len(points), 2, len(frames)))
    for place, pattern in enumerate(points.values()):
        series[0, place, 0], series[0, place, 1] = (field(pattern.format(axis)) for axis in "xy")
    positions = series.transpose(3, 0, 1, 2)
    heading = field("angle")[:, None].astype(float) if "angle" in fields else None
    if "missing" in fields:
        # Positions there are infinite, or else interpolated across gaps of any length.
        positions[lost := np.flatnonzero(field("missing") == 1)] = np.nan
        if heading is not None:
            heading[lost] = np.nan
    # A scale of exactly 1 is TRex's way of having none.
    cm_per_unit = None if cm_per_pixel == 1 else cm_per_pixel if poses else 1.0
    return RawTracks(
        positions=positions,
        keypoints=list(points),
        heading_rad=heading,
        fps=fps or (rate_of(frames, field("time").astype(float)) if "time" in fields else None),
        metres_per_unit=cm_per_unit and cm_per_unit / 100,
        pixels_per_unit=1 / cm_per_pixel if cm_per_pixel and not poses else 1.0,
        y="down",
        may_park_lost_points=True,
        notes=[_SCALE_NOTE] * bool(cm_per_unit),
    ).on_frames(frames, name)


NPZ = Format("TRex .npz", lambda file: file.start[:2] == b"PK" and b".npy" in file.start[:300], _read_npz)
CSV = Format("TRex CSV", _is_csv, _read_csv)
