"""Redraw the weights one at a time, given Z, under any likelihood."""

from typing import Any

import numpy as np

from bayesnp.features.nonconjugate.distributions import (
    BERNOULLI,
    Distribution,
    log_density,
)
from bayesnp.features.nonconjugate.entries import log_term
from bayesnp.numerics.arrays import Array, Indices, Rng
from bayesnp.numerics.dispatch import in_loop
from bayesnp.numerics.jit import njit

_MAX_SHRINKS = 100


def sweep(
    rng: Rng,
    terms: Any,
    Z: Array,
    weights: Array,
    totals: Array,
    distribution: Distribution,
    widest: float,
) -> None:
    """Overwrite ``weights``, and keep ``totals`` in step.

    A binary weight is flipped. A real one is slice sampled, within a bracket of about
    ``widest`` / √m if m rows have the feature. Any reach is valid.
    """
    features, owners = np.nonzero(Z.T)
    starts = np.searchsorted(features, np.arange(len(weights) + 1))
    order = rng.permutation(len(weights))
    _sweep(
        rng,
        terms,
        Z,
        weights,
        totals,
        owners.copy(),
        starts,
        order,
        distribution,
        widest,
    )


@in_loop
def _log_target(
    terms: Any,
    Z: Array,
    W: Array,
    totals: Array,
    owners: Indices,
    k: int,
    d: int,
    change: float,
) -> float:
    """Sum the terms of a feature's rows, where W has a change that the totals lack."""
    result = 0.0
    for place in range(len(owners)):
        n = owners[place]
        result += log_term(terms, n, d, totals[n, d] + change * Z[n, k], Z, W)
    return result


@njit
def _sweep(
    rng: Rng,
    terms: Any,
    Z: Array,
    W: Array,
    totals: Array,
    all_owners: Indices,
    starts: Indices,
    order: Indices,
    distribution: Distribution,
    widest: float,
) -> None:
    is_binary = distribution.kind == BERNOULLI
    for k in order:
        owners = all_owners[starts[k] : starts[k + 1]]
        width = widest / np.sqrt(len(owners))
        for d in range(W.shape[1]):
            old, low = W[k, d], -width * rng.random()
            high = low + width
            level = _log_target(terms, Z, W, totals, owners, k, d, 0.0)
            level += log_density(distribution, old) - rng.standard_exponential()
            for _ in range(1 if is_binary else _MAX_SHRINKS):
                change = 1 - 2 * old if is_binary else low + (high - low) * rng.random()
                W[k, d] = old + change
                needed = level - log_density(distribution, W[k, d])
                if _log_target(terms, Z, W, totals, owners, k, d, change) > needed:
                    for n in owners:
                        totals[n, d] += change * Z[n, k]
                    break
                W[k, d] = old
                low, high = (change, high) if change < 0 else (low, change)
