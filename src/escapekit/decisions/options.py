"""The options of `decisions compare`."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from escapekit.core.commands import Words, named_numbers, named_values, number_or_word
from escapekit.core.options import Option, Options, Resampling
from escapekit.vision.options import SightOptions

if TYPE_CHECKING:
    from escapekit.decisions.api.choosing import ModelChoice
    from escapekit.decisions.read.boris import Subjects
    from escapekit.tables.reader import TableSource
    from escapekit.tracks.api.reading import TrackSource


@dataclass(frozen=True, kw_only=True)
class BorisOptions(Options):
    """How to match a BORIS export with the tracks."""

    heading = "BORIS"

    behaviour: Annotated[str | None, Option("The behaviour that is the response.")] = None
    subjects: Annotated[
        "Subjects | None",
        Option(
            "What the tracks call each subject: a table of subject, individual and, if the identities differ "
            "between videos, file. In Python it may be a mapping.",
            cli=Path,
        ),
    ] = None
    offsets_s: Annotated[
        Mapping[str, float] | None,
        Option(
            "When each video starts on the observation's clock, as in `offsets_s={'clip2.mp4': 120.5}`.",
            flag="--offset",
            cli=Words,
            parse=named_numbers,
        ),
    ] = None


@dataclass(frozen=True, kw_only=True)
class SubjectFlags(Options):
    """The command line's way to give `subjects` without a table."""

    heading = "BORIS"

    subject: Annotated[
        Mapping[str, str] | None,
        Option(
            "What the tracks call a subject, as in 'Big fish=2'. May repeat.", cli=Words, parse=named_values
        ),
    ] = None


@dataclass(frozen=True, kw_only=True)
class DecisionOptions(SightOptions, BorisOptions, Resampling):
    """Everything that `compare_decisions` takes but its table."""

    tracks: Annotated[
        "TrackSource | Mapping[str, TrackSource] | None",
        Option(
            "Files or folders of tracks or videos, if the table does not lead to them. In Python also one "
            "recording, or a mapping from the table's file (or event) to anything that read_tracks reads.",
            cli=list[Path],
            several=True,
        ),
    ] = None
    models: Annotated[
        "ModelChoice | Sequence[ModelChoice] | None",
        Option(
            "Models by name, such as rr, and your own rules or Python files of them. Unless you name some, "
            "all built-in models that the data support are fitted.",
            flag="--model",
            cli=Words,
        ),
    ] = None
    likelihood: Annotated[
        Literal["hazard", "window-mean"],
        Option("Every frame at risk is a trial, or each animal is one, as in the paper."),
    ] = "hazard"
    delay_s: Annotated[
        float | Literal["fit"] | None,
        Option(
            "Seconds from a stimulus to its response (default: 0.03), or 'fit'.",
            flag="--delay",
            cli=str,
            parse=number_or_word,
        ),
    ] = None
    refine_s: Annotated[
        float | None,
        Option(
            "Seconds before each onset to search for the start of its burst (default: 0.4; 0 for never).",
            flag="--refine",
            least=0,
            most=60,
        ),
    ] = None
    flight_s: Annotated[
        float | None,
        Option(
            "For how many seconds after its onset an animal counts as fleeing (default: measured).",
            flag="--flight",
            above=0,
            most=600,
        ),
    ] = None
    aggressors: Annotated[
        str | Collection[str],
        Option(
            "Tracked individuals that are the threat: seen but not fitted.", flag="--aggressor", cli=Words
        ),
    ] = ()
    threat_at: Annotated[
        tuple[float, float] | None,
        Option(
            "The x and y of a fixed threat, as in the files of tracks. Columns threat_x and threat_y win."
        ),
    ] = None
    arena_m2: Annotated[
        float | None,
        Option("The arena's area, for the figures against density. It may be a column.", above=0),
    ] = None
    columns: Annotated[
        Mapping[str, str] | None,
        Option(
            "Your names for columns of the table or of the tracks, as in `columns={'loom': 'Loom'}`.",
            flag="--column",
            cli=Words,
            parse=named_values,
        ),
    ] = None
    folds: Annotated[int, Option("Folds of cross-validation by event (0 for none).", least=0, most=1000)] = 5


@dataclass(frozen=True)
class CompareDecisionsOptions(DecisionOptions):
    """The arguments of `compare_decisions`."""

    responses: Annotated[
        "TableSource",
        Option(
            "A table of event, individual, onset_s and file; the results of 'tracks escapes'; a BORIS "
            "export; or a table of stimuli with a column responded.",
            cli=Path,
        ),
    ]
