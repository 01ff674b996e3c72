"""The likelihood of rows yₜ ~ N(0, AₜAₜᵀ + floor), with its gradient.

The matrices are small and the rows many. So rows lie along the last axis, and every
step of the usual factorisation and solves is vectorised over them.
"""

import numpy as np

from bayesnp.numerics.arrays import Array
from bayesnp.numerics.jit import njit

_compiled = njit(fastmath={"contract", "reassoc"})


@_compiled
def log_likelihood(A: Array, Y: Array, observed: Array, floor: Array) -> float:
    """Return the log likelihood, less its constant. A and Y become its gradients.

    A has shape (D, ν, n). Y has shape (D, n), and is zero where ``observed`` is zero.
    With Σ = CCᵀ, H = C⁻¹A and h = C⁻¹y, they are C⁻ᵀ (h hᵀH − H) and −C⁻ᵀh.
    """
    D, dof, n = A.shape
    C = _factorise(A, observed, floor)
    h, overlap, total = Y, np.zeros((dof, n)), 0.0
    scales = np.ones(n)
    for i in range(D):
        for j in range(i):
            for t in range(n):
                h[i, t] -= C[i, j, t] * h[j, t]
            for k in range(dof):
                for t in range(n):
                    A[i, k, t] -= C[i, j, t] * A[j, k, t]
        for t in range(n):
            h[i, t] *= C[i, i, t]
            total -= h[i, t] ** 2 / 2
            scales[t] *= C[i, i, t]
        if i % 16 == 15 or i == D - 1:  # Logarithms are slow, but products overflow.
            for t in range(n):
                total += np.log(scales[t])
                scales[t] = 1.0
        for k in range(dof):
            for t in range(n):
                A[i, k, t] *= C[i, i, t]
                overlap[k, t] += h[i, t] * A[i, k, t]
    for i in range(D - 1, -1, -1):
        for k in range(dof):
            for t in range(n):
                A[i, k, t] = h[i, t] * overlap[k, t] - A[i, k, t]
            for j in range(i + 1, D):
                for t in range(n):
                    A[i, k, t] -= C[j, i, t] * A[j, k, t]
            for t in range(n):
                A[i, k, t] *= C[i, i, t]
        for j in range(i + 1, D):
            for t in range(n):
                h[i, t] += C[j, i, t] * h[j, t]
        for t in range(n):
            h[i, t] *= -C[i, i, t]
    return total


@_compiled
def _factorise(A: Array, observed: Array, floor: Array) -> Array:
    """Return each row's Cholesky factor, with its diagonal inverted.

    A missing entry becomes an independent standard normal observed at zero. That
    integrates it out, up to a constant, with no branch in any loop.
    """
    D, dof, n = A.shape
    C = np.empty((D, D, n))
    for i in range(D):
        for k in range(dof):
            for t in range(n):
                A[i, k, t] *= observed[i, t]
        for j in range(i + 1):
            for t in range(n):
                C[i, j, t] = floor[i, j] * observed[i, t] * observed[j, t]
            for k in range(dof):
                for t in range(n):
                    C[i, j, t] += A[i, k, t] * A[j, k, t]
            for k in range(j):
                for t in range(n):
                    C[i, j, t] -= C[i, k, t] * C[j, k, t]
            if j < i:
                for t in range(n):
                    C[i, j, t] *= C[j, j, t]
        for t in range(n):
            C[i, i, t] = 1 / np.sqrt(C[i, i, t] + (1 - observed[i, t]))
    return C
