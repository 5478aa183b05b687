"""Finding the escapes in a window of a recording.

An escape is a burst of speed that

1. passes the `threshold`;
2. is a clear rise from the speed before it, which may be that of a walk (see `walking`); and
3. moves the body, in frames that were really seen.
"""

from collections.abc import Iterator

import numpy as np

from escapekit.escapes import onsets, walking
from escapekit.escapes.activity import (
    EARLIER_S,
    Activity,
    Burst,
    frame_before,
    measuring_window,
)
from escapekit.escapes.poses import only_shook
from escapekit.escapes.rest import last_at_rest
from escapekit.escapes.status import (
    LEAST_TRAVEL_NOISES,
    LONGEST_GAP_FRAMES,
    TIMES_EARLIER_SPEED,
    TIMES_NOISE,
    Search,
    Window,
    moved_unseen,
    travels_a_length,
    without_a_burst,
)
from escapekit.escapes.threshold import (
    TIMES_STEADY_SPEED,
    Threshold,
    barely_passes,
    is_slow,
    never_travelled,
    threshold_of,
)
from escapekit.tracks import series
from escapekit.tracks.motion import furthest, step_lengths

CONFUSED = "it may have changed identity with a neighbour"

_TIMES_A_HOP = 4.0
# A hopping point rests between its hops, so its median step is under this share of its longest.
_RESTING_SHARE = 0.125
_LEAST_TRAVEL_LENGTHS = 0.2
_PEAK_WITHIN_S = 0.05
_SURROUNDING_S = 10.0
# An onset in a gap of over LONGEST_GAP_FRAMES and over this is too uncertain to report.
_LONGEST_GAP_S = 0.05


def search(
    activity: Activity, window: Window, least_speed: float | None = None, most: int | None = None
) -> Search:
    """The escapes that begin in a window.

    Args:
        activity: The animal's speed.
        window: Where to look.
        least_speed: The user's threshold, in units of the positions per second.
        most: Stop after this many escapes.
    """
    threshold = threshold_of(activity, window, least_speed)
    bursts: list[Burst] = []
    failure = None
    for found in _bursts(activity, window, threshold):
        if isinstance(found, Burst):
            bursts.append(found)
            if len(bursts) == most:
                break
        elif window.stimulus is not None and not bursts:
            # What follows would not be the first response to the stimulus.
            return found
        else:
            failure = failure or found
    if bursts:
        return Search("escaped", tuple(bursts))
    return failure or without_a_burst(activity, window)


def _bursts(activity: Activity, window: Window, threshold: Threshold) -> Iterator[Burst | Search]:
    """Each escape in turn, or for one whose onset cannot be used, the status that says why."""
    animal = activity.animal
    first = window.steps.start
    # The first frame that belongs to no earlier burst.
    free = 0
    for fast, stop in (series.stretches(activity.speed[window.steps] > threshold.speed) + first).tolist():
        burst = None if fast < free else _burst_at(activity, window, threshold, slice(fast, stop), free)
        if burst is None:
            continue
        # Without a frame at rest in between, it is the last burst going on after a gap.
        new = not free or burst.onset > free
        if new and not (threshold.decisive or animal.has_body or _stands_out(activity, burst, window)):
            continue
        free = burst.end
        if new and not (threshold.decisive or animal.has_body) and _only_hops(activity, burst):
            yield Search("lost", reason="its point only hopped to and fro, as a tracker's does")
        elif new:
            yield _timed(activity, window, burst, threshold)


def _burst_at(
    activity: Activity, window: Window, threshold: Threshold, fast: slice, free: int
) -> Burst | None:
    """The burst around the `fast` steps, if they are a clear rise or were under way when the search began."""
    animal = activity.animal
    first = window.steps.start
    ahead = np.fmax(
        activity.speed[fast.start : max(fast.stop, fast.start + int(_PEAK_WITHIN_S * animal.fps))], 0
    )
    top = int(ahead.argmax())
    peak = float(ahead[top])
    needed = float(threshold.speed[fast.start - first])
    level = min(activity.rise_level(fast.start, peak), needed)
    onset = last_at_rest(activity, fast.start, level, free)
    rises = _is_abrupt(activity, onset, peak, window)
    doubts: tuple[str, ...] = ()
    if window.stimulus is not None and walking.was_walking(activity, threshold, slice(onset, first), peak):
        if walk := walking.out_of_a_walk(activity, first, onset, fast.start + top):
            onset, level, doubts = walk
            rises = True
        elif walking.only_slackens(activity, first, onset, fast.stop):
            return None
    # Such a movement is no escape of ours, but `_timed` must see it to say that the animal was moving.
    under_way = onset < first - activity.window or not len(activity.earlier(onset))
    if not (rises or under_way):
        return None
    end, finished = activity.end_of(max(fast.start, onset + 1), level)
    burst = Burst(
        onset=onset, end=end, finished=finished, window=activity.window, start=onset, peak=peak, doubts=doubts
    )
    if rises and (animal.long_recording or (threshold.may_walk and not threshold.given)):
        burst = walking.after_a_walk(activity, burst, needed)
        if walking.is_a_prelude(activity, burst, fast.start, needed):
            return None
    if not rises and walking.is_cruising(activity, burst):
        return None
    if (
        not threshold.given
        and is_slow(activity, burst)
        and not travels_a_length(animal, slice(burst.onset, burst.end + 1))
    ):
        # A slow turn on the spot is a look at the stimulus.
        return None
    moved = _moves_the_body(activity, burst, level) and not only_shook(animal, burst.onset, burst.end)
    return burst if moved else None


