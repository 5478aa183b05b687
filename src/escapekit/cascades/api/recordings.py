"""Recorded runs as the files that `vision` and `decisions compare` read."""

from collections.abc import Sequence
from dataclasses import asdict
from functools import partial

import pandas as pd

from escapekit.cascades.recording import RecordedRun
from escapekit.tables.run_folder import Content
from escapekit.tracks.api.reading import write_tracks


def response_table(recordings: Sequence[RecordedRun]) -> pd.DataFrame:
    """Who was at risk when and who fled, with the sensing under which the tracks give back the rule."""
    tables = []
    for recording in recordings:
        periods = recording.periods()
        condition = recording.condition
        if recording.aggressor not in periods["individual"].to_numpy():
            # It would otherwise be taken for an animal that was at risk throughout and never fled.
            aggressor = {"individual": [recording.aggressor], "role": "aggressor", "in_cascade": False}
            periods = pd.concat([periods, pd.DataFrame(aggressor)])
        settings = {**asdict(condition.parameters.sensing(condition.rule.delay_s)), "refine_s": 0.0}
        table = periods.assign(event=recording.run, file=_file_name(recording), **settings)
        tables.append(table[["event", "file", *periods.columns, *settings]])
    return pd.concat(tables, ignore_index=True)


def recording_files(recordings: Sequence[RecordedRun]) -> dict[str, Content]:
    """responses.csv, and the tracks that it names."""
    if not recordings:
        return {}
    tracks = {_file_name(recording): partial(write_tracks, recording.tracks()) for recording in recordings}
    return {"responses.csv": response_table(recordings), **tracks}


def _file_name(recording: RecordedRun) -> str:
    return f"tracks-{recording.run}.csv"
