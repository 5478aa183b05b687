"""Short simulated videos, and whether their planted midlines were recovered."""

import numpy as np
from simulated_videos import InMemory, Stage, film, swimming

from escapekit.video.tracking import SURE, track

FRAMES = 50


def fleeing(start=130 + 120j, heading=0.4, length=70, **how):
    return swimming(start, heading, length, **{"frames": FRAMES, "onset": 15} | how)


def gliding(start, end, length, heading=None):
    heading = np.angle(end - start) if heading is None else heading
    return fleeing(0, heading, length, onset=None) + np.linspace(start, end, FRAMES)[:, None]


def tracked(planted, stage=None, **options):
    return track(InMemory(film(planted, stage or Stage(), FRAMES)), **options)


def assert_follows(result, index, midlines, least_share=0.95):
    """Points that count lie on the true midline, the snout at its front, and most points count."""
    length = np.abs(np.diff(midlines[0])).sum()
    points = result.points[:, index]
    sure = result.confidence[:, index] >= SURE
    errors = np.abs(points[:, :, None] - midlines[:, None]).min(axis=2)
    errors[:, 0] = np.abs(points[:, 0] - midlines[:, 0])
    assert sure[:, :8].mean() >= least_share
    assert np.quantile(errors[sure], 0.99) < 0.08 * length
    assert errors[:, :4][sure[:, :4]].max() < 0.1 * length
