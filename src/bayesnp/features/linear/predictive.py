"""The density of a new row given Z: a sum over all 2ᴷ sets of its features.

A discrete particle filter (Fearnhead and Clifford 2003) decides one feature at a time.
It is exact while the sets fit among its particles, and unbiased after that. To judge a
partial set, it takes the undecided features for Gaussians.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy import stats
from scipy.special import softmax

from bayesnp.families.scales import student_constant
from bayesnp.features.ibp.columns import Binary
from bayesnp.numerics.arrays import Array, Rng
from bayesnp.numerics.dispatch import in_loop, lean
from bayesnp.numerics.jit import njit
from bayesnp.numerics.triangular import factorise

# The least variance of an undecided feature, which leaves room for the rare ones.
_LEAST_VARIANCE = 0.05
_MOST_NEW, _GAUSSIAN_DOF = 5, 1e7


class Features(NamedTuple):
    """What the training rows say, in units of the noise, with the intercept first."""

    means: Array  # (1 + K, D), of the weights
    covariance: Array  # (1 + K, 1 + K), of each column's weights
    shares: Array  # (K,), the probability that a new row has each
    birth_rate: float  # the expected number of features that it alone has
    weight_variance: float
    dof: float


def log_density(
    rng: Rng, X: Array, observed: Binary, features: Features, n_particles: int = 32
) -> Array:
    """Return the log density of each row's observed entries, in units of the noise.

    Doubt about the weights, and features of the row's own, widen Student's noise.
    """
    order = np.argsort(-abs(features.shares - 1 / 2), kind="stable")
    rows = np.append(0, 1 + order)
    births = softmax(stats.poisson.logpmf(range(_MOST_NEW + 1), features.birth_rate))
    ordered = features._replace(
        means=features.means[rows],
        covariance=features.covariance[np.ix_(rows, rows)],
        shares=features.shares[order],
        dof=min(features.dof, _GAUSSIAN_DOF),
    )
    X = np.ascontiguousarray((X - features.means[0]) * observed)
    observed, uniforms = np.ascontiguousarray(observed), rng.random(len(order))
    return _filter(X, observed, ordered, births, uniforms, n_particles)


@njit(fastmath={"contract", "reassoc"})
def _filter(
    X: Array,
    observed: Binary,
    features: Features,
    births: Array,
    uniforms: Array,
    n_particles: int,
) -> Array:
    """Decide the features from last to first.

    With shares p and stand-in variances v, |x − zA|² + Σ (z − p)² / v is a constant
    plus |Lᵀz − t|², whose term k needs only z from k onwards. Less the decided terms of
    that sum, it is the misfit of a partial set, and in the end the squared error.
    """
    A, p, dof = features.means[1:], features.shares, features.dof
    (K, D), P = A.shape, n_particles
    L, t, stiffness, result = (
        np.empty((K, K)),
        np.empty(K),
        np.empty(K),
        np.empty(len(X)),
    )
    sets, column = np.zeros((2, P, K)), np.empty(K)
    misfits, logs = np.empty(2 * P), np.empty(2 * P)
    weights, kept = np.empty(2 * P), np.empty((2, P))
    for k in range(K):
        stiffness[k] = 1 / max(p[k] * (1 - p[k]), _LEAST_VARIANCE)
    for n in range(len(X)):
        count, misfit, is_new = 0.0, 0.0, n == 0
        for d in range(D):
            count, misfit = count + observed[n, d], misfit + X[n, d] ** 2
            is_new |= observed[n, d] != observed[max(n - 1, 0), d]
        if is_new:
            _factorise(L, A, observed[n], stiffness)
        for k in range(K):
            pull = p[k] * stiffness[k]
            for d in range(D):
                pull += A[k, d] * X[n, d]
            for j in range(k):
                pull -= L[k, j] * t[j]
            t[k] = pull / L[k, k]
            misfit += p[k] ** 2 * stiffness[k] - t[k] ** 2

        size, kept[0, 0], kept[1, 0], old, new = 1, misfit, 0.0, sets[0], sets[1]
        for k in range(K - 1, -1, -1):
            log_priors = math.log1p(-p[k]), math.log(p[k])
            for j in range(K):
                column[j] = L[j, k] * (j > k)
            for i in range(size):
                gap = -t[k]
                for j in range(K):
                    gap += old[i, j] * column[j]
                for z in range(2):
                    misfit = (gap + z * L[k, k]) ** 2 - (z - p[k]) ** 2 * stiffness[k]
                    misfits[2 * i + z] = misfit = kept[0, i] + misfit
                    logs[2 * i + z] = kept[1, i] + log_priors[z]
                    weights[2 * i + z] = logs[2 * i + z] + _tail(misfit, dof, count)
            n_children, size, level = 2 * size, 0, uniforms[k]
            survival(weights[:n_children], P)
            for i in range(n_children):
                level += weights[i]
                if level >= 1 and size < P:
                    for j in range(K):
                        new[size, j] = old[i // 2, j]
                    new[size, k], kept[0, size] = i % 2, misfits[i]
                    kept[1, size] = logs[i] - math.log(weights[i])
                    size, level = size + 1, level - 1
            old, new = new, old

        total = -np.inf
        for i in range(size):
            inflation = 1 + _leverage(features.covariance, old[i])
            for n_new in range(len(births)):
                variance = inflation + n_new * features.weight_variance
                term = _tail(kept[0, i] / variance, dof, count) + kept[1, i]
                term += math.log(births[n_new]) - count * math.log(variance) / 2
                total = np.logaddexp(total, term)
        constant = student_constant(dof, int(count))
        result[n] = total + constant - count / 2 * math.log(2 * math.pi)
    return result


@in_loop
def _tail(misfit: float, dof: float, count: float) -> float:
    return -(dof + count) / 2 * math.log1p(max(misfit, 0.0) / dof)


@lean
def _factorise(L: Array, A: Array, observed: Binary, stiffness: Array) -> None:
    for k in range(len(A)):
        for j in range(k + 1):
            total = stiffness[k] * (j == k)
            for d in range(len(observed)):
                total += observed[d] * A[k, d] * A[j, d]
            L[k, j] = total
    factorise(L)


@lean
def _leverage(S: Array, z: Array) -> float:
    total = S[0, 0]
    for k in range(len(z)):
        if z[k]:
            total += 2 * S[0, k + 1]
            for j in range(len(z)):
                total += z[j] * S[k + 1, j + 1]
    return total


@lean
def survival(weights: Array, n: int) -> None:
    """Turn log weights into probabilities min(1, w / c), whose sum is at most n."""
    largest, threshold, n_sure = -np.inf, np.inf, -1
    for weight in weights:
        largest = max(largest, weight)
    for i in range(len(weights)):
        weights[i] = math.exp(max(weights[i] - largest, -600.0))
    while len(weights) > n:
        before, n_sure, rest = n_sure, 0, 0.0
        for weight in weights:
            n_sure += weight >= threshold
            rest += weight * (weight < threshold)
        if n_sure <= before or n_sure >= n:
            break
        threshold = rest / (n - n_sure)
    for i in range(len(weights)):
        weights[i] = min(weights[i] / threshold, 1.0) if len(weights) > n else 1.0
