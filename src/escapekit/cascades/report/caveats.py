"""Notes for a rule that runs in a world other than the one that it was tuned in."""

import math
from dataclasses import asdict

from escapekit.cascades.parameters import Parameters
from escapekit.cascades.rules import Rule
from escapekit.cascades.stimulus_rules import RESCALING
from escapekit.decisions.saved_fit import DecisionFit


def step_notes(rule: Rule, parameters: Parameters) -> list[str]:
    if parameters.step_s == Parameters.step_s or rule.name != RESCALING.name:
        return []
    return [
        f"Rescaling's default gains were tuned for steps of {Parameters.step_s:g} s, and mean something "
        f"else at {parameters.step_s:g} s. Calibrate them again."
    ]


def fit_notes(name: str, fit: DecisionFit, parameters: Parameters, family: str | None) -> list[str]:
    notes = [
        f"'{name}' runs with the step ({parameters.step_s:.4g} s) and delay ({fit.sensing.delay_s:g} s) of "
        "its fit."
    ]
    if family is None and len(fit.intercepts) > 1:
        commonest = next(label for label, value in fit.intercepts.items() if value is not None)
        notes.append(f"'{name}' has the intercept of the family '{commonest}'. Choose another with --family.")
    theirs, ours = asdict(fit.sensing), asdict(parameters.sensing(fit.sensing.delay_s))
    differences = [
        f"{key} {'unset' if theirs[key] is None else theirs[key]} against {value}"
        for key, value in ours.items()
        if theirs[key] != value and not (isinstance(theirs[key], float) and math.isclose(theirs[key], value))
    ]
    if fit.own_stimuli:
        differences = ["its stimuli came from a table, and their body model is unknown"]
    if differences:
        notes.append(
            f"The body model of '{name}' differs from the simulator's ({'; '.join(differences)}), so its "
            "gains may not carry over. Calibrate it before trusting how often agents flee."
        )
    return notes
