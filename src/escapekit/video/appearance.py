"""What an object looks like: its size, its contrast and, along its length, its profile.

The same description serves to tell animals from dirt, and then to find each animal's midline. A fish, a
tadpole or a larva is a ribbon that tapers from a thick front to a thin tail. Dirt and bubbles are round, and
hairs, scratches and probes are equally thick all along.
"""

import cmath
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import ndimage

from escapekit.core.arrays import Complexes, Floats
from escapekit.video import blobs, limbs, midline
from escapekit.video.blobs import Box, Image, Labels, unbinned
from escapekit.video.midline import NODES, SEGMENTS
from escapekit.video.morphology import dilation
from escapekit.video.portraits import portrait_of

# An object's outline is at this share of its greatest contrast.
OUTLINE = 0.15
OUTLINE_NOISES = 4.0
# Longer animals are binned to about this many pixels, which is ample for a midline.
_WORKING_LENGTH = 130
_LEAST_LENGTH = 12
_LEAST_FISH_LENGTH = 18
_LEAST_ELONGATION = 3.0
_MOST_BESIDE = 0.1
_MOST_ELONGATION = 14.0
_LEAST_TAPER = 0.16
_MOST_TAPER = 0.9
_SPECK_NODES = 5
_LEAST_FILLED = 0.45
_ALIKE = 0.05
_FAINTEST_LEG = 0.1
# The mass of the faintest section that can be followed, in units of the floor.
_TAIL_FLOORS = 3.5


