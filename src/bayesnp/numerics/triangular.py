"""Cholesky factors within compiled loops, in place, where LAPACK would cost a copy."""

import math

from bayesnp.numerics.arrays import Array
from bayesnp.numerics.dispatch import in_loop, lean


@lean
def factorise(matrix: Array) -> bool:
    """Overwrite LLᵀ with L. Return whether it was positive definite."""
    M = len(matrix)
    for j in range(M):
        if not matrix[j, j] > 0:
            return False
        # Row j holds a copy of column j, so that the inner loop runs along rows.
        pivot, column = math.sqrt(matrix[j, j]), matrix[j, j + 1 :]
        matrix[j, j] = pivot
        for i in range(M - j - 1):
            column[i] = entry = matrix[j + 1 + i, j] / pivot
            matrix[j + 1 + i, j], row = entry, matrix[j + 1 + i, j + 1 :]
            for m in range(i + 1):
                row[m] -= entry * column[m]
        for i in range(M - j - 1):
            column[i] = 0.0
    return True


@lean
def invert(factor: Array) -> None:
    """Overwrite L with L⁻¹."""
    for i in range(len(factor)):
        row, reciprocal = factor[i], 1 / factor[i, i]
        for j in range(i):
            entry, row[j] = row[j] * reciprocal, 0.0
            for m in range(j + 1):
                row[m] -= entry * factor[j, m]
        row[i] = reciprocal


@in_loop
def update_inverse(W: Array, vector: Array, weight: float, scratch: Array) -> float:
    """Turn W = L⁻¹ for a matrix A into that for A + weight · vvᵀ, in O(D²).

    The weight may be negative. Returns the new determinant over the old.

    With z = Wv and tᵢ = 1 + weight · Σⱼ≤ᵢ zⱼ², row i of W becomes
    (Wᵢ − weight · zᵢ Σⱼ<ᵢ zⱼWⱼ / tᵢ₋₁) √(tᵢ₋₁ / tᵢ).
    """
    ratio = 1.0
    for i in range(len(vector)):
        z = scratch[i] = 0.0
        for j in range(i + 1):
            z += W[i, j] * vector[j]
        pull, grown = weight * z / ratio, ratio + weight * z * z
        shrink = math.sqrt(ratio / grown)
        for j in range(i + 1):
            old = W[i, j]
            W[i, j] = (old - pull * scratch[j]) * shrink
            scratch[j] += z * old
        ratio = grown
    return ratio
