"""`escapekit strategies …` and `escapekit demo`"""

from pathlib import Path
from typing import Annotated, Any, Literal

from cyclopts import App, Parameter

import escapekit as ek
from escapekit.cli.options import PRINT_ONLY, Flag, Jobs, Output, Seed, Words, named_numbers
from escapekit.cli.running import run_command
from escapekit.strategies.trial_options import AS_NAMED, TrialFlags

app = App(name="strategies", help="Which way do they flee, and by what rule?")

Trials = Annotated[
    Path, Parameter(help="A table with bearing_deg, turn_deg and, if known, threat_heading_deg.")
]
By = Annotated[
    Words,
    Parameter(help="A column whose groups are analysed besides the pooled data. Repeat to cross columns."),
]
Strategies = Annotated[
    Words,
    Parameter(
        help=(
            "A strategy's name, NAME+NAME for a mixture, or a Python file of your own. May repeat. Files "
            "alone add to the usual strategies."
        )
    ),
]
Resamples = Annotated[int, Parameter(help="Bootstrap resamples (0 for none).")]
Cluster = Annotated[
    str | None,
    Parameter(help="The column of units to resample whole (default: animal, if there is one; or none)."),
]
NoiseOn = Annotated[
    Literal["deviation", "heading"], Parameter(help="The cue that is perceived independently of the bearing.")
]
TieNoise = Annotated[
    Flag, Parameter(help="Fit one level for noises that cannot be told apart, as Jiao et al. did.")
]
Chi = Annotated[
    str,
    Parameter(
        help=(
            "The distance-optimal angle in degrees. 'fit' or 'speeds' adds a variant that estimates it or "
            "takes it from the speeds."
        )
    ),
]


def demo(*, seed: Seed = 0, jobs: Jobs = None, output: Output = PRINT_ONLY) -> None:
    """Simulate an experiment, and recover the strategy behind it."""
    run_command("demo", lambda: ek.demo(seed=seed, jobs=jobs), output)


@app.command(sort_key=0)
def describe(
    trials: Trials, /, *, by: By = (), reading: TrialFlags = AS_NAMED, output: Output = PRINT_ONLY
) -> None:
    """Summarise the escapes, and how the turn goes with each cue."""
    run_command("strategies describe", lambda: ek.describe_trials(reading.read(trials), by=by), output)


@app.command(sort_key=1)
def compare(
    trials: Trials,
    /,
    *,
    by: By = (),
    max_turn: Words = (),
    strategy: Strategies = (),
    chi: Chi = "60",
    contralateral: str = "90",
    lapse: Flag = False,
    toward: Flag = False,
    noise_on: NoiseOn = "deviation",
    tie_noise: TieNoise = False,
    resamples: Resamples = 200,
    cluster: Cluster = None,
    seed: Seed = 0,
    jobs: Jobs = None,
    reading: TrialFlags = AS_NAMED,
    output: Output = PRINT_ONLY,
) -> None:
    """Which strategy explains the escapes best, and how sure is that?

    Args:
        max_turn: The largest possible turn in degrees, or 'fit'. Adds a limited variant of each strategy. May
            repeat.
        contralateral: The size of the contralateral turn in degrees. 'fit' adds a variant that estimates it.
        lapse: Add variants in which a share of the escapes are random.
        toward: Add variants in which a share of the turns go to the threat's side.
    """
    run_command(
        "strategies compare",
        lambda: ek.compare_strategies(
            reading.read(trials),
            strategies=strategy or None,
            by=by,
            max_turn_deg=[_number_or_word(limit) for limit in max_turn],
            chi_deg=_number_or_word(chi),
            contralateral_deg=_number_or_word(contralateral),
            lapse=lapse,
            toward=toward,
            noise_on=noise_on,
            tie_noise=tie_noise,
            resamples=resamples,
            cluster=cluster,
            seed=seed,
            jobs=jobs,
        ),
        output,
    )


@app.command(sort_key=2)
def sweep(
    trials: Trials,
    /,
    *,
    by: By = (),
    max_turn: str | None = None,
    noise_on: NoiseOn = "deviation",
    tie_noise: TieNoise = False,
    resamples: Resamples = 200,
    cluster: Cluster = None,
    seed: Seed = 0,
    jobs: Jobs = None,
    reading: TrialFlags = AS_NAMED,
    output: Output = PRINT_ONLY,
) -> None:
    """Fit the distance-optimal strategy at every angle from 0° (parallel) to 90° (orthogonal).

    Args:
        max_turn: A turn limit for every fit, in degrees, or 'fit'.
    """
    run_command(
        "strategies sweep",
        lambda: ek.sweep_chi(
            reading.read(trials),
            by=by,
            max_turn_deg=None if max_turn is None else _number_or_word(max_turn),
            noise_on=noise_on,
            tie_noise=tie_noise,
            resamples=resamples,
            cluster=cluster,
            seed=seed,
            jobs=jobs,
        ),
        output,
    )


@app.command(sort_key=3)
def power(
    pilot: Path | None = None,
    /,
    *,
    strategy: Strategies = (),
    max_turn: float | None = None,
    chi: Chi = "60",
    assume: Words = (),
    bearings: tuple[float, float] | None = None,
    aim_spread: float | None = None,
    bearing_only: Flag = False,
    sizes: Annotated[tuple[int, ...], Parameter(consume_multiple=True)] = (10, 20, 40, 80, 160, 320, 640),
    replicates: int = 200,
    seed: Seed = 0,
    jobs: Jobs = None,
    reading: TrialFlags = AS_NAMED,
    output: Output = PRINT_ONLY,
) -> None:
    """How many trials identify a strategy, and which approaches tell the most?

    Args:
        pilot: A table of trials that gives the noise and the approaches. Without it they are assumed.
        max_turn: The simulated animals' turn limit, in degrees.
        assume: A true parameter, as in sigma_turn_rad=0.3 (usual noise: 0.4). May repeat.
        bearings: The smallest and largest bearing of the threats, on both sides (usually 0 180).
        aim_spread: How many degrees the threats aim off the prey (usually 45; 0 for a looming screen).
        bearing_only: The threat's heading will not be recorded.
        sizes: The numbers of trials to try.
        replicates: Simulated experiments for each strategy and size.
    """
    run_command(
        "strategies power",
        lambda: ek.plan_experiment(
            pilot and reading.read(pilot),
            strategies=strategy or None,
            max_turn_deg=max_turn,
            chi_deg=_number_or_word(chi),
            assume=named_numbers("--assume", assume),
            bearings_deg=bearings,
            aim_spread_deg=aim_spread,
            bearing_only=bearing_only,
            sizes=sizes,
            replicates=replicates,
            seed=seed,
            jobs=jobs,
        ),
        output,
    )


def _number_or_word(text: str) -> Any:
    """The function that is called knows which words it takes."""
    try:
        return float(text.removesuffix("°"))
    except ValueError:
        return text
