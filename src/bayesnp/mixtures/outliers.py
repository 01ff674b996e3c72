"""The prior of the share of rows that are outliers, which is Beta(1, 99)."""

import math

import numpy as np
from scipy.special import digamma

from bayesnp.numerics.arrays import Array, Rng
from bayesnp.numerics.dispatch import in_loop

_OUTLIERS, _OTHERS = 1.0, 99.0


def mean_share(n_outliers: float, n_rows: float) -> float:
    """Return the probability that a new row is an outlier."""
    return (_OUTLIERS + n_outliers) / (_OUTLIERS + _OTHERS + n_rows)


def draw_share(rng: Rng, mean: float, n_rows: float) -> float:
    """Draw that probability, from the posterior that has this mean."""
    return rng.beta(*(_OUTLIERS + _OTHERS + n_rows) * np.array([mean, 1 - mean]))


def expected_logs(n_outliers: float, n_others: float) -> Array:
    """Return the means of the log of that probability, and of its complement."""
    counts = np.array([_OUTLIERS + n_outliers, _OTHERS + n_others])
    return digamma(counts) - digamma(counts.sum())


@in_loop
def log_odds(n_outliers: float, n_others: float) -> float:
    """Return the log odds that a new row is an outlier."""
    return math.log((_OUTLIERS + n_outliers) / (_OTHERS + n_others))


@in_loop
def log_evidence(n_outliers: float, n_others: float) -> float:
    """Return the log probability that just these rows are outliers."""
    a, b = _OUTLIERS + n_outliers, _OTHERS + n_others
    before = (
        math.lgamma(_OUTLIERS) + math.lgamma(_OTHERS) - math.lgamma(_OUTLIERS + _OTHERS)
    )
    return math.lgamma(a) + math.lgamma(b) - math.lgamma(a + b) - before
