"""The constants of the simulated world, in physical units.

The defaults are those of the simulator that Fahimipour et al. (2023) published, because the gains of their
rule were tuned with it. Durations are rounded to whole steps where they are used.
"""

import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass

from escapekit.core.errors import InputError, require_range
from escapekit.decisions.models import MEMORY_S
from escapekit.vision.sensing import Sensing

MOST_STEPS = 1_000_000

PRESETS: Mapping[str, Mapping[str, float]] = {
    "simulator": {},
    "table-s3": {"forage_speed_m_s": 0.1, "flee_speed_m_s": 1.4, "flee_turn_rad": 0.25},
}
"""The published simulator's values, which its gains were tuned with, and those of the paper's Table S3."""

_SHARES = ("least_visible", "founder_share", "founder_spread", "pursuit_share")
_POSITIVE = (
    "step_s",
    "reference_step_s",
    "body_length_m",
    "body_height_m",
    "range_m",
    "nearest_m",
    "spacing_m",
)
_AT_LEAST_A_STEP = ("flight_s", "charge_s")
_SMALLEST = 1e-6
_LARGEST = 1e6


@dataclass(frozen=True, kw_only=True)
class Parameters:
    """Users set these by name. Each name ends in its unit."""

    step_s: float = 0.03
    """The time step."""
    reference_step_s: float = 0.03
    """The step to which turns, pursuit and the probabilities of contagion refer."""

    # Bodies and sight.
    body_length_m: float = 0.2
    """The diameter of the cylinder, which is the same from every side."""
    body_height_m: float = 0.04
    nearest_m: float = 0.05
    """A nearer body looks as it would at this distance, since bodies may overlap."""
    range_m: float = 2.5
    """How far agents see, all round. A body beyond it hides nothing."""
    least_visible: float = 0.1
    """A neighbour is unseen if less than this share of its width shows. It still hides others."""
    memory_s: float = MEMORY_S
    """How far back rescaling remembers."""

    # The start: founders anywhere near the middle, and the others in clumps round them.
    founder_share: float = 0.25
    """The share of agents that found a clump."""
    founder_spread: float = 0.8
    """Founders fill this central share, on each axis, of a square of side √(N / density)."""
    clump_m: float = 0.5
    """Each other agent starts within this of a random founder, on each axis."""
    spacing_m: float = 0.05
    """No two agents start closer."""

    # A round tank or a rectangular one. 0 is no wall.
    tank_diameter_m: float = 0.0
    tank_length_m: float = 0.0
    tank_width_m: float = 0.0

    # Movement. Turns are standard deviations per reference step.
    forage_speed_m_s: float = 0.4
    """The most. A forager's speed is uniform below it."""
    forage_turn_rad: float = 0.05
    flee_speed_m_s: float = 1.0
    """Of fleeing and of charging."""
    flee_turn_rad: float = 0.3
    avoidance_rad_per_deg: float = 1 / 180
    """The mean turn to the right, for each degree by which ΣS on the left exceeds that on the right."""
    flight_s: float = 0.69
    refractory_s: float = 0.69
    """How long after the end of a flight an agent cannot begin another."""

    # The course of a run.
    warm_up_s: float = 0.6
    """Nobody decides until then, so that memories can fill."""
    charge_s: float = 0.69
    """A charge lapses after this."""
    pursuit_share: float = 0.5
    """The share of its heading error that the aggressor removes in a reference step."""
    contact_m: float = 0.05
    """A charge is completed at this distance."""
    shortest_s: float = 0.69
    """With `longest_s`, the limits of a run, from the start of the charge."""
    quiet_s: float = 0.15
    """Between those limits, a run ends once nobody has fled for this long."""
    longest_s: float = 9.36

    def __post_init__(self) -> None:
        for name, value in asdict(self).items():
            low = _SMALLEST if name in _POSITIVE else 0
            require_range(f"The parameter {name}", value, low, 1 if name in _SHARES else _LARGEST)
            if name.endswith("_s") and not name.endswith("_m_s") and self.steps(value) > MOST_STEPS:
                raise InputError(f"{name} is over {MOST_STEPS:,} steps of {self.step_s:g} s. Shorten it.")
        for name in _AT_LEAST_A_STEP:
            if self.steps(getattr(self, name)) < 1:
                raise InputError(f"{name} must last at least one step of {self.step_s:g} s.")
        if bool(self.tank_length_m) != bool(self.tank_width_m) or (
            self.tank_diameter_m and self.tank_length_m
        ):
            raise InputError("A tank needs either tank_diameter_m, or both tank_length_m and tank_width_m.")

    @property
    def tank_m2(self) -> float:
        """The area inside the walls, or 0 if there are none."""
        return math.pi * self.tank_diameter_m**2 / 4 + self.tank_length_m * self.tank_width_m

    def steps(self, seconds: float) -> int:
        """The nearest whole number of steps."""
        return math.floor(seconds / self.step_s + 0.5)

    @property
    def pace(self) -> float:
        """The step over the reference step, to which turns and contagion's chances refer."""
        return self.step_s / self.reference_step_s

    def sensing(self, delay_s: float) -> Sensing:
        """The settings with which `vision` sees in tracks what the agents saw."""
        return Sensing(
            body="cylinder",
            body_length_mm=1000 * self.body_length_m,
            height_ratio=self.body_height_m / self.body_length_m,
            range_m=self.range_m,
            least_visible=self.least_visible,
            nearest_m=self.nearest_m,
            smooth_s=0.0,
            delay_s=delay_s,
        )
