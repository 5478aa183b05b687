import numpy as np
import pytest
from numba import njit

from escapekit.core.fast_trig import arctan2, sin_cos


@njit
def directions(y, x):
    return np.array([arctan2(y[i], x[i]) for i in range(len(x))])


def test_arctan2_agrees_with_numpy_at_every_scale():
    rng = np.random.default_rng(0)
    y, x = rng.normal(size=(2, 200_000)) * 10 ** rng.uniform(-6, 6, (2, 200_000))
    np.testing.assert_allclose(directions(y, x), np.arctan2(y, x), rtol=2e-13, atol=0)


@pytest.mark.parametrize("y", [-1.0, 0.0, 1.0, np.nan])
@pytest.mark.parametrize("x", [-1.0, 0.0, 1.0, np.nan])
def test_arctan2_on_the_axes_and_for_missing_points(y, x):
    assert arctan2(y, x) == pytest.approx(np.arctan2(y, x), abs=1e-15, nan_ok=True)


def test_sin_cos_agree_with_numpy():
    angles = np.linspace(-300, 300, 20_001)
    ours = np.array([sin_cos(angle) for angle in angles])
    np.testing.assert_allclose(ours, np.column_stack([np.sin(angles), np.cos(angles)]), rtol=0, atol=1e-13)
