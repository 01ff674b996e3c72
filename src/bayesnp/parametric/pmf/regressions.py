"""Given one side, each vector of the other is a linear regression.

Each user and each item has a vector: a bias, and then K factors. A rating is the two
biases, plus the inner product of the factors, plus noise.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bayesnp.numerics.arrays import Array, Indices
from bayesnp.numerics.jit import njit

_BLOCK = 256


class Side(NamedTuple):
    """The ratings of user or item i lie from ``starts[i]``, beside their partners.

    The last has none, and stands for any that were not seen.
    """

    starts: Indices
    partners: NDArray[np.int32]
    ratings: Array

    @classmethod
    def of(cls, own: Indices, partners: Indices, ratings: Array, n: int) -> "Side":
        """Sort the ratings by their codes on this side, which are below n."""
        order = np.argsort(own, kind="stable")
        starts = np.append(0, np.cumsum(np.bincount(own, minlength=n + 1)))
        return cls(starts, partners.astype(np.int32)[order], ratings[order])

    def owners(self) -> NDArray[np.int32]:
        """Return each rating's code on this side."""
        counts = np.diff(self.starts)
        return np.repeat(np.arange(len(counts), dtype=np.int32), counts)


class Data(NamedTuple):
    """The same ratings, in two orders."""

    users: Side
    items: Side


def alternate(users: Array, items: Array, data: Data, penalty: float) -> float:
    """Make an iteration of least squares in place, and return the penalised error."""
    ridge, centre = penalty * np.eye(users.shape[1]), np.zeros(users.shape[1])
    for side, own, other in (data.users, users, items), (data.items, items, users):
        squares = solve_side(side, other, ridge, centre, np.zeros(own.shape), own)
    return squares + penalty * (np.sum(users**2) + np.sum(items**2))


@njit(fastmath={"contract", "reassoc"})
def solve_side(
    side: Side,
    other: Array,
    ridge: Array,
    pull: Array,
    whitened: Array,
    own: Array,
    roots: Array | None = None,
) -> float:
    """Set each vector to L⁻ᵀ (L⁻¹ (Xᵀy + pull) + whitened), for LLᵀ = XᵀX + ridge.

    X has a row (1, factors) for each partner, and y is the ratings less their biases.
    Each row of both is multiplied by its entry of any ``roots``, in this side's order.
    Returns the sum of squared errors.
    """
    (starts, partners, ratings), M = side, own.shape[1]
    squares: Any = 0.0
    block = np.ones((_BLOCK, M + 1))
    gram = np.empty((M + 1, M + 1))
    L = np.empty((M, M))
    for i in range(len(own)):
        gram[:] = 0.0
        for top in range(starts[i], starts[i + 1], _BLOCK):
            n = min(_BLOCK, starts[i + 1] - top)
            for row in range(n):
                partner = np.uintp(partners[top + row])
                for k in range(1, M):
                    block[row, k] = other[partner, k]
                block[row, M] = ratings[top + row] - other[partner, 0]
                if roots is not None:
                    block[row, 0] = 1.0
                    for k in range(M + 1):
                        block[row, k] *= roots[top + row]
            gram += block[:n].T @ block[:n]
        vector = own[i]
        for j in range(M):
            for k in range(j + 1):
                rest = gram[j, k] + ridge[j, k]
                for m in range(k):
                    rest -= L[j, m] * L[k, m]
                L[j, k] = np.sqrt(rest) if k == j else rest / L[k, k]
            rest = gram[M, j] + pull[j]
            for m in range(j):
                rest -= L[j, m] * vector[m]
            vector[j] = rest / L[j, j]
        for j in range(M - 1, -1, -1):
            rest = vector[j] + whitened[i, j]
            for m in range(j + 1, M):
                rest -= L[m, j] * vector[m]
            vector[j] = rest / L[j, j]
        squares += gram[M, M]
        for j in range(M):
            squares -= 2 * vector[j] * gram[M, j]
            for k in range(M):
                squares += vector[j] * gram[j, k] * vector[k]
    return squares
