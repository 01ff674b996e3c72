"""Greedy merging by Bayesian hypothesis tests (Heller and Ghahramani 2005).

Give a partition of some rows the weight ∏ α Γ(nₖ) p(rows of cluster k). At each node of
the tree, ``whole`` is the log weight of its rows as one cluster, and ``total`` sums
over all the partitions that cut its subtree:

    total = log(exp(whole) + exp(total of one child + total of the other)).

The paper's d p(D | T) is exp(total), and its r is exp(whole − total). The leaves are
nodes 0 to n − 1, and merge t makes node n + t.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import gammaln

from bayesnp.families.base import Clusters, Family
from bayesnp.families.loops import copy_cluster, log_predictive, move_row
from bayesnp.numerics.arrays import Array, Indices, Mask
from bayesnp.numerics.dispatch import in_loop
from bayesnp.numerics.jit import njit

# A later partner must be better by more than rounding, so ties fall alike in any units.
_TIE = 1e-7
# Added to the log odds of a pair from one group, so that those merge first.
_PRIORITY = 1e6


class _Forest(NamedTuple):
    """The merges so far. A node's rows are a run in a linked list."""

    pairs: Indices
    is_root: Mask
    totals: Array
    partners: Indices
    odds: Array
    first: Indices
    last: Indices
    following: Indices
    groups: Indices


def agglomerate(
    family: Family,
    X: Array,
    clusters: Clusters,
    alpha: float,
    by_posterior: bool,
    groups: Indices | None = None,
) -> Indices:
    """Merge the best pair, n − 1 times, and return the pairs.

    The paper's best has the largest r. That favours large subtrees, and one can
    snowball through its neighbours. The other choice is the largest Bayes factor, which
    does not. Given ``groups``, each is made one subtree first, but for those of −1.

    There are 2n + 1 clusters, of which the first n are the leaves. Each node gets its
    own, the next stays empty, and the last is for trials.

    Each root remembers its best partner among the older roots. Once that partner has
    gone, the old odds are still an upper bound, so the search is repeated only if they
    come to the top (Müllner 2011). No matrix of pairs is kept.
    """
    n, nodes = len(X), np.arange(len(clusters.counts))
    forest = _Forest(
        np.empty((n - 1, 2), np.intp),
        nodes < n,
        math.log(alpha) + clusters.log_marginals,
        np.full(len(nodes), -1),
        np.full(len(nodes), np.inf),
        nodes.copy(),
        nodes.copy(),
        nodes.copy(),
        np.full(len(nodes), -1) if groups is None else np.resize(groups, len(nodes)),
    )
    node = n
    while node < 2 * n - 1:
        node = _advance(family, X, clusters, alpha, by_posterior, forest, node)
    return forest.pairs


@njit(_nrt=False)
def _advance(
    family: Family,
    X: Array,
    clusters: Clusters,
    alpha: float,
    by_posterior: bool,
    forest: _Forest,
    node: int,
) -> int:
    """Make a few searches and merges, so that Ctrl-C is heard. Return the next node."""
    pairs, is_root, totals, partners, odds, first, last, following, groups = forest
    n, trial, log_alpha = len(X), len(clusters.counts) - 1, math.log(alpha)
    counts, logs = clusters.counts, clusters.log_marginals
    for _ in range(16):
        if node == 2 * n - 1:
            break
        a, top = -1, -math.inf
        for root in range(node):
            if is_root[root] and odds[root] > top + _TIE:
                a, top = root, odds[root]
        b = partners[a]
        if b < 0 or not is_root[b]:
            odds[a] = -math.inf
            for root in range(a - 1, -1, -1):
                is_kin = groups[a] == groups[root] >= 0
                if is_root[root] and (is_kin or odds[a] < _PRIORITY / 2):
                    value = _join(family, X, clusters, first, following, a, root, False)
                    if by_posterior:
                        value += log_alpha + math.lgamma(counts[a] + counts[root])
                    apart = totals if by_posterior else logs
                    value += is_kin * _PRIORITY - (apart[a] + apart[root])
                    if value > odds[a] + _TIE:
                        odds[a], partners[a] = value, root
            continue
        whole = log_alpha + _join(family, X, clusters, first, following, a, b, True)
        whole += math.lgamma(counts[a] + counts[b])
        totals[node] = np.logaddexp(whole, totals[a] + totals[b])
        copy_cluster(clusters, trial, node)
        first[node], following[last[a]], last[node] = first[a], first[b], last[b]
        pairs[node - n, 0], pairs[node - n, 1] = b, a
        is_root[a], is_root[b], is_root[node] = False, False, True
        groups[node] = groups[a] if groups[a] == groups[b] else -1
        node += 1
    return node


