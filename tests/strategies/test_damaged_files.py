"""A damaged file of trials gives a clear error or a table that is true to it."""

import io
from contextlib import suppress

import numpy as np
import pandas as pd
import pytest
from scipy.io import savemat

import escapekit as ek

ROWS = 16
TABLE = pd.DataFrame(
    np.random.default_rng(0).uniform(-170, 170, (ROWS, 3)).round(1),
    columns=["bearing_deg", "threat_heading_deg", "turn_deg"],
)


def matlab(compressed):
    bearing, heading, turn = np.radians(TABLE.to_numpy()).T
    fields = {"Phi": bearing, "Lambda": heading - bearing - np.pi, "Delta": turn, "about": "simulated"}
    fields["Lambda"] = np.angle(np.exp(1j * fields["Lambda"]))
    fields |= {"D": np.ones(ROWS, np.float32), "U": np.ones(ROWS), "V": np.ones(ROWS, np.uint8)}
    file = io.BytesIO()
    savemat(file, {"before": np.eye(3), "data": fields}, do_compression=compressed)
    # The header starts with the time of writing.
    return b" " * 116 + file.getvalue()[116:]


def workbook():
    file = io.BytesIO()
    TABLE.to_excel(file, index=False)
    return file.getvalue()


FILES = {
    "trials.csv": lambda: TABLE.assign(animal="a").to_csv(index=False).encode(),
    "trials.xlsx": workbook,
    "compressed.mat": lambda: matlab(True),
    "plain.mat": lambda: matlab(False),
}


def angles(path, raw):
    path.write_bytes(raw)
    return ek.read_trials(path).table.reindex(columns=TABLE.columns).to_numpy()


@pytest.mark.parametrize("name", FILES)
def test_a_truncated_file_is_refused_or_gives_its_first_rows(tmp_path, name):
    raw = FILES[name]()
    np.testing.assert_allclose(angles(tmp_path / name, raw), TABLE, atol=1e-9)
    for length in np.random.default_rng(1).integers(len(raw), size=60):
        with suppress(ek.InputError):
            read = angles(tmp_path / name, raw[:length])
            np.testing.assert_allclose(read, TABLE[: len(read)], atol=1e-9)


# SciPy, which reads MATLAB's files, can crash on mangled bytes.
@pytest.mark.parametrize("name", ["trials.csv", "trials.xlsx"])
def test_a_mangled_byte_is_refused_or_spoils_only_its_own_row(tmp_path, name):
    raw, rng = FILES[name](), np.random.default_rng(2)
    has_checksum = name == "trials.xlsx"
    for place, byte in rng.integers((len(raw), 256), size=(120, 2)):
        with suppress(ek.InputError):
            read = angles(tmp_path / name, raw[:place] + bytes([byte]) + raw[place + 1 :])
            kept = np.isclose(read[:, None, ::2], TABLE.to_numpy()[:, ::2]).all(axis=2).any(axis=0)
            assert np.isfinite(read[:, ::2]).all()
            assert kept.sum() >= ROWS - (not has_checksum)
