"""When an escape begins and ends.

An escape is a burst in the speed of the body's points: clear of the tracker's noise, fast for the animal's
size, and several times the speed before it. Its onset is where that burst rises out of the earlier level.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np

from escapekit.core.arrays import Floats
from escapekit.escapes.animal import Animal
from escapekit.escapes.routine import least_outstanding
from escapekit.tracks import series
from escapekit.tracks.body import lengths
from escapekit.tracks.series import quantile_of_known

Status = Literal["escaped", "no response", "already moving", "lost"]

LEAST_LENGTHS_PER_S, NEVER_ROUTINE_LENGTHS_PER_S = 3.0, 25.0
TIMES_EARLIER_SPEED = 3.0
RISE_SHARE = 0.08
_SHARE_OF_FASTEST = 0.5
_LEAST_TRAVEL_LENGTHS = 0.2
_LEAST_CHANGE_LENGTHS = 0.015
_LONGEST_PRELUDE_S = 0.03
_EARLIER_S, _ROUTINE_S = 1.0, 10.0
_LONGEST_PAUSE_S, _LONGEST_GAP_FRAMES = 0.02, 10
_MOST_MISSING = 0.2
_WINDOWS, _LONGEST_WINDOW_S = (1, 3, 5, 9, 17, 33), 0.05
# The mean length of the difference of two points with unit noise in x and y.
_NOISE_STEP = np.sqrt(np.pi)


@dataclass(frozen=True)
class Burst:
    onset: int
    """The last frame before the movement."""
    end: int
    finished: bool
    """False if the clip ended, or the animal was lost, while it still fled."""
    window: int
    """The frames over which speeds had to be averaged to clear the noise."""


@dataclass(frozen=True)
class Search:
    status: Status
    bursts: tuple[Burst, ...] = ()
    reason: str = ""


@dataclass(frozen=True, eq=False)
class Activity:
    """An animal's speed in each step, averaged over a window, and what noise alone would give."""

    animal: Animal
    speed: Floats
    window: int
    noise: float

    def burst_from(self, onset: int, end: int | None) -> Burst:
        """The burst of an escape whose onset is known."""
        if end is not None:
            return Burst(onset, min(end, len(self.speed)), end <= len(self.speed), self.window)
        ahead = np.nan_to_num(self.speed[onset : onset + max(3, int(_EARLIER_S * self.animal.fps))])
        fast = onset + int(np.argmax(ahead >= _SHARE_OF_FASTEST * ahead.max())) if len(ahead) else onset
        return self.ended(onset, fast, self.rise_level(onset, ahead.max(initial=0)))

    def earlier(self, frame: int) -> Floats:
        """The known speeds shortly before a frame, in order of size."""
        speeds = np.sort(self.speed[max(0, frame - max(5, int(_EARLIER_S * self.animal.fps))) : frame])
        return speeds[~np.isnan(speeds)]

    def rise_level(self, frame: int, peak: float) -> float:
        # The lower quartile, because in a short clip the rise itself is much of what came before.
        earlier = self.earlier(frame)
        level = float(earlier[len(earlier) // 4]) if len(earlier) else 0.0
        middle = float(earlier[len(earlier) // 2]) if len(earlier) else 0.0
        level = middle if TIMES_EARLIER_SPEED * middle < peak else level
        return level + max(self.noise, RISE_SHARE * (peak - level))

    def ended(self, onset: int, fast: int, level: float) -> Burst:
        pause, ahead = max(2, round(_LONGEST_PAUSE_S * self.animal.fps)), 256
        while True:
            speed = self.speed[fast : fast + ahead]
            for start, stop in series.stretches(~(speed > level)).tolist():
                unseen = np.count_nonzero(np.isnan(speed[start : min(stop, start + pause)]))
                if stop - start >= pause or unseen >= _LONGEST_GAP_FRAMES:
                    return Burst(onset, fast + start, not unseen, self.window)
            if fast + ahead >= len(self.speed):
                return Burst(onset, len(self.speed), False, self.window)
            ahead *= 4


def activity_of(animal: Animal, frames: slice) -> Activity:
    """Speeds averaged over as few frames as leave the fastest of these `frames` well clear of the noise."""
    for window in _WINDOWS:
        speed = animal.speed(window)
        noise = float(_NOISE_STEP * animal.noise / window)
        if np.fmax.reduce(speed[frames], initial=0) >= 15 * noise or 2 * window > max(
            6, _LONGEST_WINDOW_S * animal.fps
        ):
            break
    return Activity(animal, speed, window, noise)


def search(activity: Activity, frames: slice, least_speed: float | None, trials: int = 1) -> Search:
    """The escapes that begin in these frames, which are one of so many `trials` in the recording.

    `least_speed` is in lengths of the positions per second.
    """
    animal, speed = activity.animal, activity.speed[frames]
    # A single fast step is more likely the tracker's than the animal's.
    fastest = np.fmax.reduce(np.minimum(speed[1:], speed[:-1]), initial=0)
    usual_least = np.fmax(LEAST_LENGTHS_PER_S * animal.length / animal.fps, _SHARE_OF_FASTEST * fastest)
    threshold = max(6 * activity.noise, usual_least if least_speed is None else least_speed / animal.fps)
    spurts = animal.spurts(activity.window, 6 * activity.noise)
    outstanding = np.fmin(
        least_outstanding(spurts, trials, len(activity.speed) / animal.fps, len(speed) / animal.fps),
        NEVER_ROUTINE_LENGTHS_PER_S * animal.length / animal.fps,
    )
    bursts: list[Burst] = []
    failure, moved = None, False
    for burst, abrupt in _bursts(activity, frames, threshold):
        moved = True
        if least_speed is None and not _beyond_routine(activity, burst, outstanding):
            continue
        unseen = _unseen_onset(activity, burst, frames.start)
        if unseen and frames.start and not bursts:
            # What follows would not be the first response to the stimulus.
            return unseen
        failure = failure or unseen
        if abrupt and not unseen:
            bursts.append(burst)
    if bursts:
        return Search("escaped", tuple(bursts))
    return failure or _without_a_burst(animal, frames, speed, moved)


def _without_a_burst(animal: Animal, frames: slice, speed: Floats, moved: bool) -> Search:
    if not len(speed) or np.isnan(speed).mean() > _MOST_MISSING:
        return Search(
            "lost", reason=f"not tracked for {np.isnan(speed).mean() if len(speed) else 1:.0%} of the time"
        )
    if _moved_unseen(animal, frames):
        return Search("lost", reason="it changed place in a jump or a gap of the tracks")
    return Search("no response", reason="it moved, but no burst stood out from its others" if moved else "")


def _bursts(activity: Activity, frames: slice, threshold: float) -> Iterator[tuple[Burst, bool]]:
    """Each burst that passes the threshold and moves the body, and whether it starts abruptly."""
    speed, free = activity.speed, 0
    for start, stop in (series.stretches(speed[frames] > threshold) + frames.start).tolist():
        if start < free:
            continue
        peak = float(np.fmax.reduce(speed[start : max(stop, start + int(0.05 * activity.animal.fps))]))
        level, onset = min(activity.rise_level(start, peak), threshold), start
        while onset > free and speed[onset - 1] > level:
            onset -= 1
        if activity.animal.points.shape[1] > 1:
            onset = _back_to_rest(activity.animal, onset, free)
        else:
            onset = _back_to_the_turn(activity, onset, start, free)
        earlier = activity.earlier(onset)
        abrupt = bool(len(earlier)) and peak >= TIMES_EARLIER_SPEED * earlier[len(earlier) // 2]
        # A steady swimmer never comes to rest, and looking for that each time would take quadratic time.
        burst = activity.ended(onset, start, level) if abrupt else Burst(onset, stop, False, activity.window)
        if _moves_the_body(activity.animal, burst):
            free = burst.end
            yield burst, abrupt


def _back_to_rest(animal: Animal, onset: int, earliest: int) -> int:
    """The last frame in the earlier pose. A pose shows a gentle beginning that is lost in the speed."""
    look = min(round(_LONGEST_PRELUDE_S * animal.fps), int(0.6 * (onset - earliest)))
    poses = animal.points[max(earliest, onset - 3 * look) : onset + 1]
    resting = len(poses) - 1 - look
    if resting < 4 or not look:
        return onset
    # A stimulus may shake the whole animal, so only its shape and heading count.
    shapes = poses - poses.mean(axis=1, keepdims=True)
    offsets = shapes - shapes[:resting].mean(axis=0)
    away = np.sqrt((offsets**2).sum(axis=2).mean(axis=1))
    changed = away[resting:] > np.maximum(2.5 * away[:resting].mean(), _LEAST_CHANGE_LENGTHS * animal.length)
    # A body that swings through its first pose is not at rest, so the first lasting change counts.
    lasting = (
        start for start, stop in series.stretches(changed).tolist() if stop >= min(start + 3, look + 1)
    )
    return onset - look + max(0, next(lasting, look + 1) - 1)


def _back_to_the_turn(activity: Activity, onset: int, fast: int, earliest: int) -> int:
    """A centroid may stay put while its heading turns, and then the turn is the onset."""
    animal = activity.animal
    if animal.heading is None:
        return onset
    first = max(earliest, onset - max(5, int(_EARLIER_S * animal.fps)))
    rate = np.abs(series.smooth(np.diff(animal.heading[first : fast + 2]), max(3, activity.window), 0))
    if np.isnan(rate).all():
        return onset
    level = max(3 * np.nanquantile(rate, 0.25), RISE_SHARE * np.nanmax(rate))
    for start, stop in (series.stretches(rate > level) + first).tolist():
        adjoins = start < onset <= stop + max(2, (stop - start) // 2)
        if adjoins and abs(animal.heading[stop] - animal.heading[start]) > np.radians(10):
            return int(start)
    return onset


def _moves_the_body(animal: Animal, burst: Burst) -> bool:
    poses = animal.points[burst.onset : burst.end + 1]
    furthest = np.fmax.reduce(lengths(poses - poses[0]), axis=None)
    return len(poses) > 2 and bool(
        furthest > np.fmax(_LEAST_TRAVEL_LENGTHS * animal.length, 20 * animal.noise)
    )


def _beyond_routine(activity: Activity, burst: Burst, outstanding: float) -> bool:
    """A burst must stand out from the animal's spurts, and without a body also from the seconds around it."""
    speed, reach = activity.speed, int(_ROUTINE_S * activity.animal.fps)
    peak = np.fmax.reduce(speed[burst.onset : burst.end])
    if peak < outstanding or np.isfinite(activity.animal.length):
        return bool(peak >= outstanding)
    routine = speed[max(0, burst.onset - reach) : burst.onset]
    if np.count_nonzero(routine == routine) < _EARLIER_S * activity.animal.fps:
        routine = np.append(routine, speed[burst.end : burst.end + reach])
    return bool(len(routine) and peak >= TIMES_EARLIER_SPEED * quantile_of_known(routine, 0.75))


def _unseen_onset(activity: Activity, burst: Burst, stimulus: int) -> Search | None:
    # Averaging spreads a sudden start over the frames before it.
    if burst.onset < stimulus - activity.window // 2 - 1 or burst.onset == 0:
        when = "before the stimulus" if stimulus else "at the start"
        return Search("already moving", reason=f"it was moving fast {when}")
    if np.isnan(activity.speed[burst.onset - 1]):
        return Search("lost", reason="its onset fell in a gap of the tracks")
    return None


def _moved_unseen(animal: Animal, frames: slice) -> bool:
    centre, jumps = (
        animal.centre[frames.start : frames.stop + 1],
        animal.jumps[frames.start : frames.stop + 1],
    )
    seen = np.flatnonzero(~np.isnan(centre[:, 0]))
    steps = lengths(np.diff(centre[seen], axis=0))
    unseen = (np.diff(seen) > 1) | jumps[seen[1:]]
    usual = TIMES_EARLIER_SPEED * steps[~unseen].max(initial=0) * np.diff(seen)
    far = animal.length if np.isfinite(animal.length) else np.maximum(usual, 20 * animal.noise)
    return bool((unseen & (steps > far)).any())
