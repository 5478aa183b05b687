"""Two simulated animals, written as each tracker's documentation or source lays out its export.

Each writer takes a path without extension and `POSES`, and returns the file and what it should be read as.
"""

import json
from dataclasses import dataclass

import h5py
import hdf5plugin
import numpy as np
import pandas as pd
from scipy.io import savemat

FPS, FRAMES = 50, 40
TIMES = np.arange(FRAMES) / FPS
_steps = np.arange(FRAMES)[:, None, None]
_places = [[200 + 300j], [500 + 100j]] + (3 * _steps + [10, 0, -10]) * np.array([[0.6 + 0.8j], [-1]])
POSES = _places.view(float).reshape(FRAMES, 2, 3, 2).round(2)
"""(frame, animal, head | centre | tail, xy), as the file has them."""
CENTRES = POSES[:, :, 1:2]
ONE = POSES[:, :1]


@dataclass
class Export:
    path: object
    format: str
    positions: np.ndarray
    fps: float | None = FPS
    metres: float | None = None
    y: str = "down"


def padded(rows):
    return pd.DataFrame(map(dict, map(enumerate, rows)))


def write_rows(path, rows, separator=",", encoding="utf-8"):
    if path.suffix == ".xlsx":
        padded(rows).to_excel(path, header=False, index=False)
    else:
        path.write_text("".join(separator.join(map(str, row)) + "\r\n" for row in rows), encoding, newline="")
    return path


def by_animal(row):
    return [row(n, frame, *CENTRES[frame, n, 0]) for n in range(2) for frame in range(FRAMES)]


def _ethovision_rows(animal):
    settings = [["Number of header lines:", "7"], ["Arena name", f"Arena {animal + 1}"]]
    names = [f"{axis} {part}" for part in ("center", "nose", "tail") for axis in "XY"]
    return [
        *settings,
        ["Subject name", "Subject 1"],
        [],
        ["Trial time", "Recording time", *names, "Area", "Velocity"],
        ["(s)", "s", *["cm", "(cm)"] * 3, "cm²", "cm/s"],
        *([t, t, *POSES[n, animal, [1, 0, 2]].ravel(), 3.5, "-"] for n, t in enumerate(TIMES)),
    ]


def ethovision_workbook(stem):
    sheets = {f"Track-Arena {n + 1}-Subject 1": _ethovision_rows(n) for n in range(2)}
    sheets["Trial Control-Arena 1"] = [["Number of header lines:", "3"], ["Trial time", "Rule"], [0.5, "go"]]
    with pd.ExcelWriter(path := stem.with_suffix(".xlsx")) as book:
        for title, rows in sheets.items():
            padded(rows).to_excel(book, sheet_name=title, header=False, index=False)
    return Export(path, "EthoVision", POSES, metres=0.01, y="up")


def ethovision_text(stem):
    def cell(value):
        return f'"{value}"' if isinstance(value, str) else str(value).replace(".", ",")

    rows = [[*map(cell, row), ""] for row in _ethovision_rows(0)]
    return Export(
        write_rows(stem.with_suffix(".txt"), rows, ";", "utf-16"), "EthoVision", ONE, FPS, 0.01, "up"
    )


def ethovision_in_chinese(stem):
    names = [f"{axis} {part}" for part in ("中心", "鼻点", "尾") for axis in "XY"]
    header = [["标题行数：", "5"], ["观察区名称", "Arena 1"], ["对象名称", "Subject 1"]]
    rows = [*header, ["试用时间", "录制时间", *names, "区域", "速度"], *_ethovision_rows(0)[5:]]
    path = write_rows(stem.with_suffix(".txt"), rows, ";", "utf-16")
    return Export(path, "EthoVision", ONE, FPS, 0.01, "up")


def manual_tracking(stem):
    header = [" ", "Track n°", "Slice n°", "X", "Y", "Distance", "Velocity", "Pixel Value"]
    rows = by_animal(lambda n, frame, x, y: [n * FRAMES + frame + 1, n + 1, frame + 1, x, y, -1, -1, 99])
    path = write_rows(stem.with_suffix(".xls"), [header, *rows], "\t", "cp1252")
    return Export(path, "ImageJ Manual Tracking", CENTRES, None)


def mtrackj(stem):
    header = ["Nr", "CID", "TID", "PID", "x [µm]", "y [µm]", "z [µm]", "t [sec]", "Len [µm]"]
    rows = by_animal(lambda n, frame, x, y: [frame, n + 1, 1, frame + 1, x, y, 1.5, frame / FPS, "NA"])
    return Export(
        write_rows(stem.with_suffix(".csv"), [header, *rows]), "ImageJ MTrackJ", CENTRES, metres=1e-6
    )


