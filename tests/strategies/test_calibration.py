"""Small, seeded runs of the simulation studies. Each bound is what chance allows at the nominal rate."""

import pytest
from scipy.stats import binom

import escapekit as ek
from benchmarks import study_strategies as study
from benchmarks import study_verdicts
from benchmarks.measuring import baseline


def most_by_chance(replicates):
    return binom.ppf(0.995, replicates, 0.05) / replicates


@pytest.mark.parametrize("strategy", [each.name for each in ek.STRATEGIES if each.name != "protean"])
def test_each_strategy_is_recovered(strategy):
    assert study.recovery(strategy, 120, 5) >= 0.8


def test_default_verdicts_on_messy_animals_are_seldom_wrong_and_often_clear(shared):
    experiments = baseline("simulated_trials").experiments(25, seed=3)
    wrong, clearly_wrong, clearly_right = study_verdicts.shares(experiments, resamples=60)
    assert wrong <= binom.ppf(0.99, 25, 0.12) / 25
    assert clearly_wrong <= binom.ppf(0.99, 25, 0.015) / 25
    assert clearly_right >= binom.ppf(0.01, 25, 0.58) / 25


def test_protean_is_recovered_once_the_trials_rule_out_a_faint_preference():
    assert study.recovery("protean", 2500, 1) == 1


@pytest.mark.parametrize("case", ["default, preferred angle", "orthogonal", "fitted limit", "lapses"])
def test_intervals_cover_the_truth(case):
    for share in study.coverage(case, 100, 20, resamples=60).values():
        assert 1 - share <= most_by_chance(20) + 1e-9


def test_the_goodness_of_fit_test_keeps_its_size_and_has_power():
    assert study.misfit_rate(study.alike("antipodal", 30), "antipodal", 60) <= most_by_chance(60)
    assert study.misfit_rate(study.differing, "antipodal", 40) <= most_by_chance(40)
    assert (
        study.misfit_rate(study.alike("antipodal", 200, max_turn_deg=110), "antipodal", 5, **study.PAPER) == 1
    )
    assert (
        study.misfit_rate(
            study.alike("antipodal+lapse", 200, lapse_share=0.15), "antipodal", 5, **study.PAPER
        )
        == 1
    )


def test_the_verdict_says_when_the_winner_fits_badly():
    result = ek.compare_strategies(
        study.alike("antipodal", 200, max_turn_deg=110)(0), strategies="antipodal", resamples=0, **study.PAPER
    )
    assert "fits badly" in result.verdict


def test_groups_of_animals_that_differ_are_not_called_different():
    def by_line(**options):
        return study.group_rates(
            lambda seed: study.animals_that_differ("antipodal", 16, 25, seed),
            "line",
            25,
            resamples=39,
            **study.PAPER,
            **options,
        )[0]

    assert by_line() <= most_by_chance(25) < by_line(cluster="none")


@pytest.mark.parametrize("by", ["line", "dose"], ids=["between animals", "within animals"])
def test_a_real_difference_is_found_and_measured(by):
    table = study.animals_that_differ(
        "contralateral-fitted", 30, 6, 0, contralateral_deg=60, sigma_bearing_rad=0.1
    )
    table["turn_deg"] -= 30 * table[by] * table["bearing_deg"] / table["bearing_deg"].abs()
    result = ek.compare_strategies(
        table, strategies="contralateral-fitted", by=by, resamples=60, **study.PAPER
    )
    assert result.group_test["p_value"][0] == pytest.approx(1 / 61)
    separate = result.fits.set_index("group").eval("2 * n * nll_per_trial")
    assert result.group_test["likelihood_ratio"][0] == pytest.approx(
        separate["all"] - separate["0"] - separate["1"], abs=0.01
    )
    gap = result.differences.set_index("parameter").loc["contralateral_deg"]
    assert 0 < gap["low"] < 30 < gap["high"]
    assert gap["difference"] == pytest.approx(
        table["turn_deg"].abs().groupby(table[by]).mean().diff()[1], abs=3
    )
