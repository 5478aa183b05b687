"""Do the tests of `responses` keep their level, and are planted truths found?

Run `python -m benchmarks.study_responses [EXPERIMENTS [CASE ...]]`. All data are simulated.
"""

import sys
from functools import partial

import numpy as np
import pandas as pd
from scipy.special import expit

import escapekit as ek
from escapekit.inference.hypotheses import Hypotheses
from escapekit.inference.mixed import MixedModel, RandomEffects, RandomTerm
from escapekit.responses.models import LARGEST_LOG_ODDS_SD


def experiment(rng, *, binary=True, effect=0.0, animals=(6, 6), trials=10, base=0.0, slope_sd=0.0, tanks=0):
    """Two groups. With `tanks`, each has that many tanks of its number of animals. Noise has heavy tails."""
    group = np.repeat([0, 1], np.array(animals) * max(tanks, 1))
    tank = np.arange(len(group)) // animals[0]
    levels = base + effect * group + rng.normal(0, 0.8, len(group))
    levels += rng.normal(0, 0.6, tank.max() + 1)[tank] * (tanks > 0)
    fish = np.repeat(np.arange(len(group)), trials)
    x = np.tile(np.linspace(-1, 1, trials), len(group))
    linear = levels[fish] + rng.normal(0, slope_sd, len(group))[fish] * x
    y = rng.random(len(x)) < expit(linear) if binary else linear + rng.standard_t(5, len(x))
    table = pd.DataFrame({"group": np.array(["a", "b"])[group[fish]], "fish": fish, "x": x, "y": y * 1.0})
    return table.assign(tank=tank[fish]) if tanks else table


