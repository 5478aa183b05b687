"""`cascades movie`: one run, replayed."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial

import pandas as pd

from escapekit.cascades.api.recordings import recording_files
from escapekit.cascades.api.run import HOPELESS_AFTER, attempt, attempt_until_kept
from escapekit.cascades.api.setup import set_up
from escapekit.cascades.api.work import Work
from escapekit.cascades.chunks import run_rows
from escapekit.cascades.options import ReplayOptions
from escapekit.cascades.recording import RecordedRun, record
from escapekit.cascades.report.movie import MOST_AGENTS, movie_html, movie_listing, movie_page, movie_verdict
from escapekit.cascades.world import Condition
from escapekit.core.errors import InputError, require_range
from escapekit.core.options import public
from escapekit.reporting.page import Listing, Page
from escapekit.reporting.result import Plots, Result
from escapekit.tables.run_folder import Content
from escapekit.tracks.tracks import Tracks

_AGENTS_FOR_BLIND = 20_000
"""Runs of this many agents in all give the blind rule its rate."""


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class ReplayResult(Result):
    """One run of the charge experiment. `save` writes the movie, cascade.html, and the run's tracks."""

    command = "cascades movie"
    answers = ("outcome",)

    outcome: Mapping[str, int]
    """The run's row in runs.csv."""
    flights: pd.DataFrame
    """Who fled and when, and whether they then belonged to the cascade."""
    _recording: RecordedRun

    @property
    def tracks(self) -> Tracks:
        """Every agent's path."""
        return self._recording.tracks()

    def summary(self) -> Listing:
        return movie_listing(self.flights)

    def _files(self) -> Mapping[str, Content]:
        return {
            "cascade.html": movie_html(self._recording, self.verdict),
            "flights.csv": self.flights,
            **recording_files([self._recording]),
        }

    def _plots(self) -> Plots:
        from escapekit.cascades.plots import conventions, paths

        return {
            "paths": partial(paths.plot_paths, self._recording),
            "conventions": conventions.CONVENTIONS,
        }

    def _page(self) -> Page:
        return movie_page(self._recording, self.flights)


@public(ReplayOptions)
def replay_cascade(options: ReplayOptions) -> ReplayResult:
    """Replay one run of `run_cascades`, which must be given the same settings and seed.

    Returns:
        The run's flights and tracks. Its `save` writes the movie.
    """
    setup = set_up(options.rule, options)
    setup.only("A movie")
    (condition,) = setup.conditions(options.agents, options.density, options.start)
    require_range("The number of agents in a movie", condition.agents, 2, MOST_AGENTS)
    work = Work(options.jobs)
    run = _first_kept(condition, options.seed, work) if options.run is None else options.run
    recording = record(condition, options.seed, run, sightings=True)
    outcome = {"run": run, **{name: int(column[0]) for name, column in run_rows(recording.charges).items()}}
    (others,) = attempt([condition], min(200, _AGENTS_FOR_BLIND // condition.agents), options.seed, work)
    blind = others.blind(options.seed, options.jobs).mean_size("kept" if outcome["kept"] else "all")
    return ReplayResult(
        run=setup.run(options, run=run, agents=condition.agents, density=condition.density),
        verdict=movie_verdict(outcome, recording, blind),
        notes=setup.notes,
        outcome=outcome,
        flights=recording.flights(),
        _recording=recording,
    )


def _first_kept(condition: Condition, seed: int, work: Work) -> int:
    """The number of the first run in which the charge was completed and the target fled."""
    tally = attempt_until_kept(condition, 1, HOPELESS_AFTER, seed, work)
    if not tally.kept:
        raise InputError(
            f"None of the first {tally.attempts:,} runs is kept. Give the number of a run to show."
        )
    return tally.attempts - 1
