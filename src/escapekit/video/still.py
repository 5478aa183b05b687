"""Which of the things that never leave their place are animals.

One is an animal if it looks like one that moves, or is itself shaped like a fish. A compact one counts if a
part of it moves, or if nothing else in the arena comes near it in size. If only a small or unclear shape
speaks for it, it is marked as doubtful, so that dirt cannot pass for an animal that did not respond.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from escapekit.video.appearance import Appearance
from escapekit.video.background import Background
from escapekit.video.blobs import Box
from escapekit.video.fixtures import Fixture
from escapekit.video.objects import FAINT

_DOMINANT = 4.0
# Uneven light leaves a still fish at least this share of another's contrast.
_FAINTEST_FISH = 0.55
_AS_DARK = 0.7
_MIRRORED = 0.85
# The share of the frame along each edge.
_OUTSKIRTS = 0.12
SURE_LENGTH = 24
"""A still thing's shape alone leaves no doubt from this length on, if it is a clear fish or compact."""
_LEAST_COMPACT_LENGTH = 16


def is_a_leg(look: Appearance, body: Appearance) -> bool:
    """Whether it is thin and slight, and lies at a compact body."""
    slight = look.mass < 0.03 * body.mass and look.peak < 0.7 * body.peak and look.elongated
    if body.legged:
        slight = look.mass < 0.2 * body.mass and not look.legged
    return slight and not body.elongated and look.box.overlaps(body.box)


def with_moving_legs(fixture: Fixture, seen: Sequence[Sequence[Appearance]]) -> Fixture:
    """The fixture, marked as moving if most samples show several legs that do."""
    legs = [sum(is_a_leg(look, fixture.look) for look in looks) for looks in seen]
    stirs = np.median(legs) >= 2 and fixture.has_a_body
    return replace(fixture, look=replace(fixture.look, moved=True)) if stirs else fixture


def still_animals(
    fixtures: Sequence[Fixture], movers: Sequence[Appearance], expected: int | None
) -> tuple[list[Fixture], list[Appearance]]:
    """The fixtures that are animals, and those that may be."""
    legged = _with_legs(fixtures)
    fixtures = [each for each in fixtures if not any(is_a_leg(each.look, body) for body in legged)]
    sure = [each.look for each in fixtures if each.look.moved or each.look.is_resting_fish]
    strongest = max(
        (np.median([look.peak for look in looks]) for looks in (movers, sure) if looks), default=0
    )
    movers = [mover for mover in movers if mover.peak > FAINT * strongest]
    fish = [mover for mover in movers if mover.fish_like]
    models = [*movers, *sure]
    fixtures = [each for each in fixtures if each.look.peak > FAINT * strongest]
    clearest = max((look.peak for look in sure), default=0)

    def is_animal(look: Appearance) -> bool:
        if look.moved:
            # Dirt that drifts past a hair makes it stir too.
            return look.elongated or not fish or any(look.difference(mover) < 2 for mover in fish)
        if fish and not look.fish_like:
            # A speck on its tail spoils its shape, but hardly its size.
            close = sum(look.difference(mover) < 0.7 for mover in fish) > len(fish) / 2
            return close and look.elongated and look.straightness > 0.9 and look.taper > 0.3
        if fish:
            # Beside fish that move, a shape like theirs is not enough: a plate has such corners too.
            return look.straightness > 0.7 and sum(look.difference(mover) < 1 for mover in fish) > 0.15 * len(
                fish
            )
        if look.is_resting_fish:
            return look.peak > _FAINTEST_FISH * clearest
        if look in legged:
            return look.peak > _AS_DARK * strongest
        # Compact things are all alike, so the match must be closer.
        alike = (mover for mover in movers if mover.elongated == look.elongated and not mover.fish_like)
        return (look.solid or look.elongated) and any(look.difference(mover) < 0.5 for mover in alike)

    kept = [each for each in fixtures if is_animal(each.look)]
    rest = [each for each in fixtures if each not in kept]
    if any(look.fish_like for look in models):
        animals = [*fish, *(each.look for each in kept)]
        near = (each.look for each in rest if each.look.solid or each.look.elongated)
        alike = [
            look
            for look in near
            if 2 * sum(look.difference(other) < 0.5 for other in animals) > len(animals)
            or (look.is_plain_fish and look.length >= SURE_LENGTH and look.peak > _AS_DARK * strongest)
        ]
        return kept, alike
    largest = _far_the_largest(rest, expected or 1)
    if expected or not models:
        return kept + largest, []
    return kept, [each.look for each in largest if each.look.mass > min(model.mass for model in models)]


