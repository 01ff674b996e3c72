"""A move that splits, merges and recombines features, by sequential allocation.

Gibbs sampling changes one entry at a time, so it cannot leave a state in which one
feature is the sum of two, or three do the work of two. This move takes out a few whole
columns, and builds one more, one fewer or as many again from what is left unexplained.
Their weights and the intercept are integrated out, and the other weights are held.
"""

import math

import numpy as np

from bayesnp.features.ibp.columns import Binary, accept
from bayesnp.features.linear.weights import INTERCEPT_VARIANCE, ridges, update
from bayesnp.numerics.arrays import Array, Indices, Rng
from bayesnp.numerics.jit import njit

# The columns to take out and to put in. Each pair is as likely as its reverse.
_ONE_WAY = [(0, 1), (1, 1), (1, 2), (1, 2), (2, 2), (2, 3), (2, 3), (3, 4)]
SIZES = _ONE_WAY + [pair[::-1] for pair in _ONE_WAY]


def split_merge(
    rng: Rng,
    X: Array,
    Z: Binary,
    weights: Array,
    variances: tuple[float, float],
    mass: float,
    max_features: int,
    precisions: Array,
) -> tuple[Binary, Array]:
    """Make one Metropolis–Hastings proposal, given an X with no gaps.

    The weights begin with the intercept. ``variances`` are the noise's and a weight's.
    """
    (N, K), (n_old, n_new) = Z.shape, SIZES[rng.integers(len(SIZES))]
    if n_old > K or K - n_old + n_new > max_features:
        return Z, weights
    chosen, rest = np.split(rng.permutation(K), [n_old])
    residuals = X - Z[:, rest].astype(float) @ weights[1 + rest]
    rows = rng.permutation(N)

    def weigh(columns: Binary, uniforms: Array) -> tuple[float, Array, Array]:
        ridge = ridges(columns.shape[1], *variances)
        M, S = np.zeros((len(ridge), X.shape[1])), np.diag(1 / ridge)
        log_weight = allocate(
            residuals, rows, columns, uniforms, M, S, variances[0], precisions
        )
        return log_weight + columns.shape[1] * math.log(mass), M, S

    new = np.empty((N, n_new), bool)
    forward, M, S = weigh(new, rng.random((N,)))
    backward = weigh(Z.take(chosen, axis=1), np.empty(0))[0]
    # There are K! / (K − n)! ways to choose n columns in order.
    choices = math.lgamma(K + 1) - math.lgamma(K - n_old + n_new + 1)
    if rng.standard_exponential() <= backward - forward - choices:
        return Z, weights
    drawn = M + np.linalg.cholesky(variances[0] * S) @ rng.standard_normal(M.shape)
    return np.hstack([new, Z[:, rest]]), np.vstack([drawn, weights[1 + rest]])


@njit(fastmath={"contract", "reassoc"})
def allocate(
    X: Array,
    rows: Indices,
    Z: Binary,
    uniforms: Array,
    M: Array,
    S: Array,
    variance: float,
    precisions: Array,
) -> float:
    """Fill Z row by row, each from its conditional given the rows before it.

    With no uniforms, follow Z as it is. Either way (M, S) goes from prior to posterior.
    Returns log p(X, Z) − log q(Z), less the factors of α and a constant. The proposal q
    gives each column's probability a uniform prior, under which m ones are (N + 1) / m
    times less probable than under the buffet. An empty column returns −inf.
    """
    (N, K), D = Z.shape, X.shape[1]
    # Bit k of a pattern says whether it has feature k.
    errors, s = np.empty((2**K, D)), np.empty((2**K, K + 1))
    stds, priors, probabilities = np.empty(2**K), np.empty(2**K), np.empty(2**K)
    counts, log_weight = np.zeros(K), 0.0
    for i in range(N):
        n = rows[i]
        for d in range(D):
            errors[0, d] = X[n, d] - M[0, d]
        for j in range(K + 1):
            s[0, j] = S[0, j]
        stds[0], priors[0] = 1 / precisions[n] + S[0, 0], 1.0
        for k in range(K):
            share = (counts[k] + 1) / (i + 2)
            for old in range(1 << k):
                new = old + (1 << k)
                for d in range(D):
                    errors[new, d] = errors[old, d] - M[k + 1, d]
                for j in range(K + 1):
                    s[new, j] = s[old, j] + S[k + 1, j]
                stds[new] = stds[old] + s[old, k + 1] + s[new, k + 1]
                priors[new] = priors[old] * share
                priors[old] *= 1 - share

        best, total, pattern = -np.inf, 0.0, 0
        for p in range(len(probabilities)):
            squares = 0.0
            for d in range(D):
                squares += errors[p, d] ** 2
            probabilities[p] = -(squares / stds[p] / variance + D * np.log(stds[p])) / 2
            best = max(best, probabilities[p])
        for p in range(len(probabilities)):
            total += priors[p] * np.exp(probabilities[p] - best)
            probabilities[p] = total
        log_weight += best + np.log(total)

        if len(uniforms):
            while probabilities[pattern] < uniforms[i] * total:
                pattern += 1
            for k in range(K):
                Z[n, k] = pattern >> k & 1
        else:
            for k in range(K):
                pattern += Z[n, k] << k
        for k in range(K):
            counts[k] += Z[n, k]
        update(S, M, K + 1, s[pattern], errors[pattern], 1 / stds[pattern])
    for k in range(K):
        log_weight += np.log((N + 1) / counts[k]) if counts[k] else -np.inf
    return log_weight


@njit(_nrt=False)
def complement(rng: Rng, Z: Binary, weights: Array) -> None:
    """Propose to give each feature's negative to the rows that lack it, in place.

    The intercept takes up the feature, so the fit is unchanged. For a feature of m
    rows, the buffet's probability is multiplied by m / (N − m).
    """
    N, K = Z.shape
    for k in range(K):
        m, loss = 0, 0.0
        for n in range(N):
            m += Z[n, k]
        for d in range(weights.shape[1]):
            loss += weights[k + 1, d] * (weights[0, d] + weights[k + 1, d] / 2)
        if m < N and accept(rng, math.log(m / (N - m)) - loss / INTERCEPT_VARIANCE):
            for n in range(N):
                Z[n, k] = not Z[n, k]
            for d in range(weights.shape[1]):
                weights[0, d] += weights[k + 1, d]
                weights[k + 1, d] *= -1
