"""What every kernel offers, and the sum and product of two."""

from abc import ABC, abstractmethod
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator

from bayesnp.base.fitting import estimator
from bayesnp.base.numbers import as_floats
from bayesnp.numerics.arrays import Array


class Gradient(NamedTuple):
    """The derivatives of a weighted sum of covariances."""

    theta: Array
    inputs: Array


class Kernel(BaseEstimator, ABC):
    """A covariance function k(x, z).

    Kernels nest in scikit-learn's ``get_params``, so a grid search can reach
    ``kernel__lengthscale``. Fitting a model never changes the kernel it was given.

    A parameter that you leave out starts from the data's scales, in a model that
    learns it. Anywhere else it is 1.
    """

    # Notebooks should show the formula-like repr, not an estimator diagram.
    _repr_html_ = _repr_mimebundle_ = None

    def __call__(self, X: ArrayLike, Z: ArrayLike | None = None) -> Array:
        """Return the covariances, (n, m), between rows of X, (n, d), and Z, (m, d).

        Without Z, return the covariance matrix of X's own rows.
        """
        return self._matrix(*_as_row_pair(X, Z))

    def diag(self, X: ArrayLike) -> Array:
        """Return the variances k(xᵢ, xᵢ), of shape (n,)."""
        return self._diag(_as_rows(X))

    def gradient(
        self, weights: Array, X: ArrayLike, Z: ArrayLike | None = None
    ) -> Gradient:
        """Differentiate Σᵢⱼ weightsᵢⱼ k(xᵢ, zⱼ).

        An evidence's gradient has this form, so no (n, m, p) array of derivatives
        is ever needed.

        Returns
        -------
        theta : ndarray of shape (p,)
            The derivative with respect to :attr:`theta`.
        inputs : ndarray of shape (n, d)
            The derivative with respect to X, through both arguments if Z is None.
        """
        X, Z = _as_row_pair(X, Z)
        expected = (len(X), len(X if Z is None else Z))
        if np.shape(weights) != expected:
            raise ValueError(f"weights has shape {np.shape(weights)}, not {expected}.")
        return self._gradient(weights, X, Z)

    def diag_gradient(self, weights: Array, X: ArrayLike) -> Array:
        """Differentiate Σᵢ weightsᵢ k(xᵢ, xᵢ) with respect to :attr:`theta`."""
        return self._diag_gradient(weights, _as_rows(X))

    @property
    @abstractmethod
    def theta(self) -> Array:
        """The logarithms of the parameters that are not fixed, of shape (p,)."""

    @abstractmethod
    def with_theta(self, theta: Array) -> Self:
        """Return a copy with other values of :attr:`theta`."""

    @abstractmethod
    def parameters(self, *, learnt_only: bool = False) -> dict[str, Array]:
        """Return each parameter's value, under the name that ``set_params`` takes.

        With ``learnt_only``, leave out those that are fixed.
        """

    @property
    def _n_learnt(self) -> int:
        return len(self.theta)

    @abstractmethod
    def _matrix(self, X: Array, Z: Array | None) -> Array: ...

    @abstractmethod
    def _diag(self, X: Array) -> Array: ...

    @abstractmethod
    def _gradient(self, weights: Array, X: Array, Z: Array | None) -> Gradient: ...

    @abstractmethod
    def _diag_gradient(self, weights: Array, X: Array) -> Array: ...

    def __add__(self, other: "Kernel") -> "Sum":
        return Sum(self, other) if isinstance(other, Kernel) else NotImplemented

    def __mul__(self, other: "Kernel") -> "Product":
        return Product(self, other) if isinstance(other, Kernel) else NotImplemented


@estimator
class _Pair(Kernel):
    left: Kernel
    right: Kernel

    @property
    def theta(self) -> Array:
        return np.concatenate([self.left.theta, self.right.theta])

    @property
    def _n_learnt(self) -> int:
        return self.left._n_learnt + self.right._n_learnt

    def with_theta(self, theta: Array) -> Self:
        left, right = np.split(theta, [self.left._n_learnt])
        return type(self)(self.left.with_theta(left), self.right.with_theta(right))

    def parameters(self, *, learnt_only: bool = False) -> dict[str, Array]:
        return {
            f"{side}__{name}": value
            for side, kernel in [("left", self.left), ("right", self.right)]
            for name, value in kernel.parameters(learnt_only=learnt_only).items()
        }


class Sum(_Pair):
    """k(x, z) = left(x, z) + right(x, z): two independent functions, added."""

    def _matrix(self, X: Array, Z: Array | None) -> Array:
        matrix = self.left._matrix(X, Z)
        matrix += self.right._matrix(X, Z)
        return matrix

    def _diag(self, X: Array) -> Array:
        return self.left._diag(X) + self.right._diag(X)

    def _gradient(self, weights: Array, X: Array, Z: Array | None) -> Gradient:
        return _join(
            self.left._gradient(weights, X, Z), self.right._gradient(weights, X, Z)
        )

    def _diag_gradient(self, weights: Array, X: Array) -> Array:
        return np.concatenate(
            [side._diag_gradient(weights, X) for side in (self.left, self.right)]
        )

    def __repr__(self) -> str:
        return f"{self.left!r} + {self.right!r}"


class Product(_Pair):
    """k(x, z) = left(x, z) · right(x, z): rows are alike only if both say so."""

    def _matrix(self, X: Array, Z: Array | None) -> Array:
        matrix = self.left._matrix(X, Z)
        matrix *= self.right._matrix(X, Z)
        return matrix

    def _diag(self, X: Array) -> Array:
        return self.left._diag(X) * self.right._diag(X)

    def _gradient(self, weights: Array, X: Array, Z: Array | None) -> Gradient:
        return _join(
            self.left._gradient(weights * self.right._matrix(X, Z), X, Z),
            self.right._gradient(weights * self.left._matrix(X, Z), X, Z),
        )

    def _diag_gradient(self, weights: Array, X: Array) -> Array:
        left = self.left._diag_gradient(weights * self.right._diag(X), X)
        right = self.right._diag_gradient(weights * self.left._diag(X), X)
        return np.concatenate([left, right])

    def __repr__(self) -> str:
        return " * ".join(
            f"({side!r})" if isinstance(side, Sum) else repr(side)
            for side in (self.left, self.right)
        )


def operands(kernel: Kernel) -> list[Kernel]:
    """Return the kernels that sums and products are made of, in order."""
    if not isinstance(kernel, _Pair):
        return [kernel]
    return operands(kernel.left) + operands(kernel.right)


def _join(left: Gradient, right: Gradient) -> Gradient:
    theta = np.concatenate([left.theta, right.theta])
    return Gradient(theta, left.inputs + right.inputs)


def _as_rows(X: ArrayLike) -> Array:
    rows = as_floats(X, "A kernel's input")
    if rows.ndim != 2 or rows.size == 0:
        raise ValueError(
            f"A kernel takes inputs of shape (rows, columns), not {rows.shape}. "
            "For a single column, pass x.reshape(-1, 1)."
        )
    if not np.isfinite(rows).all():
        raise ValueError("A kernel's inputs must not contain NaN or infinity.")
    return rows


def _as_row_pair(X: ArrayLike, Z: ArrayLike | None) -> tuple[Array, Array | None]:
    X = _as_rows(X)
    if Z is None:
        return X, None
    Z = _as_rows(Z)
    if X.shape[1] != Z.shape[1]:
        raise ValueError(f"X has {X.shape[1]} columns, but Z has {Z.shape[1]}.")
    return X, Z
