"""`decisions compare`: whether animals respond to each other, and which rule explains who fled when.

The table and its tracks become a study (`preparing`), and the study becomes trials (`study`, `matching`).
Every model is fitted to those (`fitting`), and the fits are tested and ranked (`comparison`).
"""

from dataclasses import asdict, replace

import pandas as pd

from escapekit.core.options import public
from escapekit.decisions.api import tables
from escapekit.decisions.api.choosing import ChosenModels, choose_models
from escapekit.decisions.api.fit import DecisionFit, intercept_label
from escapekit.decisions.api.preparing import PreparedStudy, prepare
from escapekit.decisions.api.result import DecisionResult
from escapekit.decisions.around_onset import around_onset
from escapekit.decisions.comparison import Estimates, compare
from escapekit.decisions.delay import delay_profile
from escapekit.decisions.density import density_trends
from escapekit.decisions.matching import matched_trials
from escapekit.decisions.models import MODELS
from escapekit.decisions.options import CompareDecisionsOptions
from escapekit.decisions.read.columns import read_decision_table
from escapekit.decisions.read.escapes_run import continuing_escapes
from escapekit.decisions.report import words
from escapekit.decisions.rules.model import DecisionModel
from escapekit.reporting.result import Run
from escapekit.tables.table import Table
from escapekit.tracks.api.tracked import each_video_once
from escapekit.tracks.report.notes import routine_last


@public(CompareDecisionsOptions)
@each_video_once()
def compare_decisions(options: CompareDecisionsOptions) -> DecisionResult:
    """Test whether animals respond to each other, and fit and rank models of that decision.

    The models are those of Fahimipour et al. 2023 (Table S1), the rules of contagion, and your own. Where
    groups are followed in time, each responder is compared only with the animals at risk in the same frame,
    so that a stimulus which they all share cannot pass for a social rule. A rule must also predict them
    better than a stimulus that crosses the group.

    Returns:
        The ranking, with `social`, `best` and `clear`, and each model's fit.
    """
    options = continuing_escapes(options, "responses")
    chosen = choose_models(options.models)
    table = read_decision_table(options.responses, options.columns or {}, options.sheet, chosen.columns)
    delays = _delays(table, options, chosen) if options.delay_s == "fit" else pd.DataFrame()
    delay_s = float(delays["delay_s"].iloc[int(delays["aic"].argmin())]) if len(delays) else options.delay_s
    prepared = prepare(table, replace(options, delay_s=delay_s), chosen)

    study = prepared.study
    in_time = study.exposure.interval_s is not None
    likelihood = options.likelihood if in_time else "one-chance"
    trials, families, left_out = study.trials(likelihood)
    models, unsupported = chosen.supported(study, averaged=likelihood == "window-mean")
    comparison = compare(
        trials,
        matched_trials(study, families, delay_s=prepared.sensing.delay_s),
        models,
        has_groups=study.has_groups,
        folds=options.folds,
        resamples=options.resamples,
        seed=options.seed,
        jobs=options.jobs,
    )
    comparison = replace(comparison, delays=max(len(delays), 1))
    design = words.DecisionDesign(
        likelihood=likelihood,
        sensing=prepared.sensing,
        own_stimuli=prepared.animals is None,
        interval_s=study.exposure.interval_s,
        refine_s=prepared.refine_s,
        flight_s=prepared.flight_s,
        trials=len(trials),
        responses=len(trials.responses),
        matched_responses=len(comparison.matched_trials.responses) if comparison.matched_trials else 0,
        p_value=comparison.p_value,
        front_lead=comparison.front_lead,
        threat=study.exposure.threat is not None,
        families=len(families),
        events=study.periods["event"].nunique() if study.has_events else 0,
        unit=study.unit,
        folds=options.folds,
        resamples=comparison.plain.by_aic.resamples,
        delays=len(delays),
    )
    estimates = {name: comparison.estimates(name) for name in tables.ranked_names(comparison)}
    animals = tables.animals_table(study, options.arena_m2) if in_time else pd.DataFrame()
    fitted = comparison.plain.fits
    resolved = {"models": list(fitted), "likelihood": likelihood, "refine_s": prepared.refine_s}
    return DecisionResult(
        run=Run.of(
            options,
            [*prepared.files, *chosen.files],
            **resolved,
            **asdict(prepared.sensing),
            flight_s=prepared.flight_s,
        ),
        verdict=words.verdict(comparison, design),
        notes=routine_last(
            [*words.notes(comparison, design, delays), *left_out, *unsupported, *prepared.notes]
        ),
        models=tables.models_table(comparison),
        best=comparison.best,
        clear=comparison.clear,
        social=comparison.social,
        may_be_front=comparison.may_be_front,
        fits={
            name: _fit(fitted[name].model, values, families, prepared, design, options)
            for name, values in estimates.items()
            if not fitted[name].separated
        },
        parameters=tables.parameters_table(comparison, estimates, families),
        precision_recall=tables.curves_table(comparison),
        calibration=tables.calibration_table(comparison),
        families=tables.families_table(study),
        animals=animals,
        density_trends=density_trends(animals),
        around_onset=around_onset(study, prepared.movements, prepared.sensing.delay_s)
        if in_time
        else pd.DataFrame(),
        delays=delays,
        _design=design,
    )


def _delays(table: Table, options: CompareDecisionsOptions, chosen: ChosenModels) -> pd.DataFrame:
    """The best model and its AIC at each delay."""
    study = prepare(table, replace(options, delay_s=0.0), chosen).study
    return delay_profile(study, chosen.supported(study, averaged=False)[0], options.jobs)


def _fit(
    model: DecisionModel,
    estimates: Estimates,
    families: list[str],
    prepared: PreparedStudy,
    design: words.DecisionDesign,
    options: CompareDecisionsOptions,
) -> DecisionFit:
    """One model's estimates, with all that is needed to run it again."""
    values = estimates.values.tolist()
    intercepts = dict(zip(families, values, strict=False))
    labels = [*map(intercept_label, families), *model.parameter_names]
    ends = zip(estimates.low.tolist(), estimates.high.tolist(), strict=True)
    return DecisionFit(
        model=model.name,
        parameters=dict(zip(model.parameter_names, values[len(families) :], strict=True)),
        intercepts={family: intercepts.get(family) for family in prepared.study.families},
        intervals=dict(zip(labels, ends, strict=True)) if design.resamples else {},
        draws=pd.DataFrame(estimates.draws.T, columns=labels) if design.resamples else pd.DataFrame(),
        likelihood=design.likelihood,
        interval_s=design.interval_s,
        sensing=design.sensing,
        own_stimuli=design.own_stimuli,
        animals=prepared.animals,
        flight_s=prepared.flight_s,
        columns=dict(options.columns or {}),
        rule=None if model.name in MODELS else model,
    )
