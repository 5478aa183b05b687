"""What `tracks escapes` found out about the animals that did not escape, which is in its clips.csv."""

from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from escapekit.core.errors import InputError
from escapekit.decisions.read.library import Library
from escapekit.decisions.study import ONE_FAMILY
from escapekit.tables.reader import read_table
from escapekit.tables.table import Table
from escapekit.tracks.read.videos import FORMAT as VIDEO_FORMAT

_COLUMNS = ("file", "individual", "status", "reason")


def split_statuses(table: Table) -> tuple[Table, Table | None]:
    """The rows that are responses, and the statuses: the table's own, or those beside an escapes.csv."""
    if all(column in table for column in _COLUMNS):
        return table.select(table.labels("status") == "escaped"), table
    beside = table.path.with_name("clips.csv") if table.path and "turn_definition" in table else None
    return table, read_table(beside, _COLUMNS) if beside and beside.is_file() else None


def video_cameras(statuses: Table, library: Library) -> dict[str, dict[str, Any]]:
    """The rate and scale with which each video was tracked. A manifest may have given each its own."""
    if any(column not in statuses for column in ("format", "fps", "units_per_mm")):
        return {}
    videos = statuses.select(statuses.labels("format") == VIDEO_FORMAT)
    found = _recordings(videos.labels("file"), statuses.name, library)
    cells = zip(videos.labels("file"), videos.numbers("fps"), videos.numbers("units_per_mm"), strict=True)
    return {
        found[file]: {name: value for name, value in (("fps", fps), ("px_per_mm", scale)) if value > 0}
        for file, fps, scale in cells
        if file in found
    }


def with_statuses(rows: pd.DataFrame, statuses: Table, library: Library) -> pd.DataFrame:
    """Add the other animals. Only those that were seen not to respond are fitted."""
    others = pd.DataFrame({name: statuses.labels(name) for name in _COLUMNS}).assign(row=statuses.rows)
    others = others[others["status"] != "unreadable"]
    names = _recordings(others["file"], statuses.name, library)
    others = others.assign(recording=others["file"].map(names), excluded=others["status"] != "no response")
    others = others.groupby(["recording", "individual"], as_index=False, sort=False).agg(
        row=("row", "first"), excluded=("excluded", "any")
    )
    animal = ["recording", "individual"]
    others = others[~others.set_index(animal).index.isin(rows.set_index(animal).index)]
    family: Any = ONE_FAMILY if (rows["family"] == ONE_FAMILY).all() else np.nan
    if "family" in statuses:
        family = pd.Series(statuses.labels("family"), statuses.rows).reindex(others["row"]).to_numpy()
    others = others.assign(event=others["recording"], family=family, aggressor=False)
    return pd.concat([rows, others], ignore_index=True)


def _recordings(labels: Iterable[str], where: str, library: Library) -> dict[str, str]:
    """The recording of each label that has one. The user may have chosen only some of the batch's clips."""
    names = {}
    for label in dict.fromkeys(labels):
        with suppress(InputError):
            names[label] = library.find(label, where)
    return names
