"""Pairwise distances between rows."""

import numpy as np

from bayesnp.numerics.arrays import Array
from bayesnp.numerics.jit import njit


def squared_distances(X: Array, Z: Array) -> Array:
    """Return ‖xᵢ − zⱼ‖², of shape (n, m), for X of shape (n, d) and Z of (m, d).

    Differences are taken first. Expanding the square would let BLAS do the work,
    but leaves rounding error where two rows are equal, which a rough kernel's
    square root magnifies.
    """
    distances = np.zeros((len(X), len(Z)))
    _add_squares(distances, np.ascontiguousarray(X), np.ascontiguousarray(Z.T))
    return distances


@njit
def _add_squares(distances: Array, X: Array, columns: Array) -> None:
    # The innermost loop runs along contiguous rows, so it is vectorised.
    for i in range(X.shape[0]):
        row = distances[i]
        for d in range(X.shape[1]):
            x, column = X[i, d], columns[d]
            for j in range(len(row)):
                row[j] += (x - column[j]) ** 2
