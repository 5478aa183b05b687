import contextlib
import pickle
import re
import sys

import h5py
import numpy as np
import pandas as pd
import pytest
from tracks import tracker_files as write

import escapekit as ek

pytestmark = pytest.mark.filterwarnings("ignore:serializing objects with pickle")

WHO, PARTS = ("prey", "predator"), ("snout", "thorax", "tail")


@pytest.fixture
def poses():
    poses = 300 + np.random.default_rng(0).normal(size=(40, 2, 3, 2)).cumsum(axis=0)
    poses[5:8] = poses[20:, 1] = poses[11, 0, 0] = np.nan
    return poses


def in_the_file(tracks):
    return tracks.positions / tracks.origin.factors


def test_every_shared_recording_has_its_shape(shared):
    for row in pd.read_csv(
        shared / "reference/track_files.csv", dtype={"probe_individual": str}
    ).itertuples():
        tracks = ek.read_tracks(shared / row.path)
        assert tracks.positions.shape == (row.frames, row.individuals, row.keypoints, 2), row.path
        assert np.isnan(tracks.positions[..., 0]).sum() == row.missing_points, row.path
        who = tracks.individual(row.probe_individual if pd.notna(row.probe_individual) else "")
        probe = in_the_file(tracks)[
            row.probe_frame - tracks.first_frame, who, tracks.keypoint(row.probe_keypoint)
        ]
        np.testing.assert_allclose(probe, [row.probe_x, row.probe_y], rtol=1e-12, err_msg=row.path)


def test_shared_rates_and_scales(shared):
    folder = shared / "data/tracks"
    assert (
        ek.read_tracks(folder / "idtrackerai/csv").fps
        == ek.read_tracks(folder / "idtrackerai/trajectories.h5").fps
        == 28
    )
    beetle = ek.read_tracks(folder / "trex/beetle.csv")
    assert (beetle.fps, beetle.origin.unit) == (30, 0.01)
    head, centre = beetle.positions[0, 0]
    assert beetle.heading_rad[0, 0] == pytest.approx(np.arctan2(*(head - centre)[::-1]), abs=0.05)
    locusts = ek.read_tracks(folder / "trex_locusts", fps=5)
    assert (locusts.fps, locusts.origin.unit) == (5, pytest.approx(0.02619e-2))
    assert "Frame rate: 5 fps, as given, not the file's 30." in locusts.origin.notes


@pytest.mark.parametrize("writer", write.WRITERS)
def test_each_format_gives_back_what_was_written(tmp_path, poses, writer):
    writer(tmp_path / "clip", poses, WHO, PARTS, 250.0)
    tracks = ek.read_tracks(tmp_path, px_per_mm=2)
    if writer in write.CENTROIDS_ONLY:
        poses = poses[:, :, :1]
    elif writer is write.dltdv:
        poses = poses.reshape(40, 1, 6, 2)
    order = (
        list(range(poses.shape[1])) if writer in write.NUMBERED else [tracks.individual(name) for name in WHO]
    )
    np.testing.assert_allclose(tracks.positions[:, order], poses * [5e-4, -5e-4], atol=5e-7)
    assert tracks.fps == (250 if writer in write.WITH_RATE else None)
    if writer not in (*write.CENTROIDS_ONLY, *write.NUMBERED):
        assert tracks.keypoints == PARTS
    # No tracker's own way of scoring may lose good points.
    assert ek.clean_tracks(tracks, fps=250).trusted.sum() == np.isfinite(poses[..., 0]).sum()


@pytest.mark.parametrize("writer", write.WRITERS)
def test_a_damaged_file_gives_a_message_or_tracks(tmp_path, poses, writer):
    writer(tmp_path / "clip", poses[:12], WHO, PARTS, 250.0)
    path = max((path for path in tmp_path.rglob("*") if path.is_file()), key=lambda path: path.stat().st_size)
    whole, truth, random = path.read_bytes(), ek.read_tracks(path), np.random.default_rng(1)
    refused = 0
    for cut in random.integers(0, len(whole), 12):
        path.write_bytes(whole[:cut])
        try:
            part = ek.read_tracks(path)
        except ek.InputError as error:
            assert path.name in str(error)  # noqa: PT017
            refused += 1
        else:
            rows, animals, points = len(part) - 1, *part.positions.shape[1:3]
            np.testing.assert_array_equal(part.positions[:rows], truth.positions[:rows, :animals, :points])
    assert refused
    # HDF5 is mostly padding, so the bytes after the signatures of its structures are mangled too.
    structures = [found.end() for found in re.finditer(b"^.|GCOL|TREE|HEAP|SNOD|OHDR|PK", whole, re.DOTALL)]
    # The library that reads .slp opens the file itself, so a broken heap cannot be caught for it.
    mangled = 0 if writer is write.sleap_project else 16
    near = random.choice(structures, mangled) + random.integers(0, 100, mangled)
    for number, place in enumerate([*random.integers(0, len(whole), mangled), *near]):
        path.write_bytes(whole[:place] + (random.bytes(3) if number % 2 else bytes(3)) + whole[place + 3 :])
        with contextlib.suppress(ek.InputError):
            assert ek.read_tracks(path).positions.shape[-1] == 2


