"""The review page in a real browser, through to the rerun."""

import pickle
import shutil

import numpy as np
import pandas as pd
import pytest

import escapekit as ek

pytestmark = pytest.mark.usefixtures("without_figures")

MARKUP = "</script><img src=x onerror=alert(1)>魚"
FORMULA = "=SUM(1,2);x"


def simulate(folder, seed=0):
    """Clips 3, 6 and 7 have no response, clip 4's onset is in a gap, and clip 8 is lost."""
    turns = [90, -45, np.nan, 120, -100, np.nan, np.nan, np.nan]
    trials = pd.DataFrame({"bearing_deg": -80, "threat_heading_deg": 70, "turn_deg": turns})
    trials["genotype"] = ["wildtype"] * 4 + [MARKUP] * 4
    manifest = ek.simulate_clips(trials, folder, seed=seed, gap_share=0)
    onset = round(1000 * ek.find_escapes(next(folder.glob("clip4*")), fps=1000).trials["onset_s"][0])
    for name, rows in (("clip4", slice(onset - 1, onset + 3)), ("clip8", slice(25, None))):
        path = next(folder.glob(f"{name}*"))
        table = pd.read_csv(path, header=[0, 1, 2, 3], index_col=0)
        table.iloc[rows] = np.nan
        table.to_csv(path)
    next(folder.glob("clip2*")).rename(folder / f"{FORMULA}.csv")
    pd.read_csv(manifest).replace("clip2", FORMULA).to_csv(manifest, index=False)
    return {"tracks": folder, "manifest": manifest}


@pytest.fixture(scope="module")
def batch(tmp_path_factory):
    return simulate(tmp_path_factory.mktemp("review") / "clips")


@pytest.fixture(scope="module")
def found(batch):
    return ek.find_escapes(**batch)


def test_a_review_is_downloaded_and_fed_back(batch, found, review, cli, tmp_path):
    pickle.loads(pickle.dumps(found)).save(tmp_path / "out")
    me = review(tmp_path / "out")
    assert me.listed[:2] == ["clip4 · larva", "clip8 · larva"]
    assert len(me.listed) == 8
    assert "gap" in me.says("doubts")
    before = found.clips.set_index(found.clips["file"].str[:5])
    me.press("x", "a")
    me.open("clip1")
    onset = me.frame
    assert 0 < onset - 1000 * before.loc["clip1", "onset_s"] <= 1.25
    me.press("Space")
    me.page.wait_for_function(f"byId('frame').value > {onset + 1}")
    me.press("g", "Shift+ArrowRight", "ArrowLeft", "o", "[")
    assert me.frame == onset + 8
    me.open("SUM")
    me.press("ArrowRight", "o", "ArrowLeft", "o")
    me.open("clip5")
    assert MARKUP in me.says("about")
    me.press("a", "x", "u", "n")
    me.open("clip3")
    me.go_to(90)
    me.press("o")
    me.open("clip6")
    me.press("a")
    me.page.reload()
    me.wait()
    assert me.says("count") == "7 of 8 reviewed, 5 corrected · not yet downloaded"
    fixes = me.download(tmp_path / "corrections.csv")
    assert f'"\'{FORMULA}.csv"' in fixes.read_text("utf-8")

    arguments = ("tracks", "escapes", batch["tracks"], "--manifest", batch["manifest"])
    done = cli(*arguments, "--corrections", fixes, "--out", tmp_path / "out")
    assert "3 trials were corrected; 2 more trials were excluded" in done.out, done.err
    saved = ek.load_result(tmp_path / "out")
    after = saved.clips.set_index(saved.clips["file"].str[:5])
    assert after[["status", "reviewed", "correction", "uncorrected_status"]].T.to_dict("list") == {
        "=SUM(": ["escaped", "yes", "", "escaped"],
        "clip1": ["escaped", "yes", "onset moved", "escaped"],
        "clip3": ["escaped", "yes", "escape added", "no response"],
        "clip4": ["excluded", "yes", "excluded", "escaped"],
        "clip5": ["no response", "yes", "no response", "escaped"],
        "clip6": ["no response", "yes", "", "no response"],
        "clip7": ["no response", "", "", ""],
        "clip8": ["excluded", "yes", "excluded", "lost"],
    }
    expected = [before.loc["=SUM(", "onset_s"], (onset + 7.5) / 1000, 0.0895]
    assert saved.trials["onset_s"].tolist() == pytest.approx(expected)
    assert saved.trials["correction"].tolist() == ["", "onset moved", "escape added"]
    assert saved.trials["onset_uncertainty_s"].notna().tolist() == [True, False, False]
    assert after.loc["clip1", "uncorrected_onset_s"] == pytest.approx(before.loc["clip1", "onset_s"])

    # The rerun's page begins where the review ended, and can take a correction back.
    again = review(tmp_path / "out")
    assert again.says("count") == "7 of 8 reviewed, 5 corrected"
    assert "as --corrections." in again.page.text_content("#guide")
    assert again.says("name") == "clip7 · larva"
    assert again.download(tmp_path / "same.csv").read_bytes() == fixes.read_bytes()
    again.open("clip1")
    assert again.frame == onset + 8
    assert f"Found: an onset in frame {onset}." in again.says("finding")
    again.press("r", "g")
    assert again.frame == onset

    learned = ek.find_escapes(**batch, learn_from=fixes).held_out
    scores = dict(zip(learned["file"].str[:5], learned["scored_status"], strict=True))
    assert scores == after["status"].drop(["clip4", "clip7", "clip8"]).to_dict()


