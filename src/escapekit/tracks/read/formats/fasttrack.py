"""FastTrack's tracking.txt: a row for each animal in each image, in pixels."""

from escapekit.tracks.read.source import TableFormat

FORMATS = (
    TableFormat(
        "FastTrack",
        signature=["xBody", "yBody", "imageNumber", "id"],
        columns={
            "imageNumber": "frame",
            "id": "individual",
            "([xy])Head": r"head_\1",
            "([xy])Body": r"body_\1",
            "([xy])Tail": r"tail_\1",
        },
        notes=["FastTrack's head and tail are the centres of the two halves, so the body seems too short."],
        header=["xBody", "yBody", "imageNumber"],
    ),
)
