"""`cstart predict`: the rotation that the model predicts from a recorded bend."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeGuard

import numpy as np
import pandas as pd

from escapekit.core.errors import InputError, counted
from escapekit.core.options import public
from escapekit.mechanics.api.motion import MotionResult
from escapekit.mechanics.body import LinkedBody
from escapekit.mechanics.motion import motion_tables
from escapekit.mechanics.options import MOST_SAMPLES, PredictOptions
from escapekit.mechanics.read.tables import holds_shapes, read_shapes
from escapekit.mechanics.recording import Recording
from escapekit.mechanics.report.motion import collision_notes, prediction_page, prediction_verdict
from escapekit.mechanics.smoothing import SMOOTHERS
from escapekit.reporting.page import Page
from escapekit.reporting.result import Run
from escapekit.tables.reader import TableSource
from escapekit.tracks.options import TrackOptions

if TYPE_CHECKING:
    from escapekit.tracks.api.reading import TrackSource

_TRACKERS_SUFFIXES = (".h5", ".hdf5", ".nc", ".npy", ".npz", ".slp")
_MOST_USUAL_BEND_DEG = 120
_MOST_STEP_DEG = 120
_COARSE_STEP_DEG = 70


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class PredictionResult(MotionResult):
    """The motion predicted from a recorded bend.

    `motion` also has the bends as recorded, before smoothing. If the rotation was measured, `motion` has it
    too, and `totals` has the final and the root-mean-square error.
    """

    command = "cstart predict"

    smoothing: str

    def _page(self) -> Page:
        smoother = SMOOTHERS[self.smoothing].description
        return prediction_page(self._shown, len(self.motion), self.totals, self.body, smoother)


@public(PredictOptions)
def predict_rotation(options: PredictOptions) -> PredictionResult:
    """Predict a C-start's rotation from its bends alone (Jiao et al. 2023, Figs. 5C–D)."""
    body = LinkedBody.of(options.semi_axes, options.size, options.density_ratio)
    start_s = options.start_s
    end_s = options.end_s
    smoothing = options.smoothing
    if start_s is not None and end_s is not None and start_s >= end_s:
        raise InputError(f"The start, {start_s:g} s, must come before the end, {end_s:g} s.")
    recording, name, inputs, notes = _read(
        options.shapes, options.individual, options.keywords(TrackOptions), options.sheet
    )
    whole = recording.between(start_s, end_s)
    _check_length(whole, name, SMOOTHERS[smoothing].fewest_samples)
    recording = whole.unbroken(np.radians(_MOST_STEP_DEG))
    if len(recording.times) < len(whole.times):
        _check_length(recording, f"{name}, between its gaps,", SMOOTHERS[smoothing].fewest_samples)
        notes.append(
            f"Only {recording.times[0]:.9g} s to {recording.times[-1]:.9g} s is used: the rest lies beyond "
            "a gap in which the body was bending. Choose another stretch with `start_s` and `end_s`."
        )
    _check_bends(recording, name)

    gait = SMOOTHERS[smoothing].fit(recording.times, recording.bends)
    motion, totals = motion_tables(body, gait, recording.times, recording.rotation)
    motion["recorded_head_bend_deg"], motion["recorded_tail_bend_deg"] = np.degrees(recording.bends)
    return PredictionResult(
        run=Run.of(options, inputs, semi_axes=body.semi_axes, size=None),
        verdict=prediction_verdict(totals, recording.times[-1]),
        notes=[*notes, *_sampling_notes(recording), *_fit_notes(motion), *collision_notes(motion)],
        motion=motion,
        totals=totals,
        body=body,
        smoothing=smoothing,
    )


