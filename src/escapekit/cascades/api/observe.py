"""`cascades observe`: the cascades of real groups."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from escapekit.cascades.api.sampling import decision_arguments
from escapekit.cascades.api.setup import set_up
from escapekit.cascades.api.watching import Watched, watch
from escapekit.cascades.observed.hawkes import LEAST_LEAD, StartleProcess, fit_process
from escapekit.cascades.observed.reenactment import Reenactment, reenact
from escapekit.cascades.observed.sightlines import STEERING_S, steering_bias
from escapekit.cascades.observed.tables import Attribution, density_table, simulated_means, simulated_table
from escapekit.cascades.options import ObserveOptions, WorldOptions
from escapekit.cascades.report import observed as words
from escapekit.cascades.report.player import observed_movies
from escapekit.core.errors import InputError, require_range
from escapekit.core.options import one_or_many, public
from escapekit.core.parallel import random_stream
from escapekit.decisions.api.compare import compare_decisions
from escapekit.decisions.api.fit import DecisionFit
from escapekit.decisions.api.result import DecisionResult
from escapekit.decisions.models import SLOW_DELAY_S
from escapekit.decisions.read.escapes_run import continuing_escapes
from escapekit.reporting.page import Listing, Page
from escapekit.reporting.result import Plots, Result, Run
from escapekit.reporting.saved import SavedResult
from escapekit.tables.run_folder import Content
from escapekit.tracks.api.tracked import each_video_once
from escapekit.tracks.report.notes import routine_last

FEWEST_STARTLES = 8
_LONGEST_DELAY_S = 10.0
_TABLES = ("cascades", "startles", "measures", "sizes", "animals", "simulated", "density")


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class ObservedCascades(Result):
    """Who set off whom. Each table is saved under its own name. `_low` and `_high` are 95% intervals."""

    command = "cascades observe"
    answers = ("social",)

    social: bool
    """Whether contagion was found. If not, no startle has a source, and each is a cascade of size 1."""
    cascades: pd.DataFrame
    """A row for each cascade. Its `size` counts startles, and `animals` counts each animal once."""
    startles: pd.DataFrame
    """Each startle's cascade and likeliest `source`, which is blank if it was spontaneous.

    `source_probability` is the probability that this is right, also for a blank.
    """
    measures: pd.DataFrame
    """The cascades' number and mean size, the branching ratio, the wave's speed and the steering bias."""
    sizes: pd.DataFrame
    """The distribution of sizes."""
    animals: pd.DataFrame
    """Each animal's influence and susceptibility."""
    simulated: pd.DataFrame
    """The fitted rule's distribution of sizes, beside the observed one and a blind rule's. May be empty."""
    density: pd.DataFrame
    """The number and density of each family over time."""
    decisions: DecisionResult | None
    """The comparison of decision rules. None if there was no sign of contagion for it to confirm."""
    _evidence: words.Evidence
    _process: StartleProcess | None
    _movies: tuple[Mapping[str, object], int]

    def fit(self) -> DecisionFit:
        """The best decision rule, which `run_cascades` takes. `decisions` has the others."""
        if not (self.social and self.decisions):
            raise InputError("No contagion was found, so there is no fitted rule.")
        return self.decisions.fit()

    @classmethod
    def _saved_fit(cls, saved: SavedResult, name: str | None, **which: Any) -> DecisionFit:
        if name is not None:
            raise InputError("Only the best rule is saved with observed cascades. Call `fit` without a name.")
        return DecisionFit.from_json(saved.text("fit.json"), str(saved.folder / "fit.json"))

    def summary(self) -> Listing:
        return words.observed_listing(self.measures)

    def _tables(self) -> dict[str, pd.DataFrame]:
        """The tables that have any rows, by name."""
        return {name: table for name in _TABLES if len(table := getattr(self, name))}

    def _files(self) -> Mapping[str, Content]:
        files: dict[str, Content] = {f"{name}.csv": table for name, table in self._tables().items()}
        if self.social and self.decisions and self.decisions.best in self.decisions.fits:
            files["fit.json"] = self.decisions.fits[self.decisions.best].to_json()
        return files

    def _plots(self) -> Plots:
        from escapekit.cascades.plots.observed import plot_contagion

        fitted = {"contagion": partial(plot_contagion, self._process)} if self._process else {}
        return {**_figures(self._tables(), self.social), **fitted}

    @classmethod
    def _saved_plots(cls, saved: SavedResult) -> Plots:
        return _figures({name: saved.table(name) for name in saved.tables}, saved.social)

    def _page(self) -> Page:
        decided = self.decisions.verdict if self.decisions else ""
        return words.observed_page(
            self._evidence, self._process, self._tables(), self.figures, self._movies, decided
        )


