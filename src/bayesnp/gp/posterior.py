"""What every model predicts from: a Gaussian process, or a mixture of them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.linalg import solve_triangular
from scipy.special import logsumexp

from bayesnp.kernels import Kernel
from bayesnp.likelihoods.base import Likelihood
from bayesnp.likelihoods.multinomial_probit import MultinomialProbit
from bayesnp.numerics.arrays import Array, Rng
from bayesnp.numerics.batches import row_batches
from bayesnp.numerics.gaussian import draw_jointly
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

    def draw(self, rng: Rng, X: Array, size: int) -> Array:
        """Draw f jointly at the rows, in shape (size, n)."""
        return self.mean(X) + draw_jointly(rng, self.covariance(X), size)

    def log_probabilities(self, likelihood: Likelihood, X: Array) -> Array:
        """Return log p(y = −1) and log p(y = 1) at each row, of shape (n, 2)."""
        moments = map(self.marginals, _batches(X, 400))
        return np.hstack([likelihood.log_predictive(_LABELS, *m) for m in moments]).T


@dataclass(frozen=True)
class ClassPosterior:
    """An independent Gaussian process for each class, under one kernel."""

    classes: list[Posterior]

    @property
    def kernel(self) -> Kernel:
        return self.classes[0].kernel

    @property
    def basis(self) -> Array:
        return self.classes[0].basis

    def marginals(self, X: Array) -> tuple[Array, Array]:
        """Return the means and the variances, each of shape (n_classes, n)."""
        mean, variance = np.stack([each.marginals(X) for each in self.classes], 1)
        return mean, variance

    def draw(self, rng: Rng, X: Array, size: int) -> Array:
        """Draw each class's f jointly at the rows, in shape (size, n_classes · n)."""
        return np.hstack([each.draw(rng, X, size) for each in self.classes])

    def log_probabilities(self, likelihood: MultinomialProbit, X: Array) -> Array:
        """Return each class's log probability at each row, of shape (n, n_classes)."""
        return likelihood.log_probabilities(*self.marginals(X))


class Component(NamedTuple):
    """The posterior and the likelihood at one value of the hyperparameters."""

    weight: float
    posterior: Any
    likelihood: Any


class Mixture(list[Component]):
    """The posterior with the hyperparameters integrated out."""

    def marginals(self, X: Array) -> tuple[Array, Array]:
        """Return the mean and the variance of f at each row."""
        return self.pooled([each.posterior.marginals(X) for each in self])

    def log_probabilities(self, X: Array) -> Array:
        """Return each class's log probability at each row."""
        return self.log_mean(
            [each.posterior.log_probabilities(each.likelihood, X) for each in self]
        )

    def draw(self, rng: Rng, X: Array, size: int) -> Iterator[tuple[Any, Array]]:
        """Yield some components' likelihoods, with ``size`` draws of f among them."""
        counts = rng.multinomial(size, [each.weight for each in self])
        for count, (_, posterior, likelihood) in zip(counts, self, strict=True):
            if count:
                yield likelihood, posterior.draw(rng, X, count)

    def mean(self, values: Sequence[Array]) -> Array:
        """Average a value for each component."""
        return np.tensordot([each.weight for each in self], np.array(values), 1)

    def log_mean(self, logs: Sequence[Array]) -> Array:
        """Average them, in logarithms."""
        weights = [each.weight for each in self]
        return logsumexp(np.stack(logs, axis=-1), axis=-1, b=weights)

    def pooled(self, moments: Sequence[tuple[Array, Array]]) -> tuple[Array, Array]:
        """Return the mean and the variance, from those under each component."""
        mean = self.mean([m for m, _ in moments])
        return mean, self.mean([v + (m - mean) ** 2 for m, v in moments])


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

    def draw(self, rng: Rng, X: Array, size: int) -> Array:
        """Draw f jointly at the rows, in shape (size, n)."""
        a = solve_triangular(self.factor, self.kernel(self.basis, X), lower=True)
        means = rng.choice(self.whitened.T, size) @ a
        return means + draw_jointly(rng, self.kernel(X) - a.T @ a, size)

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
