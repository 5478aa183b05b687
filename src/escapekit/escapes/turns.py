"""The turn of a body in each stage, and whether the tracks can support it.

Three things can make a stage's turn wrong while it looks right: frames too far apart for the strokes, points
that were lost or misplaced just when they moved fastest, and a heading drawn between two points that fold
together. Each is tested for here, and then the number is withheld with its reason.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from escapekit.core.angles import wrap
from escapekit.core.arrays import Bools, Floats
from escapekit.escapes.activity import Burst
from escapekit.escapes.animal import Animal
from escapekit.escapes.stages import Stages, find_stages, peak_offset
from escapekit.tracks import series
from escapekit.tracks.body import lengths

Obstacle = Literal["", "no body", "coarse", "folds", "unseen"]
OBSTACLES = {
    "coarse": "too few frames to time the stages",
    "folds": "the line of the heading folds as the body bends, so the stages' turns are unknown",
    "unseen": "points were lost or misplaced during the stages",
}

# A fish advances about 0.6 lengths in a beat of its tail, which must span several frames.
_MOST_LENGTHS_PER_FRAME = 0.4
# Below this rate the quickest fish beat more than once in two frames, so a fast one needs a wider margin.
_ALIASING_FPS = 200
_FEWEST_FRAMES_IN_BOTH = 4.0
_FEWEST_FRAMES_IN_FIRST = 1.6
# Both stages together, over stage 1.
_SHORTEST_BOTH = 1.3
_LONGEST_BOTH = 2.6
_LARGEST_STEP = np.radians(135)
# A line along a stiff part keeps its length. These are shares of its length at rest.
_FOLDED = 0.58
_STRETCHED = 1.5
_AXIS_STRETCHED = 1.2
_RESTING_FRAMES = 8
_OUTLIER = np.radians(20)
_LONGEST_AXIS_LENGTHS = 0.6
_SWUNG_AXIS = 0.85


@dataclass(frozen=True, kw_only=True, eq=False)
class Turning:
    """A body's rotation after the onset. Frames count from the onset, and angles are in radians."""

    angle: Floats
    """The change of heading in each frame, unwrapped."""
    bend: Floats
    """Through a few points of the midline. NaN without one."""
    largest_bend: float = np.nan
    """Through all of its points."""
    stages: Stages | None = None
    """None if the animal has no heading, or neither bends nor turns."""
    of_bend: bool = False
    """Whether the stages come from the bend, and not the heading."""
    ends: tuple[float, float] = (np.nan, np.nan)
    """The ends of the stages, between frames. NaN if unknown."""
    obstacle: Obstacle = ""
    """Why the stages cannot be measured."""
    patched: bool = False
    """Whether some points were unusable during the stages, though enough were left."""
    whole_turns_known: bool = True
    """False if the heading could have gone either way round between two frames."""

    def at(self, frame: int | None) -> float:
        """The turn at the end of a stage, or NaN if it cannot be measured."""
        if frame is None or self.obstacle:
            return np.nan
        if self.whole_turns_known:
            return float(self.angle[frame])
        # In stage 1 the head goes the way that the body bends.
        first = self.of_bend and self.stages is not None and frame == self.stages.first
        middle = np.sign(np.nan_to_num(self.bend[frame])) * np.pi / 2 * first
        return float(middle + wrap(self.angle[frame] - middle))


def turning_of(animal: Animal, burst: Burst, before: float, window: int) -> Turning:
    """The rotation in a burst from the heading `before` it, with angles smoothed over `window` frames."""
    frames = slice(burst.onset, burst.end + 1)
    nothing = np.full(burst.end + 1 - burst.onset, np.nan)
    if animal.heading is None:
        return Turning(angle=nothing, bend=nothing, obstacle="no body")
    heading_sound, span = _heading_soundness(animal, burst)
    heading = animal.heading[frames] - before
    # One misplaced point can wind the heading once round, so it is unwrapped again without those frames.
    steady = series.unwrap(np.append(0, np.where(heading_sound, heading, np.nan)))[1:]
    series.bridge_gaps(steady, len(steady))
    angle = series.smooth(steady, window, 2)
    bend = nothing
    bend_sound = np.zeros(len(bend), dtype=bool)
    stages = None
    if animal.has_midline:
        bend_sound = _bend_soundness(animal, burst)
        bend = _without_outliers(animal.bend(frames, animal.outline), bend_sound, window)
        stages = find_stages(bend, burst.finished, is_bend=True)
    of_bend = stages is not None and _supported(stages, bend_sound)
    patched = stages is not None and not bend_sound[: _last_frame(stages, len(bend)) + 1].all()
    if not of_bend:
        stages = find_stages(np.where(heading_sound, angle, np.nan), burst.finished, is_bend=False)
    last = _last_frame(stages, len(angle))
    ends = (np.nan, np.nan)
    if stages is not None:
        first, second = (
            np.nan if end is None else end + peak_offset(bend if of_bend else angle, end)
            for end in (stages.first, stages.second)
        )
        ends = first, second
    steps = np.abs(np.diff(np.append(0, steady[heading_sound])))
    # The head swings less than the tail, so without the bend a small swing back can be missed.
    implausible = patched and not of_bend and ends[1] > _LONGEST_BOTH * ends[0]
    # No body swings back in a fraction of the time that it took to bend.
    implausible |= ends[0] < ends[1] < _SHORTEST_BOTH * ends[0] and of_bend
    obstacle: Obstacle = ""
    if _is_coarse(animal, burst, ends):
        obstacle = "coarse"
    elif _folds(animal, span[: last + 1]):
        obstacle = "folds"
    elif stages is not None and (implausible or not _supported(stages, heading_sound, of_bend)):
        obstacle = "unseen"
    return Turning(
        angle=angle,
        bend=bend,
        largest_bend=np.nan if obstacle == "coarse" else _largest_bend(animal, frames, bend, window),
        stages=stages,
        of_bend=of_bend,
        ends=ends,
        obstacle=obstacle,
        patched=patched or not heading_sound[: last + 1].all(),
        whole_turns_known=not (obstacle or (steps[: 2 * last + 1] > _LARGEST_STEP).any()),
    )


