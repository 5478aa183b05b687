"""Simulated trials, and slow, obvious versions of what the strategies compute."""

from itertools import pairwise

import numpy as np
from scipy.optimize import minimize
from scipy.special import logsumexp
from scipy.stats import vonmises

import escapekit as ek
from escapekit.strategies import catalogue
from escapekit.strategies.model import Model


def compare_as_published(trials, **options):
    """The paper's comparison, which has no turn limit unless one is given."""
    return ek.compare_strategies(trials, **{"max_turn_deg": "none", **options})


def noise(bearing, deviation, turn):
    return {"sigma_bearing_rad": bearing, "sigma_deviation_rad": deviation, "sigma_turn_rad": turn}


def model(name, *options):
    return Model(catalogue.named(name, catalogue.KNOWN), *options)


def trials_of(table):
    return ek.read_trials(table, signed_turns=True).trials


def fit_row(result, strategy, group="all", limited=False):
    fits = result.fits
    rows = fits[
        (fits["group"] == group) & (fits["strategy"] == strategy) & (fits["max_turn_deg"].notna() == limited)
    ]
    assert len(rows) == 1
    return rows.iloc[0]


def wrap(angle):
    return (angle + np.pi) % (2 * np.pi) - np.pi


def limited(turn, limit_deg):
    turn, limit = wrap(turn), np.radians(limit_deg)
    if limit_deg >= 90:
        return (1 - (1 - limit / np.pi) * np.abs(turn) / np.pi) * turn
    return np.sign(turn) * limit * (1 - (1 - np.abs(turn) / np.pi) ** (np.pi / limit))


def gauss_nodes(edges, sigma):
    """(nodes, log weights) between the edges, crowded next to them, where a far tail has all its mass."""
    nodes, weights = np.polynomial.legendre.leggauss(8)
    cuts = []
    for low, high in pairwise(edges):
        near = np.geomspace(min(sigma**2, 0.01), min(2 * sigma, 0.1), 7)
        cuts += [np.linspace(low, high, int((high - low) / (2.5 * sigma)) + 6), low + near, high - near]
    cuts = np.unique(np.concatenate(cuts))
    half = np.diff(cuts)[:, None] / 2
    return (cuts[:-1, None] + half * (nodes + 1)).ravel(), np.log(half * weights).ravel()


def log_noise(error, sigma):
    return vonmises.logpdf(0, sigma**-2) + (np.cos(error) - 1) / sigma**2


def two_cue_log_density(bearing, deviation, turn, chi, sigmas, limit_deg=180, noise_on="deviation"):
    """SI Eq. 29, summed over the intended turn and the perceived deviation."""
    nodes, log_weights = gauss_nodes([-np.pi, 0, np.pi], min(sigmas))
    intent, seen = nodes[:, None], nodes[None]
    heading = intent + np.sign(seen) * chi
    second = seen - deviation if noise_on == "deviation" else heading - (bearing + deviation + np.pi)
    logs = log_noise(heading - seen - np.pi - bearing, sigmas[0]) + log_noise(second, sigmas[1])
    return logsumexp(
        logs + log_noise(turn - limited(intent, limit_deg), sigmas[2]) + log_weights + log_weights[:, None]
    )


def one_cue_log_density(bearing, turn, rule, jumps, sigmas, limit_deg=180):
    seen, log_weights = gauss_nodes(sorted({-np.pi, 0, np.pi, *jumps}), min(sigmas))
    return logsumexp(
        log_noise(seen - bearing, sigmas[0])
        + log_noise(turn - limited(rule(seen), limit_deg), sigmas[1])
        + log_weights
    )


def exact_refit(likelihood, weights, starts):
    """The least NLL per trial that SciPy finds from any of the starts."""
    used = np.flatnonzero(weights).astype(np.int32)
    is_noise = likelihood.space.noise
    bounds = [
        np.log([p.low, p.high]) if p.kind == "noise" else (p.low, p.high) for p in likelihood.space.parameters
    ]

    def cost(x):
        values = np.where(is_noise, np.exp(np.minimum(x, 5)), x)
        return -np.average(likelihood.log_density(values[None], used[None])[0], weights=weights[used])

    starts = [np.where(is_noise, np.log(np.abs(start) + 1e-300), start) for start in starts]
    return min(minimize(cost, start, method="L-BFGS-B", bounds=bounds).fun for start in starts)
