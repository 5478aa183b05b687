"""Bare arrays: in memory, as .npy, or by name in a MATLAB, .npz or HDF5 file.

No tracker's conventions hold here, so the names and shapes are all the evidence. In order:

    trx(1).x, trx(2).x, …     numbered structs: an animal each
    X, Y or headX, headY, …   matrices of (frame, animal): a pair for each keypoint
    head, tail, …             matrices of (frame, 2) with anatomical names: a keypoint each
    positions                 one array with the coordinates on an axis of its own
    x, y, time_s, …           vectors of one length: a plain table

The longest axis is taken for the frames, because MATLAB users store either way round. If several arrays could
be the positions, the user must choose.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from escapekit.core.errors import InputError, listing, require_choice
from escapekit.tables import hdf5, matlab
from escapekit.tables.files import RefusedError
from escapekit.tables.header import last_unit
from escapekit.tables.matlab import Arrays
from escapekit.tables.reader import table_of_arrays
from escapekit.tables.table import column_key
from escapekit.tracks.read import columns, plain
from escapekit.tracks.read.clock import clock_of
from escapekit.tracks.read.joining import joined
from escapekit.tracks.read.keypoints import is_body_part, is_scenery
from escapekit.tracks.read.raw import RawTracks
from escapekit.tracks.read.settings import with_settings
from escapekit.tracks.read.source import FileFormat, TrackFile
from escapekit.tracks.tracks import require_size

POSITIONS = re.compile(
    r"(?:pos|positions?|xyz?|coord(?:inate)?s?|tracks?|traj\w*|centroids?|locations?)(?:_\w+)?"
)
# `matlab` numbers the elements of an array of structs after a dot.
_NUMBERED_STRUCT = re.compile(rf".+\.\d+|(?:.+\.)?{columns.ANIMAL_NAME}", re.IGNORECASE)


def from_array(array: NDArray[np.generic], name: str) -> RawTracks:
    """(frame, 2), (frame, individual, 2) or (frame, individual, keypoint, 2), or with 3 for (x, y, z).

    Names count from 0.
    """
    if array.dtype.kind not in "fiu" or not 2 <= array.ndim <= 4 or array.shape[-1] not in (2, 3):
        raise InputError(
            f"{name} holds {array.dtype} shaped {array.shape}. Tracks are numbers shaped (frame, 2), "
            "(frame, individual, 2) or (frame, individual, keypoint, 2), or the same with 3 for x, y and z."
        )
    frames, individuals, keypoints = (*array.shape[:-1], 1, 1)[:3]
    require_size(name, frames, individuals * keypoints)
    positions = np.ma.filled(array.astype(float, subok=np.ma.isMaskedArray(array)), np.nan)
    return RawTracks(
        positions=positions.reshape(frames, individuals, keypoints, array.shape[-1]),
        may_park_lost_points=True,
        individuals=[str(number) for number in range(individuals)] if array.ndim > 2 else [""],
        keypoints=[str(number) for number in range(keypoints)] if array.ndim > 3 else ["centroid"],
    )


def _from_bare(array: NDArray[np.generic], name: str, file: TrackFile) -> RawTracks:
    """An array that is alone in its file."""
    raw = from_array(array, name)
    require_axes(raw, name, file.options.up)
    return raw


def require_axes(raw: RawTracks, name: str, up: str | None) -> None:
    """Three numbers with no names could also be x, y and a score, or a time, x and y."""
    if raw.positions.shape[-1] == 3 and up is None:
        raise InputError(
            f"{name} has three numbers for each point. If they are x, y and z, say which points up with "
            "`up`. Otherwise give only x and y."
        )


def _from_named(arrays: Arrays, file: TrackFile) -> RawTracks:
    """Matrices x and y, the vectors as a table, or else the one array that looks like positions."""
    keys = {name: column_key(name.rpartition(".")[2]) for name in arrays}
    given = file.options.columns or {}
    if not given and len(animals := _structs_of_animals(arrays)) > 1:
        return _from_structs(arrays, animals, file)
    pairs = columns.find_points(tuple(keys[name] for name in arrays if arrays[name].size > 1))
    pairs = tuple(plain.positions_among(pairs, file.options.body_points))
    shaped = {name: moved for name in arrays if (moved := with_axes_last(arrays[name])) is not None}
    if pairs and not given and arrays[_named(keys, pairs[0].x)].ndim == 2:
        raw = _from_matrices(arrays, keys, pairs, file.name)
    elif not given and not pairs and (parts := _body_parts(shaped, keys)):
        raw = from_array(np.stack([shaped[name] for name in parts], axis=1)[:, None], file.name)
        require_axes(raw, f"'{parts[0]}' in {file.name}", file.options.up)
        metres = columns.METRES.get(last_unit(parts[0]) or "")
        raw = replace(raw, individuals=[""], keypoints=[keys[name] for name in parts], metres_per_unit=metres)
    elif "positions" in given or (shaped and not given and not pairs):
        name = _array_of_positions(list(shaped), keys, file)
        raw = from_array(shaped[name], file.name).noting(f"The positions are the array '{name}'.")
        if "xyz" not in keys[name]:
            require_axes(raw, f"'{name}' in {file.name}", file.options.up)
        raw = replace(raw, metres_per_unit=columns.METRES.get(last_unit(name) or ""))
    else:
        return _with_settings(_from_vectors(arrays, pairs, file), arrays)
    return _with_settings(_on_the_files_clock(raw, arrays, keys, file.name), arrays)


def _structs_of_animals(arrays: Arrays) -> list[str]:
    """The numbered structs that each hold an x and a y: `trx(1)` and `trx(2)`, or `fish1` and `fish2`."""
    fields: dict[str, list[str]] = {}
    for name, values in arrays.items():
        struct, _, field = name.rpartition(".")
        if values.ndim == 1 and _NUMBERED_STRUCT.fullmatch(struct):
            fields.setdefault(struct, []).append(field)
    return [
        struct
        for struct, names in fields.items()
        if columns.find_points(tuple(names)) and not is_scenery(struct.split(".")[-2:][0].rstrip("s"))
    ]


def _from_structs(arrays: Arrays, structs: list[str], file: TrackFile) -> RawTracks:
    """An animal from each struct. Their tracks may have different lengths, and start in different frames."""
    prefixes = tuple(f"{struct}." for struct in structs)
    outside = {name: values for name, values in arrays.items() if not name.startswith(prefixes)}
    # The rate and the clock may stand once for all.
    shared = {
        name: values
        for name, values in outside.items()
        if not values.ndim or columns.role_of(name.rpartition(".")[2]) in ("frame", "time")
    }
    animals = []
    for prefix in prefixes:
        own = {name.removeprefix(prefix): each for name, each in arrays.items() if name.startswith(prefix)}
        # Ctrax and JAABA give each track's first frame, counted from 1.
        first = own.pop("firstframe", None)
        if first is not None and first.size == 1 and "x" in own:
            own.setdefault("frame", first - 1 + np.arange(own["x"].size))
        name = prefix.split(".")[-2]
        animals.append(replace(_from_named(shared | own, file), individuals=[name]))
    if len({animal.individuals[0] for animal in animals}) < len(animals):
        animals = [replace(each, individuals=[name]) for each, name in zip(animals, structs, strict=True)]
    sources = [f"'{struct}' in {file.name}" for struct in structs]
    return joined(animals, sources, file.name).noting(
        f"Each struct was taken for an animal: {listing(structs)}."
    )


def _body_parts(shaped: Arrays, keys: Mapping[str, str]) -> list[str]:
    """The names of several matrices that are one animal's keypoints, such as `head` and `tail`, or none."""
    parts = [name for name in shaped if shaped[name].ndim == 2]
    alike = {(shaped[name].shape, last_unit(name)) for name in shaped}
    distinct = len({keys[name] for name in parts}) == len(parts) > 1
    named = all(is_body_part(keys[name]) and not plain.NO_POSITION.search(keys[name]) for name in parts)
    return parts if distinct and named and len(alike) == 1 else []


