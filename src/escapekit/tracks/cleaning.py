"""From a tracker's guesses to positions and headings that can be measured.

The steps, in order: doubtful points are removed, swaps of identity and of head and tail are undone, spikes
are removed, short gaps are bridged, and the tracks are resampled and smoothed. Where an animal leaps or its
identity is in doubt, the track is cut: the gap there is never bridged.

A bridged point is a convenience for drawing and smoothing, and no evidence of what the animal did.
`CleanTracks.observed` tells the two apart.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from escapekit.core.angles import wrap
from escapekit.core.arrays import Bools, Floats, evenly_spaced
from escapekit.core.compiled import compiled
from escapekit.core.errors import InputError, require_range
from escapekit.tracks import series
from escapekit.tracks.body import Body, distances, find_body, typical_poses
from escapekit.tracks.eyes import with_mid_eyes
from escapekit.tracks.flips import flipped_frames, flipped_pairs, with_reversals
from escapekit.tracks.jumps import drop_spikes
from escapekit.tracks.motion import travel_heading
from escapekit.tracks.noise import jitter, noise_of
from escapekit.tracks.series import quantile_of_known
from escapekit.tracks.swaps import Swap, find_swaps, undo_swaps
from escapekit.tracks.tracks import MOST_FPS, Tracks, require_size

_MOST_WINDOW = 2001
# By default a gap is short if it is within both of these, or is a single frame.
_SHORT_GAP_FRAMES = 5
_SHORT_GAP_S = 0.1
_SCORES_SAMPLED = 100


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

    def __post_init__(self) -> None:
        require_range("`min_confidence`", self.min_confidence or 0, 0, 100)
        require_range("`max_gap_s`", self.max_gap_s or 0, 0, 1e6)
        require_range("`smooth_s`", self.smooth_s, 0, 1e6)
        require_range("`smooth_order`", self.smooth_order, 0, 9)
        if self.resample_fps is not None:
            require_range("`resample_fps`", self.resample_fps, 0, MOST_FPS, above=True)


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class CleanTracks:
    """Cleaned tracks, with each animal's centre, heading and length."""

    tracks: Tracks
    body: Body
    jitter: Floats
    """The tracker's noise at each (individual, keypoint) in the file, as a standard deviation."""
    smoothing: float
    """About how many frames each position is an average of, here or before. It is 1 for raw tracks."""
    trusted: Bools
    """Which (frame, individual, keypoint) were tracked with confidence, in the frames of the file."""
    faint: Bools
    """Which (individual, keypoint) mostly scored well below 1, even if they were used."""
    observed: Bools
    """Which (frame, individual, keypoint) of `tracks` were really seen. The others are bridged or missing."""
    flipped: Bools
    """Which (frame, individual) had head and tail put back, in the frames of the file."""
    jumps: Bools
    """Which (frame, individual) begin with a leap, in the frames of the file."""
    swaps: Sequence[Swap]
    """The swaps of identity that were repaired, and the doubtful ones at which the tracks were cut."""
    min_confidence: float
    max_gap_s: float

    @cached_property
    def seen(self) -> Bools:
        """Which (individual, keypoint) were ever tracked with confidence."""
        return np.asarray(self.trusted.max(axis=0))

    @cached_property
    def centre(self) -> Floats:
        """Each animal's position, shaped (frame, individual, 2)."""
        return _mean_of(self.tracks.positions, self.centre_points)

    @cached_property
    def centre_points(self) -> Bools:
        """Which (individual, keypoint) the centre is the mean of."""
        return _centre_points(self.tracks, self.body)

    @cached_property
    def heading_source(self) -> tuple[str, ...]:
        """For each individual 'keypoints', 'column' or 'motion'."""
        seen = self.seen
        column = self.tracks.heading_rad
        sources = np.full(len(seen), "motion", dtype="U9")
        if column is not None:
            sources[~np.isnan(column).all(axis=0)] = "column"
        if self.body.rear is not None:
            sources[seen[:, self.body.head] & seen[:, self.body.rear]] = "keypoints"
        return tuple(sources.tolist())

    @cached_property
    def heading_rad(self) -> Floats:
        """Each (frame, individual)'s heading in [−π, π]. NaN if it is lost, or is a still centroid."""
        tracks = self.tracks
        body = self.body
        sources = np.array(self.heading_source)
        if body.head is None or body.rear is None:
            heading = np.full(tracks.positions.shape[:2], np.nan)
        else:
            x, y = (
                tracks.positions[:, :, body.head, axis] - tracks.positions[:, :, body.rear, axis]
                for axis in (0, 1)
            )
            y[(x == 0) & (y == 0)] = np.nan
            heading = np.arctan2(y, x, out=y)
        if tracks.heading_rad is not None:
            np.copyto(heading, tracks.heading_rad, where=sources == "column")
        if (sources == "motion").any():
            moving = travel_heading(self.centre, (self.jitter * self.centre_points).max(axis=1), tracks.rate)
            np.copyto(heading, moving, where=sources == "motion")
        return heading

    @cached_property
    def body_length(self) -> Floats:
        """Each individual's usual length from head to tail, in the units of the positions, or NaN."""
        return _body_lengths(self.tracks, self.body)

    def path(self, individual: int | str) -> Floats:
        """One individual's centre in each frame, with its height as a third coordinate if that is tracked.

        Args:
            individual: Its name, or its index from 0.
        """
        count = len(self.tracks.individuals)
        if isinstance(individual, str):
            individual = self.tracks.individual(individual)
        elif individual not in range(-count, count):
            raise InputError(
                f"`individual` must be a name, or an index from 0 to {count - 1}, not {individual}."
            )
        individual = int(individual)
        # As complex numbers, the two coordinates are copied in one step.
        centre = self.centre.view(complex)[:, individual].copy().view(float)
        if self.tracks.height is None:
            return centre
        height = self.tracks.height[:, individual, self.centre_points[individual]]
        return np.column_stack([centre, height.mean(axis=1)])

    @property
    def notes(self) -> list[str]:
        """What was assumed, in words."""
        names = self.tracks.keypoints
        body = self.body
        notes = list(self.tracks.origin.notes)
        if "keypoints" in self.heading_source and body.head is not None and body.rear is not None:
            guess = ", which was taken for the head (`midline` or `head` changes this)"
            notes.append(
                f"The heading points from {names[body.rear]} to {names[body.head]}{guess * body.assumed}."
            )
            if len(body.midline) > 3 and body.rear == body.tail:
                notes.append(
                    "That line swings as the body bends. Without `tail`, it is the stiff front third."
                )
        if "column" in self.heading_source:
            notes.append("The heading is the file's own.")
        if "motion" in np.array(self.heading_source)[self.seen.any(axis=1)]:
            notes.append(
                "Without a head and tail (`head`, `tail`), the heading is the direction of travel, "
                "so a still animal has none."
            )
        if any(swap.repaired for swap in self.swaps):
            notes.append(
                "Swaps of identity between animals were repaired. The check of the tracks lists them."
            )
        if not all(swap.repaired for swap in self.swaps):
            notes.append("Tracks were cut where two animals may have changed identities.")
        return notes


