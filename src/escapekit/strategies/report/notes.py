"""What qualifies the conclusion of a comparison. Notes that could change the answer come first."""

from collections.abc import Sequence

import numpy as np

from escapekit.core.errors import counted, listing
from escapekit.inference.ranking import FEWEST_RESAMPLES
from escapekit.strategies import body
from escapekit.strategies.comparison import StrategyFindings
from escapekit.strategies.estimates import bounded
from escapekit.strategies.goodness import FEWEST_CLUSTERS, LEVEL
from escapekit.strategies.ranking import GroupRanking
from escapekit.strategies.report.facts import heap_notes
from escapekit.strategies.report.verdict import name_of, p_text

# At a bound these simply say that the body lacks the feature.
_HARMLESS_ON_BOUND = {body.MAX_TURN, body.SATURATION, body.MIN_TURN, body.WRONG_SIDE, body.UNTARGETED}


def notes(findings: StrategyFindings) -> list[str]:
    """All the notes on a comparison."""
    found = [
        _flexible_body(findings),
        *_scoring(findings),
        _groups(findings),
        *_twins(findings.rankings),
        *_estimates(findings.pooled),
        _untested(findings),
    ]
    if 0 < findings.pooled.resamples < FEWEST_RESAMPLES:
        found.append(f"With fewer than {FEWEST_RESAMPLES} resamples the intervals are too narrow.")
    return [note.strip() for note in found if note]


def _flexible_body(findings: StrategyFindings) -> str:
    """What to do when a more flexible body changes the winner."""
    if not findings.challenge:
        return ""
    return (
        f"With a smallest turn and untargeted escapes, the data are fitted better, and "
        f"{findings.challenge.strategy} leads by ΔAIC {findings.challenge.lead:.0f}. Compare again with "
        "`min_turn=True` and `untargeted=True`."
    )


def _scoring(findings: StrategyFindings) -> list[str]:
    """Heaps and rounding."""
    model = findings.pooled.best.model
    found = heap_notes(findings.trials, "so every model was given a share of trials with no turn")
    if model.turn_step:
        found.append(
            f"The turns are rounded to {np.degrees(model.turn_step):g}°, so each was given the probability "
            f"of its whole bin."
        )
    return found


def _estimates(ranking: GroupRanking) -> list[str]:
    """Estimates that cannot be taken at face value."""
    best = ranking.best
    model = best.model
    found = []
    names = [name for name in bounded(best) if name.partition("[")[0] not in _HARMLESS_ON_BOUND]
    # Where the body is fitted, one of the sensory noises is often too small to measure. That is no warning.
    if model.extras:
        names = [
            name
            for name in names
            if not (name in model.strategy.noises(model.noise_on)[:-1] and best.point[name] < 1)
        ]
    if names:
        found.append(
            "In the best model an estimate lies on its bound: "
            f"{listing([f'{name} = {best.point[name]:.3g}' for name in names])}. The column on_bound marks "
            f"the others."
        )
    if alike := model.exchangeable:
        found.append(
            f"In the best model the data cannot separate {listing(alike)}. They are "
            f"{'tied' if model.tied else 'given in ascending order'}, and only sigma_combined_rad has an "
            "interval."
        )
    return found


def _untested(findings: StrategyFindings) -> str:
    pairs = zip(findings.rankings, findings.goodness, strict=True)
    untested = [repr(ranking.group.name) for ranking, goodness in pairs if np.isnan(goodness.p_value)]
    if not untested:
        return ""
    return (
        f"Whether the best model fits cannot be tested with fewer than {FEWEST_CLUSTERS} animals or other "
        f"clusters, as in {listing(untested)}. `cluster='none'` tests it for these individuals alone."
    )


def _groups(findings: StrategyFindings) -> str:
    """Whether the groups have other winners, and whether their parameters differ."""
    pooled, *groups = findings.rankings
    if not groups:
        return ""
    overall = pooled.best.model
    beaten = {
        ranking: fit
        for ranking in groups
        for fit in ranking.ordered
        if fit.model is overall and ranking.competes(fit)
    }
    clear = [
        f"{name_of(ranking, ranking.best)} in '{ranking.group.name}'"
        for ranking, fit in beaten.items()
        if ranking.has_intervals and ranking.beats(ranking.best, fit)
    ]
    winners = "The same strategy is best in every group." if any(map(pooled.competes, pooled.ordered)) else ""
    if beaten:
        winners = f"Another strategy is best in {len(beaten)} of {counted(len(groups), 'group')}" + (
            f". Clearly ahead of the overall winner: {listing(clear, 5)}."
            if clear
            else ", but none is shown to be clearly ahead of the overall winner."
        )
    if (test := findings.group_test) is None:
        return winners
    if test.least_p_value >= LEVEL:
        return f"{winners} With too few animals or resamples, no test can show that the groups differ."
    finding = "differ" if test.p_value < LEVEL else "are not shown to differ"
    return f"{winners} Under {test.model.name} the groups' parameters {finding} ({p_text(test.p_value)})."


def _twins(rankings: Sequence[GroupRanking]) -> list[str]:
    """The strategies that the design cannot separate, with the groups in which that is so."""
    where: dict[str, list[str]] = {}
    for ranking in rankings:
        for fit in ranking.ordered:
            if twins := ranking.twins(fit):
                names = listing(sorted(each.model.strategy.name for each in (fit, *twins)))
                where.setdefault(names, []).append(ranking.group.name)
    return [
        f"In every trial of {listing([repr(name) for name in dict.fromkeys(groups)])}, {names} predict the "
        "same turn, so they count as one. To separate different rules, vary where the threat comes from "
        "and where it aims."
        for names, groups in where.items()
    ]
