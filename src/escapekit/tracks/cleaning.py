"""From a tracker's guesses to positions and headings that can be measured."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from escapekit.core.angles import direction, wrap
from escapekit.core.arrays import Bools, Floats
from escapekit.core.compiled import compiled
from escapekit.core.errors import InputError, require_range
from escapekit.tracks import series
from escapekit.tracks.body import Body, find_body, lengths, quantile_of_known, typical_poses
from escapekit.tracks.eyes import with_mid_eyes
from escapekit.tracks.flips import flipped_frames
from escapekit.tracks.jumps import drop_spikes
from escapekit.tracks.motion import jitter, travel_heading
from escapekit.tracks.options import MOST_FPS
from escapekit.tracks.tracks import Tracks, require_size

_MOST_WINDOW = 2001
# By default a gap is short if it is within both of these, or is a single frame.
_SHORT_GAP_FRAMES, _SHORT_GAP_S = 5, 0.1


@dataclass(frozen=True, kw_only=True)
class Cleaning:
    """How to clean. Windows are in seconds."""

    head: str | None = None
    tail: str | None = None
    midline: Sequence[str] = ()
    centre: str | None = None
    min_confidence: float | None = None
    max_gap_s: float | None = None
    resample_fps: float | None = None
    smooth_s: float = 0.0
    smooth_order: int = 2
    find_jumps: bool = False
    """Also find the leaps that no animal made, and drop those that come straight back."""

    def __post_init__(self) -> None:
        require_range("The least confidence", self.min_confidence or 0, 0, 100)
        require_range("The longest gap to bridge, in seconds,", self.max_gap_s or 0, 0, 1e6)
        require_range("The smoothing window, in seconds,", self.smooth_s, 0, 1e6)
        require_range("The order of the smoothing", self.smooth_order, 0, 9)
        if self.resample_fps is not None:
            require_range("The rate to resample to", self.resample_fps, 0, MOST_FPS, above=True)


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class CleanTracks:
    """Cleaned tracks, with each animal's centre, heading and length."""

    tracks: Tracks
    body: Body
    jitter: Floats
    """The tracker's noise at each (individual, keypoint) before smoothing, as a standard deviation."""
    trusted: Bools
    """Which (frame, individual, keypoint) were tracked with confidence, in the frames of the file."""
    observed: Bools
    """Which (frame, individual, keypoint) of `tracks` were really seen. The others are bridged or missing."""
    flipped: Bools
    """Which (frame, individual) had head and tail put back, in the frames of the file."""
    jumps: Bools
    """Which (frame, individual) begin with a leap, in the frames of the file, if they were looked for."""
    min_confidence: float
    max_gap_s: float

    @cached_property
    def seen(self) -> Bools:
        """Which (individual, keypoint) were ever tracked with confidence."""
        return np.asarray(self.trusted.max(axis=0))

    @cached_property
    def centre(self) -> Floats:
        """Each animal's place, shaped (frame, individual, 2)."""
        return _centres(self.tracks, self.body)

    @cached_property
    def heading_source(self) -> tuple[str, ...]:
        """For each individual 'keypoints', 'column' or 'motion'."""
        seen, column = self.seen, self.tracks.heading_rad
        sources = np.full(len(seen), "motion", dtype="U9")
        if column is not None:
            sources[~np.isnan(column).all(axis=0)] = "column"
        if self.body.rear is not None:
            sources[seen[:, self.body.head] & seen[:, self.body.rear]] = "keypoints"
        return tuple(sources.tolist())

    @cached_property
    def heading_rad(self) -> Floats:
        """Each (frame, individual)'s heading in [−π, π]. NaN if it is lost, or is a still centroid."""
        tracks, body, sources = self.tracks, self.body, np.array(self.heading_source)
        if body.head is None or body.rear is None:
            heading = np.full(tracks.positions.shape[:2], np.nan)
        else:
            axis = tracks.positions[:, :, body.head] - tracks.positions[:, :, body.rear]
            heading = direction(axis)
            heading[(axis[..., 0] == 0) & (axis[..., 1] == 0)] = np.nan
        if tracks.heading_rad is not None:
            np.copyto(heading, tracks.heading_rad, where=sources == "column")
        if (sources == "motion").any():
            moving = travel_heading(self.centre, self.jitter.max(axis=1), tracks.rate)
            np.copyto(heading, moving, where=sources == "motion")
        return heading

    @cached_property
    def body_length(self) -> Floats:
        """Each individual's usual length from head to tail, in the units of the positions, or NaN."""
        return _body_lengths(self.tracks, self.body)

    @property
    def notes(self) -> list[str]:
        """What was assumed, in words."""
        names, body = self.tracks.keypoints, self.body
        notes = list(self.tracks.origin.notes)
        if "keypoints" in self.heading_source and body.head is not None and body.rear is not None:
            guess = ", taking the first keypoint for the head (--midline or --head changes this)"
            notes.append(
                f"The heading points from {names[body.rear]} to {names[body.head]}{guess * body.assumed}."
            )
            if len(body.midline) > 3 and body.rear == body.tail:
                notes.append(
                    "That line swings as the body bends. Without --tail, it is the stiff front third."
                )
        if "column" in self.heading_source:
            notes.append("The heading is the file's own.")
        if "motion" in np.array(self.heading_source)[self.seen.any(axis=1)]:
            notes.append(
                "Without a head and tail (--head, --tail), the heading is the direction of travel, "
                "so a still animal has none."
            )
        return notes


