"""A batch of clips with its manifest and options, named once for every analysis."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from escapekit.core.errors import counted, listing
from escapekit.core.options import public
from escapekit.tables.reader import TableSource
from escapekit.tracks.api.batch import Clip, gather
from escapekit.tracks.api.reading import TrackSource, split_options
from escapekit.tracks.options import BatchOptions, CameraOptions, ClipOptions, TrackOptions
from escapekit.tracks.read.recordings import Directory
from escapekit.tracks.tracks import Tracks

Given = TypeVar("Given", bound=BatchOptions)


@dataclass(frozen=True, repr=False, eq=False)
class Clips(Mapping[str, Tracks]):
    """Clips for `find_escapes` and `check_tracks`. `clips[name]` reads one, by its file's or video's name."""

    _source: TrackSource
    _manifest: TableSource | None
    _one_recording: bool
    _options: Mapping[str, Any]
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
    source, manifest, one_recording, settings = unpacked(
        options.tracks, options.manifest, options.one_recording, options.keywords(TrackOptions)
    )
    camera = split_options(settings)[0]
    clips = gather(source, one_recording=one_recording, manifest=manifest, sheet=settings["sheet"]).clips
    return Clips(
        source, manifest, one_recording, settings, camera, clips, Directory([c.recording for c in clips])
    )


def unpacked(
    tracks: TrackSource | Clips, manifest: TableSource | None, one_recording: bool, options: Mapping[str, Any]
) -> tuple[TrackSource, TableSource | None, bool, dict[str, Any]]:
    """The same arguments, with what they leave open taken from `tracks` if it came from `read_clips`."""
    if not isinstance(tracks, Clips):
        # Path.glob gives an iterator.
        return (
            list(tracks) if isinstance(tracks, Iterator) else tracks,
            manifest,
            one_recording,
            dict(options),
        )
    given = {name: value for name, value in options.items() if value not in (None, ())}
    return (
        tracks._source,
        tracks._manifest if manifest is None else manifest,
        one_recording or tracks._one_recording,
        ({**tracks._options, **given}),
    )


def completed(options: Given) -> tuple[TrackSource, Given]:
    """The source of the tracks, and the options with what they leave open taken from `read_clips`' result."""
    source, manifest, one_recording, reading = unpacked(
        options.tracks, options.manifest, options.one_recording, options.keywords(TrackOptions)
    )
    return source, replace(options, tracks=source, manifest=manifest, one_recording=one_recording, **reading)
