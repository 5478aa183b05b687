"""SLEAP: its analysis HDF5 and CSV, and its own .slp through the sleap-io package."""

import json
from dataclasses import replace
from typing import Any

import numpy as np

from escapekit.core.errors import InputError, counted
from escapekit.tracks.read import plain, plain_data
from escapekit.tracks.read.columns import first_of
from escapekit.tracks.read.raw import RawTracks
from escapekit.tracks.read.source import Format, TrackFile
from escapekit.tracks.tracks import require_size

# Scores are the heights of peaks, not probabilities, and SLEAP itself keeps those above this.
MIN_SCORE = 0.2
_AXES = ("frame", "track", "node", "xy")
_FOR_MATLAB = ("track", "xy", "node", "frame")
_NO_IDENTITIES = "has several animals in a frame, but no tracks. Run SLEAP's tracking first."


def _read_analysis(file: TrackFile) -> RawTracks:
    points, nodes = plain_data.numbers(file.hdf5, "tracks"), plain_data.names(file.hdf5, "node_names")
    axes = list(_FOR_MATLAB if points.shape[1:3] == (2, len(nodes)) else _FOR_MATLAB[::-1])
    if "dims" in file.hdf5["tracks"].attrs:
        axes = json.loads(file.hdf5["tracks"].attrs["dims"])
    positions, scores = points.transpose([axes.index(axis) for axis in _AXES]), None
    if "point_scores" in file.hdf5:
        axes.remove("xy")
        scores = plain_data.numbers(file.hdf5, "point_scores").transpose([axes.index(a) for a in _AXES[:3]])
    names = plain_data.names(file.hdf5, "track_names")
    if not names and positions.shape[1] > 1:
        raise InputError(f"{file.name} {_NO_IDENTITIES}")
    return _raw(positions, scores, names, nodes)


def _read_csv(file: TrackFile) -> RawTracks:
    table, notes = file.table, []
    if "track" not in table:
        raise InputError(f"{file.name} has sleap-io's layout 'frames'. Export it in the layout 'sleap'.")
    codes, names = table.coded_labels("track")
    if "" in names and len(names) > 1:
        table = table.select(codes != names.index(""))
        notes = [f"Left out {counted(len(codes) - len(table), 'instance')} that SLEAP gave no track."]
    elif names == [""] and "node" not in table and len(np.unique(table.numbers("frame_idx"))) < len(table):
        raise InputError(f"{file.name} {_NO_IDENTITIES}")
    return replace(plain.from_table(table), y="down", min_confidence=MIN_SCORE, notes=notes)


def _read_project(file: TrackFile) -> RawTracks:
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
    (video,), nodes = videos.values(), labels.skeleton.node_names
    frames = max(frame.frame_idx for frame in labels.labeled_frames) + 1
    require_size(file.name, frames, len(labels.tracks) * len(nodes))
    points = labels.numpy(video=video, return_confidence=True)
    raw = _raw(points[..., :2], points[..., 2], [track.name for track in labels.tracks], nodes)
    return replace(raw, fps=video.backend_metadata.get("fps") or None)


def _raw(positions: Any, scores: Any, tracks: list[str], nodes: list[str]) -> RawTracks:
    return RawTracks(
        positions=positions,
        individuals=tracks or [""],
        keypoints=nodes,
        confidence=scores,
        y="down",
        min_confidence=MIN_SCORE,
    )


ANALYSIS = Format("SLEAP analysis HDF5", lambda file: "node_names" in file.hdf5, _read_analysis)
PROJECT = Format("SLEAP project", lambda file: "videos_json" in file.hdf5, _read_project)
CSV = Format(
    "SLEAP CSV",
    lambda file: "frame_idx" in file.table and bool(first_of(file.table, ("track", "inst0.track"))),
    _read_csv,
)
