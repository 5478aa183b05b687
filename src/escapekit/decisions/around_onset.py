"""Movement and stimuli around the onsets of responses (Figs. S1–S3 of Fahimipour et al. 2023)."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from escapekit.core.arrays import Floats
from escapekit.decisions.chances import CLASSES, FIRST, SECONDARY
from escapekit.decisions.study import Study
from escapekit.tracks import series
from escapekit.tracks.body import lengths
from escapekit.vision.stimuli import View

BEFORE_S, AFTER_S = 1.0, 0.5
MOVEMENT = ("speed_lengths_s", "acceleration_lengths_s2", "aggressor_distance_lengths")
_SEEN = {"dominant_loom_deg_s": "dominant_loom", "dominant_translation_deg_s": "dominant_translation"}
_FINEST_S = 1 / 120


def lags(interval_s: float) -> Floats:
    """The frames shown, counted from the onset."""
    stride = max(1, int(_FINEST_S / interval_s))
    step_s = stride * interval_s
    return stride * np.arange(-np.ceil(BEFORE_S / step_s - 1e-9), np.ceil(AFTER_S / step_s - 1e-9) + 1)


def movement(path: Floats, aggressors: Floats, length: float, onset: int, interval_s: float) -> Floats:
    """Rows of `MOVEMENT` at each lag, from an animal's path and the aggressors' (frame, aggressor, 2)."""
    frames = onset + lags(interval_s)
    stride = frames[1] - frames[0]
    near = slice(max(0, int(frames[0] - 2 * stride)), int(frames[-1]) + 1)
    places = series.sample(path[near], np.append(frames[0] - [2 * stride, stride], frames) - near.start)
    speed = lengths(np.diff(places, axis=0)) / (stride * interval_s)
    distances = lengths(series.sample(aggressors[near], frames - near.start) - places[2:, None])
    nearest = np.fmin.reduce(distances, axis=1, initial=np.nan)
    return np.asarray(np.array([speed[1:], np.diff(speed) / (stride * interval_s), nearest]) / length)


def around_onset(study: Study, movements: Mapping[int, Floats], delay_s: float) -> pd.DataFrame:
    """Quartiles of each measure at each time from the onset, for first and for secondary responders.

    `movements` holds `movement` by the place of the spell. Each spell needs `known_from` and `known_to`.
    """
    interval, views, parts = study.exposure.interval_s or 1.0, study.exposure.sight.views, []
    steps = lags(interval)
    spells = study.spells[["origin", "last", "known_from", "known_to"]].to_numpy()
    for kind in (FIRST, SECONDARY):
        places = np.flatnonzero(study.outcome == kind)
        origin, onset, known_from, known_to = spells[places].T[..., None]
        # The exposure is delayed, so what was seen at a time is found that much later.
        frames = (onset + steps + round(delay_s / interval)).astype(np.int64)
        rows = origin + frames.clip(known_from, known_to)
        known = (frames >= known_from) & (frames <= known_to) & (study.exposure.age[rows] > 0)
        measures = {
            name: np.where(known, views[rows, View._fields.index(field)], np.nan)
            for name, field in _SEEN.items()
        }
        if movements and len(places):
            moved = np.array([movements[place] for place in places.tolist()])
            measures = dict(zip(MOVEMENT, moved.transpose(1, 0, 2), strict=True)) | measures
        for name, values in measures.items():
            animals = np.count_nonzero(~np.isnan(values), axis=0)
            if np.nan_to_num(values).any():
                low, middle, high = np.nanquantile(values[:, animals > 0], [0.25, 0.5, 0.75], axis=0)
                columns = {"time_s": steps[animals > 0] * interval, "animals": animals[animals > 0]}
                quartiles = {"lower_quartile": low, "median": middle, "upper_quartile": high}
                parts.append(
                    pd.DataFrame({"measure": name, "response": CLASSES[kind], **columns, **quartiles})
                )
    return pd.concat(parts, ignore_index=True) if parts else pd.DataFrame()
