"""The columns of a binary matrix under the buffet: their prior, births and deaths.

A sweep works on a fixed number of slots. For the row in hand, ``z`` says which slots it
has, and ``others`` how many other rows have each. The row's *singletons* are the slots
that it alone has. A slot that no row has is free.

Proposing ``rng.poisson(α / N)`` singletons in place of the present ones is a draw from
their prior. So accepting by the likelihood ratio is exact, with no truncation. Refusing
what the slots cannot hold restricts the prior to matrices of at most that many columns.
"""

import numpy as np
from numpy.typing import NDArray
from scipy.special import betaln

from bayesnp.numerics.arrays import Array, Indices, Rng
from bayesnp.numerics.jit import njit

Binary = NDArray[np.bool_]


def log_prior(counts: Indices, n_rows: int, mass: float) -> float:
    """Return Σₖ log α (N − mₖ)! (mₖ − 1)! / N!, the columns' factor in P([Z])."""
    return float((np.log(mass) + betaln(counts, n_rows - counts + 1)).sum())


def with_room(Z: Binary, n_slots: int) -> tuple[Binary, Indices]:
    """Return Z with free slots after its columns, and how many rows have each slot."""
    slots, counts = np.zeros((len(Z), n_slots), bool), np.zeros(n_slots, np.intp)
    slots[:, : Z.shape[1]], counts[: Z.shape[1]] = Z, np.ones(len(Z)) @ Z
    return slots, counts


def prune(slots: Binary, counts: Indices) -> Binary:
    """Drop the free slots."""
    return slots.take(np.flatnonzero(counts), axis=1)


@njit(inline="always")
def accept(rng: Rng, log_ratio: float) -> bool:
    """Make a Metropolis decision."""
    return rng.standard_exponential() > -log_ratio


@njit(inline="always")
def flips(rng: Rng, has: bool, odds: float, log_ratio: float) -> bool:
    """Say whether Gibbs sampling changes an entry.

    ``odds`` are the prior odds of a one, which for a shared slot are m / (N − m).
    ``log_ratio`` is what the change would add to the log likelihood.
    """
    against = np.exp(-log_ratio) * (odds if has else 1 / odds)
    return rng.random() * (1 + against) < 1


@njit(inline="always")
def count_singletons(z: Binary, others: Indices, width: int) -> tuple[int, int]:
    """Return how many singletons the row has, and the most that it could have."""
    n_singletons, room = 0, len(others)
    for k in range(width):
        room -= others[k] > 0
        n_singletons += z[k] & (others[k] == 0)
    return n_singletons, room


@njit
def replace_singletons(z: Binary, others: Indices, width: int, n_new: int) -> int:
    """Make the row's singletons the first ``n_new`` slots that no other row has.

    Returns the new width: the number of slots that have been in use so far.
    """
    for k in range(len(z)):
        if others[k] == 0:
            z[k] = n_new > 0
            width, n_new = max(width, (k + 1) * z[k]), n_new - 1
    return width


@njit
def shuffle(rng: Rng, order: Indices, width: int) -> None:
    """Begin ``order`` with a random order in which to visit the slots.

    Draw it again after each birth or death. Visiting by slot would put young features
    last, and an order that depends on the state biases Gibbs sampling.
    """
    for k in range(width):
        other = int(rng.random() * (k + 1))
        order[k] = order[other]
        order[other] = k


@njit(inline="always")
def add_row(total: Array, factor: float, rows: Array, k: int) -> None:
    """Add a multiple of ``rows[k]`` to a vector."""
    for d in range(len(total)):
        total[d] += factor * rows[k, d]