def trackmate(stem):
    names = ["Label", "Spot ID", "Track ID", "X", "Y", "Z", "T", "Frame"]
    header = [
        ["LABEL", "ID", "TRACK_ID", "POSITION_X", "POSITION_Y", "POSITION_Z", "POSITION_T", "FRAME"],
        *(names, names),
        ["", "", "", "(micron)", "(micron)", "(micron)", "(sec)", ""],
    ]
    rows = by_animal(
        lambda n, frame, x, y: [f"ID{frame}", n * FRAMES + frame, n, x, y, 0, frame / FPS, frame]
    )
    rows = [*rows[1::2], *rows[::2], ["ID99", 99, "", 5, 5, 0, 0.02, 1]]
    return Export(
        write_rows(stem.with_suffix(".csv"), header + rows), "ImageJ TrackMate", CENTRES, metres=1e-6
    )


def trackmate_6(stem):
    header = [" ", "Label", "ID", "TRACK_ID", "POSITION_X", "POSITION_Y", "POSITION_Z", "POSITION_T", "FRAME"]
    rows = by_animal(lambda n, frame, x, y: [1, "ID", n * FRAMES + frame, n, x, y, 0, 60 * frame, frame])
    rows.append([1, "ID", 99, "None", 5, 5, 0, 60, 1])
    return Export(write_rows(stem.with_suffix(".csv"), [header, *rows]), "ImageJ TrackMate", CENTRES, None)


def toxtrac(stem):
    header = ["Time (sec)", "Arena", "Track", "Pos. X (mm)", "Pos. Y (mm)", "Label"]
    rows = by_animal(lambda n, frame, x, y: [frame / FPS, n + 1, 1, x, y, int(frame != 7)])
    seen = np.where(_steps[..., None] == 7, np.nan, CENTRES)
    return Export(write_rows(stem.with_suffix(".txt"), [header, *rows], "\t"), "ToxTrac", seen, metres=1e-3)


def fasttrack(stem):
    header = [*(f"{axis}{part}" for part in ("Head", "Tail", "Body") for axis in "xyt"), "imageNumber", "id"]
    rows = by_animal(lambda n, f, *_: [*np.c_[POSES[f, n, [0, 2, 1]], [1, 1, 1]].ravel(), f, n])
    return Export(write_rows(stem.with_suffix(".txt"), [header, *rows], "\t"), "FastTrack", POSES, None)


def animalta(stem):
    header = ["Frame", "Time", *(f"{axis}_Arena{n}_Ind0" for n in range(2) for axis in "XY")]
    rows = [[frame, frame / FPS, *CENTRES[frame].ravel()] for frame in range(FRAMES)]
    return Export(write_rows(stem.with_suffix(".csv"), [header, *rows], ";"), "AnimalTA", CENTRES)


def animalta_renamed(stem):
    header = ["Frame", "Time", *(f"{axis}_Arena0_{name}" for name in ("Nemo", "big_one") for axis in "XY")]
    rows = [[frame, frame / FPS, *CENTRES[frame].ravel()] for frame in range(FRAMES)]
    return Export(write_rows(stem.with_suffix(".csv"), [header, *rows], ";"), "AnimalTA", CENTRES)


def animalta_variable(stem):
    rows = by_animal(lambda n, frame, x, y: [frame, frame / FPS, n, 0, x, y])
    path = write_rows(stem.with_suffix(".csv"), [["Frame", "Time", "Arena", "Ind", "X", "Y"], *rows], ";")
    return Export(path, "AnimalTA", CENTRES)


def _stytra_log():
    log = {"t": TIMES}
    for n, (x, y) in enumerate(CENTRES[:, :, 0].transpose(1, 2, 0)):
        log |= {f"f{n}_x": x, f"f{n}_vx": 1.0, f"f{n}_y": y, f"f{n}_vy": 2.0, f"f{n}_theta": TIMES}
    return pd.DataFrame(log)


def stytra_csv(stem):
    _stytra_log().to_csv(path := stem.with_suffix(".csv"), sep=";")
    return Export(path, "Stytra", CENTRES)


def stytra_hdf5(stem):
    _stytra_log().to_hdf(path := stem.with_suffix(".hdf5"), key="data", complib="blosc", complevel=5)
    return Export(path, "Stytra", CENTRES)


