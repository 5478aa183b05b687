"""idtracker.ai: centroids shaped (frame, animal, 2), as HDF5, a pickled dictionary or CSV.

Positions are pixels with y down, and NaN where an animal was not identified, as during a crossing. The rate
and the animals' names are attributes of the session: in the same file, or beside a CSV as JSON. The CSV has
x1, y1, x2, y2 and so on, in which each number is an animal and not a keypoint. The tidy CSV has a row for
each animal in each frame. `recordings` chooses among a session's versions of the tracks.
"""

import io
import json
import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from escapekit.core.errors import InputError
from escapekit.tables import hdf5
from escapekit.tables.files import parsing, read_bytes
from escapekit.tracks.read import pickles, plain
from escapekit.tracks.read.fast_text import MOST_TEXT_BYTES
from escapekit.tracks.read.formats.arrays import is_pickled
from escapekit.tracks.read.raw import RawTracks
from escapekit.tracks.read.source import FileFormat, TrackFile

_TIDY = {"frame", "time", "individual", "x", "y", "probability"}
# With one animal, it takes the array for a list of values.
_ONE_ANIMAL = {"trajectories1": "x1", "trajectories2": "y1"}


def _read_hdf5(file: TrackFile) -> RawTracks:
    return _described(_centroids(hdf5.numbers(file.hdf5, "trajectories"), file), file.hdf5.attrs)


def _read_pickled(file: TrackFile) -> RawTracks:
    """A dictionary inside an array of one object, which np.load could read only by running the pickle."""
    stream = io.BytesIO(read_bytes(file.path, MOST_TEXT_BYTES))
    np.lib.format.read_magic(stream)
    np.lib.format.read_array_header_1_0(stream)
    contents = pickles.unpickle(stream.read()).value[0]
    if not isinstance(contents, dict) or "trajectories" not in contents:
        raise InputError(f"{file.name} holds pickled objects, but not idtracker.ai's 'trajectories'.")
    return _described(_centroids(np.array(contents["trajectories"].value, dtype=float), file), contents)


def _attributes_beside(file: TrackFile) -> Path | None:
    """Version 4 writes NAME.attributes.json beside NAME.trajectories.csv, and later ones attributes.json."""
    names = [file.path.stem.replace("trajectories", "attributes"), "attributes"]
    names.insert(0, re.sub(r"\.trajectories$", ".attributes", file.path.stem))
    paths = (file.path.with_name(f"{name}.json") for name in names if "attributes" in name)
    return next((path for path in paths if path.is_file()), None)


def _is_csv(file: TrackFile) -> bool:
    """The tidy table, that of one animal, or x1, y1 and so on with idtracker.ai's name or attributes."""
    names = set(file.table.columns)
    if names >= _TIDY or names >= _ONE_ANIMAL.keys():
        return True
    return {"x1", "y1"} <= names and (
        "trajectories" in file.path.stem or _attributes_beside(file) is not None
    )


def _read_csv(file: TrackFile) -> RawTracks:
    cells = file.table.cells.rename(columns=_ONE_ANIMAL | {"time": "time_s", "seconds": "time_s"})
    # x3 becomes '3:_x', in which the colon makes 3 an animal.
    names = {name: re.sub(r"^([xy])(\d+)$", r"\2:_\1", name) for name in cells.columns}
    ours = [name for name in cells.columns if name in (*_TIDY, "time_s") or names[name] != name]
    raw = replace(
        plain.from_table(replace(file.table, cells=cells[ours].rename(columns=names)), file.options), y="down"
    )
    beside = _attributes_beside(file)
    if beside is None:
        return raw
    with parsing(beside, "idtracker.ai's attributes"):
        return replace(_described(raw, json.loads(read_bytes(beside, 1 << 26))), also_read=[str(beside)])


def _centroids(points: Any, file: TrackFile) -> RawTracks:
    if points.ndim != 3 or points.shape[2] != 2:
        raise InputError(f"{file.name} has trajectories shaped {points.shape}, not (frame, animal, 2).")
    return RawTracks(positions=points[:, :, None], individuals=[str(n) for n in range(points.shape[1])])


def _described(raw: RawTracks, attributes: Mapping[str, Any]) -> RawTracks:
    """With the rate and the animals' names from the session's attributes."""
    individuals = raw.individuals
    labels = attributes.get("identities_labels")
    if labels is not None and len(labels) == len(individuals):
        # The labels are in the order of the animals' numbers, whatever the order of the columns.
        numbers = sorted(individuals, key=lambda name: (len(name), name))
        individuals = [hdf5.text(labels[numbers.index(name)]) for name in individuals]
    # This is the length in pixels of a line that the user drew, in whichever unit they had in mind.
    length_unit = attributes.get("length_unit") or -1
    note = f"The file has {length_unit:g} pixels to a unit that it does not name. Give `px_per_mm`."
    fps = float(attributes.get("frames_per_second") or 0) or raw.fps
    return replace(raw, individuals=individuals, fps=fps, y="down").noting(
        *([note] if length_unit > 0 else [])
    )


FORMATS = (
    FileFormat("idtracker.ai HDF5", lambda file: "trajectories" in file.hdf5, _read_hdf5, looks_at="hdf5"),
    FileFormat("idtracker.ai .npy", is_pickled, _read_pickled, looks_at="start"),
    FileFormat(
        "idtracker.ai CSV",
        _is_csv,
        _read_csv,
        looks_at="table",
        companions=r"(?:^|\.)(?:areas|id_probabilities)$",
    ),
)
