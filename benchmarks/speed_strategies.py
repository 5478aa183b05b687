"""The strategies against refitting a plain Fourier series, and each command on small and large tables."""

from benchmarks.measuring import at_best_threads
import tempfile
from functools import partial
from pathlib import Path

import numpy as np

import escapekit as ek
from benchmarks.measuring import SHARED, baseline, process, seconds, show, show_job, show_ratio

ZEBRAFISH = SHARED / "data" / "zebrafish" / "escapes.csv"


def main():
    with tempfile.TemporaryDirectory() as folder:
        against_the_baseline(Path(folder))
        small_tables(Path(folder))
        commands(Path(folder))


def my_orthogonal(threat_heading_deg, deviation_deg):
    return threat_heading_deg - 90 * np.sign(deviation_deg)


def against_the_baseline(folder):
    plain = baseline("plain_strategies")
    trials = plain.read(ZEBRAFISH)
    # The baseline refits four strategies to each resample.
    free, limited = (
        plain.seconds_per_resample(trials, limit, resamples=4) / 4 for limit in (None, np.radians(100))
    )
    show("one fit by the baseline, free and with a limit", f"{free:.2f} s, {limited:.2f} s")
    run = partial(process, "strategies", repeats=2)
    output = "--no-report", "--out", folder / "compared"
    for name, options, each in (
        ("compare", [], free),
        ("compare --max-turn 100", ["--max-turn", 100], limited),
    ):
        show_ratio(
            f"{name}, 699 trials, whole process",
            run("compare", ZEBRAFISH, *options, *output)[0],
            800 * each,
            "50×",
        )
    grouped = ZEBRAFISH, "--by", "predator_speed"
    paper = run("compare", *grouped, "--max-turn", 100, *output)[0] + run("sweep", *grouped)[0]
    show_ratio("the paper's 21,600 fits, two whole processes", paper, 19_200 * free + 2400 * limited, "100×")
    for name, limit, each in (("", None, free), (", free and limited", 100, free + limited)):
        ours = seconds(
            partial(ek.compare_strategies, ZEBRAFISH, strategies=my_orthogonal, max_turn_deg=limit), 2
        )
        show_ratio(f"orthogonal as a user's function{name}", ours, 200 * each, "10×")
    with_it, without = (
        seconds(partial(ek.compare_strategies, ZEBRAFISH, strategies=names), 2)
        for names in (None,     )
    show("compare with and without preferred-trajectory", f"{with_it:.2f} s, {without:.2f} s", "at most 2×")
    for options in (["--max-turn", "fit"], ["--lapse"], ["--noise-on", "heading"]):
        show(
            f"compare {' '.join(options)}, 699 trials, whole process",
            f"{run('compare', ZEBRAFISH, *options, repeats=1)[0]:.1f} s",
        )


def commands(folder):
    show_job("demo", ["demo"], ek.demo)
    show_job("power, the default study", ["strategies", "power"], ek.plan_experiment)
    show_job(
        "power, 20 replicates",
        ["strategies", "power", "--replicates", 20],
        partial(ek.plan_experiment, replicates=20),
    )
    for count in 70, 700, 7000, 70_000:
        path = folder / f"{count}.csv"
        ek.simulate_trials("distance-optimal", count, max_turn_deg=120, sigma_turn_rad=0.3).round(3).to_csv(
            path, index=False
        )
        show_job(
            f"compare, {count:,} simulated trials",
            ["strategies", "compare", path],
            partial(ek.compare_strategies, path),
        )
        if count in (700, 7000):
            show_job(
                f"describe, {count:,} simulated trials",
                ["strategies", "describe", path],
                partial(ek.describe_trials, path),
            )
            show_job(
                f"sweep, {count:,} simulated trials",
                ["strategies", "sweep", path],
                partial(ek.sweep_chi, path),
            )
