"""The sign-flip test of a sum over clusters, with the same p-value on every run.

Each of G independent clusters has a vector of totals t, whose mean is zero under the null hypothesis. The
statistic is Q = |Σ t|². Its null distribution is that of |Σ s·t|², where each sign s is +1 or −1 with equal
chance (Hemerik, Goeman and Finos 2020, J. R. Stat. Soc. B 82, 841–864). That holds however much the clusters
differ in size and spread.

`resampling.flipped_sums` draws such signs at random. Here they are listed in full, taken from a fixed sample
or summed up by formula, so the p-value needs no seed and does not depend on the order of the clusters.
"""

from functools import lru_cache

import numpy as np
from scipy.special import gammaincc

from escapekit.core.arrays import Floats

_ARRANGEMENTS = 2**14
_MOST_DRAWN = 100
"""Beyond this many clusters a formula is used. With few, it gives p-values that are too small."""


def least_p(clusters: int) -> float:
    """The smallest p-value that so many clusters can give: 2 of the 2^G arrangements have equal signs."""
    return 0.5 ** (clusters - 1)


def sign_flip_p(totals: Floats, inflation: float = 1.0) -> float:
    """The chance of a sum as long as the observed one, if each cluster's sign were arbitrary.

    Args:
        totals: Each cluster's totals, as (cluster, component).
        inflation: Multiplies the variance of the null distribution. Residuals about a fitted mean are
            too small, and G / (G − 1) makes up for that.
    """
    count = len(totals)
    threshold = float((totals.sum(axis=0) ** 2).sum()) / inflation
    if count > _MOST_DRAWN:
        return max(_upper_tail(totals, threshold), least_p(count))
    # Sorted, so that the fixed signs meet the same clusters in whatever order they were given.
    totals = totals[np.lexsort(totals.round(9).T)]
    flipped = ((_signs(count) @ totals) ** 2).sum(axis=1)
    return max(float(np.mean(flipped >= threshold * (1 - 1e-9))), least_p(count))


@lru_cache(maxsize=4)
def _signs(clusters: int) -> Floats:
    """Every arrangement of the signs, or a fixed sample of them. The first is the observed one."""
    if 2 ** (clusters - 1) <= _ARRANGEMENTS:
        # The bits of a number are the signs. Flipping all changes nothing, so the last sign stays positive.
        return np.asarray(1.0 - 2 * (np.arange(2 ** (clusters - 1))[:, None] >> np.arange(clusters) & 1))
    signs = np.random.default_rng(0).choice([-1.0, 1.0], (_ARRANGEMENTS, clusters))
    signs[0] = 1.0
    return signs


def _upper_tail(totals: Floats, threshold: float) -> float:
    """P(Q ≥ threshold), from the shifted gamma distribution that has Q's mean, variance and skewness.

    With A = totals·totalsᵀ and B its part off the diagonal, the cumulants of Q are tr A, 2 tr B² and 8 tr B³.
    They are found from the small matrix totalsᵀ·totals, so A itself is never formed.
    """
    squares = (totals**2).sum(axis=1)
    gram = totals.T @ totals
    mean = squares.sum()
    variance = 2 * ((gram**2).sum() - squares @ squares)
    if variance <= 1e-12 * mean**2:
        # One cluster holds everything, so no flip changes Q.
        return 1.0
    weighted = totals.T @ (totals * squares[:, None])
    third = 8 * (np.trace(gram @ gram @ gram) - 3 * (gram * weighted).sum() + 2 * squares**2 @ squares)
    # A skewness near 0 gives the normal distribution.
    shape = 4 / max(third / variance**1.5, 1e-3) ** 2
    return float(gammaincc(shape, max(shape + (threshold - mean) * np.sqrt(shape / variance), 0.0)))
