"""Simulated videos of known midlines. The renderer shares nothing with the tracker.

An animal is a map of optical density on the coordinates of its body: the share along its midline, and the
distance to the side. Points are x + iy in pixels, with y down.
"""

from dataclasses import dataclass, field

import numpy as np
from scipy import ndimage
from scipy.interpolate import CubicSpline


def _band(side, half_width):
    return np.sqrt(np.clip(1 - (side / half_width) ** 2, 0, 1))


def _spot(along, side, at, radius):
    return np.hypot(along - at.real, side - at.imag) < radius


def larva(along, side):
    """Translucent, with black eyes, a swim bladder and a tail that fades away."""
    width = np.interp(along, [0, 0.03, 0.1, 0.28, 0.4, 1], [0.02, 0.055, 0.07, 0.055, 0.03, 0.012])
    density = np.interp(along, [0, 0.1, 0.3, 0.5, 1], [0.3, 0.6, 0.8, 0.45, 0.1]) * _band(side, width)
    eyes = _spot(along, np.abs(side), 0.075 + 0.048j, 0.038)
    return density + 2.2 * eyes + 0.7 * _spot(along, side, 0.27 + 0j, 0.033)


def adult(along, side):
    """An opaque fish that is widest a third of the way down, with faint pectoral fins."""
    width = np.interp(
        along, [0, 0.04, 0.15, 0.33, 0.6, 0.82, 1], [0.008, 0.035, 0.065, 0.075, 0.05, 0.015, 0.006]
    )
    fins = (np.abs(np.abs(side) - 0.06 - 0.5 * (along - 0.27)) < 0.012) & (np.abs(along - 0.32) < 0.05)
    return 2.0 * (np.abs(side) < width) + 0.2 * fins


def tadpole(along, side):
    """A round body with a thin tail."""
    body = ((along - 0.18) / 0.18) ** 2 + (side / 0.11) ** 2 < 1
    return 1.8 * body + 0.6 * (along > 0.3) * _band(side, 0.035 - 0.025 * along)


def worm(along, side):
    """Alike at both ends."""
    return 1.2 * _band(side, 0.04 * _band(along - 0.5, 0.51) ** 0.5)


def beetle(along, side):
    """An oval, twice as long as it is wide."""
    return 1.8 * (((along - 0.5) / 0.5) ** 2 + (side / 0.24) ** 2 < 1)


@dataclass
class Animal:
    midlines: np.ndarray
    """Shaped (frame, point), from the snout."""
    body: object = larva


@dataclass
class Stage:
    """Everything but the animals. Brightness runs from 0 to 1."""

    shape: tuple = (240, 260)
    light_animals: bool = False
    noise: float = 0.012
    flicker: float = 0.04
    exposure: float = 0.6
    """The share of a frame for which the shutter is open."""
    defocus: float = 0.7
    grain: float = 0.01
    vignette: float = 0.25
    dirt: int = 6
    hairs: int = 0
    bubbles: int = 0
    rims: list = field(default_factory=list)
    """Each is (centre, radius, thickness, optical density)."""
    probe: np.ndarray = None
    """The tip in each frame. The probe comes from the bottom right."""
    probe_density: float = 1.5
    shake: np.ndarray = None
    """The shift of the whole picture in each frame."""
    bits: int = 8
    seed: int = 0