def kinovea_csv(stem):
    header = ["Time", *(f"{name}/0/{axis}" for name in ("head", "mid", "tail") for axis in "XY")]
    rows = [header, *([t, *ONE[n].ravel()] for n, t in enumerate(TIMES))]
    rows = [[f'"{str(cell).replace(".", ",")}"' for cell in row] for row in rows]
    return Export(write_rows(stem.with_suffix(".csv"), rows, ";"), "Kinovea", ONE, y="up")


def kinovea_workbook(stem):
    rows = [["Positions"], ["Name", "Time (ms)", "X (cm)", "Y (cm)"], ["mark", 20, 1, 2]]
    for point, name in enumerate(("head", "mid", "tail")):
        rows += [[], [], [name], ["", "0"], ["Time (ms)", "X (cm)", "Y (cm)"]]
        rows += [[1000 * t, *ONE[n, 0, point]] for n, t in enumerate(TIMES)]
    return Export(write_rows(stem.with_suffix(".xlsx"), rows), "Kinovea", ONE, metres=0.01, y="up")


def kinovea_0_8(stem, suffix=".xlsx"):
    rows = []
    for point in range(3):
        rows += [[], ["Track"], ["Label :", "Label"], ["Coords (x,y:cm; t:time)"], ["x", "y", "t"]]
        rows += [[*ONE[n, 0, point], f"0:00:00:{2 * n:02}"] for n in range(FRAMES)]
    return Export(write_rows(stem.with_suffix(suffix), rows, "\t"), "Kinovea", ONE, metres=0.01, y="up")


def kinovea_0_8_as_text(stem):
    return kinovea_0_8(stem, ".txt")


def kinovea_text(stem):
    rows = [["#Kinovea Trajectory data export"], ["#T X Y"]]
    for point in range(3):
        rows += [[f"0:00:00:{2 * n:02}", *ONE[n, 0, point]] for n in range(FRAMES)] + [[]]
    return Export(write_rows(stem.with_suffix(".txt"), rows, " "), "Kinovea", ONE, y="up")


def tracker_one_mass(stem):
    rows = [
        ["mass A"],
        ["t", "x", "y", "vx", "vy"],
        *([t, *CENTRES[n, 0, 0], 1, 2] for n, t in enumerate(TIMES)),
    ]
    return Export(write_rows(stem.with_suffix(".txt"), rows, "\t"), "Tracker", CENTRES[:, :1], y="up")


def tracker_masses(stem):
    rows = [["#multi:"], ["", "head", "", "mid", "", "tail", "", ""], ["t", *"xyxyxy", ""]]
    rows += [[f"{value:.6E}" for value in (t, *ONE[n].ravel())] + [""] for n, t in enumerate(TIMES)]
    return Export(write_rows(stem.with_suffix(".csv"), rows), "Tracker", ONE, y="up")


def dltdv_8_4(stem):
    header = [f"pt{point}_cam{camera}_{axis}" for point in (1, 2, 3) for camera in (1, 2) for axis in "UV"]
    rows = np.concatenate([ONE[:, 0], np.nan * ONE[:, 0]], axis=-1).reshape(FRAMES, -1)
    return Export(write_rows(stem.with_suffix(".csv"), [header, *rows]), "DLTdv", ONE, None)


def zebrazoom(stem):
    def bout(n, start, end):
        (x, y), corner = POSES[start : end + 1, n].transpose(2, 0, 1), 100 * n
        tails = {"TailX_VideoReferential": (x - corner).tolist(), "TailY_VideoReferential": y.tolist()}
        return {"BoutStart": start, "HeadX": (x[:, 0] - corner).tolist(), "HeadY": y[:, 0].tolist(), **tails}

    results = {
        "wellPoissMouv": [[[bout(n, 5, 12), bout(n, 20, 30)]] for n in range(2)],
        "wellPositions": [{"topLeftX": 100 * n, "topLeftY": 0} for n in range(2)],
        **{"firstFrame": 0, "lastFrame": FRAMES - 1, "videoFPS": FPS, "videoPixelSize": 0.1},
    }
    (path := stem.with_suffix(".txt")).write_text(json.dumps(results))
    in_bout = ((_steps >= 5) & (_steps <= 12)) | ((_steps >= 20) & (_steps <= 30))
    return Export(path, "ZebraZoom", np.where(in_bout[..., None], POSES, np.nan), metres=1e-4)


