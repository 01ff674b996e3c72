"""Filling the gaps in the Gaussian columns, given each θ, to keep them conjugate."""

import math
from typing import NamedTuple

import numpy as np

from bayesnp.families.base import Family, Parameters
from bayesnp.families.gaps import condition, workspace
from bayesnp.families.gaussian import add_precision
from bayesnp.families.loops import log_density
from bayesnp.families.norms import squared_norm
from bayesnp.families.scales import draw_scale
from bayesnp.mixtures.dp.gibbs import log_outlier_weight
from bayesnp.mixtures.dp.tails import dof, log_student
from bayesnp.numerics.arrays import Array, Indices, Rng
from bayesnp.numerics.dispatch import jitable
from bayesnp.numerics.draws import choose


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
            log += log_student(squares[k : k + 1], 1, n_seen, tail, 0.0)
            log += log_density(family, theta, k, values, t)
            weights[k + 1] = log + math.log(max(counts[k], 1) - discount)
        labels[t] = k = choose(rng.random(), weights) - 1 if is_free else old
        scales[t] = draw_scale(rng, dof(tail), n_seen * (k >= 0), squares[k])
        for i, d in enumerate(missing):
            row[0, d], noise[i] = 0.0, rng.standard_normal() / math.sqrt(scales[t])
        if k >= 0:
            counts[k], n_inliers = counts[k] + 1, n_inliers + 1
            condition(precisions[k], row[0], missing, noise, root)
        for d in missing:
            fills[count], count = row[0, d], count + 1
