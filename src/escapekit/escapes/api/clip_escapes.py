"""The trials of one clip: its threat, its animals, and the rows of the user's tables that speak of each."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import TypeVar

from escapekit.core.errors import InputError, listing
from escapekit.escapes.animal import animal_of
from escapekit.escapes.api.subject import Criteria, Subject, Trial
from escapekit.escapes.threat import Threat, split_threat, threat_along, usual_threat
from escapekit.tracks.api.batch import Clip, describe
from escapekit.tracks.body import require_one_body
from escapekit.tracks.cleaning import Cleaning, clean
from escapekit.tracks.options import CameraOptions
from escapekit.tracks.read.clip_tables import Entry, Plan, Scored
from escapekit.tracks.read.columns import name_key
from escapekit.tracks.tracks import Tracks

Row = TypeVar("Row", bound=Entry)


@dataclass(frozen=True, kw_only=True, eq=False)
class Analysed:
    trials: list[Trial]
    description: dict[str, object] = field(default_factory=dict)
    notes: Sequence[str] = ()
    unmatched: Sequence[str] = ()
    files: Sequence[str] = ()
    head_assumed: bool = False


def unused(clip: Clip, status: str, reason: str = "") -> Analysed:
    plans = clip.plans or [Plan()]
    return Analysed(
        trials=[Trial(individual=p.individual, plan=p, status=status, reason=reason) for p in plans]
    )


def analyse(
    clip: Clip, camera: CameraOptions, cleaning: Cleaning, criteria: Criteria, defaults: Plan
) -> Analysed:
    """`defaults` has the stimulus and threat of a clip for which the manifest gives none."""
    if clip.plans and all(plan.exclude and not plan.individual for plan in clip.plans):
        return unused(clip, "excluded")
    tracks, threat = _without_the_threat(clip, clip.read(camera), cleaning, defaults.threat)
    cleaned, names = clean(tracks, cleaning), tracks.individuals
    require_one_body(cleaned.tracks, cleaned.body)
    onsets, corrections = _scored_of_each(clip.onsets, names), _scored_of_each(clip.corrections, names)
    plans, common, strangers = _by_individual(clip.plans, names)
    trials: list[Trial] = []
    for place, name in enumerate(names):
        # An animal's own rows, or else the clip's, or else only the stimuli that its neighbours met.
        own = (
            plans[name]
            or [replace(plan, animal=plan.animal and f"{plan.animal}:{name}") for plan in common]
            or list(
                {p.stimulus: Plan(stimulus=p.stimulus, threat_at=p.threat_at) for p in clip.plans}.values()
            )
        )
        own = [
            replace(
                plan,
                stimulus=plan.stimulus or defaults.stimulus,
                threat_at=plan.threat_at or defaults.threat_at,
            )
            for plan in own or [Plan()]
        ]
        animal = animal_of(cleaned, place)
        trials += Subject(name, animal, tracks, criteria, onsets[name], corrections[name], own).trials(threat)
    return Analysed(
        trials=trials,
        description=describe(tracks),
        notes=[*cleaned.notes, *([f"The threat is {threat.description}."] if threat else [])],
        unmatched=[f"'{row.individual}' ({row.where})" for row in strangers],
        files=tracks.origin.files,
        head_assumed=cleaned.body.assumed,
    )


def _without_the_threat(
    clip: Clip, tracks: Tracks, cleaning: Cleaning, default: str
) -> tuple[Tracks, Threat | None]:
    names = {plan.threat for plan in clip.plans if plan.threat}
    if len(names) > 1:
        raise InputError(f"The manifest gives {clip.name} the threats {listing(sorted(names))}. Keep one.")
    threat = None
    if name := next(iter(names), default or usual_threat(tracks)):
        tracks, threat = split_threat(tracks, name, cleaning)
    if clip.threat_paths:
        own = max(clip.threat_paths, key=lambda path: bool(path.file))
        threat = threat_along(own.on(tracks), "where the table of its positions puts it")
    return tracks, threat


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
            f"{misfits[0].where} names none of the animals {listing(names)}. Mend its individual."
        )
    return {name: common + own[name] for name in names}
