"""The choices that options and science share. Nothing heavy is imported here."""

from typing import Literal

NoiseOn = Literal["deviation", "heading"]
"""The cue that is perceived independently of the bearing."""
