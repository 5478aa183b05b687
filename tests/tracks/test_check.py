import numpy as np
import pandas as pd
import pytest
from tracks import tracker_files as write

import escapekit as ek


@pytest.fixture
def clips(tmp_path):
    """Three animals of 40 px that swim at 3 px a frame: one clean, one badly tracked, one backwards."""
    poses = np.zeros((200, 3, 2, 2))
    poses[..., 0] = 100 + 3 * np.arange(200)[:, None, None] + [20, -20]
    poses[..., 1] = [[100], [200], [300]]
    poses[:, 2] = poses[:, 2, ::-1].copy()
    poses[20:45, 1] = np.nan
    poses[80, 1, 0, 1] += 300
    poses[120:124, 1] = poses[120:124, 1, ::-1].copy()
    frame = write.deeplabcut_frame(poses, ("good", "bad", "<i>back"), ("head", "tail"))
    frame.iloc[150:152, 8] = 0.1
    frame.to_csv(tmp_path / "a.csv")
    return tmp_path


def test_planted_faults_are_counted(clips):
    quality = ek.check_tracks(clips, fps=50, px_per_mm=10).quality.set_index("individual")
    counts = quality[["missing_points", "longest_gap_frames", "jumps", "flips"]].to_numpy().tolist()
    assert counts == [[0, 0, 0, 0], [50, 25, 1, 1], [0, 0, 0, 0]]
    assert quality.loc["bad", ["missing_share", "longest_gap_s"]].tolist() == pytest.approx([52 / 400, 0.5])
    np.testing.assert_allclose(quality[["body_length_m", "top_speed_m_s"]], [[0.004, 0.015]] * 3)
    assert quality["problems"].iloc[0] == ""
    assert "tail first" in quality["problems"].iloc[2]
    assert "`fps`" in ek.check_tracks(clips, fps=50_000).quality["problems"][0]


def test_the_command_needs_no_frame_rate_and_survives_a_bad_file(clips, cli, open_page):
    (clips / "b.csv").write_text("not,tracks\n1,2\n")
    done = cli("tracks", "check", clips, "--out", clips / "out")
    assert "2 need a look, and b.csv could not be read" in done.out
    quality = pd.read_csv(clips / "out/quality.csv")
    assert quality["longest_gap_s"].isna().all()
    assert quality["top_speed_px_frame"][0] == pytest.approx(3)
    assert open_page(clips / "out/report.html").locator("td", has_text="<i>back").count() == 2
    assert cli("tracks", "check", clips / "b.csv").status == 2


def test_the_figure_shows_the_duration_and_size(clips):
    figure = ek.check_tracks(clips, fps=50, px_per_mm=10).plot()
    assert {axes.get_title("left") for axes in figure.axes} >= {
        "4 s at 50 fps",
        "Seen from above; body 4 mm long",
    }


def test_the_shared_recordings(shared):
    expected = pd.read_csv(shared / "reference/track_files.csv")
    quality = ek.check_tracks(
        [path for path in (shared / "data/tracks").iterdir() if path.name != "other"]
    ).quality
    # idtracker.ai's CSV is a copy of its HDF5.
    expected = expected[expected["format"] != "idtrackerai_csv"]
    assert (len(quality), quality["missing_points"].sum()) == tuple(
        expected[["individuals", "missing_points"]].sum()
    )
    (leaver,) = quality.loc[quality["problems"].str.contains("leaves the image"), "file"]
    assert "rejected/01115" in leaver


@pytest.mark.parametrize(
    ("file", "rear", "head"),
    [
        ("dlc/m3v1*", "tailbase", "snout"),
        ("dlc/mouse_multi.csv", "shoulder", "snout"),
        ("sleap/predictions*", "thorax", "head"),
        ("sleap/small_robot*", "rear", "front"),
        ("dlc_larval_escapes/01101*", "S2", "TS"),
    ],
)
def test_the_body_of_real_animals(shared, file, rear, head):
    cleaned = ek.clean_tracks(next((shared / "data/tracks").glob(file)), fps=30)
    assert [cleaned.tracks.keypoints[point] for point in (cleaned.body.rear, cleaned.body.head)] == [
        rear,
        head,
    ]
