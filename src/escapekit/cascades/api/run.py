"""`cascades run`: the charge experiment."""

import math
from collections.abc import Iterable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from typing import Unpack

import numpy as np
import pandas as pd

from escapekit.cascades.api.choosing import Rules
from escapekit.cascades.api.recordings import recording_files
from escapekit.cascades.api.setup import Settings, set_up, whole
from escapekit.cascades.api.work import MOST_RUNS, ResumableResult, Work, WorkOptions, count_of, working
from escapekit.cascades.chunks import ChargeChunk
from escapekit.cascades.recording import MOST_POINTS, Recording, record
from escapekit.cascades.report.run import run_listing, run_notes, run_page, run_verdict
from escapekit.cascades.tally import Tally
from escapekit.cascades.world import Condition
from escapekit.core.errors import InputError, require_range
from escapekit.core.parallel import map_parallel
from escapekit.reporting.page import Listing, Page
from escapekit.reporting.result import Plots
from escapekit.tables.run_folder import Content
from escapekit.tracks.tracks import Tracks

DEFAULT_RUNS = 1000
HOPELESS_AFTER = 20_000
"""A search for kept runs ends if this many attempts give none."""
_FLAGS = ["charge_completed", "target_fled", "kept"]


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class CascadesResult(ResumableResult):
    """The charge experiment. Every table begins with the rule, the number of agents and the density.

    The column `selection` is 'kept' for the runs in which the charge was completed and the target fled, which
    are those that the paper uses, and 'all' for all attempts. Columns ending in `_low` and `_high` are 95%
    intervals.
    """

    command = "cascades run"

    runs: pd.DataFrame
    """A row for each attempt."""
    response_by_density: pd.DataFrame
    """The share of agents that fled, and the mean and largest cascade."""
    sizes: pd.DataFrame
    """The distribution of cascade sizes."""
    response_by_degree: pd.DataFrame
    """The share of bystanders that fled, by the summed size of their neighbours when the charge began."""
    exposure_by_degree: pd.DataFrame
    """The share of bystanders that saw anyone flee, by how many neighbours they saw when the charge began."""
    _conditions: Sequence[Condition]
    _recordings: Sequence[Recording]

    @property
    def tracks(self) -> list[Tracks]:
        """The runs that were recorded, from run 0."""
        return [recording.tracks() for recording in self._recordings]

    def summary(self) -> Listing:
        return run_listing(self.response_by_density)

    def _files(self) -> Mapping[str, Content]:
        return {
            "runs.csv": self.runs.astype(dict.fromkeys(_FLAGS, np.int8)),
            "response_by_density.csv": self.response_by_density,
            "sizes.csv": self.sizes,
            "response_by_degree.csv": self.response_by_degree,
            "exposure_by_degree.csv": self.exposure_by_degree,
            **recording_files(self._recordings),
        }

    def _plots(self) -> Plots:
        from escapekit.cascades.plots import charge, conventions

        return {
            "sizes": partial(charge.plot_sizes, self.sizes),
            "response_by_density": partial(charge.plot_density, self.response_by_density),
            "response_by_degree": partial(charge.plot_response, self.response_by_degree),
            "exposure_by_degree": partial(charge.plot_exposure, self.exposure_by_degree),
            "conventions": conventions.plot_conventions,
        }

    def _page(self) -> Page:
        return run_page(self.runs, self.response_by_density, self._conditions)


