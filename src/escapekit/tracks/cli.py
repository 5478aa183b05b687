"""`escapekit tracks check`"""

from escapekit.core.commands import Command
from escapekit.tracks.options import BatchOptions

CHECK = Command(
    "tracks check",
    "check_tracks",
    BatchOptions,
    "Find gaps, jumps, flips and swaps of identity, and draw paths, speeds and headings.",
)
