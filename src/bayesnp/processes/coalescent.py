"""Kingman's coalescent, a distribution on binary trees."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from bayesnp.base.numbers import read_numbers
from bayesnp.numerics.arrays import Array, Rng, Seed
from bayesnp.numerics.jit import njit
from bayesnp.processes.checks import MAX_NUMBERS, read_count, store_number


@njit
def coalesce(rng: Rng, n: int, rate: float) -> Array:
    """Return the linkage of n lineages, of which each pair merges at the given rate."""
    linkage, sizes = np.empty((n - 1, 4)), np.ones(2 * n - 1)
    alive, time = np.arange(n), 0.0
    for row in range(n - 1):
        k = n - row
        time += rng.standard_exponential() / (rate * k * (k - 1) / 2)
        # The first k entries are alive. The last of them fills the gap that one leaves.
        i, j = int(rng.random() * k), int(rng.random() * (k - 1))
        a, alive[i] = alive[i], alive[k - 1]
        b, alive[j] = alive[j], n + row
        sizes[n + row] = sizes[a] + sizes[b]
        linkage[row, 0], linkage[row, 1] = min(a, b), max(a, b)
        linkage[row, 2], linkage[row, 3] = time, sizes[n + row]
    return linkage


@dataclass(frozen=True)
class KingmanCoalescent:
    """A random tree, built from the leaves up by merging pairs of lineages.

    A tree is a SciPy linkage of shape (n − 1, 4), which ``dendrogram`` and ``fcluster``
    accept. Its heights are the times of the merges.

    Parameters
    ----------
    rate : float
        The rate at which each pair merges, above zero. The root's mean height is
        2 (1 − 1 / n) / rate.
    """

    rate: float = 1.0

    def __post_init__(self) -> None:
        store_number(self, "rate")

    def sample(self, n_leaves: int, random_state: Seed = None) -> Array:
        """Draw one tree with at least two leaves."""
        n = read_count(n_leaves, "n_leaves", least=2, most=MAX_NUMBERS // 4)
        return coalesce(np.random.default_rng(random_state), n, self.rate)

    def log_density(self, linkage: ArrayLike) -> float:
        """Return the joint log density of which pairs merged, and when.

        If there were k lineages for a time δₖ, the density is
        Πₖ rate · exp(−rate · δₖ k (k − 1) / 2).
        """
        waits = _read_waits(linkage)
        k = np.arange(len(waits) + 1.0, 1, -1)
        return float((np.log(self.rate) - self.rate * waits * k * (k - 1) / 2).sum())


def _read_waits(linkage: ArrayLike) -> Array:
    """Return the time before each merge, of a linkage that really is a tree."""
    if (rows := read_numbers(linkage, "linkage")).shape[1:] != (4,):
        raise ValueError(f"linkage must have shape (n - 1, 4), not {rows.shape}.")
    children, parents = rows[:, :2], len(rows) + 1 + np.arange(len(rows))
    is_each_once = np.array_equal(np.sort(children, None), np.arange(children.size))
    if not is_each_once or (children >= parents[:, None]).any():
        raise ValueError("linkage must merge each cluster once, after it is formed.")
    if ((waits := np.diff(rows[:, 2], prepend=0)) < 0).any():
        raise ValueError("linkage must have heights that rise from zero, row by row.")
    return waits
