"""`escapekit vision`, and the options that `decisions compare` shares with it."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

from cyclopts import Parameter

import escapekit as ek
from escapekit.cli.options import PRINT_ONLY, Jobs, Output, run_command
from escapekit.tracks.track_options import AS_IN_THE_FILE, TrackFlags


@Parameter(name="*", group="Sight")
@dataclass(frozen=True, kw_only=True)
class SightFlags:
    body_length_mm: Annotated[
        float | None, Parameter(help="Every body's length. Needed for tracks without a snout and tail.")
    ] = None
    body: Annotated[
        Literal["segment", "cylinder"] | None,
        Parameter(help="A strip from snout to tail (the default), or the same from every side."),
    ] = None
    height_ratio: Annotated[
        float | None, Parameter(help="A body's height over its length (default: 0.2).")
    ] = None
    range_m: Annotated[float | None, Parameter(help="How far an animal sees (default: no limit).")] = None
    blind_deg: Annotated[float | None, Parameter(help="Width of a blind sector behind (default: 0).")] = None
    least_visible: Annotated[
        float | None,
        Parameter(help="Share of a neighbour's width that must show for it to be seen (default: 0)."),
    ] = None
    nearest_m: Annotated[float | None, Parameter(help="A nearer cylinder looks no larger (default: 0).")] = (
        None
    )
    smooth_s: Annotated[
        float | None,
        Parameter(
            name="--smooth", help="Smoothing window in seconds (default: 0.183, or 11 frames if shorter)."
        ),
    ] = None
    rate_hz: Annotated[float | None, Parameter(name="--rate", help="Frames per second to resample to.")] = (
        None
    )

    def keywords(self) -> dict[str, Any]:
        return asdict(self)


USUAL_SIGHT = SightFlags()


def vision(
    files: list[Path],
    /,
    *,
    pairs: Annotated[bool, Parameter(show_default=False)] = False,
    focal: str | None = None,
    at: float | None = None,
    jobs: Jobs = None,
    sight: SightFlags = USUAL_SIGHT,
    tracks: TrackFlags = AS_IN_THE_FILE,
    output: Output = PRINT_ONLY,
) -> None:
    """What did each animal see? Its neighbours' size, loom and translation, with occlusion.

    Args:
        files: Tracks of groups, as files or folders.
        pairs: Also write pairs.parquet, with a row for every visible neighbour.
        focal: The animal whose view the report shows.
        at: The time that it shows, in seconds.
    """
    options = sight.keywords() | tracks.keywords()
    run_command(
        "vision",
        lambda: ek.reconstruct_vision(files, pairs=pairs, focal=focal, at_s=at, jobs=jobs, **options),
        output,
    )
