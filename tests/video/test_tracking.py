"""Planted midlines are recovered from simulated videos, and only animals are tracked."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from simulated_videos import Animal, InMemory, Stage, adult, beetle, film, larva, tadpole, worm
from video_checks import FRAMES, assert_follows, fleeing, gliding, tracked
from video_files import write_film

import escapekit as ek
from benchmarks import study_real_wells
from escapekit.video.probes import is_a_stretch
from escapekit.video.read import open_video
from escapekit.video.tracking import SURE, track

CLUTTER = {"hairs": 1, "bubbles": 2, "dirt": 8}


@pytest.mark.parametrize(
    ("body", "length", "stage"),
    [
        (larva, 70, Stage(**CLUTTER)),
        (larva, 70, Stage(light_animals=True, bits=16, flicker=0.1)),
        (larva, 32, Stage(shape=(241, 263), exposure=1)),
        (adult, 90, Stage(noise=0.05, rims=[(130 + 120j, 110, 200, 2)])),
        (tadpole, 60, Stage(vignette=0.7, grain=0.04)),
    ],
)
@pytest.mark.parametrize("onset", [15, None])
def test_a_midline_is_recovered_whether_or_not_it_moves(body, length, stage, onset):
    midlines = fleeing(length=length, onset=onset)
    result = tracked([Animal(midlines, body)], stage)
    assert (len(result.animals), result.has_midlines, result.has_moved(0)) == (1, True, onset is not None)
    assert result.dark != stage.light_animals
    assert_follows(result, 0, midlines)


def test_a_fish_that_fills_a_large_frame():
    midlines = fleeing(420 + 330j, 3.5, 300, frames=20, onset=3)
    result = track(InMemory(film([Animal(midlines, adult)], Stage(shape=(720, 900), exposure=0))))
    assert_follows(result, 0, midlines)


def test_the_tail_may_touch_the_head():
    midlines = fleeing(turn=3.0, curl=6.1)
    assert np.abs(midlines[:, -1:] - midlines[:, :4]).min() < 0.07 * 70
    assert_follows(tracked([Animal(midlines)]), 0, midlines)


@pytest.mark.parametrize("onset", [1, 44])
def test_no_ghost_stays_where_it_rested(onset):
    midlines = fleeing(onset=onset)
    result = tracked([Animal(midlines)])
    assert len(result.animals) == 1
    assert_follows(result, 0, midlines)


def test_a_larva_whose_head_is_held():
    midlines = fleeing(turn=0, curl=2.0)
    midlines += midlines[:1, :1] - midlines[:, :1]
    result = tracked([Animal(midlines)])
    assert len(result.animals) == 1
    assert_follows(result, 0, midlines)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("animals", [None, 1])
def test_dirt_is_no_animal(seed, animals):
    stage = Stage(rims=[(130 + 120j, 110, 6, 1.5)], seed=seed, light_animals=seed == 2, **CLUTTER)
    assert not any(tracked([], stage, animals=animals).animals.values())


@pytest.mark.parametrize("thickness", [6, 200])
def test_a_still_larva_against_a_dark_rim(thickness):
    midlines = fleeing(130 + 120j + 88 * np.exp(0.7j), 0.7, onset=None)
    result = tracked([Animal(midlines)], Stage(rims=[(130 + 120j, 114, thickness, 1.8)], dirt=0))
    assert len(result.animals) == 1
    assert_follows(result, 0, midlines)


@pytest.mark.parametrize("onset", [30, None])
def test_a_probe_that_touches_is_no_animal_and_no_movement(onset):
    midlines = fleeing(100 + 100j, 2.4, onset=onset, turn=1.5)
    tip = midlines[0, 8] + np.exp(0.9j) * (2 + 2 * np.maximum(np.abs(np.arange(FRAMES) - 26) - 8, 0))
    result = tracked([Animal(midlines)], Stage(probe=tip))
    assert len(result.animals) == 1
    assert_follows(result, 0, midlines, 0.8)
    resting = np.where(result.confidence[:30, 0] >= SURE, result.points[:30, 0], np.nan)
    assert np.nanmax(np.abs(resting - resting[0])) < 1.5


@pytest.mark.parametrize("body", [larva, adult])
def test_a_probe_that_stops_at_the_snout_is_no_animal_and_does_not_move_the_onset(tmp_path, body):
    midlines = fleeing(110 + 100j, 0.9, onset=30)
    tip = midlines[0, 0] + np.exp(0.9j) * (1.5 * np.maximum(16 - np.arange(FRAMES), 0) - 1)
    frames = film([Animal(midlines, body)], Stage(probe=tip))
    clips = ek.find_escapes(write_film(tmp_path / "touch.avi", frames, "rawvideo", "gray"), fps=1000).clips
    assert clips["onset_s"].tolist() == pytest.approx([0.03], abs=0.002)


def test_a_probe_goes_on_and_a_fish_that_touches_it_does_not():
    midlines = fleeing(110 + 100j, 0.9, onset=None)
    fish = tracked([Animal(midlines, adult)], Stage(dirt=0)).animals[""]
    stage = Stage(dirt=0, probe=np.full(1, midlines[0, 0]))
    (frame,) = film([Animal(midlines, adult)], stage, 1)
    on_the_probe = replace(fish, line=fish.line + 75 * np.exp(0.9j))
    assert [is_a_stretch(look, frame, 1) for look in (fish, on_the_probe)] == [False, True]


def test_the_midline_does_not_slide_when_the_animal_is_heavier_than_usual():
    midlines = fleeing(length=90, onset=12)
    # It pitches as it flees, and so looks a sixth shorter.
    shrinking = np.interp(np.arange(FRAMES), [12, 16], [1, 0.84])[:, None]
    midlines = midlines[:, :1] + (midlines - midlines[:, :1]) * shrinking
    snout = tracked([Animal(midlines, adult)]).points[:12, 0, 0]
    assert np.abs(snout - midlines[0, 0]).max() < 1.5


def test_a_still_thing_that_may_be_dirt_is_lost_unless_the_user_expects_it(tmp_path):
    frames = film([Animal(fleeing(length=20, onset=None), beetle)], Stage(dirt=0), 20)
    video = write_film(tmp_path / "speck.avi", frames, "rawvideo", "gray")
    result = ek.find_escapes(video, fps=1000)
    assert result.clips["status"].tolist() == ["lost"]
    assert "may be dirt" in " ".join(result.notes)
    assert ek.find_escapes(video, fps=1000, animals=1).clips["status"].tolist() == ["no response"]
    ek.track_videos(video, fps=1000).save(tmp_path / "tracked")
    assert ek.find_escapes(tmp_path / "tracked").clips["status"].tolist() == ["lost"]


@pytest.mark.parametrize(
    "second", [gliding(140 + 40j, 120 + 220j, 60), fleeing(135 + 122j, 1.3, 60, onset=None)]
)
def test_animals_that_touch_are_lost_and_not_guessed(second):
    first = gliding(45 + 110j, 230 + 130j, 60)
    result = tracked([Animal(first), Animal(second)], Stage(exposure=0.3, dirt=0))
    apart = np.abs(first[:, 1:12, None] - second[:, None, 1:12]).min(axis=(1, 2))
    assert result.touching[apart < 3].all()
    assert np.isnan(result.points[apart < 3]).all()
    assert not result.touching[apart > 40].any()
    for index, midlines in enumerate((first, second)):
        assert_follows(result, index, midlines, 0.5)


def test_an_animal_that_leaves_is_lost_and_no_other_takes_its_place():
    leaving = gliding(150 + 60j, 400 + 60j, 60)
    staying = fleeing(110 + 150j, 2.0, 60, onset=None)
    result = tracked([Animal(leaving), Animal(staying)], Stage(exposure=0.3))
    assert len(result.animals) == 2
    assert_follows(result, 0, staying)
    assert_follows(result, 1, leaving, 0.3)
    assert np.isnan(result.points[35:, 1]).all()


def test_more_or_fewer_animals_than_were_asked_for():
    animals = [Animal(fleeing(70 + 70j, length=50)), Animal(fleeing(190 + 160j, length=50, onset=None))]
    fewer = tracked(animals, animals=1)
    assert (fewer.has_moved(0), len(fewer.left_out)) == (True, 1)
    assert [look is None for look in tracked(animals, animals=3).animals.values()] == [False, False, True]


@pytest.mark.parametrize("body", [beetle, worm])
def test_the_front_of_a_symmetric_animal_is_the_end_that_leads(body):
    midlines = gliding(200 + 170j, 60 + 70j, 44)
    if body is worm:
        midlines = midlines + 3j * np.exp(0.62j) * np.sin(
            np.linspace(0, 6, 21) - np.arange(FRAMES)[:, None] / 3
        )
    result = tracked([Animal(midlines, body)], Stage(exposure=0.3))
    assert (result.has_midlines, result.head_by_travel) == (body is worm, True)
    assert np.abs(result.points[:, 0, 0] - midlines[:, 0]).max() < 4
    assert np.abs(result.points[:, 0].mean(axis=1) - midlines.mean(axis=1)).max() < 2


def test_a_still_beetle_beside_one_that_runs():
    still = fleeing(80 + 180j, length=30, onset=None)
    result = tracked(
        [Animal(gliding(120 + 40j, 220 + 150j, 30), beetle), Animal(still, beetle)], Stage(**CLUTTER)
    )
    assert [result.has_moved(index) for index in range(len(result.animals))] == [False, True]


def test_a_still_larva_with_a_speck_on_its_tail_is_not_passed_over():
    still = fleeing(190 + 190j, 0, onset=None)
    speck = Animal(fleeing(still[0, 14] + 1, 0, 8, onset=None), beetle)
    result = tracked([Animal(fleeing(90 + 60j)), Animal(still), speck], Stage(dirt=0))
    assert [result.has_moved(index) for index in range(len(result.animals))] == [True, False]


def test_the_lights_may_be_switched():
    midlines = fleeing(onset=30)
    frames = [
        frame // 3 if number > 20 else frame for number, frame in enumerate(film([Animal(midlines)], Stage()))
    ]
    assert_follows(track(InMemory(frames)), 0, midlines)


def test_a_plate_that_is_off_centre_with_an_empty_well(tmp_path):
    centres = {
        f"{'AB'[row]}{column + 1}": complex(150 + 130 * column, 85 + 130 * row)
        for row in (0, 1)
        for column in range(3)
    }
    onsets = {"A1": 20, "A2": None, "B1": None, "B2": 15, "B3": 25}
    animals = [
        Animal(fleeing(centres[well] + 12 * 1j**n, n, 40, onset=onset))
        for n, (well, onset) in enumerate(onsets.items())
    ]
    stage = Stage(shape=(330, 500), rims=[(centre, 56, 5, 1.2) for centre in centres.values()])
    path = write_film(tmp_path / "plate.mov", film(animals, stage), preset="ultrafast", crf=18)
    clips = ek.find_escapes(path, fps=1000, wells="2x3").clips.set_index("individual")
    assert clips["status"].to_dict() == {"A3": "lost"} | {
        well: "escaped" if onset else "no response" for well, onset in onsets.items()
    }
    np.testing.assert_allclose(clips["onset_s"][["A1", "B2", "B3"]], [0.02, 0.015, 0.025], atol=0.002)
    assert "rows and columns" in " ".join(ek.read_tracks(path, fps=1000, wells="2x2").origin.notes)


@pytest.mark.parametrize(("left", "filled"), [(60, (2, 3)), (250, (0, 1))])
def test_empty_wells_do_not_shift_the_names(left, filled):
    centres = {
        (row, column): complex(left + 100 * column, 70 + 100 * row) for row in (0, 1) for column in range(4)
    }
    planted = {f"{'AB'[row]}{column + 1}": at for (row, column), at in centres.items() if column in filled}
    animals = [Animal(fleeing(at, n, 36)) for n, at in enumerate(planted.values())]
    stage = Stage(shape=(240, 610), rims=[(at, 42, 4, 1) for at in centres.values()])
    found = tracked(animals, stage, wells=(2, 4)).animals
    assert {well for well, look in found.items() if look} == set(planted)


def test_no_animal_of_a_large_plate_is_left_out():
    places = [complex(50 + 80 * column, 50 + 80 * row) for row in range(8) for column in range(12)]
    animals = [
        Animal(fleeing(at, n, 32, frames=30, onset=1 if n % 4 == 0 else None)) for n, at in enumerate(places)
    ]
    assert len(track(InMemory(film(animals, Stage(shape=(660, 980), dirt=0)))).animals) == 96


def test_two_fish_side_by_side_are_not_taken_for_one():
    lines = [
        fleeing(160 + 160j, 0, 60, frames=110, onset=70, turn=-1.8),
        fleeing(162 + 165j, 0, 60, frames=110, onset=78, turn=1.8),
    ]
    result = track(InMemory(film([Animal(line) for line in lines], Stage(shape=(320, 320)))))
    assert len(result.animals) == 2
    assert result.touching[:70].all()
    assert (result.confidence[-5:, :, 1] >= SURE).all()


def test_a_portrait_phone_clip_is_tracked_as_it_is_shown(tmp_path):
    midlines = fleeing()
    stored = (np.stack([np.rot90(frame)] * 3, -1) for frame in film([Animal(midlines)], Stage()))
    stamps = np.cumsum(1 + (np.arange(FRAMES) % 7 == 0))
    tracks = ek.read_tracks(
        write_film(tmp_path / "phone.mp4", stored, rotation=-90, stamps=stamps, preset="ultrafast")
    )
    assert np.abs(tracks.positions[:, 0, 0] @ [1, -1j] - midlines[:, 0]).max() < 4
    assert "unevenly spaced" in " ".join(tracks.origin.notes)


def test_the_real_larva(shared):
    """Its data's notes have the first movement in frame 36, and a turn of 170° to the left by frame 45."""
    escape = ek.find_escapes(shared / "data/video/one_larva_crop.tif", fps=1000).trials.iloc[0]
    assert escape["onset_s"] == pytest.approx(0.036, abs=0.002)
    assert escape["turn_stage1_deg"] == pytest.approx(170, abs=15)


