"""`escapekit decisions …`"""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import App, Parameter

import escapekit as ek
from escapekit.cli.options import PRINT_ONLY, Jobs, Output, Seed, named_values, run_command
from escapekit.core.errors import InputError
from escapekit.tracks.track_options import AS_IN_THE_FILE, TrackFlags
from escapekit.vision.cli import USUAL_SIGHT, SightFlags

app = App(name="decisions", help="What made them flee? Rules that turn sight into a response.")

Words = Annotated[tuple[str, ...], Parameter(show_default=False)]
_BORIS = Parameter(group="BORIS")


@app.command
def compare(
    responses: Path,
    /,
    *,
    track_files: Annotated[list[Path] | None, Parameter(name="--tracks", consume_multiple=True)] = None,
    likelihood: Literal["hazard", "window-mean"] = "hazard",
    delay: float | None = None,
    refine: float | None = None,
    model: Words = (),
    aggressor: Words = (),
    arena_m2: Annotated[float | None, Parameter(name="--arena-m2")] = None,
    column: Words = (),
    folds: int = 5,
    resamples: int = 200,
    seed: Seed = 0,
    jobs: Jobs = None,
    behaviour: Annotated[str | None, _BORIS] = None,
    subject: Annotated[Words, _BORIS] = (),
    subjects: Annotated[Path | None, _BORIS] = None,
    offset: Annotated[Words, _BORIS] = (),
    sight: SightFlags = USUAL_SIGHT,
    tracks: TrackFlags = AS_IN_THE_FILE,
    output: Output = PRINT_ONLY,
) -> None:
    """Which rule best explains who fled, and when?

    Args:
        responses: A table of event, individual, onset_s and file; escapes.csv; a BORIS export; or stimuli.
        track_files: Files or folders of tracks, if the table does not lead to them.
        likelihood: Every frame at risk is a trial, or each animal is one, as in the paper.
        delay: Seconds from a stimulus to its response (default: 0.03).
        refine: Seconds before each onset to search for the start of its burst (default: 0.4; 0 for never).
        model: A model's code, or a Python file of your own rules, which join all the others. May repeat.
        aggressor: A tracked individual that is seen but not fitted. May repeat.
        arena_m2: The arena's area, for the figures against density.
        column: Your name for a column, as in loom=Loom. May repeat.
        folds: Folds of cross-validation by event (0 for none).
        resamples: Bootstrap resamples of events (0 for none).
        behaviour: The behaviour that is the response.
        subject: What the tracks call a subject, as in 'Big fish=2'. May repeat.
        subjects: The same as a table of subject, individual and, optionally, file.
        offset: When a video starts on the observation's clock, as in clip2.mp4=120.5. May repeat.
    """
    if subject and subjects:
        raise InputError("Give either --subject or --subjects, not both.")
    columns, offsets = named_values("--column", column), _seconds(offset)
    run_command(
        "decisions compare",
        lambda: ek.compare_decisions(
            responses,
            tracks=track_files,
            models=model or None,
            likelihood=likelihood,
            delay_s=delay,
            refine_s=refine,
            aggressors=aggressor,
            arena_m2=arena_m2,
            columns=columns,
            behaviour=behaviour,
            subjects=subjects or named_values("--subject", subject),
            offsets_s=offsets,
            folds=folds,
            resamples=resamples,
            seed=seed,
            jobs=jobs,
            **sight.keywords(),
            **tracks.keywords(),
        ),
        output,
    )


def _seconds(offsets: Sequence[str]) -> dict[str, float]:
    named = named_values("--offset", offsets)
    try:
        return {video: float(seconds) for video, seconds in named.items()}
    except ValueError as error:
        raise InputError(f"--offset takes seconds, as in clip2.mp4=120.5 ({error}).") from error