def _array_of_positions(shaped: list[str], keys: Mapping[str, str], file: TrackFile) -> str:
    """Of the arrays that are shaped like tracks, the one that the user names, or that is named like them."""
    if wanted := (file.options.columns or {}).get("positions"):
        likely = [name for name in shaped if wanted in (name, name.rpartition(".")[2])]
        require_choice(f"The array of positions in {file.name}", likely[0] if likely else wanted, shaped)
    else:
        likely = [name for name in shaped if POSITIONS.fullmatch(keys[name])] or shaped
    if len(likely) > 1:
        raise InputError(
            f"{file.name} has several arrays that could be the positions: {listing(likely)}. Choose one, as "
            f"with `columns={ {'positions': likely[0]}!r}`."
        )
    return likely[0]


def _from_vectors(arrays: Arrays, pairs: Sequence[columns.Point], file: TrackFile) -> RawTracks:
    """The user may name a vector with or without its struct."""
    if not any(values.ndim == 1 and values.size > 1 for values in arrays.values()):
        raise InputError(
            f"{file.name} holds no array shaped like tracks, such as (frame, 2). {_held(arrays)}"
        )
    given = file.options.columns or {}
    last = {name: column.rpartition(".")[2] for name, column in given.items()}
    wanted = {*file.keys, *(point.x for point in pairs), *map(column_key, last.values())}
    table = table_of_arrays(arrays, file.path, wanted)
    mapping = {name: column if column in table else last[name] for name, column in given.items()}
    raw = plain.from_table(table, replace(file.options, columns=mapping))
    xs = {point.x for point in pairs}
    others = [
        name
        for name, values in arrays.items()
        if column_key(name.rpartition(".")[2]) in xs and values.size > 1 and values.shape != (len(table),)
    ]
    return raw.noting(*_left_out(others))