@pytest.mark.parametrize("layout", [{"preset": "standard"}, {"preset": "matlab"}])
def test_the_layouts_of_sleap_io(tmp_path, poses, layout):
    import sleap_io

    sleap_io.save_analysis_h5(write.sleap_labels(poses, WHO, PARTS), tmp_path / "a.h5", **layout)
    np.testing.assert_allclose(in_the_file(ek.read_tracks(tmp_path / "a.h5")), poses, rtol=1e-6)


def test_a_missing_extra_says_what_to_install(tmp_path, poses, monkeypatch):
    write.sleap_project(tmp_path / "clip", poses, WHO, PARTS, None)
    monkeypatch.setitem(sys.modules, "sleap_io", None)
    with pytest.raises(ek.InputError, match=r"escapekit\[sleap\]"):
        ek.read_tracks(tmp_path)


def test_idtrackerais_tidy_table(tmp_path):
    rows = "".join(f"{f},{f / 25:.3f},{n},{f + 9},{n + 5},1e-2\n" for f in range(30) for n in (0, 1))
    (tmp_path / "trajectories_tidy.csv").write_text("frame,time,individual,x,y,probability\n" + rows)
    (tmp_path / "attributes_tidy.json").write_text('{"identities_labels": ["a", "b"], "length_unit": 31.5}')
    tracks = ek.read_tracks(tmp_path)
    assert (tracks.individuals, tracks.fps, tracks.scaled, tracks.confidence) == (("a", "b"), 25, False, None)
    assert in_the_file(tracks)[3, 1, 0].tolist() == [12, 6]
    assert "31.5 pixels to a unit" in tracks.origin.notes[-1]


def test_a_movement_dataset_in_memory(poses):
    dataset = write.movement_dataset(poses.copy(), WHO, PARTS, 50.0)
    tracks = ek.read_tracks(dataset.isel(time=slice(10, None)).rename(individuals="individual"))
    assert (tracks.individuals, tracks.fps, tracks.first_frame) == (WHO, 50, 10)
    np.testing.assert_array_equal(in_the_file(tracks), poses[10:])
    alone = ek.read_tracks(dataset.sel(individuals="predator", keypoints="tail"))
    np.testing.assert_array_equal(in_the_file(alone), poses[:, 1:, 2:])


def test_deeplabcuts_single_is_no_animal(tmp_path, poses):
    animals = write.deeplabcut_frame(poses, WHO, PARTS)
    lamp = write.deeplabcut_frame(poses[:, :, :1], ("single", "other"), ("lamp",)).iloc[:, :3]
    pd.concat([animals, lamp], axis=1).drop(index=[2, 3]).to_csv(tmp_path / "a.csv")
    tracks = ek.read_tracks(tmp_path / "a.csv")
    assert (tracks.individuals, tracks.keypoints, tracks.landmarks.keypoints) == (WHO, PARTS, ("lamp",))
    poses[2:4] = np.nan
    np.testing.assert_allclose(in_the_file(tracks.landmarks), poses[:, :1, :1])


def test_deeplabcut_after_a_spreadsheet(tmp_path, poses):
    frame = write.deeplabcut_frame(poses, WHO, PARTS)
    frame.to_csv(tmp_path / "a.csv", sep=";", decimal=",", encoding="utf-16")
    np.testing.assert_allclose(in_the_file(ek.read_tracks(tmp_path / "a.csv")), poses)


@pytest.mark.parametrize("animals", [1, 2])
@pytest.mark.parametrize(
    "edit", ["column last", "column within", "column first", "row numbers", "merged", "frames last"]
)
def test_deeplabcut_with_edits(tmp_path, poses, animals, edit):
    frame = write.deeplabcut_frame(poses[:, :animals], WHO[:animals], PARTS)
    frame.to_csv(tmp_path / "a.csv")
    cells = pd.read_csv(tmp_path / "a.csv", header=None, dtype=str)
    blanks = [""] * (frame.columns.nlevels - 1)
    if edit == "merged":
        cells[:-41] = cells[:-41].mask(cells[:-41] == cells[:-41].shift(axis=1))
    elif edit == "frames last":
        cells = cells[[*cells.columns[1:], 0]]
    elif edit != "row numbers":
        place = {"column last": cells.shape[1], "column within": 4, "column first": 0}[edit]
        cells.insert(
            place, "added", [*(["time", *blanks] if animals == 1 else [*blanks, "time"]), *range(40)]
        )
    cells.to_csv(tmp_path / "a.csv", header=False, index=edit == "row numbers")
    tracks = ek.read_tracks(tmp_path / "a.csv")
    assert tracks.keypoints == PARTS
    np.testing.assert_allclose(in_the_file(tracks), poses[:, :animals])


