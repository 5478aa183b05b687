"""Reading, cleaning and writing one recording."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from escapekit.core.errors import InputError, listing
from escapekit.tables.files import FilePath, writing
from escapekit.tables.reader import read_table
from escapekit.tables.run_folder import write_csv
from escapekit.tracks.cleaning import Cleaning, CleanTracks, clean
from escapekit.tracks.options import TrackOptions
from escapekit.tracks.read import deeplabcut, movement, plain
from escapekit.tracks.read.joining import read_recording
from escapekit.tracks.read.numpy_arrays import from_array
from escapekit.tracks.read.raw import Camera, View, Y, calibrate
from escapekit.tracks.read.recordings import as_one, find_recordings, is_paths
from escapekit.tracks.tracks import Origin, Tracks

InMemory = pd.DataFrame | np.ndarray[Any, Any] | movement.Dataset | Tracks | CleanTracks
TrackSource = FilePath | Sequence[FilePath] | InMemory


def read_tracks(
    source: TrackSource,
    *,
    fps: float | None = None,
    px_per_mm: float | None = None,
    y: Y | None = None,
    view: View | None = None,
) -> Tracks:
    """Read one recording, in whichever format it is.

    Args:
        source: A tracker's file; a folder or list of files with one animal in each; a DataFrame; an array
            shaped (frame, 2), (frame, individual, 2) or (frame, individual, keypoint, 2); or a dataset of
            the movement package.
        fps: Frames per second. It overrides the file's.
        px_per_mm: The scale. It overrides the file's. Without either, positions stay in pixels.
        y: Which way the file's y points on the screen. Unless the file says otherwise it is 'down'.
        view: Whether the camera is 'above' the animals (the default) or 'below' them.

    Returns:
        Positions seen from above with y up. `origin.notes` says which rate, scale and axes were used.
    """
    camera = Camera(fps=fps, px_per_mm=px_per_mm, y=y, view=view)
    if isinstance(source, CleanTracks):
        source = source.tracks
    if isinstance(source, Tracks):
        if px_per_mm or y or view:
            raise InputError("These tracks are already converted. Give px_per_mm, y and view to read_tracks.")
        return source if fps is None else replace(source, fps=fps)
    if isinstance(source, pd.DataFrame) and deeplabcut.is_frame(source):
        raw = deeplabcut.from_frame(source, "The DataFrame")
        return calibrate(raw, camera, Origin(name="The DataFrame", format="DeepLabCut table"))
    if isinstance(source, pd.DataFrame):
        raw = plain.from_table(read_table(source))
        return calibrate(raw, camera, Origin(name="The DataFrame", format="plain table"))
    if isinstance(source, np.ndarray):
        return calibrate(from_array(source, "The array"), camera, Origin(name="The array"))
    if isinstance(source, movement.Dataset):
        raw = movement.from_dataset(source, "The dataset")
        return calibrate(raw, camera, Origin(name="The dataset", format="movement dataset"))
    if not is_paths(source):
        raise InputError(
            f"Tracks cannot be read from a {type(source).__name__} like this. Give files or folders, or one "
            "recording as a DataFrame, an array or Tracks."
        )
    if isinstance(source, str | os.PathLike) and Path(source).is_file():
        return read_recording([Path(source)], camera)
    found = find_recordings(source)
    tracks = read_recording(as_one(found).paths, camera)
    if len(found) > 1 and (tracks.origin.format != plain.PLAIN.name or any(len(r.paths) > 1 for r in found)):
        raise InputError(f"{listing([r.name for r in found], 3)} are separate recordings. Give one of them.")
    return tracks


def clean_tracks(
    source: TrackSource,
    *,
    resample_fps: float | None = None,
    smooth_s: float = 0.0,
    smooth_order: int = 2,
    **options: Any,
) -> CleanTracks:
    """Mask doubtful points, repair head–tail flips, bridge short gaps, resample and smooth.

    Args:
        source: Tracks, or anything that `read_tracks` reads.
        resample_fps: A new frame rate, reached by linear interpolation.
        smooth_s: The window of a Savitzky–Golay filter, in seconds. It never spans a long gap.
        smooth_order: The order of that filter's polynomial.
        **options: `fps`, `px_per_mm`, `y` and `view`, as for `read_tracks`, and these.
            `head` and `tail` name the keypoints that the heading points to and from.
            `midline` names the keypoints from snout to tail, and `centre` the one whose path is measured.
            All four are otherwise found from the keypoints' names and arrangement.
            `min_confidence` is the least score of a point that is kept (0.6, or 0.2 for SLEAP).
            `max_gap_s` is the longest gap that is bridged (5 frames or 0.1 s, whichever is less).
    """
    camera, cleaning = split_options(options)
    cleaning = replace(cleaning, resample_fps=resample_fps, smooth_s=smooth_s, smooth_order=smooth_order)
    return clean(read_tracks(source, **vars(camera)), cleaning)


def write_tracks(tracks: Tracks, path: FilePath) -> None:
    """Write a plain long table as CSV, which `read_tracks` reads back with its frame rate and scale."""
    if Path(path).resolve() in (Path(file).resolve() for file in tracks.origin.files):
        raise InputError(f"These tracks were read from {os.fspath(path)}. Write them to another file.")
    with writing(path):
        write_csv(Path(path), plain.long_table(tracks))


def split_options(options: Mapping[str, Any]) -> tuple[Camera, Cleaning]:
    """The keywords of `TrackOptions`, checked, as the settings of reading and of cleaning."""
    options = vars(TrackOptions(**options))
    given: dict[str, Any] = {name: value for name, value in options.items() if value is not None}
    if isinstance(given.get("midline"), str):
        given["midline"] = [name.strip() for name in given["midline"].split(",")]
    camera = Camera(**{name: given.pop(name) for name in vars(Camera()) if name in given})
    return camera, Cleaning(**given)
