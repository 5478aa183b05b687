"""`cascades movie`: one run, replayed."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial

import pandas as pd

from escapekit.cascades.api.choosing import Rules
from escapekit.cascades.api.recordings import recording_files
from escapekit.cascades.api.run import HOPELESS_AFTER, attempt_until_kept
from escapekit.cascades.api.setup import Settings, set_up, whole
from escapekit.cascades.api.work import MOST_RUNS, Work
from escapekit.cascades.chunks import run_rows
from escapekit.cascades.recording import Recording, record
from escapekit.cascades.report.movie import MOST_AGENTS, movie_html, movie_listing, movie_page, movie_verdict
from escapekit.cascades.tally import Tally
from escapekit.cascades.world import Condition
from escapekit.core.errors import InputError, require_range
from escapekit.reporting.page import Listing, Page
from escapekit.reporting.result import Plots, Result
from escapekit.tables.run_folder import Content
from escapekit.tracks.tracks import Tracks


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class ReplayResult(Result):
    """One run of the charge experiment. `save` writes the movie, cascade.html, and the run's tracks."""

    command = "cascades movie"

    outcome: Mapping[str, int]
    """The run's row in runs.csv."""
    flights: pd.DataFrame
    """Who fled and when, and whether they then belonged to the cascade."""
    _recording: Recording

    @property
    def tracks(self) -> Tracks:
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
            "conventions": conventions.plot_conventions,
        }

    def _page(self) -> Page:
        return movie_page(self._recording, self.flights)


def replay_cascade(
    run: int | None = None,
    rule: Rules = "rescaling",
    *,
    agents: int = 100,
    density: float = 0.8,
    parameters: Settings = None,
    preset: str = "simulator",
    family: str | None = None,
    seed: int = 0,
    jobs: int | None = None,
) -> ReplayResult:
    """Replay one run of `run_cascades`, which must be given the same settings and seed.

    Args:
        run: The run's number in runs.csv. By default, the first that is kept.
    """
    setup = set_up(rule, parameters, preset, family)
    setup.only("A movie")
    require_range("The number of agents in a movie", agents, 2, MOST_AGENTS)
    (condition,) = setup.conditions(agents, float(density))
    run = _first_kept(condition, seed, jobs) if run is None else whole("The run's number", run)
    require_range("The run's number", run, 0, MOST_RUNS)
    recording = record(condition, seed, run, sightings=True)
    outcome = {"run": run, **{name: int(column[0]) for name, column in run_rows(recording.charges).items()}}
    flights = (
        recording.spells().dropna(subset="onset_s").sort_values(["onset_s", "individual"], ignore_index=True)
    )
    return ReplayResult(
        run=setup.run(seed, run=run, agents=agents, density=density),
        verdict=movie_verdict(outcome, recording),
        notes=setup.notes,
        outcome=outcome,
        flights=flights[["individual", "role", "onset_s", "in_cascade"]],
        _recording=recording,
    )


def _first_kept(condition: Condition, seed: int, jobs: int | None) -> int:
    tally = Tally(condition)
    attempt_until_kept(tally, 1, HOPELESS_AFTER, seed, Work(jobs, None, None))
    if not tally.kept:
        raise InputError(
            f"None of the first {tally.attempts:,} runs is kept. Give the number of a run to show."
        )
    return tally.attempts - 1
