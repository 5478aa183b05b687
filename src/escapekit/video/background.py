"""The scene without its animals, from a few frames spread over the video.

A median over time keeps an animal that rests for over half of the clip, and a maximum keeps every passing
glint. So, with the picture signed to make animals dark, each pixel's reference is

    reference = the brightest sample, but no less than the median and no more than the median's closing

The closing fills every dark thing that is narrower than an animal can be. A pixel thus leaves its median only
if that is darker than its surroundings and was once seen brighter. The background is the mean of the samples
that agree with the reference. What never moved is still in it: `census` decides what of that is an animal.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from escapekit.core.arrays import Bools, Floats, Frame, evenly_spaced
from escapekit.core.compiled import compiled_fast
from escapekit.video import shades
from escapekit.video.blobs import Box, Image, binned, quantile, smooth, to_contrast
from escapekit.video.morphology import closing
from escapekit.video.walls import wall_in

# The whole frame is searched at about this size.
_COARSE_PIXELS = 600_000
# No animal is wider than this share of the frame's shorter side.
_WIDEST = 1 / 4
_AGREEING_NOISES = 5.0
_FLICKER_LEFT = 0.05
_LEAST_BANDS = 0.01
_SHIFT_PIXELS = 0.3
_EMINENT = 0.7
# A step in brightness of over this logarithm is another state of the lights, and a smaller one is flicker.
_OTHER_LIGHT = 0.25


@dataclass(frozen=True, eq=False)
class Patch:
    """A window of the background. Its box counts pixels that are binned by `step`."""

    step: int
    box: Box
    contrast: Image
    """That of the small things in it."""
    behind: Image
    """The window without them."""
    slack: Image
    roughness: float
    """The standard deviation of the contrast where there is nothing."""


@dataclass(eq=False)
class Background:
    """What the frames are compared with."""

    image: Image
    slack: Image
    """The contrast that is ignored at each coarse pixel."""
    sign: int
    """+1 if the animals are darker than the background, and −1 if they are lighter."""
    level: float
    pedestal: float
    noise: float
    """The standard deviation of the smoothed contrast, at full size."""
    coarse: int
    """The step by which whole frames are binned."""
    banded: bool
    """Whether bands of light pass over the rows, as with a flickering lamp and a rolling shutter."""
    _binned: dict[int, tuple[Image, Image]] = field(default_factory=dict)

    def contrast(self, frame: Frame, step: int, box: Box | None = None) -> Image:
        """How far each pixel in the `box`, or in the whole frame, stands out as an animal would."""
        image, slack = self._at(step)
        values = binned(frame, step, box)
        if box is None:
            _relight(values, *_gains(values, image, self.pedestal), self.pedestal)
        elif self.banded and values.size:
            rows = binned(frame, step, box._replace(left=0, right=image.shape[1]))
            of_rows, _ = _gains(rows, image[box.top : box.bottom], self.pedestal)
            _relight(values, of_rows, np.ones(values.shape[1], np.float32), self.pedestal)
        left, top = box[:2] if box else (0, 0)
        to_contrast(values, image, slack, left, top, self.sign, self.level, self.pedestal)
        return values

    def unshaded_contrast(self, frame: Frame, step: int, box: Box, width: int) -> tuple[Image, Image]:
        """The contrast of what is narrower than `width`, and the share of the usual light behind it."""
        image, slack = self._at(step)
        usual = image[box.slices] + np.float32(self.pedestal)
        ratio = (binned(frame, step, box) + np.float32(self.pedestal)) / usual
        smooth(ratio)
        light = shades.light_in(ratio, self.sign, width)
        values = ratio / light * usual - np.float32(self.pedestal)
        to_contrast(values, image, slack, box.left, box.top, self.sign, self.level, self.pedestal)
        return values, light

    @cached_property
    def standing_out(self) -> Image:
        """The coarse contrast of everything in the background itself that is no wider than an animal."""
        signed = self.sign * binned(self.image, self.coarse)
        smooth(signed)
        contrast = widest_closing(signed) - signed
        return np.asarray(contrast - quantile(contrast[::4, ::4]))

    def is_eminent(self, contrast: float) -> bool:
        """Whether nothing in the background stands out much more than this."""
        return bool(contrast > _EMINENT * self.standing_out.max())

    @cached_property
    def floor(self) -> float:
        """The usual brightness in the middle of the frame, where the arena is."""
        height, width = self.image.shape
        return quantile(
            self.image[height // 4 : height - height // 4 : 4, width // 4 : width - width // 4 : 4]
        )

    def floor_at(self, point: complex) -> float:
        """The brightness behind whatever stands out at a point."""
        row = min(int(point.imag / self.coarse), len(self.standing_out) - 1)
        column = min(int(point.real / self.coarse), self.standing_out.shape[1] - 1)
        own = binned(self.image, self.coarse, Box(column, row, column + 1, row + 1))
        return float(own[0, 0] + self.sign * self.standing_out[row, column])

    @cached_property
    def span(self) -> float:
        """The range of its brightness."""
        return quantile(self.image[::8, ::8], 0.999) - quantile(self.image[::8, ::8], 0.001)

    def patch(self, step: int, box: Box, width: int) -> Patch:
        """A box of the background, parted into what is narrower than `width` binned pixels and the rest."""
        values = binned(self.image, step, box)
        smoothed = values.copy()
        smooth(smoothed)
        behind, roughness = self._closed(smoothed, width)
        slack = np.zeros_like(values)
        standing_out = self.sign * (behind - smoothed)
        rim = max(standing_out[[0, -1]].max(), standing_out[:, [0, -1]].max(), np.ptp(behind) / 4)
        if rim > max(0.1 * standing_out.max(), 6 * roughness) and (wall := wall_in(smoothed, values)):
            behind, roughness = self._closed(smoothed - wall[0], width)
            behind += wall[1]
            slack = 2 * _edges(wall[0], roughness)
        to_contrast(values, behind, slack, 0, 0, self.sign, self.level, self.pedestal)
        return Patch(step, box, values, behind, slack, roughness)

    def erase(self, patch: Patch, mask: Bools) -> None:
        """Replace the masked pixels by what is behind them, so that an animal that lay there stands out."""
        full = patch.box.rescaled(patch.step, 1)
        mask = _enlarged(mask, patch.step)
        self.image[full.slices][mask] = _enlarged(patch.behind, patch.step)[mask]
        rows, columns = np.nonzero(mask)
        # The grain of the sensor or the floor is not known under the animal.
        slack = patch.slack[rows // patch.step, columns // patch.step] + patch.roughness - self.noise
        rows = np.minimum((rows + full.top) // self.coarse, self.slack.shape[0] - 1)
        self.slack[rows, np.minimum((columns + full.left) // self.coarse, self.slack.shape[1] - 1)] = slack
        self._binned.clear()

    def ignore(self, contrast: float) -> None:
        """Take this much off every contrast from now on."""
        self.slack += np.float32(contrast)
        self._binned.clear()

    def bare(self, box: Box, contrast: Image) -> None:
        """Take this contrast of an animal out of a box."""
        self.image[box.slices] += self.sign * contrast
        self._binned.clear()

    def _closed(self, smoothed: Image, width: int) -> tuple[Image, float]:
        """The picture without what is narrower than `width`, and the standard deviation of its grain."""
        closed = closing(self.sign * smoothed, width)
        # A closing rides on the tops of the noise.
        rise = closed[::3, ::3] - self.sign * smoothed[::3, ::3]
        bias = quantile(rise)
        return self.sign * (closed - bias), max(bias - quantile(rise, 0.16), self.noise)

    def _at(self, step: int) -> tuple[Image, Image]:
        if step not in self._binned:
            image = self.image if step == 1 else binned(self.image, step)
            rows, columns = (
                np.minimum((np.arange(size) * step + step // 2) // self.coarse, most - 1)
                for size, most in zip(image.shape, self.slack.shape, strict=True)
            )
            self._binned[step] = image, self.slack.take(rows, axis=0).take(columns, axis=1)
        return self._binned[step]


@dataclass(frozen=True, eq=False)
class Lighting:
    """A background for each state of the lights. Another lamp casts other shadows, which no gain undoes."""

    backgrounds: list[Background]
    brightness: list[float]

    def of(self, frame: Frame) -> Background:
        """The background that is lit most like this frame."""
        if len(self.backgrounds) == 1:
            return self.backgrounds[0]
        return self.backgrounds[int(np.abs(np.array(self.brightness) - _brightness(frame)).argmin())]


def lightings(samples: Sequence[Frame]) -> Iterator[Lighting]:
    """The backgrounds for dark animals and those for light ones, with the likelier first."""
    brightness = np.array([_brightness(sample) for sample in samples])
    order = np.argsort(brightness)
    groups = np.split(order, np.flatnonzero(np.diff(brightness[order]) > _OTHER_LIGHT) + 1)
    # Every state is scaled to the brightest, so that an animal has the same contrast in all.
    lights = [
        _Samples(
            [samples[index] for index in np.sort(group)],
            np.exp(brightness[order[-1]] - brightness[group].max()),
        )
        for group in groups
    ]
    lighter, change = np.sum([light.vote() for light in lights], axis=0)
    if abs(lighter) <= 0.3 * change:
        # Nothing moved, or not clearly so. Animals are seldom darker than a dark floor.
        floor = lights[-1].median
        middle = floor[len(floor) // 4 : len(floor) - len(floor) // 4, floor.shape[1] // 2]
        lighter = floor.max() / 2 - np.median(middle)
    usual = [float(brightness[group].mean()) for group in groups]
    for sign in (-1, 1) if lighter > 0 else (1, -1):
        yield Lighting([light.background(sign) for light in lights], usual)


def _brightness(frame: Frame) -> float:
    """The logarithm of the mean. A few levels are added, so that a black floor is not all noise."""
    sparse = frame[:: len(frame) // 32 + 1, :: frame.shape[1] // 32 + 1]
    return float(np.log(sparse.mean() + (8 if frame.itemsize == 1 else 64)))


class _Samples:
    """The samples of one state of the lights, binned, evenly lit and smoothed."""

    def __init__(self, samples: Sequence[Frame], scale: float) -> None:
        self.samples = samples
        self.coarse = int(np.ceil(np.sqrt(samples[0].size / _COARSE_PIXELS)))
        self.stack = np.stack([binned(sample, self.coarse) for sample in samples])
        typical = self.stack[len(samples) // 2] * np.float32(scale)
        self.pedestal = max(0.25 * float(typical.max()) - quantile(typical[::4, ::4]), 1.0)
        self.gains = [_gains(values, typical, self.pedestal) for values in self.stack]
        for values, gain in zip(self.stack, self.gains, strict=True):
            _relight(values, *gain, self.pedestal)
            smooth(values)
        ordered = _order_statistics(self.stack.reshape(len(samples), -1))
        self.lowest, self.median, self.highest = ordered.reshape(3, *typical.shape)
        changes = np.abs(np.diff(self.stack[:, ::7, ::7], axis=0))
        # Compression repeats still parts exactly, and then errs by a level or two where something changes.
        self.least_noise = max(0.35 * scale, float(np.ptp(typical)) / 700)
        # For normal noise, 68% of the differences between two samples are within √2 standard deviations.
        self.noise = max(quantile(changes, 0.68) / 2**0.5 if changes.size else 0, self.least_noise)
        self.tolerance = _AGREEING_NOISES * self.noise + _edges(self.median, self.noise)

    def vote(self) -> tuple[float, float]:
        """The evidence that the animals are light and not dark, and the most that it could be.

        Where a pixel changed, the animal is whichever extreme differs more from the surroundings.
        """
        change = self.highest - self.lowest
        changed = np.nonzero(change > np.maximum(3 * self.tolerance, 0.3 * change.max()))
        if len(changed[0]) < 6:
            return 0.0, 0.0
        step = max(min(change.shape) // 40, 1)
        around = ndimage.median_filter(self.median[::step, ::step], size=9, mode="mirror")
        around = around[changed[0] // step, changed[1] // step]
        lighter = np.abs(self.highest[changed] - around) - np.abs(self.lowest[changed] - around)
        return float(lighter.sum()), float(change[changed].sum())

    def background(self, sign: int) -> Background:
        extreme = self.highest if sign > 0 else self.lowest
        rise = np.minimum(sign * extreme, widest_closing(sign * self.median)) - sign * self.median
        image = self._mean_of_agreeing(self.median + sign * np.where(rise > self.tolerance, rise, 0))
        settled = binned(image, self.coarse)
        smooth(settled)
        background = Background(
            image=image,
            slack=_edges(settled, self.noise),
            sign=sign,
            # In an arena with dark surroundings, the median is not the brightness behind the animals.
            level=max(quantile(settled[::4, ::4], 0.9 if sign > 0 else 0.5), 1.0),
            pedestal=self.pedestal,
            noise=max(self.noise * self.coarse**0.7, self.least_noise),
            coarse=self.coarse,
            banded=bool(np.median([np.std(np.log(of_rows)) for of_rows, _ in self.gains]) > _LEAST_BANDS),
        )
        # Flicker is never undone exactly on what stands out.
        background.slack += np.float32(_FLICKER_LEFT) * np.maximum(
            background.standing_out - 6 * self.noise, 0
        )
        return background

    def _mean_of_agreeing(self, reference: Image) -> Image:
        """The mean at full size, in which a sample has next to no weight near where it differs."""
        height, width = self.samples[0].shape
        total = np.zeros((height, width), np.float32)
        weights = np.zeros_like(reference)
        for sample, (of_rows, of_columns), values in zip(self.samples, self.gains, self.stack, strict=True):
            weight = _agreement(values, reference, self.tolerance)
            weights += weight
            full = binned(sample, 1)
            _relight(full, _stretched(of_rows, height), _stretched(of_columns, width), self.pedestal)
            _add_weighted(total, full, weight, self.coarse)
        image = np.zeros_like(total)
        _add_weighted(image, total, np.reciprocal(weights), self.coarse)
        return image


def widest_closing(image: Image) -> Image:
    """The closing that fills any animal."""
    return closing(image, max(int(_WIDEST * min(image.shape)), 15))


def _edges(image: Image, noise: float) -> Image:
    """How much each pixel would change if the picture shifted a little, beyond the usual grain."""
    steepness = np.zeros_like(image)
    steepness[1:-1] = np.abs(image[2:] - image[:-2])
    steepness[:, 1:-1] += np.abs(image[:, 2:] - image[:, :-2])
    smooth(steepness)
    grain = 2 * quantile(steepness[::5, ::5]) + noise
    return np.asarray(np.float32(_SHIFT_PIXELS / 2) * np.maximum(steepness - np.float32(grain), 0))


def _gains(values: Image, reference: Image, pedestal: float) -> tuple[Image, Image]:
    """Factors for the rows and for the columns that light a frame like the reference.

    Their product follows a lamp that is switched, its vignetting, and the bands of a rolling shutter.
    """
    rows, columns = (evenly_spaced(size, 64) for size in values.shape)
    grid = np.ix_(rows, columns)
    logs = np.log((np.maximum(reference[grid], 0) + pedestal) / (values[grid] + pedestal))
    overall = quantile(logs)
    logs -= overall
    # An animal may fill most of a row, so what differs much counts as no difference.
    logs[np.abs(logs) > 5 * quantile(np.abs(logs)) + 0.01] = 0
    of_rows = np.sort(logs)[:, len(columns) // 2]
    of_columns = np.sort(logs.T - of_rows)[:, len(rows) // 2]
    return _stretched(np.exp(overall + of_rows), len(values)), _stretched(np.exp(of_columns), values.shape[1])


def _stretched(values: Floats | Image, size: int) -> Image:
    return np.interp(np.linspace(0, len(values) - 1, size), np.arange(len(values)), values).astype(np.float32)


def _enlarged(image: NDArray[Any], step: int) -> NDArray[Any]:
    return image.repeat(step, axis=0).repeat(step, axis=1)


@compiled_fast
def _order_statistics(stack: Image) -> Image:
    """The least, median and greatest of each column. A sorting network orders many columns at once."""
    count, size = stack.shape
    found = np.empty((3, size), np.float32)
    block = np.empty((count, 512), np.float32)
    for start in range(0, size, 512):
        length = min(512, size - start)
        for row in range(count):
            source = stack[row, start:]
            for column in range(length):
                block[row, column] = source[column]
        for sweep in range(count):
            for row in range(sweep % 2, count - 1, 2):
                first = block[row]
                second = block[row + 1]
                for column in range(length):
                    first[column], second[column] = (
                        min(first[column], second[column]),
                        max(first[column], second[column]),
                    )
        for column in range(length):
            found[0, start + column] = block[0, column]
            found[1, start + column] = (block[count // 2, column] + block[(count - 1) // 2, column]) / 2
            found[2, start + column] = block[count - 1, column]
    return found


@compiled_fast
def _relight(values: Image, of_rows: Image, of_columns: Image, pedestal: float) -> None:
    base = np.float32(pedestal)
    for row in range(len(of_rows)):
        line = values[row]
        for column in range(len(of_columns)):
            line[column] = (line[column] + base) * of_rows[row] * of_columns[column] - base


@compiled_fast
def _agreement(values: Image, reference: Image, tolerance: Image) -> Image:
    """1 / (1 + (3 × misfit)⁴), where the misfit is the squared difference in tolerances."""
    misfit = np.square((values - reference) / tolerance)
    # Smoothing spreads the misfit over the animal's faint outline.
    smooth(misfit)
    flat = misfit.ravel()
    for index in range(len(flat)):
        scaled = np.float32(3) * min(flat[index], np.float32(1e4))
        flat[index] = np.float32(1) / (np.float32(1) + (scaled * scaled) * (scaled * scaled))
    return np.asarray(misfit)


@compiled_fast
def _add_weighted(total: Image, values: Image, weights: Image, coarse: int) -> None:
    """The `weights` are those of coarse pixels."""
    height, width = total.shape
    line = np.empty(width, np.float32)
    above = np.minimum(np.arange(width) // coarse, weights.shape[1] - 1).astype(np.uint32)
    for row in range(height):
        if row % coarse == 0 and row // coarse < len(weights):
            own = weights[row // coarse]
            for column in range(width):
                line[column] = own[above[column]]
        for column in range(width):
            total[row, column] += line[column] * values[row, column]
