"""The things in a video that could be animals: those that move, and those that stay in the background."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from escapekit.core.arrays import Bools, Floats, Frame
from escapekit.video import blobs, probes
from escapekit.video.appearance import (
    OUTLINE,
    OUTLINE_NOISES,
    Appearance,
    describe,
    recognise,
    usual,
    working_step,
)
from escapekit.video.background import Background, Patch
from escapekit.video.blobs import Box, Image, binned, find_blobs, quantile, smooth, unbinned, whole
from escapekit.video.morphology import dilation

# An animal stands out from the noise by at least this factor, and from the background by this share.
_LEAST_NOISES = 9.0
_LEAST_CONTRAST = 0.06
FAINT = 0.45
"""What has under this share of the animals' contrast is a shadow, a reflection or a stain."""
_LEAST_PIXELS = 20
# What never moves must have this share of the picture's whole range.
_LEAST_STILL_CONTRAST = 0.12
_STIRRING = 0.25
_HEAD_SCALES = (2, 3, 4, 6, 8, 12, 16)
_LEAST_ROUNDNESS = 0.045


@dataclass(frozen=True, eq=False)
class Fixture:
    """An object in the background. Its look has `moved` if a part of it moves in every sample."""

    look: Appearance
    patch: Patch
    """Its surroundings."""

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


class _Seed(NamedTuple):
    """Where to look, in the frame's own pixels."""

    point: complex
    box: Box
    thickness: float
    stirs: bool = False


def least_contrast(background: Background) -> float:
    """The peak of the faintest animal that is tracked."""
    return max(_LEAST_NOISES * background.noise, _LEAST_CONTRAST * max(background.level / 2, background.span))


def moving(sample: Frame, contrast: Image, background: Background, most: int) -> list[Appearance]:
    """The objects of one sample that are not in the background, given its coarse contrast."""
    coarse = background.coarse
    looks: list[Appearance] = []
    for blob in _inner_blobs(contrast, 0.7 * least_contrast(background), background.noise, most):
        peak = _peak_of(blob, coarse)
        # A piece of an animal that was described already is not another.
        if any(look.box.holds(peak) and look.peak > 1.5 * blob[blobs.PEAK] for look in looks):
            continue
        look = look_at(sample, background, Box.of(blob).rescaled(coarse, 1), peak)
        if (
            not look
            or look.is_rod
            or _is_ghost(look, sample, background)
            or probes.is_moving_end(look, background)
        ):
            continue
        # Nor is an animal's image in the wall, which touches it and is not shaped like it.
        beside = (other for other in looks if other.fish_like and not look.fish_like)
        if not any(other.covers(look.darkest) for other in looks) and not any(
            other.box.overlaps(look.box) for other in beside
        ):
            looks.append(look)
    return looks


def look_at(sample: Frame, background: Background, box: Box, point: complex) -> Appearance | None:
    """The object at a point, which fills the box, seen at the size at which it will be tracked."""
    step, window = _surroundings(box, background.image)
    look = describe(background.contrast(sample, step, window), window, step, point / step, background.noise)
    least = least_contrast(background)
    # What reaches in from the frame's edge is a probe, a hand or a shadow.
    inside = look and look.box.grown(step, whole(sample)) == look.box.grown(step, Box(-9, -9, 10**6, 10**6))
    return look if look and inside and look.mass > _LEAST_PIXELS * least and look.peak > least else None


