"""From a tracked midline to the model's three links.

In each frame, the line through the keypoints is cut at 1/3 and 2/3 of its length, and each link is the chord
of a third. Between keypoints the line is straight, so a joint far from any keypoint cuts a corner that the
body does not. The limits here come from thinning real C-starts (`benchmarks/study_c_starts.py`).
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from escapekit.core.angles import direction
from escapekit.core.arrays import Bools, Floats
from escapekit.core.errors import InputError
from escapekit.mechanics.recording import BendRecording, during, from_links

NEAR_JOINT = 0.05
"""In body lengths. Keypoints this near to both joints give the links well."""

# Five evenly spaced keypoints are 0.083 body lengths from the joints.
_MOST_FROM_JOINT = 0.1
_JOINTS = np.array([1 / 3, 2 / 3])
# Of the usual length. A longer or shorter midline has a misplaced point, or all of its points in one spot.
_MOST_LENGTH_ERROR = 0.35
# Seen from above, a plane tilted by this much changes an angle in it by up to 8°.
_MOST_TILT_DEG = 30
# In body lengths. A fish covers about 0.7 of its length in a tail beat, which then has under four frames.
_MOST_TRAVEL_PER_FRAME = 0.2
# A mistracked frame makes two long steps, and swimming makes more.
_SUSTAINED_STEPS = 3


@dataclass(frozen=True)
class TrackedLinks:
    """The three links, in the frames in which they were seen."""

    name: str
    """What messages call the tracks."""
    times: Floats
    ends: Floats
    """Snout, the two joints and the tail's tip, in body lengths, shaped (time, 4, xy) or (time, 4, xyz)."""
    fps: float
    from_joint: float
    """In body lengths, the distance from a joint to its nearest keypoint, for the worse of the two."""

    def between(self, start: float | None, end: float | None) -> Self:
        """The frames from `start` to `end`."""
        keep = during(self.times, start, end)
        return replace(self, times=self.times[keep], ends=self.ends[keep])

    @property
    def recording(self) -> BendRecording:
        """The bends and the rotation, seen from above."""
        return from_links(self.name, self.times, *direction(self._vectors[..., :2]).T)

    @property
    def unseen_frames(self) -> int:
        """How many frames are left out between the first and the last."""
        return round(float(np.ptp(self.times)) * self.fps) + 1 - len(self.times)

    @property
    def tilt_deg(self) -> float | None:
        """The steepest that a link points up or down. None for tracks in two dimensions."""
        if self.ends.shape[-1] == 2:
            return None
        x, y, z = self._vectors.T
        return float(np.degrees(np.arctan2(np.abs(z), np.hypot(x, y)).max(initial=0)))

    def require_level(self) -> None:
        """Refuse a body that leaves the horizontal plane, in which the model moves."""
        if (tilt := self.tilt_deg) is not None and tilt > _MOST_TILT_DEG:
            raise InputError(
                f"{self.name}: the body tilts by up to {tilt:.0f}° from the horizontal. The model moves in "
                f"that plane, and allows {_MOST_TILT_DEG}°. Check that `up` names the vertical axis."
            )

    def require_resolved_beats(self) -> None:
        """Refuse a fish that swims too far in a frame.

        Beats that are filmed too slowly can look like slow ones (aliasing), so the bends alone cannot show
        the fault. The distance travelled can.
        """
        if len(self.times) <= _SUSTAINED_STEPS:
            return
        travel = np.linalg.norm(np.diff(self.ends.mean(axis=1), axis=0), axis=1)
        per_frame = travel / (np.diff(self.times) * self.fps)
        sustained = sliding_window_view(per_frame, _SUSTAINED_STEPS).min(axis=1).max()
        if sustained > _MOST_TRAVEL_PER_FRAME:
            raise InputError(
                f"{self.name}: at {self.fps:g} fps the animal moves {sustained:.2f} body lengths in a frame, "
                f"so its tail beats cannot be followed. The limit is {_MOST_TRAVEL_PER_FRAME}. Film faster."
            )

    @property
    def _vectors(self) -> Floats:
        """Along each link towards the snout, shaped (time, 3, xy or xyz)."""
        return -np.diff(self.ends, axis=1)


