"""Tracking against decoding alone, on simulated clips of three larvae in 1024² frames."""

import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import av
import numpy as np

import escapekit as ek
from benchmarks.measuring import SHARED, process, seconds, show

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from simulated_videos import Animal, Stage, film, swimming
from video_files import write_film

FRAMES = 1000
# The frames, their noise, and x264's preset and quality.
FILMS = (
    (FRAMES, 0.012, "superfast", 20),
    (FRAMES, 0.0, "superfast", 20),
    (150, 0.012, "superfast", 20),
    (FRAMES, 0.012, "veryfast", 23),
    (200, 0.012, "veryfast", 23),
)


def frames(count, noise):
    """Two larvae flee and swim back, over and over, in a dish with a dark rim. A third keeps still."""
    animals = [
        Animal(swimming(400 + 300j, 0.3, 90, frames=50, onset=8)),
        Animal(swimming(650 + 700j, 2.0, 80, frames=50, onset=15, turn=-1.2)),
        Animal(swimming(300 + 650j, 4.0, 85, frames=50, onset=None)),
    ]
    stage = Stage(shape=(1024, 1024), noise=noise, rims=[(512 + 512j, 480, 12, 1.5)])
    once = list(film(animals, stage))
    there_and_back = once + once[-2:0:-1]
    return (there_and_back[number % len(there_and_back)] for number in range(count))


def decode(path):
    with av.open(str(path)) as container:
        container.streams.video[0].thread_count = 1
        for _ in container.decode(video=0):
            pass


def track(path):
    ek.track_videos(path, jobs=1)


def on_one_core(function, path):
    """The least CPU time of two calls."""
    times = []
    for _ in range(2):
        start = time.process_time()
        function(path)
        times.append(time.process_time() - start)
    return min(times)


def against_decoding(what, path):
    ours = on_one_core(track, path)
    alone = on_one_core(decode, path)
    show(what, f"{ours:.2f} s against {alone:.2f} s to decode: {ours / alone:.2f}×", "1.5×")


def main():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for count, noise, preset, quality in FILMS:
            path = write_film(folder / "clip.mp4", frames(count, noise), preset=preset, crf=quality, g=250)
            against_decoding(f"H.264, {count:,} frames, noise {255 * noise:.0f}, {preset} at {quality}", path)
        for path in sorted((SHARED / "data/video").glob("*.m[op][v4]")):
            against_decoding(path.name, path)
        short = write_film(folder / "short.avi", frames(FRAMES // 5, 0.012), "rawvideo", "gray")
        raw = write_film(folder / "raw.avi", frames(FRAMES, 0.012), "rawvideo", "gray")
        rate = FRAMES / on_one_core(track, raw)
        show(f"raw AVI, {FRAMES:,} frames, one core", f"{rate:,.0f} frames/s", "1,000")
        assert np.shape(ek.read_tracks(raw).positions)[:2] == (FRAMES, 3)
        for count in (4, 32):
            (batch := folder / f"batch{count}").mkdir()
            for number in range(count):
                (batch / f"clip{number}.avi").hardlink_to(raw)
            one, every = (seconds(partial(ek.track_videos, batch, jobs=jobs), 1) for jobs in (1, None))
            show(
                f"{count} raw clips, all cores against one",
                f"{every:.1f} s against {one:.1f} s: {one / every:.1f}×",
            )
        small, large = (process("tracks", "video", path, repeats=1)[1] for path in (short, raw))
        show(
            f"memory for {FRAMES // 5} and {FRAMES:,} raw frames",
            f"{small:.0f} MB and {large:.0f} MB",
            "flat",
        )