def clean(tracks: Tracks, how: Cleaning) -> CleanTracks:
    """Mask doubtful points, repair flips, bridge short gaps, resample and smooth, in that order."""
    fps = tracks.rate
    threshold = tracks.origin.min_confidence if how.min_confidence is None else how.min_confidence
    if how.head is None and not how.midline:
        tracks = with_mid_eyes(tracks)
    tracks, trusted = mask_doubtful(tracks, threshold)
    body = find_body(tracks, head=how.head, tail=how.tail, midline=how.midline, centre=how.centre)
    most_gap = max(1, min(_SHORT_GAP_FRAMES, int(_SHORT_GAP_S * fps)))
    if how.max_gap_s is not None:
        most_gap = int(how.max_gap_s * fps + 1e-9)
    flipped = _repair_flips(tracks, body, most_gap)
    noise = jitter(tracks.positions)
    positions, heading = tracks.positions, tracks.heading_rad
    jumps = np.zeros(positions.shape[:2], dtype=bool)
    if how.find_jumps:
        jumps = drop_spikes(positions, _least_jumps(tracks, body, noise))
    observed = ~np.isnan(positions[..., 0])
    series.bridge_gaps(positions, most_gap)
    if heading is not None:
        heading = series.unwrap(heading)
        series.bridge_gaps(heading, most_gap)
    tracks = replace(tracks, heading_rad=heading, confidence=None)
    del positions, heading
    if how.resample_fps not in (None, fps):
        tracks, observed = _resample(tracks, observed, how.resample_fps or fps)
    return CleanTracks(
        tracks=_smooth(tracks, how.smooth_s, how.smooth_order),
        body=body,
        jitter=noise,
        trusted=trusted,
        observed=observed,
        flipped=flipped,
        jumps=jumps,
        min_confidence=threshold,
        max_gap_s=most_gap / fps,
    )


def mask_doubtful(tracks: Tracks, min_confidence: float) -> tuple[Tracks, Bools]:
    """A copy without the points that scored below the threshold, and which points remain."""
    positions = np.array(tracks.positions, dtype=float, order="C")
    doubtful = np.zeros(positions.shape[:3], dtype=bool)
    if tracks.confidence is not None:
        np.less(tracks.confidence, min_confidence, out=doubtful)
    _blank(positions.reshape(-1, 2), doubtful.reshape(-1))
    heading = None if tracks.heading_rad is None else np.array(tracks.heading_rad, dtype=float)
    return replace(tracks, positions=positions, heading_rad=heading), np.logical_not(doubtful, out=doubtful)


@compiled
def _blank(points: Floats, doubtful: Bools) -> None:
    for point in range(len(points)):
        if doubtful[point] or not np.isfinite(points[point, 0] + points[point, 1]):
            doubtful[point] = True
            points[point, 0] = points[point, 1] = np.nan


def _body_lengths(tracks: Tracks, body: Body) -> Floats:
    if body.head is None or body.tail is None:
        return np.full(len(tracks.individuals), np.nan)
    line = typical_poses(tracks)[:, :, body.midline or (body.head, body.tail)]
    return np.asarray(quantile_of_known(lengths(np.diff(line, axis=2))).sum(axis=1))


def _least_jumps(tracks: Tracks, body: Body, noise: Floats) -> Floats:
    """A jump is far beyond the noise, and a fair part of the body or else of the ground covered."""
    points = typical_poses(tracks).reshape(-1, 2)
    extent = np.fmax.reduce(points[:, 0]) - np.fmin.reduce(points[:, 0])
    least = np.nan_to_num(_body_lengths(tracks, body) / 5, nan=extent / 100)
    return np.maximum(20 * noise, least[:, None])


