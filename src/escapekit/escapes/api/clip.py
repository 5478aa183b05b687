"""The trials of one clip: its threat, its animals, and the rows of the user's tables that speak of each."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import TypeVar

from escapekit.core.errors import InputError, listing
from escapekit.escapes.animal import animal_of
from escapekit.escapes.api.cases import case_of, is_corrected
from escapekit.escapes.api.subject import Outcome, Trial, trials_of
from escapekit.escapes.detection import CONFUSED
from escapekit.escapes.mass import BodyProfile
from escapekit.escapes.options import EscapeOptions
from escapekit.escapes.review import Case, Judgement
from escapekit.escapes.threat import Threat, split_threat, threat_along, tracked_threat, usual_threat
from escapekit.tracks.api.batch import Clip, describe
from escapekit.tracks.api.reading import split_options
from escapekit.tracks.body import require_one_body
from escapekit.tracks.cleaning import CleanTracks, clean
from escapekit.tracks.options import TrackOptions
from escapekit.tracks.read.clip_tables import Entry, Moment, Plan, Scored
from escapekit.tracks.read.columns import name_key

Row = TypeVar("Row", bound=Entry)


@dataclass(frozen=True, kw_only=True, eq=False)
class Analysed:
    """What is kept of one clip."""

    outcomes: list[Outcome]
    cases: list[Case]
    """Each outcome as the review page shows it."""
    description: dict[str, object] = field(default_factory=dict)
    notes: Sequence[str] = ()
    unmatched: Sequence[str] = ()
    """The manifest's rows that name no tracked animal."""
    files: Sequence[str] = ()
    head_assumed: bool = False


def unused(clip: Clip, status: str, reason: str = "") -> Analysed:
    """A clip that was not analysed, with a trial for each of its rows in the manifest."""
    plans = clip.plans or [Plan()]
    return Analysed(
        outcomes=[Outcome(individual=p.individual, plan=p, status=status, reason=reason) for p in plans],
        cases=[Case(found=Judgement(status, reason)) for _ in plans],
    )


class ClipAnalyser:
    """Applies one call's options to each clip."""

    def __init__(self, options: EscapeOptions, profile: BodyProfile | None) -> None:
        self._profile = profile
        self._camera, cleaning = split_options(options.keywords(TrackOptions))
        self._cleaning = replace(cleaning, smooth_s=options.smooth_s)
        # What the options say of a trial for which the manifest is silent.
        self.defaults = Plan(
            stimulus=None if options.stimulus_s is None else Moment(options.stimulus_s),
            threat=options.threat or "",
            threat_at=options.threat_at,
            threat_size_mm=options.threat_size_mm,
            zones=options.zones or {},
        )

    def analyse(self, clip: Clip, options: EscapeOptions, of_clips: int) -> Analysed:
        """The outcome of each trial, by the rule in `options`, in a batch `of_clips`."""
        if clip.plans and all(plan.exclude and not plan.individual for plan in clip.plans):
            return unused(clip, "excluded")
        clip, cleaned, threat = self._read(clip)
        tracks = cleaned.tracks
        notes = cleaned.notes
        if threat:
            notes.append(f"The threat is {threat.description}.")
        fixed = any(plan.threat_at for plan in (self.defaults, *clip.plans))
        if tracks.height is not None and (fixed or clip.threat_paths):
            notes.append("The threat's position has no height, so its distance is horizontal.")
        strangers = _by_individual(clip.plans, tracks.individuals)[2]
        outcomes = []
        found = []
        cases = []
        # One animal's series at a time, because together they are several times the size of the tracks.
        for trial in self._trials(clip, cleaned, threat):
            outcomes.append(trial.outcome(options))
            found.append(_uncorrected(trial, outcomes[-1], options))
            in_the_batch = of_clips * len(tracks.individuals) * trial.of_trials
            cases.append(case_of(trial, found[-1], outcomes[-1], options.max_latency_s, in_the_batch))
        outcomes = _unless_confused(outcomes)
        return Analysed(
            outcomes=outcomes,
            cases=[
                _with_statuses(*each) for each in zip(cases, _unless_confused(found), outcomes, strict=True)
            ],
            description=describe(tracks),
            notes=notes,
            unmatched=[f"'{row.individual}' ({row.where})" for row in strangers],
            files=tracks.origin.files,
            head_assumed=cleaned.body.assumed,
        )

    def trials(self, clip: Clip) -> tuple[Clip, list[Trial]]:
        """The clip for analysing it later, and its trials, with their tracks, for trying several rules."""
        clip = clip.keeping_tracks(self._camera)
        return clip, list(self._trials(*self._read(clip)))

    def _read(self, clip: Clip) -> tuple[Clip, CleanTracks, Threat | None]:
        tracks = clip.read(self._camera, needs_rate=True)
        clip = clip.timed(tracks)
        names = {plan.threat for plan in clip.plans if plan.threat}
        if len(names) > 1:
            raise InputError(
                f"The manifest gives {clip.name} the threats {listing(sorted(names))}. Keep one."
            )
        name = next(iter(names), self.defaults.threat or usual_threat(tracks))
        tracks, of_threat = split_threat(tracks, name) if name else (tracks, None)
        cleaned = clean(tracks, self._cleaning)
        threat = None
        if clip.threat_paths:
            own = max(clip.threat_paths, key=lambda path: bool(path.file))
            threat = threat_along(own.on(tracks), "where the table of its positions puts it")
        elif name and of_threat:
            threat = tracked_threat(of_threat, name, self._cleaning, cleaned)
        require_one_body(cleaned.tracks, cleaned.body)
        if self._profile is not None and not cleaned.body.midline:
            raise InputError(
                f"{tracks.origin.name} has no midline for `body_profile`. Name one with `midline`."
            )
        return clip, cleaned, threat

    def _trials(self, clip: Clip, cleaned: CleanTracks, threat: Threat | None) -> Iterator[Trial]:
        names = cleaned.tracks.individuals
        onsets = _scored_of_each(clip.onsets, names)
        corrections = _scored_of_each(clip.corrections, names)
        own, common, _ = _by_individual(clip.plans, names)
        # An animal has its own rows, or else the clip's, or else only the stimuli that its neighbours met.
        neighbours = {plan.stimulus: plan.without_the_animal() for plan in clip.plans}
        for index, name in enumerate(names):
            shared = [replace(plan, animal=plan.animal and f"{plan.animal}:{name}") for plan in common]
            plans = own[name] or shared or list(neighbours.values()) or [Plan()]
            plans = [plan.completed_by(self.defaults) for plan in plans]
            animal = animal_of(cleaned, index, self._profile)
            yield from trials_of(name, animal, cleaned.tracks, threat, plans, onsets[name], corrections[name])


