import numpy as np
import pandas as pd
import pytest
from scipy.stats import vonmises
from strategies_helpers import compare_as_published, fit_row, noise

import escapekit as ek
from benchmarks.study_strategies import animals_that_differ

QUICK = ["orthogonal", "antipodal", "contralateral"]


@pytest.fixture(scope="module")
def escapes():
    return ek.simulate_trials("orthogonal", 80, **noise(0.2, 0.4, 0.3))


@pytest.fixture(scope="module")
def compared(escapes):
    return compare_as_published(escapes, resamples=50)


def test_the_table_of_fits(compared):
    fits = compared.fits
    assert fits["strategy"][0] == "orthogonal"
    assert set(fits["strategy"]) == {each.name for each in ek.STRATEGIES}
    np.testing.assert_allclose(fits["aic"], 2 * fits["k"] + 160 * fits["nll_per_trial"])
    np.testing.assert_allclose(fits["delta_aic"], fits["aic"] - fits["aic"].min())
    np.testing.assert_allclose(
        fits["akaike_weight"], np.exp(-fits["delta_aic"] / 2) / np.exp(-fits["delta_aic"] / 2).sum()
    )
    assert fits["win_share"].sum() == pytest.approx(1)
    assert fits["max_turn_deg"].isna().all()
    assert fits.set_index("strategy")["k"].to_dict() == {
        **dict.fromkeys(["orthogonal", "distance-optimal", "parallel", "preferred-trajectory"], 3),
        **dict.fromkeys(["antipodal", "contralateral", "stimulus-blind"], 2),
        "protean": 0,
    }
    assert set(fits.loc[fits["kl"].isna(), "strategy"]) == {"protean", "stimulus-blind"}
    assert fit_row(compared, "protean")["nll_per_trial"] == pytest.approx(np.log(2 * np.pi))


def test_the_blind_baseline_is_scipys_von_mises(escapes, compared):
    kappa, mean, _ = vonmises.fit(np.radians(escapes["turn_deg"]), fscale=1)
    blind = fit_row(compared, "stimulus-blind")
    assert blind[["sigma_turn_rad", "mean_turn_deg"]].tolist() == pytest.approx(
        [kappa**-0.5, np.degrees(mean)], rel=1e-3
    )


def test_exchangeable_noises_are_ordered_and_have_one_interval(compared):
    parallel, orthogonal = fit_row(compared, "parallel"), fit_row(compared, "orthogonal")
    assert parallel["sigma_bearing_rad"] <= parallel["sigma_deviation_rad"] <= parallel["sigma_turn_rad"]
    assert orthogonal["exchangeable"] == "sigma_bearing_rad sigma_turn_rad"
    assert orthogonal[["sigma_bearing_rad_low", "sigma_turn_rad_high"]].isna().all()
    assert orthogonal["sigma_combined_rad_low"] < np.hypot(0.2, 0.3) < orthogonal["sigma_combined_rad_high"]
    assert fit_row(compared, "contralateral")[["sigma_bearing_rad_low", "sigma_turn_rad_high"]].notna().all()
    assert any("cannot separate" in note for note in compared.notes)


def test_noise_is_tied_only_without_a_limit(escapes):
    result = compare_as_published(
        escapes, strategies="antipodal", max_turn_deg=120, tie_noise=True, resamples=0
    )
    free = fit_row(result, "antipodal")
    assert (free["k"], fit_row(result, "antipodal", limited=True)["k"]) == (1, 2)
    assert free["sigma_bearing_rad"] == free["sigma_turn_rad"]


def test_precise_animals_are_fitted_and_a_bound_is_flagged():
    table = ek.simulate_trials("contralateral", 60, sigma_bearing_rad=0.4, sigma_turn_rad=0.02)
    assert compare_as_published(table, strategies="contralateral", resamples=0).fits["sigma_turn_rad"][
        0
    ] == pytest.approx(0.02, rel=0.25)
    exact = compare_as_published(
        table.assign(turn_deg=90 * np.sign(table["turn_deg"])), strategies="contralateral", resamples=0
    )
    assert exact.fits["on_bound"][0] == "sigma_turn_rad"
    assert any("on its bound: turn noise 0.01 rad" in note for note in exact.notes)


