"""From a batch of clips to a table of escapes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import pandas as pd

from escapekit.core.errors import InputError, counted, listing, require_choice, require_range
from escapekit.escapes.api import escape_tables
from escapekit.escapes.api.clip_escapes import analyse, unused
from escapekit.escapes.api.subject import Criteria
from escapekit.escapes.escape import DEFINITIONS, Definition
from escapekit.escapes.report import page as text
from escapekit.escapes.sketch import Sketch
from escapekit.reporting.page import Listing, Page
from escapekit.reporting.result import Plots, Result, Run
from escapekit.tables.reader import TableSource
from escapekit.tables.run_folder import Content
from escapekit.tracks.api.batch import described, gather, pooled_notes
from escapekit.tracks.api.clips import Clips, unpacked
from escapekit.tracks.api.reading import TrackSource, split_options
from escapekit.tracks.read.clip_tables import Moment, Plan


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Escapes(Result):
    """The escapes of a batch of clips."""

    command: ClassVar[str] = "tracks escapes"

    trials: pd.DataFrame
    """escapes.csv: a row for each escape. With a threat it is a trial table for `compare_strategies`."""
    clips: pd.DataFrame
    """clips.csv: each animal's status in each clip."""
    groups: pd.DataFrame
    """groups.csv: the response rate, and the median latency and distances."""
    turn: Definition
    """Which definition `turn_deg` has."""
    _sketches: Sequence[Sketch]
    _group_of_trial: Sequence[str]

    def summary(self) -> Listing:
        return text.summary(self.trials, self.groups)

    def _files(self) -> Mapping[str, Content]:
        return {"escapes.csv": self.trials, "clips.csv": self.clips, "groups.csv": self.groups}

    def _plots(self) -> Plots:
        from escapekit.escapes import plots as draw

        plots = {
            "escapes": lambda: draw.escapes(self.trials, self._sketches),
            "responses": lambda: draw.responses(self.groups, self.clips, self._group_of_trial),
        }
        return plots if len(self.trials) else {"responses": plots["responses"]}

    def _page(self) -> Page:
        return text.page(self.trials, self.clips, self.groups, self._sketches, self.turn, self.run.arguments)