def hairs_among(fixtures: Sequence[Fixture], movers: Sequence[Appearance]) -> list[Fixture]:
    """The still ribbons beside heavier, compact animals. There, only a plain fish is more than dirt."""
    legged = _with_legs(fixtures)
    compact = [look for look in (*movers, *legged) if look.solid and not look.elongated]
    fish = sum(look.fish_like for look in movers)

    def is_a_hair(fixture: Fixture) -> bool:
        look = fixture.look
        heavier = [other for other in compact if other.mass > look.mass and other.peak > _AS_DARK * look.peak]
        if look.moved or not look.elongated or len(heavier) <= fish:
            return False
        return any(other.legged for other in heavier) or not (look.is_plain_fish and fixture.has_a_body)

    return list(filter(is_a_hair, fixtures))


def with_doubts(
    still: Sequence[Fixture], movers: Sequence[Appearance], background: Background
) -> list[Fixture]:
    """The still animals, of which those are marked that neither their shape nor their like vouches for."""

    def is_sure(look: Appearance) -> bool:
        if look.moved:
            return True
        # Compression leaves faint streaks that seem to move.
        if fish := [mover for mover in movers if mover.fish_like and mover.peak > FAINT * look.peak]:
            # A hair on a speck may have a fish's size, but seldom its profile as well.
            alike = (look.difference(mover) < 1 and look.has_the_profile_of(mover) for mover in fish)
            as_dark = look.peak > _AS_DARK * np.median([mover.peak for mover in fish])
            return bool(as_dark and sum(alike) > 0.15 * len(fish))
        if any(look.difference(mover) < 1 for mover in movers):
            return True
        if look.fish_like and not (look.is_plain_fish or background.is_eminent(look.peak)):
            return False
        # It is one of these itself.
        if sum(look.difference(each.look) < 0.7 for each in still) > 2:
            return True
        if look.fish_like:
            return look.length >= SURE_LENGTH and look.straightness > 0.94 and look.taper > 0.2
        return look.length >= SURE_LENGTH and not look.elongated

    fish = [each.look for each in still if each.look.fish_like]
    darkest = max(np.median([look.peak for look in looks or fish] or [0]) for looks in (movers, fish))
    height, width = background.image.shape
    middle = Box(0, 0, width, height).grown(-int(_OUTSKIRTS * min(width, height)), Box(0, 0, width, height))

    def is_suspect(look: Appearance) -> bool:
        if look.moved or not look.fish_like:
            return False
        # A wall mirrors a fish that rests against it, and the rig's own parts lie round the arena.
        mirrored = any(
            look.peak < _MIRRORED * other.peak and abs(look.darkest - other.darkest) < 0.7 * other.length
            for other in fish
        )
        clear = look.is_plain_fish and look.peak > _MIRRORED * darkest
        return mirrored or not (clear or middle.holds(look.centre))

    doubts = (each.look.doubtful or is_suspect(each.look) or not is_sure(each.look) for each in still)
    return [
        replace(each, look=replace(each.look, doubtful=doubt))
        for each, doubt in zip(still, doubts, strict=True)
    ]


def _with_legs(fixtures: Sequence[Fixture]) -> list[Appearance]:
    """Hairs that cross radiate too, but from no body."""
    return [each.look for each in fixtures if each.look.legged and each.has_a_body]


def _far_the_largest(fixtures: Sequence[Fixture], most: int) -> list[Fixture]:
    """Up to `most` compact things that no other comes near in size, and that are neither round nor specks."""
    bodies = [each for each in fixtures if each.look.length < 6 * each.look.width and each.has_a_body]
    bodies.sort(key=lambda fixture: -fixture.look.mass)
    for count, fixture in enumerate(bodies[:most], 1):
        look = fixture.look
        if look.length < _LEAST_COMPACT_LENGTH or look.width < 7 or look.length < 1.25 * look.width:
            break
        if count == len(bodies) or look.mass > _DOMINANT * bodies[count].look.mass:
            return bodies[:count]
    return []
