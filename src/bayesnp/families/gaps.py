"""The gaps in a Gaussian's row r = (1, y), given a log density of −rᵀPr / 2.

The missing entries have precision Pₘₘ and mean −Pₘₘ⁻¹Pₘₒrₒ. To integrate them out, put
that mean in their place, and multiply by |Pₘₘ / 2π|^(−1/2).
"""

import math

import numpy as np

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
                add_covariance(sums, k, gaps, root, shares[k, t])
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


@in_loop
def add_covariance(
    sums: Array, k: int, gaps: Indices, root: Array, share: float
) -> None:
    """Add a share of Pₘₘ⁻¹, given the root that ``condition`` wrote."""
    for m in range(len(gaps)):
        for i in range(m + 1):
            for j in range(m + 1):
                sums[k, gaps[i], gaps[j]] += share * root[m, i] * root[m, j]
