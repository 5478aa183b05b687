"""Do 95% intervals cover with few events? `python -m benchmarks.study_decision_intervals [REPLICATES]`.

Each simulated table has one chance to respond in each row. In half of the designs the events differ in how
readily animals respond, and the truth is then the best fit to a very large table. It takes 2 CPU-minutes.
"""

import sys

import numpy as np
import pandas as pd
from scipy.special import expit

import escapekit as ek

ROWS = 150
QUICK = {"models": "p3", "folds": 0, "jobs": 1}


def table(rng, events, spread):
    event = np.repeat(np.arange(events), ROWS)
    loom = rng.gamma(2, 10, len(event))
    logit = -3 + 0.05 * loom + rng.normal(0, spread, events)[event]
    return pd.DataFrame(
        {"event": event, "loom_deg_s": loom, "responded": rng.random(len(event)) < expit(logit)}
    )


def coverage(events, spread, replicates, resamples=200):
    """The share of intervals that hold the intercept, and the gain."""
    rng = np.random.default_rng(events)
    truth = np.array([-3, 0.05])
    if spread:
        truth = (
            ek.compare_decisions(table(rng, 10_000, spread), resamples=0, **QUICK)
            .fit("p3")
            .summary()["estimate"]
        )
    covered = []
    for seed in range(replicates):
        found = (
            ek.compare_decisions(table(rng, events, spread), resamples=resamples, seed=seed, **QUICK)
            .fit("p3")
            .summary()
        )
        covered.append((found["low"] <= truth) & (truth <= found["high"]))
    return np.mean(covered, axis=0)


def main(replicates=300):
    for spread in (0, 0.5):
        for events in (5, 8):
            intercept, gain = coverage(events, spread, replicates)
            print(f"{events} events, spread {spread}: intercept {intercept:.1%}, gain {gain:.1%}", flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
