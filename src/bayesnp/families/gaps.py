"""The gaps in a Gaussian's row r = (1, y), given a log density of −rᵀPr / 2.

The missing entries have precision Pₘₘ and mean −Pₘₘ⁻¹Pₘₒrₒ. To integrate them out, put
that mean in their place, and multiply by |Pₘₘ / 2π|^(−1/2).
"""

import math

import numpy as np

from bayesnp.families.norms import squared_norm
from bayesnp.families.scales import draw_scale, mean_scale, student_constant
from bayesnp.numerics.arrays import Array, Indices, Rng
from bayesnp.numerics.dispatch import in_loop, jitable, lean
from bayesnp.numerics.jit import njit
from bayesnp.numerics.triangular import factorise, invert

_LOG_2PI = math.log(2 * math.pi)


@lean
def condition(P: Array, row: Array, gaps: Indices, noise: Array, root: Array) -> float:
    """Fill the gaps, from standard normal noise or zeros, and return the log factor.

    ``noise`` is overwritten, and ``root`` with the inverse Cholesky factor of Pₘₘ.
    """
    m, log_factor = len(gaps), len(gaps) * _LOG_2PI / 2
    for i in range(m):
        row[gaps[i]] = 0.0
        for j in range(m):
            root[i, j] = P[gaps[i], gaps[j]]
        root[i, i] *= 1 + 1e-14  # A cluster of far rows is singular but for rounding.
    factorise(root)
    invert(root)
    for j in range(m):
        pull = 0.0
        for d in range(len(P)):
            pull += P[gaps[j], d] * row[d]
        for i in range(j, m):
            noise[i] -= root[i, j] * pull
    for i in range(m):
        log_factor += math.log(root[i, i])
        for j in range(i + 1):
            row[gaps[j]] += root[i, j] * noise[i]
    return log_factor


@njit
def complete(precisions: Array, rows: Array) -> tuple[Array, Array]:
    """Return the rows as each P fills them, (K, n, ·), and the log factors, (K, n)."""
    K, (n, M) = len(precisions), rows.shape
    filled, log_factors = np.empty((K, n, M)), np.empty((K, n))
    for t in range(n):
        gaps, noise, root = workspace(rows[t])
        for k in range(K):
            for d in range(M):
                filled[k, t, d] = rows[t, d]
            noise.fill(0.0)
            log_factors[k, t] = condition(
                precisions[k], filled[k, t], gaps, noise, root
            )
    return filled, log_factors


@njit
def gap_covariances(precisions: Array, rows: Array, shares: Array) -> Array:
    """Return what the gaps' doubt adds to each Σ rrᵀ, for shares of shape (K, n)."""
    sums = np.zeros(precisions.shape)
    for t in range(len(rows)):
        (gaps, noise, root), row = workspace(rows[t]), rows[t].copy()
        for k in range(len(sums)):
            if shares[k, t]:
                condition(precisions[k], row, gaps, noise, root)
                _add_covariance(sums, k, gaps, root, shares[k, t])
    return sums


@njit
def draw_gaps(rng: Rng, precisions: Array, rows: Array, labels: Indices) -> Array:
    """Return the rows with a draw in each gap, or with 0 if the label is −1."""
    filled = rows.copy()
    for t, k in enumerate(labels):
        gaps, noise, root = workspace(rows[t])
        for i, d in enumerate(gaps):
            filled[t, d], noise[i] = 0.0, rng.standard_normal()
        if k >= 0:
            condition(precisions[k], filled[t], gaps, noise, root)
    return filled


@jitable
def log_kernel(W: Array, k: int, rows: Array, t: int, D: int, nu: float) -> float:
    """Return the log density of row t under θₖ, less the Gaussian's constant.

    Here and below, P = WₖᵀWₖ, and the noise of the D values has ν degrees of freedom.
    """
    gap = 0
    for d in range(rows.shape[1]):
        if math.isnan(rows[t, d]):
            gap, D = -1 if gap else d, D - 1
    if gap > 0:
        log_factor, distance = _one_gap(W, k, rows, t, gap)
    else:
        _, _, _, log_factor, distance = _at_mean(W, k, rows, t)
    if nu == math.inf:
        return log_factor - distance / 2
    log = log_factor + student_constant(nu, D)
    return log - (nu + D) / 2 * math.log1p(distance / nu)


