"""Bare arrays, in memory or as .npy."""

import numpy as np
from numpy.typing import NDArray

from escapekit.core.errors import InputError
from escapekit.tracks.read.raw import RawTracks
from escapekit.tracks.read.source import Format, TrackFile
from escapekit.tracks.tracks import require_size


def from_array(array: NDArray[np.generic], name: str) -> RawTracks:
    """(frame, 2), (frame, individual, 2) or (frame, individual, keypoint, 2). Names count from 0."""
    if array.dtype.kind not in "fiu" or not 2 <= array.ndim <= 4 or array.shape[-1] != 2:
        raise InputError(
            f"{name} holds {array.dtype} shaped {array.shape}. Tracks are numbers shaped (frame, 2), "
            "(frame, individual, 2) or (frame, individual, keypoint, 2)."
        )
    frames, individuals, keypoints = (*array.shape[:-1], 1, 1)[:3]
    require_size(name, frames, individuals * keypoints)
    positions = np.ma.filled(array.astype(float, subok=np.ma.isMaskedArray(array)), np.nan)
    positions = positions.reshape(frames, individuals, keypoints, 2)
    return RawTracks(
        positions=positions,
        may_park_lost_points=True,
        individuals=[str(number) for number in range(individuals)] if array.ndim > 2 else [""],
        keypoints=[str(number) for number in range(keypoints)] if array.ndim > 3 else ["centroid"],
    )


def _read(file: TrackFile) -> RawTracks:
    # Mapped, so that its size is checked before it is loaded.
    return from_array(np.load(file.path, mmap_mode="r", allow_pickle=False), file.name)


NPY = Format("NumPy array", lambda file: file.start.startswith(b"\x93NUMPY"), _read)
