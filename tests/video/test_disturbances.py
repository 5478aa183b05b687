"""What a real rig adds to a simulated video does not pass for an animal, or for its movement."""

import numpy as np
import pytest
from PIL import Image, ImageDraw
from scipy import ndimage
from scipy.special import expit
from simulated_videos import Animal, InMemory, Stage, adult, film, larva
from video_checks import FRAMES, assert_follows, fleeing, tracked

from escapekit.video.glitches import glitches
from escapekit.video.morphology import closing, dilation
from escapekit.video.tracking import SURE, track

DISH = [(130 + 120j, 105, 6, 1.2)]


def largest_move_at_rest(result, frames):
    points = np.where(result.confidence[:frames, 0] >= SURE, result.points[:frames, 0], np.nan)
    return np.nanmax(np.abs(points - np.nanmean(points, axis=0)))


@pytest.mark.parametrize("width", [1, 3, 7, 13, 61])
def test_the_morphology_is_scipy_s(width):
    image = np.random.default_rng(width).normal(size=(23, 40)).astype(np.float32)
    np.testing.assert_array_equal(dilation(image, width), ndimage.grey_dilation(image, width, mode="nearest"))
    np.testing.assert_array_equal(closing(image, width), ndimage.grey_closing(image, width, mode="nearest"))


def test_a_tilted_square_is_scipy_s():
    image = np.random.default_rng(0).random((23, 40), np.float32)
    rows, columns = np.mgrid[-4:5, -4:5]
    square = (np.abs(rows) + np.abs(columns) <= 4) & ((rows + columns) % 2 == 0)
    expected = ndimage.grey_dilation(image, footprint=square, mode="constant")
    np.testing.assert_array_equal(dilation(image, 5, tilted=True), expected)


@pytest.mark.parametrize("pixels", [1.5, 4j, 3 - 3j, 9, 12 + 8j])
def test_a_tap_that_shakes_the_dish_is_undone(pixels):
    since = np.maximum(np.arange(FRAMES) - 8, 0)
    shake = pixels * np.sin(0.9 * since) * np.exp(-since / 20)
    midlines = fleeing(onset=28)
    result = tracked([Animal(midlines)], Stage(rims=DISH, shake=shake))
    assert len(result.animals) == 1
    assert result.shake == pytest.approx(np.abs(shake).max(), abs=0.3)
    assert largest_move_at_rest(result, 27) < 1
    assert_follows(result, 0, midlines)


@pytest.mark.parametrize("body", [larva, adult])
def test_an_animal_that_fills_the_frame_is_no_shake(body):
    midlines = fleeing(0, 0.78, 100, turn=0.4, curl=2)
    midlines += 45 + 45j - midlines[0].mean()
    assert tracked([Animal(midlines, body)], Stage(shape=(90, 90), dirt=8, grain=0)).shake == 0


def faint(along, side):
    return 0.3 * adult(along, side)


@pytest.mark.parametrize(("is_mirrored", "count"), [(True, 1), (False, 2)])
def test_a_mirror_image_in_a_wall_is_no_second_animal(is_mirrored, count):
    midlines = fleeing(130 + 110j, 0.1, turn=-2.0)
    other = midlines.conj() + 300j if is_mirrored else midlines + 80j
    planted = [Animal(midlines, adult), Animal(other, faint)]
    stage = Stage(shape=(300, 260), dirt=0)
    result = tracked(planted, stage)
    assert (len(result.animals), len(result.mirror_images)) == (count, 2 - count)
    if is_mirrored:
        assert_follows(result, 0, midlines)
        assert all(tracked(planted, stage, animals=2).animals.values())


@pytest.mark.parametrize("onset", [15, None])
@pytest.mark.parametrize("ink", [0, 255])
def test_the_camera_s_counter_is_no_animal(onset, ink):
    midlines = fleeing(onset=onset)
    frames = []
    for number, frame in enumerate(film([Animal(midlines)], Stage(dirt=0))):
        picture = Image.fromarray(frame)
        counter = f"T {1.37 * number:07.2f} ms F {37 * number:05}"
        ImageDraw.Draw(picture).text((6, 1), counter, ink, font_size=18, stroke_width=1)
        frames.append(np.asarray(picture))
    result = track(InMemory(frames))
    assert len(result.animals) == 1
    assert_follows(result, 0, midlines)


@pytest.mark.parametrize("onset", [30, None])
@pytest.mark.parametrize("blur", [1, 4])
def test_a_loom_on_the_floor_is_no_animal_and_hides_none(onset, blur):
    midlines = fleeing(onset=onset)
    rows, columns = np.indices(Stage().shape)
    distance = np.hypot(columns - 60, rows - 60)
    frames = [
        (frame * (1 - 0.35 * expit((4.0 * number - 20 - distance) / blur))).astype(np.uint8)
        for number, frame in enumerate(film([Animal(midlines)], Stage(dirt=0)))
    ]
    result = track(InMemory(frames))
    assert len(result.animals) == 1
    assert_follows(result, 0, midlines, 0.85)


