"""The things in the background that could be animals that keep still.

Each is first described as it stands, once any wall beside it is taken away. If some fish are known, because
they move or lie in the open, their look then finds others that touch a wall, dirt or each other.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from escapekit.core.arrays import Bools, Frame
from escapekit.video.appearance import OUTLINE, OUTLINE_NOISES, Appearance, describe, usual, working_step
from escapekit.video.background import Background, Patch
from escapekit.video.blobs import Box, Image, find_blobs, whole
from escapekit.video.midline import MASS, SPREAD
from escapekit.video.morphology import dilation, opening
from escapekit.video.objects import (
    FAINT,
    LEAST_NOISES,
    inner_blobs,
    is_ghost,
    least_contrast,
    peak_of,
    window_round,
)
from escapekit.video.recognition import as_before, is_cluttered, like_another
from escapekit.video.seeds import STIRRING, Seed, heads, seed_of

# What never moves must have this share of the picture's whole range.
_LEAST_STILL_CONTRAST = 0.12
# Vignetting leaves at least this share of the light in the middle.
_DIMMEST_FLOOR = 0.35
_WIDEST_SHARE = 0.7
_CLUTTER_SHARES = (0.08, 0.16, 0.25)
# Of the still fish, those with this share of the greatest contrast show what the others look like.
_CLEAREST = 0.75
_HEAD = slice(1, 9)
_TAIL = slice(11, 18)


@dataclass(frozen=True, eq=False)
class Fixture:
    """An object in the background. Its look has `moved` if a part of it moves in every sample."""

    look: Appearance
    patch: Patch
    """Its surroundings."""

    @cached_property
    def has_a_body(self) -> bool:
        """Whether it is solid, with a thick part. Scratches that cross enclose much, but are thin."""
        own = self.look.box.rescaled(1, self.patch.step)
        thick = opening(self.patch.contrast, 7 if own.size > 60 else 5)
        return bool(self.look.solid and thick[own.slices_in(self.patch.box)].max() > 0.4 * self.look.peak)

    def footprint(self) -> Bools:
        """The pixels of its patch that it covers, with its faint outline and tail."""
        look = self.look
        patch = self.patch
        mask = np.zeros(patch.contrast.shape, bool)
        if look.elongated:
            beyond = look.line[-1] + 3 * (look.line[-1] - look.line[-2])
            line = np.append(look.line, beyond) / patch.step - patch.box.corner
            points = np.interp(np.linspace(0, len(line) - 1, 4 * patch.box.size), np.arange(len(line)), line)
            rows = np.clip(np.rint(points.imag).astype(int), 0, len(mask) - 1)
            mask[rows, np.clip(np.rint(points.real).astype(int), 0, len(mask[0]) - 1)] = True
        low = max(OUTLINE * look.peak, OUTLINE_NOISES * patch.roughness)
        labels, _ = find_blobs(patch.contrast, low, 2 * low, 0, 0)
        darkest = look.darkest / patch.step - patch.box.corner
        own = np.isin(
            labels, labels[mask] if look.elongated else labels[int(darkest.imag), int(darkest.real)]
        )
        own &= labels > 0
        # Dirt beside it stays in the background. But a leg or a fin may be a blob of its own.
        dirt = dilation((labels > 0) & ~own, 3) & ~own & (look.elongated and not look.moved)
        if look.elongated:
            # The blob may run on into whatever the animal touches.
            own &= dilation(mask, int(1.2 * look.width / patch.step) + 2)
        return np.asarray(dilation(mask | own, 7) & ~dirt)


def find_fixtures(
    background: Background, sample: Frame, contrasts: Sequence[Image], movers: Sequence[Appearance], most: int
) -> list[Fixture]:
    """The objects in the background.

    Args:
        background: The background.
        sample: The first of the samples that it was made from.
        contrasts: The coarse contrast of each of those.
        movers: What moves. Things that are much fainter or smaller are passed over.
        most: How many objects to look at.
    """
    peak = float(np.median([look.peak for look in movers])) if movers else 0.0
    least = max(least_contrast(background), 0.9 * FAINT * peak)
    smallest = min([10.0, *(look.box.size / 2 for look in movers)])
    fish = [look for look in movers if look.fish_like]
    model = usual(fish) if 2 * len(fish) > len(movers) else None
    found = _Found([], only_fish=model is not None)
    for look in fish:
        whole_fish = model and look.mass > 0.5 * model.mass
        if whole_fish and _rests(look, background, contrasts) and found.lacks(look.darkest):
            found.add(_as_before(look, background))
    table = inner_blobs(background.standing_out, least, background.noise, most)
    seeds = [seed_of(blob, contrasts, background) for blob in table]
    for seed in (seed for seed in seeds if seed.box.size >= smallest and found.lacks(seed.point)):
        fixture = _stirring(seed, background, sample, movers, len(contrasts)) or _fixture(
            seed, background, among_clutter=not model
        )
        if fixture and (fixture.look.moved or _is_on_the_floor(fixture, background)):
            found.add(fixture)
    for seed in [] if model or not movers else _pivots(background, contrasts, movers, least, most):
        fixture = _stirring(seed, background, sample, movers, len(contrasts))
        found.add(fixture if fixture and fixture.look.fish_like else None)
    # A round spot on something larger is of interest only as the head of a fish.
    for seed in [] if model else heads(background, None, seeds, most // 3):
        fixture = _fixture(seed, background, among_clutter=True) if found.lacks(seed.point) else None
        if fixture and fixture.look.fish_like and _is_on_the_floor(fixture, background):
            found.add(fixture)
    model = model or _resting_fish(found.fixtures)
    return _with_others_like(model, found.fixtures, seeds, background, most) if model else found.fixtures


class _Found(NamedTuple):
    """The fixtures so far. With `only_fish`, any other may be a piece of a fish that is still to be found."""

    fixtures: list[Fixture]
    only_fish: bool

    def lacks(self, point: complex) -> bool:
        return not any(
            (look.moved or look.fish_like or (look.solid and not self.only_fish)) and look.covers(point)
            for look in (each.look for each in self.fixtures)
        )

    def add(self, fixture: Fixture | None) -> None:
        if fixture and self.lacks(fixture.look.darkest):
            self.fixtures.append(fixture)


def _with_others_like(
    model: Appearance, fixtures: Sequence[Fixture], seeds: Sequence[Seed], background: Background, most: int
) -> list[Fixture]:
    """Whatever is not yet plainly such a fish may be one that touches something, so it is looked at again."""
    unclear = [
        each
        for each in fixtures
        if not each.look.moved and not (each.look.fish_like and each.look.difference(model) < 0.7)
    ]
    found = _Found([each for each in fixtures if each not in unclear], only_fish=True)
    large = [seed for seed in seeds if seed.box.size > 0.8 * model.width]
    doubtful: list[Fixture] = []
    scores = []
    points = (seed.point for seed in [*large, *heads(background, model, seeds, most // 3)])
    for point in filter(found.lacks, points):
        patch = _patch_for(model, point, background)
        score, look = like_another(patch, point, model)
        scores.append(score)
        if look and not _is_an_edge(look, background):
            (doubtful.append if look.doubtful else found.add)(Fixture(look, patch))
    if is_cluttered(scores):
        doubtful = []
    plain = [each for each in unclear if each.look.is_resting_fish and each.look.difference(model) < 1]
    for fixture in [*plain, *doubtful, *(each for each in unclear if each not in plain)]:
        found.add(fixture)
    return [each for each in found.fixtures if not _is_a_piece_of_wall(each.look, model, background)]


def _is_a_piece_of_wall(look: Appearance, model: Appearance, background: Background) -> bool:
    """Whether the picture itself is as dark at its tail as at its head, although the model's tail is pale."""
    depths = model.sections[MASS] / np.maximum(model.sections[SPREAD], 0.5)
    if look.moved or not look.fish_like or np.median(depths[_TAIL]) > 0.55 * depths[_HEAD].max():
        return False
    own = ndimage.map_coordinates(background.image, [look.line.imag, look.line.real], order=1, mode="nearest")
    own = background.sign * (background.floor - own)
    return bool(np.median(own[_TAIL]) > 0.8 * own[_HEAD].max())


