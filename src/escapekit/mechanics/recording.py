"""A recorded bend, reduced to the model's two joints."""

from dataclasses import dataclass

import numpy as np

from escapekit.core.angles import direction, wrap
from escapekit.core.arrays import Bools, Floats

_GAP_STEPS = 3.5


@dataclass(frozen=True)
class Recording:
    times: Floats
    bends: Floats
    """Head and tail (α₁, α₂), shaped (2, time)."""
    rotation: Floats | None = None
    """Of the middle of the body since the first sample, unwrapped; NaN where it was not measured."""

    def between(self, start: float | None, end: float | None) -> "Recording":
        """The samples from `start` to `end`, with the rotation counted from the first of them."""
        keep = np.ones(len(self.times), dtype=bool)
        if start is not None:
            keep &= self.times >= start
        if end is not None:
            keep &= self.times <= end
        if self.rotation is None:
            return Recording(self.times[keep], self.bends[:, keep])
        # Prediction and measurement must start together.
        keep &= np.logical_or.accumulate(keep & ~np.isnan(self.rotation))
        origin = 0.0 if keep[:1].all() else self.rotation[keep][:1]
        return Recording(self.times[keep], self.bends[:, keep], self.rotation[keep] - origin)

    @property
    def gaps(self) -> Bools:
        """Which steps between samples are much longer than usual."""
        steps = np.diff(self.times)
        return steps > _GAP_STEPS * np.median(steps)

    def unbroken(self, most_step: float) -> "Recording":
        """The stretch with the most bending that has no gap in which a joint could move by `most_step`."""
        steps = np.diff(self.times)
        speeds = np.pad(np.abs(np.diff(self.bends)).max(axis=0) / steps, 1)
        reach = steps * np.max([speeds[:-2], speeds[1:-1], speeds[2:]], axis=0)
        starts = np.append(0, np.flatnonzero(self.gaps & (reach > most_step)) + 1)
        best = np.add.reduceat(np.sum(self.bends**2, axis=0), starts).argmax()
        return self.between(self.times[starts[best]], self.times[np.append(starts[1:], 0)[best] - 1])


def from_links(times: Floats, head: Floats, middle: Floats, tail: Floats) -> Recording:
    """From the orientations of three links, each pointing towards the snout."""
    return Recording(times, wrap([head - middle, middle - tail]), np.unwrap(middle) - middle[:1])


def from_sections(times: Floats, sections: Floats) -> Recording:
    """From the orientations of four sections, head first. The middle two are averaged (SI section 9A)."""
    head, second, third, tail = sections
    return from_links(times, head, second + wrap(third - second) / 2, tail)


def from_midline(times: Floats, points: Floats) -> Recording:
    """From points shaped (time, point, xy), snout first. The links are the chords of the midline's thirds."""
    segments = np.diff(points, axis=1)
    lengths = np.hypot(segments[..., 0], segments[..., 1])
    ends = np.cumsum(lengths, axis=1)

    def point_at(share: float) -> Floats:
        passed = (share * ends[:, -1:] - (ends - lengths)).clip(0, lengths)
        covered = np.divide(passed, lengths, out=np.zeros_like(passed), where=lengths > 0)
        point: Floats = points[:, 0] + np.einsum("ts,tsx->tx", covered, segments)
        return point

    joints = np.array([points[:, 0], point_at(1 / 3), point_at(2 / 3), points[:, -1]])
    return from_links(times, *direction(joints[:-1] - joints[1:]))


def most_active(bends: Floats, samples: int) -> slice:
    """The stretch of at most so many samples in which the bends vary most."""
    size = min(samples, bends.shape[1])
    # Running sums give the variance of every stretch in linear time.
    totals = np.pad(np.cumsum([bends, bends**2], axis=-1), [(0, 0), (0, 0), (1, 0)])
    mean, mean_square = (totals[..., size:] - totals[..., :-size]) / size
    start = int((mean_square - mean**2).sum(axis=0).argmax())
    return slice(start, start + size)
