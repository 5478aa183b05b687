"""Which videos in a folder are clips of their own, and which belong to a tracker's file beside them.

To track a video whose tracks are there too would count its escape twice. Trackers name their files after the
video, but add words to it, and often write to another folder. Each of these claims day1/clip3.mp4:

    day1/clip3.csv
    day1/clip3_tracked.csv
    day1/tracks/clip3_fish1.csv
    day1/Tracking_Result_clip3/tracking.txt

None of them claims day1/clip30.mp4 or day2/clip3.mp4. Names are compared by their keys: see `file_names`.

Trackers also make videos, by drawing on a copy, such as clip3_labeled.mp4. These are no clips either.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from escapekit.core.errors import InputError
from escapekit.tables.run_folder import RECORD, read_record
from escapekit.tracks.read.columns import name_key

Key = tuple[str, ...]

COMMAND = "tracks video"
FOLDER = "tracks"
"""Where that command writes its tracks."""

# Folders that sort files by their kind, and so do not tell one recording from another.
_KIND = re.compile(
    r"(?:(?:raw|original|videos?|movies?|clips?|mp4|avi|tiffs?|data|track(?:s|ed|ing)|poses?|dlc|sleap|trex|"
    r"preds|predictions|analysis|label+ed|results?|out(?:put)?s?)[ _-]?)+"
)
# What trackers add to the name of the copy on which they draw.
_DRAWN_ON = re.compile(r"[ _.-]+(?:label+ed|tracked|tracking|overlay|annotated|output|full|viz)$")
# ZebraZoom and TRex put such copies in a folder with the video's name, inside one of these.
_FOLDERS_OF_DRAWINGS = ("zzoutput", "frames")
# DeepLabCut's frames for labelling, and SLEAP's pictures of its training and its rendering of a project.
_NO_RECORDING = re.compile(r"(?:^|/)(?:labeled-data/[^/]+|models/[^/]+/viz|[^/]+\.slp\.\w+)$")
_NAMELESS = re.compile(r"(?:track(?:s|ing)|trajectories|results?)(?:_.*)?")
_WORD = re.compile(r"[^\W_]+")


def is_working_file(video: Path) -> bool:
    """Whether this film or folder of images is a tracker's, and need not show any one recording."""
    return bool(_NO_RECORDING.search(video.absolute().as_posix()))


def originals(videos: Mapping[Key, Path]) -> dict[Key, Key]:
    """For each video that is a copy with a tracker's drawing on it, the video from which it was made.

    The original must be there, in the same folder or one above, because 'labeled' may also mean a dye.
    """
    drawings = {key: name for key, path in videos.items() if (name := _drawn_on(key, path))}
    plain = {(*_folders(key), key[-1]): key for key in videos if key not in drawings}
    found = {}
    for key, name in drawings.items():
        folders = _folders(key)
        places = [(*folders[:depth], name) for depth in range(len(folders), -1, -1)]
        if original := next((plain[place] for place in places if place in plain), None):
            found[key] = original
    return found


def claims(videos: Collection[Key], files: Sequence[Key]) -> list[list[Key]]:
    """For each of the files, the videos that it is named after."""
    by_location: dict[Key, list[Key]] = defaultdict(list)
    in_folder: dict[Key, list[Key]] = defaultdict(list)
    for video in videos:
        by_location[(*_folders(video), _words(_DRAWN_ON.sub("", video[-1])))].append(video)
        in_folder[video[:-1]].append(video)
    found = []
    for key in files:
        claimed = next((by_location[location] for location in _locations(key) if location in by_location), [])
        # A file that is called just 'tracking' is that of the only video beside it.
        if not claimed and _NAMELESS.fullmatch(key[-1]) and len(in_folder[key[:-1]]) == 1:
            claimed = in_folder[key[:-1]]
        found.append(claimed)
    return found


def tracked_videos(folder: Path) -> dict[str, str] | None:
    """If the folder is a run of `tracks video`, the video behind each of its files of tracks."""
    if (folder / RECORD).is_file():
        with suppress(InputError, KeyError, TypeError, ValueError):
            if (record := read_record(folder))["command"] == COMMAND:
                return {str(file): str(video) for file, video in dict(record["answers"]["sources"]).items()}
    return None


def _drawn_on(key: Key, path: Path) -> str | None:
    """The name of the video on which this one was drawn, if its own name suggests that."""
    if len(key) > 2 and key[-3] in _FOLDERS_OF_DRAWINGS:
        return key[-2]
    name = _DRAWN_ON.sub("", key[-1])
    if path.is_dir():
        # DeepLabCut may keep the frames of its labelled video.
        name = name.removeprefix("temp-")
    return None if name == name_key(path.name if path.is_dir() else path.stem) else name


def _folders(key: Key) -> Key:
    return tuple(part for part in key[:-1] if not _KIND.fullmatch(part))


def _words(name: str) -> str:
    return " ".join(_WORD.findall(name)) or name


def _locations(key: Key) -> list[Key]:
    """Where a recording's video may be and what it may be called, with the likeliest first.

    The name is a run of words from the file's name or its folder's. The video is in that folder or one above.
    """
    folders = _folders(key)
    locations = []
    for name, parents in ((key[-1], folders), *([(folders[-1], folders[:-1])] if folders else [])):
        words = _words(name).split()
        runs = [words[start:stop] for stop in range(len(words), 0, -1) for start in range(stop)]
        # A bare number from the middle of a name could be anything.
        named = [run for run in runs if run == words[: len(run)] or not "".join(run).isdigit()]
        named.sort(key=len, reverse=True)
        locations += [(*where, " ".join(run)) for where in (parents, parents[:-1]) for run in named]
    return locations
