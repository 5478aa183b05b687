"""Which of the files among videos are tracks, and which are logs, settings, times or notes.

A rig names its files after the video, as a tracker does, so the content decides:

    a tracker's own format             tracks, even if the rest of the file is damaged
    positions, in no tracker's format  tracks, unless the names point to the stimulus or the apparatus
    no positions                       a side file, unless it is named as the video's tracks
    empty, or cannot be opened         tracks, so that it is reported, unless it is named as a side file

Only names tell a stimulus's x and y from an animal's, so there the user is told what was chosen.
"""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from enum import Enum, auto
from pathlib import Path
from typing import Any

import pandas as pd
from numpy.typing import NDArray

from escapekit.core.errors import InputError
from escapekit.tables.files import parsing
from escapekit.tables.header import is_number
from escapekit.tables.table import cell_text, column_key
from escapekit.tracks.options import CameraOptions
from escapekit.tracks.read import registry
from escapekit.tracks.read.columns import find_points
from escapekit.tracks.read.formats import arrays
from escapekit.tracks.read.keypoints import is_body_part, is_scenery
from escapekit.tracks.read.naming import is_clock
from escapekit.tracks.read.source import TrackFile

# Words in the names of files and folders.
_TRACKS = re.compile(r"track(?:s|ed|ing|er)?|trajector(?:y|ies)|poses?|dlc|sleap")
_APPARATUS = re.compile(
    r"stim(?:s|ul[a-z]+)?|loom(?:s|ing)?|psychopy|projector|calib[a-z]*|rois?|stage|imu|accel[a-z]*|gyro[a-z]*"
)
_SIDE_FILE = re.compile(
    r"logs?|notes?|readme|daq|sync|time(?:s|stamps?)|meta(?:data)?|info|settings|config|param[a-z]*"
)
# Columns that describe a picture on a screen, or that PsychoPy adds to its tables.
_OF_A_STIMULUS = re.compile(r"(?:radius|diameter|contrast)(?:_.+)?|l_over_v.*|psychopyversion|expname")
# Pairs in a camera's settings, such as OffsetX and OffsetY, or in a sensor's log.
_OF_A_CAMERA = re.compile(r"offset|roi|binning|resolution|size|scale|stage|accel|gyro", re.IGNORECASE)
# A capital begins a word too, as in fish2StimLog.
_WORD = re.compile(r"PsychoPy|[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_ROWS_READ = 60


class FileKind(Enum):
    """What a file among videos is taken for."""

    TRACKS = auto()
    LIKELY_TRACKS = auto()
    """Positions, with nothing to show what they are of."""
    LIKELY_APPARATUS = auto()
    """Positions that seem to be of the stimulus or the apparatus."""
    SIDE_FILE = auto()


def kind_of(
    path: Path, videos: Sequence[Path], named_after: bool, columns: Mapping[str, str] | None
) -> FileKind:
    """`videos` are those that the file is `named_after`, or else those in its folder."""
    words = _own_words(path, videos)
    of_apparatus = any(map(_APPARATUS.fullmatch, words))
    named_as_side_file = of_apparatus or any(map(_SIDE_FILE.fullmatch, words))
    named_as_tracks = any(map(_TRACKS.fullmatch, words)) and not named_as_side_file
    file = registry.opened(path, CameraOptions(columns=columns))
    try:
        with file.closing, parsing(path, "a file of tracks"):
            names = _names_in(file)
    except InputError:
        is_note = path.suffix.lower() == ".txt" and not named_after
        return FileKind.SIDE_FILE if named_as_side_file or is_note else FileKind.TRACKS
    if names is None:
        return FileKind.TRACKS
    points = _points(names, columns or {})
    if not points:
        return FileKind.TRACKS if named_after and named_as_tracks else FileKind.SIDE_FILE
    animals = [name for name in points if not is_scenery(name) and not _OF_A_CAMERA.search(name)]
    # A disc on a screen has a centre too.
    has_body = any(is_body_part(name) and "cent" not in name.lower() for name in animals)
    if animals and (has_body or named_as_tracks):
        return FileKind.LIKELY_TRACKS if of_apparatus else FileKind.TRACKS
    if not animals or of_apparatus or any(_OF_A_STIMULUS.fullmatch(column_key(name)) for name in names):
        return FileKind.LIKELY_APPARATUS
    return FileKind.LIKELY_TRACKS


def _own_words(path: Path, videos: Sequence[Path]) -> list[str]:
    """The words of its path that are not in the videos' paths, because loom3.csv may be of loom3.mp4."""

    def words(file: Path) -> Counter[str]:
        return Counter(map(str.lower, _WORD.findall(str(file.absolute().with_suffix("")))))

    shared: Counter[str] = Counter()
    for video in videos:
        shared |= words(video)
    return list(words(path) - shared) if videos else []


def _names_in(file: TrackFile) -> list[str] | None:
    """The names of its arrays or columns, or None if it is in a tracker's format.

    Raises an error if it is empty or cannot be opened.
    """
    if not file.start.strip(b"\0 \r\n"):
        raise InputError(f"{file.name} is empty.")
    # Settings are saved as JSON or as a pickle too, which ZebraZoom's and idtracker.ai's readers would take.
    if file.start.lstrip().startswith(b"{") or arrays.is_pickled(file):
        return None if re.search(rb"wellPoissMouv|trajectories", file.start) else []
    if (found := registry.format_by_start(file)) is None:
        return _names_in_table(file)
    if found is not arrays.HDF5 and found not in arrays.FORMATS:
        return None
    names = []
    for name, values in arrays.named_arrays(file).items():
        # A single position is a setting.
        if values.size > 3:
            names += [name, f"{name}_x", f"{name}_y"] if _holds_positions(name, values) else [name]
    return names


def _holds_positions(name: str, values: NDArray[Any]) -> bool:
    """Two channels of a log are shaped like positions too, so an array that has a name must say so."""
    shaped = arrays.with_axes_last(values)
    if shaped is None:
        return False
    if name:
        return bool(arrays.POSITIONS.fullmatch(column_key(name.rpartition(".")[2]))) or is_body_part(name)
    # Frame numbers beside their times have that shape as well.
    return shaped.ndim > 2 or not any(is_clock(column.dropna()) for _, column in pd.DataFrame(shaped).items())


def _names_in_table(file: TrackFile) -> list[str] | None:
    """As `_names_in`, for text and workbooks."""
    names = []
    # Notes are no regular table, and nor are tracks that were cut off. A header tells these two apart.
    with suppress(InputError):
        if registry.is_a_trackers_table(file):
            return None
        names = list(file.table.columns)
    if file.is_workbook:
        sheets = [[cells for _, cells in grid.rows[:_ROWS_READ]] for grid in file.grids]
    else:
        sheets = [[_cells(line) for line in file.text.lines(_ROWS_READ)]]
    for rows in sheets:
        data = next((n for n, row in enumerate(rows) if sum(map(is_number, row)) > max(1, len(row) / 3)), 0)
        names += [cell_text(cell) for row in rows[:data] for cell in row]
    return names


def _cells(line: str) -> list[str]:
    return re.split(r"[,;\t]", line.replace('"', "")) if re.search(r"[,;\t]", line) else line.split()


def _points(names: Sequence[str], columns: Mapping[str, str]) -> list[str]:
    """The points that these columns or arrays hold, with those that the user names in `columns`."""
    keys = {column_key(each) for name in names for each in (name, name.rpartition(".")[2])}
    given = [ours for ours, theirs in columns.items() if column_key(theirs) in keys]
    return [""] if "positions" in given else [point.name for point in find_points((*names, *given))]
