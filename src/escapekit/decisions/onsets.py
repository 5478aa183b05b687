"""Moving a scored onset back to where the flight's burst of speed begins.

An animal's own flight makes its neighbours loom, so a late onset would make that effect look like its cause.
"""

import numpy as np

from escapekit.core.arrays import Floats
from escapekit.tracks.body import lengths
from escapekit.tracks.cleaning import CleanTracks

USUAL_REACH_S = 0.4

_AHEAD_S, _LONGEST_DIP_S = 0.1, 0.1
_LEAST_OWN_S, _MOST_OWN_S = 2.0, 10.0
# At higher frame rates the step between two frames is mostly noise.
_SPEED_RATE = 120.0
_CLEAR_IQRS, _CLEAR_RATIO, _SHARE_OF_PEAK = 3.0, 1.5, 0.3


class Bursts:
    """The speeds of one recording's animals. Frame k's speed is that of arriving there."""

    def __init__(self, clean: CleanTracks) -> None:
        self._fps = clean.tracks.rate
        self._lag = max(1, round(self._fps / _SPEED_RATE))
        self._speed = lengths(_change(clean.centre, self._lag))
        if clean.body.head is not None:
            # In a C-start the head swings before the body goes anywhere.
            head = clean.tracks.positions[:, :, clean.body.head]
            self._speed = np.fmax(self._speed, lengths(_change(head, self._lag)))
        self._rise = _change(self._speed, self._lag)
        some = slice(None, None, max(1, self._speed.size // 100_000))
        self._group = _ceiling(self._speed[some]), _ceiling(np.abs(self._rise[some]))

    def start(self, animal: int, scored: int, reach_s: float) -> int | None:
        """The last frame before the burst, if there is a clear one near `scored`. It is never later."""
        speed, rise = self._speed[:, animal], self._rise[:, animal]
        first = max(0, scored - round(reach_s * self._fps))
        calm = slice(max(0, first - round(_MOST_OWN_S * self._fps)), first)
        fast, sudden = _ceiling(speed[calm]), _ceiling(np.abs(rise[calm]))
        if np.count_nonzero(speed[calm] >= 0) < _LEAST_OWN_S * self._fps:
            fast, sudden = np.fmax((fast, sudden), self._group)
        near = np.nan_to_num(speed[first : scored + 2 + round(_AHEAD_S * self._fps)])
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


def _change(values: Floats, lag: int) -> Floats:
    change = np.full(values.shape, np.nan)
    change[lag:] = values[lag:] - values[:-lag]
    return change


def _ceiling(values: Floats) -> float:
    """What ordinary movement hardly ever exceeds."""
    known = values[~np.isnan(values)]
    if not len(known):
        return np.nan
    low, middle, high = np.quantile(known, [0.25, 0.5, 0.75])
    return float(max(middle + _CLEAR_IQRS * (high - low), _CLEAR_RATIO * middle, 1e-9 * known.max()))
