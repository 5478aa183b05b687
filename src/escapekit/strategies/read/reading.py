"""What each form of table is turned into."""

from collections.abc import Mapping
from dataclasses import dataclass

import pandas as pd

from escapekit.core.angles import wrap
from escapekit.core.arrays import Floats
from escapekit.strategies.trials import Trials


@dataclass
class Reading:
    """Angles in radians for every row, with NaN where a cell is blank."""

    bearing: Floats
    threat_heading: Floats | None
    turn: Floats
    turn_definition: str
    folded: bool = False
    distance: Floats | None = None

    def trials(self, folded: bool, measures: Mapping[str, Floats | None]) -> Trials:
        """A trial for every row, with those of the `measures` that the table has."""
        return Trials(
            wrap(self.bearing),
            None if self.threat_heading is None else wrap(self.threat_heading),
            wrap(self.turn),
            folded or self.folded,
            pd.DataFrame({name: values for name, values in measures.items() if values is not None}),
        )
