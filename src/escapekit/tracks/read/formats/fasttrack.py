"""FastTrack's tracking.txt: a row for each animal in each image, in pixels.

It has tabs between the cells, and y points down:

    xHead  yHead  tHead  xTail  yTail  tTail  xBody  yBody  tBody  …  imageNumber  id

FastTrack fits an ellipse to the animal, and another to each half of it. The points are their centres, and the
columns that start with t are their angles, not times. Source: "Tracking Result" in FastTrack's manual.
"""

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
