"""The shared intervals and the rule for "clearly", on normal samples, where the answers are known."""

from types import SimpleNamespace

import numpy as np
import pytest
from scipy import stats

from escapekit.inference.intervals import bootstrap_interval, clustered_share, standard_error
from escapekit.inference.ranking import Ranking
from escapekit.inference.resampling import assign_folds, bootstrap_counts


def normal_model(name, values, counts, mean=None, contains=()):
    """Unit variance, with a given mean or else a fitted one."""
    weights = np.vstack([np.ones(len(values)), counts])
    means = weights @ values / weights.sum(axis=1) if mean is None else np.full(len(weights), mean)
    aics = (weights * (values - means[:, None]) ** 2).sum(axis=1) + 2 * (mean is None)
    model = SimpleNamespace(name=name, contains=contains, parameters=[None] * (mean is None))
    return SimpleNamespace(model=model, aic=aics[0], resampled_aic=aics[1:])


def rankings(truth, models, repeats=1, count=400):
    """Each of 30 animals gives the same value `repeats` times."""
    rng = np.random.default_rng(0)
    animal = np.arange(30).repeat(repeats)
    counts = bootstrap_counts(animal, 200, rng)
    for _ in range(count):
        values = rng.normal(truth, 1, 30)[animal]
        yield Ranking([normal_model(name, values, counts, *rest) for name, *rest in models], 30)


@pytest.mark.parametrize("repeats", [1, 5])
def test_one_of_two_equally_good_models_is_clearly_ahead_about_one_time_in_twenty(repeats):
    found = [
        each.clear and each.best.model.name == "low"
        for each in rankings(0, [("low", -1), ("high", 1)], repeats)
    ]
    assert 0.025 < np.mean(found) < 0.08


@pytest.mark.parametrize(("repeats", "most"), [(1, 0.07), (5, 0.16)])
def test_a_true_special_case_is_named_and_a_false_one_is_not(repeats, most):
    models = [("free", None, {"zero"}), ("zero", 0)]
    assert np.mean([each.best.model.name == "free" for each in rankings(0, models, repeats)]) < most
    assert all(each.best.model.name == "free" and each.clear for each in rankings(1.2, models, repeats, 20))


def test_nothing_is_clear_without_resamples():
    values = np.full(30, 5.0)
    ranking = Ranking(
        [normal_model(name, values, np.empty((0, 30)), mean) for name, mean in (("a", 0), ("b", 5))], 30
    )
    assert (ranking.best.model.name, ranking.clear, ranking.rivals) == ("b", False, [])


def test_the_interval_of_a_mean_of_few_clusters_is_students():
    values = stats.norm.ppf((np.arange(6) + 0.5) / 6)
    draws = bootstrap_counts(np.arange(6), 20_000, np.random.default_rng(0)) @ values / 6
    assert bootstrap_interval(draws, 6) == pytest.approx(
        stats.ttest_1samp(values, 0).confidence_interval(), rel=0.04
    )
    assert standard_error(values.repeat(3), np.arange(6).repeat(3)) == pytest.approx(stats.sem(values))


def test_animals_that_always_do_the_same_count_once():
    share = clustered_share(np.repeat([1.0, 0.0], 30), np.arange(6).repeat(10))
    assert share[1:] == pytest.approx(stats.binomtest(3, 6).proportion_ci(method="wilson"))


def test_folds_keep_clusters_whole_and_share_out_rare_responses():
    clusters = np.arange(20).repeat(3)
    responded = (clusters < 5).astype(float)
    folds = assign_folds(clusters, 5, np.random.default_rng(0), responded)
    assert (folds.reshape(20, 3) == folds[::3, None]).all()
    assert np.bincount(folds, responded).tolist() == [3] * 5
