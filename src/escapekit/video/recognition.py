"""Finding a fish of a known look in a patch of the background, where it may touch other things."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from escapekit.core.arrays import Complexes, Floats
from escapekit.video import midline
from escapekit.video.appearance import Appearance, floor_of
from escapekit.video.background import Patch
from escapekit.video.blobs import Box, unbinned
from escapekit.video.portraits import best_match
from escapekit.video.pose import fit_midline

# The confidence that the nodes before the thin tail need, for an animal that was seen in that very place.
_AS_BEFORE = 0.75
_FAINT_LIKENESS = 0.7
_LEAST_LIKENESS = 0.85
_LEAST_GAIN = 0.6
_MOST_GAIN = 1.6
# The nodes at the root of the tail, and the share of their usual mass from which the tail counts as seen.
_TAIL = slice(12, 19)
_LEAST_TAIL = 0.3
# On a real plate, larvae score from 0.96. Its corners reach 0.92, and 0.96 if the snout does not count.
_SURE_LIKENESS = 0.935
_SURE_WITHOUT_SNOUT = 0.975
_NEAR_MISS = 0.75
_MOST_NEAR_MISSES = 12


def as_before(patch: Patch, earlier: Appearance) -> Appearance | None:
    """The animal that was seen at this place in another sample, if it is there."""
    line, confidences, _ = fit_midline(
        patch.contrast,
        np.zeros((0, 0), np.int32),
        1,
        earlier.darkest / patch.step - patch.box.corner,
        2.0,
        earlier.line / patch.step - patch.box.corner,
        earlier.sections / patch.step,
        earlier.length / patch.step,
        earlier.width / patch.step,
        floor_of(earlier.peak, patch.roughness),
        -1.0,
    )
    return _placed(earlier, line, patch) if confidences[:18].min() > _AS_BEFORE else None


class Likeness(NamedTuple):
    """How like the model the thing at a point is, and its look if it may be such a fish."""

    score: float
    look: Appearance | None = None


def like_another(patch: Patch, point: complex, model: Appearance) -> Likeness:
    """The resting fish at a point, if its front is like the `model`'s. It is doubtful if no tail shows."""
    spot = point / patch.step - patch.box.corner
    match = best_match(patch.contrast, spot, model.portrait, model.width / patch.step, with_snout=True)
    score = match.likeness
    sure = score > _SURE_LIKENESS
    if _FAINT_LIKENESS < score < _LEAST_LIKENESS:
        behind_the_snout = best_match(
            patch.contrast, spot, model.portrait, model.width / patch.step, with_snout=False
        )
        match = behind_the_snout if behind_the_snout.likeness > _SURE_LIKENESS else match
        sure = match.likeness > _SURE_WITHOUT_SNOUT
    if match.likeness < _LEAST_LIKENESS or not _LEAST_GAIN < match.gain < _MOST_GAIN:
        return Likeness(score)
    scale = abs(match.backwards) * patch.step / model.width
    look = replace(
        model,
        peak=match.gain * model.peak,
        mass=match.gain * scale**2 * model.mass,
        length=scale * model.length,
        width=scale * model.width,
        sections=scale * model.sections * np.array([[match.gain], [1]]),
    )
    straight = match.snout + match.backwards * np.linspace(0, look.length / look.width, midline.NODES)
    line, masses = _centred(straight, look, patch)
    has_tail = np.median(masses[_TAIL] / look.sections[midline.MASS, _TAIL]) > _LEAST_TAIL
    if not has_tail and match.likeness < _SURE_LIKENESS:
        return Likeness(score)
    look = replace(look, doubtful=not (sure and has_tail and match.gain > 0.7))
    return Likeness(score, _placed(look, line if has_tail else straight, patch))


def is_cluttered(scores: Sequence[float]) -> bool:
    """Whether so many places are a little like a fish that some are sure to be very like one, by chance."""
    return sum(_NEAR_MISS < score < _SURE_LIKENESS for score in scores) > _MOST_NEAR_MISSES


def _centred(line: Complexes, look: Appearance, patch: Patch) -> tuple[Complexes, Floats]:
    """The line moved to the middle of the body, and the masses of its sections at full size."""
    spacing = abs(line[1] - line[0])
    floor = floor_of(look.peak, patch.roughness)
    line, sections = midline.refine(
        patch.contrast, line, look.sections / patch.step, spacing, 0.0, floor, True
    )
    return line, sections[midline.MASS] * patch.step


def _placed(look: Appearance, line: Complexes, patch: Patch) -> Appearance:
    """The look of an animal that rests along this line of the patch."""
    line = (line + patch.box.corner) * patch.step + unbinned(0j, patch.step)
    around = Box.round(line).grown(int(look.width / 2), patch.box.rescaled(patch.step, 1))
    return replace(look, centre=line[7], darkest=line[2], box=around, line=line, moved=False)
