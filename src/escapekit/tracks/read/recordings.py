"""Which files in a folder make up which recording.

Files with one key (see `file_names`) are copies, of which the best is read. Files whose keys differ only by
an animal's name are one recording. This matters for the statistics: DeepLabCut leaves an HDF5 file, a CSV and
filtered versions of both for one video. Read as four clips, they would count one escape four times.

A video that has no tracks beside it is a recording too: see `video_clips`.
"""

import os
import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from escapekit.core.errors import InputError, counted, listing
from escapekit.core.visible import storable
from escapekit.tables.files import FilePath
from escapekit.tracks.read import video_clips
from escapekit.tracks.read.camera_files import is_of_camera
from escapekit.tracks.read.columns import name_key
from escapekit.tracks.read.file_names import (
    SUFFIXES,
    VIDEO_SUFFIX,
    file_key,
    label_key,
    natural,
    preference,
    video_of_one_animal,
)
from escapekit.tracks.read.folders import files_in, matches
from escapekit.video import read as video_files


@dataclass(frozen=True)
class Recording:
    """The files of one video's tracks."""

    name: str
    """Its file, or the common part of its files' names, from the folder that was given."""
    paths: tuple[Path, ...]
    """One file, or one for each animal, or a video."""
    key: tuple[str, ...]
    """Its folders and the name of its video."""
    copies: tuple[Path, ...] = ()
    """Other files of the same recording, which are not read."""
    video: Path | None = None
    """The video itself, the one beside its tracks, or the one from which `tracks video` made them."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "name", storable(self.name))


@dataclass(frozen=True)
class Survey:
    """What some files and folders hold."""

    recordings: list[Recording]
    skipped: list[str]
    """The files in the folders that are of no kind that holds tracks, and folders that were not entered."""

    @property
    def notes(self) -> list[str]:
        """A name for every file that is not read."""
        notes = []
        if copies := [path.name for recording in self.recordings for path in recording.copies]:
            notes.append(
                f"Passed over {counted(len(copies), 'file')} of recordings read already: "
                f"{listing(copies, 12)}."
            )
        # Nobody is surprised that a video is not read, so those come last.
        if skipped := sorted(
            self.skipped, key=lambda name: (bool(re.search(VIDEO_SUFFIX, name, re.I)), natural(name))
        ):
            notes.append(f"Skipped, as not files of tracks: {listing(skipped, 20)}.")
        return notes


def survey(
    sources: FilePath | Sequence[FilePath],
    *,
    ignore: Collection[Path] = (),
    named: Collection[str] = (),
    only_videos: bool = False,
) -> Survey:
    """Sort these files and folders into recordings. A file that is `named` is a recording by itself."""
    sources = [sources] if isinstance(sources, str | os.PathLike) else sources
    given = [path for source in sources for path in matches(Path(source))]
    # A run of `tracks video` stands for its tracks.
    given = [
        path if video_clips.tracked_videos(path) is None else path / video_clips.FOLDER for path in given
    ]
    unwanted = {path.resolve() for path in ignore}
    listings = [files_in(source) for source in given]
    # A file that is given twice, or also through a link, counts once.
    files = {path.resolve(): path for wanted, _ in listings for path in wanted}
    known = unwanted | files.keys()
    others = [path for _, rest in listings for path in rest if path.resolve() not in known]
    skipped = [f"{path.name}/" if path.is_dir() else path.name for path in others]
    usable = [path for real, path in files.items() if real not in unwanted]
    videos, tables = _videos_and_tables(usable, only_videos)
    skipped += [path.name for path in sorted({*usable} - {*videos, *tables})]
    if not videos and not tables:
        where = listing(given) or "the list"
        if only_videos:
            raise InputError(
                f"No videos ({', '.join(video_files.SUFFIXES)}, or at least {video_files.FEWEST_IMAGES} "
                f"numbered images in a folder) are in {where}."
            )
        raise InputError(
            f"No files of tracks ({', '.join(SUFFIXES)}) or videos are in {where}."
            + (f" It has {listing(skipped)}. Give a file by name to read it all the same." if skipped else "")
        )
    # A folder of images is named from outside, as a file is.
    folders = [path if path.is_dir() and path not in videos else _absolute(path).parent for path in given]
    root = os.path.commonpath(list(map(_absolute, folders)))
    recordings = _with_saved_videos(_of_tables(tables, named, root))
    recordings, claimed = _with_videos(recordings, videos, root)
    skipped += [path.name for path in claimed]
    return Survey(sorted(recordings, key=lambda found: natural(found.name)), skipped)


def _videos_and_tables(paths: Sequence[Path], only_videos: bool) -> tuple[list[Path], list[Path]]:
    """Cameras leave notes beside their videos. But a folder with tracks in it is not a video to track."""
    videos = dict.fromkeys(path for path in paths if path.is_dir() or video_files.is_video(path))
    if only_videos:
        return list(videos), []
    tables = [path for path in paths if path not in videos and not (videos and is_of_camera(path))]
    for folder in [path for path in videos if path.is_dir()]:
        inside = [path for path in tables if path.parent == folder]
        if len(inside) <= 2 and all(
            path.suffix.lower() == ".txt" and "track" not in path.name.lower() for path in inside
        ):
            tables = [path for path in tables if path not in inside]
        else:
            del videos[folder]
    return list(videos), tables


def _of_tables(paths: Sequence[Path], named: Collection[str], root: str) -> list[Recording]:
    """First the copies of each file are gathered, and then the animals of each video."""
    copies: dict[tuple[str, ...], list[Path]] = defaultdict(list)
    for path in paths:
        copies[file_key(_absolute(path))].append(path)
    apart = {label_key(label)[-1] for label in named}
    groups: dict[tuple[str, ...], list[tuple[tuple[str, ...], list[Path]]]] = defaultdict(list)
    for key, alike in copies.items():
        alike.sort(key=preference)
        video = None if key[-1] in apart else video_of_one_animal(alike[0])
        groups[key if video is None else (*key[:-1], name_key(video), "")].append((key, alike))
    return [_recording(*group, root) for group in groups.items()]


def _with_saved_videos(recordings: Sequence[Recording]) -> list[Recording]:
    """Tracks that `tracks video` saved know their videos from its record."""
    paths = [_absolute(recording.paths[0]) for recording in recordings]
    runs = {
        above.parent
        for folder in {path.parent for path in paths}
        for above in (folder, *folder.parents)
        if above.name == video_clips.FOLDER
    }
    sources = {
        run / file: Path(video)
        for run in runs
        for file, video in (video_clips.tracked_videos(run) or {}).items()
    }
    return [
        replace(each, video=sources[path]) if path in sources else each
        for each, path in zip(recordings, paths, strict=True)
    ]


def _with_videos(
    recordings: list[Recording], videos: Sequence[Path], root: str
) -> tuple[list[Recording], list[Path]]:
    """With a recording for each video that has no tracks, and the videos that do have them."""
    copies: dict[tuple[str, ...], list[Path]] = defaultdict(list)
    # Of several copies, the one that is likeliest to be uncompressed and not drawn on comes first.
    order = ("", *video_files.SUFFIXES)
    for path in sorted(
        videos, key=lambda path: (len(path.stem), order.index("" if path.is_dir() else path.suffix.lower()))
    ):
        copies[file_key(_absolute(path))].append(path)
    for drawing, original in video_clips.originals({key: paths[0] for key, paths in copies.items()}).items():
        copies[original] += copies.pop(drawing)
    owners = video_clips.owners(copies, [recording.key for recording in recordings]) if videos else {}
    saved = {recording.video.resolve() for recording in recordings if recording.video}
    recordings = list(recordings)
    claimed = []
    for key, paths in copies.items():
        if key in owners:
            owner = recordings[owners[key]]
            recordings[owners[key]] = replace(owner, video=owner.video or paths[0])
        if key in owners or paths[0].resolve() in saved:
            claimed += paths
        else:
            recordings.append(replace(_recording(key, [(key, paths)], root), video=paths[0]))
    return recordings, claimed


def as_one(found: Sequence[Recording]) -> Recording:
    """Files of one animal each as one recording, named after their folder."""
    if len(found) == 1:
        return found[0]
    paths = tuple(path for recording in found for path in recording.paths)
    copies = tuple(path for recording in found for path in recording.copies)
    return Recording(_absolute(paths[0]).parent.name, paths, found[0].key[:-1], copies)


def _absolute(path: Path) -> Path:
    """Links are not followed, because a link's own name is the one that the user knows."""
    return Path(os.path.normpath(path.absolute()))


def _recording(
    key: tuple[str, ...], members: list[tuple[tuple[str, ...], list[Path]]], root: str
) -> Recording:
    """`members` has each animal's key and its files, with the best copy first."""
    paths = sorted((paths[0] for _, paths in members), key=lambda path: natural(path.name))
    shown = paths[0]
    key = members[0][0] if len(members) == 1 else tuple(filter(None, key))
    if len(members) > 1:
        shown = shown.parent / (video_of_one_animal(shown) or "")
    name = Path(os.path.relpath(shown, root)).as_posix()
    copies = tuple(path for _, paths in members for path in paths[1:])
    return Recording(Path(root).name if name == "." else name, tuple(paths), key, copies)
