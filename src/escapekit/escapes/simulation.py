"""A simulated clip: a larva makes a C-start while a predator swims by in a straight line."""

import numpy as np

from escapekit.core.arrays import Complexes, Floats

FPS = 1000
PX_PER_MM = 25
FRAMES = 100
STIMULUS_FRAME = 20
KEYPOINTS = ("snout", "eyes", "bladder", "tail1", "tail2", "tail3", "tailtip")
INDIVIDUALS = ("larva", "predator")

_CENTRE = KEYPOINTS.index("bladder")
_LENGTH_MM = 4.0
_SPEED_MM_S = 180.0
_PREDATOR_LENGTH_MM = 12.0
_PREDATOR_SPEED_MM_S = 110.0
_DISTANCE_MM = 15.0
_STAGE_FRAMES = 12
_ARENA_MM = 80.0


def film(
    bearing: float,
    threat_heading: float,
    turn: float,
    onset: float,
    random: np.random.Generator,
    cruise_mm_s: float = 0,
) -> Floats:
    """Exact positions in an image's pixels, shaped (frame, individual, keypoint, 2).

    The turn is complete at the end of stage 2, and the larva swims off that way. An onset of infinity
    is no response.
    """
    stages = np.maximum(np.arange(FRAMES) - onset, 0) / _STAGE_FRAMES
    # The body bends to one side in stage 1, half as far to the other in stage 2, and then beats its tail.
    side = 1 if turn >= 0 else -1
    first_bend = side * (np.radians(70) + 0.8 * abs(turn))
    beating = -np.cos(np.pi * stages) / 2
    bend = first_bend * np.where(stages < 2, _eased(stages) - 1.5 * _eased(stages - 1), beating)
    # The head overshoots the final direction, and comes back to it by the end of stage 2.
    heading = turn * _eased(stages / 1.3) + 0.3 * first_bend * np.sin(np.pi * np.minimum(stages, 2) / 2) ** 2
    centre = np.cumsum(_eased(stages - 0.7)) * _SPEED_MM_S / FPS * np.exp(1j * turn)
    gliding = np.cumsum(1 - _eased(stages)) * cruise_mm_s / FPS
    centre += gliding - gliding[int(min(onset, FRAMES - 1))]
    larva = _body(centre, heading, bend, _LENGTH_MM)
    seconds = (np.arange(FRAMES) - min(onset, FRAMES)) / FPS
    path = _DISTANCE_MM * np.exp(1j * bearing) + _PREDATOR_SPEED_MM_S * seconds * np.exp(1j * threat_heading)
    predator = _body(path, np.full(FRAMES, threat_heading), np.zeros(FRAMES), _PREDATOR_LENGTH_MM)
    origin = _ARENA_MM * complex(*random.uniform(0.45, 0.55, 2))
    scene = np.stack([larva, predator], axis=1) * np.exp(1j * random.uniform(-np.pi, np.pi)) + origin
    return np.asarray(PX_PER_MM * np.stack([scene.real, _ARENA_MM - scene.imag], axis=-1))


def as_tracked(poses: Floats, jitter_px: float, gap_share: float, random: np.random.Generator) -> Floats:
    """With a tracker's noise, and its points lost for two frames at a time."""
    tracked = poses + random.normal(0, jitter_px, poses.shape)
    gaps = random.random(poses.shape[:3]) < gap_share / 2
    tracked[gaps | np.roll(gaps, 1, axis=0)] = np.nan
    return tracked


def _eased(share: Floats) -> Floats:
    return np.asarray(np.sin(np.pi / 2 * np.clip(share, 0, 1)) ** 2)


def _body(centre: Complexes, heading: Floats, bend: Floats, length: float) -> Complexes:
    """Stiff ahead of the centre, with the bend shared among the joints from there back."""
    joints_passed = np.maximum(np.arange(len(KEYPOINTS) - 1) - _CENTRE + 1, 0)
    forwards = np.exp(1j * (heading[:, None] - bend[:, None] * joints_passed / joints_passed[-1]))
    line = np.pad(-np.cumsum(forwards, axis=1), ((0, 0), (1, 0))) * length / (len(KEYPOINTS) - 1)
    return np.asarray(line - line[:, _CENTRE, None] + centre[:, None])