def test_deeplabcuts_table_in_memory(poses):
    frame = write.deeplabcut_frame(poses, WHO, PARTS)
    frame["pace", "", "", ""] = "slow"
    for _ in range(2):
        np.testing.assert_allclose(in_the_file(ek.read_tracks(frame)), poses)


def test_trex_in_centimetres_with_a_corrected_scale(tmp_path):
    x = np.array([1.0, 2, 3, 4])
    fields = {"X#wcentroid": x, "Y#wcentroid": 2 * x, "frame": x + 9, "missing": [0, 1, 0, 0]}
    np.savez(tmp_path / "a_fish0.npz", **fields, cm_per_pixel=[0.05])
    assert ek.read_tracks(tmp_path).positions[0, 0, 0].tolist() == [0.01, -0.02]
    tracks = ek.read_tracks(tmp_path, px_per_mm=10)
    np.testing.assert_allclose(tracks.positions[:, 0, 0, 0], [0.002, np.nan, 0.006, 0.008])
    assert tracks.first_frame == 10


class Marks:
    """Unpickling this would write a file."""

    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return open, (str(self.path), "w")


def test_no_code_in_a_file_is_run(tmp_path, poses):
    mark = Marks(tmp_path / "mark")
    np.save(tmp_path / "a.npy", {"trajectories": poses[:, :, 0], "extra": mark})
    np.savez(tmp_path / "b.npz", frame=np.array([mark]), X=[1], Y=[1])
    write.deeplabcut_frame(poses, WHO, PARTS).to_hdf(tmp_path / "c.h5", key="df", format="table")
    with h5py.File(tmp_path / "c.h5", "r+") as file:
        file["df/table"].attrs["values_block_0_kind"] = np.bytes_(pickle.dumps(mark, 0))
    for name, complaint in [("a.npy", "only plain data"), ("b.npz", "pickle"), ("c.h5", "only plain data")]:
        with pytest.raises(ek.InputError, match=complaint):
            ek.read_tracks(tmp_path / name)
    assert not mark.path.exists()


def test_hdf5_that_points_elsewhere_or_is_too_large(tmp_path):
    with h5py.File(tmp_path / "huge.h5", "w") as file:
        file.create_dataset("trajectories", (10**9, 100, 2), float, chunks=True)
    with h5py.File(tmp_path / "link.h5", "w") as file:
        file["trajectories"] = h5py.ExternalLink("huge.h5", "trajectories")
    for name, complaint in [("huge.h5", "the limit is"), ("link.h5", "does not itself hold")]:
        with pytest.raises(ek.InputError, match=complaint):
            ek.read_tracks(tmp_path / name)


@pytest.mark.parametrize("size", [0, 2**64 - 16])
def test_a_heap_on_which_hdf5_would_loop_for_ever(tmp_path, poses, size):
    write.idtrackerai_hdf5(tmp_path / "clip", poses, WHO, PARTS, 250.0)
    (path,) = tmp_path.rglob("*.h5")
    whole = bytearray(path.read_bytes())
    first = whole.index(b"GCOL") + 16
    whole[first : first + 16] = bool(size).to_bytes(8, "little") + size.to_bytes(8, "little")
    path.write_bytes(whole)
    with pytest.raises(ek.InputError, match="heap of names is broken"):
        ek.read_tracks(path)


def test_separate_clips_are_not_one_recording(tmp_path, poses):
    for name in ("a", "b"):
        write.deeplabcut_csv(tmp_path / name, poses[:, :1], WHO[:1], PARTS, None)
    with pytest.raises(ek.InputError, match="separate recordings"):
        ek.read_tracks(tmp_path)


def trex_table(cm_per_pixel):
    head = (400 + np.arange(30.0)) * cm_per_pixel
    centre = head - 30 * cm_per_pixel
    fields = {"X (cm)": head, "Y (cm)": head, "X#wcentroid (cm)": centre, "Y#wcentroid (cm)": centre}
    return pd.DataFrame({"frame": range(30), **fields, "missing": 0, "num_pixels": 900})


def test_trex_without_the_size_of_a_pixel(tmp_path):
    trex_table(1 / 60).to_csv(path := tmp_path / "a.csv", index=False)
    assert ek.read_tracks(path).positions[0, 0, 0, 0] == pytest.approx(4 / 60)
    with pytest.raises(ek.InputError, match="is not in pixels"):
        ek.read_tracks(path, px_per_mm=25)
    trex_table(1).to_csv(path, index=False)
    assert not ek.read_tracks(path).scaled
    assert ek.read_tracks(path, px_per_mm=25).positions[0, 0, 0, 0] == pytest.approx(0.016)


