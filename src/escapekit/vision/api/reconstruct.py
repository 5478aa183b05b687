"""`vision`: what every animal saw of every other, in every frame."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from escapekit.core.arrays import Floats
from escapekit.core.errors import InputError, require_range
from escapekit.core.options import public
from escapekit.core.parallel import map_parallel, stream_parallel
from escapekit.reporting.page import Listing, Page
from escapekit.reporting.result import Plots, Result, Run
from escapekit.tables.parquet import require_parquet, write_parquet
from escapekit.tables.run_folder import Content
from escapekit.tables.saved_tables import write_csv
from escapekit.tracks.api.reading import TrackSource, read_tracks, split_options
from escapekit.tracks.api.tracked import track_among
from escapekit.tracks.cleaning import clean
from escapekit.tracks.options import TrackOptions
from escapekit.tracks.read import recordings
from escapekit.tracks.read.folders import is_paths
from escapekit.tracks.report.notes import distinct_notes, routine_last
from escapekit.vision import report as text
from escapekit.vision.api.tables import animals_table, distributions_table, pairs_table, views_table
from escapekit.vision.options import VisionOptions
from escapekit.vision.panorama import panorama
from escapekit.vision.retina import EYE_X
from escapekit.vision.scene import Scene
from escapekit.vision.sensing import Sensing
from escapekit.vision.sight import see
from escapekit.vision.stimuli import STIMULI
from escapekit.vision.survey import FIELDS, pairs_in, stretches_of, survey

if TYPE_CHECKING:
    from escapekit.reporting.saved import SavedResult

Stretch = tuple[str, slice]

# Beyond this many rows the views are not kept, but found again when they are asked for.
_MOST_ROWS_KEPT = 1_000_000
_SHOWN_S = 10.0
_MOST_FRAMES_SHOWN = 2000


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class VisionResult(Result):
    """What the animals saw. The long tables are made on request, a stretch of frames at a time."""

    command = "vision"

    animals: pd.DataFrame
    """Each animal's mean degrees and stimuli, as `animals.csv`."""
    distributions: pd.DataFrame
    """Histograms of the stimuli over all visible pairs, as `distributions.csv`."""
    sensing: Sensing
    _scenes: Mapping[str, Scene]
    _kept: Mapping[tuple[str, int], Floats]
    _example: tuple[str, int, int]
    _saves_pairs: bool
    _jobs: int | None

    @cached_property
    def views(self) -> pd.DataFrame:
        """A row for each viewer and frame, as `views.csv`."""
        return pd.concat(self.iter_views(), ignore_index=True)

    @cached_property
    def pairs(self) -> pd.DataFrame:
        """A row for each visible neighbour of each viewer and frame, as `pairs.parquet`. It can be huge."""
        return pd.concat(self.iter_pairs(), ignore_index=True)

    def iter_views(self) -> Iterator[pd.DataFrame]:
        """`views` in pieces, in order of time, with bounded memory."""

        def piece(name: str, scene: Scene, frames: slice) -> pd.DataFrame:
            kept = self._kept.get((name, frames.start))
            return views_table(name, scene, frames, survey(scene, frames).views if kept is None else kept)

        return self._pieces(piece, "Listing the views")

    def iter_pairs(self) -> Iterator[pd.DataFrame]:
        """`pairs` in pieces, in order of time, with bounded memory."""
        return self._pieces(
            lambda name, scene, frames: pairs_table(name, scene, frames, pairs_in(scene, frames)),
            "Listing the pairs",
        )

    def summary(self) -> Listing:
        return text.short_listing(self.animals)

    def _pieces(
        self, make: Callable[[str, Scene, slice], pd.DataFrame], label: str
    ) -> Iterator[pd.DataFrame]:
        """The table that `make` gives for each stretch of each recording, in order."""

        def piece(stretch: Stretch) -> pd.DataFrame:
            return make(stretch[0], self._scenes[stretch[0]], stretch[1])

        return stream_parallel(piece, _stretches(self._scenes), jobs=self._jobs, label=label)

    def _write_views(self, path: Path) -> None:
        """A stretch at a time, since the whole table may not fit in memory."""
        for index, piece in enumerate(self.iter_views()):
            write_csv(path, piece, append=index > 0)

    def _files(self) -> Mapping[str, Content]:
        files: dict[str, Content] = {"views.csv": self._write_views}
        if self._saves_pairs:
            files["pairs.parquet"] = lambda path: write_parquet(path, self.iter_pairs())
        return files | {"animals.csv": self.animals, "distributions.csv": self.distributions}

    def _plots(self) -> Plots:
        from escapekit.vision import plots as draw

        name, viewer, frame = self._example
        scene = self._scenes[name]
        half_span = min(round(_SHOWN_S * scene.tracks.rate), _MOST_FRAMES_SHOWN) // 2
        start = max(0, frame - half_span)
        stop = min(len(scene), frame + half_span + 1)
        poses = scene.poses(start, stop)
        sight = see(poses, viewer, scene.optics)
        index = frame - start
        views = np.where(np.isnan(poses[1:, EYE_X, viewer, None]), np.nan, sight.views)
        return {
            "eye": lambda: draw.from_the_eye(
                panorama(poses[index + 1], viewer, scene.optics), sight.take(np.array([index])), viewer, scene
            ),
            "time": lambda: draw.over_time(scene.tracks.time_s[start:stop], views, index),
            "distributions": lambda: draw.distributions(self.distributions, _thresholds(self.run.arguments)),
            "conventions": draw.conventions,
        }

    @classmethod
    def _saved_plots(cls, saved: "SavedResult") -> Plots:
        from escapekit.vision import plots as draw

        return {
            "distributions": lambda: draw.distributions(saved.distributions, _thresholds(saved.arguments))
        }

    def _page(self) -> Page:
        name, viewer, frame = self._example
        return text.vision_page(self.animals, self.distributions, name, self._scenes[name], viewer, frame)


