"""Drawing the gaps in the leaves, given a draw of where their parents lie."""

import math

from bayesnp.numerics.arrays import Array, Indices, Rng
from bayesnp.numerics.jit import njit
from bayesnp.trees.messages import upward


@njit
def draw_gaps(
    rng: Rng,
    parent: Indices,
    height: Array,
    noise: float,
    X: Array,
    gaps: Indices,
    rotation: Array,
    shifts: Array,
) -> None:
    """Move each gap, an unrotated (row, column), both in X and in ``shifts``."""
    (n, D), (precision, location, _) = X.shape, upward(parent, height, X, noise)
    location[-1].fill(0.0)
    for node in range(len(parent) - 2, n - 1, -1):
        edge = height[parent[node]] - height[node]
        kept = 1 / (1 + precision[node] * edge)
        for d in range(D):
            mean = kept * (location[parent[node], d] + edge * location[node, d])
            location[node, d] = mean + math.sqrt(kept * edge) * rng.standard_normal()
    for g in range(len(gaps)):
        t, column = gaps[g, 0], gaps[g, 1]
        target, spread = location[parent[t]], math.sqrt(height[parent[t]] + noise**2)
        pull, square = target[column] - X[t, column], 1.0
        if len(rotation):
            pull, square = 0.0, 0.0
            for d in range(D):
                pull += rotation[column, d] * (target[d] - X[t, d])
                square += rotation[column, d] ** 2
        step = pull / square + spread / math.sqrt(square) * rng.standard_normal()
        shifts[g] += step
        if not len(rotation):
            X[t, column] += step
        for d in range(len(rotation)):
            X[t, d] += step * rotation[column, d]
