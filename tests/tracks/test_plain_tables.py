import numpy as np
import pandas as pd
import pytest

import escapekit as ek


@pytest.mark.parametrize(("fps", "scaled"), [(29.97, True), (1000 / 3, True), (None, False)])
def test_written_tracks_come_back(tmp_path, fps, scaled):
    random = np.random.default_rng(0)
    positions = random.normal(size=(30, 3, 2, 2))
    positions[:4, 0] = positions[10:12] = positions[-1] = np.nan
    positions[20, 1] = 0
    tracks = ek.Tracks(
        positions=positions,
        individuals=("007", "NA", "=1+1"),
        keypoints=("head", "tail"),
        fps=fps,
        scaled=scaled,
        heading_rad=np.where(np.isnan(positions[:, :, 0, 0]), np.nan, random.uniform(-3, 3, (30, 3))),
        first_frame=5,
    )
    ek.write_tracks(tracks, tmp_path / "tracks.csv")
    back = ek.read_tracks(tmp_path / "tracks.csv")
    assert (back.individuals, back.keypoints) == (tracks.individuals, tracks.keypoints)
    assert (back.fps, back.scaled, back.first_frame) == (fps and pytest.approx(fps, rel=1e-8), scaled, 5)
    with pytest.raises(ek.InputError, match="another file"):
        ek.write_tracks(back, tmp_path / "tracks.csv")
    np.testing.assert_allclose(back.positions, positions, atol=1e-9)
    np.testing.assert_allclose(back.heading_rad, tracks.heading_rad, atol=1e-9)


@pytest.mark.parametrize(
    ("y", "view", "sign"), [(None, None, -1), ("up", None, 1), ("down", "below", 1), ("up", "below", -1)]
)
def test_arrays_are_converted_to_metres_seen_from_above(tmp_path, y, view, sign):
    array = np.array([[[10.0, 20.0]], [[np.inf, 3.0]]])
    np.save(tmp_path / "a.npy", array)
    for source in (array, tmp_path / "a.npy"):
        tracks = ek.read_tracks(source, px_per_mm=10, y=y, view=view)
        np.testing.assert_allclose(tracks.positions[:, 0, 0], [[1e-3, sign * 2e-3], [np.nan, np.nan]])
    assert array[0, 0, 0] == 10


def read(tmp_path, text, **options):
    (tmp_path / "t.csv").write_text(text, encoding="utf-8")
    return ek.read_tracks(tmp_path / "t.csv", **options)


@pytest.mark.parametrize(
    ("header", "individuals", "keypoints"),
    [
        ("Thorax X,Thorax Y,max.x,max.y", ("",), ("Thorax", "max")),
        ("x_head,y_head,x_tail,y_tail", ("",), ("head", "tail")),
        ("x1,y1,x2,y2", ("1", "2"), ("centroid",)),
        ("fish1_x,fish1_y,predator_x,predator_y", ("fish1", "predator"), ("centroid",)),
        ("x,y,vx,vy", ("",), ("centroid",)),
        ("x,y,headX,headY", ("",), ("centroid", "head")),
    ],
)
def test_what_wide_columns_mean(tmp_path, header, individuals, keypoints):
    tracks = read(tmp_path, f"{header}\n1,2,3,4\n,,,\n\n5,6,7,8\n\n", y="up")
    assert (tracks.individuals, tracks.keypoints) == (individuals, keypoints)
    np.testing.assert_array_equal(tracks.positions[:, 0, 0], [[1, 2], [np.nan, np.nan], [5, 6]])


def test_keypoints_keep_their_order_when_the_first_frame_lacks_one(tmp_path):
    tracks = read(tmp_path, "frame,keypoint,x,y\n0,a,1,9\n0,c,3,9\n1,a,1,9\n1,b,2,9\n1,c,3,9\n")
    assert tracks.keypoints == ("a", "b", "c")
    np.testing.assert_array_equal(tracks.positions[:, 0, :, 0], [[1, np.nan, 3], [1, 2, 3]])


