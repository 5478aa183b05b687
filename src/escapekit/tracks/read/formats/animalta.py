"""AnimalTA's coordinates: in pixels with y down, and with semicolons between the cells.

With a fixed number of animals there is a row for each frame, and otherwise one for each animal in it:

    Frame;Time;X_Arena0_Ind0;Y_Arena0_Ind0;X_Arena1_Ind0;…
    Frame;Time;Arena;Ind;X;Y

Animals are numbered anew in each arena, and the user may rename them. Times are in seconds, rounded to 0.01,
so above 100 fps several rows share one. Source: `Coos_loader_saver.py` in AnimalTA.
"""

from escapekit.tracks.read.source import TableFormat

FORMATS = (
    TableFormat(
        "AnimalTA",
        signature=[r"x_arena\d+_.+", r"y_arena\d+_.+"],
        columns={
            "frame": "frame",
            "time": "time_s",
            # An animal's head and tail end in _Head and _Tail, or _part0 and _part1. The rest is its name.
            r"([xy])_(arena\d+_.+?)(?:_(head|tail|part\d+))?": r"\2:\3_\1",
        },
    ),
    TableFormat(
        "AnimalTA",
        signature=["frame", "time", "arena", "ind", "x", "y"],
        columns={"frame": "frame", "time": "time_s", "arena": "arena", "ind": "individual", "([xy])": r"\1"},
    ),
)
