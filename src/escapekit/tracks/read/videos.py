"""A video as a file of tracks: its animals are tracked when it is read.

The positions are the video's pixels as a player shows them, with y down and (0, 0) in the middle of the top
left pixel. The rate in the header is never used, because high-speed cameras write a playback rate there.
"""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from escapekit.core.errors import InputError, listing
from escapekit.core.processes import Share, in_process
from escapekit.tracks.options import CameraOptions, plate
from escapekit.tracks.read.calibration import calibrate
from escapekit.tracks.read.raw import RawTracks
from escapekit.tracks.tracks import Origin, Tracks
from escapekit.video.read import Video, is_video, open_video

if TYPE_CHECKING:
    from escapekit.video.tracking import Tracked

FORMAT = "video"
# The checksum of a larger video would take as long as tracking it.
_MOST_CHECKSUMMED = 50_000_000
_DECIMALS = 3
# Finding the animals takes as long as following them for so many frames.
_CENSUS_FRAMES = 500
# A batch with less work than this is done before processes would have paid for their start.
_FRAMES_WORTH_PROCESSES = 10_000


def track_file(path: Path, camera: CameraOptions, share: Share) -> tuple["Tracked", Tracks]:
    """What the tracker found in a video, and the same as tracks."""
    # The tracker's libraries are loaded only by those who have videos.
    from escapekit.video.tracking import track

    video = open_video(path, share.threads)
    work = partial(track, video, animals=camera.animals, wells=plate(camera.wells))
    is_long = share.clips * (len(video) + _CENSUS_FRAMES) > _FRAMES_WORTH_PROCESSES
    try:
        tracked = in_process(work, share.at_once) if is_long and share.at_once > 1 else work()
    except InputError:
        raise
    except (ArithmeticError, LookupError, ValueError) as error:
        # One odd picture must not cost the hours that the other videos took.
        raise InputError(f"The tracker failed on {path} ({error!r}). Please report this fault.") from error
    if not any(tracked.animals.values()):
        raise InputError(
            f"No animal was found in {path}. Nothing moves in it that stands out from the background, and "
            "nothing still can be told from dirt. If it does show one, "
            + ("use a trained tracker." if camera.animals else "try giving their number with `animals`.")
        )
    points = tracked.points
    # Where pixels are not square, angles are right only after x is stretched.
    positions = np.stack([points.real * video.pixel_aspect, points.imag], axis=-1)
    raw = RawTracks(
        # As they are saved, so that the video and its saved tracks give the same results.
        positions=positions.round(_DECIMALS),
        confidence=tracked.confidence.round(_DECIMALS),
        individuals=list(tracked.animals),
        keypoints=tracked.keypoints,
        y="down",
        notes=_notes(video, tracked, camera),
    )
    origin = Origin(name=str(path), format=FORMAT, files=(str(path),) if is_checksummed(path) else ())
    tracks = calibrate(raw, camera, origin)
    # Doubts about the animals matter more than the usual notes on the rate, scale and axes.
    notes = dict.fromkeys([*raw.notes, *tracks.origin.notes])
    return tracked, replace(tracks, origin=replace(tracks.origin, notes=tuple(notes)))


def require_rate(name: str, camera: CameraOptions) -> None:
    """Refuse a video before it is tracked, if that work would be in vain for want of its rate."""
    if not camera.fps:
        raise InputError(
            f"The frame rate of {name} is unknown: a video's header often has only the playback rate. Give "
            "the camera's with `fps`."
        )


def is_checksummed(path: Path) -> bool:
    """Whether `run.json` keeps the checksum of this input. It does for all but large videos and folders."""
    return path.is_file() and not (path.stat().st_size > _MOST_CHECKSUMMED and is_video(path))


def table_in_pixels(tracks: Tracks) -> pd.DataFrame:
    """A video's tracks as a long table, which states the rate and scale if they were given."""
    pixels = (tracks.positions / tracks.origin.factors).round(_DECIMALS)
    frame, who, part = np.indices(pixels.shape[:3]).reshape(3, -1)
    cells = {
        "frame": frame,
        "individual": pd.Categorical.from_codes(who, pd.Index(tracks.individuals)),
        "keypoint": pd.Categorical.from_codes(part, pd.Index(tracks.keypoints)),
        "x_px": pixels[..., 0].ravel(),
        "y_down_px": pixels[..., 1].ravel(),
        "confidence": np.ravel(tracks.confidence if tracks.confidence is not None else 1.0),
        "fps": tracks.fps,
        "px_per_mm": float(f"{1e-3 / tracks.origin.unit:.12g}") if tracks.scaled else None,
    }
    return pd.DataFrame({name: values for name, values in cells.items() if values is not None})


def _notes(video: Video, tracked: "Tracked", camera: CameraOptions) -> list[str]:
    """What may change the answer comes first."""
    names = list(tracked.animals)
    absent = [name for name, look in tracked.animals.items() if look is None]
    unsure = [name or "the only animal" for index, name in enumerate(names) if tracked.may_be_dirt(index)]
    touched = [name for name, frames in zip(names, tracked.touching.T, strict=True) if frames.any()]
    others, images = (
        [f"({look.centre.real:.0f}, {look.centre.imag:.0f})" for look in looks]
        for looks in (tracked.left_out, tracked.mirror_images)
    )
    notes = {
        f"No animal was found for {listing(absent)}.": absent,
        f"Not tracked, but perhaps an animal: what lies at the pixel {listing(others, 4)}. If it is one, "
        + "check the plate's rows and columns in `wells`, or " * bool(camera.wells)
        + "give their number with `animals`.": others,
        f"Taken for an animal's mirror image in a wall, and left out: what lies at the pixel "
        f"{listing(images, 4)}. If it is an animal, give their number with `animals`.": images,
        f"The whole picture shook or shifted by up to {tracked.shake:.1f} pixels. That was undone, so "
        "positions are those in the arena as the first frame shows it.": tracked.shake > 1,
        f"Never moved and may be dirt, so counted as lost: {listing(unsure)}. Look at the pictures."
        + " If it is an animal, give their number with `animals`." * (not camera.animals): unsure,
        "Nothing moved, so the animals were recognised by their shape alone. Check in the pictures that they "
        "are animals.": not unsure and not any(look.moved for look in tracked.animals.values() if look),
        f"Animals touched, and are lost in those frames: {listing(touched)}. They may have changed names "
        "when they parted.": touched,
        "The video's frames are unevenly spaced in time, but each was taken to follow the last by one step. "
        "If the camera dropped frames or changed its rate, times and speeds are wrong.": video.is_uneven,
        "Its shape does not show the animal's front, which was taken to be the end that mostly leads. That "
        "is wrong for one that goes backwards or sideways.": tracked.head_by_travel,
        f"The video's pixels are not square, so x was multiplied by {video.pixel_aspect:.4g}.": (
            video.pixel_aspect != 1
        ),
        f"The video's header says {video.stated_fps or 0:.5g} fps. That is often the playback rate, so it "
        "was not used. Give the camera's rate with `fps`.": video.stated_fps and not camera.fps,
    }
    return [note for note, applies in notes.items() if applies]
