"""Figures of tracks and of the escapes in them."""

MEASURES = {
    "latency_s": ("Latency (ms)", 1e3),
    "distance_m": ("Threat's distance (mm)", 1e3),
    "distance_px": ("Threat's distance (px)", 1),
    "travelled_m": ("Distance fled (mm)", 1e3),
    "travelled_px": ("Distance fled (px)", 1),
}
"""The columns that are summarised by group: how each is headed, and what it is multiplied by."""
