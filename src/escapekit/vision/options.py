"""The keyword arguments that `reconstruct_vision` and `compare_decisions` share."""

from collections.abc import Mapping
from dataclasses import fields, replace
from typing import Any

from escapekit.vision.sensing import Sensing


def with_options(sensing: Sensing, options: Mapping[str, Any]) -> tuple[Sensing, Mapping[str, Any]]:
    """The sensing with these options in place of its own, and the options that are about tracks."""
    given: dict[str, Any] = {name: value for name, value in options.items() if value is not None}
    own = {field.name: given.pop(field.name) for field in fields(Sensing) if field.name in given}
    return replace(sensing, **own), (given)