def test_work_moves_with_its_run_and_with_no_other(found, review, tmp_path):
    found.save(tmp_path / "out")
    me = review(tmp_path / "out")
    me.press("]", "a", "x")
    fixes = me.download(tmp_path / "fixes.csv")
    work = me.says("count")
    shutil.unpack_archive(
        shutil.make_archive(tmp_path / "sent", "zip", tmp_path / "out"), tmp_path / "a #b 50%"
    )
    moved = review(tmp_path / "a #b 50%")
    assert moved.says("count") == work == "2 of 8 reviewed, 2 corrected"

    # Another experiment has clips of the same names.
    ek.find_escapes(**simulate(tmp_path / "others", seed=1)).save(tmp_path / "out")
    other = review(tmp_path / "out")
    assert "other tracks" in other.load(fixes)
    assert "not a download" in other.load(tmp_path / "out/clips.csv")
    assert other.says("count") == "0 of 8 reviewed"

    # In another browser, from the file as a European spreadsheet saves it.
    moved.page.evaluate("localStorage.clear()")
    moved.page.reload()
    pd.read_csv(fixes).to_csv(tmp_path / "saved.csv", sep=";", decimal=",", index=False)
    assert moved.load(tmp_path / "saved.csv") == "Loaded 2 trials from the file."
    assert moved.download(tmp_path / "again.csv").read_bytes() == fixes.read_bytes()

    shutil.copytree(tmp_path / "out/review", tmp_path / "a #b 50%/review", dirs_exist_ok=True)
    assert "of this run is not beside this page" in review(tmp_path / "a #b 50%").says("doubts")


def test_blind_scoring_shows_no_name_condition_or_order(batch, review, tmp_path):
    folder = shutil.copytree(batch["tracks"], tmp_path / "clips")
    next(folder.glob("clip7*")).write_text("scorer\n")
    ek.find_escapes(folder, manifest=folder / "manifest.csv").save(tmp_path / "out")
    me = review(tmp_path / "out", "#blind")
    me.page.set_viewport_size({"width": 380, "height": 760})
    shown = """() => {
        const body = document.body.cloneNode(true);
        body.querySelectorAll("script").forEach((script) => script.remove());
        return body.innerHTML + document.title;
    }"""
    codes = me.listed
    for _ in codes:
        text = me.page.evaluate(shown)
        assert [
            word for word in ("clip1", "clip7", "DLC", "SUM", "larva", "genotype", "wildtype") if word in text
        ] == []
        me.press("a")
    assert "could not be used" in me.says("doubts")
    assert "By file" not in text
    assert me.page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    rows = pd.read_csv(me.download(tmp_path / "fixes.csv"))
    assert rows["blind"].tolist() == ["yes"] * 7
    assert codes[:7] == sorted("Trial " + rows["trial_code"]) != list("Trial " + rows["trial_code"])
    me.page.goto((tmp_path / "out/review.html").as_uri())
    assert me.listed == codes
    me.page.uncheck("#hide")
    me.page.select_option("#filter", label="genotype: wildtype")
    me.page.select_option("#sort", label="By file")
    assert [name[:5] for name in me.listed] == ["=SUM(", "clip1", "clip3", "clip4"]


