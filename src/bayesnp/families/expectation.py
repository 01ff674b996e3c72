"""Some rows' log densities under every θ, and then their weighted statistics.

A Gaussian's log density is linear in s(r) = the upper triangle of rrᵀ, for r = (1, y),
and its statistics are weighted sums of that same s(r). So each is one matrix product.
"""

import math
from collections.abc import Callable
from functools import cache

import numpy as np
from scipy.special import gammaln

from bayesnp.families import loops
from bayesnp.families.base import Family, Parameters, Statistics
from bayesnp.families.gaps import complete, gap_covariances, with_gaps
from bayesnp.families.gaussian import Gaussian
from bayesnp.numerics.arrays import Array, Indices
from bayesnp.numerics.jit import njit

#: From responsibilities, of shape (K, n), to the sums of the rows' statistics.
Collect = Callable[[Array], Array]
#: From rows to their log densities, of shape (K, n), and the way to sum them.
Expectation = Callable[[Array], tuple[Array, Collect]]


def expectation(
    family: Family, theta: Parameters, dof: float | Array = math.inf
) -> Expectation:
    """Return a family's part of an E step. ``dof`` is of a Gaussian's Student noise."""
    if isinstance(family, Gaussian):
        W = theta.coefficients
        return quadratic(theta.log_constants, W.mT @ W, dof)

    def step(rows: Array) -> tuple[Array, Collect]:
        def collect(shares: Array) -> Array:
            return loops.soft_statistics(family, theta, rows, shares.T.copy()).sums

        return loops.log_densities(family, theta, rows).T, collect

    return step


def log_predictives(
    family: Family, stats: Statistics, rows: Array, dof: float = math.inf
) -> Array:
    """Return each row's log predictive density in each group, of shape (K, n)."""
    if isinstance(family, Gaussian):
        return expectation(family, *family.predictive_parameters(stats, dof))(rows)[0]
    clusters = loops.collapse(family, Statistics(stats.counts, stats.sums.copy()))
    return loops.log_predictives(family, clusters, rows).T


def quadratic(
    constants: Array, precisions: Array, dof: float | Array = math.inf
) -> Expectation:
    """Return it for log densities c − w rᵀPr / 2, with w and any gaps integrated out.

    The mixing scale w is gamma with mean 1 and shape ``dof`` / 2, and weights the sums.
    """
    (i, j, places), D = _triangle(precisions.shape[1]), precisions.shape[1] - 1
    coefficients = precisions[:, i, j] * np.where(i == j, 1, 2)
    dofs = np.reshape(dof, (-1, 1))

    def of_complete(rows: Array) -> tuple[Array, Collect]:
        statistics = _statistics(rows)
        logs, weigh = _student(coefficients @ statistics, constants[:, None], dofs, D)
        return logs, lambda shares: (weigh(shares) @ statistics.T)[:, places]

    def of_gaps(rows: Array) -> tuple[Array, Collect]:
        filled, log_factors = complete(precisions, rows)
        squares = np.einsum("kni,kni->kn", filled @ precisions, filled)
        n_seen = D - np.isnan(rows).sum(1)
        logs, weigh = _student(squares, constants[:, None] + log_factors, dofs, n_seen)
        return (
            logs,
            lambda shares: (
                filled.mT @ (weigh(shares)[:, :, None] * filled)
                + gap_covariances(precisions, rows, shares.copy())
            ),
        )

    def step(rows: Array) -> tuple[Array, Collect]:
        if not len(some := with_gaps(rows)):
            return of_complete(rows)
        logs = np.empty((len(constants), len(rows)))
        rest = np.delete(np.arange(len(rows)), some)
        logs[:, rest], first = of_complete(rows[rest])
        logs[:, some], second = of_gaps(rows[some])
        return logs, lambda shares: first(shares[:, rest]) + second(shares[:, some])

    return step


def _student(
    squares: Array, constants: Array, dofs: Array, n_seen: int | Array
) -> tuple[Array, Collect]:
    """Return the log densities, and the way to multiply shares by each mean of w."""
    if np.isinf(dofs[0, 0]):
        squares *= -0.5
        return np.add(squares, constants, out=squares), lambda shares: shares
    ratios, powers = np.maximum(squares, 0, out=squares), (dofs + n_seen) / 2
    ratios /= dofs
    logs = np.log1p(ratios)
    logs *= -powers
    logs += (
        constants + gammaln(powers) - gammaln(dofs / 2) - n_seen / 2 * np.log(dofs / 2)
    )
    return logs, lambda shares: shares * (2 * powers / dofs) / (1 + ratios)


@cache
def _triangle(M: int) -> tuple[Indices, Indices, Indices]:
    """Return the upper triangle's indices, and each entry's place among them."""
    (i, j), places = np.triu_indices(M), np.empty((M, M), np.intp)
    places[i, j] = places[j, i] = range(len(i))
    return i, j, places


@njit
def _statistics(rows: Array) -> Array:
    """Return s(r) with a column for each row, so that the loops vectorise."""
    n, M = rows.shape
    statistics = np.empty((M * (M + 1) // 2, n))
    for t in range(n):
        for i in range(M):
            statistics[i, t] = rows[t, i]
    row = M
    for i in range(1, M):
        for j in range(i, M):
            product, first, second = statistics[row], statistics[i], statistics[j]
            for t in range(n):
                product[t] = first[t] * second[t]
            row += 1
    return statistics