def swimming(start, heading, length, *, frames=70, onset=25, turn=2.0, curl=None, points=21):
    """A C-start at 1000 fps, or with `onset=None` an animal that keeps still. Angles are in radians."""
    stages = (
        np.zeros((frames, 1)) if onset is None else np.maximum(np.arange(frames) - onset, 0)[:, None] / 10
    )

    def eased(share):
        return np.clip(share, 0, 1) ** 2 * (3 - 2 * np.clip(share, 0, 1))

    along = np.linspace(0, 1, points)
    wave = np.where(
        stages < 2,
        eased(stages) - 1.5 * eased(stages - 1),
        -0.5 * np.cos(np.pi * stages) * 0.8 ** (stages - 2),
    )
    curl = np.sign(turn) * (1.4 + 0.7 * abs(turn)) if curl is None else curl
    angles = heading + turn * eased(stages / 1.2) - curl * wave * np.clip((along - 0.2) / 0.8, 0, 1)
    line = -np.cumsum(np.exp(1j * angles), axis=1) * length / (points - 1)
    travel = np.cumsum(
        0.035 * length * eased(stages - 0.6) * 0.7**stages * np.exp(1j * (heading + turn)), axis=0
    )
    return start + line - line[:, [points // 3]] + 1.6 * travel


def film(animals, stage, frames=None):
    """Yields the frames."""
    random = np.random.default_rng(stage.seed)
    rows, columns = np.indices(stage.shape)
    pixels = columns + 1j * rows
    middle = complex(*stage.shape[::-1]) / 2
    lamp = 1 - stage.vignette * np.abs((pixels - 0.9 * middle) / abs(middle)) ** 2
    lamp = (lamp * (1 + stage.grain * random.normal(size=stage.shape))).astype(np.float32)
    clear = np.exp(-ndimage.gaussian_filter(_scenery(stage, pixels, random), stage.defocus)).astype(
        np.float32
    )
    # A frame's noise is a window of one large field, which is far quicker than new numbers.
    noise = random.normal(0, stage.noise, np.add(stage.shape, 64)).astype(np.float32)
    bodies = [_Body(animal) for animal in animals]
    for number in range(frames or len(animals[0].midlines)):
        through = clear.copy()
        for body in bodies:
            body.shade(through, number, stage)
        if stage.probe is not None:
            from_tip = (pixels - stage.probe[number]) / np.exp(0.9j)
            inside = np.clip(2.5 + 0.012 * from_tip.real - np.abs(from_tip.imag), 0, 1) * np.clip(
                from_tip.real, 0, 1
            )
            through *= np.exp(-stage.probe_density * inside)
        if stage.shake is not None and (shift := stage.shake[number]):
            through = ndimage.shift(through, (shift.imag, shift.real), mode="nearest")
        light = (0.8 - 0.72 * through) if stage.light_animals else 0.8 * through
        top, left = random.integers(64, size=2)
        light = light * lamp * np.float32(1 + stage.flicker * np.sin(0.63 * number))
        light += noise[top : top + stage.shape[0], left : left + stage.shape[1]]
        yield (np.clip(light, 0, 1) * (2**stage.bits - 1) + 0.5).astype(
            np.uint8 if stage.bits == 8 else np.uint16
        )


def _scenery(stage, pixels, random):
    """The optical density of rims, dirt, hairs and bubbles."""
    density = np.zeros(stage.shape)
    for centre, radius, thickness, darkness in stage.rims:
        beyond = np.abs(pixels - centre) - radius
        density += darkness * np.clip(beyond + 0.5, 0, 1) * np.clip(thickness - beyond + 0.5, 0, 1)

    def somewhere():
        return complex(*(random.uniform(0.06, 0.94, 2) * stage.shape[::-1]))

    for _ in range(stage.dirt):
        turned = (pixels - somewhere()) * np.exp(2j * np.pi * random.random())
        density += random.uniform(0.2, 1.5) * (
            np.hypot(turned.real / random.uniform(1, 1.8), turned.imag) < random.uniform(1, 3)
        )
    for _ in range(stage.hairs):
        turned = (pixels - somewhere()) * np.exp(2j * np.pi * random.random())
        curve = turned.imag - random.uniform(-0.01, 0.01) * turned.real**2
        density += 0.9 * np.clip(1.5 - np.abs(curve), 0, 1) * (np.abs(turned.real) < random.uniform(15, 40))
    for _ in range(stage.bubbles):
        density += 1.3 * (np.abs(np.abs(pixels - somewhere()) - random.uniform(5, 11)) < 1.5)
    return density


class _Body:
    """An animal as a cloud of particles, which are fixed in its body."""

    def __init__(self, animal):
        self.midlines = animal.midlines
        steps = np.abs(np.diff(self.midlines, axis=1))
        self.length = np.median(steps.sum(axis=1))
        knots = np.append(0, np.cumsum(np.median(steps, axis=0)))
        self.along = np.linspace(0, 1, int(2 * self.length))
        self.spline = CubicSpline(knots / knots[-1], np.eye(len(knots)), bc_type="natural")(self.along)
        side = np.arange(-int(0.5 * self.length), int(0.5 * self.length) + 1) / 2
        density = animal.body(self.along[:, None], side / self.length)
        self.node, across = np.nonzero(density)
        self.side = side[across]
        self.density = density[self.node, across]
        self.last = None

    def shade(self, through, number, stage):
        """Multiply by the share of the light that the animal lets through, averaged over the exposure."""
        moments = np.clip(number + stage.exposure * np.linspace(-0.4, 0.4, 5), 0, len(self.midlines) - 1)
        share = (moments % 1)[:, None]
        poses = (
            self.midlines[moments.astype(int)] * (1 - share)
            + self.midlines[np.ceil(moments).astype(int)] * share
        )
        if self.last is None or not np.allclose(poses, self.last[0], atol=1e-6, rtol=0):
            self.last = (poses, *self._shadow(poses, stage.defocus))
        _, left, top, shadow = self.last
        window = through[
            max(top, 0) : max(top + len(shadow), 0), max(left, 0) : max(left + shadow.shape[1], 0)
        ]
        window *= shadow[max(-top, 0) :, max(-left, 0) :][: len(window), : window.shape[1]]

    def _shadow(self, poses, defocus):
        lines = poses @ self.spline.T
        tangents = np.gradient(lines, axis=1)
        normals = 1j * tangents / np.abs(tangents)
        points = lines[:, self.node] + normals[:, self.node] * self.side
        areas = np.abs(tangents)[:, self.node] / 2
        left = int(points.real.min()) - 6
        top = int(points.imag.min()) - 6
        width = int(points.real.max()) + 7 - left
        height = int(points.imag.max()) + 7 - top
        shadow = np.zeros(height * width)
        for moment, area in zip(points - complex(left, top), areas, strict=True):
            x, right = np.divmod(moment.real, 1)
            y, down = np.divmod(moment.imag, 1)
            first = (y * width + x).astype(int)
            corners = {
                0: (1 - right) * (1 - down),
                1: right * (1 - down),
                width: (1 - right) * down,
                width + 1: right * down,
            }
            depth = sum(
                np.bincount(first + by, part * self.density * area, len(shadow))
                for by, part in corners.items()
            )
            shadow += np.exp(-depth) / len(points)
        return left, top, ndimage.gaussian_filter(shadow.reshape(height, width), defocus).astype(np.float32)


class InMemory:
    """Frames with the interface of a video."""

    def __init__(self, frames):
        self.all = list(frames)
        self.shape = self.all[0].shape
        self.key_frames = len(self.all)

    def __len__(self):
        return len(self.all)

    def frames(self):
        return iter(self.all)

    def samples(self, most):
        return (self.all[index] for index in np.unique(np.linspace(0, len(self) - 1, most).astype(int)))
