"""How noisy each user and each item is.

A rating's precision is a common one, times a *weight* of its user's and one of its
item's. A side's weights are gamma, with mean 1 and variance 2 / dof, and its *tail*,
1 / dof, is uniform up to 1/3. Without them, factors that predict nothing would be kept
just to make some users' ratings more variable than others'.

The common variance σ² has density exp(−σ² − floor / σ²), which is nearly exponential.
Sparse ratings can hardly tell noise from factors, so a prior that leant towards a small
noise, as the conjugate one does, would decide for the factors.
"""

import math

import numpy as np
from scipy.special import gammaln

from bayesnp.numerics.arrays import Array, Indices, Rng

MOST_TAIL = 1 / 3


def draw_weights(
    rng: Rng, counts: Indices, squares: Array, tail: float
) -> tuple[Array, float]:
    """Move a side's tail with its weights integrated out, and then draw those.

    Each member has so many errors, with this sum of squares when its weight is 1.
    """
    sizes = np.flatnonzero(frequencies := np.bincount(counts))

    def log_density(tail: float) -> float:
        half = 0.5 / tail
        constants = gammaln(half + sizes / 2) - gammaln(half) - sizes / 2 * np.log(half)
        logs = np.log1p(tail * squares)
        return frequencies[sizes] @ constants - (half + counts / 2) @ logs

    log = log_density(tail)
    for size in 0.1, 0.01:
        trial = tail + size * rng.standard_normal()
        proposed = log_density(trial) if 0 < trial < MOST_TAIL else -math.inf
        if log - proposed < rng.standard_exponential():
            tail, log = trial, proposed
    return 2 * rng.standard_gamma((1 / tail + counts) / 2) / (1 / tail + squares), tail


def draw_transfer(
    rng: Rng, weights: Array, tail: float, precision: float, floor: float
) -> float:
    """Return a factor for the weights, by which the common precision is divided.

    The ratings cannot tell. It is proposed under the weights' prior, and accepted under
    the precision's.
    """
    factor = 2 * tail * rng.gamma(len(weights) / 2 / tail) / weights.sum()
    loss = _log_prior(precision, floor) - _log_prior(precision / factor, floor)
    return factor if loss < rng.standard_exponential() else 1.0


def draw_precision(
    rng: Rng, n: int, total: float, precision: float, floor: float
) -> float:
    """Move it, given n errors' weighted squares. The proposal has the floor in it."""
    proposed = rng.gamma(n / 2) / (floor + total / 2)
    loss = _log_prior(precision, 0.0) - _log_prior(proposed, 0.0)
    return proposed if loss < rng.standard_exponential() else precision


def _log_prior(precision: float, floor: float) -> float:
    """Return the log density of its logarithm."""
    return -math.log(precision) - 1 / precision - floor * precision
