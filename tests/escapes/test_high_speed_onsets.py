"""The onset of a midline in a high-speed film, beside shakes, a straying tail and faults of the film."""

import numpy as np
import pytest
from escapes.bodies import c_start, fish, tracks_of

import escapekit as ek

ONSET = 45.3
TIME = np.arange(100)


def found(points, **more):
    names = ["snout", *(f"midline{number}" for number in range(points.shape[1] - 2)), "tail_tip"]
    return ek.find_escapes(tracks_of(points, 1000, names, noise=0.05, **more))


def escape_of(points, **more):
    return found(points, **more).trials.iloc[0]


def shake(pixels):
    since = np.maximum(TIME - 30, 0)
    return (pixels * np.sin(0.5 * since) * np.exp(-since / 20))[:, None]


def test_the_onset_follows_the_true_start_between_frames():
    starts = np.linspace(45, 46, 11)
    errors = [1000 * escape_of(c_start(onset=start))["onset_s"] - start for start in starts]
    assert np.abs(errors).max() < 1
    assert np.ptp(errors) < 0.3


@pytest.mark.parametrize("pixels", [6, 15j, -10 + 10j])
def test_a_shake_of_the_dish_is_no_onset(pixels):
    escape = escape_of(c_start(onset=ONSET) + shake(pixels))
    assert 1000 * escape["onset_s"] == pytest.approx(ONSET, abs=1)


def test_a_still_animal_that_is_shaken_has_not_escaped():
    assert found(c_start()[:1] + shake(30j)).clips["status"].tolist() == ["no response"]


def dart(way, onset=ONSET):
    """A stiff body that goes 0.33 lengths, in the direction `way` from its heading."""
    rest = c_start()[:1]
    forwards = (rest[0, 0] - rest[0, -1]) / abs(rest[0, 0] - rest[0, -1])
    return rest + way * forwards * 3 * np.clip(TIME - onset, 0, 11)[:, None]


@pytest.mark.parametrize("way", [1, 1j, -1])
def test_a_stiff_body_that_darts_is_not_shaken(way):
    escape = escape_of(dart(way))
    assert 1000 * escape["onset_s"] == pytest.approx(ONSET, abs=1)
    assert "shake" not in escape["flags"]


def test_a_stiff_body_that_is_shaken_before_it_darts_is_flagged():
    assert "shake" in escape_of(dart(3) + shake(10))["flags"]


def test_hops_are_no_repeated_frames():
    pace = np.tile([0, 0, 20, 60, 45, 10], 8)
    path = np.cumsum(np.concatenate([np.zeros(60), pace, np.zeros(30)]))
    escape = ek.find_escapes(tracks_of(path[:, None] + np.array([30, 0j]), 30, noise=0.1)).trials.iloc[0]
    assert "repeat" not in escape["flags"]


def test_a_faint_tip_that_strays_and_stays_is_no_onset():
    points = c_start(onset=ONSET)
    points[28:46, -1] += 0.08j * (points[0, 0] - points[0, -1])
    confidence = np.ones((len(points), 1, points.shape[1]))
    confidence[..., -1] = 0.7
    assert 1000 * escape_of(points, confidence=confidence)["onset_s"] == pytest.approx(ONSET, abs=1)


@pytest.mark.parametrize("every", [None, 3, 5])
def test_repeated_frames_are_flagged(every):
    points = c_start(onset=20)
    shown = np.repeat(points, 1 + (TIME % every == 0), axis=0) if every else points
    assert ("repeat frames" in escape_of(shown)["flags"]) == bool(every)


@pytest.mark.parametrize("pixels", [0, 6])
def test_a_midline_that_leaps_at_the_onset_is_flagged(pixels):
    points = c_start(onset=ONSET)
    points[42:, :3] += pixels * (1 + 1j)
    assert ("leapt" in escape_of(points)["flags"]) == bool(pixels)


def test_a_slow_bend_is_timed_from_its_start_although_the_tracks_jolt_later():
    points = fish([60, 105, 140, 170], [0, 120, -80, 0], [0, 40, 40, 40], frames=200)
    points -= points[:, [4]]
    points[101:110:4] += 18
    assert 1000 * escape_of(points)["onset_s"] == pytest.approx(60, abs=2)
