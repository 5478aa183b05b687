"""The faint end of a tail, which stays in the background if the animal rests for most of a clip.

Pixel by pixel it is too like noise to be left out. But it can lie only in the strip that continues the tail,
and the samples in which the animal has left show that strip bare.
"""

from collections.abc import Sequence

import numpy as np

from escapekit.core.arrays import Frame
from escapekit.video.appearance import Appearance, floor_of
from escapekit.video.background import Background
from escapekit.video.blobs import Box, Image, binned, quantile, smooth, whole
from escapekit.video.objects import look_at

# The strip, in the animal's visible lengths: from the tail's tip backwards and onwards, and to the side.
_BACK = 0.2
_ONWARDS = 0.5
_ASIDE = 0.05
_SAME_PLACE = 0.03
_RESTING_SHARE = 0.3
_LEAST_HIDDEN = 0.05


def uncovered(
    seen: Sequence[Sequence[Appearance]], samples: Sequence[Frame], background: Background
) -> list[list[Appearance]]:
    """Each sample's objects with their whole tails, which are taken out of the `background`."""
    looks = [list(each) for each in seen]
    fish = [(index, look) for index, each in enumerate(seen) for look in each if look.fish_like]
    while fish:
        first, look = fish[0]
        here = [pair for pair in fish if _lies_as(pair[1], look)]
        fish = [pair for pair in fish if pair not in here]
        away = [sample for index, sample in enumerate(samples) if index not in dict(here)]
        if away and len(here) >= _RESTING_SHARE * len(samples) and _clear_the_strip(look, away, background):
            whole_fish = look_at(samples[first], background, look.box, look.darkest)
            for index, short in here if whole_fish and whole_fish.fish_like else []:
                looks[index][looks[index].index(short)] = whole_fish or short
    return looks


def _lies_as(look: Appearance, other: Appearance) -> bool:
    if not look.box.overlaps(other.box):
        return False
    apart = np.abs(look.line[[3, 18], None] - other.line).min(axis=1)
    return bool(apart.max() < _SAME_PLACE * other.length + 0.5)


def _clear_the_strip(look: Appearance, away: Sequence[Frame], background: Background) -> bool:
    """Make the strip as bare as it is in these samples, if a tail was in it."""
    tip = look.line[-2]
    onwards = (tip - look.line[-10]) / abs(tip - look.line[-10]) * look.length
    box = Box.round(tip + onwards * np.array([-_BACK, _ONWARDS]))
    box = box.grown(int(3 * _ASIDE * look.length) + 3, whole(background.image))
    if min(box.right - box.left, box.bottom - box.top) < 3:
        return False
    rows, columns = np.mgrid[box.slices]
    places = (columns + 1j * rows - tip) / onwards
    aside = np.abs(places.imag) - 0.15 * np.abs(places.real) - 1 / look.length
    strip = (places.real > -_BACK) & (places.real < _ONWARDS) & (aside < _ASIDE)
    # The animal may still cover a part of the strip in some of them.
    hidden = np.sort([_bareness(sample, box, background) for sample in away], axis=0)[2 * len(away) // 3]
    floor = floor_of(look.peak, background.noise)
    beyond = strip & (places.real > 0) & (hidden > 2 * floor)
    if beyond.sum() < 2 * _LEAST_HIDDEN * look.length:
        return False
    background.bare(box, np.where(strip & (hidden > background.noise), hidden, np.float32(0)))
    return True


def _bareness(sample: Frame, box: Box, background: Background) -> Image:
    """How much less like an animal each pixel is in this sample than in the background."""
    values = binned(sample, 1, box) + np.float32(background.pedestal)
    usual = background.image[box.slices] + np.float32(background.pedestal)
    difference: Image = background.sign * (values * np.float32(quantile(usual / values)) - usual)
    smooth(difference)
    return difference
