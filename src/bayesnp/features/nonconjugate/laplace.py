"""Quick passes over sparse Laplace sources, and their weights, under Gaussian noise.

An entry is drawn as if its slab were Gaussian, and a Metropolis test corrects for that.
"""

import math
from typing import Any

import numpy as np

from bayesnp.features.ibp.columns import accept, add_row, shuffle
from bayesnp.features.linear.blocked import overrelax
from bayesnp.features.nonconjugate.state import State
from bayesnp.features.sparse_fa.regression import count_users, draw_loading
from bayesnp.numerics.arrays import Array, Rng
from bayesnp.numerics.dispatch import in_loop
from bayesnp.numerics.jit import njit

#: The Gaussian's variance: twice the Laplace's, so that it reaches into the tails.
SLAB = 4.0


@in_loop
def log_excess(z: Any) -> Any:
    """Return the log of the true prior over the Gaussian slab's, which is 0 at 0."""
    return (z != 0) * (z * z / (2 * SLAB) - abs(z) + math.log(math.pi * SLAB / 2) / 2)


def sweep(
    rng: Rng, X: Array, state: State, intercept_scale: float, n_passes: int
) -> State:
    """Return the state after some passes, in which no source is born or dies."""
    variance, full, gaps = 1 / state.parameters[0], np.array(X, order="C"), np.isnan(X)
    full[gaps] = rng.normal(state.totals()[gaps], math.sqrt(variance))
    W = np.vstack([state.intercept, state.weights])
    F, ridge = np.ones((len(W), len(X))), np.full(len(W), variance / state.scale**2)
    F[1:], ridge[0] = state.Z.T, variance / intercept_scale**2
    _sweep(rng, full, F, W, np.ones(len(X)), ridge, variance, n_passes)
    return state._replace(Z=F[1:].T.copy(), weights=W[1:], intercept=W[0])


@njit
def _sweep(
    rng: Rng,
    X: Array,
    F: Array,
    W: Array,
    ones: Array,
    ridge: Array,
    variance: float,
    n_passes: int,
) -> None:
    N, order = len(X), np.zeros(len(F) - 1, np.intp)
    for _ in range(n_passes):
        gram, overlaps = W @ W.T, W @ X.T
        shuffle(rng, order, len(order))
        for place in order:
            k, pulls, others = (
                place + 1,
                overlaps[place + 1],
                count_users(F, int(place) + 1),
            )
            for j in range(len(F)):
                add_row(pulls, -gram[k, j] * (j != k), F, j)
            for n in range(N):
                others -= F[k, n] != 0
                odds = others / (N - others) if others else 1e300
                power, pull = gram[k, k] / variance, pulls[n] / variance
                new = draw_loading(rng, power, pull, SLAB, odds)
                if new != F[k, n] and accept(
                    rng, log_excess(new) - log_excess(F[k, n])
                ):
                    F[k, n] = new
                others += F[k, n] != 0
        overrelax(rng, W, F, X, ones, ridge, variance)
