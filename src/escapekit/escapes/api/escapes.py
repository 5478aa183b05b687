"""From a batch of clips to a table of escapes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import ClassVar

import pandas as pd

from escapekit.core.errors import InputError, counted, listing
from escapekit.core.options import one_or_many, public
from escapekit.escapes.api import escape_tables
from escapekit.escapes.api.clip_escapes import analyse, unused
from escapekit.escapes.api.subject import Criteria
from escapekit.escapes.escape import Definition
from escapekit.escapes.options import EscapeOptions
from escapekit.escapes.report import page as text
from escapekit.escapes.sketch import Sketch
from escapekit.reporting.page import Listing, Page
from escapekit.reporting.result import Plots, Result, Run
from escapekit.tables.run_folder import Content
from escapekit.tracks.api.batch import gather, pooled_notes
from escapekit.tracks.api.clips import completed
from escapekit.tracks.api.reading import split_options
from escapekit.tracks.options import TrackOptions
from escapekit.tracks.read.clip_tables import Moment, Plan


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Escapes(Result):
    """The escapes of a batch of clips."""

    command: ClassVar[str] = "tracks escapes"
    table_files: ClassVar[Mapping[str, str]] = {"trials": "escapes.csv"}
    answers = ("turn",)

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


@public(EscapeOptions)
def find_escapes(options: EscapeOptions) -> Escapes:
    """Find and measure the escapes in one clip or in hundreds.

    Returns:
        The tables `trials`, `clips` and `groups`.
    """
    source, options = completed(options)
    arguments = options.recorded()
    camera, cleaning = split_options(options.keywords(TrackOptions))
    stimulus = None if options.stimulus_s is None else Moment(options.stimulus_s)
    defaults = Plan(stimulus=stimulus, threat=options.threat or "", threat_at=options.threat_at)
    cleaning = replace(cleaning, smooth_s=options.smooth_s)
    criteria = Criteria(
        scored_by_user=options.onsets is not None,
        every=options.every,
        max_latency_s=options.max_latency_s,
        duration_s=options.duration_s,
        min_speed_bl_s=options.min_speed_bl_s,
        min_speed_m_s=options.min_speed_m_s,
        min_turn_deg_s=options.min_turn_deg_s,
    )
    batch = gather(
        source,
        one_recording=options.one_recording,
        manifest=options.manifest,
        onsets=options.onsets,
        behaviour=options.behaviour,
        corrections=options.corrections,
        threat_table=options.threat_table,
    )
    outcomes = batch.map(lambda clip: analyse(clip, camera, cleaning, criteria, defaults), options.jobs)
    clips = [
        unused(clip, "unreadable", str(outcome)) if isinstance(outcome, InputError) else outcome
        for clip, outcome in zip(batch.clips, outcomes, strict=True)
    ]
    escape_tables.refuse_a_wrong_head(clips)
    escapes = [escape for clip in clips for trial in clip.trials for escape in trial.escapes]
    turn, turn_notes = (options.turn, []) if options.turn else escape_tables.default_turn(escapes)
    trials, statuses, conditions = escape_tables.tabulate([clip.name for clip in batch.clips], clips, turn)
    labels = escape_tables.group_labels(statuses, one_or_many(options.by), conditions)
    groups = escape_tables.summarise(statuses, labels)
    notes = [*pooled_notes([clip.notes for clip in clips if clip.notes]), *batch.notes, *turn_notes]
    if strangers := [row for clip in clips for row in clip.unmatched]:
        notes.append(f"{counted(len(strangers), 'row')} named no tracked animal: {listing(strangers, 30)}.")
    return Escapes(
        run=Run.of(options, batch.inputs(name for clip in clips for name in clip.files)),
        verdict=text.verdict(trials, statuses, groups, turn),
        notes=notes + text.warnings(trials, statuses, arguments),
        trials=trials,
        clips=statuses,
        groups=groups,
        turn=turn,
        _sketches=[escape.sketch for escape in escapes],
        _group_of_trial=labels,
    )