def from_midline(
    name: str, keypoints: Sequence[str], times: Floats, fps: float, points: Floats, observed: Bools
) -> TrackedLinks:
    """The links of one animal, in the frames that show them.

    Args:
        name: What messages call the tracks.
        keypoints: The names of the midline's points, from snout to tail.
        times: Of each frame.
        fps: The frame rate.
        points: Cleaned positions, shaped (time, keypoint, xy or xyz), with NaN where they are lost.
        observed: Which (time, keypoint) the tracker really saw. The others were interpolated, and say nothing
            about the shape.
    """
    # Interpolated points are good enough for the body's usual proportions.
    whole = points[np.ptp(points, axis=1).sum(axis=1) > 0]
    if not len(whole):
        raise InputError(f"{name} has no frame with the whole midline. Check `midline` and `min_confidence`.")
    _require_order(name, keypoints, whole)
    along = np.append(0, np.cumsum(np.median(_segment_lengths(whole), axis=0)))
    length = along[-1]
    # From each keypoint to each joint, shaped (keypoint, joint).
    distances = np.abs(along[:, None] / length - _JOINTS)
    from_joint = _require_keypoints_near_joints(name, keypoints, distances)

    # A frame may lack keypoints that neither the ends nor the joints depend on.
    near = distances <= np.maximum(NEAR_JOINT, distances.min(axis=0))
    seen = observed[:, 0] & observed[:, -1] & (observed @ near).all(axis=1)
    # A missing keypoint is put on the one before it, so that the line passes it by.
    stand_ins = np.maximum.accumulate(observed[seen] * np.arange(len(keypoints)), axis=1)
    lines = np.take_along_axis(points[seen], stand_ins[..., None], axis=1) / length
    sound = np.abs(_segment_lengths(lines).sum(axis=1) - 1) < _MOST_LENGTH_ERROR
    return TrackedLinks(name, times[seen][sound], _thirds(lines[sound]), fps, from_joint)


def _segment_lengths(lines: Floats) -> Floats:
    lengths: Floats = np.linalg.norm(np.diff(lines, axis=1), axis=2)
    return lengths


def _thirds(lines: Floats) -> Floats:
    """The points at 0, 1/3, 2/3 and all of each line's length."""
    segments = np.diff(lines, axis=1)
    lengths = _segment_lengths(lines)
    ends = np.cumsum(lengths, axis=1)

    def point_at(share: float) -> Floats:
        # The snout, plus the part of each segment that lies before the point.
        passed = (share * ends[:, -1:] - (ends - lengths)).clip(0, lengths)
        covered = np.divide(passed, lengths, out=np.zeros_like(passed), where=lengths > 0)
        point: Floats = lines[:, 0] + np.einsum("ts,tsx->tx", covered, segments)
        return point

    return np.stack([lines[:, 0], *map(point_at, _JOINTS), lines[:, -1]], axis=1)


def _require_order(name: str, keypoints: Sequence[str], lines: Floats) -> None:
    """Refuse a midline that doubles back when the body is at its straightest.

    One that runs from tail to snout is harmless: the model's body is the same from both ends.
    """
    chords = lines[:, -1] - lines[:, 0]
    spans = np.linalg.norm(chords, axis=1)
    straightness = spans / _segment_lengths(lines).sum(axis=1)
    # A zigzag is least crooked when the body is bent, so the frames are also chosen for their extent.
    extent = np.linalg.norm(lines - lines.mean(axis=1, keepdims=True), axis=2).mean(axis=1)
    chosen = (extent >= np.median(extent)) & (straightness > 0)
    advances = np.einsum("tsx,tx->ts", np.diff(lines[chosen], axis=1), chords[chosen])
    # Two keypoints in almost one spot may change places through noise alone.
    backwards = np.flatnonzero(np.median(advances / spans[chosen, None] ** 2, axis=0) < -0.01)
    if len(backwards):
        first, second = keypoints[backwards[0] : backwards[0] + 2]
        raise InputError(
            f"{name}: the midline doubles back from {first} to {second}. Give `midline` in order from snout "
            "to tail."
        )


def _require_keypoints_near_joints(name: str, keypoints: Sequence[str], distances: Floats) -> float:
    """The distance from the worse joint to its nearest keypoint, if it is small enough."""
    joint = distances.min(axis=0).argmax()
    nearest = int(distances[:, joint].argmin())
    if distances[nearest, joint] > _MOST_FROM_JOINT:
        raise InputError(
            f"{name} has too few keypoints to show the {('head', 'tail')[joint]}'s bend. It needs one within "
            f"{_MOST_FROM_JOINT:g} body lengths of {joint + 1}/3 of the way from snout to tail, and the "
            f"nearest, {keypoints[nearest]}, is {distances[nearest, joint]:.2f} away. Track more keypoints."
        )
    return float(distances[nearest, joint])
