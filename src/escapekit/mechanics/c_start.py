"""The part of a tracked escape that the model describes: one cycle of bending into a C and opening again.

It runs from the onset until the bend α₁ + α₂ first returns to zero, which is part of the way through stage 2.
The middle link has then rotated furthest, so the result hardly depends on the exact last frame. After it the
fish swims by shedding vortices, which the model lacks.
"""

import math
from dataclasses import dataclass

import numpy as np

from escapekit.core.arrays import Floats
from escapekit.core.errors import InputError, counted
from escapekit.mechanics.recording import Recording, during

OWN_STRETCH = "To predict for a stretch of your choice, give `start_s` or `end_s`."
"""The advice when no C-start is found."""

# As a share of the C-start: a sixth, and a little for rounding. See `benchmarks/study_c_starts.py`.
_MOST_STEP = 0.17
# Between head and tail. The small counter-bend that can come before a C-start stays below this.
_LEAST_BEND_DEG = 30
# Of the largest bend. A body that is bent by less counts as straight.
_STRAIGHT_SHARE = 1 / 3
# Without a measured stage 2, it is taken to last at most this many times as long as stage 1.
_MOST_STAGE_RATIO = 2


@dataclass(frozen=True)
class StageTimes:
    """An escape's row of escapes.csv, in seconds. A duration that could not be measured is NaN."""

    onset_s: float
    stage1_s: float
    stage2_s: float

    @property
    def stage1_end_s(self) -> float:
        return self.onset_s + self.stage1_s

    @property
    def stage2_end_s(self) -> float:
        """As measured, or else the latest that is plausible."""
        return self.stage1_end_s + float(np.nan_to_num(self.stage2_s, nan=_MOST_STAGE_RATIO * self.stage1_s))


def first_cycle(recording: Recording, stages: StageTimes) -> Recording:
    """The C-start. It is refused unless the body was seen to go from straight into a C and back."""
    subject = f"{recording.name}: the escape at {stages.onset_s:.6g} s"
    times = recording.times
    bend = recording.bends.sum(axis=0)
    frame_s = float(np.diff(times).min(initial=np.inf))
    # The stages are timed between frames, so each bound has some slack.
    first = int(np.searchsorted(times, stages.onset_s + frame_s / 4)) - 1
    stage2 = np.flatnonzero(during(times, stages.stage1_end_s - frame_s / 4, stages.stage2_end_s + frame_s))
    if first < 0 or not len(stage2):
        raise InputError(f"{subject} was not seen from its start to its end.")

    # The bend is greatest where stage 2 begins. A body that never straightens is straightest where it ends.
    opened = stage2[bend[stage2] * bend[stage2[0]] <= 0]
    last = int(opened[0] if len(opened) else stage2[np.abs(bend[stage2]).argmin()])
    _require_fine_steps(subject, times[first : last + 1], frame_s)
    # Of the two samples around the zero, the nearer one ends the cycle.
    if abs(bend[last - 1]) < abs(bend[last]):
        last -= 1
    _require_one_cycle(subject, np.degrees(np.abs(bend[first : last + 1])))
    return recording.between(times[first], times[last])


def _require_fine_steps(subject: str, times: Floats, frame_s: float) -> None:
    """Refuse a C-start with too long a step, and say whether the camera or the tracker caused it."""
    duration = float(np.ptp(times))
    frames = round(duration / frame_s) + 1
    needed = math.ceil(1 / _MOST_STEP) + 1
    if frames < needed:
        raise InputError(
            f"{subject} shows its C-start in only {counted(frames, 'frame')}, and a prediction needs at "
            f"least {needed}. Film faster."
        )
    steps = np.diff(times)
    at = steps.argmax()
    if steps[at] > _MOST_STEP * duration:
        raise InputError(
            f"{subject} was not seen between {times[at]:.9g} s and {times[at + 1]:.9g} s, which is "
            f"{steps[at] / duration:.0%} of its C-start. Correct the tracking there: interpolated points do "
            "not show how the body bent."
        )


def _require_one_cycle(subject: str, sizes_deg: Floats) -> None:
    """Refuse bends that are too small for a C, or that show only a part of one."""
    peak = sizes_deg.max()
    if peak < _LEAST_BEND_DEG:
        problem = f"shows no C-start: the body bends by {peak:.0f}°, and a C has at least {_LEAST_BEND_DEG}°"
    elif sizes_deg[0] > _STRAIGHT_SHARE * peak:
        problem = (
            f"starts with the body already bent by {sizes_deg[0]:.0f}°, so its C-start was not seen whole"
        )
    elif sizes_deg[-1] > _STRAIGHT_SHARE * peak:
        problem = f"was not seen to open its C again: the body is still bent by {sizes_deg[-1]:.0f}°"
    else:
        return
    raise InputError(f"{subject} {problem}. {OWN_STRETCH}")
