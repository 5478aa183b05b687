"""The options of `strategies describe`, `compare`, `sweep` and `power`."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from escapekit.core.commands import Words, named_numbers, named_values, number_or_word
from escapekit.core.options import Option, Options, Resampling, Seeded, Workbooks
from escapekit.strategies.terms import NoiseOn

if TYPE_CHECKING:
    from escapekit.strategies.api.choosing import StrategyChoice
    from escapekit.strategies.api.reading import TrialSource
    from escapekit.tables.reader import TableSource

_TRIALS = Option("A table with bearing_deg, turn_deg and, if known, threat_heading_deg.", cli=Path)


@dataclass(frozen=True, kw_only=True)
class TrialOptions(Workbooks):
    """How to read a table of trials."""

    heading = "Reading the table"

    columns: Annotated[
        Mapping[str, str] | None,
        Option(
            "Your names for the quantities, as in `columns={'bearing': 'Phi'}`. A name may carry the "
            "unit, as threat_speed_cm_s does.",
            flag="--column",
            cli=Words,
            parse=named_values,
        ),
    ] = None
    angles: Annotated[
        Literal["deg", "rad"] | None,
        Option("The unit of angle columns whose names give none. 'deg' also confirms very small degrees."),
    ] = None
    clockwise: Annotated[
        bool, Option("The table's angles are positive to the right, or its y axis points down.")
    ] = False
    folded: Annotated[bool, Option("The trials were mirrored to put every threat on one side.")] = False
    signed_turns: Annotated[bool, Option("Turns that all have one sign really went the same way.")] = False
    trajectory: Annotated[
        Literal["signed", "away"] | None,
        Option("Whether escape_trajectory_deg is signed, or grows as the prey turns away on either side."),
    ] = None


@dataclass(frozen=True)
class ReadTrialsOptions(TrialOptions):
    """The arguments of `read_trials`."""

    source: Annotated["TableSource", Option("A CSV, TSV, text, Excel or .mat file, or a DataFrame.")]


@dataclass(frozen=True, kw_only=True)
class Grouping(TrialOptions):
    """Which trials belong together."""

    by: Annotated[
        str | Sequence[str] | None,
        Option("Columns whose groups are analysed besides the pooled data. Several are crossed.", cli=Words),
    ] = None
    cluster: Annotated[
        str | None,
        Option(
            "The column that says which trials are not independent (default: the column of animals, if there "
            "is one). 'none' takes all trials as independent."
        ),
    ] = None


@dataclass(frozen=True, kw_only=True)
class NoiseOptions(Options):
    """How sensory noise is modelled."""

    noise_on: Annotated[NoiseOn, Option("The cue that is perceived independently of the bearing.")] = (
        "deviation"
    )
    tie_noise: Annotated[
        bool, Option("Fit one level for noises that the data cannot separate, as Jiao et al. did.")
    ] = False


@dataclass(frozen=True, kw_only=True)
class StrategyOptions(Options):
    """Which strategies take part."""

    strategies: Annotated[
        "StrategyChoice | Sequence[StrategyChoice] | None",
        Option(
            "Strategies by name, NAME+NAME for a mixture, or your own as functions or Python files. Files "
            "alone add to the usual strategies.",
            flag="--strategy",
            cli=Words,
        ),
    ] = None
    chi_deg: Annotated[
        float | Literal["fit", "speeds"],
        Option(
            "The distance-optimal angle χ in degrees. 'fit' adds a variant that estimates it, and 'speeds' "
            "one that takes it from each trial's speeds.",
            flag="--chi",
            cli=str,
            parse=number_or_word,
            least=0,
            most=90,
        ),
    ] = 60.0


@dataclass(frozen=True)
class DescribeOptions(Grouping):
    """The options of `strategies describe`."""

    trials: Annotated["TrialSource", _TRIALS]


@dataclass(frozen=True)
class CompareOptions(StrategyOptions, NoiseOptions, Grouping, Resampling):
    """The options of `strategies compare`."""

    trials: Annotated["TrialSource", _TRIALS]
    _: KW_ONLY
    max_turn_deg: Annotated[
        float | Literal["fit", "none"] | Sequence[float | Literal["fit", "none"]] | None,
        Option(
            "By default the body is fitted: a turn limit, its shape and a wrong-side share. A limit in "
            "degrees, or 'fit', gives the paper's comparison of each strategy with and without it; several "
            "may be given. 'none' compares without limits.",
            flag="--max-turn",
            cli=Words,
            parse=lambda words: [number_or_word(word) for word in words],
        ),
    ] = None
    min_turn: Annotated[bool, Option("Also fit a smallest turn, for animals that never turn a little.")] = (
        False
    )
    untargeted: Annotated[
        bool, Option("Also fit a share of escapes that are not aimed, and go roughly forward.")
    ] = False
    vary: Annotated[
        Mapping[str, str] | None,
        Option(
            "Let a parameter depend on a column, or on the cue bearing, threat_heading or deviation, as in "
            "`vary={'max_turn_deg': 'genotype'}`.",
            cli=Words,
            parse=named_values,
        ),
    ] = None
    contralateral_deg: Annotated[
        float | Literal["fit"] | None,
        Option(
            "The size of the contralateral turn in degrees. It is fitted by default, and is 90 with "
            "`max_turn_deg`; there 'fit' adds a variant that estimates it.",
            flag="--contralateral",
            cli=str,
            parse=number_or_word,
            least=0,
            most=180,
        ),
    ] = None
    lapse: Annotated[bool, Option("Add variants in which a share of the escapes are random.")] = False
    toward: Annotated[bool, Option("Add variants in which a share of the turns go to the threat's side.")] = (
        False
    )


@dataclass(frozen=True)
class SweepOptions(NoiseOptions, Grouping, Resampling):
    """The options of `strategies sweep`."""

    trials: Annotated["TrialSource", _TRIALS]
    _: KW_ONLY
    max_turn_deg: Annotated[
        float | Literal["fit", "none"] | None,
        Option(
            "A turn limit for every fit, in degrees, or 'fit'.",
            flag="--max-turn",
            cli=str,
            parse=number_or_word,
        ),
    ] = None


@dataclass(frozen=True)
class PowerOptions(StrategyOptions, TrialOptions, Seeded):
    """The options of `strategies power`."""

    pilot: Annotated[
        "TrialSource | None",
        Option(
            "A table of trials that gives the noise and the approaches. Without it they are assumed.",
            cli=Path,
        ),
    ] = None
    _: KW_ONLY
    max_turn_deg: Annotated[
        float | None,
        Option(
            "The simulated animals' turn limit in degrees (default: the zebrafish's; 180 for none).",
            flag="--max-turn",
        ),
    ] = None
    assume: Annotated[
        Mapping[str, float] | None,
        Option(
            "True parameters, by their names in fits.csv, as in `assume={'sigma_turn_rad': 0.3}`.",
            cli=Words,
            parse=named_numbers,
        ),
    ] = None
    bearings_deg: Annotated[
        tuple[float, float] | None,
        Option(
            "The smallest and largest bearing of the threats, on both sides (default: 0 and 180). This or "
            "`aim_spread_deg` replaces the pilot's approaches.",
            flag="--bearings",
        ),
    ] = None
    aim_spread_deg: Annotated[
        float | None,
        Option(
            "How many degrees the threats aim off the prey (default: 45; 0 for a looming screen).",
            flag="--aim-spread",
        ),
    ] = None
    bearing_only: Annotated[bool, Option("The threat's heading will not be recorded.")] = False
    sizes: Annotated[
        Sequence[int], Option("The numbers of trials to try.", cli=tuple[int, ...], several=True)
    ] = (10, 20, 40, 80, 160, 320, 640)
    replicates: Annotated[int, Option("Simulated experiments for each strategy and size.", least=10)] = 100
