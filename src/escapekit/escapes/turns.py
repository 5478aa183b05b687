"""The turn of a body in each stage, and whether the tracks can support it.

Three things can make a stage's turn wrong while it looks right: frames too far apart for the strokes, points
that were lost or misplaced just when they moved fastest, and a heading drawn between two points that fold
together. Each is tested for here, and then the number is withheld with its reason.
"""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np

from escapekit.core.angles import wrap
from escapekit.core.arrays import Bools, Floats
from escapekit.escapes.activity import Burst, fastest
from escapekit.escapes.animal import Animal
from escapekit.escapes.stages import PRELIMINARY_BEND, Stages, find_stages, peak_offset
from escapekit.tracks import series
from escapekit.tracks.body import distances
from escapekit.tracks.motion import step_lengths

Obstacle = Literal["", "no body", "coarse", "folds", "unseen"]
OBSTACLES = {
    "coarse": "too few frames to time the stages",
    "folds": "the line of the heading folds or tilts, so the stages' turns are unknown",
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
# A gap of this share of a stroke could hide a swing.
_HIDES_A_SWING = 0.65
_SAME_SWING = 0.7
_LARGEST_STEP = np.radians(135)
# A line along a stiff part keeps its length. These are shares of its length at rest.
_FOLDED = 0.58
_STRETCHED = 1.5
_AXIS_STRETCHED = 1.2
_RESTING_FRAMES = 8
_OUTLIER = np.radians(20)
_LONGEST_AXIS_LENGTHS = 0.6
_SWUNG_AXIS = 0.85
_WEAK_TURN = np.radians(60)
# Without the last fifth of the body, stage 2 of a weak start is shorter by about this share.
_TAIL_LAG = 0.3
_MOST_TAIL_EFFECT = np.radians(10)


class Turning(NamedTuple):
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
    bends: bool = False
    """Whether the body bends at all, even if its stages could not be followed."""
    whole_turns_known: bool = True
    """False if the heading could have gone either way round between two frames."""

    def after(self, stage: Literal[1, 2]) -> float:
        """The turn at the end of a stage, or NaN if it cannot be measured."""
        frame = (self.stages.first, self.stages.second)[stage - 1] if self.stages else None
        if frame is None or self.obstacle or np.isnan(self.ends[stage - 1]):
            return np.nan
        if self.whole_turns_known:
            # The head may swing by 20° in a frame while the bend is at its extreme, which is between frames.
            return _between_frames(self.angle, self.ends[stage - 1])
        # In stage 1 the head goes the way that the body bends.
        middle = np.sign(np.nan_to_num(self.bend[frame])) * np.pi / 2 * (stage == 1)
        return float(middle + wrap(self.angle[frame] - middle))


def turning_of(animal: Animal, burst: Burst, before: float, window: int) -> Turning:
    """The rotation in a burst from the heading `before` it, with angles smoothed over `window` frames."""
    frames = slice(burst.onset, burst.end + 1)
    bend = np.empty(burst.end + 1 - burst.onset)
    bend.fill(np.nan)
    if animal.heading is None:
        return Turning(angle=bend, bend=bend, obstacle="no body")
    heading_sound, span = _heading_soundness(animal, burst)
    # One misplaced point can wind the heading once round, so it is unwrapped again without those frames.
    heading = series.unwrap(np.where(heading_sound, animal.heading[frames] - before, np.nan))
    steps = np.abs(np.ediff1d(np.concatenate([[0.0], heading[heading_sound]])))
    series.bridge_gaps(heading, len(heading))
    angle = series.smooth(heading, window, 2)

    # The bend gives the stages if it was seen well enough, and otherwise the heading does.
    stages = None
    if animal.has_midline:
        bend = _without_outliers(animal.bend(frames, animal.outline), _bend_soundness(animal, burst), window)
        stages = find_stages(bend, burst.finished, is_bend=True, at_rest=_bend_at_rest(animal, burst, bend))
    bend_sound = ~np.isnan(bend)
    of_bend = stages is not None and _supported(stages, bend_sound, _HIDES_A_SWING)
    of_heading = None
    if not (of_bend and bend_sound.all()):
        of_heading = find_stages(np.where(heading_sound, angle, np.nan), burst.finished, is_bend=False)
        of_bend = of_bend and not _missed_a_swing(stages, of_heading, bend_sound)
    bend_lost = stages is not None and not of_bend
    first_bend = (stages and stages.first) or np.inf
    stages = stages if of_bend else of_heading
    last = min((stages and stages.second) or len(angle), len(angle) - 1)
    first_end, second_end = _ends(stages, bend if of_bend else angle)

    obstacle: Obstacle = ""
    if _is_coarse(animal, burst, (first_end, second_end)):
        obstacle = "coarse"
    elif _folds(animal, span[: last + 1]):
        obstacle = "folds"
    elif stages is not None:
        # No body swings back in a fraction of the time that it took to bend. And the head swings less than
        # the tail, so without the bend a small swing back can be missed.
        too_soon = of_bend and first_end < second_end < _SHORTEST_BOTH * first_end
        too_late = bend_lost and second_end > _LONGEST_BOTH * first_end
        if too_soon or too_late or not _supported(stages, heading_sound, 1.0 if of_bend else _HIDES_A_SWING):
            obstacle = "unseen"
        elif not _was_seen(stages, stages.first, heading_sound & bend_sound if of_bend else heading_sound):
            first_end = np.nan
        elif bend_lost and first_bend < _SAME_SWING * first_end:
            # The head went on turning after what was seen of the bend had turned back.
            first_end = np.nan
    return Turning(
        angle=angle,
        bend=bend,
        largest_bend=np.nan if obstacle == "coarse" else _largest_bend(animal, frames, bend, window),
        stages=stages,
        of_bend=of_bend,
        ends=(first_end, second_end),
        obstacle=obstacle,
        bends=of_bend or bend_lost,
        whole_turns_known=not (obstacle or (steps[: 2 * last + 1] > _LARGEST_STEP).any()),
    )


def was_already_bent(animal: Animal, burst: Burst, turning: Turning) -> bool:
    """Whether the body was far more bent at the onset than usual, which suggests that the onset is late."""
    if not abs(turning.bend[0]) > PRELIMINARY_BEND:
        return False
    earlier = animal.bend(slice(max(0, burst.onset - round(animal.fps)), burst.onset + 1), animal.outline)
    return bool(abs(turning.bend[0]) > series.quantile_of_known(np.abs(earlier)) + PRELIMINARY_BEND)


def depends_on_the_tail(turning: Turning) -> bool:
    """Whether the turn of stage 2 would be another if more of the tail were seen.

    In a weak start the bend is a shallow wave that travels down the body. That of a midline that is too short
    then peaks early, while the head still swings. The heading, which stands in for a lost bend, does too.
    """
    first, second = turning.ends
    if not (turning.bends and second > 0):
        return False
    is_weak = not series.greatest(np.abs(turning.angle[: int(second) + 2])) > _WEAK_TURN
    if not turning.of_bend:
        return is_weak
    lag = _TAIL_LAG * (second - first if second > first else np.fmin(first, second / 2))
    times = second + lag * np.array([-1, 0, 1, -1.5, 1.5])
    earlier, now, later, *further = np.interp(times, np.arange(len(turning.angle)), turning.angle)
    # In a strong start the head turns back as the bend does, so only a steady swing shows an early end.
    effect = np.abs(np.array([earlier, later, *further]) - now).max() if is_weak else abs(later - earlier) / 4
    return bool(effect > _MOST_TAIL_EFFECT)


def _bend_at_rest(animal: Animal, burst: Burst, bend: Floats) -> float:
    """The bend at the onset or just before it. If neither is known, the body is taken to be straight."""
    if not np.isnan(bend[0]):
        return float(bend[0])
    earlier = animal.bend(slice(max(0, burst.onset - _RESTING_FRAMES), burst.onset + 1), animal.outline)
    return float(np.nan_to_num(series.quantile_of_known(earlier)))


def _between_frames(angle: Floats, time: float) -> float:
    """The angle at a time in frames, on the parabola through the three nearest if they are known."""
    frame = round(time)
    offset = time - frame
    if not 0 < frame < len(angle) - 1 or np.isnan(angle[frame - 1] + angle[frame + 1]):
        return float(angle[frame])
    before, middle, after = angle[frame - 1 : frame + 2].tolist()
    return float(middle + offset * (after - before + offset * (before - 2 * middle + after)) / 2)


def _ends(stages: Stages | None, angle: Floats) -> tuple[float, float]:
    first, second = (
        np.nan if end is None else end + peak_offset(angle, end)
        for end in ((stages.first, stages.second) if stages else (None, None))
    )
    return first, second


def _length_and_rest(animal: Animal, burst: Burst, ends: Sequence[int]) -> tuple[Floats, float]:
    """The distance between two points in each frame of a burst, NaN if either is unseen, and at rest."""
    first = max(0, burst.onset - _RESTING_FRAMES)
    points = animal.points[first : burst.end + 1]
    length = distances(points, ends[:1], ends[1:])[:, 0]
    at_rest = float(series.quantile_of_known(length[: burst.onset - first + 1]))
    observed = animal.observed[burst.onset : burst.end + 1]
    return np.where(
        observed[:, ends[0]] & observed[:, ends[1]], length[burst.onset - first :], np.nan
    ), at_rest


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
    return sound, (length + slack) / (at_rest or np.nan)


def _without_outliers(bend: Floats, sound: Bools, window: int) -> Floats:
    """The smoothed bend, NaN where it is unsound. In a fast film, a frame far from both neighbours is too."""
    bend = np.where(sound, bend, np.nan)
    if window > 3:
        beyond = np.maximum(
            bend[1:-1] - np.fmax(bend[:-2], bend[2:]), np.fmin(bend[:-2], bend[2:]) - bend[1:-1]
        )
        if len(bend) > 4:
            # A quick stroke's own extreme is as far beyond them, but a cubic through four frames leads there.
            between = (bend[1:-3] + bend[3:-1]) / 2
            overshoot = (2 * between - bend[:-4] - bend[4:]) / 6
            misfit = np.abs(bend[2:-2] - between - overshoot) - np.abs(overshoot) / 2
            beyond[1:-1] = np.fmin(beyond[1:-1], misfit)
        bend[1:-1][beyond > _OUTLIER] = np.nan
    unknown = np.isnan(bend)
    series.bridge_gaps(bend, len(bend))
    return np.where(unknown, np.nan, series.smooth(bend, window, 2))


def _largest_bend(animal: Animal, frames: slice, outline: Floats, window: int) -> float:
    if np.isnan(outline).all():
        return np.nan
    bend = _without_outliers(animal.bend(frames, slice(None)), ~np.isnan(outline), window)
    return float(np.fmax.reduce(np.abs(bend)))


def _supported(stages: Stages, sound: Bools, longest_share: float) -> bool:
    """Whether the last stage's end was seen, with no gap before it of more than a share of a stroke."""
    if stages.first is None:
        return bool(sound.all())
    last = stages.second or stages.first
    gaps = series.stretches(~sound[: last + 1]).tolist()
    longest = longest_share * _stroke(stages)
    return _was_seen(stages, last, sound) and all(stop - start <= longest for start, stop in gaps)


def _missed_a_swing(of_bend: Stages | None, of_heading: Stages | None, bend_sound: Bools) -> bool:
    """Whether the heading shows the end of a stage that was lost in a gap of the bend."""
    if not (of_bend and of_bend.first and of_heading and of_heading.first and of_heading.second):
        return False
    first, second = of_heading.first, of_heading.second
    if of_bend.second is None or of_bend.second == of_bend.first:
        if not bend_sound[second:].all():
            return second > first
    elif 4 * (of_bend.second - first) < second - first and not bend_sound[: of_bend.second].all():
        # A tail that strays in stage 1 seems to swing back while the head is still on its way.
        return True
    # What the bend takes for stage 1 is then stage 2.
    return not bend_sound[first] and 2 * of_bend.first > first + second


def _was_seen(stages: Stages, end: int | None, sound: Bools) -> bool:
    """Whether any gap at the end of a stage is too short to hide much of the swing."""
    stroke = _stroke(stages)
    longest = max(0.3 * stroke, stroke / 2 - 1)
    gaps = series.stretches(~sound[: (end or 0) + stroke + 1]).tolist()
    return end is not None and not any(
        start - 1 <= end <= stop and stop - start > longest for start, stop in gaps
    )


def _stroke(stages: Stages) -> int:
    """The frames in the shorter stage."""
    first = stages.first or 0
    return min(first, (stages.second or first) - first or first)


def _is_coarse(animal: Animal, burst: Burst, ends: tuple[float, float]) -> bool:
    """Whether strokes could fall between the frames. They may then look like slower ones (aliasing)."""
    sustained = fastest(step_lengths(animal.centre[burst.onset : burst.end + 1]))
    first, second = np.array(ends) - (burst.start - burst.onset)
    brief = (
        first < _FEWEST_FRAMES_IN_FIRST * (1 if second > first else 2)
        or first < second < _FEWEST_FRAMES_IN_BOTH
    )
    limit = _MOST_LENGTHS_PER_FRAME / (2 if animal.fps < _ALIASING_FPS and not np.isnan(first) else 1)
    # Two points may span only the stiff front third of a fish.
    limit *= 1 if animal.has_midline else 3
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
