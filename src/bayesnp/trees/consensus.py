"""One tree to stand for many.

A single draw is a poor summary, since most of its groups of leaves occur in few others.
The time at which two leaves part is far steadier, so the summary rests on its mean.
"""

import numpy as np
from numpy.typing import NDArray
from scipy.cluster.hierarchy import cophenet, linkage
from scipy.linalg import svdvals

from bayesnp.numerics.arrays import Array, Indices
from bayesnp.numerics.jit import njit
from bayesnp.trees.tree import Tree

# Of many large trees, an evenly spaced few are read.
_MAX_PAIRS_READ = 10**9

_MOST_CLUSTERS = 30


def average_tree(trees: list[Tree]) -> Tree:
    """Return the binary tree that average linkage fits to the mean parting times."""
    if (n := trees[0].n_leaves) == 1:
        return trees[0]
    n_read = min(len(trees), _MAX_PAIRS_READ // n**2)
    read = (trees[k * len(trees) // n_read] for k in range(n_read))
    merges = linkage(sum(cophenet(tree.to_linkage()) for tree in read), "average")
    parent = np.append(np.full(2 * n - 1, 2 * n - 1), -1)
    parent[merges[:, :2].astype(np.intp)] = n + np.arange(n - 1)[:, None]
    heights = np.clip(merges[:, 2] / n_read, np.finfo(float).tiny, 1)
    return Tree(parent, np.concatenate([np.full(n, np.inf), -np.log(heights), [0]]))


def support(tree: Tree, trees: list[Tree]) -> Array:
    """Return the share of the trees that have each node's group of leaves."""
    # A set of leaves is known by the sum of their random 64-bit keys.
    keys = np.random.default_rng(0).integers(2**64, size=tree.n_leaves, dtype=np.uint64)
    own = _sum_keys(tree.parent, keys)
    found = [np.isin(own, _sum_keys(t.parent, keys), kind="sort") for t in trees]
    return np.mean(found, axis=0)


@njit
def _sum_keys(parent: Indices, keys: NDArray[np.uint64]) -> NDArray[np.uint64]:
    sums = np.zeros(len(parent), np.uint64)
    for node in range(len(parent) - 1):
        if node < len(keys):
            sums[node] = keys[node]
        sums[parent[node]] += sums[node]
    return sums


def best_cut(tree: Tree, X: Array) -> Indices:
    """Return the cut with the best BIC, as Gaussians that share one covariance.

    That has a ridge of D / n of its mean variance, so few rows cannot make it singular.
    """
    n, D = X.shape

    def score(labels: Indices) -> float:
        sizes = np.bincount(labels)
        means = (labels == np.arange(len(sizes))[:, None]) @ X / sizes[:, None]
        variances = np.zeros(D)
        variances[:n] = svdvals(X - means[labels]) ** 2 / max(n - len(sizes), 1)
        log_determinant = np.log(variances + variances.sum() / n + 1e-12).sum()
        penalty = len(sizes) * (D + 1) * np.log(n)
        return float(2 * sizes @ np.log(sizes) - n * log_determinant - penalty)

    return max(map(tree.cut, range(1, 2 + min(n // 3, _MOST_CLUSTERS))), key=score)
