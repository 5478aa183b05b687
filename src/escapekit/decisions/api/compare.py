"""`decisions compare`: which rule explains who fled, and when."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from pathlib import Path

import pandas as pd

from escapekit.core.errors import InputError, listing, require_choice, require_range
from escapekit.core.options import public
from escapekit.decisions.api import tables
from escapekit.decisions.api.choosing import ModelChoice
from escapekit.decisions.api.result import DecisionResult
from escapekit.decisions.api.tracked import Handling, Prepared, study_of_tracks
from escapekit.decisions.around_onset import around_onset
from escapekit.decisions.comparison import BLIND, Fit, compare
from escapekit.decisions.forms import Rule
from escapekit.decisions.models import MODELS
from escapekit.decisions.onsets import USUAL_REACH_S
from escapekit.decisions.options import CompareDecisionsOptions
from escapekit.decisions.own_rule import DecisionRule
from escapekit.decisions.read.columns import read_decision_table
from escapekit.decisions.read.responses import responses_of
from escapekit.decisions.read.stimuli import is_stimulus_table, study_of_stimuli
from escapekit.decisions.report import words
from escapekit.decisions.saved_fit import DecisionFit
from escapekit.decisions.study import Study
from escapekit.inference.user_files import defined_in
from escapekit.reporting.result import Run
from escapekit.tables.table import Table
from escapekit.tracks.options import TrackOptions
from escapekit.vision.sensing import Sensing


@public(CompareDecisionsOptions)
def compare_decisions(o: CompareDecisionsOptions) -> DecisionResult:
    """Fit and rank models of the decision to flee (Fahimipour et al. 2023, Tables S1 and S2)."""
    responses, tracks, models, likelihood, refine_s, rate_hz = (
        o.responses,
        o.tracks,
        o.models,
        o.likelihood,
        o.refine_s,
        o.rate_hz,
    )
    aggressors, arena_m2, columns, behaviour, subjects = (
        o.aggressors,
        o.arena_m2,
        o.columns,
        o.behaviour,
        o.subjects,
    )
    offsets_s, folds, resamples, seed, jobs = o.offsets_s, o.folds, o.resamples, o.seed, o.jobs
    options = o.keywords(TrackOptions) | {"columns": None}
    rules, named, rule_files = _rules(models)
    table = read_decision_table(responses, columns or {})
    aggressors = [aggressors] if isinstance(aggressors, str) else list(aggressors)
    if own_stimuli := is_stimulus_table(table):
        unused = {"tracks": tracks, "rate_hz": rate_hz, "refine_s": refine_s, "arena_m2": arena_m2, **options}
        prepared = _from_stimuli(
            table,
            o.sensing_over(Sensing()),
            unused | {"aggressors": aggressors or None},
        )
    else:
        read = responses_of(table, tracks, behaviour, subjects, offsets_s or {})
        stated = dict(read.settings)
        stated_refine_s = stated.pop("refine_s", USUAL_REACH_S)
        refine_s = stated_refine_s if refine_s is None else refine_s
        require_range("The reach of the onsets' refinement, in seconds,", refine_s or 0, 0, 60)
        asked, track_options = o.sensing_over(Sensing(**stated)), options
        how = Handling(
            sensing=asked,
            own_lengths=asked.body_length_mm is None,
            refine_s=refine_s or 0,
            rate_hz=rate_hz,
            aggressors=aggressors,
            windows_only=likelihood == "window-mean",
        )
        prepared = study_of_tracks(read, how, track_options, jobs)
    study, in_time = prepared.study, prepared.study.exposure.interval_s is not None
    used = likelihood if in_time else "one-chance"
    chances, families, left_out = study.chances(used)
    rules, unsupported = _supported(rules, named, study)
    comparison = compare(chances, rules, folds=folds, resamples=resamples, seed=seed, jobs=jobs)
    design = words.Design(
        likelihood=used,
        sensing=prepared.sensing,
        own_stimuli=own_stimuli,
        interval_s=study.exposure.interval_s,
        refine_s=refine_s or 0,
        trials=len(chances),
        responses=len(chances.responses),
        families=len(families),
        events=study.spells["event"].nunique() if study.has_events else 0,
        unit=study.unit,
        folds=folds if len(comparison.blind.held_out) else 0,
        resamples=comparison.resampled_aics.shape[1],
    )
    ranking, best = tables.models_table(comparison), comparison.winner.rule.name
    arguments = {
        **{"responses": table.path, "models": [rule.name for rule in rules], "likelihood": used},
        **{"refine_s": refine_s, "rate_hz": rate_hz, "aggressors": aggressors, "arena_m2": arena_m2},
        **{
            "columns": columns,
            "behaviour": behaviour,
            "offsets_s": offsets_s,
            "folds": folds,
            "resamples": resamples,
        },
        "subjects": None if isinstance(subjects, pd.DataFrame) else subjects,
        **{name: value for name, value in options.items() if value is not None},
        **asdict(prepared.sensing),
    }
    return DecisionResult(
        run=Run(arguments, seed, [*prepared.files, *rule_files]),
        verdict=words.verdict(ranking, best, design),
        notes=[*prepared.notes, *left_out, *unsupported, *words.notes(comparison, design)],
        models=ranking,
        best=best,
        fits={
            fit.rule.name: _saved(fit, families, study, design)
            for fit in comparison.fits
            if not fit.separated
        },
        parameters=tables.parameters_table(comparison, families),
        precision_recall=tables.curves_table(comparison),
        calibration=tables.calibration_table(comparison),
        families=tables.families_table(study),
        animals=tables.animals_table(study, arena_m2) if in_time else pd.DataFrame(),
        around_onset=prepared.around_onset,
        _design=design,
    )


def _from_stimuli(table: Table, sensing: Sensing, unused: Mapping[str, object]) -> Prepared:
    study, notes = study_of_stimuli(table, sensing.delay_s)
    if ignored := [name for name, value in unused.items() if value is not None]:
        notes.append(
            f"{table.name} holds the stimuli themselves, so {listing(ignored)} had no effect on the fits."
        )
    in_time = study.exposure.interval_s is not None
    return Prepared(
        study=study,
        sensing=sensing if in_time else replace(sensing, delay_s=0.0),
        around_onset=around_onset(study, {}, sensing.delay_s) if in_time else pd.DataFrame(),
        files=[table.path] if table.path else [],
        notes=notes,
    )


def _rules(models: ModelChoice | Sequence[ModelChoice] | None) -> tuple[list[Rule], set[str], list[Path]]:
    """The rules to fit, the names of those that were asked for, and the files that defined any."""
    choices = [models] if isinstance(models, str | os.PathLike | DecisionRule) else list(models or ())
    codes, own, files = [], [], []
    for choice in choices:
        if isinstance(choice, DecisionRule):
            own.append(choice)
        elif callable(choice):
            raise InputError("A function must be made into a rule first, with @ek.decision_rule(...).")
        elif os.fspath(choice).endswith(".py"):
            own += defined_in(choice, DecisionRule, "@ek.decision_rule")
            files.append(Path(choice))
        else:
            require_choice("The model", choice, MODELS)
            codes.append(os.fspath(choice))
    if len({rule.name.casefold() for rule in own}) < len(own):
        raise InputError(
            f"Two of the rules {listing([rule.name for rule in own])} have the same name. Rename one."
        )
    built_in = [model for model in MODELS.values() if not codes or model.name in (*codes, BLIND)]
    return [*built_in, *own], {*codes, *(rule.name for rule in own)}, files


def _supported(rules: list[Rule], named: set[str], study: Study) -> tuple[list[Rule], list[str]]:
    lacks = {rule.name: [need for need in rule.needs if need not in study.stimuli] for rule in rules}
    if "rr" in lacks and study.exposure.interval_s is None:
        lacks["rr"].append("time series")
    for name in sorted(named):
        if lacks[name]:
            raise InputError(
                f"The model {name} needs {listing(lacks[name])}, which {study.name} does not have."
            )
    unfitted, wanted = (
        [name for name in lacks if lacks[name]],
        sorted({need for needs in lacks.values() for need in needs}),
    )
    note = f"{listing(unfitted, 12)} could not be fitted, for want of {listing(wanted)}."
    return [rule for rule in rules if not lacks[rule.name]], [f"Of the models, {note}"] if unfitted else []


def _saved(fit: Fit, families: list[str], study: Study, design: words.Design) -> DecisionFit:
    values = fit.values.tolist()
    intercepts = dict(zip(families, values, strict=False))
    return DecisionFit(
        model=fit.rule.name,
        parameters=dict(zip(fit.rule.parameters, values[len(families) :], strict=True)),
        intercepts={family: intercepts.get(family) for family in study.families},
        likelihood=design.likelihood,
        interval_s=design.interval_s,
        sensing=design.sensing,
        own_stimuli=design.own_stimuli,
    )