def run_cascades(
    rule: Rules = "rescaling",
    *,
    agents: int = 100,
    density: float | Iterable[float] = 0.8,
    runs: int | None = None,
    kept: int | None = None,
    parameters: Settings = None,
    preset: str = "simulator",
    family: str | None = None,
    tracks: int = 0,
    seed: int = 0,
    **options: Unpack[WorkOptions],
) -> CascadesResult:
    """One agent charges its nearest neighbour: how far does the false alarm spread?

    Args:
        rule: 'rescaling', 'simple' or 'fractional'; a fit of `compare_decisions` or its file; a function
            marked with `decision_rule` or `contagion_rule`, or a Python file of them; or a list of these.
        agents: The size of the group.
        density: Agents per square metre, or several such.
        runs: Attempts for each rule and density; by default 1,000. With `kept`, the most to make.
        kept: Go on until this many runs are kept: the charge was completed and the target fled.
        parameters: Values that replace the defaults, as a mapping, a TOML file or a list of these. A rule's
            own are named alone ('q') or with the rule ('simple.q').
        preset: The defaults: the published 'simulator', or 'table-s3' of the paper's supplement.
        family: Whose intercept a fitted rule takes; by default, that of the commonest family.
        tracks: Record the first so many runs, to be saved as tracks with a table of responses.
        seed: Run number n of a seed is always the same run, whatever else is asked for.
        **options: `jobs` (threads), `scheduler` (a Dask address or an executor) and `checkpoint` (a folder
            that lets an interrupted call resume). No result depends on them.
    """
    setup = set_up(rule, parameters, preset, family)
    conditions = setup.conditions(agents, density)
    if runs is None:
        runs = DEFAULT_RUNS if kept is None else MOST_RUNS // len(conditions)
    runs = count_of("The number of runs", runs, len(conditions))
    if kept is not None:
        require_range("The number of kept runs", whole("The number of kept runs", kept), 1, runs)
    recordings = _record(conditions, tracks, kept or runs, seed, options.get("jobs"))
    tallies = [Tally(condition) for condition in conditions]
    with working([CascadesResult.command, conditions, runs, kept, seed], options) as work:
        if kept is None:
            _attempt(tallies, runs, seed, work)
        else:
            for tally in tallies:
                attempt_until_kept(tally, kept, runs, seed, work)
    parts = [tally.tables() for tally in tallies]
    tables = {name: pd.concat([part[name] for part in parts], ignore_index=True) for name in parts[0]}
    tables["runs"] = tables["runs"].astype(dict.fromkeys(_FLAGS, bool))
    densities = sorted({condition.density for condition in conditions})
    attempts = None if kept and runs == MOST_RUNS // len(conditions) else runs
    return CascadesResult(
        run=setup.run(seed, agents=agents, density=densities, runs=attempts, kept=kept, tracks=tracks),
        verdict=run_verdict(tables["response_by_density"]),
        notes=[*setup.notes, *run_notes(tallies, kept), *work.notes],
        **tables,
        _conditions=conditions,
        _recordings=recordings,
        _journal=work.journal,
    )


def attempt_until_kept(tally: Tally, kept: int, most: int, seed: int, work: Work) -> None:
    """Add attempts up to the very one that makes `kept` kept runs, in waves sized by the rate so far."""
    condition = tally.condition
    while tally.attempts < most and (tally.kept or tally.attempts < HOPELESS_AFTER):
        needed = 1.2 * (kept - tally.kept) * (tally.attempts + 10) / (tally.kept + 1)
        wave = min(max(math.ceil(needed), 1000), 10 * max(tally.attempts, 200))
        stop = min(most if tally.kept else min(most, HOPELESS_AFTER), tally.attempts + wave)
        chunks = [ChargeChunk(condition, seed, *batch) for batch in condition.batches(tally.attempts, stop)]
        label = f"Simulating {condition.rule.name}, with {tally.kept:,} of {kept:,} runs kept"
        with closing(work.outcomes(chunks, label)) as outcomes:
            for chunk, outcome in zip(chunks, outcomes, strict=True):
                enough = np.flatnonzero(outcome["kept"])[kept - tally.kept - 1 :]
                if len(enough):
                    last = replace(chunk, count=int(enough[0]) + 1)
                    tally.add(outcome if last.count == chunk.count else last())
                    return
                tally.add(outcome)


def _attempt(tallies: Sequence[Tally], runs: int, seed: int, work: Work) -> None:
    plan = [(tally, batch) for tally in tallies for batch in tally.condition.batches(0, runs)]
    chunks = [ChargeChunk(tally.condition, seed, *batch) for tally, batch in plan]
    for (tally, _), outcome in zip(plan, work.outcomes(chunks, "Simulating"), strict=True):
        tally.add(outcome)


def _record(
    conditions: Sequence[Condition], tracks: int, runs: int, seed: int, jobs: int | None
) -> list[Recording]:
    condition = conditions[0]
    fit_in = MOST_POINTS // (condition.agents * (condition.last_step + 1))
    require_range("The number of runs to save as tracks", tracks, 0, min(runs, fit_in))
    if tracks and len(conditions) > 1:
        raise InputError("Tracks can be saved for one rule at one density. Give only one of each.")
    return map_parallel(partial(record, condition, seed), range(tracks), jobs=jobs, label="Recording tracks")
