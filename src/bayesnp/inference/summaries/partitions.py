"""Summaries of drawn partitions that do not depend on how the clusters are numbered."""

import math

import numpy as np
from numpy.typing import NDArray
from scipy.stats import mode

from bayesnp.numerics.arrays import Array, Indices
from bayesnp.numerics.jit import njit

#: The most rows for which a matrix of all pairs is made. It then takes 800 MB.
MAX_PAIRED_ROWS = 10_000
# Comparing all pairs of draws reads at most about this many labels.
_MAX_COMPARISONS = 2e8
_MOST_VOTES = 200


def canonical_labels(labels: NDArray) -> Indices:
    """Number the clusters from 0, in order of first appearance."""
    _, first, inverse = np.unique(labels, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(first))[inverse]


def by_size(labels: NDArray) -> tuple[Indices, NDArray]:
    """Number the clusters from the largest. Also return each one's old label."""
    old, first, inverse, sizes = np.unique_all(labels)
    order = np.lexsort((first, -sizes))
    return np.argsort(order)[inverse], old[order]


def representative(draws: NDArray[np.integer] | list[NDArray[np.integer]]) -> int:
    """Return the index of the draw that is nearest on average to the others.

    The distance is the variation of information, 2 H(a, b) − H(a) − H(b), as in Wade
    and Ghahramani (2018). It comes from contingency tables, so no pairs of rows are
    formed. Of many or long draws, an evenly spaced few are compared.

    Parameters
    ----------
    draws : ndarray of shape (n_draws, n_rows)
        Labels from 0.
    """
    n_draws, n_rows = len(draws), len(draws[0])
    n_compared = min(n_draws, 200, max(8, int(np.sqrt(_MAX_COMPARISONS / n_rows))))
    compared = np.arange(n_compared) * n_draws // n_compared
    labels = np.array([draws[i] for i in compared], np.int32)
    orders = np.argsort(labels, axis=1, kind="stable")
    entropy = _joint_entropies(labels, orders, int(labels.max()) + 1)
    loss = 2 * entropy.mean(axis=1) - np.diag(entropy)
    # Rounding must not choose between draws that are one partition.
    return int(compared[np.argmin(loss.round(10))])


def vote(draws: list[NDArray[np.integer]], labels: NDArray[np.integer]) -> Indices:
    """Move each row to the cluster of ``labels`` in which the draws mostly put it.

    A draw's cluster stands for the one that shares most rows with it. So a cluster that
    does not recur is emptied. The label −1 stands only for itself.
    """
    K, ballots = int(labels.max()) + 2, []
    for draw in draws[:: 1 + len(draws) // _MOST_VOTES]:
        shared = np.zeros((int(draw.max()) + 2, K), int)
        np.add.at(shared, (draw, labels), 1)
        matches = np.where(
            shared[:, :-1].any(axis=1), shared[:, :-1].argmax(axis=1), -1
        )
        ballots.append(np.where(draw < 0, -1, matches[draw]).astype(np.int32))
    return mode(ballots, axis=0).mode.astype(np.intp)


def coclustering(draws: NDArray[np.integer]) -> Array:
    """Return, for each pair of rows, the share of the draws that puts them together.

    Parameters
    ----------
    draws : ndarray of shape (n_draws, n_rows)
    """
    check_paired_rows(draws.shape[1])
    return _agreement(np.ascontiguousarray(draws.T, dtype=np.int32))


def check_paired_rows(n_rows: int) -> None:
    """Refuse a matrix of all pairs of too many rows."""
    if n_rows > MAX_PAIRED_ROWS:
        raise ValueError(
            f"A matrix of all pairs of {n_rows:,} rows is too large: the limit is "
            f"{MAX_PAIRED_ROWS:,}. Choose fewer rows."
        )


@njit
def _joint_entropies(draws: NDArray[np.int32], orders: Indices, K: int) -> Array:
    """Return H(a, b) for each pair of draws, one row of their table at a time."""
    n_draws, n_rows = draws.shape
    entropy = np.zeros((n_draws, n_draws))
    counts = np.zeros(K)
    for a in range(n_draws):
        order = orders[a]
        for b in range(a + 1):
            first, second, start = draws[a], draws[b], 0
            for end in range(1, n_rows + 1):
                counts[second[order[end - 1]]] += 1
                if end < n_rows and first[order[end]] == first[order[start]]:
                    continue
                for row in order[start:end]:
                    count = counts[second[row]]
                    if count:
                        entropy[a, b] -= count / n_rows * math.log(count / n_rows)
                        counts[second[row]] = 0
                start = end
            entropy[b, a] = entropy[a, b]
    return entropy


@njit
def _agreement(labels: NDArray[np.int32]) -> Array:
    n_rows, n_draws = labels.shape
    shares = np.empty((n_rows, n_rows))
    for i in range(n_rows):
        for j in range(i + 1):
            count = 0
            for draw in range(n_draws):
                count += labels[i, draw] == labels[j, draw]
            shares[i, j] = shares[j, i] = count / n_draws
    return shares