@in_loop
def _join(
    family: Family,
    X: Array,
    clusters: Clusters,
    first: Indices,
    following: Indices,
    a: int,
    b: int,
    keep: bool,
) -> float:
    """Return log p(rows) for two nodes' rows. ``keep`` saves their union."""
    counts, logs = clusters.counts, clusters.log_marginals
    trial = len(counts) - 1
    large, small = (a, b) if counts[a] >= counts[b] else (b, a)
    row = first[small]
    if counts[small] == 1 and not keep:
        return logs[large] + log_predictive(family, clusters, large, X, row, 0)
    copy_cluster(clusters, large, trial)
    for _ in range(int(counts[small])):
        move_row(family, clusters, trial, X, row, 1)
        row = following[row]
    return logs[trial]


def weigh(pairs: Indices, clusters: Clusters, alphas: Array) -> tuple[Array, Array]:
    """Return log r of each node, and the bound on the log evidence, for each α.

    The shapes are (2n − 1, A) and (A,). The bound is p(X, the partition cuts the tree).
    """
    n = len(pairs) + 1
    nodes = gammaln(clusters.counts[:-2]) + clusters.log_marginals[:-2]
    wholes = np.add.outer(nodes, np.log(alphas))
    totals = wholes.copy()
    for node, (a, b) in enumerate(pairs, n):
        totals[node] = np.logaddexp(wholes[node], totals[a] + totals[b])
    return wholes - totals, totals[-1] - np.log(np.add.outer(range(n), alphas)).sum(0)


def descend(pairs: Indices, log_r: Array) -> tuple[Array, Array]:
    """Return log P(a node is a cluster), and log P(it lies within one), for each.

    It is a cluster with probability r times the product of 1 − r over its ancestors.
    """
    reached, within = np.zeros_like(log_r), log_r.copy()
    with np.errstate(divide="ignore"):
        parted = np.log(-np.expm1(log_r))
    for node, children in reversed(list(enumerate(pairs, len(pairs) + 1))):
        reached[children] = reached[node] + parted[node]
        within[children] = np.logaddexp(
            within[node], (reached[children] + log_r[children])
        )
    return reached + log_r, within


def as_linkage(pairs: Indices, heights: Array, inliers: Mask) -> Array:
    """List the inliers' merges by height, as SciPy expects, and then add the others."""
    n, m, others = len(inliers), len(pairs) + 1, np.flatnonzero(~inliers)
    names = np.append(np.flatnonzero(inliers), np.arange(n, 2 * n - 1))
    pairs = np.vstack([names[pairs], np.c_[names[2 * m - 2 : -1], others]])
    heights = np.r_[
        np.zeros(n), heights[m:].round(10), np.full(n - m, heights.max() + 1)
    ]
    sizes = np.ones(2 * n - 1)
    for node, children in enumerate(pairs, n):  # Only rounding can invert two.
        heights[node] = max(heights[node], *heights[children])
        sizes[node] = sizes[children].sum()
    order = np.argsort(heights[n:], kind="stable")
    names = np.append(np.arange(n), n + np.argsort(order))
    return np.column_stack([np.sort(names[pairs]), heights[n:], sizes[n:]])[order]
