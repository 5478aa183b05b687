"""One recording from a file for each animal."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from escapekit.core.errors import InputError
from escapekit.tracks.options import CameraOptions
from escapekit.tracks.read.raw import RawTracks, calibrate
from escapekit.tracks.read.recordings import animal_name
from escapekit.tracks.read.registry import read_file
from escapekit.tracks.tracks import Origin, Tracks, require_size


def read_recording(paths: Sequence[Path], camera: CameraOptions) -> Tracks:
    formats, parts = zip(*(read_file(path, camera) for path in paths), strict=True)
    name = str(paths[0]) if len(paths) == 1 else f"{paths[0]} (with {len(paths) - 1} more)"
    raw = parts[0] if len(paths) == 1 else _joined(parts, paths, name)
    return calibrate(
        raw, camera, Origin(name=name, format=formats[0], files=(*map(str, paths), *raw.also_read))
    )


def _joined(parts: Sequence[RawTracks], paths: Sequence[Path], name: str) -> RawTracks:
    longest = max(parts, key=lambda part: len(part.positions))
    for part, path in zip(parts, paths, strict=True):
        if len(part.individuals) > 1:
            raise InputError(f"{path} holds several animals, so it is a recording of its own. Give it alone.")
        other_rate = part.fps and longest.fps and abs(part.fps / longest.fps - 1) > 0.02
        if other_rate or (part.metres_per_unit, part.y) != (longest.metres_per_unit, longest.y):
            raise InputError(f"{path} has another frame rate or unit than the other animals' files.")
    keypoints = list(dict.fromkeys(keypoint for part in parts for keypoint in part.keypoints))
    first = min(part.first_frame for part in parts)
    shape = (
        max(part.first_frame + len(part.positions) for part in parts) - first,
        len(parts),
        len(keypoints),
    )
    require_size(name, shape[0], shape[1] * shape[2])
    positions = np.full((*shape, longest.positions.shape[-1]), np.nan)
    confidence = np.full(shape, np.nan) if any(part.confidence is not None for part in parts) else None
    heading = np.full(shape[:2], np.nan) if any(part.heading_rad is not None for part in parts) else None
    for animal, part in enumerate(parts):
        rows = slice(part.first_frame - first, part.first_frame - first + len(part.positions))
        places = [keypoints.index(keypoint) for keypoint in part.keypoints]
        positions[rows, animal, places] = part.positions[:, 0]
        if confidence is not None and part.confidence is not None:
            confidence[rows, animal, places] = part.confidence[:, 0]
        if heading is not None and part.heading_rad is not None:
            heading[rows, animal] = part.heading_rad[:, 0]
    own = [part.individuals[0] for part in parts]
    return replace(
        longest,
        positions=positions,
        individuals=own if all(own) and len(set(own)) == len(own) else [animal_name(path) for path in paths],
        keypoints=keypoints,
        confidence=confidence,
        heading_rad=heading,
        first_frame=first,
        notes=list(dict.fromkeys(note for part in parts for note in part.notes)),
    )
