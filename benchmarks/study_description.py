"""Simulation studies of `strategies describe`: false positives, coverage, and the printed correlation.

Run `python -m benchmarks.study_description [REPLICATES]`. The tests run the same studies at a small size.
"""

import sys

import numpy as np
import pandas as pd

from escapekit.core.angles import wrap
from escapekit.strategies.description import describe
from escapekit.strategies.trials import POOLED, Group, Trials

# (animals, the fewest and the most trials of each)
DESIGNS = [(8, 1, 1), (15, 1, 1), (60, 1, 1), (6, 10, 10), (6, 2, 20), (10, 2, 20), (15, 2, 20), (30, 2, 20)]


def animals_of(design, rng):
    count, fewest, most = design
    return np.repeat(np.arange(count), rng.integers(fewest, most + 1, count))


def own(values, animal):
    """One value for each animal, repeated for its trials."""
    return values(animal.max() + 1)[animal]


def bearings(animal, rng, concentration):
    """Each animal is tested about a bearing of its own. Over all animals, threats come from all round."""
    return wrap(rng.vonmises(own(lambda count: rng.uniform(-np.pi, np.pi, count), animal), concentration))


def indifferent(animal, rng, concentration):
    """Animals that each have a bias of their own, and ignore the threat."""
    bearing = bearings(animal, rng, concentration)
    turn = rng.vonmises(own(lambda count: rng.normal(0, 0.8, count), animal), 3.0)
    distance = own(lambda count: rng.lognormal(0, 0.4, count), animal) * rng.lognormal(0, 0.3, len(animal))
    return Trials(bearing, None, turn, covariates=pd.DataFrame({"distance_m": distance}))


def fleeing(animal, rng, concentration=2.0):
    """Animals that differ in how far they turn from the threat, and in how often they turn the wrong way."""
    bearing = bearings(animal, rng, concentration)
    gain = own(lambda count: rng.uniform(0.4, 1.0, count), animal)
    wrong = rng.random(len(animal)) < own(lambda count: rng.beta(1, 5, count), animal)
    turn = rng.vonmises(np.where(wrong, -1, 1) * gain * wrap(bearing + np.pi), 6.0)
    return Trials(bearing, None, turn)


def tables_of(trials, animal):
    return describe(trials, [Group(POOLED, np.arange(len(trials)), animal)])


def false_positives(design, replicates, concentration=2.0, clustered=True):
    """How often each test has p < 0.05 when there is nothing to find, and how often a mean is given."""
    rng = np.random.default_rng(0)
    found = []
    for _ in range(replicates):
        animal = animals_of(design, rng)
        trials = indifferent(animal, rng, concentration)
        tables = tables_of(trials, animal if clustered else np.arange(len(animal)))
        bearing, distance = tables.associations.itertuples()
        spread = next(tables.summaries.itertuples())
        found.append(
            {
                "Rayleigh": spread.rayleigh_p < 0.05,
                "dependence": bearing.dependence_p < 0.05,
                "correlation": bearing.p_value < 0.05,
                "distance dependence": distance.dependence_p < 0.05,
                "distance correlation": distance.p_value < 0.05,
                "mean given": not np.isnan(spread.mean_deg),
                "correlation shown": bearing.correlation_meaningful,
            }
        )
    return pd.DataFrame(found).mean()


def coverage(design, replicates):
    """How often each interval that is given holds the value of a very large population, and the power."""
    rng = np.random.default_rng(1)
    population = np.arange(200_000)
    truth = tables_of(fleeing(population, rng), population).mirrored["estimate"].to_numpy()
    found = []
    for _ in range(replicates):
        animal = animals_of(design, rng)
        tables = tables_of(fleeing(animal, rng), animal)
        mirrored = tables.mirrored
        held = np.where(
            mirrored["low"].isna(), np.nan, (mirrored["low"] <= truth) & (truth <= mirrored["high"])
        )
        power = float(tables.associations["dependence_p"][0] < 0.05)
        found.append(dict(zip(mirrored["measure"], held, strict=True)) | {"power": power})
    found = pd.DataFrame(found)
    return pd.concat(
        [found.mean(), pd.Series({"trajectory given": found["escape_trajectory_deg"].notna().mean()})]
    )


def correlations(concentration, replicates, count=200):
    """The range of the correlation over replicates of one truth, and of those that are shown."""
    rng = np.random.default_rng(2)
    rows = []
    for _ in range(replicates):
        bearing = rng.vonmises(np.pi, concentration, count)
        trials = Trials(bearing, None, rng.vonmises(0.6 * wrap(bearing + np.pi), 4.0))
        rows.append(tables_of(trials, np.arange(count)).associations.iloc[0])
    rows = pd.DataFrame(rows)
    shown = rows["correlation"][rows["correlation_meaningful"]]
    ranges = {"least": rows["correlation"].min(), "most": rows["correlation"].max()}
    return pd.Series(
        ranges | {"shown": len(shown) / replicates, "least shown": shown.min(), "most shown": shown.max()}
    )


def main(replicates=1000):
    studies = {
        "False positives, bearings scattered about each animal's own": {
            str(design): false_positives(design, replicates) for design in DESIGNS
        },
        "False positives, one bearing for each animal": {
            str(design): false_positives(design, replicates, 1e6) for design in DESIGNS[3:]
        },
        "False positives if the animals are ignored": {
            str(DESIGNS[5]): false_positives(DESIGNS[5], replicates, clustered=False)
        },
        "Coverage": {str(design): coverage(design, replicates) for design in DESIGNS},
        "Correlations, by the concentration of the bearings": {
            concentration: correlations(concentration, replicates) for concentration in (0, 0.2, 0.4, 1)
        },
    }
    for title, rows in studies.items():
        print(f"\n{title}\n{pd.DataFrame(rows).T.round(3).to_string()}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
