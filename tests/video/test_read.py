"""Every kind of video gives its own frames, in order, from any start."""

import numpy as np
import pytest
import tifffile
from PIL import Image
from video_files import write_film

from escapekit.core.errors import InputError
from escapekit.video.read import is_video, open_video

COUNT = 40
# Windows stores a bitmap's last row first.
_UP = {"flipped_raw_rgb": "1"}


def numbered():
    """Frame n has a bright bar in column n, on its top half."""
    frames = np.full((COUNT, 32, 50), 40, np.uint8)
    for number, frame in enumerate(frames):
        frame[:16, number + 2] = 220
    return frames


def numbers(frames):
    return [int(frame[:16].astype(float).mean(axis=0).argmax()) - 2 for frame in frames]


def images(path, suffix, frames):
    path.mkdir()
    for number, frame in enumerate(frames):
        Image.fromarray(frame).save(path / f"cam1_{number + 1}{suffix}")


WRITERS = {
    "h264.mp4": lambda path, frames: write_film(path, frames, g=8, bf=2, muxer={"movflags": "faststart"}),
    "h264.avi": lambda path, frames: write_film(path, frames, g=8, bf=2),
    "h264.mkv": lambda path, frames: write_film(path, frames, g=8, bf=2),
    "variable.mov": lambda path, frames: write_film(path, frames, g=8, stamps=np.arange(COUNT) ** 2),
    "ten_bits.mp4": lambda path, frames: write_film(path, frames, pixels="yuv420p10le"),
    "mpeg4.avi": lambda path, frames: write_film(path, frames, "mpeg4", g=8),
    "mjpeg.avi": lambda path, frames: write_film(path, frames, "mjpeg", "yuvj420p"),
    "raw.avi": lambda path, frames: write_film(path, frames, "rawvideo", "gray"),
    "palette.avi": lambda path, frames: write_film(path, frames, "rawvideo", "pal8"),
    "bottom_up.avi": lambda path, frames: write_film(path, frames[:, ::-1], "rawvideo", "bgr24", muxer=_UP),
    "palette_up.avi": lambda path, frames: write_film(path, frames[:, ::-1], "rawvideo", "pal8", muxer=_UP),
    "colour.avi": lambda path, frames: write_film(path, frames, "rawvideo", "bgr24"),
    "deep.avi": lambda path, frames: write_film(path, frames * np.uint16(200), "ffv1", "gray16le"),
    "camcorder.mts": lambda path, frames: write_film(path, frames, g=8),
    "windows.wmv": lambda path, frames: write_film(path, frames, "wmv2", g=8),
    "plain.tif": tifffile.imwrite,
    "no_axes.tif": lambda path, frames: tifffile.imwrite(path, frames, imagej=True),
    "packed.tif": lambda path, frames: tifffile.imwrite(path, frames * np.uint16(16), compression="lzw"),
    "big.tif": lambda path, frames: tifffile.imwrite(
        path, frames * np.uint16(9), bigtiff=True, byteorder=">"
    ),
    "imagej.tif": lambda path, frames: tifffile.imwrite(
        path, frames, imagej=True, truncate=True, metadata={"axes": "TYX"}
    ),
    "channels.tif": lambda path, frames: tifffile.imwrite(path, np.stack([frames] * 2, 1), imagej=True),
    "together.ome.tif": lambda path, frames: tifffile.imwrite(
        path, np.stack([frames] * 2, 1), metadata={"axes": "TCYX"}
    ),
    "apart.ome.tif": lambda path, frames: tifffile.imwrite(
        path, np.stack([frames] * 2), metadata={"axes": "CTYX"}
    ),
    "no_axes.ome.tif": tifffile.imwrite,
    "colour.tif": lambda path, frames: tifffile.imwrite(path, np.stack([frames] * 3, -1)),
    "png": lambda path, frames: images(path, ".png", frames * np.uint16(200)),
    "jpg": lambda path, frames: images(path, ".jpg", np.stack([frames] * 3, -1)),
    "bmp": lambda path, frames: images(path, ".bmp", frames),
    "tif": lambda path, frames: images(path, ".tif", frames),
}


