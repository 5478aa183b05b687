"""SLEAP: its analysis HDF5 and CSV, and its own .slp through the sleap-io package.

SLEAP calls a keypoint a node, one animal in one frame an instance, and an identity a track. Positions are
pixels with y down.

    analysis HDF5   'tracks' shaped (track, xy, node, frame), with 'node_names' and 'track_names'
    CSV             track, frame_idx, instance.score, head.x, head.y, head.score, …

Finding poses and tracking them are separate steps. Without the second, the instances of a frame are in no
fixed order, and to read them as animals would turn every change of order into a leap. Such files are refused.
"""

import json
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from escapekit.core.arrays import Bools, Floats
from escapekit.core.errors import InputError, counted
from escapekit.tables import hdf5
from escapekit.tables.table import Table
from escapekit.tracks.read import plain
from escapekit.tracks.read.columns import find_points, first_of
from escapekit.tracks.read.raw import RawTracks
from escapekit.tracks.read.source import FileFormat, TrackFile
from escapekit.tracks.tracks import require_size

# Scores are the heights of peaks, not probabilities, and SLEAP itself keeps those above this.
MIN_SCORE = 0.2
_AXES = ("frame", "track", "node", "xy")
_FOR_MATLAB = ("track", "xy", "node", "frame")
_NO_IDENTITIES = "has several animals in a frame, but no tracks. Run SLEAP's tracking first."


def _read_analysis(file: TrackFile) -> RawTracks:
    """SLEAP orders the axes for MATLAB. sleap-io may order them otherwise, and then names them."""
    points = hdf5.numbers(file.hdf5, "tracks")
    nodes = hdf5.names(file.hdf5, "node_names")
    axes = list(_FOR_MATLAB if points.shape[1:3] == (2, len(nodes)) else _FOR_MATLAB[::-1])
    if "dims" in file.hdf5["tracks"].attrs:
        axes = json.loads(file.hdf5["tracks"].attrs["dims"])
    positions = points.transpose([axes.index(axis) for axis in _AXES])
    scores = None
    if "point_scores" in file.hdf5:
        axes.remove("xy")
        scores = hdf5.numbers(file.hdf5, "point_scores").transpose([axes.index(axis) for axis in _AXES[:3]])
    names = hdf5.names(file.hdf5, "track_names")
    if positions.shape[1] == 1 or (names and not _may_be_slots(file.hdf5, names)):
        return _raw(positions, scores, names, nodes)
    if not names or _slots_change_animals(positions):
        raise InputError(f"{file.name} {_NO_IDENTITIES}")
    note = "The file has no tracking scores. If SLEAP's tracking was not run, its tracks are no identities."
    return _raw(positions, scores, names, nodes).noting(note)


def _may_be_slots(file: Any, names: list[str]) -> bool:
    """Without tracks, sleap-io fills track_0, track_1 and so on in the order of each frame's instances."""
    numbered = names == [f"track_{number}" for number in range(len(names))]
    if not (numbered and "sleap_io_version" in file.attrs and "tracking_scores" in file):
        return False
    return not np.nan_to_num(hdf5.numbers(file, "tracking_scores")).any()


def _slots_change_animals(positions: Floats) -> bool:
    """Whether some slot ever lands much nearer to where another was than to where it was itself."""
    # As complex numbers, a distance is an absolute value. A step is that of the node that moved least.
    points = positions[..., 0] + 1j * positions[..., 1]
    for slot in range(points.shape[1]):
        steps = np.fmin.reduce(np.abs(points[1:, [slot]] - points[:-1]), axis=2)
        if (np.fmin.reduce(steps, axis=1) < steps[:, slot] / 4).any():
            return True
    return False