def _centres(tracks: Tracks, body: Body) -> Floats:
    positions = tracks.positions
    if len(tracks.keypoints) == 1:
        return positions[:, :, 0]
    seen = ~np.isnan(typical_poses(tracks)[..., 0])
    # Points that come and go would make the mean jump, so only the steadiest ones count.
    steady = seen.mean(axis=0) >= 0.9 * seen.mean(axis=0).max(axis=1, keepdims=True)
    for preferred in ([body.head, body.tail], [body.centre]):
        if None not in preferred:
            chosen = np.isin(np.arange(steady.shape[1]), np.array(preferred))
            steady[seen.max(axis=0)[:, chosen].all(axis=1)] = chosen
    centres = np.empty((*positions.shape[:2], 2))
    _mean_of_chosen(positions, steady, centres)
    return centres


@compiled
def _mean_of_chosen(positions: Floats, chosen: Bools, out: Floats) -> None:
    for frame in range(len(positions)):
        for animal in range(positions.shape[1]):
            x, y, count = 0.0, 0.0, 0
            for point in range(positions.shape[2]):
                if chosen[animal, point]:
                    x += positions[frame, animal, point, 0]
                    y += positions[frame, animal, point, 1]
                    count += 1
            out[frame, animal, 0], out[frame, animal, 1] = x / count, y / count


def _repair_flips(tracks: Tracks, body: Body, most_gap: int) -> Bools:
    """Put swapped ends back, in place, and say where."""
    positions, heading, fps = tracks.positions, tracks.heading_rad, tracks.rate
    flipped = np.zeros(positions.shape[:2], dtype=bool)
    line = body.midline or (() if body.head is None or body.tail is None else (body.head, body.tail))
    for front, back in zip(line[: len(line) // 2], line[::-1], strict=False):
        poses = typical_poses(tracks)
        spans = quantile_of_known(lengths(poses[:, :, front] - poses[:, :, back]))
        for animal in np.flatnonzero(spans > 0).tolist():
            ends = positions[:, animal, front], positions[:, animal, back]
            # One animal's frames lie far apart in memory, so they are gathered once.
            head, tail = (end.view(complex).copy().view(float) for end in ends)
            axis = head - tail
            # In a tight C the ends pass close by each other, and the line between them swings round.
            axis[lengths(axis) < spans[animal] / 2] = np.nan
            swap = flipped_frames(axis, (head + tail) / 2, spans[animal], fps, most_gap)
            ends[0][swap], ends[1][swap] = tail[swap], head[swap]
            flipped[:, animal] |= swap
    if heading is not None and body.rear is None:
        centres = _centres(tracks, body)
        for animal, noise in enumerate(jitter(centres)):
            axis = np.stack([np.cos(heading[:, animal]), np.sin(heading[:, animal])], axis=1)
            # With no body to go by, a length is a distance that noise cannot cover.
            swap = flipped_frames(axis, centres[:, animal].copy(), max(30 * noise, 1e-12), fps, most_gap)
            heading[swap, animal] += np.pi
            flipped[:, animal] |= swap
    return flipped


def _resample(tracks: Tracks, observed: Bools, fps: float) -> tuple[Tracks, Bools]:
    step = tracks.rate / fps
    first = int(np.ceil(tracks.first_frame / step - 1e-9))
    last = int((tracks.first_frame + len(tracks) - 1) / step + 1e-9)
    require_size(tracks.origin.name, last - first + 1, tracks.positions[0].size // 2)
    frames = np.arange(first, last + 1) * step - tracks.first_frame
    heading = None if tracks.heading_rad is None else series.sample(tracks.heading_rad, frames)
    positions = series.sample(tracks.positions, frames)
    observed = series.sample(observed.astype(float), frames) == 1
    return replace(tracks, positions=positions, heading_rad=heading, fps=fps, first_frame=first), observed


def _smooth(tracks: Tracks, seconds: float, order: int) -> Tracks:
    window = series.odd_window(seconds, tracks.rate)
    if window > _MOST_WINDOW:
        raise InputError(
            f"A smoothing window of {seconds:g} s is {window:,} frames, and the limit is {_MOST_WINDOW:,}. "
            "Give the window in seconds."
        )
    heading = None if tracks.heading_rad is None else wrap(series.smooth(tracks.heading_rad, window, order))
    return replace(tracks, positions=series.smooth(tracks.positions, window, order), heading_rad=heading)
