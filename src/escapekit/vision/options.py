"""The keyword arguments that `reconstruct_vision` and `compare_decisions` share."""

from dataclasses import fields, replace
from typing import Any, cast

from escapekit.tracks.api.reading import TrackOptions
from escapekit.vision.sensing import Body, Sensing


class SensingOptions(TrackOptions, total=False):
    """The fields of `Sensing` but for the delay, and the options of `clean_tracks`."""

    body: Body | None
    body_length_mm: float | None
    height_ratio: float | None
    range_m: float | None
    blind_deg: float | None
    least_visible: float | None
    nearest_m: float | None
    smooth_s: float | None


def with_options(sensing: Sensing, options: SensingOptions) -> tuple[Sensing, TrackOptions]:
    """The sensing with these options in place of its own, and the options that are about tracks."""
    given: dict[str, Any] = {name: value for name, value in options.items() if value is not None}
    own = {field.name: given.pop(field.name) for field in fields(Sensing) if field.name in given}
    return replace(sensing, **own), cast(TrackOptions, given)
