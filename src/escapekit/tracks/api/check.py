"""How well each animal was tracked, before anything is measured."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from escapekit.core.errors import InputError
from escapekit.core.options import public
from escapekit.reporting.page import Listing, Page
from escapekit.reporting.result import Plots, Result, Run
from escapekit.tables.run_folder import Content
from escapekit.tracks.api.batch import Clip, describe, gather, pooled_notes
from escapekit.tracks.api.clips import completed
from escapekit.tracks.api.reading import split_options
from escapekit.tracks.cleaning import Cleaning, clean
from escapekit.tracks.options import BatchOptions, CameraOptions, TrackOptions
from escapekit.tracks.quality import ORDINARY_FPS, Overview, assess, overview_of
from escapekit.tracks.read.clip_tables import Moment
from escapekit.tracks.report import check as text

_MOST_DRAWN = 4
_COUNTS = (
    "frames",
    "keypoints",
    "missing_points",
    "longest_gap_frames",
    "gap_at_stimulus_frames",
    "jumps",
    "flips",
    "swaps",
)
_SWAP_COLUMNS = ("file", "frame", "time_s", "individual", "other", "repaired")


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class TrackCheck(Result):
    """The quality of tracks."""

    command: ClassVar[str] = "tracks check"

    quality: pd.DataFrame
    """quality.csv: a row for each animal in each clip."""
    swaps: pd.DataFrame
    """swaps.csv: each swap of identity, and whether it was repaired. If not, the tracks were cut there."""
    _overviews: Mapping[str, Overview]

    def summary(self) -> Listing:
        return text.summary(self.quality)

    def _files(self) -> Mapping[str, Content]:
        return {"quality.csv": self.quality, "swaps.csv": self.swaps}

    def _plots(self) -> Plots:
        from escapekit.tracks.plots.check import overview

        return {
            f"clip{number}": partial(overview, name, drawn)
            for number, (name, drawn) in enumerate(self._overviews.items(), 1)
        }

    def _page(self) -> Page:
        return text.page(self.quality, dict(zip(self.figures, self._overviews, strict=True)))


@dataclass(frozen=True, eq=False)
class _Checked:
    rows: list[dict[str, Any]]
    swaps: list[dict[str, Any]]
    notes: Sequence[str]
    files: Sequence[str]
    overview: Overview


@public(BatchOptions)
def check_tracks(options: BatchOptions) -> TrackCheck:
    """Count each animal's missing points, gaps, jumps, flips and swaps, and draw its path and speed.

    Without a frame rate, times are counted in frames.

    Returns:
        The table `quality`, with a row for each animal in each clip, and the table `swaps`.
    """
    source, options = completed(options)
    camera, cleaning = split_options(options.keywords(TrackOptions))
    batch = gather(
        source,
        one_recording=options.one_recording,
        manifest=options.manifest,
        sheet=options.sheet,
        columns=options.columns,
    )
    outcomes = batch.map(lambda clip: _check(clip, camera, cleaning, options.stimulus_s), options.jobs)
    rows = []
    checked = {}
    for clip, outcome in zip(batch.clips, outcomes, strict=True):
        if isinstance(outcome, InputError):
            rows.append({"file": clip.name, "individual": "", "problems": f"unreadable: {outcome}"})
        else:
            rows += outcome.rows
            checked[clip.name] = outcome
    first = next(iter(checked.values())).rows[0]
    columns = [
        *(name for name in first if name != "problems"),
        *{name: 0 for row in rows for name in row if name not in first},
    ]
    table = pd.DataFrame(rows, columns=[*columns, "problems"])
    table = table.astype(dict.fromkeys(_COUNTS, "Int64" if len(checked) < len(outcomes) else "int64"))
    # The first clip shows the usual case, and the others the worst.
    ranked = sorted(
        list(checked)[1:], key=lambda name: -sum(len(row["problems"]) for row in checked[name].rows)
    )
    return TrackCheck(
        run=Run.of(options, batch.inputs(name for clip in checked.values() for name in clip.files)),
        verdict=text.verdict(table),
        notes=[*pooled_notes([clip.notes for clip in checked.values()]), *batch.notes],
        quality=table,
        swaps=pd.DataFrame(
            [swap for clip in checked.values() for swap in clip.swaps], columns=list(_SWAP_COLUMNS)
        ),
        _overviews={name: checked[name].overview for name in [next(iter(checked)), *ranked][:_MOST_DRAWN]},
    )


def _check(clip: Clip, camera: CameraOptions, cleaning: Cleaning, stimulus_s: float | None) -> _Checked:
    tracks = clip.read(camera)
    clip = clip.timed(tracks)
    if tracks.fps is None and cleaning.max_gap_s is not None:
        raise InputError(
            f"{tracks.origin.name} does not state its frame rate, which `max_gap_s` needs. Give `fps`."
        )
    cleaned = clean(replace(tracks, fps=tracks.fps or ORDINARY_FPS), cleaning)
    missing = np.isnan(tracks.positions[..., 0]).sum(axis=0).sum(axis=1)
    unit = "m" if tracks.scaled else "px"
    per = "s" if tracks.fps else "frame"
    moments = [plan.stimulus for plan in clip.plans if plan.stimulus]
    moments = moments or ([] if stimulus_s is None else [Moment(stimulus_s)])
    # A time in seconds needs the frame rate. That is an error only if it was asked for.
    stimuli = {
        moment.value * (1 if moment.in_frames else tracks.rate) - tracks.first_frame
        for moment in moments
        if moment.in_frames or tracks.fps or stimulus_s is not None
    }
    swaps = [
        {
            "file": clip.name,
            "frame": tracks.first_frame + swap.frame,
            "time_s": (tracks.first_frame + swap.frame) / (tracks.fps or np.nan),
            "individual": tracks.individuals[swap.first],
            "other": tracks.individuals[swap.second],
            "repaired": swap.repaired,
        }
        for swap in cleaned.swaps
    ]
    swaps_of = defaultdict(list)
    for swap in swaps:
        swaps_of[swap["individual"]].append(swap)
        swaps_of[swap["other"]].append(swap)
    rows = []
    for index, name in enumerate(tracks.individuals):
        found = assess(cleaned, index, sorted(stimuli))
        row = {
            "file": clip.name,
            "individual": name,
            "frames": len(tracks),
            "keypoints": len(tracks.keypoints),
            "missing_points": missing[index],
            "missing_share": found.missing_share,
            "longest_gap_frames": found.longest_gap,
            "longest_gap_s": found.longest_gap / (tracks.fps or np.nan),
            "leaves_the_image": found.leaves_the_image,
            "jumps": found.jumps,
            "flips": found.flips,
            "heading_from": cleaned.heading_source[index],
            "head_first_share": found.head_first_share,
            f"body_length_{unit}": cleaned.body_length[index],
            f"top_speed_{unit}_{per}": found.top_step * (tracks.fps or 1),
            **describe(tracks),
            "gap_at_stimulus_frames": found.gap_at_stimulus,
            "swaps": len(swaps_of[name]),
        }
        rows.append(
            row
            | {"problems": text.problems(row, swaps_of[name], round(cleaned.max_gap_s * cleaned.tracks.rate))}
        )
    return _Checked(rows, swaps, cleaned.notes, tracks.origin.files, overview_of(cleaned, tracks.fps))
