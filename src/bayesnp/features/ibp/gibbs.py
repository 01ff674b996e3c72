"""Gibbs sampling of a binary matrix, given each feature's weights and any likelihood.

The likelihood is a named tuple of arrays and numbers with the two methods below, which
are compiled and may allocate nothing. A row's data must depend on its features only
through the sum of their weights.
"""

from typing import Any

import numpy as np

from bayesnp.features.ibp.columns import (
    Binary,
    accept,
    add_row,
    count_singletons,
    flips,
    prune,
    replace_singletons,
    shuffle,
    with_room,
)
from bayesnp.numerics.arrays import Array, Indices, Rng
from bayesnp.numerics.dispatch import by_method
from bayesnp.numerics.jit import njit


@by_method
def log_likelihood(likelihood: Any, row: int, total: Array) -> float:
    """Return a row's log likelihood, up to a constant, given its sum of weights."""
    return likelihood.log_likelihood(row, total)


@by_method
def draw_weights(likelihood: Any, rng: Rng, out: Array) -> None:
    """Fill a vector with one feature's weights, from their prior."""
    likelihood.draw_weights(rng, out)


def sweep(
    rng: Rng, likelihood: Any, Z: Binary, weights: Array, mass: float, max_features: int
) -> tuple[Binary, Array]:
    """Redraw each row of Z, (N, K), and return it with its weights, (K, D).

    A row's shared features are drawn in turn. Then a Metropolis move replaces its
    singletons, and their weights, with a draw from the prior.
    """
    slots, counts = with_room(Z, max_features)
    spare = np.zeros((max_features - len(weights), weights.shape[1]))
    padded = np.vstack([weights, spare])
    _sweep(rng, likelihood, slots, counts, padded, len(weights), mass)
    return prune(slots, counts), padded[counts > 0]


@njit(inline="always")
def sum_weights(total: Array, z: Binary, weights: Array, width: int) -> None:
    """Set ``total`` to the sum of the weights of a row's features."""
    total[:] = 0.0
    for k in range(width):
        if z[k]:
            add_row(total, 1.0, weights, k)


@njit(inline="always")
def redraw_entry(
    rng: Rng,
    likelihood: Any,
    row: int,
    z: Binary,
    k: int,
    odds: float,
    weights: Array,
    total: Array,
    current: float,
) -> float:
    """Draw z[k], keep ``total`` in step, and return the row's new log likelihood."""
    sign = -1.0 if z[k] else 1.0
    add_row(total, sign, weights, k)
    changed = log_likelihood(likelihood, row, total)
    if flips(rng, z[k], odds, changed - current):
        z[k] = not z[k]
        return changed
    add_row(total, -sign, weights, k)
    return current


@njit
def _sweep(
    rng: Rng,
    likelihood: Any,
    slots: Binary,
    others: Indices,
    weights: Array,
    width: int,
    mass: float,
) -> None:
    N, order = len(slots), np.zeros(len(others), np.intp)
    total, newborn = np.empty(weights.shape[1]), np.empty(weights.shape)
    shuffle(rng, order, width)
    for n in range(N):
        z = slots[n]
        sum_weights(total, z, weights, width)
        current = log_likelihood(likelihood, n, total)
        for k in order[:width]:
            others[k] -= z[k]
            if others[k]:
                odds = others[k] / (N - others[k])
                current = redraw_entry(
                    rng, likelihood, n, z, k, odds, weights, total, current
                )

        n_singletons, room = count_singletons(z, others, width)
        n_new = rng.poisson(mass / N)
        if n_singletons + n_new and n_new <= room:
            for k in range(width):
                if z[k] and not others[k]:
                    add_row(total, -1.0, weights, k)
            for j in range(n_new):
                draw_weights(likelihood, rng, newborn[j])
                add_row(total, 1.0, newborn, j)
            if accept(rng, log_likelihood(likelihood, n, total) - current):
                width = replace_singletons(z, others, width, n_new)
                shuffle(rng, order, width)
                for k in range(width):
                    if z[k] and not others[k]:
                        n_new -= 1
                        weights[k] = 0.0
                        add_row(weights[k], 1.0, newborn, n_new)
        for k in range(width):
            others[k] += z[k]
