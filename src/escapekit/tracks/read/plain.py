"""Tables of no tracker's in particular: long (a row a point), wide (a row a frame), or between the two."""

import math
import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from escapekit.core.arrays import Floats, Ints
from escapekit.core.errors import InputError, listing
from escapekit.tables.table import Table
from escapekit.tracks.read import columns
from escapekit.tracks.read.clock import frames_of, rate_of
from escapekit.tracks.read.columns import Point, first_of, name_key
from escapekit.tracks.read.raw import RawTracks
from escapekit.tracks.read.source import Format
from escapekit.tracks.tracks import Tracks, require_size

_ANIMAL_THEN_KEYPOINT = re.compile(rf"(\d+$|{columns.ANIMAL_NAME}|{columns.ROLE_NAME})(?:[\W_]+(.+))?", re.I)
_ROWS_FOR_ORDER = 100_000
_DERIVED = re.compile(r"[vad]|vel(?:ocity)?|acc(?:el|eleration)?|speed", re.I)


def from_table(table: Table, points: Sequence[Point] = ()) -> RawTracks:
    """The tracks in these pairs of columns, or else in all that hold positions."""
    points = points or _tracked_points(table)
    frames, fps = read_clock(table)
    who, individuals = _coded(table, columns.INDIVIDUALS, "")
    part, keypoints = _coded(table, columns.KEYPOINTS, points[0].name or "centroid")
    first = int(frames.min())
    # What the rows tell apart. The pairs of columns then tell apart the rest.
    shape = (int(frames.max()) - first + 1, len(individuals), len(keypoints))
    places = [(0, 0)]
    if len(points) > 1:
        individuals, keypoints, places = _wide_layout(table, points, individuals)
    require_size(table.name, shape[0], len(individuals) * len(keypoints))
    poses: Ints = (frames - first).astype(np.int64) * shape[1] + who
    if isinstance(part, np.ndarray):
        part, keypoints = _in_order_of_fullest_pose(part, keypoints, poses)
    blocks = (len(individuals) // shape[1], len(keypoints) // shape[2])
    values = _gathered(table, dict(zip(places, points, strict=True)), blocks, poses * shape[2] + part, shape)
    values = values.transpose(3, 0, 4, 1, 5, 2).reshape(shape[0], len(individuals), len(keypoints), -1)
    axes = 3 if all(point.z for point in points) else 2
    notes = {
        "The z coordinates were left out, because only some points have one.": axes == 2
        and any(point.z for point in points),
        "With no column of frames or times, each row is a frame, even if blank.": not first_of(
            table, columns.CLOCKS
        ),
    }
    return RawTracks(
        positions=values[..., :axes],
        individuals=individuals,
        keypoints=keypoints,
        confidence=values[..., axes] if values.shape[-1] > axes else None,
        heading_rad=_heading(table, (shape[0], len(individuals)), poses, shared=blocks[0] > 1),
        first_frame=first,
        fps=fps,
        metres_per_unit=points[0].metres,
        y=points[0].y_points,
        may_park_lost_points=points[0].y_points is None,
        notes=[note for note, applies in notes.items() if applies],
    )


PLAIN = Format("plain table", lambda file: True, lambda file: from_table(file.table))


def read_clock(table: Table) -> tuple[Floats, float | None]:
    """Each row's frame, and the frame rate if the table has times in a stated unit."""
    frame, time = first_of(table, columns.FRAMES), first_of(table, columns.SECONDS)
    seconds = None if time is None else table.numbers(time) * columns.SECONDS[time]
    if frame is not None:
        frames = table.numbers(frame)
        whole = (frames == np.rint(frames)) & (np.abs(frames) < 1e15)
        table.refuse(frame, ~whole, "is not a frame number. Give each row a whole number")
        return frames, None if seconds is None else rate_of(frames, seconds)
    if column := time or first_of(table, columns.TIMES_WITHOUT_UNIT):
        times = table.numbers(column) if seconds is None else seconds
        table.refuse(column, np.isnan(times), "is not a time. Give each row one")
        frames, fps = frames_of(times, table.name)
        return frames, fps if time else None
    if first_of(table, columns.LABELS):
        raise InputError(f"{table.name} does not say when each row was. Add a column 'frame' or 'time_s'.")
    # A frame with nothing in it is a row of blanks, which still counts, unless every other line is one.
    rows = table.rows - table.rows[0]
    return rows / max(1, np.gcd.reduce(rows)), None


def long_table(tracks: Tracks) -> pd.DataFrame:
    """A row for each point that is there. Its columns state the frame rate, scale and direction of y."""
    there = ~np.isnan(tracks.positions[..., 0])
    # The first and last frames stay whole, which keeps the length and every name in its order.
    there[[0, -1]] = True
    frame, who, part = np.nonzero(there)
    unit = "m" if tracks.scaled else "px"
    cells = {
        "frame": tracks.first_frame + frame,
        "time_s": tracks.time_s[frame] if tracks.fps else None,
        "individual": pd.Categorical.from_codes(who, pd.Index(tracks.individuals)),
        "keypoint": pd.Categorical.from_codes(part, pd.Index(tracks.keypoints)),
        f"x_{unit}": tracks.positions[..., 0][there],
        f"y_up_{unit}": tracks.positions[..., 1][there],
        f"z_{unit}": None if tracks.height is None else tracks.height[there],
        "confidence": None if tracks.confidence is None else tracks.confidence[there],
        "heading_deg": None if tracks.heading_rad is None else np.degrees(tracks.heading_rad[frame, who]),
    }
    return pd.DataFrame({name: values for name, values in cells.items() if values is not None})


def _tracked_points(table: Table) -> Sequence[Point]:
    points: Sequence[Point] = columns.find_points(tuple(table.columns))
    if not points:
        raise InputError(
            f"{table.name} is in no format that escapekit knows. A plain table of tracks needs columns "
            f"x and y, or pairs such as head_x and head_y. Its columns are {listing(table.columns, 15)}."
        )
    places = [point for point in points if not _DERIVED.fullmatch(point.name)]
    # Beside other names, a lone letter such as 'a' is a keypoint's.
    points = [point for point in points if point in places or len(point.name) == 1] or points
    if bare := [point for point in points if not point.name]:
        named = [point for point in places if point.name]
        best = max(bare, key=lambda point: point.metres is not None)
        points = [best] if first_of(table, columns.KEYPOINTS) else [best, *named]
    if len({(point.metres, point.y_points) for point in points}) > 1:
        raise InputError(f"{table.name} mixes units in {listing([p.x for p in points])}. Keep one unit.")
    return points


def _coded(table: Table, names: Sequence[str], default: str) -> tuple[Ints | int, list[str]]:
    column = first_of(table, names)
    if column is None:
        return 0, [default]
    codes, labels = table.coded_labels(column)
    if "" in labels and len(labels) > 1:
        table.refuse(column, codes == labels.index(""), "is blank. Name it, or remove the row")
    spellings = {name_key(label): label for label in reversed(labels)}
    for place, label in enumerate(labels):
        if (first := spellings[name_key(label)]) != label and not label.isdigit():
            table.refuse(
                column, codes == place, f"is almost '{first}'. Spell them alike, or quite differently"
            )
    return codes, [label or default for label in labels]


def _in_order_of_fullest_pose(part: Ints, keypoints: list[str], poses: Ints) -> tuple[Ints, list[str]]:
    """The order of the keypoints is that of the midline, and the first frame may lack some of them."""
    start = slice(_ROWS_FOR_ORDER)
    fullest = poses[start] == np.bincount(poses[start]).argmax()
    order = list(dict.fromkeys([*part[start][fullest].tolist(), *range(len(keypoints))]))
    return np.argsort(order)[part], [keypoints[place] for place in order]


def _wide_layout(
    table: Table, points: Sequence[Point], individuals: list[str]
) -> tuple[list[str], list[str], list[tuple[int, int]]]:
    """Whether each pair of columns is an animal (x1, fish2_x), a keypoint (head_x) or both (fish2_head_x)."""
    names = [point.name or "centroid" for point in points]
    if column := first_of(table, columns.KEYPOINTS):
        raise InputError(f"{table.name} has both a column '{column}' and pairs of columns. Keep one layout.")
    splits = [_ANIMAL_THEN_KEYPOINT.fullmatch(name) for name in names]
    if first_of(table, columns.INDIVIDUALS) or not all(splits):
        return individuals, names, [(0, place) for place in range(len(names))]
    pairs = [(split[1], split[2] or "centroid") for split in splits if split]
    individuals, keypoints = (list(dict.fromkeys(side)) for side in zip(*pairs, strict=True))
    return (
        individuals,
        keypoints,
        [(individuals.index(a), keypoints.index(k)) for a, k in pairs],
    )


def _gathered(
    table: Table,
    points: dict[tuple[int, int], Point],
    blocks: tuple[int, int],
    cells: Ints,
    shape: tuple[int, int, int],
) -> Floats:
    """Each column in a block of memory of its own, into which rows that are in order are simply copied."""
    axes = "xyz" if all(point.z for point in points.values()) else "xy"
    size, fields = math.prod(shape), len(axes) + any(point.score for point in points.values())
    rising = (np.diff(cells) > 0).all()
    if not rising:
        _refuse_repeats(table, cells)
    values = np.empty((*blocks, fields, size))
    if len(cells) < size or len(points) < math.prod(blocks) or fields > 2:
        values.fill(np.nan)
    rows = slice(None) if rising and len(cells) == size else cells
    for place, point in points.items():
        for field, column in zip(
            values[place], (getattr(point, name) for name in (*axes, "score")), strict=False
        ):
            if column:
                field[rows] = table.unbounded_numbers(column)
    return values.reshape(*blocks, fields, *shape)


def _refuse_repeats(table: Table, cells: Ints) -> None:
    if np.bincount(cells).max() > 1:
        raise InputError(
            f"{table.name}, row {table.rows[pd.Index(cells).duplicated()][0]} repeats the frame, "
            "individual and keypoint of an earlier row. Tell them apart with a column 'individual' or "
            "'keypoint', or keep one."
        )


def _heading(table: Table, shape: tuple[int, int], poses: Ints, *, shared: bool) -> Floats | None:
    column = first_of(table, columns.RADIANS)
    if column is None:
        if "heading" in table:
            raise InputError(
                f"{table.name} does not state the unit of 'heading'. Name it heading_deg or heading_rad."
            )
        return None
    if shared:
        raise InputError(
            f"{table.name} has one column '{column}' for several animals. Give each its own rows."
        )
    angles = table.unbounded_numbers(column) * columns.RADIANS[column]
    known = np.isfinite(angles)
    heading = np.full(shape, np.nan)
    heading.reshape(-1)[poses[known]] = angles[known]
    return heading