def _is_abrupt(activity: Activity, onset: int, peak: float, window: Window) -> bool:
    """Several times the median speed before it, or after a stimulus twice all of a steady walk."""
    earlier = activity.earlier(onset)
    if not len(earlier):
        return False
    steady = window.stimulus is not None and len(earlier) >= EARLIER_S / 2 * activity.animal.fps
    return bool(
        peak >= TIMES_EARLIER_SPEED * earlier[(len(earlier) - 1) // 2]
        or (steady and peak >= TIMES_STEADY_SPEED * earlier[-1])
    )


def _moves_the_body(activity: Activity, burst: Burst, level: float) -> bool:
    """Whether the animal got somewhere, and was seen on its way for two steps."""
    animal = activity.animal
    frames = slice(burst.onset, burst.end + 1)
    fast = activity.speed[burst.onset : burst.end] > level
    poses = animal.points[frames]
    if np.count_nonzero(animal.visible[frames]) < len(poses):
        seen = animal.visible[frames].copy()
        poses = poses[seen]
        # One missing frame leaves no room for a movement to hide in.
        seen[1:-1] |= seen[:-2] & seen[2:]
        fast &= seen[1:] & seen[:-1]
    if np.count_nonzero(fast) < 2:
        return False
    least = max(
        LEAST_TRAVEL_NOISES * animal.noise,
        TIMES_NOISE * animal.worst_noise,
        _LEAST_TRAVEL_LENGTHS * animal.length if animal.length > 0 else 0,
    )
    # A body may bend and straighten on the spot. A lone point that returns was probably a glitch.
    return furthest(poses, 0 if animal.has_body else len(poses) // 2) > least


def _stands_out(activity: Activity, burst: Burst, window: Window) -> bool:
    """With no body length and no routine to go by, a burst must be far faster than the seconds around it."""
    animal = activity.animal
    span = int(_SURROUNDING_S * animal.fps)
    around = series.known_in_order(activity.speed[max(0, burst.onset - span) : burst.onset])
    if len(around) < EARLIER_S * animal.fps and burst.finished:
        around = series.known_in_order(np.append(around, activity.speed[burst.end : burst.end + span]))
    if not len(around):
        # With nothing to compare it with, it counts only if it may have begun after the stimulus.
        return window.stimulus is not None and window.steps.start <= burst.onset
    steady = window.stimulus is not None and burst.peak >= TIMES_STEADY_SPEED * around[-1]
    if not (steady or burst.peak >= TIMES_EARLIER_SPEED * around[3 * len(around) // 4]):
        return False
    # On a perched animal a tracker's point hops about. A flight goes much further than such a hop.
    first = max(0, burst.onset - int(EARLIER_S * animal.fps))
    steps = step_lengths(animal.centre[first : burst.onset + 1])
    steps[animal.jumps[first + 1 : burst.onset + 1]] = 0
    return not furthest(animal.points[burst.onset : burst.end + 1], 0) < _TIMES_A_HOP * series.greatest(steps)


def _only_hops(activity: Activity, burst: Burst) -> bool:
    """Whether a lone point mostly rested between sudden steps, which took it to and fro but not far."""
    path = series.known_rows(activity.animal.centre[burst.onset : burst.end + 1])
    steps = step_lengths(path).tolist()
    hop = max(steps, default=0)
    not_far = furthest(path[:, None], 0) < min(_TIMES_A_HOP * hop, sum(steps) / 2)
    return bool(not_far and np.median(steps) < _RESTING_SHARE * hop)


def _timed(activity: Activity, window: Window, burst: Burst, threshold: Threshold) -> Burst | Search:
    """The burst with its start and the doubts about it, or the status if the start was not seen."""
    animal = activity.animal
    stimulus = window.stimulus
    before, after = onsets.interval_of(animal, burst.onset, burst.end)
    doubts = list(burst.doubts)
    if not len(activity.earlier(burst.onset)):
        if not animal.visible[burst.onset]:
            return Search("lost", reason="it was already fast when it was first tracked")
        if stimulus is None or stimulus <= burst.onset or stimulus >= after:
            return Search("already moving", reason="it was moving fast at the start")
        doubts.append("only one frame before the onset, so it may have been moving already")
    # Averaging spreads a sudden start over the frames before it.
    spread = activity.window // 2 + animal.smoothing - 1
    if stimulus is not None and after + spread < stimulus - 1e-6:
        return Search("already moving", reason="it was moving fast before the stimulus")
    unseen = after - before - 1
    if unseen > max(LONGEST_GAP_FRAMES, _LONGEST_GAP_S * animal.fps):
        return Search("lost", reason="its onset fell in a gap of the tracks")
    if unseen > 1 and not (animal.observed[before + 1 : after].mean() > 0.5 and unseen < 4):
        doubts.append(f"the onset fell in a gap of {unseen} frames")
    if stimulus is not None and moved_unseen(animal, slice(window.steps.start, before)):
        doubts.append("it moved in an earlier gap, so this may not be its first response")
    if animal.confused_with(before if stimulus is None else window.steps.start, burst.end):
        doubts.append(CONFUSED)
    if not threshold.given and is_slow(activity, burst) and never_travelled(activity, window):
        doubts.append("it set off slowly from rest, which may be its ordinary walk")
    if barely_passes(activity, window, threshold, burst):
        doubts.append("it was little faster than its ordinary travel, so it may be no escape")
    start, uncertainty = onsets.start_of(activity, before, after, burst.end, burst.peak, window.steps.start)
    onset = min(frame_before(start), before + activity.window // 2)
    return burst._replace(
        onset=onset,
        window=measuring_window(activity, burst),
        start=start,
        uncertainty=uncertainty,
        doubts=tuple(doubts),
    )
