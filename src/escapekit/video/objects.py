"""The things in a sample that differ from the background, and so could be animals that move."""

from escapekit.core.arrays import Floats, Frame
from escapekit.video import blobs, probes
from escapekit.video.appearance import (
    OUTLINE_NOISES,
    Appearance,
    describe,
    working_step,
)
from escapekit.video.background import Background
from escapekit.video.blobs import Box, Image, find_blobs, quantile, unbinned, whole

# An animal stands out from the noise by at least this factor, and from the background by this share.
LEAST_NOISES = 9.0
_LEAST_CONTRAST = 0.06
FAINT = 0.45
"""What has under this share of the animals' contrast is a shadow, a reflection or a stain."""
_LEAST_PIXELS = 20


def least_contrast(background: Background) -> float:
    """The peak of the faintest animal that is tracked."""
    return max(LEAST_NOISES * background.noise, _LEAST_CONTRAST * max(background.level / 2, background.span))


def moving(sample: Frame, contrast: Image, background: Background, most: int) -> list[Appearance]:
    """The objects of one sample that are not in the background, given its coarse contrast."""
    coarse = background.coarse
    looks: list[Appearance] = []
    for blob in inner_blobs(contrast, 0.7 * least_contrast(background), background.noise, most):
        peak = peak_of(blob, coarse)
        # A piece of an animal that was described already is not another.
        if any(look.box.holds(peak) and look.peak > 1.5 * blob[blobs.PEAK] for look in looks):
            continue
        look = look_at(sample, background, Box.of(blob).rescaled(coarse, 1), peak)
        if (
            not look
            or look.is_rod
            or is_ghost(look, sample, background)
            or probes.is_moving_end(look, background)
        ):
            continue
        # Nor is an animal's image in the wall, which touches it and is not shaped like it.
        beside = (other for other in looks if other.fish_like and not look.fish_like)
        if not any(other.covers(look.darkest) for other in looks) and not any(
            other.box.overlaps(look.box) for other in beside
        ):
            looks.append(look)
    return looks


def look_at(sample: Frame, background: Background, box: Box, point: complex) -> Appearance | None:
    """The object at a point, which fills the box, seen at the size at which it will be tracked."""
    step, window = window_round(box, background.image)
    look = describe(background.contrast(sample, step, window), window, step, point / step, background.noise)
    least = least_contrast(background)
    # What reaches in from the frame's edge is a probe, a hand or a shadow.
    inside = look and look.box.grown(step, whole(sample)) == look.box.grown(step, Box(-9, -9, 10**6, 10**6))
    return look if look and inside and look.mass > _LEAST_PIXELS * least and look.peak > least else None


def inner_blobs(contrast: Image, least: float, noise: float, most: int) -> list[Floats]:
    """The heaviest blobs that do not reach the frame's edge, each outlined at a share of its own peak."""
    found: list[Floats] = []
    top = float(contrast.max())
    least = max(least, top / 8)
    while top > least:
        _, table = find_blobs(contrast, max(0.2 * top, OUTLINE_NOISES * noise), max(top / 2, least), 0, 0)
        inner = (table[:, [blobs.LEFT, blobs.TOP]] > 0).all(axis=1)
        inner &= (table[:, [blobs.BOTTOM, blobs.RIGHT]] < contrast.shape).all(axis=1)
        found += list(table[inner & (table[:, blobs.PEAK] <= top) & (table[:, blobs.AREA] >= 4)])
        top /= 2
    return sorted(found, key=lambda blob: -(blob[blobs.MASS] ** 0.5) * blob[blobs.PEAK])[:most]


def peak_of(blob: Floats, step: int) -> complex:
    return unbinned(complex(blob[blobs.PEAK_X], blob[blobs.PEAK_Y]), step)


def window_round(box: Box, image: Image) -> tuple[int, Box]:
    """The binning for an object in this box, and a window that also holds its faint parts."""
    step = working_step(1.2 * box.size)
    return step, box.rescaled(1, step).grown(
        int(max(0.9 * box.size, min(4.5 * box.size, 55)) / step) + 6, whole(image, step)
    )


def is_ghost(look: Appearance, sample: Frame, background: Background) -> bool:
    """Whether it differs from the background only because an animal of the other contrast left that place."""
    around = look.box.grown(look.box.size // 2 + 3, whole(sample)).slices
    own = sample[round(look.darkest.imag), round(look.darkest.real)]
    surroundings = quantile(sample[around][::3, ::3], 0.5 + 0.2 * background.sign)
    # The background is scaled to the brightest light, and a dark animal's contrast to the brightest place.
    scale = surroundings / background.level if background.sign > 0 else 0.7
    return bool(background.sign * (surroundings - own) < 0.35 * look.peak * min(scale, 1))
