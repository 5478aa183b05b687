"""Is contagion told from a common cause? `python -m benchmarks.study_social [STUDIES]`.

The shoals of `baselines/simulated_shoals.py` have known causes, and share no code with escapekit. Two harder
designs are built on them: a wave that spreads from a known place, and contagion on top of a shared stimulus.
With 20 studies of each it takes about 10 CPU-minutes.
"""

import sys
from collections import Counter

import numpy as np
import pandas as pd

import escapekit as ek
from benchmarks.measuring import baseline

SETTINGS = {"fps": 60, "px_per_mm": 1, "body_length_mm": 50, "resamples": 0, "folds": 0, "jobs": 1}
SHOALS = {
    "25 fish": {},
    "10 fish": {"n": 10, "radius": 250.0},
    "40 sparse fish": {"n": 40, "radius": 700.0},
    "20 dense fish": {"n": 20, "radius": 220.0},
}


def shoals(cause, seed, clips=12, **shoal):
    """A table of responses and its tracks."""
    rng = np.random.default_rng(seed)
    tables = []
    tracks = {}
    for event in map(str, range(clips)):
        tracks[event], startles = baseline("simulated_shoals").clip(rng, cause, **shoal)
        everyone = pd.DataFrame({"event": event, "individual": range(tracks[event].shape[1])})
        tables.append(everyone.merge(startles[["individual", "onset_s"]].astype({"individual": int}), how="left"))
    return pd.concat(tables, ignore_index=True), tracks


def main(studies=20):
    for name, shoal in SHOALS.items():
        for cause in ("shared", "chance", "social"):
            results = []
            for seed in range(studies):
                table, tracks = shoals(cause, seed, **shoal)
                results.append(ek.compare_decisions(table, tracks=tracks, **SETTINGS))
            social = sum(result.social for result in results)
            named = dict(Counter(result.best for result in results if result.social))
            print(f"{name}, {cause}: a social rule in {social} of {studies} {named or ''}", flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
