"""What the name of a tracker's file says: which video it is of, which animal, and how good a copy it is.

A file's key is its folders and the name of its video, without what trackers add. All of these have the key
('day1', 'clip3'):

    day1/clip3DLC_resnet50_fishMar8shuffle1_1000.h5
    day1/csv/clip3DLC_resnet50_fishMar8shuffle1_1000_filtered.csv
    day1/clip3.mp4, as a manifest or BORIS would name it
"""

import re
from contextlib import suppress
from itertools import islice
from pathlib import Path, PurePath, PurePosixPath

from escapekit.core.visible import storable
from escapekit.tracks.read.columns import ANIMAL_NAME, ROLE_NAME, name_key

# Of several copies, the one that keeps the most digits is read.
SUFFIXES = (
    *(".h5", ".hdf5", ".nc", ".npz", ".npy", ".csv", ".tsv", ".txt", ".dat"),
    *(".xlsx", ".xlsm", ".xls", ".ods", ".mat", ".slp"),
)
VIDEO_SUFFIX = r"\.(?:mp4|avi|mov|mkv|webm|cine|mpe?g|wmv|m4v|mts|tiff?|pv)"
# In turn: SLEAP's project and number of the video, DeepLabCut's network, the endings of DLTdv, Stytra,
# filters and SLEAP, the video's extension, and AnimalTA's endings.
_ADDED_BY_TRACKERS = re.compile(
    r"^.*?\.\d{3}_(?=.*\.analysis$)|(?:DLC_|DeepCut_).*shuffle.*|_superanimal_.*|_?xyz?pts$|_behavior_log$"
    rf"|[_.-]filtered$|\.analysis$|(?:{VIDEO_SUFFIX}(?:\.\d{{6}}_\d{{6}})?)?\.predictions"
    rf"|{VIDEO_SUFFIX}$|(?-i:_Coordinates|_Corrected)$",
    re.IGNORECASE,
)
# idtracker.ai names every session's files alike. The best of them comes first.
_SESSION_FILES = (
    *("validated", "trajectories_validated", "without_gaps", "trajectories_wo_gaps"),
    *("trajectories", "trajectories_tidy", "with_gaps"),
)
# Folders that sort files by their kind, and so are no part of a recording's key.
_FOLDER_OF_COPIES = re.compile(
    r"(?:.*_)?csv|h5|npz|(?:un)?filtered|trajectories(?:_wo_gaps)?|(?:corrected_)?coordinates", re.IGNORECASE
)
_ONE_ANIMAL = re.compile(rf"(?:(.+?)[ _.-]+)?({ANIMAL_NAME}|{ROLE_NAME})", re.IGNORECASE)


def file_key(path: PurePath) -> tuple[str, ...]:
    """The folders and the video's name, as they are for every copy of these tracks."""
    stem = (path.stem if path.suffix.lower() in SUFFIXES else path.name).removesuffix(".trajectories")
    folders = [part for part in path.parent.parts if not _FOLDER_OF_COPIES.fullmatch(part)]
    if stem in _SESSION_FILES and folders:
        stem = folders.pop().removeprefix("session_")
    return tuple(name_key(part) for part in (*folders, _ADDED_BY_TRACKERS.sub("", stem) or stem))


def label_key(label: str) -> tuple[str, ...]:
    """What a cell that names a video or a file has in common with that recording."""
    return file_key(PurePosixPath(label.strip().replace("\\", "/")))


def animal_name(path: Path) -> str:
    """What a file of one animal calls it."""
    match = _ONE_ANIMAL.fullmatch(path.stem)
    return storable(re.sub(r"^id(?=\d)", "", match[2]) if match else path.stem)


def video_of_one_animal(path: Path) -> str | None:
    """'clip3' for clip3_fish2.csv or clip3_id0.npz. A bare fish2.csv is more likely a clip of its own.

    Nor is a file one animal's if its header shows that it can hold several. Then 'day1_fish2' is the name of
    a video.
    """
    match = _ONE_ANIMAL.fullmatch(path.stem)
    if not match or path.suffix.lower() not in (".npz", ".csv", ".tsv", ".txt"):
        return None
    try:
        with path.open("rb") as file:
            if re.match(
                rb"\W*scorer|.*(?:individual|frame_idx|_cam1_|predator|threat|\bid\b)",
                file.readline(1000),
                re.I,
            ):
                return None
    except OSError:
        return None
    return match[1] or ("" if re.fullmatch(ROLE_NAME, match[2], re.IGNORECASE) else None)


def natural(name: str) -> str:
    """A key that sorts clip2 before clip10."""
    return re.sub(r"[0-9]+", lambda number: number[0].zfill(20), name)


def preference(path: Path) -> tuple[object, ...]:
    """A filter blunts a fast start, so unfiltered tracks come first, and then those with identities."""
    suffix = path.suffix.lower()
    # idtracker.ai names its CSV after the version of the tracks, or puts it in a folder of that name.
    versions = (path.stem.removesuffix(".trajectories"), path.parent.name.removesuffix("_csv"))
    version = versions[1] if versions[0] == "trajectories" and versions[1] in _SESSION_FILES else versions[0]
    return (
        "filtered" in (path.parent.name + path.stem).lower().replace("unfiltered", ""),
        # AnimalTA keeps the tracks that the user corrected beside its own.
        not path.stem.endswith("_Corrected"),
        # DeepLabCut's files end in the tracker that gave the identities: ellipse, box or skeleton.
        not re.search(r"_(?:el|bx|sk)(?:_|$)", path.stem),
        (-1 if _has_numbers(path) else 1) if path.stem.endswith("xyzpts") else 0,
        _SESSION_FILES.index(version) if version in _SESSION_FILES else 0,
        SUFFIXES.index(suffix) if suffix in SUFFIXES else len(SUFFIXES),
        path.name,
    )


def _has_numbers(path: Path) -> bool:
    """DLTdv writes its file of 3-D points even with one camera, and then fills it with NaN."""
    with suppress(OSError), path.open("rb") as file:
        return any(re.search(rb"[1-9]", line) for line in islice(file, 1, None))
    return False
