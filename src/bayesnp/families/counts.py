"""What families of independent counts share: p(x | θ) = h(x) exp(c(θ) + φ(θ) x).

A row is (x, g, Σ log h(x)), where g marks the gaps, at which x is 0. So the statistics
are the sum of the rows, and the coefficients are (φ, −c, 1).
"""

from typing import Any

import numpy as np
from scipy.special import digamma

from bayesnp.base.robust import robust_units
from bayesnp.families.base import (
    Clusters,
    Columns,
    Parameters,
    Statistics,
    check_whole,
    log_column,
)
from bayesnp.numerics.arrays import Array, Mask, Rng
from bayesnp.numerics.dispatch import by_method, in_loop

# Past this, taking a row out of a cluster would leave mostly rounding error.
MAX_COUNT = 10**9


class Counts(Columns):
    """A subclass gives c, φ and h, and the integral over its prior."""

    def log_normaliser(self, d: int, total: float, n: float, strength: float) -> float:
        """Return log ∫ p(θ) exp(n c + φ total) dθ for column d, up to a constant."""
        raise NotImplementedError

    def sample_column(
        self, rng: Rng, d: int, total: float, n: float
    ) -> tuple[float, float]:
        """Draw column d's c and φ, given n counts with this total."""
        raise NotImplementedError

    def log_base(self, X: Array) -> Array:
        """Return log h(x) of each entry."""
        raise NotImplementedError

    def natural(self, log: Any, totals: Array, n: Array) -> tuple[Array, Array]:
        """Return c and φ at the mean θ, or with digamma for ``log``, their means."""
        raise NotImplementedError

    def shape(self: Any) -> tuple[int, int]:
        return 1, 2 * len(self[0]) + 1

    parameter_shape = shape

    def add(self, sums: Array, k: int, rows: Array, t: int, weight: float) -> None:
        for d in range(rows.shape[1]):
            sums[k, 0, d] += weight * rows[t, d]

    def log_marginal(self, stats: Statistics, k: int) -> float:
        log = stats.sums[k, 0, -1]
        for d in range(stats.sums.shape[2] // 2):
            log += log_column(self, stats, k, d, 1.0)
        return log

    def log_column(self, stats: Statistics, k: int, d: int, strength: float) -> float:
        total, n = _total_and_count(stats, k, d)
        log = _log_normaliser(self, d, total, n, strength)
        return log - _log_normaliser(self, d, 0.0, 0.0, strength)

    def sample_parameters(
        self, rng: Rng, stats: Statistics, k: int, out: Array
    ) -> float:
        constant, out[0, -1], D = 0.0, 1.0, out.shape[1] // 2
        for d in range(D):
            total, n = _total_and_count(stats, k, d)
            term, out[0, d] = _sample_column(self, rng, d, total, n)
            constant, out[0, D + d] = constant + term, -term
        return constant

    def log_density(self, theta: Parameters, k: int, rows: Array, t: int) -> float:
        total = theta.log_constants[k]
        for d in range(rows.shape[1]):
            total += theta.coefficients[k, 0, d] * rows[t, d]
        return total

    def prepare(self, clusters: Clusters, k: int) -> None:
        any_row = clusters.posteriors[k]
        clusters.log_normalisers[k] = _with(self, clusters, k, any_row, 0, 0)

    def log_predictive(
        self, clusters: Clusters, k: int, rows: Array, t: int, inside: int
    ) -> float:
        sign = 1 - 2 * inside
        change = _with(self, clusters, k, rows, t, sign) - clusters.log_normalisers[k]
        return sign * change + rows[t, -1]

    def update(
        self, clusters: Clusters, k: int, rows: Array, t: int, sign: int
    ) -> float:
        for d in range(rows.shape[1]):
            clusters.posteriors[k, 0, d] += sign * rows[t, d]
        before = clusters.log_normalisers[k]
        clusters.log_normalisers[k] = _with(self, clusters, k, rows, t, 0)
        return sign * (clusters.log_normalisers[k] - before) + rows[t, -1]

    def check(self, X: Array) -> None:
        check_whole(X, MAX_COUNT)

    def encode(self, X: Array, first: Mask | None = None) -> Array:
        logs = np.nansum(self.log_base(X), axis=1)
        return np.ascontiguousarray(np.c_[np.nan_to_num(X), np.isnan(X), logs])

    def log_background(self, X: Array) -> Array:
        """P(a count is x or more) = s / (s + x), for s ten times the prior's mean."""
        empty = Statistics(np.zeros(1), np.zeros((1, *self.shape())))
        s = 1 + 10 * self.describe(self.mean_parameters(empty))["means_"]
        return np.nansum(np.log(s / (s + X) / (s + X + 1)), axis=1)

    def mean_parameters(self, stats: Statistics) -> Parameters:
        return self._parameters(np.log, stats)

    def expected_parameters(self, stats: Statistics) -> Parameters:
        return self._parameters(digamma, stats)

    def _parameters(self, log: Any, stats: Statistics) -> Parameters:
        totals, gaps = np.hsplit(stats.sums[:, 0, :-1], 2)
        terms, slopes = self.natural(log, totals, stats.counts[:, None] - gaps)
        coefficients = np.column_stack([slopes, -terms, np.ones(len(slopes))])
        return Parameters(terms.sum(axis=1), coefficients.reshape(stats.sums.shape))


def mean_counts(X: Array) -> Array:
    """Return each column's robust mean, with one more count so that it is not 0."""
    check_whole(X, MAX_COUNT)
    return robust_units(X).centre + 1 / np.sum(~np.isnan(X), axis=0)


_log_normaliser = by_method(Counts.log_normaliser)
_sample_column = by_method(Counts.sample_column)


@in_loop
def _with(
    family: Counts, clusters: Clusters, k: int, rows: Array, t: int, sign: int
) -> float:
    """Return cluster k's log normaliser, were ``sign`` copies of row t added to it."""
    log, D = 0.0, rows.shape[1] // 2
    for d in range(D):
        total = clusters.posteriors[k, 0, d] + sign * rows[t, d]
        n = clusters.counts[k] - clusters.posteriors[k, 0, D + d]
        log += _log_normaliser(family, d, total, n + sign * (1 - rows[t, D + d]), 1.0)
    return log


@in_loop
def _total_and_count(stats: Statistics, k: int, d: int) -> tuple[float, float]:
    gaps = stats.sums[k, 0, stats.sums.shape[2] // 2 + d]
    return stats.sums[k, 0, d], stats.counts[k] - gaps