@pytest.mark.parametrize("wells", ["4x4", None])
def test_the_real_plate(shared, wells):
    animals = ek.track_videos(shared / "data/video/visuomotor-response-movie.mov", wells=wells).animals
    assert len(animals) == 16
    assert animals["tracked_share"].min() > 0.9


def test_real_larvae_are_told_from_their_wells(shared):
    found, others, _ = np.mean(
        [study_real_wells.outcome(*case[1:]) for case in study_real_wells.cases(0, 2)], 0
    )
    assert found > 0.85
    assert others < 0.08


def test_a_still_larva_of_another_size_is_named():
    result = tracked(
        [Animal(fleeing(90 + 80j, length=90)), Animal(fleeing(200 + 190j, length=40, onset=None))]
    )
    assert (len(result.animals), len(result.left_out)) == (1, 1)


def test_the_spiders_agree_with_tracktor(shared):
    tracks = ek.read_tracks(shared / "data/video/spider_video.mp4")
    theirs = pd.read_csv(shared / "data/video/spider_video_tracked.csv")
    assert len(tracks.individuals) == 2
    for index, name in enumerate("BA"):
        rows = theirs[theirs["id"] == name]
        ours = tracks.positions[rows["frame"].astype(int) - 1, index, tracks.keypoint("centre")] * [1, -1]
        apart = np.hypot(*(ours - rows[["pos_x", "pos_y"]].to_numpy()).T)
        assert np.quantile(apart, 0.99) < 6


