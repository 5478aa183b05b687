"""What every model says about itself, whichever family it belongs to."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Literal, Protocol

import numpy as np


@dataclass(frozen=True)
class Parameter:
    """A quantity to fit, between two bounds. It has the name and unit of its column in the results."""

    name: str
    low: float = -np.inf
    high: float = np.inf
    kind: Literal["noise", "share", "plain"] = "plain"
    """A search moves a noise level by factors, and a share by its odds."""
    slow_below: float = -np.inf
    """A value under which the likelihood is slow to compute and changes little. A search goes there last."""


class Model(Protocol):
    """A model is one object that describes itself. Each family adds its likelihood and its optimiser."""

    @property
    def name(self) -> str:
        """What tables and users call it. No two models in a comparison share a name."""

    @property
    def description(self) -> str:
        """What it says that animals do, in words."""

    @property
    def parameters(self) -> Sequence[Parameter]:
        """What is fitted."""

    @property
    def contains(self) -> Collection[str]:
        """The names of the simpler models that are special cases of it."""
