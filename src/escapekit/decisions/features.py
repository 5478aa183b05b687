"""The built-in models, evaluated on many trials."""

import numpy as np

from escapekit.core.arrays import Floats, Ints
from escapekit.core.compiled import compiled, compiled_fast
from escapekit.decisions.chances import Chances
from escapekit.decisions.models import RR, Model, combine, excitation, feature, memory_weights
from escapekit.vision.stimuli import View

_NO_MEMORY = np.empty((2, 0))


def features(model: Model, values: Floats, chances: Chances, memory: Floats | None = None) -> Floats:
    """F for each trial. `memory` saves working out `remembered` again."""
    if memory is None:
        memory = remembered(chances, values[3]) if model.number == RR else _NO_MEMORY
    out = np.empty(len(chances.frames))
    _features(model.number, values, chances.exposure.sight.views, chances.frames, memory, out)
    return chances.per_trial(out)


def remembered(chances: Chances, tau_s: float) -> Floats:
    """The remembered means of the summed loom and translation, over as much of the past as is known."""
    exposure, out = chances.exposure, np.empty((2, len(chances.frames)))
    weights = memory_weights(tau_s, exposure.interval_s or np.inf)
    (loom, translation), rising = exposure.motion, weights[::-1].copy()
    _remember(loom, translation, exposure.age, chances.frames, rising, np.cumsum(weights), out)
    return out


def combined_logits(model: Model, intercepts: Floats, values: Floats, chances: Chances) -> Floats:
    """For p2 and a2, the five rows of `combine`."""
    (sight, rows), parts = chances.neighbours, []
    for intercept, family in zip(intercepts, np.split(rows, chances.family_offsets[1:-1]), strict=True):
        parts.append(np.empty((5, len(family))))
        combine(model.number, intercept, values, *sight.arrays, family, parts[-1])
    return parts[0] if len(parts) == 1 else np.concatenate(parts, axis=1)


@compiled
def _features(model: int, values: Floats, views: Floats, frames: Ints, memory: Floats, out: Floats) -> None:
    for place, row in enumerate(frames):
        sums = views[row, 0], views[row, 1], views[row, 2], views[row, 3]
        view = View(*sums, views[row, 4], views[row, 5], views[row, 6])
        past = excitation(values, memory[0, place], memory[1, place]) if model == RR else 0.0
        out[place] = feature(model, values, view, past)


@compiled_fast
def _remember(
    loom: Floats, translation: Floats, age: Ints, frames: Ints, rising: Floats, totals: Floats, out: Floats
) -> None:
    """`rising` has the weights from the oldest lag on, and `totals` their sums from the present back."""
    length, newest = len(rising), rising[-1]
    decay = rising[-2] / newest if length > 1 else 0.0
    looms = translations = 0.0
    for place, row in enumerate(frames):
        known = min(age[row], length)
        if place and row == frames[place - 1] + 1 and age[row] > 1:
            # One frame on from the last, the sums need only fade, gain a frame and lose one.
            lost, oldest = (decay * rising[0], row - length) if age[row] > length else (0.0, row)
            looms = decay * looms + (newest * loom[row] - lost * loom[oldest])
            translations = decay * translations + (newest * translation[row] - lost * translation[oldest])
        else:
            looms = translations = 0.0
            first, skipped = np.uint64(row + 1 - known), np.uint64(length - known)
            for lag in range(np.uint64(known)):
                looms += rising[skipped + lag] * loom[first + lag]
                translations += rising[skipped + lag] * translation[first + lag]
        scale = 1 / totals[known - 1]
        out[0, place], out[1, place] = scale * max(looms, 0.0), scale * max(translations, 0.0)
