"""A Gaussian process at the training rows, as Φu plus white noise, with u ~ N(0, I)."""

from typing import NamedTuple, Self

import numpy as np
from scipy.linalg import blas

from bayesnp.kernels import Kernel
from bayesnp.multioutput.gprn.functions import Functions
from bayesnp.numerics import linalg
from bayesnp.numerics.arrays import Array, Indices, Rng
from bayesnp.numerics.linalg import low_rank_root


class Expansion(NamedTuple):
    """K = ΦΦᵀ + diag(white), to rounding. A smooth kernel needs few features r.

    Sites are a precision t, of shape (n,), and shifts h, (n, m): the likelihood of
    each of m functions g is exp(Σᵢ hᵢgᵢ − tᵢgᵢ²/2).
    """

    features: Array  # (n, r)
    white: Array  # (n,)
    pivots: Indices  # the r rows at which Φ is triangular

    @classmethod
    def of(cls, kernel: Kernel, X: Array) -> Self:
        smooth = kernel(X, X)
        white = np.maximum(kernel.diag(X) - smooth.diagonal(), 0)
        features, pivots = low_rank_root(smooth)
        return cls(np.ascontiguousarray(features), white, pivots)

    @classmethod
    def whole(cls, covariance: Array) -> Self:
        """Expand a matrix into features alone, white noise and all."""
        features, pivots = low_rank_root(covariance)
        return cls(np.ascontiguousarray(features), np.zeros(len(features)), pivots)

    def scaled(self, variance: float, noise: float) -> Self:
        """Return the expansion of variance · K + noise · I."""
        features, white = np.sqrt(variance) * self.features, variance * self.white
        return type(self)(features, white + noise, self.pivots)

    def draw_prior(self, rng: Rng, m: int) -> tuple[Array, Array]:
        """Return u, of shape (r, m), and the functions' values, (n, m)."""
        u = rng.standard_normal((self.features.shape[1], m))
        values = self.features @ u
        if self.white.any():
            values += np.sqrt(self.white)[:, None] * rng.standard_normal(values.shape)
        return u, values

    def draw_coefficients(self, rng: Rng, t: Array, h: Array) -> Array:
        """Draw u given the sites, with the white noise integrated out, in O(n r²)."""
        damping = 1 / (1 + self.white * t)
        weighted = self.features * np.sqrt(damping * t)[:, None]
        precision = weighted.T @ weighted
        precision.flat[:: len(precision) + 1] += 1
        lower = linalg.cholesky(precision)
        pull = (damping[:, None] * h).T @ self.features
        if len(pull) > len(lower):  # For many functions, products beat solves.
            root = linalg.invert_lower(lower)
            return root.T @ (root @ pull.T + rng.standard_normal(pull.T.shape))
        half = blas.dtrsm(1.0, lower, pull.T, lower=True)
        half += rng.standard_normal(half.shape)
        return blas.dtrsm(1.0, lower, half, lower=True, trans_a=True)

    def draw_values(self, rng: Rng, smooth: Array, t: Array, h: Array) -> Array:
        """Add white noise to the values Φu, given the sites."""
        if not self.white.any():
            return smooth
        variance = (self.white / (1 + self.white * t))[:, None]
        mean = smooth + variance * (h - t[:, None] * smooth)
        return mean + np.sqrt(variance) * rng.standard_normal(mean.shape)

    def whitened(self, u: Array, values: Array) -> Array:
        """Return, flattened, the standard normal numbers behind these values."""
        if not (rows := self.white > 0).any():
            return u.ravel()
        noise = (values - self.features @ u)[rows] / np.sqrt(self.white[rows, None])
        return np.append(u, noise)

    def functions(self, kernel: Kernel, X: Array, u: Array) -> Functions:
        """Return the whole functions, given draws of u of shape (S, r, m)."""
        root = linalg.invert_lower(self.features[self.pivots])
        return Functions(kernel, X[self.pivots], root, u)
