"""The options of `cstart limit`, `gait` and `predict`."""

from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from escapekit.core.errors import InputError
from escapekit.core.options import Option, Options, Workbooks
from escapekit.tracks.options import TrackOptions

if TYPE_CHECKING:
    from escapekit.tables.reader import TableSource
    from escapekit.tracks.api.reading import TrackSource

MOST_SAMPLES = 2_000_000
"""Of one motion, simulated or recorded."""

_DENSITY = "The body's density over the water's: 0 is massless, and 1 neutrally buoyant."


@dataclass(frozen=True, kw_only=True)
class Proportions(Options):
    """The shape of the model's body."""

    heading = "Body"

    size: Annotated[
        Sequence[float] | None,
        Option("The body's length, width and depth, in any one unit.", cli=tuple[float, float, float]),
    ] = None
    semi_axes: Annotated[
        Sequence[float] | None,
        Option(
            "Instead of `size`, the semi-axes of one of the three links: along the body, across it and in "
            "depth (default: 1, 0.2 and 1).",
            cli=tuple[float, float, float],
        ),
    ] = None


@dataclass(frozen=True, kw_only=True)
class BodyOptions(Proportions):
    """A body of one density."""

    heading = "Body"

    density_ratio: Annotated[float, Option(_DENSITY)] = 0.0


@dataclass(frozen=True)
class LimitOptions(Proportions, Workbooks):
    """The options of `cstart limit`."""

    measured: Annotated[
        "TableSource | None",
        Option(
            "C-starts to compare with the model: a table with turn_deg, and either max_bend_deg or "
            "head_to_tail_deg, which is twice as large.",
            cli=Path,
        ),
    ] = None
    _: KW_ONLY
    density_ratio: Annotated[
        float | Sequence[float], Option(f"{_DENSITY} One or more.", cli=tuple[float, ...], several=True)
    ] = (0.0, 1.0)
    max_bend_deg: Annotated[
        float,
        Option(
            "Your species' largest bend in degrees: half of the angle between head and tail. The limit is "
            "stated at this bend. At 120°, head meets tail.",
            flag="--max-bend",
            above=0,
            most=180,
        ),
    ] = 120.0


@dataclass(frozen=True)
class GaitOptions(BodyOptions):
    """The options of `cstart gait`."""

    gait: Annotated[
        str | Callable[[float], Sequence[float]],
        Option(
            "'turn', 'swim' or 'turn-then-swim'. In Python, also a continuous function from one time in "
            "seconds to the bends of head and tail in degrees. Both are positive in a C to the left.",
            cli=str,
        ),
    ] = "turn"
    _: KW_ONLY
    amplitude_deg: Annotated[
        float | None,
        Option(
            "The radius of a named gait's circle in shape space, in degrees (default: 60).",
            flag="--amplitude",
            above=0,
            most=180,
        ),
    ] = None
    cycles: Annotated[
        float | None,
        Option(
            "How often a named gait repeats (default: 1 turn, 3 swimming cycles, or 2 after the turn).",
            above=0,
            most=10_000,
        ),
    ] = None
    duration_s: Annotated[
        float | None,
        Option(
            "The time simulated, in seconds (default: 1 for each cycle, or 1 for a function). A named gait "
            "is stretched to fill it, which changes no angle or distance.",
            flag="--duration",
            above=0,
        ),
    ] = None
    side: Annotated[Literal["left", "right"], Option("'right' mirrors the gait.")] = "left"
    samples: Annotated[
        int | None,
        Option("The rows of motion.csv. Accuracy does not depend on them.", least=2, most=MOST_SAMPLES),
    ] = None


@dataclass(frozen=True)
class PredictOptions(BodyOptions, TrackOptions):
    """The options of `cstart predict`."""

    shapes: Annotated[
        "TrackSource",
        Option(
            "A table with time_s, head_bend_deg, tail_bend_deg and, if measured, rotation_deg; or with "
            "time_s and section1_deg (head) to section4_deg. Or a video, or tracks with a midline of four "
            "or more keypoints.",
            cli=Path,
        ),
    ]
    _: KW_ONLY
    smoothing: Annotated[
        Literal["spline", "fourier", "none"],
        Option(
            "'spline' suits any length; 'fourier' is the third-order series of Jiao et al., for a single "
            "C-start; 'none' passes through every sample."
        ),
    ] = "spline"
    start_s: Annotated[
        float | None,
        Option(
            "Use the recording from this time, in seconds. Without this or `end_s`, a table is used whole, "
            "and tracks are cut to their first C-start.",
            flag="--start",
        ),
    ] = None
    end_s: Annotated[
        float | None,
        Option("Use the recording up to this time, in seconds.", flag="--end"),
    ] = None
    stimulus_s: Annotated[
        float | None,
        Option("In tracks, use the first C-start after this time, in seconds.", flag="--stimulus", least=0),
    ] = None
    individual: Annotated[str | None, Option("Which animal of the tracks, if there are several.")] = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.stimulus_s is not None and (self.start_s is not None or self.end_s is not None):
            raise InputError("Give `stimulus_s` to find a C-start, or `start_s` and `end_s`, not both.")
        if self.start_s is not None and self.end_s is not None and self.start_s >= self.end_s:
            raise InputError(f"`start_s`, {self.start_s:g} s, must come before `end_s`, {self.end_s:g} s.")

    @property
    def names_tracks(self) -> bool:
        """Whether an option was given that usually goes with a tracker's file."""
        defaults = TrackOptions(sheet=self.sheet)
        return self.individual is not None or TrackOptions(**self.keywords(TrackOptions)) != defaults
