"""Tracks as a file states them, and their one conversion to the package's units and senses."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from escapekit.core.arrays import Floats
from escapekit.core.errors import InputError
from escapekit.tracks.options import CameraOptions, Y
from escapekit.tracks.read.converting import convert
from escapekit.tracks.tracks import Origin, Tracks, require_size


@dataclass(frozen=True, kw_only=True, eq=False)
class RawTracks:
    """As `Tracks`, in the file's own coordinates. The arrays are the reader's to give away."""

    positions: Floats
    """With (x, y) or (x, y, z) on the last axis."""
    individuals: Sequence[str] = ("",)
    keypoints: Sequence[str] = ("centroid",)
    confidence: Floats | None = None
    heading_rad: Floats | None = None
    """From the file's +x towards its +y."""
    first_frame: int = 0
    fps: float | None = None
    metres_per_unit: float | None = None
    pixels_per_unit: float = 1.0
    y: Y | None = None
    """None if the format leaves it open."""
    min_confidence: float = Origin.min_confidence
    may_park_lost_points: bool = False
    """Whether (0, 0) or (−1, −1) may stand for a lost point, with no score to show it."""
    landmarks: "RawTracks | None" = None
    notes: Sequence[str] = ()
    also_read: Sequence[str] = ()

    def on_frames(self, frames: Floats, name: str) -> "RawTracks":
        """With each row moved to its frame, and the skipped frames missing."""
        if not len(frames):
            raise InputError(f"{name} holds no tracked positions.")
        _require_frames(frames, name)
        first = int(frames.min())
        if (np.diff(frames) == 1).all():
            return replace(self, first_frame=first)
        length = int(frames.max()) - first + 1
        require_size(name, length, self.positions[0].size // 2)
        rows = (frames - first).astype(np.int64)
        if (repeats := np.bincount(rows)).max() > 1:
            raise InputError(f"{name} has frame {first + repeats.argmax()} more than once. Keep one row.")

        def spread(values: Floats) -> Floats:
            full = np.full((length, *values.shape[1:]), np.nan)
            full[rows] = values
            return full

        return replace(
            self,
            positions=spread(self.positions),
            confidence=None if self.confidence is None else spread(self.confidence),
            heading_rad=None if self.heading_rad is None else spread(self.heading_rad),
            first_frame=first,
        )


def _require_frames(frames: Floats, name: str) -> None:
    bad = ~(np.abs(frames) < 1e15)
    if frames.dtype.kind == "f":
        bad |= frames != np.rint(frames)
    if bad.any():
        raise InputError(f"{name} has the frame number {frames[bad][0]:g}. Frames must be whole numbers.")


def calibrate(raw: RawTracks, camera: CameraOptions, origin: Origin) -> Tracks:
    """Metres where the scale is known, y up, seen from above, and NaN for every code for missing."""
    raw, height, origin = _upright(raw, camera, origin)
    metres = (
        raw.metres_per_unit if camera.px_per_mm is None else 1e-3 * raw.pixels_per_unit / camera.px_per_mm
    )
    origin = replace(
        origin,
        unit=metres or 1.0,
        mirrored=((camera.y or raw.y or "down") == "down") != (camera.view == "below"),
        min_confidence=raw.min_confidence,
        notes=(_rate_note(raw, camera), _scale_note(raw, camera), _axes_note(raw, camera), *raw.notes),
    )
    positions = np.require(raw.positions, float, ["WRITEABLE", "ALIGNED"])
    confidence = (
        None if raw.confidence is None else np.require(raw.confidence, float, ["WRITEABLE", "ALIGNED"])
    )
    lost = convert(positions, confidence, origin.factors, coded=raw.may_park_lost_points)
    origin = replace(origin, notes=(*origin.notes, *lost))
    if height is not None:
        height = height * origin.unit + 0 * positions[..., 0]
    heading = raw.heading_rad
    if heading is not None:
        heading = np.where(np.isfinite(heading), -heading if origin.mirrored else heading, np.nan)
    return Tracks(
        positions=positions,
        individuals=tuple(raw.individuals),
        keypoints=tuple(raw.keypoints),
        fps=camera.fps or raw.fps,
        scaled=metres is not None,
        height=height,
        confidence=confidence,
        heading_rad=heading,
        first_frame=raw.first_frame,
        landmarks=None if raw.landmarks is None else calibrate(raw.landmarks, camera, origin),
        origin=origin,
    )


def _upright(
    raw: RawTracks, camera: CameraOptions, origin: Origin
) -> tuple[RawTracks, Floats | None, Origin]:
    """The horizontal plane and the height, if the file has three dimensions."""
    if raw.positions.shape[-1] == 2:
        return raw, None, origin
    up = camera.up or "z"
    vertical = "xyz".index(up[-1])
    height = raw.positions[..., vertical] * (-1.0 if up[0] == "-" else 1.0)
    plane = np.delete(raw.positions, vertical, axis=-1)
    plane[~np.isfinite(height)] = np.nan
    note = f"The tracks are 3-D, and {up} points up ({'as given' if camera.up else 'assumed; see `up`'})."
    raw = replace(raw, positions=plane, notes=[note, *raw.notes])
    if camera.up:
        raw = replace(raw, y="up" if up in ("z", "x", "-y") else "down")
    return raw, height, replace(origin, up=up, up_assumed=camera.up is None)


def _rate_note(raw: RawTracks, camera: CameraOptions) -> str:
    if camera.fps is None:
        return f"Frame rate: {raw.fps:g} fps, from the file." if raw.fps else "Frame rate: unknown."
    instead = f", not the file's {raw.fps:g}" if raw.fps and not np.isclose(raw.fps, camera.fps) else ""
    return f"Frame rate: {camera.fps:g} fps, as given{instead}."


def _scale_note(raw: RawTracks, camera: CameraOptions) -> str:
    stated = None if raw.metres_per_unit is None else f"{1e3 * raw.metres_per_unit:.6g} mm per unit"
    if camera.px_per_mm is None:
        return f"Scale: {stated}, from the file." if stated else "Scale: unknown, so lengths are in pixels."
    instead = f", not the file's {stated}" if stated else ""
    return f"Scale: {camera.px_per_mm:g} px/mm, as given{instead}."


def _axes_note(raw: RawTracks, camera: CameraOptions) -> str:
    why = "as given" if camera.y else "as the format has it" if raw.y else "assumed; see `y`"
    view = f"{camera.view} (as given)" if camera.view else "above (assumed; see `view`)"
    return f"Axes: y points {camera.y or raw.y or 'down'} ({why}), seen from {view}."
