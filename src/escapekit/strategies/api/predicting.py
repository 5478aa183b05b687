"""One strategy at given parameters: what it predicts, its density, and simulated escapes."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from escapekit.core.angles import wrap
from escapekit.core.arrays import Floats
from escapekit.core.errors import InputError, listing, require_range, suggestion
from escapekit.core.parallel import random_stream
from escapekit.escapes import geometry
from escapekit.strategies.api.choosing import StrategyChoice, choose, limits_of
from escapekit.strategies.model import Model
from escapekit.strategies.read.trial_table import TrialTable
from escapekit.strategies.simulation import Design, assumed_values
from escapekit.strategies.strategy import NOISES, SIGMA_SECOND
from escapekit.strategies.trials import MOST_TRIALS, Trials
from escapekit.tables.reader import read_table

Approaches = TrialTable | pd.DataFrame | Mapping[str, ArrayLike]


def predict_turns(strategy: StrategyChoice, approaches: Approaches, **parameters: float) -> pd.DataFrame:
    """The turn that a strategy makes without noise.

    Args:
        strategy: A name, or your own strategy.
        approaches: `bearing_deg`, and `threat_heading_deg` and other columns if the strategy reads them.
        **parameters: By their names in `fits.csv`, such as `max_turn_deg`, `chi_deg` or `preferred_deg`.

    Returns:
        `turn_deg` for each approach. At a tie, such as a threat dead ahead, the prey goes either way half of
        the time: `turn_deg` is then the turn to the left and `other_turn_deg` the turn to the right.
    """
    model, trials = _setting(strategy, _frame(approaches), parameters)
    _require_all(model, parameters, noises=False)
    branches = model.predict(trials, model.point(assumed_values(model, parameters)))
    if branches is None:
        raise InputError(
            f"The strategy '{model.strategy.name}' aims for no single turn. Use simulate_trials or "
            "turn_log_density."
        )
    left, right = np.degrees(branches.max(axis=1)), np.degrees(branches.min(axis=1))
    return pd.DataFrame({"turn_deg": left, "other_turn_deg": np.where(left > right, right, np.nan)})


def turn_log_density(strategy: StrategyChoice, trials: Approaches, **parameters: float) -> Floats:
    """The log density, per radian, of each trial's `turn_deg`. Its mean is −`nll_per_trial`.

    Args:
        strategy: A name, or your own strategy.
        trials: As for `predict_turns`, with `turn_deg`. Single values are repeated to match the others.
        **parameters: All that the strategy has, by their names in `fits.csv`. Giving `sigma_heading_rad` in
            place of `sigma_deviation_rad` puts the noise on the threat's heading.
    """
    frame = _frame(trials)
    model, approaches = _setting(strategy, frame, parameters)
    _require_all(model, parameters, noises=True)
    turns = wrap(np.radians(_complete(frame, "turn_deg")))
    return model.likelihood(approaches.with_turns(turns)).each(assumed_values(model, parameters))


def simulate_trials(
    strategy: StrategyChoice, approaches: int | Approaches = 200, *, seed: int = 0, **parameters: float
) -> pd.DataFrame:
    """A simulated trial table, from prey that follow a strategy with noise.

    Args:
        strategy: A name, or your own strategy.
        approaches: A table as for `predict_turns`, whose columns are kept; or a number of threats, which come
            from all round and aim at the prey give or take 45°.
        seed: Seed of the random numbers.
        **parameters: As for `turn_log_density`. A noise level that is not given is 0.4 rad.
    """
    rng = random_stream(seed, "simulate")
    if isinstance(approaches, int | np.integer):
        require_range("The number of trials", int(approaches), 1, MOST_TRIALS)
        approaches = Design().draw(int(approaches), rng).as_table()
    frame = _frame(approaches)
    model, trials = _setting(strategy, frame, parameters)
    return frame.assign(turn_deg=np.degrees(model.draw(trials, assumed_values(model, parameters), rng)))


def closest_approach(trials: Approaches) -> pd.DataFrame:
    """When and how near the threat comes if both keep straight on (Jiao et al. 2023, SI Eq. 3–6).

    Args:
        trials: `distance_m`, `bearing_deg`, `threat_heading_deg`, `turn_deg`, `prey_speed_m_s` and
            `threat_speed_m_s`.

    Returns:
        `time_s` and `distance_m`. If the two are parting from the start, the closest approach is at time 0.
    """
    table = read_table(_frame(trials))
    bearing, heading, turn = (
        np.radians(table.numbers(name)) for name in ("bearing_deg", "threat_heading_deg", "turn_deg")
    )
    distance, prey, threat = (
        table.numbers(name) for name in ("distance_m", "prey_speed_m_s", "threat_speed_m_s")
    )
    time, nearest = geometry.closest_approach(distance, bearing, heading, turn, prey, threat)
    return pd.DataFrame({"time_s": time, "distance_m": nearest})


def _frame(columns: Approaches) -> pd.DataFrame:
    if isinstance(columns, pd.DataFrame):
        return columns
    if isinstance(columns, TrialTable):
        return columns.table
    arrays = {name: np.atleast_1d(values) for name, values in columns.items()}
    if len(lengths := {len(values) for values in arrays.values()} - {1}) > 1:
        raise InputError(f"The columns have {listing(sorted(lengths))} values. Give each as many, or one.")
    return pd.DataFrame(dict(zip(arrays, np.broadcast_arrays(*arrays.values()), strict=True)))


def _complete(frame: pd.DataFrame, column: str) -> Floats:
    table = read_table(frame)
    values = table.numbers(column)
    table.refuse(column, np.isnan(values), "is blank. Fill it in or drop the row")
    return values


def _setting(
    strategy: StrategyChoice, frame: pd.DataFrame, parameters: Mapping[str, float]
) -> tuple[Model, Trials]:
    fixed = {name: parameters[name] for name in ("chi_deg", "contralateral_deg") if name in parameters}
    chosen = choose(
        [strategy],
        "threat_heading_deg" in frame,
        chi_deg=fixed.get("chi_deg", 60),
        contralateral_deg=min(fixed.get("contralateral_deg", 90), 180),
    )
    if len(chosen.strategies) > 1:
        raise InputError("Give one strategy, by its name or as a function.")
    read_table(frame).require(*chosen.columns)
    bearing = wrap(np.radians(_complete(frame, "bearing_deg")))
    heading = (
        wrap(np.radians(_complete(frame, "threat_heading_deg")))
        if chosen.strategies[0].uses_heading
        else None
    )
    (limit,) = limits_of(parameters.get("max_turn_deg"))
    model = Model(
        chosen.strategies[0], limit, "heading" if SIGMA_SECOND["heading"] in parameters else "deviation"
    )
    known = [*(parameter.name for parameter in model.space.parameters), *model.constants]
    if unknown := [name for name in parameters if name not in (*known, *NOISES)]:
        raise InputError(
            f"The strategy '{model.strategy.name}' has no parameter "
            f"'{unknown[0]}'.{suggestion(unknown[0], known)} It has {listing(known)}."
        )
    return model, Trials(bearing, heading, np.zeros(len(frame)), covariates=frame[chosen.columns])


def _require_all(model: Model, parameters: Mapping[str, float], noises: bool) -> None:
    absent = [
        each.name
        for each in model.space.parameters
        if each.name not in parameters and (noises or each.kind != "noise")
    ]
    if absent:
        raise InputError(f"The strategy '{model.strategy.name}' also needs {listing(absent)}.")
