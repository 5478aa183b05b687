"""The options of `tracks escapes`."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from escapekit.core.commands import Words
from escapekit.core.errors import InputError, require_range
from escapekit.core.options import Option, Options
from escapekit.tracks.options import BatchOptions

if TYPE_CHECKING:
    from escapekit.tables.reader import TableSource


@dataclass(frozen=True, kw_only=True)
class ThreatOptions(Options):
    """Where the threat was."""

    heading = "Threat"

    threat: Annotated[
        str | None,
        Option(
            "The tracked threat: INDIVIDUAL, INDIVIDUAL:KEYPOINT, or keypoints with commas between. One "
            "named 'predator' or 'threat' is found without this."
        ),
    ] = None
    threat_at: Annotated[
        tuple[float, float] | None,
        Option("The x and y of a fixed threat, in the file's own coordinates."),
    ] = None
    threat_table: Annotated[
        "TableSource | None",
        Option("A table of the threat's x and y by frame or time_s, and by file if clips differ.", cli=Path),
    ] = None


@dataclass(frozen=True, kw_only=True)
class OnsetOptions(Options):
    """What counts as an escape."""

    heading = "Onsets"

    stimulus_s: Annotated[
        float | None,
        Option("The time of the stimulus in every clip, in seconds.", flag="--stimulus", least=0, most=1e9),
    ] = None
    max_latency_s: Annotated[
        float | None,
        Option("Look only this many seconds after the stimulus.", flag="--max-latency", above=0, most=1e9),
    ] = None
    min_speed_bl_s: Annotated[
        float | None,
        Option(
            "The lowest peak speed of an escape, in body lengths per second (default: 3, and well beyond the "
            "animal's ordinary movement).",
            above=0,
            most=1e9,
        ),
    ] = None
    min_speed_m_s: Annotated[
        float | None, Option("The same in metres per second, for centroids.", above=0, most=1e9)
    ] = None
    min_turn_deg_s: Annotated[
        float | None,
        Option("Also count a turn of over 30° at this many degrees a second.", above=0, most=1e9),
    ] = None
    every: Annotated[bool, Option("Keep every escape, not only the first after each stimulus.")] = False
    onsets: Annotated[
        "TableSource | None",
        Option("Every escape's onset, as a table or a BORIS export. Nothing is then detected.", cli=Path),
    ] = None
    behaviour: Annotated[
        str | None, Option("Which behaviour in `onsets` is the escape.", flag=("--behaviour", "--behavior"))
    ] = None
    corrections: Annotated[
        "TableSource | None",
        Option("A copy of clips.csv with a changed onset_s, or yes under no_response or exclude.", cli=Path),
    ] = None


@dataclass(frozen=True, kw_only=True)
class EscapeOptions(OnsetOptions, ThreatOptions, BatchOptions):
    """The arguments of `find_escapes`."""

    turn: Annotated[
        Literal["stage1", "stage2", "travel"] | None,
        Option(
            "What turn_deg is: the change of heading at the end of a stage, or the direction of travel "
            "(default: stage2, or travel for animals that show no stages or flee sideways)."
        ),
    ] = None
    by: Annotated[
        str | Sequence[str] | None,
        Option("Conditions in the manifest to summarise by. Several are crossed.", cli=Words),
    ] = ()
    duration_s: Annotated[
        float | None,
        Option(
            "Measure the distance fled and the peak speed over this many seconds, not to the escape's end.",
            flag="--duration",
            above=0,
            most=1e9,
        ),
    ] = None
    smooth_s: Annotated[
        float,
        Option(
            "A window for smoothing positions, in seconds. At 0, smoothing is only what the noise needs.",
            flag="--smooth",
            least=0,
            most=1e6,
        ),
    ] = 0.0

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.min_speed_bl_s and self.min_speed_m_s:
            raise InputError("Give `min_speed_bl_s` or `min_speed_m_s`, not both.")
        for coordinate in self.threat_at or ():
            require_range("A coordinate of `threat_at`", coordinate, -1e12, 1e12)
