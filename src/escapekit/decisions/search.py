"""The global optimum of each kind of model."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from escapekit.core.arrays import Floats
from escapekit.core.errors import InputError
from escapekit.decisions.chances import Chances
from escapekit.decisions.descent import Descent, descend
from escapekit.decisions.forms import Combined, Form, Own, Rule, Shaped, form_of

_EXACT, _CLOSE, _ROUGH = 1e-9, 1e-5, 0.02
_BASINS = 3
_OTHERS_PER_RESPONSE, _LEAST_OTHERS = 20, 4000


@dataclass(frozen=True, eq=False)
class Optimum:
    rule: Rule
    form: Form
    points: list[Floats]
    """The best point, then other local optima that a resample might prefer."""
    nll: float
    separated: bool
    """The likelihood goes on rising as some gain grows without limit."""

    @property
    def values(self) -> Floats:
        return self.form.values(self.points[0])


def best_fit(rule: Rule, chances: Chances) -> Optimum:
    form = form_of(rule, chances)
    if isinstance(form, Shaped):
        found = [descend(form, start, _CLOSE) for start in _dips_of_grid(form)]
    elif isinstance(form, Combined):
        found = [descend(form, start, _CLOSE) for start in _starts_along_axes(rule, form)]
    elif isinstance(form, Own):
        found = _evolve(rule, form)
    else:
        found = [Descent(_blind(form), np.inf, np.empty(0))]
    points = [descent.point for descent in sorted(found, key=lambda descent: descent.nll)]
    inner, count = form.gains_only(points[0])
    last = descend(inner, points[0][:count], _EXACT)
    points[0] = np.append(last.point, points[0][count:])
    return Optimum(rule, form, points, last.nll, _runs_away(inner, last))


def sample_size(chances: Chances) -> int:
    """How many trials without a response carry nearly all that such trials can tell."""
    return max(_LEAST_OTHERS, _OTHERS_PER_RESPONSE * len(chances.responses))


def _blind(form: Form) -> Floats:
    return np.append(form.chances.null_intercepts, np.zeros(len(form.lower) - form.families))


def _runs_away(form: Form, last: Descent) -> bool:
    """Whether a step that gains nothing would still move some logit a long way."""
    if not len(last.step) > form.families or np.abs(last.step).max() < 1e-4:
        return False
    there = form.predict(last.point + last.step).logits
    return bool(np.abs(there - form.predict(last.point).logits).max() > 0.3)


def _dips_of_grid(form: Shaped) -> list[Floats]:
    """The lowest local minima of a grid over the shape, with the intercepts and gain fitted at each node."""
    sizes, blind = [len(axis) for axis in form.grid], _blind(form)[: form.families + 1]
    points, nlls = np.empty((*sizes, len(form.lower))), np.empty(sizes)
    start, worst = blind, np.inf
    for node in np.ndindex(*sizes):
        shape = [axis[place] for axis, place in zip(form.grid, node, strict=True)]
        inner = form.gains_only(np.append(blind, shape))[0]
        if np.isinf(worst):
            worst = descend(inner, blind, 0, most_steps=0).nll
        found = descend(inner, start, _ROUGH, give_up_above=worst)
        found = found if found.nll < worst else descend(inner, blind, _ROUGH)
        points[node], nlls[node], start = np.append(found.point, shape), found.nll, found.point
    padded, inside = np.pad(nlls, 1, constant_values=np.inf), (slice(1, -1),) * len(sizes)
    around = [np.roll(padded, shift, axis)[inside] for axis in range(len(sizes)) for shift in (-1, 1)]
    # Where there are few dips, the next lowest nodes may lie in valleys too narrow for the grid.
    order = np.lexsort((nlls.ravel(), (nlls > np.min(around, axis=0)).ravel()))
    return list(points.reshape(nlls.size, -1)[order[: _BASINS + len(sizes) - 1]])


def _thinned_by_stimulus(chances: Chances) -> Chances:
    if chances.windows is not None:
        return chances
    views = chances.exposure.sight.views
    importance = 1 + (views @ (0.5 / np.maximum(views.mean(axis=0), 1e-300)))[chances.frames]
    return chances.thinned(importance, sample_size(chances))


def _starts_along_axes(rule: Rule, form: Combined) -> list[Floats]:
    """Where a sample of the trials leads from no effect, and from a strong one of each stimulus."""
    sample = form_of(rule, _thinned_by_stimulus(form.chances))
    blind, axes = _blind(sample), np.eye(len(sample.lower))[sample.families :]
    lowered = blind - 2 * (np.arange(len(blind)) < sample.families)
    found = [descend(sample, start, _ROUGH / 10) for start in (blind, *(lowered + axes), *(blind - 2 * axes))]
    distinct = found[:1]
    for descent in sorted(found, key=lambda descent: descent.nll):
        if descent.nll < found[0].nll + 2 and all(abs(descent.nll - kept.nll) > 0.05 for kept in distinct):
            distinct.append(descent)
    return [form.point(sample.values(descent.point)) for descent in distinct[:_BASINS]]


def _evolve(rule: Rule, form: Own) -> list[Descent]:
    """Differential evolution on a sample, then a simplex on all trials: neither needs a smooth rule."""
    from scipy.optimize import differential_evolution, minimize

    def profiled(on: Form, shape: Floats) -> Descent:
        inner, count = on.gains_only(np.append(on.chances.null_intercepts, shape))
        start = on.chances.null_intercepts
        with np.errstate(all="ignore"):
            logits = inner.predict(start).logits
            if not np.isfinite(logits).all():
                return Descent(np.append(start, shape), 1e100, np.empty(0))
            found = descend(inner, start - (logits[on.chances.responses].mean() - start.mean()) / 2, 1e-4)
        return Descent(np.append(found.point[:count], shape), min(found.nll, 1e100), found.step)

    def cost(shape: Any, on: Form) -> float:
        return profiled(on, shape).nll

    bounds: Any = list(zip(form.lower[form.families :], form.upper[form.families :], strict=True))
    shapes = [np.empty(0)]
    if bounds:
        sample = form_of(rule, _thinned_by_stimulus(form.chances))
        evolved = differential_evolution(
            cost,
            bounds,
            (sample,),
            maxiter=100,
            tol=0,
            atol=0.3,
            polish=False,
            seed=0,
        )
        shapes = list(evolved.population[np.argsort(evolved.population_energies)[:15]])
    found = sorted((profiled(form, shape) for shape in shapes), key=lambda descent: descent.nll)
    if found[0].nll >= 1e100:
        raise InputError(f"The rule '{rule.name}' does not give a finite number for every frame. Mind zeros.")
    if bounds:
        start: Any = descend(form, found[0].point, _CLOSE, most_steps=20).point[form.families :]
        options: Any = {"fatol": 1e-3, "xatol": 1e-2, "maxfev": 50 * len(bounds)}
        polished = minimize(cost, start, (form,), method="Nelder-Mead", bounds=bounds, options=options)
        found.append(profiled(form, polished.x))
    return [descent for descent in found if descent.nll < 1e100]
