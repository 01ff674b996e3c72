"""Collapsed Gibbs sampling of a partition (Neal 2000, algorithm 3).

Clusters that are empty stay in the arrays. The last is always so, and is the prior.
An outlier has the label −1.
"""

import math

from bayesnp.families import loops
from bayesnp.families.base import SCREEN_ROWS, Clusters, Family
from bayesnp.mixtures import outliers
from bayesnp.numerics.arrays import Array, Indices, Rng
from bayesnp.numerics.dispatch import glue, in_loop, lean
from bayesnp.numerics.jit import njit

# The rows of the scratch array, which has a column for each cluster and two more.
_OUTSIDE, _INSIDE, _WEIGHTS, _MARKS, _SCREEN = range(5)
SCRATCH_ROWS = _SCREEN + SCREEN_ROWS
_LOG_SHARE = -6.0
_SHARE = math.exp(_LOG_SHARE)


@njit(_nrt=False)
def gibbs(
    rng: Rng,
    family: Family,
    rows: Array,
    backgrounds: Array,
    labels: Indices,
    clusters: Clusters,
    alpha: float,
    discount: float,
    start: int,
    scratch: Array,
) -> int:
    """Draw each row's cluster given all the others, in place, from row ``start``.

    A cluster with n other rows has weight (n − d) p(x | those rows), and a new one has
    (α + Kd) p(x). ``backgrounds`` holds the rows' log densities as outliers, and where
    it is −inf, a row neither becomes one nor ceases to be. Returns the row that found
    no room for a new cluster, or else their number. ``scratch`` starts at 0.
    """
    log_priors, counts, n_inliers = scratch[_OUTSIDE], clusters.counts, 0.0
    for count in counts:
        n_inliers += count
    n_options = _weigh_priors(family, clusters, alpha, discount, scratch)
    log_odds = log_outlier_weight(len(rows), n_inliers - 1, alpha)
    for t in range(start, len(rows)):
        if n_options == len(counts):
            return t
        old, log_out = labels[t], backgrounds[t] + log_odds
        if old < 0:
            log_out = backgrounds[t] + log_outlier_weight(len(rows), n_inliers, alpha)
        if log_out == -math.inf if old < 0 else n_inliers == 1:
            continue
        own = old if old >= 0 and counts[old] > 1 else -1
        if own != old:
            loops.copy_cluster(clusters, len(counts) - 1, old)
            n_options = _weigh_priors(family, clusters, alpha, discount, scratch)
        log_own = -math.inf
        if own >= 0:
            log_own = loops.log_predictive(family, clusters, own, rows, t, 1)
            log_own += scratch[_INSIDE, own]
        options = log_priors[:n_options]
        new = _draw(
            rng, family, clusters, rows, t, options, own, log_own, log_out, scratch
        )
        if new == old and own == old:
            continue
        labels[t] = new
        for k, sign in ((new, 1), (own, -1)):
            if k >= 0:
                loops.move_row(family, clusters, k, rows, t, sign)
                _weigh(family, clusters, k, discount, scratch)
        if new >= 0 and counts[new] == 1:
            n_options = _weigh_priors(family, clusters, alpha, discount, scratch)
        if (new < 0) != (old < 0):
            n_inliers += 1 if old < 0 else -1
            log_odds = log_outlier_weight(len(rows), n_inliers - 1, alpha)
    return len(rows)


@glue
def _draw(
    rng: Rng,
    family: Family,
    clusters: Clusters,
    rows: Array,
    t: int,
    log_priors: Array,
    own: int,
    log_own: float,
    log_out: float,
    scratch: Array,
) -> int:
    """Draw a cluster, or −1, by rejection, which spares most of their logarithms.

    Where a quick bound shows a weight to be below a share of the row's own cluster's,
    that share is its envelope, and the weight is computed only if it is drawn.
    """
    K, floor, stay, near = len(log_priors), log_own + _LOG_SHARE, 1.0, 0.0
    weights, marks, n_near = scratch[_WEIGHTS], scratch[_MARKS], 0
    loops.screen_row(family, clusters, scratch[_SCREEN:], rows, t, floor, marks[:K])
    marks[K], marks[own] = log_out - floor, 0.0
    for k in range(K + 1):
        n_near += marks[k] > 0
    if n_near:
        top = log_own
        for k in range(K + 1):
            if marks[k] > 0:
                weights[k] = _log_weight(
                    family, clusters, rows, t, log_priors, k, log_out
                )
                top = max(top, weights[k])
        for k in range(K + 1):
            if marks[k] > 0:
                weights[k] = near = near + math.exp(weights[k] - top)
        stay = math.exp(log_own - top)
    for _ in range(1000):  # Only NaN could need so many.
        left = rng.random() * (stay + near + (K + 1) * stay * _SHARE) - stay
        if left < 0:
            return own
        if left < near:
            for k in range(K + 1):
                if marks[k] > 0 and left < weights[k]:
                    return k if k < K else -1
        place = (left - near) / (stay * _SHARE)
        k = max(0, min(int(place), K))
        if k != own and not marks[k] > 0:
            log = _log_weight(family, clusters, rows, t, log_priors, k, log_out)
            if place - k < math.exp(log - floor):
                return k if k < K else -1
    raise FloatingPointError("A row's density is not a number.")


@in_loop
def _log_weight(
    family: Family,
    clusters: Clusters,
    rows: Array,
    t: int,
    log_priors: Array,
    k: int,
    log_out: float,
) -> float:
    if k == len(log_priors):
        return log_out
    return log_priors[k] + loops.log_predictive(family, clusters, k, rows, t, 0)


@in_loop
def _weigh(
    family: Family, clusters: Clusters, k: int, discount: float, logs: Array
) -> None:
    """Write a cluster's log prior weight, for a row outside it and for one inside."""
    logs[_OUTSIDE, k] = math.log(clusters.counts[k] - discount)
    logs[_INSIDE, k] = math.log(max(clusters.counts[k] - 1, 1) - discount)
    loops.write_screen(family, clusters, k, logs[_OUTSIDE, k], logs[_SCREEN:])


@lean
def log_outlier_weight(n_rows: int, n_inliers: float, alpha: float) -> float:
    """Return it on the scale of n − d, given how many of the other rows are inliers."""
    return outliers.log_odds(n_rows - 1 - n_inliers, n_inliers) + math.log(
        alpha + n_inliers
    )


@lean
def _weigh_priors(
    family: Family, clusters: Clusters, alpha: float, discount: float, logs: Array
) -> int:
    """Write each cluster's log prior weight. The first that is empty is the new one.

    Returns how many clusters there are, up to the last with any weight.
    """
    K, new, last, counts = 0, -1, 0, clusters.counts
    for k in range(len(counts)):
        logs[_OUTSIDE, k] = logs[_SCREEN, k] = -math.inf
        if counts[k]:
            _weigh(family, clusters, k, discount, logs)
            K, last = K + 1, k
        elif new < 0:
            new = k
    logs[_OUTSIDE, new] = math.log(alpha + K * discount)
    loops.write_screen(family, clusters, new, logs[_OUTSIDE, new], logs[_SCREEN:])
    return max(new, last) + 1
