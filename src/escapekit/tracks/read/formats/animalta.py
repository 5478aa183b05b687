"""AnimalTA's coordinates: in pixels, with times in seconds, and animals numbered anew in each arena."""

from escapekit.tracks.read.source import TableFormat

FORMATS = (
    # With a fixed number of animals. The head and tail are _Head and _Tail, or _part0 and _part1.
    TableFormat(
        "AnimalTA",
        signature=[r"x_arena\d+_ind\d+.*"],
        columns={"frame": "frame", "time": "time_s", r"([xy])_(arena\d+_ind\d+)_?(.*)": r"\2:\3_\1"},
    ),
    TableFormat(
        "AnimalTA",
        signature=["frame", "time", "arena", "ind", "x", "y"],
        columns={"frame": "frame", "time": "time_s", "arena": "arena", "ind": "individual", "([xy])": r"\1"},
    ),
)
