"""The Gaussian posterior of a few rows of W, with the columns' offsets integrated out.

The residuals are rᵢⱼ = bⱼ + uᵢWvⱼ + noise. Over the nⱼ entries of column j, let c = Σu,
C = Σuuᵀ, t = Σr and s = Σur, and let h = 1 / (nⱼ + λ) for the offsets' ridge λ. Then W,
flattened, has the precision Σⱼ (C − hccᵀ) ⊗ vⱼvⱼᵀ / σ² on top of its prior's, and its
pull is Σⱼ (s − htc) ⊗ vⱼ / σ².
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import cholesky, solve_triangular

from bayesnp.features.bmf.entries import Entries
from bayesnp.features.ibp.columns import Binary
from bayesnp.numerics.arrays import Array
from bayesnp.numerics.jit import njit
from bayesnp.numerics.linalg import log_determinant


class Given(NamedTuple):
    """What is held: the columns' features, their h, and two variances."""

    entries: Entries
    V: Binary
    shrinkage: Array
    noise_variance: float
    weight_variance: float


class Posterior(NamedTuple):
    """The precision's Cholesky factor L, and L⁻¹ times the pull."""

    factor: Array
    whitened: Array
    #: log p(residuals | U), less its value when U has no columns.
    log_evidence: float

    def weights(self, normals: Array) -> Array:
        """Turn standard normals shaped like W into a draw, or zeros into the mean."""
        shifted = self.whitened + normals.ravel()
        flat = solve_triangular(self.factor.T, shifted, check_finite=False)
        return flat.reshape(normals.shape)


def posterior(given: Given, U: Binary, residuals: Array) -> Posterior:
    """Return the posterior of the weights of U's columns."""
    entries, V, shrinkage, noise, weight = given
    gram, pull = _moments(entries, np.ascontiguousarray(U), V, shrinkage, residuals)
    size = pull.size
    precision = gram.transpose(2, 0, 3, 1).reshape(size, size) / noise
    factor = cholesky(precision + np.eye(size) / weight, lower=True)
    whitened = solve_triangular(
        factor, pull.T.ravel() / noise, lower=True, check_finite=False
    )
    volume = log_determinant(factor) + size * np.log(weight)
    return Posterior(factor, whitened, (whitened @ whitened - volume) / 2)


@njit(fastmath={"contract"})
def _moments(
    entries: Entries, U: Binary, V: Binary, shrinkage: Array, residuals: Array
) -> tuple[Array, Array]:
    """Return the two sums over j, as (L, L, K, K) and (L, K)."""
    (N, K), (D, L) = U.shape, V.shape
    starts, columns, held = entries.starts, entries.columns, np.empty(K + L, np.intp)
    C, s, t = np.zeros((K * K, D)), np.zeros((K, D)), np.zeros(D)
    for p in range(len(columns)):
        t[columns[p]] += residuals[p]
    for i in range(N):
        for k in range(K):
            if U[i, k]:
                for p in range(starts[i], starts[i + 1]):
                    s[k, columns[p]] += residuals[p]
                for m in range(k + 1):
                    if U[i, m]:
                        for p in range(starts[i], starts[i + 1]):
                            C[k * K + m, columns[p]] += 1.0

    gram, pull, own = np.zeros((L, L, K * K)), np.zeros((L, K)), np.empty(K * K)
    for j in range(D):
        n_held = 0
        for a in range(L):
            held[n_held] = a
            n_held += V[j, a]
        for k in range(K):
            shrunk = shrinkage[j] * C[k * K + k, j]
            for m in range(k + 1):
                own[k * K + m] = C[k * K + m, j] - shrunk * C[m * K + m, j]
                own[m * K + k] = own[k * K + m]
            for a in range(n_held):
                pull[held[a], k] += s[k, j] - shrunk * t[j]
        for a in range(n_held):
            for b in range(n_held):
                for q in range(K * K):
                    gram[held[a], held[b], q] += own[q]
    return gram.reshape(L, L, K, K), pull
