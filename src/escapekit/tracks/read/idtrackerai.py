"""idtracker.ai: centroids shaped (frame, animal, 2), as HDF5, a pickled dictionary or CSV."""

import io
import json
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from escapekit.core.errors import InputError
from escapekit.tables.files import parsing, read_bytes
from escapekit.tracks.read import plain, plain_data
from escapekit.tracks.read.clock import rate_of
from escapekit.tracks.read.raw import RawTracks
from escapekit.tracks.read.source import MOST_TEXT_BYTES, Format, TrackFile

_TIDY_HEADER = "frame,time,individual,x,y,probability"


def _read_hdf5(file: TrackFile) -> RawTracks:
    return _described(_centroids(plain_data.numbers(file.hdf5, "trajectories"), file), file.hdf5.attrs)


def _is_pickled(file: TrackFile) -> bool:
    return file.start.startswith(b"\x93NUMPY") and b"'|O'" in file.start[:64]


def _read_pickled(file: TrackFile) -> RawTracks:
    stream = io.BytesIO(read_bytes(file.path, MOST_TEXT_BYTES))
    np.lib.format.read_magic(stream)
    np.lib.format.read_array_header_1_0(stream)
    contents = plain_data.unpickle(stream.read()).value[0]
    if not isinstance(contents, dict) or "trajectories" not in contents:
        raise InputError(f"{file.name} holds pickled objects, but not idtracker.ai's 'trajectories'.")
    return _described(_centroids(np.array(contents["trajectories"].value, dtype=float), file), contents)


def _is_csv(file: TrackFile) -> bool:
    return file.first_line == _TIDY_HEADER or (
        file.first_line.startswith(("time,x1,y1", "seconds,x1,y1", "x1,y1"))
        and file.path.with_name("attributes.json").is_file()
    )


def _read_csv(file: TrackFile) -> RawTracks:
    table, tidy = file.table, file.first_line == _TIDY_HEADER
    if tidy:
        raw = replace(plain.from_table(table), fps=rate_of(table.numbers("frame"), table.numbers("time")))
    else:
        # Its times are rounded to milliseconds, but it has a row for every frame.
        raw = plain.from_table(
            replace(table, cells=table.cells.drop(columns=["time", "seconds"], errors="ignore"))
        )
        if len(raw.individuals) == 1:
            raw = replace(raw, individuals=raw.keypoints, keypoints=["centroid"])
    beside = file.path.with_name("attributes_tidy.json" if tidy else "attributes.json")
    if not beside.is_file():
        return replace(raw, y="down")
    with parsing(beside, "idtracker.ai's attributes"):
        return replace(_described(raw, json.loads(read_bytes(beside, 1 << 26))), also_read=[str(beside)])


def _centroids(points: Any, file: TrackFile) -> RawTracks:
    if points.ndim != 3 or points.shape[2] != 2:
        raise InputError(f"{file.name} has trajectories shaped {points.shape}, not (frame, animal, 2).")
    return RawTracks(positions=points[:, :, None], individuals=[str(n) for n in range(points.shape[1])])


def _described(raw: RawTracks, attributes: Mapping[str, Any]) -> RawTracks:
    labels, length_unit = attributes.get("identities_labels"), attributes.get("length_unit") or -1
    note = f"The file has {length_unit:g} pixels to a unit that it does not name. Give --px-per-mm."
    return replace(
        raw,
        individuals=raw.individuals if labels is None else [plain_data.text(label) for label in labels],
        fps=float(attributes.get("frames_per_second") or 0) or raw.fps,
        y="down",
        notes=[note] if length_unit > 0 else [],
    )


HDF5 = Format("idtracker.ai HDF5", lambda file: "trajectories" in file.hdf5, _read_hdf5)
PICKLED = Format("idtracker.ai .npy", _is_pickled, _read_pickled)
CSV = Format("idtracker.ai CSV", _is_csv, _read_csv)