@pytest.mark.parametrize("step", [1e-9, 15], ids=["exact", "rounded with ties"])
def test_mirroring_changes_no_score(escapes, step):
    table = (escapes / step).round() * step
    one, other = (
        compare_as_published(
            each, strategies=[*QUICK, "preferred-trajectory", "stimulus-blind"], max_turn_deg=70, resamples=10
        ).fits
        for each in (table, -table)
    )
    assert one["model"].tolist() == other["model"].tolist()
    for column, tolerance in {
        # Rounded turns are fitted on a grid, in single precision.
        "nll_per_trial": 1e-7 if step < 1 else 1e-5,
        "kl": 1e-5,
        "win_share": 0,
        "delta_aic_low": 0.02,
        "cv_nll_per_trial": 1e-3,
    }.items():
        np.testing.assert_allclose(one[column], other[column], atol=tolerance)


def test_results_depend_on_the_seed_and_not_on_the_jobs(escapes):
    table = escapes.assign(batch=np.arange(80) % 2)
    first, second, reseeded = (
        compare_as_published(table, strategies=QUICK[1:], by="batch", resamples=20, **options)
        for options in ({"jobs": 1}, {"jobs": 3}, {"seed": 1})
    )
    for name in ("fits", "goodness", "group_test", "differences", "residuals"):
        pd.testing.assert_frame_equal(getattr(first, name), getattr(second, name), check_exact=True)
    assert not first.fits["delta_aic_high"].equals(reseeded.fits["delta_aic_high"])


def test_resamples_are_paired():
    """Two nearly equal models differ little on each resample, however much each varies by itself."""
    table = ek.simulate_trials("orthogonal", 100, **noise(0.3, 0.4, 0.3))
    fits = compare_as_published(
        table, strategies=["orthogonal", "distance-optimal"], chi_deg=89.5, resamples=50
    ).fits
    assert 0 < fits["delta_aic_high"][1] - fits["delta_aic_low"][1] < 2


def test_copies_of_an_animals_trial_add_no_certainty():
    table = ek.simulate_trials("antipodal", 40, **noise(0.4, 0.4, 0.4)).assign(animal=range(40))
    copied = table.loc[table.index.repeat(6)]

    def width(trials, **options):
        fit = compare_as_published(trials, strategies="antipodal", **options).fits.iloc[0]
        return fit["sigma_combined_rad_high"] - fit["sigma_combined_rad_low"]

    assert width(copied) == pytest.approx(width(table), rel=0.02)
    assert width(copied.rename(columns={"animal": "fish"}), cluster="fish") == pytest.approx(
        width(table), rel=0.02
    )
    assert width(copied, cluster="none") < 0.6 * width(table)


def test_strategies_that_the_design_cannot_separate_count_as_one():
    bearings = np.random.default_rng(0).uniform(-180, 180, 80).round(1)
    table = ek.simulate_trials("antipodal", {"bearing_deg": bearings, "threat_heading_deg": bearings + 180})
    result = compare_as_published(table, strategies=["parallel", "antipodal", "orthogonal"], resamples=30)
    assert fit_row(result, "antipodal")["win_share"] == 1
    assert fit_row(result, "parallel")["same_as"] == "antipodal"
    assert "antipodal = parallel" in result.verdict
    assert any("antipodal and parallel predict the same turn" in note for note in result.notes)
    without_heading = compare_as_published(
        table.drop(columns="threat_heading_deg"), strategies="antipodal", resamples=0
    )
    assert without_heading.fits["kl"][0] == pytest.approx(fit_row(result, "antipodal")["kl"])


def test_the_verdict_says_when_the_leaders_cannot_be_separated(compared):
    assert "clearly ahead of" in compared.verdict
    few = ek.simulate_trials("orthogonal", 12, **noise(0.7, 0.9, 0.7))
    assert "do not separate it from" in compare_as_published(few, strategies=QUICK, resamples=50).verdict


