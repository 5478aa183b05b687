import pandas as pd
import pytest
from cascades_reference import condition

import escapekit as ek
from escapekit.cascades.api import work
from escapekit.cascades.api.choosing import BUILT_IN
from escapekit.cascades.probe import behaviour_digest
from escapekit.cascades.read import journal
from escapekit.core.parallel import progress_listener

OBSERVED = pd.DataFrame({"density_per_m2": [0.5, 1], "agents": 10, "response_probability": 0.1})
JOBS = {
    "runs": lambda **options: ek.run_cascades("fractional", density=[0.5, 1], runs=600, **options),
    "sizes": lambda **options: ek.run_cascades("fractional", kept=25, **options),
    "alarms": lambda **options: ek.run_false_alarms(agents=10, runs=50, **options),
    "calibration": lambda **options: ek.calibrate_rule(OBSERVED, "simple", runs=20, **options),
}


@pytest.fixture(autouse=True)
def _every_job_is_long(monkeypatch):
    monkeypatch.setattr(journal, "SAVE_EVERY_S", 0)


def interrupt(job, after, **options):
    def listener(label, done, total):
        if done == after:
            raise KeyboardInterrupt

    token = progress_listener.set(listener)
    with pytest.raises(KeyboardInterrupt):
        job(**options)
    progress_listener.reset(token)


@pytest.mark.parametrize("table", JOBS)
def test_an_interrupted_job_resumes_with_the_same_result(tmp_path, table):
    interrupt(JOBS[table], 2, checkpoint=tmp_path, jobs=1)
    resumed = JOBS[table](checkpoint=tmp_path, jobs=2)
    assert "with 2 chunks already done" in resumed.notes[-1]
    pd.testing.assert_frame_equal(getattr(resumed, table), getattr(JOBS[table](), table), check_exact=True)
    assert list(tmp_path.glob("unfinished*"))
    resumed.save(tmp_path, report=False)
    assert not list(tmp_path.glob("unfinished*"))


@pytest.mark.parametrize(
    ("damage", "usable"),
    [
        (lambda lines: [*lines[:3], lines[3][:-1]], 3),
        (lambda lines: [lines[0], lines[1].replace(b"44", b"45", 1), *lines[2:]], 1),
        (lambda lines: [*lines[:2], *lines[1:]], 2),
    ],
    ids=["cut short", "changed", "repeated"],
)
def test_damaged_chunks_are_made_again(tmp_path, damage, usable):
    interrupt(JOBS["runs"], 4, checkpoint=tmp_path)
    (path,) = tmp_path.iterdir()
    path.write_bytes(b"".join(damage(path.read_bytes().splitlines(keepends=True))))
    resumed = JOBS["runs"](checkpoint=tmp_path)
    assert f"with {usable} chunk" in resumed.notes[-1]
    pd.testing.assert_frame_equal(resumed.runs, JOBS["runs"]().runs)
    assert len(path.read_bytes().splitlines()) > 4


@pytest.mark.parametrize(
    "change", [{"seed": 1}, {"parameters": {"q": 0.03}}, {"parameters": {"range_m": 2}}, {"agents": 9}, {}]
)
def test_another_job_neither_uses_nor_removes_the_saved_chunks(tmp_path, monkeypatch, change):
    interrupt(JOBS["runs"], 2, checkpoint=tmp_path)
    (path,) = tmp_path.iterdir()
    if not change:
        monkeypatch.setattr(ek, "__version__", "99")
    other = JOBS["runs"](checkpoint=tmp_path, **change)
    other.save(tmp_path, report=False)
    assert not any("Resumed" in note for note in other.notes)
    assert path.name in other.notes[-1]
    assert path.exists()


class Settings:
    q = 0.002


def by_attribute(fleeing, visible):
    return Settings.q


def by_keyword(fleeing, visible):
    return level()


def level(*, q=0.002):
    return q


def only_in_a_panic(fleeing, visible):
    return Settings.q if fleeing > 12 else 0.0001


@pytest.mark.parametrize("function", [by_attribute, by_keyword, only_in_a_panic])
@pytest.mark.parametrize("changed", [0.004, 0.002000001])
def test_chunks_are_not_reused_after_anything_that_a_rule_reads_has_changed(
    tmp_path, monkeypatch, function, changed
):
    def job(**options):
        return ek.run_cascades(ek.contagion_rule(function), runs=600, **options)

    interrupt(job, 2, checkpoint=tmp_path, jobs=1)
    with monkeypatch.context() as patch:
        patch.setattr(Settings, "q", changed)
        patch.setattr(level, "__kwdefaults__", {"q": changed})
        resumed = job(checkpoint=tmp_path)
        pd.testing.assert_frame_equal(resumed.runs, job().runs)
    assert not any("Resumed" in note for note in resumed.notes)
    assert any("with 2 chunks" in note for note in job(checkpoint=tmp_path).notes)


@pytest.mark.parametrize("size", [{"runs": 600}, {"kept": 60}])
def test_a_change_that_the_staged_groups_miss_is_found_by_simulating_chunks_again(
    tmp_path, monkeypatch, size
):
    def job(**options):
        return ek.run_cascades(ek.contagion_rule(by_attribute), **size, **options)

    monkeypatch.setattr(work, "behaviour_digest", lambda condition: "")
    interrupt(job, 2, checkpoint=tmp_path, jobs=1)
    monkeypatch.setattr(Settings, "q", 0.003)
    resumed = job(checkpoint=tmp_path)
    assert resumed.notes[-1].endswith("so it began again.")
    pd.testing.assert_frame_equal(resumed.runs, job().runs)
    assert "Resumed" in job(checkpoint=tmp_path).notes[-1]


def test_each_built_in_rule_behaves_the_same_every_time_and_unlike_the_others():
    digests = [behaviour_digest(condition(rule)) for rule in [*BUILT_IN.values()] * 2]
    assert len(set(digests)) == len(BUILT_IN)
    assert digests[: len(BUILT_IN)] == digests[len(BUILT_IN) :]


def test_the_chunks_of_version_0_1_are_neither_used_nor_removed(tmp_path):
    interrupt(JOBS["runs"], 2, checkpoint=tmp_path)
    (path,) = tmp_path.iterdir()
    old = path.rename(path.with_name(path.name.replace("unfinished-2-", "unfinished-1-")))
    before = old.read_bytes()
    result = JOBS["runs"](checkpoint=tmp_path)
    result.save(tmp_path, report=False)
    assert not any("Resumed" in note for note in result.notes)
    assert old.read_bytes() == before


def test_the_command_resumes_from_its_folder_and_keeps_the_earlier_results_meanwhile(
    cli, tmp_path, monkeypatch
):
    command = "cascades", "run", "--rule", "fractional", "--no-report", "--out", tmp_path
    cli(*command, "--runs", 5)
    add = journal.Journal.add

    def add_and_stop(self, outcome):
        add(self, outcome)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(journal.Journal, "add", add_and_stop)
        assert cli(*command, "--runs", 500).status == 130
    assert len(pd.read_csv(tmp_path / "runs.csv")) == 5
    assert "Resumed" in cli(*command, "--runs", 500).out
    assert len(pd.read_csv(tmp_path / "runs.csv")) == 500
