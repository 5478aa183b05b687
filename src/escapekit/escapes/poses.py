"""When a body left its resting pose.

A stimulus may shake the whole animal, so only its shape and heading count. The change of pose is the root
mean square of the points' offsets from their places at rest, less the shift that they have in common.
"""

from typing import NamedTuple

import numpy as np

from escapekit.core.arrays import Floats
from escapekit.escapes.animal import Animal
from escapekit.tracks import series
from escapekit.tracks.body import lengths

LONGEST_PRELUDE_S = 0.03
SHAKE_LENGTHS = 0.05
MOST_RAISED = 3.0
"""A change of pose that had to be this many times the usual one to be clear says little of the start."""
_LEAST_CHANGE_LENGTHS = 0.0125
_FEWEST_ALONG_A_BODY = 5
_LASTING_FRAMES = 3
_MOST_CARRIED_LENGTHS = 0.4
_TIMES_NOISE = 4
_RETURNED_SHARE = 0.25


class Change(NamedTuple):
    """A lasting change of pose."""

    last_at_rest: int
    time: float
    """When it became clear, between frames. NaN if the frames round it were not seen."""
    age: float
    """The frames for which it had then gone on, if it grew as the square of time."""
    raised: float
    """The factor by which noise or swimming raised the change that is clear."""


def first_change(animal: Animal, onset: int, stop: int, earliest: int) -> Change | None:
    """The first from shortly before the `onset` up to the frame `stop`. Rest is judged after `earliest`."""
    look = min(max(1, round(LONGEST_PRELUDE_S * animal.fps)), int(0.6 * (onset - earliest) + 0.5))
    first = max(earliest, onset - max(3 * look, look + 5))
    resting = onset - look - first + 1
    points = animal.points[first:stop, animal.clear_points]
    poses = without_sliding(points, points[onset - first])
    poses = np.where(animal.observed[first:stop, animal.clear_points, None], poses, np.nan)
    shapes = poses[:resting] - points[:resting].mean(axis=1, keepdims=True)
    away = _departure(poses - series.mean_of_known(shapes, axis=0))
    usual = np.fmax(series.mean_of_known(away[:resting]), animal.noise * (1 + 1 / resting))
    floor = _LEAST_CHANGE_LENGTHS * animal.length
    least = float(np.fmax(2.5 * usual, floor))
    # A body that swings through its first pose is not at rest, so the first lasting change counts.
    for start, end in (series.stretches(~(away[resting:] <= least)) + resting).tolist():
        if end >= min(start + _LASTING_FRAMES, len(away)) and not np.isnan(away[start:end]).all():
            # A change that grows as the square of time has a root that is a straight line.
            before, after = np.sqrt(away[start - 1 : start + 1] / least).tolist()
            age = 1 / (after - before) if before <= 1 else np.nan
            last = first + start - 1
            return Change(last, last + (1 - before) * age, age, least / floor if floor else np.nan)
    return None


def was_carried(animal: Animal, first: int, last: int) -> bool:
    """Whether a midline went only to and fro between these frames, as it does with a dish that is tapped."""
    if not animal.shows_strokes or last <= first:
        return False
    furthest, back = _out_and_back(animal, first, last)
    return bool(
        _RETURNED_SHARE * furthest[-1] < back.max() and furthest[-1] < _MOST_CARRIED_LENGTHS * animal.length
    )


def only_shook(animal: Animal, onset: int, end: int) -> bool:
    """Whether all that moved a midline between these frames was a shake."""
    return was_carried(animal, onset, end) and first_change(animal, onset, end + 1, 0) is None


def shook_at_first(animal: Animal, onset: int, end: int) -> bool:
    """Whether a midline turned back after the onset, before its pose had changed."""
    if not animal.shows_strokes:
        return False
    furthest, back = _out_and_back(animal, onset, min(end, onset + round(LONGEST_PRELUDE_S * animal.fps)))
    turned = np.flatnonzero(
        (back > _RETURNED_SHARE * furthest) & (furthest < _MOST_CARRIED_LENGTHS * animal.length)
    )
    return len(turned) > 0 and first_change(animal, onset, onset + int(turned[0]) + 1, 0) is None


def _out_and_back(animal: Animal, first: int, last: int) -> tuple[Floats, Floats]:
    """In each frame, the furthest that the centre has been from its `first` place, and any clear way back."""
    away = lengths(animal.centre[first : last + 1] - animal.centre[first])
    furthest = np.fmax.accumulate(away)
    back = furthest - away
    clear = max(_TIMES_NOISE * animal.noise, _LEAST_CHANGE_LENGTHS * animal.length)
    return furthest, np.where(back > clear, back, 0)


def without_sliding(poses: Floats, rest: Floats) -> Floats:
    """The poses of a midline, in which every point has moved along the body as far as the median one.

    A body does not stretch, but a tracker's points slide along it, and most of all at a faint tail.
    """
    if len(rest) < _FEWEST_ALONG_A_BODY or np.isnan(poses).any():
        return poses
    along = np.gradient(rest, axis=0)
    along /= np.maximum(lengths(along), 1e-300)[:, None]
    slid = ((poses - rest) * along).sum(axis=2)
    return np.asarray(poses - (slid - np.median(slid, axis=1, keepdims=True))[..., None] * along)


def _departure(offsets: Floats) -> Floats:
    """The root mean square of each frame's known offsets, less the shift that they have in common."""
    relative = offsets - series.mean_of_known(offsets, axis=1)[:, None]
    return np.sqrt(series.mean_of_known((relative**2).sum(axis=2), axis=1))
