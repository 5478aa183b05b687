"""One animal's series, taken out of cleaned tracks."""

from dataclasses import dataclass, field

import numpy as np

from escapekit.core.angles import direction, wrap
from escapekit.core.arrays import Bools, Floats
from escapekit.escapes.routine import spurt_peaks
from escapekit.tracks import series
from escapekit.tracks.body import lengths
from escapekit.tracks.cleaning import CleanTracks
from escapekit.tracks.motion import jitter_at_rest


@dataclass(frozen=True, kw_only=True, eq=False)
class Animal:
    fps: float
    centre: Floats
    points: Floats
    """The body from head to tail, or else only its centre, shaped (frame, point, 2)."""
    heading: Floats | None
    """Unwrapped. None if only the travel shows it."""
    has_midline: bool
    length: float
    """NaN if unknown."""
    noise: float
    jumps: Bools
    _spurts: dict[int, Floats] = field(default_factory=dict)
    _speeds: dict[int, Floats] = field(default_factory=dict)

    def speed(self, window: int) -> Floats:
        """The mean length of its points' steps, each averaged over a window. Jumps are left out."""
        if window not in self._speeds:
            steps = np.ascontiguousarray(np.diff(self.points, axis=0))
            steps[self.jumps[1:]] = np.nan
            series.bridge_gaps(steps, 2)
            lost = np.isnan(self.centre[:, 0])
            steps[lost[1:] | lost[:-1]] = np.nan
            sizes = lengths(series.smooth(steps, window, 0))
            known = np.count_nonzero(sizes == sizes, axis=1)
            self._speeds[window] = np.nansum(sizes, axis=1) / np.where(known, known, np.nan)
        return self._speeds[window]

    def spurts(self, window: int, floor: float) -> Floats:
        """The top speeds of its spurts. The `floor` of the noise goes with the window."""
        if window not in self._spurts:
            self._spurts[window] = spurt_peaks(self.speed(window), floor, self.fps)
        return self._spurts[window]

    def bend(self, frames: slice) -> Floats:
        """The angle from the last segment of the midline to the first, by way of the joints between."""
        forwards = direction(self.points[frames, :-1] - self.points[frames, 1:])
        return np.asarray(wrap(forwards[:, :-1] - forwards[:, 1:]).sum(axis=1))


def animal_of(cleaned: CleanTracks, individual: int) -> Animal:
    body, source = cleaned.body, cleaned.heading_source[individual]
    centre, seen = cleaned.centre[:, individual], cleaned.seen[individual]
    line = [point for point in body.midline or (body.head, body.tail) if point is not None and seen[point]]
    has_body = len(line) > 1
    points = cleaned.tracks.positions[:, individual, line] if has_body else centre[:, None]
    noises = np.sort(cleaned.jitter[individual, line if has_body else seen])
    noise = float(noises[len(noises) // 2]) if len(noises) else 0.0
    return Animal(
        fps=cleaned.tracks.rate,
        centre=centre,
        points=points,
        heading=None if source == "motion" else series.unwrap(cleaned.heading_rad[:, individual]),
        has_midline=len(line) > 2,
        length=float(cleaned.body_length[individual]),
        noise=min(noise, jitter_at_rest(points)),
        jumps=cleaned.jumps[:, individual],
    )
