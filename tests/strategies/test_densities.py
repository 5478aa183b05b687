import numpy as np
import pytest
from scipy.integrate import quad
from scipy.special import ive
from scipy.stats import kstest
from strategies_helpers import gauss_nodes, limited, noise, one_cue_log_density, two_cue_log_density

import escapekit as ek
from escapekit.core import von_mises
from escapekit.strategies.turn_limit import apply_limit

CHIS = {"parallel": 0, "distance-optimal": np.pi / 3, "orthogonal": np.pi / 2}


def log_density(strategy, bearing, deviation, turn, **parameters):
    trials = {
        "bearing_deg": np.degrees(bearing),
        "threat_heading_deg": np.degrees(bearing + deviation) + 180,
        "turn_deg": np.degrees(turn),
    }
    return ek.turn_log_density(strategy, trials, **parameters)


@pytest.mark.parametrize("sigma", [0.01, 0.07, 0.5, np.pi])
def test_moments_are_bessel_ratios(sigma):
    moments = von_mises.moments(sigma, 1e-11)
    expected = ive(np.arange(len(moments) + 1), sigma**-2) / ive(0, sigma**-2)
    np.testing.assert_allclose(moments, expected[:-1], rtol=1e-6, atol=1e-13)
    assert expected[-1] < 1.01e-11


@pytest.mark.parametrize("strength", [0.0, 0.3, 8, 30, 400])
def test_the_mass_on_a_half_circle(strength):
    for peak in np.linspace(-3.1, 3.1, 12):
        top = strength * (1 if peak > 0 else abs(np.cos(peak)))
        expected = quad(
            lambda t, peak=peak, top=top: np.exp(strength * np.cos(t - peak) - top),
            0,
            np.pi,
            points=[0.05, abs(peak), 3.09],
            epsabs=0,
        )[0]
        assert von_mises.log_half_circle(strength * np.cos(peak), strength * np.sin(peak)) == pytest.approx(
            top + np.log(expected), abs=1e-7
        )


@pytest.mark.parametrize(
    ("strategy", "sigmas", "limit", "noise_on"),
    [
        ("orthogonal", (0.5, 0.6, 0.4), 180, "deviation"),
        ("orthogonal", (0.01, 0.01, 0.01), 100, "deviation"),
        ("orthogonal", (np.pi, np.pi, np.pi), 100, "deviation"),
        ("orthogonal", (0.2, 0.05, 0.1), 130, "heading"),
        ("distance-optimal", (0.01, np.pi, 0.3), 60, "deviation"),
        ("distance-optimal", (0.7, 0.4, 0.03), 180, "heading"),
        ("parallel", (0.05, 0.08, 0.06), 180, "deviation"),
        ("parallel", (0.9, 0.03, 0.2), 100, "deviation"),
    ],
)
def test_two_cue_densities_match_quadrature_from_the_peak_to_the_far_tail(strategy, sigmas, limit, noise_on):
    bearing, deviation = 1.1, 0.015
    peak = limited(bearing + deviation + np.pi - CHIS[strategy], limit)
    turns = peak + np.array([0.3 * min(sigmas), 7 * min(np.hypot.reduce(sigmas), 0.3), -2.9])
    names = ("sigma_bearing_rad", f"sigma_{noise_on}_rad", "sigma_turn_rad")
    ours = log_density(
        strategy, bearing, deviation, turns, max_turn_deg=limit, **dict(zip(names, sigmas, strict=True))
    )
    expected = [
        two_cue_log_density(bearing, deviation, turn, CHIS[strategy], sigmas, limit, noise_on)
        for turn in turns
    ]
    np.testing.assert_allclose(ours, expected, atol=3e-6, rtol=1e-9)


@pytest.mark.parametrize("limit", [180, 100, 45])
@pytest.mark.parametrize("sigmas", [(0.01, 0.01), (0.01, 0.5), (0.8, 0.02), (0.1, 0.15), (np.pi, np.pi)])
@pytest.mark.parametrize(
    ("strategy", "rule", "jumps", "parameters"),
    [
        ("antipodal", lambda seen: seen + np.pi, [], {}),
        ("contralateral", lambda seen: -np.sign(seen) * np.pi / 2, [], {}),
        (
            "preferred-trajectory",
            lambda seen: seen - 2 * np.sign(seen),
            [-2, 2],
            {"preferred_deg": np.degrees(2)},
        ),
    ],
)
def test_one_cue_densities_match_quadrature(strategy, rule, jumps, parameters, sigmas, limit):
    rng = np.random.default_rng(0)
    bearings = np.array([0, np.pi, 0.02, *rng.uniform(-np.pi, np.pi, 5)]).repeat(2)
    turns = limited(rule(bearings + 1e-9), limit) + np.tile([0.5 * min(sigmas), 2.0], 8)
    ours = log_density(
        strategy,
        bearings,
        0,
        turns,
        sigma_bearing_rad=sigmas[0],
        sigma_turn_rad=sigmas[1],
        max_turn_deg=limit,
        **parameters,
    )
    expected = [
        one_cue_log_density(*trial, rule, jumps, sigmas, limit) for trial in zip(bearings, turns, strict=True)
    ]
    np.testing.assert_allclose(ours, expected, atol=3e-6, rtol=1e-9)


