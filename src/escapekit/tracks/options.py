"""The options of every function and command that reads tracks."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from escapekit.core.options import Option, Options, Threads

if TYPE_CHECKING:
    from escapekit.tables.reader import TableSource
    from escapekit.tracks.api.clips import Clips
    from escapekit.tracks.api.reading import TrackSource


@dataclass(frozen=True, kw_only=True)
class CameraOptions(Options):
    """What a file of tracks may not state."""

    heading = "Tracks"

    fps: Annotated[float | None, Option("Frames per second. It overrides the file's.")] = None
    px_per_mm: Annotated[
        float | None,
        Option("Pixels per mm. It overrides the file's scale. Without either, units are pixels."),
    ] = None
    y: Annotated[
        Literal["up", "down"] | None,
        Option(
            "Which way the file's y points on the screen (default: down, unless the file says otherwise)."
        ),
    ] = None
    view: Annotated[Literal["above", "below"] | None, Option("Where the camera is (default: above).")] = None


@dataclass(frozen=True, kw_only=True)
class TrackOptions(CameraOptions):
    """How to read and clean tracks. Keypoints that are not named are found from their names and layout."""

    heading = "Tracks"

    head: Annotated[str | None, Option("The keypoint that the heading points to.")] = None
    tail: Annotated[str | None, Option("The keypoint that the heading points from.")] = None
    midline: Annotated[
        Sequence[str] | str | None, Option("The keypoints from snout to tail, with commas between.", cli=str)
    ] = None
    centre: Annotated[str | None, Option("The keypoint whose path is the animal's.")] = None
    min_confidence: Annotated[
        float | None, Option("The lowest score of a point that is kept (default: 0.6; 0.2 for SLEAP).")
    ] = None
    max_gap_s: Annotated[
        float | None,
        Option(
            "The longest gap to bridge, in seconds (default: 5 frames or 0.1 s, whichever is less).",
            flag="--max-gap",
        ),
    ] = None


@dataclass(frozen=True)
class BatchOptions(TrackOptions, Threads):
    """A batch of clips."""

    tracks: Annotated[
        "TrackSource | Clips",
        Option(
            "Files of tracks, or folders of them. In Python also what `read_clips` or `read_tracks` takes or "
            "gives.",
            cli=list[Path],
        ),
    ]
    _: KW_ONLY
    manifest: Annotated[
        "TableSource | None",
        Option(
            "A table with a row for each file, of its animal, conditions, stimulus, threat, frame rate and "
            "scale. Its cells override the other options.",
            cli=Path,
        ),
    ] = None
    one_recording: Annotated[
        bool, Option("The files are one recording, with an animal in each, whatever their names.")
    ] = False
