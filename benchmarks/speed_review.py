"""What the review page adds to saving, its size, and how quickly it answers in Chromium."""

import shutil
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from playwright.sync_api import sync_playwright

import escapekit as ek
from benchmarks.measuring import show
from escapekit.escapes.report.review.page import review_files
from escapekit.video.read import open_video

sys.path.append(str(Path(__file__).parent.parent / "tests"))
import simulated_videos
from video_files import write_film

CLIPS = 1000
FILMED = 30
LARGE = 4
# The time from a key to the next picture on the screen that shows its result.
PRESS = """async (key) => {
    const start = performance.now();
    document.body.dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true }));
    do await new Promise(requestAnimationFrame); while (byId("play").disabled);
    return performance.now() - start;
}"""


def filmed_clips(folder, clips):
    """Links to one noisy H.264 video of 150 frames of 640 by 480 pixels, and to its tracks."""
    midlines = simulated_videos.swimming(320 + 240j, 0.5, 120, frames=150, onset=40, points=7)
    stage = simulated_videos.Stage(shape=(480, 640))
    video = write_film(
        folder / "video.mp4", simulated_videos.film([simulated_videos.Animal(midlines)], stage), crf=18
    )
    points = midlines.view(float).reshape(-1, 2) + np.random.default_rng(0).normal(0, 0.3, (midlines.size, 2))
    names = {"frame": np.repeat(np.arange(150), 7), "keypoint": ["snout", *"abcde", "tail"] * 150}
    pd.DataFrame(names).assign(x=points[:, 0], y=points[:, 1]).to_csv(folder / "tracks.csv", index=False)
    (batch := folder / "filmed").mkdir()
    for number in range(clips):
        (batch / f"clip{number}.mp4").hardlink_to(video)
        (batch / f"clip{number}.csv").hardlink_to(folder / "tracks.csv")
    return batch


def large_clips(folder, name, *codec, **options):
    """Links to one video of 500 frames of 1024 by 1024 pixels, with two larvae that flee and a still one."""
    larvae = [
        simulated_videos.Animal(simulated_videos.swimming(start, 0.5, 110, frames=500, onset=onset))
        for start, onset in ((300 + 300j, 150), (700 + 350j, 170), (500 + 750j, None))
    ]
    frames = simulated_videos.film(larvae, simulated_videos.Stage(shape=(1024, 1024), noise=0.008))
    video = write_film(folder / name, frames, *codec, **options)
    (batch := folder / video.stem).mkdir()
    for number in range(LARGE):
        (batch / f"clip{number}{video.suffix}").hardlink_to(video)
    return batch


def measure(what, find, out):
    start = time.process_time()
    found = find()
    finding = time.process_time() - start
    files = review_files(found._reels, found.clips, found._conditions, found.turn, found.run, None)
    out.mkdir()
    (out / "review.html").write_text(files["review.html"], "utf-8")
    files["review"](out / "review")
    writing = time.process_time() - start - finding
    megabytes = sum(path.stat().st_size for path in out.rglob("*")) / 1e6
    show(what, f"analysis {finding:.2f} s of CPU, page {writing:.2f} s; {megabytes:.1f} MB")
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.goto((out / "review.html").as_uri())
        page.wait_for_function("!byId('play').disabled")
        opening = page.evaluate("performance.now()")
        frame, trial = (
            np.median([page.evaluate(PRESS, key) for _ in range(30)]) for key in ("ArrowRight", "a")
        )
    show("  in Chromium", f"opens in {opening:.0f} ms; next frame {frame:.0f} ms, next trial {trial:.0f} ms")


def main(filmed=FILMED):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        angles = np.random.default_rng(0).uniform(-180, 180, (CLIPS, 3))
        trials = pd.DataFrame(angles, columns=["bearing_deg", "threat_heading_deg", "turn_deg"])
        manifest = ek.simulate_clips(trials, folder / "clips")
        ek.find_escapes(next(manifest.parent.glob("clip*")), fps=1000)
        measure(f"{CLIPS:,} clips", lambda: ek.find_escapes(manifest.parent, manifest=manifest), folder / "a")
        batch = filmed_clips(folder, filmed)
        start = time.process_time()
        for _ in open_video(folder / "video.mp4").frames():
            pass
        show(f"{filmed:,} videos: decoding alone", f"{filmed * (time.process_time() - start):.2f} s of CPU")
        measure(f"{filmed:,} clips with video", lambda: ek.find_escapes(batch, fps=1000), folder / "b")
        for what, batch in (
            ("H.264", large_clips(folder, "packed.mp4", preset="veryfast", crf=21)),
            ("raw", large_clips(folder, "raw.avi", "rawvideo", "gray")),
        ):
            # In one process, so that its CPU time has the tracking too.
            track = partial(ek.find_escapes, fps=1000, jobs=1)
            track(next(batch.iterdir()))
            measure(f"{LARGE} large {what} videos", partial(track, batch), folder / f"page {what}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
