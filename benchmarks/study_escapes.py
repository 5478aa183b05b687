"""How well simulated escapes are found and measured. Run `python -m benchmarks.study_escapes` (a minute)."""

import itertools

import numpy as np
import pandas as pd

import escapekit as ek
from escapekit.escapes import simulation

CLIPS = 200
BODIES = {"midline": slice(None), "snout and bladder": [0, 2], "centroid": [2]}


def errors(body, fps, jitter_px, responds, random):
    """One clip's status, and its errors in onset (ms), turn and bearing (degrees)."""
    bearing, threat_heading, turn = random.uniform(-np.pi, np.pi, 3)
    onset = random.integers(32, 44) if responds else np.inf
    poses = simulation.film(bearing, threat_heading, turn, onset, random, 20 * (body == "centroid"))
    poses = poses[:: simulation.FPS // fps, :, BODIES[body]]
    tracks = ek.Tracks(
        positions=simulation.as_tracked(poses, jitter_px, 0.02, random) * [1, -1],
        individuals=simulation.INDIVIDUALS,
        keypoints=tuple(np.array(simulation.KEYPOINTS)[BODIES[body]]),
        fps=fps,
        scaled=False,
    )
    found = ek.find_escapes(tracks, turn="travel" if body == "centroid" else "stage2", jobs=1)
    if not (responds and len(found.trials)):
        return {"status": found.clips["status"][0]}
    row = found.trials.iloc[0]
    misses = (np.array([row["turn_deg"], row["bearing_deg"]]) - np.degrees([turn, bearing]) + 180) % 360 - 180
    return {
        "status": "escaped",
        "onset": 1000 * row["onset_s"] - onset,
        "turn": abs(misses[0]),
        "bearing": abs(misses[1]),
    }


def spurting(seed, minutes, escapes_s, gain, body):
    """An animal of 40 px at 100 fps that spurts about once a second, and flees `gain` times as fast."""
    random, shape = np.random.default_rng(seed), np.sin(np.linspace(0, np.pi, 17)[1:-1]) ** 2
    step, turn = np.zeros((2, 6000 * minutes))
    times = np.cumsum(random.uniform(0.5, 1.5, 60 * minutes))
    ordinary = [t for t in times if t < 60 * minutes - 1 and all(abs(t - e) > 0.45 for e in escapes_s)]
    bursts = [(t, random.lognormal(0, 0.3), random.normal(0, 0.3)) for t in ordinary]
    for time, speed, angle in bursts + [(time, gain, 2) for time in escapes_s]:
        frames = slice(int(100 * time), int(100 * time) + len(shape))
        step[frames], turn[frames] = 1.6 * speed * shape, angle * shape / shape.sum()
    heading = np.exp(1j * turn.cumsum())
    points = (step * heading).cumsum()[:, None] + 5000 + 5000j + np.outer(heading, list(body.values()))
    xy = np.stack([points.real, points.imag], axis=-1)[:, None]
    xy += random.normal(0, 0.15, xy.shape)
    tracks = ek.Tracks(positions=xy, individuals=("",), keypoints=tuple(body), fps=100, scaled=False)
    return ek.find_escapes(tracks, every=True).trials["onset_s"].to_numpy(float)


def long_recordings():
    for body, minutes in itertools.product([{"head": 20, "tail": -20}, {"centroid": 0}], (1, 10)):
        planted = [20 * minutes, 45 * minutes]
        false = sum(len(spurting(seed, minutes, [], 0, body)) for seed in range(20))
        found = [
            sum(
                np.isclose(spurting(seed, minutes, planted, gain, body)[:, None], planted, 0, 0.06)
                .any(0)
                .sum()
                for seed in range(20)
            )
            for gain in (3, 5)
        ]
        print(*body, f"{minutes} min: {false} false; of 40 at 3× and 5×:", *found)


def main():
    random, rows = np.random.default_rng(0), []
    for body, (fps, jitter) in itertools.product(BODIES, [(1000, 0.4), (1000, 1.5), (250, 0.4)]):
        fled, still = (
            pd.DataFrame([errors(body, fps, jitter, responds, random) for _ in range(CLIPS)])
            for responds in (True, False)
        )
        rows.append(
            {"body": body, "fps": fps, "jitter_px": jitter, "found": (fled["status"] == "escaped").mean()}
            | {"missed": (fled["status"] == "no response").mean(), "measured": fled["turn"].notna().mean()}
            | {
                "false": (still["status"] == "escaped").mean(),
                "unscored": (~still["status"].isin(["escaped", "no response"])).mean(),
            }
            | {"onset_ms": fled["onset"].median()}
            | {
                f"{name}_{share}": fled[name].quantile(share / 100)
                for name in ("turn", "bearing")
                for share in (50, 95)
            }
        )
    print(pd.DataFrame(rows).round(3).to_string(index=False))
    long_recordings()


if __name__ == "__main__":
    main()
