"""The midline of an elongated animal, from an image of its contrast. Points are x + iy.

The body is read in cross-sections. Each has a mass, which is the sum of its contrast, and a centre. An
animal's profile, the mass along its length, stays the same however it bends, and motion blur hardly changes
it. So a midline is found in three steps:

1. Walk both ways from any point of the body, from the centre of one cross-section to the next.
2. Slide the animal's profile along that path, both ways round, to where it fits best. This finds the snout
   even if the tail touches it, and keeps the length the same however much of a faint tail shows. With m the
   masses on the path and p the profile, the misfit is Σ (√m − √p)² / Σ p.
3. Move the nodes to the centres of their cross-sections, by least squares with a penalty on bending.

No step needs the frame before, so a slow camera or a lost frame does no harm.
"""

import math

import numpy as np

from escapekit.core.arrays import Complexes, Floats
from escapekit.core.compiled import compiled_fast
from escapekit.video.blobs import Image, Labels, between_pixels

SEGMENTS = 27
NODES = SEGMENTS + 1
# The rows of a table of cross-sections. The spread is the standard deviation across the body.
MASS, SPREAD = range(2)

# The head of a fish is stiff, over about this many nodes.
_STIFF_NODES = 7
_STIFFNESS = 15.0
_BENDING = 0.03
_UNEVEN_BENDING = 0.6
# The snout is where the mass has fallen to this share of the head's.
_SNOUT_LEVEL = 0.3
_HEAD_NODES = 4
_MOST_TURN = 0.7


@compiled_fast
def _unit(vector: complex) -> complex:
    return vector * (1 / math.sqrt(vector.real**2 + vector.imag**2 + 1e-18))


@compiled_fast
def _section(
    image: Image, point: complex, along: complex, radius: float, floor: float, cap: float
) -> tuple[float, float, float]:
    """The mass, the centre's offset to the side `1j * along`, and the spread, of contrast above `floor`.

    The centre is that of the contrast up to `cap`, so that a black speck cannot outweigh a faint tail.
    """
    # A shadow or a band of the rim lies under the whole section, while the body ends within it.
    floor = max(
        floor,
        min(
            between_pixels(image, point + 1j * along * radius),
            between_pixels(image, point - 1j * along * radius),
        ),
    )
    mass = 0.0
    capped = 0.0
    first = 0.0
    second = 0.0
    for index in range(-int(radius), int(radius) + 1):
        value = max(between_pixels(image, point + 1j * along * index) - floor, 0.0)
        # Soft ends, so that a neighbour enters the section gradually.
        window = min(1.0, 3 * (1 - abs(index) / radius))
        mass += window * value
        value = window * min(value, cap)
        capped += value
        first += value * index
        second += value * index * index
    if mass <= 0:
        return 0.0, 0.0, 0.0
    offset = first / capped
    return mass, offset, math.sqrt(max(second / capped - offset**2, 0.0))