def _figures(tables: Mapping[str, pd.DataFrame], social: bool) -> Plots:
    from escapekit.cascades.plots import observed
    from escapekit.reporting.style import DOUBLE_COLUMN_IN, OnePanel

    figures = {
        "startles": OnePanel(partial(observed.draw_startles, tables["startles"]), (DOUBLE_COLUMN_IN, 3.2))
    }
    if social:
        figures["sizes"] = OnePanel(partial(observed.draw_sizes, tables["sizes"]))
        figures["wave"] = OnePanel(partial(observed.draw_wave, tables["startles"], tables["measures"]))
        figures["animals"] = OnePanel(partial(observed.draw_animals, tables["animals"]))
    if "simulated" in tables:
        figures["simulated"] = OnePanel(partial(observed.draw_simulated, tables["simulated"]))
    figures["density"] = OnePanel(partial(observed.draw_density, tables["density"]), (DOUBLE_COLUMN_IN, 2.0))
    return figures


@public(ObserveOptions)
@each_video_once()
def observe_cascades(options: ObserveOptions) -> ObservedCascades:
    """Find the cascades in real groups: which startles were spontaneous, and who set off the others.

    Startles are joined only if near animals follow each other, and `compare_decisions` finds that a social
    rule beats a shared stimulus. Its best rule is then simulated from the observed starts.

    Returns:
        The cascades, each startle's probable source, the branching ratio and the speed of the wave, each
        animal's influence and susceptibility, and simulated against observed sizes.

    Example:
        >>> result = ek.observe_cascades("escapes", body_length_mm=50)
        >>> result.social, result.cascades
    """
    options = continuing_escapes(options, "startles")
    watched = watch(options)
    count = sum(len(group.frame) for group in watched.groups)
    choice = fit_process(watched.groups) if count >= FEWEST_STARTLES else None
    notes: list[str] = []
    decisions = None
    process = None
    # Comparing decision rules is the slow part, and is needed only to confirm contagion.
    if choice and choice.lead > LEAST_LEAD:
        arguments, notes = decision_arguments(watched, options)
        if delay_s := _slow_delay_s(choice.with_contagion, watched, options):
            arguments["delay_s"] = delay_s
            notes.append(f"Animals took about {delay_s:.2g} s to follow, so the rules were given that delay.")
        decisions = compare_decisions(**arguments)
        process = choice.with_contagion if decisions.social else None
    found = Attribution(watched.groups, process)
    cascades = found.cascades()
    wanted = one_or_many(options.replay)
    for number in wanted:
        require_range("A cascade's number in `replay`", number, 1, len(cascades))
    measures, sizes = found.estimates(options.resamples, random_stream(options.seed, "sources"))
    avoidance = steering_bias(watched.steering)
    measures.loc["avoidance_rad_per_deg"] = avoidance
    simulated = pd.DataFrame()
    if process and decisions:
        try:
            runs = _simulate(found, decisions, cascades, avoidance[0], options)
        except InputError as error:
            notes.append(f"The fitted rule was not simulated. {error}")
        else:
            simulated = simulated_table(cascades, runs)
            measures = pd.concat([measures, simulated_means(cascades, runs)])
    measures = measures.reset_index(names="measure")
    evidence = words.Evidence(
        startles=count,
        recordings=len(np.unique(found.points.recording)),
        lead=choice.lead if choice else np.nan,
        social=decisions.social if decisions else None,
        rule=decisions.best if decisions else "",
        resamples=options.resamples,
        may_be_front=bool(decisions and decisions.may_be_front),
    )
    return ObservedCascades(
        run=Run.of(options, watched.files),
        verdict=words.observed_verdict(evidence, measures, cascades, process is not None),
        notes=routine_last(
            [*words.observed_notes(evidence, process, cascades, measures), *notes, *watched.notes]
        ),
        social=process is not None,
        cascades=cascades,
        startles=found.startles,
        measures=measures,
        sizes=sizes,
        animals=found.animals(),
        simulated=simulated,
        density=density_table(watched.groups),
        decisions=decisions,
        _evidence=evidence,
        _process=process,
        _movies=observed_movies(
            found, cascades, [int(number) for number in wanted], options.flight_s or STEERING_S
        ),
    )


def _slow_delay_s(process: StartleProcess, watched: Watched, options: ObserveOptions) -> float | None:
    """The animals' own delay, if the user gave none and a fish's would look for causes at the wrong time."""
    given = options.delay_s is not None or options.sensing or "delay_s" in watched.stated
    return None if given or process.latency_s <= SLOW_DELAY_S else min(process.latency_s, _LONGEST_DELAY_S)


def _simulate(
    found: Attribution,
    decisions: DecisionResult,
    cascades: pd.DataFrame,
    avoidance: float,
    options: ObserveOptions,
) -> Reenactment:
    """The best rule in its own animals, which steer as these did."""
    if decisions.best not in decisions.fits:
        raise InputError("The best rule has no finite estimates.")
    # A fit of the user's own rule needs that function beside it.
    own = [
        model for model in one_or_many(options.models) if not isinstance(model, str) or model.endswith(".py")
    ]
    fit = decisions.fits[decisions.best]
    settings = {
        "avoidance_rad_per_deg": avoidance if avoidance > 0 else 0.0,
        # Twice the longest real cascade shows a rule that runs away, at a bounded cost.
        "longest_s": float(np.clip(2 * cascades["duration_s"].max(), 2, 10 + 30 * fit.sensing.delay_s)),
    }
    rule, world = set_up([fit, *own], WorldOptions(parameters=settings)).rules[0]
    return reenact(found.groups, found.starts, rule, world, options.seed, options.jobs)
