"""What the figures of a comparison show beyond its tables."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from escapekit.core.arrays import Floats, evenly_spaced
from escapekit.core.parallel import random_stream
from escapekit.strategies.fits import Fit
from escapekit.strategies.ranking import Ranking
from escapekit.strategies.search.likelihood import ROUGH, shared_log_density
from escapekit.strategies.strategy import MAX_TURN, MOST_NOISE, SIGMA_TURN
from escapekit.strategies.trials import Trials

_MOST_SHOWN = 6
_SIMULATED_TURNS = 20_000
_MAP_NODES, _MAP_TRIALS = 21, 1000


@dataclass(frozen=True)
class Prediction:
    fit: Fit
    precise: Floats | None
    """(trial, branch)"""
    noisy: Floats
    """(trial, draw)"""


@dataclass(frozen=True)
class LikelihoodMap:
    fit: Fit
    across: str
    sigmas: Floats
    excess: Floats
    """The NLL per trial above the best, (motor noise, the noise `across`)."""


def leaders(ranking: Ranking) -> list[Fit]:
    """The best variant of each of the best few strategies, preferring those that use the threat."""
    best = {fit.model.strategy.name: fit for fit in reversed(ranking.fits)}
    fits = sorted(best.values(), key=ranking.fits.index)
    return ([fit for fit in fits if fit.model.strategy.uses_stimulus] or fits)[:_MOST_SHOWN]


def predictions(fits: Sequence[Fit], trials: Trials, seed: int) -> list[Prediction]:
    draws, rng = 1 + _SIMULATED_TURNS // len(trials), random_stream(seed, "figures")
    return [
        Prediction(fit, fit.model.predict(trials, fit.point), fit.model.draws(trials, fit.values, draws, rng))
        for fit in fits
    ]


def free_predictions(fits: Sequence[Fit], trials: Trials) -> list[tuple[Fit, Floats]]:
    """What the best three would have the prey do with neither noise nor a limit."""
    turns = [(fit, fit.model.predict(trials, {**fit.point, MAX_TURN: 180.0})) for fit in fits]
    return [(fit, branches) for fit, branches in turns if branches is not None][:3]


def likelihood_maps(fits: Sequence[Fit], trials: Trials) -> list[LikelihoodMap]:
    """Slices through each best fit, along the last sensory noise and the motor noise."""
    members = evenly_spaced(len(trials), _MAP_TRIALS)
    maps = []
    for fit in fits:
        model, point = fit.model, fit.point
        if len(noises := model.strategy.noises(model.noise_on)) < 2:
            continue
        widest = max(point[name] for name in noises)
        sigmas = np.geomspace(
            max(min(0.1, widest / 3), model.strategy.least_turn_noise),
            min(MOST_NOISE, 30 * widest),
            _MAP_NODES,
        )
        untied = replace(model, tie_noise=False)
        # Far narrower than the rest, a noise level changes nothing that shows, and is slow to evaluate.
        values = np.tile(
            untied.values({**point, noises[0]: max(point[noises[0]], sigmas[0] / 2)}), (_MAP_NODES**2, 1)
        )
        values[:, noises.index(SIGMA_TURN)], values[:, len(noises) - 2] = (
            sigmas.repeat(_MAP_NODES),
            np.tile(sigmas, _MAP_NODES),
        )
        coordinates = untied.space.coordinates(np.vstack([untied.values(point), values]))
        best, *costs = -shared_log_density(untied.likelihood(trials), coordinates, members, ROUGH).mean(
            axis=1
        )
        maps.append(
            LikelihoodMap(fit, noises[-2], sigmas, np.maximum(np.reshape(costs, (_MAP_NODES, -1)) - best, 0))
        )
    return maps