def doses(rng, thresholds=(3.0, 6.0), animals=8, repeats=4):
    """Logistic in log dose, with 8% spontaneous responses and 8% lapses. Animals differ in threshold."""
    dose = np.tile(np.repeat([0, 0.5, 1, 2, 4, 8, 16, 32], repeats), 2 * animals)
    fish = np.repeat(np.arange(2 * animals), 8 * repeats)
    middle = np.log(thresholds)[fish // animals] + rng.normal(0, 0.3, 2 * animals)[fish]
    chance = 0.08 + 0.84 * expit((np.log(dose + 1e-9) - middle) / 0.35)
    group = np.array(["a", "b"])[fish // animals]
    return pd.DataFrame(
        {"group": group, "fish": fish, "dose": dose, "responded": rng.random(len(dose)) < chance}
    )


PLANTED = {"angle": 30.0, "speed": 120.0, "time-to-collision": 0.12}


def looms(rng, trigger, speeds=(0.02, 0.04, 0.08, 0.16, 0.32), animals=15, factor=1.0):
    """Thresholds are normal, not log-normal, and differ between animals. A fifth of looms are ignored."""
    r = np.tile(np.repeat(speeds, 2), animals)
    fish = np.repeat(np.arange(animals), 2 * len(speeds))
    threshold = (
        factor * PLANTED[trigger] * (1 + rng.normal(0, 0.1, animals)[fish] + rng.normal(0, 0.15, len(r)))
    )
    with np.errstate(invalid="ignore"):
        left = {
            "angle": r / np.tan(np.radians(threshold) / 2) - 0.05,
            "speed": np.sqrt(2 * r / np.radians(threshold) - r**2) - 0.05,
            "time-to-collision": threshold,
        }[trigger] + rng.normal(0, 0.008, len(r))
    responded = (left > 0) & (rng.random(len(r)) < 0.8)
    times = np.where(responded, left, np.nan)
    return pd.DataFrame({"fish": fish, "l_over_v_s": r, "time_to_collision_s": times, "responded": responded})


def level(rng, slopes=False, **design):
    """One experiment without an effect, and one with an effect of 1.

    The default model is set up directly, since reading a table takes ten times as long as the test does.
    """
    binary = design.get("binary", True)
    fits = []
    for effect in (0.0, 1.0):
        table = experiment(rng, effect=effect, **design)
        group = (table["group"] == "b").to_numpy(dtype=float)
        x = table["x"].to_numpy()
        z = np.column_stack([np.ones(len(x)), x][: 1 + slopes])
        factors = [name for name in ("fish", "tank") if name in table]
        terms = [RandomTerm(name, table[name].to_numpy(), z, ["1", "x"][: 1 + slopes]) for name in factors]
        random = RandomEffects(terms, len(x), LARGEST_LOG_ODDS_SD if binary else np.inf)
        model = MixedModel(np.hstack([z, z * group[:, None]]), table["y"].to_numpy(), random, binary)
        fits.append(Hypotheses(model, terms[-1].levels))
    contrasts = np.eye(2 + 2 * slopes)
    _, low, high = fits[1].interval(contrasts[[1 + slopes]])
    return {"rejected": fits[0].p_value(contrasts[-1:]) < 0.05, "covered": low <= 1 <= high}


def thresholds(rng):
    result = ek.compare_responses(doses(rng), by="group", versus="dose", resamples=0)
    found = result.curves.query("quantity == 'threshold'").iloc[0]
    ratio = result.differences.query("quantity == 'threshold'")
    covered = ((ratio["low"] <= 2) & (ratio["high"] >= 2)).mean()
    given = not found["problem"]
    return {
        "given": given,
        "covered": found["low"] <= 3 <= found["high"] if given else np.nan,
        "ratio covered": covered,
    }


def trigger_recovery(rng, trigger):
    result = ek.compare_looming(looms(rng, trigger), jobs=1)
    low, high = result.fit(trigger).intervals["threshold"]
    right = result.best == trigger
    found = {"best": right, "clear": right and result.clear, "clear but wrong": result.clear and not right}
    return found | {"covered": low <= PLANTED[trigger] <= high}


def _compared(table, **options):
    return ek.compare_responses(table, by="group", resamples=0, jobs=1, **options)


def three_groups(rng):
    table = experiment(rng, animals=(6, 20), trials=8)
    table.loc[table["fish"] >= 14, "group"] = "c"
    return {"rejected": _compared(table, outcome="y").effects["p_value"][0] < 0.05}


def crossed(rng):
    """Every animal sees the same 8 stimuli, which differ in strength."""
    table = experiment(rng, binary=False, trials=8).rename(columns={"x": "stimulus"})
    table["y"] += np.tile(rng.normal(0, 1, 8), 12)
    table["fled"] = table["y"] > 0
    p_values = _compared(table, outcome=["fled", "y"], cluster=["fish", "stimulus"]).effects["p_value"]
    return {"rate rejected": p_values[0] < 0.05, "measure rejected": p_values[1] < 0.05}


def latencies(rng, ratio=1.0, ignored=0.0, end=1.5, animals=25, trials=6):
    """The second group is slower by `ratio`, and ignores a share of the stimuli. Trials stop at `end`."""
    fish = np.repeat(np.arange(2 * animals), trials)
    second = fish >= animals
    times = 0.8 * ratio**second * rng.lognormal(rng.normal(0, 0.25, 2 * animals)[fish], 0.5)
    responded = (times < end) & (rng.random(len(fish)) > ignored * second)
    table = pd.DataFrame({"group": np.where(second, "b", "a"), "fish": fish, "responded": responded})
    return table.assign(latency_s=np.where(responded, times, np.nan))


def cut_off(rng, ratio=1.0, **design):
    result = _compared(latencies(rng, ratio, **design), outcome="latency_s")
    found = result.differences.iloc[0]
    return {
        "covered": found["low"] <= ratio <= found["high"],
        "rejected": found["p_value"] < 0.05,
        "log-rank rejected": result.latencies["p_value"][0] < 0.05,
        "two classes": (result.classes["classes"] == 2).any(),
    }


def along(rng, versus):
    """Both groups habituate alike, or are inhibited alike. Their animals differ in how much."""
    fish = np.repeat(np.arange(16), 20)
    trial = np.tile(np.arange(20), 16)
    x, change = (
        (trial % 2, -1.5 * (trial % 2)) if versus == "prepulse" else (trial + 1, 3 * np.expm1(-trial / 4))
    )
    chance = expit(1.5 + rng.normal(0, 1, 16)[fish] + change * rng.lognormal(0, 0.4, 16)[fish])
    table = pd.DataFrame({"group": np.where(fish < 8, "a", "b"), "fish": fish, versus: x})
    result = _compared(table.assign(responded=rng.random(320) < chance), versus=versus)
    difference = result.differences.query("quantity in ['habituation', 'prepulse inhibition']").iloc[0]
    interaction = result.effects["p_value"].iloc[-1]
    return {"difference rejected": difference["p_value"] < 0.05, "interaction rejected": interaction < 0.05}


CASES = {
    "rate": level,
    "measure": partial(level, binary=False),
    "rate-slopes": partial(level, slopes=True, slope_sd=1.0, trials=20),
    "measure-slopes": partial(level, slopes=True, slope_sd=1.0, binary=False),
    "rate-tanks": partial(level, tanks=3, trials=5),
    "measure-tanks": partial(level, tanks=3, trials=5, binary=False),
    "rate-unbalanced": partial(level, animals=(6, 20), base=1.5, trials=5),
    "rate-two-trials": partial(level, animals=(12, 12), trials=2),
    "three-groups": three_groups,
    "crossed": crossed,
    "latency-alike": partial(cut_off, animals=6, trials=8),
    "latency-slower": partial(cut_off, ratio=2.0),
    "latency-ignored": partial(cut_off, ignored=0.4),
    "habituation": partial(along, versus="trial"),
    "prepulse": partial(along, versus="prepulse"),
    "thresholds": thresholds,
    **{name: partial(trigger_recovery, trigger=name) for name in PLANTED},
}


def main(count=1000, *names):
    for name in names or CASES:
        rng = np.random.default_rng(1)
        shares = pd.DataFrame([CASES[name](rng) for _ in range(int(count))]).astype(float).mean()
        print(f"{name:<18}", ", ".join(f"{what} {share:.1%}" for what, share in shares.items()), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