@dataclass(frozen=True, eq=False)
class Appearance:
    """One object in one picture, or an animal's usual look. Lengths are in the frame's own pixels."""

    centre: complex
    darkest: complex
    """Where its contrast is greatest."""
    box: Box
    peak: float
    """The greatest contrast."""
    mass: float
    """The sum of the contrast."""
    length: float
    """Along the midline if it is `elongated`, and otherwise along the long axis."""
    width: float
    elongated: bool
    """Whether it is a ribbon: long, and with nothing much beside its midline, such as legs."""
    axis: complex
    """From the centre to an end of the ellipse with the same moments."""
    slenderness: float
    """That ellipse's length over its width."""
    solid: bool
    """Whether its middle is filled, unlike a bubble's or a rim's."""
    sections: Floats
    """The table of cross-sections, from the heavier end."""
    line: Complexes
    portrait: Floats
    """The picture of its front, or nothing if it is not `elongated`."""
    legged: bool
    """Whether many legs radiate from it."""
    moved: bool = True
    doubtful: bool = False
    """Whether it was taken for an animal on evidence that dirt sometimes gives too."""

    @property
    def taper(self) -> float:
        """The front half's share of the mass, less the rear half's."""
        profile = self.sections[midline.MASS]
        return float(2 * profile[: NODES // 2].sum() / max(profile.sum(), 1e-9) - 1)

    @cached_property
    def fish_like(self) -> bool:
        """Whether it is a ribbon with a thick front, whose mass falls steadily to a thin end."""
        # Smoothing keeps a pair of black eyes from setting the scale.
        profile = np.convolve(self.sections[midline.MASS], np.ones(3), "same")
        profile /= profile.max() + 1e-9
        # A speck on the tail makes a short bump, which an opening removes.
        rear = ndimage.grey_opening(profile, (_SPECK_NODES,), mode="nearest")[10:]
        long_head = np.count_nonzero(profile > 0.5) * self.length / SEGMENTS > max(
            1.15 * self.width, self.length / 6
        )
        return bool(
            self.elongated
            and _LEAST_FISH_LENGTH <= self.length < _MOST_ELONGATION * self.width
            and _LEAST_TAPER < self.taper < _MOST_TAPER
            and np.count_nonzero(profile > 0.4) >= 4
            and (rear - np.minimum.accumulate(rear)).max() < 0.12
            # A hair that is stuck to a speck is equally thick to its end, and its speck is small.
            and (profile[-6:-1].mean() < 0.6 * profile[11:17].mean() or long_head)
        )

    @property
    def straightness(self) -> float:
        """The distance between the ends of its midline, over its length along it."""
        return float(abs(self.line[-1] - self.line[0]) / np.abs(np.diff(self.line)).sum())

    @property
    def is_resting_fish(self) -> bool:
        """Whether its shape alone shows a fish. A hair that fades into a rim grows no narrower."""
        spreads = self.sections[midline.SPREAD]
        narrows = spreads[2:10].max() > 1.2 * np.median(spreads[15:22])
        # Two scratches that meet are wide at one end, but with nothing between them.
        filled = self.sections[midline.MASS].max() > _LEAST_FILLED * self.peak * self.width
        thick = narrows or self.width > max(5, self.length / 10)
        return bool(self.fish_like and self.straightness > 0.9 and filled and thick)

    @property
    def is_plain_fish(self) -> bool:
        """Whether it is a resting fish, and straighter and more tapered than the spokes of a plate are."""
        return self.is_resting_fish and self.straightness > 0.97 and self.taper > 0.4

    @property
    def is_rod(self) -> bool:
        """Whether it is long, straight and not tapered, as a probe is."""
        return self.slenderness > 8.5 and not self.fish_like

    def as_compact(self) -> "Appearance":
        """The same thing, measured as an ellipse."""
        long = 2 * abs(self.axis)
        return replace(
            self, elongated=False, length=long, width=long / self.slenderness, portrait=np.empty(0)
        )

    def covers(self, point: complex) -> bool:
        """Whether a point is on it, or nearly."""
        if self.elongated:
            return bool(np.abs(self.line - point).min() < 0.7 * self.width)
        return self.box.holds(point) and abs(point - self.centre) < 0.75 * self.length

    def has_the_profile_of(self, other: "Appearance") -> bool:
        """Whether its mass lies along it as the other's does."""
        own, others = (look.sections / look.sections[midline.MASS].sum() for look in (self, other))
        return abs(self.taper - other.taper) < 0.2 and midline.misfit_of(own, others[midline.MASS]) < _ALIKE

    def difference(self, other: "Appearance") -> float:
        """How unlike the two are. Up to 1 is usual among animals of one kind and age."""
        return max(
            abs(math.log(self.mass / other.mass)) / math.log(2.2),
            abs(math.log(self.length / self.width * other.width / other.length)) / math.log(1.35),
            abs(math.log(self.peak / other.peak)) / math.log(1.6),
            abs(math.log(self.length / other.length)) / math.log(1.6),
        )


def working_step(length: float) -> int:
    """The binning at which an object of this length is measured."""
    return max(1, math.ceil(length / _WORKING_LENGTH - 0.2))


def floor_of(peak: float, noise: float) -> float:
    """The contrast below which a cross-section sees nothing."""
    return max(1.2 * noise, 0.015 * peak)


def describe(image: Image, box: Box, step: int, seed: complex, noise: float) -> Appearance | None:
    """The object at the `seed`, given the contrast in a `box`. Both count pixels binned by `step`."""
    seed -= box.corner
    near = _round(seed, 3, image)
    peak = float(image[near.slices].max(initial=0))
    low = max(OUTLINE * peak, OUTLINE_NOISES * noise)
    labels, table = blobs.find_blobs(image, low, 0.35 * peak, 0, 0)
    label = int(labels[near.slices].flat[image[near.slices].argmax()]) if peak > low else 0
    if not label:
        return None
    blob = table[label - 1]
    if len(table) > 1:
        # Specks beside the tail would lead the walk astray, and so would their faint outlines.
        others = dilation((labels > 0) & (labels != label), 3) & (labels != label)
        image = np.where(others, np.float32(0), image)
    centre, squared, spread = blobs.moments(image, labels, label, low, np.inf)
    outline = Box.of(blob)
    extent = math.hypot(outline.right - outline.left, outline.bottom - outline.top)
    floor = floor_of(peak, noise)
    line, sections, length = _ribbon(image, blob, extent, floor)
    width = _width(sections)
    explained = (
        sections[midline.MASS].sum() * length / SEGMENTS / (blob[blobs.MASS] - floor * blob[blobs.AREA])
    )
    thinnest = sections[midline.MASS, 2:20].min()
    darkest = complex(blob[blobs.PEAK_X], blob[blobs.PEAK_Y])
    legged = limbs.legs_radiate(image, darkest, extent, max(_FAINTEST_LEG * peak, OUTLINE_NOISES * noise))
    elongated = (
        not legged
        and length * step >= _LEAST_LENGTH
        and length > _LEAST_ELONGATION * width
        and 0.8 < explained < 1.45
        # Noise or a scratch may pass for a very faint tail.
        and thinnest
        > (0.018 if thinnest > 2 * _TAIL_FLOORS * floor else 0.035) * sections[midline.MASS].max()
        and not limbs.trails_a_thread(sections[midline.MASS], length, width)
        and _has_bare_sides(image, labels, label, line, sections)
    )
    long = 4 * math.sqrt((spread + abs(squared)) / 2 + 1 / 12)
    short = 4 * math.sqrt(max(spread - abs(squared), 0) / 2 + 1 / 12)
    length, width = (length, width) if elongated else (long, short)
    middle = _round(centre, int(0.06 * extent), image).slices
    shifted = Box(*(edge + by for edge, by in zip(outline, box[:2] * 2, strict=True)))
    return Appearance(
        centre=unbinned(centre + box.corner, step),
        darkest=unbinned(darkest + box.corner, step),
        box=shifted.rescaled(step, 1),
        peak=blob[blobs.PEAK],
        mass=blob[blobs.MASS] * step**2,
        length=length * step,
        width=width * step,
        elongated=bool(elongated),
        axis=long / 2 * step * cmath.exp(0.5j * cmath.phase(squared)),
        slenderness=long / short,
        solid=bool((labels[middle] == label).any() and image[middle].max() > 0.4 * peak),
        sections=sections * step,
        line=(line + box.corner) * step + unbinned(0j, step),
        portrait=portrait_of(image, line, width) if elongated else np.empty(0),
        legged=legged,
    )


def usual(looks: Sequence[Appearance]) -> Appearance:
    """An animal's usual look, at the place of the first. Tight bends are left out."""
    ribbons = [look for look in looks if look.elongated]
    is_ribbon = 2 * len(ribbons) >= len(looks) or 3 * sum(look.is_resting_fish for look in looks) >= len(
        looks
    )
    chosen = ribbons if is_ribbon else [look for look in looks if not look.elongated]
    peak, mass, length, width = np.median(
        [[look.peak, look.mass, look.length, look.width] for look in chosen], axis=0
    )
    # Profiles are averaged only if they span the same stretch of the body.
    nearest = sorted(chosen, key=lambda look: abs(look.length - length))[: len(chosen) // 2 + 1]
    return replace(
        looks[0],
        peak=float(peak),
        mass=float(mass),
        length=float(length),
        width=float(width),
        elongated=chosen[0].elongated,
        sections=np.mean([look.sections for look in nearest], axis=0),
        portrait=np.mean([look.portrait for look in chosen], axis=0),
        moved=any(look.moved for look in looks),
    )


def _round(point: complex, radius: int, image: Image) -> Box:
    """The pixels near a point."""
    return Box.at(point + 0.5 + 0.5j).grown(radius, blobs.whole(image))


def _has_bare_sides(image: Image, labels: Labels, label: int, line: Complexes, sections: Floats) -> bool:
    """Whether little of the blob lies beside its midline, and what does is no set of legs."""
    radii = _body_radii(image, line, sections)
    if midline.share_beside(labels, label, line, radii, 1) < _MOST_BESIDE:
        return not limbs.has_legs(labels, label, line, radii, sections[midline.MASS])
    return False


def _body_radii(image: Image, line: Complexes, sections: Floats) -> Floats:
    """How far the body reaches from each node. Legs add to the spread, but little to the mass."""
    middle = ndimage.map_coordinates(image, [line.imag, line.real], order=1)
    reach = np.minimum(2.4 * sections[midline.SPREAD], 0.9 * sections[midline.MASS] / (middle + 1e-6))
    return np.asarray(reach + 1.5 + abs(line[1] - line[0]) / 4)


def _width(sections: Floats) -> float:
    """That of an even band with the spread of the heaviest cross-sections."""
    heavy = sections[midline.MASS] >= 0.7 * sections[midline.MASS].max()
    return float(np.sqrt(12) * np.mean(sections[midline.SPREAD, heavy]))


def _ribbon(image: Image, blob: Floats, extent: float, floor: float) -> tuple[Complexes, Floats, float]:
    """The midline, cross-sections and length of an object whose profile is not yet known."""
    # The outline may miss a faint tail, so the walk goes well beyond it.
    spacing = max(1.7 * extent / SEGMENTS, 0.7)
    width = max(2.0 * blob[blobs.AREA] / extent, 3.0)
    seed = complex(blob[blobs.PEAK_X], blob[blobs.PEAK_Y])
    for growth in (1, 1.7, 1.5):
        spacing *= growth
        path, masses = midline.walk(image, seed, spacing, width, floor)
        level = max(0.012 * masses.max(), _TAIL_FLOORS * floor)
        first, last = (SEGMENTS + side * _steps_within(masses[SEGMENTS::side], level) for side in (-1, 1))
        # If the walk ends within the body, the outline held only the head.
        if first > 0 and last < 2 * SEGMENTS:
            break
    body = slice(max(first - 1, 0), last + 2)
    path = path[body]
    masses = masses[body]
    if masses @ np.linspace(-1, 1, len(masses)) > 0:
        path = path[::-1].copy()
        masses = masses[::-1]
    # A tail fades away, but a snout does not: what is faint ahead of the head is something else.
    faint = np.flatnonzero(masses[: masses.argmax()] < 0.15 * masses.max())
    path = path[min(faint[-1], len(path) - 2) if len(faint) else 0 :]
    # The walk's steps are coarse, so the end is found again on a line that is surely long enough.
    length = len(path) * spacing
    line = midline.respaced(path, spacing, length / SEGMENTS)
    sections = np.array([np.full(NODES, masses.max()), np.linspace(0.3, 0.15, NODES) * width])
    for last_round in (False, False, True):
        line, sections = midline.refine(
            image, line, sections, length / SEGMENTS, 0.06 * length + 1.5, floor, False
        )
        if not last_round:
            length *= _share_shown(sections[midline.MASS], floor)
            line = midline.respaced(line, 0.0, length / SEGMENTS)
    return line, sections, length


def _share_shown(masses: Floats, floor: float) -> float:
    """The share of a line up to where the tail fades out, or where a blunt end falls to a third."""
    level = max(0.005 * masses.max(), _TAIL_FLOORS * floor, masses[-9:-5].mean() / 8)
    faint = np.flatnonzero(masses[NODES // 2 :] < level) + NODES // 2
    if not len(faint):
        return 1.0
    before = masses[faint[0] - 1]
    return (
        float(faint[0] - 1 + np.clip((before - level) / (before - masses[faint[0]] + 1e-9), 0, 1)) / SEGMENTS
    )


def _steps_within(masses: Floats, level: float) -> int:
    """How many steps the body goes on. One faint section does not end it, but something else does."""
    faint = np.append(masses < level, [True, True])
    faint[0] = False
    # After the tail has thinned, a heavy section is another object, or the animal's own head.
    lightest = np.minimum.accumulate(masses)
    other = np.append((lightest < 0.15 * masses[0]) & (masses > 3 * lightest + 0.2 * masses[0]), True)
    return max(int(((faint[:-1] & faint[1:]) | other).argmax()) - 1, 0)
