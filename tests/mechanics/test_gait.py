import math

import mechanics_oracle as oracle
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import escapekit as ek

POSE = ["x_lengths", "y_lengths", "rotation_deg"]
WAVES = st.lists(st.floats(-60, 60), min_size=4, max_size=4)


def final(gait, **options):
    return ek.simulate_gait(gait, **options).motion[POSE].iloc[-1].to_numpy()


def wavy(weights):
    a, b, c, d = weights
    return lambda t: (a * math.sin(5 * t) + b * t, c * math.cos(7 * t) + d * t * t)


@pytest.mark.parametrize(("density", "turn"), [(0, 62.117), (1, 28.443)])
def test_the_turning_gait(density, turn):
    assert final("turn", density_ratio=density)[2] == pytest.approx(turn, abs=5e-4)


def test_the_swimming_gait_goes_straight_ahead():
    x, y, rotation = final("swim")
    assert x == pytest.approx(3 * final("swim", cycles=1)[0])
    assert x > 1
    assert_allclose([y, rotation], 0, atol=1e-9)


def test_turn_then_swim_leaves_the_turn_at_five_sixths():
    both, turn = ek.simulate_gait("turn-then-swim"), ek.simulate_gait("turn", cycles=5 / 6, samples=101)
    assert_allclose(both.motion.iloc[:101], turn.motion, atol=1e-8)
    assert_allclose(np.hypot(both.motion["head_bend_deg"], both.motion["tail_bend_deg"])[100:], 60)
    assert both.motion["rotation_deg"].iloc[-1] == pytest.approx(turn.motion["rotation_deg"].iloc[-1])
    # At the switch the bends are 60° × (∓√3/2 + 1/2)/√2, and the chord is the sum of the three links.
    head, tail = np.radians(60 / 2**0.5 * (0.5 + np.array([-1, 1]) * 3**0.5 / 2))
    chord = np.angle(1 + np.exp(1j * head) + np.exp(-1j * tail), deg=True)
    assert f"snout has turned {both.totals['rotation_deg'][0] + chord:.1f}°" in both.notes[0]


@pytest.mark.parametrize("body", [{}, {"semi_axes": (1, 0.03, 0.2)}, {"density_ratio": 2.5}])
def test_any_function_agrees_with_an_ode_solver(body):
    gait = wavy([70, 20, -50, 40])
    expected = oracle.final_pose(ek.ThreeLinkFish(**body).inertia, gait, 1.5)
    assert_allclose(final(gait, duration_s=1.5, **body), expected, atol=1e-5)


@settings(max_examples=15)
@given(WAVES, st.floats(0.1, 0.9))
def test_a_retraced_path_gives_no_net_motion(weights, turning_point):
    path = wavy(weights)
    pose = final(lambda t: path(min(t / turning_point, (1 - t) / (1 - turning_point))), samples=20)
    assert_allclose(pose, 0, atol=1e-5)


@settings(max_examples=15)
@given(WAVES)
def test_mirroring_flips_the_turn(weights):
    mirrored = final(wavy(-np.array(weights)), samples=20)
    assert_allclose(mirrored, final(wavy(weights), samples=20) * [1, -1, -1], atol=1e-9)
    assert_allclose(final(wavy(weights), side="right", samples=20), mirrored, atol=1e-9)


@settings(max_examples=15)
@given(WAVES, st.sampled_from([1e-6, 0.02, 1e5]), st.floats(1, 3))
def test_rescaling_time_changes_nothing(weights, duration, power):
    path = wavy(weights)
    warped = final(lambda t: path((t / duration) ** power), duration_s=duration, samples=20)
    assert_allclose(warped, final(path, samples=20), atol=1e-5)


def test_accuracy_does_not_depend_on_the_samples():
    assert_allclose(final("turn", cycles=64, samples=2), final("turn", cycles=64, duration_s=2), atol=1e-6)


def test_a_gait_in_single_precision_is_integrated():
    circle = oracle.ellipse_deg(60, 60)
    assert_allclose(final(lambda t: np.float32(circle(t))), final("turn"), atol=1e-4)


def test_a_gait_through_the_tail_is_named():
    assert "beyond 120°" in ek.simulate_gait("turn", amplitude_deg=95).notes[0]
    assert "folded flat" in ek.simulate_gait("turn", amplitude_deg=120).notes[0]
    assert ek.simulate_gait("turn").notes == []


@pytest.mark.parametrize(
    ("gait", "options", "message"),
    [
        ("trun", {}, "Did you mean 'turn'"),
        ("turn", {"duration_s": -1}, "`duration_s` must be above 0"),
        ("turn", {"samples": 1}, "`samples` must be at least 2"),
        ("turn", {"cycles": 1e9}, "`cycles` must be above 0 and at most 10,000"),
        (lambda t: (0, 0), {"cycles": 2}, "for named gaits"),
        (lambda t: 3.0, {}, "must return two numbers"),
        (lambda t: (0, math.nan), {}, "must return two numbers"),
        (lambda t: (0, 90 * (t > 0.3001)), {}, "jumps at 0.3001 s"),
    ],
)
def test_bad_gaits_are_refused(gait, options, message):
    with pytest.raises(ek.InputError, match=message):
        ek.simulate_gait(gait, **options)
