"""Fisher scoring within bounds, damped as Levenberg and Marquardt damp Gauss–Newton."""

from dataclasses import dataclass

import numpy as np

from escapekit.core.arrays import Floats
from escapekit.decisions.bernoulli import score
from escapekit.decisions.forms import Form

# A pull on the intercepts, worth a thousandth of a response, for refits in which a family has no responder.
_TETHER = 1e-3


@dataclass(frozen=True)
class Descent:
    point: Floats
    nll: float
    step: Floats
    """The step that would have come next."""


def descend(
    form: Form,
    start: Floats,
    tolerance: float,
    weight: Floats | None = None,
    *,
    most_steps: int = 100,
    give_up_above: float = np.inf,
) -> Descent:
    """Go downhill until a step promises less than `tolerance`. Giving a `weight` makes it a refit."""
    chances, families = form.chances, form.families
    tether = np.where(np.arange(len(start)) < families, 0.0 if weight is None else _TETHER, 0.0)
    weight = chances.weight if weight is None else weight

    def evaluate(point: Floats) -> tuple[float, Floats, Floats]:
        at = form.predict(point)
        nll, gradient, information = score(
            at.logits, at.by_intercept, at.by_rest, chances.responded, weight, chances.family_offsets
        )
        pull = tether * (point - start)
        information.flat[:: len(point) + 1] += tether
        return nll + float(pull @ (point - start)) / 2, gradient + pull, information

    point, step, damping = start, np.zeros(len(start)), 0.0
    nll, gradient, information = evaluate(point)
    for _ in range(most_steps if nll < give_up_above else 0):
        step = _step(gradient, information, damping, form.lower - point, form.upper - point)
        promised = -float(step @ (gradient + information @ step / 2))
        if not promised > tolerance:
            break
        moved = np.minimum(np.maximum(point + step, form.lower), form.upper)
        trial = evaluate(moved)
        gained = nll - trial[0] + 1e-13 * nll
        if gained > 0:
            point, (nll, gradient, information) = moved, trial
        if gained > 0.6 * promised:
            damping /= 5
        elif not gained > 0.25 * promised:
            damping = max(3 * damping, 3 * promised / float(step @ step))
    return Descent(point, nll if np.isfinite(nll) else np.inf, step)


def _step(gradient: Floats, information: Floats, damping: float, down: Floats, up: Floats) -> Floats:
    """The damped step. A coordinate that would leave its bounds is held, and the rest solved again."""
    system = information + np.diag(damping + 1e-13 * information.diagonal() + 1e-30)
    step = np.linalg.solve(system, -gradient)
    free = np.ones(len(step), dtype=bool)
    while (outside := (step < down) | (step > up)).any():
        # The one that meets its bound first may be all that pushes the others out.
        shares = np.where(outside, np.where(step < 0, down, up) / np.where(outside, step, 1), np.inf)
        held = int(shares.argmin())
        step[held], free[held] = down[held] if step[held] < 0 else up[held], False
        slope = gradient[free] + system[free][:, ~free] @ step[~free]
        step[free] = np.linalg.solve(system[free][:, free], -slope)
    return np.asarray(step, dtype=float)
