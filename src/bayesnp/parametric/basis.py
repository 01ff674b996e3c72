"""Polynomial features, scaled so that their weights have a standard normal prior."""

from typing import NamedTuple, Self

import numpy as np
from scipy.special import comb

from bayesnp.base.scaling import Units
from bayesnp.numerics.arrays import Array


class PolynomialBasis(NamedTuple):
    """size · (1, (z − centres) / widths), for the powers z of the standardised x."""

    degree: int
    size: float
    units: Units
    centres: Array  # (d, degree)
    widths: Array  # (d, degree)

    @classmethod
    def plain(cls, n_columns: int, degree: int, size: float) -> Self:
        """Return the basis of the inputs' powers as they are."""
        ones, each = np.ones(n_columns), np.ones((n_columns, degree))
        return cls(degree, size, Units(0 * ones, ones), 0 * each, each)

    @classmethod
    def standardised(cls, X: Array, degree: int, size: float) -> Self:
        """Return the basis whose powers have mean 0 and deviation ``size`` on X."""
        units = Units.of(X)
        powers = _powers(units.standardise(X), degree)
        # The square of a balanced column of two values varies only by rounding.
        widths = np.where((std := powers.std(axis=0)) > 1e-6, std, 1.0)
        return cls(degree, size, units, powers.mean(axis=0), widths)

    def features(self, X: Array) -> Array:
        """Return Φ, of shape (n, 1 + d · degree)."""
        powers = _powers(self.units.standardise(X), self.degree)
        columns = ((powers - self.centres) / self.widths).reshape(len(X), -1)
        return self.size * np.column_stack([np.ones(len(X)), columns])

    def coefficients(self, weights: Array) -> tuple[Array, Array]:
        """Return Φw as an intercept, and the coefficients of the raw inputs' powers.

        Any earlier axes of the weights are kept.
        """
        batch, powers = weights.shape[:-1], np.arange(self.degree + 1)
        slopes = weights[..., 1:].reshape(*batch, *self.widths.shape) / self.widths
        # By the binomial theorem, the coefficient of xᵏ in zᵐ, for each column.
        centre, scale = (each[:, None, None] for each in self.units)
        m = powers[1:, None]
        shifts = (-centre / scale) ** np.maximum(m - powers, 0)
        expansion = comb(m, powers) * shifts * (1 / scale) ** powers
        expansion[..., 0] -= self.centres
        raw = self.size * np.einsum("...dm,dmk->...dk", slopes, expansion)
        intercept = self.size * weights[..., 0] + raw[..., 0].sum(axis=-1)
        return intercept, raw[..., 1:].reshape(*batch, -1)


def _powers(Z: Array, degree: int) -> Array:
    with np.errstate(over="ignore"):
        powers = np.repeat(Z[:, :, None], degree, axis=2).cumprod(axis=2)
    if (abs(powers) > 1e140).any():
        raise ValueError(
            f"X to the power {degree} is too large. Lower the degree, or rescale X."
        )
    return powers
