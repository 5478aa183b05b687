"""Reading trials, and narrowing them to what one analysis needs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from escapekit.core.errors import InputError, require_choice
from escapekit.reporting.result import Run
from escapekit.strategies.api.choosing import one_or_many
from escapekit.strategies.read.angles import TrajectorySense
from escapekit.strategies.read.columns import AngleUnit
from escapekit.strategies.read.reader import read_trial_table
from escapekit.strategies.read.trial_table import TrialTable
from escapekit.strategies.report.facts import Facts
from escapekit.strategies.trials import Group
from escapekit.tables.reader import TableSource

TrialSource = TrialTable | TableSource


def read_trials(
    source: TableSource,
    *,
    columns: Mapping[str, str] | None = None,
    angles: AngleUnit | None = None,
    clockwise: bool = False,
    folded: bool = False,
    signed_turns: bool = False,
    trajectory: TrajectorySense | None = None,
) -> TrialTable:
    """Read and check a table of escapes: `bearing_deg`, `turn_deg` and, if known, `threat_heading_deg`.

    Angles are measured from the prey's heading at onset, and are positive to its left. Radians, raw
    positions, hand-scored forms and the `.mat` file of Jiao et al. are read too. The analyses call this
    themselves when they are given a path or a DataFrame, so it is needed only for its options.

    Args:
        source: A CSV, TSV, text, Excel or `.mat` file, or a DataFrame.
        columns: Your names for the quantities, such as `{"bearing": "Phi"}`. A key may carry the unit, as in
            `{"threat_speed_cm_s": "V"}`.
        angles: The unit of angle columns whose names do not give one. 'deg' also confirms that a `_deg`
            column with only small values really holds degrees.
        clockwise: The table's angles are positive to the right, or its y axis points down.
        folded: The trials were mirrored to put every threat on one side.
        signed_turns: Confirms that turns which all have one sign really went the same way.
        trajectory: How `escape_trajectory_deg` is measured: 'signed' like the other angles, or 'away',
            growing as the prey turns away from the threat on either side.
    """
    require_choice("The unit of angles", angles or "deg", ("deg", "rad"))
    require_choice("The sense of the trajectory", trajectory or "away", ("signed", "away"))
    return read_trial_table(
        source,
        columns or {},
        angles=angles,
        clockwise=clockwise,
        folded=folded,
        signed_turns=signed_turns,
        trajectory=trajectory,
    )


def as_trial_table(source: TrialSource) -> TrialTable:
    return source if isinstance(source, TrialTable) else read_trials(source)


@dataclass(frozen=True)
class Study:
    """The trials, groups and clusters of one analysis."""

    table: TrialTable
    groups: Sequence[Group]
    by: Sequence[str]
    cluster: str | None
    notes: Sequence[str]

    @classmethod
    def of(
        cls,
        table: TrialTable,
        by: str | Sequence[str] | None,
        cluster: str | None,
        covariates: Sequence[str] = (),
    ) -> "Study":
        """`cluster` defaults to the column of animals, and 'none' turns that off."""
        by = [] if by is None else list(dict.fromkeys(map(str, one_or_many(by))))
        named = None if cluster == "none" and cluster not in table.cells else cluster
        table = table.needing([*by, named] if named else by, covariates)
        cluster = named if cluster else table.animal_column
        groups, notes = table.groups(by, cluster)
        return cls(table, groups, by, cluster, [*table.notes, *notes])

    def require_heading(self, what: str) -> None:
        if self.table.trials.threat_heading is None:
            raise InputError(
                f"{what} needs the threat's heading, and {self.table.cells.name} has no column "
                "'threat_heading_deg'."
            )

    @property
    def facts(self) -> Facts:
        pooled = self.groups[0]
        clustered = pooled.cluster_count < len(pooled.members)
        return Facts(
            len(self.table),
            self.table.turn_definition,
            self.by,
            self.cluster if clustered else None,
            pooled.cluster_count,
            self.table.trials.folded,
        )

    def run(self, arguments: Mapping[str, object], seed: int | None, files: Sequence[Path] = ()) -> Run:
        cells = self.table.cells
        own = {"trials": cells.name, **self.table.options, "by": self.by, "cluster": self.cluster}
        return Run(own | dict(arguments), seed, [*([cells.path] if cells.path else []), *files])