@compiled_fast
def _start(image: Image, point: complex, width: float) -> tuple[complex, complex]:
    """The middle of the body near a point, and the direction in which most of the body lies from there."""
    reach = int(width) + 1
    for _ in range(3):
        total = 1e-9
        shift = 0j
        for row in range(-reach, reach + 1, 1 + reach // 8):
            for column in range(-reach, reach + 1, 1 + reach // 8):
                weight = max(0.0, 1 - (row**2 + column**2) / reach**2) * between_pixels(
                    image, point + complex(column, row)
                )
                total += weight
                shift += weight * complex(column, row)
        point += shift * (1 / total)
    most = -1.0
    best = 1 + 0j
    ray = 1 + 0j
    for _ in range(32):
        ray *= complex(math.cos(math.pi / 16), math.sin(math.pi / 16))
        total = 0.0
        for index in range(2, 9):
            on_ray = point + ray * (0.2 * width * index)
            total += between_pixels(image, on_ray + 0.2j * width * ray) + between_pixels(
                image, on_ray - 0.2j * width * ray
            )
            total += between_pixels(image, on_ray)
        if total > most:
            most = total
            best = ray
    return point, best


@compiled_fast
def walk(image: Image, seed: complex, spacing: float, width: float, floor: float) -> tuple[Complexes, Floats]:
    """The path through the body near `seed`, `SEGMENTS` steps to each side, and the mass at each node."""
    path = np.empty(2 * SEGMENTS + 1, np.complex128)
    masses = np.empty(2 * SEGMENTS + 1)
    middle, ahead = _start(image, seed, width)
    widest = 0.9 * width + 1.5
    narrowest = min(1.6 * spacing + 1.5, widest)
    masses[SEGMENTS], offset, _ = _section(image, middle, ahead, widest, floor, np.inf)
    path[SEGMENTS] = middle + 1j * ahead * offset
    for side in (1, -1):
        point = path[SEGMENTS]
        along = ahead if side > 0 else _unit(path[SEGMENTS] - path[SEGMENTS + 2])
        radius = widest
        turn = 0.0
        for step in range(1, SEGMENTS + 1):
            # A bend tends to go on.
            along = _unit(along * complex(1, 0.6 * turn))
            ahead_of = point + spacing * along
            cap = 1.5 * between_pixels(image, point) + 3 * floor
            mass, offset, spread = _section(image, ahead_of, along, radius, floor, cap)
            if abs(offset) > 0.15 * radius:
                mass, further, spread = _section(
                    image, ahead_of + 1j * along * offset, along, radius, floor, cap
                )
                offset += further
            correction = max(-_MOST_TURN, min(_MOST_TURN, offset / spacing * mass / (mass + floor)))
            point += spacing * _unit(along * complex(1, correction))
            # Where the body is wide, a shift of its centre says little about its direction.
            correction *= min(0.9, 0.3 + 0.4 * spacing / (spread + 0.1))
            along = _unit(along * complex(1, correction))
            turn = 0.6 * turn + 0.6 * correction
            radius = max(narrowest, min(widest, radius + 0.5, 0.5 * radius + 0.5 * (3 * spread + 1.5)))
            path[SEGMENTS + side * step] = point
            masses[SEGMENTS + side * step] = mass
    return path, masses


@compiled_fast
def slide(path: Complexes, masses: Floats, profile: Floats, side: int) -> tuple[Complexes, float]:
    """The stretch of a path, read in the direction `side`, that fits the profile best, and its misfit."""
    roots = np.empty(len(masses))
    for index in range(len(masses)):
        roots[index] = math.sqrt(masses[SEGMENTS + side * (index - SEGMENTS)])
    least = np.inf
    best = 0
    for start in range(SEGMENTS + 1):
        # There should be nothing ahead of the snout, but the tail or a probe may be there.
        misfit = 0.5 * min(roots[max(start - 2, 0)] ** 2, profile[2])
        for node in range(NODES):
            misfit += (roots[start + node] - math.sqrt(profile[node])) ** 2
        if misfit < least:
            least = misfit
            best = start
    line = np.empty(NODES, np.complex128)
    total = 0.0
    for node in range(NODES):
        line[node] = path[SEGMENTS + side * (best + node - SEGMENTS)]
        total += profile[node]
    return line, least / total


@compiled_fast
def respaced(line: Complexes, start: float, spacing: float) -> Complexes:
    """Evenly spaced nodes from `start` along the line, which is continued straight beyond its ends."""
    nodes = np.empty(NODES, np.complex128)
    segment = 0
    passed = 0.0
    for node in range(NODES):
        wanted = start + node * spacing
        while segment < len(line) - 2 and passed + abs(line[segment + 1] - line[segment]) < wanted:
            passed += abs(line[segment + 1] - line[segment])
            segment += 1
        nodes[node] = line[segment] + _unit(line[segment + 1] - line[segment]) * (wanted - passed)
    return nodes


def _penalty() -> Floats:
    """The matrix of the penalty on second and third differences of the nodes."""
    second = np.diff(np.eye(NODES), 2, axis=0)
    third = np.diff(np.eye(NODES), 3, axis=0)
    stiffness = _BENDING + _STIFFNESS * np.clip(1 - np.arange(len(second)) / _STIFF_NODES, 0, 1) ** 2
    return np.asarray(second.T @ (stiffness[:, None] * second) + _UNEVEN_BENDING * third.T @ third)


_PENALTY = _penalty()


@compiled_fast
def _smoothed(targets: Complexes, weights: Floats) -> Complexes:
    """The nodes z that minimise Σ weight × |z − target|² plus the penalty, by elimination within the band."""
    matrix = _PENALTY.copy()
    nodes = np.empty(NODES, np.complex128)
    for row in range(NODES):
        matrix[row, row] += weights[row]
        nodes[row] = weights[row] * targets[row]
    for row in range(NODES):
        for below in range(row + 1, min(row + 4, NODES)):
            factor = matrix[below, row] / matrix[row, row]
            nodes[below] -= factor * nodes[row]
            for column in range(row, min(row + 4, NODES)):
                matrix[below, column] -= factor * matrix[row, column]
    for row in range(NODES - 1, -1, -1):
        for column in range(row + 1, min(row + 4, NODES)):
            nodes[row] -= matrix[row, column] * nodes[column]
        nodes[row] *= 1 / matrix[row, row]
    return nodes


@compiled_fast
def _snout(image: Image, line: Complexes, spacing: float, radius: float, floor: float) -> float:
    """How far along the line the body begins: where its mass falls off, or stops falling at a probe."""
    along = _unit(line[3] - line[0])
    head = 0.0
    for node in range(1, _HEAD_NODES):
        head = max(head, _section(image, line[node], along, radius, floor, np.inf)[0])
    level = _SNOUT_LEVEL * head
    step = spacing / 2
    previous = head
    for index in range(3, -5, -1):
        mass = _section(image, line[0] + along * (index * step), along, radius, floor, np.inf)[0]
        if mass < level:
            return (index + (level - mass) / max(previous - mass, 1e-9)) * step
        if mass > 0.9 * previous and previous < 0.6 * head and index < 1:
            return (index + 1) * step
        previous = mass
    return 0.0


@compiled_fast
def _slip(masses: Floats, profile: Floats) -> float:
    """By how many nodes the profile lies behind the masses: one step of least squares, with a free scale."""
    product = square = 1e-9
    for node in range(2, NODES):
        product += min(masses[node], 1.3 * profile[node]) * profile[node]
        square += profile[node] ** 2
    scale = product / square
    product = square = 1e-9
    for node in range(2, NODES - 2):
        if masses[node] < 1.3 * scale * profile[node]:
            derivative = scale * (profile[node + 1] - profile[node - 1]) / 2
            product += (scale * profile[node] - masses[node]) * derivative
            square += derivative**2
    return max(-0.7, min(0.7, 0.7 * product / square))


@compiled_fast
def refine(
    image: Image,
    line: Complexes,
    expected: Floats,
    spacing: float,
    least_radius: float,
    floor: float,
    touched: bool,
) -> tuple[Complexes, Floats]:
    """The line moved to the middle of the body and to its snout, and its table of cross-sections.

    `expected` is the animal's usual table. A section counts less if its mass is faint, or is too large
    because something else lies in it. The snout of an animal that is `touched` may be hidden, so its trunk
    places it.
    """
    sections = np.empty((2, NODES))
    targets = np.empty(NODES, np.complex128)
    weights = np.empty(NODES)
    head_radius = 2.6 * max(expected[SPREAD, 1], expected[SPREAD, 2], expected[SPREAD, 3]) + 1.5
    for _ in range(3):
        for node in range(NODES):
            along = _unit(line[min(node + 1, SEGMENTS)] - line[max(node - 1, 0)])
            cap = expected[MASS, node] / max(expected[SPREAD, node], 0.5) + 3 * floor
            radius = max(3 * expected[SPREAD, node] + 1.5, least_radius)
            mass, offset, spread = _section(image, line[node], along, radius, floor, cap)
            sections[MASS, node] = mass
            sections[SPREAD, node] = spread
            targets[node] = line[node] + 1j * along * offset
            excess = max(1.0, mass / (1.4 * expected[MASS, node] + 4 * floor))
            # A section through the snout meets one eye before the other, and so exaggerates any tilt.
            inner = min(1.0, (node + 0.3) / 2.5) ** 2
            weights[node] = inner * mass / (mass + 6 * floor) / excess**4 + 1e-3
        line = _smoothed(targets, weights)
        start = (
            _slip(sections[MASS], expected[MASS]) * spacing
            if touched
            else _snout(image, line, spacing, head_radius, floor)
        )
        line = respaced(line, start, spacing)
    return line, sections


@compiled_fast
def misfit_of(sections: Floats, profile: Floats) -> float:
    """Σ (√m − √p)² / Σ p: 0 for the animal's usual profile, and 1 for an empty image."""
    misfit = 0.0
    total = 0.0
    for node in range(NODES):
        misfit += (math.sqrt(sections[MASS, node]) - math.sqrt(profile[node])) ** 2
        total += profile[node]
    return misfit / total


@compiled_fast
def share_beside(labels: Labels, label: int, line: Complexes, radii: Floats, step: int) -> float:
    """The share of a blob's area that is not within these radii of the nodes, from every `step`-th pixel."""
    area = 1e-9
    outside = 0
    for row in range(0, labels.shape[0], step):
        for column in range(0, labels.shape[1], step):
            if labels[row, column] == label:
                area += 1
                outside += 1
                for node in range(NODES):
                    apart = line[node] - complex(column, row)
                    if apart.real**2 + apart.imag**2 < radii[node] ** 2:
                        outside -= 1
                        break
    return outside / area
