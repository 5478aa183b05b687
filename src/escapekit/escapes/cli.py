"""`escapekit tracks escapes`"""

from escapekit.core.commands import Command
from escapekit.escapes.options import EscapeOptions

ESCAPES = Command(
    "tracks escapes",
    "find_escapes",
    EscapeOptions,
    "Find each escape, and measure its latency, turn, bend, speed and stages.",
)
