"""A batch of clips with its manifest and options, named once for every analysis."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import TypeVar

from escapekit.core.errors import counted, listing
from escapekit.core.options import public
from escapekit.tracks.api.batch import Clip, gather
from escapekit.tracks.api.reading import TrackSource, split_options
from escapekit.tracks.options import CameraOptions, ClipOptions, TrackOptions
from escapekit.tracks.read.directory import Directory
from escapekit.tracks.tracks import Tracks

Given = TypeVar("Given", bound=ClipOptions)


@dataclass(frozen=True, repr=False, eq=False)
class Clips(Mapping[str, Tracks]):
    """Clips for `find_escapes` and `check_tracks`. `clips[name]` reads one, by its file's or video's name."""

    _options: ClipOptions
    _camera: CameraOptions
    _clips: list[Clip]
    _directory: Directory

    def __getitem__(self, name: str) -> Tracks:
        index = self._directory.find(name, "The name")
        if index is None:
            raise KeyError(name)
        return self._clips[index].read(self._camera)

    def __iter__(self) -> Iterator[str]:
        return iter(self._directory.names)

    def __len__(self) -> int:
        return len(self._clips)

    def __repr__(self) -> str:
        return f"<{counted(len(self), 'clip')}: {listing(list(self), 3)}>"


@public(ClipOptions)
def read_clips(options: ClipOptions) -> Clips:
    """Find the recordings of a batch, and match the manifest's rows to them. Each is read when it is used.

    Returns:
        A mapping from each clip's name to its tracks, which `find_escapes` and `check_tracks` also take.
    """
    source, options = completed(options)
    camera = split_options(options.keywords(TrackOptions))[0]
    batch = gather(
        source,
        one_recording=options.one_recording,
        manifest=options.manifest,
        sheet=options.sheet,
        columns=options.columns,
    )
    return Clips(options, camera, batch.clips, Directory([clip.recording for clip in batch.clips]))


def completed(options: Given) -> tuple[TrackSource, Given]:
    """The source of the tracks, and the options with what they leave open taken from `read_clips`' result."""
    if not isinstance(options.tracks, Clips):
        return options.tracks, options
    source, earlier = completed(options.tracks._options)
    inherited = {
        name: getattr(earlier, name)
        for name, value in options.keywords(ClipOptions).items()
        if value is None or value is False or (isinstance(value, tuple) and not value)
    }
    return source, replace(options, tracks=source, **inherited)
