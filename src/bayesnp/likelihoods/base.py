"""The interface of a likelihood, with its Gaussian integrals by quadrature."""

from abc import ABC, abstractmethod
from typing import Self

import numpy as np
from scipy.special import logsumexp, ndtri, softmax

from bayesnp.numerics.arrays import Array

_GRID, _N_BISECTIONS, _N_DEVIATIONS = np.linspace(0, 1, 160), 25, 9
_GOLDEN_RATIO = (1 + 5**0.5) / 2


class LabelLikelihood:
    """What a search needs of any likelihood for labels, which has nothing to learn."""

    theta = prior_widths = np.empty(0)
    #: What is usual for the prior variance of f.
    variance = 1.0
    #: Whether the tilted moments need no quadrature.
    has_closed_form = False

    def parameters(self) -> dict[str, float]:
        """Return none."""
        return {}

    def with_theta(self, theta: Array) -> Self:
        """Return itself."""
        return self


class Likelihood(LabelLikelihood, ABC):
    """A p(y | f), for y = ±1, that is log-concave in f. Arguments broadcast."""

    @abstractmethod
    def log_density(self, y: Array, f: Array) -> Array:
        """Return log p(y | f)."""

    @abstractmethod
    def derivatives(self, y: Array, f: Array) -> tuple[Array, Array, Array]:
        """Return its slope in f, its negated curvature c, and d log c / df."""

    def log_predictive(self, y: Array, mean: Array, variance: Array) -> Array:
        """Return log Z, for Z = ∫ p(y | f) N(f; mean, variance) df."""
        return logsumexp(self._quadrature(y, mean, variance)[1], axis=0)

    def tilted_moments(
        self, y: Array, mean: Array, variance: Array
    ) -> tuple[Array, Array]:
        """Return the slope a and the curvature c of log Z in the mean.

        The integrand, normalised, has mean m + va and variance v − v²c.
        """
        f, logs = self._quadrature(y, mean, variance)
        (slopes, curvatures, _), weights = self.derivatives(y, f), softmax(logs, axis=0)
        slope = np.sum(weights * slopes, axis=0)
        return slope, np.sum(weights * (curvatures - (slopes - slope) ** 2), axis=0)

    def log_predictive_draws(self, y: Array, means: Array, variance: Array) -> Array:
        """Return log terms that average to the mean Z, for draws along the last axis.

        So many draws need only one node each, from an evenly spread sequence.
        """
        nodes = ndtri((0.5 + np.arange(means.shape[-1]) * _GOLDEN_RATIO) % 1)
        return self.log_density(y, means + np.sqrt(variance) * nodes)

    def _quadrature(
        self, y: Array, mean: Array, variance: Array
    ) -> tuple[Array, Array]:
        """Return nodes f about the integrand's mode, on a first axis, and log terms.

        They are even in asinh f. So they resolve both a link's bend at 0 and a Gaussian
        that is far wider, where Gauss–Hermite's would not.
        """
        std = np.maximum(np.sqrt(variance), 1e-7 * np.hypot(1, mean))
        mode, step = mean, variance * self.derivatives(y, mean)[0]
        for _ in range(_N_BISECTIONS):
            trial = mode + (step := step / 2)
            pull = variance * self.derivatives(y, trial)[0] - (trial - mean)
            mode = np.where(pull * step > 0, trial, mode)
        low, high = (np.arcsinh(mode + k * _N_DEVIATIONS * std) for k in (-1, 1))
        u = low + np.multiply.outer(_GRID, high - low)
        f, widths = np.sinh(u), np.cosh(u) * (high - low) * _GRID[1] / std
        logs = np.log(widths / np.sqrt(2 * np.pi)) - ((f - mean) / std) ** 2 / 2
        return f, logs + self.log_density(y, f)