def test_a_fish_s_own_shadow_does_not_draw_its_midline_aside():
    midlines = fleeing(length=100, onset=5, points=81)
    shadow = Animal(midlines + 3 + 14j, lambda along, side: 0.25 * adult(along, side))
    result = tracked([Animal(midlines, adult), shadow], Stage(dirt=0))
    assert len(result.animals) == 1
    assert np.abs(result.points[:, 0, 1:8, None] - midlines[:, None]).min(axis=2).mean() < 1


def test_a_still_larva_that_drifts_is_no_probe():
    midlines = fleeing(length=140, onset=None) + np.linspace(0, 6 * np.exp(0.4j), FRAMES)[:, None]
    result = tracked([Animal(midlines)], Stage(noise=0.004, dirt=0))
    assert len(result.animals) == 1
    assert_follows(result, 0, midlines)


def pale(along, side):
    return larva(along, side) * np.interp(along, [0.5, 0.65], [1, 0.6])


def test_a_faint_tail_is_as_long_if_the_animal_mostly_rests():
    late, early = (
        tracked([Animal(fleeing(length=90, onset=onset), pale)], Stage(dirt=0, noise=0.04)).length(0)
        for onset in (28, 3)
    )
    assert late > 0.95 * early


def test_a_larva_that_only_turns_before_the_clip_ends_is_whole():
    midlines = fleeing(length=50, onset=38)
    result = tracked([Animal(midlines, pale)], Stage(dirt=0))
    assert result.has_midlines
    assert_follows(result, 0, midlines)


def resting_line(frames=40):
    noise = np.random.default_rng(0).normal(0, 0.1, (frames, 10, 2)) @ [1, 1j]
    return np.linspace(100, 0, 10) + noise


def test_a_tail_that_strays_and_comes_back_is_a_glitch():
    points = resting_line()
    points[10:14, 8:] += 6j
    expected = np.zeros(points.shape, bool)
    expected[10:14, 8:] = True
    np.testing.assert_array_equal(glitches(points, 100), expected)


def test_a_tail_that_leads_a_movement_is_no_glitch():
    points = resting_line()
    points[27:, 8:] += 6j
    points[30:] += 5j * np.arange(1, 11)[:, None]
    assert not glitches(points, 100).any()


def test_a_row_of_fish_at_the_frame_s_edge_is_no_counter():
    lines = [fleeing(50 + 80 * n + 50j, n, 40, frames=12, onset=None if n % 2 else 3) for n in range(12)]
    result = track(InMemory(film([Animal(line) for line in lines], Stage(shape=(760, 980), dirt=0))))
    centres = np.array([look.centre for look in result.animals.values()])
    assert all(np.abs(centres - line[0, 5]).min() < 10 for n, line in enumerate(lines) if n % 2)


def dark_backed(along, side):
    """A larva whose back is nearly as dark as its eyes, and whose flanks are pale."""
    back = (np.abs(side) < 0.02) & (along < 0.5)
    return 0.35 * (np.abs(side) < np.interp(along, [0, 0.1, 0.4, 1], [0.03, 0.08, 0.08, 0.01])) + 1.5 * back


def test_pale_flanks_are_no_shadow():
    midlines = fleeing(200 + 200j, length=170, onset=30)
    result = tracked([Animal(midlines, dark_backed)], Stage(shape=(400, 400), dirt=0))
    assert result.length(0) == pytest.approx(170, rel=0.1)


@pytest.mark.parametrize("onset", [15, None])
def test_stuck_pixels_hide_no_animal(onset):
    midlines = fleeing(onset=onset)
    frames = 4 * np.array(list(film([Animal(midlines)], Stage(dirt=0))), np.uint16)
    frames[:, [0, 60, 60, 239], [0, 80, 81, 100]] = 65535
    assert_follows(track(InMemory(list(frames))), 0, midlines)


def test_bands_of_a_rolling_shutter_are_undone():
    midlines = fleeing()
    rows = np.arange(Stage().shape[0])[:, None]
    frames = [
        (frame * (0.8 + 0.18 * np.sin(rows / 12 + 0.63 * number))).astype(np.uint8)
        for number, frame in enumerate(film([Animal(midlines)], Stage(dirt=0)))
    ]
    result = track(InMemory(frames))
    assert result.length(0) == pytest.approx(tracked([Animal(midlines)], Stage(dirt=0)).length(0), rel=0.05)
    assert_follows(result, 0, midlines)


def test_black_bars_that_touch_the_rim_hide_no_still_larva():
    midlines = fleeing(320 + 240j, length=80, onset=None)
    rows, columns = np.indices((480, 640))
    rim = 1 - 0.7 * np.exp(-(((np.hypot(columns - 320, rows - 240) - 228) / 4) ** 2))
    shade = rim * (np.abs(columns - 320) < 225)
    frames = film([Animal(midlines)], Stage(shape=rim.shape, dirt=0, vignette=0.1))
    assert_follows(
        track(InMemory([(16 + 0.86 * frame * shade).astype(np.uint8) for frame in frames])), 0, midlines
    )
