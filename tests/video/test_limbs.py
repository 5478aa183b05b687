"""Simulated animals with legs or a thin tail get a centre and an axis, and a doubt about their front."""

from itertools import islice

import numpy as np
import pytest
from simulated_videos import Animal, InMemory, Stage, adult, film, swimming, tadpole
from video_checks import FRAMES, fleeing, tracked
from video_files import write_film

import escapekit as ek
from escapekit.video.read import open_video
from escapekit.video.tracking import SURE, track

ASSUMED = "it was assumed to flee head first"


def cockroach(along, side):
    """The antennae take the first 45% of its length."""
    trunk = ((along - 0.72) / 0.28) ** 2 + (side / 0.085) ** 2 < 1
    legs = sum(
        np.abs(along - root - slant * np.abs(side)) < 0.011
        for root, slant in [(0.62, -0.6), (0.72, 0.1), (0.8, 0.8)]
    )
    antennae = (np.abs(np.abs(side) - 0.4 * (0.46 - along)) < 0.006) & (along < 0.46)
    return 2.0 * trunk + 1.3 * legs * (np.abs(side) < 0.23) + 0.9 * antennae


def mouse(along, side):
    trunk = ((along - 0.28) / 0.28) ** 2 + (side / 0.12) ** 2 < 1
    return 2.0 * trunk + 0.9 * (along > 0.5) * (np.abs(side) < 0.011)


def dash(heading, frames=FRAMES, onset=20, way=1):
    """A stiff body rests, runs along its own axis and rests again."""
    line = swimming(0, heading, 100, frames=frames, onset=None)
    share = np.clip((np.arange(frames) - onset) / 10, 0, 1)[:, None]
    travel = 130 * way * np.exp(1j * heading) * (share**2 * (3 - 2 * share) - 0.5)
    return line - line[0].mean() + 160 + 160j + travel


@pytest.mark.parametrize("body", [cockroach, mouse])
@pytest.mark.parametrize("light", [False, True])
@pytest.mark.parametrize(("heading", "onset"), [(0.1, 20), (2.3, 32), (4.4, 8), (1.0, 99)])
def test_the_centre_is_that_of_the_silhouette(body, light, heading, onset):
    lines = dash(heading, onset=onset)
    result = tracked([Animal(lines, body)], Stage(shape=(320, 320), light_animals=light, exposure=0.2))
    assert (len(result.animals), result.has_midlines, result.dark) == (1, False, not light)
    assert (result.confidence[:, 0, 1] >= SURE).all()
    along, side = np.mgrid[0:1:400j, -0.25:0.25:200j]
    middle = along[body(along, side) > 0].mean()
    centres = lines[:, 0] + middle * (lines[:, -1] - lines[:, 0])
    assert np.abs(result.points[:, 0, 1] - centres).max() < 4


def test_a_tadpole_keeps_its_midline():
    result = track(InMemory(film([Animal(fleeing(), tadpole)], Stage())))
    assert result.keypoints[::9] == ("snout", "tail_tip")


def test_an_escape_alone_does_not_show_the_front(tmp_path):
    frames = film([Animal(dash(0.5, way=-1), cockroach)], Stage(shape=(320, 320), exposure=0.2))
    clip = write_film(tmp_path / "backwards.avi", frames, "rawvideo", "gray")
    ek.track_videos(clip, fps=250).save(tmp_path / "tracked")
    for source in (clip, tmp_path / "tracked/tracks"):
        assert ASSUMED in ek.find_escapes(source, fps=250).trials["flags"][0]
    named = ek.find_escapes(clip, fps=250, head="trailing_end", tail="leading_end").trials.iloc[0]
    assert "head first" not in named["flags"]
    assert abs(named["turn_deg"]) == pytest.approx(180, abs=5)


@pytest.mark.parametrize(("walk", "is_flagged"), [(0.8, False), (0, True), (-0.8, True)])
def test_ordinary_walking_shows_the_front(walk, is_flagged):
    time = np.arange(420) / 60
    speed = walk * (time < 4) + 10 * np.clip((time - 5) / 0.1, 0, 1) * np.clip((5.6 - time) / 0.1, 0, 1)
    x = 500 + 40 * np.cumsum(speed)[:, None] / 60 + [20, 0, -20]
    points = np.stack([x, 0 * x + 300], -1) + np.random.default_rng(0).normal(0, 0.1, (420, 3, 2))
    names = ("leading_end", "centre", "trailing_end")
    tracks = ek.Tracks(positions=points[:, None], individuals=("",), keypoints=names, fps=60, scaled=False)
    assert (ASSUMED in ek.find_escapes(tracks, stimulus_s=4.9).trials["flags"][0]) == is_flagged


def spider(along, side):
    """A small body with eight long legs, of which one is the boldest."""
    place = along - 0.5 + 1j * side
    legs = 0
    for number, angle in enumerate(np.radians([0, 25, 60, 130, 160, 200, 235, 320])):
        on_leg = place * np.exp(-1j * angle)
        legs += (0.35 + 0.4 * (number == 0)) * (
            (np.abs(on_leg.imag) < 0.012) & (np.abs(on_leg.real - 0.12) < 0.12)
        )
    return 2.5 * (np.abs(place) < 0.06) + legs


def test_a_still_spider_counts_beside_a_smaller_one_that_runs():
    still = swimming(90 + 260j, 1.0, 200, frames=FRAMES, onset=None)
    result = tracked([Animal(dash(0.1) - 60j, spider), Animal(still, spider)], Stage(shape=(340, 320)))
    assert (len(result.animals), result.has_midlines) == (2, False)
    assert np.abs(result.points[:, :, 1] - still[0].mean()).min(axis=1).max() < 6


@pytest.mark.parametrize("turns", [0, 1])
@pytest.mark.parametrize("part", [slice(0, 6), slice(0, 15), slice(8, None), slice(12, 22)])
def test_both_real_spiders_are_found_in_any_part_of_their_film(spider_frames, part, turns):
    result = track(InMemory([np.rot90(frame, turns) for frame in spider_frames[part]]))
    assert (len(result.animals), result.has_midlines) == (2, False)


@pytest.fixture(scope="module")
def spider_frames(shared):
    frames = open_video(shared / "data/video/spider_video.mp4").frames()
    return [frame.copy() for frame in islice(frames, 0, None, 100)]


def test_a_hair_that_is_shaped_like_a_fish_does_not_displace_a_runner():
    hair = Animal(swimming(80 + 260j, 0.4, 50, frames=FRAMES, onset=None), lambda *at: 0.4 * adult(*at))
    result = tracked([Animal(dash(0.1) - 60j, cockroach), hair], Stage(shape=(320, 320), exposure=0.2))
    assert (len(result.animals), result.has_moved(0)) == (1, True)
