"""The sparse pseudo-input priors: O(n m²) time and O(n m) memory.

With m pseudo-inputs Z, L the Cholesky factor of k(Z, Z) and V = L⁻¹ k(Z, X), the
prior is f = Vᵀu + ε for u ~ N(0, I). The independent εᵢ have the variances
dᵢ = k(xᵢ, xᵢ) − ‖vᵢ‖² that the pseudo-inputs leave unexplained (Snelson and
Ghahramani 2006; Naish-Guzman and Holden 2008). That is FITC. The variational
approximation (Titsias 2009) keeps the exact prior, and lets the data inform u alone.
"""

from functools import cached_property
from typing import Self

import numpy as np

from bayesnp.base.scaling import standard_deviation
from bayesnp.gp.posterior import Posterior
from bayesnp.gp.priors.base import Conditioned, Prior
from bayesnp.gp.sites import Sites
from bayesnp.kernels import Kernel
from bayesnp.numerics import linalg
from bayesnp.numerics.arrays import Array

# Relative to the prior variance; lets pseudo-inputs coincide.
_JITTER = 1e-8


class FitcPrior(Prior):
    """N(0, VᵀV + diag d). Its ``point`` holds the pseudo-inputs too."""

    def __init__(self, kernel: Kernel, X: Array, inducing: Array) -> None:
        self.kernel, self.X, self.inducing = kernel, X, inducing
        covariance = _with_jitter(kernel(inducing))
        self.whitener = linalg.invert_lower(linalg.cholesky(covariance))
        self.loadings = linalg.multiply_lower(self.whitener, kernel(inducing, X))
        explained = np.einsum("mn,mn->n", self.loadings, self.loadings)
        self.residual = np.maximum(kernel.diag(X) - explained, 0)

    @cached_property
    def unit(self) -> Array:
        """The step in each column that counts as one, so that units do not matter."""
        return standard_deviation(self.X)

    @property
    def point(self) -> Array:
        return np.append(self.kernel.theta, self.inducing / self.unit)

    @property
    def bounds(self) -> Array:
        return np.append(super().bounds, np.full(self.inducing.size, np.inf))

    @property
    def n_basis(self) -> int:
        return len(self.inducing)

    def with_kernel(self, kernel: Kernel) -> Self:
        return type(self)(kernel, self.X, self.inducing)

    def at(self, point: Array) -> Self:
        theta, scaled = np.split(point, [len(point) - self.inducing.size])
        inducing = scaled.reshape(self.inducing.shape) * self.unit
        return type(self)(self.kernel.with_theta(theta), self.X, inducing)

    def condition(self, sites: Sites) -> "FitcConditioned":
        return FitcConditioned(self, sites)


class VariationalPrior(FitcPrior):
    """The exact prior, whose ``log_mass`` under any sites is a lower bound."""

    def condition(self, sites: Sites) -> "VariationalConditioned":
        return VariationalConditioned(self, sites)


class FitcConditioned(Conditioned):
    """The sparse prior times sites: Bayesian linear regression for u.

    Integrating ε out leaves precisions t = τ / (1 + τ d). The posterior of u then
    has precision A = I + V diag(t) Vᵀ and mean A⁻¹ V (t μ).
    """

    def __init__(self, prior: FitcPrior, sites: Sites) -> None:
        self.prior, self.sites = prior, sites
        V, (self._precision, penalty) = prior.loadings, self._allow_for_residual()
        weighted = V * np.sqrt(self._precision)
        self._factor = linalg.cholesky(weighted @ weighted.T + np.eye(len(V)))
        shift = V @ (self._precision * sites.location)
        self._mean = linalg.cholesky_solve(self._factor, shift)
        self.alpha = self._precision * (sites.location - self._mean @ V)
        self.log_det = linalg.log_determinant(self._factor) + penalty

    def _allow_for_residual(self) -> tuple[Array, float]:
        """Return the precisions t, and what ε adds to ``log_det``."""
        inflation = 1 + self.sites.precision * self.prior.residual
        return self.sites.precision / inflation, np.log(inflation).sum()

    def _by_residual(self) -> Array:
        """Differentiate ``log_mass`` by each dᵢ."""
        t = self._precision
        return (self.alpha**2 - t + t**2 * self._shared_variance) / 2

    @cached_property
    def _inverse_factor(self) -> Array:
        return linalg.invert_lower(self._factor)

    @cached_property
    def _shared_variance(self) -> Array:
        """The posterior variances of Vᵀu, vᵢᵀ A⁻¹ vᵢ."""
        half = linalg.multiply_lower(self._inverse_factor, self.prior.loadings)
        return np.einsum("mn,mn->n", half, half)

    def cavity_variance(self) -> Array:
        shared = self._shared_variance
        return self.prior.residual + shared / (1 - self._precision * shared)

    def gradient(self) -> Array:
        """Pull W = (ααᵀ − (K + T⁻¹)⁻¹) / 2 back to the kernel, without forming it.

        Its diagonal w weighs k(xᵢ, xᵢ). The rest weighs VᵀV, and so gives k(Z, X)
        the weights G = 2 L⁻ᵀ V (W − diag w), and k(Z, Z) the weights −G Vᵀ L⁻¹ / 2.
        """
        prior, t = self.prior, self._precision
        kernel, V, Z = prior.kernel, prior.loadings, prior.inducing
        w = self._by_residual()
        # V α is the mean of u, and V (K + T⁻¹)⁻¹ = A⁻¹ V diag(t).
        G = linalg.lower_gram(self._inverse_factor) @ V
        G *= -t
        G -= V * (2 * w)
        G += np.outer(self._mean, self.alpha)
        G = linalg.multiply_lower(prior.whitener, G, transpose=True)
        cross = kernel.gradient(G, Z, prior.X)
        own = kernel.gradient(_with_jitter(-0.5 * (G @ V.T) @ prior.whitener), Z)
        theta = cross.theta + own.theta + kernel.diag_gradient(w, prior.X)
        return np.append(theta, (cross.inputs + own.inputs) * prior.unit)

    def posterior(self) -> Posterior:
        # The data remove I − A⁻¹ from the covariance of u; the root is that of this.
        prior = self.prior
        left, directions = np.linalg.eigh(linalg.lower_gram(self._inverse_factor))
        root = (directions * np.sqrt(np.maximum(1 - left, 0))).T @ prior.whitener
        return Posterior(
            prior.kernel, prior.inducing, self._mean @ prior.whitener, root
        )


class VariationalConditioned(FitcConditioned):
    """The sites see ε without informing it: t = τ, and the bound pays Σ τd / 2."""

    def _allow_for_residual(self) -> tuple[Array, float]:
        return self.sites.precision, float(self.sites.precision @ self.prior.residual)

    def _by_residual(self) -> Array:
        return -self.sites.precision / 2

    def cavities(self) -> tuple[Array, Array]:
        variance = self.cavity_variance()
        return self.mean - (variance - self.prior.residual) * self.alpha, variance

    def marginal_variance(self) -> Array:
        return self.prior.residual + self._shared_variance


def _with_jitter(matrix: Array) -> Array:
    """Inflate the diagonal, in place. The same map pulls a gradient back."""
    np.fill_diagonal(matrix, matrix.diagonal() + _JITTER * matrix.diagonal().mean())
    return matrix
