"""ZebraZoom's results, as JSON: a list of swimming bouts for each animal in each well.

Positions are in pixels from the corner of the well. Between bouts none are stored.
"""

import json
from typing import Any

import numpy as np

from escapekit.core.arrays import Floats
from escapekit.core.errors import InputError, counted
from escapekit.tables.files import read_bytes
from escapekit.tables.reader import MOST_BYTES
from escapekit.tracks.read.raw import RawTracks
from escapekit.tracks.read.source import FileFormat, TrackFile
from escapekit.tracks.tracks import require_size

_NOTE = "ZebraZoom stores positions only during the bouts that it found, so the frames between are missing."


def _read(file: TrackFile) -> RawTracks:
    results = json.loads(read_bytes(file.path, MOST_BYTES))
    if "wellPoissMouv" not in results:
        raise InputError(
            f"{file.name} is JSON, but not ZebraZoom's results. Save the tracks as a table, in CSV."
        )
    wells = results["wellPoissMouv"]
    corners = results.get("wellPositions") or [{}] * len(wells)
    animals = {
        f"well{well}" + (f"_{number}" if len(in_well) > 1 else ""): [
            (
                int(bout["BoutStart"]),
                _poses(bout) + np.array([corner.get(f"topLeft{axis}", 0) for axis in "XY"]),
            )
            for bout in bouts
            # The user can mark a bout as false.
            if not bout.get("flag")
        ]
        for well, (in_well, corner) in enumerate(zip(wells, corners, strict=False))
        for number, bouts in enumerate(in_well or [[]])
    }
    found = sum(map(len, animals.values()))
    stated = (results.get("firstFrame", 0), results.get("lastFrame", np.inf))
    animals = {
        name: [(start, poses) for start, poses in bouts if stated[0] <= start <= stated[1]]
        for name, bouts in animals.items()
    }
    all_bouts = [bout for bouts in animals.values() for bout in bouts]
    if not all_bouts:
        raise InputError(f"{file.name} is from ZebraZoom, but has no bouts, and so no positions.")
    first = min(results.get("firstFrame", np.inf), *(start for start, _ in all_bouts))
    last = max(results.get("lastFrame", 0), *(start + len(poses) - 1 for start, poses in all_bouts))
    points = max(poses.shape[1] for _, poses in all_bouts)
    require_size(file.name, last - first + 1, len(animals) * points)
    positions = np.full((last - first + 1, len(animals), points, 2), np.nan)
    for animal, bouts in enumerate(animals.values()):
        for start, poses in bouts:
            positions[start - first : start - first + len(poses), animal, : poses.shape[1]] = poses
    notes = [_NOTE]
    if stray := found - len(all_bouts):
        notes.append(f"Left out {counted(stray, 'bout')} outside the frames that the file says were tracked.")
    mm_per_pixel = results.get("videoPixelSize")
    return RawTracks(
        positions=positions,
        individuals=list(animals),
        keypoints=["head", *(f"tail{number}" for number in range(1, points))],
        first_frame=first,
        fps=results.get("videoFPS") or results.get("organization", {}).get("fps"),
        metres_per_unit=mm_per_pixel / 1000 if mm_per_pixel else None,
        pixels_per_unit=1.0,
        y="down",
        notes=notes,
    )


def _poses(bout: dict[str, Any]) -> Floats:
    """Shaped (frame, point, 2), from the head to the tip of the tail."""
    head = np.array([bout["HeadX"], bout["HeadY"]], dtype=float).T[:, None]
    xs, ys = (bout.get(f"Tail{axis}_VideoReferential") or [] for axis in "XY")
    if len(xs) != len(head) or len({len(row) for row in (*xs, *ys)}) != 1 or not xs[0]:
        return head
    tail = np.stack([xs, ys], axis=-1).astype(float)
    distances = np.median(np.linalg.norm(tail - head, axis=-1), axis=0)
    # Old versions list the tail from its tip, and new ones begin it with the head itself.
    order = np.arange(len(distances))[:: 1 if distances[0] <= distances[-1] else -1]
    return np.concatenate([head, tail[:, order[1:] if distances[order[0]] < 1 else order]], axis=1)


FORMATS = (FileFormat("ZebraZoom", lambda file: file.start.lstrip()[:1] == b"{", _read, looks_at="start"),)
