import json
from dataclasses import replace

import numpy as np
import pytest
from scipy.special import expit

import escapekit as ek
from escapekit.decisions.exposure import Exposure
from escapekit.decisions.models import MODELS
from escapekit.decisions.rules.rescaling import memory_weights

SIZE, LOOM, TRANSLATION = np.array([[12.0, 5, 30], [3, 40, 0], [-20, 7, 55]])
V = np.column_stack([SIZE, LOOM, abs(TRANSLATION)])
BETA, D = np.array([0.03, 0.02, -0.01]), -3.0
EACH = expit(D + V @ BETA)
BY_HAND = {
    "p1": (BETA, expit(D + V.sum(0) @ BETA)),
    "p2": (BETA, 1 - np.prod(1 - EACH)),
    "p3": ([0.05], expit(D + 0.05 * 40)),
    "p4": (BETA, EACH[1]),
    "p5": ([-2], expit(D - 2 * 5 / 40)),
    "p6": ([0.1, 0.2], expit(D + 0.1 * 40 * np.exp(-0.2 * 5))),
    "p7": ([0.1, 0.02], expit(D + 0.1 * 40 * np.exp(-0.02 * 47))),
    "p8": ([0.3], expit(D + 0.3 * 5)),
    "a1": (BETA, expit(D + V.mean(0) @ BETA)),
    "a2": (BETA, EACH.mean()),
    # The frame before had no motion, and has e⁻¹ of the present one's weight.
    "rr": ([2, 0.5, 4, 0.1], expit(D + 2 * 84 / (4 + 84 / (1 + np.exp(-1))))),
    "saturating": ([2, 0.5, 4], expit(D + 2 * 84 / (4 + 84))),
    "distance-rank": ([-1, -2, -0.3], 1 - expit(-D) * (1 - expit(-1 + 2 - 0.6)) * (1 - expit(-1 - 0.9))),
    "simple": ([0.1], 1 - expit(-D) * 0.9**2),
    "fractional": ([0.1], 1 - expit(-D) * (1 - (1 - 0.9**2) / 3)),
    "intercept-only": ([], expit(D)),
}


ROW = np.array([1])


def seen(loom=LOOM, stop=3):
    """A frame with nobody visible, then one with up to three neighbours, of which two flee."""
    inputs = {
        "size_deg": SIZE,
        "loom_deg_s": loom,
        "translation_deg_s": abs(TRANSLATION),
        "distance_m": np.array([0.1, 1, 0.5]),
        "fleeing": np.array([True, True, False]),
    }
    offsets = np.array([0, 0, stop])
    return Exposure(
        offsets=offsets, neighbours=np.arange(3), inputs=inputs, interval_s=0.1, age=np.int32([1, 2])
    )


def probability(name, values, loom=LOOM, stop=3):
    return expit(MODELS[name].logits(np.array([D]), np.array(values, float), seen(loom, stop), ROW)[0])


@pytest.mark.parametrize("name", MODELS)
def test_each_model_is_its_formula(name):
    values, expected = BY_HAND[name]
    assert probability(name, values) == pytest.approx(expected, rel=1e-12)


@pytest.mark.parametrize("name", [name for name in MODELS if name != "p5"])
def test_with_nobody_visible_only_the_intercept_is_left(name):
    assert probability(name, BY_HAND[name][0], stop=0) == pytest.approx(expit(D))


def test_time_to_contact_is_ten_seconds_as_loom_vanishes():
    for looms, stop in [(LOOM * 1e-9, 3), (LOOM * 0, 3), (LOOM, 0)]:
        assert probability("p5", [-0.2], looms, stop) == pytest.approx(expit(D - 2))


def test_when_nothing_looms_the_fastest_to_translate_dominates():
    assert probability("p4", BETA, LOOM * 0) == pytest.approx(EACH[2])
    assert probability("p8", [0.3], LOOM * 0) == pytest.approx(expit(D))


