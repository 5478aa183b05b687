"""A recorded bend, reduced to the model's two joints, and whether its samples can support a prediction.

From the directions θ of three links, each pointing towards the snout (Jiao et al. 2023, SI section 9A):

    α₁ = θ(head) − θ(middle),     α₂ = θ(middle) − θ(tail),     β = θ(middle) − its first value.

The predicted rotation is an integral along the path of (α₁, α₂), so it depends on every shape passed through.
Where samples are too far apart to show that path, no smoothing can restore it.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from escapekit.core.angles import wrap
from escapekit.core.arrays import Bools, Floats
from escapekit.core.errors import InputError

MOST_STEP_DEG = 120
"""The largest change of a bend between two samples. Beyond it, the joint may have gone the other way."""

# A step of this many usual ones is a gap.
_GAP_STEPS = 3.5
_MOST_USUAL_BEND_DEG = 120


@dataclass(frozen=True)
class BendRecording:
    """Samples at increasing times, which need not be evenly spaced. Angles are in radians."""

    name: str
    """What messages call it."""
    times: Floats
    bends: Floats
    """Head and tail (α₁, α₂), shaped (2, time)."""
    rotation: Floats | None = None
    """Of the middle of the body since the first sample, unwrapped; NaN where it was not measured."""

    def between(self, start: float | None, end: float | None) -> Self:
        """The samples from `start` to `end`, with the rotation counted from the first of them."""
        keep = during(self.times, start, end)
        if self.rotation is None:
            return replace(self, times=self.times[keep], bends=self.bends[:, keep])
        # Prediction and measurement must start together.
        keep &= np.logical_or.accumulate(keep & ~np.isnan(self.rotation))
        origin = 0.0 if keep[:1].all() else self.rotation[keep][:1]
        return replace(
            self, times=self.times[keep], bends=self.bends[:, keep], rotation=self.rotation[keep] - origin
        )

    @property
    def gaps(self) -> Bools:
        """Which steps between samples are much longer than usual."""
        steps = np.diff(self.times)
        return steps > _GAP_STEPS * np.median(steps)

    @property
    def changes_deg(self) -> Floats:
        """In each step between samples, how far the faster joint moves."""
        changes: Floats = np.degrees(np.abs(np.diff(self.bends)).max(axis=0))
        return changes

    def unbroken(self) -> Self:
        """The stretch with the most bending that has no gap in which a tail beat could hide."""
        steps = np.diff(self.times)
        # How far a joint could move in each step, at its highest speed in that step and its two neighbours.
        speeds = np.pad(self.changes_deg / steps, 1)
        possible_deg = steps * np.max([speeds[:-2], speeds[1:-1], speeds[2:]], axis=0)
        starts = np.append(0, np.flatnonzero(self.gaps & (possible_deg > MOST_STEP_DEG)) + 1)
        ends = np.append(starts[1:], len(self.times)) - 1
        best = np.add.reduceat(np.sum(self.bends**2, axis=0), starts).argmax()
        return self.between(self.times[starts[best]], self.times[ends[best]])

    def require_samples(self, fewest: int, most: int) -> None:
        """Refuse a recording that is too short to smooth, or too long to hold."""
        count = len(self.times)
        if count < fewest:
            raise InputError(
                f"{self.name} has too few samples: {count} can be used, and this smoothing needs at least "
                f"{fewest}. Give more of the recording, or film faster."
            )
        if count > most:
            raise InputError(
                f"{self.name} has {count:,} samples, and the limit is {most:,}. Use `start_s` and `end_s`."
            )

    def require_plausible_bends(self) -> None:
        """Refuse bends that follow another convention, or that jump."""
        if np.degrees(np.median(np.abs(self.bends), axis=1).max()) > _MOST_USUAL_BEND_DEG:
            raise InputError(
                f"{self.name} has a joint bent by over {_MOST_USUAL_BEND_DEG}° for most of the time. A "
                "straight body has bends of 0°, not 180°, and all of its sections point towards the snout."
            )
        changes = self.changes_deg
        if changes.max() > MOST_STEP_DEG:
            at = int(np.argmax(changes > MOST_STEP_DEG))
            raise InputError(
                f"{self.name}: a bend changes by {changes[at]:.0f}° between {self.times[at]:.9g} s and "
                f"{self.times[at + 1]:.9g} s, so the shapes between are unknown. Remove a mistracked sample, "
                "or use `start_s` and `end_s`."
            )


def from_links(name: str, times: Floats, head: Floats, middle: Floats, tail: Floats) -> BendRecording:
    """From the directions of three links, by the equations above."""
    return BendRecording(name, times, wrap([head - middle, middle - tail]), np.unwrap(middle) - middle[:1])


def from_sections(name: str, times: Floats, sections: Floats) -> BendRecording:
    """From the directions of four sections, head first. The middle link is the mean of the middle two."""
    head, second, third, tail = sections
    return from_links(name, times, head, second + wrap(third - second) / 2, tail)


def during(times: Floats, start: float | None, end: float | None) -> Bools:
    """Which times lie from `start` to `end`. None leaves that side open."""
    return (times >= (-np.inf if start is None else start)) & (times <= (np.inf if end is None else end))


def most_active(bends: Floats, samples: int) -> slice:
    """The stretch of at most so many samples in which the bends vary most."""
    size = min(samples, bends.shape[1])
    # Running sums give the variance of every stretch in linear time.
    totals = np.pad(np.cumsum([bends, bends**2], axis=-1), [(0, 0), (0, 0), (1, 0)])
    mean, mean_square = (totals[..., size:] - totals[..., :-size]) / size
    start = int((mean_square - mean**2).sum(axis=0).argmax())
    return slice(start, start + size)
