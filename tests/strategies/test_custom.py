"""Strategies that users write as functions."""

import numpy as np
import pytest
from strategies_helpers import compare_as_published, fit_row, gauss_nodes, limited, log_noise, noise, wrap

import escapekit as ek


def my_orthogonal(threat_heading_deg, deviation_deg):
    return threat_heading_deg - 90 * np.sign(deviation_deg)


def my_optimal(bearing_deg, threat_heading_deg):
    return threat_heading_deg - np.where((threat_heading_deg - bearing_deg) % 360 > 180, 60, -60)


def my_parallel(threat_heading_deg):
    return threat_heading_deg


def my_antipodal(bearing_deg):
    return bearing_deg + 180


def my_contralateral(bearing_deg):
    return np.where(bearing_deg > 0, -90, 90)


TWINS = {
    "orthogonal": my_orthogonal,
    "distance-optimal": my_optimal,
    "parallel": my_parallel,
    "antipodal": my_antipodal,
    "contralateral": my_contralateral,
}


@pytest.fixture(scope="module")
def escapes():
    return ek.simulate_trials("orthogonal", 60, max_turn_deg=110, **noise(0.4, 0.5, 0.4))


@pytest.mark.parametrize("name", TWINS)
def test_built_in_strategies_written_as_functions_reproduce_their_fits(escapes, name):
    function = TWINS[name]
    result = compare_as_published(escapes, strategies=[name, function], max_turn_deg=110, resamples=0)
    for with_limit in (False, True):
        ours, theirs = (fit_row(result, each, limited=with_limit) for each in (name, function.__name__))
        assert theirs["nll_per_trial"] == pytest.approx(ours["nll_per_trial"], abs=1e-4)
        assert theirs["kl"] == pytest.approx(ours["kl"], abs=1e-6)
        assert theirs[["k", "exchangeable"]].tolist() == ours[["k", "exchangeable"]].tolist()


@pytest.mark.parametrize("second", ["sigma_deviation_rad", "sigma_heading_rad"])
@pytest.mark.parametrize("sigmas", [(0.01, 0.02, 0.015), (0.01, 0.6, 0.5), (0.5, 0.05, 0.08), (3, 3, 3)])
@pytest.mark.parametrize("name", TWINS)
def test_their_densities_agree_from_precise_to_random(name, sigmas, second):
    parameters = dict(
        zip(["sigma_bearing_rad", second, "sigma_turn_rad"], sigmas, strict=True), max_turn_deg=100
    )
    table = ek.simulate_trials(name, 200, **parameters)
    errors = ek.turn_log_density(TWINS[name], table, **parameters) - ek.turn_log_density(
        name, table, **parameters
    )
    assert abs(errors.mean()) < 1e-4


def test_a_wild_trial_keeps_its_log_density():
    trial, sigmas = (
        {"bearing_deg": 50, "threat_heading_deg": -100, "turn_deg": [20, 100]},
        noise(0.05, 0.04, 0.06),
    )
    expected = ek.turn_log_density("orthogonal", trial, **sigmas)
    assert expected.max() < -50
    np.testing.assert_allclose(ek.turn_log_density(my_orthogonal, trial, **sigmas), expected, atol=0.01)