def test_a_table_as_a_person_saves_it(tmp_path):
    tracks = read(tmp_path, "Tank 3\n\n Frame ;ID;X (mm);Y (mm)\n4;01;−1,5;2\n7;01;NA;NA\n5;01;3;4\n")
    assert (tracks.individuals, tracks.first_frame, len(tracks)) == (("01",), 4, 4)
    np.testing.assert_allclose(tracks.positions[:2, 0, 0], [[-0.0015, -0.002], [0.003, -0.004]])


@pytest.mark.parametrize(("fps", "decimals"), [(28, 3), (29.97, 3), (240, 3), (30, 2), (1000, 3)])
def test_the_rate_from_rounded_times_with_skipped_frames(tmp_path, fps, decimals):
    frames = np.delete(np.arange(12, 900), np.r_[5, 100:131])
    tracks = read(tmp_path, "time_s,x,y\n" + "".join(f"{f / fps:.{decimals}f},{f},1\n" for f in frames))
    assert (tracks.fps, tracks.first_frame) == (fps, 12)
    np.testing.assert_array_equal(tracks.positions[frames - 12, 0, 0, 0], frames)


def test_zeros_are_missing_unless_the_animal_walked_there():
    path = np.array([[0.0, 0], [0, 0], [1, 2], [3, 3], [5, 6], [7, 7]])
    assert not np.isnan(ek.read_tracks(path).positions).any()
    path[2:] += 200
    assert np.isnan(ek.read_tracks(path).positions[:, 0, 0, 0]).tolist() == [True] * 2 + [False] * 4


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("frame,x,y\n0,1,2\n1,l.5,2\n", "row 3, column 'x': 'l.5' is not a number"),
        ("frame,x,y\n0,1,2\n0,3,4\n", "row 3 repeats the frame"),
        ("frame,x,y\n0,1,2\n0.5,3,4\n", "row 3, column 'frame'"),
        ("frame,x,y\n0,1,2\n9000000000,3,4\n", "the limit is"),
        ("frame,x,y\n0,1,2\n1,3", "stops in the middle"),
        ("frame,x,y\n0,1,5,2,5\n1,1,5,2,5\n", "decimal points"),
        ("frame,id,x,y\n0,a,1,2\n0,,3,4\n", "row 3, column 'id'"),
        ("frame,id,x,y\n0,Prey,1,2\n1,prey,3,4\n", "'prey' is almost 'Prey'"),
        ("frame_idx,inst0.track,inst0.a.x,inst0.a.y\n0,a,1,2\n", "layout 'frames'"),
        ("id,x,y\na,1,2\nb,3,4\n", "does not say when"),
        ("frame,x,y,heading\n0,1,2,3\n", "heading_deg or heading_rad"),
        (
            "time_s,x,y\n" + "".join(f"{n // 2 + n % 2 / 1000},1,2\n" for n in range(12)),
            "far from evenly spaced",
        ),
        ("name,age\nfish,3\n", "no format that escapekit knows"),
        ("pt1_cam1_X,pt1_cam1_Y,pt1_cam2_X,pt1_cam2_Y\n1,2,3,4\n", "cam1 and cam2"),
        ("track,frame_idx,a.x,a.y\n,0,1,2\n,0,3,4\n", "no tracks"),
    ],
)
def test_what_is_refused(tmp_path, text, complaint):
    with pytest.raises(ek.InputError, match=complaint):
        read(tmp_path, text)


def test_a_time_without_a_unit_gives_no_rate(tmp_path):
    with pytest.raises(ek.InputError, match="Give it with `fps`"):
        ek.clean_tracks(read(tmp_path, "time,x,y\n0,1,2\n40,2,3\n80,3,4\n"))


def test_velocities_are_no_keypoint():
    cells = pd.DataFrame({"pos_x": [1, 2], "pos_y": [3, 4], "vel_x": 1, "vel_y": 1})
    assert ek.read_tracks(cells).keypoints == ("pos",)
