"""Videos on the review page: which goes with which clip, and that the pose lies exactly on it."""

import io

import numpy as np
import pandas as pd
import pytest
import tifffile
from PIL import Image
from video_files import write_film

import escapekit as ek
from escapekit.escapes.api.videos import match_videos
from escapekit.tracks.read.recordings import survey

pytestmark = pytest.mark.usefixtures("without_figures")

SHAPE = (160, 320)
FRAMES = np.arange(90)
# Still until frame 30, and then 4.5 pixels a frame, so that a frame too early or too late would show.
PATH = np.array([40.0, 50.0]) + np.clip(FRAMES - 30, 0, 45)[:, None] * [4.0, 2.0]


def film(path=PATH, shape=SHAPE):
    """A dark disc on a light ground."""
    rows, columns = np.indices(shape)
    return np.array([200 - 170 * (np.hypot(columns - x, rows - y) < 5) for x, y in path], np.uint8)


def table(path=PATH, **columns):
    noisy = path + np.random.default_rng(0).normal(0, 0.02, path.shape)
    return pd.DataFrame({"frame": FRAMES, "x": noisy[:, 0], "y": noisy[:, 1]} | columns)


def centres_on_screen(me):
    """The centres of the video's disc and of the pose's dot, and how much the video is enlarged."""
    me.page.evaluate(
        """async () => {
            for (const trial of trials)
                for (const name of (await scenes.of(trial)).video.sheets) await scenes.image(name).decode();
        }"""
    )
    found = []
    for colour in ((30, 30, 30), (255, 176, 0)):
        me.press("p")
        pixels = np.array(Image.open(io.BytesIO(me.page.locator("#player").screenshot())).convert("RGB"), int)
        chosen = np.abs(pixels - colour).max(axis=2) < 70
        # The frame's number, the map and the dark ground are at the edges.
        chosen[:108, -108:] = False
        margins = (np.array(chosen.shape) - 0.64 * min(chosen.shape)) / 2
        places = np.argwhere(chosen)
        found.append(places[((places > margins) & (places < chosen.shape - margins)).all(axis=1)])
    return found[0].mean(axis=0), found[1].mean(axis=0), np.sqrt(len(found[0]) / np.pi) / 5


# The dropped frames are in the times, and not in the video or its frame numbers.
DROPPED = (FRAMES + 3 * (FRAMES > 10)) / 100
CASES = {
    "scaled, and seen from below": (table(), {"px_per_mm": 7, "view": "below"}, "clip.mp4"),
    "y up, counted from 1": (table(frame=FRAMES + 1, y=SHAPE[0] - 1 - PATH[:, 1]), {"y": "up"}, "clip.avi"),
    "found late, with dropped frames": (table(time_s=DROPPED)[5:], {}, "clip.tif"),
}


@pytest.mark.parametrize("case", CASES)
def test_the_pose_lies_on_the_video_in_the_videos_own_frames(case, review, tmp_path):
    tracks, camera, name = CASES[case]
    if name.endswith(".tif"):
        # Twelve bits of sixteen.
        tifffile.imwrite(tmp_path / name, 16 * film().astype(np.uint16))
    else:
        write_film(tmp_path / name, film(), *(("mjpeg", "yuvj420p") if name.endswith("avi") else ()))
    given = {"tracks": tracks, "fps": 100, "videos": tmp_path / name, **camera}
    found = ek.find_escapes(**given)
    assert not any("video" in note for note in found.notes)
    found.save(tmp_path / "out")
    me = review(tmp_path / "out")
    assert me.frame == 31
    me.go_to(70)
    disc, dot, scale = centres_on_screen(me)
    assert scale > 4
    assert np.abs(disc - dot).max() / scale < 0.25
    me.press("o")
    after = ek.find_escapes(**given, corrections=me.download(tmp_path / "fixes.csv"))
    # The disc first moved in the video's frame 31, so 70 is 39 frames later.
    assert after.trials["onset_s"][0] - found.trials["onset_s"][0] == pytest.approx(0.39, abs=0.006)


