from itertools import product

import numpy as np
import pandas as pd
import pytest
from pycircstat2.correlation import circ_corrcc, circ_corrcl
from pycircstat2.hypothesis import rayleigh_test
from scipy.stats import binomtest, circmean, ttest_1samp
from statsmodels.multivariate.cancorr import CanCorr

import escapekit as ek
from benchmarks import study_description as study
from escapekit.inference.resampling import flipped_sums
from escapekit.inference.sign_flips import sign_flip_p
from escapekit.strategies.circular_statistics import Angles, Clusters

TABLES = ("mirrored", "summaries", "associations")


def repeated(animals, each=10, seed=0):
    table = ek.simulate_trials("antipodal", animals * each, max_turn_deg=100, seed=seed)
    return table.assign(animal=np.arange(len(table)) // each, distance_m=np.linspace(0.1, 1, len(table)))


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
    response = Angles((slope * cue + 2.5) % (2 * np.pi), Clusters(np.arange(50)))
    assert response.regression(cue) == pytest.approx((slope, 2.5), abs=1e-4)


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


def test_left_and_right_are_mirrored_together():
    """From the left at 60°, a turn of 90° to the right leaves the threat 150° behind."""
    table = pd.DataFrame({"bearing_deg": [60, -60] * 10, "turn_deg": [-90, 90] * 10})
    mirrored = ek.describe_trials(table).mirrored.set_index("measure")["estimate"]
    assert mirrored.to_dict() == pytest.approx(
        {"share_away": 1, "turn_size_deg": 90, "turn_away_deg": 90, "escape_trajectory_deg": 150}
    )


@pytest.mark.parametrize("trajectory", [150, 200, 350])
def test_the_escape_trajectory_is_the_one_that_was_scored(trajectory):
    scored = pd.DataFrame(
        {
            "bearing_deg": np.linspace(20, 160, 12),
            "stimulus_side": ["left", "right"] * 6,
            "escape_trajectory_deg": trajectory + np.linspace(-9, 9, 12),
        }
    )
    row = ek.describe_trials(scored, trajectory="away").mirrored.iloc[-1]
    assert row["estimate"] == pytest.approx(trajectory)
    assert trajectory - 5 < row["low"] < trajectory < row["high"] < trajectory + 5


def test_intervals_of_independent_trials_are_the_textbook_ones():
    table = ek.simulate_trials("orthogonal", 40)
    table.loc[:2, "bearing_deg"] = 180
    result = ek.describe_trials(table)
    rows = result.mirrored.set_index("measure")
    away = int((np.sin(np.radians(table["bearing_deg"])) * table["turn_deg"] < 0)[3:].sum())
    assert rows["n"].tolist() == [37, 40, 37, 37]
    assert rows.loc["share_away", ["low", "high"]].tolist() == pytest.approx(
        binomtest(away, 37).proportion_ci(method="wilson")
    )
    assert rows.loc["turn_size_deg", ["low", "high"]].tolist() == pytest.approx(
        ttest_1samp(table["turn_deg"].abs(), 0).confidence_interval()
    )
    assert f"{away / 37:.0%} (95% interval" in result.verdict


def test_threats_from_all_round_have_no_mean_and_no_correlation_to_show(tmp_path):
    table = ek.simulate_trials("antipodal", {"bearing_deg": np.arange(0, 360, 6)}, max_turn_deg=90)
    result = ek.describe_trials(table)
    assert result.summaries.loc[0, ["mean_deg", "mean_low_deg", "mean_high_deg"]].isna().all()
    bearing = result.associations.iloc[0]
    assert not bearing["correlation_meaningful"]
    result.save(tmp_path)
    assert f">{bearing['correlation']:.2f}<" not in (tmp_path / "report.html").read_text(encoding="utf-8")
    saved = ek.load_result(tmp_path)
    for name in TABLES:
        pd.testing.assert_frame_equal(getattr(saved, name), getattr(result, name), check_dtype=False)


def test_the_correlations_that_are_shown_agree_between_replicates():
    weak = study.correlations(0.2, 100)
    assert weak["least"] < 0 < 0.4 < weak["least shown"]
    assert study.correlations(1, 10)["shown"] == 1


@pytest.mark.parametrize("animals", [8, 30])
def test_the_order_of_the_rows_changes_nothing(animals):
    table = repeated(animals)
    first = ek.describe_trials(table)
    shuffled = ek.describe_trials(table.sample(frac=1, random_state=0))
    assert first.verdict == shuffled.verdict
    for name in TABLES:
        pd.testing.assert_frame_equal(getattr(first, name), getattr(shuffled, name), rtol=1e-7)


def test_copies_of_a_trial_add_no_certainty():
    table = repeated(20, each=1)
    once = ek.describe_trials(table)
    copies = table.loc[table.index.repeat(5)].rename(columns={"animal": "tank"})
    copied = ek.describe_trials(copies, cluster="tank")
    assert copied.associations["dependence_p"][0] == pytest.approx(once.associations["dependence_p"][0])
    assert copied.mirrored["low"][1] == pytest.approx(once.mirrored["low"][1])
    assert ek.describe_trials(copies, cluster="none").mirrored["low"][1] > once.mirrored["low"][1] + 1


@pytest.mark.parametrize("animals", [2, 4])
def test_a_few_animals_say_that_they_are_too_few(animals, tmp_path):
    result = ek.describe_trials(repeated(animals, each=30))
    assert "too few animals" in result.verdict
    assert result.associations["dependence_p"].min() >= 0.5 ** (animals - 1)
    result.save(tmp_path)


def test_false_positives_are_rare_when_animals_differ():
    design = 10, 2, 20
    assert study.false_positives(design, 150).max() < 0.09
    assert study.false_positives(design, 40, clustered=False)["dependence"] > 0.3


def test_intervals_cover_when_animals_differ():
    assert study.coverage((10, 2, 20), 150).min() > 0.9


def test_sign_flips_are_listed_in_full_for_few_clusters():
    totals = np.random.default_rng(0).normal(0.5, 1, (7, 2))
    lengths = [np.linalg.norm(signs @ totals) for signs in product([1, -1], repeat=7)]
    assert sign_flip_p(totals) == np.mean(np.array(lengths) >= lengths[0] - 1e-12)


@pytest.mark.parametrize(("clusters", "components"), [(13, 1), (20, 4), (40, 2), (101, 1), (150, 4)])
def test_sign_flips_of_many_clusters_match_random_ones(clusters, components):
    rng = np.random.default_rng(0)
    totals = rng.normal(size=(clusters, components)) * rng.uniform(0.2, 2, (clusters, 1))
    flipped = (flipped_sums(totals, np.arange(clusters), 10_000, rng) ** 2).sum(axis=1)
    arrangements = rng.choice([-1, 1], (400, clusters, 1)) * totals
    drawn = np.array([np.mean(flipped >= (each.sum(axis=0) ** 2).sum()) for each in arrangements])
    formula = np.array([sign_flip_p(each) for each in arrangements])
    tail = drawn < 0.1
    assert tail.sum() > 20
    np.testing.assert_allclose(formula[tail], drawn[tail], atol=0.012)