def _uncorrected(trial: Trial, outcome: Outcome, options: EscapeOptions) -> Outcome:
    """What the trial's outcome would have been without the corrections."""
    if not is_corrected(trial):
        return outcome
    try:
        return replace(trial, corrections=[]).outcome(options)
    except InputError as error:
        # That may be why it was excluded.
        return replace(outcome, status="unreadable", reason=str(error), escapes=())


def _with_statuses(case: Case, found: Outcome, outcome: Outcome) -> Case:
    """A case with the statuses that stand once the animal's neighbours are known."""
    if case.corrected is None:
        # An animal that the corrections leave alone has the status that the results give it.
        return replace(case, found=replace(case.found, status=outcome.status, reason=outcome.reason))
    return replace(
        case,
        found=replace(case.found, status=found.status, reason=found.reason),
        corrected=replace(case.corrected, status=outcome.status, reason=outcome.reason),
    )


def _unless_confused(outcomes: list[Outcome]) -> list[Outcome]:
    """An animal was not seen to stay calm if its track may have gone on as that of one that did not."""
    others = {outcome.individual for outcome in outcomes if outcome.status != "no response"}
    return [
        replace(outcome, status="lost", reason=CONFUSED)
        if outcome.status == "no response" and others.intersection(outcome.confused_with)
        else outcome
        for outcome in outcomes
    ]


def _by_individual(
    rows: list[Row], names: tuple[str, ...]
) -> tuple[dict[str, list[Row]], list[Row], list[Row]]:
    """The rows of each individual, those that name nobody, and those that name a stranger."""
    if len(names) == 1 and len({name_key(row.individual) for row in rows} - {""}) <= 1:
        # A lone animal answers to any one name.
        return {names[0]: rows}, [], []
    spelt = {name_key(name): name for name in names} | {name: name for name in names}
    own: dict[str, list[Row]] = {name: [] for name in names}
    common: list[Row] = []
    strangers: list[Row] = []
    for row in rows:
        name = spelt.get(row.individual, spelt.get(name_key(row.individual)))
        (common if not row.individual else strangers if name is None else own[name]).append(row)
    return own, common, strangers


def _scored_of_each(rows: list[Scored], names: tuple[str, ...]) -> dict[str, list[Scored]]:
    """An onset that fitted no animal would pass for a failure to respond, so it is refused."""
    own, common, strangers = _by_individual(rows, names)
    if misfits := strangers + [row for row in common if row.onset]:
        raise InputError(
            f"{misfits[0].where} names none of the animals {listing(names)}. Correct its individual."
        )
    return {name: common + own[name] for name in names}
