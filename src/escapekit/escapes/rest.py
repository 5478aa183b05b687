"""The last frame at rest before a burst, from the speed and the pose."""

import math

import numpy as np

from escapekit.escapes.activity import EARLIER_S, RISE_SHARE, Activity
from escapekit.escapes.animal import Animal
from escapekit.escapes.poses import LONGEST_PRELUDE_S, MOST_RAISED, SHAKE_LENGTHS, first_change, was_carried
from escapekit.tracks import series
from escapekit.tracks.body import lengths

_LEAST_TURN = np.radians(10)
_STILL_LENGTHS = 0.015


def last_at_rest(activity: Activity, fast: int, level: float, earliest: int) -> int:
    """The last frame before `fast` at which the animal was seen at its earlier speed, or `earliest`."""
    if activity.animal.has_body:
        fast = _after_a_shake(activity, fast, level)
    onset = fast
    while onset > earliest and not activity.speed[onset - 1] <= level:
        onset -= 1
    if activity.animal.has_body:
        return _before_the_pose_changes(activity.animal, onset, fast, earliest)
    return _before_the_turn(activity, onset, fast, earliest)


def _after_a_shake(activity: Activity, fast: int, level: float) -> int:
    """The step after the last rest, if the body came to rest again before any of it had gone anywhere.

    A tap shakes the dish, and a probe or a shadow may shift a tracker's points, shortly before the escape.
    """
    animal = activity.animal
    poses = animal.points[fast : fast + 1 + round(2 * LONGEST_PRELUDE_S * animal.fps), animal.clear_points]
    gone = int(
        (np.fmax.reduce(lengths(poses - poses[0]), axis=1) > 2 * SHAKE_LENGTHS * animal.length).argmax()
    )
    rests = (activity.speed[fast : fast + max(gone - 1, 0)] <= level).nonzero()[0]
    return fast + int(rests[-1]) + 1 if len(rests) else fast


def _before_the_pose_changes(animal: Animal, onset: int, fast: int, earliest: int) -> int:
    """The last frame in the earlier pose. A pose shows a gentle beginning that is lost in the speed."""
    ahead = round(2 * LONGEST_PRELUDE_S * animal.fps) * animal.shows_strokes
    change = first_change(animal, onset, fast + 2 + ahead, earliest)
    if change is None:
        return onset
    last = change.last_at_rest
    if animal.shows_strokes and last < onset and math.isnan(change.time):
        # A slow bend may have begun before the frames that were looked at.
        earlier = first_change(animal, last, onset, earliest)
        last = earlier.last_at_rest if earlier and earlier.time < last else last
    # Fast steps that neither changed the pose nor took the body anywhere were the tracker's, or a shake.
    leeway = (SHAKE_LENGTHS if last <= fast else _STILL_LENGTHS) * animal.length
    kept_its_place = lengths(animal.centre[last] - animal.centre[onset]) < leeway
    shaken = change.raised < MOST_RAISED and was_carried(animal, onset, last)
    return last if last <= onset or kept_its_place or shaken else onset


def _before_the_turn(activity: Activity, onset: int, fast: int, earliest: int) -> int:
    """A centroid may stay put while its heading turns, and then the turn is the onset."""
    animal = activity.animal
    if animal.heading is None:
        return onset
    first = max(earliest, onset - max(5, int(EARLIER_S * animal.fps)))
    rate = np.abs(series.smooth(np.diff(animal.heading[first : fast + 2]), max(3, activity.window), 0))
    if np.isnan(rate).all():
        return onset
    level = max(3 * np.nanquantile(rate, 0.25), RISE_SHARE * np.nanmax(rate))
    for start, stop in (series.stretches(rate > level) + first).tolist():
        adjoins = start < onset <= stop + max(2, (stop - start) // 2)
        if adjoins and abs(animal.heading[stop] - animal.heading[start]) > _LEAST_TURN:
            return int(start)
    return onset
