"""A simulated predator experiment, in each tracker's format, gives back its strategy."""

import numpy as np
import pandas as pd
import pytest
from tracks import tracker_files as write

import escapekit as ek
from escapekit.escapes import simulation

pytestmark = pytest.mark.filterwarnings("ignore:serializing objects with pickle")

ANGLES = ["bearing_deg", "threat_heading_deg", "turn_deg"]
RIVALS = ["orthogonal", "parallel", "antipodal", "contralateral"]
# What must be said of formats that name neither the animals nor their parts.
THREATS = {write.trex_npz: "1", write.trex_csv: "1", write.numpy_array: "1"}
THREATS[write.dltdv] = ",".join(f"pt{number}" for number in range(8, 15))


@pytest.mark.parametrize("writer", write.WRITERS)
def test_the_strategy_is_recovered(tmp_path, cli, writer):
    strategy = RIVALS[write.WRITERS.index(writer) % len(RIVALS)]
    noise = dict.fromkeys(("sigma_bearing_rad", "sigma_deviation_rad", "sigma_turn_rad"), 0.1)
    planted = ek.simulate_trials(strategy, 24, seed=3, **noise)[ANGLES]
    random, centroids = np.random.default_rng(0), writer in write.CENTROIDS_ONLY
    (tmp_path / "clips").mkdir()
    for number, angles in enumerate(np.radians(planted.to_numpy())):
        # A centroid needs to glide to have a heading.
        poses = simulation.film(*angles, random.integers(35, 45), random, cruise_mm_s=20 * centroids)
        poses = simulation.as_tracked(poses[:, :, 2:3] if centroids else poses, 0.4, 0.03, random)
        writer(tmp_path / f"clips/trial{number}", poses, ("prey", "predator"), simulation.KEYPOINTS, 1000.0)
    options = [
        "--threat",
        THREATS.get(writer, "predator"),
        *["--fps", 1000] * (writer not in write.WITH_RATE),
    ]
    done = cli("tracks", "escapes", tmp_path / "clips", *options, "--no-report", "--out", tmp_path / "found")
    assert done.status == 0, done.err
    found = pd.read_csv(tmp_path / "found/escapes.csv")
    errors = np.abs((found[ANGLES] - planted + 180) % 360 - 180)
    assert len(found) == len(planted)
    assert errors.median().max() < 5
    assert errors.max(skipna=False).max() < 15
    rivals = [word for name in RIVALS for word in ("--strategy", name)]
    options = [*rivals, "--resamples", 0, "--no-report", "--out", tmp_path / "fits"]
    done = cli("strategies", "compare", tmp_path / "found/escapes.csv", *options)
    assert done.status == 0, done.err
    assert pd.read_csv(tmp_path / "fits/fits.csv").sort_values("delta_aic")["strategy"].iloc[0] == strategy