@public(VisionOptions)
def reconstruct_vision(options: VisionOptions) -> VisionResult:
    """Each visible neighbour's size, loom, translation, bearing and distance, for every viewer and frame.

    Unless `centred` is set, each frame's stimuli come from that frame and earlier ones alone.

    Returns:
        Each animal's means, and the long tables `views` and `pairs`.
    """
    if options.pairs:
        require_parquet()
    given = options.sensing_over(Sensing())
    # The tables say what was seen in each frame. The delay matters only to a decision.
    asked = replace(given, delay_s=0.0)
    sources, skipped = _recordings(options.source, options.columns)
    jobs = options.jobs
    camera, cleaning = split_options(options.keywords(TrackOptions))
    cleaning = replace(cleaning, resample_fps=options.rate_hz)
    tracked, names, left_out = track_among(sources, lambda _: camera, jobs)

    def build(name: str) -> tuple[Scene, list[str]]:
        tracks = tracked.pop(name) if name in tracked else read_tracks(sources[name], **vars(camera))
        cleaned = clean(tracks, cleaning)
        scene = Scene(cleaned, asked, causal=not options.centred)
        return scene, [*cleaned.notes, *scene.notes]

    built = map_parallel(build, names, jobs=jobs, label="Reading the tracks")
    scenes = {name: scene for name, (scene, _) in zip(names, built, strict=True)}
    if len({scene.tracks.scaled for scene in scenes.values()}) > 1:
        raise InputError(
            "Only some of the recordings state their scale. Give `px_per_mm`, or run them apart."
        )
    example = _example(scenes, options.focal, options.at_s)
    animals, distributions, kept = _survey_all(scenes, jobs)
    used = next(iter(scenes.values())).sensing
    inputs = [Path(file) for scene in scenes.values() for file in scene.tracks.origin.files]
    settings = {name: value for name, value in asdict(used).items() if name != "delay_s"}
    return VisionResult(
        run=Run.of(options, inputs, **settings),
        verdict=text.verdict(animals),
        notes=routine_last(
            left_out + distinct_notes([note for _, notes in built for note in notes]) + skipped
        ),
        animals=animals,
        distributions=distributions,
        sensing=replace(used, delay_s=given.delay_s),
        _scenes=scenes,
        _kept=kept,
        _example=example,
        _saves_pairs=options.pairs,
        _jobs=jobs,
    )


