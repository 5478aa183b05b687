"""The conclusion of a comparison, and what qualifies it."""

from collections.abc import Sequence

import numpy as np

from escapekit.core.errors import counted, listing
from escapekit.strategies.comparison import Comparison
from escapekit.strategies.fits import Fit
from escapekit.strategies.goodness import FEWEST_CLUSTERS, LEVEL, REPLICATES
from escapekit.strategies.ranking import FEWEST_FOR_INTERVALS, Ranking


def name_of(ranking: Ranking, fit: Fit) -> str:
    """With the names of those that the design cannot tell from it."""
    return " = ".join(each.model.label for each in (fit, *ranking.twins(fit)))


def p_text(p_value: float) -> str:
    if p_value <= 1 / (REPLICATES + 1):
        return f"p ≤ {1 / (REPLICATES + 1):g}"
    return f"p = {p_value:.3f}" if p_value < 0.1 else f"p = {p_value:.2f}"


def verdict(comparison: Comparison) -> str:
    pooled, goodness = comparison.pooled, comparison.goodness[0]
    escapes, best = counted(len(comparison.trials), "escape"), name_of(pooled, pooled.best)
    claim = f"The best strategy for the {escapes} is {best}"
    if len(pooled.distinct) == 1:
        claim = f"Only {best} was fitted to the {escapes}"
    elif pooled.rivals:
        claim += f", but the data do not separate it from {_names(pooled, pooled.rivals)}"
    elif pooled.alternatives:
        runner_up = pooled.alternatives[0]
        claim += (
            f", {'clearly ' if pooled.has_intervals else ''}ahead of {name_of(pooled, runner_up)} by ΔAIC "
            f"{_lead(pooled, runner_up)}"
        )
    if pooled.imitators and not pooled.rivals:
        claim += f"; {_names(pooled, pooled.imitators)} can imitate it, without enough gain"
    if not pooled.best.model.strategy.uses_stimulus and any(
        fit.model.strategy.uses_stimulus for fit in pooled.fits
    ):
        claim += "; so none of these rules for using the threat does better than ignoring it"
    return claim + (f"; even so it fits badly ({p_text(goodness.p_value)})." if goodness.fits_badly else ".")


def certainty(comparison: Comparison) -> list[str]:
    pooled, goodness, paragraphs = comparison.pooled, comparison.goodness[0], []
    if not pooled.best.plan.resamples:
        paragraphs.append("No resamples were drawn, so nothing here says how sure the ranking is.")
    elif pooled.alternatives:
        runner_up = pooled.alternatives[0]
        paragraphs.append(
            f"It wins {pooled.win_shares[pooled.best]:.0%} of "
            f"{counted(pooled.best.plan.resamples, 'resample')}. The nearest alternative, "
            f"{name_of(pooled, runner_up)}, wins {pooled.win_shares[runner_up]:.0%} and trails by ΔAIC "
            f"{_lead(pooled, runner_up)}. "
            + (
                "With more trials, or other approaches, the order could change."
                if pooled.rivals
                else "No alternative's interval reaches zero."
            )
        )
    if pooled.imitators:
        paragraphs.append(
            f"It is a special case of {_names(pooled, pooled.imitators)}. No number of trials rules out a "
            "model that contains the true one; the intervals of its extra parameters say how far the prey "
            "may depart from the simpler rule."
        )
    if goodness.fits_badly:
        paragraphs.append(
            f"The real turns differ from those that it simulates ({p_text(goodness.p_value)}), most of all "
            f"in {goodness.worst}. It is the best of these models, not the whole truth."
        )
    elif not np.isnan(goodness.p_value):
        paragraphs.append(
            "A test finds no difference between the real turns and those that it simulates "
            f"({p_text(goodness.p_value)})."
        )
    return paragraphs


def notes(comparison: Comparison) -> list[str]:
    pooled = comparison.pooled
    found = [_groups(comparison), *_twins(comparison.rankings)]
    best = pooled.best
    if bound := [
        f"{each.name} = {value:.3g}"
        for each, value, on in zip(
            best.model.space.parameters, best.values, best.model.space.on_bound(best.values), strict=True
        )
        if on
    ]:
        found.append(
            f"In the best model an estimate lies on its bound: {listing(bound)}. The column on_bound marks "
            "the others."
        )
    if alike := best.model.exchangeable:
        treated = "tied" if best.model.tied else "given in ascending order"
        found.append(
            f"In the best model {listing(alike)} cannot be told apart. They are {treated}, and only "
            "sigma_combined_rad has an interval."
        )
    if untested := [
        repr(ranking.group.name)
        for ranking, goodness in zip(comparison.rankings, comparison.goodness, strict=True)
        if np.isnan(goodness.p_value)
    ]:
        found.append(
            f"Whether the best model fits cannot be tested with fewer than {FEWEST_CLUSTERS} animals or "
            f"other clusters, as in {listing(untested)}. --cluster none tests it for these individuals alone."
        )
    if best.plan.resamples and not pooled.has_intervals:
        found.append(f"With fewer than {FEWEST_FOR_INTERVALS} resamples the intervals are too narrow.")
    return [note for note in found if note]


def _names(ranking: Ranking, fits: Sequence[Fit]) -> str:
    return listing([name_of(ranking, fit) for fit in fits], most=3)


def _lead(ranking: Ranking, fit: Fit) -> str:
    lead, low, high = ranking.lead_over(fit)
    return f"{lead:.1f}" + (f" (95% interval {low:.1f} to {high:.1f})" if fit.plan.resamples else "")


def _groups(comparison: Comparison) -> str:
    pooled, *groups = comparison.rankings
    if not groups:
        return ""
    beaten = {
        each: fit
        for each in groups
        for fit, place in zip(each.fits, each.stands_for, strict=True)
        if fit.model is pooled.best.model and place
    }
    clear = [
        f"{name_of(each, each.best)} in '{each.group.name}'"
        for each, fit in beaten.items()
        if each.has_intervals and each.separates(fit)
    ]
    winners = "The same model is best in every group."
    if beaten:
        winners = f"Another model is best in {len(beaten)} of {counted(len(groups), 'group')}" + (
            f". Clearly ahead of the overall winner: {listing(clear, 5)}."
            if clear
            else ", but none is shown to be clearly ahead of the overall winner."
        )
    if (test := comparison.group_test) is None:
        return winners
    if test.least_p_value >= LEVEL:
        return f"{winners} With too few animals or resamples, no test can show that the groups differ."
    finding = "differ" if test.p_value < LEVEL else "are not shown to differ"
    return f"{winners} Under {test.model.label} the groups' parameters {finding} ({p_text(test.p_value)})."


def _twins(rankings: Sequence[Ranking]) -> list[str]:
    where: dict[str, list[str]] = {}
    for ranking in rankings:
        for fit in ranking.distinct:
            if twins := ranking.twins(fit):
                names = listing(sorted(each.model.strategy.name for each in (fit, *twins)))
                where.setdefault(names, []).append(ranking.group.name)
    return [
        f"In every trial of {listing([repr(name) for name in dict.fromkeys(groups)])}, {names} predict the "
        "same turn, so they count as one. To separate different rules, vary where the threat comes from "
        "and where it aims."
        for names, groups in where.items()
    ]
