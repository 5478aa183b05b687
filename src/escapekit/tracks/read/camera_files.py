"""The text files that cameras write beside their videos: settings, and the times of the frames.

They are named after the video, as its tracks would be, so only their content tells the two apart. The tests
are narrow, because a table with unknown columns may well be tracks.
"""

import re
from pathlib import Path

_SUFFIXES = (".txt", ".csv", ".tsv", ".dat")
_BYTES_READ = 32_000
# Such as 'Frame rate: 1000' or 'fps=1000', but not a name before a time of day.
_SETTING = re.compile(r"[a-z][^,;:=]*(?:=|:(?!\d\d:))", re.IGNORECASE)
_TWO_NUMBERS = re.compile(r"(?:^|[,;\s])-?\d[\d.]*[,;\s]+-?\d")
_CLOCK_WORD = re.compile(
    r"frames?|images?|camera|time|stamps?|date|elapsed|index|id|number|count(?:er)?|exposure|gain"
    r"|[mnuµ]?s(?:ec(?:ond)?s?)?|[\W_]"
)


def is_of_camera(path: Path) -> bool:
    """Whether it is a text file of settings or of times, which cannot hold positions."""
    if path.suffix.lower() not in _SUFFIXES:
        return False
    try:
        with path.open("rb") as file:
            text = file.read(_BYTES_READ).decode("utf-8-sig", "replace")
    except OSError:
        return False
    lines = [line.strip() for line in text.replace('"', "").splitlines() if line.strip()]
    return len(lines) > 1 and (_are_settings(lines) or _are_times(lines))


def _are_settings(lines: list[str]) -> bool:
    """Some trackers begin with settings too, but rows of numbers follow."""
    others = [line for line in lines if not _SETTING.match(line)]
    return len(others) < len(lines) / 2 and not any(map(_TWO_NUMBERS.search, others))


def _are_times(lines: list[str]) -> bool:
    """One number to a line, or a header that has only the words of a clock."""
    if all(re.fullmatch(r"[\d.:]+", line) for line in lines[1:]):
        return True
    header = lines[0].lower()
    # Numbers must follow at once, or it may be a title above the real header.
    return "time" in header and not _CLOCK_WORD.sub("", header) and lines[1][0].isdigit()
