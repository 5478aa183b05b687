"""The exports of trackers that write tables, and of MATLAB."""

from dataclasses import replace

import h5py
import numpy as np
import pandas as pd
import pytest
from scipy.io import savemat
from tracks import table_exports as write

import escapekit as ek
from escapekit.tracks.api.batch import pooled_notes
from escapekit.tracks.read import fast_text
from escapekit.tracks.read.formats.deeplabcut import as_table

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
    assert "Not used: 'time'" in " ".join(ek.read_tracks(cells.assign(time=cells.index)).origin.notes)
    assert ek.read_tracks(cells.assign(time_ms=4 * cells["imageNumber"])).fps == 250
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
    assert "Instant_Speed_1.txt, Tracking_0.txt and more.parquet" in " ".join(result.notes)
    assert "whose tracks are in files: clip.avi" in " ".join(result.notes)


def test_a_second_animal_in_matlab_is_not_left_out_in_silence(tmp_path):
    x, y = write.CENTRES[:, 0, 0].T
    savemat(tmp_path / "a.mat", {"crab": {"x": x, "y": y}, "gull": {"x": x[:9], "y": y[:9]}})
    assert "Not used: gull.x" in " ".join(ek.read_tracks(tmp_path / "a.mat").origin.notes)


def test_animaltas_corrected_tracks_replace_its_own(tmp_path):
    for folder in ("coordinates", "corrected_coordinates"):
        (tmp_path / folder).mkdir()
    write.animalta(tmp_path / "coordinates" / "clip_Coordinates")
    corrected = write.animalta_renamed(tmp_path / "corrected_coordinates" / "clip_Corrected")
    assert ek.read_tracks(tmp_path).origin.files == (str(corrected.path),)


def test_ethovisions_logs_are_no_tracks(tmp_path):
    export = write.ethovision_text(tmp_path / "Track-Tap-Trial     1-Arena 1-Subject 1")
    (tmp_path / "Hardware-Tap-Trial     1-Arena 1.txt").write_text("Trial time;Device\n1;tap\n")
    assert_read_as(ek.read_tracks(tmp_path), export)


@pytest.mark.parametrize(("kind", "other"), [("EDGE", "SPOT_SOURCE_ID"), ("TRACK", "NUMBER_SPOTS")])
def test_trackmates_summaries_are_no_tracks(kind, other):
    cells = {"TRACK_ID": 0, other: 2, f"{kind}_X_LOCATION": [1.0, 2.0], f"{kind}_Y_LOCATION": 3.0}
    with pytest.raises(ek.InputError, match="Give its table of spots"):
        ek.read_tracks(pd.DataFrame(cells))


def test_the_times_of_trackmate_6_are_named_and_can_be_given_a_unit(tmp_path):
    path = write.trackmate_6(tmp_path / "clip").path
    assert "columns={'time_s': 'POSITION_T'}" in " ".join(ek.read_tracks(path).origin.notes)
    assert ek.read_tracks(path, columns={"time_ms": "POSITION_T"}).fps == pytest.approx(1000 / 60, rel=1e-3)


@pytest.mark.parametrize(
    ("text", "x"),
    [
        ("# units: mm\nframe,x,y\n0,4,2\n1,5,2\n", 0.004),
        ("frame,x,y,px_per_mm,unit\n0,4,2,8,cm\n1,5,2,8,cm\n", 0.04),
        ("frame,x_px,y_px,unit\n0,4,2,cm\n1,5,2,cm\n", 4),
        ("frame,x,y,unit\n0,4,2,north\n1,5,2,north\n", 4),
    ],
)
def test_a_unit_that_is_stated_beside_the_positions(tmp_path, text, x):
    (tmp_path / "a.csv").write_text(text)
    assert ek.read_tracks(tmp_path / "a.csv").positions[0, 0, 0, 0] == pytest.approx(x)


def test_times_that_are_too_coarse_are_named_as_the_cause():
    cells = pd.DataFrame({"time_s": (np.arange(99) / 240).round(2), "x": np.arange(99.0), "y": 5.0})
    with pytest.raises(ek.InputError, match="rounded to more than a frame"):
        ek.read_tracks(cells)


def _two_points(a, b, names="AB"):
    return pd.DataFrame(np.column_stack([a.real, a.imag, b.real, b.imag])).set_axis(
        [f"{name}_{axis}" for name in names for axis in "xy"], axis=1
    )


