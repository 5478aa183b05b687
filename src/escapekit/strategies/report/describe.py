"""The report that describes the trials."""

import pandas as pd

import escapekit
from escapekit.core.errors import counted
from escapekit.reporting.page import Listing, Page, Picture, Section
from escapekit.reporting.references import JIAO_2023
from escapekit.strategies.description import BOTH_SIDES
from escapekit.strategies.report.facts import Facts
from escapekit.strategies.trials import POOLED

MOST_DRAWN = 4
REPEATS = (
    "Some animals were tested more than once. These p-values treat every trial as independent, so they are "
    "too small; 'strategies compare' allows for repeats."
)
_FORMATS = {
    **dict.fromkeys(("correlation", "slope", "dependence", "resultant_length"), ".3f"),
    **dict.fromkeys(("mean_deg", "angular_deviation_deg", "intercept (°)"), ".1f"),
    **dict.fromkeys(("p_value", "dependence_p", "its p", "rayleigh_p"), ".2g"),
}
_HEADINGS = {"intercept_deg": "intercept (°)", "dependence_p": "its p"}
_CUES = {
    "bearing": "the threat's bearing",
    "threat_heading": "the threat's heading",
    "deviation": "the threat's deviation",
    "distance": "the distance",
}


def has_sides(associations: pd.DataFrame) -> bool:
    return bool((associations["side"] != BOTH_SIDES).any())


def short_listing(associations: pd.DataFrame) -> Listing:
    shown = (associations["against"] == "turn") & (
        (associations["side"] == BOTH_SIDES) | (associations["variable"] == "threat_heading")
    )
    return Listing(
        associations[shown]
        .drop(columns=["against", "intercept_deg"])
        .rename(columns={"variable": "turn against"}),
        formats=_FORMATS,
    )


def verdict(associations: pd.DataFrame, trials: int) -> str:
    pooled = associations[
        (associations["group"] == POOLED)
        & (associations["side"] == BOTH_SIDES)
        & (associations["against"] == "turn")
    ]
    # The strongest of several is picked, so the threshold is shared among them.
    clear = pooled[pooled["dependence_p"] < 0.05 / len(pooled)]
    if clear.empty:
        return f"In {counted(trials, 'escape')} the turn has no clear correlation with any cue."
    best = clear.iloc[int(clear["dependence"].argmax())]
    return (
        f"In {counted(trials, 'escape')} the turn goes most closely with {_CUES[best['variable']]} "
        f"(dependence {best['dependence']:.2f}, p {_p_text(best['dependence_p'])})."
    )


def _p_text(p_value: float) -> str:
    return "< 0.001" if p_value < 0.001 else f"= {p_value:.1g}"


def page(summaries: pd.DataFrame, associations: pd.DataFrame, facts: Facts) -> Page:
    drawn = (
        f" The pooled data and the first {MOST_DRAWN - 1} groups are drawn."
        if associations["group"].nunique() > MOST_DRAWN
        else ""
    )
    sides = Picture(
        "sides",
        "The turn against the threat's heading, for threats that aim to their left of the prey (sinistral, "
        "λ > 0) and to their right (dextral).",
    )
    return Page(
        title="What do the escapes look like?",
        certainty=[
            "Correlations show which cues matter, but not by what rule; 'strategies compare' tests rules.",
            facts.turn,
        ],
        sections=[
            Section(
                "The escapes",
                [
                    Picture(
                        "escapes",
                        "Above, where the threat's heading is known: the prey in the frame of a threat "
                        "that moves to the right, with the heading before (grey) and after (blue) the "
                        "turn, for up to 400 trials. Below: the direction of escape, from the direction of "
                        f"the threat.{drawn}",
                    ),
                    Picture("distributions", "Each variable's distribution, with its mean in orange."),
                    Listing(
                        summaries[summaries["side"] == BOTH_SIDES].drop(columns="side"),
                        "The angular deviation is √(2(1 − R)), where R is the resultant length.",
                        _FORMATS,
                    ),
                ],
            ),
            Section(
                "What goes with the turn",
                [
                    Picture(
                        "associations",
                        "Pairs of variables, with the periodic regression in orange. Darker cells hold "
                        "more trials.",
                    ),
                    *([sides] if has_sides(associations) else []),
                    Listing(
                        associations.rename(columns=_HEADINGS),
                        "Correlations, and the regression of the turn on each cue. The correlation is taken "
                        "about the mean directions, so it says little where threats come from all round. "
                        "The dependence needs no means, and runs from 0 to 2 (to 1 for the distance).",
                        _FORMATS,
                    ),
                ],
            ),
            facts.conventions,
        ],
        methods=(
            f"{facts.data_methods} Following Jiao et al. (2023), and with escapekit "
            f"{escapekit.__version__}, we summarised angles by their circular mean and angular deviation, "
            "and tested uniformity by Rayleigh's test. Pairs of angles were correlated by the coefficient "
            "of Jammalamadaka and SenGupta, and distance with the turn by Mardia's, both with large-sample "
            "p-values. The turn's dependence on a cue was the sum of the squared canonical correlations "
            "between their cosines and sines, with a chi-squared test. "
            "The periodic regression minimised the squared distance on the unit circle between "
            "the turn and a linear function of the cue, over slopes from −2 to 2, with the bearing taken "
            "from 0° to 360° and other angles from −180° to 180°."
        ),
        references=[JIAO_2023],
    )