@pytest.mark.parametrize("shape", [(1, 60, 80), (2, 60, 80), (12, 2, 2), (12, 9, 300), (12, 40, 40)])
@pytest.mark.parametrize("kind", ["black", "white", "noise", "blinking"])
@pytest.mark.parametrize("wells", [None, (2, 3)])
def test_a_picture_of_nothing_has_no_animals(shape, kind, wells):
    frames = {
        "black": np.zeros(shape),
        "white": np.full(shape, 255),
        "noise": np.random.default_rng(0).integers(0, 256, shape),
        "blinking": np.broadcast_to(200 * (np.arange(shape[0]) % 2)[:, None, None], shape),
    }[kind]
    assert not any(track(InMemory(frames.astype(np.uint8)), wells=wells).animals.values())


def test_a_round_animal_has_a_path_but_no_axis(tmp_path):
    def disc(along, side):
        return 1.5 * (np.hypot(along - 0.5, side) < 0.25)

    path = fleeing(60 + 60j, 0, 40, onset=None) + (3 + 2j) * np.maximum(np.arange(FRAMES) - 20, 0)[:, None]
    video = write_film(tmp_path / "crab.avi", film([Animal(path, disc)], Stage()), "rawvideo", "gray")
    tracks = ek.read_tracks(video, fps=100)
    assert np.isnan(tracks.positions[:, 0, ::2]).all()
    assert ek.find_escapes(tracks).trials["onset_s"].tolist() == pytest.approx([0.2], abs=0.02)
    assert len(ek.check_tracks(tracks).quality) == 1


