"""How fast an animal's ordinary spurts are, which in a long recording an escape must exceed."""

from statistics import NormalDist

import numpy as np

from escapekit.core.arrays import Floats

TIMES_USUAL_SPURT = 2.0
_STEP_S, _APART_S = 0.1, 2.0
_FEWEST_SPURTS, _FEWEST_PER_S = 4, 6 / 60
_FALSE_ALARMS = 0.05
_NORMAL = NormalDist()


def spurt_peaks(speed: Floats, floor: float, fps: float) -> Floats:
    """The top speed of each spurt, in order of size. A spurt rises to over twice the speed on either side.

    Only the fastest in each few seconds counts, so that the strokes of one escape are not a routine.
    """
    if len(speed) < _FEWEST_SPURTS * _APART_S * fps:
        return np.empty(0)
    step = max(1, round(_STEP_S * fps))
    tops = np.fmax.reduceat(speed, np.arange(0, len(speed), step))
    peaks = np.zeros(int(len(speed) / fps / _APART_S) + 1)
    trough, peak = np.inf, 0.0
    for number, top in enumerate(tops.tolist()):
        if top < peak / 2:
            period = int(number * step / fps / _APART_S)
            peaks[period], trough, peak = max(peaks[period], peak), top, 0.0
        elif top > max(2 * trough, peak, floor):
            peak = top
        elif top < trough and not peak:
            trough = top
    return np.sort(peaks[peaks > 0])


def least_outstanding(peaks: Floats, trials: int, recorded_s: float, searched_s: float) -> float:
    """The speed that ordinary spurts are unlikely to reach in the time searched, or 0 if they are rare.

    The fastest spurts are set aside, one for each trial, and the rest are taken to be log-normal.
    """
    ordinary = peaks[: max(0, len(peaks) - trials)]
    if len(ordinary) < max(_FEWEST_SPURTS, _FEWEST_PER_S * recorded_s):
        return 0.0
    usual, brisk, fast = np.quantile(ordinary, [0.5, 0.75, 0.9], method="lower")
    chances = max(len(ordinary) * searched_s / recorded_s, 2 * _FALSE_ALARMS)
    reach = _NORMAL.inv_cdf(1 - _FALSE_ALARMS / chances) / _NORMAL.inv_cdf(0.75)
    # Twitches and runs together are far from log-normal, and would put the limit beyond any animal.
    limit = min(usual * (brisk / usual) ** reach, TIMES_USUAL_SPURT * fast)
    return float(max(limit, TIMES_USUAL_SPURT * usual))
