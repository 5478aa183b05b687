"""`responses compare` on simulated tables: curves, latencies, reading and saving."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize
from scipy.stats import truncnorm
from statsmodels.duration.survfunc import SurvfuncRight, survdiff

import escapekit as ek
from benchmarks.study_responses import doses, experiment, latencies
from escapekit.responses.latency_classes import latency_classes
from escapekit.responses.read.latencies import read_latencies
from escapekit.responses.truncation import TruncatedFit
from escapekit.tables.reader import read_table


def compare(table, **options):
    return ek.compare_responses(table, resamples=0, **options)


def test_thresholds_and_their_ratio():
    result = compare(doses(np.random.default_rng(0), animals=20, repeats=20), by="group", versus="dose")
    curves = result.curves.set_index(["quantity", "group"])["estimate"]
    assert curves["threshold"].tolist() == pytest.approx([3, 6], rel=0.2)
    assert curves["spontaneous rate"].tolist() == pytest.approx([0.08, 0.08], abs=0.04)
    ratio = result.differences.set_index("quantity").loc["threshold"]
    assert 1 < ratio["low"] < 2 < ratio["high"]


def test_a_curve_that_does_not_fit_gives_no_threshold():
    rng = np.random.default_rng(1)
    table = experiment(rng, trials=15)
    table["y"] = rng.random(len(table)) < (table["x"] + 0.2) ** 2
    result = compare(table, outcome="y", versus="x")
    assert result.curves["estimate"].isna().all()
    assert "the curve does not fit" in result.verdict


def test_habituation():
    rng = np.random.default_rng(2)
    table = pd.DataFrame({"fish": np.repeat(np.arange(80), 20), "trial": np.tile(np.arange(1, 21), 80)})
    table["responded"] = rng.random(1600) < 0.1 + 0.8 * 2 ** (-(table["trial"] - 1) / 3)
    curves = compare(table, versus="trial").curves.set_index("quantity")["estimate"]
    assert curves["half-life"] == pytest.approx(3, rel=0.25)
    assert curves["habituation"] == pytest.approx(0.78, abs=0.1)


def test_prepulse_inhibition_is_within_animals():
    # The keen fish had most of the prepulses, so pooled rates would show no inhibition.
    counts = [(1, "no", 4, 4), (1, "yes", 8, 16), (2, "no", 8, 16), (2, "yes", 1, 4)]
    rows = [(fish, kind, trial < hits) for fish, kind, hits, trials in counts for trial in range(trials)]
    result = compare(pd.DataFrame(rows, columns=["fish", "prepulse", "responded"]), versus="prepulse")
    assert result.curves["estimate"].tolist() == pytest.approx([0.5])


@pytest.mark.parametrize("silence", [np.nan, 2.0])
def test_latency_curves_count_non_responders(silence):
    rng = np.random.default_rng(3)
    group = np.repeat(["a", "b"], 60)
    times = np.where(rng.random(120) < 0.2, 9, rng.lognormal(np.where(group == "a", -1, 0), 0.5))
    seen = times < 2
    result = compare(pd.DataFrame({"group": group, "latency_s": np.where(seen, times, silence)}), by="group")
    censored = np.minimum(times, 2)
    assert result.latencies["chi2"][0] == pytest.approx(survdiff(censored, seen, group)[0])
    curve = SurvfuncRight(censored[60:], seen[60:])
    assert result.latencies["median"][1] == curve.surv_times[curve.surv_prob <= 0.5 + 1e-12][0]
    assert result.latencies.loc[1, ["low", "high"]].tolist() == pytest.approx(curve.quantile_ci(0.5))
    assert result.groups["mean"][:2].tolist() == pytest.approx([seen[:60].mean(), seen[60:].mean()])


@pytest.mark.parametrize(("ratio", "ignored"), [(2.0, 0.0), (1.0, 0.5)])
def test_the_latency_ratio_allows_for_the_end_of_the_trials(ratio, ignored):
    result = compare(latencies(np.random.default_rng(0), ratio, ignored, animals=300), by="group")
    assert result.differences.iloc[1]["estimate"] == pytest.approx(ratio, rel=0.1)
    assert result.groups["mean"][2:].tolist() == pytest.approx([0.8, 0.8 * ratio], rel=0.12)
    assert result.classes["classes"].tolist() == [1]


def test_the_truncated_regression_maximises_the_likelihood_of_scipy():
    rng = np.random.default_rng(0)
    x = np.column_stack([np.ones(600), rng.normal(5, 2, 600)])
    y = x @ [1, 0.2] + rng.normal(0, 0.5, 600)
    x = x[y < 2.3]
    y = y[y < 2.3]

    def cost(point):
        mean = x @ point[:2]
        return -truncnorm.logpdf(y, -np.inf, (2.3 - mean) / point[2], mean, point[2]).sum()

    expected = minimize(cost, [1, 0.2, 0.5], method="Nelder-Mead", tol=1e-7).x[:2]
    fit = TruncatedFit.of(x, y, np.full(len(y), 2.3), np.arange(len(y)))
    assert fit.coefficients[0] == pytest.approx(expected, abs=1e-4)


def test_a_row_of_totals_does_not_lengthen_the_trials():
    table = latencies(np.random.default_rng(0), 2.0)
    totalled = pd.concat([table, pd.DataFrame({"latency_s": [table["latency_s"].sum()]})], ignore_index=True)
    expected = compare(table, by="group").effects["estimate"].tolist()
    assert compare(totalled, by="group").effects["estimate"].tolist() == pytest.approx(expected)


def test_a_shorter_watch_does_not_make_a_group_faster():
    table = latencies(np.random.default_rng(1), end=3.0, animals=100)
    watched = np.where(table["group"] == "a", 3.0, 1.0)
    table["responded"] &= table["latency_s"] < watched
    table["latency_s"] = table["latency_s"].where(table["responded"], watched)
    found = compare(table, by="group", outcome="latency_s").differences.iloc[0]
    assert found["low"] < 1 < found["high"]


@pytest.mark.parametrize(
    "retyped",
    [
        lambda table: table.rename(columns={"responded": "Escaped? (Y/N)"}),
        lambda table: table.rename(columns={"fish": "Prawn"}),
        lambda table: (
            table.drop(columns="responded").astype({"latency_s": object}).fillna({"latency_s": "NR"})
        ),
        lambda table: (
            table.drop(columns="responded").astype({"latency_s": object}).fillna({"latency_s": ">9"})
        ),
    ],
)
def test_tables_as_people_type_them_give_the_same_tests(retyped):
    rng = np.random.default_rng(2)
    table = latencies(rng, ignored=0.4, end=9.0, animals=8)
    table["speed"] = table["responded"] * rng.normal(10, 1, len(table))
    expected = compare(table, by="group").effects["p_value"].tolist()
    assert compare(retyped(table), by="group").effects["p_value"].tolist() == pytest.approx(expected)


def test_whole_numbers_that_part_the_groups_are_not_taken_for_animals():
    table = pd.DataFrame(
        {"group": ["a"] * 20 + ["b"] * 20, "beats": [8, 9, 10, 11] * 5 + [13, 14, 15, 16] * 5}
    )
    assert compare(table, by="group").effects["estimate"].tolist() == pytest.approx([5])


def test_a_unit_makes_a_stimulus_a_dose():
    table = doses(np.random.default_rng(0)).eval("dose = 2 * dose").rename(columns={"dose": "Stimulus (dB)"})
    assert "threshold" in compare(table, versus="Stimulus (dB)").curves["quantity"].tolist()


def test_responses_coded_as_1_and_2_are_refused():
    table = latencies(np.random.default_rng(2))
    with pytest.raises(ek.InputError, match="holds 1 and 2"):
        compare(table.assign(responded=2 - table["responded"]), by="group")


def test_tanks_numbered_again_in_each_group_are_different_tanks():
    table = experiment(np.random.default_rng(5), binary=False, tanks=3)
    unique = compare(table, outcome="y", by="group")
    reused = compare(table.assign(**{"Tank #": table.pop("tank") % 3}), outcome="y", by="group")
    assert reused.effects["p_value"][0] == pytest.approx(unique.effects["p_value"][0])


def test_a_peak_on_a_logarithmic_axis_is_not_called_a_fall():
    rng = np.random.default_rng(3)
    table = doses(rng)
    table["responded"] = rng.random(len(table)) < np.where(table["dose"].between(1, 4), 0.9, 0.1)
    verdict = compare(table, versus="dose").verdict
    assert "no threshold" in verdict
    assert "falls" not in verdict


def test_latency_classes():
    rng = np.random.default_rng(4)
    two = latency_classes(np.concatenate([rng.lognormal(2, 0.2, 150), rng.lognormal(3.3, 0.3, 100)]))
    assert 10 < two.boundary < 15
    assert two.sure
    assert not latency_classes(5 + rng.exponential(10, 500)).sure
    assert latency_classes(np.ceil(rng.lognormal(1.2, 0.4, 500))) is None


def test_animals_numbered_again_in_each_genotype_are_different_animals():
    table = experiment(np.random.default_rng(5)).rename(columns={"group": "genotype"})
    unique = compare(table, outcome="y", by="genotype")
    reused = compare(table.assign(fish=table["fish"] % 6), outcome="y", by="genotype")
    assert reused.effects["p_value"][0] == pytest.approx(unique.effects["p_value"][0])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"by": "grp"}, "no column 'grp'"),
        ({"formula": "y ~ eval(x)"}, "no function 'eval'"),
        ({"formula": "y ~ x + (1 | fish"}, "brackets"),
        ({"formula": "y ~ log(x)"}, "not a finite number"),
        ({"formula": "y ~ x + I(2 * x)"}, r"I\(2 \* x\) on y cannot be estimated"),
        ({"formula": "y ~ x", "by": "group"}, "Leave out `by`"),
    ],
)
def test_bad_input(options, message):
    with pytest.raises(ek.InputError, match=message):
        compare(experiment(np.random.default_rng(6)), **options)


def test_the_command_saves_what_load_result_reads(cli, tmp_path, open_page):
    table = doses(np.random.default_rng(7)).rename(columns={"dose": "Dose (µM)"})
    table.to_csv(tmp_path / "trials.csv", sep=";", decimal=",", index=False)
    flags = ["--by", "group", "--versus", "Dose (µM)", "--resamples", 5, "--out", tmp_path / "out"]
    assert cli("responses", "compare", tmp_path / "trials.csv", *flags).status == 0
    saved = ek.load_result(tmp_path / "out")
    result = pickle.loads(pickle.dumps(compare(table, by="group", versus="Dose (µM)")))
    assert saved.effects["term"].tolist() == ["group", "Dose (µM)", "group:Dose (µM)"]
    assert saved.verdict == result.verdict
    some = table.iloc[5::40]
    pd.testing.assert_frame_equal(saved.fit().predict(some), result.fit().predict(some))
    assert saved.fit().predict(table)["expected"].mean() == pytest.approx(table["responded"].mean(), abs=0.02)
    assert saved.fit().simulate(table)["responded"].mean() == pytest.approx(
        table["responded"].mean(), abs=0.08
    )
    assert "a logistic regression on" in open_page(tmp_path / "out" / "report.html").inner_text("#methods")


def test_the_results_of_tracks_escapes_are_read_as_they_stand(tmp_path):
    turns = [60.0, -70, 80, -75, 130, -140, 150, -135]
    ek.simulate_clips(
        pd.DataFrame({"bearing_deg": 40.0, "threat_heading_deg": 180.0, "turn_deg": turns}),
        tmp_path / "clips",
    )
    files = sorted((tmp_path / "clips").glob("clip*DLC*.csv"))
    manifest = pd.DataFrame({"file": [file.name for file in files], "genotype": ["wt"] * 4 + ["mutant"] * 4})
    ek.find_escapes(files, manifest=manifest, fps=1000, px_per_mm=25, stimulus_s=0.02).save(
        tmp_path / "out", report=False
    )
    found = compare(tmp_path / "out", by="genotype").effects.set_index("outcome")
    assert found.loc["turn_size_deg", "estimate"] == pytest.approx(67.5, abs=5)
    assert found.loc["turn_size_deg", "p_value"] < found.loc["turn_size_deg", "p_adjusted"] < 0.05


def three_batches():
    """Simulated: the second of three batches is the slowest, which no straight line can show."""
    batch = np.tile([1, 2, 3], 20)
    speed = 10 - 3 * (batch == 2) + np.random.default_rng(0).normal(size=60)
    return pd.DataFrame({"batch": batch, "light": np.repeat(["off", "on"], 30), "speed": speed})


@pytest.mark.parametrize("role", ["versus", "adjust"])
def test_numbered_batches_are_labels(role):
    result = compare(three_batches(), outcome="speed", by="light", **{role: "batch"})
    effect = result.effects.set_index("term").loc["batch"]
    assert effect["df"] == 2
    assert effect["p_value"] < 1e-6
    assert not any("was not used" in note for note in result.notes)


def test_possible_animals_are_mentioned_without_groups():
    table = three_batches().rename(columns={"batch": "dose"}).assign(newt_id=np.arange(60) // 6)
    assert any("'newt_id' repeat" in note for note in compare(table, outcome="speed", versus="dose").notes)


@pytest.mark.parametrize(
    ("latency", "window", "expected"),
    [
        ("latency_msec", {"window_ms": 500}, 500),
        ("Latency (ms)", {"window_s": 0.5}, 500),
        ("latency_min", {"window_s": 30_000}, 500),
        ("latency", {"window_ms": 500}, 500),
        # Nothing converts these, so the slowest response stands in.
        ("latency", {"window_s": 0.5}, 300),
        ("latency_frames", {"window_ms": 500}, 300),
    ],
)
def test_the_window_is_put_in_the_unit_of_the_latencies(latency, window, expected):
    table = read_table(pd.DataFrame({latency: [100, 300, np.nan], **window}))
    assert read_latencies(table, latency, None).times.tolist() == pytest.approx([100, 300, expected])


def test_a_fit_reads_the_file_that_it_was_fitted_to(tmp_path):
    table = three_batches()
    table.loc[0, "light"] = "NA"
    path = tmp_path / "trials.csv"
    path.write_text("Notes of 3 May\n" + table.to_csv(index=False))
    fit = compare(path, outcome="speed", by="light", cluster="none").fit()
    assert fit.predict(path)["expected"].isna().tolist() == [True] + [False] * 59
    assert fit.simulate(path)["batch"].tolist() == table["batch"].tolist()


def test_na_is_a_group_unless_the_table_has_it_for_missing_numbers(tmp_path):
    table = three_batches().assign(drug=np.repeat(["saline", "NA", "DA"], 20))
    named = compare(table, outcome="speed", by="drug", cluster="none")
    assert "NA was taken for a group's name" in " ".join(named.notes)
    named.save(tmp_path / "out", report=False)
    expected = ek.load_result(tmp_path / "out").fit().predict(table)["expected"]
    assert expected[20] == pytest.approx(table["speed"][20:40].mean())
    # As R writes it.
    table.loc[0, "speed"] = np.nan
    table.to_csv(tmp_path / "r.csv", index=False, na_rep="NA")
    missing = compare(tmp_path / "r.csv", outcome="speed", by="drug", cluster="none")
    assert "NA was taken for a missing value" in " ".join(missing.notes)
    assert missing.effects["term"].tolist() == ["drug"]
    assert missing.effects["df"].tolist() == [1]


def test_damaged_fits_get_a_message(tmp_path):
    compare(three_batches(), outcome="speed", by="light", cluster="none").save(tmp_path, report=False)
    (tmp_path / "fits.json").write_text('{"format_version": 1, "fi')
    with pytest.raises(ek.InputError, match="not as escapekit saved it"):
        ek.load_result(tmp_path).fit()
