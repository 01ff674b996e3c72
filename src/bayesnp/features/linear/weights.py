"""The Gaussian posterior of the weights A, given Z, in X = ZA + noise.

Here Z begins with a column of ones, and A with the intercept. With λₖ the noise's
variance over the prior variance of row k of A, and S = (ZᵀZ + diag λ)⁻¹, each column of
A has the covariance σ²S. The mean is M = SZᵀX.
"""

import numpy as np
from scipy.linalg import lapack

from bayesnp.features.ibp.columns import Binary
from bayesnp.numerics.arrays import Array
from bayesnp.numerics.jit import njit
from bayesnp.numerics.linalg import cholesky, log_determinant

#: The intercept's prior variance, where the columns' mean variance is 1.
INTERCEPT_VARIANCE = 100.0


def design(Z: Binary) -> Array:
    """Return Z as floats, after a column of ones."""
    matrix = np.ones((len(Z), 1 + Z.shape[1]))
    matrix[:, 1:] = Z
    return matrix


def ridges(n_features: int, noise_variance: float, weight_variance: float) -> Array:
    """Return λ, for the intercept and then for each feature."""
    ridge = np.full(1 + n_features, noise_variance / weight_variance)
    ridge[0] = noise_variance / INTERCEPT_VARIANCE
    return ridge


def posterior(Z: Array, X: Array, ridge: Array) -> tuple[Array, Array]:
    """Return M, and a root R with RRᵀ = S."""
    root = lapack.dtrtri(cholesky(Z.T @ Z + np.diag(ridge)), lower=True)[0].T
    return root @ (root.T @ (Z.T @ X)), root


def integrate(
    Z: Array, X: Array, observed: Binary, ridge: Array, noise_variance: float
) -> tuple[Array, float]:
    """Return M and log p(X | Z), with the entries that are not seen integrated out."""
    complete = observed.all(axis=0)
    groups = [np.flatnonzero(complete), *np.flatnonzero(~complete)[:, None]]
    mean, log_evidence = np.empty((Z.shape[1], X.shape[1])), 0.0
    for columns in filter(len, groups):
        rows = observed[:, columns[0]]
        z, x = Z[rows], X[:, columns][rows]
        mean[:, columns] = M = posterior(z, x, ridge)[0]
        volume = log_determinant(cholesky(z.T @ z + np.diag(ridge)))
        volume += len(x) * np.log(2 * np.pi * noise_variance) - np.log(ridge).sum()
        squares = np.square(x - z @ M).sum() + (ridge @ M**2).sum()
        log_evidence -= (len(columns) * volume + squares / noise_variance) / 2
    return mean, log_evidence


@njit(fastmath={"contract"})
def update(S: Array, M: Array, size: int, s: Array, e: Array, gain: float) -> None:
    """Add a row (z, x) to the first ``size`` rows of a posterior, or take it out.

    With s = Sz and e = x − zM, the gain is 1 / (1 + z·s) to add the row, and
    −1 / (1 − z·s) to take it out.
    """
    for k in range(size):
        pull = gain * s[k]
        for j in range(size):
            S[k, j] -= gain * (s[k] * s[j])  # In this order, S stays symmetric.
        for d in range(len(e)):
            M[k, d] += pull * e[d]
