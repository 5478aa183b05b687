"""Visible neighbours and their stimuli for many viewers and frames, stored row after row."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from escapekit.core.arrays import Floats, Ints
from escapekit.core.compiled import compiled
from escapekit.vision.retina import LOOM, SIZE, TRANSLATION, WIDTH, Optics, watch
from escapekit.vision.stimuli import View, view_of


@dataclass(frozen=True, eq=False)
class Sight:
    """A row is one viewer in one frame. Its neighbours are `offsets[row] : offsets[row + 1]`."""

    offsets: Ints
    neighbours: Ints
    stimuli: Floats
    """Shaped (stimulus, pair), with the rows that `retina` names. The first three are always there."""

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @property
    def arrays(self) -> tuple[Ints, Floats, Floats, Floats]:
        """Offsets, sizes, looms and translations, as the compiled models take them."""
        return self.offsets, self.stimuli[SIZE], self.stimuli[LOOM], self.stimuli[TRANSLATION]

    @property
    def rows(self) -> Ints:
        """The row of each pair."""
        return np.repeat(np.arange(len(self)), np.diff(self.offsets))

    @cached_property
    def views(self) -> Floats:
        """Shaped (row, field of `View`)."""
        views = np.empty((len(self), len(View._fields)))
        _views(*self.arrays, views)
        return views

    def take(self, rows: Ints) -> "Sight":
        counts = self.offsets[rows + 1] - self.offsets[rows]
        offsets = offsets_of(counts)
        pairs = np.repeat(self.offsets[rows] - offsets[:-1], counts) + np.arange(offsets[-1])
        return Sight(offsets, self.neighbours[pairs], self.stimuli.take(pairs, axis=1))

    @staticmethod
    def joined(parts: Sequence["Sight"]) -> "Sight":
        return Sight(
            offsets_of(np.concatenate([np.diff(part.offsets) for part in parts])),
            np.concatenate([part.neighbours for part in parts]),
            np.concatenate([part.stimuli for part in parts], axis=1),
        )


def offsets_of(counts: Ints) -> Ints:
    return np.concatenate([[0], np.cumsum(counts)]).astype(np.int64)


def see(poses: Floats, viewer: int, optics: Optics) -> Sight:
    """What one viewer sees in each of `poses[1:]`. The first pose only gives the others a past."""
    room = len(poses) * poses.shape[2]
    counts, neighbours = np.empty(len(poses) - 1, np.int64), np.empty(room, np.int64)
    stimuli = np.empty((WIDTH + 1, room))
    total = watch(poses, viewer, optics, counts, neighbours, stimuli)
    return Sight(offsets_of(counts), neighbours[:total], stimuli[:, :total])


@compiled
def _views(offsets: Ints, size: Floats, loom: Floats, translation: Floats, out: Floats) -> None:
    for row in range(len(out)):
        for field, value in enumerate(view_of(size, loom, translation, offsets[row], offsets[row + 1])):
            out[row, field] = value
