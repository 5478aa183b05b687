"""Datasets of the movement package, in memory or saved as netCDF-4."""

from collections.abc import Mapping, Sequence
from typing import Any, Protocol, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from escapekit.core.errors import InputError
from escapekit.tracks.read import plain_data
from escapekit.tracks.read.clock import frames_of
from escapekit.tracks.read.raw import RawTracks
from escapekit.tracks.read.sleap import MIN_SCORE
from escapekit.tracks.read.source import Format, TrackFile

Variable = tuple[Sequence[str], NDArray[Any]]

_AXES = ("time", "individual", "keypoint", "space")


@runtime_checkable
class Dataset(Protocol):
    """As much of xarray's Dataset as is used."""

    @property
    def data_vars(self) -> Mapping[Any, Any]: ...
    @property
    def coords(self) -> Mapping[Any, Any]: ...
    @property
    def attrs(self) -> Mapping[Any, Any]: ...


def from_dataset(dataset: Dataset, name: str) -> RawTracks:
    variables = {
        key: (dataset.data_vars[key].dims, np.array(dataset.data_vars[key], dtype=float))
        for key in ("position", "confidence")
        if key in dataset.data_vars
    }
    labels = {key: np.atleast_1d(values).tolist() for key, values in dataset.coords.items()}
    return _from_variables(variables, labels, dataset.attrs, name)


def _read(file: TrackFile) -> RawTracks:
    variables = {
        key: ([axis[0].name.lstrip("/") for axis in file.hdf5[key].dims], values)
        for key in ("position", "confidence")
        if key in file.hdf5 and (values := plain_data.numbers(file.hdf5, key)).size
    }
    labels: dict[str, Any] = {
        axis: (plain_data.numbers if axis == "time" else plain_data.names)(file.hdf5, axis)
        for axis in variables["position"][0]
    }
    return _from_variables(variables, labels, file.hdf5.attrs, file.name)


def _from_variables(
    variables: Mapping[str, Variable], labels: Mapping[str, Any], attributes: Mapping[str, Any], name: str
) -> RawTracks:
    # Its versions differ in the order of the axes, and in whether their names are plural.
    labels = {axis.removesuffix("s"): values for axis, values in labels.items()}
    if "position" not in variables or "time" not in labels or list(labels.get("space", ())) != ["x", "y"]:
        raise InputError(f"{name} needs a variable 'position' with the axes time and space (x and y only).")
    times = np.asarray(labels["time"], dtype=float)
    fps = float(np.ravel(attributes.get("fps") or 0)[0]) or None
    if plain_data.text(attributes.get("time_unit")) == "seconds":
        times, fps = frames_of(times, name) if fps is None else (np.rint(times * fps), fps)
    from_sleap = plain_data.text(attributes.get("source_software")) == "SLEAP"
    return RawTracks(
        positions=_in_order(variables["position"], _AXES),
        individuals=[str(label) for label in labels.get("individual", [""])],
        keypoints=[str(label) for label in labels.get("keypoint", ["centroid"])],
        confidence=_in_order(variables["confidence"], _AXES[:3]) if "confidence" in variables else None,
        fps=fps,
        min_confidence=MIN_SCORE if from_sleap else RawTracks.min_confidence,
    ).on_frames(times, name)


def _in_order(variable: Variable, wanted: Sequence[str]) -> NDArray[Any]:
    axes = [axis.removesuffix("s") for axis in variable[0]]
    absent = [axis for axis in wanted if axis not in axes]
    values = variable[1].reshape(variable[1].shape + (1,) * len(absent))
    return values.transpose([(axes + absent).index(axis) for axis in wanted])


NETCDF = Format("movement netCDF", lambda file: "position" in file.hdf5, _read)
