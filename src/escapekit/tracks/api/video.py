"""Tracking videos, to look at the tracks and to keep them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from escapekit.core.errors import InputError
from escapekit.core.options import public
from escapekit.reporting.page import Listing, Page
from escapekit.reporting.result import Plots, Result, Run
from escapekit.tables.run_folder import Content
from escapekit.tables.saved_tables import write_csv
from escapekit.tracks.api.batch import Clip, gather, pooled_notes
from escapekit.tracks.options import CameraOptions, VideoOptions
from escapekit.tracks.read import video_clips
from escapekit.tracks.read.folders import is_paths
from escapekit.tracks.read.videos import table_in_pixels, track_file
from escapekit.tracks.report import video as text
from escapekit.tracks.tracks import Tracks
from escapekit.video.read import SUFFIXES
from escapekit.video.tracking import SURE, Tracked

_MOST_IN_DETAIL = 6
_MOST_IN_THE_GALLERY = 48
_COLUMNS = (
    *("file", "individual", "frames", "tracked_share", "touching_frames", "moved", "body"),
    *("length_px", "x_px", "y_px", "problems"),
)


@dataclass(frozen=True, eq=False)
class _TrackedClip:
    path: Path
    tracked: Tracked
    tracks: Tracks


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class VideoTracks(Result):
    """The animals that were tracked in some videos."""

    command: ClassVar[str] = video_clips.COMMAND
    answers: ClassVar[Sequence[str]] = ("sources",)

    animals: pd.DataFrame
    """animals.csv: a row for each animal in each video."""
    _clips: Mapping[str, _TrackedClip]

    @property
    def tracks(self) -> dict[str, Tracks]:
        """Each video's tracks, by its name. They are saved in the folder `tracks`."""
        return {name: clip.tracks for name, clip in self._clips.items()}

    @property
    def sources(self) -> dict[str, str]:
        """The video behind each saved file of tracks."""
        return {_saved_as(name, clip.path): str(clip.path) for name, clip in self._clips.items()}

    def summary(self) -> Listing:
        return text.summary(self.animals)

    def _files(self) -> Mapping[str, Content]:
        saved = {
            _saved_as(name, clip.path): partial(_write, clip.tracks) for name, clip in self._clips.items()
        }
        return {"animals.csv": self.animals, **saved}

    def _plots(self) -> Plots:
        from escapekit.tracks.plots import videos

        shown = [(name, self._clips[name].path, self._clips[name].tracked) for name in self._most_doubtful()]
        plots = {
            f"video{n}": partial(videos.detail, *clip) for n, clip in enumerate(shown[:_MOST_IN_DETAIL], 1)
        }
        if rest := shown[_MOST_IN_DETAIL : _MOST_IN_DETAIL + _MOST_IN_THE_GALLERY]:
            plots["others"] = partial(videos.gallery, rest)
        return plots

    def _page(self) -> Page:
        names = self._most_doubtful()
        return text.page(
            self.animals, names[:_MOST_IN_DETAIL], len(names[_MOST_IN_DETAIL:]), _MOST_IN_THE_GALLERY
        )

    def _most_doubtful(self) -> list[str]:
        doubts = (self.animals["problems"] != "").groupby(self.animals["file"]).sum()
        return sorted(self._clips, key=lambda name: -doubts[name])


@public(VideoOptions)
def track_videos(options: VideoOptions) -> VideoTracks:
    """Track the animals in videos with a steady background. Nothing has to be trained.

    Elongated animals get a midline from snout to tail, and others a centre and an axis. Animals are lost
    while they touch. A video that cannot be read is named, and the rest go on.

    Returns:
        `tracks`, with each video's tracks by its name, and the table `animals`, with a row for each animal.
    """
    if not is_paths(options.videos):
        raise InputError("`videos` must be a path, or a list of paths.")
    camera = CameraOptions(
        fps=options.fps, px_per_mm=options.px_per_mm, animals=options.animals, wells=options.wells
    )
    batch = gather(
        options.videos, one_recording=False, manifest=options.manifest, sheet=options.sheet, only_videos=True
    )

    def follow(clip: Clip) -> _TrackedClip:
        path = clip.recording.paths[0]
        return _TrackedClip(path.absolute(), *track_file(path, clip.camera(camera), clip.share))

    rows = []
    clips = {}
    for clip, outcome in zip(batch.clips, batch.map(follow, options.jobs), strict=True):
        if isinstance(outcome, InputError):
            rows.append({"file": clip.name, "individual": "", "problems": text.failure(outcome)})
        else:
            rows += _rows(clip.name, outcome.tracked)
            clips[clip.name] = outcome
    table = pd.DataFrame(rows, columns=list(_COLUMNS))
    table = table.astype({"frames": "Int64", "touching_frames": "Int64", "moved": "boolean"})
    notes = [clip.tracks.origin.notes for clip in clips.values()]
    return VideoTracks(
        run=Run.of(options, batch.inputs([])),
        verdict=text.verdict(table),
        notes=[*pooled_notes(notes, list(clips)), *batch.notes],
        animals=table,
        _clips=clips,
    )


def _rows(file: str, tracked: Tracked) -> list[dict[str, Any]]:
    """The rows of animals.csv. The second point is behind the snout, or else the centre."""
    rows = []
    for index, (name, look) in enumerate(tracked.animals.items()):
        seen = tracked.confidence[:, index, 1] >= SURE
        row: dict[str, Any] = {
            "file": file,
            "individual": name,
            "frames": len(seen),
            "tracked_share": seen.mean(),
            "touching_frames": tracked.touching[:, index].sum(),
        }
        if look:
            start = tracked.points[seen.argmax(), index, 1] if seen.any() else look.centre
            row |= {
                "moved": tracked.has_moved(index),
                "body": "midline" if tracked.has_midlines else "axis",
                "length_px": round(look.length, 1),
                "x_px": np.round(start.real, 1),
                "y_px": np.round(start.imag, 1),
            }
        rows.append(row | {"problems": text.problems(row, tracked)})
    return rows


def _saved_as(name: str, video: Path) -> str:
    """The video's name and folders, so that a manifest finds its tracks as it found the video."""
    stem = name.removesuffix(video.suffix) if video.suffix.lower() in SUFFIXES else name
    return str(PurePosixPath(video_clips.FOLDER, f"{stem}.csv"))


def _write(tracks: Tracks, path: Path) -> None:
    write_csv(path, table_in_pixels(tracks))