@pytest.mark.parametrize("name", WRITERS)
def test_frames_are_exact_from_any_start(tmp_path, name):
    WRITERS[name](tmp_path / name, numbered())
    assert is_video(tmp_path / name)
    video = open_video(tmp_path / name)
    assert (len(video), video.shape) == (COUNT, (32, 50))
    assert numbers(video.frames()) == list(range(COUNT))
    for start in (1, 7, 8, 9, 23, 38, 45):
        assert numbers(video.frames(start, start + 4)) == list(range(start, min(start + 4, COUNT)))
    sampled = numbers(video.samples(4))
    assert sampled == sorted(set(sampled))
    assert 1 <= len(sampled) <= 4


@pytest.mark.parametrize("name", [name for name in WRITERS if "." in name])
@pytest.mark.parametrize("share", [0.01, 0.7])
def test_a_cut_off_file_is_named(tmp_path, name, share):
    path = tmp_path / name
    WRITERS[name](path, numbered() + np.random.default_rng(0).integers(0, 30, (COUNT, 32, 50), np.uint8))
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    with pytest.raises(InputError, match=name):
        list(open_video(path).frames())


@pytest.mark.parametrize("quarters", [1, 2, 3])
def test_a_phone_clip_is_turned_as_players_turn_it(tmp_path, quarters):
    stored = numbered()
    video = open_video(write_film(tmp_path / "phone.mov", stored, "png", "gray", rotation=90 * quarters))
    shown = next(video.frames())
    np.testing.assert_array_equal(shown, np.rot90(stored[0], quarters))
    assert video.shape == shown.shape


def test_numbered_stacks_and_a_few_figures_are_not_one_video(tmp_path):
    for number in range(12):
        tifffile.imwrite(tmp_path / f"clip{number}.tif", numbered()[:5])
    images(tmp_path / "figures", ".png", numbered()[:3])
    assert not is_video(tmp_path)
    assert not is_video(tmp_path / "figures")


@pytest.mark.parametrize("kind", ["imagej", "ome"])
def test_slices_are_not_taken_for_more_frames(tmp_path, kind):
    volumes = np.stack([numbered()] * 2, 1)
    tifffile.imwrite(tmp_path / "deep.tif", volumes, metadata={"axes": "TZYX"}, **{kind: True})
    with pytest.raises(InputError, match=r"deep\.tif has 2 slices for each frame"):
        open_video(tmp_path / "deep.tif")


def named(folder, names):
    for name, frame in zip(names, numbered(), strict=True):
        Image.fromarray(frame).save(folder / f"{name}.png")
    return folder


@pytest.mark.parametrize(
    "name",
    [
        lambda n: f"img{n - 25:06d}",
        lambda n: f"img-{n - 39}",
        lambda n: f"2024-03-01-{n + 1}",
        lambda n: f"clip_-{n}",
        lambda n: f"img{n}_{n * 100 // 3}ms",
        lambda n: "{}-{:03d}".format(*divmod(12_900 + 5 * n, 1000)),
    ],
)
def test_images_are_in_the_order_of_their_numbers(tmp_path, name):
    assert numbers(open_video(named(tmp_path, map(name, range(COUNT)))).frames()) == list(range(COUNT))


def test_numbers_that_may_all_be_negative_are_refused(tmp_path):
    with pytest.raises(InputError, match=r"img_-61\.png may be negative"):
        open_video(named(tmp_path, [f"img_{n - 100}" for n in range(COUNT)]))


@pytest.mark.parametrize(
    "name", [lambda n: f"cam1_{n}", lambda n: f"img{5 * n}", lambda n: f"img{n}_{n * 100 // 3}ms"]
)
def test_a_missing_image_is_named(tmp_path, name):
    (named(tmp_path, map(name, range(COUNT))) / f"{name(9)}.png").unlink()
    with pytest.raises(InputError, match=rf"{name(10)}\.png follows {name(8)}\.png"):
        open_video(tmp_path)
