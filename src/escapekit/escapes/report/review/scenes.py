"""The folder beside the page: each trial's poses and traces, and its frames of video.

A page that was opened from a disk may not fetch files, but it may load scripts and images. So the trials go
into scripts, a few to each, which hand their data to the page when it asks for them.
"""

import base64
import json
import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from escapekit.core.arrays import Floats
from escapekit.core.errors import InputError
from escapekit.core.parallel import blocks, stream_parallel
from escapekit.escapes.replay import TrialReplay, nearest
from escapekit.escapes.report.review.footage import alignment_of, on_screen, unreadable
from escapekit.escapes.report.review.sheets import ACROSS, Cutting, cut, in_letters
from escapekit.escapes.report.review.view import view_of
from escapekit.escapes.review import Alignment, Reel
from escapekit.video.read import Video, open_video

FOLDER = "review"
TRIALS_IN_A_SCRIPT = 20

# The trials with a video share this many frames. Beyond that, the tiles become smaller.
_FRAMES_IN_A_BATCH = 40_000
_FEWEST_FRAMES = 128
_MOST_FRAMES = 640
# Frames are decoded whole, which takes most of the time, so a trial gets fewer of large ones.
_PIXELS_DECODED = 2.5e8
_FRAMES_FOR_A_MOMENT = 32
_SMALLEST_TILE = 160
_LARGEST_TILE = 384
_PIXELS_IN_A_BATCH = 2e9
_MISSING = 0xFFFF

SceneData = dict[str, Any]


def write_scenes(folder: Path, reels: Sequence[Reel], key: str, jobs: int | None) -> None:
    """Make the folder. Each script states the run's `key`, so that the page shows no other run's trials."""
    folder.mkdir()
    filmed = max(1, sum(len(reel.replays) for reel in reels if reel.video))
    frames = min(max(_FRAMES_IN_A_BATCH // filmed, _FEWEST_FRAMES), _MOST_FRAMES)
    tile = int(min(max((_PIXELS_IN_A_BATCH / (filmed * frames)) ** 0.5, _SMALLEST_TILE), _LARGEST_TILE))

    def of_clip(number: int) -> list[SceneData | None]:
        reel = reels[number]
        made = iter(_scenes(reel, folder / in_letters(number), frames, tile))
        return [next(made) if case.replay else None for case in reel.cases]

    # Without videos the work is all Python's, and threads would only take turns.
    threads = jobs if any(reel.video for reel in reels) else 1
    clips = stream_parallel(of_clip, range(len(reels)), jobs=threads, label="Writing the review page")
    scenes = [scene for clip in clips for scene in clip]
    for number, rows in enumerate(blocks(len(scenes), TRIALS_IN_A_SCRIPT)):
        data = json.dumps(scenes[rows], separators=(",", ":"), allow_nan=False)
        (folder / f"trials{number}.js").write_text(f'scenes.receive("{key}",{number},{data});\n', "utf-8")


def _scenes(reel: Reel, stem: Path, frames: int, tile: int) -> list[SceneData]:
    """One clip's scenes. A video that fails leaves the poses, with the reason."""
    alignment = alignment_of(reel)
    if reel.video and alignment.shown:
        try:
            video = open_video(reel.video)
            filmed = [
                _filmed(replay, alignment, video, Path(f"{stem}-{in_letters(number)}"), frames, tile)
                for number, replay in enumerate(reel.replays)
            ]
            cut(video, [cutting for _, cutting in filmed], stem.with_suffix(".jpg"))
            return [scene | {"whole": f"{stem.name}.jpg"} for scene, _ in filmed]
        except InputError as error:
            alignment = unreadable(error, reel.video)
    return [_scene(replay, alignment, None)[0] for replay in reel.replays]


def _filmed(
    replay: TrialReplay,
    alignment: Alignment,
    video: Video,
    stem: Path,
    most: int,
    tile: int,
) -> tuple[SceneData, Cutting]:
    """A scene with about `most` frames of a video, in tiles of at most `tile` pixels, and what to cut."""
    shape = video.shape
    scene, corners, side = _scene(replay, alignment, shape if alignment.overlay else None)
    most = min(most, max(int(_PIXELS_DECODED / math.prod(shape)), _FEWEST_FRAMES))
    most += _FRAMES_FOR_A_MOMENT * min(len(replay.moments) - 1, most)
    near = nearest(replay.rows, replay.moments, replay.spurts, most)
    numbers, taken = replay.numbers(replay.rows[near])
    numbers = numbers - alignment.offset
    taken &= (numbers >= 0) & (numbers < len(video))
    near = near[taken]
    if not alignment.overlay:
        # Nothing says where the animal is, so each tile has the whole picture, in its middle.
        side = max(shape)
        corners = np.tile((np.array(shape[::-1]) - side) // 2, (len(replay.rows), 1))
        tile = 3 * tile // 2
    cutting = Cutting(stem, numbers[taken], corners[near], int(side), tile)
    scene["video"] = {
        "sheets": [path.name for path in cutting.paths],
        "size": shape[::-1],
        "overlay": alignment.overlay,
        "tile": cutting.tile,
        "across": ACROSS,
        "rows": _runs(replay.rows[near]),
    }
    return scene, cutting


def _scene(
    replay: TrialReplay, alignment: Alignment, shape: tuple[int, ...] | None
) -> tuple[SceneData, Floats, float]:
    """What the page needs of a trial, in the pixels of a video of this `shape`. Also the view's square."""
    origin = replay.origin
    height = shape[0] if shape else 1
    scale = origin.pixels_per_unit or 1
    points = on_screen(replay.points, origin, height)
    corners, side = view_of(points, replay.body_length * scale, shape)
    scene = {
        "rows": _runs(replay.rows),
        "numbering": [(row, number - alignment.offset) for row, number in replay.numbering()],
        "searched": replay.searched,
        "fastest": replay.fastest_row,
        "points": _packed(points),
        "bridged": np.flatnonzero(~replay.observed & ~np.isnan(points[..., 0])).tolist(),
        "corners": _packed(corners, whole=shape is not None),
        "side": side,
        "threat": None if replay.threat is None else _packed(on_screen(replay.threat, origin, height)),
        "zones": [
            {
                "corners": on_screen(zone.corners.view(float).reshape(-1, 2), origin, height).tolist(),
                "radius": zone.radius * scale,
                "shelter": zone.is_shelter,
            }
            for zone in replay.zones
        ],
        "traces": [{"label": label, "values": _packed(values)} for label, values in replay.traces.items()],
        "problems": alignment.problems,
    }
    return scene, corners, side


def _runs(rows: ArrayLike) -> list[list[int]]:
    """Rising whole numbers as the first and the length of each run."""
    rows = np.asarray(rows)
    starts = np.flatnonzero(np.diff(rows, prepend=-np.inf) != 1)
    return [
        list(run)
        for run in zip(rows[starts].tolist(), np.diff(starts, append=len(rows)).tolist(), strict=True)
    ]


def _packed(values: ArrayLike, whole: bool = False) -> dict[str, Any]:
    """Numbers as 16-bit steps from the lowest, which is a tenth of a pixel or finer on any video."""
    flat = np.asarray(values, dtype=float).ravel()
    known = np.isfinite(flat)
    low, high = (flat[known].min(), flat[known].max()) if known.any() else (0, 0)
    step = 1.0 if whole or high == low else (high - low) / (_MISSING - 1)
    steps = np.where(known, np.rint((flat - low) / step), _MISSING).astype("<u2")
    return {"low": float(low), "step": float(step), "data": base64.b64encode(steps.tobytes()).decode()}
