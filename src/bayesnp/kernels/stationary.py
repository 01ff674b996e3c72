"""Kernels of the form variance · ρ(s), where s = ‖u(x) − u(z)‖².

A kernel gives its correlation ρ and its derivatives. The features u are the inputs
over their length-scales, or points on circles for a periodic kernel. The chain rule
through s and u is written once.
"""

import math
from abc import abstractmethod
from datetime import timedelta
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from bayesnp.base.fitting import estimator
from bayesnp.kernels.base import Gradient
from bayesnp.kernels.elementary import Elementary
from bayesnp.numerics.arrays import Array
from bayesnp.numerics.distances import squared_distances
from bayesnp.numerics.jit import njit
from bayesnp.numerics.special import decay, decayed

_Derivatives = tuple[Array, dict[str, Any]]


@estimator
class Stationary(Elementary):
    """A kernel that depends on x − z alone."""

    lengthscale: ArrayLike | timedelta | None = None
    variance: float | None = None

    _positive: ClassVar[tuple[str, ...]] = ("lengthscale", "variance")
    _per_column: ClassVar[tuple[str, ...]] = ("lengthscale",)

    @abstractmethod
    def _correlation(self, squared: Array) -> Array:
        """Return ρ(s); the argument may be overwritten."""

    @abstractmethod
    def _derivatives(self, weights: Array, squared: Array) -> _Derivatives:
        """Differentiate Σ weights · ρ(s); ``squared`` may be overwritten.

        Return the derivatives by each s, and by the logs of the other parameters at
        unit variance.
        """

    def _features(self, X: Array) -> Array:
        return X / self._value("lengthscale", X)

    def _chain(self, X: Array, by_features: Array) -> tuple[dict[str, Array], Array]:
        """Turn derivatives by u(X) into those by log parameters and by X."""
        inputs = by_features / self._value("lengthscale")
        return {"lengthscale": -(X * inputs).sum(axis=0)}, inputs

    def _matrix(self, X: Array, Z: Array | None) -> Array:
        U, V = map(self._features, _centred(X, Z))
        matrix = self._correlation(squared_distances(U, V))
        matrix *= self._value("variance")
        return matrix

    def _gradient(self, weights: Array, X: Array, Z: Array | None) -> Gradient:
        left, right = _centred(X, Z)
        U, V = self._features(left), self._features(right)
        pull, own = self._derivatives(weights, squared_distances(U, V))

        # ∂sᵢⱼ/∂uᵢ = 2(uᵢ − vⱼ), so the sums over pairs are two matrix products.
        by_U = 2 * (pull.sum(axis=1)[:, None] * U - pull @ V)
        by_V = 2 * (pull.sum(axis=0)[:, None] * V - pull.T @ U)
        from_left, inputs = self._chain(left, by_U)
        from_right, right_inputs = self._chain(right, by_V)
        for name in from_left:
            own[name] = own.get(name, 0) + from_left[name] + from_right[name]
        if Z is None:
            inputs += right_inputs
        variance = self._value("variance")
        return Gradient(variance * self._pack(**own), variance * inputs)


class RBF(Stationary):
    """k = variance · exp(−r²/2), with r = ‖(x − z) / lengthscale‖.

    The squared exponential: its functions have derivatives of every order.

    Parameters
    ----------
    lengthscale : float, duration or array-like of shape (d,), optional
        The distance over which the function changes. One for each column gives
        automatic relevance determination (ARD).
    variance : float, optional
        The prior variance of the function at any one input.
    fixed : str or tuple of str
        The names of parameters that are not to be learnt.
    """

    def _correlation(self, squared: Array) -> Array:
        return decay(squared, 0.5)

    def _derivatives(self, weights: Array, squared: Array) -> _Derivatives:
        pull = self._correlation(squared)
        pull *= weights
        own = {"variance": pull.sum()}
        pull *= -0.5
        return pull, own


@estimator
class Matern(Stationary):
    """k = variance · p(a) exp(−a), with a = √(2ν) ‖(x − z) / lengthscale‖.

    For ν = ½, 3/2 and 5/2, p(a) is 1, 1 + a and 1 + a + a²/3, and the functions
    have no, one and two derivatives. ν = ½ is the Ornstein–Uhlenbeck kernel.

    Parameters
    ----------
    lengthscale, variance, fixed
        As in :class:`RBF`.
    nu : {0.5, 1.5, 2.5}
        The smoothness ν, which is never learnt.
    """

    nu: float = 2.5

    @property
    def _nu(self) -> float:
        if self.nu not in (0.5, 1.5, 2.5):
            raise ValueError(f"Matern's nu must be 0.5, 1.5 or 2.5, not {self.nu!r}.")
        return float(self.nu)

    def _correlation(self, squared: Array) -> Array:
        _matern(squared, self._nu)
        return squared

    def _derivatives(self, weights: Array, squared: Array) -> _Derivatives:
        total = _matern_slopes(squared, np.ascontiguousarray(weights, float), self._nu)
        return squared, {"variance": total}


