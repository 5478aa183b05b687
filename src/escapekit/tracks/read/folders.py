"""Walking the folders that a user gave, for the files that may be tracks or videos."""

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import TypeGuard

from escapekit.core.errors import InputError
from escapekit.tables.files import FilePath, reading
from escapekit.tables.run_folder import RECORD
from escapekit.tracks.read import video_clips
from escapekit.tracks.read.file_names import (
    SUFFIXES,
)
from escapekit.tracks.read.registry import FORMATS
from escapekit.video import read as video_files

MOST_FILES = 200_000
_NOT_TRACKS = re.compile("|".join(each.companions for each in FORMATS if each.companions))
# ToxTrac writes each arena's tracks, and then all of them again, moved into one arena.
_ONE_ARENA = re.compile(r"Tracking_RealSpace_\d+\.txt")
_ALL_ARENAS = ("Tracking.txt", "Tracking_RealSpace.txt")


def matches(source: Path) -> list[Path]:
    """Windows' shells and Python leave a pattern such as *.csv as it is."""
    with suppress(OSError, ValueError):
        if not source.exists():
            return sorted(Path(source.anchor).glob(str(source.relative_to(source.anchor)))) or [source]
    return [source]


def files_in(source: Path) -> tuple[list[Path], list[Path]]:
    """The videos and the files that may hold tracks, and the other files and folders that are not hidden."""
    with reading(source):
        source.stat()
    if not source.is_dir():
        return [source], []
    wanted: list[Path] = []
    others: list[Path] = []
    seen = 0
    for folder, folders, names in os.walk(source):
        if images := {path.name for path in video_files.numbered_images(Path(folder), names)}:
            is_working = folder != str(source) and video_clips.is_working_file(Path(folder))
            (others if is_working else wanted).append(Path(folder))
            names = [name for name in names if name not in images]
        seen += len(names)
        if seen > MOST_FILES:
            raise InputError(
                f"{source} has over {MOST_FILES:,} files. Give the folders that hold the tracks."
            )
        visible = [name for name in folders if not name.startswith(".")]
        # The review page keeps thousands of pictures in a folder of its own name.
        if RECORD in names and "review.html" in names:
            visible = [name for name in visible if name != "review"]
        # Beside its tracks, a session of idtracker.ai has gigabytes of working files.
        session = "trajectories" in folders and Path(folder).name.startswith("session_")
        folders[:] = [name for name in visible if not session or name.startswith("trajectories")]
        # os.walk follows no link to a folder.
        others += [
            Path(folder, name) for name in visible if name not in folders or Path(folder, name).is_symlink()
        ]
        # The results of an earlier run hold tables that look like tracks.
        if RECORD in names and folder != str(source):
            others.append(Path(folder))
            folders[:] = [name for name in folders if name != video_clips.FOLDER]
            continue
        # Excel keeps a lock file, whose name starts with ~$, beside an open workbook.
        for path in (Path(folder, name) for name in names if not name.startswith((".", "~$"))):
            usable = (
                path.suffix.lower() in SUFFIXES
                and not any(map(_NOT_TRACKS.search, (path.stem, path.name)))
                and path.is_file()
            ) or (path.is_file() and video_files.is_video(path) and not video_clips.is_working_file(path))
            # An attributes.json is read with its tracks.
            if not (path.suffix == ".json" and "attributes" in path.stem):
                (wanted if usable and not session else others).append(path)
    if any(_ONE_ARENA.fullmatch(path.name) for path in wanted):
        others += [path for path in wanted if path.name in _ALL_ARENAS]
        wanted = [path for path in wanted if path.name not in _ALL_ARENAS]
    return wanted, others


def is_paths(source: object) -> TypeGuard[FilePath | Sequence[FilePath]]:
    """Whether it is a path, or a list of them."""
    items = source if isinstance(source, list | tuple) else [source]
    return all(isinstance(item, str | os.PathLike) for item in items)
