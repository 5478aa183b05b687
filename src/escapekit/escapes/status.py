"""An animal's status in a trial, and the evidence that "no response" needs.

An animal did not respond only if it was seen not to. If a gap, a leap or a lack of frames could hide an
escape, it is "lost" instead, and does not count in the response rate.
"""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

from escapekit.core.angles import wrap
from escapekit.escapes.activity import FEWEST_STEPS, Activity, Burst, fastest
from escapekit.escapes.animal import Animal
from escapekit.tracks import series
from escapekit.tracks.body import lengths
from escapekit.tracks.motion import furthest

Status = Literal["escaped", "no response", "already moving", "lost", "in shelter"]

# What an escape must at least be: anything less may go unseen.
LEAST_LENGTHS_PER_S = 3.0
SLOWEST_LENGTHS_PER_S = 1.0
"""For an animal whose ordinary travel is far slower still."""
TIMES_EARLIER_SPEED = 3.0
TIMES_NOISE = 6
LEAST_TRAVEL_NOISES = 20

TOO_SLOW = f"it sped up, but to under {LEAST_LENGTHS_PER_S:g} body lengths per second"

LONGEST_GAP_FRAMES = 12
_MOST_OF_A_LENGTH = 0.75
_MOST_MISSING = 0.2
_HIDDEN_TRAVEL_LENGTHS = 0.5
_TIMES_ALL_EARLIER = 2.0
_HIDDEN_TURN = np.radians(45)


@dataclass(frozen=True, kw_only=True)
class Window:
    """The part of a recording that is searched. Times are in frames."""

    steps: slice
    stimulus: float | None
    trials: int = 1
    """How many such windows the recording has."""


@dataclass(frozen=True)
class Search:
    """What was found in one window."""

    status: Status
    bursts: tuple[Burst, ...] = ()
    reason: str = ""


def without_a_burst(activity: Activity, window: Window) -> Search:
    """'No response' if the animal was seen not to respond, and otherwise why it cannot be judged."""
    animal = activity.animal
    speed = activity.speed[window.steps]
    visible = animal.visible[window.steps.start : window.steps.stop + 1]
    missing = max(np.isnan(speed).mean(), 1 - visible.mean() - _MOST_MISSING) if len(speed) else 1
    if missing > _MOST_MISSING:
        return Search("lost", reason=f"not tracked for {missing:.0%} of the time")
    if not animal.visible[max(0, window.steps.stop - 2) : window.steps.stop + LONGEST_GAP_FRAMES].any():
        return Search("lost", reason="it vanished from the tracks, and may have fled")
    if window.stimulus is not None and _came_into_view(animal, window.steps.start):
        return Search("lost", reason="it was not seen at the stimulus, and may have fled")
    if moved_unseen(animal, window.steps) or _fast_while_bridged(activity, window.steps):
        return Search("lost", reason="it moved in a jump or a gap of the tracks")
    moving = bool(len(speed)) and speed[0] > TIMES_NOISE * activity.noise
    if window.stimulus is not None and moving and len(activity.earlier(window.steps.start)) < FEWEST_STEPS:
        return Search("already moving", reason="it was moving when the clip began, just before the stimulus")
    if len(activity.speed) < (FEWEST_STEPS if animal.has_body else 2 * FEWEST_STEPS):
        return Search("lost", reason="too few frames to tell movement from noise")
    return Search("no response", reason=_what_it_did(activity, window))


def _came_into_view(animal: Animal, stimulus: int) -> bool:
    """Whether a long gap spans the stimulus, and it was not seen in the same place before and after."""
    if animal.visible[max(0, stimulus - LONGEST_GAP_FRAMES) : stimulus + LONGEST_GAP_FRAMES + 1].any():
        return False
    after = stimulus + int(animal.visible[stimulus:].argmax())
    before = np.flatnonzero(animal.visible[:stimulus])
    if not len(before):
        return True
    travel = lengths(animal.centre[after] - animal.centre[before[-1]])
    far = np.fmax(_HIDDEN_TRAVEL_LENGTHS * animal.length, LEAST_TRAVEL_NOISES * animal.worst_noise)
    return bool(travel > far)


def _what_it_did(activity: Activity, window: Window) -> str:
    """What an animal did instead of fleeing, if it moved enough for a user to think otherwise."""
    top = fastest(activity.speed[window.steps])
    lengths_per_s = top * activity.animal.fps / (activity.animal.length or math.nan)
    creeps = lengths_per_s < SLOWEST_LENGTHS_PER_S and not travels_a_length(activity.animal, window.steps)
    if top <= TIMES_NOISE * activity.noise or creeps:
        return ""
    if lengths_per_s <= LEAST_LENGTHS_PER_S:
        earlier = activity.earlier(window.steps.start)
        return TOO_SLOW if len(earlier) and top > _TIMES_ALL_EARLIER * earlier[-1] else ""
    return "it moved, but no burst stood out from its others"


def travels_a_length(animal: Animal, frames: slice) -> bool:
    """Whether the centre gets most of a body length away from where it was first seen in these frames."""
    path = series.known_rows(animal.centre[frames])
    return bool(furthest(path[:, None], 0) > _MOST_OF_A_LENGTH * animal.length)


def _fast_while_bridged(activity: Activity, steps: slice) -> bool:
    """Whether the fastest movement stands out, but lies mostly in frames that were not really seen."""
    speed = activity.speed[steps]
    top = fastest(speed)
    if top <= TIMES_EARLIER_SPEED * np.fmax(
        series.quantile_of_known(speed, 0.25), TIMES_NOISE * activity.noise
    ):
        return False
    visible = activity.animal.visible[steps.start : steps.stop + 1]
    return bool((visible[1:] & visible[:-1])[speed > top / 2].mean() < 0.5)


def moved_unseen(animal: Animal, steps: slice) -> bool:
    """Whether the animal went further or turned more, in a gap or a leap, than its seen movement explains."""
    # A gap that began before the window may still hide a response.
    first = max(0, steps.start - LONGEST_GAP_FRAMES)
    frames = slice(first, steps.stop + 1)
    seen = first + np.flatnonzero(animal.visible[frames] & ~np.isnan(animal.centre[frames, 0]))
    apart = np.diff(seen)
    hidden = np.flatnonzero(((apart > 1) | animal.jumps[seen[1:]]) & (seen[1:] > steps.start))
    if not len(hidden):
        return False
    before = seen[hidden]
    after = seen[hidden + 1]
    travel = lengths(animal.centre[after] - animal.centre[before])
    ordinary = np.nan_to_num(animal.speed(1)[seen[:-1][apart == 1]]).max(initial=0) * apart[hidden]
    if not animal.has_body:
        least = np.maximum(TIMES_EARLIER_SPEED * ordinary, LEAST_TRAVEL_NOISES * animal.worst_noise)
        return bool((travel > least).any())
    moved = travel > ordinary + _HIDDEN_TRAVEL_LENGTHS * animal.length
    if animal.heading is not None:
        turn = np.abs(wrap(animal.heading[after] - animal.heading[before]))
        moved |= (turn > _HIDDEN_TURN + math.pi * ordinary / animal.length) & (apart[hidden] > 1)
    return bool(moved.any())
