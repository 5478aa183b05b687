"""Simulated animals for the tests of escapes."""

import numpy as np
import pandas as pd

import escapekit as ek
from escapekit.escapes import simulation

FRAMES = np.arange(160)
ONSET = 60


def eased(frames):
    return np.sin(np.pi / 2 * np.clip((FRAMES - ONSET) / frames, 0, 1)) ** 2


def rigid(turn_deg=90, travel_deg=None, cruise=0.0, speed=6.0, noise=0.2, points=(20, -20), wait=0):
    """A body of 40 px at 100 fps that faces +x, with y up, then turns in 12 frames and runs."""
    heading = np.radians(turn_deg) * eased(12)
    going = heading if travel_deg is None else np.radians(travel_deg)
    step = cruise + (speed - cruise) * np.roll(eased(6), wait) * (ONSET + wait < FRAMES)
    centre = 500 + 400j + np.cumsum(step * np.exp(1j * going))
    body = centre[:, None] + np.array(points) * np.exp(1j * heading)[:, None]
    xy = np.stack([body.real, body.imag], axis=-1)
    return xy + np.random.default_rng(0).normal(0, noise, xy.shape)


def table(xy, names=("head", "tail"), **more):
    columns = [f"{name}_{axis}" for name in names for axis in "xy"]
    return pd.DataFrame(xy.reshape(len(xy), -1), columns=columns).assign(**more)


def find(xy, names=("head", "tail"), **options):
    source = xy if isinstance(xy, pd.DataFrame) else table(xy, names)
    return ek.find_escapes(source, **{"fps": 100, "y": "up"} | options)


def tracks_of(points, fps, keypoints=None, noise=0.0, seed=0, **more):
    """Tracks in pixels from x + iy shaped (frame, keypoint) or (frame, individual, keypoint)."""
    points = points.reshape(len(points), -1, points.shape[-1])
    xy = np.stack([points.real, np.where(np.isnan(points), np.nan, points.imag)], axis=-1)
    return ek.Tracks(
        positions=xy + np.random.default_rng(seed).normal(0, noise, xy.shape),
        individuals=tuple(map(str, range(points.shape[1]))),
        keypoints=tuple(keypoints or (f"p{number}" for number in range(points.shape[2]))),
        fps=fps,
        **{"scaled": False} | more,
    )


def c_start(turn_deg=90, onset=32.0):
    """100 ms of the simulated larva at 1000 fps, as x + iy shaped (frame, keypoint)."""
    poses = simulation.film(1.0, -2.0, np.radians(turn_deg), onset, np.random.default_rng(0))[:, 0]
    return poses @ [1, -1j]


def fish(times_ms, bends_deg, headings_deg, frames=140, points=12):
    """A fish of 100 px whose bend and heading pass through these values, and which swims off in stage 2."""
    time = np.arange(frames)
    bend, heading = (
        np.radians(np.interp(time, times_ms, values))[:, None] for values in (bends_deg, headings_deg)
    )
    shares = np.clip((np.arange(points - 1) - 3) / (points - 5), 0, 1)
    line = (
        -np.pad(np.cumsum(np.exp(1j * (heading - bend * shares)), axis=1), ((0, 0), (1, 0)))
        * 100
        / (points - 1)
    )
    travel = np.cumsum(np.clip((time - 55) / 15, 0, 1.5)) * np.exp(1j * heading[-1])
    return line - line[:, [4]] + travel[:, None] + 500 + 500j


def mouse(seed=0, flight=0.0, stop_s=0.0, fps=50):
    """A centroid in metres that walks in bouts for 40 s, and is walking along +x at the stimulus, at 30 s.

    0.2 s after it, it runs towards +y at up to `flight` m/s, or stands still for `stop_s`.
    """
    random = np.random.default_rng(seed)
    time = np.arange(40 * fps) / fps
    speed = (
        np.sin(np.pi * time / 2 + np.pi / 2) ** 2
        * np.repeat(random.uniform(0.1, 0.22, 21), 2 * fps)[fps:-fps]
    )
    speed[(time > 29) & (time < 33)] = 0.15
    velocity = speed * np.exp(0.1j * np.minimum(time - 28, 0))
    after = time - 30.2
    if flight:
        running = (after > 0) & (after < 0.6)
        velocity[running] = velocity[running] * (1 - after[running] / 0.6) + 1j * flight * np.sin(
            np.pi * after[running] / 0.6
        )
    velocity[(after > 0) & (after < stop_s)] = 0
    path = np.cumsum(velocity) / fps
    return path - path[30 * fps] + 5 + 5j
