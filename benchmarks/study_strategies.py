"""Simulation studies of `strategies compare`: recovery, coverage of intervals, and size of the tests.

Run `python -m benchmarks.study_strategies [REPLICATES]`. The tests run the same studies at a small size.
"""

import sys

import numpy as np

import escapekit as ek
from escapekit.core.parallel import map_parallel
from escapekit.core.von_mises import mean_length

PAPER = {"max_turn_deg": "none"}
NOISE = {"sigma_bearing_rad": 0.3, "sigma_deviation_rad": 0.4, "sigma_turn_rad": 0.35}
COMBINED = float(np.sqrt(-2 * np.log(mean_length(np.array([0.3, 0.35])).prod())))

# (strategy, what it is given, options of the comparison, the true values whose intervals are checked)
COVERAGE = {
    "default": (
        "orthogonal",
        {"max_turn_deg": 110, "wrong_side_share": 0.1},
        {},
        {**NOISE, "max_turn_deg": 110, "wrong_side_share": 0.1},
    ),
    "default, preferred angle": (
        "preferred-trajectory",
        {"max_turn_deg": 110, "preferred_deg": 135},
        {},
        {"max_turn_deg": 110, "preferred_deg": 135},
    ),
    "orthogonal": ("orthogonal", {}, PAPER, {"sigma_deviation_rad": 0.4, "sigma_combined_rad": COMBINED}),
    "fitted limit": (
        "antipodal",
        {"max_turn_deg": 110},
        {"max_turn_deg": "fit"},
        {"max_turn_deg": 110, "sigma_bearing_rad": 0.3, "sigma_turn_rad": 0.35},
    ),
    "fitted χ": ("distance-optimal-fitted", {"chi_deg": 60}, PAPER, {"chi_deg": 60}),
    "χ at its bound": ("distance-optimal-fitted", {"chi_deg": 90}, PAPER, {"chi_deg": 90}),
    "contralateral angle": (
        "contralateral-fitted",
        {"contralateral_deg": 70},
        PAPER,
        {"contralateral_deg": 70, "sigma_bearing_rad": 0.3},
    ),
    "preferred angle": ("preferred-trajectory", {"preferred_deg": 135}, PAPER, {"preferred_deg": 135}),
    "lapses": ("antipodal+lapse", {"lapse_share": 0.15}, PAPER, {"lapse_share": 0.15}),
    "toward": ("antipodal+toward", {"toward_share": 0.2}, PAPER, {"toward_share": 0.2}),
    "two strategies": ("antipodal+contralateral", {"share": 0.4}, PAPER, {"share": 0.4}),
}


def each(function, replicates):
    return np.array(map_parallel(function, range(replicates), jobs=None, label="Simulating"), dtype=float)


def animals_that_differ(strategy, animals, repeats, seed, **parameters):
    """Simulated escapes in which each animal has its own motor noise and its own bias to one side."""
    rng = np.random.default_rng([seed, 1])
    table = ek.simulate_trials(
        strategy, animals * repeats, seed=seed, **NOISE | parameters | {"sigma_turn_rad": 0.01}
    )
    animal = np.arange(len(table)) // repeats
    sigma, bias = 0.35 * np.exp(0.4 * rng.normal(size=animals)), 0.2 * rng.normal(size=animals)
    turn = table["turn_deg"] + np.degrees(rng.vonmises(bias[animal], sigma[animal] ** -2))
    return table.assign(turn_deg=turn, animal=animal, line=animal % 2, dose=np.arange(len(table)) % 2)


def recovery(strategy, trials, replicates):
    """The share of simulated experiments in which the default comparison names the true strategy."""

    def recovered(seed):
        table = ek.simulate_trials(strategy, trials, seed=seed, **NOISE)
        return ek.compare_strategies(table, resamples=0, jobs=1).best == strategy

    return each(recovered, replicates).mean()


def coverage(case, trials, replicates, resamples=200):
    strategy, given, options, truth = COVERAGE[case]

    def covered(seed):
        table = ek.simulate_trials(strategy, trials, seed=seed, **NOISE, **given)
        fits = ek.compare_strategies(
            table, strategies=strategy, resamples=resamples, seed=seed, jobs=1, **options
        ).fits
        fit = fits.loc[fits["k"].idxmax()]
        return [
            fit[f"{name}_low"] - 1e-9 <= value <= fit[f"{name}_high"] + 1e-9 for name, value in truth.items()
        ]

    return dict(zip(truth, each(covered, replicates).mean(axis=0), strict=True))


