"""The rules that a user names: built in, fitted or their own, as objects or files."""

import math
import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import count
from pathlib import Path

from escapekit.cascades.rules import FRACTIONAL, SIMPLE, ContagionRule, Rule
from escapekit.cascades.stimulus_rules import RESCALING, StimulusRule
from escapekit.core.errors import InputError, listing, suggestion
from escapekit.decisions.models import MODELS
from escapekit.decisions.own_rule import DecisionRule
from escapekit.decisions.read.fit import read_fit
from escapekit.decisions.saved_fit import DecisionFit
from escapekit.inference.user_files import defined_in
from escapekit.tables.files import FilePath

RuleSource = FilePath | DecisionFit | DecisionRule | ContagionRule
Rules = RuleSource | Sequence[RuleSource]

BUILT_IN: Mapping[str, Rule] = {rule.name: rule for rule in (RESCALING, SIMPLE, FRACTIONAL)}
_MARKS = "@ek.decision_rule(...) or @ek.contagion_rule"


def named_rules(sources: Sequence[RuleSource], family: str | None) -> list[tuple[Rule, DecisionFit | None]]:
    """A user's function and its fit, when both are given, are one rule."""
    loaded = [pair for source in sources for pair in _load(source)]
    functions = {item.name: item for _, item in loaded if isinstance(item, DecisionRule)}
    fitted = {item.model for _, item in loaded if isinstance(item, DecisionFit)}
    rules: list[tuple[Rule, DecisionFit | None]] = []
    for label, item in loaded:
        taken = {rule.name for rule, _ in rules}
        name = next(name for n in count(1) if (name := label if n == 1 else f"{label}-{n}") not in taken)
        if isinstance(item, DecisionFit):
            rules.append((_fitted_rule(name, item, functions, family), item))
        elif isinstance(item, Rule):
            rules.append((replace(item, name=name), None))
        elif item.name not in fitted:
            unset = dict.fromkeys(["intercept", *item.parameters], math.nan)
            rules.append((StimulusRule(name=name, model=item, values=unset), None))
    if not rules:
        raise InputError("Give at least one rule.")
    if family is not None and not fitted:
        raise InputError("A family chooses the intercept of a fitted rule, and no rule here is a fit.")
    return rules


def _load(source: RuleSource) -> list[tuple[str, Rule | DecisionFit | DecisionRule]]:
    if isinstance(source, DecisionFit):
        return [(source.model, source)]
    if isinstance(source, DecisionRule | ContagionRule):
        return [(source.name, source)]
    if not isinstance(source, str | os.PathLike):
        raise InputError(f"{source!r} is not a rule. Mark a function with {_MARKS}.")
    if source in BUILT_IN:
        return [(str(source), BUILT_IN[str(source)])]
    path = Path(source)
    if path.suffix.lower() == ".py":
        return [(rule.name, rule) for rule in defined_in(path, (DecisionRule, ContagionRule), _MARKS)]
    if path.suffix.lower() != ".json" and not path.is_file():
        raise InputError(
            f"There is no rule '{source}'. Give {', '.join(BUILT_IN)}, a fit (.json) saved by `decisions "
            f"compare` or a Python file.{suggestion(str(source), BUILT_IN)}"
        )
    return [(path.stem, read_fit(path))]


def _fitted_rule(
    name: str, fit: DecisionFit, functions: Mapping[str, DecisionRule], family: str | None
) -> Rule:
    fit.require_per_frame()
    model = MODELS.get(fit.model) or functions.get(fit.model)
    if model is None or set(model.parameters) != set(fit.parameters):
        raise InputError(
            f"The fit '{name}' is of your own rule '{fit.model}', with the parameters "
            f"{listing(list(fit.parameters)) or '(none)'}. Give that function as a rule too."
        )
    values = {"intercept": fit.intercept(family), **fit.parameters}
    return StimulusRule(name=name, model=model, values=values, delay_s=fit.sensing.delay_s)
