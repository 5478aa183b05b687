"""`escapekit cstart …`"""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import App, Parameter

import escapekit as ek
from escapekit.cli.options import PRINT_ONLY, Output, run_command
from escapekit.tracks.track_options import AS_IN_THE_FILE, TrackFlags

app = App(name="cstart", help="How far can the body turn? The mechanics of a C-start.")

_DENSITY_HELP = "The body's density over the water's: 0 is massless, 1 neutrally buoyant."
DensityRatio = Annotated[float, Parameter(help=_DENSITY_HELP)]


@Parameter(name="*", group="Body")
@dataclass(frozen=True, kw_only=True)
class Proportions:
    size: Annotated[
        tuple[float, float, float] | None,
        Parameter(help="The body's length, width and depth, in any one unit."),
    ] = None
    semi_axes: Annotated[
        tuple[float, float, float] | None,
        Parameter(help="Or the semi-axes of one of its three links: along, across, deep (default: 1 0.2 1)."),
    ] = None


_PAPERS_FISH = Proportions()


@app.command
def limit(
    measured: Path | None = None,
    *,
    density_ratio: Annotated[
        list[float] | None,
        Parameter(help=f"{_DENSITY_HELP} One or more (default: 0 1).", consume_multiple=True),
    ] = None,
    max_bend: float = 120.0,
    body: Proportions = _PAPERS_FISH,
    output: Output = PRINT_ONLY,
) -> None:
    """The largest turn that each bend allows.

    Args:
        measured: C-starts to overlay: a table with turn_deg, and max_bend_deg or head_to_tail_deg.
        max_bend: Your species' largest bend in degrees: half of the angle between head and tail.
    """
    run_command(
        "cstart limit",
        lambda: ek.turn_limit(
            measured, density_ratio=density_ratio or (0, 1), max_bend_deg=max_bend, **vars(body)
        ),
        output,
    )


@app.command
def gait(
    name: str,
    *,
    density_ratio: DensityRatio = 0.0,
    amplitude: float = 60.0,
    cycles: float | None = None,
    duration: float | None = None,
    side: Literal["left", "right"] = "left",
    body: Proportions = _PAPERS_FISH,
    output: Output = PRINT_ONLY,
) -> None:
    """Rotation and displacement under a model gait.

    Args:
        name: turn, swim or turn-then-swim.
        amplitude: The radius of the gait's circle in shape space, in degrees.
        cycles: How often it repeats (default: 1 turn, 3 swimming cycles, or 2 after the turn).
        duration: Seconds that it all takes (default: 1 a period). No angle or distance depends on it.
        side: The side of the first bend.
    """
    run_command(
        "cstart gait",
        lambda: ek.simulate_gait(
            name,
            density_ratio=density_ratio,
            amplitude_deg=amplitude,
            cycles=cycles,
            duration_s=duration,
            side=side,
            **vars(body),
        ),
        output,
    )


@app.command
def predict(
    shapes: Path,
    *,
    density_ratio: DensityRatio = 0.0,
    smoothing: Literal["spline", "fourier", "none"] = "spline",
    start: float | None = None,
    end: float | None = None,
    individual: str | None = None,
    body: Proportions = _PAPERS_FISH,
    tracks: TrackFlags = AS_IN_THE_FILE,
    output: Output = PRINT_ONLY,
) -> None:
    """Predict the rotation from a recorded bend, and compare it with the measured one.

    Args:
        shapes: A table with time_s, head_bend_deg, tail_bend_deg and optionally rotation_deg; or with time_s
            and section1_deg (head) to section4_deg. With --fps or --midline it is a tracker's file.
        smoothing: A spline suits any length; fourier is the third-order series of Jiao et al.
        start: Use the recording from this time, in seconds.
        end: Use the recording up to this time, in seconds.
        individual: Which animal of a tracker's file, if there are several.
    """
    run_command(
        "cstart predict",
        lambda: ek.predict_rotation(
            shapes,
            density_ratio=density_ratio,
            smoothing=smoothing,
            start_s=start,
            end_s=end,
            individual=individual,
            **vars(body),
            **tracks.keywords(),
        ),
        output,
    )
