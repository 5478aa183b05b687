"""One recording as the analysis of cascades needs it: who was where, who could startle, and who did."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from escapekit.core.arrays import Bools, Floats, Ints
from escapekit.core.compiled import compiled

RECOVERY_EDGES_S = np.array([0, 0.25, 0.35, 0.5, 0.7, 1, 1.4, 2, 2.8, 4, 8])
"""The classes of time since an animal's own last startle, each from its edge. Class 0 is 'none yet'."""
HOLD_S = 1.0
"""Trackers often lose an animal just as it startles, so a lost one still counts as present for this long."""
_LULL_S = 0.7

Singles = NDArray[np.float32]


@dataclass(frozen=True, kw_only=True, eq=False)
class WatchedGroup:
    """Arrays by frame are shaped (frame, animal). Those by startle are in order of time."""

    name: str
    individuals: tuple[str, ...]
    families: tuple[str, ...]
    fps: float
    start_s: float
    """The time of the first frame."""
    body_length: float
    """The median, in the units of the positions."""
    scaled: bool
    """Whether those units are metres."""
    arena_m2: float
    """NaN if it is not known."""
    position: Singles
    """Shaped (frame, animal, 2). A lost animal stays where it was last seen."""
    heading: Singles
    present: Bools
    at_risk: Bools
    """Whether a startle of this animal in this frame would be in the table."""
    onset_s: Floats
    frame: Ints
    """Each startle's last frame at rest."""
    animal: Ints
    hidden: Bools
    """Shaped (startle, animal): the animal had no line of sight to the one that startled."""

    @cached_property
    def recovery(self) -> NDArray[np.int8]:
        """Each (frame, animal)'s class of `RECOVERY_EDGES_S`, from 1, or 0, or −1 if it is not at risk.

        Time counts only from the first startle. People cut their clips around events, so that startle
        and the wait for it say nothing about how often animals startle by themselves.
        """
        classes = np.zeros(self.at_risk.shape, np.int8)
        ages = np.arange(1, len(classes) + 1) / self.fps
        _age(np.searchsorted(RECOVERY_EDGES_S, ages).astype(np.int8), self.frame, self.animal, classes)
        classes[~self.at_risk] = -1
        classes[: self.frame[0] + 1 if len(self.frame) else None] = -1
        return classes

    def stretches(self, seconds: float) -> list[slice]:
        """The recording in pieces of about this length, without those in which nobody startled.

        A cut in a cascade would leave startles without their cause, so it waits for a lull if one comes soon.
        """
        length = round(seconds * self.fps)
        begins = np.append(0, self.frame + round(_LULL_S * self.fps))
        ends = np.append(self.frame - round(_LULL_S * self.fps / 2), len(self.present))
        lulls = np.flatnonzero(begins <= ends)
        cuts = np.arange(length, len(self.present) - length, length)
        next_lull = np.append(begins[lulls], len(self.present))[np.searchsorted(ends[lulls], cuts)]
        edges = [0, *np.clip(next_lull, cuts, cuts + length // 2).tolist(), len(self.present)]
        startles = np.diff(np.searchsorted(self.frame, edges))
        return [slice(edges[index], edges[index + 1]) for index in np.flatnonzero(startles)]

    def area_m2(self, frames: Ints) -> Floats:
        """The arena's area, or else that which the group fills in these frames. NaN if neither is known.

        The second is 4π·√det C for the covariance C of the positions: exact for an evenly filled ellipse.
        """
        if self.arena_m2 > 0 or not self.scaled:
            return np.full(len(frames), self.arena_m2)
        present = self.present[frames]
        count = present.sum(axis=1)
        position = np.where(present[..., None], self.position[frames], 0).astype(float)
        with np.errstate(divide="ignore", invalid="ignore"):
            offset = (position - position.sum(axis=1, keepdims=True) / count[:, None, None]) * present[
                ..., None
            ]
            covariance = offset.transpose(0, 2, 1) @ offset / (count[:, None, None] - 1)
            area = 4 * np.pi * np.sqrt(np.linalg.det(covariance))
        return np.where((count > 2) & (area > 0), area, np.nan)


def held(centre: Floats, fps: float) -> tuple[Singles, Bools]:
    """The positions with every gap filled by the last known one, and where that is at most `HOLD_S` old."""
    position = centre.astype(np.float32)
    present = np.zeros(centre.shape[:2], bool)
    _hold(position, round(HOLD_S * fps), present)
    return position, present


@compiled
def _hold(position: Singles, most: int, present: Bools) -> None:
    """Fill the gaps in place, and mark as `present` the frames at most `most` after a sighting."""
    last_seen = np.full(position.shape[1], -1)
    for frame in range(len(position)):
        for animal in range(position.shape[1]):
            if not np.isnan(position[frame, animal, 0]):
                # Before its first sighting, an animal is put where it will appear.
                for earlier in range(frame if last_seen[animal] < 0 else 0):
                    position[earlier, animal, 0] = position[frame, animal, 0]
                    position[earlier, animal, 1] = position[frame, animal, 1]
                last_seen[animal] = frame
            elif last_seen[animal] >= 0:
                position[frame, animal, 0] = position[frame - 1, animal, 0]
                position[frame, animal, 1] = position[frame - 1, animal, 1]
            present[frame, animal] = last_seen[animal] >= max(frame - most, 0)


@compiled
def _age(class_of_age: NDArray[np.int8], frames: Ints, animals: Ints, classes: NDArray[np.int8]) -> None:
    """Give each frame the class of the time since that animal last startled, in an earlier frame."""
    last = np.full(classes.shape[1], -1)
    startle = 0
    for frame in range(len(classes)):
        for animal in range(classes.shape[1]):
            if last[animal] >= 0:
                classes[frame, animal] = class_of_age[frame - last[animal] - 1]
        while startle < len(frames) and frames[startle] == frame:
            last[animals[startle]] = frame
            startle += 1
