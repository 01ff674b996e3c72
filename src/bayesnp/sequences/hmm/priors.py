"""The default prior of Gaussian states."""

import math

import numpy as np

from bayesnp.base.robust import robust_units, wild_values
from bayesnp.conjugate import NormalInverseWishart
from bayesnp.numerics.arrays import Array

# The median of a chi-squared variable with one degree of freedom.
_MEDIAN_SQUARE = 0.4549


def step_prior(X: Array) -> NormalInverseWishart:
    """Spread the states' means as the data are, with noise like that between steps.

    Most neighbouring steps share a state, so the median of their squared differences
    is blind to both changes and outliers. It is capped at a fifth of the variance. A
    wild value has no say, unless it lasts: the means must then reach it.
    """
    (centre, stds), wild = robust_units(X), wild_values(X)
    shares, farthest = np.full(X.shape[1], 1 / 5), 1.0
    for d, column in enumerate(X.T):
        jumps = np.diff(column[~wild[:, d] & ~np.isnan(column)] / stds[d]) ** 2 / 2
        if jumps.any():
            share = np.median(jumps) / _MEDIAN_SQUARE or jumps.mean()
            shares[d] = np.clip(share, 1e-6, 1 / 5)
        lasting = column[1:][wild[1:, d] & wild[:-1, d]]
        distances = np.abs(lasting - centre[d]).clip(0, 1e50 * stds[d]) / stds[d]
        farthest = max(farthest, distances @ distances / len(X))
    typical, scale = math.exp(np.log(shares).mean()), np.diag(shares * stds**2)
    strength = typical / (1 - typical) / farthest
    return NormalInverseWishart(centre, strength, len(scale) + 2, scale)
