"""The options of `vision`, and those of sight that `decisions compare` shares with it."""

from dataclasses import KW_ONLY, dataclass, fields, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from escapekit.core.options import Option, Threads
from escapekit.tracks.options import TrackOptions
from escapekit.vision.sensing import Body, Sensing

if TYPE_CHECKING:
    from escapekit.tracks.api.reading import TrackSource


@dataclass(frozen=True, kw_only=True)
class SightOptions(TrackOptions):
    """How tracked animals are taken to see each other. Each option replaces a field of `Sensing`."""

    heading = "Sight"

    sensing: Annotated[
        Sensing | None,
        Option("All the settings of sight at once, such as a fit's.", python_only=True, recorded=False),
    ] = None
    body_length_mm: Annotated[
        float | None, Option("Every body's length. Needed for tracks without a snout and tail.")
    ] = None
    body: Annotated[
        Body | None, Option("A strip from snout to tail (the default), or the same from every side.")
    ] = None
    height_ratio: Annotated[float | None, Option("A body's height over its length (default: 0.2).")] = None
    range_m: Annotated[float | None, Option("How far an animal sees (default: no limit).")] = None
    blind_deg: Annotated[float | None, Option("The width of a blind sector behind (default: 0).")] = None
    least_visible: Annotated[
        float | None,
        Option("The share of a neighbour's width that must show for it to be seen (default: 0)."),
    ] = None
    nearest_m: Annotated[float | None, Option("A nearer cylinder looks no larger (default: 0).")] = None
    smooth_s: Annotated[
        float | None,
        Option("The smoothing window in seconds (default: 0.183, or 11 frames if shorter).", flag="--smooth"),
    ] = None
    rate_hz: Annotated[
        float | None, Option("Frames per second to resample to.", flag="--rate", above=0, most=1e7)
    ] = None
    loom_threshold_deg_s: Annotated[
        float | None,
        Option("A published threshold of loom, to mark in the figures.", flag="--loom-threshold", above=0),
    ] = None

    def sensing_over(self, default: Sensing) -> Sensing:
        """`sensing`, or else `default`, with the single options that were given in place of its own."""
        given = {field.name: getattr(self, field.name, None) for field in fields(Sensing)}
        numbers = {name: value for name, value in given.items() if value not in (None, "fit")}
        return replace(self.sensing or default, **numbers)


@dataclass(frozen=True)
class VisionOptions(SightOptions, Threads):
    """The arguments of `reconstruct_vision`."""

    source: Annotated[
        "TrackSource",
        Option("Tracks or videos of groups: files, folders or one recording in memory.", cli=list[Path]),
    ]
    _: KW_ONLY
    pairs: Annotated[bool, Option("Also save pairs.parquet, with a row for every visible neighbour.")] = False
    centred: Annotated[
        bool,
        Option(
            "Smooth over later frames too, as the paper does. The stimuli are then less noisy, but an "
            "animal's own flight leaks into the frames before it, so do not fit decisions to them."
        ),
    ] = False
    size_threshold_deg: Annotated[
        float | None,
        Option("A published threshold of size, to mark in the figures.", flag="--size-threshold", above=0),
    ] = None
    focal: Annotated[
        str | None, Option("The animal whose view the report shows (default: the best tracked).")
    ] = None
    at_s: Annotated[
        float | None, Option("The time that it shows, in seconds (default: the middle).", flag="--at")
    ] = None