def _length_and_rest(animal: Animal, burst: Burst, ends: Sequence[int]) -> tuple[Floats, float]:
    """The distance between two points in each frame of a burst, NaN if either is unseen, and at rest."""
    first = max(0, burst.onset - _RESTING_FRAMES)
    points = animal.points[first : burst.end + 1]
    length = lengths(points[:, ends[0]] - points[:, ends[1]])
    at_rest = float(series.quantile_of_known(length[: burst.onset - first + 1]))
    observed = animal.observed[burst.onset : burst.end + 1]
    return np.where(observed[:, ends[0]] & observed[:, ends[1]], length[burst.onset - first :], np.nan), at_rest


def _bend_soundness(animal: Animal, burst: Burst) -> Bools:
    """In which frames the bend can be believed. But for whole turns, only the two end segments set it."""
    sound = np.ones(burst.end + 1 - burst.onset, dtype=bool)
    for ends in (animal.outline[:2], animal.outline[-2:]):
        length, at_rest = _length_and_rest(animal, burst, ends)
        # A misplaced point may stretch a segment. A bend can only shorten it.
        sound &= length < np.fmin(_STRETCHED * at_rest, animal.length) + 3 * animal.noise
    return sound


def _heading_soundness(animal: Animal, burst: Burst) -> tuple[Bools, Floats]:
    """In which frames the heading can be believed, and the length of its line as a share of that at rest."""
    frames = slice(burst.onset, burst.end + 1)
    if animal.axis is None:
        return animal.visible[frames], np.ones(burst.end + 1 - burst.onset)
    length, at_rest = _length_and_rest(animal, burst, animal.axis)
    at_rest = at_rest if at_rest > 0 else float(series.quantile_of_known(length))
    slack = 3 * animal.noise
    sound = (length > _FOLDED * at_rest - slack) & (length < _AXIS_STRETCHED * at_rest + 2 * slack)
    return sound, (length + slack) / max(at_rest, 1e-300)


def _without_outliers(bend: Floats, sound: Bools, window: int) -> Floats:
    """The smoothed bend, NaN where it is unsound. In a fast film, a frame far from both neighbours is too."""
    bend = np.where(sound, bend, np.nan)
    if window > 3:
        beyond = np.abs(bend[1:-1] - np.clip(bend[1:-1], np.fmin(bend[:-2], bend[2:]), np.fmax(bend[:-2], bend[2:])))
        bend[1:-1][beyond > _OUTLIER] = np.nan
    unknown = np.isnan(bend)
    series.bridge_gaps(bend, len(bend))
    return np.where(unknown, np.nan, series.smooth(bend, window, 2))


def _largest_bend(animal: Animal, frames: slice, outline: Floats, window: int) -> float:
    if np.isnan(outline).all():
        return np.nan
    bend = _without_outliers(animal.bend(frames, slice(None)), ~np.isnan(outline), window)
    return float(np.fmax.reduce(np.abs(bend)))


def _last_frame(stages: Stages | None, frames: int) -> int:
    return min((stages and stages.second) or frames, frames - 1)


def _supported(stages: Stages, sound: Bools, ends_only: bool = False) -> bool:
    """Whether the stages' ends were seen, with no gap before them that could hide a swing."""
    if stages.first is None:
        return bool(sound.all())
    second = stages.second or stages.first
    stroke = min(stages.first, second - stages.first or stages.first)
    for start, stop in series.stretches(~sound[: second + stroke + 1]).tolist():
        at_an_end = any(start - 1 <= end <= stop for end in (stages.first, second))
        longest = max(0.3 * stroke, stroke / 2 - 1) if at_an_end else stroke * (1.0 if ends_only else 0.65)
        if start <= second + 1 and stop - start > longest:
            return False
    return True


def _is_coarse(animal: Animal, burst: Burst, ends: tuple[float, float]) -> bool:
    """Whether strokes could fall between the frames. They may then look like slower ones (aliasing)."""
    steps = lengths(np.diff(animal.centre[burst.onset : burst.end + 1], axis=0))
    sustained = np.fmax.reduce(np.minimum(steps[1:], steps[:-1]), initial=0)
    first, second = np.array(ends) - (burst.start - burst.onset)
    brief = first < _FEWEST_FRAMES_IN_FIRST * (1 if second > first else 2) or first < second < _FEWEST_FRAMES_IN_BOTH
    limit = _MOST_LENGTHS_PER_FRAME / (2 if animal.fps < _ALIASING_FPS and not np.isnan(first) else 1)
    # A stiff body that turns over many frames has no strokes to miss, however fast it flies.
    gradual = not animal.has_midline and first >= 2 * _FEWEST_FRAMES_IN_BOTH
    return bool(brief or (sustained > limit * animal.length and not gradual))


def _folds(animal: Animal, span: Floats) -> bool:
    """Whether the heading's line shortens as only a line across a bend does."""
    if animal.axis is None:
        return False
    # A line that is known to span most of the body is a poor heading in any real bend.
    share = abs(animal.axis[0] - animal.axis[1]) / (animal.points.shape[1] - 1)
    short = span < (_SWUNG_AXIS if animal.has_midline and share > _LONGEST_AXIS_LENGTHS else _FOLDED)
    return bool(short.any() if not animal.has_midline else (short[1:] & short[:-1]).any())
