"""The exports of trackers that write tables, and of MATLAB."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.io import savemat
from tracks import table_exports as write

import escapekit as ek
from escapekit.tracks.api.batch import pooled_notes
from escapekit.tracks.read import fast_text

pytestmark = pytest.mark.filterwarnings("ignore:serializing objects with pickle")


def assert_read_as(tracks, export):
    factors = (export.metres or 1) * np.array([1, 1 if export.y == "up" else -1])
    assert (tracks.origin.format, tracks.fps, tracks.first_frame) == (export.format, export.fps, 0)
    assert (tracks.scaled, tracks.height) == (export.metres is not None, None)
    np.testing.assert_allclose(tracks.positions, export.positions * factors, rtol=1e-6)


@pytest.mark.parametrize("writer", write.WRITERS)
def test_each_export_has_its_animals_rate_unit_and_axes(tmp_path, writer, monkeypatch):
    export = writer(tmp_path / "clip")
    assert_read_as(ek.read_tracks(tmp_path), export)
    # A file that is irregular in any way goes to the forgiving reader, which must agree.
    monkeypatch.setattr(fast_text.Text, "table", lambda *_: None)
    assert_read_as(ek.read_tracks(tmp_path), export)


@pytest.mark.parametrize("writer", write.TABLES)
def test_the_order_of_columns_and_added_ones_change_nothing(tmp_path, writer):
    export = writer(tmp_path / "clip")
    encoding = "cp1252" if writer is write.manual_tracking else "utf-8"
    cells = pd.read_csv(export.path, sep=None, engine="python", encoding=encoding, keep_default_na=False)
    cells = cells.assign(genotype="wt", shelter_x=5, shelter_y=9, speed=np.arange(len(cells)))
    cells = cells[np.random.default_rng(0).permutation(cells.columns)]
    cells.to_excel(tmp_path / "edited.xlsx", index=False)
    names = ek.read_tracks(export.path).individuals
    for source in (cells, tmp_path / "edited.xlsx"):
        tracks = ek.read_tracks(source)
        order = [tracks.individual(name) for name in names]
        assert_read_as(replace(tracks, positions=tracks.positions[:, order]), export)


@pytest.mark.parametrize("writer", write.WRITERS)
def test_a_cut_off_export_gives_a_message_or_tracks(tmp_path, writer):
    path = writer(tmp_path / "clip").path
    whole = path.read_bytes()
    messages = []
    for cut in np.random.default_rng(0).integers(0, len(whole), 6):
        path.write_bytes(whole[:cut])
        try:
            assert len(ek.read_tracks(path)) <= write.FRAMES
        except ek.InputError as error:
            messages.append(str(error))
    assert all(path.name in message for message in messages)
    assert messages or path.suffix == ".txt"


def test_messages_and_notes_use_the_files_own_names(tmp_path):
    cells = pd.read_csv(write.fasttrack(tmp_path / "clip").path, sep="\t")
    assert "Not used: 'time_s'" in " ".join(ek.read_tracks(cells.assign(time_s=cells.index)).origin.notes)
    with pytest.raises(ek.InputError, match="row 1, column 'xTail': 'lost' is not a number"):
        ek.read_tracks(cells.assign(xTail="lost"))


def test_one_arena_of_ethovision(tmp_path):
    export = write.ethovision_workbook(tmp_path / "clip")
    assert ek.read_tracks(export.path).individuals == ("Arena 1", "Arena 2")
    alone = ek.read_tracks(export.path, sheet="Track-Arena 2-Subject 1")
    assert_read_as(alone, replace(export, positions=write.POSES[:, 1:]))


def test_imagejs_tracks_as_the_ends_of_one_animal(tmp_path):
    tracks = ek.read_tracks(
        write.manual_tracking(tmp_path / "clip").path, columns={"keypoint": "Track n°"}, body_points=["1"]
    )
    assert (tracks.individuals, tracks.keypoints) == (("",), ("1", "2"))


def test_a_titled_table_of_t_x_y_is_not_trackers(tmp_path):
    path = write.write_rows(tmp_path / "a.csv", [["Tank 3"], ["t", "x", "y"], [0, 1, 2], [1, 2, 3]])
    assert ek.read_tracks(path).origin.mirrored


@pytest.mark.parametrize("writer", [write.toxtrac, write.ethovision_text, write.matlab_vectors])
def test_a_scale_in_pixels_cannot_override_a_physical_unit(tmp_path, writer):
    export = writer(tmp_path / "clip")
    with pytest.raises(ek.InputError, match="is not in pixels"):
        ek.read_tracks(export.path, px_per_mm=25)
    assert_read_as(ek.read_tracks(export.path, px_per_mm=1e-3 / export.metres), export)


def test_a_wrong_unit_is_corrected_by_naming_the_columns(tmp_path):
    export = write.toxtrac(tmp_path / "clip")
    tracks = ek.read_tracks(export.path, columns={"x_px": "Pos. X (mm)", "y_px": "Pos. Y (mm)"}, px_per_mm=25)
    assert_read_as(tracks, replace(export, metres=4e-5))


def test_arrays_that_could_each_be_the_positions(tmp_path):
    savemat(path := tmp_path / "a.mat", {"fish": write.CENTRES[:, 0, 0], "robot": write.CENTRES[:, 1, 0].T})
    with pytest.raises(ek.InputError, match="'positions': 'fish'"):
        ek.read_tracks(path)
    tracks = ek.read_tracks(path, columns={"positions": "robot"}, y="up")
    np.testing.assert_array_equal(tracks.positions, write.CENTRES[:, 1:])


@pytest.mark.parametrize(
    ("start", "kind"),
    [
        (b"PAR1\x15\x04", "a Parquet file"),
        (b"\x00\x00\x00\x18ftypmp42", "a video"),
        (b'<?xml version="1.0"?>\n<Tracks/>', "XML"),
        (b"SQLite format 3\x00", "an SQLite database"),
        (b"\x80\x04\x95", "a Python pickle"),
        (b"CDF\x01\x00", "netCDF's version 3"),
        (b'{"frames": []}', "JSON, but not ZebraZoom's"),
    ],
)
def test_a_sound_file_of_another_kind_is_not_called_damaged(tmp_path, start, kind):
    (tmp_path / "file").write_bytes(start)
    with pytest.raises(ek.InputError, match=kind) as refusal:
        ek.read_tracks(tmp_path / "file")
    assert "damaged" not in str(refusal.value).replace(str(tmp_path), "")


def test_every_file_in_a_folder_is_read_or_named(tmp_path):
    write.toxtrac(tmp_path / "Tracking_RealSpace_1")
    for name in ("Tracking_0.txt", "Instant_Speed_1.txt", "more.parquet", "clip.avi"):
        (tmp_path / name).touch()
    result = ek.check_tracks(tmp_path)
    assert set(result.quality["file"]) == {"Tracking_RealSpace_1.txt"}
    assert "Instant_Speed_1.txt, Tracking_0.txt, more.parquet and clip.avi" in " ".join(result.notes)


def test_rows_without_a_header(tmp_path):
    rows = write.by_animal(lambda n, frame, x, y: [frame, 0, n + 1, x, y, 1])
    export = write.Export(
        write.write_rows(tmp_path / "Tracking_0.txt", rows, "\t"), "ToxTrac", write.CENTRES, None
    )
    assert_read_as(ek.read_tracks(export.path), export)
    path = write.write_rows(tmp_path / "a.txt", write.CENTRES[:, 0, 0], " ")
    with pytest.raises(ek.InputError, match="'x': 'column1', 'y': 'column2'"):
        ek.read_tracks(path)
    tracks = ek.read_tracks(path, columns={"x": "column1", "y": "column2"}, y="up")
    np.testing.assert_array_equal(tracks.positions, write.CENTRES[:, :1])


@pytest.mark.parametrize(("z", "format_"), [("NaN", "DLTdv"), (4.5, "DLTdv 3-D")])
def test_dltdvs_points_in_space_are_read_if_there_are_any(tmp_path, z, format_):
    write.dltdv_8_4(tmp_path / "clip_xypts")
    write.write_rows(tmp_path / "clip_xyzpts.csv", [["pt1_X", "pt1_Y", "pt1_Z"], *[[z, z, z]] * 3])
    assert ek.read_tracks(tmp_path).origin.format == format_


def test_a_rare_note_is_not_crowded_out():
    notes = pooled_notes(
        [[f"Scale: {n / 7} px/mm."] for n in range(90)] + [["The times show 3 dropped frames."]]
    )
    assert (len(notes), notes[-2]) == (6, "In 1 clip: The times show 3 dropped frames.")


def test_the_real_exports(shared):
    folder = shared / "data/tracks/other"
    read = {path.name.partition("_")[0]: ek.read_tracks(path) for path in folder.iterdir()}
    read["matlab"] = ek.read_tracks(shared / "data/escapes/mice/one_original.mat")
    assert {name: (tracks.positions.shape[:3], tracks.fps) for name, tracks in read.items()} == {
        "ethovision": ((1500, 1, 3), 14.985),
        "kinovea": ((1259, 1, 5), 50),
        "fasttrack": ((200, 14, 3), None),
        "stytra": ((667, 3, 1), pytest.approx(167, abs=1)),
        "zebrazoom": ((1000, 12, 11), 25),
        "matlab": ((15751, 1, 1), pytest.approx(74.992, abs=1e-3)),
    }
    np.testing.assert_allclose(read["ethovision"].positions[0, 0, 1], [-0.187118, 0.194994])
    np.testing.assert_allclose(read["kinovea"].positions[0, 0, 0], [75, -115])
    np.testing.assert_allclose(read["zebrazoom"].positions[33, 0, 0], [49 + 61.6466, -15 - 1810.9])
    # The fish swim the way that they point.
    steps = np.diff(read["stytra"].positions[::3, :, 0] @ [1, 1j], axis=0)
    assert np.angle((steps * np.exp(-1j * read["stytra"].heading_rad[::3][1:])).sum()) == pytest.approx(
        0, abs=0.3
    )
