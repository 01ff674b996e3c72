"""Gaussian processes that have met the training rows, extended to any input."""

from typing import NamedTuple

import numpy as np

from bayesnp.kernels import Kernel
from bayesnp.numerics.arrays import Array, Indices, Rng
from bayesnp.numerics.gaussian import draw_jointly


class Functions(NamedTuple):
    """Functions a(x)ᵀu, plus a rest with the covariance k(x, z) − a(x)ᵀa(z).

    Here a(x) = root k(basis, x). The coefficients u have the means ``whitened``, and
    are known exactly unless they have ``variances``.
    """

    kernel: Kernel
    basis: Array  # (m, d)
    root: Array  # (m, m)
    whitened: Array  # (S, m, functions)
    variances: Array | None = None  # (m, functions or 1)

    def marginals(self, X: Array) -> tuple[Array, Array]:
        """Return the means, (S, n, functions), and variances, (n, functions or 1)."""
        a = self._features(X)
        squares = np.square(a)
        variance = np.maximum(self.kernel.diag(X) - squares.sum(axis=1), 0)[:, None]
        if self.variances is not None:
            variance = variance + squares @ self.variances
        return a @ self.whitened, variance

    def draw(self, rng: Rng, X: Array, components: Indices) -> Array:
        """Draw jointly at the rows, in shape (len(components), n, functions)."""
        a, u = self._features(X), self.whitened[components]
        mean = a @ (u if self.variances is None else rng.normal(u, self.variances**0.5))
        size = mean.size // len(X)
        rest = draw_jointly(rng, self.kernel(X) - a @ a.T, size)
        return mean + rest.reshape(len(components), -1, len(X)).mT

    def _features(self, X: Array) -> Array:
        return self.kernel(X, self.basis) @ self.root.T
