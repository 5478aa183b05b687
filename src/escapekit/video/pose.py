"""An animal's points in one frame, each with a confidence from 0 to 1.

A midline's confidence is the product of three things: how well the whole profile fits; how much of the
animal's blob the midline accounts for; and, for each point, how much of the body shows there. A point that is
only extrapolated falls below 0.6, the usual threshold, and one outside the frame has 0.
"""

import math

import numpy as np

from escapekit.core.arrays import Complexes, Floats
from escapekit.core.compiled import compiled_fast
from escapekit.video import blobs
from escapekit.video.blobs import Image, Labels
from escapekit.video.midline import (
    MASS,
    NODES,
    SEGMENTS,
    SPREAD,
    misfit_of,
    refine,
    share_beside,
    slide,
    walk,
)

NODES_PER_POINT = 3
MIDLINE_POINTS = (
    "snout",
    *(f"midline{number}" for number in range(1, SEGMENTS // NODES_PER_POINT)),
    "tail_tip",
)
# These names say that only its travel showed an animal's front, so that saved tracks keep that doubt.
AXIS_POINTS = ("leading_end", "centre", "trailing_end")
UNTAPERED_POINTS = (AXIS_POINTS[0], *MIDLINE_POINTS[1:-1], AXIS_POINTS[-1])
CROWDED = 1.3
"""A blob of this many times the animal's mass holds something else too."""

# Below the first misfit no other midline is tried. At the second, the confidence is 0.6.
_GOOD_MISFIT = 0.02
_DOUBTFUL_MISFIT = 0.13
# The misfit that is added for a snout that has leapt to the far end since the frame before.
_LEAP = 0.03
_UNCOVERED = 5.0
# Something touches an animal whose blob is heavier by this share, and has this share beside its body.
_SLIGHT_EXCESS = 0.1
_BESIDE = 0.02
# No body bends by more than this angle from one node to the next.
_SHARPEST = 0.85
_THIN_TAIL = 19
# A section near the tip of a tail is clearly seen if its mass is this many times the floor.
_CLEAR_TIP_FLOORS = 45
_SUREST_TIP = 0.85
# A body is at rest if it moves by less than this in a frame, and its misfit has grown by less than this.
_AT_REST_LENGTHS = 0.005
_AT_REST_MISFIT = 0.003
_JUMP_LENGTHS = 0.04
# An axis is doubtful for a blob whose length is under about 1.2 widths.
_DOUBTFUL_ANISOTROPY = 0.17


@compiled_fast
def _leap(line: Complexes, previous: Complexes, length: float) -> float:
    """How much nearer the line would lie to the previous one if it were reversed, from 0 to 1."""
    forwards = 0.0
    backwards = 0.0
    for node in range(len(previous)):
        forwards += abs(line[node] - previous[node])
        backwards += abs(line[SEGMENTS - node] - previous[node])
    return max(0.0, min(1.0, (forwards - backwards) / (0.25 * length * NODES)))


@compiled_fast
def _kinks(line: Complexes) -> Floats:
    """A misfit at each node at which the line doubles back on itself."""
    misfits = np.zeros(NODES)
    for node in range(1, SEGMENTS):
        turn = (line[node + 1] - line[node]) * (line[node] - line[node - 1]).conjugate()
        misfits[node] = 0.3 * max(0.0, math.cos(_SHARPEST) - turn.real / (abs(turn) + 1e-12))
    return misfits


@compiled_fast
def _stays(line: Complexes, previous: Complexes, length: float) -> bool:
    """Whether all but the thin tail is where it was."""
    return bool(np.abs(line - previous)[:_THIN_TAIL].max() < _AT_REST_LENGTHS * length)


@compiled_fast
def _jumps(line: Complexes, previous: Complexes, length: float) -> bool:
    """Whether any node is far from where it was."""
    return len(previous) > 0 and np.abs(line - previous).max() > _JUMP_LENGTHS * length


@compiled_fast
def fit_midline(
    image: Image,
    labels: Labels,
    label: int,
    seed: complex,
    mass: float,
    previous: Complexes,
    expected: Floats,
    length: float,
    width: float,
    floor: float,
    searched: float,
) -> tuple[Complexes, Floats, float]:
    """The nodes of the midline, the confidence of each, and the misfit at the latest search.

    Args:
        image: The contrast.
        labels: Each pixel's blob.
        label: The animal's blob.
        seed: A point of that blob.
        mass: That blob's mass over the animal's usual one. Above 1, something touches the animal.
        previous: The nodes in the frame before, or none.
        expected: The animal's usual table of cross-sections.
        length: Its length.
        width: Its width.
        floor: The contrast that is taken for noise.
        searched: The misfit at the search before.
    """
    spacing = length / SEGMENTS
    profile = expected[MASS]
    excess = max(mass - 1, 0.0)
    crowded = mass > CROWDED
    # Wide sections catch a blurred tail, and narrow ones keep a neighbour out.
    radius = 0.0 if crowded else 0.06 * length + 1.5
    radii = np.empty(NODES)
    for node in range(NODES):
        radii[node] = 3 * expected[SPREAD, node] + 0.06 * length + 1.5
    # Mass alone does not show a touch, because an animal's own varies as it bends and pitches.
    touched = excess > _SLIGHT_EXCESS
    if touched and len(previous) and not crowded:
        reach = radii.copy()
        # What lies just beyond the last node is more of its own tail.
        reach[SEGMENTS] += 0.3 * length
        touched = share_beside(labels, label, previous, reach, 2) > _BESIDE
    best = np.zeros(NODES, np.complex128)
    found = np.zeros((2, NODES))
    least = np.inf
    misfit = np.inf
    for attempt in range(4):
        if least < _GOOD_MISFIT and not touched and (attempt > 1 or not _jumps(best, previous, length)):
            break
        if attempt == 1 and not len(previous):
            continue
        if attempt == 1:
            line = previous
        else:
            start = seed if attempt == 0 else (previous if len(previous) else best)[4 if attempt == 2 else 9]
            path, masses = walk(image, start, spacing, width, floor)
            line, forwards = slide(path, masses, profile, 1)
            other, backwards = slide(path, masses, profile, -1)
            if backwards + _LEAP * _leap(other, previous, length) < forwards + _LEAP * _leap(
                line, previous, length
            ):
                line = other
        line, sections = refine(image, line, expected, spacing, radius, floor, touched and attempt == 1)
        kinks = _kinks(line)
        own = misfit_of(sections, profile) + kinks[:_THIN_TAIL].sum()
        if touched and attempt == 1 and _stays(line[:7], previous[:7], 4 * length):
            # What touches it adds to its sections. Only what is missing shows that it has left.
            own = misfit_of(np.minimum(sections, expected), profile) + kinks[:_THIN_TAIL].sum()
        # A line that has strayed leaves a part of the blob uncovered. With a probe, so does the right one.
        own += _UNCOVERED * max(0.0, share_beside(labels, label, line, radii, 2) - 1.5 * excess) ** 2
        # Where nothing has changed, another line would only seem to move.
        unchanged = attempt == 1 and own < searched + _AT_REST_MISFIT and _stays(line, previous, length)
        if unchanged and _jumps(best, previous, length):
            return line, _confidences(sections[MASS], profile, own, mass, kinks), searched
        # Beside a probe many lines fit about as well, and to jump between them would look like movement.
        cost = own + kinks[_THIN_TAIL:].sum()
        cost += _LEAP * (_leap(line, previous, length) - (touched and attempt == 1))
        if cost < least:
            best, found, least, misfit = line, sections, cost, own
    return best, _confidences(found[MASS], profile, misfit, mass, _kinks(best)), misfit


@compiled_fast
def _confidences(masses: Floats, profile: Floats, misfit: float, mass: float, kinks: Floats) -> Floats:
    on_line = 0.0
    usual = 0.0
    for node in range(NODES):
        on_line += masses[node]
        usual += profile[node]
    missed = max(0.0, min(mass, 1.0) - on_line / usual)
    overall = 0.6 ** ((misfit / _DOUBTFUL_MISFIT) ** 2 + (missed / 0.35) ** 2)
    confidences = np.empty(NODES)
    supported = 1.0
    for node in range(NODES):
        shown = 0.0
        wanted = 1e-9
        for near in range(max(node - 2, 0), min(node + 2, NODES)):
            shown += masses[near]
            wanted += profile[near]
        # Too much mass is something else's. Beyond a doubtful stretch, the line may have left the tail.
        local = min(
            1.0, 0.3 + 1.5 * shown / wanted, 1.5 * (wanted + 0.25 * usual / NODES) / (shown + 1e-9) + 0.1
        )
        supported = min(local, supported if node > SEGMENTS // 2 else 1.0)
        confidences[node] = overall * supported
        if node >= _THIN_TAIL:
            supported *= 0.6 ** ((kinks[node] / _DOUBTFUL_MISFIT) ** 2)
    return confidences


def most_for_the_tip(expected: Floats, floor: float) -> float:
    """The most confidence in the tip of a tail. It may be longer than it looks, above all if it is faint."""
    return min(_SUREST_TIP, float(0.6 + 0.4 * expected[MASS, -3] / (_CLEAR_TIP_FLOORS * floor)))


def fit_axis(
    image: Image, labels: Labels, label: int, low: float, mass: float, length: float
) -> tuple[Complexes, Floats]:
    """The `AXIS_POINTS` of a blob, either way round, and their confidences. `mass` is as for a midline."""
    centre, squared, spread = blobs.moments(image, labels, label, low, 1.5 * low)
    half = length / 2 * (squared / abs(squared)) ** 0.5 if squared else 0j
    # The centre of a blob that is half hidden, or joined to something as large, is not the animal's.
    whole = 0.6 ** ((math.log(mass) / math.log(1.8)) ** 4)
    ends = whole * (1 - 0.4 ** ((abs(squared) / (spread + 1e-9) / _DOUBTFUL_ANISOTROPY) ** 2))
    return np.array([centre + half, centre, centre - half]), np.array([ends, whole, ends])
