"""Which things in a video are animals, and how many there are.

Movement is the best evidence, and shape the next best. Probes and writing are set aside first. An animal that
never moves is erased from the background, and from then on is tracked like any other.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import filterfalse, product

import numpy as np

from escapekit.core.arrays import Frame
from escapekit.video import objects, probes, shades, tails, writing
from escapekit.video.appearance import Appearance
from escapekit.video.background import Background, Lighting, lightings
from escapekit.video.blobs import Box, Image, whole
from escapekit.video.counting import FLECK, individuals, plausible, without_chance_tails
from escapekit.video.fixtures import find_fixtures
from escapekit.video.still import hairs_among, is_a_leg, still_animals, with_doubts, with_moving_legs
from escapekit.video.wells import find_wells

# The most objects that are looked at in one picture, besides three for each animal that is expected.
_MOST_OBJECTS = 40


@dataclass(frozen=True, eq=False)
class Arena:
    """A part of the frame and its animals. None stands for one that was expected but not found."""

    name: str
    """That of a well, or empty."""
    box: Box
    animals: dict[str, Appearance | None]


@dataclass(frozen=True, eq=False)
class Census:
    """What the samples of a video show."""

    lighting: Lighting
    arenas: list[Arena]
    left_out: list[Appearance]
    """What may be animals too, but are more than were asked for, or too doubtful."""
    sightings: list[Appearance]
    """What could be an animal in any of the samples."""
    shaded: bool = False
    """Whether wide shadows come and go."""

    @property
    def animals(self) -> list[Appearance]:
        return [look for arena in self.arenas for look in arena.animals.values() if look]


def take_census(samples: Sequence[Frame], animals: int | None, wells: tuple[int, int] | None) -> Census:
    """Find the background and the animals. `animals` is their number in each arena, if known."""
    most = _MOST_OBJECTS + 3 * _expected(animals, wells)
    census = _in_the_best_light(samples, animals, wells, most)
    # So many animals may have crowded others out, as on a plate whose wells were not named.
    while 2 * len(census.animals) > most:
        most = _MOST_OBJECTS + 6 * len(census.animals)
        census = _in_the_best_light(samples, animals, wells, most)
    return census


def _expected(animals: int | None, wells: tuple[int, int] | None) -> int:
    return (animals or 1) * (wells[0] * wells[1] if wells else 1)


def _in_the_best_light(
    samples: Sequence[Frame], animals: int | None, wells: tuple[int, int] | None, most: int
) -> Census:
    options = []
    # A stimulus light may outweigh the animals' own changes, so the other contrast is tried too.
    for lighting in lightings(samples):
        contrasts = _contrasts(samples, lighting)
        least = objects.least_contrast(lighting.backgrounds[0])
        if shades.come_and_go(contrasts, 1.5 * least) and len(clear := shades.unshaded(samples)) < len(
            samples
        ):
            census = _in_the_best_light(clear, animals, wells, most)
            if census.animals:
                return replace(census, shaded=True)
        elif cast := shades.cast_by_animals(contrasts, least):
            for background in lighting.backgrounds:
                background.ignore(cast)
            contrasts = _contrasts(samples, lighting)
        options.append(_census(samples, contrasts, lighting, animals, wells, most))
        if _has_a_moving_fish(options[0]):
            break

    def evidence(census: Census) -> float:
        others = [look for other in options if other is not census for look in other.sightings]
        return max((_evidence(look) for look in census.animals if not _is_a_trace(look, others)), default=0)

    return max(options, key=evidence)


def _contrasts(samples: Sequence[Frame], lighting: Lighting) -> list[Image]:
    lit = map(lighting.of, samples)
    return [each.contrast(sample, each.coarse) for sample, each in zip(samples, lit, strict=True)]


def _has_a_moving_fish(census: Census) -> bool:
    strong = FLECK * census.lighting.backgrounds[0].span
    return any(look.fish_like and look.moved and look.peak > strong for look in census.animals)


def names_of(well: str, count: int) -> list[str]:
    """Those of the animals in a well, or in the only arena, whose name is empty."""
    if count == 1:
        return [well]
    return [f"{well}_{number}" if well else f"animal{number}" for number in range(1, count + 1)]


def _evidence(look: Appearance) -> float:
    """A gap or a halo may be faintly like a fish, so contrast counts as well as shape."""
    return look.peak * (1 + 0.5 * look.fish_like + (look.is_resting_fish and not look.doubtful))


def _is_a_trace(look: Appearance, of_other_contrast: Sequence[Appearance]) -> bool:
    """Whether it is only the empty place, or the halo, of something clearer that moves."""
    return any(
        other.moved
        and other.peak > look.peak
        and other.mass > look.mass
        and other.length < 3 * look.length
        and other.box.overlaps(look.box)
        for other in of_other_contrast
    )


def _census(
    samples: Sequence[Frame],
    contrasts: Sequence[Image],
    lighting: Lighting,
    animals: int | None,
    wells: tuple[int, int] | None,
    most: int,
) -> Census:
    expected = _expected(animals, wells)
    lit = [lighting.of(sample) for sample in samples]
    seen = [objects.moving(*each, most) for each in zip(samples, contrasts, lit, strict=True)]
    rods = probes.stretches(seen, samples, lit[0].sign)
    text = [] if wells else writing.lines(seen, samples)

    def is_equipment(look: Appearance) -> bool:
        # A row of fish that only twitch changes as digits do.
        is_written = any(line.surrounds(look.box) for line in text) and not look.is_plain_fish
        return is_written or probes.lies_on(look, rods)

    seen = without_chance_tails([list(filterfalse(is_equipment, looks)) for looks in seen])
    doubtful: list[Appearance] = []
    for background in lighting.backgrounds:
        own = [index for index, each in enumerate(lit) if each is background]
        if not own:
            continue
        uncovered = tails.uncovered(
            [seen[index] for index in own], [samples[index] for index in own], background
        )
        for index, looks in zip(own, uncovered, strict=True):
            seen[index] = looks
        movers = [look for looks in plausible(seen) for look in looks]
        fixtures = find_fixtures(
            background, samples[own[0]], [contrasts[index] for index in own], movers, most
        )
        fixtures = [with_moving_legs(each, [seen[index] for index in own]) for each in fixtures]
        rods[:] = [rod for rod in rods if not any(_belongs_to(rod, each.look) for each in fixtures)]
        fixtures = [
            each
            for each in fixtures
            if not (
                is_equipment(each.look) or probes.is_a_stretch(each.look, samples[own[-1]], background.sign)
            )
        ]
        # The moving part of an animal that stays in place is no model of a whole one.
        parts = [fixture.look.box for fixture in fixtures if fixture.look.moved or fixture.look.legged]
        whole_ones = [[look for look in looks if not any(map(look.box.overlaps, parts))] for looks in seen]
        movers = [look for looks in plausible(whole_ones) for look in looks if look.moved]
        hairs = hairs_among(fixtures, movers)
        fixtures = [each for each in fixtures if each not in hairs]
        still, doubtful = still_animals(fixtures, movers, expected if animals or wells else None)
        doubtful += [each.look for each in hairs if each.look.is_resting_fish and each.has_a_body]
        if not animals:
            still = with_doubts(still, movers, background)
        sure = [each for each in still if not each.look.doubtful]
        if (movers or sure) and not (animals or wells):
            # Beside real animals, most of these are parts of the dish.
            doubtful += [each.look for each in still if each.look.doubtful]
            still = sure
        for fixture in still:
            background.erase(fixture.patch, fixture.footprint())
        for fixture, index in product(still, own):
            seen[index] = _with_erased(seen[index], fixture.look, samples[index], background)
    # Where an animal was erased, what is then seen may be a probe again.
    seen = [list(filterfalse(is_equipment, looks)) for looks in seen]
    return _counted(seen, doubtful, lighting, animals, wells)


def _belongs_to(rod: Appearance, still: Appearance) -> bool:
    """A leg, or the edge of a fish that drifts a little, is as thin and even as a probe."""
    return (still.is_resting_fish and probes.lies_on(still, [rod])) or (still.moved and is_a_leg(rod, still))


def _counted(
    seen: Sequence[Sequence[Appearance]],
    doubtful: list[Appearance],
    lighting: Lighting,
    animals: int | None,
    wells: tuple[int, int] | None,
) -> Census:
    """The animals of each arena, from the objects of each sample."""
    likely = plausible(seen)
    if wells:
        places = [np.array([look.centre for look in looks], complex) for looks in likely]
        boxes = find_wells(lighting.backgrounds[-1].image, *wells, places)
    else:
        boxes = {"": whole(lighting.backgrounds[0].image)}
    arenas = []
    surplus = []
    for name, box in boxes.items():
        count = animals or (1 if wells else None)
        inside = [[look for look in looks if box.holds(look.centre)] for looks in likely]
        found = individuals(inside, lighting.backgrounds[-1])
        # No fish stays in a tight bend.
        fish_mass = max((look.mass for look in found if look.fish_like), default=0)
        found = [look for look in found if look.elongated or look.mass > 4 * fish_mass]
        if count and len(found) < count:
            # The user's count outranks the guess that a mover is of the wrong shape or size.
            inside = [[look for look in looks if box.holds(look.centre)] for looks in plausible(seen, False)]
            found = max(found, individuals(inside, lighting.backgrounds[-1]), key=len)
        surplus += [look for look in found[count:] if look.moved or not wells] if count else []
        chosen: list[Appearance | None] = [*sorted(found[:count], key=lambda look: look.centre.real)]
        chosen += [None] * ((count or 0) - len(chosen))
        arenas.append(Arena(name, box, dict(zip(names_of(name, len(chosen)), chosen, strict=True))))
    if wells:
        # A well that has its animals needs no more.
        short = [arena.box for arena in arenas if not all(arena.animals.values())]
        doubtful = [look for look in doubtful if any(box.holds(look.centre) for box in short)]
        # The plate may have more wells than the user said.
        beyond = [
            [x for x in looks if not any(box.holds(x.centre) for box in boxes.values())] for looks in likely
        ]
        surplus += [look for look in individuals(beyond, lighting.backgrounds[-1]) if look.moved]
    left_out = [*surplus, *([] if animals and not wells else doubtful)]
    return Census(lighting, arenas, left_out, [look for looks in likely for look in looks])


def _with_erased(
    looks: Sequence[Appearance], erased: Appearance, sample: Frame, background: Background
) -> list[Appearance]:
    """A sample's objects with an animal that was in the background, in place of any pieces of it."""
    animal = objects.look_at(sample, background, erased.box, erased.darkest) if erased.moved else erased
    if animal is None:
        return list(looks)

    def is_a_piece(look: Appearance) -> bool:
        return is_a_leg(look, animal) or animal.covers(look.darkest) or erased.covers(look.darkest)

    return [animal, *filterfalse(is_a_piece, looks)]
