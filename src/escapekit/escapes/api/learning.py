"""`learn_from`: setting the detector from the user's scores, and testing it on other animals."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from escapekit.core.errors import InputError, counted
from escapekit.core.parallel import random_stream
from escapekit.escapes.activity import activity_of, fastest
from escapekit.escapes.api.subject import SCORED, Trial
from escapekit.escapes.api.tables import animal_name
from escapekit.escapes.learning import cohens_kappa, held_out_thresholds, learn_threshold
from escapekit.escapes.options import EscapeOptions
from escapekit.inference.intervals import clustered_share
from escapekit.inference.resampling import assign_folds

_FEWEST_OF_EACH = 2
_FOLDS = 20
# Thresholds to try, as shares of a trial's top speed, to find its fastest burst.
_LADDER = 0.95 * 0.8 ** np.arange(10)


def learn(scored: Sequence[tuple[str, Trial]], options: EscapeOptions) -> tuple[EscapeOptions, pd.DataFrame]:
    """The options with the learned least speed, and a row for each scored trial with its held-out result.

    `scored` has the trials of the clips that the user scored, each with its clip's name.
    """
    scored = [(name, trial) for name, trial in scored if trial.onsets and not trial.excluded(trial.onsets)]
    trials = [trial for _, trial in scored]
    theirs = np.array([_scored_onset(trial, options) for trial in trials])
    escaped = ~np.isnan(theirs)
    if min(escaped.sum(), (~escaped).sum()) < _FEWEST_OF_EACH:
        raise InputError(
            f"`learn_from` has {counted(escaped.sum(), 'escape')} and "
            f"{counted((~escaped).sum(), 'other trial')}. It needs at least {_FEWEST_OF_EACH} of each. "
            "On the review page, accept some trials of both kinds. In a table, a trial without an escape is "
            "a row with a blank onset_s."
        )
    option, units = _unit_of_speed(trials)

    def with_speed(speed: float) -> EscapeOptions:
        changes: dict[str, Any] = {option: speed, "learn_from": None}
        return replace(options, **changes)

    def strength(trial: Trial, unit: float) -> float:
        steps = trial.window(options.max_latency_s).steps
        per_frame = trial.animal.fps / unit
        top = fastest(activity_of(trial.animal, steps).speed[steps]) * per_frame
        for share in _LADDER if top > 0 else ():
            if bursts := trial.detect(with_speed(share * top))[0].bursts:
                return float(np.fmax(bursts[0].peak * per_frame, share * top))
        return 0.0

    strengths = np.array([strength(trial, unit) for trial, unit in zip(trials, units, strict=True)])
    threshold = learn_threshold(strengths, escaped)
    if math.isnan(threshold):
        raise InputError(
            "No trial that `learn_from` calls an escape has a burst of speed. Check its clips' names."
        )
    animals = [animal_name(name, trial.individual, trial.setting.plan) for name, trial in scored]
    clusters = np.unique(animals, return_inverse=True)[1]
    # One animal's trials can only be held out from each other.
    clusters = clusters if clusters.any() else np.arange(len(trials))
    folds = assign_folds(clusters, _FOLDS, random_stream(0, "learning"), escaped.astype(float))
    rows = []
    for (name, trial), animal, onset, held_out in zip(
        scored, animals, theirs, held_out_thresholds(strengths, escaped, folds), strict=True
    ):
        found = trial.detect(options if math.isnan(held_out) else with_speed(held_out))[0]
        rows.append(
            {
                "file": name,
                "individual": trial.individual,
                "animal": animal,
                "scored_status": SCORED[int(math.isnan(onset))],
                "scored_onset_s": trial.setting.seconds(onset),
                "held_out_status": found.status,
                "held_out_onset_s": trial.setting.seconds(
                    found.bursts[0].start if found.bursts else math.nan
                ),
            }
        )
    return with_speed(float(f"{threshold:.4g}")), pd.DataFrame(rows)


def agreement_of(held_out: pd.DataFrame) -> dict[str, float]:
    """The held-out agreement with the user. A trial that could not be judged counts as a disagreement."""
    agrees = (held_out["scored_status"] == held_out["held_out_status"]).to_numpy()
    theirs = (held_out["scored_status"] == "escaped").to_numpy()
    share = clustered_share(agrees.astype(float), pd.factorize(held_out["animal"])[0])
    errors = (held_out["held_out_onset_s"] - held_out["scored_onset_s"]).dropna()
    return {
        "trials": len(held_out),
        **dict(zip(("agreement", "agreement_low", "agreement_high"), share.tolist(), strict=True)),
        "kappa": cohens_kappa(theirs, theirs == agrees),
        "onset_error_s": float(errors.abs().median()) if len(errors) else math.nan,
        "onset_bias_s": float(errors.median()) if len(errors) else math.nan,
    }


def _scored_onset(trial: Trial, options: EscapeOptions) -> float:
    """The row of the user's first onset in the time searched, or NaN."""
    steps = trial.window(options.max_latency_s).steps
    return next(
        (start for start in trial.starts(trial.onsets) if steps.start - 1 < start <= steps.stop), math.nan
    )


def _unit_of_speed(trials: Sequence[Trial]) -> tuple[str, list[float]]:
    """The option that suits all of these animals, and its unit of length in each one's positions."""
    tracked = [trial for trial in trials if trial.animal.visible.any()]
    if all(trial.animal.length > 0 for trial in tracked):
        return "min_speed_bl_s", [trial.animal.length for trial in trials]
    if all(trial.setting.tracks.scaled for trial in tracked):
        return "min_speed_m_s", [1.0] * len(trials)
    return "min_speed_px_s", [trial.setting.tracks.origin.unit for trial in trials]
