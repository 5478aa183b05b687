"""Are real larvae told from the real spokes, corners and mirror images of their wells?

Run `python -m benchmarks.study_real_wells [SEED]`. It prints a table in docs/methods/video.md.

Single wells are cut from the shared film of a plate, and are turned, resized and sometimes inverted. A larva
that never moves is one frame, repeated with noise. The truth is model-labelled: it is the tracking of the
whole plate with `wells`, whose overlay was checked.
"""

import sys

import numpy as np
from scipy import ndimage

from benchmarks.measuring import SHARED, needs_shared
from benchmarks.study_video import InMemory
from escapekit.video.read import open_video
from escapekit.video.tracking import SURE, track

PLATE = SHARED / "data/video/visuomotor-response-movie.mov"
KINDS = ("It moves", "It never moves")


def well_of(frames, lines, well, kind, random):
    """A clip of one well, and the larva's midline in its first frame."""
    half = random.integers(150, 200)
    corner = complex(218 + 337 * (well % 4) - half, 215 + 337 * (well // 4) - half)
    left, top = int(corner.real), int(corner.imag)
    # The lights are switched in frame 50.
    first = random.choice([*range(20), *range(52, 70)]) if kind == "It moves" else random.integers(100)
    clip = frames[first : first + (30 if kind == "It moves" else 1), top:, left:][:, : 2 * half, : 2 * half]
    line = lines[first, well] - corner
    zoom = random.uniform(0.75, 1.5)
    clip = np.array([ndimage.zoom(frame, zoom, float, order=1) for frame in clip])
    line *= zoom
    if random.random() < 0.5:
        clip, line = clip.swapaxes(1, 2), 1j * line.conjugate()
    if random.random() < 0.25:
        clip = 255 - clip
    noisy = clip + random.normal(0, random.uniform(0.5, 3), (max(len(clip), 12), *clip.shape[1:]))
    return np.ascontiguousarray(noisy.clip(0, 255), np.uint8), line


def outcome(clip, line):
    """Whether the larva was tracked, how many other things were, and whether a note had doubts."""
    tracked = track(InMemory(clip))
    used = tracked.confidence[:, :, 1] >= SURE
    is_larva = np.abs(tracked.points[0, :, 3 if tracked.has_midlines else 1, None] - line[:6]).min(axis=1) < 8
    counts = used.mean(axis=0) > 0.7
    return (counts & is_larva).any(), (counts & ~is_larva).sum(), bool(tracked.left_out)


def cases(seed, repeats):
    frames = np.array([frame.copy() for frame in open_video(PLATE).frames()])
    lines = track(InMemory(frames), wells=(4, 4)).points
    for index, kind in enumerate(KINDS):
        for number in range(16 * repeats):
            random = np.random.default_rng([seed, index, number])
            clip, line = well_of(frames, lines, number % 16, kind, random)
            if np.isfinite(line[:6]).all():
                yield kind, clip, line


@needs_shared
def main(seed=1, repeats=8):
    outcomes = {kind: [] for kind in KINDS}
    for kind, clip, line in cases(seed, repeats):
        outcomes[kind].append(outcome(clip, line))
    print("| Real larva in its real well | Videos | Tracked | Other things tracked | Notes of more animals |")
    print("| --- " * 5 + "|")
    for kind, rows in outcomes.items():
        print(f"| {kind} | {len(rows)} | {' | '.join(map(str, np.sum(rows, axis=0)))} |")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
