"""The `tracks` commands."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import App, Parameter

import escapekit as ek
from escapekit.cli.options import PRINT_ONLY, Jobs, Output, run_command
from escapekit.tracks.track_options import AS_IN_THE_FILE, TrackFlags

app = App(name="tracks", help="From the files that trackers write to a table of escapes.")

Files = Annotated[list[Path], Parameter(help="Files of tracks, or folders of them.")]
Manifest = Annotated[
    Path | None, Parameter(help="Table of each clip's animal, conditions, stimulus, threat, rate and scale.")
]
OneRecording = Annotated[
    bool, Parameter(help="The files are one recording, with an animal in each.", show_default=False)
]


@Parameter(name="*", group="Threat")
@dataclass(frozen=True, kw_only=True)
class ThreatFlags:
    threat: Annotated[
        str | None, Parameter(help="The tracked threat: INDIVIDUAL, INDIVIDUAL:KEYPOINT or KEYPOINT.")
    ] = None
    threat_at: Annotated[
        tuple[float, float] | None,
        Parameter(help="X Y of a fixed threat, in the file's coordinates.", allow_leading_hyphen=True),
    ] = None
    threat_table: Annotated[
        Path | None, Parameter(help="Table of the threat's x and y by frame or time_s.")
    ] = None


@Parameter(name="*", group="Onsets")
@dataclass(frozen=True, kw_only=True)
class OnsetFlags:
    stimulus_s: Annotated[
        float | None, Parameter(name="--stimulus", help="Time of the stimulus, in seconds.")
    ] = None
    max_latency_s: Annotated[
        float | None, Parameter(name="--max-latency", help="Look only this many seconds after the stimulus.")
    ] = None
    min_speed_bl_s: Annotated[
        float | None,
        Parameter(help="Least speed of an escape in body lengths/s (default: 3, and outstanding)."),
    ] = None
    min_speed_m_s: Annotated[float | None, Parameter(help="The same in m/s, for centroids.")] = None
    min_turn_deg_s: Annotated[
        float | None, Parameter(help="Also count turns this sharp, in degrees/s, without a rise in speed.")
    ] = None
    every: Annotated[bool, Parameter(help="Keep every escape, not only the first.", show_default=False)] = (
        False
    )
    onsets: Annotated[
        Path | None, Parameter(help="Table or BORIS export of all onsets; none is detected.")
    ] = None
    behaviour: Annotated[
        str | None, Parameter(alias="--behavior", help="Which behaviour in --onsets is the escape.")
    ] = None
    corrections: Annotated[
        Path | None, Parameter(help="Copy of clips.csv with corrected onset_s, no_response or exclude.")
    ] = None


_NO_THREAT, _DETECTED = ThreatFlags(), OnsetFlags()


@app.command
def check(
    files: Files,
    /,
    *,
    manifest: Manifest = None,
    one_recording: OneRecording = False,
    tracks: TrackFlags = AS_IN_THE_FILE,
    jobs: Jobs = None,
    output: Output = PRINT_ONLY,
) -> None:
    """Count gaps, jumps and flips, and draw paths, speeds and headings."""
    run_command(
        "tracks check",
        lambda: ek.check_tracks(
            files, manifest=manifest, one_recording=one_recording, jobs=jobs, **tracks.keywords()
        ),
        output,
    )


@app.command
def escapes(
    files: Files,
    /,
    *,
    manifest: Manifest = None,
    turn: Annotated[
        Literal["stage1", "stage2", "travel"] | None,
        Parameter(
            help="Where turn_deg is measured (default: stage2; travel for centroids and sideways flight)."
        ),
    ] = None,
    by: Annotated[
        list[str] | None, Parameter(help="Condition in the manifest to summarise by. May repeat.")
    ] = None,
    duration: Annotated[
        float | None, Parameter(help="Measure the distance fled over this many seconds.")
    ] = None,
    smooth: Annotated[float, Parameter(help="Window for smoothing positions, in seconds.")] = 0.0,
    one_recording: OneRecording = False,
    threat: ThreatFlags = _NO_THREAT,
    onsets: OnsetFlags = _DETECTED,
    tracks: TrackFlags = AS_IN_THE_FILE,
    jobs: Jobs = None,
    output: Output = PRINT_ONLY,
) -> None:
    """Find each escape, and measure its latency, turn, bend, speed and stages."""
    run_command(
        "tracks escapes",
        lambda: ek.find_escapes(
            files,
            manifest=manifest,
            turn=turn,
            by=by or (),
            duration_s=duration,
            smooth_s=smooth,
            one_recording=one_recording,
            jobs=jobs,
            **asdict(threat),
            **asdict(onsets),
            **tracks.keywords(),
        ),
        output,
    )
