"""What every model predicts from: one Gaussian process, or a mixture over draws."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.linalg import solve_triangular
from scipy.special import logsumexp

from bayesnp.kernels import Kernel
from bayesnp.likelihoods.base import Likelihood
from bayesnp.numerics.arrays import Array
from bayesnp.numerics.batches import row_batches
from bayesnp.numerics.linalg import low_rank_root

_BATCH_ENTRIES = 2**20
_LABELS = np.array([[-1.0], [1.0]])


@dataclass(frozen=True)
class Posterior:
    """A GP with mean k(x)ᵀ weights and covariance k(x, z) − (root k(x))ᵀ (root k(z)).

    Here k(x) holds the covariances between x and the ``basis``: the training rows,
    an active set or the pseudo-inputs.
    """

    kernel: Kernel
    basis: Array  # (m, d)
    weights: Array  # (m,)
    root: Array  # (m, m)

    def mean(self, X: Array) -> Array:
        """Return the mean at each row, of shape (n,)."""
        crosses = (self.kernel(self.basis, x) for x in _batches(X, len(self.basis)))
        return np.concatenate([self.weights @ cross for cross in crosses])

    def marginals(self, X: Array) -> tuple[Array, Array]:
        """Return the mean and the variance at each row, each of shape (n,)."""
        means, explained = [], []
        for rows in _batches(X, len(self.basis)):
            cross = self.kernel(self.basis, rows)
            means.append(self.weights @ cross)
            explained.append(np.square(self.root @ cross).sum(axis=0))
        variance = self.kernel.diag(X) - np.concatenate(explained)
        return np.concatenate(means), np.maximum(variance, 0)

    def covariance(self, X: Array) -> Array:
        """Return the covariance between rows, of shape (n, n)."""
        explained = self.root @ self.kernel(self.basis, X)
        covariance = self.kernel(X) - explained.T @ explained
        np.fill_diagonal(covariance, np.maximum(covariance.diagonal(), 0))
        return covariance

    def log_probabilities(self, likelihood: Likelihood, X: Array) -> Array:
        """Return log p(y = −1) and log p(y = 1) at each row, of shape (n, 2)."""
        moments = map(self.marginals, _batches(X, 400))
        return np.hstack([likelihood.log_predictive(_LABELS, *m) for m in moments]).T


@dataclass(frozen=True)
class SampledPosterior:
    """An equal mixture of Gaussian processes: the prior, given each draw.

    With L the Cholesky factor of the kernel on the ``basis`` and a(x) = L⁻¹ k(x), a
    draw f has mean a(x)ᵀ L⁻¹ f and variance k(x, x) − |a(x)|².
    """

    kernel: Kernel
    basis: Array  # (m, d)
    factor: Array  # (m, m)
    whitened: Array  # (m, draw)

    @classmethod
    def given(cls, kernel: Kernel, X: Array, draws: Array) -> Self:
        """Condition on draws of f at X, of shape (draw, n)."""
        root, rows = low_rank_root(kernel(X))
        whitened = solve_triangular(root[rows], draws[:, rows].T, lower=True)
        return cls(kernel, X[rows], root[rows], whitened)

    def marginals(self, X: Array) -> tuple[Array, Array]:
        """Return the mean and the variance at each row, each of shape (n,)."""
        parts = [(m.mean(axis=1), m.var(axis=1) + v) for m, v in self._components(X)]
        mean, variance = np.hstack(parts)
        return mean, variance

    def log_probabilities(self, likelihood: Likelihood, X: Array) -> Array:
        """Return log p(y = −1) and log p(y = 1) at each row, of shape (n, 2)."""
        terms = (
            likelihood.log_predictive_draws(_LABELS, m[:, None], v[:, None, None])
            for m, v in self._components(X)
        )
        log_sums = np.concatenate([logsumexp(each, axis=2) for each in terms])
        return log_sums - np.log(self.whitened.shape[1])

    def _components(self, X: Array) -> Iterator[tuple[Array, Array]]:
        """Yield batches of means, (rows, draw), and their variances, (rows,)."""
        for rows in _batches(X, max(self.whitened.shape)):
            cross = self.kernel(self.basis, rows)
            a = solve_triangular(self.factor, cross, lower=True)
            variance = self.kernel.diag(rows) - np.square(a).sum(axis=0)
            yield a.T @ self.whitened, np.maximum(variance, 0)


def _batches(X: Array, width: int) -> list[Array]:
    """Split the rows so that ``width`` numbers for each take little memory."""
    return [X[rows] for rows in row_batches(len(X), width, _BATCH_ENTRIES)]
