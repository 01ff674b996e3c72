"""Maximum likelihood for BEKK, on rows Z that are whitened so that ZᵀZ / n = I.

The search is over C, A and B, stacked in shape (3, D, D), where C is symmetric and
W = CCᵀ + εI. Without that floor the likelihood has no upper bound.
"""

import numpy as np
from scipy.linalg import block_diag

from bayesnp.covariance.bekk.bfgs import optimise
from bayesnp.covariance.bekk.likelihood import log_likelihood
from bayesnp.numerics.arrays import Array

FLOOR = 1e-4
BARRIER = 1e-3
# The shares of W, the last row and the last covariance that are usual in daily returns.
_USUAL = np.array([0.05, 0.05, 0.9])


def estimate(Z: Array) -> Array:
    """Return W, A and B, by way of the scalar model and then the diagonal one."""
    usual = np.sqrt(_USUAL)[:, None, None] * np.eye(Z.shape[1])
    if len(Z) == 1:  # One row says nothing of how a row moves the next.
        return _with_intercept(usual)
    matrices = usual
    for basis in _bases(Z.shape[1]):
        # A step back, because a matrix that has reached zero has no gradient.
        matrices = _maximise(Z, 0.9 * matrices + 0.1 * usual, basis)
    return _with_intercept(matrices)


def refine(Z: Array, W: Array, A: Array, B: Array) -> Array:
    """Return the W, A and B of the maximum nearest to the given ones."""
    # The root takes in the floor, which likewise moves C off zero.
    start = np.array([symmetric_root(W), A, B])
    return _with_intercept(_maximise(Z, start, _bases(Z.shape[1])[-1]))


def objective(Z: Array, matrices: Array) -> tuple[float, Array]:
    """Return the log likelihood less a barrier, and its gradient in C, A and B.

    The barrier is a small multiple of tr V / D, where V = I + AᵀVA + BᵀVB. That has
    a positive definite solution just when the model is stationary, and grows without
    limit on the way out. Its gradient in A is 2VAU, for U = I + AUAᵀ + BUBᵀ.
    """
    D, dynamics = Z.shape[1], matrices[1:]
    system = np.eye(D * D) - transition(*dynamics)
    U, V = np.linalg.solve([system, system.T], np.eye(D).ravel()).reshape(2, D, D)
    if np.linalg.eigvalsh(V)[0] <= 0:
        return -np.inf, np.zeros_like(matrices)
    value, gradient = log_likelihood(Z, np.eye(D), *_with_intercept(matrices))
    gradient[0] = 2 * gradient[0] @ matrices[0]
    gradient[1:] -= 2 * BARRIER / D * V @ dynamics @ U
    return value - BARRIER * V.trace() / D, gradient


def transition(A: Array, B: Array) -> Array:
    """Return A ⊗ A + B ⊗ B, whose spectral radius is below 1 in a stationary model."""
    both = np.array([A, B])
    return np.einsum("mij,mkl->ikjl", both, both).reshape(A.size, A.size)


def symmetric_root(matrix: Array) -> Array:
    """Return the positive definite square root."""
    spectrum, axes = np.linalg.eigh(matrix)
    return axes * np.sqrt(spectrum) @ axes.T


def _maximise(Z: Array, start: Array, basis: Array) -> Array:
    def restricted(point: Array) -> tuple[float, Array]:
        value, gradient = objective(Z, (point @ basis).reshape(start.shape))
        return value, basis @ gradient.ravel()

    return (optimise(restricted, basis @ start.ravel()) @ basis).reshape(start.shape)


def _with_intercept(matrices: Array) -> Array:
    C, A, B = matrices
    return np.array([C @ C.T + FLOOR * np.eye(len(C)), A, B])


def _bases(D: int) -> list[Array]:
    """Return orthonormal rows that span the scalar, diagonal and full models."""
    scalar, full = np.eye(D).reshape(1, -1), np.eye(D * D)
    diagonal = full[:: D + 1]
    i, j = np.tril_indices(D)
    symmetric = full[i * D + j] + full[j * D + i]
    bases = [
        block_diag(scalar, scalar, scalar),
        block_diag(symmetric, diagonal, diagonal),
        block_diag(symmetric, full, full),
    ]
    return [basis / np.linalg.norm(basis, axis=1, keepdims=True) for basis in bases]
