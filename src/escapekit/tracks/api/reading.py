"""Reading, cleaning and writing one recording."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from escapekit.core.errors import InputError, listing
from escapekit.core.options import public
from escapekit.tables.files import FilePath, writing
from escapekit.tables.reader import read_table
from escapekit.tables.run_folder import write_csv
from escapekit.tracks.cleaning import Cleaning, CleanTracks, clean
from escapekit.tracks.options import CameraOptions, CleanOptions, ReadOptions, TrackOptions
from escapekit.tracks.read import columns, deeplabcut, movement, plain
from escapekit.tracks.read.joining import read_recording
from escapekit.tracks.read.numpy_arrays import from_array
from escapekit.tracks.read.raw import calibrate
from escapekit.tracks.read.recordings import as_one, find_recordings, is_paths
from escapekit.tracks.tracks import Origin, Tracks

InMemory = pd.DataFrame | np.ndarray[Any, Any] | movement.Dataset | Tracks | CleanTracks
TrackSource = FilePath | Sequence[FilePath] | InMemory


@public(ReadOptions)
def read_tracks(options: ReadOptions) -> Tracks:
    """Read one recording, in whichever format it is.

    Returns:
        Positions seen from above with y up. `origin.notes` says which rate, scale and axes were used.
    """
    source = options.source
    camera = CameraOptions(**options.keywords(CameraOptions))
    if isinstance(source, CleanTracks):
        source = source.tracks
    if isinstance(source, Tracks):
        if camera.px_per_mm or camera.y or camera.view or camera.up:
            raise InputError(
                "These tracks are already converted. Give the scale and the axes to read_tracks."
            )
        return source if camera.fps is None else replace(source, fps=camera.fps)
    if isinstance(source, pd.DataFrame) and deeplabcut.is_frame(source):
        raw = deeplabcut.from_frame(source, "The DataFrame")
        return calibrate(raw, camera, Origin(name="The DataFrame", format="DeepLabCut table"))
    if isinstance(source, pd.DataFrame):
        raw = plain.from_table(columns.renamed(read_table(source), camera.columns or {}))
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


@public(CleanOptions)
def clean_tracks(options: CleanOptions) -> CleanTracks:
    """Mask doubtful points, repair head–tail flips, bridge short gaps, resample and smooth.

    Returns:
        The cleaned tracks, with each animal's centre, heading and length.
    """
    camera, cleaning = split_options(options.keywords(TrackOptions))
    cleaning = replace(
        cleaning,
        resample_fps=options.resample_fps,
        smooth_s=options.smooth_s,
        smooth_order=options.smooth_order,
    )
    return clean(read_tracks(options.source, **vars(camera)), cleaning)


def write_tracks(tracks: Tracks, path: FilePath) -> None:
    """Write a plain long table as CSV, which `read_tracks` reads back with its frame rate and scale."""
    if Path(path).resolve() in (Path(file).resolve() for file in tracks.origin.files):
        raise InputError(f"These tracks were read from {os.fspath(path)}. Write them to another file.")
    with writing(path):
        write_csv(Path(path), plain.long_table(tracks))


def split_options(options: Mapping[str, Any]) -> tuple[CameraOptions, Cleaning]:
    """The keywords of `TrackOptions`, checked, as the settings of reading and of cleaning."""
    options = vars(TrackOptions(**options))
    given: dict[str, Any] = {name: value for name, value in options.items() if value is not None}
    if isinstance(given.get("midline"), str):
        given["midline"] = [name.strip() for name in given["midline"].split(",")]
    camera = CameraOptions(**{name: given.pop(name) for name in vars(CameraOptions()) if name in given})
    return camera, Cleaning(**given)
