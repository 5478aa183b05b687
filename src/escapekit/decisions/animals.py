"""The size, speeds and flight time of the tracked animals, which a fit carries to the simulator.

A flight lasts until the responders' median speed has fallen nine tenths of the way from its peak back to the
calm speed. The flight speed is the mean of that median over the flight.
"""

from collections.abc import Sequence
from dataclasses import asdict, dataclass

import numpy as np

from escapekit.core.arrays import Floats, Ints
from escapekit.core.errors import require_range
from escapekit.decisions.onsets import change, speed_lag
from escapekit.tracks.body import lengths
from escapekit.tracks.series import quantile_of_known
from escapekit.vision.scene import Scene

USUAL_FLIGHT_S = 0.69
"""That of the simulator, for data in which no flight can be measured."""
NOMINAL_LENGTH_M = 0.2
"""The body length that tracks without a scale are taken to have. It changes no angle."""

_LONGEST_FLIGHT_S = 3.0
_CRUISE_SPAN_S = 0.1
_LEFT_OF_PEAK = 0.1
_CLEAR_FLIGHT = 2.0
_FRAMES_SAMPLED = 20


@dataclass(frozen=True, kw_only=True)
class FittedAnimals:
    """The animals that a rule was fitted to."""

    body_length_m: float
    cruise_speed_m_s: float
    flee_speed_m_s: float | None
    """None if the tracks show no burst of speed after the onsets."""
    flight_s: float
    """For how long after its onset an animal counted as fleeing."""
    recovery_s: float | None
    """The shortest time between two onsets of one animal. None if none responded twice."""
    group_size: int
    density_per_m2: float
    """That of a square, evenly filled, in which the group would be as widely spread."""
    extent_m: float
    """How far apart two members of a group can be."""

    def __post_init__(self) -> None:
        for name, value in asdict(self).items():
            require_range(f"The animals' {name}", 0 if value is None else value, 0)


@dataclass(frozen=True, kw_only=True)
class Motions:
    """What one recording shows of its animals, in metres and seconds."""

    length: float
    cruise: float
    flights: Floats
    """Each response's speed in the frames after its onset: (frame, response)."""
    group_size: float
    variance: float
    """Of the animals' positions along one axis, about the group's centre."""
    extent: float


def metres_per_unit(scene: Scene) -> float:
    return 1.0 if scene.tracks.scaled else NOMINAL_LENGTH_M / float(np.nanmedian(scene.lengths))


def motions_of(scene: Scene, animals: Ints, onsets: Ints) -> Motions:
    """Measure a recording in which these animals fled after these frames."""
    fps = scene.tracks.rate
    centre = scene.centre
    unit = metres_per_unit(scene)
    lag = speed_lag(fps)
    frames = onsets + np.arange(0, round(_LONGEST_FLIGHT_S * fps) + 2 * lag, lag)[:, None]
    paths = np.where(
        (frames < len(scene))[..., None], centre[frames.clip(max=len(scene) - 1), animals], np.nan
    )

    # A longer span keeps the tracker's noise out of slow speeds. Flights are too rare to move the median.
    span = max(1, round(_CRUISE_SPAN_S * fps))
    calm = centre[: max(onsets.min(initial=len(scene)), 10 * span) : span]
    groups = centre[:: max(1, len(scene) // _FRAMES_SAMPLED)].transpose(1, 0, 2)
    present = np.count_nonzero(~np.isnan(groups[..., 0]), axis=0)
    offsets = groups - np.nansum(groups, axis=0) / np.maximum(present, 1)[:, None]
    return Motions(
        length=unit * float(np.nanmedian(scene.lengths)),
        cruise=unit * fps / span * float(quantile_of_known(lengths(change(calm, 1)).ravel())),
        flights=unit * fps / lag * lengths(np.diff(paths, axis=0)),
        group_size=float(np.median(present)),
        variance=unit**2 * float(np.nansum(offsets**2)) / max(2 * np.maximum(present - 1, 0).sum(), 1),
        extent=2 * unit * float(np.nan_to_num(lengths(offsets)).max()),
    )


def flight_of(motions: Sequence[Motions], fps: float) -> tuple[float, float] | None:
    """How long a flight lasts and its mean speed, if the responders clearly sped up."""
    flights = np.concatenate([one.flights for one in motions], axis=1)
    if not flights.size:
        return None
    median = quantile_of_known(np.ascontiguousarray(flights.T))
    cruise = _median([one.cruise for one in motions])
    peak = int(np.nan_to_num(median[: len(median) // 3]).argmax())
    if not median[peak] > _CLEAR_FLIGHT * cruise:
        return None
    # At the least, the tracker's noise makes a speed between two frames look higher than the cruising speed.
    calm = max(cruise, min(float(np.nanmin(median[peak:])), median[peak] / _CLEAR_FLIGHT**2))
    fast = median[peak:] > calm + _LEFT_OF_PEAK * (median[peak] - calm)
    steps = peak + int(np.append(fast, False).argmin())
    return steps * speed_lag(fps) / fps, float(np.nanmean(median[:steps]))


def fitted_animals(
    motions: Sequence[Motions], flight_s: float, flee_speed_m_s: float | None, recovery_s: float | None
) -> FittedAnimals:
    """The medians over the recordings."""
    length = _median([one.length for one in motions])
    return FittedAnimals(
        body_length_m=length,
        cruise_speed_m_s=_median([one.cruise for one in motions]),
        flee_speed_m_s=flee_speed_m_s,
        flight_s=flight_s,
        recovery_s=recovery_s,
        group_size=max(2, round(_median([one.group_size for one in motions]))),
        # Positions that are even on a side of length a have the variance a² / 12.
        density_per_m2=_median([one.group_size / max(12 * one.variance, length**2) for one in motions]),
        extent_m=max(length, *(one.extent for one in motions)),
    )


def _median(values: list[float]) -> float:
    return float(np.nan_to_num(quantile_of_known(np.array(values))))