def test_every_escape_of_several_animals_and_stimuli_in_a_long_recording(review, tmp_path):
    """Centroids in three dimensions, whose frames count from 1000."""
    random = np.random.default_rng(0)
    frames = 1000 + np.arange(24_000)
    starts = {"a": [2030, 5000, 13_040], "b": [2050]}
    tables = []
    for name, onsets in starts.items():
        x = sum(np.clip(frames - onset, 0, 30) for onset in onsets) * 8.0
        noise = random.normal(0, 0.05, (3, len(frames)))
        columns = {"x": x + noise[0], "y": 900 * (name == "b") + noise[1], "z": 50 + x / 4 + noise[2]}
        tables.append(pd.DataFrame({"frame": frames, "individual": name, **columns}))
    manifest = pd.DataFrame({"file": "tracks", "stimulus_frame": [2000, 13_000]})
    given = {"tracks": pd.concat(tables), "manifest": manifest, "fps": 100, "every": True}
    found = ek.find_escapes(**given)
    assert (100 * found.trials["onset_s"]).tolist() == pytest.approx([2030, 5000, 13_040, 2050], abs=2)
    found.save(tmp_path / "out")
    assert sum(path.stat().st_size for path in (tmp_path / "out/review").iterdir()) < 600_000
    me = review(tmp_path / "out")
    me.page.select_option("#sort", label="By file")
    me.press("g")
    assert me.frame == pytest.approx(5001, abs=2)
    assert "Escape 2 of 2" in me.says("finding")
    me.press("Delete")
    me.go_to(9000)
    me.press("e", "a", "n", "a")
    # The last trial has no response. The strip under the traces leads to any part of it.
    box = me.page.locator("#traces").bounding_box()
    me.page.mouse.click(box["x"] + 0.9 * box["width"], box["y"] + box["height"] - 10)
    far = me.frame
    assert 23_000 < far < 24_900
    me.press("o")
    after = ek.find_escapes(**given, corrections=me.download(tmp_path / "fixes.csv"))
    assert after.clips["status"].tolist() == ["escaped", "no response", "escaped", "escaped"]
    first, *_, last = found.trials["onset_s"]
    assert after.trials["onset_s"].tolist() == pytest.approx([first, 89.995, last, (far - 0.5) / 100])
    assert after.trials["correction"].tolist() == ["", "onset moved", "", "escape added"]


def test_an_accepted_escape_keeps_a_given_end_and_a_time_before_zero(batch, review, tmp_path):
    tracks = ek.read_tracks(next(batch["tracks"].glob("clip1*")), fps=1000)
    larva = tracks.positions[:, 0]
    table = pd.DataFrame(
        {"time_s": np.repeat(np.arange(-50, 50) / 1000, 7), "keypoint": tracks.keypoints * 100}
    ).assign(x=larva[..., 0].ravel(), y=larva[..., 1].ravel())
    onsets = pd.DataFrame({"onset_s": [-0.02], "end_s": [0.03]})
    ek.find_escapes(table, onsets=onsets).save(tmp_path / "out")
    me = review(tmp_path / "out")
    me.press("a")
    after = ek.find_escapes(table, onsets=onsets, corrections=me.download(tmp_path / "fixes.csv"))
    assert after.trials[["onset_s", "end_s", "correction"]].values.tolist() == [[-0.02, 0.03, ""]]


def test_an_onset_that_is_put_before_the_stimulus_is_flagged(batch):
    path = next(batch["tracks"].glob("clip1*"))
    for onset_s, is_early in ((0.005, True), (0.0095, False)):
        fixes = pd.DataFrame({"file": ["clip1"], "onset_s": [onset_s]})
        trials = ek.find_escapes(path, fps=1000, stimulus_s=0.01, corrections=fixes).trials
        assert ("before the stimulus" in trials["flags"][0]) == is_early


def test_the_report_says_what_was_corrected_and_the_notes_are_few(batch):
    manifest = pd.read_csv(batch["manifest"]).assign(px_per_mm=25 + np.arange(8) / 10)
    fixes = pd.DataFrame({"file": ["clip1", "clip3", "clip5"], "onset_s": [0.021, None, None]})
    fixes = fixes.assign(no_response=["", "yes", "yes"])
    result = ek.find_escapes(
        batch["tracks"].glob("[c=]*"), manifest=manifest, corrections=fixes, by="genotype"
    )
    page = result._page()
    sentence = (
        "Of 8 trials, 3 were reviewed, and the review scored no response in 1 trial and moved the "
        "onset in 1 trial."
    )
    assert sentence in page.certainty
    assert sentence in page.methods
    assert page.certainty[1].startswith("Escapes by genotype: wildtype (75% of 4 trials, median latency ")
    assert len(result.notes) <= 6
    assert "Scale: 25–25.7 px/mm" in result.notes[-1]
    assert sum("Scale" in note for note in result.notes) == 1
    assert "1 lost by the tracker (clip8" in " ".join(result.notes[:2])
