"""Which columns are an animal, a keypoint or neither, and how the user says so."""

import ast
import re

import numpy as np
import pandas as pd
import pytest
from tracks import tracker_files as write

import escapekit as ek

STEPS = np.arange(60.0)


def wide(**paths):
    parts = {"x": np.real, "y": np.imag}
    return pd.DataFrame(
        {f"{name}_{axis}": part(path) for name, path in paths.items() for axis, part in parts.items()}
    )


def fish(prefix="", start=300 + 200j, way=1, suffix=""):
    centre = start + 4 * way * np.maximum(STEPS - 20, 0)
    return {f"{prefix}head{suffix}": centre + 15 * way, f"{prefix}tail{suffix}": centre - 15 * way}


def suggested(source, **options):
    with pytest.raises(ek.InputError) as refusal:
        ek.read_tracks(source, **options)
    return ast.literal_eval(re.search(r"`columns=(\{.*?\})`", str(refusal.value))[1])


@pytest.mark.parametrize(
    "others",
    [
        ["head_vx", "head_vy"],
        ["vx_head", "vy_head"],
        ["head_vel_x", "head_vel_y"],
        ["bbox_x", "bbox_y"],
        ["x_min", "y_min", "x_max", "y_max"],
        ["head_x_smooth", "head_y_smooth"],
        ["X (cm/s)", "Y (cm/s)"],
        ["shelter_x", "shelter_y"],
        ["head_x_side", "head_y_side", "tail_x_side", "tail_y_side"],
    ],
)
def test_pairs_that_are_no_keypoints(others):
    tracks = ek.read_tracks(wide(**fish()).assign(**dict.fromkeys(others, 7 + STEPS)))
    assert (tracks.individuals, tracks.keypoints) == (("",), ("head", "tail"))
    assert re.search("Left out|Not part of an animal", " ".join(tracks.origin.notes))


def test_the_view_that_the_user_names_is_kept():
    table = wide(**fish(suffix="_top"), **fish(start=900j, suffix="_side"), stim=50 + STEPS * 1j)
    tracks = ek.read_tracks(table)
    assert (tracks.keypoints, tracks.landmarks.keypoints) == (("head_top", "tail_top"), ("stim",))
    cleaned = ek.clean_tracks(table, fps=50, head="head_side", tail="tail_side")
    assert cleaned.tracks.keypoints == ("head_side", "tail_side")


@pytest.mark.parametrize(
    ("paths", "individuals"),
    [
        (fish("nemo_") | fish("dory_", 100 + 500j, 1j), ("nemo", "dory")),
        (fish(suffix="1") | fish("", 100 + 500j, 1j, "2"), ("1", "2")),
        (fish("fish1_") | fish("fish2_", 300 + 210j), ("fish1", "fish2")),
        ({"wasp": 10 + 10j + 8 * STEPS, "moth": 500 + 12j + 0 * STEPS}, ("wasp", "moth")),
        (fish("left_") | fish("right_", 300 + 220j), ("",)),
        (
            {"a": 300 + 4 * STEPS + 9j, "b": 300 + 4 * STEPS + 9j - 30 * (1 - 0.9 * (abs(STEPS - 30) < 6))},
            ("",),
        ),
    ],
)
def test_points_that_move_apart_are_animals(paths, individuals):
    poses = np.stack(list(paths.values()), axis=1).astype(complex).view(float).reshape(60, 1, -1, 2)
    for table in (wide(**paths), write.deeplabcut_frame(poses, [""], list(paths))):
        tracks = ek.read_tracks(table, y="up")
        assert tracks.individuals == individuals
        np.testing.assert_allclose(tracks.positions.reshape(poses.shape), poses)


@pytest.mark.parametrize("name", ["Subject", "Larva ID", "object_id", "Track no.", "TID", "ind"])
def test_a_column_of_animals_is_never_passed_over(name):
    table = pd.DataFrame({name: np.repeat([4, 9], 30), "x": STEPS, "y": 1})
    with pytest.raises(ek.InputError, match="does not say when"):
        ek.read_tracks(table)
    # One animal after the other, and an 'id' that only numbers the rows.
    assert ek.read_tracks(table.assign(frame=STEPS, id=STEPS)).individuals == ("4", "9")


