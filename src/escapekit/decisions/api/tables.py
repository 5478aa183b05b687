"""The tables of `decisions compare`."""

import numpy as np
import pandas as pd

from escapekit.core.arrays import Floats
from escapekit.decisions.chances import CLASSES, FIRST, NO_RESPONSE, SECONDARY
from escapekit.decisions.comparison import Comparison
from escapekit.decisions.study import Study
from escapekit.inference.intervals import bootstrap_interval


def models_table(comparison: Comparison) -> pd.DataFrame:
    fits = comparison.fits
    low, high = bootstrap_interval(
        comparison.resampled_aics - comparison.resampled_aics[0], comparison.clusters
    )
    return pd.DataFrame(
        {
            "model": [fit.rule.name for fit in fits],
            "title": [fit.rule.title for fit in fits],
            "k": [len(fit.values) for fit in fits],
            "nll": [fit.nll for fit in fits],
            "aic": [fit.aic for fit in fits],
            "delta_aic": [max(fit.aic - fits[0].aic, 0.0) for fit in fits],
            "delta_aic_low": low,
            "delta_aic_high": high,
            "win_share": comparison.win_shares,
            "p_against_blind": [comparison.p_value(fit) for fit in fits],
            "held_out_nll": [fit.held_out.sum() if len(fit.held_out) else np.nan for fit in fits],
            "pr_auc": [fit.scores.pr_auc for fit in fits],
            **{
                f"accuracy_{CLASSES[kind]}": [fit.scores.accuracy[kind] for fit in fits]
                for kind in (FIRST, SECONDARY, NO_RESPONSE)
            },
            "threshold": [fit.scores.threshold for fit in fits],
        }
    )


def parameters_table(comparison: Comparison, families: list[str]) -> pd.DataFrame:
    """Blanks stand for infinities: a separated model, or the low end of a family with very few responders."""
    parts, responses = [], comparison.family_responses
    unbounded = np.flatnonzero(np.count_nonzero(responses == 0, axis=1) > 0.025 * responses.shape[1])
    for fit in comparison.fits:
        low, high = bootstrap_interval(fit.resampled.values, comparison.clusters)
        low[unbounded] = np.nan
        names, blank = (
            [*["intercept"] * len(families), *fit.rule.parameters],
            np.nan if fit.separated else 0.0,
        )
        columns = {
            "model": fit.rule.name,
            "parameter": names,
            "family": [*families, *[""] * len(fit.rule.parameters)],
        }
        estimates = {"estimate": fit.values + blank, "low": low + blank, "high": high + blank}
        parts.append(
            pd.DataFrame({**columns, **estimates, "on_bound": [name in fit.on_bound for name in names]})
        )
    return pd.concat(parts, ignore_index=True)


def curves_table(comparison: Comparison) -> pd.DataFrame:
    curves = (
        pd.DataFrame({"model": fit.rule.name, "recall": fit.scores.recall, "precision": fit.scores.precision})
        for fit in comparison.fits
    )
    return pd.concat(curves, ignore_index=True)


def calibration_table(comparison: Comparison) -> pd.DataFrame:
    rows = [(fit.rule.name, *row) for fit in comparison.fits for row in fit.scores.calibration]
    return pd.DataFrame(rows, columns=["model", "trials", "expected_responses", "observed_responses"])


def animals_table(study: Study, arena_m2: float | None) -> pd.DataFrame:
    """A row for each spell at risk. The stimuli and the density are means over the paper's window."""
    spells, interval = study.spells, study.exposure.interval_s or np.nan
    table = spells.filter(["event", "individual", "family", "scored_onset_s", "onset_s"])
    table.insert(3, "response", np.array(CLASSES)[study.outcome])
    table["at_risk_s"] = (spells["last"] - spells["first"] + 1).clip(lower=0) * interval
    loom, translation = study.exposure.motion
    table["loom_sum_deg_s"], table["translation_sum_deg_s"] = map(study.window_means, (loom, translation))
    if "animals_present" in spells:
        area: Floats | float = spells["arena_m2"].to_numpy() if arena_m2 is None else arena_m2
        table["density_per_m2"] = spells["animals_present"] / area
    return table


def families_table(study: Study) -> pd.DataFrame:
    """An animal counts once in each event."""
    spells = study.spells.assign(initiated=study.outcome == FIRST)
    if study.exposure.interval_s is not None:
        spells = spells.groupby(["family", "event", "individual"], as_index=False, observed=True)[
            ["responded", "initiated"]
        ].any()
    codes, names = pd.factorize(spells["family"])
    weights = {"animals": None, "responders": spells["responded"], "first_responders": spells["initiated"]}
    counts = {name: np.bincount(codes, weight).astype(np.int64) for name, weight in weights.items()}
    table = pd.DataFrame(counts, pd.Index(list(names), name="family"))
    table["initiation_rate"] = table["first_responders"] / table["animals"]
    return table.loc[study.families].reset_index().astype({"family": str})