def test_a_stimulus_light_in_view_is_no_animal():
    midlines = fleeing()
    frames = list(film([Animal(midlines)], Stage(vignette=0.9)))
    for frame in frames[10:]:
        frame[8:40, 8:40] = 255
    result = track(InMemory(frames))
    assert len(result.animals) == 1
    assert_follows(result, 0, midlines)


@pytest.mark.parametrize("others", [0, 1])
def test_an_animal_that_first_moves_after_the_last_key_frame(tmp_path, others):
    late = fleeing(60 + 170j, 0, 14, onset=None) + 4 * np.maximum(np.arange(FRAMES) - 35, 0)[:, None]
    animals = [Animal(late, beetle), Animal(gliding(60 + 50j, 200 + 70j, 24), beetle)][: 1 + others]
    video = write_film(tmp_path / "late.mp4", film(animals, Stage(dirt=0)), g=30, preset="ultrafast", crf=18)
    assert len(ek.read_tracks(video).individuals) == len(animals)


@pytest.mark.parametrize("key_frames", [1, 3])
def test_a_film_that_is_too_long_to_keep_gives_the_same_midlines(tmp_path, monkeypatch, key_frames):
    midlines = fleeing()
    frames = film([Animal(midlines)], Stage())
    video = write_film(tmp_path / "long.mp4", frames, g=FRAMES // key_frames + 1, preset="ultrafast", crf=18)
    monkeypatch.setattr("escapekit.video.tracking._MOST_KEPT", 0)
    assert_follows(track(open_video(video)), 0, midlines)


def test_an_animal_that_moves_only_its_legs():
    def leg(along, side):
        return 0.7 * (np.abs(side) < 0.04) * np.ones_like(along)

    body = fleeing(70 + 80j, 0, 70, onset=None)
    middle = body.mean()
    angles = np.array([0.9, 2.2, 4.0, 5.4]) + 0.25 * np.sin(np.arange(FRAMES)[:, None] / 4 + np.arange(4))
    legs = middle + np.exp(1j * angles.T)[..., None] * np.linspace(16, 40, 21)
    runner = Animal(gliding(150 + 200j, 230 + 120j, 20), beetle)
    result = tracked([Animal(body, beetle), runner, *(Animal(each, leg) for each in legs)], Stage(dirt=0))
    assert len(result.animals) == 2
    assert np.abs(result.points[:, 0, 1] - middle).max() < 3


def onset_and_turn(midlines, fps=1000):
    row = ek.find_escapes(np.stack([midlines.real, midlines.imag], -1)[:, None], fps=fps).trials.iloc[0]
    return row["onset_s"] * fps, row["turn_deg"]


@pytest.mark.parametrize("fault", ["the dish shakes", "the tail's tip slides"])
def test_what_a_video_adds_before_the_escape_does_not_move_the_onset(fault):
    midlines = fleeing(heading=0, length=100, onset=25, frames=70, points=8)
    midlines += np.random.default_rng(0).normal(0, 0.1, (*midlines.shape, 2)) @ [1, 1j]
    expected = onset_and_turn(midlines)[0]
    if fault == "the dish shakes":
        midlines[8:14:2] += 8
    else:
        midlines[:, -1] += np.interp(np.arange(70), [14, 24], [0, 6])
    assert onset_and_turn(midlines)[0] == pytest.approx(expected, abs=1)
