"""Whether a video goes with a clip's tracks, and where on its frames they lie.

Three things are compared: the numbers of frames, the size of the picture with the extent of the tracks, and
whether the picture changes where the tracks move. The last catches what the others cannot: another video of
the same length, or tracks made on a smaller or cropped copy.
"""

import math
from collections.abc import Sequence
from itertools import islice
from pathlib import Path

import numpy as np

from escapekit.core.arrays import Floats, Ints
from escapekit.core.errors import InputError
from escapekit.escapes.replay import Singles, TrialReplay
from escapekit.escapes.review import Alignment, Reel
from escapekit.tracks.tracks import Origin
from escapekit.video.read import Video, open_video

# Trackers that count frames from the header are often wrong by one or two.
_MOST_EXTRA_FRAMES = 2
_MARGIN_SHARE = 0.03
_MOST_OUTSIDE = 0.05
_ROWS_BEFORE = 3
_ROWS_AFTER = 90
_ENOUGH_LENGTHS = 0.4
_AROUND_SHARES = np.array([(x, y) for x in range(-2, 3) for y in range(-2, 3)]) / 40
_LEAST_MOVE_PX = 12
_PATCH = np.arange(-3, 4)
_TIMES_NOISE = 2.0
_LEAST_CHANGE_SHARE = 0.02


def alignment_of(reel: Reel) -> Alignment:
    """Compare a clip's video with its trials, unless that has been done."""
    if reel.alignment or not (reel.video and reel.replays):
        return reel.alignment or Alignment(shown=False)
    try:
        return _compared(open_video(reel.video), reel.replays)
    except InputError as error:
        return unreadable(error, reel.video)


def _compared(video: Video, replays: Sequence[TrialReplay]) -> Alignment:
    offset, of_frames = _offset(len(video), replays[0])
    if offset is None:
        return Alignment(shown=False, problems=(of_frames,))
    why_not = _misplaced(video, replays, offset)
    of_pose = why_not and f"{why_not}, so the pose is not drawn on the video."
    return Alignment(offset=offset, overlay=not why_not, problems=tuple(filter(None, [of_frames, of_pose])))


def unreadable(error: InputError, path: str) -> Alignment:
    """A video that failed. The message loses its name, which a blind reviewer must not see."""
    problem = str(error).replace(f" {path}", "").replace(path, "The video")
    if Path(path).is_dir() and path in str(error):
        # The message would name an image, and images are often named after their clip.
        problem = "Some of the video's images are missing, damaged or of another size."
    return Alignment(shown=False, problems=(problem,))


def on_screen(points: Floats | Singles, origin: Origin, height: int = 1) -> Floats:
    """A tracker's (x, y) as (column, row) of a picture of this height. (0, 0) is a pixel's centre."""
    pixels = np.asarray(points, dtype=float) * (origin.pixels_per_unit or 1)
    if origin.y == "up":
        pixels[..., 1] = height - 1 - pixels[..., 1]
    return np.asarray(pixels)


def _offset(frames: int, replay: TrialReplay) -> tuple[int | None, str]:
    """The tracks' number for the video's first frame, or None if there is no telling. With any problem."""
    first, last = replay.numbers(np.array([0, replay.clip_rows - 1]))[0].tolist()
    # A row for every frame settles it, whatever number the rows begin with.
    if last - first + 1 == frames:
        return first, ""
    counts = f"The video has {frames:,} frames, but the tracks run from frame {first:,} to {last:,}"
    if first > 0 and last == frames:
        return 1, f"{counts}, so they were taken to count from 1."
    if first < 0 or last >= frames + _MOST_EXTRA_FRAMES:
        return None, f"{counts}, so it is not shown."
    # An animal that enters late is no disagreement, if its tracks end with the video.
    return 0, "" if last == frames - 1 else f"{counts}. Check that the pose keeps time with it."


