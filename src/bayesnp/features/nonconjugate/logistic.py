"""Quick passes over the features and weights of binary rows, whose log odds add.

The log likelihood is Σ x·t − log(1 + eᵗ). A gap has x = p = 0, and so adds nothing.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from bayesnp.features.ibp.columns import accept, add_row, shuffle
from bayesnp.features.nonconjugate.odds import log_growth, multiply_odds
from bayesnp.features.nonconjugate.state import State
from bayesnp.numerics.arrays import Array, Rng
from bayesnp.numerics.dispatch import in_loop, jitable
from bayesnp.numerics.jit import njit

# A product of so many factors, each within the widest step, cannot overflow.
_RUN, _WIDEST_STEP = 64, 10.0
_N_WEIGHT_STEPS = 2


class Bits(NamedTuple):
    """The entries, with the probabilities of a one and of a zero. Each is (N, D)."""

    X: Array
    P: Array
    Q: Array


def sweep(
    rng: Rng, X: Array, state: State, intercept_scale: float, n_passes: int
) -> State:
    """Return the state after some passes, in which no feature is born or dies."""
    totals = np.where(np.isnan(X), -np.inf, state.totals())
    bits = Bits(
        *map(np.ascontiguousarray, (1.0 * (X == 1), expit(totals), expit(-totals)))
    )
    Z, W = (
        np.ones((len(X), len(state.weights) + 1)),
        np.vstack([state.weights, state.intercept]),
    )
    Z[:, :-1], scales = (
        state.Z,
        np.append(np.full(len(W) - 1, state.scale), intercept_scale),
    )
    _sweep(rng, bits, Z, W, scales, n_passes)
    return state._replace(Z=Z[:, :-1].copy(), weights=W[:-1], intercept=W[-1])


@njit
def _sweep(
    rng: Rng, bits: Bits, Z: Array, W: Array, scales: Array, n_passes: int
) -> None:
    """The last feature, which every row has, is the intercept."""
    order, work = np.zeros(len(W), np.intp), np.empty((4, W.shape[1]))
    for count in range(n_passes):
        _move_rows(rng, bits, Z, W, count % 3 == 0)
        for _ in range(_N_WEIGHT_STEPS):
            shuffle(rng, order, len(W))
            for k in order:
                _move_weights(rng, bits, Z[:, k], W[k], scales[k], work)


@jitable
def _move_rows(rng: Rng, bits: Bits, Z: Array, W: Array, swaps: bool) -> None:
    """Propose to flip each shared entry, and perhaps to swap it with another."""
    (X, P, Q), (N, D), K = bits, bits.X.shape, len(W) - 1
    factors, both, others = np.empty((K, 2, D)), np.empty(D), np.zeros(K)
    order, overlaps = np.zeros(K, np.intp), X @ W.T
    for k in range(K):
        for d in range(D):
            factors[k, 0, d] = math.exp(W[k, d])
            factors[k, 1, d] = 1 / factors[k, 0, d]
    for n in range(N):
        add_row(others, 1.0, Z, n)
    shuffle(rng, order, K)
    for n in range(N):
        z, p, q = Z[n], P[n], Q[n]
        add_row(others, -1.0, Z, n)
        for place in range(K):
            k = int(order[place])
            if not others[k]:
                continue
            own = math.log(others[k] / (N - others[k])) + overlaps[n, k]
            change = factors[k, int(z[k])]
            if accept(rng, (1 - 2 * z[k]) * own - log_growth(p, q, change)):
                z[k] = 1 - z[k]
                multiply_odds(p, q, change)
            j = int(rng.random() * K) if swaps else k
            if z[j] != z[k] and others[j]:
                gap = own - math.log(others[j] / (N - others[j])) - overlaps[n, j]
                for d in range(D):
                    both[d] = factors[k, int(z[k]), d] * factors[j, int(z[j]), d]
                if accept(rng, (1 - 2 * z[k]) * gap - log_growth(p, q, both)):
                    z[k], z[j] = z[j], z[k]
                    multiply_odds(p, q, both)
        add_row(others, 1.0, Z, n)


@in_loop
def _move_weights(
    rng: Rng, bits: Bits, z: Array, w: Array, scale: float, work: Array
) -> None:
    """Make a Metropolis step on each of one feature's weights."""
    (X, P, Q), m = bits, 0.0
    steps, factors, products, gains = work[0], work[1], work[2], work[3]
    for n in range(len(z)):
        m += z[n]
    width = min(4 / math.sqrt(m / 12 + scale**-2), _WIDEST_STEP)
    for d in range(len(w)):
        steps[d] = width * (2 * rng.random() - 1)
        factors[d], products[d] = math.exp(steps[d]), 1.0
        gains[d] = -steps[d] * (w[d] + steps[d] / 2) / scale**2
    left = int(m)
    for n in range(len(z)):
        if z[n]:
            for d in range(len(w)):
                products[d] *= Q[n, d] + P[n, d] * factors[d]
                gains[d] += X[n, d] * steps[d]
            left -= 1
            for d in range(len(w) * (left % _RUN == 0)):
                gains[d], products[d] = gains[d] - math.log(products[d]), 1.0
    for d in range(len(w)):
        if accept(rng, gains[d]):
            w[d] += steps[d]
        else:
            factors[d] = 1.0
    for n in range(len(z)):
        if z[n]:
            multiply_odds(P[n], Q[n], factors)
