"""What every analysis returns: tables, a verdict, figures, and a way to save them."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

import escapekit
from escapekit.core.errors import require_choice
from escapekit.reporting.page import Listing, Page
from escapekit.tables.files import FilePath
from escapekit.tables.run_folder import Content, input_hashes, write_run

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Plots = Mapping[str, Callable[[], "Figure"]]


@dataclass(frozen=True)
class Run:
    """What `run.json` records, so that the run can be repeated."""

    arguments: Mapping[str, object]
    seed: int | None = None
    inputs: Sequence[Path] = ()
    hashes: Mapping[str, str] = field(init=False)
    resolved_inputs: Sequence[Path] = field(init=False)

    def __post_init__(self) -> None:
        # Taken now: by the time of saving, a notebook may have changed the file or its working folder.
        object.__setattr__(self, "hashes", input_hashes(self.inputs))
        object.__setattr__(self, "resolved_inputs", [path.resolve() for path in self.inputs])


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Result(ABC):
    """The outcome of an analysis. Subclasses add their tables as attributes."""

    command: ClassVar[str]

    run: Run
    verdict: str
    """The conclusion, in one sentence."""
    notes: Sequence[str] = ()
    """What else the reader must know: rows dropped, estimates on a bound, assumptions made."""

    @abstractmethod
    def summary(self) -> Listing:
        """The short table that the command prints."""

    @abstractmethod
    def _files(self) -> Mapping[str, Content]:
        """The tables and other data to save, by file name."""

    @abstractmethod
    def _plots(self) -> Plots:
        """How to draw each figure. Import `escapekit.figures` in here: matplotlib is slow to load."""

    @abstractmethod
    def _page(self) -> Page:
        """The report's text and layout."""

    @property
    def figures(self) -> list[str]:
        """The names that `plot` accepts."""
        return list(self._plots())

    def plot(self, name: str | None = None) -> "Figure":
        """One of the report's figures; by default, the first."""
        from escapekit.reporting.style import styled, to_svg

        plots = self._plots()
        name = name or next(iter(plots))
        require_choice("The figure", name, plots)
        with styled():
            figure = plots[name]()
        # A notebook shows a figure only after pyplot has been loaded, unless it can draw itself.
        vars(figure)["_repr_svg_"] = partial(to_svg, figure)
        return figure

    def save(self, folder: FilePath, *, report: bool = True) -> None:
        """Write the tables and `run.json`, and unless `report` is false the figures and `report.html`."""
        record = {
            "command": self.command,
            "version": escapekit.__version__,
            "arguments": self.run.arguments,
            "seed": self.run.seed,
            "input_sha256": self.run.hashes,
            "verdict": self.verdict,
            "notes": list(self.notes),
        }
        contents = {**self._files(), **(self._report_files() if report else {})}
        write_run(folder, contents, record, self.run.resolved_inputs)

    def _report_files(self) -> dict[str, str]:
        from escapekit.reporting.render import render_report
        from escapekit.reporting.style import to_svg

        svgs = {name: to_svg(self.plot(name)) for name in self.figures}
        footer = f"Made by escapekit {escapekit.__version__} ({self.command}). run.json records the run."
        html = render_report(self._page(), verdict=self.verdict, notes=self.notes, svgs=svgs, footer=footer)
        return {**{f"{name}.svg": svg for name, svg in svgs.items()}, "report.html": html}

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {self.verdict}>"

    def _repr_html_(self) -> str:
        from escapekit.reporting.render import render_summary

        return render_summary(self.summary(), verdict=self.verdict, notes=self.notes)
