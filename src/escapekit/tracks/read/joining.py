"""One recording from the tracks of single animals.

TRex writes a file for each animal, EthoVision a sheet, and MATLAB users a struct. The animals may appear and
leave at different times, so they are aligned by their frame numbers and not by their rows. Keypoints are
matched by name, and one that an animal lacks is missing.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from escapekit.core.errors import InputError
from escapekit.tracks.read.raw import RawTracks
from escapekit.tracks.tracks import require_size

# Rates from rounded times differ a little, the more so the shorter the track.
_SAME_RATE = 0.02


def joined(parts: Sequence[RawTracks], sources: Sequence[str], name: str) -> RawTracks:
    """The animals side by side, over all of their frames. `sources` says where each is from, for messages."""
    if len(parts) == 1:
        return parts[0]
    # The longest track has the most exact rate, so the recording takes its rate from that one.
    longest = max(parts, key=lambda part: len(part.positions))
    for part, source in zip(parts, sources, strict=True):
        other_rate = part.fps and longest.fps and abs(part.fps / longest.fps - 1) > _SAME_RATE
        if other_rate or _axes(part) != _axes(longest):
            raise InputError(f"{source} has another frame rate, unit or axes than the other animals' tracks.")
    keypoints = list(dict.fromkeys(keypoint for part in parts for keypoint in part.keypoints))
    first = min(part.first_frame for part in parts)
    end = max(part.first_frame + len(part.positions) for part in parts)
    shape = (end - first, len(parts), len(keypoints))
    require_size(name, shape[0], shape[1] * shape[2])
    positions = np.full((*shape, longest.positions.shape[-1]), np.nan)
    confidence = np.full(shape, np.nan) if any(part.confidence is not None for part in parts) else None
    heading = np.full(shape[:2], np.nan) if any(part.heading_rad is not None for part in parts) else None
    for animal, part in enumerate(parts):
        rows = slice(part.first_frame - first, part.first_frame - first + len(part.positions))
        indices = [keypoints.index(keypoint) for keypoint in part.keypoints]
        positions[rows, animal, indices] = part.positions[:, 0]
        if confidence is not None and part.confidence is not None:
            confidence[rows, animal, indices] = part.confidence[:, 0]
        if heading is not None and part.heading_rad is not None:
            heading[rows, animal] = part.heading_rad[:, 0]
    return replace(
        longest,
        positions=positions,
        individuals=[part.individuals[0] for part in parts],
        keypoints=keypoints,
        confidence=confidence,
        heading_rad=heading,
        first_frame=first,
        notes=list(dict.fromkeys(note for part in parts for note in part.notes)),
    )


def _axes(raw: RawTracks) -> tuple[object, ...]:
    """What two tracks must share for their coordinates to be comparable."""
    return raw.metres_per_unit, raw.y, raw.positions.shape[-1]
