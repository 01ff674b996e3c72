"""Special functions, compiled."""

import math

import numpy as np

from bayesnp.numerics.arrays import Array
from bayesnp.numerics.jit import njit

# e⁻⁶⁰ ≈ 1e-26 is far below rounding. Stopping there keeps products of correlations
# from underflowing, which slows BLAS many times over.
_LEAST_EXPONENT = -60.0

_TAYLOR = tuple(1 / math.factorial(power) for power in range(13, -1, -1))
_LN2 = math.log(2)


@njit(fastmath={"contract"}, forceinline=True)
def quick_exp(x: float) -> float:
    """Return exp(x) for x between −700 and 700, in a form that loops can vectorise.

    The C library's exp takes one number at a time. Here exp(x) = 2ᵏ exp(x − k log 2),
    with a Taylor series for the small remainder. Up to 60 in size, the relative error
    is below 1e-14.
    """
    k = np.floor(x * (1 / _LN2) + 0.5)
    remainder, series = x - k * _LN2, 0.0
    for coefficient in _TAYLOR:
        series = series * remainder + coefficient
    # A float with only its exponent's bits set is 2ᵏ.
    return series * np.int64((np.int32(k) + 1023) << 52).view(np.float64)


@njit(fastmath={"contract"}, forceinline=True)
def decayed(x: float) -> float:
    """Return exp(−x), for an x of at least 0."""
    return quick_exp(max(-x, _LEAST_EXPONENT))


@njit(fastmath={"contract"})
def decay(distances: Array, rate: float) -> Array:
    """Overwrite a matrix with exp(−rate · distances), for a product of at least 0."""
    for i in range(len(distances)):
        row = distances[i]
        for j in range(len(row)):
            row[j] = decayed(rate * row[j])
    return distances


def log_sum_exp(logs: Array) -> Array:
    """Return log Σ exp along rows with a finite maximum. SciPy's is slow to call."""
    top = logs.max(axis=1)
    return top + np.log(np.exp(logs - top[:, None]).sum(axis=1))
