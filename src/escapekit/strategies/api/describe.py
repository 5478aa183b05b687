"""`strategies describe`: the escapes before any model is fitted."""

from collections.abc import Mapping
from dataclasses import dataclass

import pandas as pd

from escapekit.core.options import public
from escapekit.reporting.page import Listing, Page
from escapekit.reporting.result import Plots, Result
from escapekit.strategies import description
from escapekit.strategies.api.reading import Study, as_trial_table
from escapekit.strategies.options import DescribeOptions
from escapekit.strategies.report import describe as text
from escapekit.tables.run_folder import Content


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class TrialDescription(Result):
    """Circular summaries, correlations and regressions, by group and by the side that the threat aims at."""

    command = "strategies describe"

    summaries: pd.DataFrame
    """The mean and spread of each variable, as `summary.csv`."""
    associations: pd.DataFrame
    """Correlations and regressions, as `associations.csv`."""
    _study: Study

    def summary(self) -> Listing:
        return text.short_listing(self.associations)

    def _files(self) -> Mapping[str, Content]:
        return {"summary.csv": self.summaries, "associations.csv": self.associations}

    def _plots(self) -> Plots:
        from escapekit.strategies.plots import conventions, description, escapes

        trials = self._study.table.trials
        parts = {group.name: trials.take(group.members) for group in self._study.groups[: text.MOST_DRAWN]}
        plots = {
            "escapes": lambda: escapes.escapes(parts),
            "distributions": lambda: description.distributions(parts),
            "associations": lambda: description.associations(parts, self.associations),
            "conventions": lambda: conventions.conventions(trials, self._study.table.cells.rows),
        }
        if text.has_sides(self.associations):
            plots["sides"] = lambda: description.sides(parts, self.associations)
        return plots

    def _page(self) -> Page:
        return text.page(self.summaries, self.associations, self._study.facts)


@public(DescribeOptions)
def describe_trials(options: DescribeOptions) -> TrialDescription:
    """Summarise the escapes, and how the turn goes with each cue (Jiao et al. 2023, Table S2)."""
    table = as_trial_table(options.trials, options)
    study = Study.of(table, options.by, "none")
    associations = description.associations(study.table.trials, study.groups)
    repeated = Study.of(table, None, None).facts.cluster
    return TrialDescription(
        run=study.run(options),
        verdict=text.verdict(associations, len(study.table)),
        notes=[*study.notes, *([text.REPEATS] if repeated else [])],
        summaries=description.summaries(study.table.trials, study.groups),
        associations=associations,
        _study=study,
    )
