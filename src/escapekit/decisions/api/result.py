"""What `compare_decisions` returns."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial

import pandas as pd

from escapekit.decisions.report import page, words
from escapekit.decisions.saved_fit import DecisionFit
from escapekit.reporting.page import Listing, Page
from escapekit.reporting.result import Plots, Result
from escapekit.tables.run_folder import Content

_NOT_IN_FILE_NAMES = re.compile(r"[^\w-]")


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class DecisionResult(Result):
    """Models of the decision to flee, fitted and ranked. Each table is saved under its own name."""

    command = "decisions compare"

    models: pd.DataFrame
    """A row for each model, from the lowest AIC up."""
    best: str
    """The model of lowest AIC, or 'intercept-only' unless that model clearly beats it."""
    fits: Mapping[str, DecisionFit]
    """Each model with finite parameters, for the simulator: `fit-CODE.json`, and the best as `fit.json`."""
    parameters: pd.DataFrame
    """Estimates with their 95% intervals."""
    precision_recall: pd.DataFrame
    calibration: pd.DataFrame
    families: pd.DataFrame
    animals: pd.DataFrame
    """Each spell at risk, with the onset as scored and as used. Empty unless there are time series."""
    around_onset: pd.DataFrame
    """Quartiles of movement and stimuli around the onsets. Empty unless there are time series."""
    _design: words.Design

    def summary(self) -> Listing:
        return words.short_listing(self.models)

    def _files(self) -> Mapping[str, Content]:
        names = (
            "models",
            "parameters",
            "precision_recall",
            "calibration",
            "families",
            "animals",
            "around_onset",
        )
        files: dict[str, Content] = {
            f"{name}.csv": table for name in names if len(table := getattr(self, name))
        }
        if self.best in self.fits:
            files["fit.json"] = self.fits[self.best].to_json()
        return files | {
            f"fit-{_NOT_IN_FILE_NAMES.sub('_', name)}.json": fit.to_json() for name, fit in self.fits.items()
        }

    def _plots(self) -> Plots:
        from escapekit.decisions.plots import groups, models, onsets
        from escapekit.vision.plots import conventions

        plots = {
            "ranking": partial(models.ranking, self.models),
            "prediction": partial(models.prediction, self.models, self.precision_recall, self.calibration),
        }
        if len(self.around_onset):
            plots["onsets"] = partial(onsets.around_onset, self.around_onset)
        if "density_per_m2" in self.animals and self.animals["density_per_m2"].notna().any():
            plots["density"] = partial(groups.density, self.animals)
        if len(self.families) > 1 and len(self.animals):
            plots["families"] = partial(groups.families, self.animals, self.families)
        return {**plots, "conventions": conventions}

    def _page(self) -> Page:
        return page.decisions_page(
            self.models, self.parameters, self.families, self.best, self._design, self.figures
        )
