"""Shelters and walls, as circles or polygons in the horizontal plane. Positions are x + iy."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from escapekit.core.arrays import Bools, Complexes, Floats
from escapekit.core.errors import InputError
from escapekit.escapes.animal import Animal
from escapekit.tracks import series

_SHELTER = re.compile(r"shelter|refuge|nest|burrow|cover", re.IGNORECASE)
_WALL = re.compile(r"wall|arena|tank", re.IGNORECASE)
_SHAPES = re.compile(r"^\s*(circle|polygon|rectangle)\W*?(?=[-\d.])", re.IGNORECASE)
_MOST_CORNERS = 1000
_STEPS_TO_ENTER = 3


@dataclass(frozen=True, eq=False)
class Zone:
    """A polygon, or with a radius the circle around its one corner."""

    corners: Complexes
    radius: float
    is_shelter: bool
    """Otherwise its outline is a wall."""

    def converted(self, factors: Floats) -> "Zone":
        """The zone in the coordinates of the tracks, from the `factors` of the file's x and y."""
        corners = self.corners.real * factors[0] + 1j * self.corners.imag * factors[1]
        return replace(self, corners=corners, radius=self.radius * abs(factors[0]))

    @property
    def middle(self) -> complex:
        """The centre of its area."""
        if self.radius:
            return complex(self.corners[0])
        following = np.roll(self.corners, -1)
        areas = (self.corners.conj() * following).imag
        return complex((self.corners + following) @ areas / (3 * areas.sum()))

    def distance(self, points: Complexes) -> Floats:
        """The distance of each point from the outline, negative inside it."""
        if self.radius:
            return np.asarray(np.abs(points - self.corners[0]) - self.radius)
        nearest = np.full(len(points), np.inf)
        inside = np.zeros(len(points), dtype=bool)
        for start, end in zip(self.corners, np.roll(self.corners, -1), strict=True):
            offset = points - start
            side = end - start
            along = np.clip((offset * side.conjugate()).real / abs(side) ** 2, 0, 1)
            nearest = np.minimum(nearest, np.abs(offset - along * side))
            # A point is inside if a ray from it towards +x crosses an odd number of sides.
            level = (start.imag > points.imag) != (end.imag > points.imag)
            inside ^= level & ((offset * side.conjugate()).imag * side.imag > 0)
        return np.where(inside, -nearest, nearest)


def zone_of(name: str, shape: str | Sequence[Any], where: str) -> Zone:
    """A zone from its name and numbers: x, y and radius; two opposite corners; or three or more corners."""
    if bool(_SHELTER.search(name)) == bool(_WALL.search(name)):
        raise InputError(
            f"{where}: '{name}' is no kind of zone. Name it 'shelter' or 'wall', as in 'shelter2'."
        )
    word = ""
    try:
        if isinstance(shape, str):
            word = match[1].lower() if (match := _SHAPES.match(shape)) else ""
            shape = re.split(r"[\s,;()\[\]]+", _SHAPES.sub("", shape.replace("−", "-")))
            shape = [number for number in shape if number]
        numbers = np.asarray(shape, dtype=float).ravel()
    except (ValueError, TypeError):
        numbers = np.empty(0)
    kind = {3: "circle", 4: "rectangle"}.get(len(numbers), "polygon")
    complete = kind != "polygon" or (len(numbers) % 2 == 0 and 6 <= len(numbers) <= 2 * _MOST_CORNERS)
    if not (complete and word in ("", kind) and (np.abs(numbers) < 1e12).all()):
        raise InputError(
            f"{where}: the zone '{name}' needs X,Y,RADIUS for a circle, two opposite corners X,Y,X,Y for a "
            f"rectangle, or 3 to {_MOST_CORNERS:,} corners for a polygon, with points as decimal marks."
        )
    corners = numbers[:-1:2] + 1j * numbers[1::2]
    if kind == "rectangle":
        corners = numbers[[0, 2, 2, 0]] + 1j * numbers[[1, 1, 3, 3]]
    if kind != "circle":
        corners = corners[corners != np.roll(corners, 1)]
    area = numbers[2] if kind == "circle" else abs((corners.conj() * np.roll(corners, -1)).imag.sum())
    if not area > 0:
        raise InputError(f"{where}: the zone '{name}' has no area. Check its radius, or its corners' order.")
    return Zone(corners, numbers[2] if kind == "circle" else 0.0, bool(_SHELTER.search(name)))


def sheltered(animal: Animal, shelters: Sequence[Zone]) -> Bools:
    """When the animal is in a shelter: seen inside, or unseen since it vanished at the entrance."""
    centre = animal.centre[:, 0] + 1j * animal.centre[:, 1]
    distance = np.min([shelter.distance(centre) for shelter in shelters], axis=0)
    inside: Bools = distance <= 0
    for start, stop in series.stretches(np.isnan(centre)).tolist():
        last = start - 1 if start else stop
        if last < len(centre):
            # Trackers lose an animal as its front goes under cover, and a fast one is still a few steps off.
            approach = distance[max(last - 1, 0)] - distance[last]
            margin = np.fmax.reduce([animal.length / 2, _STEPS_TO_ENTER * approach, 10 * animal.worst_noise])
            inside[start:stop] = distance[last] <= margin
    return inside


def nearest(zones: Sequence[Zone], position: Floats) -> tuple[Zone, float]:
    """The zone whose outline is nearest to a position, and the distance to that outline."""
    point = np.array([complex(*position[:2])])
    distances = [abs(float(zone.distance(point)[0])) for zone in zones]
    index = int(np.argmin(distances))
    return zones[index], distances[index]
