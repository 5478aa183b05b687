"""Each kind of clip that invites a confident wrong number is measured rightly, or says that it cannot be."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from escapes.bodies import c_start, find, fish, mouse, rigid, table, tracks_of

import escapekit as ek
from benchmarks import study_degraded_clips, study_mice


def first(tracks, **options):
    return ek.find_escapes(tracks, **options).trials.iloc[0]


@pytest.mark.parametrize("wobble", [(25, 3), (25, 20), (-25, 0), (60, 35)])
def test_an_early_wobble_is_not_stage_1(wobble):
    times = [20, 28, 33, 56, 92, 140]
    row = first(tracks_of(fish(times, [0, *wobble, 135, -80, 0], [0, 20, 33, 93, 62, 62]), 1000, noise=0.1))
    assert (row["stage1_s"], row["stage2_s"]) == pytest.approx((0.036, 0.036), abs=0.002)
    assert (row["turn_stage1_deg"], row["turn_deg"]) == pytest.approx((93, 62), abs=4)
    assert not row["flags"]


def test_the_real_bluegill(shared):
    folder = shared / "data/escapes/bluegill"
    columns = {"time_s": "tsec", "keypoint": "pt", "x_mm": "mxmm", "y_mm": "mymm"}
    row = first(
        folder / "CStart-sample.csv", columns=columns, y="up", body_profile=folder / "bluegillshape.csv"
    )
    assert (row["stage1_s"], row["stage2_s"]) == pytest.approx((0.0335, 0.035), abs=0.004)
    assert (row["turn_stage1_deg"], row["turn_deg"]) == pytest.approx((93, 63), abs=6)
    # Unsmoothed it is about 4,700° a second.
    assert 4000 < row["peak_turn_rate_deg_s"] < 4700
    assert not row["flags"]


@pytest.mark.parametrize("blurred", [3, 7, 20])
def test_a_blur_at_the_onset_is_flagged_and_its_range_holds_the_latency(blurred):
    points = c_start()
    points[32 : 32 + blurred] = np.nan
    tracks = tracks_of(points, 1000, noise=0.3)
    row = first(tracks, stimulus_s=0.02)
    assert "the onset fell in a gap" in row["flags"]
    assert row["latency_low_s"] <= 0.012 <= row["latency_high_s"] < 0.015 + blurred / 1000
    assert "at the stimulus" in ek.check_tracks(tracks, stimulus_s=0.02).quality["problems"][0]


def test_an_animal_that_vanishes_or_moves_unseen_is_no_non_responder():
    vanishes, hidden = rigid(0, speed=0), rigid(0, speed=0)
    vanishes[150:] = np.nan
    # It turns a quarter round and moves on, all within a gap that is short enough to be bridged.
    hidden[80:] = hidden[80:, :, ::-1] + [130, -100]
    hidden[80:84] = np.nan
    assert [find(xy, stimulus_s=0.5).clips["status"][0] for xy in (vanishes, hidden)] == ["lost", "lost"]


def test_an_animal_that_was_unseen_at_the_stimulus_must_be_where_it_was():
    stays, appears, moves = (rigid(0, speed=0) for _ in range(3))
    appears[:50] = moves[:50] = stays[:50] = np.nan
    stays[:15] = stays[50:65]
    moves[:15] = moves[50:65] + 100
    statuses = [find(xy, stimulus_s=0.33).clips["status"][0] for xy in (stays, appears, moves)]
    assert statuses == ["no response", "lost", "lost"]


def test_tracks_outlive_their_file(tmp_path):
    table(rigid()).to_csv(tmp_path / "clip.csv", index=False)
    tracks = ek.read_tracks(tmp_path / "clip.csv", fps=100)
    (tmp_path / "clip.csv").unlink()
    result = ek.find_escapes(tracks)
    result.save(tmp_path / "out")
    assert result.clips["status"].tolist() == ["escaped"]


def test_a_joint_that_folds_past_180_degrees():
    points = fish([20, 45, 70, 140], [0, 330, -100, 0], [0, 150, 52, 52], points=20)[:, [0, 3, -1]]
    points[:, 2] = points[:, 1] + 66 * np.exp(
        1j
        * (
            np.angle(points[:, 1] - points[:, 0])
            - np.radians(np.interp(range(140), [20, 45, 70, 140], [0, 205, -60, 0]))
        )
    )
    row = first(tracks_of(points, 1000, ("snout", "bladder", "tail"), noise=0.1))
    assert (row["turn_stage1_deg"], row["turn_deg"], row["largest_bend_deg"]) == pytest.approx(
        (150, 52, 205), abs=6
    )


def test_a_snout_and_a_tail_tip_give_no_stage_turns():
    points = fish([20, 45, 70, 140], [0, 290, -100, 0], [0, 150, 104, 104])[:, [0, -1]]
    row = first(tracks_of(points, 1000, ("snout", "tail"), noise=0.1), turn="stage2")
    assert np.isnan(row["turn_deg"])
    assert "folds" in row["flags"]


@pytest.mark.parametrize("fps", [30, 60, 125, 250])
def test_latency_and_bearing_are_unbiased_at_any_frame_rate(fps):
    stride = 1000 // fps
    errors = []
    for phase in np.linspace(0, stride, 8, endpoint=False):
        start = 30 + phase % 1
        points = c_start(120, start)
        gliding = points[-1] + np.arange(1, 120)[:, None] * 4.5 * np.exp(
            1j * np.angle(points[-1, 2] - points[-2, 2])
        )
        points = np.concatenate([[points[0]] * (6 * stride + int(phase)), points, gliding])
        onset_ms = 6 * stride + int(phase) + start
        ahead = points[0, 2] + 10 * (points[0, 0] - points[0, 2])
        tracks = tracks_of(points[::stride], 1000 / stride, noise=0.3)
        row = first(tracks, stimulus_s=(onset_ms - 6) / 1000, threat_at=(ahead.real, ahead.imag))
        errors.append(1000 * row["latency_s"] - 6)
        assert row["latency_low_s"] <= 0.006 <= row["latency_high_s"]
        assert abs(row["bearing_deg"]) < 5
        assert ("too few frames" in row["flags"]) == np.isnan(row["peak_speed_px_s"]) == (fps < 200)
    assert abs(np.mean(errors)) < max(1, 0.12 * stride)


@pytest.mark.parametrize("stride", [4, 8, 16, 33])
def test_the_real_larvae_in_slower_films(shared, stride):
    rows = []
    for path in sorted((shared / "data/tracks/dlc_larval_escapes").glob("*.csv")):
        tracks = ek.read_tracks(path, fps=1000)
        slow = replace(tracks, positions=tracks.positions[::stride], confidence=tracks.confidence[::stride])
        row = first(replace(slow, fps=1000 / stride), stimulus_s=0.01)
        assert row["latency_low_s"] <= first(tracks, stimulus_s=0.01)["latency_s"] <= row["latency_high_s"]
        rows.append(row)
    assert pd.DataFrame(rows)["peak_speed_px_s"].isna().sum() == (
        0 if stride == 4 else pytest.approx(6, abs=1)
    )


def test_one_lost_point_does_not_delay_the_onset():
    points = c_start(15)
    points[25:38, 5] = np.nan
    assert first(tracks_of(points, 1000, noise=0.4))["onset_s"] == pytest.approx(0.032, abs=0.002)


@pytest.mark.parametrize("seed", range(4))
def test_unnamed_keypoints_in_any_order(seed):
    order = np.random.default_rng(seed).permutation(7)
    row = first(tracks_of(c_start(-70)[:, order], 1000, "qwertyu", noise=0.3))
    assert row["turn_deg"] == pytest.approx(-70, abs=4)


def test_one_bad_frame_is_neither_a_peak_speed_nor_an_escape():
    path = mouse(flight=0.8)
    path[1535:] += 0.07
    calm = mouse()
    calm[1600:] += 0.03
    rows = [
        ek.find_escapes(tracks_of(p[:, None], 50, noise=3e-4, scaled=True), stimulus_s=30)
        for p in (path, calm)
    ]
    assert rows[0].trials["peak_speed_m_s"].tolist() == pytest.approx([0.8], rel=0.05)
    assert not len(rows[1].trials)


def test_a_centroid_that_only_drifted_has_no_heading():
    time = np.arange(140)
    path = 50 + 50j + 0.004j * time + 0.6 * np.maximum(time - 100, 0)
    row = first(tracks_of(path[:, None], 1000, noise=0.003), threat_at=(40, 50))
    assert row[["heading_before_deg", "bearing_deg", "turn_deg"]].isna().all()
    assert row["prey_speed_px_s"] <= row["peak_speed_px_s"] == pytest.approx(600, rel=0.02)


def test_a_clip_that_starts_in_flight_is_no_non_response():
    tracks = tracks_of((0.6 * np.arange(30) + 0j)[:, None], 200)
    assert ek.find_escapes(tracks, stimulus_s=0).clips["status"].tolist() == ["already moving"]


@pytest.mark.parametrize("keypoints", [["centroid"], ["head", "tail"]])
def test_steady_cruising_through_a_stimulus_is_no_response(keypoints):
    xy = rigid(0, speed=2, cruise=2, points=(20, -20)[: len(keypoints)])
    assert find(xy, keypoints, stimulus_s=0.8).clips["status"].tolist() == ["no response"]


def test_only_the_named_points_of_two_views_count():
    top = rigid(0, 40, speed=8) @ [1, 1j]
    side = top.real + 120 + 1j * (410 - np.maximum(np.arange(160) - 60, 0)[:, None] * 9)
    tracks = tracks_of(
        np.concatenate([top, side], axis=1), 100, ("front_top", "back_top", "front_side", "back_side")
    )
    found = ek.find_escapes(tracks, head="front_top", tail="back_top")
    assert (found.turn, found.trials["turn_deg"][0]) == ("travel", pytest.approx(40, abs=2))


def test_a_predator_and_its_prey_are_not_one_body():
    closing = 0.1 * np.arange(100)[:, None] + [0, -20]
    with pytest.raises(ek.InputError, match="do not move as one body"):
        ek.find_escapes(
            tracks_of(np.column_stack([closing, np.full(100, 22)]) + 0j, 1000, ("pt1", "Tail", "Fly"), 0.02)
        )


def test_a_named_centre_is_not_the_head_of_its_predators_tail():
    frames = np.arange(100)
    prey = 22 + 0.5j * np.maximum(frames - 60, 0)
    points = np.column_stack([0.2 * frames, 0.2 * frames - 20, prey])
    row = first(tracks_of(points, 1000, ("pt1", "Tail", "Fly"), 0.01), centre="Fly", threat="pt1")
    assert row["onset_s"] == pytest.approx(0.06, abs=0.002)
    assert np.isnan(row["turn_deg"])
    # A tail that keeps its distance is the animal's own.
    own = first(tracks_of(np.column_stack([prey, prey - 8]), 1000, ("Fly", "Tail"), 0.01), centre="Fly")
    assert own["turn_travel_deg"] == pytest.approx(90, abs=2)


def test_a_point_that_hops_about_on_a_perched_animal_is_no_escape():
    hops = np.array([0, 0.4, 0.1j, 0.5 + 0.2j, 0.1, 0.45j, 0.5, 0.1j, 0.4])
    path = np.repeat(hops, [40, *[8] * 8])
    path[41:] = (path[41:] + path[40:-1]) / 2
    clips = ek.find_escapes(tracks_of(path[:, None], 1000, noise=0.003)).clips
    assert (clips["status"][0], "hopped" in clips["reason"][0]) == ("lost", True)


def test_repeated_animals_widen_the_interval_of_the_rate():
    flees, stays = (np.tile(rigid(0, speed=speed)[:, None], (1, 30, 1, 1)) for speed in (6, 0))
    tracks = replace(
        tracks_of(np.zeros((160, 60, 2)), 100, ("head", "tail")),
        positions=np.hstack([flees, stays]) + 500 * np.arange(60)[:, None, None],
    )
    manifest = pd.DataFrame({"file": "tracks", "individual": range(60), "animal": np.arange(60) // 10})
    row = ek.find_escapes(tracks, manifest=manifest).groups.iloc[0]
    # Wilson's interval for 3 of 6 animals.
    assert (row["animals"], row["rate_low"], row["rate_high"]) == pytest.approx((6, 0.188, 0.812), abs=0.005)


def test_three_dimensions():
    rising = np.maximum(np.arange(100) - 50, 0)
    names = {"frame": range(100), "fly_x_mm": 10 + 0.1 * rising, "fly_y_mm": 10.0, "fly_z_mm": 0.6 * rising}
    table = pd.DataFrame(names | {"predator_x_mm": 13.0, "predator_y_mm": 14.0, "predator_z_mm": 12.0})
    row = first(table, fps=1000)
    measured = row[["peak_speed_m_s", "travel_elevation_deg", "distance_m", "threat_elevation_deg"]].tolist()
    assert measured == pytest.approx([0.608, 80.54, 0.013, 67.38], rel=0.002)
    assert ek.check_tracks(pd.DataFrame(names), fps=1000).quality["top_speed_m_s"].max() == pytest.approx(
        0.608, rel=0.002
    )
    sideways = first(table, fps=1000, up="x")
    assert (sideways["peak_speed_m_s"], sideways["travel_elevation_deg"]) == pytest.approx(
        (0.608, 9.46), rel=0.002
    )


def test_degraded_clips_are_right_or_flagged(shared):
    table = study_degraded_clips.study(250, seed=11)
    assert table["wrong"].sum() <= 2
    able = table[table["responds"] & (table["fps"] >= 240) & (table["keypoints"] >= 3)]
    assert able["flagged"].mean() < 0.3


def test_the_real_mice(shared):
    assert study_mice.agrees(study_mice.scored()).mean() >= 0.85


@pytest.mark.parametrize("seed", range(6))
def test_stage_2_ends_where_the_heading_stops_and_not_anywhere_after(seed):
    stages = np.clip((np.arange(300)[:, None] - 50) / 30 - [0, 1], 0, 1)
    heading = np.sin(np.pi / 2 * stages) ** 2 @ np.radians([100, -25])
    centre = 500 + 500j + np.cumsum(stages.sum(axis=1) / 2 * np.exp(1j * heading))
    points = centre[:, None] + np.outer(np.exp(1j * heading), [10, -10])
    row = first(tracks_of(points, 1000, ("head", "tail"), noise=0.4, seed=seed))
    assert row["stage2_s"] == pytest.approx(0.03, abs=0.009)


def test_a_jump_that_tilts_the_body_has_no_flag_about_stages():
    flight = np.clip(np.arange(30) - 12, 0, None)
    foreshortened = 12 * np.cos(np.radians(4.5 * flight))
    points = (500 + 500j + 11 * flight * np.exp(0.5j))[:, None] + np.outer(foreshortened, [1, -1])
    row = first(tracks_of(points, 240, ("head", "tail"), noise=0.1), turn="travel")
    assert row["turn_deg"] == pytest.approx(np.degrees(0.5), abs=2)
    assert not row["flags"]


@pytest.mark.parametrize("cruise", [0, 0.15])
@pytest.mark.parametrize("swims_s", [0.05, 10])
def test_the_pause_between_the_stages_is_not_the_onset_in_a_long_recording(cruise, swims_s):
    start = fish([0, 20, 55, 90], [0, 0, 150, -60], [0, 0, 100, 70], frames=200)
    points = np.concatenate([start[[0] * 10_000], start])
    points = points + np.cumsum(cruise * (np.arange(len(points)) > 10_000 - 1000 * swims_s))[:, None]
    row = first(tracks_of(points, 1000, noise=0.1), stimulus_s=10)
    assert row["latency_s"] == pytest.approx(0.02, abs=0.006)
    assert row["turn_stage1_deg"] == pytest.approx(100, abs=8)


def test_whole_pixels_do_not_inflate_a_slow_peak_speed():
    x = np.cumsum(np.interp(np.arange(300), [100, 120, 220, 240], [0, 1.3, 1.3, 0]))
    points = (500.2 + 500.2j + x * np.exp(0.6j))[:, None] + np.array([20, -20]) * np.exp(0.6j)
    row = first(tracks_of(points.round(), 250, ("head", "tail")))
    assert row["peak_speed_px_s"] == pytest.approx(1.3 * 250, rel=0.08)
