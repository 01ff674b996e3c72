"""The network f(x) = c + Σⱼ vⱼ tanh(bⱼ + Σ_d w_dj x_d), and the slope of its errors.

Its weights are one vector: D + 2 groups of H (w for each input, then b, then v), and
last c.
"""

from typing import NamedTuple, Self

import numpy as np
from numpy import float32 as single
from numpy.typing import NDArray

from bayesnp.numerics.arrays import Array
from bayesnp.numerics.jit import njit
from bayesnp.numerics.special import decay

_LANES = 16  # Loops over a multiple of this many rows are vectorised to their end.
# Lambert's continued fraction for tanh(a) / a, as polynomials in a².
_ABOVE = tuple(map(single, (1, 990, 135135, 4729725, 34459425)))
_BELOW = tuple(map(single, (45, 13860, 945945, 16216200, 34459425)))
_SATURATED = single(6.3)


class Data(NamedTuple):
    """The inputs as made by ``as_columns``, (D + 1, n), and the targets, (n,)."""

    inputs: Array
    y: Array
    table: NDArray[single]  # The inputs above y, padded with columns of zeros.

    @classmethod
    def of(cls, inputs: Array, y: Array) -> Self:
        table = np.zeros((len(inputs) + 1, len(y) + -len(y) % _LANES), single)
        table[:-1, : len(y)], table[-1, : len(y)] = inputs, y
        return cls(inputs, y, table)


def as_columns(X: Array) -> Array:
    """Return Xᵀ above a row of ones, of shape (D + 1, n)."""
    return np.ascontiguousarray(np.vstack([X.T, np.ones(len(X))]))


@njit
def forward(weights: Array, inputs: Array) -> tuple[Array, Array]:
    """Return f at each row, (n,), and the hidden units' values, (H, n)."""
    H = (len(weights) - 1) // (len(inputs) + 1)
    hidden = weights[: -H - 1].reshape(len(inputs), H).T @ inputs
    # tanh |a| = (1 − e) / (1 + e) for e = exp(−2|a|), and this exp is vectorised.
    decayed = decay(np.abs(hidden), 2.0)
    f = np.full(inputs.shape[1], weights[-1])
    for j in range(H):
        unit, e, v = hidden[j], decayed[j], weights[j - H - 1]
        for i in range(len(f)):
            unit[i] = np.copysign((1 - e[i]) / (1 + e[i]), unit[i])
            f[i] += v * unit[i]
    return f, hidden


@njit(fastmath={"reassoc", "contract"}, _nrt=False)
def rough_gradient(
    weights: Array, table: NDArray[single], work: NDArray[single], out: Array
) -> None:
    """Write the gradient of −|y − f|² / 2, in single precision and with tanh to 1e-5.

    It only steers a trajectory, whose end is judged exactly. ``work`` has H + 1 rows
    like those of ``table``. At these shapes, the loops are thrice as quick as BLAS.
    """
    H, D, n = len(work) - 1, len(table) - 1, table.shape[1]
    offset = single(weights[-1])
    for i in range(n):
        work[H, i] = table[D, i] - offset * table[D - 1, i]
    for j in range(H):
        bias, v = single(weights[(D - 1) * H + j]), single(weights[D * H + j])
        for i in range(n):
            work[j, i] = bias * table[D - 1, i]
        for d in range(D - 1):
            w = single(weights[d * H + j])
            for i in range(n):
                work[j, i] += w * table[d, i]
        for i in range(n):
            work[j, i] = _rough_tanh(work[j, i])
        for i in range(n):
            work[H, i] -= v * work[j, i]
    total = single(0)
    for i in range(n):
        total += work[H, i]
    out[-1] = total
    for j in range(H):
        total = single(0)
        for i in range(n):
            unit, error = work[j, i], work[H, i]
            total += error * unit
            work[j, i] = error * (single(1) - unit * unit)
        out[D * H + j] = total
        for d in range(D):
            total = single(0)
            for i in range(n):
                total += work[j, i] * table[d, i]
            out[d * H + j] = weights[D * H + j] * total


@njit(fastmath={"contract"}, forceinline=True)
def _rough_tanh(a: single) -> single:
    a = min(max(a, -_SATURATED), _SATURATED)
    square, above, below = a * a, single(0), single(0)
    for k in range(len(_ABOVE)):
        above, below = above * square + _ABOVE[k], below * square + _BELOW[k]
    return a * above / below
