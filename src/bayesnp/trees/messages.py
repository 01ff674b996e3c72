"""Gaussian messages on a tree, which integrate out where its branch points lie.

A node's *height* is σ²(1 − t), the variance that a path has yet to gain there, so an
edge's variance is a difference of heights. The leaves under a node say that its
location x has likelihood ∝ exp(wᵀx − P‖x‖²/2). P is its *precision* and w its
*weighted* sum. Crossing an edge of variance v multiplies both by 1 / (1 + Pv), and a
node adds up what its children send.
"""

import math

import numpy as np

from bayesnp.numerics.arrays import Array, Indices
from bayesnp.numerics.jit import njit


@njit
def log_normal(square: float, variance: float, n_columns: int) -> float:
    """Return the log density of a round Gaussian, at this squared distance."""
    return -(square / variance + n_columns * math.log(math.tau * variance)) / 2


@njit
def heights(clock: Array, scale: float) -> Array:
    """Return each node's height."""
    height = np.empty(len(clock))
    for node in range(len(clock)):
        height[node] = scale**2 * math.exp(-clock[node]) if clock[node] < np.inf else 0
    return height


@njit
def upward(
    parent: Indices, height: Array, X: Array, noise: float
) -> tuple[Array, Array, float]:
    """Return each node's precision and weighted sum, and log p(X | tree).

    Each message that joins others at a node adds the log density of the gap between
    their means. The last joins the origin, which is at zero.
    """
    n, D = X.shape
    precision, weighted = np.zeros(len(parent)), np.zeros((len(parent), D))
    squares, log_volume, volume, leaf = 0.0, 0.0, 1.0, noise**2
    for node in range(n):
        precision[node] = 1 / leaf
        for d in range(D):
            weighted[node, d] = X[node, d] * precision[node]
    for node in range(len(parent) - 1):
        above = np.uintp(parent[node])
        own = 1 / precision[node] if node >= n else leaf
        others = 1 / precision[above] if precision[above] else 0.0
        variance, square = own + (height[above] - height[node]), 0.0
        sent = 1 / variance
        for d in range(D):
            mean = weighted[node, d] * own
            square += (mean - weighted[above, d] * others) ** 2
            weighted[above, d] += sent * mean
        if others or parent[above] < 0:
            squares += square / (variance + others)
            volume *= math.tau * (variance + others)
            if not 1e-100 < volume < 1e100:  # A logarithm for each would cost most.
                log_volume, volume = log_volume + math.log(volume), 1.0
        precision[above] += sent
    return precision, weighted, -(squares + D * (log_volume + math.log(volume))) / 2


@njit(inline="always")
def downward(
    mean: Array,
    weighted: Array,
    above: int,
    node: int,
    variance: float,
    precision_above: float,
    precision: float,
    edge: float,
) -> float:
    """Find where a node's parent lies, given every leaf that is not under the node.

    ``mean[above]`` and ``variance`` say where it lies given those not under itself.
    This writes the new mean to ``mean[node]``, and returns the new variance.
    """
    kept = 1 / (1 + precision * edge)
    shrink = 1 / (1 + variance * (precision_above - kept * precision))
    for d in range(mean.shape[1]):
        siblings = weighted[above, d] - kept * weighted[node, d]
        mean[node, d] = shrink * (mean[above, d] + variance * siblings)
    return shrink * variance


@njit(inline="always")
def on_edge(above: float, precision: float, below: float) -> tuple[float, float, float]:
    """Return (a, b, v) such that a point on an edge is N(a·mean + b·weighted, v).

    ``above`` is its variance given only the leaves elsewhere, and ``below`` the
    variance of the rest of the edge, down to a node of this precision.
    """
    kept = 1 / (1 + precision * below)
    shrink = 1 / (1 + above * kept * precision)
    return shrink, shrink * above * kept, shrink * above