def test_jumps_along_both_cues_and_a_column_match_quadrature():
    def rule(bearing, deviation, size):
        return np.where(np.abs(bearing) < size, 1.2 * np.sin(deviation), -0.5 * bearing) + np.where(
            deviation > 0.3, 1.0, 0.0
        )

    def awkward(bearing_deg, deviation_deg, size):
        return np.degrees(rule(np.radians(bearing_deg), np.radians(deviation_deg), size))

    approaches = ek.simulate_trials("protean", 12).assign(size=np.linspace(0.5, 2.5, 12))
    for sigmas in ((0.4, 0.5, 0.2), (0.04, 0.3, 0.1)):
        table = ek.simulate_trials(awkward, approaches, max_turn_deg=150, **noise(*sigmas))
        table.loc[0, "bearing_deg"] += 90
        expected = []
        for bearing, heading, turn, size in table.to_numpy() * [*np.radians([1, 1, 1]), 1]:
            (seen, seen_weights), (aim, aim_weights) = (
                gauss_nodes([-np.pi, -size, size, np.pi], sigmas[0]),
                gauss_nodes([-np.pi, 0.3, np.pi], 0.1),
            )
            logs = log_noise(seen - bearing, sigmas[0])[:, None] + log_noise(
                aim - wrap(heading - bearing - np.pi), sigmas[1]
            )
            logs += (
                log_noise(turn - limited(rule(seen[:, None], aim, size), 150), sigmas[2])
                + seen_weights[:, None]
                + aim_weights
            )
            expected.append(np.logaddexp.reduce(logs.ravel()))
        np.testing.assert_allclose(
            ek.turn_log_density(awkward, table, max_turn_deg=150, **noise(*sigmas)),
            expected,
            atol=1e-4,
            rtol=1e-4,
        )


def test_a_parameter_and_a_column_of_labels_are_fitted_and_bootstrapped():
    @ek.strategy(offset_deg=(0, 90))
    def veer(bearing_deg, hand, offset_deg):
        return bearing_deg + 180 + np.where(hand == "left", offset_deg, -offset_deg)

    approaches = ek.simulate_trials("protean", 100).assign(hand=["left", "right"] * 50)
    table = ek.simulate_trials(veer, approaches, offset_deg=35, sigma_bearing_rad=0.2, sigma_turn_rad=0.2)
    best = compare_as_published(table, strategies=["antipodal", veer], resamples=40).fits.iloc[0]
    assert best[["strategy", "k", "win_share"]].tolist() == ["veer", 3, 1]
    assert 25 < best["offset_deg_low"] < 35 < best["offset_deg_high"] < 45
    assert np.isnan(best["sigma_deviation_rad"])
    assert veer(0, "left", 10) == 190


def test_a_file_of_strategies_joins_the_usual_ones(escapes, tmp_path, cli):
    (tmp_path / "mine.py").write_text(
        "import escapekit as ek\n\n@ek.strategy\ndef half(bearing_deg):\n    return -bearing_deg / 2\n"
    )
    escapes.drop(columns="threat_heading_deg").to_csv(tmp_path / "trials.csv", index=False)
    arguments = (
        "strategies",
        "compare",
        tmp_path / "trials.csv",
        "--resamples",
        0,
        "--strategy",
        tmp_path / "mine.py",
    )
    everything, named = cli(*arguments), cli(*arguments, "--strategy", "protean", "--out", tmp_path / "out")
    assert "half" in everything.out
    assert "antipodal" in everything.out
    assert "antipodal" not in named.out
    assert "mine.py" in (tmp_path / "out" / "run.json").read_text()


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: lambda distance_m: 0, "one or more of bearing_deg"),
        (lambda: lambda bearing_deg, turn_deg: turn_deg, "cannot take the turn"),
        (lambda: lambda bearing_deg: 90 if bearing_deg > 0 else -90, "np.where in place of if"),
        (
            lambda: lambda bearing_deg: np.where(bearing_deg > 170, np.nan, 0),
            "gives no turn at bearing_deg = 17",
        ),
        (lambda: lambda bearing_deg, gain: gain, "no column 'gain'"),
        (lambda: ek.strategy(gain=(1, 0))(lambda bearing_deg, gain: 0), r"finite bounds \(low, high\)"),
        (lambda: ek.strategy(gian=(0, 1))(lambda bearing_deg, gain: 0), "no such parameter"),
        (lambda: ek.strategy(k=(0, 1))(lambda bearing_deg, k: 0), "cannot be called k"),
    ],
)
def test_mistakes_are_named(escapes, make, message):
    with pytest.raises(ek.InputError, match=message):
        compare_as_published(escapes, strategies=[make()], resamples=0)


def test_a_function_that_returns_radians_is_refused():
    def away(bearing_deg):
        return np.radians(bearing_deg + 180)

    with pytest.raises(ek.InputError, match="seems to return radians"):
        compare_as_published(ek.simulate_trials("antipodal", 20), strategies=away)
