"""Which files in a folder make up which recording.

Files with one key (see `file_names`) are copies, of which the best is read. Files whose keys differ only by
an animal's name are one recording. This matters for the statistics: DeepLabCut leaves an HDF5 file, a CSV and
filtered versions of both for one video. Read as four clips, they would count one escape four times.

A video that has no tracks beside it is a recording too: see `video_clips`. A rig's logs and notes
are not: see `side_files`.
"""

import os
import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

from escapekit.core.errors import InputError, counted, listing
from escapekit.core.visible import storable
from escapekit.tables.files import FilePath
from escapekit.tracks.read import video_clips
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
from escapekit.tracks.read.side_files import FileKind, kind_of
from escapekit.video import read as video_files

_NOT_READ = (FileKind.SIDE_FILE, FileKind.LIKELY_APPARATUS)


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

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Tracks that cannot be read are not replaced by tracking their video, and the error says so."""
        try:
            yield
        except InputError as error:
            if self.video is None or self.video in self.paths:
                raise
            raise InputError(
                f"{error} It was taken for the tracks of {self.video.name}. To track that video instead, "
                "give it by name, or move this file away."
            ) from error


@dataclass(frozen=True)
class Survey:
    """What some files and folders hold."""

    recordings: list[Recording]
    skipped: list[str]
    """The files in the folders that are of no kind that holds tracks, and folders that were not entered."""
    untracked: Sequence[Path] = ()
    """The videos whose tracks are read from files."""
    kinds: Mapping[Path, FileKind] = field(default_factory=dict)
    """What the files among videos were taken for."""

    @property
    def notes(self) -> list[str]:
        """A name for every file that is not read, and for every choice that could be wrong."""
        notes = self._doubts()
        if copies := [path.name for recording in self.recordings for path in recording.copies]:
            notes.append(
                f"Passed over {counted(len(copies), 'file')} of recordings read already: "
                f"{listing(copies, 12)}."
            )
        if videos := sorted((path.name for path in self.untracked), key=natural):
            notes.append(
                f"Passed over {counted(len(videos), 'video')} whose tracks are in files: "
                f"{listing(videos, 12)}."
            )
        side_files = self._taken_for(FileKind.SIDE_FILE)
        # Nobody is surprised that a video is not read, so those come last.
        if skipped := sorted(
            [*self.skipped, *side_files],
            key=lambda name: (bool(re.search(VIDEO_SUFFIX, name, re.I)), natural(name)),
        ):
            advice = " If a table does hold tracks, name its x and y with `columns`." if side_files else ""
            notes.append(f"Skipped, as not files of tracks: {listing(skipped, 20)}.{advice}")
        return notes

    def _doubts(self) -> list[str]:
        notes = []
        if pairs := [
            f"{each.name} for {each.video.name}"
            for each in self.recordings
            if each.video and self.kinds.get(each.paths[0]) is FileKind.LIKELY_TRACKS
        ]:
            notes.append(
                f"Taken for the animal's tracks, by the file's name alone: {listing(pairs)}. If such a file "
                "holds other positions, such as the stimulus's, give only the videos, and they are tracked."
            )
        if names := self._taken_for(FileKind.LIKELY_APPARATUS):
            notes.append(
                f"Not read, because the positions seem to be of the stimulus or the apparatus: "
                f"{listing(names)}. If they are the animal's, give the files of tracks without the videos."
            )
        return notes

    def _taken_for(self, kind: FileKind) -> list[str]:
        return sorted((path.name for path in self.kinds if self.kinds[path] is kind), key=natural)


def survey(
    sources: FilePath | Sequence[FilePath],
    *,
    ignore: Collection[Path] = (),
    named: Collection[str] = (),
    only_videos: bool = False,
    columns: Mapping[str, str] | None = None,
) -> Survey:
    """Sort these files and folders into recordings. A file that is `named` is a recording by itself.

    Among videos, the user's `columns` help to tell tracks from other tables.
    """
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
    videos = dict.fromkeys(path for path in usable if path.is_dir() or video_files.is_video(path))
    tables = [path for path in usable if path not in videos]
    kinds = {}
    if only_videos:
        skipped += [path.name for path in sorted(tables)]
        tables = []
    elif videos:
        # A folder with no video in it is one of tracks, whatever else is given.
        certain = {
            path
            for source, (wanted, _) in zip(given, listings, strict=True)
            if source.is_dir() and videos.keys().isdisjoint(wanted)
            for path in wanted
        }
        kinds = _kinds([path for path in tables if path not in certain], list(videos), columns)
        tables = [path for path in tables if kinds.get(path) not in _NOT_READ]
        # A folder of images with tracks in it is not a video to track.
        for folder in {path.parent for path in tables} & videos.keys():
            del videos[folder]
            skipped.append(folder.name)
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
    recordings, untracked = _with_videos(recordings, list(videos), root)
    return Survey(sorted(recordings, key=lambda found: natural(found.name)), skipped, untracked, kinds)


def _kinds(
    tables: Sequence[Path], videos: Sequence[Path], columns: Mapping[str, str] | None
) -> dict[Path, FileKind]:
    """What each of these files among videos is taken for."""
    by_key = {file_key(_absolute(path)): _absolute(path) for path in videos}
    in_folder: dict[Path, list[Path]] = defaultdict(list)
    for video in by_key.values():
        in_folder[video.parent].append(video)
    claims = video_clips.claims(by_key, [file_key(_absolute(path)) for path in tables])
    kinds = {}
    for path, keys in zip(tables, claims, strict=True):
        nearest = [by_key[key] for key in keys] or in_folder[_absolute(path).parent]
        kinds[path] = kind_of(_absolute(path), nearest, bool(keys), columns)
    return kinds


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
    claims = video_clips.claims(copies, [recording.key for recording in recordings]) if videos else []
    saved = {recording.video.resolve() for recording in recordings if recording.video}
    recordings = list(recordings)
    for index, keys in enumerate(claims):
        if keys and not recordings[index].video:
            recordings[index] = replace(recordings[index], video=copies[keys[0]][0])
    with_tracks = {key for keys in claims for key in keys}
    claimed = []
    for key, paths in copies.items():
        if key in with_tracks or paths[0].resolve() in saved:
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
