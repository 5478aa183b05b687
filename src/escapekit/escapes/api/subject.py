"""One animal in one clip: the stimuli that it met, and what it did after each."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from escapekit.core.errors import InputError, counted
from escapekit.escapes.animal import Animal
from escapekit.escapes.api.escape_rows import Measured, measured
from escapekit.escapes.escape import measure
from escapekit.escapes.onsets import Search, activity_of, search
from escapekit.escapes.sharp_turns import with_sharp_turns
from escapekit.escapes.threat import Threat
from escapekit.tracks.read.clip_tables import Moment, Plan, Scored
from escapekit.tracks.tracks import Tracks


@dataclass(frozen=True, kw_only=True)
class Criteria:
    """What counts as an escape. `find_escapes` describes the fields."""

    scored_by_user: bool
    every: bool
    max_latency_s: float | None
    duration_s: float | None
    min_speed_bl_s: float | None
    min_speed_m_s: float | None
    min_turn_deg_s: float | None


@dataclass(frozen=True, kw_only=True, eq=False)
class Trial:
    """One animal's one chance to respond."""

    individual: str
    plan: Plan
    status: str
    reason: str = ""
    stimulus_s: float = math.nan
    escapes: Sequence[Measured] = ()


@dataclass(frozen=True, eq=False)
class Subject:
    name: str
    animal: Animal
    tracks: Tracks
    criteria: Criteria
    onsets: list[Scored]
    corrections: list[Scored]
    plans: list[Plan]

    def trials(self, threat: Threat | None) -> Iterator[Trial]:
        """A trial lasts from its stimulus until the next. The first also owns what comes before it."""
        plans = sorted(self.plans, key=lambda plan: self._frame(plan.stimulus))
        starts = [*(self._frame(plan.stimulus) for plan in plans), math.inf]
        for number, plan in enumerate(plans):
            if starts[number] == starts[number + 1]:
                raise InputError(f"{plans[number + 1].where} repeats an animal and stimulus. Keep one row.")
            yield self._trial(plan, starts[number] if number else -math.inf, starts[number + 1], threat)

    def _trial(self, plan: Plan, start: float, stop: float, threat: Threat | None) -> Trial:
        stimulus_s = plan.stimulus.seconds(self.animal.fps) if plan.stimulus else math.nan
        trial = Trial(individual=self.name, plan=plan, status="excluded", stimulus_s=stimulus_s)
        corrections, onsets = (
            [
                row
                for row in rows
                if not (time := row.stimulus or row.onset) or start <= self._frame(time) < stop
            ]
            for rows in (self.corrections, self.onsets)
        )
        scored = [row for row in corrections if row.onset or row.no_response or row.exclude] or onsets
        whole_trial = [row for row in scored if not row.onset]
        if (
            plan.exclude
            or any(row.exclude for row in whole_trial)
            or (scored and all(row.exclude for row in scored))
        ):
            return trial
        given = bool(scored) or self.criteria.scored_by_user
        found = self._given(scored) if given else self._detected(plan.stimulus, stop)
        if plan.threat_at is not None:
            place = self.tracks.origin.factors * plan.threat_at
            threat = Threat(np.broadcast_to(place, (len(self.tracks), 2)), 0.0, "fixed")
        escapes = [measure(self.animal, burst, self.criteria.duration_s) for burst in found.bursts]
        rows = [measured(self.animal, escape, threat, self.tracks, stimulus_s, given) for escape in escapes]
        return replace(trial, status=found.status, reason=found.reason, escapes=rows)

    def _detected(self, stimulus: Moment | None, stop: float) -> Search:
        start, last = self._frame(stimulus), len(self.tracks) - 1
        if stimulus and start > last:
            raise InputError(
                f"{self.tracks.origin.name} ends at {self.tracks.time_s[-1]:g} s, before its stimulus at "
                f"{stimulus.seconds(self.animal.fps):g} s. Check the frame rate, and the stimulus's unit."
            )
        if self.criteria.max_latency_s:
            if stimulus is None:
                raise InputError(
                    f"{self.tracks.origin.name} has no stimulus for --max-latency. Give --stimulus."
                )
            stop = min(stop, start + round(self.criteria.max_latency_s * self.animal.fps) + 1)
        frames = slice(int(max(start, 0)), int(np.clip(stop, 0, last)))
        activity = activity_of(self.animal, frames)
        found = search(activity, frames, self._least_speed(), len(self.plans))
        if self.criteria.min_turn_deg_s:
            found = with_sharp_turns(found, activity, frames, math.radians(self.criteria.min_turn_deg_s))
        if len(found.bursts) > 1 and not self.criteria.every:
            others = counted(len(found.bursts) - 1, "later burst")
            return Search("escaped", found.bursts[:1], f"{others} left out (see --every)")
        return found

    def _given(self, scored: list[Scored]) -> Search:
        bursts = {}
        for row in (row for row in scored if row.onset and not (row.exclude or row.no_response)):
            onset, end = self._frame(row.onset), self._frame(row.end)
            if not 0 <= onset < len(self.tracks):
                first, last = self.tracks.time_s[[0, -1]]
                raise InputError(
                    f"{row.where}: the onset is outside the tracks, from {first:g} to {last:g} s."
                )
            if row.end and end < onset:
                raise InputError(f"{row.where}: the end is before the onset. Correct it or leave it blank.")
            activity = activity_of(self.animal, slice(int(onset), int(onset + self.animal.fps) + 2))
            bursts[onset] = activity.burst_from(int(onset), int(end) if end > onset else None)
        return Search(
            "escaped" if bursts else "no response", tuple(bursts[onset] for onset in sorted(bursts))
        )

    def _least_speed(self) -> float | None:
        if self.criteria.min_speed_m_s:
            self.tracks.require_scale("a speed in metres per second")
            return self.criteria.min_speed_m_s
        if self.criteria.min_speed_bl_s is None or np.isnan(self.animal.centre).all():
            return None
        if math.isnan(self.animal.length):
            raise InputError(
                f"{self.tracks.origin.name} gives no body length. Name --head and --tail, or use "
                "--min-speed-m-s."
            )
        return self.criteria.min_speed_bl_s * self.animal.length

    def _frame(self, time: Moment | None) -> float:
        """The row of the tracks. No time comes before all of them."""
        if time is None:
            return -math.inf
        return round(time.seconds(self.animal.fps) * self.animal.fps) - self.tracks.first_frame
