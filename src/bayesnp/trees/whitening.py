"""From the data's units to columns that a round diffusion suits."""

from collections.abc import Callable
from typing import NamedTuple, Self

import numpy as np
from scipy.stats import norm

from bayesnp.base.robust import robust_units, wild_values
from bayesnp.base.scaling import Units
from bayesnp.numerics.arrays import Array, Mask


class Scaling(NamedTuple):
    """The map from each column that varies to its robust standard deviations.

    In a column with wild values, the distance past the last tame one is e ↦ log(1 + e),
    twice over. So a wild value stays apart, but does not set the diffusion's scale. A
    constant column would only tell the tree that nothing diffuses. It is left out, and
    has a standard normal density about its value.
    """

    units: Units
    varies: Mask
    #: Each column's least and greatest tame value, once scaled, or else ∓inf.
    ends: Array

    @classmethod
    def of(cls, X: Array) -> Self:
        units, is_wild = robust_units(X), wild_values(X)
        tame = units.standardise(np.where(is_wild, np.nan, X))
        ends = np.array([np.nanmin(tame, axis=0), np.nanmax(tame, axis=0)])
        return cls(
            units,
            ends[0] < ends[1],
            np.where(is_wild.any(axis=0), ends, [[-np.inf], [np.inf]]),
        )

    def apply(self, X: Array) -> Array:
        """Return the scaled rows, of shape (n, columns that vary)."""
        inside, excess = self._parts(X)
        return (inside + np.sign(excess) * np.log1p(np.log1p(abs(excess))))[
            :, self.varies
        ]

    def restore(self, scaled: Array) -> Array:
        """Undo that."""
        Z = np.zeros((len(scaled), len(self.varies)))
        Z[:, self.varies] = scaled
        excess = Z - (inside := Z.clip(*self.ends))
        return self.units.restore(
            inside + np.sign(excess) * np.expm1(np.expm1(abs(excess).clip(0, 5)))
        )

    def log_factor(self, X: Array) -> Array:
        """Return what turns each row's log density, once scaled, into that of x."""
        inside, excess = self._parts(X)
        logs = np.log1p(abs(excess))
        logs = np.where(self.varies, -logs - np.log1p(logs), norm.logpdf(inside))
        return np.nansum(logs - np.log(self.units.scale), axis=1)

    def _parts(self, X: Array) -> tuple[Array, Array]:
        with np.errstate(over="ignore"):
            Z = self.units.standardise(X).clip(-1e150, 1e150)
        return (inside := Z.clip(*self.ends)), Z - inside


class Rotation(NamedTuple):
    """The map z ↦ z R^(−1/2), or with an empty matrix the identity.

    R is the correlation matrix, moved a share (D/n)² of the way to the identity. With
    as many columns as rows, whitening would put all rows equally far apart, so R is
    then the identity.
    """

    matrix: Array = np.zeros((0, 0))

    @classmethod
    def of(cls, Z: Array) -> Self:
        n, D = Z.shape
        if not 1 < D < n:
            return cls()
        values, vectors = np.linalg.eigh(Z.T @ Z / n)
        values = (1 - (D / n) ** 2) * values + (D / n) ** 2
        return cls(vectors / np.sqrt(values) @ vectors.T)

    def apply(self, Z: Array) -> Array:
        return np.ascontiguousarray(Z @ self.matrix if len(self.matrix) else Z)

    def undo(self, X: Array) -> Array:
        return X @ np.linalg.inv(self.matrix) if len(self.matrix) else X

    def marginal(self, seen: Mask) -> tuple[Callable[[Array], Array], float]:
        """Return a map of rotated rows, and its log Jacobian.

        Only these columns affect it. It takes a round Gaussian to one with the same
        variance.
        """
        if not len(self.matrix):
            return lambda Z: Z[:, seen], 0.0
        basis, triangle = np.linalg.qr(np.linalg.inv(self.matrix)[:, seen])
        return lambda Z: Z @ basis, -np.log(abs(triangle.diagonal())).sum()
