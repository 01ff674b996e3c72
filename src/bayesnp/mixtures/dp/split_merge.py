"""Sequentially allocated splits and merges of a partition (Dahl 2003)."""

import math

from bayesnp.families.base import Clusters, Family
from bayesnp.families.loops import copy_cluster, log_predictive, move_row
from bayesnp.numerics.arrays import Array, Indices, Rng
from bayesnp.numerics.dispatch import lean
from bayesnp.numerics.jit import njit


@njit(_nrt=False)
def split_merge(
    rng: Rng,
    family: Family,
    rows: Array,
    order: Indices,
    labels: Indices,
    clusters: Clusters,
    alpha: float,
    discount: float,
    scratch: Indices,
) -> None:
    """Propose to split or merge the clusters of two random rows, in place.

    If they share a cluster, each founds a part, and the other rows join one by one in
    random order, with probability q in all. If not, q is the probability that this
    would have made their two clusters. A split is accepted with probability
    p(split) / (p(merged) q), and a merge with the inverse. Outliers take no part.

    The two tend to be near in ``order``, which finds clusters that overlap sooner. The
    last four clusters must be empty. ``scratch`` has shape (2, n + 1).
    """
    n, counts = len(rows), clusters.counts
    place = int(rng.random() * n)
    i, j = order[place], order[(place + 1 + int(rng.random() ** 3 * (n - 1))) % n]
    if min(labels[i], labels[j]) < 0:
        return
    if counts[labels[i]] < counts[labels[j]]:
        i, j = j, i
    a, b, log_u = labels[i], labels[j], -rng.standard_exponential()
    members, sides = scratch[0], scratch[1]
    members[0], members[1], size = i, j, 2
    for t in range(n):  # A branch here would often be mispredicted.
        members[size] = t
        size += ((labels[t] == a) | (labels[t] == b)) & (t != i) & (t != j)
    empty, K_merged, spare = len(counts) - 1, -int(a != b), 0
    for k in range(empty, -1, -1):
        K_merged, spare = (K_merged + 1, spare) if counts[k] else (K_merged, k)
    parts, opening = empty - 2, math.log(alpha + K_merged * discount)
    members, gain = members[:size], 0.0

    if a != b:
        copy_cluster(clusters, a, spare)
        for t in members:
            if labels[t] == b:
                move_row(family, clusters, spare, rows, t, 1)
        gain = -opening - _split_gain(clusters, spare, a, b, discount)
    # Since q ≤ 1, most merges fail before q is known.
    if a == b or log_u < gain:
        log_q = _allocate(rng, family, rows, labels, clusters, members, sides, discount)
        if a == b:
            gain = opening + _split_gain(clusters, a, parts, parts + 1, discount)
        if log_u < gain + (-log_q if a == b else log_q):
            copy_cluster(clusters, parts if a == b else spare, a)
            source, target = (parts + 1, spare) if a == b else (empty, b)
            copy_cluster(clusters, source, target)
            for position, t in enumerate(members):
                labels[t] = spare if a == b and sides[position] else a
    for k in (parts, parts + 1, parts if a == b else spare):
        copy_cluster(clusters, empty, k)


@lean
def _split_gain(
    clusters: Clusters, whole: int, a: int, b: int, discount: float
) -> float:
    """Return log p(split) − log p(merged), but for the factor that opens a cluster."""
    counts, logs = clusters.counts, clusters.log_marginals
    gain = logs[a] + logs[b] - logs[whole]
    gain += math.lgamma(counts[a] - discount) + math.lgamma(counts[b] - discount)
    return gain - math.lgamma(counts[whole] - discount) - math.lgamma(1 - discount)


@lean
def _allocate(
    rng: Rng,
    family: Family,
    rows: Array,
    labels: Indices,
    clusters: Clusters,
    members: Indices,
    sides: Indices,
    discount: float,
) -> float:
    """Share out the members between parts that the first two found, and return log q.

    If those two are in different clusters, the rest follow their labels.
    """
    is_forced, log_q = labels[members[0]] != labels[members[1]], 0.0
    counts, parts = clusters.counts, len(clusters.counts) - 3
    for position in range(len(members)):
        side = position
        if position >= 2:
            other = position + int(rng.random() * (len(members) - position))
            members[position], members[other] = members[other], members[position]
            t = members[position]
            odds = (counts[parts + 1] - discount) / (counts[parts] - discount)
            log_odds = math.log(odds)
            for side in range(2):
                log = log_predictive(family, clusters, parts + side, rows, t, 0)
                log_odds += (2 * side - 1) * log
            likelier, total = int(log_odds > 0), 1 + math.exp(-abs(log_odds))
            if is_forced:
                side = int(labels[t] == labels[members[1]])
            else:
                side = likelier if rng.random() * total < 1 else 1 - likelier
            log_q -= math.log(total) + (side != likelier) * abs(log_odds)
        move_row(family, clusters, parts + side, rows, members[position], 1)
        sides[position] = side
    return log_q
