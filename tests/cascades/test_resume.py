from types import ModuleType

import pandas as pd
import pytest

import escapekit as ek
from escapekit.cascades.api.fingerprint import fingerprint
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


def test_a_users_rule_is_known_by_its_code_and_by_what_the_code_uses():
    def digest(level="0.1", helper="x", body="helper(LEVEL) + other.table[500]", entry=0):
        namespace = {"other": ModuleType("other")}
        namespace["other"].table = pd.Series([0] * 500 + [entry] + [0] * 500)
        exec(
            f"LEVEL = {level}\ndef helper(x): return {helper}\ndef rule(fleeing, visible): return {body}",
            namespace,
        )
        return fingerprint(ek.contagion_rule(namespace["rule"]))

    assert digest() == digest()
    assert (
        len({digest(), digest(level="0.2"), digest(helper="x / 2"), digest(body="LEVEL"), digest(entry=1)})
        == 5
    )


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
