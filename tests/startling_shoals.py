"""Simulated shoals with a known source for every startle, made without escapekit's simulator.

They differ from the model that is fitted: contagion is a branching process with gamma delays, it falls
exponentially with the distance at the source's onset, and animals differ. 1 px is 1 mm, and bodies are 50 mm.
"""

import numpy as np
import pandas as pd
from scipy import stats

FPS = 30
READING = {"fps": FPS, "px_per_mm": 1, "body_length_mm": 50}


def shoal(
    rng, seconds=60, animals=20, side=800, rate=0.02, strength=0.9, shadows=(), delay_s=0.15, keen=None
):
    """(positions, startles). At each time in `shadows`, 60% of the animals startle by themselves."""
    frames = round(seconds * FPS)
    position, heading = rng.uniform(0, side, (animals, 2)), rng.uniform(0, 7, animals)
    due = {}
    for frame, animal in np.argwhere(rng.random((frames, animals)) < rate / FPS):
        due[frame, animal] = -1
    for time in shadows:
        for animal in np.flatnonzero(rng.random(animals) < 0.6):
            due[round((time + 0.15 * rng.lognormal(0, 0.5)) * FPS), animal] = -1
    keen = np.ones(animals) if keen is None else keen
    reached, delays = {}, stats.gamma(4, scale=delay_s / 4)
    last, tracks, rows = np.full(animals, -(10**6)), np.empty((frames, animals, 2)), []
    for frame in range(frames):
        tracks[frame] = position
        for animal in np.flatnonzero((frame - last > 2 * FPS) & (15 < frame < frames - 15)):
            if (frame, animal) not in due:
                continue
            # The best guess of one who knows the rule.
            odds = {-1: rate} | {
                other: reached[other][animal] * delays.pdf((frame - last[other]) / FPS)
                for other in np.flatnonzero(frame - last < 10 * delay_s * FPS)
            }
            rows.append((animal, frame / FPS, due[frame, animal], max(odds, key=odds.get), *position[animal]))
            last[animal] = frame
            heading[animal] += rng.choice([-1, 1]) * rng.uniform(0.5, 2)
            chance = reached[animal] = (
                keen * strength * np.exp(-np.hypot(*(position - position[animal]).T) / 90)
            )
            for other in np.flatnonzero(rng.random(animals) < chance):
                due.setdefault((frame + max(1, round(rng.gamma(4, delay_s / 4) * FPS)), other), animal)
        heading += rng.normal(0, 0.1, animals)
        speed = 50 + 600 * np.exp(-(frame - last) / FPS / 0.15)
        position = position + (speed / FPS)[:, None] * np.c_[np.cos(heading), np.sin(heading)]
        for axis, mirror in enumerate([np.pi, 0]):
            out = (position[:, axis] < 0) | (position[:, axis] > side)
            heading[out] = mirror - heading[out]
        position = side - abs(side - abs(position))
    startles = pd.DataFrame(rows, columns=["individual", "onset_s", "source", "likeliest", "x", "y"])
    return tracks + rng.normal(0, 0.3, tracks.shape), startles


def study(seed, clips=1, **options):
    """({file: positions}, the true startles with the index of each cascade's first as `root`)."""
    rng = np.random.default_rng(seed)
    made = {f"clip{clip}": shoal(rng, **options) for clip in range(clips)}
    truth = pd.concat([rows.assign(file=name) for name, (_, rows) in made.items()], ignore_index=True)
    latest, roots = {}, []
    for index, row in enumerate(truth.itertuples()):
        roots.append(latest.get((row.file, row.source), index))
        latest[row.file, row.individual] = roots[-1]
    return {name: tracks for name, (tracks, _) in made.items()}, truth.assign(root=roots)


def true_measures(truth):
    first = truth.loc[truth["root"]].reset_index()
    distance = np.hypot(truth["x"] - first["x"], truth["y"] - first["y"]).sum()
    return {
        "cascades": truth["root"].nunique(),
        "branching_ratio": (truth["source"] >= 0).mean(),
        "wave_speed_m_s": distance / 1000 / (truth["onset_s"] - first["onset_s"]).sum(),
    }
