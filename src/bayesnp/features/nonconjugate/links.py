"""Redrawing a cause's links with its activations summed out, and then those.

Given the other causes, a link multiplies the odds that this one was active in a trial
by a ratio r that depends only on that entry. So the evidence for a set of links is
Π (1 + odds) over the trials. With the activations held, a link could hardly ever move.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import logit

from bayesnp.features.ibp.columns import Binary, accept, shuffle
from bayesnp.features.nonconjugate.odds import log_growth
from bayesnp.features.nonconjugate.state import State
from bayesnp.numerics.arrays import Array, Indices, Rng
from bayesnp.numerics.dispatch import in_loop, lean
from bayesnp.numerics.jit import njit

_FREE, _SHARED = -1, -2


class Trials(NamedTuple):
    """Each entry's code, which picks its r, and room for one cause's odds."""

    codes: Indices  # (N, D)
    logs: Array  # log r
    ratios: Array  # r and 1 / r
    prior: float  # the log odds that a cause is active
    work: Array  # (4, D): the log odds, p, q, and the factors of a change


def sweep(rng: Rng, X: Array, state: State, size: int, n_passes: int) -> State:
    """Return the state after some passes over the causes, which fill ``size`` slots."""
    (leak, strength), K = state.parameters, len(state.weights)
    log_off = math.log1p(-leak) + np.arange(size + 2) * math.log1p(-strength)
    # An entry's r depends on whether it is 0, 1 or a gap, and on its active causes.
    logs = np.zeros((3, size + 1))
    logs[:2] = np.diff([log_off, np.log(-np.expm1(log_off))])
    codes = (size + 1) * np.where(np.isnan(X), 2, X) + state.totals()
    trials = Trials(
        codes.astype(np.intp, "C"),
        logs.ravel(),
        np.exp([logs.ravel(), -logs.ravel()]),
        float(logit(state.scale)),
        np.empty((4, X.shape[1])),
    )
    Z, W = np.zeros((size, len(X)), bool), np.zeros((size, X.shape[1]), bool)
    Z[:K], W[:K], order = state.Z.T, state.weights, np.zeros(size, np.intp)
    _sweep(rng, trials, Z, W, order, float(state.mass), n_passes)
    used = Z.any(axis=1)
    return state._replace(Z=Z[used].T.astype(float, "C"), weights=1.0 * W[used])


@njit(_nrt=False)
def _sweep(
    rng: Rng,
    trials: Trials,
    Z: Binary,
    W: Binary,
    order: Indices,
    mass: float,
    n_passes: int,
) -> None:
    """Z is (slots, N), and a slot with no links is free."""
    for _ in range(n_passes):
        shuffle(rng, order, len(Z))
        for k in order:
            m = _count(Z[k])
            if m:
                _count_in(trials, Z[k], W[k], -1)
                _move_links(rng, trials, Z[k], m)
                _activate(rng, trials, Z[k], W[k])
        _births_and_deaths(rng, trials, Z, W, order, mass)


@lean
def _move_links(rng: Rng, trials: Trials, z: Binary, m: int) -> None:
    """Propose to flip each link of a cause that has been taken out, but the last."""
    _weigh(trials, z)
    for n in range(len(z)):
        others, sign = m - z[n], 1 - 2 * z[n]
        if others:
            prior = sign * math.log(others / (len(z) - others))
            if accept(rng, prior + _gain(trials, n, int(z[n]))):
                z[n], m = not z[n], m + sign
                _weigh(trials, z)


@lean
def _births_and_deaths(
    rng: Rng, trials: Trials, Z: Binary, W: Binary, owners: Indices, mass: float
) -> None:
    """Offer each effect a cause of its own, or the loss of one. They are Poisson."""
    N = Z.shape[1]
    for k in range(len(Z)):
        m = _count(Z[k])
        owners[k] = _SHARED if m else _FREE
        for n in range(N * (m == 1)):
            owners[k] = n if Z[k, n] else owners[k]
    for n in range(N):
        is_birth, n_singletons, k = rng.random() < 0.5, 0, -1
        for j in range(len(Z)):
            n_singletons += owners[j] == n
            if is_birth:
                k = j if owners[j] == _FREE else k
            elif owners[j] == n and rng.random() * n_singletons < 1:
                k = j
        if k < 0:
            continue
        _count_in(trials, Z[k], W[k], -1)
        Z[k, n] = False
        _weigh(trials, Z[k])
        gain = math.log(mass / N / (n_singletons + is_birth)) + _gain(trials, n, 0)
        Z[k, n] = accept(rng, gain if is_birth else -gain) == is_birth
        owners[k] = n if Z[k, n] else _FREE
        if Z[k, n]:
            _weigh(trials, Z[k])
            _activate(rng, trials, Z[k], W[k])


@lean
def _weigh(trials: Trials, z: Binary) -> None:
    """Find the probabilities p and q that a cause with these links is on and off."""
    codes, logs, _, prior, work = trials
    for d in range(codes.shape[1]):
        work[0, d] = prior
    for n in range(len(z)):
        for d in range(codes.shape[1] * z[n]):
            work[0, d] += logs[np.uintp(codes[n, d])]
    odds = 0.0
    for d in range(codes.shape[1]):
        if not d or work[0, d] != work[0, d - 1]:
            odds = math.exp(min(work[0, d], 600.0))
        work[2, d] = 1 / (1 + odds)
        work[1, d] = odds * work[2, d]


@in_loop
def _gain(trials: Trials, n: int, has: int) -> float:
    """Return what flipping the link to effect n adds to the log evidence."""
    codes, _, ratios, _, work = trials
    for d in range(codes.shape[1]):
        work[3, d] = ratios[has, np.uintp(codes[n, d])]
    return log_growth(work[1], work[2], work[3])


@lean
def _activate(rng: Rng, trials: Trials, z: Binary, w: Binary) -> None:
    for d in range(len(w)):
        w[d] = rng.random() < trials.work[1, d]
    _count_in(trials, z, w, 1)


@lean
def _count_in(trials: Trials, z: Binary, w: Binary, sign: int) -> None:
    for n in range(len(z)):
        for d in range(len(w) * z[n]):
            trials.codes[n, d] += sign * w[d]


@in_loop
def _count(z: Binary) -> int:
    m = 0
    for has in z:
        m += has
    return m
