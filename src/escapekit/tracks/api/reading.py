"""Reading, cleaning and writing one recording."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from escapekit.core.errors import InputError, listing
from escapekit.core.options import one_or_many, public
from escapekit.core.parallel import worker_count
from escapekit.core.paths import at_home
from escapekit.core.processes import Share
from escapekit.tables.files import FilePath, writing
from escapekit.tables.reader import as_pandas
from escapekit.tables.saved_tables import write_csv
from escapekit.tracks.cleaning import Cleaning, CleanTracks, clean
from escapekit.tracks.options import CameraOptions, CleanOptions, ReadOptions, TrackOptions
from escapekit.tracks.read import plain
from escapekit.tracks.read.folders import is_paths
from escapekit.tracks.read.formats.movement import Dataset
from escapekit.tracks.read.loading import InMemory, read_in_memory, read_recording
from escapekit.tracks.read.recordings import as_one, survey
from escapekit.tracks.tracks import Tracks

TrackSource = FilePath | Sequence[FilePath] | InMemory | Tracks | CleanTracks


@public(ReadOptions)
def read_tracks(options: ReadOptions) -> Tracks:
    """Read one recording, in whichever format it is.

    Returns:
        Positions seen from above with y up. `origin.notes` says which rate, scale and axes were used.
    """
    source = as_pandas(at_home(options.source))
    camera = CameraOptions(**options.keywords(CameraOptions))
    if isinstance(source, CleanTracks):
        source = source.tracks
    if isinstance(source, Tracks):
        if camera.px_per_mm or camera.y or camera.view or camera.up:
            raise InputError(
                "These tracks are already converted. Give the scale and the axes to read_tracks."
            )
        if camera.fps is None:
            return source
        true_fps = source.origin.true_fps and source.origin.true_fps * camera.fps / source.rate
        return replace(source, fps=camera.fps, origin=replace(source.origin, true_fps=true_fps))
    if isinstance(source, pd.DataFrame | np.ndarray | Dataset):
        return read_in_memory(source, camera)
    if not is_paths(source):
        raise InputError(
            f"Tracks cannot be read from a {type(source).__name__} like this. Give files or folders, or one "
            "recording as a DataFrame, an array or Tracks."
        )
    if isinstance(source, str | os.PathLike) and Path(source).is_file():
        return read_recording([Path(source)], camera, Share(worker_count(None)))
    contents = survey(source, columns=camera.columns)
    found = contents.recordings
    recording = as_one(found)
    with recording.reading():
        tracks = read_recording(recording.paths, camera)
    # Only plain tables may be animals whose files' names do not show that they belong together.
    if len(found) > 1 and (tracks.origin.format != plain.NAME or any(len(r.paths) > 1 for r in found)):
        raise InputError(f"{listing([r.name for r in found], 3)} are separate recordings. Give one of them.")
    return tracks.noting(*contents.notes)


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
    """Write a plain long table as CSV, which `read_tracks` reads back with its frame rate and scale.

    Args:
        tracks: The tracks. Their landmarks are not written.
        path: The file to write, which must not be one that they were read from.
    """
    path = at_home(path)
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
    named = [name for key in ("head", "tail", "midline", "centre") for name in one_or_many(given.get(key))]
    given["body_points"] = (*one_or_many(given["body_points"]), *named)
    camera = CameraOptions(**{name: given.pop(name) for name in vars(CameraOptions()) if name in given})
    return camera, Cleaning(**given)