@njit(fastmath={"contract"})
def _matern(squared: Array, nu: float) -> None:
    """Overwrite each s with ρ(s)."""
    linear, quadratic = 1.0 * (nu > 1), (nu > 2) / 3
    for i in range(len(squared)):
        row = squared[i]
        for j in range(len(row)):
            a = math.sqrt(2 * nu * row[j])
            row[j] = (1 + a * (linear + a * quadratic)) * decayed(a)


@njit(fastmath={"contract", "reassoc"})
def _matern_slopes(squared: Array, weights: Array, nu: float) -> float:
    """Overwrite each s with its weight times dρ/ds, and return Σ weights · ρ."""
    linear, quadratic, total = 1.0 * (nu > 1), (nu > 2) / 3, 0.0
    for i in range(len(squared)):
        row, own = squared[i], weights[i]
        for j in range(len(row)):
            a = math.sqrt(2 * nu * row[j])
            term = own[j] * decayed(a)
            total += term * (1 + a * (linear + a * quadratic))
            # At the cusp, a = 0, the slope multiplies a difference that is zero.
            cusp = -0.5 / a if a > 0 else 0.0
            row[j] = term * (cusp if nu < 1 else -1.5 if nu < 2 else -5 / 6 * (1 + a))
    return total


@estimator
class RationalQuadratic(Stationary):
    """k = variance · (1 + r²/2α)^−α, with r = ‖(x − z) / lengthscale‖.

    A mixture of RBF kernels over length-scales, which tends to one as α grows.

    Parameters
    ----------
    lengthscale, variance, fixed
        As in :class:`RBF`.
    alpha : float
        The shape α: the smaller it is, the wider the mixture.
    """

    alpha: float | None = None

    _positive = ("lengthscale", "variance", "alpha")

    def _correlation(self, squared: Array) -> Array:
        alpha = float(self._value("alpha"))
        return decay(np.log1p(squared / (2 * alpha)), alpha)

    def _derivatives(self, weights: Array, squared: Array) -> _Derivatives:
        terms = weights * self._correlation(squared)
        alpha = float(self._value("alpha"))
        t = squared / (2 * alpha)
        by_alpha = alpha * np.vdot(terms, t / (1 + t) - np.log1p(t))
        return -0.5 * terms / (1 + t), {"variance": terms.sum(), "alpha": by_alpha}


@estimator
class Periodic(RBF):
    """k = variance · exp(−2 Σ_d sin²(π (x_d − z_d) / period_d) / lengthscale_d²).

    This is the RBF kernel after each column is wrapped round its own circle, so it
    is positive semi-definite in any dimension.

    Parameters
    ----------
    lengthscale : float or array-like of shape (d,)
        The scale of detail within one period, in radians.
    variance, fixed
        As in :class:`RBF`.
    period : float, duration or array-like of shape (d,), optional
        The distance after which the function repeats. If it is left out, a search
        starts from the peaks of the periodogram.
    """

    period: ArrayLike | timedelta | None = None

    _positive = ("lengthscale", "variance", "period")
    _per_column = ("lengthscale", "period")

    def _features(self, X: Array) -> Array:
        angle = 2 * np.pi * X / self._value("period", X)
        radius = 1 / self._value("lengthscale", X)
        return np.hstack([radius * np.cos(angle), radius * np.sin(angle)])

    def _chain(self, X: Array, by_features: Array) -> tuple[dict[str, Array], Array]:
        cos, sin = np.hsplit(self._features(X), 2)
        by_cos, by_sin = np.hsplit(by_features, 2)
        inputs = (by_sin * cos - by_cos * sin) * 2 * np.pi / self._value("period")
        return {
            "lengthscale": -(by_cos * cos + by_sin * sin).sum(axis=0),
            "period": -(X * inputs).sum(axis=0),
        }, inputs


def _centred(X: Array, Z: Array | None) -> tuple[Array, Array]:
    """Move the origin to a row of X, so that a large offset costs no digits."""
    return X - X[0], (X if Z is None else Z) - X[0]
