"""`cascades observe` on shoals: `python -m benchmarks.study_observed [sources|nulls|coverage|hour]`."""

import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.measuring import baseline, process
from escapekit.cascades.api.watching import watch
from escapekit.cascades.observed.hawkes import LEAST_LEAD, fit_process
from escapekit.cascades.observed.tables import Attribution
from escapekit.cascades.options import ObserveOptions

sys.path.append(str(Path(__file__).parents[1] / "tests"))
import startling_shoals

READING = {"fps": 60, "px_per_mm": 1, "body_length_mm": 50}
COLUMNS = ["file", "individual", "onset_s"]
REPEATED = {"rate": 0.004, "strength": 4, "again_after": 90}
DESIGNS = {
    "25 fish for 3 min": {"clips": 1, "frames": 10_800, **REPEATED},
    "100 fish for 1 min": {"clips": 1, "frames": 3600, "n": 100, "radius": 800, **REPEATED},
    "50 crowded fish for 1 min": {"clips": 1, "frames": 3600, "n": 50, **REPEATED, "rate": 0.01},
    "25 restless fish for 1 min": {"clips": 1, "frames": 3600, "again_after": 90},
    "12 clips of 25 fish": {},
    "12 clips of 60 crowded fish": {"n": 60},
    "12 clips of 12 fish": {"n": 12, "radius": 250},
}


def shoals(cause, seed, clips=12, **options):
    """({file: positions}, the true startles) from the shared simulator."""
    rng = np.random.default_rng(seed)
    made = {f"c{clip}": baseline("simulated_shoals").clip(rng, cause, **options) for clip in range(clips)}
    truth = pd.concat([rows.assign(file=name) for name, (_, rows) in made.items()], ignore_index=True)
    return {name: tracks for name, (tracks, _) in made.items()}, truth.astype({"individual": int})


def attributed(tracks, truth, reading):
    """The sources alone, without the test of decision rules, and the lead of contagion in AIC."""
    groups = watch(ObserveOptions(truth[COLUMNS], tracks=tracks, **reading)).groups
    choice = fit_process(groups)
    return Attribution(groups, choice.with_contagion), choice.lead


def sources(repeats=10):
    """The error in the count of cascades, and right sources as a share of what the true rule achieves."""
    for name, design in DESIGNS.items():
        rows = []
        for seed in range(repeats):
            tracks, truth = shoals("social", seed, **design)
            found, lead = attributed(tracks, truth, READING)
            source = found.startles["source"].replace("", "-1").astype(int)
            error = (source < 0).sum() / (truth["source"] < 0).sum() - 1
            right = (source == truth["source"]).mean() / (truth["likeliest"] == truth["source"]).mean()
            rows.append((error, abs(error) <= 0.15, right, lead))
        error, within, right, lead = np.array(rows).T
        print(
            f"{name}: count {error.mean():+.0%} (worst {error[abs(error).argmax()]:+.0%}, within 15% in "
            f"{within.sum():.0f} of {repeats}); sources {right.mean():.0%} (worst {right.min():.0%}); "
            f"least lead {lead.min():.0f}",
            flush=True,
        )


def nulls(repeats=30):
    """How often contagion passes the first of its two tests where there is none."""
    for cause in ("shared", "chance"):
        for design in ({}, {"n": 60}, {"n": 12, "radius": 250}):
            leads = np.array(
                [attributed(*shoals(cause, seed, **design), READING)[1] for seed in range(repeats)]
            )
            print(
                f"{cause} {design}: {(leads > LEAST_LEAD).sum()} of {repeats}; highest lead {leads.max():.1f}"
            )


def coverage(repeats=100):
    """How often the intervals hold the true values, for a process that is not of the fitted form."""
    studies = [startling_shoals.study(seed, seconds=120) for seed in range(repeats)]
    truths = pd.DataFrame([startling_shoals.true_measures(truth) for _, truth in studies])
    # The count belongs to each recording, and the other two to the process.
    truths = truths.assign(**truths[["branching_ratio", "wave_speed_m_s"]].mean())
    held = []
    for (tracks, truth), (_, true) in zip(studies, truths.iterrows(), strict=True):
        found, _ = attributed(tracks, truth, startling_shoals.READING)
        measures = found.estimates(200, np.random.default_rng(0))[0].loc[true.index]
        held.append((measures["low"] <= true) & (true <= measures["high"]))
    print(pd.DataFrame(held).mean().to_string())


def hour():
    """The whole command on an hour of 100 fish at 60 fps."""
    tracks, startles = shoals("social", 0, clips=1, frames=216_000, n=100, radius=800, **REPEATED)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        np.save(folder / "c0.npy", tracks["c0"])
        startles.assign(file="c0.npy")[COLUMNS].to_csv(folder / "startles.csv", index=False)
        reading = "--fps", 60, "--px-per-mm", 1, "--body-length-mm", 50
        seconds, megabytes = process(
            "cascades", "observe", folder / "startles.csv", *reading, "--out", folder / "out", repeats=1
        )
    print(f"{len(startles):,} startles: {seconds:.0f} s with the report, {megabytes:,.0f} MB")


if __name__ == "__main__":
    studies = {study.__name__: study for study in (sources, nulls, coverage, hour)}
    for name in sys.argv[1:] or studies:
        studies[name]()
