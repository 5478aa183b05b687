"""The trials described before any model is fitted (SI Table S2)."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from escapekit.core.angles import TAU, TIE, side_of, wrap
from escapekit.core.arrays import Floats
from escapekit.strategies import circular_statistics as statistics
from escapekit.strategies.trials import FEWEST_TRIALS, Group, Trials

BOTH_SIDES = "both"


def summaries(trials: Trials, groups: Sequence[Group]) -> pd.DataFrame:
    rows = []
    for keys, part in _parts(trials, groups):
        for variable, angles in _angles(part).items():
            vector = statistics.mean_vector(angles)
            rows.append(
                keys
                | {
                    "variable": variable,
                    "n": len(part),
                    "mean_deg": np.degrees(np.angle(vector)) if abs(vector) > 1e-9 else np.nan,
                    "angular_deviation_deg": np.degrees(statistics.angular_deviation(abs(vector))),
                    "resultant_length": abs(vector),
                    "rayleigh_p": statistics.rayleigh_p(abs(vector), len(part)),
                }
            )
        if len(distances := part.distances[~np.isnan(part.distances)]) > 1:
            rows.append(
                keys
                | {
                    "variable": "distance",
                    "n": len(distances),
                    "mean_m": distances.mean(),
                    "sd_m": distances.std(ddof=1),
                }
            )
    return pd.DataFrame(rows)


def associations(trials: Trials, groups: Sequence[Group]) -> pd.DataFrame:
    rows = []
    for keys, part in _parts(trials, groups):
        angles = _angles(part)
        pairs = [(cue, "turn") for cue in ("bearing", "threat_heading", "deviation")] + [
            ("bearing", "deviation")
        ]
        for cue, response in (pair for pair in pairs if set(pair) <= set(angles)):
            coefficient, p_value = statistics.correlation(angles[cue], angles[response])
            row = {
                "variable": cue,
                "against": response,
                "n": len(part),
                "correlation": coefficient,
                "p_value": p_value,
            }
            if response == "turn":
                slope, intercept = statistics.periodic_regression(angles[cue], part.turn)
                row |= {"slope": slope, "intercept_deg": np.degrees(intercept)}
                row |= _dependence(_on_circle(angles[cue]), part.turn)
            rows.append(keys | row)
        if (known := ~np.isnan(part.distances)).sum() >= FEWEST_TRIALS:
            coefficient, p_value = statistics.linear_correlation(part.distances[known], part.turn[known])
            rows.append(
                keys
                | {
                    "variable": "distance",
                    "against": "turn",
                    "n": known.sum(),
                    "correlation": coefficient,
                    "p_value": p_value,
                }
                | _dependence(part.distances[known, None], part.turn[known])
            )
    return pd.DataFrame(rows)


def _dependence(cue: Floats, turn: Floats) -> dict[str, float]:
    """The sum of squared canonical correlations of the cue's columns with the turn's cosine and sine.

    The usual coefficient is taken about the mean directions, and so is arbitrary when threats come from all
    round. This needs no means.
    """
    one, other = _whitened(cue), _whitened(_on_circle(turn))
    if not (freedom := one.shape[1] * other.shape[1]):
        return {"dependence": np.nan, "dependence_p": np.nan}
    total = float(((one.T @ other) ** 2).sum())
    return {"dependence": total, "dependence_p": float(chdtrc(freedom, len(turn) * total))}


def _on_circle(angles: Floats) -> Floats:
    return np.column_stack([np.cos(angles), np.sin(angles)])


def _whitened(columns: Floats) -> Floats:
    """Orthonormal columns that span whatever varies in these."""
    basis, sizes, _ = np.linalg.svd(columns - columns.mean(axis=0), full_matrices=False)
    return basis[:, sizes > TIE * np.sqrt(len(columns))]


def _angles(trials: Trials) -> dict[str, Floats]:
    """The bearing runs from 0 to 2π, so that the regression line breaks dead ahead, where the turn does."""
    heading = (
        {}
        if trials.threat_heading is None
        else {"threat_heading": trials.threat_heading, "deviation": trials.deviation}
    )
    return {
        "bearing": trials.bearing % TAU,
        **heading,
        "turn": trials.turn,
        "escape_trajectory": wrap(trials.turn - trials.bearing),
    }


def _parts(trials: Trials, groups: Sequence[Group]) -> Iterator[tuple[dict[str, object], Trials]]:
    for group in groups:
        part = trials.take(group.members)
        yield {"group": group.name, "side": BOTH_SIDES}, part
        for side, sign in (("sinistral", 1), ("dextral", -1)):
            if len(members := np.flatnonzero(side_of(part.deviation) == sign)) >= FEWEST_TRIALS:
                yield {"group": group.name, "side": side}, part.take(members)