def _left_out(names: list[str]) -> list[str]:
    """A note on other arrays of x, which may be another animal."""
    note = f"Not used: {listing(names)}, and the y of each. To read one, name it and its y with `columns`."
    return [note] if names else []


def with_axes_last(array: NDArray[Any]) -> NDArray[Any] | None:
    """The array with its frames first and its coordinates last. The frames are its longest axis."""
    if not 2 <= array.ndim <= 4 or max(array.shape) <= 3:
        return None
    if array.shape[0] < array.shape[-1] == max(array.shape):
        array = array.T
    # MATLAB users stack a (frame, 2) matrix for each animal along the third axis.
    axis = next((axis for size in (2, 3) for axis in (-1, 1) if array.shape[axis] == size), None)
    return None if axis is None else np.moveaxis(array, axis, -1)


def _named(keys: Mapping[str, str], key: str) -> str:
    """The full name of the first array that has this key."""
    return next(name for name in keys if keys[name] == key)


def _from_matrices(
    arrays: Arrays, keys: Mapping[str, str], pairs: Sequence[columns.Point], name: str
) -> RawTracks:
    """A matrix for each coordinate of each keypoint, shaped (frame, animal) or the reverse."""

    def kind(point: columns.Point) -> tuple[object, ...]:
        return arrays[_named(keys, point.x)].shape, point.metres, point.y_points, point.z is None

    points = [point for point in pairs if kind(point) == kind(pairs[0])]
    matrices = [[arrays[_named(keys, axis)] for axis in (p.x, p.y, p.z) if axis] for p in points]
    stacked: NDArray[Any] = np.moveaxis(np.array(matrices), (0, 1), (2, 3))
    raw = from_array(stacked if stacked.shape[0] >= stacked.shape[1] else stacked.swapaxes(0, 1), name)
    xs = {point.x for point in pairs}
    used = {_named(keys, point.x) for point in points}
    return replace(
        raw,
        keypoints=[point.name or "centroid" for point in points],
        metres_per_unit=points[0].metres,
        y=points[0].y_points,
    ).noting(*_left_out([each for each in arrays if keys[each] in xs and each not in used]))


