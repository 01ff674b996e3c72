"""Moving a node with its weights integrated out, when outputs have their own noises.

The elliptical slice moves are cheap only for outputs that share a noise. So they are
made as if like noises were equal. They are reversible under that stand-in, and so one
Metropolis test corrects them all: Liu's surrogate transition method.
"""

import numpy as np

from bayesnp.multioutput.gprn import elliptical_slice
from bayesnp.multioutput.gprn.expansion import Expansion
from bayesnp.multioutput.gprn.observations import Observations
from bayesnp.numerics.arrays import Array, Indices, Rng

# Noises count as alike within a bin of this width, in log variance.
_BIN = 0.4


def move_node(
    rng: Rng,
    node: Array,
    prior_draws: Array,
    residual: Array,
    data: Observations,
    weights: Expansion,
    noise: Array,
) -> Array:
    """Move f̂, of shape (n,), once for each column of ``prior_draws``."""
    K = weights.features @ weights.features.T + np.diag(weights.white)
    groups, rounded = _alike(data, noise)
    counts, first = np.array([(len(each), each[0]) for each in groups]).T.copy()
    roots = np.zeros((len(groups), min(counts.max(), len(node)), len(node)))
    for root, outputs in zip(roots, groups, strict=True):
        columns = residual[:, outputs].T
        short = columns if len(columns) <= len(node) else np.linalg.qr(columns, "r")
        root[: len(short)] = short
    observed = data.observed[:, first].T.copy()
    moved = elliptical_slice.move_node(
        rng, node, prior_draws.T.copy(), K, rounded[first], observed, counts, roots
    )
    if np.array_equal(rounded, noise):
        return moved
    old, new = (_shortfall(f, K, residual, data, noise, rounded) for f in (node, moved))
    return moved if new - old > -rng.standard_exponential() else node


def _alike(data: Observations, noise: Array) -> tuple[list[Indices], Array]:
    """Return the groups of outputs, and for each output its group's median noise."""
    if noise.min() == noise.max():
        return [outputs for _, outputs in data.patterns], noise
    groups, rounded = [], noise.copy()
    for _, outputs in data.patterns:
        ordered = outputs[np.argsort(noise[outputs])]
        bins = np.log(noise[ordered] / noise[ordered[0]]) // _BIN
        groups += np.split(ordered, np.flatnonzero(np.diff(bins)) + 1)
    for outputs in groups:
        rounded[outputs] = noise[outputs[len(outputs) // 2]]
    return groups, rounded


def _shortfall(
    f: Array,
    K: Array,
    residual: Array,
    data: Observations,
    noise: Array,
    rounded: Array,
) -> float:
    """Return Σ_d log N(r_d; 0, K ∘ ffᵀ + σ_d² I), less that with the rounded noises."""
    total = 0.0
    for rows, outputs in data.patterns:
        values, axes = np.linalg.eigh((K * np.outer(f, f))[np.ix_(rows, rows)])
        squares = np.square(axes.T @ residual[rows][:, outputs])
        true, used = (values.clip(0)[:, None] + s[outputs] for s in (noise, rounded))
        total += np.sum(np.log(used / true) + squares * (1 / used - 1 / true)) / 2
    return total
