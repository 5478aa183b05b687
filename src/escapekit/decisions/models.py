"""The decision models of Fahimipour et al. 2023 (Table S1), compiled once for fitting and for simulation."""

import math
from dataclasses import dataclass

import numpy as np

from escapekit.core.arrays import Floats, Ints
from escapekit.core.compiled import compiled, compiled_fast, compiled_inline
from escapekit.decisions.bernoulli import terms_of
from escapekit.vision.stimuli import STIMULI, View, view_of

MEMORY_S = 0.6
"""How far back response rescaling remembers."""
LONGEST_CONTACT_S = 10.0
"""p5's time to contact is cut off here, which is also its value when nothing looms."""

NULL, P1, P2, P3, P4, P5, P6, P7, P8, A1, A2, RR = range(12)

_WEIGHTS = ("size_gain", "loom_gain", "translation_gain")
_SIZE_AND_LOOM, _LOOM, _MOTION = STIMULI[:2], STIMULI[1:2], STIMULI[1:]
_PAIRS_AT_A_TIME = 1024


@dataclass(frozen=True)
class Model:
    name: str
    """The paper's code, such as 'p3'."""
    number: int
    """What the compiled functions know it by."""
    title: str
    parameters: tuple[str, ...]
    """Those besides the intercept, in the order in which the compiled functions take them."""
    needs: tuple[str, ...]


MODELS = {
    model.name: model
    for model in (
        Model("p1", P1, "linear pooling", _WEIGHTS, STIMULI),
        Model("p2", P2, "independent influence", _WEIGHTS, STIMULI),
        Model("p3", P3, "dominant loom", ("loom_gain",), _LOOM),
        Model("p4", P4, "linear attention", _WEIGHTS, STIMULI),
        Model("p5", P5, "time to contact", ("gain",), _SIZE_AND_LOOM),
        Model("p6", P6, "loom damped by its size", ("gain", "damping_per_deg"), _SIZE_AND_LOOM),
        Model("p7", P7, "loom damped by all sizes", ("gain", "damping_per_deg"), _SIZE_AND_LOOM),
        Model("p8", P8, "loom-gated size", ("size_gain",), _SIZE_AND_LOOM),
        Model("a1", A1, "input averaging", _WEIGHTS, STIMULI),
        Model("a2", A2, "response averaging", _WEIGHTS, STIMULI),
        Model("rr", RR, "response rescaling", ("gain", "ratio", "gamma_deg_s", "tau_s"), _MOTION),
        Model("intercept-only", NULL, "no visual input", (), ()),
    )
}


def memory_weights(tau_s: float, interval_s: float, memory_s: float = MEMORY_S) -> Floats:
    """The weight of each lag in rescaling's memory, from the present frame backwards. They sum to 1."""
    weights: Floats = np.exp(-np.arange(max(1, round(memory_s / interval_s))) * interval_s / tau_s)
    return weights / float(weights.sum())


@compiled_inline
def excitation(parameters: Floats, loom: float, translation: float) -> float:
    """Rescaling's E, from the sums over neighbours."""
    return float(loom + parameters[1] * translation)


@compiled_inline
def rescaled(parameters: Floats, excited: float, memory: float) -> float:
    """Rescaling's F, from E and its remembered mean m."""
    return float(parameters[0] * excited / (parameters[2] + memory))


@compiled_inline
def _weighted(parameters: Floats, size: float, loom: float, translation: float) -> float:
    return float(parameters[0] * size + parameters[1] * loom + parameters[2] * translation)


@compiled_inline
def feature(model: int, parameters: Floats, view: View, memory: float) -> float:
    """F, for every model whose logit is the intercept plus F. Only rescaling reads `memory`."""
    size, loom, gain = view.dominant_size, view.dominant_loom, parameters
    if model == RR:
        return rescaled(parameters, excitation(parameters, view.loom, view.translation), memory)
    if model == P1:
        return _weighted(parameters, view.size, view.loom, view.translation)
    if model == A1:
        return _weighted(parameters, view.size, view.loom, view.translation) / max(view.neighbours, 1.0)
    if model == P3:
        return float(gain[0] * loom)
    if model == P4:
        return _weighted(parameters, size, loom, view.dominant_translation)
    if model == P5:
        return float(gain[0] * (size / loom if size < LONGEST_CONTACT_S * loom else LONGEST_CONTACT_S))
    if model == P6:
        return float(gain[0] * loom * math.exp(-parameters[1] * size))
    if model == P7:
        return float(gain[0] * loom * math.exp(-parameters[1] * view.size))
    if model == P8:
        return float(gain[0] * size) if loom > 0 else 0.0
    return 0.0


