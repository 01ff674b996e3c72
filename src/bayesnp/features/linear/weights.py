"""The Gaussian posterior of the weights A, given Z, in X = ZA + noise.

Here Z begins with a column of ones, and A with the intercept. With λₖ the noise's
variance over the prior variance of row k of A, and S = (ZᵀZ + diag λ)⁻¹, each column of
A has the covariance σ²S. The mean is M = SZᵀX. Rows whose noise has other precisions
count in both sums in proportion to them.
"""

import numpy as np
from scipy.linalg import lapack

from bayesnp.features.ibp.columns import Binary, add_row
from bayesnp.numerics.arrays import Array, Rng
from bayesnp.numerics.dispatch import jitable
from bayesnp.numerics.jit import njit
from bayesnp.numerics.linalg import cholesky, log_determinant
from bayesnp.numerics.triangular import factorise, invert

#: The intercept's prior variance, where the columns' mean variance is 1.
INTERCEPT_VARIANCE = 100.0


def design(Z: Binary) -> Array:
    """Return Z as floats, after a column of ones."""
    matrix = np.ones((len(Z), 1 + Z.shape[1]))
    matrix[:, 1:] = Z
    return matrix


@jitable
def ridges(n_features: int, noise_variance: float, weight_variance: float) -> Array:
    """Return λ, for the intercept and then for each feature."""
    ridge = np.full(1 + n_features, noise_variance / weight_variance)
    ridge[0] = noise_variance / INTERCEPT_VARIANCE
    return ridge


def posterior(Z: Array, X: Array, ridge: Array) -> tuple[Array, Array]:
    """Return M, and a root R with RRᵀ = S."""
    root = lapack.dtrtri(cholesky(Z.T @ Z + np.diag(ridge)), lower=True)[0].T
    return root @ (root.T @ (Z.T @ X)), root


@njit
def binary_posterior(
    Z: Binary, X: Array, precisions: Array, ridge: Array
) -> tuple[Array, Array]:
    """Return M, and L⁻¹ with LLᵀ = S⁻¹, for a Z that lacks the column of ones."""
    size = 1 + Z.shape[1]
    root, pulls = np.zeros((size, size)), np.zeros((size, X.shape[1]))
    held = np.zeros(size + 1, np.uintp)
    for n in range(len(Z)):
        n_held = 1
        for k in range(size - 1):  # A branch on Z would often be mispredicted.
            held[n_held] = k + 1
            n_held += Z[n, k]
        for i in range(n_held):
            add_row(pulls[held[i]], precisions[n], X, n)
            for j in range(i + 1):
                root[held[i], held[j]] += precisions[n]
    for k in range(size):
        root[k, k] += ridge[k]
    factorise(root)
    invert(root)
    return root.T @ (root @ pulls), root


@njit
def draw_weights(
    rng: Rng, Z: Binary, X: Array, precisions: Array, variances: tuple[float, float]
) -> Array:
    """Draw the intercept and A. ``variances`` are the noise's and a weight's."""
    ridge = ridges(Z.shape[1], variances[0], variances[1])
    M, root = binary_posterior(Z, X, precisions, ridge)
    normals = np.empty(M.shape[1])
    for k in range(len(M)):
        for d in range(len(normals)):
            normals[d] = rng.standard_normal()
        for j in range(k + 1):
            factor = np.sqrt(variances[0]) * root[k, j]
            for d in range(len(normals)):
                M[j, d] += factor * normals[d]
    return M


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
