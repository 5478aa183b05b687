import numpy as np
import pytest
from scipy.signal import savgol_filter

import escapekit as ek
from escapekit.tracks import series
from escapekit.tracks.noise import jitter


def swimmer(heading, speed, fps, noise=0.0, keypoints=("head", "tail"), **more):
    """An animal of length 1 that moves along its heading."""
    axis = np.stack([np.cos(heading), np.sin(heading)], axis=1)
    centre = np.cumsum(axis * np.reshape(speed, (-1, 1)) / fps, axis=0)
    along = np.linspace(0.5, -0.5, len(keypoints)) if len(keypoints) > 1 else np.zeros(1)
    positions = centre[:, None] + along[:, None] * axis[:, None]
    positions += np.random.default_rng(0).normal(0, noise, positions.shape)
    return ek.Tracks(positions=positions[:, None], individuals=("a",), keypoints=keypoints, fps=fps, **more)


def error(cleaned, heading):
    return np.abs(np.angle(np.exp(1j * (cleaned.heading_rad[:, 0] - heading))))


def test_smoothing_is_scipys_on_each_stretch():
    values = np.random.default_rng(1).normal(size=(90, 3))
    values[40:43, 0] = values[48, 0] = np.nan
    smoothed = series.smooth(values, 11, 5)
    np.testing.assert_allclose(smoothed[:, 1], savgol_filter(values[:, 1], 11, 5), atol=1e-10)
    for part in (slice(0, 40), slice(49, 90)):
        np.testing.assert_allclose(smoothed[part, 0], savgol_filter(values[part, 0], 11, 5), atol=1e-10)
    np.testing.assert_array_equal(smoothed[40:49, 0], values[40:49, 0])


def test_only_short_gaps_are_bridged_and_the_input_is_untouched():
    confidence = np.ones((60, 1, 2))
    confidence[:2] = confidence[10:13] = confidence[30:34] = 0.1
    tracks = swimmer(np.zeros(60), 1.0, 100, confidence=confidence)
    before = tracks.positions.copy()
    cleaned = ek.clean_tracks(tracks, max_gap_s=0.03).tracks.positions
    assert np.flatnonzero(np.isnan(cleaned[:, 0, 0, 0])).tolist() == [0, 1, 30, 31, 32, 33]
    np.testing.assert_allclose(cleaned[10:13], before[10:13])
    np.testing.assert_array_equal(tracks.positions, before)


def test_resampling_keeps_the_clock_and_the_gaps():
    tracks = swimmer(np.zeros(50), 2.0, 25, first_frame=7)
    tracks.positions[20:30] = np.nan
    cleaned = ek.clean_tracks(tracks, resample_fps=60)
    time, x = cleaned.tracks.time_s, cleaned.centre[:, 0, 0]
    np.testing.assert_array_equal(np.isnan(x), (time > 26 / 25) & (time < 37 / 25))
    np.testing.assert_allclose(x[~np.isnan(x)], 2 * (time[~np.isnan(x)] - 6 / 25))


@pytest.mark.parametrize("speed", [0.0, 3.0])
@pytest.mark.parametrize("swapped", [slice(20, 21), slice(20, 45), slice(0, 1), slice(98, 100)])
@pytest.mark.parametrize("keypoints", [("head", "tail"), ("head", "a", "b", "c", "tail")])
def test_flips_are_repaired(speed, swapped, keypoints):
    heading = np.linspace(0, 1, 100)
    tracks = swimmer(heading, speed, 30, 0.005, keypoints)
    tracks.positions[swapped] = tracks.positions[swapped, :, ::-1].copy()
    cleaned = ek.clean_tracks(tracks)
    assert error(cleaned, heading).max() < 0.15
    assert cleaned.flipped.sum() == swapped.stop - swapped.start


@pytest.mark.parametrize("frames", [1, 2, 8])
@pytest.mark.parametrize("speed", [0.0, 5.0])
def test_a_real_about_turn_is_kept_beside_a_flip(frames, speed):
    heading = np.pi * np.clip((np.arange(100) - 10) / frames, 0, 1)
    tracks = swimmer(heading, speed * (heading > 0), 30, 0.005)
    tracks.positions[60:63] = tracks.positions[60:63, :, ::-1].copy()
    assert error(ek.clean_tracks(tracks), heading).max() < 0.1


def test_a_lasting_flip_is_known_by_its_travel_but_fleeing_backwards_is_no_flip():
    tracks = swimmer(np.zeros(100), 3.0, 30, 0.005)
    tracks.positions[30:] = tracks.positions[30:, :, ::-1].copy()
    assert error(ek.clean_tracks(tracks), 0).max() < 0.1
    assert error(ek.clean_tracks(swimmer(np.zeros(100), -3.0, 30, 0.005)), 0).max() < 0.1


def test_a_heading_column_is_repaired_and_bridged_across_the_seam():
    heading = np.linspace(3, 3.4, 40)
    column = np.angle(np.exp(1j * heading))[:, None]
    column[13:16], column[25:28] = np.nan, column[25:28] + np.pi
    cleaned = ek.clean_tracks(swimmer(heading, 1.0, 100, 0.001, ("centroid",), heading_rad=column))
    assert cleaned.heading_source == ("column",)
    assert error(cleaned, heading).max() < 1e-9


@pytest.mark.parametrize("whole_pixels", [False, True])
def test_a_still_centroid_has_no_heading(whole_pixels):
    tracks = swimmer(np.full(300, 1.0), 200.0 * (np.arange(300) >= 200), 100, 0.25, ("centroid",))
    if whole_pixels:
        np.rint(tracks.positions, out=tracks.positions)
    cleaned = ek.clean_tracks(tracks, smooth_s=0.1)
    assert np.isnan(cleaned.heading_rad[:170]).all()
    assert error(cleaned, 1.0)[205:].max() < 0.3
    assert "a still animal has none" in " ".join(cleaned.notes)


def test_jitter_is_the_standard_deviation_of_the_noise():
    tracks = swimmer(np.linspace(0, 6, 4000), 5.0, 100, 0.02)
    np.testing.assert_allclose(jitter(tracks.positions), 0.02, rtol=0.06)


def test_the_body_is_found_by_names_or_by_its_line():
    def body(keypoints, **names):
        cleaned = ek.clean_tracks(swimmer(np.zeros(9), 1.0, 30, keypoints=tuple(keypoints)), **names)
        return cleaned.body.head, cleaned.body.rear, cleaned.body.midline, cleaned.body_length[0]

    assert body("abcdefg") == (0, 2, tuple(range(7)), pytest.approx(1))
    assert body(["Tail", "mid", "Snout"])[:3] == (2, 1, (2, 1, 0))
    assert body("abcdefg", head="A", tail="g")[:2] == (0, 6)
    assert body("abcdefg", midline="g, d, a")[:3] == (6, 3, (6, 3, 0))
    with pytest.raises(ek.InputError, match=r"no keypoint 'snot'.*Did you mean 'snout'"):
        body(["snout", "tail"], head="snot")


def test_a_path_is_chosen_by_index_or_by_name():
    positions = np.arange(40.0).reshape(10, 2, 2)
    cleaned = ek.clean_tracks(positions, fps=10, y="up")
    for individual in (1, 1.0, cleaned.tracks.individuals[1]):
        np.testing.assert_allclose(cleaned.path(individual), positions[:, 1])
    for individual in (2, 0.5, None):
        with pytest.raises(ek.InputError, match="from 0 to 1"):
            cleaned.path(individual)
