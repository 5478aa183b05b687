"""Videos through the commands: `tracks video`, and wherever tracks are read."""

import pickle
import shutil

import numpy as np
import pandas as pd
import pytest
import tifffile
from PIL import Image
from simulated_videos import Animal, Stage, film, swimming
from video_files import write_film

import escapekit as ek
from escapekit.tracks.read.recordings import survey
from escapekit.video import tracking

ONSET = 25


@pytest.fixture(scope="module")
def clips(tmp_path_factory):
    """A left turn, a right turn as images, a larva that keeps still, an empty dish and a cut-off file."""
    folder = tmp_path_factory.mktemp("clips")

    def frames(**how):
        return list(film([Animal(swimming(130 + 120j, 0.4, 70, **how))], Stage()))

    # With y down, a negative angle is a turn to the left.
    write_film(folder / "left.mp4", frames(turn=-2.0), preset="ultrafast", crf=20)
    (folder / "right").mkdir()
    for number, frame in enumerate(frames(turn=1.5)):
        Image.fromarray(frame).save(folder / "right" / f"img{number}.bmp")
    (folder / "right" / "camera.txt").write_text("Exposure: 0.6 ms")
    tifffile.imwrite(folder / "still.tif", np.array(frames(onset=None)))
    write_film(folder / "empty.avi", film([], Stage(hairs=1, bubbles=1), 30), "rawvideo", "gray")
    (folder / "cut.avi").write_bytes((folder / "empty.avi").read_bytes()[:500_000])
    return folder


@pytest.fixture(scope="module")
def tracked(clips):
    return ek.track_videos(clips, fps=1000, px_per_mm=17.5, jobs=1)


def test_a_folder_of_videos_is_the_whole_job(clips):
    result = ek.find_escapes(clips, fps=1000, stimulus_s=0.02, jobs=2)
    trials = result.trials.set_index("file").combine_first(result.clips.set_index("file"))
    assert trials["status"][["left.mp4", "right", "still.tif"]].tolist() == [
        "escaped",
        "escaped",
        "no response",
    ]
    assert (trials["status"] == "no response").sum() == 1
    np.testing.assert_allclose(trials["onset_s"][["left.mp4", "right"]], ONSET / 1000, atol=0.002)
    np.testing.assert_allclose(
        trials["turn_stage2_deg"][["left.mp4", "right"]], np.degrees([2, -1.5]), atol=10
    )
    said = " ".join([*result.notes, *result.clips["reason"]])
    assert "cut.avi is cut off" in said
    assert "No animal was found" in said


def test_saved_tracks_give_what_the_videos_give(tracked, clips, tmp_path, open_page):
    pickle.loads(pickle.dumps(tracked)).save(tmp_path / "out")
    assert sorted(path.name for path in (tmp_path / "out/tracks").iterdir()) == [
        "left.csv",
        "right.csv",
        "still.csv",
    ]
    for source in (tmp_path / "out", tmp_path / "out/tracks"):
        saved = ek.read_clips(source)
        assert len(saved) == 3
        for name, tracks in tracked.tracks.items():
            assert (saved[name].fps, saved[name].scaled, saved[name].keypoints) == (
                1000,
                True,
                tracks.keypoints,
            )
            np.testing.assert_allclose(saved[name].positions, tracks.positions, rtol=1e-9)
        assert [each.video for each in survey(source).recordings] == [clips / name for name in tracked.tracks]
    assert ek.load_result(tmp_path / "out").animals["moved"].tolist()[2:] == [True, True, False]
    text = open_page(tmp_path / "out/report.html").inner_text("body")
    assert "Tracked 3 animals in 3 videos; 1 never moved; cut.avi and empty.avi could not be tracked." in text


def test_each_of_several_unreadable_videos_is_named(clips, tmp_path):
    for number in range(5):
        (tmp_path / f"{number}.avi").touch()
    notes = ek.find_escapes([clips / "left.mp4", tmp_path], fps=1000, jobs=1).notes
    assert all(f"{number}.avi" in notes[0] for number in range(5))


def test_a_fault_of_the_tracker_costs_only_its_own_video(clips, monkeypatch):
    def track(video, **options):
        return real(video, **options) if video.path.suffix == ".mp4" else [][0]

    real = tracking.track
    monkeypatch.setattr(tracking, "track", track)
    result = ek.find_escapes([clips / "left.mp4", clips / "still.tif"], fps=1000, jobs=1)
    assert result.trials["file"].tolist() == ["left.mp4"]
    assert "The tracker failed on" in " ".join(result.clips["reason"])


def test_one_image_of_a_series_points_to_its_folder(clips):
    with pytest.raises(ek.InputError, match="give their folder"):
        ek.read_tracks(next((clips / "right").glob("*.bmp")))