def find_escapes(
    tracks: TrackSource | Clips,
    *,
    manifest: TableSource | None = None,
    turn: Definition | None = None,
    by: str | Sequence[str] = (),
    stimulus_s: float | None = None,
    threat: str | None = None,
    threat_at: tuple[float, float] | None = None,
    threat_table: TableSource | None = None,
    onsets: TableSource | None = None,
    behaviour: str | None = None,
    corrections: TableSource | None = None,
    max_latency_s: float | None = None,
    min_speed_bl_s: float | None = None,
    min_speed_m_s: float | None = None,
    min_turn_deg_s: float | None = None,
    duration_s: float | None = None,
    every: bool = False,
    smooth_s: float = 0.0,
    one_recording: bool = False,
    jobs: int | None = None,
    **options: Any,
) -> Escapes:
    """Find and measure the escapes in one clip or in hundreds.

    Args:
        tracks: Files and folders, `read_clips`' result, or one recording as `read_tracks` takes it.
        manifest: A table with a column `file`, and any of `individual`, `animal`, `stimulus_s` or
            `stimulus_frame`, `threat`, `threat_x` and `threat_y`, `fps`, `px_per_mm`, `y`, `view` and
            `exclude`. Its cells override the arguments. Other columns are conditions, and are kept.
        turn: What `turn_deg` is: the change of heading at the end of 'stage1' or 'stage2', or the direction
            of 'travel'. The default is 'stage2', or 'travel' for centroids and animals that flee sideways.
        by: Conditions to summarise by.
        stimulus_s: The time of the stimulus in every clip.
        threat: The tracked threat: 'individual', 'individual:keypoint', or keypoints with commas between.
            One named 'predator' or 'threat' is found without being named.
        threat_at: A fixed (x, y) in the file's own coordinates, which gives bearings only.
        threat_table: The threat's positions: `frame` or `time_s`, `x`, `y`, and `file` if they vary by clip.
        onsets: Every escape's onset, as a table or a BORIS export. Nothing is then detected.
        behaviour: Which of the behaviours in `onsets` is the escape.
        corrections: A copy of clips.csv with a changed `onset_s`, or 'yes' under `no_response` or `exclude`.
        max_latency_s: Look for an escape only this long after the stimulus.
        min_speed_bl_s: The least speed of an escape in body lengths per second. By default it is 3, half
            of the animal's fastest, and beyond its ordinary spurts.
        min_speed_m_s: The same in metres per second, for centroids.
        min_turn_deg_s: Also count a turn of over 30° at this many degrees a second, at any speed.
        duration_s: Measure the distance fled and peak speed over this time from the onset, not to the end.
        every: Keep every escape of an animal, not only the first after each stimulus.
        smooth_s: A window for smoothing positions. By default smoothing is only what the noise needs.
        one_recording: The files are one recording, with an animal in each, whatever their names.
        jobs: Threads to use. Results do not depend on it.
        **options: How to read and clean the tracks. See `clean_tracks`.
    """
    tracks, manifest, one_recording, options = unpacked(tracks, manifest, one_recording, options)
    arguments = {
        name: described(value) for name, value in locals().items() if name not in ("options", "jobs")
    }
    camera, cleaning = split_options(options)
    require_choice("The turn", turn or DEFINITIONS[1], DEFINITIONS)
    require_range("The time of the stimulus", stimulus_s or 0, 0, 1e9)
    for coordinate in threat_at or ():
        require_range("A coordinate of the threat", coordinate, -1e12, 1e12)
    stimulus = None if stimulus_s is None else Moment(stimulus_s)
    defaults = Plan(stimulus=stimulus, threat=threat or "", threat_at=threat_at)
    cleaning = replace(cleaning, smooth_s=smooth_s, find_jumps=True)
    criteria = Criteria(
        scored_by_user=onsets is not None,
        every=every,
        max_latency_s=max_latency_s,
        duration_s=duration_s,
        min_speed_bl_s=min_speed_bl_s,
        min_speed_m_s=min_speed_m_s,
        min_turn_deg_s=min_turn_deg_s,
    )
    batch = gather(
        tracks,
        one_recording=one_recording,
        manifest=manifest,
        onsets=onsets,
        behaviour=behaviour,
        corrections=corrections,
        threat_table=threat_table,
    )
    outcomes = batch.map(lambda clip: analyse(clip, camera, cleaning, criteria, defaults), jobs)
    clips = [
        unused(clip, "unreadable", str(outcome)) if isinstance(outcome, InputError) else outcome
        for clip, outcome in zip(batch.clips, outcomes, strict=True)
    ]
    escape_tables.refuse_a_wrong_head(clips)
    escapes = [escape for clip in clips for trial in clip.trials for escape in trial.escapes]
    turn, turn_notes = (turn, []) if turn else escape_tables.default_turn(escapes)
    trials, statuses, conditions = escape_tables.tabulate([clip.name for clip in batch.clips], clips, turn)
    labels = escape_tables.group_labels(statuses, [by] if isinstance(by, str) else by, conditions)
    groups = escape_tables.summarise(statuses, labels)
    notes = [*pooled_notes([clip.notes for clip in clips if clip.notes]), *batch.notes, *turn_notes]
    if strangers := [row for clip in clips for row in clip.unmatched]:
        notes.append(f"{counted(len(strangers), 'row')} named no tracked animal: {listing(strangers, 30)}.")
    return Escapes(
        run=Run(
            arguments | dict(options), inputs=batch.inputs(name for clip in clips for name in clip.files)
        ),
        verdict=text.verdict(trials, statuses, groups, turn),
        notes=notes + text.warnings(trials, statuses, arguments),
        trials=trials,
        clips=statuses,
        groups=groups,
        turn=turn,
        _sketches=[escape.sketch for escape in escapes],
        _group_of_trial=labels,
    )