def test_rounding_changes_the_divergence_about_as_a_blur_of_its_size_does():
    table = ek.simulate_trials("antipodal", 1500, **noise(0.1, 0.1, 0.1)).drop(columns="threat_heading_deg")
    # A bearing that is rounded to dead ahead or behind really has lost its side.
    table = table[table["bearing_deg"].abs().between(5, 175)]
    # Rounding, and spreading over the step again, each add an error that is uniform over the step.
    blur = np.random.default_rng(0).uniform(-5, 5, (2, *table.shape)).sum(axis=0)
    blurred, rounded = (
        compare_as_published(each, strategies=QUICK[1:], resamples=0).fits["kl"]
        for each in (table + blur, table.round(-1))
    )
    np.testing.assert_allclose(rounded, blurred, atol=0.15)


def test_on_folded_data_the_blind_baseline_cannot_learn_the_side():
    table = ek.simulate_trials("contralateral", 200, sigma_bearing_rad=0.05, sigma_turn_rad=0.4)
    folded = table.mul(np.sign(table["bearing_deg"]), axis=0)
    result = compare_as_published(
        ek.read_trials(folded, folded=True), strategies=["contralateral", "stimulus-blind"], resamples=0
    )
    assert fit_row(result, "contralateral")["nll_per_trial"] == pytest.approx(
        compare_as_published(table, strategies="contralateral", resamples=0).fits["nll_per_trial"][0]
    )
    assert fit_row(result, "stimulus-blind")["nll_per_trial"] == pytest.approx(
        fit_row(result, "contralateral")["nll_per_trial"] + np.log(2), abs=0.05
    )


def test_groups_keep_their_names_and_small_ones_are_skipped(escapes, tmp_path):
    names = np.repeat(["01101", "NA", "+/+", "-/-", "all", "rare"], [15, 15, 15, 15, 17, 3])
    escapes.assign(line=names, sex=["f", "m"] * 40).to_csv(tmp_path / "trials.csv", index=False)
    result = compare_as_published(tmp_path / "trials.csv", strategies="antipodal", by="line", resamples=0)
    result.save(tmp_path / "out", report=False)
    saved = pd.read_csv(tmp_path / "out" / "fits.csv", dtype={"group": str}, keep_default_na=False)
    assert dict(zip(saved["group"], saved["n"], strict=True)) == {
        "all": 80,
        "01101": 15,
        "+/+": 15,
        "-/-": 15,
        "NA": 15,
        "all (line)": 17,
    }
    assert any("rare (3)" in note for note in result.notes)
    assert any("NA was taken for a group's name" in note for note in result.notes)
    crossed = ek.describe_trials(tmp_path / "trials.csv", by=["line", "sex"]).summaries
    assert "NA / m" in set(crossed["group"])


def test_held_out_scores_match_refits_without_each_fold():
    table = animals_that_differ("antipodal", 4, 15, seed=0)
    logs = []
    for animal in range(4):
        rest = compare_as_published(
            table[table["animal"] != animal], strategies="antipodal", resamples=0
        ).fits.iloc[0]
        logs.append(
            ek.turn_log_density(
                "antipodal", table[table["animal"] == animal], **rest[["sigma_bearing_rad", "sigma_turn_rad"]]
            )
        )
    held_out = compare_as_published(table, strategies="antipodal", resamples=0).fits["cv_nll_per_trial"][0]
    assert held_out == pytest.approx(-np.mean(logs), abs=1e-3)


