"""The videos among some recordings, tracked for the analyses of groups."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

from escapekit.core.errors import InputError, counted, listing
from escapekit.core.options import one_or_many
from escapekit.core.parallel import map_parallel, worker_count
from escapekit.core.paths import at_home
from escapekit.core.processes import Share
from escapekit.tracks.options import CameraOptions
from escapekit.tracks.read.folders import is_paths
from escapekit.tracks.read.recordings import survey
from escapekit.tracks.read.videos import require_rate, track_file
from escapekit.tracks.tracks import Tracks
from escapekit.video.read import is_video

_MOST_NAMED = 5

_kept: ContextVar[dict[Path, Tracks | InputError] | None] = ContextVar("tracked videos", default=None)


@contextmanager
def each_video_once() -> Iterator[None]:
    """For an analysis that reads its recordings several times, always with the same options."""
    outer = _kept.get()
    token = _kept.set({} if outer is None else outer)
    try:
        yield
    finally:
        _kept.reset(token)


def track_among(
    sources: Mapping[str, object], camera_of: Callable[[str], CameraOptions], jobs: int | None
) -> tuple[dict[str, Tracks], list[str], list[str]]:
    """The tracks of those sources that are videos, the names of all that can be used, and notes.

    A video that cannot be used is named, and stops the analysis only if no recording is left.
    """
    kept = _kept.get()
    outcomes = {} if kept is None else kept
    videos = {name: path for name, source in sources.items() if (path := _video(source))}
    new = [name for name, path in videos.items() if path not in outcomes]

    def attempt(name: str) -> Tracks | InputError:
        camera = camera_of(name)
        try:
            require_rate(name, camera)
            return track_file(videos[name], camera, Share(worker_count(jobs), len(new)))[1]
        except InputError as error:
            return InputError(str(error))

    for name, outcome in zip(new, map_parallel(attempt, new, jobs=jobs, label="Tracking"), strict=True):
        outcomes[videos[name]] = outcome
    tracks = {name: found for name, path in videos.items() if isinstance(found := outcomes[path], Tracks)}
    errors = [str(outcomes[path]) for name, path in videos.items() if name not in tracks]
    usable = [name for name in sources if name in tracks or name not in videos]
    if errors and not usable:
        raise InputError(errors[0])
    notes = [f"Left out: {error}" for error in errors[:_MOST_NAMED]]
    if others := [name for name in videos if name not in tracks][_MOST_NAMED:]:
        notes.append(f"Also left out {counted(len(others), 'video')}: {listing(others, 30)}.")
    return tracks, usable, notes


def _video(source: object) -> Path | None:
    """The source's path, if it is one video."""
    if not is_paths(source):
        return None
    paths = [Path(path) for path in at_home(one_or_many(source))]
    if any(path.is_dir() for path in paths):
        # A folder may hold tracks beside its numbered images.
        paths = [path for recording in survey(paths).recordings for path in recording.paths]
    return paths[0] if len(paths) == 1 and is_video(paths[0]) else None
