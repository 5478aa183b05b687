"""Getting chunks done: from an interrupted job's journal, on threads, or on a cluster."""

from collections.abc import Generator, Iterator, Sequence
from concurrent.futures import Executor
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import TypedDict

import escapekit
from escapekit.cascades.api.cluster import dask_executor
from escapekit.cascades.api.fingerprint import fingerprint
from escapekit.cascades.api.setup import whole
from escapekit.cascades.chunks import Chunk, Outcome
from escapekit.cascades.read.journal import Journal
from escapekit.core.errors import InputError, counted, listing, require_range
from escapekit.core.parallel import stream_parallel, worker_count
from escapekit.reporting.result import Result
from escapekit.tables.files import FilePath

MOST_RUNS = 100_000_000


class WorkOptions(TypedDict, total=False):
    """Where the work is done. No result depends on any of these."""

    jobs: int | None
    """Threads to use; by default all cores, or all of a cluster's threads."""
    scheduler: str | Executor | None
    """The address of a Dask scheduler, or any executor with about `jobs` workers."""
    checkpoint: FilePath | None
    """A folder that keeps finished chunks until the result is saved, so that the same call can resume."""


@dataclass
class Work:
    jobs: int | None
    executor: Executor | None
    journal: Journal | None

    def outcomes(self, chunks: Sequence[Chunk], label: str) -> Generator[Outcome, None, None]:
        """Each chunk's outcome, in order."""
        done = 0
        while self.journal and done < len(chunks) and (outcome := self.journal.recall()):
            done += 1
            yield outcome
        simulate = partial(_simulate, escapekit.__version__)
        for outcome in stream_parallel(
            simulate, chunks[done:], jobs=self.jobs, label=label, executor=self.executor
        ):
            if self.journal:
                self.journal.add(outcome)
            yield outcome

    @property
    def notes(self) -> list[str]:
        if self.journal is None:
            return []
        notes = []
        if self.journal.recalled:
            notes.append(
                f"Resumed an interrupted job, with {counted(self.journal.recalled, 'chunk')} already done."
            )
        if others := [path.name for path in self.journal.others()]:
            notes.append(
                f"The folder also holds unfinished work ({listing(others)}) with other inputs, arguments or "
                "version. It was not used; delete it if it is no longer wanted."
            )
        return notes


@contextmanager
def working(job: object, options: WorkOptions) -> Iterator[Work]:
    """`job` must hold everything that the outcomes depend on."""
    if unknown := [name for name in options if name not in WorkOptions.__annotations__]:
        raise TypeError(f"unexpected keyword argument '{unknown[0]}'")
    jobs, scheduler, folder = options.get("jobs"), options.get("scheduler"), options.get("checkpoint")
    worker_count(jobs)
    with ExitStack() as stack:
        if isinstance(scheduler, str):
            scheduler, threads = stack.enter_context(dask_executor(scheduler))
            jobs = jobs or min(threads, 4096)
        journal = (
            None if folder is None else stack.enter_context(closing(Journal(Path(folder), fingerprint(job))))
        )
        yield Work(jobs, scheduler, journal)


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class ResumableResult(Result):
    """A result whose journal is needed until it has been saved."""

    _journal: Journal | None = field(default=None)

    def save(self, folder: FilePath, *, report: bool = True) -> None:
        super().save(folder, report=report)
        if self._journal:
            self._journal.path.unlink(missing_ok=True)


def count_of(what: str, runs: int, times: int = 1) -> int:
    """Refuse a number of runs that is not whole, or that is beyond the limit when made `times` over."""
    require_range(what, runs, 1, MOST_RUNS // times)
    return whole(what, runs)


def _simulate(version: str, chunk: Chunk) -> Outcome:
    if version != escapekit.__version__:
        raise InputError(
            f"A worker has escapekit {escapekit.__version__}. Install {version} on every worker."
        )
    return chunk()
