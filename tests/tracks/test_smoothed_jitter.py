import numpy as np
import pytest
from scipy.ndimage import gaussian_filter1d

from escapekit.tracks.motion import jitter, smoothed_jitter

TIME = np.arange(3000)[:, None, None] / 60
WALK = 200 * np.concatenate([np.sin(TIME / 3), np.cos(TIME / 5)], axis=2)
WHITE = np.random.default_rng(0).normal(size=WALK.shape)


@pytest.mark.parametrize("frames", [1, 2])
def test_noise_that_smoothing_hid_is_found(frames):
    noise = gaussian_filter1d(WHITE, frames, axis=0)
    points = WALK + 1.5 * noise / noise.std()
    assert jitter(points)[0] < 0.4
    assert smoothed_jitter(points) == pytest.approx(1.5, rel=0.35)


def test_neither_movement_nor_white_noise_passes_for_it():
    assert smoothed_jitter(WALK) == smoothed_jitter(WALK + WHITE) == 0