def fixtures(
    background: Background, sample: Frame, contrasts: Sequence[Image], movers: Sequence[Appearance], most: int
) -> list[Fixture]:
    """The objects in the background that stand alone, once any wall beside them is taken away.

    Args:
        background: The background.
        sample: The first of the samples that it was made from.
        contrasts: The coarse contrast of each of those.
        movers: What moves. Things that are much fainter or smaller are passed over.
        most: How many objects to look at.
    """
    coarse = background.coarse
    standing_out = background.standing_out
    peak = float(np.median([look.peak for look in movers])) if movers else 0.0
    least = max(least_contrast(background), 0.9 * FAINT * peak)
    smallest = min([10.0, *(look.box.size / 2 for look in movers)])
    fish = [look for look in movers if look.fish_like]
    model = usual(fish) if 2 * len(fish) > len(movers) else None
    found: list[Fixture] = []

    def is_new(point: complex) -> bool:
        whole_things = (
            look
            for look in (each.look for each in found)
            if look.moved or look.fish_like or (look.solid and not model)
        )
        return not any(look.covers(point) for look in whole_things)

    # An animal that moved under another light may have rested under this one.
    for look in (look for look in fish if model and look.mass > 0.5 * model.mass):
        point = look.darkest / coarse
        there = standing_out[int(point.imag), int(point.real)] > 0.6 * look.peak
        moves_here = (
            max(image[int(point.imag), int(point.real)] for image in contrasts) > _STIRRING * look.peak
        )
        if there and not moves_here and is_new(look.darkest):
            found += filter(None, [_like(look, look.darkest, background, same_animal=True)])
    table = _inner_blobs(standing_out, least, background.noise, most)
    seeds = [_seed_of(blob, contrasts, background) for blob in table]
    heads = _heads(standing_out, coarse, max(peak, 0.5 * standing_out.max()), seeds, most // 3)
    for seed in [*seeds, *heads]:
        if seed.box.size < smallest or not is_new(seed.point):
            continue
        fixture = _stirring(seed, background, sample, movers, len(contrasts)) or _fixture(seed, background)
        as_usual = model and fixture and fixture.look.fish_like and fixture.look.difference(model) < 0.7
        if model and not as_usual and not (fixture and fixture.look.moved):
            fixture = _like(model, seed.point, background) or fixture
        # A round spot on something larger is of interest only as the head of a fish.
        if fixture and (seed in seeds or fixture.look.fish_like) and is_new(fixture.look.darkest):
            found += [fixture] if fixture.look.moved or _is_on_the_floor(fixture, background) else []
    return found if model else _with_their_like(found, background)


def _with_their_like(found: list[Fixture], background: Background) -> list[Fixture]:
    """Where no fish moves, those that were recognised at rest show what the others look like."""
    fish = [each.look for each in found if each.look.is_resting_fish]
    if not fish:
        return found
    model = usual(fish)
    return [
        (None if each.look.fish_like or each.look.moved else _like(model, each.look.darkest, background))
        or each
        for each in found
    ]


def _stirring(
    seed: _Seed, background: Background, sample: Frame, movers: Sequence[Appearance], samples: int
) -> Fixture | None:
    """An animal of which one part stays in place while another moves."""
    fixture = _fixture(seed, background, sample) if seed.stirs else None
    if not fixture or _is_ghost(fixture.look, sample, background):
        return None
    if fixture.look.fish_like:
        return fixture
    # A whole animal that keeps to a rim does not make the rim a part of it.
    beside = [look for look in movers if look.fish_like and look.box.overlaps(seed.box)]
    whole_animal = 2 * sum(look.mass > fixture.look.mass / 5 for look in beside) >= samples
    small = fixture.look.box.size < 0.7 * min(sample.shape)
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
    return bool(
        # Uneven light leaves wide, faint crescents inside a dark rim.
        look.peak
        > _LEAST_STILL_CONTRAST * background.span * (3 if look.length > len(background.image) / 3 else 1)
        and np.quantile(background.sign * (background.floor - own) / (contrast + 1e-6), 0.25) > 0.35
        and np.median(background.sign * (background.floor - behind)) < 0.4 * look.peak
    )


def _inner_blobs(contrast: Image, least: float, noise: float, most: int) -> list[Floats]:
    """The heaviest blobs that do not reach the frame's edge, each outlined at a share of its own peak."""
    found: list[Floats] = []
    top = float(contrast.max())
    least = max(least, top / 8)
    while top > least:
        _, table = find_blobs(contrast, max(0.2 * top, OUTLINE_NOISES * noise), max(top / 2, least), 0, 0)
        inner = (table[:, [blobs.LEFT, blobs.TOP]] > 0).all(axis=1)
        inner &= (table[:, [blobs.BOTTOM, blobs.RIGHT]] < contrast.shape).all(axis=1)
        found += list(table[inner & (table[:, blobs.PEAK] <= top) & (table[:, blobs.AREA] >= 4)])
        top /= 2
    return sorted(found, key=lambda blob: -(blob[blobs.MASS] ** 0.5) * blob[blobs.PEAK])[:most]


def _peak_of(blob: Floats, step: int) -> complex:
    return unbinned(complex(blob[blobs.PEAK_X], blob[blobs.PEAK_Y]), step)


def _surroundings(box: Box, image: Image) -> tuple[int, Box]:
    """The binning for an object in this box, and a window that also holds its faint parts."""
    step = working_step(1.2 * box.size)
    return step, box.rescaled(1, step).grown(
        int(max(0.9 * box.size, min(2.2 * box.size, 55)) / step) + 6, whole(image, step)
    )


def _is_ghost(look: Appearance, sample: Frame, background: Background) -> bool:
    """Whether it differs from the background only because an animal of the other contrast left that place."""
    around = look.box.grown(look.box.size // 2 + 3, whole(sample)).slices
    own = sample[round(look.darkest.imag), round(look.darkest.real)]
    surroundings = quantile(sample[around][::3, ::3], 0.5 + 0.2 * background.sign)
    # The background is scaled to the brightest light, and a dark animal's contrast to the brightest place.
    scale = surroundings / background.level if background.sign > 0 else 0.7
    return bool(background.sign * (surroundings - own) < 0.35 * look.peak * min(scale, 1))


def _seed_of(blob: Floats, contrasts: Sequence[Image], background: Background) -> _Seed:
    standing_out = background.standing_out
    coarse = background.coarse
    box = Box.of(blob)
    peak = blob[blobs.PEAK]
    thickness = 2 * blob[blobs.AREA] / box.size
    around = box.grown(2, whole(standing_out)).slices
    near = dilation(standing_out[around] > 0.25 * peak, 5)
    level = max(_STIRRING * peak, least_contrast(background))
    stirs = all(image[around][near].max(initial=0) > level for image in contrasts)
    if stirs:
        # The rest of the animal is among what moves.
        labels, table = find_blobs(standing_out + contrasts[0], 0.2 * peak, 0.9 * peak, 0, 0)
        joined = Box.of(table[labels[int(blob[blobs.PEAK_Y]), int(blob[blobs.PEAK_X])] - 1])
        box = joined if joined.size < 0.8 * min(labels.shape) else box
    return _Seed(_peak_of(blob, coarse), box.rescaled(coarse, 1), thickness * coarse, stirs)


def _heads(standing_out: Image, coarse: int, peak: float, known: Sequence[_Seed], most: int) -> list[_Seed]:
    """Round spots of any size that are in no small blob, such as the head of an animal that touches a wall.

    The determinant of the second derivatives is large at a spot, and zero along a wall.
    """
    spots = []
    for scale in (scale for scale in _HEAD_SCALES if 12 * scale < min(standing_out.shape)):
        image = binned(standing_out, scale)
        smooth(image)
        smooth(image)
        middle = 2 * image[1:-1, 1:-1]
        across = middle - image[1:-1, 2:] - image[1:-1, :-2]
        down = middle - image[2:, 1:-1] - image[:-2, 1:-1]
        mixed = (image[2:, 2:] + image[:-2, :-2] - image[2:, :-2] - image[:-2, 2:]) / 4
        roundness = np.sqrt(np.maximum(across * down - mixed**2, 0)) * (across > 0)
        level = _LEAST_ROUNDNESS * peak
        _, table = find_blobs(roundness, level, level, 1, 1)
        spots += [(blob[blobs.PEAK], _peak_of(blob, scale * coarse), scale * coarse) for blob in table]
    seeds: list[_Seed] = []
    everything = Box(0, 0, standing_out.shape[1] * coarse, standing_out.shape[0] * coarse)
    small = {
        size: [seed.box.grown(size, everything) for seed in known if seed.box.size < 5 * size]
        for size in {size for _, _, size in spots}
    }
    for _, point, size in sorted(spots, key=lambda spot: -spot[0])[: 20 * most]:
        if len(seeds) < most and not any(box.holds(point) for box in small[size]) and all(
            abs(point - seed.point) > max(size, seed.thickness / 2.5) * 2 for seed in seeds
        ):
            x = int(point.real)
            y = int(point.imag)
            seeds.append(_Seed(point, Box(x, y, x + 1, y + 1).grown(8 * size, everything), 3.0 * size))
    return seeds


def _fixture(seed: _Seed, background: Background, sample: Frame | None = None) -> Fixture | None:
    """The object at a seed, together with what is attached to it in a `sample`."""
    step, window = _surroundings(seed.box, background.image)
    patch = background.patch(step, window, int(1.3 * seed.thickness / step) + 9)
    if sample is not None:
        patch = replace(patch, contrast=patch.contrast + background.contrast(sample, step, window))
    look = describe(patch.contrast, window, step, seed.point / step, patch.roughness)
    if not look or look.peak < max(least_contrast(background), _LEAST_NOISES * patch.roughness):
        return None
    if working_step(1.2 * look.box.size) < step:
        # It is smaller than the seed suggested, and was seen too coarsely.
        return _fixture(seed._replace(box=look.box, thickness=1.5 * look.width), background, sample)
    outline = look.box.rescaled(1, step).grown(1, window)
    if any(inner == outer for inner, outer in zip(outline, window, strict=True)):
        return None
    return Fixture(replace(look, moved=sample is not None), patch)


def _like(
    model: Appearance, point: complex, background: Background, same_animal: bool = False
) -> Fixture | None:
    """An animal like those that move, which something that it touches made hard to describe."""
    step = working_step(model.length)
    x = int(point.real / step)
    y = int(point.imag / step)
    window = Box(x, y, x + 1, y + 1).grown(int(1.3 * model.length / step), whole(background.image, step))
    patch = background.patch(step, window, int(1.5 * model.width / step) + 5)
    look = recognise(
        patch.contrast, window, step, point / step, patch.roughness, model, same_animal=same_animal
    )
    return Fixture(look, patch) if look else None
