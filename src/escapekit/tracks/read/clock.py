"""Frame numbers and a frame rate from a column of times.

The times outrank a count of frames or rows, which goes on as if nothing had happened when a camera drops
frames. But files round their times, and a computer's clock jitters. So a step between two times is taken for
dropped frames only if it is longer than rounding and jitter can explain. With a period p, a step in time Δt
and a step in the count Δn, the number of frames that were dropped there is

    round((Δt − p Δn) / p)    if Δt − p Δn > max(p / 2, 1.5 × jitter, rounding), and otherwise 0.

p is the mean over the steps that dropped none, so the two are found in turn. The result must lie close to one
straight line through the times. If it does not, the rate itself changed, and the tracks are interpolated.
"""

from dataclasses import dataclass, replace

import numpy as np

from escapekit.core.arrays import Floats
from escapekit.core.errors import InputError, counted
from escapekit.tracks.tracks import require_size

# So many times, spread over the file, fix the rate far better than it is needed.
_TIMES_SAMPLED = 5000
# A computer may stamp a frame this late, since Windows' clock ticks every 16 ms.
_MOST_LAG_S = 0.02
_MOST_LAG_FRAMES = 4
# Later times count from a date, and not from the start of a clip.
_LATEST_START_S = 1e6
# With fewer times than this, one long step is as likely a dropped frame as a rounded time.
_LEAST_FOR_ROUNDING = 20


@dataclass(frozen=True, eq=False)
class Clock:
    """When each row of a file was."""

    frames: Floats
    fps: float | None = None
    uneven: Floats | None = None
    """If no steady rate fits, the times of the samples in frames. `frames` then numbers those samples."""
    notes: tuple[str, ...] = ()
    renumbered: tuple[tuple[int, int], ...] = ()
    """As in `Origin`."""


def clock_of(frames: Floats | None, times: Floats, name: str, *, in_seconds: bool = True) -> Clock:
    """The clock of rows that have these times, and perhaps frame numbers. Time 0 is frame 0.

    Times in no known unit show the dropped frames, but give no rate.
    """
    clock = None if frames is None else _with_frames(frames, times, name, in_seconds)
    if clock is None and frames is not None and not (in_seconds and np.isfinite(times).all()):
        # A bare 't' that does not go with the frames may be no time at all.
        return Clock(frames, notes=("The file's times do not go with its frames, and were not used.",))
    clock = clock or _from_times(times, name, in_seconds)
    return clock if in_seconds else replace(clock, fps=None)