def test_videos_that_are_tracked_or_lie_beside_their_tracks_need_no_option(review, tmp_path):
    for name in ("alone", "beside"):
        write_film(tmp_path / f"{name}.mp4", film())
    table().to_csv(tmp_path / "beside.csv", index=False)
    ek.find_escapes(tmp_path, fps=100).save(tmp_path / "out")
    me = review(tmp_path / "out")
    assert sorted(me.listed) == ["alone.mp4", "beside.csv"]
    for name in ("alone", "beside"):
        me.open(name)
        me.go_to(70)
        disc, dot, scale = centres_on_screen(me)
        assert np.abs(disc - dot).max() / scale < 0.25


def test_a_missed_movement_is_found_and_scored_blind(review, tmp_path, monkeypatch):
    # As for large frames, of which only some are kept.
    monkeypatch.setattr("escapekit.escapes.report.review.scenes._PIXELS_DECODED", 1)
    monkeypatch.setattr("escapekit.escapes.report.review.scenes._FEWEST_FRAMES", 30)
    path = PATH[0] + np.interp(FRAMES, [59, 60, 61, 62], [0, 3, 9, 12])[:, None] * [1.0, 0.5]
    # The frames that are kept begin between two key frames.
    write_film(tmp_path / " clip.mp4", film(path), g=16, bf=2, crf=10)
    table(path).to_csv(tmp_path / " clip.csv", index=False)
    given = {"tracks": tmp_path, "fps": 100, "min_speed_px_s": 2000}
    ek.find_escapes(**given).save(tmp_path / "out")
    me = review(tmp_path / "out")
    assert (me.says("finding").endswith("No response."), me.frame) == (True, 61)
    me.go_to(5)
    assert not me.page.evaluate("scenes.of(trials[0]).then((scene) => scene.tiles.has(5))")
    me.press("g")
    assert me.frame == 61
    disc, dot, scale = centres_on_screen(me)
    assert np.abs(disc - dot).max() / scale < 0.25

    def map_shows_the_picture():
        pixels = np.array(Image.open(io.BytesIO(me.page.locator("#player").screenshot())).convert("RGB"))
        return pixels[54, -20].min() > 150

    assert map_shows_the_picture()
    me.page.check("#hide")
    me.wait()
    assert not map_shows_the_picture()
    me.page.fill("#frame", "60")
    me.press("o")
    after = ek.find_escapes(**given, corrections=me.download(tmp_path / "out/fixes.csv"))
    assert after.trials["onset_s"].tolist() == pytest.approx([0.595])


def test_nothing_covers_the_picture_of_an_animal_that_was_never_found(review, tmp_path):
    write_film(tmp_path / "clip.mp4", film(shape=(320, 320)))
    ek.find_escapes(tmp_path, fps=100, animals=2).save(tmp_path / "out")
    me = review(tmp_path / "out", "#blind")
    me.page.select_option("#filter", label="Lost by the tracker")
    me.wait()
    me.page.evaluate("scenes.of(list.arrange()[0]).then((it) => scenes.image(it.video.sheets[0]).decode())")
    me.press("ArrowRight")
    pixels = np.array(Image.open(io.BytesIO(me.page.locator("#player").screenshot())).convert("RGB"))
    assert pixels[54, -60].min() > 150


def test_no_image_is_named_on_the_page(tmp_path):
    (tmp_path / "clip").mkdir()
    for number, frame in enumerate(film()):
        Image.fromarray(frame).save(tmp_path / f"clip/mutant{number + (number > 50)}.bmp")
    ek.find_escapes(table(), fps=100, videos=tmp_path / "clip").save(tmp_path / "out")
    script = (tmp_path / "out/review/trials0.js").read_text()
    assert "images are missing" in script
    assert "mutant" not in script