def test_a_precise_density_exceeds_one_and_a_wild_trial_keeps_its_true_log_density():
    near, far = log_density("antipodal", 1.0, 0, np.array([1 - np.pi, 1.0]), **noise(0.01, 0.01, 0.01))
    assert near == pytest.approx(-np.log(0.01 * np.sqrt(4 * np.pi)), abs=1e-3)
    # Two equal noises cancel half a circle apart, leaving 2π/(2π·I₀(κ))².
    assert far == pytest.approx(-2e4 - np.log(2 * np.pi * ive(0, 1e4) ** 2), abs=1e-6)


CASES = [
    ("distance-optimal", {}),
    ("orthogonal", {"max_turn_deg": 100}),
    ("parallel", {"max_turn_deg": 50}),
    ("antipodal", {"max_turn_deg": 100}),
    ("contralateral", {"contralateral_deg": 70}),
    ("preferred-trajectory", {"preferred_deg": 130}),
    (
        "preferred-trajectory-2",
        {"preferred_deg": 100, "second_preferred_deg": 230, "second_share": 0.4, "max_turn_deg": 140},
    ),
    ("protean", {}),
    ("stimulus-blind", {"mean_turn_deg": 170}),
    ("orthogonal+antipodal+lapse", {"share": 0.3, "lapse_share": 0.1}),
    ("antipodal+toward", {"toward_share": 0.3}),
]


@pytest.mark.parametrize("sigmas", [(0.01, 0.01, 0.01), (0.3, 0.5, 0.2), (np.pi, np.pi, np.pi)])
@pytest.mark.parametrize(("strategy", "parameters"), CASES)
def test_densities_integrate_to_one(strategy, parameters, sigmas):
    turns, log_weights = gauss_nodes([-np.pi, 0, np.pi], 1.5 * min(sigmas))
    logs = log_density(strategy, -0.7, 0.01, turns, **noise(*sigmas), **parameters)
    assert np.exp(logs + log_weights).sum() == pytest.approx(1, abs=1e-6)


@pytest.mark.parametrize("second", ["sigma_deviation_rad", "sigma_heading_rad"])
@pytest.mark.parametrize(("strategy", "parameters"), CASES)
def test_samples_follow_the_density(strategy, parameters, second):
    parameters = {"sigma_bearing_rad": 0.5, second: 0.3, "sigma_turn_rad": 0.2, **parameters}
    approaches = {"bearing_deg": np.full(20_000, 20.0), "threat_heading_deg": -150.0}
    drawn = ek.simulate_trials(strategy, approaches, **parameters)["turn_deg"]
    edges = np.linspace(-180, 180, 721)
    logs = ek.turn_log_density(
        strategy, {"bearing_deg": 20, "threat_heading_deg": -150, "turn_deg": edges[:-1] + 0.25}, **parameters
    )
    cumulative = np.append(0, np.cumsum(np.exp(logs)) * np.radians(0.5))
    assert kstest(drawn, lambda turn: np.interp(turn, edges, cumulative)).pvalue > 0.001


@pytest.mark.parametrize("limit_deg", [10, 45, 89.999, 90, 100, 179])
def test_the_turn_limit_never_folds_back(limit_deg):
    intents = np.linspace(0, np.pi - 1e-9, 2001)
    turns = apply_limit(intents, np.radians(limit_deg))
    assert (np.diff(turns) >= -1e-15).all()
    assert turns[-1] == pytest.approx(np.radians(limit_deg))
    assert turns[1] == pytest.approx(intents[1], rel=0.01)
    np.testing.assert_allclose(apply_limit(-intents + 2 * np.pi, np.radians(limit_deg)), -turns, atol=1e-12)


def test_the_two_curves_of_the_limit_meet_at_a_right_angle():
    intents = np.linspace(-3, 3, 50)
    np.testing.assert_allclose(
        apply_limit(intents, np.pi / 2 - 1e-9), apply_limit(intents, np.pi / 2), atol=1e-8
    )
