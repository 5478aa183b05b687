"""The logs, settings and notes that lie among videos, and how they are told from tracks."""

import h5py
import numpy as np
import pandas as pd
import pytest
import scipy.io
from simulated_videos import Animal, Stage, film, swimming
from tracks.tracker_files import WRITERS
from video_files import write_film

import escapekit as ek
from escapekit.tracks.read.recordings import survey

TIMES = np.arange(50) / 1000
WALK = np.random.default_rng(0).normal(size=(50, 2)).cumsum(axis=0) + 100
XY = "frame,x,y\n0,3,4\n1,3,5\n"
DLC = "fish1DLC_resnet50_fishMar8shuffle1_1000"


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(content, str | bytes):
        path.write_bytes(content.encode() if isinstance(content, str) else content)
    elif path.suffix == ".npy":
        np.save(path, content)
    elif path.suffix == ".npz":
        np.savez(path, **content)
    elif path.suffix == ".mat":
        scipy.io.savemat(path, content)
    elif path.suffix == ".h5":
        with h5py.File(path, "w") as file:
            file.update(content)
    else:
        pd.DataFrame(content).to_excel(path, index=False)


def surveyed(folder, name, content, video="fish1.mp4", **options):
    """The recordings' names and the notes, for one file beside a video."""
    write(folder / video, b"")
    write(folder / name, content)
    found = survey(folder, **options)
    return [each.name for each in found.recordings], " ".join(found.notes)


def by_name(*cases):
    return pytest.mark.parametrize(("name", "content"), [pytest.param(*each, id=each[0]) for each in cases])


@by_name(
    ("fish1.csv", "time,voltage\n0,0\n0.001,5\n"),
    ("fish1.csv", "FrameID,Timestamp (ms)\n0,0.0\n1,1.0\n"),
    ("fish1.csv", "0,2024-03-01T12:00:01.123+00:00,True\n1,2024-03-01T12:00:01.124+00:00,False\n"),
    ("fish1.csv", "time,ai0,ai1\n0,0,1\n0.001,5"),
    ("fish1.txt", "0.000\n0.001\n0.002\n"),
    ("fish1.txt", "[Camera]\nModel: SC1\nResolution: 1280 1024\nDate = 2024-03-01 12:00:01\n"),
    ("fish1.txt", '{"Summary": {"fps": 1000}}'),
    ("fish1.dat", WALK.tobytes()),
    ("fish1.mat", {"stim": np.zeros(100), "fs": 1000, "x": 3, "y": 4}),
    ("fish1.mat", {"data": WALK}),
    ("fish1.h5", {"daq/ai0": TIMES}),
    ("fish1.npz", {"times": TIMES}),
    ("fish1.npy", TIMES),
    ("fish1.npy", np.c_[np.arange(50), TIMES]),
    ("fish1.npy", {"fps": 1000}),
    ("fish1.xlsx", {"a": [1], "b": [2]}),
    ("fish1_notes.txt", ""),
    ("fish1_tracking_settings.txt", "threshold = 30\n"),
    ("fish list.xlsx", {"fish": [1, 2], "genotype": ["wt", "mut"]}),
    ("notes.txt", "Moved the dish in x and y\nfish 3 was sick, so we used 4, then 5\n"),
    ("New Text Document.txt", ""),
    ("logs/day1.csv", "time,temperature\n0,28\n60,28.1\n"),
)
def test_a_file_without_positions_is_skipped_and_named_once(tmp_path, name, content):
    names, notes = surveyed(tmp_path, name, content)
    assert names == ["fish1.mp4"]
    assert notes.startswith("Skipped")
    assert notes.count(name.rpartition("/")[2]) == 1


@by_name(
    ("fish1_stimulus.csv", XY),
    ("fish1_accelerometer.csv", XY),
    ("fish1StimLog.csv", "Center.X,Center.Y\n3,4\n3,5\n"),
    ("stimuli/fish1.csv", XY),
    ("calibration.csv", XY),
    ("fish1.csv", "frame,x,y,radius\n0,3,4,1\n1,3,4,2\n"),
    ("fish1.csv", "frame,loom_x,loom_y\n0,3,4\n1,3,4\n"),
    ("fish1.csv", "frame,OffsetX,OffsetY\n0,3,4\n1,3,4\n"),
    ("fish1.csv", "mouse.x,mouse.y,psychopyVersion\n3,4,2024.1\n"),
    ("fish1.mat", {"stim": {"pos": WALK}}),
)
def test_the_positions_of_a_stimulus_are_not_read_and_the_user_is_told(tmp_path, name, content):
    names, notes = surveyed(tmp_path, name, content)
    assert names == ["fish1.mp4"]
    assert notes.count(name.rpartition("/")[2]) == 1
    assert "give the files of tracks without the videos" in notes
    assert len(survey(tmp_path / name).recordings) == 1


@by_name(
    ("fish1.csv", XY),
    ("fish1_log.csv", "Item1.X,Item1.Y\n3,4\n3,5\n"),
    ("fish1.csv", "x,y,stim_x,stim_y\n3,4,0,0\n3,5,0,0\n"),
    ("fish1.txt", "Arena: 1\nRate: 25\nUnit: cm\nTrial: 2\nx,y\n3,4\n3,5\n"),
    ("fish1.txt", "name clock x y\nfish 12:00:01 3 4\nfish 12:00:02 3 4\n"),
    ("fish1.xlsx", {"x": WALK[:, 0], "y": WALK[:, 1]}),
    ("fish1.mat", {"positions": WALK}),
    ("fish1.npy", WALK),
    ("fish1.npy", WALK.cumsum(axis=0) ** 2),
    ("fish1_stim.csv", "frame,head_x,head_y\n0,3,4\n1,3,4\n"),
)
def test_positions_of_nothing_in_particular_are_read_and_the_user_is_told(tmp_path, name, content):
    names, notes = surveyed(tmp_path, name, content)
    assert names == [name]
    assert f"{name} for fish1.mp4" in notes
    assert "give only the videos" in notes


