"""From a batch of clips to a table of escapes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, ClassVar

import pandas as pd

from escapekit.core.errors import InputError, counted, listing
from escapekit.core.options import one_or_many, public
from escapekit.escapes.api import tables
from escapekit.escapes.api.clip import ClipAnalyser, unused
from escapekit.escapes.api.learning import agreement_of, learn
from escapekit.escapes.api.subject import zones_of
from escapekit.escapes.api.videos import match_videos, with_videos
from escapekit.escapes.escape import Definition
from escapekit.escapes.options import LEAST_SPEEDS, EscapeOptions
from escapekit.escapes.read import read_body_profile
from escapekit.escapes.report import page as text
from escapekit.escapes.report.findings import Findings, grouping
from escapekit.escapes.report.notes import notes_of
from escapekit.escapes.review import Reel
from escapekit.escapes.sketch import Sketch
from escapekit.reporting.page import Listing, Page
from escapekit.reporting.result import Plots, Result, Run
from escapekit.tables.run_folder import Content
from escapekit.tracks.api.batch import Batch, gather, pooled_notes
from escapekit.tracks.api.clips import completed
from escapekit.tracks.read.recordings import survey
from escapekit.tracks.report.names import short_name

if TYPE_CHECKING:
    from escapekit.reporting.saved import SavedResult


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Escapes(Result):
    """The escapes of a batch of clips."""

    command: ClassVar[str] = "tracks escapes"
    table_files: ClassVar[Mapping[str, str]] = {"trials": "escapes.csv"}
    answers = ("turn", "agreement")
    pages = ("report.html", "review.html")

    trials: pd.DataFrame
    """escapes.csv: a row for each escape. With a threat it is a trial table for `compare_strategies`."""
    clips: pd.DataFrame
    """clips.csv: each animal's status in each trial, with its freezing and its time to shelter."""
    groups: pd.DataFrame
    """groups.csv: the response rate, and the median latency and distances."""
    traces: pd.DataFrame
    """traces.csv: each group's mean speed and turn, aligned at the onset."""
    turn: Definition
    """Which definition `turn_deg` has."""
    held_out: pd.DataFrame | None = None
    """held_out.csv, with `learn_from`: each scored trial, as found without learning from its animal."""
    agreement: Mapping[str, float] | None = None
    """With `learn_from`: the learned speed, and the held-out `agreement`, `kappa` and `onset_error_s`."""
    _findings: Findings
    _sketches: Sequence[Sketch]
    _group_of_trial: Sequence[str]
    _reels: Sequence[Reel]
    _conditions: Sequence[str]
    _jobs: int | None

    def summary(self) -> Listing:
        return text.summary(self._findings)

    def _files(self) -> Mapping[str, Content]:
        files = {"escapes.csv": self.trials, "clips.csv": self.clips, "groups.csv": self.groups}
        files["traces.csv"] = self.traces
        return files if self.held_out is None else files | {"held_out.csv": self.held_out}

    def _report_files(self) -> Mapping[str, Content]:
        from escapekit.escapes.report.review.page import review_files

        review = review_files(self._reels, self.clips, self._conditions, self.turn, self.run, self._jobs)
        return {**super()._report_files(), **review}

    def _plots(self) -> Plots:
        from escapekit.escapes import plots as draw

        by = grouping(self.run.arguments)
        responses = {"responses": lambda: draw.responses(self.groups, self.clips, self._group_of_trial, by)}
        if not len(self.trials):
            return responses
        return {
            "escapes": lambda: draw.escapes(self.trials, self._sketches),
            **responses,
            **draw.traces(self.traces, by),
        }

    @classmethod
    def _saved_plots(cls, saved: "SavedResult") -> Plots:
        from escapekit.escapes import plots as draw

        return (
            draw.traces(saved.table("traces"), grouping(saved.arguments)) if "traces" in saved.tables else {}
        )

    def _page(self) -> Page:
        return text.page(self._findings, self.figures)


