"""The steps of a sweep, and all that the parameters' updates need to know of a path.

Neighbouring sequences are packed into shards, by their lengths alone. Statistics are
summed within each shard, and then in order, so that workers can share the shards out
without changing a digit.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from bayesnp.families.base import Family, Parameters, Statistics, add
from bayesnp.families.loops import empty_statistics, log_density
from bayesnp.numerics.arrays import Array, Indices, Mask
from bayesnp.numerics.jit import njit
from bayesnp.sequences.hmm.forward_backward import Path

# A worker's part should take long beside the calls that start it.
_LEAST_STEPS, _MOST_SHARDS = 5000, 64


class Data(NamedTuple):
    """A family's rows, the steps that begin sequences, and the shards' edges."""

    rows: Array
    first: Mask
    edges: Indices

    @classmethod
    def of(cls, rows: Array, first: Mask, least_steps: int = _LEAST_STEPS) -> "Data":
        """Begin a shard at the first new sequence after each of some even marks."""
        T = len(rows)
        starts = np.append(np.flatnonzero(first), T)
        marks = np.linspace(0, T, 1 + min(max(T // least_steps, 1), _MOST_SHARDS))
        return cls(rows, first, np.unique(starts[np.searchsorted(starts, marks)]))


class PathStatistics(NamedTuple):
    """A path among K states, and what it says of their parameters."""

    path: Path
    counts: Array  # (K + 1, K), of transitions
    stats: Statistics  # of K states in the first shard, then K in the second, …
    log_likelihoods: Array  # of each shard, given the path


@njit
def path_statistics(
    family: Family, theta: Parameters, data: Data, path: Path
) -> PathStatistics:
    """Add up a path. Rows that need augmenting give statistics of no use."""
    (rows, first, edges), K = data, len(theta.log_constants)
    counts, logs = np.zeros((K + 1, K)), np.zeros(len(edges) - 1)
    sizes, sums = stats = empty_statistics(family, K * len(logs))
    for shard in range(len(logs)):
        log = 0.0
        for t in range(edges[shard] - edges[0], edges[shard + 1] - edges[0]):
            k: Any = np.intp(path[t])
            counts[0 if first[t] else path[t - 1] + 1, k] += 1
            if not math.isnan(rows[t, 0]):
                sizes[shard * K + k] += 1
                add(family, sums, shard * K + k, rows, t, 1.0)
                log += log_density(family, theta, k, rows, t)
        logs[shard] = log
    return PathStatistics(path, counts, stats, logs)


@njit
def keep_states(
    whole: PathStatistics, weights: Array, keeps_all: bool = False
) -> tuple[Array, Array, Statistics, float]:
    """Forget the states that are off the path, which is renumbered, and sum the shards.

    Returns β, the transitions' counts, the statistics and the log likelihood. The
    weight of the other states is left at 0, since it is redrawn before it is next read.
    """
    path, old_counts, (old_sizes, old_sums), logs = whole
    K = 0
    labels = np.zeros(len(old_counts), np.intp)
    kept = np.zeros(len(old_counts), np.intp)
    for k in range(old_counts.shape[1]):
        size = 0.0
        for row in range(len(old_counts)):
            size += old_counts[row, k]
        if size or keeps_all:
            labels[k], kept[K], K = K, k, K + 1
    if old_counts.shape[1] > K:
        for t in range(len(path)):
            path[t] = labels[path[t]]
    _, P, Q = old_sums.shape
    beta, counts, total = np.zeros(K + 1), np.zeros((K + 1, K)), 0.0
    sizes, sums = np.zeros(K), np.zeros((K, P, Q))
    for k in range(K):
        beta[k] = weights[kept[k]]
        for row in range(K + 1):
            counts[row, k] = old_counts[kept[row - 1] + 1 if row else 0, kept[k]]
        for group in range(kept[k], len(old_sizes), old_counts.shape[1]):
            sizes[k] += old_sizes[group]
            for p in range(P):
                for q in range(Q):
                    sums[k, p, q] += old_sums[group, p, q]
    for log in logs:
        total += log
    return beta, counts, Statistics(sizes, sums), total
