"""Frame numbers and a frame rate from a column of times, which files often round."""

import numpy as np

from escapekit.core.arrays import Floats
from escapekit.core.errors import InputError

_MOST_OFF_FRAME = 0.35
_TIMES_SAMPLED = 5000


def rate_of(frames: Floats, seconds: Floats) -> float | None:
    """The simplest frame rate that explains the times as well as they are known."""
    stride = max(1, len(frames) // _TIMES_SAMPLED)
    frames, seconds = frames[::stride], seconds[::stride]
    known = np.isfinite(seconds)
    frames, seconds = frames[known], seconds[known]
    if len(frames) < 2 or not np.ptp(frames) or not np.ptp(seconds):
        return None
    frames, seconds = frames - frames.mean(), seconds - seconds.mean()
    period = float(frames @ seconds / (frames @ frames))
    if period <= 0:
        return None
    doubt = max(2 * np.abs(seconds - period * frames).max() / np.ptp(seconds), 1e-9)
    candidates = (float(f"{1 / period:.{digits}g}") for digits in range(2, 12))
    return next(rate for rate in candidates if abs(rate * period - 1) <= doubt)


def frames_of(seconds: Floats, name: str) -> tuple[Floats, float | None]:
    """The frame of each time, where time 0 is frame 0, and the frame rate."""
    distinct, places = np.unique(seconds, return_inverse=True)
    if len(distinct) < 2:
        return np.zeros(len(seconds)), None
    steps = np.diff(distinct)
    usual = np.quantile(steps, 0.25, method="lower")
    # Rounded times make single steps uneven, but their mean is right.
    period = steps[(steps > 0.5 * usual) & (steps < 1.6 * usual)].mean()
    frames = np.append(0, np.cumsum(np.rint(steps / period)))
    fps = rate_of(frames, distinct)
    off = np.abs(steps / period - np.diff(frames))
    if fps is None or not np.diff(frames).all() or off[steps < 20 * period].max() > _MOST_OFF_FRAME:
        raise InputError(
            f"{name} has times that are not evenly spaced, near {distinct[off.argmax()]:g} s. "
            "Add a column 'frame' of whole numbers."
        )
    return frames[places] + np.rint(distinct[0] * fps), fps
