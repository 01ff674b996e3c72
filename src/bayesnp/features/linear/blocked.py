"""Cheap passes over the common features, which take turns with their weights.

Given the weights and a feature's stick, the rows are independent, and see the data only
through two matrix products. So a pass costs a fraction of a collapsed one. Such turns
creep where weights and rows hold each other in place, so the weights are overrelaxed
(Adler 1981): they are drawn on the far side of their mean.
"""

import math

import numpy as np

from bayesnp.features.ibp.columns import Binary, add_row, shuffle
from bayesnp.features.linear.weights import ridges
from bayesnp.numerics.arrays import Array, Indices, Rng
from bayesnp.numerics.dispatch import in_loop, jitable
from bayesnp.numerics.jit import njit
from bayesnp.numerics.triangular import factorise, invert

_CORRELATION = -0.95


@jitable
def sweep(
    rng: Rng,
    X: Array,
    Z: Binary,
    weights: Array,
    variances: tuple[float, float],
    precisions: Array,
    n_passes: int,
) -> None:
    """Overwrite Z and the weights, given an X with no gaps. No feature dies."""
    (N, K), ridge = Z.shape, ridges(Z.shape[1], variances[0], variances[1])
    F, pulls, order = np.empty((K + 1, N)), np.empty(N), np.zeros(K, np.intp)
    for n in range(N):
        for k in range(K + 1):
            F[k, n] = k == 0 or Z[n, k - 1]
    for _ in range(n_passes):
        products = weights @ weights.T, weights @ X.T
        _flip(rng, F, *products, precisions, variances[0], pulls, order)
        overrelax(rng, weights, F, X, precisions, ridge, variances[0])
    for n in range(N):
        for k in range(K):
            Z[n, k] = F[k + 1, n] > 0


@in_loop
def draw_odds(rng: Rng, n_owners: float, n_rows: int) -> float:
    """Draw the odds of a feature's stick, which is Beta(m, N − m + 1) given m rows."""
    return rng.standard_gamma(n_owners) / rng.standard_gamma(n_rows - n_owners + 1)


@njit(fastmath={"contract"}, _nrt=False)
def _flip(
    rng: Rng,
    F: Array,
    gram: Array,
    overlaps: Array,
    precisions: Array,
    variance: float,
    new: Array,
    order: Indices,
) -> None:
    """Propose to flip each entry of F = [1 | Z]ᵀ, given AAᵀ and AXᵀ."""
    N = F.shape[1]
    shuffle(rng, order, len(order))
    for place in order:
        k, m, pulls = place + 1, 0, overlaps[place + 1]
        for n in range(N):
            m += F[k, n] > 0
        for j in range(len(F)):
            add_row(pulls, -gram[k, j], F, j)
        log_odds, half = math.log(draw_odds(rng, 1.0 * m, N)), gram[k, k] / 2
        for n in range(N):
            new[n] = rng.standard_exponential()
        m = 0
        for n in range(N):
            sign, sharpness = 1 - 2 * F[k, n], precisions[n] / variance
            loss = sharpness * (half - sign * pulls[n]) - sign * log_odds
            new[n] = F[k, n] + sign * (new[n] > loss)
            m += new[n] > 0
        for n in range(N * (m > 0)):
            F[k, n] = new[n]


@njit(fastmath={"contract"})
def overrelax(
    rng: Rng,
    weights: Array,
    F: Array,
    X: Array,
    precisions: Array,
    ridge: Array,
    variance: float,
) -> None:
    """Move the weights in X = Fᵀ · weights + noise, keeping their posterior."""
    weighted = np.empty(F.shape)
    for k in range(len(F)):
        for n in range(len(X)):
            weighted[k, n] = F[k, n] * precisions[n]
    root = weighted @ F.T
    for k in range(len(F)):
        root[k, k] += ridge[k]
    factorise(root)
    invert(root)
    white = root @ (weighted @ X)
    std = math.sqrt(variance * (1 + _CORRELATION) / (1 - _CORRELATION))
    for k in range(len(F)):
        for d in range(X.shape[1]):
            white[k, d] += std * rng.standard_normal()
    drawn = root.T @ white
    for k in range(len(F)):
        for d in range(X.shape[1]):
            weights[k, d] += (1 - _CORRELATION) * (drawn[k, d] - weights[k, d])
