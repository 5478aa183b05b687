"""Following the animals from frame to frame.

Only a small window round each animal is looked at. If the animal is not wholly in it, the window grows, up to
the whole arena. Blobs are given to animals by the assignment of least cost, where

    cost = log(1 + distance / length) + 1.5 × |log(the blob's mass / the animal's)|

A blob away from the animal's last place also pays |log(its greatest contrast / the animal's)|.
Animals that share a blob are touching, and all of them are lost until they part. Lengths in this module are
in binned pixels.
"""

import math
from array import array
from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment

from escapekit.core.arrays import Complexes, Floats, Frame
from escapekit.video import pose
from escapekit.video.appearance import OUTLINE, OUTLINE_NOISES, Appearance, floor_of, working_step
from escapekit.video.background import Background
from escapekit.video.blobs import Box, Image, Labels, find_blobs, unbinned, whole
from escapekit.video.census import Arena

_NO_LINE = np.empty(0, complex)
_MARGIN_LENGTHS = 0.25
_CROPPED_MARGINS = 4
_WIDER = 6
# A blob needs these shares of the animal's contrast and mass.
_LEAST_PEAK = 0.35
_LEAST_MASS = 0.35
# A blob of this many times the animal's mass is mostly something else.
_MOST_MASS = 2.5
# The centre and axis are those of the contrast above this share, which leaves out shadows.
_CORE = 0.2
_SHADED = 0.25
_UNEVEN = 1.15
# The edge of a shadow moves a point by so many lengths.
_LEAST_EDGE_LENGTHS = 0.02
_MOST_EDGE_LENGTHS = 0.08
_IMPOSSIBLE = 1e6
_DOUBTFUL_COST = 0.9
_POOR = 10.0
_LONGEST_DOUBTFUL_STEP = 2.0
# Midlines that are nearer than this many lengths may have taken each other's faint parts.
_TOUCHING_LENGTHS = 0.07
# A missing animal is looked for in the whole arena for this many frames, and then ever less often.
_PATIENCE = 8


class _Blob(NamedTuple):
    """A blob, with the window in which it was found."""

    image: Image
    labels: Labels
    label: int
    window: Box
    box: Box
    centre: complex
    peak: complex
    contrast: float
    mass: float
    neighbours: int
    """How many other blobs the window has."""
    at_an_edge: bool
    """Whether that of a wide shadow passes by."""

    def cropped(self, margin: int) -> "_Blob":
        """In a window of at most this margin, so that its points cost no more in a large arena."""
        window = self.box.grown(margin, self.window)
        if window == self.window:
            return self
        part = window.slices_in(self.window)
        return self._replace(image=self.image[part].copy(), labels=self.labels[part].copy(), window=window)


