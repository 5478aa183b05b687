import json
from pathlib import Path

import pandas as pd
import pytest

from escapekit import InputError
from escapekit.tables.run_folder import write_csv, write_run


def write(folder, contents, command="demo", inputs=()):
    write_run(folder, contents, {"command": command}, inputs)


def snapshot(folder):
    return {path.name: path.read_text() for path in folder.iterdir()}


def test_a_rerun_replaces_exactly_the_listed_files(tmp_path):
    write(tmp_path, {"a.csv": "1", "b.svg": "1"})
    (tmp_path / "mine.txt").write_text("mine")
    write(tmp_path, {"a.csv": "2"})
    files = snapshot(tmp_path)
    assert json.loads(files.pop("run.json"))["files"] == ["a.csv"]
    assert files == {"a.csv": "2", "mine.txt": "mine"}


def test_what_is_not_ours_is_refused(tmp_path):
    write(tmp_path, {"a.csv": "1"})
    (tmp_path / "mine.csv").write_text("mine")
    before = snapshot(tmp_path)
    with pytest.raises(InputError, match="results of 'demo'"):
        write(tmp_path, {"a.csv": "2"}, command="vision")
    with pytest.raises(InputError, match=r"already has mine\.csv"):
        write(tmp_path, {"mine.csv": "2"})
    with pytest.raises(InputError, match=r"replace the input a\.csv"):
        write(tmp_path, {"b.csv": "2"}, inputs=[tmp_path / "a.csv"])
    with pytest.raises(InputError, match="not a folder"):
        write(tmp_path / "mine.csv" / "inside", {"a.csv": "2"})
    assert snapshot(tmp_path) == before


def test_a_record_cannot_reach_outside_its_folder(tmp_path):
    (tmp_path / "out").mkdir()
    (tmp_path / "precious").write_text("kept")
    record = {"format_version": 1, "command": "demo", "files": ["../precious"]}
    (tmp_path / "out" / "run.json").write_text(json.dumps(record))
    with pytest.raises(InputError, match="not a record"):
        write(tmp_path / "out", {"a.csv": "1"})
    assert (tmp_path / "precious").read_text() == "kept"


def test_a_full_disk_leaves_earlier_results_whole(tmp_path):
    def full(path):
        raise OSError(28, "No space left on device")

    write(tmp_path, {"a.csv": "1"})
    before = snapshot(tmp_path)
    with pytest.raises(InputError, match="No space left"):
        write(tmp_path, {"a.csv": "2", "b.csv": full})
    assert snapshot(tmp_path) == before


@pytest.mark.parametrize("interrupted_move", range(6))
def test_an_interruption_at_any_move_leaves_earlier_results_whole(tmp_path, monkeypatch, interrupted_move):
    write(tmp_path, {"a.csv": "1", "b.csv": "1"})
    before, moves, move = snapshot(tmp_path), iter(range(100)), Path.replace

    def interrupting(origin, target):
        if next(moves) == interrupted_move:
            raise KeyboardInterrupt
        return move(origin, target)

    monkeypatch.setattr(Path, "replace", interrupting)
    with pytest.raises(KeyboardInterrupt):
        write(tmp_path, {"a.csv": "2", "c.csv": "2"})
    assert snapshot(tmp_path) == before


def test_tables_are_written_as_pandas_writes_them(tmp_path):
    table = pd.DataFrame(
        {
            "number": [1 / 3, float("nan"), float("-inf"), 1e-300],
            "single": pd.array([0.1, None, 2, 3], dtype="float32"),
            "count": pd.array([1, None, 3, 10**15], dtype="Int64"),
            "flag": [True, False, True, True],
            "a, b": ["nan", None, 'say "魚",\nthen', ""],
            "kind": pd.Categorical(["x", None, "banana", "x"]),
            "code": pd.Categorical([1, None, 2, 1]),
            "mixed": [1.5, "a", float("nan"), 2],
        }
    )
    for part in (table, table[:0], table[["number"]]):
        write_csv(tmp_path / "t.csv", part[:1])
        write_csv(tmp_path / "t.csv", part[1:], append=True)
        expected = part.to_csv(index=False, float_format="%.10g", lineterminator="\n")
        assert (tmp_path / "t.csv").read_bytes().decode() == expected
