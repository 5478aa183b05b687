"""Stuck pixels of a sensor. One that is far brighter than the scene would set the scale of all contrast."""

import numpy as np

from escapekit.core.arrays import Frame, Ints

_TIMES_BRIGHTER = 2
_LEAST_LEVELS = 30
# More than this many are the noise of a dark frame.
_MOST_STUCK = 1000
_NEIGHBOURS: Ints = np.array([[-1], [1], [0], [0]])


def stuck_pixels(frame: Frame) -> tuple[Ints, ...]:
    """The rows and columns of pixels that are far brighter than any square of 2 × 2."""
    rows = np.minimum(frame[1:], frame[:-1])
    limit = _TIMES_BRIGHTER * int(np.minimum(rows[:, 1:], rows[:, :-1]).max(initial=0)) + _LEAST_LEVELS
    is_stuck = frame > limit if int(frame.max()) > limit else np.zeros((0, 0), bool)
    return np.nonzero(is_stuck & (np.count_nonzero(is_stuck) <= _MOST_STUCK))


def mended(frame: Frame, stuck: tuple[Ints, ...]) -> Frame:
    """The frame with the darkest of its four neighbours in place of each stuck pixel."""
    rows, columns = stuck
    if not len(rows):
        return frame
    frame = frame.copy()
    around = np.clip(rows + _NEIGHBOURS, 0, len(frame) - 1)
    beside = np.clip(columns + _NEIGHBOURS[::-1], 0, frame.shape[1] - 1)
    frame[rows, columns] = frame[around.astype(int), beside.astype(int)].min(axis=0)
    return frame
