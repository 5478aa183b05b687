"""The options of every command that reads tracks."""

from dataclasses import asdict, dataclass
from typing import Annotated, Any, Literal

from cyclopts import Parameter


@Parameter(name="*", group="Tracks")
@dataclass(frozen=True, kw_only=True)
class TrackFlags:
    fps: Annotated[float | None, Parameter(help="Frames per second. Overrides the file's.")] = None
    px_per_mm: Annotated[float | None, Parameter(help="Pixels per mm. Overrides the file's scale.")] = None
    y: Annotated[
        Literal["up", "down"] | None,
        Parameter(name="--y", help="Which way the file's y points (default: down, as in images)."),
    ] = None
    view: Annotated[
        Literal["above", "below"] | None, Parameter(help="Where the camera is (default: above).")
    ] = None
    head: Annotated[str | None, Parameter(help="Keypoint that the heading points to.")] = None
    tail: Annotated[str | None, Parameter(help="Keypoint that the heading points from.")] = None
    midline: Annotated[str | None, Parameter(help="Keypoints from snout to tail, with commas between.")] = (
        None
    )
    centre: Annotated[str | None, Parameter(help="Keypoint whose path is the animal's.")] = None
    min_confidence: Annotated[
        float | None, Parameter(help="Least score of a point that is kept (default: 0.6; SLEAP 0.2).")
    ] = None
    max_gap_s: Annotated[
        float | None,
        Parameter(name="--max-gap", help="Longest gap to bridge, in seconds (default: 5 frames or 0.1 s)."),
    ] = None

    def keywords(self) -> dict[str, Any]:
        """The same options for the public functions."""
        return asdict(self)


AS_IN_THE_FILE = TrackFlags()
