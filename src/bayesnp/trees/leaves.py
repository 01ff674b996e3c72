"""Rows given one tree: each training row's density given the others, and new rows."""

import math

import numpy as np

from bayesnp.numerics.arrays import Array, Indices, Mask, Rng
from bayesnp.trees.branching import count_leaves, tabulate
from bayesnp.trees.prediction import TIMES_PER_EDGE, components, log_mixture
from bayesnp.trees.sampler import Rows, filled
from bayesnp.trees.state import State


def log_left_out(rng: Rng, state: State, rows: Rows) -> Array:
    """Return each scaled row's log density, given the other rows and their tree.

    Its place in that tree, and its gaps, are integrated out. The times that stand for
    each edge are shifted to include the row's own, so the mean of the inverse over the
    posterior is exactly that of the row's density given the others.
    """
    X, logs = filled(rows, state), np.empty(len(rows.X))
    seen: Mask = np.ones(X.shape, bool)
    seen[*rows.gaps.T] = False
    size = count_leaves(state.parent, len(X))
    rates = np.diff(tabulate(len(X), *state[2:5]).hazard)
    for t in range(len(X)):
        if len(X) > 1:
            parent, clock, share = _without(state, t, size, rates)
            offset = rng.random() if share is None else TIMES_PER_EDGE * share % 1
            weight, mean, variance = components(
                parent, clock, *state[2:7], np.delete(X, t, axis=0), offset
            )
        else:
            weight, mean = np.ones(1), 0 * X
            variance = weight * (state.scale**2 + state.noise**2)
        project, log_jacobian = rows.rotation.marginal(seen[t])
        [log] = log_mixture(project(X[t : t + 1]), weight, project(mean), variance)
        logs[t] = log + log_jacobian
    return logs


def draw_rows(rng: Rng, state: State, rows: Rows, n: int) -> Array:
    """Return n scaled rows, each of which is one more leaf of this tree."""
    weight, mean, variance = components(*state[:7], filled(rows, state), rng.random())
    chosen = rng.choice(len(weight), n, p=weight / weight.sum())
    return rows.rotation.undo(rng.normal(mean[chosen], variance[chosen, None] ** 0.5))


def _without(
    state: State, leaf: int, size: Indices, rates: Array
) -> tuple[Indices, Array, float | None]:
    """Return the rest of the tree, and the quantile at which the leaf left any edge."""
    parent, clock, share = state.parent.copy(), state.clock, None
    is_kept, above = np.arange(len(parent)) != leaf, parent[leaf]
    if len(siblings := np.flatnonzero(is_kept & (parent == above))) == 1:
        [below], top = siblings, parent[above]
        parent[below], is_kept[above] = top, False
        left, whole = (
            math.expm1(-rates[size[below]] * (clock[node] - clock[top]))
            for node in (above, below)
        )
        share = left / whole
    number = np.append(is_kept.cumsum() - 1, -1)
    return number[parent[is_kept]], clock[is_kept], share
