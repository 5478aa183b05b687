"""`escapekit vision`"""

from escapekit.core.commands import Command
from escapekit.vision.options import VisionOptions

VISION = Command(
    "vision",
    "reconstruct_vision",
    VisionOptions,
    "What did each animal see? Its neighbours' size, loom and translation, with occlusion.",
)