def test_two_animals_are_parted_in_a_long_recording_and_one_is_not():
    rng = np.random.default_rng(0)
    walks = rng.normal(0, 6, (2, 2, 40_000)).cumsum(axis=-1)
    # Folded into a tank of 500 by 500.
    a, b = (x + 1j * y for x, y in np.abs(walks % 1000 - 500) + 10)
    assert ek.read_tracks(_two_points(a, b)).individuals == ("A", "B")
    tail = a + 40 * rng.uniform(0.7, 1, len(a)) * np.exp(0.01j * walks[0, 0])
    one = ek.read_tracks(_two_points(a, tail))
    assert one.keypoints == ("A", "B")
    assert "one body" not in " ".join(one.origin.notes)
    # As when a mouse lifts its head, and its snout is above its ear.
    ear = a + 12 * (1.1 + np.sin(np.arange(len(a)) / 300))
    assert ek.read_tracks(_two_points(a, ear)).keypoints == ("A", "B")


def test_two_points_that_drift_apart_get_a_note_unless_their_names_tell():
    a = np.full(100, 100 + 100j)
    b = a + 300 + np.arange(100)
    assert "may not be one body" in " ".join(ek.read_tracks(_two_points(a, b)).origin.notes)
    assert ek.read_tracks(_two_points(a, b, ("prey", "pred"))).individuals == ("prey", "pred")


def test_a_negative_axis_is_not_taken_for_a_flag(tmp_path, cli):
    pd.DataFrame({"x": np.arange(30.0), "y": 5.0, "z": 2.0}).to_csv(tmp_path / "a.csv", index=False)
    assert (
        cli(
            "tracks", "check", tmp_path / "a.csv", "--up", "-z", "--out", tmp_path / "out", "--no-report"
        ).status
        == 0
    )
    assert "-z points up (as given)" in (tmp_path / "out/run.json").read_text()


@pytest.mark.parametrize("writer", [write.kinovea_workbook, write.kinovea_0_8])
def test_kinoveas_spreadsheet_after_the_user_has_saved_it(tmp_path, writer):
    export = writer(tmp_path / "clip")
    cells = pd.read_excel(export.path, header=None, engine="openpyxl")
    cells.to_csv(tmp_path / "saved.csv", header=False, index=False)
    assert_read_as(ek.read_tracks(tmp_path / "saved.csv"), export)
    with pd.ExcelWriter(tmp_path / "saved.xlsx") as book:
        pd.DataFrame({"fish": ["a"]}).to_excel(book, sheet_name="notes")
        cells.to_excel(book, sheet_name="first", header=False, index=False)
    assert_read_as(ek.read_tracks(tmp_path / "saved.xlsx"), export)
    with pd.ExcelWriter(tmp_path / "two.xlsx") as book:
        for sheet in ("first", "second"):
            cells.to_excel(book, sheet_name=sheet, header=False, index=False)
    with pytest.raises(ek.InputError, match="Choose one with `sheet`"):
        ek.read_tracks(tmp_path / "two.xlsx")
    assert_read_as(ek.read_tracks(tmp_path / "two.xlsx", sheet="second"), export)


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
    assert notes == [
        f"In 90 clips: Scale: 0.0–{89 / 7} px/mm.",
        "In 1 clip: The times show 3 dropped frames.",
    ]


def test_two_notes_of_one_clip_that_differ_in_a_number_are_both_kept():
    notes = ["Animal 1 has no head.", "Animal 4 has no head."]
    assert pooled_notes([notes]) == notes
    assert pooled_notes([notes, notes[:1] * 2]) == [notes[0], f"In 1 clip: {notes[1]}"]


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


def test_a_unit_in_matlab_7_3_is_used(tmp_path):
    x, y = write.CENTRES[:, 0, 0].T
    path = write.write_matlab_7_3(tmp_path / "a.mat", {"x": x, "y": y, "units": np.uint16([ord("m")] * 2)})
    assert not ek.read_tracks(path).scaled
    with h5py.File(path, "r+") as file:
        file["units"].attrs["MATLAB_class"] = np.bytes_("char")
    np.testing.assert_allclose(ek.read_tracks(path).positions[:, 0, 0, 0], x / 1000)


@pytest.mark.parametrize("form", ["frame", "csv", "table.h5", "fixed.h5"])
def test_a_time_added_to_deeplabcuts_table_is_the_clock(tmp_path, form):
    frames = np.delete(np.arange(60), [30, 31])
    table = as_table(np.ones((58, 1, 1, 2)) * frames[:, None, None, None], "net", ["fish"], ["head"])
    table["time_ms", "", "", ""] = 4 * frames
    path = tmp_path / f"clip.{form}"
    if form.endswith("h5"):
        table.to_hdf(path, key="df_with_missing", format=form.removesuffix(".h5"))
    else:
        table.to_csv(path)
    tracks = ek.read_tracks(table if form == "frame" else path)
    assert (tracks.fps, len(tracks)) == (250, 60)
    np.testing.assert_array_equal(tracks.positions[frames, 0, 0, 0], frames)
