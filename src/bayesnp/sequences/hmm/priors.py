"""The default prior of Gaussian states."""

import math

import numpy as np

from bayesnp.base.scaling import column_means, column_scales
from bayesnp.conjugate import NormalInverseWishart
from bayesnp.numerics.arrays import Array

# The median of a chi-squared variable with one degree of freedom.
_MEDIAN_SQUARE = 0.4549


def step_prior(X: Array) -> NormalInverseWishart:
    """Spread the states' means as the data are, with noise like that between steps.

    Most neighbouring steps share a state, so the median of their squared differences
    is blind to both changes and outliers. It is capped at a fifth of the variance.
    """
    stds, shares = column_scales(X, "X"), np.full(X.shape[1], 1 / 5)
    for d, jumps in enumerate((np.diff(X, axis=0) / stds).T ** 2 / 2):
        if jumps.any():
            share = np.median(jumps) / _MEDIAN_SQUARE or jumps.mean()
            shares[d] = np.clip(share, 1e-6, 1 / 5)
    typical, scale = math.exp(np.log(shares).mean()), np.diag(shares * stds**2)
    strength = typical / (1 - typical)
    return NormalInverseWishart(column_means(X), strength, len(scale) + 2, scale)