@compiled_fast
def combine(
    model: int,
    intercept: float,
    parameters: Floats,
    offsets: Ints,
    size: Floats,
    loom: Floats,
    translation: Floats,
    rows: Ints,
    out: Floats,
) -> None:
    """For each of `rows`, the logit of p2 or a2, then its derivatives by the intercept and the three gains.

    With nobody visible the logit is the intercept, as in the other models.
    """
    room = _PAIRS_AT_A_TIME
    for row in rows:
        room = max(room, _PAIRS_AT_A_TIME + offsets[row + 1] - offsets[row])
    terms, slopes, done = np.empty(room), np.empty(room), 0
    while done < len(rows):
        # Many rows' neighbours go through the logistic function together, so that the loop vectorises.
        stop, filled = done, np.uint64(0)
        while stop < len(rows) and filled < _PAIRS_AT_A_TIME:
            first, count = _span(offsets, rows[stop])
            for place in range(count):
                pair = first + place
                terms[filled + place] = _weighted(parameters, size[pair], loom[pair], abs(translation[pair]))
            stop, filled = stop + 1, filled + count
        for place in range(filled):
            hazard, flees, variance = terms_of(intercept + terms[place], 0.0)
            terms[place], slopes[place] = (hazard, flees) if model == P2 else (flees, variance)
        filled = np.uint64(0)
        for trial in range(done, stop):
            first, count = _span(offsets, rows[trial])
            total = weights = sizes = looms = translations = 0.0
            for place in range(count):
                pair, slope = first + place, slopes[filled + place]
                total, weights = total + terms[filled + place], weights + slope
                sizes, looms = sizes + slope * size[pair], looms + slope * loom[pair]
                translations += slope * abs(translation[pair])
            logit, scale = _combined(model, total, float(count)) if count else (intercept, 0.0)
            out[0, trial], out[1, trial] = logit, scale * weights if count else 1.0
            out[2, trial], out[3, trial], out[4, trial] = scale * sizes, scale * looms, scale * translations
            filled += count
        done = stop


@compiled_inline
def _span(offsets: Ints, row: int) -> tuple[np.uint64, np.uint64]:
    """A row's first pair and their number. Unsigned indices need no check for wrapping round."""
    return np.uint64(offsets[row]), np.uint64(offsets[row + 1] - offsets[row])


@compiled_inline
def _combined(model: int, total: float, count: float) -> tuple[float, float]:
    """The logit and its derivative by the total: of −log(1 − pᵢ) for p2, and of pᵢ for a2."""
    if model == P2:
        flees = -math.expm1(-total)
        return total + math.log(flees), 1 / flees
    stays = max(count - total, 1e-14)
    return math.log(total / stays), 1 / total + 1 / stays


@compiled
def response_logits(
    model: int,
    intercept: float,
    parameters: Floats,
    offsets: Ints,
    size: Floats,
    loom: Floats,
    translation: Floats,
    memory: Floats,
    out: Floats,
) -> None:
    """Any model's logit of responding, for viewers whose neighbours are `offsets[row] : offsets[row + 1]`."""
    if model in (P2, A2):
        terms = np.empty((5, len(out)))
        combine(model, intercept, parameters, offsets, size, loom, translation, np.arange(len(out)), terms)
        for row in range(len(out)):
            out[row] = terms[0, row]
        return
    for row in range(len(out)):
        view = view_of(size, loom, translation, offsets[row], offsets[row + 1])
        out[row] = intercept + feature(model, parameters, view, memory[row] if model == RR else 0.0)
