"""ZebraZoom's results, with each animal of each well. Positions are in pixels from the corner of the well.

The HDF5 file has every frame. The older JSON has only the swimming bouts that ZebraZoom found.

The JSON is named .txt. A bout has BoutStart, HeadX and HeadY, and the tail's points for each frame. Both
formats are brought to stretches of poses for each animal, which `_assembled` puts on one clock. The rate and
the size of a pixel, in mm, are there only if the user gave them to ZebraZoom.
"""

import json
import re
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.lib.recfunctions import structured_to_unstructured

from escapekit.core.arrays import Floats
from escapekit.core.errors import InputError, counted
from escapekit.tables import hdf5
from escapekit.tables.files import read_bytes
from escapekit.tables.reader import MOST_BYTES
from escapekit.tracks.read.raw import RawTracks
from escapekit.tracks.read.source import FileFormat, TrackFile
from escapekit.tracks.series import quantile_of_known
from escapekit.tracks.tracks import require_size

Stretch = tuple[int, Floats]
"""A first frame, and poses shaped (frame, point, 2)."""

_BOUTS_ONLY = (
    "ZebraZoom stores positions only during the bouts that it found, so the frames between are missing."
)


def _read_json(file: TrackFile) -> RawTracks:
    """`wellPoissMouv` has a list of bouts for each animal in each well."""
    results = json.loads(read_bytes(file.path, MOST_BYTES))
    if "wellPoissMouv" not in results:
        raise InputError(f"{file.name} is JSON, but not ZebraZoom's results. Save the tracks as CSV.")
    wells = results["wellPoissMouv"]
    corners = results.get("wellPositions") or [{}] * len(wells)
    first = results.get("firstFrame", 0)
    last = results.get("lastFrame", np.inf)
    animals = {}
    stray = 0
    for well, (in_well, corner) in enumerate(zip(wells, corners, strict=False)):
        for number, bouts in enumerate(in_well or [[]]):
            # The user can flag a bout as false.
            kept = [bout for bout in bouts if first <= bout["BoutStart"] <= last and not bout.get("flag")]
            stray += len(bouts) - len(kept)
            animals[_name(well, number, len(in_well))] = [_bout(bout, corner) for bout in kept]
    raw = _assembled(animals, results | results.get("organization", {}), file.name).noting(_BOUTS_ONLY)
    note = f"Left out {counted(stray, 'bout')}, flagged as false or outside the frames that were tracked."
    return raw.noting(note) if stray else raw


def _bout(bout: Mapping[str, Any], corner: Mapping[str, Any]) -> Stretch:
    """The tail is left out if it was not tracked in every frame."""
    head = np.array([bout["HeadX"], bout["HeadY"]], dtype=float).T
    xs, ys = (bout.get(f"Tail{axis}_VideoReferential") or [] for axis in "XY")
    whole = len(xs) == len(head) and len({len(row) for row in (*xs, *ys)}) == 1
    return int(bout["BoutStart"]), _poses(head, np.stack([xs, ys], axis=-1) if whole else None, corner)


def _read_hdf5(file: TrackFile) -> RawTracks:
    """Each animal has records of its head, and of the x and the y of its tail, from the first frame on."""
    animals = {}
    for well in _numbered(file.hdf5, "dataForWell"):
        in_well = hdf5.member(file.hdf5, f"dataForWell{well}")
        place = f"wellPositions/well{well}"
        corner = hdf5.member(file.hdf5, place).attrs if place in file.hdf5 else {}
        numbers = _numbered(in_well, "dataForAnimal")
        for number in numbers:
            frames = hdf5.member(hdf5.member(in_well, f"dataForAnimal{number}"), "dataPerFrame")
            head, *tail = (
                structured_to_unstructured(hdf5.numbers(frames, name), float)
                for name in ("HeadPos", "TailPosX", "TailPosY")
                if name in frames
            )
            poses = _poses(head, np.stack(tail, axis=-1) if tail else None, corner)
            animals[_name(well, number, len(numbers))] = [(int(file.hdf5.attrs.get("firstFrame", 0)), poses)]
    return _assembled(animals, file.hdf5.attrs, file.name)


def _numbered(group: Any, prefix: str) -> list[int]:
    """The numbers of the members dataForWell0, dataForWell1 and so on, in numerical order."""
    return sorted(int(match[1]) for name in group if (match := re.fullmatch(rf"{prefix}(\d+)", name)))


def _name(well: int, number: int, count: int) -> str:
    """An animal that is alone in its well is named after the well."""
    return f"well{well}_{number}" if count > 1 else f"well{well}"


def _poses(head: Floats, tail: Floats | None, corner: Mapping[str, Any]) -> Floats:
    """The points from the head to the tip of the tail, in the whole image. (0, 0) stands for a lost one."""
    poses: Floats = (
        head[:, None] if tail is None or not tail.size else np.concatenate([head[:, None], tail], axis=1)
    )
    poses[(poses == 0).all(axis=-1)] = np.nan
    if poses.shape[1] > 1:
        distances = quantile_of_known(np.linalg.norm(poses[:, 1:] - poses[:, :1], axis=-1))
        # Old versions list the tail from its tip, and new ones may begin it with the head itself.
        order = np.arange(len(distances))[:: -1 if distances[0] > distances[-1] else 1]
        poses = poses[:, [0, *(1 + (order[1:] if distances[order[0]] < 1 else order))]]
    poses += [corner.get("topLeftX", 0), corner.get("topLeftY", 0)]
    return poses


def _assembled(animals: Mapping[str, list[Stretch]], settings: Mapping[str, Any], name: str) -> RawTracks:
    """All animals over the frames that were tracked, with NaN between their stretches."""
    stretches = [stretch for own in animals.values() for stretch in own]
    if not stretches:
        raise InputError(f"{name} is from ZebraZoom, but has no bouts, and so no positions.")
    first = int(settings.get("firstFrame", 0))
    last = int(max(settings.get("lastFrame", 0), *(start + len(poses) - 1 for start, poses in stretches)))
    points = max(poses.shape[1] for _, poses in stretches)
    require_size(name, last - first + 1, len(animals) * points)
    positions = np.full((last - first + 1, len(animals), points, 2), np.nan)
    for animal, own in enumerate(animals.values()):
        for start, poses in own:
            positions[start - first : start - first + len(poses), animal, : poses.shape[1]] = poses
    return RawTracks(
        positions=positions,
        individuals=list(animals),
        keypoints=["head", *(f"tail{number}" for number in range(1, points))],
        first_frame=first,
        fps=float(settings.get("videoFPS") or settings.get("fps") or 0) or None,
        metres_per_unit=float(settings.get("videoPixelSize") or 0) / 1000 or None,
        pixels_per_unit=1.0,
        y="down",
    )


FORMATS = (
    FileFormat("ZebraZoom", lambda file: file.start.lstrip()[:1] == b"{", _read_json, looks_at="start"),
    FileFormat("ZebraZoom", lambda file: "dataForWell0" in file.hdf5, _read_hdf5, looks_at="hdf5"),
)
