"""Telling an animal's mirror image in a wall from a second animal.

An image is fainter than the animal, stays near it, and always has its mirrored heading. With n the unit
vector from one to the other, as a complex number, the mirror image of a heading h is −n² × conj(h).
"""

from collections.abc import Sequence
from itertools import permutations

import numpy as np

from escapekit.core.arrays import Complexes
from escapekit.video.appearance import Appearance

_FAINTER = 0.8
_MOST_LENGTHS = 2.5
# A round wall is a poor mirror.
_MOST_ERROR = np.radians(25)
_LEAST_SHARE = 0.7
# Two animals that keep their headings are mirrored by chance far more often than two that turn.
_FAINTER_AT_REST = 0.7
_MOST_ERROR_AT_REST = np.radians(12)
_TURNED = 0.97


def mirror_images(looks: Sequence[Appearance], midlines: Complexes) -> set[int]:
    """The indices of those that are another's image. `midlines` are shaped (frame, animal, point)."""
    return {
        image
        for image, animal in permutations(range(len(looks)), 2)
        if looks[image].peak < _FAINTER * looks[animal].peak
        and _is_mirrored(midlines[:, image], midlines[:, animal], looks[image], looks[animal])
    }


def _is_mirrored(line: Complexes, other: Complexes, look: Appearance, original: Appearance) -> bool:
    headings = line[:, 0] - line[:, 3], other[:, 0] - other[:, 3]
    apart = line[:, 1] - other[:, 1]
    seen = np.isfinite(headings[0] * headings[1] * apart)
    if seen.sum() < 5:
        return False
    own, others, apart = (each[seen] for each in (*headings, apart))
    errors = np.abs(np.angle(-own * others * apart.conj() ** 2))
    turned = abs(np.exp(1j * np.angle(others)).mean()) < _TURNED
    if not turned and look.peak > _FAINTER_AT_REST * original.peak:
        return False
    near = np.abs(apart) < _MOST_LENGTHS * original.length
    return bool((near & (errors < (_MOST_ERROR if turned else _MOST_ERROR_AT_REST))).mean() > _LEAST_SHARE)