def clean(tracks: Tracks, how: Cleaning, body: Body | None = None) -> CleanTracks:
    """A cleaned copy of the tracks, by the steps above. The `body` is found, unless it is known already."""
    fps = tracks.rate
    threshold = tracks.origin.min_confidence if how.min_confidence is None else how.min_confidence
    if how.head is None and not how.midline:
        tracks = with_mid_eyes(tracks)
    faint = _faint_points(tracks, threshold)
    # From here on the arrays are our own, and are changed in place.
    tracks, trusted = mask_doubtful(tracks, threshold)
    body = body or find_body(tracks, head=how.head, tail=how.tail, midline=how.midline, centre=how.centre)
    most_gap = max(1, min(_SHORT_GAP_FRAMES, int(_SHORT_GAP_S * fps)))
    if how.max_gap_s is not None:
        most_gap = int(how.max_gap_s * fps + 1e-9)
    noise = noise_of(tracks.positions)
    cuts = np.zeros(trusted.shape[:2], dtype=bool)
    swaps = _repair_swaps(tracks, body, noise.jitter, trusted, cuts)
    flipped = _repair_flips(tracks, body, most_gap)
    jumps = _drop_spikes(tracks, body, noise.jitter, cuts)
    tracks, observed = _bridge(tracks, cuts, most_gap)
    if how.resample_fps not in (None, fps):
        tracks, observed = _resample(tracks, observed, how.resample_fps or fps)
    return CleanTracks(
        tracks=_smooth(tracks, how.smooth_s, how.smooth_order),
        body=body,
        jitter=noise.jitter,
        # A Savitzky–Golay filter averages over about a third of its window.
        smoothing=max(1, noise.smoothing * tracks.rate / fps, how.smooth_s * tracks.rate / 3),
        trusted=trusted,
        faint=faint,
        observed=observed,
        flipped=flipped,
        jumps=jumps,
        swaps=swaps,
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
    height = None if tracks.height is None else np.where(doubtful, np.nan, tracks.height).copy(order="C")
    masked = replace(tracks, positions=positions, height=height, heading_rad=heading, confidence=None)
    return masked, np.logical_not(doubtful, out=doubtful)


@compiled
def _blank(points: Floats, doubtful: Bools) -> None:
    for point in range(len(points)):
        if doubtful[point] or not np.isfinite(points[point, 0] + points[point, 1]):
            doubtful[point] = True
            points[point, 0] = points[point, 1] = np.nan


def _faint_points(tracks: Tracks, min_confidence: float) -> Bools:
    if tracks.confidence is None:
        return np.zeros(tracks.positions.shape[1:3], dtype=bool)
    scores = tracks.confidence[evenly_spaced(len(tracks), _SCORES_SAMPLED)]
    return np.asarray((scores < 1 - (1 - min_confidence) / 4).mean(axis=0) > 0.5)


def _body_lengths(tracks: Tracks, body: Body) -> Floats:
    """The sum of the median lengths of the midline's segments."""
    if body.head is None or body.tail is None:
        return np.full(len(tracks.individuals), np.nan)
    line = body.midline or (body.head, body.tail)
    poses = typical_poses(tracks, with_height=True)
    lengths = np.asarray(quantile_of_known(distances(poses, line[:-1], line[1:])).sum(axis=1))
    for individual in np.flatnonzero(np.isnan(lengths)):
        # A faint tail's tip may never be seen, and most of a midline is better than no length at all.
        seen = [point for point in line if not np.isnan(poses[:, individual, point, 0]).all()]
        if len(seen) > max(2, len(line) / 2):
            lengths[individual] = quantile_of_known(
                distances(poses[:, individual], seen[:-1], seen[1:])
            ).sum()
    return lengths


def _centre_points(tracks: Tracks, body: Body) -> Bools:
    """The body's own centre, or else its two ends, or else the points that are nearly always there."""
    if len(tracks.keypoints) == 1:
        return np.ones((len(tracks.individuals), 1), dtype=bool)
    x = typical_poses(tracks)[..., 0]
    if body.centre is not None and (x[..., body.centre] == x[..., body.centre]).any(axis=0).all():
        return np.asarray(np.arange(x.shape[2]) == np.full((x.shape[1], 1), body.centre))
    seen = (~np.isnan(x)).mean(axis=0)
    # Points that come and go would make the mean jump, so only the steadiest ones count.
    steady: Bools = seen >= 0.9 * seen.max(axis=1, keepdims=True)
    for preferred in ([body.head, body.tail], [body.centre]):
        if None not in preferred:
            chosen = np.zeros(len(tracks.keypoints), dtype=bool)
            chosen[np.array(preferred)] = True
            steady[seen[:, chosen].all(axis=1)] = chosen
    return steady


def _mean_of(positions: Floats, chosen: Bools) -> Floats:
    if positions.shape[2] == 1:
        return positions[:, :, 0]
    centres = np.empty((*positions.shape[:2], 2))
    _mean_of_chosen(positions, chosen, centres)
    return centres


@compiled
def _mean_of_chosen(positions: Floats, chosen: Bools, out: Floats) -> None:
    for frame in range(len(positions)):
        for animal in range(positions.shape[1]):
            x = y = 0.0
            count = 0
            for point in range(positions.shape[2]):
                if chosen[animal, point]:
                    x += positions[frame, animal, point, 0]
                    y += positions[frame, animal, point, 1]
                    count += 1
            out[frame, animal, 0] = x / count
            out[frame, animal, 1] = y / count


def _repair_swaps(tracks: Tracks, body: Body, noise: Floats, trusted: Bools, cuts: Bools) -> list[Swap]:
    """Give each animal its own track, in place, and say where identities had changed."""
    if len(tracks.individuals) == 1:
        return []
    chosen = _centre_points(tracks, body)
    centres = _mean_of(tracks.positions, chosen).view(complex)[..., 0]
    swaps = find_swaps(np.ascontiguousarray(centres), (noise * chosen).max(axis=1), tracks.rate, cuts)
    for values in (tracks.positions, tracks.height, tracks.heading_rad, trusted):
        if values is not None:
            undo_swaps(values, swaps)
    return swaps


def _repair_flips(tracks: Tracks, body: Body, most_gap: int) -> Bools:
    """Put swapped ends back, in place, and say where."""
    points = tracks.positions.view(complex)[..., 0]
    flipped = np.zeros(points.shape[:2], dtype=bool)
    line = body.midline or (() if body.head is None or body.tail is None else (body.head, body.tail))
    if line:
        # Each pair of points at the same distance from the two ends may have changed places.
        pairs = np.array([line[: len(line) // 2], line[::-1][: len(line) // 2]])
        spans = quantile_of_known(distances(typical_poses(tracks), *pairs))
        for animal in np.flatnonzero(with_reversals(points, pairs, spans, most_gap).any(axis=1)).tolist():
            swaps = flipped_pairs(points[:, animal][:, pairs], spans[animal], tracks.rate, most_gap)
            rows, pair = np.nonzero(swaps)
            for values in (points, tracks.height):
                if values is not None:
                    values[rows, animal, pairs[:, pair]] = values[rows, animal, pairs[::-1, pair]]
            flipped[rows, animal] = True
    if tracks.heading_rad is not None and body.rear is None:
        centres = _mean_of(tracks.positions, _centre_points(tracks, body))
        for animal, noise in enumerate(noise_of(centres[:, :, None]).jitter[:, 0]):
            axis = np.exp(1j * tracks.heading_rad[:, animal])
            path = centres[:, animal].view(complex)[:, 0].copy()
            # With no body to go by, a length is a distance that noise cannot cover.
            swap = flipped_frames(axis, path, max(30 * noise, 1e-12), 0.0, tracks.rate, most_gap)
            tracks.heading_rad[swap, animal] += np.pi
            flipped[:, animal] |= swap
    return flipped


def _drop_spikes(tracks: Tracks, body: Body, noise: Floats, cuts: Bools) -> Bools:
    """Remove spikes in place, mark the `cuts`, and say which (frame, individual) begin with a leap."""
    # A leap is far beyond the noise, and a fair part of the body or else of the ground covered.
    size = _body_lengths(tracks, body) / 5
    if (unknown := np.isnan(size)).any():
        x = typical_poses(tracks)[..., 0]
        size[unknown] = (np.fmax.reduce(x, axis=None) - np.fmin.reduce(x, axis=None)) / 100
    least = np.fmax(20 * noise, size[:, None])
    jumps = np.zeros_like(cuts)
    drop_spikes(tracks.positions.view(complex)[..., 0], least, jumps, cuts)
    if tracks.height is not None:
        height = tracks.height.astype(complex)
        drop_spikes(height, np.fmax(least, 20 * jitter(height[..., None].view(float))), jumps, cuts)
        removed = np.isnan(height) | np.isnan(tracks.positions[..., 0])
        tracks.positions[removed] = tracks.height[removed] = np.nan
    return jumps


def _bridge(tracks: Tracks, cuts: Bools, most_gap: int) -> tuple[Tracks, Bools]:
    """The tracks with short gaps bridged and the cuts left open, and which points were really seen."""
    cut = np.divmod(np.flatnonzero(cuts), cuts.shape[1])
    observed = ~np.isnan(tracks.positions[..., 0])
    observed[cut] = False
    heading = None if tracks.heading_rad is None else series.unwrap(tracks.heading_rad)
    for values in (tracks.positions, tracks.height, heading):
        if values is not None:
            series.bridge_gaps(values, most_gap)
            values[cut] = np.nan
    return replace(tracks, heading_rad=heading), observed


def _resample(tracks: Tracks, observed: Bools, fps: float) -> tuple[Tracks, Bools]:
    """A new point counts as observed if the old ones on both sides of it were."""
    step = tracks.rate / fps
    first = int(np.ceil(tracks.first_frame / step - 1e-9))
    last = int((tracks.first_frame + len(tracks) - 1) / step + 1e-9)
    require_size(tracks.origin.name, last - first + 1, tracks.positions[0].size // 2)
    frames = np.arange(first, last + 1) * step - tracks.first_frame
    resampled = replace(
        tracks,
        positions=series.sample(tracks.positions, frames),
        height=None if tracks.height is None else series.sample(tracks.height, frames),
        heading_rad=None if tracks.heading_rad is None else series.sample(tracks.heading_rad, frames),
        fps=fps,
        first_frame=first,
    )
    return resampled, series.sample(observed.astype(float), frames) == 1


def _smooth(tracks: Tracks, seconds: float, order: int) -> Tracks:
    window = series.odd_window(seconds, tracks.rate)
    if window > _MOST_WINDOW:
        raise InputError(
            f"A smoothing window of {seconds:g} s is {window:,} frames, and the limit is {_MOST_WINDOW:,}. "
            "Give the window in seconds."
        )
    heading = tracks.heading_rad
    return replace(
        tracks,
        positions=series.smooth(tracks.positions, window, order),
        height=None if tracks.height is None else series.smooth(tracks.height, window, order),
        heading_rad=None if heading is None else wrap(series.smooth(heading, window, order)),
    )
