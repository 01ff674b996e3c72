"""Redrawing a cause's links with its activations summed out, and then those.

Given the other causes, a link multiplies the odds that this one was active in a trial
by a ratio r that depends only on that entry. So the evidence for a set of links is
Π (1 + odds) over the trials. With the activations held, a link could hardly ever move.
"""

import math

import numpy as np

from bayesnp.features.ibp.columns import accept, shuffle
from bayesnp.features.nonconjugate.odds import log_growth
from bayesnp.features.nonconjugate.state import State
from bayesnp.numerics.arrays import Array, Indices, Rng
from bayesnp.numerics.dispatch import in_loop
from bayesnp.numerics.jit import njit


def sweep(rng: Rng, X: Array, state: State, n_passes: int) -> State:
    """Return the state after some passes over the causes, in which none dies."""
    (leak, strength), size = state.parameters, len(state.weights) + 1
    log_off = math.log1p(-leak) + np.arange(size + 1) * math.log1p(-strength)
    # An entry's code picks its log r: by its kind, and by its other active causes.
    logs = np.r_[np.diff(log_off), np.diff(np.log(-np.expm1(log_off))), np.zeros(size)]
    codes = (size * np.where(np.isnan(X), 2, X) + state.totals()).astype(np.intp, "C")
    Z, W, prior = state.Z.copy(), state.weights.copy(), state.scale / (1 - state.scale)
    _sweep(rng, Z, W, codes, logs, np.exp([logs, -logs]), math.log(prior), n_passes)
    return state._replace(Z=Z, weights=W)


@njit
def _sweep(
    rng: Rng,
    Z: Array,
    W: Array,
    codes: Indices,
    logs: Array,
    ratios: Array,
    prior: float,
    n_passes: int,
) -> None:
    (N, K), D = Z.shape, W.shape[1]
    order, factors = np.zeros(K, np.intp), np.empty(D)
    log_odds, p, q = np.empty(D), np.empty(D), np.empty(D)
    for _ in range(n_passes):
        shuffle(rng, order, K)
        for k in order:
            m = 0.0
            for d in range(D):
                log_odds[d] = prior
            for n in range(N):
                m += Z[n, k]
                for d in range(D * int(Z[n, k])):
                    codes[n, d] -= int(W[k, d])
                    log_odds[d] += logs[codes[n, d]]
            _split(log_odds, p, q)
            for n in range(N):
                others, sign = m - Z[n, k], 1 - 2 * Z[n, k]
                if not others:
                    continue
                table = ratios[int(Z[n, k])]
                for d in range(D):
                    factors[d] = table[np.uintp(codes[n, d])]
                gain = sign * math.log(others / (N - others))
                if accept(rng, gain + log_growth(p, q, factors)):
                    Z[n, k], m = 1 - Z[n, k], m + sign
                    for d in range(D):
                        log_odds[d] += sign * logs[codes[n, d]]
                    _split(log_odds, p, q)
            for d in range(D):
                W[k, d] = rng.random() < p[d]
            for n in range(N):
                for d in range(D * int(Z[n, k])):
                    codes[n, d] += int(W[k, d])


@in_loop
def _split(log_odds: Array, p: Array, q: Array) -> None:
    for d in range(len(p)):
        odds = math.exp(min(log_odds[d], 600.0))
        q[d] = 1 / (1 + odds)
        p[d] = odds * q[d]
