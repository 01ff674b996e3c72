"""The stick-breaking slice sampler (Teh, Görür and Ghahramani 2007), semi-ordered.

Each feature has a probability μₖ, and μ* is the least among those in use, or 1. Given a
level s ~ Uniform(0, μ*), only the finitely many features with μₖ > s can be taken. The
likelihood is as in :mod:`bayesnp.features.ibp.gibbs`.
"""

from typing import Any

import numpy as np

from bayesnp.features.ibp.columns import Binary, prune, with_room
from bayesnp.features.ibp.gibbs import (
    draw_weights,
    log_likelihood,
    redraw_entry,
    sum_weights,
)
from bayesnp.numerics.arrays import Array, Indices, Rng
from bayesnp.numerics.jit import njit


def sweep(
    rng: Rng, likelihood: Any, Z: Binary, weights: Array, mass: float, max_features: int
) -> tuple[Binary, Array]:
    """Redraw each row of Z, (N, K), and return it with its weights, (K, D)."""
    m = Z.sum(axis=0)
    used = rng.beta(m, len(Z) - m + 1)
    level = (1 - rng.random()) * used.min(initial=1)
    unused = unused_sticks(rng, mass, len(Z), level)
    sticks = np.append(used, unused)
    slots, counts = with_room(Z, len(sticks))
    padded = np.vstack([weights, np.empty((len(unused), weights.shape[1]))])
    order = np.argsort(-sticks)
    _sweep(rng, likelihood, slots, counts, padded, sticks, order, max_features)
    return prune(slots, counts), padded[counts > 0]


def unused_sticks(rng: Rng, mass: float, n_rows: int, level: float) -> Array:
    """Draw the probabilities, above the level, of the features that no row has.

    Breaking a stick by Beta(α, 1) fractions leaves lengths whose logs are a Poisson
    process of rate α. Each is unused with probability (1 − μ)ᴺ. Thinning so takes the
    place of the paper's adaptive rejection sampling.
    """
    sticks = level ** rng.random(rng.poisson(-mass * np.log(level)))
    return sticks[rng.random(len(sticks)) < (1 - sticks) ** n_rows]


@njit
def _sweep(
    rng: Rng,
    likelihood: Any,
    slots: Binary,
    others: Indices,
    weights: Array,
    sticks: Array,
    order: Indices,
    max_features: int,
) -> None:
    for k in range(len(sticks)):
        if not others[k]:
            draw_weights(likelihood, rng, weights[k])
    total = np.empty(weights.shape[1])
    for n in range(len(slots)):
        z = slots[n]
        sum_weights(total, z, weights, len(sticks))
        current = log_likelihood(likelihood, n, total)
        for k in order:
            others[k] -= z[k]
            odds, n_used = sticks[k] / (1 - sticks[k]), 0
            if not others[k]:
                # The level has the density 1 / μ*, and this entry may change μ*.
                least = 1.0
                for j in range(len(sticks)):
                    if others[j]:
                        least, n_used = min(least, sticks[j]), n_used + 1
                odds *= least / min(least, sticks[k])
            if n_used < max_features:
                current = redraw_entry(
                    rng, likelihood, n, z, k, odds, weights, total, current
                )
            others[k] += z[k]
