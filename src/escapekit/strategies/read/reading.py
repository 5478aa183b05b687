"""What each form of table is turned into."""

from dataclasses import dataclass

from escapekit.core.arrays import Floats


@dataclass
class Reading:
    """Angles in radians for every row, with NaN where a cell is blank."""

    bearing: Floats
    threat_heading: Floats | None
    turn: Floats
    turn_definition: str
    folded: bool = False
    distance: Floats | None = None