def test_the_sweep_finds_a_planted_angle_and_ends_in_the_named_strategies():
    table = ek.simulate_trials("distance-optimal", 100, chi_deg=45, **noise(0.1, 0.2, 0.15))
    result = ek.sweep_chi(table, resamples=40)
    sweep = result.sweep.set_index("chi_deg")
    assert sweep.index.tolist() == list(range(0, 91, 5))
    assert sweep["nll_per_trial"].idxmin() == 45
    assert "χ = 45°" in result.verdict
    assert (sweep["nll_per_trial_low"] < sweep["nll_per_trial"]).all()
    named = compare_as_published(table, strategies=["parallel", "orthogonal"], resamples=0)
    for chi, name in ((0, "parallel"), (90, "orthogonal")):
        assert sweep.loc[chi, ["nll_per_trial", "kl"]].tolist() == pytest.approx(
            fit_row(named, name)[["nll_per_trial", "kl"]].tolist(), abs=1e-6
        )


def test_a_model_that_contains_the_winner_is_no_rival():
    table = ek.simulate_trials("antipodal", 100, seed=1)
    names = np.array(["antipodal", "preferred-trajectory", "contralateral"])
    result = compare_as_published(table, strategies=names, resamples=40)
    assert "is antipodal, clearly ahead of contralateral" in result.verdict
    assert fit_row(result, "preferred-trajectory")["verdict"] == "contains the best"
    assert "clearly" not in compare_as_published(table, strategies=names[::2], resamples=3).verdict


def test_twins_are_found_in_rounded_radians():
    bearings = np.random.default_rng(0).uniform(-180, 0, 30)
    table = ek.simulate_trials("antipodal", {"bearing_deg": bearings, "threat_heading_deg": bearings + 180})
    radians = np.radians(table).round(3).rename(columns=lambda name: name.replace("deg", "rad"))
    result = compare_as_published(radians, strategies=["parallel", "antipodal"], resamples=0)
    assert "antipodal = parallel" in result.verdict


def test_coarse_scoring_is_no_misfit():
    def fits_badly(truth, seed):
        table = ek.simulate_trials(truth, 60, seed=seed, sigma_bearing_rad=0.1, sigma_turn_rad=0.1)
        result = compare_as_published((table / 30).round() * 30, strategies="antipodal", resamples=0)
        return result.goodness["fits_badly"][0]

    assert sum(fits_badly("antipodal", seed) for seed in range(40)) <= 4
    assert fits_badly("contralateral", 0)


def test_too_few_animals_do_not_pass_for_a_good_fit_or_for_equal_groups():
    animal = np.arange(80) % 4
    table = ek.simulate_trials("contralateral", 80).assign(animal=animal, line=animal % 2)
    result = compare_as_published(table, strategies="antipodal", by="line", resamples=40)
    notes = " ".join(result.notes)
    assert result.goodness[["p_value", "fits_badly"]].isna().all(axis=None)
    assert "cannot be tested with fewer than 6" in notes
    assert "too few animals" in result.verdict
    assert "one individual" not in notes
    renumbered = table.assign(animal=animal // 2)
    result = compare_as_published(renumbered, strategies="antipodal", by="line", resamples=0)
    assert any("taken to be one individual" in note for note in result.notes)


def test_a_component_cannot_be_mixed_with_itself(escapes):
    with pytest.raises(ek.InputError, match="has antipodal twice"):
        compare_as_published(escapes, strategies="antipodal+antipodal")


def test_another_winner_in_a_group_is_named_only_if_it_is_clear():
    usual, odd = (
        ek.simulate_trials(name, count) for name, count in (("antipodal", 150), ("contralateral", 50))
    )
    table = pd.concat([usual.assign(line="usual"), odd.assign(line="odd")])
    sure, unsure = (
        compare_as_published(table, strategies=QUICK[1:], by="line", resamples=count).verdict
        for count in (40, 0)
    )
    assert "1 of 2 groups. Clearly ahead of the overall winner: contralateral in 'odd'" in sure
    assert "none is shown to be clearly ahead" in unsure


def test_on_folded_data_the_blind_turn_has_no_sign():
    table = ek.simulate_trials("contralateral", 60)
    folded = ek.read_trials(table.mul(np.sign(table["bearing_deg"]), axis=0), folded=True)
    blind = compare_as_published(folded, strategies="stimulus-blind", resamples=40).fits.iloc[0]
    assert 70 < blind["mean_turn_deg_low"] < blind["mean_turn_deg_high"] < 110
