"""How often is the default verdict on strategies right, and does `power` promise what `compare` delivers?

Run `python -m benchmarks.study_verdicts [EXPERIMENTS [CASE ...]]`. The experiments are simulated without
escapekit, by ../shared/baselines/simulated_trials.py, and are messier than its model.
"""

import sys

import numpy as np

import escapekit as ek
from benchmarks.measuring import baseline
from escapekit.core.parallel import map_parallel

CASES = {
    "usual": {},
    "precise": {"noise": (0.1, 0.2, 0.2)},
    "noisy": {"noise": (0.5, 0.7, 0.7)},
    "preferred 155": {"preferred_deg": 155},
    "preferred 210": {"preferred_deg": 210},
}


def shares(experiments, **options):
    """The shares of (truth, table) pairs in which the verdict is wrong, clearly wrong and clearly right."""

    def judge(experiment):
        truth, table = experiment
        result = ek.compare_strategies(table, jobs=1, **options)
        right = result.best == truth
        return not right, result.clear and not right, result.clear and right

    return np.mean(map_parallel(judge, list(experiments), jobs=None, label="Comparing"), axis=0)


def promised_and_delivered(strategy, size, replicates, **options):
    """The power that `plan_experiment` gives, and the share of real comparisons that are clearly right."""
    plan = ek.plan_experiment(sizes=[size], replicates=4 * replicates, **options)
    truth = plan.needed.set_index("strategy").loc[strategy].drop("trials_for_80")
    tables = (ek.simulate_trials(strategy, size, seed=seed, **truth) for seed in range(replicates))
    delivered = shares(((strategy, table) for table in tables), strategies=options.get("strategies"))[2]
    return plan.power.set_index("strategy").loc[strategy, "power"], delivered


def main(count, cases):
    simulated = baseline("simulated_trials")
    for seed, (name, options) in enumerate(CASES.items()):
        if name in cases:
            wrong, clearly_wrong, clearly_right = shares(simulated.experiments(count, 100 + seed, **options))
            print(
                f"{name}, {count} experiments: {wrong:.1%} wrong, {clearly_wrong:.1%} clearly wrong, "
                f"{clearly_right:.1%} clearly right",
                flush=True,
            )
    if "power" in cases:
        for strategy, size in (
            ("orthogonal", 80),
            ("antipodal", 40),
            ("distance-optimal", 160),
            ("contralateral", 20),
        ):
            promised, delivered = promised_and_delivered(strategy, size, count // 10)
            print(f"{strategy}, {size} trials: power {promised:.0%}, compare {delivered:.0%}", flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 500, sys.argv[2:] or [*CASES, "power"])