def _read_csv(file: TrackFile) -> RawTracks:
    """A row for each instance, which is one animal in one frame."""
    table = file.table
    if "track" not in table:
        raise InputError(f"{file.name} has sleap-io's layout 'frames'. Export it in the layout 'sleap'.")
    frames = table.numbers("frame_idx")
    codes, names = table.coded_labels("track")
    tracked = np.array([name != "" for name in names])[codes]
    keep = np.ones(len(table), dtype=bool)
    notes = []
    if not tracked.all():
        # A frame in which nothing was found may have a row of blanks.
        keep = tracked | _has_points(table)
    if tracked.any() and (loose := int((keep & ~tracked).sum())):
        keep = tracked
        notes = [f"Left out {counted(loose, 'instance')} that SLEAP gave no track."]
    if "node" not in table:
        keep = _without_corrected(table, frames * len(names) + codes, keep, bool(tracked.any()))
    if not keep.any():
        raise InputError(f"{file.name} holds no tracked positions.")
    raw = plain.from_table(table if keep.all() else table.select(keep), file.options)
    if raw.fps is None and np.isfinite(frames).all():
        # The rows of blanks were left out, but their frames are still part of the clip.
        raw = raw.spanning(int(frames.min()), int(np.ptp(frames)) + 1, file.name)
    return replace(raw, y="down", min_confidence=MIN_SCORE).noting(*notes)


def _has_points(table: Table) -> Bools:
    """Which rows have at least one node."""
    found = [np.isfinite(table.unbounded_numbers(point.x)) for point in find_points(tuple(table.columns))]
    return np.asarray(np.any(found, axis=0))


def _without_corrected(table: Table, instances: Floats, keep: Bools, tracked: bool) -> Bools:
    """Proofreading adds the user's instance, which has no score, beside the prediction that it replaces."""
    score = first_of(table, ("instance.score", "score"))
    by_user = keep & np.isnan(table.unbounded_numbers(score)) if score else np.zeros_like(keep)
    if not tracked and any(pd.Index(instances[keep & kind]).has_duplicates for kind in (by_user, ~by_user)):
        raise InputError(f"{table.name} {_NO_IDENTITIES}")
    return keep & (by_user | ~np.isin(instances, instances[by_user]))


def _read_project(file: TrackFile) -> RawTracks:
    """The poses of a project with one video."""
    try:
        import sleap_io
    except ImportError as error:
        raise InputError(
            f"{file.name} needs the sleap-io package. Install it with: pip install 'escapekit[sleap]'. "
            "Or export an analysis HDF5 file from SLEAP."
        ) from error
    labels = sleap_io.load_slp(str(file.path.resolve()), open_videos=False)
    videos = {id(frame.video): frame.video for frame in labels.labeled_frames}
    if len(videos) != 1:
        raise InputError(
            f"{file.name} has poses in {counted(len(videos), 'video')}. Export an analysis file for each."
        )
    if not labels.tracks and any(len(frame.predicted_instances) > 1 for frame in labels.labeled_frames):
        raise InputError(f"{file.name} {_NO_IDENTITIES}")
    (video,) = videos.values()
    nodes = labels.skeleton.node_names
    frames = max(frame.frame_idx for frame in labels.labeled_frames) + 1
    require_size(file.name, frames, len(labels.tracks) * len(nodes))
    points = labels.numpy(video=video, return_confidence=True)
    raw = _raw(points[..., :2], points[..., 2], [track.name for track in labels.tracks], nodes)
    return replace(raw, fps=video.backend_metadata.get("fps") or None)


def _raw(positions: Any, scores: Any, tracks: list[str], nodes: list[str]) -> RawTracks:
    """With SLEAP's conventions. A project with one animal need have no track."""
    return RawTracks(
        positions=positions,
        individuals=tracks or [""],
        keypoints=nodes,
        confidence=scores,
        y="down",
        min_confidence=MIN_SCORE,
    )


FORMATS = (
    FileFormat(
        "SLEAP analysis HDF5", lambda file: "node_names" in file.hdf5, _read_analysis, looks_at="hdf5"
    ),
    FileFormat("SLEAP project", lambda file: "videos_json" in file.hdf5, _read_project, looks_at="hdf5"),
    FileFormat(
        "SLEAP CSV",
        lambda file: "frame_idx" in file.table and bool(first_of(file.table, ("track", "inst0.track"))),
        _read_csv,
        looks_at="table",
    ),
)
