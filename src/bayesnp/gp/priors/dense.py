"""The exact Gaussian process prior: O(n³) time and O(n²) memory.

Everything follows from the Cholesky factor L of B = I + T^½ K T^½, whose eigenvalues
are at least one (Rasmussen and Williams 2006, section 3.4.3).
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from bayesnp.gp.posterior import Posterior
from bayesnp.gp.priors.base import Conditioned, Prior
from bayesnp.gp.sites import Sites
from bayesnp.kernels import Kernel
from bayesnp.numerics import linalg
from bayesnp.numerics.arrays import Array
from bayesnp.numerics.jit import njit


@dataclass
class DensePrior(Prior):
    """N(0, K), with K the kernel between all training rows."""

    kernel: Kernel
    X: Array

    @cached_property
    def covariance(self) -> Array:
        return self.kernel(self.X)

    def pull_back(self, weights: Array) -> Array:
        """Differentiate Σ weights · covariance by the kernel's theta."""
        return self.kernel.gradient(weights, self.X).theta

    def with_kernel(self, kernel: Kernel) -> Self:
        return replace(self, kernel=kernel)

    def at(self, point: Array) -> Self:
        return self.with_kernel(self.kernel.with_theta(point))

    def condition(self, sites: Sites) -> "DenseConditioned":
        return DenseConditioned(self, sites)


class DenseConditioned(Conditioned):
    """The dense prior times sites."""

    def __init__(self, prior: DensePrior, sites: Sites) -> None:
        self.prior, self.sites = prior, sites
        self._root_precision = np.sqrt(sites.precision)
        balanced = np.empty_like(prior.covariance)
        _balance(balanced, prior.covariance, self._root_precision)
        self._factor = linalg.cholesky(balanced)
        self.alpha = self.solve(sites.location)
        self.log_det = linalg.log_determinant(self._factor)

    def solve(self, vector: Array) -> Array:
        """Return (K + T⁻¹)⁻¹ vector."""
        root = self._root_precision
        return root * linalg.cholesky_solve(self._factor, root * vector)

    @cached_property
    def _inverse_factor(self) -> Array:
        return linalg.invert_lower(self._factor)

    def cavity_variance(self) -> Array:
        return _cavity_variance(
            self._factor.T,
            self._inverse_factor.T,
            self.sites.precision,
            self.prior.covariance.diagonal().copy(),
        )

    def sensitivity(self) -> Array:
        """Return ∂ log_mass / ∂K = (ααᵀ − (K + T⁻¹)⁻¹) / 2, of shape (n, n)."""
        matrix = linalg.lower_gram(self._inverse_factor)
        _inverse_to_sensitivity(matrix, self.alpha, self._root_precision)
        return matrix

    def gradient(self) -> Array:
        return self.prior.pull_back(self.sensitivity())

    def posterior(self) -> Posterior:
        root = self._inverse_factor * self._root_precision
        return Posterior(self.prior.kernel, self.prior.X, self.alpha, root)


@njit
def _balance(B: Array, K: Array, root: Array) -> None:
    """Write the upper triangle of I + T^½ K T^½, all that its Cholesky factor reads."""
    for i in range(len(K)):
        row, covariances, roots = B[i, i:], K[i, i:], root[i:]
        for j in range(len(row)):
            row[j] = root[i] * covariances[j] * roots[j]
        row[0] += 1


@njit
def _inverse_to_sensitivity(matrix: Array, alpha: Array, root: Array) -> None:
    """Turn B⁻¹ into (ααᵀ − T^½ B⁻¹ T^½) / 2, in place."""
    for i in range(len(matrix)):
        for j in range(len(matrix)):
            matrix[i, j] = (alpha[i] * alpha[j] - root[i] * matrix[i, j] * root[j]) / 2


@njit(fastmath={"reassoc", "contract"})
def _cavity_variance(
    upper: Array, upper_inverse: Array, precision: Array, prior_variance: Array
) -> Array:
    """Return (1 − bᵢ) / (τᵢ bᵢ), where b is the diagonal of B⁻¹; ``upper`` is Lᵀ.

    For a weak site bᵢ rounds to one. So 1 − bᵢ is built from terms that are each
    proportional to τᵢ: δᵢ / (1 + δᵢ) − Σ_{j>i} (L⁻¹)ⱼᵢ², where δᵢ = Lᵢᵢ² − 1.
    """
    excess = precision * prior_variance
    variance = np.empty(len(upper))
    for i in range(len(upper)):
        row, inverse_row, later = upper[i, i:], upper_inverse[i, i:], excess[i:]
        tail = 0.0
        for j in range(1, len(row)):
            later[j] -= row[j] ** 2
            tail += inverse_row[j] ** 2
        pivot = inverse_row[0] ** 2
        variance[i] = max(excess[i] * pivot - tail, 0) / (precision[i] * (pivot + tail))
    return variance
