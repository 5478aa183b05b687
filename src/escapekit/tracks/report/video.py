"""What `tracks video` says."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from escapekit.core.errors import InputError, counted, listing
from escapekit.core.spelling import spelled
from escapekit.reporting.page import Listing, Page, Picture, Section
from escapekit.reporting.references import SOFTWARE
from escapekit.tracks.report.names import short_name
from escapekit.video.tracking import Tracked

CLOSE_UP_ANIMALS = 4
_WELL_TRACKED = 0.9
_SHOWN = {
    "file": "file",
    "individual": "animal",
    "frames": "frames",
    "tracked_share": "tracked",
    "moved": "moved",
    "length_px": "length (px)",
    "problems": "problems",
}


def failure(error: InputError) -> str:
    """The problem of a video that gave no tracks."""
    return spelled(f"not tracked: {error}")


def problems(row: Mapping[str, Any], tracked: Tracked) -> str:
    """What in a row of animals.csv deserves a look."""
    if tracked.may_be_dirt(list(tracked.animals).index(row["individual"])):
        return "never moved, and could be dirt"
    if not tracked.animals[row["individual"]]:
        return "no animal found"
    found = {
        f"lost in {1 - row['tracked_share']:.0%} of the frames": row["tracked_share"] < _WELL_TRACKED,
        f"touched another for {counted(row['touching_frames'], 'frame')}": row["touching_frames"],
        "the video may have more animals": tracked.left_out
        and row["individual"] == next(iter(tracked.animals)),
    }
    return "; ".join(problem for problem, present in found.items() if present)


def verdict(animals: pd.DataFrame) -> str:
    """How many animals were tracked, and how many need a look."""
    failed = animals.loc[animals["frames"].isna(), "file"].tolist()
    rows = animals[animals["frames"].notna()]
    found = rows[rows["tracked_share"] > 0]
    doubtful = int((found["problems"] != "").sum())
    parts = {
        f"{(~found['moved']).sum():,} never moved": (~found["moved"]).any(),
        f"{doubtful:,} {'needs' if doubtful == 1 else 'need'} a look": doubtful,
        f"{len(rows) - len(found):,} more could not be found, or could be dirt": len(rows) > len(found),
        f"{listing(failed, 3)} could not be tracked": failed,
    }
    rest = "".join(f"; {part}" for part, applies in parts.items() if applies)
    return f"Tracked {counted(len(found), 'animal')} in {counted(rows['file'].nunique(), 'video')}{rest}."


def summary(animals: pd.DataFrame) -> Listing:
    """Problems first, so that a long table shows them."""
    table = animals[list(_SHOWN)].rename(columns=_SHOWN).assign(file=animals["file"].map(short_name))
    table = table.iloc[(animals["problems"] == "").argsort(kind="stable")]
    blank = [name for name in ("animal", "problems") if (table[name] == "").all()]
    return Listing(table.drop(columns=blank), formats={"tracked": ".0%", "length (px)": ".0f"})


def page(animals: pd.DataFrame, in_detail: Sequence[str], others: int, most_others: int) -> Page:
    """The report. The videos `in_detail` have a figure each, and up to `most_others` share one."""
    counts = (animals["tracked_share"] > 0).groupby(animals["file"]).sum()
    pictures = [
        Picture(
            f"video{number}",
            f"{name}: the first frame with each animal's path, and close-ups through its fastest movement"
            + (
                f", for the {CLOSE_UP_ANIMALS} that were tracked worst."
                if counts[name] > CLOSE_UP_ANIMALS
                else "."
            ),
        )
        for number, name in enumerate(in_detail, 1)
    ]
    if others:
        which = (
            "The other videos" if others <= most_others else f"{most_others} of the other {others:,} videos"
        )
        pictures.append(Picture("others", f"{which}: the first frame, with each animal's path."))
    return Page(
        title="Animals tracked in video",
        certainty=[
            "Check in the pictures that every animal is marked, that nothing else is, and that the large dot "
            "is on the head. A cross is a point of low confidence, which no analysis uses. A dashed red ring "
            "is something that may be an animal, but was not tracked."
        ],
        sections=[
            Section(
                "What was tracked", ["The videos with most problems come first."] * bool(others) + [*pictures]
            ),
            Section("Each animal", [summary(animals)]),
        ],
        methods=(
            f"Animals were tracked with {SOFTWARE}, by their contrast against a background estimated "
            "from frames spread over each video, after correction for flicker and for shakes. Animals that "
            "never moved were recognised by their shape. The midline of an elongated animal was traced "
            "through the centres of its cross-sections, and its snout was found by matching its profile of "
            "contrast along the body. Other animals were given the centroid and long axis of their contrast. "
            "Frames in which animals touched were treated as missing."
        ),
        references=[],
    )
