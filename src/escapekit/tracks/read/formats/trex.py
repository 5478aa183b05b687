"""TRex: a file for each animal, with a series for each field.

X and Y are in cm, and poses in pixels. The cm rest on TRex's setting `cm_per_pixel`, which only newer .npz
files state. If nobody set it, it is 1 in new versions, and makes the image 30 cm wide in old ones.

X and Y alone are the head, and 'X#wcentroid' and the like are centroids. poseX0, poseY0 and so on are the
keypoints of a pose model. ANGLE is the heading in radians, and y points down. In a CSV, a unit follows the
name, as in 'X (cm)'. Source: docs/formats.rst in TRex.
"""

import re
from collections.abc import Callable, Collection
from dataclasses import replace

import numpy as np

from escapekit.core.arrays import Floats
from escapekit.core.errors import InputError
from escapekit.tables.table import column_key
from escapekit.tracks.read.clock import Clock, clock_of
from escapekit.tracks.read.formats.arrays import is_from_trex, npz_array, npz_names
from escapekit.tracks.read.raw import RawTracks
from escapekit.tracks.read.source import FileFormat, TrackFile

# Gives a series by its name, whether from an archive or a table. Only the few that are needed get loaded.
Field = Callable[[str], Floats]

_CENTROIDS = ("wcentroid", "centroid", "pcentroid")
_SCALE_NOTE = "TRex's scale is only right if cm_per_pixel was set when tracking."
_PIXELS_NOTE = "TRex's cm are pixels here: the animal is as large in them as in pixels, so no scale was set."
# In pixels, a head is further from the centre than this share of the square root of the area.
_LEAST_HEAD_DISTANCE = 0.3
_SAME_RATE = 0.01


def _read_npz(file: TrackFile) -> RawTracks:
    with file.path.open("rb") as stream, np.load(stream, allow_pickle=False) as archive:
        spelt = {name.casefold(): name for name in archive.files}

        def field(name: str) -> Floats:
            return npz_array(archive, spelt[name])

        stated = {
            name: float(field(name).item()) for name in ("cm_per_pixel", "frame_rate", "id") if name in spelt
        }
        raw = _from_fields(spelt, field, stated.get("cm_per_pixel"), stated.get("frame_rate"), file.name)
    individuals = [f"{stated['id']:.0f}"] if "id" in stated else raw.individuals
    return replace(raw, individuals=individuals)


def _is_csv(file: TrackFile) -> bool:
    """Known by the '#' in a centroid's name, by poses, or by two fields that only TRex writes."""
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
    fields: Collection[str], field: Field, cm_per_pixel: float | None, fps: float | None, name: str
) -> RawTracks:
    """`field` gives a series by its name in small letters. The settings are None if the file lacks them."""
    poses = sorted(int(key[5:]) for key in fields if re.fullmatch(r"posex\d+", key))
    # For each keypoint, the name of its fields with a gap for the axis.
    points = {f"pose{n}": f"pose{{}}{n}" for n in poses}
    if not poses:
        centroid = [(source, f"{{}}#{source}") for source in _CENTROIDS if f"x#{source}" in fields]
        points = dict([("head", "{}")] * ("x" in fields) + centroid[:1])
    if not points or any(
        key not in fields for key in ("frame", *(each.format("y") for each in points.values()))
    ):
        raise InputError(f"{name} is from TRex, but lacks one of the fields frame, X and Y. Export them too.")
    clock = _clock(fields, field, fps, name)
    series = np.empty((1, len(points), 2, len(clock.frames)))
    for index, pattern in enumerate(points.values()):
        series[0, index] = [field(pattern.format(axis)) for axis in "xy"]
    positions = series.transpose(3, 0, 1, 2)
    heading = field("angle")[:, None].astype(float) if "angle" in fields else None
    if "missing" in fields:
        # Positions there are infinite, or else interpolated across gaps of any length.
        positions[lost := np.flatnonzero(field("missing") == 1)] = np.nan
        if heading is not None:
            heading[lost] = np.nan
    unset = cm_per_pixel is None and not poses and _is_in_pixels(positions, fields, field)
    # A scale of exactly 1 is TRex's way of having none.
    cm_per_unit = None if cm_per_pixel == 1 or unset else cm_per_pixel if poses else 1.0
    raw = RawTracks(
        positions=positions,
        keypoints=list(points),
        heading_rad=heading,
        metres_per_unit=cm_per_unit and cm_per_unit / 100,
        pixels_per_unit=1.0 if poses else cm_per_pixel and 1 / cm_per_pixel,
        y="down",
        may_park_lost_points=True,
        notes=[_PIXELS_NOTE] if unset else [_SCALE_NOTE] if cm_per_unit else [],
    )
    return raw.on_frames(clock.frames, name).timed(clock, name)


def _clock(fields: Collection[str], field: Field, fps: float | None, name: str) -> Clock:
    """The stated rate has more digits than rounded times give, but the times outrank it."""
    frames = field("frame").astype(float)
    if "time" not in fields or not len(frames) or not np.isfinite(frames).all():
        return Clock(frames, fps)
    clock = clock_of(frames, field("time").astype(float), name)
    agrees = fps and clock.uneven is None and abs((clock.fps or fps) / fps - 1) < _SAME_RATE
    return replace(clock, fps=fps) if agrees else clock


def _is_in_pixels(positions: Floats, fields: Collection[str], field: Field) -> bool:
    """The area is always in pixels, so it shows the unit of the distance from centre to head."""
    if "num_pixels" not in fields or positions.shape[2] < 2:
        return False
    ends = positions[:, 0][(known := np.isfinite(positions).all(axis=(1, 2, 3)))]
    distances = np.hypot(*(ends[:, 0] - ends[:, 1]).T)
    return bool(
        known.any() and np.mean(distances > _LEAST_HEAD_DISTANCE * np.sqrt(field("num_pixels")[known])) > 0.5
    )


FORMATS = (
    FileFormat(
        "TRex .npz",
        lambda file: is_from_trex(npz_names(file)),
        _read_npz,
        looks_at="start",
        companions=r"(?:_statistics|_memory)$|_(?:posture|visual_field|recognition|tracklet_images)_",
    ),
    FileFormat("TRex CSV", _is_csv, _read_csv, looks_at="table"),
)
