"""Independent columns of symbols 0, …, V − 1, each with a Dirichlet prior.

A symbol with no pseudo-count is not in its column's alphabet, and adds nothing to a
density. If the last is such a one, it stands for a gap.
"""

import math
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.special import digamma

from bayesnp.families.base import (
    Clusters,
    Columns,
    Options,
    Parameters,
    Statistics,
    check_whole,
    log_column,
)
from bayesnp.numerics.arrays import Array, Mask, Rng
from bayesnp.numerics.dispatch import in_loop
from bayesnp.numerics.draws import fill_log_dirichlet

PRIORS, IS_COLLAPSIBLE = ("DirichletCategorical",), True
_MAX_UNDECLARED = 1000
# The pseudo-counts in a column, which for two even symbols make a uniform prior.
_STRENGTH = 2.0
_ADVICE = " To declare more symbols, pass a longer DirichletCategorical as prior."


class _Prior(NamedTuple):
    concentration: Array  # (columns, V)
    totals: Array  # (columns,)
    is_binary: bool


class Categorical(_Prior, Columns):
    """Its statistics count each symbol in each column, and θ is log probabilities."""

    @classmethod
    def of(
        cls, concentration: Any, n_columns: int = 1, is_binary: bool = False
    ) -> Self:
        """Build it from the prior's pseudo-counts, for one column or for each."""
        counts = np.ones((n_columns, 1)) * concentration
        return cls(counts, counts.sum(axis=1), is_binary)

    def shape(self) -> tuple[int, int]:
        return self.concentration.shape

    parameter_shape = shape

    def add(self, sums: Array, k: int, rows: Array, t: int, weight: float) -> None:
        for d in range(len(self.totals)):
            sums[k, d, int(rows[t, d])] += weight

    def log_marginal(self, stats: Statistics, k: int) -> float:
        log = 0.0
        for d in range(len(self.totals)):
            log += log_column(self, stats, k, d, 1.0)
        return log

    def log_column(self, stats: Statistics, k: int, d: int, strength: float) -> float:
        log, n, total = 0.0, 0.0, strength * self.totals[d]
        for v in range(self.concentration.shape[1]):
            alpha, count = strength * self.concentration[d, v], stats.sums[k, d, v]
            if alpha and count:
                log = log + math.lgamma(alpha + count) - math.lgamma(alpha)
                n = n + count
        return log + math.lgamma(total) - math.lgamma(total + n)

    def strengthened(self, strengths: Array) -> "Categorical":
        counts, totals = self.concentration.copy(), self.totals.copy()
        for d in range(len(counts)):
            totals[d] *= strengths[d]
            for v in range(counts.shape[1]):
                counts[d, v] *= strengths[d]
        return Categorical(counts, totals, self.is_binary)

    def sample_parameters(
        self, rng: Rng, stats: Statistics, k: int, out: Array
    ) -> float:
        for d, alphas in enumerate(self.concentration):
            for v, alpha in enumerate(alphas):
                out[d, v] = alpha + stats.sums[k, d, v] if alpha else 0.0
            fill_log_dirichlet(rng, out[d])
            for v, alpha in enumerate(alphas):
                out[d, v] = out[d, v] if alpha else 0.0
        return 0.0

    def log_density(self, theta: Parameters, k: int, rows: Array, t: int) -> float:
        total = theta.log_constants[k]
        for d in range(len(self.totals)):
            total += theta.coefficients[k, d, int(rows[t, d])]
        return total

    def log_predictive(
        self, clusters: Clusters, k: int, rows: Array, t: int, inside: int
    ) -> float:
        return _log_predictive(self, clusters, k, rows, t, inside)

    def update(
        self, clusters: Clusters, k: int, rows: Array, t: int, sign: int
    ) -> float:
        for d in range(len(self.totals)):
            clusters.posteriors[k, d, int(rows[t, d])] += sign
        return _log_predictive(self, clusters, k, rows, t, int(sign > 0))

    def with_gaps(self) -> Self:
        """Return it with a last symbol for a gap."""
        return self._replace(concentration=np.pad(self.concentration, [(0, 0), (0, 1)]))

    def centred(self, X: Array) -> Self:
        """Return it with each prior's mean at its column's smoothed frequencies."""
        V = self.concentration.shape[1]
        counts = np.array([_count(column, V) for column in X.T]) + 1
        return self.of(_STRENGTH * counts / counts.sum(1)[:, None], 1, self.is_binary)

    def check(self, X: Array) -> None:
        check_whole(X, self._n_symbols() - 1, "" if self.is_binary else _ADVICE)

    def encode(self, X: Array, first: Mask | None = None) -> Array:
        return np.ascontiguousarray(np.nan_to_num(X, nan=self.shape()[1] - 1))

    def mean_parameters(self, stats: Statistics) -> Parameters:
        return self._logs(np.log, stats)

    def expected_parameters(self, stats: Statistics) -> Parameters:
        return self._logs(digamma, stats)

    def simulate(self, rng: Rng, theta: Parameters, past: Array) -> Array:
        logs = np.where(self.concentration > 0, theta.coefficients, -np.inf)
        return np.argmax(logs + rng.gumbel(size=logs.shape), axis=2).astype(float)

    def describe(self, theta: Parameters) -> dict[str, Array]:
        probabilities = np.exp(theta.coefficients) * (self.concentration > 0)
        symbols = 1 if self.is_binary else slice(self._n_symbols())
        return {"means_": probabilities[..., symbols]}

    def _n_symbols(self) -> int:
        return int(self.concentration.any(axis=0).sum())

    def _logs(self, log: Any, stats: Statistics) -> Parameters:
        is_symbol = self.concentration > 0
        counts = self.concentration + is_symbol * stats.sums
        totals = counts.sum(axis=2, keepdims=True)
        logs = log(np.where(is_symbol, counts, totals)) - log(totals)
        return Parameters(np.zeros(len(logs)), logs)


