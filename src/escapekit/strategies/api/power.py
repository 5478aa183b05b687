"""`strategies power`: how many trials to film, and from which directions."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd

from escapekit.core.errors import InputError, listing, require_range, suggestion
from escapekit.core.options import one_or_many, public
from escapekit.core.parallel import random_stream
from escapekit.reporting.page import Listing, Page
from escapekit.reporting.result import Plots, Result, Run
from escapekit.strategies.api.choosing import choose, limits_of
from escapekit.strategies.api.reading import Study, as_trial_table
from escapekit.strategies.assumptions import Assumptions
from escapekit.strategies.body import MAX_TURN, SATURATION
from escapekit.strategies.options import PowerOptions
from escapekit.strategies.power import Truth
from escapekit.strategies.power_study import PowerStudy, fitted_truths, study_power
from escapekit.strategies.report import power as text
from escapekit.strategies.report.facts import heap_notes
from escapekit.strategies.simulation import ApproachDesign, realistic_values
from escapekit.strategies.trials import FEWEST_TRIALS, Trials
from escapekit.tables.run_folder import Content

_MOST_SIMULATED = 2_000_000


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class PowerResult(Result):
    """The chance of identifying each strategy, by the number of trials."""

    command = "strategies power"

    power: pd.DataFrame
    """A row for each true strategy and number of trials, as `power.csv`."""
    confusion: pd.DataFrame
    """How often each strategy is chosen when each is true, as `confusion.csv`."""
    needed: pd.DataFrame
    """Each true strategy's parameters and the trials needed for 80% power, as `needed.csv`."""
    directions: pd.DataFrame
    """The evidence that each approach gives for the first leader over the second, as `directions.csv`."""
    _study: PowerStudy
    _source: str

    def summary(self) -> Listing:
        return text.short_listing(self._study)

    def _files(self) -> Mapping[str, Content]:
        return {f"{name}.csv": getattr(self, name) for name in ("power", "confusion", "needed", "directions")}

    def _plots(self) -> Plots:
        from escapekit.reporting.style import OnePanel
        from escapekit.strategies.plots import conventions, power

        return {
            "power": OnePanel(partial(power.curves, self.power), (5.9, 2.8)),
            "confusion": lambda: power.confusion(self.confusion),
            "directions": lambda: power.directions(self.directions),
            "conventions": conventions.definitions,
        }

    def _page(self) -> Page:
        return text.page(self._study, self._source, self.run.seed)


@public(PowerOptions)
def plan_experiment(options: PowerOptions) -> PowerResult:
    """Simulate experiments under each strategy, and count how often the comparison clearly names it.

    The simulated animals have the noise and the body of the zebrafish, unless a pilot or `assume` says
    otherwise.

    Returns:
        The `power` by the number of trials, the trials `needed`, the `confusion` and the best `directions`.
    """
    sizes = sorted(set(one_or_many(options.sizes)))
    assume = dict(options.assume or {})
    require_range("The smallest number of trials", min(sizes, default=0), FEWEST_TRIALS)
    require_range("`replicates`", options.replicates, 10, _MOST_SIMULATED // sizes[-1])
    table = None if options.pilot is None else as_trial_table(options.pilot, options)
    has_heading = not options.bearing_only and (table is None or table.trials.threat_heading is not None)
    chosen = choose(options.strategies, has_heading, chi_deg=options.chi_deg, fits_body=True)
    if table is None and chosen.columns:
        raise InputError(
            f"A strategy reads {listing(chosen.columns)}, which an assumed design lacks. Give a `pilot`."
        )
    study = None if table is None else Study.of(table, None, None, chosen.columns)
    design = ApproachDesign(
        (0, 180) if options.bearings_deg is None else options.bearings_deg,
        (45 if options.aim_spread_deg is None else options.aim_spread_deg) if has_heading else None,
    )
    resampled = study is not None and options.bearings_deg is None and options.aim_spread_deg is None

    def approaches(count: int, rng: np.random.Generator) -> Trials:
        if study is None:
            return design.draw(count, rng)
        drawn = study.table.trials.take(rng.integers(len(study.table), size=count))
        if resampled:
            return drawn if has_heading else replace(drawn, threat_heading=None)
        return replace(design.draw(count, rng), covariates=drawn.covariates)

    examples = study.table.trials if study else approaches(100, random_stream(options.seed, "examples"))
    models = Assumptions().models(chosen.strategies, examples, scored=False)
    known = {parameter.name for model in models for parameter in model.space.parameters}
    if unknown := sorted(set(assume) - known):
        raise InputError(
            f"No strategy has a parameter '{unknown[0]}' to assume.{suggestion(unknown[0], known)} They "
            f"have {listing(sorted(known), 20)}."
        )
    if options.max_turn_deg is not None:
        assume = {MAX_TURN: float(limits_of(options.max_turn_deg)[0] or 180), SATURATION: 1.0, **assume}
    fitted = fitted_truths(study.table.trials, models, study.groups[0], options.jobs) if study else None
    truths = [
        Truth(model, realistic_values(model, {**point, **assume}))
        for model, point in fitted or [(model, {}) for model in models]
    ]
    result = study_power(
        truths,
        approaches,
        sizes,
        options.replicates,
        ranked=bool(study or options.strategies),
        seed=options.seed,
        jobs=options.jobs,
    )
    return PowerResult(
        run=(study.run if study else Run.of)(options, chosen.files, strategies=chosen.strategies),
        verdict=text.verdict(result, study is not None),
        notes=[*(_pilot_notes(study) if study else ()), *chosen.notes, *text.notes(result)],
        power=result.power,
        confusion=result.confusion,
        needed=result.needed,
        directions=result.directions,
        _study=result,
        _source=text.source(len(study.table) if study else None, None if resampled else design, assume),
    )


def _pilot_notes(study: Study) -> list[str]:
    """What the pilot has and the simulated experiments lack."""
    notes = [
        *study.table.notes,
        *heap_notes(study.table.trials, "and they make the simulated animals too noisy"),
    ]
    if study.facts.cluster:
        notes.append(
            "The pilot tests its animals more than once, but the simulated trials are independent. If the "
            "animals differ, more trials are needed than this says."
        )
    return notes
