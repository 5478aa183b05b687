import numpy as np
import pytest
from pycircstat2.correlation import circ_corrcc, circ_corrcl
from pycircstat2.hypothesis import rayleigh_test
from scipy.stats import circmean
from statsmodels.multivariate.cancorr import CanCorr

import escapekit as ek
from escapekit.strategies.circular_statistics import periodic_regression


def test_statistics_match_other_libraries():
    table = ek.simulate_trials("antipodal", 60, max_turn_deg=100).assign(distance_m=np.linspace(0.1, 1, 60))
    bearing, turn = (np.radians(table[name].to_numpy()) for name in ("bearing_deg", "turn_deg"))
    result = ek.describe_trials(table)
    summary = result.summaries.query("side == 'both' and variable == 'turn'").iloc[0]
    assert summary["mean_deg"] == pytest.approx(np.degrees(circmean(turn, np.pi, -np.pi)))
    assert summary["rayleigh_p"] == pytest.approx(rayleigh_test(turn).pval)
    ours = result.associations.query("side == 'both' and against == 'turn'").set_index("variable")
    for name, theirs in (
        ("bearing", circ_corrcc(bearing, turn, method="js", test=True)),
        ("distance", circ_corrcl(turn, table["distance_m"].to_numpy())),
    ):
        assert ours.loc[name, ["correlation", "p_value"]].tolist() == pytest.approx(
            [theirs.r, theirs.p_value]
        )


@pytest.mark.parametrize("slope", [-1.7, 0.05, 1.0])
def test_regression_finds_a_line_that_wraps_round(slope):
    cue = np.random.default_rng(0).uniform(0, 2 * np.pi, 50)
    assert periodic_regression(cue, (slope * cue + 2.5) % (2 * np.pi)) == pytest.approx(
        (slope, 2.5), abs=1e-4
    )


def test_a_cue_that_never_varies_has_no_correlation(tmp_path):
    table = ek.simulate_trials("antipodal", {"bearing_deg": np.full(20, 170.0), "threat_heading_deg": -10.0})
    result = ek.describe_trials(table)
    assert result.associations["correlation"].isna().all()
    assert "no clear correlation" in result.verdict
    result.save(tmp_path)


def test_the_dependence_is_the_sum_of_squared_canonical_correlations():
    table = ek.simulate_trials("contralateral", 50)
    bearing, turn = (np.radians(table[name]) for name in ("bearing_deg", "turn_deg"))
    theirs = CanCorr(*(np.column_stack([np.cos(each), np.sin(each)]) for each in (bearing, turn))).cancorr
    assert ek.describe_trials(table).associations["dependence"][0] == pytest.approx((theirs**2).sum())


@pytest.mark.parametrize(("strategy", "expected"), [("contralateral", {20}), ("protean", {0, 1, 2})])
def test_a_cue_is_found_when_threats_come_from_all_round(strategy, expected):
    verdicts = [ek.describe_trials(ek.simulate_trials(strategy, 60, seed=seed)).verdict for seed in range(20)]
    assert sum("goes most closely" in verdict for verdict in verdicts) in expected
