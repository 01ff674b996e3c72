"""The BEKK(1,1) recursion, its likelihood, and the gradient in reverse mode.

    Σₜ₊₁ = W + AᵀyₜyₜᵀA + BᵀΣₜB

The matrices are small, so plain loops beat calls to BLAS.
"""

import numpy as np

from bayesnp.numerics.arrays import Array, Rng
from bayesnp.numerics.jit import njit


@njit
def covariance_path(Y: Array, first: Array, W: Array, A: Array, B: Array) -> Array:
    """Return Σ₁ = ``first``, Σ₂, …, Σₙ₊₁, of shape (n + 1, D, D)."""
    return _forward(Y, first, W, A, B)[0]


@njit
def log_likelihood(
    Y: Array, first: Array, W: Array, A: Array, B: Array
) -> tuple[float, Array]:
    """Return Σₜ log N(yₜ; 0, Σₜ), and its gradient in W, A and B, of shape (3, D, D).

    The derivative in Σₜ, through its own row and all later ones, is

        Gₜ = ½ (Σₜ⁻¹yₜyₜᵀΣₜ⁻¹ − Σₜ⁻¹) + B Gₜ₊₁ Bᵀ,

    and the gradients are the sums of Gₜ₊₁, 2 yₜyₜᵀA Gₜ₊₁ and 2 ΣₜB Gₜ₊₁. The value
    is −∞ if some Σₜ is not positive definite.
    """
    n, D = Y.shape
    path, projected, carried = _forward(Y, first, W, A, B)
    gradient = np.zeros((3, D, D))
    G, BG, precision = np.zeros((D, D)), np.empty((D, D)), np.empty((D, D))
    solved = np.empty(D)
    value = -n * D * np.log(2 * np.pi) / 2
    for t in range(n - 1, -1, -1):
        for j in range(D):
            pull = 0.0
            for k in range(D):
                pull += projected[t, k] * G[k, j]
            for i in range(D):
                through_B, back = 0.0, 0.0
                for k in range(D):
                    through_B += carried[t, i, k] * G[j, k]
                    back += B[i, k] * G[j, k]
                gradient[0, i, j] += G[i, j]
                gradient[1, i, j] += 2 * Y[t, i] * pull
                gradient[2, i, j] += 2 * through_B
                BG[i, j] = back
        for i in range(D):
            for j in range(D):
                precision[i, j] = path[t, i, j]
        determinant = _invert(precision)
        if not 0 < determinant < np.inf:
            return -np.inf, gradient
        value -= np.log(determinant) / 2
        for i in range(D):
            total = 0.0
            for k in range(D):
                total += precision[i, k] * Y[t, k]
            solved[i] = total
            value -= total * Y[t, i] / 2
            for j in range(i + 1):
                total = (solved[i] * solved[j] - precision[i, j]) / 2
                for k in range(D):
                    total += BG[i, k] * B[j, k]
                G[i, j] = G[j, i] = total
    return value, gradient


def simulate(
    rng: Rng, n_rows: int, first: Array, W: Array, A: Array, B: Array
) -> Array:
    """Draw rows of shape (n_rows, D), the first of which has covariance ``first``."""
    Y, covariance = rng.standard_normal((n_rows, len(first))), first
    for row in Y:
        row[:] = np.linalg.cholesky(covariance) @ row
        covariance = W + np.outer(row @ A, row @ A) + B.T @ covariance @ B
    return Y


@njit
def _forward(
    Y: Array, first: Array, W: Array, A: Array, B: Array
) -> tuple[Array, Array, Array]:
    """Return every Σₜ, and the Aᵀyₜ and ΣₜB that the gradient needs again."""
    n, D = Y.shape
    path, projected = np.empty((n + 1, D, D)), np.empty((n, D))
    carried = np.empty((n, D, D))
    for i in range(D):
        for j in range(D):
            path[0, i, j] = first[i, j]
    for t in range(n):
        for j in range(D):
            total = 0.0
            for k in range(D):
                total += Y[t, k] * A[k, j]
            projected[t, j] = total
            for i in range(D):
                total = 0.0
                for k in range(D):
                    total += path[t, i, k] * B[k, j]
                carried[t, i, j] = total
            for i in range(j + 1):
                total = W[i, j] + projected[t, i] * projected[t, j]
                for k in range(D):
                    total += B[k, i] * carried[t, k, j]
                path[t + 1, i, j] = path[t + 1, j, i] = total
    return path, projected, carried


@njit(inline="always")
def _invert(matrix: Array) -> float:
    """Invert in place by Gauss–Jordan; return the determinant, or 0 unless definite."""
    D, determinant = len(matrix), 1.0
    for k in range(D):
        pivot = matrix[k, k]
        if not pivot > 0:
            return 0.0
        determinant *= pivot
        matrix[k, k], reciprocal = 1.0, 1 / pivot
        for j in range(D):
            matrix[k, j] *= reciprocal
        for i in range(D):
            if i != k:
                factor, matrix[i, k] = matrix[i, k], 0.0
                for j in range(D):
                    matrix[i, j] -= factor * matrix[k, j]
    return determinant
