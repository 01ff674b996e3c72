"""The density of one more leaf, which is a mixture of round Gaussians."""

import math

import numpy as np

from bayesnp.numerics.arrays import Array, Indices
from bayesnp.numerics.batches import row_batches
from bayesnp.numerics.jit import njit
from bayesnp.numerics.special import log_sum_exp
from bayesnp.trees.branching import count_leaves
from bayesnp.trees.messages import downward, heights, on_edge, upward
from bayesnp.trees.sampler import Rows, filled
from bayesnp.trees.state import State

TIMES_PER_EDGE = 3
_BATCH_ENTRIES = 10**6
_GOLDEN = (math.sqrt(5) - 1) / 2


def log_predictive(states: list[State], rows: Rows, new: Array) -> Array:
    """Return the log density of each new scaled row, averaged over the states.

    Its gaps are integrated out, for each pattern of them in turn.
    """
    patterns, which = np.unique(~np.isnan(new), axis=0, return_inverse=True)
    new, groups = rows.rotation.apply(np.nan_to_num(new)), []
    total = np.full(len(new), -np.inf)
    for index, seen in enumerate(patterns):
        members = np.flatnonzero(which.ravel() == index)
        groups.append((members, *rows.rotation.marginal(seen)))
    for index, state in enumerate(states):
        # Each tree takes its times at other quantiles, so together they cover all.
        offset = (0.5 + index * _GOLDEN) % 1
        weight, mean, variance = components(*state[:7], filled(rows, state), offset)
        for members, project, log_jacobian in groups:
            logs = log_mixture(project(new[members]), weight, project(mean), variance)
            total[members] = np.logaddexp(total[members], logs + log_jacobian)
    return total - math.log(len(states))


def log_mixture(X: Array, weight: Array, mean: Array, variance: Array) -> Array:
    """Return each row's log density under a mixture of round Gaussians."""
    level = X.shape[1] * np.log(math.tau * variance) + (mean**2).sum(1) / variance
    level, squares = np.log(weight) - level / 2, (X**2).sum(axis=1, keepdims=True)
    batches = row_batches(len(X), len(weight), _BATCH_ENTRIES)
    logs = (
        level + (X[rows] @ mean.T - squares[rows] / 2) / variance for rows in batches
    )
    return np.concatenate([*map(log_sum_exp, logs)])


@njit
def components(
    parent: Indices,
    clock: Array,
    discount: float,
    concentration: float,
    rate: float,
    scale: float,
    noise: float,
    X: Array,
    offset: float,
) -> tuple[Array, Array, Array]:
    """Return the weights, means and variances of the places where a path may leave.

    A branch point is one place. An edge's probability is shared between a few, at
    evenly spaced quantiles of the time of leaving. The weights add up to one.
    """
    (n, D), n_nodes = X.shape, len(parent)
    height, size, rates = (
        heights(clock, scale),
        count_leaves(parent, n),
        np.empty(n + 1),
    )
    n_children = np.zeros(n_nodes)
    for node in range(n_nodes):
        n_children[parent[node]] += node < n_nodes - 1
    for m in range(1, n + 1):
        rates[m], rate = rate, rate * (m - discount) / (m + 1 + concentration)
    precision, weighted, _ = upward(parent, height, X, noise)
    outside, doubt, reach = np.zeros((n_nodes, D)), np.zeros(n_nodes), np.ones(n_nodes)
    most, k = (TIMES_PER_EDGE + 1) * n_nodes, 0
    weight, mean, variance = np.empty(most), np.empty((most, D)), np.empty(most)

    for node in range(n_nodes - 2, -1, -1):
        above, m = parent[node], size[node]
        edge, enter = height[above] - height[node], reach[above]
        doubt[node] = edge + downward(
            outside, weighted, above, node,
            doubt[above], precision[above], precision[node], edge,
        )  # fmt: skip
        if parent[above] >= 0:
            enter *= (m - discount) / (size[above] + concentration)
        leave = -math.expm1(-rates[m] * (clock[node] - clock[above]))
        reach[node] = enter * (1 - leave)
        for place in range(TIMES_PER_EDGE + (node >= n)):
            if place < TIMES_PER_EDGE:
                quantile = leave * (place + offset) / TIMES_PER_EDGE
                level = height[above] * math.exp(math.log1p(-quantile) / rates[m])
                weight[k] = enter * leave / TIMES_PER_EDGE
            else:
                level, room = height[node], concentration + n_children[node] * discount
                weight[k] = reach[node] * room / (m + concentration)
            if weight[k] > 0:
                below = level - height[node]
                a, b, on_path = on_edge(doubt[node] - below, precision[node], below)
                for d in range(D):
                    mean[k, d] = a * outside[node, d] + b * weighted[node, d]
                variance[k] = on_path + level + noise**2
                k += 1
    return weight[:k], mean[:k], variance[:k]