def _on_the_files_clock(raw: RawTracks, arrays: Arrays, keys: Mapping[str, str], name: str) -> RawTracks:
    """With the file's vectors of frames and times, if it has any."""
    vectors = {
        keys[each]: values for each, values in arrays.items() if values.shape == raw.positions.shape[:1]
    }
    frames = next(
        (values.astype(float) for key, values in vectors.items() if columns.role_of(key) == "frame"), None
    )
    times = sorted(
        (key for key in vectors if columns.role_of(key) == "time"),
        key=lambda key: not columns.seconds_in(key),
    )
    if times:
        unit = columns.seconds_in(times[0])
        clock = clock_of(frames, vectors[times[0]] * (unit or 1.0), name, in_seconds=unit is not None)
        raw = raw.on_frames(clock.frames, name).timed(clock, name)
        raw = (
            raw if unit else raw.noting(f"The vector '{times[0]}' states no unit, so it gives no frame rate.")
        )
    elif frames is not None:
        raw = raw.on_frames(frames, name)
    return raw


def _with_settings(raw: RawTracks, arrays: Arrays) -> RawTracks:
    """With the rate, unit and scale among the file's single numbers and words."""
    return with_settings(raw, {name: values.item() for name, values in arrays.items() if values.size == 1})


def _held(arrays: Arrays) -> str:
    """The end of a refusal, which lists what the file does hold."""
    shapes = [f"{name} {values.shape}" for name, values in arrays.items()]
    return f"It has {listing(shapes) or 'no plain numbers'}. Save the tracks as such an array, or as CSV."


def npz_names(file: TrackFile) -> list[str]:
    """The arrays in an .npz file, or none if it is not one."""
    if file.start[:2] != b"PK" or file.is_workbook:
        return []
    with file.path.open("rb") as stream, np.load(stream, allow_pickle=False) as archive:
        hdf5.require_bytes(sum(member.file_size for member in archive.zip.infolist()))
        return list(archive.files)


def npz_array(archive: Any, name: str) -> NDArray[Any]:
    """One array of an open .npz file."""
    try:
        return np.asarray(archive[name])
    except ValueError as error:
        if "allow_pickle" in str(error):
            raise RefusedError(f"'{name}' is a pickle, which could run code") from error
        raise


def is_from_trex(names: list[str]) -> bool:
    """Whether an .npz file has TRex's fields."""
    return "frame" in names and any(re.match(r"[XY](?:#|$)|poseX|missing$", name) for name in names)


def named_arrays(file: TrackFile) -> Arrays:
    """The numbers in an HDF5, MATLAB or NumPy file. The one array of an .npy file has an empty name."""
    if file.hdf5 is not None:
        return hdf5.all_numbers(file.hdf5)
    if matlab.is_matlab(file.start):
        return matlab.read_arrays(file.path, file.start)
    if file.start.startswith(b"\x93NUMPY"):
        # Mapped, so that its size is checked before it is loaded.
        return {"": np.load(file.path, mmap_mode="r", allow_pickle=False)}
    with file.path.open("rb") as stream, np.load(stream, allow_pickle=False) as archive:
        arrays = {name: npz_array(archive, name).squeeze() for name in archive.files}
    return {name: values for name, values in arrays.items() if values.dtype.kind in "iuf"}


def _read_named(file: TrackFile) -> RawTracks:
    return _from_named(named_arrays(file), file)


def is_pickled(file: TrackFile) -> bool:
    """Whether it is an .npy file of Python objects."""
    return file.start.startswith(b"\x93NUMPY") and b"'|O'" in file.start[:64]


HDF5 = FileFormat(
    "HDF5 arrays",
    lambda file: True,
    _read_named,
    looks_at="hdf5",
)
"""For the files that no tracker's format recognises."""

FORMATS = (
    FileFormat(
        "NumPy array",
        lambda file: file.start.startswith(b"\x93NUMPY") and not is_pickled(file),
        lambda file: _from_bare(named_arrays(file)[""], file.name, file),
        looks_at="start",
    ),
    FileFormat(
        "NumPy arrays",
        lambda file: bool(names := npz_names(file)) and not is_from_trex(names),
        _read_named,
        looks_at="start",
    ),
    FileFormat(
        "MATLAB",
        lambda file: matlab.is_matlab(file.start),
        _read_named,
        looks_at="start",
    ),
)
