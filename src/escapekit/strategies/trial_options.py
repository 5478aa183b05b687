"""The options that say how to read a table of trials."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from cyclopts import Parameter

import escapekit as ek
from escapekit.cli.options import Flag, Words, named_values

if TYPE_CHECKING:
    from escapekit import TrialTable


@Parameter(name="*", group="Reading the table")
@dataclass(frozen=True, kw_only=True)
class TrialFlags:
    """How to read the table.

    Attributes:
        column: Your name for a quantity, as in bearing=Phi or threat_speed_cm_s=V. May repeat.
        angles: The unit of angle columns whose names give none. 'deg' also confirms very small degrees.
        clockwise: The table's angles are positive to the right, or its y axis points down.
        folded: The trials were mirrored to put every threat on one side.
        signed_turns: Turns that all have one sign really went the same way.
        trajectory: Whether escape_trajectory_deg is signed, or grows as the prey turns away on either side.
    """

    column: Words = ()
    angles: Literal["deg", "rad"] | None = None
    clockwise: Flag = False
    folded: Flag = False
    signed_turns: Flag = False
    trajectory: Literal["signed", "away"] | None = None

    def read(self, path: Path) -> "TrialTable":
        return ek.read_trials(
            path,
            columns=named_values("--column", self.column),
            angles=self.angles,
            clockwise=self.clockwise,
            folded=self.folded,
            signed_turns=self.signed_turns,
            trajectory=self.trajectory,
        )


AS_NAMED = TrialFlags()