@by_name(
    ("fish1.csv", "frame,head_x,head_y,radius\n0,3,4,1\n1,3,4,1\n"),
    ("fish1_tracked.csv", "frame,x,y,radius\n0,3,4,1\n1,3,4,1\n"),
)
def test_clear_tracks_need_no_warning(tmp_path, name, content):
    assert surveyed(tmp_path, name, content) == (
        [name],
        "Passed over 1 video whose tracks are in files: fish1.mp4.",
    )


@pytest.mark.parametrize("writer", WRITERS)
def test_no_trackers_file_is_skipped_for_lying_beside_its_video(tmp_path, writer):
    poses = WALK[:, None, None] + np.arange(8).reshape(2, 2, 2)
    writer(tmp_path / "loom1", poses, ["fish1", "fish2"], ["head", "tail"], 100)
    alone = [each.paths for each in survey(tmp_path).recordings]
    (tmp_path / "loom1.mp4").touch()
    assert [each.paths for each in survey(tmp_path).recordings] == alone


@by_name(
    (f"{DLC}.csv", "scorer,DLC,DLC,DLC\nbodyparts,he"),
    (f"{DLC}.h5", b"\x89HDF\r\n\x1a\n" + bytes(50)),
    (f"{DLC}.h5", b"not what it was"),
    ("fish1.csv", "frame,x,y\n0,3,4\n1,3,5\n2,3"),
    ("fish1.csv", ""),
    ("fish1.csv", bytes(100)),
    ("fish1.xlsx", b"PK\x03\x04" + bytes(50)),
    ("fish1.npy", b"\x93NUMPY\x01\x00"),
    ("fish1_tracks.csv", "frame,across,down\n0,3,4\n1,3,5\n"),
)
def test_tracks_that_cannot_be_read_are_reported_and_not_replaced(tmp_path, name, content):
    assert surveyed(tmp_path, name, content)[0] == [name]
    for command in (ek.find_escapes, ek.read_tracks):
        with pytest.raises(ek.InputError, match=r"taken for the tracks of fish1\.mp4\. To track that video"):
            command(tmp_path, fps=1000)


def test_named_columns_make_a_table_tracks(tmp_path):
    names, notes = surveyed(tmp_path, "fish1.csv", "frame,across,down\n0,3,4\n1,3,5\n")
    assert names == ["fish1.mp4"]
    assert "`columns`" in notes
    options = {"fps": 100, "columns": {"x": "across", "y": "down"}}
    assert ek.read_tracks(tmp_path, **options).origin.format == "plain table"
    assert list(ek.read_clips(tmp_path, **options)) == ["fish1.csv"]


def test_a_side_file_is_no_better_copy_of_the_tracks(tmp_path):
    write(tmp_path / "fish1.npy", TIMES)
    assert surveyed(tmp_path, "fish1.csv", XY)[0] == ["fish1.csv"]


def test_a_word_of_the_videos_own_name_says_nothing(tmp_path):
    assert surveyed(tmp_path, "loom/stim1.csv", XY, video="loom/stim1.mp4")[0] == ["loom/stim1.csv"]


@pytest.mark.parametrize(("text", "expected"), [("time,volts\n0,0\n1,5\n", "images"), (XY, "images/log.csv")])
def test_a_folder_of_images_is_a_video_unless_it_holds_tracks(tmp_path, text, expected):
    for number in range(12):
        write(tmp_path / f"images/{number}.png", b"")
    assert surveyed(tmp_path, "images/log.csv", text)[0] == ["fish1.mp4", expected]


def test_a_folder_without_videos_keeps_all_its_tables(tmp_path):
    for name, content in (("a/notes.txt", "sick\n"), ("a/stimulus.csv", XY), ("b/fish1.mp4", b"")):
        write(tmp_path / name, content)
    assert len(survey(tmp_path / "a").recordings) == 2
    assert len(survey([tmp_path / "a", tmp_path / "b"]).recordings) == 3


def test_a_rigs_folder_is_the_whole_job(tmp_path, cli):
    frames = film([Animal(swimming(130 + 120j, 0.4, 70, turn=-2.0))], Stage())
    write_film(tmp_path / "fish1.mp4", list(frames), preset="ultrafast", crf=20)
    write(tmp_path / "fish1_stimulus.csv", XY)
    write(tmp_path / "fish1.npy", TIMES)
    write(tmp_path / "notes.txt", "fish 3 was sick\n")
    result = ek.find_escapes(tmp_path, fps=1000, jobs=1)
    assert result.clips[["file", "status"]].to_numpy().tolist() == [["fish1.mp4", "escaped"]]
    assert ek.read_tracks(tmp_path).origin.format == "video"
    assert list(ek.track_videos(tmp_path, fps=1000, jobs=1).tracks) == ["fish1.mp4"]
    # A shell gives every file by name for clips/*.
    said = cli("tracks", "escapes", *tmp_path.iterdir(), "--fps", "1000")
    assert "1 of 1 trial" in said.out
    assert "could not be scored" not in said.out
