"""The formats that are read, and the choice among them by a file's content."""

from pathlib import Path

from escapekit.core.errors import InputError
from escapekit.tables.files import parsing
from escapekit.tracks.options import CameraOptions
from escapekit.tracks.read import deeplabcut, dltdv, idtrackerai, movement, numpy_arrays, plain, sleap, trex
from escapekit.tracks.read.raw import RawTracks
from escapekit.tracks.read.source import TrackFile

# The first to recognise a file reads it.
_IN_HDF5 = (sleap.ANALYSIS, sleap.PROJECT, idtrackerai.HDF5, movement.NETCDF, deeplabcut.HDF5)
_OTHERS = (
    *(idtrackerai.PICKLED, numpy_arrays.NPY, trex.NPZ, dltdv.SPARSE),
    *(deeplabcut.CSV, idtrackerai.CSV, sleap.CSV, trex.CSV, dltdv.CSV, plain.PLAIN),
)


def read_file(path: Path, options: CameraOptions) -> tuple[str, RawTracks]:
    """The name of the file's format, and its tracks."""
    file = TrackFile(path, options)
    with file.closing, parsing(path, "a file of tracks"):
        for format_ in _OTHERS if file.hdf5 is None else _IN_HDF5:
            if format_.recognises(file):
                return format_.name, format_.read(file)
    raise InputError(f"{path} is HDF5, but not from DeepLabCut, SLEAP, idtracker.ai or movement.")
