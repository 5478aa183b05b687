"""The options of every function and command that reads tracks."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Literal

from escapekit.core.options import Option, Options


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
