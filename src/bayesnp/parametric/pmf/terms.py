"""Drawing one term of the ratings at a time, with its scale.

A term is s u v, where u is a user's and v an item's, both standard normal, or one of
them is 1 for a bias. Given u and v, s could hardly move. So it is drawn with one side
integrated out, which leaves a sum over that side of

    s²b² / 2(1 + s²p) − log(1 + s²p) / 2,

for p = Σ wv² and b = Σ wvr, over residuals r that lack the term and have precisions w.
"""

import math

import numpy as np
from numpy.typing import NDArray

from bayesnp.numerics.arrays import Array, Rng
from bayesnp.numerics.dispatch import glue, lean
from bayesnp.numerics.jit import njit

_N_STEPS = 3


@njit
def draw_terms(
    rng: Rng,
    i: NDArray[np.int32],
    j: NDArray[np.int32],
    precisions: Array,
    errors: Array,
    users: Array,
    items: Array,
    scales: Array,
    rate: float,
) -> None:
    """Redraw every term in place, from each side. The rate is the factors' scales'."""
    for k in range(len(scales)):
        for side in range(2):
            if k != 1 - side:  # That row is all 1.
                codes, partners = (j, i) if side else (i, j)
                own, other = (items[k], users[k]) if side else (users[k], items[k])
                scales[k] = _draw_term(
                    rng, codes, partners, precisions, errors,
                    own, other, scales[k], rate if k > 1 else 0.5,
                )  # fmt: skip


@glue
def _draw_term(
    rng: Rng,
    codes: NDArray[np.int32],
    partners: NDArray[np.int32],
    precisions: Array,
    errors: Array,
    own: Array,
    other: Array,
    scale: float,
    rate: float,
) -> float:
    """Return s, with s² ~ Gamma(1/2, rate), and overwrite ``own`` and ``errors``."""
    p, b = np.zeros(len(own)), np.zeros(len(own))
    for t in range(len(errors)):
        code, v = np.uintp(codes[t]), other[np.uintp(partners[t])]
        p[code] += precisions[t] * v * v
        b[code] += precisions[t] * v * errors[t]
    for i in range(len(own)):
        b[i] += p[i] * scale * own[i]
    variance, log = scale**2, _log_density(p, b, scale**2, rate)
    for _ in range(_N_STEPS):  # Their sizes vary widely, so that none needs tuning.
        size = math.exp(1 - 4 * rng.random())
        trial = variance * math.exp(size * rng.standard_normal())
        proposed = _log_density(p, b, trial, rate)
        if log - proposed < rng.standard_exponential():
            variance, log = trial, proposed
    new, changes = math.sqrt(variance), b
    for i in range(len(own)):
        doubt, old = 1 / (1 + variance * p[i]), scale * own[i]
        own[i] = new * b[i] * doubt + math.sqrt(doubt) * rng.standard_normal()
        changes[i] = new * own[i] - old
    for t in range(len(errors)):
        errors[t] -= changes[np.uintp(codes[t])] * other[np.uintp(partners[t])]
    return new


@njit
def find_errors(
    codes: NDArray[np.int32],
    partners: NDArray[np.int32],
    ratings: Array,
    own: Array,
    other: Array,
) -> Array:
    """Return each rating less its mean under these vectors."""
    errors = np.empty(len(ratings))
    for t in range(len(ratings)):
        i, j = np.uintp(codes[t]), np.uintp(partners[t])
        mean = own[i, 0] + other[j, 0]
        for k in range(1, own.shape[1]):
            mean += own[i, k] * other[j, k]
        errors[t] = ratings[t] - mean
    return errors


@lean
def _log_density(p: Array, b: Array, variance: float, rate: float) -> float:
    """Return that of log s²."""
    squares, log, product = 0.0, 0.0, 1.0
    for i in range(len(p)):
        squares += b[i] ** 2 / (1 + variance * p[i])
        product *= 1 + variance * p[i]
        if product > 1e100:
            log, product = log + math.log(product), 1.0
    log += math.log(product / variance)
    return (variance * squares - log) / 2 - rate * variance