def test_videos_that_do_not_fit_are_named_and_the_rest_are_shown(cli, review, tmp_path):
    films = {
        "good": film(),
        "short": film()[:60],
        "long": film(np.concatenate([PATH, PATH[-20:]])),
        "halved": film(PATH / 2, (80, 160)),
        "doubled": film(PATH * 2, (320, 640)),
        "cut": film(),
        "stranger": film()[:12],
    }
    for folder in ("tracks", "videos"):
        (tmp_path / folder).mkdir()
    for name, frames in films.items():
        write_film(tmp_path / f"videos/{name}.avi", frames, "mjpeg", "yuvj420p")
        table().to_csv(tmp_path / f"tracks/{name.replace('stranger', 'alone')}.csv", index=False)
    cut = tmp_path / "videos/cut.avi"
    cut.write_bytes(cut.read_bytes()[: cut.stat().st_size // 2])
    out = tmp_path / "tracks/out"
    for _ in range(2):
        done = cli(
            "tracks", "escapes", out.parent, "--fps", 100, "--videos", tmp_path / "videos", "--out", out
        )
    for words in (
        "escaped in 7 of 7 trials",
        "No video was found for 1 clip: alone.csv. Videos that match no clip: stranger.avi.",
        "short.avi: The video has 60 frames, but the tracks run from frame 0 to 89, so it is not shown.",
        "long.avi: The video has 110 frames, but the tracks run from frame 0 to 89. Check",
        "halved.avi: The video is 160 by 80 pixels, but the tracks run from 40 to 220 across",
        "doubled.avi: Nothing moves in the video where the tracks do",
        "cut.avi: The video is cut off",
    ):
        assert words in done.out
    assert "good.avi" not in done.out
    # The first run's pictures are among the tracks, but are not listed as skipped.
    assert ".jpg" not in done.out
    me = review(out)
    for name, words, posed in (("good", "", True), ("cut", "cut off", False), ("halved", "not drawn", False)):
        me.open(name)
        me.page.wait_for_function("!byId('play').disabled")
        assert words in me.says("doubts")
        assert me.page.is_visible("#pose") == posed


@pytest.mark.parametrize(
    ("tracks", "videos", "expected"),
    [
        ("a1DLC_resnet50_fishMar8shuffle1_1000_filtered.h5 a10.csv", "a1.avi a10.MP4", "a1.avi a10.MP4"),
        ("labels.v001.000_a.analysis.h5 b.mp4.predictions.slp", "b.mp4 a.mp4", "a.mp4 b.mp4"),
        ("session_a/trajectories/without_gaps.npy b_xypts.csv", "a.webm b.tif", "a.webm b.tif"),
        (
            "a_tracked.csv Tracking_Result_b/tracking.txt results_c.txt",
            "a.mov b.avi c.avi",
            "a.mov b.avi c.avi",
        ),
        (
            "aDLC_xshuffle1_5.h5 b.csv",
            "aDLC_xshuffle1_5_labeled.mp4 a.avi b_labeled.mp4",
            "a.avi b_labeled.mp4",
        ),
        ("d1/tracks/a.csv d2/tracks/a.csv", "d2/raw/a.avi d1/raw/a.avi", "d1/raw/a.avi d2/raw/a.avi"),
        ("d1/a.csv d2/a.csv", "d2/a.avi", "- d2/a.avi"),
        ("d1/a.csv d2/a.csv b.csv", "a.avi b.avi", "- - b.avi"),
        ("d1/a.csv d1/b.csv", "d2/a.avi d3/a.avi b.avi", "- b.avi"),
        ("a_2.csv b.csv", "a.avi b.avi", "- b.avi"),
        ("a.csv", "other.avi", "other.avi"),
    ],
)
def test_videos_are_matched_as_trackers_name_their_files(tracks, videos, expected, tmp_path):
    for name in (*(f"data/{name}" for name in tracks.split()), *(f"films/{name}" for name in videos.split())):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    films = tmp_path / "films"
    clips = survey(tmp_path / "data").recordings
    matched = match_videos(clips, survey(films, only_videos=True).recordings).videos
    pairs = {
        clip.name: matched.get(index, films / "-").relative_to(films) for index, clip in enumerate(clips)
    }
    assert [pairs[name].as_posix() for name in tracks.split()] == expected.split()


def test_videos_of_other_names_or_none_are_refused(tmp_path):
    for name in ("a.csv", "b.csv"):
        table().to_csv(tmp_path / name)
    with pytest.raises(ek.InputError, match="No videos"):
        ek.find_escapes(tmp_path, fps=100, videos=tmp_path)
    with pytest.raises(ek.InputError, match="nowhere"):
        ek.find_escapes(tmp_path, fps=100, videos=tmp_path / "nowhere")
    (tmp_path / "films").mkdir()
    (tmp_path / "films/c.avi").touch()
    with pytest.raises(ek.InputError, match=r"They are c\.avi, and the clips are a\.csv and b\.csv"):
        ek.find_escapes(tmp_path.glob("*.csv"), fps=100, videos=tmp_path / "films")