@pytest.mark.parametrize("name", ["p2", "a2", "distance-rank", "simple", "fractional"])
def test_derivatives_that_are_written_out(name):
    def at(point):
        logits = MODELS[name].with_derivatives(point[:1], point[1:], seen(), ROW)
        return np.vstack([logits.values, logits.by_intercept, logits.by_parameter])[:, 0]

    point = np.array([D, *BY_HAND[name][0]])
    numeric = [(at(point + step)[0] - at(point - step)[0]) / 2e-6 for step in 1e-6 * np.eye(len(point))]
    assert at(point)[1:] == pytest.approx(numeric, rel=1e-6)
    assert np.isfinite([at(point * 1e4), at(point * -1e4)]).all()


def test_the_ceiling_of_rescaling_depends_on_the_frame_rate():
    assert 1 / memory_weights(0.1, 0.03, 0.6)[0] == pytest.approx(3.85, abs=0.005)
    assert 1 / memory_weights(0.1, 1 / 60, 0.6)[0] == pytest.approx(6.5, abs=0.005)


def test_own_rule_is_compiled_with_its_arguments_in_any_order():
    @ek.decision_rule(gain=(0, 5), power=(0, 2))
    def strongest(power, loom_deg_s, gain):
        return gain * loom_deg_s.max() ** power

    values = np.array([3, 0.5])
    assert strongest.needs == ("loom_deg_s",)
    features = strongest.feature(values, replace(seen(), offsets=np.array([0, 1, 1, 3])), np.arange(3))
    assert features == pytest.approx([3 * 3**0.5, 0, 3 * 40**0.5])


@pytest.mark.parametrize(
    ("bounds", "function", "complaint"),
    [
        ({"gain": (0, 1)}, lambda size_deg: 0, "bounds for 'gain'"),
        ({"gain": (1, 0)}, lambda gain: 0, "finite bounds"),
        ({"gain": 3}, lambda gain: 0, "finite bounds"),
        ({"gain": (0, 1)}, lambda size_deg, gain: gain * size_deg, "must return one number"),
        ({"gain": (0, 1)}, lambda size_deg, gain: gain * size_deg[3], "IndexError"),
    ],
)
def test_a_faulty_rule_is_refused(bounds, function, complaint):
    with pytest.raises(ek.InputError, match=complaint):
        ek.decision_rule(**bounds)(function).feature(np.ones(1), seen(), ROW)


FIT = ek.DecisionFit(
    model="p6",
    parameters={"damping_per_deg": 0.2, "gain": 0.1},
    intercepts={"Zanclidae": None, "Scaridae": -6.5},
    likelihood="hazard",
    interval_s=0.03,
    sensing=ek.Sensing(body="cylinder", range_m=2.5),
)


def test_a_fit_survives_its_file(tmp_path):
    (tmp_path / "fit.json").write_text(FIT.to_json())
    fit = ek.read_fit(tmp_path / "fit.json")
    assert fit == FIT
    assert (fit.values.tolist(), fit.intercept()) == ([0.1, 0.2], -6.5)
    with pytest.raises(ek.InputError, match="no probability per frame"):
        replace(fit, likelihood="window-mean").require_per_frame()


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        ({"format_version": 3}, "newer escapekit"),
        ({"parameters": {"gain": 1}}, "parameters of p6"),
        ({"parameters": {"gain": "a", "damping_per_deg": 1}}, "not a fit"),
        ({"intercepts": {}}, "needs an intercept"),
        ({"sensing": {"body": "ball"}}, "body cannot be"),
        ({"interval_s": None}, "frame interval"),
        ({"units": {"size": "rad"}}, "units"),
    ],
)
def test_a_damaged_fit_is_refused(change, complaint):
    with pytest.raises(ek.InputError, match=f"fit.json.*{complaint}"):
        ek.DecisionFit.from_json(json.dumps(json.loads(FIT.to_json()) | change), "fit.json")
