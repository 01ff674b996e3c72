"""The variables that make Student's t with gaps conjugate, drawn given each θ.

A row's noise is Gaussian with covariance Σ / w, for a mixing scale w that is gamma with
mean 1 and variance 2 / dof. The sampler's ``tail`` is uniform on (−1/6, 1/3), and 1 /
dof is its positive part. So a third of the prior is on plain Gaussians.
"""

import math
from typing import NamedTuple

import numpy as np

from bayesnp.families.base import Family, Parameters
from bayesnp.families.gaps import condition, workspace
from bayesnp.families.gaussian import add_precision
from bayesnp.families.loops import log_density
from bayesnp.families.norms import squared_norm
from bayesnp.mixtures.dp.gibbs import log_outlier_weight
from bayesnp.numerics.arrays import Array, Indices, Rng
from bayesnp.numerics.dispatch import in_loop, jitable, lean
from bayesnp.numerics.draws import choose

LEAST_TAIL, MOST_TAIL = -1 / 6, 1 / 3


class Gaps(NamedTuple):
    """The rows that have any, with their Gaussian entries and log outlier densities."""

    positions: Indices
    rows: Array
    backgrounds: Array


@jitable
def augmented(rows: Array, D: int, fills: Array, scales: Array) -> Array:
    """Fill the gaps in reading order, and multiply each Gaussian part by √w."""
    values, count = rows.copy(), 0
    for t in range(len(rows) if D else 0):
        root = math.sqrt(scales[t])
        for d in range(D + 1):
            if math.isnan(values[t, d]):
                values[t, d], count = fills[count], count + 1
            values[t, d] *= root
    return values


@lean
def propose_tail(rng: Rng, tail: float, n_entries: int) -> float:
    """Take a long step, or one that suits so many entries. Past the ends, stay."""
    size = 0.12 if rng.random() < 0.25 else min(0.12, 2 / math.sqrt(n_entries))
    proposed = tail + size * rng.standard_normal()
    return proposed if LEAST_TAIL < proposed < MOST_TAIL else tail


@jitable
def draw_scales(
    rng: Rng,
    W: Array,
    values: Array,
    D: int,
    labels: Indices,
    scales: Array,
    tail: float,
    proposed: float,
    learns: bool,
) -> float:
    """Move the tail with the scales integrated out, and return it. Then redraw those.

    The first proposal is given, since one between Gaussians needs none of this. Any
    later ones are among the positive tails.
    """
    squares, n = np.zeros(len(labels)), 0
    for t, k in enumerate(labels):
        if k >= 0:
            squares[t], n = squared_norm(W, k, values, t, D, D + 1) / scales[t], n + 1
    log = _log_likelihood(squares, n, D, tail)
    for _ in range(3):
        other = _log_likelihood(squares, n, D, proposed)
        if log - other < rng.standard_exponential():
            tail, log = proposed, other
        if tail <= 0 or not learns:
            break
        proposed = propose_tail(rng, tail, n * D)
        proposed = proposed if proposed > 0 else tail
    for t, k in enumerate(labels):
        scales[t] = _draw_scale(rng, squares[t], D * (k >= 0), tail)
    return tail


@jitable
def impute(
    rng: Rng,
    family: Family,
    theta: Parameters,
    counts: Array,
    values: Array,
    gaps: Gaps,
    labels: Indices,
    fills: Array,
    scales: Array,
    tail: float,
    alpha: float,
    discount: float,
) -> None:
    """Redraw the label of each row with gaps, and then its scale and its fills.

    The label is drawn with those two integrated out, since given them a row could
    seldom leave the cluster that filled it. No cluster is emptied.
    """
    K, M = (len(counts), gaps.rows.shape[1])
    W = theta.coefficients
    n_inliers = 0.0
    count = 0
    precisions, weights, squares = np.zeros((K, M, M)), np.empty(K + 1), np.zeros(K + 1)
    for k in range(K):
        n_inliers += counts[k]
        add_precision(precisions[k], W[k], 1.0)
    for g, t in enumerate(gaps.positions):
        row = gaps.rows[g : g + 1].copy()
        (missing, noise, root), old = workspace(row[0]), labels[t]
        n_seen, is_free = M - 1 - len(missing), old < 0 or counts[old] > 1
        # With these at 0, a density is its constant and the other blocks' terms.
        for d in range(M):
            values[t, d] = 0.0
        if old >= 0:
            counts[old], n_inliers = counts[old] - 1, n_inliers - 1
        weights[0] = gaps.backgrounds[g] + log_outlier_weight(
            len(labels), max(n_inliers, 1), alpha
        )
        for k in range(K):
            noise.fill(0.0)
            log = condition(precisions[k], row[0], missing, noise, root)
            squares[k] = squared_norm(W, k, row, 0, M - 1, M)
            log += _log_likelihood(squares[k : k + 1], 1, n_seen, tail)
            log += log_density(family, theta, k, values, t)
            weights[k + 1] = log + math.log(max(counts[k], 1) - discount)
        labels[t] = k = choose(rng.random(), weights) - 1 if is_free else old
        scales[t] = _draw_scale(rng, squares[k], n_seen * (k >= 0), tail)
        for i, d in enumerate(missing):
            row[0, d], noise[i] = 0.0, rng.standard_normal() / math.sqrt(scales[t])
        if k >= 0:
            counts[k], n_inliers = counts[k] + 1, n_inliers + 1
            condition(precisions[k], row[0], missing, noise, root)
        for d in missing:
            fills[count], count = row[0, d], count + 1


@lean
def _log_likelihood(squares: Array, n: int, D: int, tail: float) -> float:
    """Return what Student's t adds to the Gaussian constants of n rows of D entries."""
    total, product = 0.0, 1.0
    if tail <= 0:
        for square in squares:
            total += square
        return -total / 2
    for square in squares:
        product *= 1 + tail * square
        if product > 1e50:
            total, product = total + math.log(product), 1.0
    half = 0.5 / tail
    constant = math.lgamma(half + D / 2) - math.lgamma(half) - D / 2 * math.log(half)
    return n * constant - (half + D / 2) * (total + math.log(product))


@in_loop
def _draw_scale(rng: Rng, square: float, D: int, tail: float) -> float:
    if tail <= 0:
        return 1.0
    return 2 * rng.standard_gamma((1 / tail + D) / 2) / (1 / tail + square)
