"""Moving each branch point along its edge, in one pass from the origin down.

A node's time is drawn given where its parent lies, with everything under it integrated
out. Then its own location is drawn, for its children to use. The messages from below
are never stale, because nothing under a node has moved when its turn comes.
"""

import math

import numpy as np

from bayesnp.numerics.arrays import Array, Indices, Rng
from bayesnp.numerics.jit import njit
from bayesnp.trees.branching import count_leaves
from bayesnp.trees.messages import heights, log_normal, upward

_N_STEPS = 3


@njit
def move_times(
    rng: Rng,
    parent: Indices,
    clock: Array,
    hazard: Array,
    X: Array,
    scale: float,
    noise: float,
) -> None:
    """Overwrite ``clock`` by Metropolis steps."""
    n, D = X.shape
    height, size = heights(clock, scale), count_leaves(parent, n)
    first, following = np.full(len(parent), -1), np.full(len(parent), -1)
    for node in range(len(parent)):
        if parent[node] >= 0:
            following[node], first[parent[node]] = first[parent[node]], node
    precision, weighted, _ = upward(parent, height, X, noise)
    location, mean = np.zeros((len(parent), D)), np.empty(D)

    for node in range(len(parent) - 2, n - 1, -1):
        above, child = parent[node], first[node]
        earliest, latest, slope = clock[above], np.inf, -hazard[size[node]]
        n_children = 0
        while child >= 0:
            latest, slope = min(latest, clock[child]), slope + hazard[size[child]]
            child, n_children = following[child], n_children + 1
        width = min(latest - earliest, 2 / math.sqrt(n_children))
        current, std = -np.inf, 0.0
        for step in range(_N_STEPS + 1):
            # Step 0 scores the present time, and is always accepted.
            trial = clock[node] + (width * (2 * rng.random() - 1) if step else 0.0)
            if step and not earliest < trial < latest:
                continue
            level = scale**2 * math.exp(-trial)
            value, variance = slope * trial, max(height[above] - level, 0.0)
            for d in range(D):
                mean[d] = location[above, d]
            child = first[node]
            while child >= 0:  # A Kalman filter over the children's messages.
                own, square = 1 / precision[child], 0.0
                total = variance + own + (level - height[child])
                gain = variance / total
                for d in range(D):
                    gap = own * weighted[child, d] - mean[d]
                    square += gap**2
                    mean[d] += gain * gap
                value += log_normal(square, total, D)
                variance, child = variance * (1 - gain), following[child]
            if value > current - rng.standard_exponential():
                current, clock[node], height[node] = value, trial, level
                std = math.sqrt(max(variance, 0.0))
                for d in range(D):
                    location[node, d] = mean[d]
        for d in range(D):
            location[node, d] += std * rng.standard_normal()
