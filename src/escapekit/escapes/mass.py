"""The centre of mass of a bending body, from its midline and its profile.

With uniform density and elliptical sections of width w and height h at a share s of the length,

    centre = ∫ w(s) h(s) x(s) ds / ∫ w(s) h(s) ds,

where x(s) is the midline. This is the estimate from volume in the examples that go with Roche, Tytell and
Domenici's guidelines for fish escapes (github.com/tytell/CStart). In a tight bend it lies outside the body.
"""

from dataclasses import dataclass

import numpy as np

from escapekit.core.arrays import Floats
from escapekit.tracks.body import lengths
from escapekit.tracks.series import quantile_of_known

_SLICES = (np.arange(400) + 0.5) / 400


@dataclass(frozen=True, eq=False)
class BodyProfile:
    """The width and height of the body, in any unit, at shares of its length from the snout."""

    shares: Floats
    width: Floats
    height: Floats

    def centre_of_mass(self, midline: Floats) -> Floats:
        """The centre in each frame of a midline shaped (frame, point, coordinate), from snout to tail tip."""
        segments = quantile_of_known(lengths(np.diff(midline, axis=1)))
        along = np.append(0, np.cumsum(segments)) / segments.sum()
        mass = np.interp(_SLICES, self.shares, self.width) * np.interp(_SLICES, self.shares, self.height)
        # The midline is straight between keypoints, so each slice's mass is shared by the two beside it.
        weights = np.array([np.interp(_SLICES, along, one) @ mass for one in np.eye(len(along))])
        return np.asarray(np.einsum("fpc,p->fc", midline, weights / mass.sum()))