def zebrazoom_hdf5(stem):
    with h5py.File(path := stem.with_suffix(".h5"), "w") as file:
        file.attrs.update(firstFrame=0, lastFrame=FRAMES - 1, videoFPS=FPS)
        for n in range(2):
            file.create_group(f"wellPositions/well{n}").attrs.update(topLeftX=100 * n, topLeftY=0)
            frames = file.create_group(f"dataForWell{n}/dataForAnimal0/dataPerFrame")
            x, y = np.where(_steps == 3, 0, POSES[:, n] - [100 * n, 0]).transpose(2, 1, 0)
            frames["HeadPos"] = np.rec.fromarrays([x[0], y[0]], names="X,Y")
            frames["TailPosX"] = np.rec.fromarrays(x[1:], names="Pos1,Pos2")
            frames["TailPosY"] = np.rec.fromarrays(y[1:], names="Pos1,Pos2")
    return Export(path, "ZebraZoom", np.where(_steps[..., None] == 3, np.nan, POSES))


def matlab_struct(stem):
    result = {
        "positions": CENTRES[:, 0, 0],
        "size": [640, 480],
        "shape": np.ones((FRAMES, 2)),
        "frameRate": FPS,
    }
    savemat(path := stem.with_suffix(".mat"), {"result": result | {"file": "a.mov"}}, do_compression=True)
    return Export(path, "MATLAB", CENTRES[:, :1])


def matlab_vectors(stem):
    x, y = CENTRES[:, 0, 0].T
    savemat(path := stem.with_suffix(".mat"), {"x_mm": x, "y_mm": y, "time_s": TIMES, "limits": [1, 2, 3]})
    return Export(path, "MATLAB", CENTRES[:, :1], metres=1e-3)


def matlab_body_parts(stem):
    parts = dict(zip(("head", "body", "tail"), ONE[:, 0].swapaxes(0, 1), strict=True))
    savemat(path := stem.with_suffix(".mat"), parts | {"fps": FPS, "units": "mm"})
    return Export(path, "MATLAB", ONE, metres=1e-3)


def matlab_matrices(stem):
    arrays = {"vx": np.ones((FRAMES, 2)), "vy": np.ones((FRAMES, 2)), "fps": FPS}
    for point, name in enumerate(("head", "body", "tail")):
        arrays |= {f"{name}X": POSES[:, :, point, 0].T, f"{name}Y": POSES[:, :, point, 1].T}
    savemat(path := stem.with_suffix(".mat"), arrays)
    return Export(path, "MATLAB", POSES)


def matlab_array_of_structs(stem):
    """As Ctrax writes it. The second animal appears in the eleventh frame."""
    trx = np.zeros(2, dtype=[(field, object) for field in ("x", "y", "fps", "firstframe")])
    trx[0] = (*CENTRES[:, 0, 0].T, FPS, 1)
    trx[1] = (*CENTRES[10:, 1, 0].T, FPS, 11)
    savemat(path := stem.with_suffix(".mat"), {"trx": trx})
    expected = CENTRES.copy()
    expected[:10, 1] = np.nan
    return Export(path, "MATLAB", expected)


def write_matlab_7_3(path, arrays):
    with h5py.File(path, "w", userblock_size=512) as file:
        for name, values in arrays.items():
            file[name] = np.atleast_2d(values).T
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM")
    return path


def matlab_7_3(stem):
    arrays = {"run/X": CENTRES[:, :, 0, 0], "run/Y": CENTRES[:, :, 0, 1], "run/fps": FPS}
    return Export(write_matlab_7_3(stem.with_suffix(".mat"), arrays), "MATLAB", CENTRES)


def numpy_archive(stem):
    np.savez(path := stem.with_suffix(".npz"), tracks_mm=POSES, time_s=TIMES)
    return Export(path, "NumPy arrays", POSES, metres=1e-3)


def bare_hdf5(stem):
    with h5py.File(path := stem.with_suffix(".h5"), "w") as file:
        file.create_dataset("run/position", data=CENTRES[:, :, 0], **hdf5plugin.Blosc())
    return Export(path, "HDF5 arrays", CENTRES, None)


TABLES = (manual_tracking, mtrackj, trackmate_6, toxtrac, fasttrack, animalta, animalta_variable, stytra_csv)
"""Those with one row of names above the data."""
WRITERS = (
    *(*TABLES, trackmate, ethovision_workbook, ethovision_text, stytra_hdf5, dltdv_8_4, zebrazoom),
    *(kinovea_csv, kinovea_workbook, kinovea_text, tracker_one_mass, tracker_masses),
    *(matlab_struct, matlab_vectors, matlab_7_3, numpy_archive, bare_hdf5, zebrazoom_hdf5),
    *(matlab_body_parts, matlab_matrices, matlab_array_of_structs),
    *(ethovision_in_chinese, animalta_renamed, kinovea_0_8, kinovea_0_8_as_text),
)