def _read(
    shapes: "TrackSource", individual: str | None, options: Mapping[str, Any], sheet: str | None
) -> tuple[Recording, str, list[Path], list[str]]:
    """The recording, its name, its files, and notes."""
    no_track_options = all(value is None for value in (individual, *options.values()))
    if _may_be_a_table(shapes) and (no_track_options or holds_shapes(shapes, sheet)):
        recording, table, notes = read_shapes(shapes, options["fps"], sheet)
        return recording, table.name, [table.path] if table.path else [], notes
    # Tracks need the compiler, which is slow to load.
    from escapekit.mechanics.read.midline import read_midline

    return read_midline(shapes, individual, options)


def _may_be_a_table(source: object) -> TypeGuard[TableSource]:
    if isinstance(source, str | os.PathLike):
        return Path(source).suffix.lower() not in _TRACKERS_SUFFIXES
    return isinstance(source, pd.DataFrame)


def _check_length(recording: Recording, name: str, fewest: int) -> None:
    times = recording.times
    if len(times) < fewest:
        raise InputError(
            f"{name} has too few samples: {len(times)} can be used, and this smoothing needs at least "
            f"{fewest}. Give more of the recording, or film faster."
        )
    if len(times) > MOST_SAMPLES:
        raise InputError(
            f"{name} has {len(times):,} samples, and the limit is {MOST_SAMPLES:,}. "
            "Use `start_s` and `end_s`."
        )


def _check_bends(recording: Recording, name: str) -> None:
    times, bends = recording.times, np.degrees(recording.bends)
    if np.median(np.abs(bends), axis=1).max() > _MOST_USUAL_BEND_DEG:
        raise InputError(
            f"{name} has a joint bent by over {_MOST_USUAL_BEND_DEG}° for most of the time. A straight body "
            "has bends of 0°, not 180°, and all of its sections point towards the snout."
        )
    jumps = np.abs(np.diff(bends)).max(axis=0)
    if jumps.max() > _MOST_STEP_DEG:
        at = int(np.argmax(jumps > _MOST_STEP_DEG))
        raise InputError(
            f"{name}: a bend changes by {jumps[at]:.0f}° between {times[at]:.9g} s and "
            f"{times[at + 1]:.9g} s, so the shapes between are unknown. Remove a mistracked sample, or use "
            "`start_s` and `end_s`."
        )


def _sampling_notes(recording: Recording) -> list[str]:
    times, steps, notes = recording.times, np.diff(recording.times), []
    gaps = np.count_nonzero(recording.gaps)
    if gaps:
        at = steps.argmax()
        notes.append(
            f"The bends are interpolated across {counted(int(gaps), 'gap')}, the longest from "
            f"{times[at]:.9g} s to {times[at + 1]:.9g} s. Any turn made within a gap is missed."
        )
    jump = np.degrees(np.abs(np.diff(recording.bends)).max())
    if jump > _COARSE_STEP_DEG:
        notes.append(
            f"A bend changes by {jump:.0f}° between two samples: too fast for its path to be known well."
        )
    return notes


def _fit_notes(motion: pd.DataFrame) -> list[str]:
    recorded = motion[["recorded_head_bend_deg", "recorded_tail_bend_deg"]].to_numpy()
    lost = recorded - motion[["head_bend_deg", "tail_bend_deg"]].to_numpy()
    notes = []
    if np.abs(recorded).max() < np.pi:
        notes.append("No bend exceeds 3.2°. If the angles are radians, end their columns' names in _rad.")
    elif np.abs(lost).max() > max(0.25 * np.abs(recorded).max(), 1):
        notes.append(
            f"The smoothed bends miss the recorded ones by up to {np.abs(lost).max():.0f}°. Look for "
            "mistracked samples. A Fourier series suits only a single C-start."
        )
    if "measured_rotation_deg" in motion:
        both = motion[["rotation_deg", "measured_rotation_deg"]].dropna().to_numpy()
        predicted, measured = (both - both.mean(axis=0)).T
        if predicted @ measured < -0.3 * np.linalg.norm(predicted) * np.linalg.norm(measured):
            notes.append(
                "The predicted and measured rotations go opposite ways. Check the signs: both bends are "
                "positive in a C to the side of positive rotation."
            )
    return notes
