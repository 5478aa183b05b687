"""A fitted rule with all that is needed to run it again, and its JSON."""

import json
import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Literal, get_args

import numpy as np

from escapekit.core.arrays import Floats
from escapekit.core.errors import InputError, listing, require_choice, require_range
from escapekit.decisions.models import MODELS
from escapekit.vision.sensing import Sensing

Likelihood = Literal["hazard", "window-mean", "one-chance"]

_FORMAT, _VERSION = "escapekit decision fit", 1
_UNITS = {"size": "deg", "loom": "deg/s", "translation": "deg/s"}


@dataclass(frozen=True, kw_only=True)
class DecisionFit:
    """A model with its fitted values, and the sensing that they belong to."""

    model: str
    """A built-in model's code, or the name of a user's rule."""
    parameters: Mapping[str, float]
    intercepts: Mapping[str, float | None]
    """By family, the commonest first. None stands for a family whose intercept has no finite value."""
    likelihood: Likelihood
    """'one-chance' is a table of stimuli with one row per animal."""
    interval_s: float | None
    """The time between frames, which a hazard is per."""
    sensing: Sensing
    own_stimuli: bool = False
    """The stimuli came from the user's table, so that of `sensing` only the delay is known."""

    def __post_init__(self) -> None:
        require_choice("The likelihood", self.likelihood, get_args(Likelihood))
        if self.likelihood == "hazard":
            require_range("The frame interval, in seconds,", self.interval_s or 0, 0, above=True)
        if self.model in MODELS and set(self.parameters) != set(MODELS[self.model].parameters):
            raise InputError(f"The parameters of {self.model} are {listing(MODELS[self.model].parameters)}.")
        intercepts = [value for value in self.intercepts.values() if value is not None]
        if not intercepts or not all(map(math.isfinite, [*intercepts, *self.parameters.values()])):
            raise InputError("A fit needs an intercept, and all of its values must be finite numbers.")
        if self.model == "rr":
            require_range("ratio", self.parameters["ratio"], 0)
            require_range("gamma_deg_s", self.parameters["gamma_deg_s"], 0, above=True)
            require_range("tau_s", self.parameters["tau_s"], 0, above=True)

    @property
    def values(self) -> Floats:
        """The parameters in the order in which the compiled model takes them."""
        names = MODELS[self.model].parameters if self.model in MODELS else self.parameters
        return np.array([self.parameters[name] for name in names], dtype=float)

    def intercept(self, family: str | None = None) -> float:
        """A family's intercept; by default, that of the commonest family that has one."""
        finite = {name: value for name, value in self.intercepts.items() if value is not None}
        family = next(iter(finite)) if family is None else family
        require_choice("The family", family, finite)
        return finite[family]

    def require_per_frame(self) -> None:
        """Refuse a fit whose probability is not that of responding in one frame."""
        if self.likelihood != "hazard":
            raise InputError(
                f"This fit of {self.model} used the {self.likelihood} likelihood, so it gives no probability "
                "per frame and cannot be simulated. Fit time series with --likelihood hazard."
            )

    def to_json(self) -> str:
        record = {"format": _FORMAT, "format_version": _VERSION, **asdict(self), "units": _UNITS}
        return json.dumps(record, indent=2, ensure_ascii=False, allow_nan=False) + "\n"

    @classmethod
    def from_json(cls, text: str | bytes, name: str) -> "DecisionFit":
        """The inverse of `to_json`. `name` is what errors call the text."""
        try:
            record = json.loads(text)
            if record.pop("format") != _FORMAT or record.pop("units") != _UNITS:
                raise ValueError("its format or units are unknown")
            if record.pop("format_version") > _VERSION:
                raise InputError("It was written by a newer escapekit. Upgrade to read it.")
            return cls(**{**record, "sensing": Sensing(**record["sensing"])})
        except InputError as error:
            raise InputError(f"{name}: {error}") from error
        except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
            raise InputError(f"{name} is not a fit saved by `decisions compare` ({error!r}).") from error