def _resting_fish(found: Sequence[Fixture]) -> Appearance | None:
    """The usual look of those that their shape alone shows to be fish."""
    fish = [each.look for each in found if each.look.is_resting_fish]
    strongest = max((look.peak for look in fish), default=0)
    return usual([look for look in fish if look.peak > _CLEAREST * strongest]) if fish else None


def _rests(look: Appearance, background: Background, contrasts: Sequence[Image]) -> bool:
    """Whether an animal that moved under another light is a part of this background."""
    point = look.darkest / background.coarse
    pixel = int(point.imag), int(point.real)
    moves_here = max(image[pixel] for image in contrasts) > STIRRING * look.peak
    return bool(background.standing_out[pixel] > 0.6 * look.peak and not moves_here)


def _pivots(
    background: Background, contrasts: Sequence[Image], movers: Sequence[Appearance], least: float, most: int
) -> list[Seed]:
    """Faint spots at what moves. A fish that only turned leaves its waist behind, and so seems cut in two."""
    near = [look.box.grown(look.box.size // 2, whole(background.image)) for look in movers]
    table = inner_blobs(
        background.standing_out, max(least / 3, least_contrast(background)), background.noise, most
    )
    at_movers = (blob for blob in table if any(box.holds(peak_of(blob, background.coarse)) for box in near))
    return [seed_of(blob, contrasts, background) for blob in at_movers]


def _stirring(
    seed: Seed, background: Background, sample: Frame, movers: Sequence[Appearance], samples: int
) -> Fixture | None:
    """An animal of which one part stays in place while another moves."""
    fixture = _fixture(seed, background, sample) if seed.stirs else None
    if not fixture or is_ghost(fixture.look, sample, background):
        return None
    if fixture.look.fish_like:
        return fixture
    # A whole animal that keeps to a rim does not make the rim a part of it.
    beside = [look for look in movers if look.fish_like and look.box.overlaps(seed.box)]
    whole_animal = 2 * sum(look.mass > fixture.look.mass / 5 for look in beside) >= samples
    small = fixture.look.box.size < _WIDEST_SHARE * min(sample.shape)
    return fixture if fixture.look.solid and small and not whole_animal else None


def _is_on_the_floor(fixture: Fixture, background: Background) -> bool:
    """Whether it stands out from the arena's floor. The gap between two dark things is no light animal."""
    look = fixture.look
    patch = fixture.patch
    points = look.line[2:12] if look.elongated else np.array([look.darkest])
    within = points / patch.step - patch.box.corner
    contrast, behind = (
        ndimage.map_coordinates(image, [within.imag, within.real], order=1)
        for image in (patch.contrast, patch.behind)
    )
    own = ndimage.map_coordinates(background.image, [points.imag, points.real], order=1)
    floor = background.floor
    if look.fish_like and _DIMMEST_FLOOR * floor < (nearby := background.floor_at(look.darkest)) < floor:
        floor = nearby if background.sign > 0 else floor
    return bool(
        # Uneven light leaves wide, faint crescents inside a dark rim.
        look.peak
        > _LEAST_STILL_CONTRAST * background.span * (3 if look.length > len(background.image) / 3 else 1)
        and np.quantile(background.sign * (background.floor - own) / (contrast + 1e-6), 0.25) > 0.35
        and np.median(background.sign * (floor - behind)) < 0.4 * look.peak
    )


def _fixture(
    seed: Seed, background: Background, sample: Frame | None = None, *, among_clutter: bool = False
) -> Fixture | None:
    """The object at a seed, together with what is attached to it in a `sample`."""
    step, window = window_round(seed.box, background.image)
    patch = background.patch(step, window, int(1.3 * seed.thickness / step) + 9)
    if sample is not None:
        patch = replace(patch, contrast=patch.contrast + background.contrast(sample, step, window))
    look = describe(patch.contrast, window, step, seed.point / step, patch.roughness)
    if among_clutter and look and not look.is_plain_fish:
        look, patch = _above_the_clutter(look, patch, seed.point, background)
    if not look or look.peak < max(least_contrast(background), LEAST_NOISES * patch.roughness):
        return None
    if working_step(1.2 * look.box.size) < step:
        # It is smaller than the seed suggested, and was seen too coarsely.
        smaller = seed._replace(box=look.box, thickness=1.5 * look.width)
        return _fixture(smaller, background, sample, among_clutter=among_clutter)
    outline = look.box.rescaled(1, step).grown(1, window)
    # A rim is no animal, and must not hide those within it.
    is_wide = not look.elongated and look.width > _WIDEST_SHARE * min(background.image.shape)
    if is_wide or any(inner == outer for inner, outer in zip(outline, window, strict=True)):
        return None
    return Fixture(replace(look, moved=sample is not None), patch)


def _above_the_clutter(
    look: Appearance, patch: Patch, point: complex, background: Background
) -> tuple[Appearance, Patch]:
    """The fish that is left, if any, when the faint lines that lead its midline astray are ignored."""
    for share in _CLUTTER_SHARES if background.is_eminent(look.peak) else ():
        level = np.float32(share * look.peak)
        contrast = np.maximum(patch.contrast - level, 0)
        fish = describe(contrast, patch.box, patch.step, point / patch.step, patch.roughness)
        if fish and fish.is_plain_fish:
            return fish, replace(patch, contrast=contrast, slack=patch.slack + level)
    return look, patch


def _is_an_edge(look: Appearance, background: Background) -> bool:
    """Whether it is what is left of a wall: the picture is the same ahead of it, and darker on one side."""
    backwards = (look.line[6] - look.line[0]) / abs(look.line[6] - look.line[0])
    points = look.line[0] + look.width * backwards * np.array([0.8, -0.6, 0.8 + 0.8j, 0.8 - 0.8j])
    head, ahead, *sides = ndimage.map_coordinates(background.image, [points.imag, points.real], order=1)
    darker = min(background.sign * (side - head) for side in sides) < 0
    return bool(darker and abs(ahead - head) < 0.2 * look.peak)


def _as_before(earlier: Appearance, background: Background) -> Fixture | None:
    patch = _patch_for(earlier, earlier.darkest, background)
    look = as_before(patch, earlier)
    return Fixture(look, patch) if look else None


def _patch_for(model: Appearance, point: complex, background: Background) -> Patch:
    """A patch that holds an animal like this one, whichever way it lies from the point."""
    step = working_step(model.length)
    window = Box.at(point / step).grown(int(1.3 * model.length / step), whole(background.image, step))
    return background.patch(step, window, int(1.5 * model.width / step) + 5)
