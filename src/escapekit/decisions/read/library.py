"""Which tracks a cell of a table of responses means.

People write a video's name, a path on another computer or a bare stem. Among tracks that were given, all of
those match. Without any, the cell is a path from the table's folder.
"""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from escapekit.core.errors import InputError, listing
from escapekit.tables.table import Table
from escapekit.tracks.read.directory import Directory
from escapekit.tracks.read.file_names import label_key
from escapekit.tracks.read.recordings import survey


class Library:
    """The recordings that the user gave or, without any, the files that the table points to."""

    def __init__(self, tracks: object, table: Table, columns: Mapping[str, str] | None) -> None:
        self._table = table
        self._directory = None
        self.sources: dict[str, object] = {}
        self.notes: list[str] = []
        if isinstance(tracks, Mapping) and not hasattr(tracks, "dims"):
            self.sources = {str(name): source for name, source in tracks.items()}
        elif isinstance(tracks, str | os.PathLike | Sequence):
            contents = survey(tracks, ignore=[table.path] if table.path else [], columns=columns)
            recordings = contents.recordings
            self.notes = contents.notes
            self.sources = {recording.name: recording.paths for recording in recordings}
            self._directory = Directory(recordings)
        elif tracks is not None:
            self.sources = {"tracks": tracks}
        self.given = list(self.sources)

    def find(self, label: str, where: str, *, or_the_only: bool = False) -> str:
        """The recording's name in `sources`."""
        if not self.given:
            return self._beside_the_table(label, where)
        if self._directory is None:
            alike = (name for name in self.given if label and label_key(name) == label_key(label))
            found = label if label in self.sources else next(alike, None)
        else:
            index = self._directory.find(label, where) if label else None
            found = None if index is None else self.given[index]
        if found is None and or_the_only and len(self.given) == 1:
            return self.given[0]
        if found is None:
            raise InputError(f"{where}: '{label}' is not among the tracks, which are {listing(self.given)}.")
        return found

    def _beside_the_table(self, label: str, where: str) -> str:
        """The file that a cell names, from the table's folder or else from the working one."""
        written = Path(label.replace("\\", "/"))
        folder = self._table.path.parent if self._table.path else Path()
        path = next((path for path in (folder / written, written) if label and os.path.exists(path)), None)  # noqa: PTH110
        if path is None:
            raise InputError(
                f"{where}: there are no tracks at '{folder / written}'. Give each event's track file in a "
                "column 'file', or their folder with `tracks`."
            )
        self.sources[str(path)] = path
        return str(path)
