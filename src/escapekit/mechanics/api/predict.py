"""`cstart predict`: the rotation that the model predicts from a recorded bend."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypeGuard

import numpy as np
import pandas as pd

from escapekit.core.errors import InputError, counted, require_choice
from escapekit.mechanics.api.fish import Triple, make_body
from escapekit.mechanics.api.motion import MotionResult, collision_notes, motion_tables
from escapekit.mechanics.read import holds_shapes, read_shapes
from escapekit.mechanics.recording import Recording
from escapekit.mechanics.report.motion import prediction_page, prediction_verdict
from escapekit.mechanics.smoothing import SMOOTHERS
from escapekit.reporting.page import Page
from escapekit.reporting.result import Run
from escapekit.tables.reader import TableSource

if TYPE_CHECKING:
    from escapekit.tracks.api.reading import TrackSource

_TRACKERS_SUFFIXES = (".h5", ".hdf5", ".nc", ".npy", ".npz", ".slp")
_MOST_SAMPLES = 2_000_000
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


def predict_rotation(
    shapes: "TrackSource",
    *,
    density_ratio: float = 0.0,
    semi_axes: Triple | None = None,
    size: Triple | None = None,
    smoothing: Literal["spline", "fourier", "none"] = "spline",
    start_s: float | None = None,
    end_s: float | None = None,
    individual: str | None = None,
    **options: Any,
) -> PredictionResult:
    """Predict a C-start's rotation from its bends alone (Jiao et al. 2023, Figs. 5C–D).

    Args:
        shapes: A table with `time_s`, `head_bend_deg` and `tail_bend_deg`, and optionally the measured
            `rotation_deg`; or with `time_s` and the orientations `section1_deg` (head) to `section4_deg`.
            Or tracks with a midline of four or more keypoints. `time_ms`, or `frame` with `fps`, may
            replace `time_s`. A tracker's text file needs `individual` or one of the `options`.
        density_ratio: The body's density over the fluid's: 0 is massless, and 1 neutrally buoyant.
        semi_axes: A link's semi-axes along the body, across it and in depth. The default is (1, 0.2, 1).
        size: Instead of `semi_axes`, the whole body's length, width and depth, in any one unit.
        smoothing: 'spline' suits recordings of any length; 'fourier' is the paper's third-order series, for
            a single C-start; 'none' passes through every sample.
        start_s: Use the recording from this time.
        end_s: Use the recording up to this time.
        individual: Which animal of the tracks, if there are several.
        **options: How to read tracks, as for `clean_tracks`: `fps`, `midline`, `min_confidence` and so on.
    """
    body = make_body(semi_axes, size, density_ratio)
    require_choice("The smoothing", smoothing, SMOOTHERS)
    if start_s is not None and end_s is not None and start_s >= end_s:
        raise InputError(f"The start, {start_s:g} s, must come before the end, {end_s:g} s.")
    recording, name, inputs, notes = _read(shapes, individual, options)
    whole = recording.between(start_s, end_s)
    _check_length(whole, name, SMOOTHERS[smoothing].fewest_samples)
    recording = whole.unbroken(np.radians(_MOST_STEP_DEG))
    if len(recording.times) < len(whole.times):
        _check_length(recording, f"{name}, between its gaps,", SMOOTHERS[smoothing].fewest_samples)
        notes.append(
            f"Only {recording.times[0]:.9g} s to {recording.times[-1]:.9g} s is used: the rest lies beyond "
            "a gap in which the body was bending. Choose another stretch with --start and --end."
        )
    _check_bends(recording, name)

    gait = SMOOTHERS[smoothing].fit(recording.times, recording.bends)
    motion, totals = motion_tables(body, gait, recording.times, recording.rotation)
    motion["recorded_head_bend_deg"], motion["recorded_tail_bend_deg"] = np.degrees(recording.bends)
    arguments = {
        "shapes": name,
        "density_ratio": density_ratio,
        "semi_axes": (1, body.across, body.deep),
        "smoothing": smoothing,
        "start_s": start_s,
        "end_s": end_s,
        "individual": individual,
        **options,
    }
    return PredictionResult(
        run=Run(arguments, inputs=inputs),
        verdict=prediction_verdict(totals, recording.times[-1]),
        notes=[*notes, *_sampling_notes(recording), *_fit_notes(motion), *collision_notes(motion)],
        motion=motion,
        totals=totals,
        body=body,
        smoothing=smoothing,
    )


def _read(
    shapes: "TrackSource", individual: str | None, options: Mapping[str, Any]
) -> tuple[Recording, str, list[Path], list[str]]:
    """The recording, its name, its files, and notes."""
    no_track_options = all(value is None for value in (individual, *options.values()))
    if _may_be_a_table(shapes) and (no_track_options or holds_shapes(shapes)):
        recording, table, notes = read_shapes(shapes, options.get("fps"))
        return recording, table.name, [table.path] if table.path else [], notes
    # Tracks need the compiler, which is slow to load.
    from escapekit.mechanics.api.midline import read_midline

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
    if len(times) > _MOST_SAMPLES:
        raise InputError(
            f"{name} has {len(times):,} samples, and the limit is {_MOST_SAMPLES:,}. Use --start and --end."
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
            "--start and --end."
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
