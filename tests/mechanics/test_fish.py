import mechanics_oracle as oracle
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import escapekit as ek

BEND = st.floats(-180, 180)


def test_added_mass_of_the_papers_link():
    fish = ek.ThreeLinkFish(density_ratio=1)
    assert_allclose(fish.added_mass, [0.142541, 3.007758, 0.372953], atol=5e-7)
    assert_allclose(fish.inertia, [1.142541, 4.007758, 0.580953], atol=5e-7)


@pytest.mark.parametrize("across", [1, 1 - 1e-12, 1 - 2e-8])
def test_a_sphere_drags_half_its_volume_and_spins_freely(across):
    assert_allclose(ek.ThreeLinkFish(semi_axes=(1, across, 1)).added_mass, [0.5, 0.5, 0], atol=1e-7)


def test_a_prolate_spheroid_has_the_closed_form():
    e = np.sqrt(1 - 0.25**2)
    p = 2 * (1 - e**2) / e**3 * (np.arctanh(e) - e)
    q = 1 / e**2 - (1 - e**2) / e**3 * np.arctanh(e)
    spin = e**4 * (q - p) / ((2 - e**2) * (2 * e**2 - (2 - e**2) * (q - p))) * (1 + 0.25**2) / 5
    assert_allclose(ek.ThreeLinkFish(semi_axes=(4, 1, 1)).added_mass, [p / (2 - p), q / (2 - q), spin])


def test_a_deep_link_tends_to_an_elliptic_cylinder():
    assert_allclose(ek.ThreeLinkFish(semi_axes=(1, 0.5, 200)).added_mass[:2], [0.5, 2], rtol=1e-3)


def test_a_body_is_three_links_long():
    assert ek.ThreeLinkFish(size=(30, 2, 10)).added_mass == pytest.approx(ek.ThreeLinkFish().added_mass)


def test_the_papers_connection():
    expected = [[0.66301, 0.58552], [-0.15273, -0.14415], [-0.21838, 0.31749]]
    assert_allclose(ek.ThreeLinkFish().connection(*np.degrees([0.7, -0.3])), expected, atol=5e-6)


@given(BEND, BEND, st.floats(0.05, 1), st.floats(0.1, 3), st.floats(0, 5))
def test_the_connection_keeps_momentum_zero(head, tail, across, deep, density):
    fish = ek.ThreeLinkFish(semi_axes=(1, across, deep), density_ratio=density)
    expected = oracle.connection(fish.inertia, *np.radians([head, tail]))
    assert_allclose(fish.connection(head, tail), expected, atol=1e-7)


@given(BEND, BEND)
def test_curls_are_the_connections_derivatives(head, tail):
    fish, step = ek.ThreeLinkFish(), 1e-4
    by_head = fish.connection(head + step, tail) - fish.connection(head - step, tail)
    by_tail = fish.connection(head, tail + step) - fish.connection(head, tail - step)
    assert_allclose(fish.curls(head, tail), (by_head[:, 1] - by_tail[:, 0]) / np.radians(2 * step), atol=1e-7)


@pytest.mark.parametrize("density", [0, 1])
def test_the_line_integral_equals_the_area_integral(density):
    major, minor = 70, 45
    nodes, weights = np.polynomial.legendre.leggauss(48)
    radii, angles = (nodes[:, None] + 1) / 2, np.arange(128) * 2 * np.pi / 128
    c_shape, s_shape = major * (1 + radii * np.cos(angles)), minor * radii * np.sin(angles)
    fish = ek.ThreeLinkFish(density_ratio=density)
    curl = fish.curls((c_shape + s_shape) / 2**0.5, (c_shape - s_shape) / 2**0.5)[..., 2]
    area_integral = np.pi * np.radians(major) * minor * weights @ (radii * curl).mean(axis=1)
    line = ek.simulate_gait(oracle.ellipse_deg(major, minor), density_ratio=density)
    assert line.motion["rotation_deg"].iloc[-1] == pytest.approx(area_integral, abs=1e-7)


@pytest.mark.parametrize("across", [0.01, 0.2, 0.6, 1])
def test_at_the_touching_bend_the_head_reaches_the_plane_of_symmetry(across):
    bend = np.radians(ek.ThreeLinkFish(semi_axes=(1, across, 1)).touching_bend_deg)
    around = np.linspace(0, 2 * np.pi, 20_001)
    outline = 1 + np.exp(1j * bend) * (1 + np.cos(around) + 1j * across * np.sin(around))
    assert outline.real.min() == pytest.approx(0, abs=1e-6)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"semi_axes": (1, 0, 1)}, "`semi_axes`: .across. must be above 0"),
        ({"semi_axes": (-1, -0.2, -1)}, "`semi_axes`: .along. must be above 0"),
        ({"semi_axes": (0.2, 1, 1)}, "cannot be wider than it is long"),
        ({"semi_axes": (1, 1e-6, 1)}, "width over its length must be at least"),
        ({"semi_axes": (1, 0.2)}, "needs three numbers"),
        ({"size": (4, 0.3, np.nan)}, "`size`: .depth. must be above 0"),
        ({"size": (4, 0.3, 1), "semi_axes": (1, 0.2, 1)}, "not both"),
        ({"density_ratio": -1}, "`density_ratio` must be at least 0"),
    ],
)
def test_impossible_bodies_are_refused(options, message):
    with pytest.raises(ek.InputError, match=message):
        ek.ThreeLinkFish(**options)
