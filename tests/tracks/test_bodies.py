"""The turn of a bending fish must not depend on how its keypoints are listed or named."""

import numpy as np
import pytest

import escapekit as ek
from escapekit.escapes import simulation

RANDOM = np.random.default_rng(0)
FISH = simulation.film(1, -2, np.radians(86), 32, RANDOM)[:, 0] * [1, -1]
POINTS = dict(zip(simulation.KEYPOINTS, FISH.swapaxes(0, 1), strict=True))
ASIDE = 0.4 * (POINTS["snout"] - POINTS["eyes"])[:, ::-1] * [1, -1]
TRUNK = {name: POINTS[name] for name in simulation.KEYPOINTS[2:]}
EYES = POINTS["eyes"] + ASIDE, POINTS["eyes"] - ASIDE


@pytest.mark.parametrize(
    ("points", "midline"),
    [
        (dict(sorted(POINTS.items())), simulation.KEYPOINTS),
        (POINTS | {"corner": np.full((100, 2), 50), "fin": TRUNK["tail1"] + 2 * ASIDE}, simulation.KEYPOINTS),
        ({"head": FISH[:, 0], "tail": FISH[:, -1], "body": FISH[:, 2]}, ("head", "body", "tail")),
        (dict(zip(["left_eye", "right_eye"], EYES, strict=True)) | TRUNK, ("mid-eyes", *TRUNK)),
        (TRUNK | dict(zip(["eye1", "eye2"], EYES, strict=True)), ("mid-eyes", *TRUNK)),
        ({"tip": FISH[:, 0], "eye_l": EYES[0], "eye_r": EYES[1]} | TRUNK, ("tip", *TRUNK)),
    ],
)
def test_the_midline_is_found(points, midline):
    poses = np.stack(list(points.values()), axis=1)[:, None]
    poses = simulation.as_tracked(poses, 0.3, 0.02, np.random.default_rng(1))
    tracks = ek.Tracks(positions=poses, individuals=("",), keypoints=tuple(points), fps=1000, scaled=False)
    cleaned = ek.clean_tracks(tracks)
    assert tuple(cleaned.tracks.keypoints[point] for point in cleaned.body.midline) == midline
    assert ek.find_escapes(tracks).trials["turn_deg"].tolist() == pytest.approx([86], abs=4)