def test_the_rate_in_the_header_is_never_used(clips, cli):
    assert ek.read_tracks(clips / "left.mp4").fps is None
    finished = cli("tracks", "escapes", clips / "left.mp4")
    assert finished.status == 2
    assert "--fps" in finished.err


def test_a_manifest_gives_each_video_its_rate(clips):
    manifest = pd.DataFrame({"file": ["left.mp4", "right"], "fps": [500, 2000]})
    quality = ek.check_tracks([clips / "left.mp4", clips / "right"], manifest=manifest).quality
    assert quality[["file", "fps", "format"]].to_numpy().tolist() == [
        ["left.mp4", 500, "video"],
        ["right", 2000, "video"],
    ]


def test_results_inside_the_folder_are_not_more_clips(tracked, clips, tmp_path):
    shutil.copy(clips / "left.mp4", tmp_path)
    tracked.save(tmp_path / "results", report=False)
    assert [each.name for each in survey(tmp_path).recordings] == ["left.mp4"]


@pytest.mark.parametrize(
    ("tracks", "is_its_video"),
    [
        ("day1/clip3.csv", True),
        ("day1/clip3_tracked.csv", True),
        ("day1/clip3DLC_resnet50_fishMar8shuffle1_1000.h5", True),
        ("day1/tracks/clip3_fish1.csv", True),
        ("tracks/day1/clip3.csv", True),
        ("day1/Tracking_Result_clip3/tracking.txt", True),
        ("day1/clip30.csv", False),
        ("day2/clip3.csv", False),
    ],
)
def test_a_video_beside_its_tracks_is_not_a_second_clip(tmp_path, tracks, is_its_video):
    for name in (tracks, "day1/clip3.mp4", "day1/clip4.avi"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    videos = {each.paths[0].name: each.video for each in survey(tmp_path).recordings}
    assert ("clip3.mp4" not in videos) == is_its_video
    assert "clip4.avi" in videos
    assert videos[tracks.rpartition("/")[2]] == (tmp_path / "day1/clip3.mp4" if is_its_video else None)


DLC = "clip3DLC_resnet50_fishMar8shuffle1_1000"
ZOO = "clip3_superanimal_topviewmouse_hrnet_w32_fasterrcnn_resnet50_fpn_v2"


def twelve(pattern):
    return [pattern.format(number) for number in range(12)]


@pytest.mark.parametrize(
    ("tracks", "drawings"),
    [
        (
            f"{DLC}_el.h5",
            [f"{DLC}_el_id_p60_labeled.mp4", f"{DLC}_full.mp4", *twelve("temp-clip3/file{}.png")],
        ),
        (f"analysed/{DLC}.h5", [f"analysed/{DLC}_labeled.mp4", *twelve("labeled-data/clip3/img{}.png")]),
        (f"{ZOO}.h5", [f"{ZOO}_labeled_before_adapt.mp4"]),
        ("labels.v001.000_clip3.analysis.h5", ["labels.v001.slp.avi", *twelve("models/a/viz/train.{}.png")]),
        ("predictions/clip3.mp4.230101_120000.predictions.slp", ["clip3.mp4.predictions.viz.mp4"]),
        ("data/clip3_fish0.npz", ["frames/clip3/clip0.avi"]),
        (
            "session_clip3/trajectories/trajectories.h5",
            ["session_clip3/clip3_tracked.avi", "clip3_tracked.avi"],
        ),
        ("output/clip3_tracked.csv", ["output/clip3_tracked.mp4"]),
        ("video_preds/clip3.csv", ["video_preds/labeled_videos/clip3_labeled.mp4"]),
        ("ZZoutput/clip3/results_clip3.txt", ["ZZoutput/clip3/clip3.avi"]),
    ],
)
def test_the_videos_that_trackers_draw_on_are_no_clips(tmp_path, tracks, drawings):
    # With no original beside it, a name such as the last may mean a dye.
    for name in (tracks, *drawings, "clip3.mp4", "clip4_labeled.mp4"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    found = {each.name: each.video.name for each in survey(tmp_path).recordings}
    assert found == {tracks: "clip3.mp4", "clip4_labeled.mp4": "clip4_labeled.mp4"}
    assert [each.name for each in survey(tmp_path, only_videos=True).recordings] == [
        "clip3.mp4",
        "clip4_labeled.mp4",
    ]


@pytest.fixture(scope="module")
def groups(tmp_path_factory):
    """Two videos of two larvae, of which one or both flee, and a cut-off one. Also their saved tracks."""
    folder = tmp_path_factory.mktemp("groups")
    (folder / "videos").mkdir()
    for name, onsets in (("a.avi", (20, 40)), ("b.avi", (None, 30))):
        larvae = [
            Animal(swimming(x + 70j, 1.0, 50, onset=onset))
            for x, onset in zip((60, 190), onsets, strict=True)
        ]
        write_film(
            folder / "videos" / name, film(larvae, Stage(shape=(140, 260), dirt=0)), "rawvideo", "gray"
        )
    (folder / "videos/c.avi").write_bytes((folder / "videos/a.avi").read_bytes()[:500_000])
    ek.track_videos(folder / "videos", fps=1000, px_per_mm=12, jobs=1).save(folder / "saved", report=False)
    return folder


@pytest.fixture
def trackings(monkeypatch):
    """The names of the videos that get tracked, once for each time."""
    from escapekit.video import tracking

    names = []
    track = tracking.track
    monkeypatch.setattr(
        tracking, "track", lambda video, **how: names.append(video.path.name) or track(video, **how)
    )
    return names


STARTLES = pd.DataFrame(
    {"file": ["a", "a", "b"], "individual": ["animal1", "animal2", "animal2"], "onset_s": [0.02, 0.04, 0.03]}
)
QUICK = {"resamples": 0, "folds": 0, "models": "rr", "delay_s": 0.005}


@pytest.mark.parametrize(
    "analysis",
    [
        lambda tracks, **how: (result := ek.reconstruct_vision(tracks, **how), result.views),
        lambda tracks, **how: (
            result := ek.compare_decisions(STARTLES, tracks=tracks, **QUICK, **how),
            result.models,
        ),
        lambda tracks, **how: (
            result := ek.observe_cascades(STARTLES, tracks=tracks, **QUICK, **how),
            result.density,
        ),
    ],
)
def test_groups_are_analysed_from_videos_as_from_their_tracks(groups, analysis, trackings):
    with pytest.raises(ek.InputError, match=r"frame rate of a\.avi"):
        analysis(groups / "videos")
    assert not trackings
    result, table = analysis(groups / "videos", fps=1000, px_per_mm=12, animals=2, jobs=1)
    assert "c.avi is cut off" in " ".join(result.notes)
    expected = analysis(groups / "saved/tracks", jobs=1)[1]
    pd.testing.assert_frame_equal(table.select_dtypes("number"), expected.select_dtypes("number"))


def test_later_analyses_track_each_video_once_at_the_rate_that_the_manifest_gave(groups, tmp_path, trackings):
    manifest = pd.DataFrame({"file": ["a", "b", "c"], "fps": 100, "px_per_mm": [12, 6, 12]})
    found = ek.find_escapes(
        groups / "videos", manifest=manifest, onsets=STARTLES.assign(onset_s=[0.2, 0.4, 0.35]), jobs=1
    )
    found.save(tmp_path, report=False)
    trackings.clear()
    result = ek.compare_decisions(tmp_path, **QUICK | {"delay_s": "fit"}, jobs=1)
    assert trackings == ["a.avi", "b.avi"]
    assert "Scale: 6 px/mm" in " ".join(result.notes)


def test_learning_tracks_each_video_once(groups, trackings):
    scores = pd.DataFrame(
        {"file": [*"aabb"], "individual": ["animal1", "animal2"] * 2, "onset_s": [0.02, None, None, 0.03]}
    )
    videos = [groups / "videos/a.avi", groups / "videos/b.avi"]
    assert len(ek.find_escapes(videos, fps=1000, learn_from=scores, jobs=1).held_out) == 4
    assert trackings == ["a.avi", "b.avi"]


def test_a_c_start_is_predicted_from_a_video(clips, tracked):
    from_video = ek.predict_rotation(clips / "right", fps=1000, px_per_mm=17.5)
    pd.testing.assert_frame_equal(from_video.totals, ek.predict_rotation(tracked.tracks["right"]).totals)
    with pytest.raises(ek.InputError, match=r"cut\.avi is cut off"):
        ek.predict_rotation(clips / "cut.avi")


@pytest.mark.parametrize("arguments", [("--wells", "24"), ("--wells", "0x3"), ("--animals", "0")])
def test_bad_options_are_refused(clips, cli, arguments):
    finished = cli("tracks", "video", clips, *arguments)
    assert finished.status == 2
    assert arguments[0] in finished.err


def test_the_missing_extra_is_named(clips, monkeypatch):
    monkeypatch.setattr("importlib.util.find_spec", lambda name: None)
    with pytest.raises(ek.InputError, match=r"escapekit\[video\]"):
        ek.read_tracks(clips / "left.mp4")


def test_a_long_batch_is_tracked_in_processes_to_the_same_result(clips, tracked, monkeypatch):
    monkeypatch.setattr("escapekit.tracks.read.videos._FRAMES_WORTH_PROCESSES", 0)
    # The workers import their own copy, so this shows that none of the work is done here.
    monkeypatch.setattr("escapekit.video.tracking.take_census", None)
    result = ek.track_videos(clips, fps=1000, px_per_mm=17.5, jobs=2)
    assert result.verdict == tracked.verdict
    pd.testing.assert_frame_equal(result.animals, tracked.animals)
