"""The density of a new row given the weights, with its own features summed out.

Both estimates decide one feature at a time, and are unbiased. Every row uses the same
random numbers, so its answer depends on no other row.
"""

import math
from typing import Any

import numpy as np
from scipy.special import expit, logit, logsumexp

from bayesnp.features.ibp.columns import add_row
from bayesnp.features.linear.predictive import survival
from bayesnp.features.nonconjugate.entries import Entries, log_term
from bayesnp.features.nonconjugate.laplace import SLAB, log_excess
from bayesnp.numerics.arrays import Array, Rng
from bayesnp.numerics.dispatch import in_loop
from bayesnp.numerics.jit import njit

_N_SETS, _N_CLIMBS = 16, 3
_TRUST = 0.7  # The power on a partial set's likelihood, which rests on a guess.
_N_PARTICLES, _BATCH_NUMBERS = 64, 2**21


def sum_features(
    rng: Rng, terms: Entries, W: Array, intercept: Array, shares: Array
) -> Array:
    """Return each row's log density, for binary features with these probabilities.

    A discrete particle filter (Fearnhead and Clifford 2003) is exact for up to five.
    It judges a partial set with the undecided features as they are in a likely set.
    """
    order = np.argsort(-abs(shares - 1 / 2), kind="stable")[::-1]
    shares, uniforms = shares[order].clip(1e-12, 1 - 1e-12), rng.random(len(order))
    terms = terms._replace(X=np.ascontiguousarray(terms.X))
    return _filter(terms, np.ascontiguousarray(W[order]), intercept, shares, uniforms)


@njit
def _filter(
    terms: Any, W: Array, intercept: Array, shares: Array, uniforms: Array
) -> Array:
    (K, D), P, result = W.shape, _N_SETS, np.empty(len(terms.X))
    totals, guess = np.empty((2, 2 * P, D)), np.empty(K)
    # By slot, now and next: the log likelihood, and the log of the prior's weight.
    fits, logs, kept = np.empty((2, 2 * P)), np.empty((2, 2 * P)), np.empty(2 * P)
    for n in range(len(result)):
        size, logs[0, 0] = 1, 0.0
        fits[0, 0] = _climb(terms, n, W, intercept, shares, guess, totals[0, 0])
        for k in range(K):
            step, log_priors = (
                1 - 2 * guess[k],
                (math.log1p(-shares[k]), math.log(shares[k])),
            )
            for i in range(size):
                fits[1, 2 * i] = fits[0, i]
                fits[1, 2 * i + 1] = _fit(terms, n, totals[0, i], step, W, k)
                for flip in range(2):
                    j = 2 * i + flip
                    logs[1, j] = logs[0, i] + log_priors[int(guess[k]) ^ flip]
                    kept[j] = logs[1, j] + _TRUST * fits[1, j]
                    for d in range(D):
                        totals[1, j, d] = totals[0, i, d] + flip * step * W[k, d]
            n_children, size, level = 2 * size, 0, uniforms[k]
            room = P if k < K - 1 else 2 * P
            survival(kept[:n_children], room)
            for j in range(n_children):
                level += kept[j]
                if level >= 1 and size < room:
                    fits[0, size], logs[0, size] = (
                        fits[1, j],
                        logs[1, j] - math.log(kept[j]),
                    )
                    for d in range(D):
                        totals[0, size, d] = totals[1, j, d]
                    size, level = size + 1, level - 1
        result[n] = -np.inf
        for i in range(size):
            result[n] = np.logaddexp(result[n], fits[0, i] + logs[0, i])
    return result


@in_loop
def _climb(
    terms: Any,
    n: int,
    W: Array,
    intercept: Array,
    shares: Array,
    z: Array,
    total: Array,
) -> float:
    """Move z from its mean to a likely set, and return that one's log likelihood."""
    for d in range(len(total)):
        total[d] = intercept[d]
    for k in range(len(z)):
        z[k] = shares[k]
        add_row(total, z[k], W, k)
    for _ in range(_N_CLIMBS):
        for k in range(len(z)):
            gain = _fit(terms, n, total, 1 - z[k], W, k) - _fit(
                terms, n, total, -z[k], W, k
            )
            has = 1.0 * (gain > math.log(1 / shares[k] - 1))
            add_row(total, has - z[k], W, k)
            z[k] = has
    result = 0.0
    for d in range(len(total)):
        result += log_term(terms, n, d, total[d], W, W)
    return result


@in_loop
def _fit(terms: Any, n: int, total: Array, step: float, W: Array, k: int) -> float:
    result = 0.0
    for d in range(len(total)):
        result += log_term(terms, n, d, total[d] + step * W[k, d], W, W)
    return result


def integrate_sources(rng: Rng, X: Array, W: Array, shares: Array) -> Array:
    """Return the log density of X = SW + standard noise, for sparse Laplace sources S.

    It is that for Gaussian sources, times the mean ratio of the true prior to theirs.
    Sequential Monte Carlo finds the ratio, deciding the rarest source first.
    """
    order = np.argsort(-shares, kind="stable")
    size = 1 + _BATCH_NUMBERS // ((1 + len(W)) * max(*W.shape, _N_PARTICLES))
    seed, given = rng.integers(2**63), (W[order], shares[order].clip(1e-12, 1 - 1e-12))
    batches = np.split(X, range(size, len(X), size))
    return np.concatenate(
        [_integrate(np.random.default_rng(seed), rows, *given) for rows in batches]
    )


def _integrate(rng: Rng, X: Array, W: Array, shares: Array) -> Array:
    observed, X, P = ~np.isnan(X), np.nan_to_num(X), _N_PARTICLES
    variances = np.maximum(2 * shares, 0.1)
    L = np.linalg.cholesky((W * observed[:, None]) @ W.T + np.diag(1 / variances))
    t = np.linalg.solve(L, (X @ W.T)[..., None])[..., 0]
    logs = -((X**2).sum(axis=1) + observed.sum(axis=1) * math.log(2 * math.pi)) / 2
    logs += (t**2).sum(axis=1) / 2
    # Each particle's t − Lᵀs, over the sources that are not yet decided.
    gaps, rows = np.repeat(t[:, None], P, axis=1), np.arange(len(X))[:, None]
    for k in reversed(range(len(W))):
        pivot = L[:, k, k, None]
        pull, power = pivot * gaps[..., k], pivot**2 - 1 / variances[k]
        variance = 1 / (power + 1 / SLAB)
        log_odds = logit(shares[k]) + (np.log(variance / SLAB) + variance * pull**2) / 2
        s = variance * pull + np.sqrt(variance) * rng.standard_normal(P)
        s *= (rng.permutation(P) + rng.random()) / P < expit(log_odds)
        weights = np.logaddexp(0, log_odds) + log_excess(s) - gaps[..., k] ** 2 / 2
        total = logsumexp(weights, axis=1, keepdims=True)
        logs += total[:, 0] + math.log((1 - shares[k]) / P)
        # Systematic resampling: how many of P evenly spaced levels each particle spans.
        ends = np.floor(P * np.exp(weights - total).cumsum(axis=1) + rng.random()).clip(
            0, P
        )
        ends[:, -1] = P
        counts = np.diff(ends, axis=1, prepend=0).astype(np.intp).ravel()
        chosen = np.tile(np.arange(P), len(X)).repeat(counts).reshape(-1, P)
        gaps = (gaps[..., :k] - s[..., None] * L[:, None, k, :k])[rows, chosen]
    return logs
