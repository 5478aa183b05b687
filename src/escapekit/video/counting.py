"""How many animals the objects of a few samples come to.

What moves is an animal, unless it is much fainter or smaller than the others, as shadows, reflections and
drifting specks are. Beside animals that are shaped like fish, only such shapes count.
"""

import math
from collections.abc import Callable, Sequence

import numpy as np
from scipy.optimize import linear_sum_assignment

from escapekit.video.appearance import Appearance, usual
from escapekit.video.background import Background
from escapekit.video.objects import FAINT
from escapekit.video.pose import CROWDED
from escapekit.video.still import SURE_LENGTH

# Unless the user expects animals, anything shorter that moves is a drifting speck.
_LEAST_LENGTH = 8
FLECK = 0.15
"""Compression leaves flecks that come and go, with up to this share of the picture's range."""


def without_chance_tails(seen: Sequence[Sequence[Appearance]]) -> list[list[Appearance]]:
    """Now and then a leg or a thread looks like a tail. Then most things of that size are no ribbons."""
    everything = [look for looks in seen for look in looks]
    masses, peaks = np.log([[look.mass, look.peak] for look in everything]).reshape(-1, 2).T
    ribbons = np.array([look.elongated for look in everything])

    def settled(look: Appearance) -> Appearance:
        alike = (np.abs(masses - math.log(look.mass)) < 0.25) & (np.abs(peaks - math.log(look.peak)) < 0.15)
        return look.as_compact() if alike.sum() > 4 and ribbons[alike].mean() < 0.5 else look

    return [[settled(look) if look.fish_like else look for look in looks] for looks in seen]


def plausible(seen: Sequence[Sequence[Appearance]], strict: bool = True) -> list[list[Appearance]]:
    """Each sample's objects without those that the others show to be no animals."""

    def typical(measure: Callable[[Appearance], float], among: Callable[[Appearance], bool]) -> float:
        """The greatest value in a typical sample of those that have any."""
        greatest = [max(values) for looks in seen if (values := [measure(x) for x in looks if among(x)])]
        return float(np.median(greatest)) if greatest else 0.0

    if strict:
        seen = [[look for look in looks if look.length >= _LEAST_LENGTH] for looks in seen]
    peak = typical(lambda look: look.peak, lambda look: True)

    def is_fish(look: Appearance) -> bool:
        return look.fish_like and look.peak > (0.15 if 28 < look.length < 9 * look.width else 0.6) * peak

    if 3 * sum(any(map(is_fish, looks)) for looks in seen) >= len(seen):
        fish = [look for looks in seen for look in looks if is_fish(look)]
        peak = typical(lambda look: look.peak, is_fish)
        mass = float(np.median([look.mass for look in fish if look.peak > FAINT * peak]))

        def counts(look: Appearance) -> bool:
            if look.peak < FAINT * peak:
                return False
            if look.fish_like:
                return look.mass > (0.15 if strict else 0.03) * mass
            # A fish in a tight bend is no ribbon, but it has the mass of one.
            bent = look.moved and look.slenderness < 3 and 0.6 < look.mass / mass < 1.5
            # A still ribbon is here only if it was already taken for a fish.
            return bent or (look.elongated and not look.moved) or (not strict and look.mass > 0.3 * mass)
    else:
        mass = typical(lambda look: look.mass, lambda look: look.peak > FAINT * peak)

        def counts(look: Appearance) -> bool:
            return (
                look.peak > (FAINT if strict else 0.25) * peak and look.mass > (0.03 if strict else 0) * mass
            )

    return [[look for look in looks if counts(look)] for looks in seen]


def individuals(seen: Sequence[Sequence[Appearance]], background: Background) -> list[Appearance]:
    """The usual look of each animal, with the surest first.

    Animals that touch or hide make a sample's count too low, and a passing thing makes it too high. So their
    number is the second highest count.
    """
    fullest = max(seen, key=len)
    pairs = [[look for look in looks if _is_a_pair(look, fullest)] for looks in seen]
    counts = sorted(len(looks) + len(own) for looks, own in zip(seen, pairs, strict=True))
    count = min(counts[-2 if len(seen) > 4 else -1], len(fullest))
    seen = [[look for look in looks if look not in own] for looks, own in zip(seen, pairs, strict=True)]
    # An animal that flees from view at once is in one sample only.
    count = count or max(sum(look.fish_like for look in looks) for looks in seen)
    if not count:
        return []
    first = min(range(len(seen)), key=lambda index: (not seen[index], abs(len(seen[index]) - count), index))
    histories = [[look] for look in seen[first]]
    for looks in (*seen[first + 1 :], *seen[:first]):
        costs = np.array([[_mismatch(history, look) for look in looks] for history in histories])
        matches = zip(*linear_sum_assignment(costs), strict=True)
        rows = {int(column): row for row, column in matches if costs[row, column] < 1}
        for column, look in enumerate(looks):
            if column in rows:
                histories[rows[column]].append(look)
            else:
                histories.append([look])
    histories = sorted(histories, key=len, reverse=True)[:count]
    animals = [
        (usual(history), len(history))
        for history in histories
        if not (_is_a_lamp(history, len(seen)) or _is_a_fleck(history, len(seen), background))
    ]
    animals.sort(
        key=lambda pair: (
            not pair[0].fish_like,
            not pair[0].moved,
            pair[0].doubtful,
            -pair[1] * pair[0].mass * pair[0].peak,
        )
    )
    return [look for look, _ in animals]


def _is_a_pair(look: Appearance, fullest: Sequence[Appearance]) -> bool:
    """Whether it is two fish side by side: the fullest sample shows two as long, and nothing as heavy."""
    if any(look.mass < CROWDED * other.mass for other in fullest):
        return False
    return sum(other.fish_like and other.length > 0.7 * look.length for other in fullest) > 1


def _mismatch(history: Sequence[Appearance], look: Appearance) -> float:
    """The cost of taking a look for the animal that had these. What was still has probably stayed put."""
    lengths = abs(look.centre - history[-1].centre) / history[0].length
    left = lengths > 1 and not (look.moved and history[-1].moved)
    return abs(math.log(look.mass / history[0].mass)) + 0.1 * math.log1p(lengths) + 0.3 * left


def _is_a_lamp(history: Sequence[Appearance], samples: int) -> bool:
    """Whether it is round, and comes and goes in one place, as the light that marks a stimulus does."""
    first = history[0]
    in_place = all(
        abs(look.centre - first.centre) < first.length / 20 and look.slenderness < 1.2 for look in history
    )
    return in_place and len(history) < samples


def _is_a_fleck(history: Sequence[Appearance], samples: int, background: Background) -> bool:
    """Whether it is faint and small, and missing from many samples."""
    slight = all(look.peak < FLECK * background.span and look.length < 2 * SURE_LENGTH for look in history)
    return slight and len(history) < 0.7 * samples
