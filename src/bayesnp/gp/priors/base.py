"""What EP and evidence maximisation need from a prior, be it dense or sparse."""

from abc import ABC, abstractmethod
from typing import Any, Self

import numpy as np

from bayesnp.gp.sites import Sites
from bayesnp.kernels import Kernel
from bayesnp.numerics.arrays import Array

# How far the logarithm of a hyperparameter may move from where it starts.
LOG_BOUND = np.log(1e10)


class Conditioned(ABC):
    """The prior N(f; 0, K) multiplied by sites with precisions T and locations μ.

    Attributes
    ----------
    alpha : ndarray of shape (n,)
        (K + T⁻¹)⁻¹ μ, so that the posterior mean is K alpha.
    log_det : float
        log |I + T K|.
    """

    prior: Any
    sites: Sites
    alpha: Array
    log_det: float

    @property
    def mean(self) -> Array:
        """The posterior mean of f."""
        return self.sites.location - self.alpha / self.sites.precision

    @property
    def log_mass(self) -> float:
        """The log of the integral over f of the prior times the sites."""
        return -0.5 * (float(self.sites.location @ self.alpha) + self.log_det)

    def cavities(self) -> tuple[Array, Array]:
        """Return each fᵢ's mean and variance given every site but its own."""
        variance = self.cavity_variance()
        return self.mean - variance * self.alpha, variance

    def left_out(self) -> tuple[Array, Array]:
        """Return about what a fit without row i would give for fᵢ's moments."""
        return self.cavities()

    def marginal_variance(self) -> Array:
        """Return each fᵢ's posterior variance."""
        cavity = self.cavity_variance()
        return cavity / (1 + self.sites.precision * cavity)

    @abstractmethod
    def cavity_variance(self) -> Array:
        """Return each fᵢ's variance given every site but its own."""

    @abstractmethod
    def gradient(self) -> Array:
        """Differentiate ``log_mass`` by the prior's ``point``, holding the sites."""

    @abstractmethod
    def posterior(self) -> Any:
        """Return the posterior over the whole function."""


class Prior(ABC):
    """A Gaussian prior on the function's values at the training rows X."""

    kernel: Kernel
    X: Array

    @property
    def point(self) -> Array:
        """Everything that the evidence may tune, as one vector."""
        return self.kernel.theta

    @property
    def bounds(self) -> Array:
        """How far each entry of ``point`` may move."""
        return np.full(len(self.kernel.theta), LOG_BOUND)

    @property
    def variance(self) -> Array:
        """The prior variance of each latent value."""
        return self.kernel.diag(self.X)

    @property
    def n_basis(self) -> int:
        """The side of the matrices that its posterior keeps."""
        return len(self.X)

    @abstractmethod
    def with_kernel(self, kernel: Kernel) -> Self:
        """Return the prior under another kernel."""

    @abstractmethod
    def at(self, point: Array) -> Self:
        """Return the prior at another ``point``."""

    @abstractmethod
    def condition(self, sites: Sites) -> Conditioned:
        """Multiply by the sites."""
