"""The report on a calibration."""

from collections.abc import Mapping, Sequence

import pandas as pd

from escapekit.cascades.report.model import charge_methods, model_methods, model_section
from escapekit.cascades.world import Condition
from escapekit.core.errors import counted, listing
from escapekit.reporting.page import Listing, Page, Picture, Section
from escapekit.reporting.references import FAHIMIPOUR_2023

_MISFIT_ERRORS = 3.5
"""Standard errors. The limit is high because many shares are compared."""


def calibration_verdict(
    grid: pd.DataFrame, rule: str, best: Mapping[str, float], edges: Sequence[str]
) -> str:
    """The best point, with the two reasons to doubt it: an edge of the grid, and points that are as good."""
    values = listing([f"{name} = {value:.6g}" for name, value in best.items()])
    others = int(grid["as_good_as_best"].sum()) - 1
    doubts = (
        [f"it is on the edge of the grid in {listing(edges)}, so a better one may lie beyond"]
        if edges
        else []
    )
    if others:
        doubts.append(f"it is not distinguishable from {counted(others, 'other point')} of the grid")
    ending = (
        f", but {', and '.join(doubts)}"
        if doubts
        else ", clearly better than at every other point of the grid"
    )
    opening = f"The rule '{rule}' fits best at {values} (RMSE {grid['rmse'].min():.2g})"
    return f"{opening}{ending if len(grid) > 1 else ''}."


def calibration_notes(grid: pd.DataFrame, fitted: pd.DataFrame, names: Sequence[str]) -> list[str]:
    """How well the observations fix the parameters, and whether the best point matches them at all."""
    notes = []
    good = grid[grid["as_good_as_best"]]
    if len(good) > 1:
        ranges = listing([f"{name} from {good[name].min():.6g} to {good[name].max():.6g}" for name in names])
        notes.append(f"The points that fit as well as the best have {ranges}.")
    if "events" not in fitted:
        notes.append(
            "The observations were taken as exact. Add a column 'events' to allow for their noise too."
        )
    if "size_at_least" in fitted:
        # Both the observed and the simulated shares are binomial.
        middle = (fitted["observed"] + fitted["simulated"]) / 2
        error = (middle * (1 - middle) * (1 / fitted["events"] + 1 / fitted["runs"])) ** 0.5
        gap = (fitted["observed"] - fitted["simulated"]).abs()
        if (gap > _MISFIT_ERRORS * error).any():
            worst = fitted.iloc[int((gap / error).fillna(0).argmax())]
            notes.append(
                f"Even the best point does not match the sizes: {worst['observed']:.0%} of the observed "
                f"cascades reach {worst['size_at_least']:.0f} animals in one group, against "
                f"{worst['simulated']:.0%} of the simulated ones. Check the body, range and speeds."
            )
    if len(fitted) < len(names):
        notes.append("One observation cannot fix two parameters: a whole curve of their values will fit it.")
    if empty := int(grid["rmse"].isna().sum()):
        notes.append(f"At {counted(empty, 'point')} some density had no kept run, so there is no RMSE.")
    return notes


def calibration_listing(grid: pd.DataFrame) -> Listing:
    table = grid.sort_values("rmse", kind="stable").head(8).drop(columns="best")
    formats = {**dict.fromkeys(table.columns, ".6g"), "rmse": ".3g", "fewest_runs": ","}
    return Listing(table, "The best points of the grid; calibration.csv has them all.", formats)


def calibration_page(
    grid: pd.DataFrame, fitted: pd.DataFrame, names: Sequence[str], best: Condition, kept_only: bool
) -> Page:
    noise = "the simulation and of the observations" if "events" in fitted else "the simulation"
    of_sizes = "size_at_least" in fitted
    measure = "distributions of cascade size" if of_sizes else "response probabilities"
    surface = Picture(
        "rmse",
        f"The root-mean-square error between simulated and observed {measure}. The star is the best point, "
        "and rings mark those that fit as well within the noise.",
    )
    blind = " Dashed lines are what a blind rule gives by coincidence." if of_sizes else ""
    curve = Picture(
        "fitted", f"The observations (crosses), and what the best point gives with its 95% interval.{blind}"
    )
    compared = (
        "the observed and simulated shares of cascades that reached 2, 3, 4, 6, 8, 11, … animals, with each "
        "group weighted by its number of cascades, in"
        if of_sizes
        else f"{counted(len(fitted), 'observation')} of the response probability and the share of agents "
        "besides the aggressor that fled, averaged over"
    )
    charged = kept_only and best.start == "charge"
    runs = "runs in which the charge was completed and the target fled" if charged else "attempts"
    return Page(
        title="Which values of the rule match the observations?",
        certainty=[
            "A point counts as good as the best if it fits better in over 2.5% of resamples, which allow "
            f"for the noise of {noise}. The best point may still fit badly: compare it with the "
            "observations below."
        ],
        sections=[
            Section("The error over the grid", [surface, calibration_listing(grid)]),
            Section("The best point", [curve, Listing(fitted, f"Observed and simulated {measure}.")]),
            model_section([best]),
        ],
        methods=(
            f"{model_methods([best])} {charge_methods(best)} We chose {listing(names)} from a grid of "
            f"{counted(len(grid), 'point')}, to minimise the root-mean-square error between "
            f"{compared} simulated {runs} at the same density and group "
            "size. Every point had the same random numbers, and points were compared by a paired bootstrap "
            "of the runs."
        ),
        references=[FAHIMIPOUR_2023],
    )
