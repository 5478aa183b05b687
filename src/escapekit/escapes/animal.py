"""One animal's series, taken out of cleaned tracks."""

import math
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from escapekit.core.angles import TAU, direction, wrap
from escapekit.core.arrays import Bools, Floats, evenly_spaced
from escapekit.core.compiled import compiled
from escapekit.escapes.mass import BodyProfile
from escapekit.tracks import series
from escapekit.tracks.body import TAIL_TIPS, first_named
from escapekit.tracks.cleaning import CleanTracks
from escapekit.tracks.noise import jitter, jitter_at_rest

LONG_RECORDING_S = 8.0
"""From this length on, an escape is a small part of a recording, and the rest shows what is ordinary."""
HIGH_SPEED_FPS = 400
_TAIL_SHARE = 0.15
# In a few frames of fast movement the noise cannot be estimated, but no usable tracker is worse than this.
_FEW_FRAMES = 30
_MOST_NOISE_LENGTHS = 0.015
_MOSTLY_SEEN = 0.7
_MOST_BEHIND = 5
# The mean length of the difference of two points with unit noise in x and y.
_NOISE_STEP = math.sqrt(math.pi)
_FOLDED = np.radians(100)


@dataclass(frozen=True, kw_only=True, eq=False)
class Animal:
    """Positions have two coordinates, or three with the height last. Lengths are in their unit."""

    fps: float
    centre: Floats
    points: Floats
    """The body from head to tail, or else only its centre, shaped (frame, point, coordinate)."""
    observed: Bools
    """Which (frame, point) were really seen, and not bridged."""
    heading: Floats | None
    """Unwrapped, in the horizontal plane. None if only the travel shows it."""
    axis: tuple[int, int] | None
    """The points that the heading runs to and from, if it comes from `points`."""
    head_by_travel: bool
    """Whether its front is only the end that mostly leads."""
    length: float
    """NaN if unknown."""
    pixel: float
    """The size of one of the video's pixels. NaN if unknown."""
    faint_tail: bool
    """Whether the tracker was seldom sure of the tail's tip, which may then lie short of the true one."""
    noise: float
    """The tracker's usual noise, as a standard deviation."""
    worst_noise: float
    """The same in the noisier parts of a long recording."""
    smoothing: float
    """About how many frames each position is an average of."""
    jumps: Bools
    """Which frames begin with a leap of the tracks."""
    doubtful_swaps: tuple[tuple[int, str], ...]
    """The frames from which on this may be another animal, each with that one's name."""
    _speeds: dict[int, Floats] = field(default_factory=dict)

    @cached_property
    def has_body(self) -> bool:
        return bool(self.points.shape[1] > 1)

    @cached_property
    def has_midline(self) -> bool:
        return bool(self.points.shape[1] > 2)

    @cached_property
    def clear_points(self) -> slice:
        """The points that can time a start. A faint tail also moves when only the tracker does."""
        count = self.points.shape[1]
        return slice(count - round(_TAIL_SHARE * count) if self.faint_tail and count > 4 else count)

    @cached_property
    def shows_strokes(self) -> bool:
        """Whether it has a midline, filmed so fast that the quickest stroke spans several frames."""
        return self.has_midline and self.fps >= HIGH_SPEED_FPS

    @cached_property
    def long_recording(self) -> bool:
        return len(self.centre) >= LONG_RECORDING_S * self.fps

    @cached_property
    def visible(self) -> Bools:
        """The frames in which any of the animal was seen."""
        if not self.has_body:
            return np.ascontiguousarray(self.observed[:, 0])
        return np.asarray(self.observed @ np.ones(self.observed.shape[1], dtype=bool))

    def confused_with(self, start: int, stop: int) -> set[str]:
        """The animals that it may have changed identities with in these frames, or just before."""
        return {other for frame, other in self.doubtful_swaps if start - self.fps < frame <= stop}

    @cached_property
    def well_seen(self) -> Bools:
        """The frames in which most of the animal was seen."""
        return np.asarray(self.observed.mean(axis=1) >= _MOSTLY_SEEN) if self.has_body else self.visible

    def noise_speed(self, window: int, noise: float | None = None) -> float:
        """What `speed` would be if the animal were still, with its usual `noise` or another."""
        return _NOISE_STEP * (self.noise if noise is None else noise) / max(window, self.smoothing)

    def speed(self, window: int) -> Floats:
        """The speed in each step, per frame: the mean over the points of their velocity's magnitude.

        Velocities are averaged over an odd `window` first, so that noise cancels. Leaps are left out.
        """
        if window not in self._speeds:
            self._speeds[window] = _mean_speed(self.points, self.jumps, window // 2)
        return self._speeds[window]

    def steps(self, first: int, last: int) -> Floats:
        """The unaveraged `speed` between two frames, without the cost of a whole recording."""
        return _mean_speed(self.points[first : last + 1], self.jumps[first : last + 1], 0)

    @cached_property
    def outline(self) -> list[int]:
        """A few well-spaced points of the midline. Short segments would make its bend noisy."""
        stiff = self.axis[1] if self.axis and 0 < self.axis[1] < self.points.shape[1] - 1 else 1
        return [0, *(stiff + evenly_spaced(self.points.shape[1] - stiff, _MOST_BEHIND)).tolist()]

    def bend(self, frames: slice, points: list[int] | slice) -> Floats:
        """The bend of the line through these points."""
        return bend_of(self.points[frames, points])


def bend_of(line: Floats) -> Floats:
    """The angle from the last segment of a (frame, point, coordinate) to the first: the sum of its joints."""
    forwards = direction(line[:, :-1] - line[:, 1:])
    joints = wrap(forwards[:, :-1] - forwards[:, 1:])
    # With few keypoints one joint can fold past 180°. It then stays on the side that it came from.
    folded = np.abs(joints) > _FOLDED
    for frame, joint in zip(*(folded[1:] & folded[:-1]).nonzero(), strict=True):
        change = joints[frame + 1, joint] - joints[frame, joint]
        if abs(change) > 1.4 * np.pi:
            joints[frame + 1, joint] -= TAU * np.sign(change)
    return np.asarray(joints @ np.ones(joints.shape[1]))


def animal_of(cleaned: CleanTracks, individual: int, profile: BodyProfile | None = None) -> Animal:
    """With a `profile`, the centre is the centre of mass of the midline."""
    body = cleaned.body
    tracks = cleaned.tracks
    source = cleaned.heading_source[individual]
    seen = cleaned.seen[individual]
    line = [point for point in body.midline or (body.head, body.tail) if point is not None and seen[point]]
    middle = np.flatnonzero(cleaned.centre_points[individual]).tolist()
    used = line if len(line) > 1 else middle
    centre = cleaned.path(individual)
    observed = cleaned.observed[:, individual, used]
    if len(line) < 2:
        points = centre[:, None]
        observed = np.asarray(observed.all(axis=1, keepdims=True)) if len(used) > 1 else observed
    else:
        points = tracks.positions[:, individual].take(used, axis=1)
        if tracks.height is not None:
            points = np.concatenate([points, tracks.height[:, individual, used, None]], axis=2)
        centre = centre if profile is None else profile.centre_of_mass(points)
    length = float(cleaned.body_length[individual])
    noise = _noise(points, cleaned.jitter[individual, used], cleaned.smoothing, length)
    long = len(centre) >= LONG_RECORDING_S * tracks.rate
    # A tip that was never seen is no part of the body, which is then surely too short.
    tips = body.tail, first_named(tracks, TAIL_TIPS)
    on_the_line = source == "keypoints" and body.head in line and body.rear in line
    return Animal(
        fps=tracks.rate,
        centre=centre,
        points=points,
        observed=observed,
        heading=None if source == "motion" else series.unwrap(cleaned.heading_rad[:, individual]),
        axis=(line.index(body.head or 0), line.index(body.rear or 0)) if on_the_line else None,
        head_by_travel=body.head_by_travel and source == "keypoints",
        length=length,
        pixel=tracks.origin.unit / (tracks.origin.pixels_per_unit or np.nan),
        faint_tail=any(tip is not None and cleaned.faint[individual, tip] for tip in tips),
        noise=noise,
        worst_noise=max(noise, float(jitter(centre, 0.9))) if long else noise,
        smoothing=cleaned.smoothing,
        jumps=np.ascontiguousarray(cleaned.jumps[:, individual]),
        doubtful_swaps=tuple(
            (swap.frame, tracks.individuals[swap.first + swap.second - individual])
            for swap in cleaned.swaps
            if not swap.repaired and individual in (swap.first, swap.second)
        ),
    )


def _noise(points: Floats, of_each: Floats, smoothing: float, length: float) -> float:
    """The median of the points' noises, unless the animal's own movement has inflated it."""
    noise = min(float(np.sort(of_each)[len(of_each) // 2]), jitter_at_rest(points, smoothing))
    if len(points) < _FEW_FRAMES:
        noise = float(np.fmin(noise, _MOST_NOISE_LENGTHS * length))
    # Even exact positions are rounded.
    return max(noise, 1e-9 * float(np.fmax.reduce(np.abs(points[:_FEW_FRAMES]), axis=None, initial=0)))


@compiled
def _mean_speed(points: Floats, jumps: Bools, half: int) -> Floats:
    steps = max(len(points) - 1, 0)
    total = np.zeros(steps)
    counted = np.zeros(steps)
    # Running sums of each point's known steps make the cost independent of the window.
    travelled = np.zeros((steps + 1, points.shape[2]))
    known = np.zeros(steps + 1)
    for point in range(points.shape[1]):
        for step in range(steps):
            usable = not (jumps[step + 1] or np.isnan(points[step + 1, point, 0] - points[step, point, 0]))
            known[step + 1] = known[step] + usable
            for axis in range(points.shape[2]):
                change = points[step + 1, point, axis] - points[step, point, axis] if usable else 0.0
                travelled[step + 1, axis] = travelled[step, axis] + change
        for step in range(steps):
            if known[step + 1] > known[step]:
                first = max(step - half, 0)
                last = min(step + half + 1, steps)
                squared = 0.0
                for axis in range(points.shape[2]):
                    squared += (travelled[last, axis] - travelled[first, axis]) ** 2
                total[step] += np.sqrt(squared) / (known[last] - known[first])
                counted[step] += 1
    for step in range(steps):
        total[step] /= counted[step]
    return total
