import cascades_reference as slow
import numpy as np
import pandas as pd
import pytest
from cascades_reference import condition
from scipy import stats
from scipy.spatial import cKDTree

import escapekit as ek
from escapekit.cascades import randomness
from escapekit.cascades.alarms import simulate_alarms
from escapekit.cascades.charge import simulate_charges
from escapekit.cascades.recording import record
from escapekit.cascades.rules import FRACTIONAL, SIMPLE
from escapekit.cascades.stimulus_rules import RESCALING
from escapekit.cascades.world import World

# Keener than the defaults, so that a few small runs hold many flights.
RULES = {
    "rescaling": (RESCALING.with_values({"intercept": -17}), slow.rescaling(-17)),
    "simple": (SIMPLE.with_values({"q": 0.015}), slow.contagion(0.015, fractional=False)),
    "fractional": (FRACTIONAL.with_values({"q": 0.08}), slow.contagion(0.08, fractional=True)),
}


@pytest.mark.parametrize("name", RULES)
def test_charges_go_exactly_as_in_the_obvious_simulator(name):
    rule, chance = RULES[name]
    setting = condition(rule, agents=8, density=0.4)
    fast = simulate_charges(setting, 3, 10, 6)
    for run in range(6):
        expected = slow.charge(chance, 8, 0.4, 3, 10 + run)
        assert (fast.steps[run], fast.completed[run]) == (expected.steps, expected.completed)
        assert fast.target[run] == expected.target
        for ours, theirs in (
            (fast.fled, expected.fled),
            (fast.member, expected.members),
            (fast.exposed, expected.exposed),
        ):
            assert set(np.flatnonzero(ours[run])) == theirs
        assert fast.degree[run].tolist() == expected.degree
        assert fast.weighted_degree[run] == pytest.approx(expected.weighted)
        assert record(setting, 3, 10 + run).position[-1] == pytest.approx(expected.last_places, abs=1e-3)
    assert fast.member.sum() > 10


@pytest.mark.parametrize("name", RULES)
def test_false_alarms_go_exactly_as_in_the_obvious_simulator(name):
    rule, chance = RULES[name]
    expected = [slow.focal_flight(chance, 0.7, 40, 7, 0.8, 1, run) for run in range(10)]
    assert simulate_alarms(condition(rule, agents=7), 0.7, 1.2, 1, 0, 10).tolist() == expected
    assert -1 in expected
    assert max(expected) > 21


@pytest.mark.parametrize(
    ("agents", "density", "runs"), [(25, 0.2, 4000), (25, 0.8, 4000), (25, 3.2, 4000), (100, 0.8, 1000)]
)
def test_statistics_agree_with_the_reference(shared, agents, density, runs):
    reference = pd.read_csv(shared / "reference" / "cascade_statistics.csv").set_index(
        ["source", "agents", "density"]
    )
    expected, ours = (
        reference.loc["baseline", agents, density],
        ek.run_cascades(agents=agents, density=density, runs=runs).runs,
    )
    for name in ("steps", "charge_completed", "target_fled", "n_fled"):
        assert abs(ours[name].mean() - expected[name]) < 3.3 * np.hypot(
            ours[name].sem(), expected[f"{name}_se"]
        ), name


@pytest.mark.parametrize("rule", [RESCALING, SIMPLE])
def test_a_run_does_not_depend_on_the_runs_that_are_stepped_with_it(rule):
    setting = condition(rule, agents=30)
    together, apart = simulate_charges(setting, 0, 0, 40), simulate_charges(setting, 0, 23, 5)
    for name in set(together._fields) - {"calm"}:
        np.testing.assert_array_equal(getattr(together, name)[23:28], getattr(apart, name))


def test_agents_start_as_described():
    world = World(condition(agents=400, density=20), 0, 0, 30)
    for places in world.position.transpose(1, 2, 0):
        assert cKDTree(places).query(places, 2)[0][:, 1].min() >= 0.05
        assert cKDTree(places[:100]).query(places[100:], p=np.inf)[0].max() <= 0.5
    half = 0.4 * np.sqrt(400 / 20)
    assert stats.kstest(world.position[:, :, :100].ravel(), "uniform", (-half, 2 * half)).pvalue > 0.01
    assert stats.kstest(world.heading.ravel(), "uniform", (-np.pi, 2 * np.pi)).pvalue > 0.01


def test_draws_have_their_laws_and_are_unrelated():
    keys = randomness.run_keys(randomness.seed_key(0), 0, 100)
    streams = [np.uint64(randomness.stream(key, step, randomness.TURN)) for key in keys for step in range(20)]
    normal = np.array([[randomness.normal(key, agent) for agent in range(20)] for key in streams]).reshape(
        100, 20, 20
    )
    assert stats.kstest(normal.ravel(), "norm").pvalue > 0.01
    for axis in range(3):
        assert abs((normal * np.roll(normal, 1, axis)).mean()) < 3 / np.sqrt(normal.size)
    x = 10 ** np.linspace(-16, 0, 5000)
    np.testing.assert_allclose([randomness.logarithm(each) for each in x], np.log(x), rtol=0, atol=1e-13)


@pytest.mark.parametrize("step_s", [0.03, 0.01])
def test_movement_is_in_physical_units_whatever_the_step(step_s):
    calm = SIMPLE.with_values({"q": 0})
    run = record(condition(calm, agents=1500, step_s=step_s), 0, 0)
    strides = np.linalg.norm(np.diff(run.position, axis=0), axis=2) / step_s
    charging = run.fleeing[:-1]
    assert strides[charging] == pytest.approx(1.0)
    assert strides[~charging].mean() == pytest.approx(0.2, rel=0.01)
    assert (run.heading[round(0.48 / step_s)] - run.heading[0]).std() == pytest.approx(0.05 * 4, rel=0.05)


def test_contagion_has_the_same_chance_per_second_whatever_the_step():
    shares = [
        ek.run_false_alarms(
            "simple", agents=10, rate_per_s=1, runs=3000, parameters={"step_s": step_s}
        ).alarms.iloc[0]
        for step_s in (0.03, 0.015)
    ]
    assert shares[0]["response_probability"] == pytest.approx(shares[1]["response_probability"], abs=0.03)
    assert 0.2 < shares[0]["response_probability"] < 0.8