def test_trex_times_show_dropped_frames(tmp_path):
    trex_table(0.1).assign(time=np.r_[0:10, 15:35] / 100).to_csv(tmp_path / "a.csv", index=False)
    tracks = ek.read_tracks(tmp_path)
    assert (tracks.fps, len(tracks)) == (100, 35)


def test_sleaps_proofread_and_empty_frames(tmp_path):
    rows = ["a,1,0.9,1,2,0.9", "a,2,0.9,3,4,0.9", "a,2,,30,40,", ",0,,,,", ",3,,,,"]
    (tmp_path / "a.csv").write_text("\n".join(["track,frame_idx,instance.score,n.x,n.y,n.score", *rows, ""]))
    tracks = ek.read_tracks(tmp_path)
    np.testing.assert_array_equal(tracks.positions[:, 0, 0, 0], [np.nan, 1, 30, np.nan])
    assert not any("Left out" in note for note in tracks.origin.notes)


def test_sleaps_slots_are_no_identities(tmp_path):
    import sleap_io

    poses = 100 * np.arange(1.0, 3)[:, None, None] + np.random.default_rng(0).normal(size=(20, 2, 3, 2))
    names = ("track_0", "track_1")
    sleap_io.save_analysis_h5(write.sleap_labels(poses, names, PARTS), tmp_path / "a.h5")
    assert ek.read_tracks(tmp_path).individuals == names
    poses[9:] = poses[9:, ::-1].copy()
    sleap_io.save_analysis_h5(write.sleap_labels(poses, names, PARTS), tmp_path / "a.h5")
    with pytest.raises(ek.InputError, match="but no tracks"):
        ek.read_tracks(tmp_path)


def test_idtrackerais_versions(tmp_path):
    (folder := tmp_path / "session_a/trajectories_wo_gaps").mkdir(parents=True)
    (folder.parent / "trajectories").mkdir()
    np.save(folder.parent / "trajectories/trajectories.npy", {"trajectories": np.full((4, 3, 2), np.nan)})
    values = np.arange(1.0, 25).reshape(4, 6)
    np.savetxt(
        folder / "trajectories_wo_gaps.trajectories.csv", values, delimiter=",", header="x1,y1,x2,y2,x3,y3"
    )
    (folder / "trajectories_wo_gaps.attributes.json").write_text('{"frames_per_second": 30}')
    tracks = ek.read_tracks(folder.parent)
    assert tracks.fps == 30
    np.testing.assert_array_equal(in_the_file(tracks), values.reshape(4, 3, 1, 2))
    (tmp_path / "alone.csv").write_text("time,trajectories1,trajectories2\n0.00,1,2\n0.04,3,4\n")
    assert ek.read_tracks(tmp_path / "alone.csv").fps == 25


def test_movements_packing_units_and_scores(tmp_path, poses):
    dataset = write.movement_dataset(poses, WHO, PARTS, 50.0).isel(time=slice(None, None, 2))
    dataset["confidence"] = dataset["confidence"].isel(keypoints=0, drop=True)
    dataset["position"].attrs["space_unit"] = "mm"
    packed = {"dtype": "int16", "scale_factor": 0.01, "add_offset": 300.0, "_FillValue": -9999}
    dataset.to_netcdf(tmp_path / "a.nc", engine="h5netcdf", encoding={"position": packed})
    for tracks in (ek.read_tracks(tmp_path), ek.read_tracks(dataset)):
        assert (tracks.fps, tracks.confidence.shape) == (25, (20, 2, 3))
        np.testing.assert_allclose(tracks.positions, poses[::2] * [1e-3, -1e-3], atol=1e-5)


def test_deeplabcut_in_three_dimensions_and_with_only_unique_points(tmp_path, poses):
    frame = write.deeplabcut_frame(poses[:, :1], WHO[:1], PARTS).rename(columns={"likelihood": "z"})
    frame.to_csv(tmp_path / "a.csv")
    frame.to_hdf(tmp_path / "a.h5", key="df_with_missing", format="table")
    for name in ("a.csv", "a.h5"):
        tracks = ek.read_tracks(tmp_path / name)
        np.testing.assert_allclose(tracks.height, -0.99 + 0 * poses[:, :1, :, 0])
    poses[:, 1] = np.nan
    write.deeplabcut_frame(poses, ("single", "dummy"), PARTS).to_csv(tmp_path / "b.csv")
    np.testing.assert_allclose(in_the_file(ek.read_tracks(tmp_path / "b.csv")), poses[:, :1])