@jitable
def add_expected(
    W: Array, sums: Array, k: int, rows: Array, t: int, D: int, nu: float, share: float
) -> None:
    """Add a share of the mean of w rrᵀ."""
    row, gaps, root, _, distance = _at_mean(W, k, rows, t)
    weight = share * mean_scale(nu, D - len(gaps), distance)
    for i in range(len(row)):
        for j in range(len(row)):
            sums[k, i, j] += weight * row[i] * row[j]
    _add_covariance(sums, k, gaps, root, share)


@jitable
def draw(rng: Rng, W: Array, k: int, rows: Array, t: int, D: int, nu: float) -> float:
    """Draw w, which is returned, and then the gaps in place."""
    row, gaps, root, _, distance = _at_mean(W, k, rows, t)
    scale = draw_scale(rng, nu, D - len(gaps), distance)
    for i, d in enumerate(gaps):
        rows[t, d], noise = row[d], rng.standard_normal() / math.sqrt(scale)
        for j in range(i + 1):
            rows[t, gaps[j]] += root[i, j] * noise
    return scale


@in_loop
def has_gaps(rows: Array, t: int) -> bool:
    """Say whether row t has any."""
    total = 0.0
    for d in range(rows.shape[1]):
        total += rows[t, d]
    return math.isnan(total)


def with_gaps(rows: Array) -> Indices:
    """Return the positions of the rows that have any."""
    return np.flatnonzero(np.isnan(rows @ np.ones(rows.shape[1])))


@jitable
def workspace(row: Array) -> tuple[Indices, Array, Array]:
    """Return the row's gaps, and the noise and root that ``condition`` takes."""
    gaps, m = np.empty(len(row), np.intp), 0
    for d in range(len(row)):
        gaps[m] = d
        m += math.isnan(row[d])
    return gaps[:m], np.zeros(m), np.empty((m, m))


@jitable
def _at_mean(
    W: Array, k: int, rows: Array, t: int
) -> tuple[Array, Indices, Array, float, float]:
    """Return the filled row, its gaps, their root, the log factor and rᵀPr."""
    M = rows.shape[1]
    row, P = np.empty((1, M)), np.zeros((M, M))
    for i in range(M):
        row[0, i] = rows[t, i]
        for j in range(M):
            for m in range(W.shape[1]):
                P[i, j] += W[k, m, i] * W[k, m, j]
    gaps, noise, root = workspace(row[0])
    log_factor = condition(P, row[0], gaps, noise, root)
    return row[0], gaps, root, log_factor, squared_norm(W, k, row, 0, W.shape[1], M)


@in_loop
def _one_gap(W: Array, k: int, rows: Array, t: int, gap: int) -> tuple[float, float]:
    """Return the last two of those for the usual case, which needs no matrix."""
    square, pull, precision = 0.0, 0.0, 0.0
    for m in range(W.shape[1]):
        z = 0.0
        for j in range(rows.shape[1]):
            z += W[k, m, j] * (0.0 if j == gap else rows[t, j])
        square, pull = square + z * z, pull + z * W[k, m, gap]
        precision += W[k, m, gap] ** 2
    distance = max(square - pull * (pull / precision), 0.0)
    return (_LOG_2PI - math.log(precision)) / 2, distance


@in_loop
def _add_covariance(
    sums: Array, k: int, gaps: Indices, root: Array, share: float
) -> None:
    for m in range(len(gaps)):
        for i in range(m + 1):
            for j in range(m + 1):
                sums[k, gaps[i], gaps[j]] += share * root[m, i] * root[m, j]