class Trail:
    """One animal: where it is, and its points so far."""

    def __init__(self, look: Appearance, step: int, midlines: bool) -> None:
        self.look = look
        self.length = look.length / step
        self.mass = look.mass / step**2
        self.margin = int(_MARGIN_LENGTHS * self.length) + 5
        self.box = look.box.rescaled(1, step)
        self.centre = look.centre / step
        self.unseen = 1
        """The number of frames since it was last in sight."""
        self.touching = array("b")
        self._step = step
        self._midlines = midlines
        self._sections = look.sections / step
        self._velocity = 0j
        self._misfit = -1.0
        self._line = look.line / step if look.elongated else _NO_LINE
        self._count = len(pose.MIDLINE_POINTS if midlines else pose.AXIS_POINTS)
        self._in_even_light = np.zeros(self._count, complex)
        self._rested = False
        self._points = array("d")
        self._confidences = array("d")

    @property
    def is_due(self) -> bool:
        """Whether a wide search for it is worth the time in this frame."""
        return self.unseen < _PATIENCE or self.unseen % (_PATIENCE * min(1 + self.unseen // 64, 4)) == 0

    def cost(self, blob: _Blob) -> float:
        ratio = blob.mass / self.mass
        distance = abs(blob.centre - self.centre) / self.length
        if self.look.doubtful and distance > _LONGEST_DOUBTFUL_STEP:
            # Dirt that fades from view must not take an animal's place.
            return _IMPOSSIBLE
        if _LEAST_MASS < ratio < _MOST_MASS:
            # The moving tip of a probe may have the animal's mass, but is seldom as dark.
            unlike = 0 if distance < _MARGIN_LENGTHS else abs(math.log(blob.contrast / self.look.peak))
            return math.log1p(distance) + 1.5 * abs(math.log(ratio)) + unlike
        # A far heavier blob may be the animal with a probe, but only where the animal was.
        if ratio > 1 and self.box.overlaps(blob.box):
            return math.log1p(min(distance, 0.5)) + 1.5 * math.log(_MOST_MASS)
        return _IMPOSSIBLE

    def may_share(self, blob: _Blob, owner: "Trail", nowhere_else: bool) -> bool:
        """Whether the blob of another animal holds this one too."""
        if nowhere_else and self.unseen > len(self.touching):
            # It has not been seen yet, so it may be wherever there is the mass of two.
            return 0.6 < (blob.mass - owner.mass) / self.mass < 1.4
        if self.unseen or not blob.box.overlaps(self.box):
            return False
        lighter, heavier = sorted([self.mass, owner.mass])
        # A small animal adds too little to be noticed in the mass.
        return blob.mass > heavier + lighter / 4 or (lighter < 0.3 * heavier and blob.box.holds(self.centre))

    def is_all_in(self, blob: _Blob, bounds: Box) -> bool:
        """Whether a wider search would change nothing. A faint tail reaches a little beyond the blob."""
        ratio = blob.mass / self.mass
        if ratio > pose.CROWDED and not self.unseen and blob.box.holds(self.centre):
            return True
        return ratio > 0.55 and blob.window.surrounds(blob.box.grown(self.margin // 3, bounds))

    def lose(self) -> None:
        self.unseen += 1
        self._velocity = 0j
        self._record_nothing(touching=False)

    def touch(self, blob: _Blob) -> None:
        """It is taken to keep its course within the blob, which tells the animals apart when they part."""
        box = self.box = blob.box
        ahead = self.centre + self._velocity
        self.centre = complex(
            min(max(ahead.real, box.left), box.right - 1), min(max(ahead.imag, box.top), box.bottom - 1)
        )
        self.unseen = 0
        self._record_nothing(touching=True)

    def measure(self, blob: _Blob, image: Image, low: float, noise: float) -> None:
        """Record its points. The `image` is the blob's window without other animals, outlined at `low`."""
        corner = blob.window.corner
        ratio = blob.mass / self.mass
        box, centre = (blob.box, blob.centre) if ratio < _MOST_MASS else (self.box, self.centre)
        if self._midlines:
            floor = floor_of(self.look.peak, noise)
            width = self.look.width / self._step
            nodes, confidences, self._misfit = pose.fit_midline(
                image,
                blob.labels,
                blob.label,
                blob.peak - corner,
                ratio,
                self._line - corner,
                self._sections,
                self.length,
                width,
                floor,
                self._misfit,
            )
            nodes += corner
            self._line = nodes if confidences[3] > 0.5 else _NO_LINE
            points = nodes[:: pose.NODES_PER_POINT]
            confidences = confidences[:: pose.NODES_PER_POINT]
            confidences[-1] = min(confidences[-1], pose.most_for_the_tip(self._sections, floor))
            if len(self._line):
                along = Box.round(points)
                # With a probe, the blob's box and centre are not the animal's.
                box, centre = (
                    (along, complex(nodes[8])) if ratio > pose.CROWDED else (along.union(box), centre)
                )
        else:
            points, confidences = pose.fit_axis(
                image, blob.labels, blob.label, max(low, _CORE * self.look.peak), ratio, self.length
            )
            points += corner
        if self._midlines:
            confidences = confidences * self._trust_in_the_light(points, confidences[1] > 0.5, blob)
        if not self.unseen and not (self.touching and self.touching[-1]):
            self._velocity += 0.3 * (centre - self.centre - self._velocity)
        self.box = box
        self.centre = centre
        self.unseen = 0
        self._record(points, confidences, touching=False)

    def keep_clear_of(self, other: "Trail") -> None:
        """Withdraw this frame's points from where it touches the `other` to the tip of its tail."""
        if len(self._line) and len(other._line):
            near = np.abs(self._line[:, None] - other._line).min(axis=1) < _TOUCHING_LENGTHS * self.length
            if near.any():
                count = self._count - int(near.argmax()) // pose.NODES_PER_POINT
                self._confidences[-count:] = array("d", [0] * count)
                self.touching[-1] = 2 * count > self._count

    def points(self) -> tuple[Complexes, Floats]:
        """The points among the frame's own pixels and their confidences, shaped (frame, point)."""
        points = np.frombuffer(self._points, complex).reshape(-1, self._count)
        confidences = np.frombuffer(self._confidences).reshape(points.shape)
        return points * self._step + unbinned(0j, self._step), confidences

    def _trust_in_the_light(self, points: Complexes, is_sure: bool, blob: _Blob) -> Floats | float:
        """Low for the points of a resting animal that the edge of a shadow may have moved."""
        moved = np.abs(points - self._in_even_light) / self.length
        if not blob.at_an_edge:
            if is_sure:
                self._rested = bool(moved[:3].max() < _LEAST_EDGE_LENGTHS / 2)
                self._in_even_light = points
        elif self._rested and moved[:3].max() < _MOST_EDGE_LENGTHS:
            return np.where(moved > _LEAST_EDGE_LENGTHS, 0.3, 1)
        return 1.0

    def _record_nothing(self, touching: bool) -> None:
        self._line = _NO_LINE
        self._record(np.full(self._count, complex(np.nan, np.nan)), np.zeros(self._count), touching)

    def _record(self, points: Complexes, confidences: Floats, touching: bool) -> None:
        self._points.frombytes(points.tobytes())
        self._confidences.frombytes(confidences.tobytes())
        self.touching.append(touching)


class Follower:
    """Follows the animals of one arena. Give it each frame in turn."""

    def __init__(self, arena: Arena, midlines: bool, shaded: bool) -> None:
        self._shaded = shaded
        looks = {name: look for name, look in arena.animals.items() if look}
        self._step = working_step(min(look.length for look in looks.values()))
        self.trails = {name: Trail(look, self._step, midlines) for name, look in looks.items()}
        self._trails = list(self.trails.values())
        self._bounds = arena.box.rescaled(1, self._step)
        self._peak = min(look.peak for look in looks.values())
        self._midlines = midlines
        # A fish in a tight bend is about twice as wide as a straight one.
        self._widest = int((1 + midlines) * max(look.width for look in looks.values()) / self._step) + 5
        self._least_mass = _LEAST_MASS * min(trail.mass for trail in self._trails)
        self._images: dict[Box, tuple[Image, Image | None]] = {}
        """The `_contrast` of each window of this frame so far."""

    def see(self, frame: Frame, background: Background) -> None:
        """Add this frame's points to every trail."""
        low = max(OUTLINE * self._peak, OUTLINE_NOISES * background.noise)
        self._images.clear()
        found, owners = self._find(frame, background, low)
        heavy = {index for trail, index in owners.items() if found[index].mass > pose.CROWDED * trail.mass}
        if self._midlines and any(list(owners.values()).count(index) == 1 for index in heavy):
            # A shadow or a glass probe is fainter than an animal, and falls away from a tighter outline.
            found, owners = self._find(frame, background, 2 * low)
        taken = list(owners.values())
        for trail in self._trails:
            if trail not in owners:
                trail.lose()
            elif taken.count(owners[trail]) > 1:
                trail.touch(found[owners[trail]])
            else:
                wide = found[owners[trail]]
                blob = wide.cropped(_CROPPED_MARGINS * trail.margin)
                image = blob.image
                if blob.neighbours:
                    # If its own blob is not all of it, the others may be the rest, unless they have owners.
                    foreign = [found[index].label for index in taken if found[index].image is wide.image]
                    whole_animal = blob.mass > 0.8 * trail.mass
                    others = blob.labels > 0 if whole_animal else np.isin(blob.labels, foreign)
                    image = np.where(others & (blob.labels != blob.label), np.float32(0), image)
                trail.measure(blob, image, low, background.noise)
        # Tails are too faint to join two blobs.
        for count, trail in enumerate(self._trails[:-1], 1):
            reach = trail.box.grown(trail.margin // 2, self._bounds)
            for other in self._trails[count:]:
                if reach.overlaps(other.box):
                    trail.keep_clear_of(other)
                    other.keep_clear_of(trail)

    def _find(self, frame: Frame, background: Background, low: float) -> tuple[list[_Blob], dict[Trail, int]]:
        """The blobs in windows that are just large enough, and each animal's among them."""
        blobs: dict[Box, list[_Blob]] = {}
        near = {trail: trail.box.grown(trail.margin, self._bounds) for trail in self._trails}
        missing: list[Trail] = []
        for searched_all in (False, False, True):
            near |= {trail: trail.box.grown(_WIDER * trail.margin, self._bounds) for trail in missing}
            windows = [self._bounds] if searched_all else _merged(list(near.values()))
            for window in windows:
                if window not in blobs:
                    blobs[window] = self._search(frame, background, low, window, searched_all)
            found = [blob for window in windows for blob in blobs[window]]
            owners = self._assign(found, searched_all)
            missing = [
                trail
                for trail in self._trails
                if trail.is_due
                and not (trail in owners and trail.is_all_in(found[owners[trail]], self._bounds))
            ]
            if not missing:
                break
        return found, owners

    def _search(
        self, frame: Frame, background: Background, low: float, window: Box, is_all: bool
    ) -> list[_Blob]:
        """The blobs in a window, which may be all of the arena."""
        if window not in self._images:
            self._images[window] = self._contrast(frame, background, low, window, is_all)
        image, light = self._images[window]
        labels, table = find_blobs(image, low, _LEAST_PEAK * self._peak, window.left, window.top)
        found = []
        for label, (mass, _, contrast, peak_x, peak_y, x, y, *edges) in enumerate(table.tolist(), 1):
            if mass > self._least_mass:
                box = Box(*map(int, edges))
                at_an_edge = light is not None and _is_uneven(light[box.grown(3, window).slices_in(window)])
                places = complex(x, y), complex(peak_x, peak_y)
                found.append(
                    _Blob(
                        image, labels, label, window, box, *places, contrast, mass, len(table) - 1, at_an_edge
                    )
                )
        return found

    def _contrast(
        self, frame: Frame, background: Background, low: float, window: Box, is_all: bool
    ) -> tuple[Image, Image | None]:
        """That of a window, and its light if a shadow makes that uneven."""
        everything = is_all and window == whole(frame, self._step)
        image = background.contrast(frame, self._step, None if everything else window)
        if self._shaded or (not is_all and _is_shaded(image, low)):
            unshaded, light = background.unshaded_contrast(frame, self._step, window, self._widest)
            if _is_uneven(light):
                return unshaded, light
        return image, None

    def _assign(self, found: list[_Blob], searched_all: bool) -> dict[Trail, int]:
        """The index of each animal's blob, if it has one."""
        costs = [
            [
                trail.cost(blob) if searched_all or blob.window.overlaps(trail.box) else _IMPOSSIBLE
                for blob in found
            ]
            for trail in self._trails
        ]
        # No animal gives up a good blob so that two can have poor ones, as a far one is.
        rows, columns = linear_sum_assignment(
            [[cost if cost < _DOUBTFUL_COST else _POOR + min(cost, _POOR) for cost in row] for row in costs]
        )
        owners = {}
        sure = set()
        for row, column in zip(rows.tolist(), columns.tolist(), strict=True):
            if costs[row][column] < _IMPOSSIBLE:
                owners[self._trails[row]] = column
            if costs[row][column] < _DOUBTFUL_COST:
                sure.add(self._trails[row])
        # An animal without a good blob of its own has more likely run into another than leapt to a poor one.
        for trail in (trail for trail in self._trails if trail not in sure):
            shared = (
                index
                for owner, index in owners.items()
                if owner is not trail
                and trail.may_share(found[index], owner, searched_all and trail not in owners)
            )
            if (index := next(shared, None)) is not None:
                owners[trail] = index
        return owners


def _is_shaded(image: Image, low: float) -> bool:
    sparse = image[::4, ::4]
    return bool(np.count_nonzero(sparse > low / 2) > _SHADED * sparse.size)


def _is_uneven(light: Image) -> bool:
    return bool(light.size and light.max() > _UNEVEN * light.min())


def _merged(windows: list[Box]) -> list[Box]:
    """With windows that overlap joined, so that no blob is found twice."""
    apart: list[Box] = []
    while windows:
        window = windows.pop()
        touching = next((other for other in apart if other.overlaps(window)), None)
        if touching:
            apart.remove(touching)
            windows.append(window.union(touching))
        elif window.right > window.left and window.bottom > window.top:
            apart.append(window)
    return apart
