"""The clock or counter that a camera writes into its frames, whose changing digits would pass for animals."""

from collections.abc import Sequence

from escapekit.core.arrays import Frame
from escapekit.video.appearance import Appearance
from escapekit.video.blobs import Box

# It is within this share of the frame from the top or the bottom.
_MARGIN = 0.1
# It is as white or as black as anything in the frame, to within this share of the range.
_EXTREME = 0.06


def lines(seen: Sequence[Sequence[Appearance]], samples: Sequence[Frame]) -> list[Box]:
    """The rows that hold writing: where several white or black marks that are no fish keep changing."""
    height, width = samples[0].shape
    margin = int(_MARGIN * height)
    found = []
    for strip in (Box(0, 0, width, margin), Box(0, height - margin, width, height)):
        marks = [look for looks in seen for look in looks if strip.surrounds(look.box)]
        if len(marks) > 1.5 * len(samples) and 4 * sum(look.fish_like for look in marks) < len(marks):
            boxes = [look.box for look in marks if _is_ink(look.box, samples)]
            if 2 * len(boxes) > len(marks):
                line = Box(0, min(box.top for box in boxes), width, max(box.bottom for box in boxes))
                found.append(line.grown((line.bottom - line.top) // 2, Box(0, 0, width, height)))
    return found


def _is_ink(box: Box, samples: Sequence[Frame]) -> bool:
    sparse = samples[0][::8, ::8]
    least = float(sparse.min())
    most = float(sparse.max())
    slack = _EXTREME * (most - least)
    return any(
        sample[box.slices].max() > most - slack or sample[box.slices].min() < least + slack
        for sample in samples
    )
