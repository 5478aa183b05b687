"""Moving a scored onset back to where the flight's burst of speed begins.

An animal's own flight makes its neighbours loom, so a late onset would make that effect look like its cause.
A burst is clear if its speed exceeds both the usual median + 3 interquartile ranges, and 1.5 × that median.
"""

import numpy as np

from escapekit.core.arrays import Floats
from escapekit.tracks.body import lengths
from escapekit.tracks.cleaning import CleanTracks

USUAL_REFINE_S = 0.4

_AHEAD_S = 0.1
_LONGEST_DIP_S = 0.1
# How much calm movement of its own an animal is judged by. With less, the group's counts too.
_LEAST_OWN_S = 2.0
_MOST_OWN_S = 10.0
# At higher frame rates the step between two frames is mostly noise.
_SPEED_RATE = 120.0
_CLEAR_IQRS = 3.0
_CLEAR_RATIO = 1.5
_SHARE_OF_PEAK = 0.3
_MOST_SAMPLED = 100_000


class SpeedBursts:
    """The speeds of one recording's animals. Frame k's speed is that of arriving there."""

    def __init__(self, clean: CleanTracks) -> None:
        self._fps = clean.tracks.rate
        lag = speed_lag(self._fps)
        self._speed = lengths(change(clean.centre, lag))
        if clean.body.head is not None:
            # In a C-start the head swings before the body goes anywhere.
            head = clean.tracks.positions[:, :, clean.body.head]
            self._speed = np.fmax(self._speed, lengths(change(head, lag)))
        self._rise = change(self._speed, lag)
        some = slice(None, None, max(1, self._speed.size // _MOST_SAMPLED))
        self._group = _ceiling(self._speed[some]), _ceiling(np.abs(self._rise[some]))

    def start(self, animal: int, scored: int, search_s: float) -> int | None:
        """The last frame before the burst, if there is a clear one near `scored`. It is never later."""
        speed = self._speed[:, animal]
        rise = self._rise[:, animal]
        first = max(0, scored - round(search_s * self._fps))
        calm = slice(max(0, first - round(_MOST_OWN_S * self._fps)), first)
        fast = _ceiling(speed[calm])
        sudden = _ceiling(np.abs(rise[calm]))
        if np.count_nonzero(speed[calm] >= 0) < _LEAST_OWN_S * self._fps:
            fast, sudden = np.fmax((fast, sudden), self._group)
        near = np.fmax(speed[first : scored + 2 + round(_AHEAD_S * self._fps)], 0)
        if not near.max() > fast:
            return None
        high = np.flatnonzero(near[: near.argmax() + 1] > max(fast, _SHARE_OF_PEAK * near.max()))
        # A dip between two strokes is brief. What comes before a longer one is a glitch or another movement.
        breaks = np.flatnonzero(np.diff(high) > max(1, _LONGEST_DIP_S * self._fps))
        frame = first + int(high[breaks[-1] + 1 if len(breaks) else 0])
        fast = max(fast, self._group[0])
        while frame > max(first, 1) and (speed[frame - 1] > fast or rise[frame - 1] > sudden):
            frame -= 1
        return max(0, min(frame - 1, scored))


def speed_lag(fps: float) -> int:
    """Over how many frames a speed is measured."""
    return max(1, round(fps / _SPEED_RATE))


def change(values: Floats, lag: int) -> Floats:
    """Each frame's value less that of `lag` frames before."""
    difference = np.full(values.shape, np.nan)
    difference[lag:] = values[lag:] - values[:-lag]
    return difference


def _ceiling(values: Floats) -> float:
    """What ordinary movement hardly ever exceeds."""
    known = np.sort(values[~np.isnan(values)])
    if not len(known):
        return np.nan
    # The same as np.quantile, which takes ten times as long on the few values here.
    low, middle, high = np.interp(
        (len(known) - 1) * np.array([0.25, 0.5, 0.75]), np.arange(len(known)), known
    )
    return float(max(middle + _CLEAR_IQRS * (high - low), _CLEAR_RATIO * middle, 1e-9 * known[-1]))
