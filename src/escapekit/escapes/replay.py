"""What is kept of each trial for playing it back, so that a batch never holds all of its tracks.

A short trial is kept whole. Of a long one, every frame is kept near the moments that matter: the stimulus,
the onsets and the fastest movements. Between them only evenly spaced frames are kept, but each with the
highest speed until the next, so that no burst can hide from the reviewer.

Times are rows of the tracks. Positions are in the tracker's own coordinates, because they go on its video.
"""

import math
from bisect import bisect
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from escapekit.core.arrays import Bools, Floats, Ints, evenly_spaced
from escapekit.escapes.activity import activity_of, fastest
from escapekit.escapes.animal import Animal, bend_of
from escapekit.escapes.zones import Zone
from escapekit.tracks.tracks import Origin, Tracks

Singles = NDArray[np.float32]

_MOST_POINTS = 12
_SPURTS = 3
_SPURTS_APART_S = 0.5
_SPURT_OVER_NOISE = 15
_SPURT_OVER_USUAL = 5
_SPREAD_SHARE = 0.25
# What follows a moment shows more than what precedes it, and a spurt matters less than an onset.
_BEFORE_COSTS = 2.5
_SPURT_COSTS = 4.0
_MARGINS = 511


@dataclass(frozen=True, kw_only=True, eq=False)
class TrialReplay:
    """One animal in one trial. Each array has an entry for each of the `rows`."""

    origin: Origin
    fps: float
    first_frame: int
    clip_rows: int
    """The length of the whole clip's tracks."""
    checksum: float
    """Of the animal's whole path, to tell apart tracks that came from no file."""
    stimulus: float | None
    searched: tuple[int, int]
    """The rows between which an escape was looked for."""
    moments: Floats
    spurts: Floats
    rows: Ints
    points: Singles
    """The body from head to tail, or only its centre, shaped (row, point, 2)."""
    observed: Bools
    body_length: float
    """NaN if unknown."""
    threat: Singles | None
    zones: Sequence[Zone]
    traces: dict[str, Singles]
    """By their labels, which state the units. The speed is the first."""
    top_speed: float
    """In the rows that were searched, and in the unit of the speed's trace."""

    @property
    def fastest_row(self) -> int | None:
        """The row to which the fastest step leads, if it stands out from the noise."""
        return int(self.spurts[0]) + 1 if len(self.spurts) else None

    def numbering(self) -> list[tuple[int, int]]:
        """The rows from which the file counts its frames anew, each with the file's number for it.

        There is one such row, unless the camera dropped frames that the tracks leave room for.
        """
        pieces = [(number + shift - self.first_frame, number) for number, shift in self.origin.renumbered]
        return pieces or [(0, self.first_frame)]

    def numbers(self, rows: Ints) -> tuple[Ints, Bools]:
        """The file's frame number for each row, and whether the camera really took that frame."""
        starts, firsts = np.array(self.numbering()).T
        piece = np.maximum(np.searchsorted(starts, rows, side="right") - 1, 0)
        counted = firsts[piece] + rows - starts[piece]
        last = np.append(firsts[1:] - 1, counted.max())[piece]
        return np.minimum(counted, last), counted <= last


