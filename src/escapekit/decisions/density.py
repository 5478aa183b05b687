"""Do responders see more motion in denser groups? (Fig. S5 of Fahimipour et al. 2023)

The slope is that of least squares, b = Σ (x − x̄) y / Σ (x − x̄)². The paper's P takes the responders to be
independent. Those of one event share its density, so the interval here is cluster-robust, on Student's t.
"""

import numpy as np
import pandas as pd
from scipy.special import stdtr, stdtrit

from escapekit.decisions.trials import CLASSES, FIRST
from escapekit.inference.intervals import standard_error

DENSITY = "density_per_m2"

_STIMULI = ("loom_sum_deg_s", "translation_sum_deg_s")
_LEAST_RANGE = 1.1


def responders_of(animals: pd.DataFrame) -> pd.DataFrame:
    """The responses whose density and stimuli are known."""
    return animals[animals["response"].isin(CLASSES[FIRST:])].dropna(subset=[DENSITY, *_STIMULI])


def spans_densities(responders: pd.DataFrame) -> bool:
    """Whether the density varies enough for a line to mean anything."""
    return len(responders) > 2 and bool(responders[DENSITY].max() > _LEAST_RANGE * responders[DENSITY].min())


def density_trends(animals: pd.DataFrame) -> pd.DataFrame:
    """For each `stimulus`, its `slope` against density with `low`, `high`, `p_value` and `p_ordinary`."""
    if DENSITY not in animals or not spans_densities(responders := responders_of(animals)):
        return pd.DataFrame()
    events, labels = pd.factorize(responders["event"])
    x = (responders[DENSITY] - responders[DENSITY].mean()).to_numpy()
    rows = []
    for name in _STIMULI:
        y = (responders[name] - responders[name].mean()).to_numpy()
        slope = x @ y / (x @ x)
        residuals = y - slope * x
        ordinary = np.sqrt(residuals @ residuals / (len(x) - 2) / (x @ x))
        # A line through two events has no error left to estimate.
        freedom = len(labels) - 2 if len(labels) > 2 else np.nan
        robust = standard_error(x * residuals, events) * len(x) / (x @ x)
        margin = stdtrit(freedom, 0.975) * robust
        with np.errstate(invalid="ignore", divide="ignore"):
            p_values = 2 * stdtr([freedom, len(x) - 2], -abs(slope) / np.array([robust, ordinary]))
        rows.append((name, slope, slope - margin, slope + margin, *p_values))
    return pd.DataFrame(rows, columns=["stimulus", "slope", "low", "high", "p_value", "p_ordinary"])
