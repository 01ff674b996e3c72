"""The exact prior on one input, where a stationary kernel depends on the lag alone.

Evenly spaced rows have n lags, not n². So each stationary part of a kernel is computed
and differentiated once a lag.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from bayesnp.gp.priors.dense import DensePrior
from bayesnp.kernels import Constant, Kernel, Product, Sum
from bayesnp.kernels.base import operands
from bayesnp.kernels.stationary import Stationary
from bayesnp.numerics.arrays import Array, Indices

_ORIGIN = np.zeros((1, 1))


@dataclass
class LagPrior(DensePrior):
    """Rows i and j are ``lags[index[i, j]]`` apart."""

    lags: Array
    index: Indices

    @classmethod
    def of(cls, kernel: Kernel, X: Array) -> Self:
        """Find the distinct lags."""
        lags, index = np.unique(abs(X - X.T), return_inverse=True)
        return cls(kernel, X, lags[:, None], index.reshape(len(X), len(X)))

    @cached_property
    def covariance(self) -> Array:
        return self._matrix(self.kernel)

    def pull_back(self, weights: Array) -> Array:
        return self._gradient(self.kernel, weights)

    def _matrix(self, kernel: Kernel) -> Array:
        if _is_stationary(kernel):
            return kernel(self.lags, _ORIGIN).take(self.index)
        if not isinstance(kernel, Sum | Product):
            return kernel(self.X)
        combine = np.add if isinstance(kernel, Sum) else np.multiply
        left = self._matrix(kernel.left)
        return combine(left, self._matrix(kernel.right), out=left)

    def _gradient(self, kernel: Kernel, weights: Array) -> Array:
        if not len(kernel.theta):
            return np.empty(0)
        if _is_stationary(kernel):
            totals = np.bincount(self.index.ravel(), weights.ravel()).astype(float)
            return kernel.gradient(totals[:, None], self.lags, _ORIGIN).theta
        if not isinstance(kernel, Sum | Product):
            return kernel.gradient(weights, self.X).theta
        left = right = weights
        if isinstance(kernel, Product):
            left, right = (
                weights * self._matrix(k) for k in (kernel.right, kernel.left)
            )
        return np.append(
            self._gradient(kernel.left, left), self._gradient(kernel.right, right)
        )


def _is_stationary(kernel: Kernel) -> bool:
    return all(isinstance(leaf, Stationary | Constant) for leaf in operands(kernel))
