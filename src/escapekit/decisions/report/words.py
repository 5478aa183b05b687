"""What `decisions compare` prints: its verdict, notes and table."""

from dataclasses import dataclass

import pandas as pd

from escapekit.core.errors import counted, listing
from escapekit.decisions.comparison import BLIND, Comparison
from escapekit.decisions.saved_fit import Likelihood
from escapekit.reporting.page import Listing
from escapekit.vision.sensing import Sensing

CLOSE_AIC = 4.0
_FEW_RESPONSES = 30

HEADINGS = {
    "model": "model",
    "title": "",
    "k": "k",
    "nll": "NLL",
    "delta_aic": "ΔAIC",
    "win_share": "wins",
    "held_out_nll": "held-out NLL",
    "pr_auc": "PR AUC",
}
FORMATS = {"NLL": ".2f", "ΔAIC": ".1f", "wins": ".0%", "held-out NLL": ".1f", "PR AUC": "#.3g"}


@dataclass(frozen=True, kw_only=True)
class Design:
    """What was fitted, and how."""

    likelihood: Likelihood
    sensing: Sensing
    own_stimuli: bool
    interval_s: float | None
    refine_s: float
    trials: int
    responses: int
    families: int
    events: int
    unit: str
    folds: int
    resamples: int


def short_listing(models: pd.DataFrame) -> Listing:
    return Listing(models[list(HEADINGS)].dropna(axis=1, how="all").rename(columns=HEADINGS), formats=FORMATS)


def verdict(models: pd.DataFrame, best: str, design: Design) -> str:
    responses, top = counted(design.responses, "response"), models.iloc[0]
    if len(models) == 1:
        return f"Only the model with no visual input was fitted to the {responses}."
    if best == BLIND:
        lead = (
            "the model without it has the lowest AIC"
            if top["model"] == BLIND
            else f"{top['model']} has the lowest AIC, but among so many models chance often gives such a lead"
        )
        return f"No visual rule explains the {responses} clearly better than no visual input: {lead}."
    blind = models.loc[models["model"] == BLIND, "delta_aic"].iloc[0]
    rivals = models.loc[(models["delta_aic"] < CLOSE_AIC) & (models["model"] != BLIND), "model"].tolist()[1:]
    opening = f"The {responses} are best explained by {top['title']} ({best}), whose AIC is"
    if rivals:
        tied = f"{listing(rivals, 12)} cannot be told from it"
        return f"{opening} {blind:,.1f} below that of no visual input, but {tied}."
    second = models.iloc[1]
    against = (
        "" if second["model"] == BLIND else f"{second['delta_aic']:,.1f} below that of {second['model']} and "
    )
    return f"{opening} {against}{blind:,.1f} below that of no visual input."


def notes(comparison: Comparison, design: Design) -> list[str]:
    found, winner = [], comparison.winner
    if separated := [fit.rule.name for fit in comparison.fits if fit.separated]:
        found.append(
            f"Perfect separation: in {listing(separated, 12)} a gain grows without "
            "limit, because some trials can be predicted without a mistake. The NLL is its limit, and no "
            "estimates are given."
        )
    if winner.on_bound:
        found.append(f"In {winner.rule.name}, the search ended on a bound of {listing(winner.on_bound)}.")
    if design.responses < _FEW_RESPONSES:
        found.append(
            f"With only {counted(design.responses, 'response')}, the ranking and the intervals are rough."
        )
    if design.unit == "animal" and (design.folds or design.resamples):
        why = f"With only {counted(design.events, 'event')}" if design.events else "Without a column 'event'"
        found.append(f"{why}, single animals were resampled and held out, as if they were independent.")
    if design.likelihood == "one-chance":
        found.append(
            "Each row is one chance to respond to one neighbour, so models that differ only in how they "
            "combine neighbours tie."
        )
    elif design.likelihood == "hazard":
        found.append(
            "If the clips were chosen because something happened in them, the intercepts overstate how often "
            "animals flee. Include clips with no response."
        )
    else:
        found.append(
            "The window-mean likelihood ends each window at the animal's own response, which often favours a "
            "wrong model, even when sight plays no part. Rely on --likelihood hazard."
        )
    return found