def coverage_with_animals(replicates, cluster):
    """Of the preferred angle, in 24 animals with 8 escapes each, whose own angles scatter by 15°."""

    def covered(seed):
        table = animals_that_differ("preferred-trajectory", 24, 8, seed, preferred_deg=120)
        own = np.random.default_rng([seed, 2]).normal(0, 15, 24)[table["animal"]]
        table["turn_deg"] -= own * np.sign(table["bearing_deg"])
        fit = ek.compare_strategies(
            table, strategies="preferred-trajectory", cluster=cluster, seed=seed, jobs=1
        ).fits.iloc[0]
        return fit["preferred_deg_low"] <= 120 <= fit["preferred_deg_high"]

    return each(covered, replicates).mean()


def misfit_rate(simulate, strategy, replicates, **options):
    def rejected(seed):
        result = ek.compare_strategies(
            simulate(seed), strategies=strategy, resamples=0, seed=seed, jobs=1, **options
        )
        return result.goodness["fits_badly"][0]

    return each(rejected, replicates).mean()


def group_rates(simulate, by, replicates, **options):
    """The share of tests that find a difference, and of intervals of the difference that exclude 0."""

    def rejected(seed):
        result = ek.compare_strategies(
            simulate(seed), strategies="antipodal", by=by, seed=seed, jobs=1, **options
        )
        gap = result.differences.iloc[0]
        return result.group_test["p_value"][0] < 0.05, not gap["low"] <= 0 <= gap["high"]

    return each(rejected, replicates).mean(axis=0)


def alike(strategy, trials, **parameters):
    return lambda seed: ek.simulate_trials(strategy, trials, seed=seed, **NOISE, **parameters).assign(
        line=np.arange(trials) % 2
    )


def differing(seed):
    return animals_that_differ("antipodal", 24, 8, seed)


def main(replicates):
    print(
        f"Simulated data, {replicates} replicates each unless stated.\nCoverage of 95% intervals, 200 trials:"
    )
    for case in COVERAGE:
        print(
            f"  {case}: "
            + ", ".join(f"{name} {share:.1%}" for name, share in coverage(case, 200, replicates).items()),
            flush=True,
        )
    for cluster in ("animal", "none"):
        print(
            f"  animals differ, --cluster {cluster}: {coverage_with_animals(replicates, cluster):.1%}",
            flush=True,
        )
    print("Goodness of fit, share rejected:")
    for name, simulate, strategy, options in (
        ("true model, 30 trials", alike("antipodal", 30), "antipodal", {}),
        ("true model, 200 trials", alike("orthogonal", 200), "orthogonal", {}),
        ("animals differ", differing, "antipodal", {}),
        ("animals differ, --cluster none", differing, "antipodal", {"cluster": "none"}),
        (
            "wrong model (limit of 130° ignored)",
            alike("antipodal", 200, max_turn_deg=130),
            "antipodal",
            PAPER,
        ),
        (
            "wrong model (10% lapses ignored)",
            alike("antipodal+lapse", 200, lapse_share=0.1),
            "antipodal",
            PAPER,
        ),
    ):
        print(f"  {name}: {misfit_rate(simulate, strategy, replicates, **options):.1%}", flush=True)
    print("Groups that do not differ, share of tests and of intervals that say they do:")
    for name, simulate, by, options in (
        ("independent trials", alike("antipodal", 200), "line", {}),
        ("animals differ, each in one group", differing, "line", {}),
        ("animals differ, each in both groups", differing, "dose", {}),
        ("animals differ, --cluster none", differing, "line", {"cluster": "none"}),
    ):
        print(
            "  {}: {:.1%}, {:.1%}".format(name, *group_rates(simulate, by, replicates, **options)), flush=True
        )
    print(f"Recovery by the default comparison, {replicates // 5} replicates:")
    for strategy in ek.STRATEGIES:
        trials = 3000 if strategy.name == "protean" else 200
        print(
            f"  {strategy.name}, {trials} trials: {recovery(strategy.name, trials, replicates // 5):.0%}",
            flush=True,
        )


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 200)