def _misplaced(video: Video, replays: Sequence[TrialReplay], offset: int) -> str:
    """Why the pose cannot go on the picture, or ''."""
    origin = replays[0].origin
    if origin.up is not None:
        return "The tracks are in three dimensions"
    if origin.pixels_per_unit is None:
        return "The tracks are not in pixels"
    if video.pixel_aspect != 1:
        # Some trackers correct for that and others do not.
        return "The video's pixels are not square"
    height, width = video.shape
    seen = on_screen(np.concatenate([each.points[each.observed] for each in replays]), origin, height)
    outside = (np.abs(seen / (width, height) - 0.5) > 0.5 + _MARGIN_SHARE).any(axis=1)
    if outside.sum() > _MOST_OUTSIDE * len(seen):
        low = seen.min(axis=0)
        high = seen.max(axis=0)
        return (
            f"The video is {width:,} by {height:,} pixels, but the tracks run from {low[0]:,.0f} to "
            f"{high[0]:,.0f} across and from {low[1]:,.0f} to {high[1]:,.0f} down"
        )
    if video.path in (Path(file).absolute() for file in origin.files):
        # The tracks were made from this very video.
        return ""
    fastest_first = sorted(replays, key=lambda replay: -replay.top_speed)
    moves = filter(None, (_move(replay, height) for replay in fastest_first))
    # The tracker may have leapt where no animal did, so a second animal or trial gets a say.
    tried = list(islice(moves, 2))
    if tried and not any(_changes(video, numbers - offset, points) for numbers, points in tried):
        return (
            f"Nothing moves in the video where the tracks do. They may be of another video, or of a copy "
            f"that is not {width:,} by {height:,} pixels"
        )
    return ""


def _move(replay: TrialReplay, height: int) -> tuple[Ints, Floats] | None:
    """The frame numbers and pixels of a pose at the onset and of a soon one that clearly differs, if any."""
    since = replay.rows - math.floor(replay.moments[0])
    near = np.flatnonzero((since >= -_ROWS_BEFORE) & (since < _ROWS_AFTER) & replay.observed.all(axis=1))
    if not len(near):
        return None
    poses = on_screen(replay.points[near], replay.origin, height)
    distances = np.linalg.norm(poses - poses[0], axis=-1).max(axis=1)
    if distances.max() < _LEAST_MOVE_PX:
        return None
    # The first frame that will do spares decoding. For a centroid, of unknown size, it is the farthest.
    enough = _ENOUGH_LENGTHS * replay.body_length * (replay.origin.pixels_per_unit or 1)
    chosen = [0, int(np.argmax(distances >= max(np.fmin(enough, distances.max()), _LEAST_MOVE_PX)))]
    points = poses[chosen]
    if points.shape[1] == 1:
        # The middle of a large, plain animal looks the same after a short move, but its edge does not.
        points = points + height * _AROUND_SHARES
    return replay.numbers(replay.rows[near[chosen]])[0], points.reshape(-1, 2)


def _changes(video: Video, numbers: Ints, points: Floats) -> bool:
    """Whether these two frames differ more around any of the points than they do in most of the picture."""
    height, width = video.shape
    grid = np.stack(np.meshgrid(np.linspace(0, width, 12), np.linspace(0, height, 12)), -1).reshape(-1, 2)
    x, y = np.rint(np.concatenate([points, grid])).astype(int).T
    columns = np.clip(x[:, None, None] + _PATCH, 0, width - 1)
    rows = np.clip(y[:, None, None] + _PATCH[:, None], 0, height - 1)
    first, last = np.clip(numbers, 0, len(video) - 1).tolist()
    frames = islice(video.frames(first, last + 1), 0, None, max(last - first, 1))
    patches = np.array([frame[rows, columns] for frame in frames], dtype=float)
    # Flicker changes all of a frame alike.
    patches -= np.median(patches[:, len(points) :], axis=(1, 2, 3), keepdims=True)
    change = np.ptp(patches, axis=0).mean(axis=(1, 2))
    least = _TIMES_NOISE * np.median(change[len(points) :]) + _LEAST_CHANGE_SHARE * np.ptp(patches)
    return bool(change[: len(points)].max() > least)