def for_data(X: Array, prior: Any, options: Options) -> Categorical:
    """By default the symbols run up to the largest seen, and are equally likely."""
    if prior is not None:
        if options.n_symbols not in (None, V := len(prior.concentration)):
            raise ValueError(
                f"prior is for {V} symbols, but the alphabet has {options.n_symbols}. "
                "Declare them all, with alphabet=."
            )
        return Categorical.of(prior.concentration, X.shape[1])
    if options.n_symbols is None:
        check_whole(X, _MAX_UNDECLARED - 1, _ADVICE)
    V = options.n_symbols or int(np.nanmax(X)) + 1
    return Categorical.of(np.full(V, options.pseudo_count), X.shape[1])


def for_labels(X: Array) -> Categorical:
    """Centre each prior on its column's frequencies, with a symbol for any new label.

    That is about as common as all the labels that were seen once (Good 1953).
    """
    counts = np.array([_count(column, int(np.nanmax(X)) + 2) for column in X.T])
    counts[range(len(counts)), (counts > 0).sum(1)] = (counts == 1).sum(1) + 0.01
    return Categorical.of(_STRENGTH * counts / counts.sum(axis=1, keepdims=True))


def _count(column: Array, V: int) -> Array:
    return np.bincount(column[~np.isnan(column)].astype(int), minlength=V).astype(float)


@in_loop
def _log_predictive(
    family: Categorical, clusters: Clusters, k: int, rows: Array, t: int, inside: int
) -> float:
    """Multiply the columns' probabilities, with a logarithm only as the range ends."""
    log, above, below, n = 0.0, 1.0, 1.0, clusters.counts[k] - inside
    alphas = family.concentration
    counts = clusters.posteriors
    last = family.concentration.shape[1] - 1
    for d in range(len(alphas)):
        symbol = int(rows[t, d])
        if alphas[d, symbol]:
            above *= counts[k, d, symbol] - inside + alphas[d, symbol]
            below *= (
                family.totals[d] + n - (0.0 if alphas[d, last] else counts[k, d, last])
            )
            if not (above > 1e-100 and below < 1e100):
                log, above, below = log + math.log(above / below), 1.0, 1.0
    return log + math.log(above / below)