@pytest.mark.parametrize(
    "added",
    [
        {"fly": STEPS > 30},
        {"target": STEPS // 10 % 3},
        {"T": 20 + np.sin(STEPS)},
        {"tmin": STEPS},
        {"frame_count": 60},
    ],
)
def test_added_columns_that_only_look_like_an_identity_or_a_time(added):
    tracks = ek.read_tracks(pd.DataFrame({"frame": STEPS, "x": STEPS + 1, "y": 1, **added}))
    assert (tracks.fps, tracks.positions[:, :, 0, 0].tolist()) == (None, (STEPS[:, None] + 1).tolist())


@pytest.mark.parametrize("corners", ["x1 y1 x2 y2", "x_min y_min x_max y_max"])
def test_a_box_is_read_as_its_centre(corners):
    table = pd.DataFrame(STEPS[:, None] + [0, 10, 20, 50], columns=corners.split()).assign(confidence=0.9)
    tracks = ek.read_tracks(table[table.columns[::-1]], y="up")
    np.testing.assert_array_equal(tracks.positions, STEPS[:, None, None, None] + [10, 30])


def test_numbered_animals_beside_velocities_and_scenery():
    names = [f"{axis}{n}" for n in (1, 2) for axis in ("x", "y", "vx", "vy")]
    tracks = ek.read_tracks(pd.DataFrame(dict.fromkeys([*names, "shelter_x", "shelter_y"], STEPS + 1)))
    assert (tracks.individuals, tracks.landmarks.keypoints) == (("1", "2"), ("shelter",))


def test_animals_that_are_numbered_anew_in_each_arena():
    table = pd.DataFrame(
        {"well": [1, 1, 2, 2] * 2, "id": [0, 1] * 4, "frame": [0] * 4 + [1] * 4, "x": 1, "y": 2}
    )
    assert ek.read_tracks(table).individuals == ("well1_0", "well1_1", "well2_0", "well2_1")


def test_trials_in_one_table_are_refused_or_named():
    table = pd.DataFrame({"trial": np.repeat([1, 2], 30), "frame": STEPS, "x": STEPS, "y": 1})
    assert "'trial' changes" in " ".join(ek.read_tracks(table).origin.notes)
    assert suggested(table.assign(frame=STEPS % 30)) == {"individual": "trial"}
    with pytest.raises(ek.InputError, match="does not say when"):
        ek.read_tracks(table.drop(columns="frame"))


def test_a_refusal_suggests_columns_that_work(cli, tmp_path):
    times = np.repeat(STEPS / 100, 2)
    table = pd.DataFrame(
        {"zeit": times, "wer": ["a", "b"] * 60, "mxpix": times, "mypix": 3.0, "mxmm": 2 * times}
    )
    table.assign(mymm=6.0).to_csv(path := tmp_path / "a.csv", index=False)
    mapping = suggested(path)
    assert mapping == {"x_mm": "mxmm", "y_mm": "mymm", "time_s": "zeit", "individual": "wer"}
    tracks = ek.read_tracks(path, columns=mapping)
    assert (tracks.fps, tracks.individuals) == (100, ("a", "b"))
    np.testing.assert_allclose(tracks.positions[50, 1, 0], [0.001, -0.006])
    unitless = {"x": "mxmm", "y": "mymm", "time_s": "zeit", "individual": "wer"}
    assert ek.read_tracks(path, columns=unitless).origin.unit == 0.001
    assert "--column x_mm=mxmm --column y_mm=mymm" in cli("tracks", "check", path).err


def test_named_columns_outrank_the_header():
    table = wide(**fish()).assign(
        x=1, y=2, time_s=STEPS, **{"A (mm)": STEPS, "B (mm)": 5, "when (ms)": 20 * STEPS}
    )
    tracks = ek.read_tracks(table, columns={"x": "A (mm)", "y": "B (mm)", "time": "when (ms)"})
    assert (tracks.keypoints, tracks.fps) == (("centroid",), 50)
    np.testing.assert_allclose(tracks.positions[10, 0, 0], [0.01, -0.005])
    assert ek.read_tracks(table, columns={"time": "none"}).fps is None


@pytest.mark.parametrize(
    ("mapping", "complaint"),
    [
        ({"tyme_s": "a"}, "Did you mean 'time_s'"),
        ({"x": "c"}, "has no column 'c'"),
        ({"x_mm": "a", "y": "b"}, "same unit"),
    ],
)
def test_columns_that_cannot_be_used(mapping, complaint):
    with pytest.raises(ek.InputError, match=complaint):
        ek.read_tracks(pd.DataFrame({"a": STEPS, "b": 1}), columns=mapping)


@pytest.mark.parametrize(
    "text", ["# fps: 240\nmm per px,0.5\nx,y\n2,4\n6,8\n", "x,y,Frame rate,px_per_mm\n2,4,240,2\n6,8,,2\n"]
)
def test_a_rate_and_a_scale_that_the_table_states(tmp_path, text):
    (tmp_path / "a.csv").write_text(text)
    tracks = ek.read_tracks(tmp_path)
    assert (tracks.fps, tracks.positions[0, 0, 0].tolist()) == (240, [0.001, -0.002])
    assert ek.read_tracks(tmp_path, px_per_mm=1).positions[0, 0, 0, 0] == 0.002


def test_points_in_two_units():
    table = pd.DataFrame({"x_px": 10 * STEPS + 10, "y_px": 20.0, "x_mm": STEPS + 1, "y_mm": 2.0})
    np.testing.assert_allclose(ek.read_tracks(table).positions[0, 0, 0], [0.001, -0.002])
    np.testing.assert_allclose(ek.read_tracks(table, px_per_mm=5).positions[0, 0, 0], [0.002, -0.004])


@pytest.mark.parametrize("up", ["x", "y", "z", "-x", "-y", "-z"])
def test_a_left_turn_is_to_the_left_whichever_axis_is_up(up, tmp_path):
    vertical = np.eye(3)["xyz".index(up[-1])] * (-1 if "-" in up else 1)
    ahead = np.roll(np.abs(vertical), 1)
    path = 50 + np.array([0 * ahead, ahead, ahead + np.cross(vertical, ahead) + 2 * vertical])
    tracks = ek.read_tracks(pd.DataFrame(path, columns=["x_mm", "y_mm", "z_mm"]), up=up)
    first, second = np.diff(tracks.positions[:, 0, 0] @ [1, 1j])
    assert np.angle(second / first, deg=True) == pytest.approx(90)
    np.testing.assert_allclose(np.diff(tracks.height[:, 0, 0]), [0, 0.002], atol=1e-12)
    ek.write_tracks(tracks, tmp_path / "a.csv")
    back = ek.read_tracks(tmp_path / "a.csv")
    np.testing.assert_allclose(
        [back.height, back.positions[..., 1]], [tracks.height, tracks.positions[..., 1]]
    )


def test_a_third_dimension_is_never_dropped_or_guessed_in_silence():
    table = pd.DataFrame({"x": STEPS + 1, "y": 2, "z": STEPS})
    tracks = ek.read_tracks(table)
    assert (tracks.origin.up_assumed, tracks.height[7, 0, 0]) == (True, 7)
    assert "z points up (assumed" in " ".join(tracks.origin.notes)
    assert ek.read_tracks(table.assign(z=0)).height is None
    with pytest.raises(ek.InputError, match="three numbers for each point"):
        ek.read_tracks(table.to_numpy())
    with pytest.raises(ek.InputError, match="has only x and y"):
        ek.read_tracks(table[["x", "y"]], up="y")


def test_sheets_of_tracks_and_of_a_manifest(tmp_path):
    with pd.ExcelWriter(tmp_path / "clip.xlsx") as book:
        for name in ("first", "second"):
            wide(**fish(start=len(name) + 90j)).assign(frame=STEPS).to_excel(
                book, sheet_name=name, index=False
            )
    pd.DataFrame({"file": ["clip"], "fps": [80]}).to_excel(
        manifest := tmp_path / "manifest.xlsx", index=False
    )
    with pytest.raises(ek.InputError, match="Choose one with `sheet`"):
        ek.read_tracks(tmp_path / "clip.xlsx")
    tracks = ek.read_clips(tmp_path, manifest=manifest, sheet="second")["clip"]
    assert (tracks.fps, tracks.positions[0, 0, 0, 0]) == (80, 21)
