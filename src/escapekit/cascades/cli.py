"""`escapekit cascades …`"""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

from cyclopts import App, Parameter

import escapekit as ek
from escapekit.cli.options import PRINT_ONLY, Jobs, Output, Seed, named_values, run_command
from escapekit.core.errors import InputError, require_range

app = App(name="cascades", help="How does a false alarm spread in a group? Simulations of agents that see.")

Agents = Annotated[int, Parameter(help="The size of the group.")]
Densities = Annotated[
    list[float] | None, Parameter(help="Agents per square metre (default: 0.8). May repeat.")
]


@Parameter(name="*", group="Model")
@dataclass(frozen=True, kw_only=True)
class Model:
    rule: Annotated[
        list[str] | None,
        Parameter(
            help="rescaling, simple, fractional, a fit.json of 'decisions compare', or a Python file of your "
            "own rules. May repeat."
        ),
    ] = None
    family: Annotated[str | None, Parameter(help="Whose intercept a fit takes (default: the commonest).")] = (
        None
    )
    preset: Annotated[
        Literal["simulator", "table-s3"],
        Parameter(help="Move as in the published simulator, or as in the paper's Table S3."),
    ] = "simulator"
    parameters: Annotated[Path | None, Parameter(help="A TOML file of parameters.")] = None
    set: Annotated[
        list[str] | None, Parameter(help="One parameter, as range_m=3 or simple.q=0.01. May repeat.")
    ] = None
    seed: Seed = 0

    def keywords(self) -> dict[str, Any]:
        pairs = named_values("--set", self.set or []).items()
        layers = [*filter(None, [self.parameters]), {name: _number(name, value) for name, value in pairs}]
        rule = {"rule": self.rule} if self.rule else {}
        return {**rule, "family": self.family, "preset": self.preset, "parameters": layers, "seed": self.seed}


@Parameter(name="*", group="Work")
@dataclass(frozen=True, kw_only=True)
class Machines:
    jobs: Jobs = None
    scheduler: Annotated[
        str | None, Parameter(help="Run on the Dask scheduler at this address, as tcp://HOST:PORT.")
    ] = None


_AS_PUBLISHED, _THIS_MACHINE = Model(), Machines()


@app.command
def run(
    *,
    agents: Agents = 100,
    density: Densities = None,
    runs: int | None = None,
    kept: int | None = None,
    tracks: int = 0,
    model: Model = _AS_PUBLISHED,
    machines: Machines = _THIS_MACHINE,
    output: Output = PRINT_ONLY,
) -> None:
    """One agent charges another: how far does the alarm spread?

    The default rule is rescaling. With --out, an interrupted job goes on when it is run again.

    Args:
        runs: Attempts for each rule and density (default: 1000). With --kept, the most to make.
        kept: Go on until this many runs are kept: the charge was completed and the target fled.
        tracks: Save the first so many runs as tracks, with responses.csv for 'decisions compare'.
    """
    keywords = {**model.keywords(), **vars(machines), "checkpoint": output.out}
    run_command(
        "cascades run",
        lambda: ek.run_cascades(
            agents=agents, density=density or 0.8, runs=runs, kept=kept, tracks=tracks, **keywords
        ),
        output,
    )


@app.command
def alarms(
    *,
    rate: list[float] | None = None,
    duration: float = 2.0,
    agents: Agents = 100,
    density: Densities = None,
    runs: int = 500,
    model: Model = _AS_PUBLISHED,
    machines: Machines = _THIS_MACHINE,
    output: Output = PRINT_ONLY,
) -> None:
    """One agent's response against the false-alarm rate of its group.

    By default all three built-in rules are compared.

    Args:
        rate: False alarms per agent and second (default: 0, 0.01, 0.03, 0.1, 0.3, 1 and 3). May repeat.
        duration: The seconds for which the focal agent is watched.
        runs: Runs for each rule, density and rate.
    """
    keywords = {**model.keywords(), **vars(machines), "checkpoint": output.out}
    keywords |= {"rate_per_s": rate} if rate else {}
    run_command(
        "cascades alarms",
        lambda: ek.run_false_alarms(
            duration_s=duration, agents=agents, density=density or 0.8, runs=runs, **keywords
        ),
        output,
    )


@app.command
def calibrate(
    observed: Path,
    /,
    *,
    grid: list[str] | None = None,
    runs: int = 400,
    kept_only: bool = False,
    model: Model = _AS_PUBLISHED,
    machines: Machines = _THIS_MACHINE,
    output: Output = PRINT_ONLY,
) -> None:
    """Fit a rule's free parameters to observed response probabilities.

    Args:
        observed: A table with density_per_m2, agents, response_probability and, if known, events.
        grid: The values of one parameter, as gain=6:9:7 (seven from 6 to 9) or q=0.001,0.002,0.004. Give
            one or two (default: round the intercept and gain, or q).
        runs: Attempts for each observation at each point of the grid.
        kept_only: Average over kept runs, not over all attempts.
    """
    keywords = {**model.keywords(), **vars(machines), "checkpoint": output.out}
    axes = {name: _values(name, text) for name, text in named_values("--grid", grid or []).items()}
    run_command(
        "cascades calibrate",
        lambda: ek.calibrate_rule(observed, grid=axes, runs=runs, kept_only=kept_only, **keywords),
        output,
    )


@app.command
def movie(
    run: int | None = None,
    *,
    agents: Agents = 100,
    density: float = 0.8,
    model: Model = _AS_PUBLISHED,
    jobs: Jobs = None,
    output: Output = PRINT_ONLY,
) -> None:
    """Replay one run as a page, cascade.html, and save its tracks.

    Give the settings and seed that 'cascades run' had.

    Args:
        run: The run's number in runs.csv (default: the first that is kept).
        density: Agents per square metre.
    """
    run_command(
        "cascades movie",
        lambda: ek.replay_cascade(run, agents=agents, density=density, jobs=jobs, **model.keywords()),
        output,
    )
    print(
        "Add --out DIR to write the movie." if output.out is None else f"Play {output.out / 'cascade.html'}"
    )


def _number(name: str, text: str) -> float:
    try:
        return float(text.replace("−", "-"))
    except ValueError as error:
        raise InputError(f"The value of {name} must be a number, not '{text}'.") from error


def _values(name: str, text: str) -> list[float]:
    if text.count(":") != 2:
        return [_number(name, part) for part in text.split(",")]
    low, high, count = (_number(name, part) for part in text.split(":"))
    require_range(f"In {name}=LOW:HIGH:COUNT, the count", count, 2, 100_000)
    if count % 1:
        raise InputError(f"In {name}=LOW:HIGH:COUNT, the count must be a whole number, not {count:g}.")
    return [float(f"{low + (high - low) * index / (count - 1):.12g}") for index in range(int(count))]
