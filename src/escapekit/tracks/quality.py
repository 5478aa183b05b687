"""How well each animal was tracked."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from escapekit.core.arrays import Floats
from escapekit.tracks import series
from escapekit.tracks.body import at_the_edge, lengths
from escapekit.tracks.cleaning import CleanTracks
from escapekit.tracks.motion import CLEAR_OF_JITTER

ORDINARY_FPS = 30.0
"""Sets the windows of a check when the frame rate is unknown. No time is ever reported by it."""
_MOST_ANIMALS_DRAWN = 8
_MOST_FRAMES_DRAWN = 1500
# A gap this soon after a stimulus could hide the response.
_RESPONSE_S = 0.5


@dataclass(frozen=True, kw_only=True)
class Quality:
    """The faults in one animal's track."""

    missing_share: float
    """Of the animal's points, those that are absent or doubtful."""
    longest_gap: int
    """The most frames in a row without its centre."""
    gap_at_stimulus: int
    """The most frames in a row without most of its points, at or just after any stimulus."""
    leaves_the_image: bool
    jumps: int
    flips: int
    head_first_share: float
    """Of its clear travel. NaN if it hardly moved, or has no heading of its own."""
    top_step: float


@dataclass(frozen=True, kw_only=True, eq=False)
class Overview:
    """Enough of a clip's first few animals to draw them. Arrays are shaped (time, individual, ...)."""

    individuals: tuple[str, ...]
    of_all: int
    frames: Floats
    fps: float | None
    scaled: bool
    centre: Floats
    step: Floats
    """The longest step until the next of `frames`."""
    heading: Floats
    body_lengths: Floats
    mirrored: bool


def assess(cleaned: CleanTracks, individual: int, stimuli: Sequence[float]) -> Quality:
    """The quality of one individual's track. The `stimuli` are rows of the tracks."""
    trusted = cleaned.trusted[:, individual]
    seen = cleaned.seen[individual]
    centre = cleaned.body.centre
    there = trusted[:, centre] if centre is not None and seen[centre] else trusted.max(axis=1)
    steps = _steps(cleaned, individual)
    size = lengths(steps)
    gaps = series.stretches(~there)
    start, stop = gaps[np.diff(gaps).argmax()].tolist() if len(gaps) else (0, 0)
    poses = cleaned.tracks.positions[max(0, start - 100) : max(start, 1), individual]
    unbridged = start > 0 and stop - start > cleaned.max_gap_s * cleaned.tracks.rate + 0.5
    return Quality(
        missing_share=1 - np.count_nonzero(trusted) / trusted.size,
        longest_gap=stop - start,
        gap_at_stimulus=max((_gap_at(cleaned, individual, row) for row in stimuli), default=0),
        leaves_the_image=unbridged and at_the_edge(poses, -1, cleaned.body_length[individual]),
        jumps=int(np.count_nonzero(cleaned.jumps[:, individual])),
        flips=len(series.stretches(cleaned.flipped[:, individual])),
        head_first_share=_share_head_first(cleaned, individual, steps, size),
        top_step=float(np.fmax.reduce(size, initial=np.nan)),
    )


def overview_of(cleaned: CleanTracks, fps: float | None) -> Overview:
    """What is drawn of a clip. Its `fps` is None if the file states none."""
    tracks = cleaned.tracks
    shown = slice(_MOST_ANIMALS_DRAWN)
    frames = np.arange(0, len(tracks), len(tracks) // _MOST_FRAMES_DRAWN + 1)
    steps = [np.append(lengths(_steps(cleaned, n)), np.nan) for n in range(len(tracks.individuals[shown]))]
    return Overview(
        individuals=tracks.individuals[shown],
        of_all=len(tracks.individuals),
        frames=(frames + tracks.first_frame).astype(float),
        fps=fps,
        scaled=tracks.scaled,
        centre=cleaned.centre[frames, shown],
        step=np.fmax.reduceat(np.transpose(steps), frames),
        heading=cleaned.heading_rad[frames, shown],
        body_lengths=cleaned.body_length[shown],
        mirrored=tracks.origin.mirrored,
    )


def _gap_at(cleaned: CleanTracks, individual: int, stimulus: float) -> int:
    seen = cleaned.seen[individual]
    gaps = series.stretches(2 * cleaned.observed[:, individual, seen].sum(axis=1) < seen.sum())
    near = (gaps[:, 1] >= stimulus) & (gaps[:, 0] <= stimulus + _RESPONSE_S * cleaned.tracks.rate)
    return int(np.diff(gaps[near]).max(initial=0))


def _steps(cleaned: CleanTracks, individual: int) -> Floats:
    steps = np.diff(cleaned.path(individual), axis=0)
    steps[cleaned.jumps[1:, individual]] = np.nan
    return steps


def _share_head_first(cleaned: CleanTracks, individual: int, steps: Floats, size: Floats) -> float:
    if cleaned.heading_source[individual] == "motion":
        return np.nan
    heading = cleaned.heading_rad[1:, individual]
    clear = (size > CLEAR_OF_JITTER / 2 * cleaned.jitter[individual].max()) & ~np.isnan(heading)
    forwards = steps[clear, 0] * np.cos(heading[clear]) + steps[clear, 1] * np.sin(heading[clear]) > 0
    travel = size[clear].sum()
    enough = travel > np.fmax(cleaned.body_length[individual], 0)
    return float(size[clear][forwards].sum() / travel) if enough else np.nan
