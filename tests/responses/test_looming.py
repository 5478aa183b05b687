"""`responses looming` finds planted triggers, and says when it cannot."""

import pickle

import numpy as np
import pandas as pd
import pytest

import escapekit as ek
from benchmarks.study_responses import PLANTED, looms


@pytest.mark.parametrize("trigger", PLANTED)
def test_a_planted_trigger_is_found(trigger):
    result = ek.compare_looming(looms(np.random.default_rng(0), trigger, animals=30))
    assert (result.best, result.clear) == (trigger, True)
    parameters = result.fit().parameters
    assert parameters["threshold"] == pytest.approx(PLANTED[trigger], rel=0.12)
    assert parameters.get("delay_s", 0.05) == pytest.approx(0.05, abs=0.015)
    assert parameters["attending"] == pytest.approx(0.8, abs=0.07)


@pytest.mark.parametrize("speeds", [[0.1], [0.04, 0.2]])
def test_too_few_kinds_of_loom_cannot_separate_the_triggers(speeds):
    result = ek.compare_looming(looms(np.random.default_rng(1), "angle", speeds))
    assert not result.clear
    assert result.verdict.startswith("This design cannot separate")


def test_groups_are_compared_and_saved(tmp_path):
    rng = np.random.default_rng(2)
    tables = [
        looms(rng, "angle", factor=factor).assign(genotype=name) for name, factor in (("wt", 1), ("mut", 1.5))
    ]
    table = pd.concat(tables)
    result = pickle.loads(pickle.dumps(ek.compare_looming(table, by="genotype")))
    ratio = result.differences.iloc[0]
    assert 1 < ratio["low"] < 1.5 < ratio["high"]
    result.save(tmp_path / "out")
    fit = ek.load_result(tmp_path / "out").fit(group="mut")
    expected = 0.32 / np.tan(np.radians(45 / 2)) - 0.05
    slow = pd.DataFrame({"l_over_v_s": [0.32] * 500})
    assert fit.predict(slow)["time_to_collision_s"][0] == pytest.approx(expected, rel=0.1)
    assert fit.simulate(slow)["time_to_collision_s"].median() == pytest.approx(expected, rel=0.1)


def test_times_with_the_wrong_sign_are_refused():
    table = looms(np.random.default_rng(3), "angle")
    with pytest.raises(ek.InputError, match="change its sign"):
        ek.compare_looming(table.assign(time_to_collision_s=-table["time_to_collision_s"]))


def test_the_larvae_flee_at_35_degrees(shared):
    result = ek.compare_looming(shared / "data/responses/zebrafish_looming.csv")
    assert result.best == "angle"
    assert result.fit().parameters["threshold"] == pytest.approx(35, abs=1.5)


def test_the_results_of_tracks_escapes_are_read_with_the_looms_of_their_manifest(tmp_path):
    turns = [70.0] * 15 + [np.nan] * 3
    trials = pd.DataFrame({"bearing_deg": 40.0, "threat_heading_deg": 180.0, "turn_deg": turns})
    manifest = pd.read_csv(ek.simulate_clips(trials, tmp_path / "clips"))
    files = sorted((tmp_path / "clips").glob("clip*DLC*.csv"))
    onsets = ek.find_escapes(files, manifest=manifest, jobs=1).clips["onset_s"].fillna(0.05).to_numpy()
    # Each collision is placed so that the escape follows an angle of about 30° by 50 ms.
    l_over_v = np.tile([0.03, 0.1, 0.3], 6)
    angles = np.radians(np.random.default_rng(0).normal(30, 1.5, 18))
    manifest = manifest.assign(l_over_v_s=l_over_v, collision_s=onsets + l_over_v / np.tan(angles / 2) - 0.05)
    ek.find_escapes(files, manifest=manifest, jobs=1).save(tmp_path / "out", report=False)
    result = ek.compare_looming(tmp_path / "out")
    best = result.triggers.iloc[0]
    assert best[["trigger", "trials", "responses"]].tolist() == ["angle", 18, 15]
    assert best["threshold"] == pytest.approx(30, abs=2)
    assert best["delay_s"] == pytest.approx(0.05, abs=0.015)


def test_the_larvae_agree_with_the_published_angle_and_show_no_clear_delay(shared):
    result = ek.compare_looming(shared / "data/responses/zebrafish_looming.csv")
    best = result.triggers.iloc[0]
    assert best["trigger"] == "angle"
    assert best["threshold_low"] < 35 < best["threshold_high"]
    assert "ms (95% interval 0 to" in result.verdict