def rate_of(frames: Floats, seconds: Floats) -> float | None:
    """The simplest frame rate that explains the times as well as they are known.

    Times that are each within e of a line, over a span T, fix its slope to a share of about 2e / T. Within
    that, the rate with the fewest digits is taken. So times that are rounded to milliseconds give 30 or
    29.97, and not 30.0012.
    """
    known = np.flatnonzero(np.isfinite(seconds))
    known = known[:: max(1, len(known) // _TIMES_SAMPLED)]
    if len(known) < 2 or not np.ptp(frames[known]) or not np.ptp(seconds[known]):
        return None
    period, error = _line(frames[known], seconds[known])
    if period <= 0:
        return None
    tolerance = max(2 * error / np.ptp(seconds[known]), 1e-9)
    candidates = (float(f"{1 / period:.{digits}g}") for digits in range(2, 12))
    return next(rate for rate in candidates if abs(rate * period - 1) <= tolerance)


def _with_frames(frames: Floats, times: Floats, name: str, in_seconds: bool) -> Clock | None:
    """The frames, moved to where the times say that they were. None if the two cannot be reconciled.

    The two cannot be reconciled if the times run backwards as the frames go on, keep to no steady rate, or
    differ among the rows of one frame. `clock_of` then uses the times alone.
    """
    timed = np.isfinite(times)
    known = slice(None) if timed.all() else timed
    if not timed.any() or not np.ptp(times[known]) or not np.ptp(frames[known]):
        return Clock(frames)
    first = frames.min()
    require_size(name, frames.max() - first + 1, 1)
    rows = (frames - first).astype(np.int64)
    # A long table has many rows for a frame, and one time for each frame is enough.
    time_of = np.full(rows.max() + 1, np.nan)
    time_of[rows[known]] = times[known]
    present = np.flatnonzero(time_of == time_of)
    counts = first + present
    stamps = time_of[present]
    if (np.diff(stamps) < 0).any() or stamps[-1] == stamps[0]:
        return None
    numbers = _steady_numbers(counts, stamps, in_seconds, counted_by_file=True)
    if numbers is None or (fps := rate_of(numbers, stamps)) is None:
        return None
    if np.abs(time_of[rows] - times)[known].max() * fps > 1:
        # The rows of one frame are from different times, so each animal has a count of its own.
        return None
    notes = _lag_note(numbers, stamps, in_seconds)
    if dropped := int(numbers[-1] - counts[-1]):
        notes += (f"The times show {counted(dropped, 'dropped frame')}, which the frame numbers hide.",)
    error = _line(numbers, stamps)[1]
    if numbers[-1] and np.abs(stamps - numbers * stamps[-1] / numbers[-1]).max() <= 3 * error + 1e-9:
        # Frame 0 was at time 0, which pins down the rate of a short clip from late in a video.
        fps = rate_of(np.append(0, numbers), np.append(0, stamps)) or fps
    elif in_seconds and abs(stamps[0]) < _LATEST_START_S:
        # The frames start anew, but the times go on, as in a clip that was cut from a longer video.
        shift = np.rint(stamps[0] * fps - counts[0])
        if abs(shift) > 2 * error * fps:
            numbers = numbers + shift
            notes += (
                f"Frames count from the file's time 0, so its frame {counts[0]:.0f} is {numbers[0]:.0f}.",
            )
    moved = numbers - counts
    if not moved.any():
        return Clock(frames, fps, notes=notes)
    # A frame without a time moves with the one before it.
    frames = frames + moved[np.maximum(np.searchsorted(present, rows, side="right") - 1, 0)]
    changes = np.flatnonzero(np.diff(moved, prepend=np.inf))
    return Clock(frames, fps, notes=notes, renumbered=tuple((int(counts[n]), int(moved[n])) for n in changes))


def _from_times(times: Floats, name: str, in_seconds: bool) -> Clock:
    """Each distinct time is a sample. They are frames if a steady rate fits them."""
    stamps, rows = np.unique(times, return_inverse=True)
    if len(stamps) < 2:
        return Clock(np.zeros(len(times)))
    notes: tuple[str, ...] = ()
    if abs(stamps[0]) > _LATEST_START_S * (1 if in_seconds else 1000):
        stamps = stamps - stamps[0]
        notes = ("The file's times count from a date. Times in the clip count from its first row.",)
    samples = np.arange(len(stamps), dtype=float)
    numbers = _steady_numbers(samples, stamps, in_seconds, counted_by_file=False)
    if numbers is not None and (fps := rate_of(numbers, stamps)):
        notes += _lag_note(numbers, stamps, in_seconds)
        return Clock(numbers[rows] + np.rint(stamps[0] * fps), fps, notes=notes)
    steps = np.diff(stamps)
    short, usual, long = np.quantile(steps, [0.25, 0.5, 0.9])
    # Bursts of nearly equal times are rather the animals of one frame, each stamped as it was found.
    if short < long / 8:
        raise InputError(
            f"{name} has times that are far from evenly spaced, near {stamps[steps.argmin()]:g}. Give the "
            "animals of one frame the same time, or leave the times out with `columns={'time': 'none'}`."
        )
    fps = float(f"{1 / usual:.3g}")
    notes += ("The file's times are uneven, so the positions were interpolated to a steady rate.",)
    return Clock(samples[rows], fps, stamps * fps, notes)


def _steady_numbers(
    counts: Floats, stamps: Floats, in_seconds: bool, *, counted_by_file: bool
) -> Floats | None:
    """The `counts` with the dropped frames put in. None if the times then still keep to no steady rate.

    `counts` are the file's frame numbers if `counted_by_file`, and otherwise only number the distinct times.
    The file's own numbers are trusted further: with them, times may be rounded to more than a frame.
    """
    period, error = _line(counts, stamps)
    # Nearly every file ends here. One dropped frame would put some time about half a period off the line.
    if error < period / 4:
        return counts
    steps = np.diff(stamps)
    advances = np.diff(counts)
    rounding = _rounding(stamps)
    each = steps / advances
    shortest = np.quantile(each, 0.25, method="lower")
    # Times to 0.01 s at 60 fps step by 0.01 and 0.02, and at 1000 fps mostly by 0.
    mixed = shortest < 1.5 * rounding and np.mean(np.abs(each - shortest) > rounding / 2) > 0.05
    if mixed and (counted_by_file or len(stamps) >= _LEAST_FOR_ROUNDING) and error <= 0.6 * rounding:
        return counts
    coarse = counted_by_file and (mixed or not steps.all())
    # A first guess at the steps that dropped nothing, from the shorter ones. One dropped frame doubles a
    # step.
    ordinary = each <= max(1.6 * shortest, shortest + 1.01 * rounding * coarse)
    for _ in range(3):
        period = steps[ordinary].sum() / advances[ordinary].sum()
        excess = steps - period * advances
        # Jitter makes steps both longer and shorter, but a dropped frame only longer.
        jitter = -np.quantile(excess, 0.02)
        ordinary = excess <= max(period / 2, 1.5 * jitter, 1.01 * rounding * coarse)
    # Short runs between long gaps are not frames: each animal's row of a frame has a time of its own.
    if period <= 0 or (not counted_by_file and len(steps) >= 10 and np.mean(steps > 10 * period) > 0.1):
        return None
    numbers = counts + np.append(0, np.cumsum(np.where(ordinary, 0, np.rint(excess / period))))
    lag = min(_MOST_LAG_S, _MOST_LAG_FRAMES * period) if in_seconds else 0
    return numbers if _line(numbers, stamps)[1] <= max(period, lag, rounding * coarse) else None


def _lag_note(numbers: Floats, stamps: Floats, in_seconds: bool) -> tuple[str, ...]:
    """A note if the times are further from a steady rate than their rounding explains."""
    period, error = _line(numbers, stamps)
    if not in_seconds or error <= max(period / 2, _rounding(stamps)):
        return ()
    return (
        f"The file's times are up to {1000 * error:.2g} ms off a steady rate, which was taken for jitter.",
    )


def _line(frames: Floats, times: Floats) -> tuple[float, float]:
    """The period of the least-squares line through the times, and the furthest that one is from it."""
    frames = frames - frames.mean()
    times = times - times.mean()
    period = float(frames @ times / (frames @ frames))
    return period, float(np.abs(times - period * frames).max())


def _rounding(times: Floats) -> float:
    """The last decimal place that the times were written with, or 0."""
    sample = times[:_TIMES_SAMPLED]
    for decimals in range(7):
        scaled = sample * 10**decimals
        if np.abs(scaled - np.rint(scaled)).max() < 1e-4:
            return float(10.0**-decimals)
    return 0.0
