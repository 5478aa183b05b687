"""What the paper fixes, fitted; and mixtures."""

import numpy as np
import pytest
from strategies_helpers import compare_as_published, fit_row, noise

import escapekit as ek

NOISE = noise(0.25, 0.3, 0.2)


def assert_recovered(fit, **truth):
    for name, value in truth.items():
        low, high = fit[f"{name}_low"], fit[f"{name}_high"]
        assert low < value < high, name
        assert high - low < 0.7 * value, name


@pytest.mark.parametrize("limit", [60, 110])
def test_a_fitted_limit(limit):
    table = ek.simulate_trials("antipodal", 200, max_turn_deg=limit, **NOISE)
    result = compare_as_published(table, strategies="antipodal", max_turn_deg="fit", resamples=60)
    fit = fit_row(result, "antipodal", limited=True)
    assert (fit["k"], fit["delta_aic"], fit["model"]) == (3, 0, "antipodal (fitted limit)")
    assert_recovered(fit, max_turn_deg=limit)


@pytest.mark.parametrize(
    ("strategy", "truth", "options"),
    [
        ("distance-optimal-fitted", {"chi_deg": 40}, {"strategies": "distance-optimal", "chi_deg": "fit"}),
        (
            "contralateral-fitted",
            {"contralateral_deg": 55},
            {"strategies": "contralateral", "contralateral_deg": "fit"},
        ),
        (
            "preferred-trajectory",
            {"preferred_deg": 130},
            {"strategies": ["antipodal", "preferred-trajectory"]},
        ),
        (
            "preferred-trajectory-360",
            {"preferred_deg": 220},
            {"strategies": ["preferred-trajectory", "preferred-trajectory-360"]},
        ),
        ("antipodal+lapse", {"lapse_share": 0.3}, {"strategies": "antipodal", "lapse": True}),
        ("antipodal+toward", {"toward_share": 0.3}, {"strategies": "antipodal", "toward": True}),
        (
            "antipodal+contralateral",
            {"share": 0.4},
            {"strategies": ["antipodal", "contralateral", "antipodal+contralateral"]},
        ),
        (
            "preferred-trajectory-2",
            {"preferred_deg": 100, "second_preferred_deg": 175, "second_share": 0.6},
            {"strategies": "preferred-trajectory-2"},
        ),
    ],
)
def test_planted_parameters_are_recovered(strategy, truth, options):
    result = compare_as_published(
        ek.simulate_trials(strategy, 300, **NOISE, **truth), resamples=60, **options
    )
    assert result.fits["strategy"][0] == strategy
    assert_recovered(result.fits.iloc[0], **truth)


def test_chi_from_each_trials_speeds():
    speeds = np.random.default_rng(0).choice([8.0, 12.0, 60.0], 120)
    approaches = ek.simulate_trials("protean", 120).assign(prey_speed_m_s=0.1, threat_speed_m_s=speeds / 100)
    table = ek.simulate_trials("distance-optimal-speeds", approaches, **NOISE)
    trials = ek.read_trials(
        table.drop(columns="threat_speed_m_s").assign(V=speeds), columns={"threat_speed_cm_s": "V"}
    )
    result = compare_as_published(trials, strategies="distance-optimal-fitted", chi_deg="speeds", resamples=0)
    best = result.fits.iloc[0]
    assert (best["strategy"], best["k"]) == ("distance-optimal-speeds", 3)
    sigmas = best[list(NOISE)].to_dict()
    each = [
        ek.turn_log_density(
            "distance-optimal",
            table[speeds == speed],
            chi_deg=np.degrees(np.arccos(min(10 / speed, 1))),
            **sigmas,
        )
        for speed in (8, 12, 60)
    ]
    assert best["nll_per_trial"] == pytest.approx(-np.concatenate(each).mean())
    with pytest.raises(ek.InputError, match="'threat_speed_cm_s': 'NAME'"):
        compare_as_published(table.drop(columns="threat_speed_m_s"), chi_deg="speeds")


def test_membership_follows_bayes_rule():
    table = ek.simulate_trials("antipodal+lapse", 100, lapse_share=0.25, **NOISE)
    result = compare_as_published(table, strategies="antipodal+lapse", resamples=0)
    fit, chances = result.fits.iloc[0], result.membership.pivot_table("probability", "row", "component")
    following = (1 - fit["lapse_share"]) * np.exp(
        ek.turn_log_density("antipodal", table, **fit[["sigma_bearing_rad", "sigma_turn_rad"]])
    )
    np.testing.assert_allclose(
        chances["antipodal"], following / (following + fit["lapse_share"] / (2 * np.pi)), atol=1e-9
    )
    np.testing.assert_allclose(chances.sum(axis=1), 1)
    assert chances["lapse"].mean() == pytest.approx(fit["lapse_share"], abs=1e-3)


def test_toward_turns_go_to_the_threats_side():
    table = ek.simulate_trials("orthogonal+toward", 200, toward_share=1, **NOISE)
    assert (np.sign(table["turn_deg"]) == np.sign(table["bearing_deg"])).all()
