"""Kernels with no notion of distance: an offset, a plane and independent noise."""

import numpy as np
from numpy.typing import ArrayLike

from bayesnp.base.fitting import estimator
from bayesnp.kernels.base import Gradient
from bayesnp.kernels.elementary import Elementary
from bayesnp.numerics.arrays import Array


@estimator
class Constant(Elementary):
    """k(x, z) = variance: an unknown offset shared by all inputs.

    Parameters
    ----------
    variance : float
        The prior variance of the offset.
    fixed : str or tuple of str
        The names of parameters that are not to be learnt.
    """

    variance: float | None = None

    def _matrix(self, X: Array, Z: Array | None) -> Array:
        return np.full((len(X), len(X if Z is None else Z)), self._value("variance"))

    def _gradient(self, weights: Array, X: Array, Z: Array | None) -> Gradient:
        return Gradient(self._diag_gradient(weights, X), np.zeros_like(X))


@estimator
class White(Elementary):
    """k = variance between a row and itself, and zero otherwise.

    Rows are independent even where their inputs are equal, so ``kernel(X, X)`` is
    zero while ``kernel(X)`` is not.

    Parameters
    ----------
    variance : float
        The variance of each row's own term.
    fixed : str or tuple of str
        The names of parameters that are not to be learnt.
    """

    variance: float | None = None

    def _matrix(self, X: Array, Z: Array | None) -> Array:
        return np.diag(self._diag(X)) if Z is None else np.zeros((len(X), len(Z)))

    def _gradient(self, weights: Array, X: Array, Z: Array | None) -> Gradient:
        own = weights.diagonal() if Z is None else np.zeros(len(X))
        return Gradient(self._diag_gradient(own, X), np.zeros_like(X))


@estimator
class Linear(Elementary):
    """k(x, z) = Σ_d variance_d x_d z_d: a plane through the origin.

    Parameters
    ----------
    variance : float or array-like of shape (d,)
        The prior variance of the slopes. One for each column gives ARD.
    fixed : str or tuple of str
        The names of parameters that are not to be learnt.
    """

    variance: ArrayLike | None = None

    _per_column = ("variance",)

    def _matrix(self, X: Array, Z: Array | None) -> Array:
        return (X * self._value("variance", X)) @ (X if Z is None else Z).T

    def _diag(self, X: Array) -> Array:
        return (X**2 * self._value("variance", X)).sum(axis=1)

    def _gradient(self, weights: Array, X: Array, Z: Array | None) -> Gradient:
        variance = self._value("variance", X)
        inputs = weights @ (X if Z is None else Z) * variance
        theta = self._pack(variance=(X * inputs).sum(axis=0))
        if Z is None:
            inputs += weights.T @ X * variance
        return Gradient(theta, inputs)

    def _diag_gradient(self, weights: Array, X: Array) -> Array:
        return self._pack(variance=weights @ X**2 * self._value("variance", X))