def _thresholds(arguments: Mapping[str, Any]) -> dict[str, float | None]:
    """The published thresholds that the user wants marked in the figures."""
    return {
        "loom_deg_s": arguments.get("loom_threshold_deg_s"),
        "size_deg": arguments.get("size_threshold_deg"),
    }


def _recordings(
    source: TrackSource, columns: Mapping[str, str] | None
) -> tuple[Mapping[str, TrackSource], list[str]]:
    """Each recording by its name, and notes on the files that are not read."""
    if is_paths(source):
        contents = recordings.survey(source, columns=columns)
        return {recording.name: recording.paths for recording in contents.recordings}, contents.notes
    return {"tracks": source}, []


def _stretches(scenes: Mapping[str, Scene]) -> list[Stretch]:
    """The pieces of work: a recording's name, and some of its frames."""
    return [(name, frames) for name, scene in scenes.items() for frames in stretches_of(scene)]


def _survey_all(
    scenes: Mapping[str, Scene], jobs: int | None
) -> tuple[pd.DataFrame, pd.DataFrame, Mapping[tuple[str, int], Floats]]:
    """The tables `animals` and `distributions`, and the views that are kept, by recording and first frame."""
    sizes = {name: len(scene.tracks.individuals) for name, scene in scenes.items()}
    totals = {name: np.zeros((size, len(FIELDS))) for name, size in sizes.items()}
    tracked = {name: np.zeros(size, dtype=np.int64) for name, size in sizes.items()}
    rows = 0
    stretches = _stretches(scenes)
    kept = {}
    histograms = np.zeros(1, dtype=np.int64)
    surveys = stream_parallel(
        lambda one: survey(scenes[one[0]], one[1]), stretches, jobs=jobs, label="Seeing"
    )
    for (name, frames), found in zip(stretches, surveys, strict=True):
        totals[name] += np.nansum(found.views, axis=0)
        tracked[name] += np.count_nonzero(~np.isnan(found.views[..., 0]), axis=0)
        histograms = histograms + found.histograms
        rows += len(found.views) * sizes[name]
        if rows <= _MOST_ROWS_KEPT:
            kept[name, frames.start] = found.views
    animals = [animals_table(name, scene, totals[name], tracked[name]) for name, scene in scenes.items()]
    return pd.concat(animals, ignore_index=True), distributions_table(histograms, STIMULI), kept


def _example(scenes: Mapping[str, Scene], focal: str | None, at_s: float | None) -> tuple[str, int, int]:
    """The recording, viewer and frame that the report shows."""
    name = next(
        (name for name, scene in scenes.items() if focal in scene.tracks.individuals), next(iter(scenes))
    )
    tracks = scenes[name].tracks
    present = scenes[name].present
    viewer = int(present.sum(axis=0).argmax()) if focal is None else tracks.individual(focal)
    frames = np.flatnonzero(present[:, viewer])
    if not len(frames):
        whom = "any animal" if focal is None else focal
        raise InputError(f"{tracks.origin.name} has no usable position of {whom}. Check `min_confidence`.")
    if at_s is None:
        return name, viewer, int(frames[len(frames) // 2])
    require_range("The time to show, in seconds,", at_s, tracks.time_s[0], tracks.time_s[-1])
    return name, viewer, int(frames[np.abs(tracks.time_s[frames] - at_s).argmin()])