@public(EscapeOptions)
def find_escapes(options: EscapeOptions) -> Escapes:
    """Find and measure the escapes in one clip or in hundreds.

    A number that the tracks cannot support is left blank, and the column `flags` says why.

    Returns:
        The tables `trials` (a row for each escape), `clips` (a row for each animal and stimulus), `groups`
        and `traces`, with a verdict and figures.
    """
    source, options = completed(options)
    profile_table, profile = (
        (None, None) if options.body_profile is None else read_body_profile(options.body_profile)
    )
    analyser = ClipAnalyser(options, profile)
    batch = gather(
        source,
        one_recording=options.one_recording,
        manifest=options.manifest,
        onsets=options.onsets if options.learn_from is None else options.learn_from,
        sheet=options.sheet,
        columns=options.columns,
        all_scored=options.learn_from is None,
        behaviour=options.behaviour,
        corrections=options.corrections,
        threat_table=options.threat_table,
        other_tables=[profile_table] if profile_table else [],
    )
    # A mistyped zone stops the run, rather than making its clips unreadable.
    for plan in (analyser.defaults, *(plan for clip in batch.clips for plan in clip.plans)):
        zones_of(plan)
    recordings = [clip.recording for clip in batch.clips]
    given_videos = None
    if options.videos is not None:
        given_videos = match_videos(recordings, survey(options.videos, only_videos=True).recordings)
    batch, rule, held_out, agreement = _learned(batch, analyser, options)
    outcomes = batch.map(lambda clip: analyser.analyse(clip, rule, len(batch.clips)), options.jobs)
    clips = [
        unused(clip, "unreadable", str(outcome)) if isinstance(outcome, InputError) else outcome
        for clip, outcome in zip(batch.clips, outcomes, strict=True)
    ]
    reels, video_notes = with_videos(recordings, [clip.cases for clip in clips], given_videos, options.jobs)
    tables.refuse_a_wrong_head(clips)
    escapes = [escape for clip in clips for outcome in clip.outcomes for escape in outcome.escapes]
    turn, turn_notes = (options.turn, []) if options.turn else tables.default_turn(escapes)
    trials, statuses, conditions = tables.tabulate([clip.name for clip in batch.clips], clips, turn)
    by = one_or_many(options.by)
    conditions += ["l_over_v_s"] * ("l_over_v_s" in statuses)
    labels = tables.group_labels(statuses, by, conditions)
    groups = tables.summarise(statuses, labels)
    run = Run.of(options, batch.inputs(name for clip in clips for name in clip.files))
    lengths = [replay.body_length for reel in reels for replay in reel.replays]
    has_bodies = not lengths or any(length > 0 for length in lengths)
    videos = sum(each.video in each.paths for each in recordings)
    findings = Findings(trials, statuses, groups, turn, run.arguments, agreement, has_bodies, videos)
    read = {each.name: clip.notes for each, clip in zip(recordings, clips, strict=True) if clip.notes}
    notes = [*batch.notes, *pooled_notes(list(read.values()), list(map(short_name, read)))]
    if strangers := [row for clip in clips for row in clip.unmatched]:
        notes.insert(
            0, f"{counted(len(strangers), 'row')} named no tracked animal: {listing(strangers, 30)}."
        )
    return Escapes(
        run=run,
        verdict=text.verdict(findings),
        notes=notes_of(findings, turn=turn_notes, inputs=notes, videos=video_notes),
        trials=trials,
        clips=statuses,
        groups=groups,
        traces=tables.mean_traces(
            trials, [e.trace for e in escapes], tables.group_labels(trials, by, conditions)
        ),
        turn=turn,
        held_out=held_out,
        agreement=agreement,
        _findings=findings,
        _sketches=[escape.sketch for escape in escapes],
        _group_of_trial=labels,
        _reels=reels,
        _conditions=conditions,
        _jobs=options.jobs,
    )


def _learned(
    batch: Batch, analyser: ClipAnalyser, options: EscapeOptions
) -> tuple[Batch, EscapeOptions, pd.DataFrame | None, dict[str, float] | None]:
    """The batch and the options to detect with. With `learn_from`, the held-out trials and their agreement.

    The batch then holds the tracks of the scored videos, so that none is tracked twice.
    """
    if options.learn_from is None:
        return batch, options, None, None
    scored = replace(batch, clips=[clip for clip in batch.clips if clip.onsets])
    if not scored.clips:
        raise InputError("`learn_from` has no scored trials.")
    read = [found for found in scored.map(analyser.trials, options.jobs) if not isinstance(found, InputError)]
    rule, held_out = learn([(clip.name, trial) for clip, trials in read for trial in trials], options)
    kept = {clip.recording: clip for clip, _ in read}
    batch = replace(batch, clips=[kept.get(clip.recording, clip) for clip in batch.clips])
    speed = {name: getattr(rule, name) for name in LEAST_SPEEDS if getattr(rule, name)}
    return batch, rule, held_out, speed | agreement_of(held_out)
