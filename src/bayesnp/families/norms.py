"""The Gaussian's quadratic forms ‖Wr‖², for matrix k of W and row t, within loops."""

from bayesnp.numerics.arrays import Array
from bayesnp.numerics.dispatch import in_loop


@in_loop
def squared_norm(W: Array, k: int, rows: Array, t: int, D: int, M: int) -> float:
    """Return ‖Wr‖², for the first D rows and M columns of W."""
    total = 0.0
    for i in range(D):
        z = 0.0
        for j in range(M):
            z += W[k, i, j] * rows[t, j]
        total += z * z
    return total


@in_loop
def mahalanobis(W: Array, k: int, rows: Array, t: int) -> float:
    """Return (y − m)ᵀΨ⁻¹(y − m), given each cluster's L⁻¹."""
    # In so few columns the loops would cost most, and a constant unrolls them.
    if rows.shape[1] == 2:
        return _triangular_norm(W, k, rows, t, 2)
    if rows.shape[1] == 3:
        return _triangular_norm(W, k, rows, t, 3)
    if rows.shape[1] == 4:
        return _triangular_norm(W, k, rows, t, 4)
    if rows.shape[1] == 5:
        return _triangular_norm(W, k, rows, t, 5)
    return _triangular_norm(W, k, rows, t, rows.shape[1])


@in_loop
def lag_norm(W: Array, k: int, rows: Array, t: int, D: int) -> float:
    """Return the part of that which is due to an autoregression's earlier steps."""
    return _triangular_norm(W, k, rows, t, rows.shape[1] - D)


@in_loop
def _triangular_norm(W: Array, k: int, rows: Array, t: int, M: int) -> float:
    total = 0.0
    for i in range(M - 1):
        z = W[k, i + 1, 0] * rows[t, 0]
        for j in range(i + 1):
            z += W[k, i + 1, j + 1] * rows[t, j + 1]
        total += z * z
    return total