def replay_of(
    animal: Animal,
    tracks: Tracks,
    *,
    span: tuple[int, int],
    searched: slice,
    stimulus: float | None,
    onsets: Sequence[float],
    threat: Floats | None,
    zones: Sequence[Zone],
    most_rows: int,
) -> TrialReplay:
    """At most `most_rows` of the rows from the first of `span` up to its last."""
    # The speed that the detector saw. A step belongs to the frame that it leads to.
    activity = activity_of(animal, searched)
    steps = activity.speed
    spurts = searched.start + _spurts(steps[searched], activity.noise, round(_SPURTS_APART_S * animal.fps))
    # If no escape was found, the fastest movement is the likeliest one to have been missed.
    moments = np.array([*(onsets or spurts[:1]), *([] if stimulus is None else [stimulus])] or [span[0]])
    rows = np.arange(span[0], span[1] + 1)
    if len(rows) > most_rows:
        kept = np.zeros(len(rows), dtype=bool)
        spread = int(_SPREAD_SHARE * most_rows)
        kept[evenly_spaced(len(rows), spread)] = True
        kept[nearest(rows, moments, spurts, most_rows - spread)] = True
        rows = rows[kept]
    arriving = np.concatenate([steps[span[0] - 1 : span[0]] if span[0] else [np.nan], steps[slice(*span)]])
    unit, size = ("mm", 1e3) if tracks.scaled else ("px", 1.0)
    speed_unit, per_frame = ("lengths", 1 / animal.length) if animal.length > 0 else (unit, size)
    traces = {f"Speed ({speed_unit}/s)": np.fmax.reduceat(arriving, rows - span[0]) * per_frame * animal.fps}
    points = animal.points.take(rows, axis=0)
    if animal.has_midline:
        traces["Bend (°, left is up)"] = np.degrees(bend_of(points[:, animal.outline]))
    if animal.heading is not None:
        traces["Turn (°, left is up)"] = np.degrees(
            _since(animal.heading[rows], rows, math.floor(moments[0]))
        )
    if animal.centre.shape[1] == 3:
        traces[f"Height ({unit})"] = size * animal.centre[rows, 2]
    drawn = evenly_spaced(points.shape[1], _MOST_POINTS) if points.shape[1] > _MOST_POINTS else slice(None)
    factors = tracks.origin.factors
    return TrialReplay(
        origin=tracks.origin,
        fps=animal.fps,
        first_frame=tracks.first_frame,
        clip_rows=len(tracks),
        checksum=float(np.nansum(animal.centre[:: len(tracks) // 100 + 1])),
        stimulus=stimulus,
        searched=(searched.start, searched.stop),
        moments=moments,
        spurts=spurts,
        rows=rows,
        points=(points[:, drawn, :2] / factors).astype(np.float32),
        observed=animal.observed.take(rows, axis=0)[:, drawn],
        body_length=animal.length / tracks.origin.unit,
        threat=None if threat is None else (threat[rows, :2] / factors).astype(np.float32),
        zones=[zone.converted(1 / factors) for zone in zones],
        traces={label: values.astype(np.float32) for label, values in traces.items()},
        top_speed=fastest(steps[searched]) * per_frame * animal.fps,
    )


def nearest(rows: Ints, moments: Floats, spurts: Floats, most: int) -> Ints:
    """The indices, in order, of up to `most` rows that are nearest to the moments and spurts.

    They lie within the widest margin about those times that holds so few, which is found by bisection.
    """
    if len(rows) <= most:
        return np.arange(len(rows))
    times = np.concatenate([moments, spurts])
    shares = np.where(np.arange(len(times)) < len(moments), 1, 1 / _SPURT_COSTS)
    places = rows.astype(float)

    def runs(margin: float) -> tuple[Ints, Ints]:
        """The starts and stops of the rows within a margin, without overlaps."""
        # With the starts and the stops sorted apart, the same rows are covered.
        starts = np.sort(places.searchsorted(times - margin * shares / _BEFORE_COSTS))
        stops = np.sort(places.searchsorted(times + margin * shares))
        starts[1:] = np.maximum(starts[1:], stops[:-1])
        return starts, stops

    def count(margin: float) -> int:
        starts, stops = runs(margin)
        return int((stops - starts).sum())

    widest = _BEFORE_COSTS * _SPURT_COSTS * (rows[-1] - rows[0])
    margins = (widest ** np.linspace(0, 1, _MARGINS)).tolist()
    starts, stops = runs(margins[max(0, bisect(margins, most, key=count) - 1)])
    sizes = stops - starts
    return np.asarray(np.repeat(stops - sizes.cumsum(), sizes) + np.arange(sizes.sum()))[:most]


def _spurts(speed: Floats, noise: float, apart: int) -> Floats:
    """The steps of the few highest speeds that are well apart, the highest first.

    Peaks of the noise are left out, because frames that were kept around them would show nothing.
    """
    left = np.fmax(speed, 0)
    if left.any():
        left[left < np.fmin(_SPURT_OVER_NOISE * noise, _SPURT_OVER_USUAL * np.nanmedian(speed))] = 0
    found: list[int] = []
    while len(found) < _SPURTS and left.any():
        found.append(int(left.argmax()))
        left[max(0, found[-1] - apart) : found[-1] + apart + 1] = 0
    return np.array(found, dtype=float)


def _since(values: Floats, rows: Ints, moment: float) -> Floats:
    """The values less the one that is known nearest to a moment."""
    distances = np.where(np.isnan(values), math.inf, np.abs(rows - moment))
    return np.asarray(values - values[distances.argmin()])
