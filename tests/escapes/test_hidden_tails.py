"""Stages are timed, or doubted, when a tracker loses the tail or is unsure of it."""

import numpy as np
import pytest
from escapes.bodies import fish, tracks_of

import escapekit as ek
from escapekit.escapes.stages import find_stages, peak_offset


@pytest.mark.parametrize("gap", [[], [11], [11, 12, 13], [8, 9, 11]])
def test_the_top_of_a_parabola_is_found_across_a_gap(gap):
    angle = -((np.arange(20) - 10.3) ** 2)
    angle[gap] = np.nan
    assert peak_offset(angle, 10) == pytest.approx(0.3)


def test_a_bend_that_is_first_seen_at_its_height_is_still_stage_1():
    bend = np.radians(np.interp(np.arange(40), [0, 10, 22, 39], [0, 150, -90, 0]))
    bend[:10] = np.nan
    stages = find_stages(bend, True, is_bend=True)
    assert (stages.first, stages.second) == (10, 22)


def escape_of(points, tip_confidence):
    confidence = np.ones((len(points), 1, points.shape[1]))
    confidence[..., -1] = tip_confidence
    return ek.find_escapes(tracks_of(points, 1000, noise=0.05, confidence=confidence)).trials.iloc[0]


@pytest.mark.parametrize(
    ("headings", "tip_confidence", "is_flagged"),
    [([0, 30, 10, -35], 0.7, True), ([0, 30, 10, -35], 1.0, False), ([0, 30, 10, 10], 0.7, False)],
)
def test_a_weak_turn_is_doubted_if_a_faint_tail_times_it(headings, tip_confidence, is_flagged):
    points = fish([40, 50, 62, 70], [0, 70, -50, 0], headings)
    assert ("tip of the tail" in escape_of(points, tip_confidence)["flags"]) == is_flagged


def test_a_body_whose_tip_is_never_seen_has_the_length_of_the_rest():
    points = fish([40, 50, 62, 80], [0, 150, -80, 0], [0, 100, 80, 80])
    whole, cut = (escape_of(points, confidence) for confidence in (1.0, 0.0))
    assert cut["onset_s"] == pytest.approx(whole["onset_s"], abs=0.001)
    assert cut["peak_speed_bl_s"] == pytest.approx(whole["peak_speed_bl_s"] * 11 / 10, rel=0.1)


@pytest.mark.parametrize("lost", [slice(44, 58), slice(65, None)])
def test_the_heading_times_a_stage_whose_end_the_tail_hides(lost):
    points = fish([40, 50, 62, 74, 86], [0, 200, -120, 60, 0], [0, 120, 15, 70, 50])
    confidence = np.ones((len(points), 1))
    confidence[lost] = 0
    assert escape_of(points, confidence)["turn_stage2_deg"] == pytest.approx(
        escape_of(points, 1.0)["turn_stage2_deg"], abs=6
    )


def test_a_midline_ends_before_a_tip_that_is_named_but_never_seen():
    points = fish([40, 50, 62, 80], [0, 150, -80, 0], [0, 100, 80, 80])
    points[:, -1] = np.nan
    names = ["snout", *(f"midline{number}" for number in range(10)), "tail_tip"]
    escape = ek.find_escapes(tracks_of(points, 1000, names, noise=0.05)).trials.iloc[0]
    assert (escape["onset_s"], escape["turn_stage2_deg"]) == pytest.approx((0.04, 80), rel=0.05)


def test_a_weak_turn_is_doubted_if_the_tip_is_too_faint_to_be_used():
    points = fish([40, 50, 62, 70], [0, 70, -50, 0], [0, 30, 10, -35])
    names = ["snout", *(f"midline{number}" for number in range(10)), "tail_tip"]
    confidence = np.ones((len(points), 1, 12))
    confidence[..., -1] = 0.2
    trials = ek.find_escapes(tracks_of(points, 1000, names, noise=0.05, confidence=confidence)).trials
    assert "tip of the tail" in trials["flags"][0]


@pytest.mark.parametrize(
    ("pixels", "tip_confidence", "is_flagged"), [(40, 0.7, True), (40, 1.0, False), (60, 0.7, False)]
)
def test_a_small_animal_with_a_faint_tail_is_doubted(pixels, tip_confidence, is_flagged):
    points = fish([40, 50, 62, 80], [0, 150, -80, 0], [0, 100, 80, 80]) * pixels / 100
    assert ("pixels" in escape_of(points, tip_confidence)["flags"]) == is_flagged


@pytest.mark.parametrize("strays", [0, 12])
def test_a_tail_that_strays_before_the_escape_is_flagged(strays):
    points = fish([40, 50, 62, 80], [0, 150, -80, 0], [0, 100, 80, 80])
    points[:, -3:] += 1j * np.interp(np.arange(140), [22, 40, 50], [0, strays, 0])[:, None] * [0.5, 1, 1.5]
    assert ("head kept still" in escape_of(points, 1.0)["flags"]) == bool(strays)
