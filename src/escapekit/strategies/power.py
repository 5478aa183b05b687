"""How many trials identify a strategy? Simulate experiments under each, and run the comparison on them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from escapekit.core.angles import wrap
from escapekit.core.arrays import Floats, Ints
from escapekit.core.parallel import map_parallel, random_stream
from escapekit.inference.ranking import aic
from escapekit.strategies.model import Model
from escapekit.strategies.search.likelihood import ROUGH, Samples
from escapekit.strategies.search.search import fit_separately
from escapekit.strategies.strategy import SIGMA_TURN
from escapekit.strategies.trials import Trials

Approaches = Callable[[int, np.random.Generator], Trials]

TARGET = 0.8
_GUIDE_TRIALS = 600
# No refit makes up this much AIC from the parameters that fit the true law best.
_OUT_OF_REACH = 30.0
_MAP_BEARINGS_DEG, _MAP_DEVIATIONS_DEG = np.arange(0, 181, 15), np.arange(-60, 61, 15)
_MAP_COVARIATES = 8
_NEGLIGIBLE_DENSITY = 1e-10


@dataclass(frozen=True, eq=False)
class Truth:
    model: Model
    values: Floats

    def simulate(self, approaches: Trials, rng: np.random.Generator) -> Trials:
        return approaches.with_turns(self.model.draw(approaches, self.values, rng))


def choices(
    truths: Sequence[Truth],
    approaches: Approaches,
    sizes: Sequence[int],
    replicates: int,
    seed: int,
    jobs: int | None,
) -> Ints:
    """Which model has the lowest AIC in each simulated experiment: (truth, size, replicate)."""

    def study(truth: Truth) -> Ints:
        rng = random_stream(seed, "power", truth.model.label)
        guide = truth.simulate(approaches(_GUIDE_TRIALS, rng), rng)
        guesses = [best_values(rival, guide) for rival in truths]
        return np.stack(
            [
                _choose(truths, guesses, truth.simulate(approaches(size * replicates, rng), rng), size)
                for size in sizes
            ]
        )

    return np.stack(map_parallel(study, truths, jobs=jobs, label="Simulating experiments"))


def best_values(rival: Truth, trials: Trials) -> Floats:
    """The rival's parameters that mimic these trials best."""
    space = rival.model.space
    guesses = (
        np.vstack([rival.values, space.values(space.scatter(20 * len(space)))])
        if len(space)
        else rival.values[None]
    )
    best: Floats = fit_separately(
        rival.model.likelihood(trials), Samples.consecutive(1, len(trials)), guesses, starts=3
    ).values[0]
    return best


def _choose(rivals: Sequence[Truth], guesses: Sequence[Floats], trials: Trials, size: int) -> Ints:
    samples = Samples.consecutive(len(trials) // size, size)
    everyone, likelihoods = np.arange(len(samples)), [rival.model.likelihood(trials) for rival in rivals]
    scores = np.stack(
        [
            aic(
                size
                * samples.costs(
                    likelihood,
                    everyone,
                    np.tile(likelihood.space.coordinates(guess), (len(samples), 1)),
                    ROUGH,
                ),
                len(guess),
            )
            for likelihood, guess in zip(likelihoods, guesses, strict=True)
        ]
    )
    in_reach = scores < scores.min(axis=0) + _OUT_OF_REACH
    for row, (likelihood, guess) in enumerate(zip(likelihoods, guesses, strict=True)):
        contested = in_reach[row] & (in_reach.sum(axis=0) > 1)
        if contested.any() and len(guess):
            starts = np.vstack([guess, likelihood.space.values(likelihood.space.scatter(4 * len(guess)))])
            some = Samples(samples.index[contested], samples.weights[contested])
            scores[row, contested] = aic(size * fit_separately(likelihood, some, starts).nll, len(guess))
    return np.asarray(scores.argmin(axis=0), dtype=np.int64)


def trials_needed(sizes: Sequence[int], power: Floats) -> float:
    """Where the power passes the target for good, interpolated in log size. NaN if it does not."""
    short = np.flatnonzero(power < TARGET)
    if not len(short):
        return sizes[0]
    if short[-1] == len(sizes) - 1:
        return np.nan
    pair = slice(short[-1], short[-1] + 2)
    return float(np.ceil(np.exp(np.interp(TARGET, power[pair], np.log(sizes[pair]))) - 1e-9))


def separation_map(truth: Truth, rival: Truth, approaches: Approaches, seed: int) -> pd.DataFrame:
    """The evidence that one trial is expected to give for `truth` over its best imitation by `rival`.

    It is the Kullback–Leibler divergence between their turns, for threats on the left; the right mirrors it.
    """
    rng = random_stream(seed, "directions")
    guide = truth.simulate(approaches(4 * _GUIDE_TRIALS, rng), rng)
    deviations = np.zeros(1) if guide.threat_heading is None else _MAP_DEVIATIONS_DEG
    table = pd.MultiIndex.from_product(
        [_MAP_BEARINGS_DEG, deviations], names=["bearing_deg", "deviation_deg"]
    ).to_frame(index=False)
    motor = truth.model.point(truth.values).get(SIGMA_TURN, 1.0)
    turns = np.linspace(-np.pi, np.pi, int(np.clip(20 / motor, 180, 1500)), endpoint=False)
    # Every direction meets the same few sets of covariates.
    examples = guide.take(
        np.arange(_MAP_COVARIATES if truth.model.strategy.columns or rival.model.strategy.columns else 1)
    )
    cell, example, turn = (grid.ravel() for grid in np.indices((len(table), len(examples), len(turns))))
    bearing, deviation = np.radians(table.to_numpy(dtype=float))[cell].T
    trials = Trials(
        wrap(bearing),
        wrap(bearing + deviation + np.pi),
        turns[turn],
        covariates=examples.take(example).covariates,
    )
    true = truth.model.likelihood(trials).each(truth.values, _NEGLIGIBLE_DENSITY)
    ratio = true - rival.model.likelihood(trials).each(best_values(rival, guide), _NEGLIGIBLE_DENSITY)
    evidence = 2 * np.pi * (np.exp(true) * ratio).reshape(len(table), -1).mean(axis=1)
    return table.assign(evidence_per_trial=np.maximum(evidence, 0))
