"""Reading a table with gaps, about its columns' means and at one scale for all."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.base import (
    BaseEstimator,
    ClassNamePrefixFeaturesOutMixin,
    TransformerMixin,
)

from bayesnp.base.columns import column_names
from bayesnp.base.inputs import TakesGaps, read_inputs
from bayesnp.numerics.arrays import Array


class Table(NamedTuple):
    """Entries that stand for ``centre + scale * values``, and are 0 where not seen.

    Centring only sets the origin: a model still needs an intercept of its own.
    """

    values: Array  # (N, D)
    observed: NDArray[np.bool_]  # (N, D)
    centre: Array  # (D,)
    scale: Any  # one for all the columns, or (D,)

    def in_units(self, values: Array) -> Array:
        """Return rows in the units of the data."""
        return self.centre + self.scale * values


class TableTransformer(
    TakesGaps, ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator
):
    """A transformer that takes NaN for a gap, and numbers the columns that it gives."""


def read_table(model: BaseEstimator, X: Any, like: Table | None = None) -> Table:
    """Read training rows, or with ``like`` new rows in the training rows' units.

    The scale is the root of the columns' mean variance, or 1 if none of them varies.
    """
    X = read_inputs(model, X, reset=like is None, allow_nan=True)
    return standardised(model, X, like)


def standardised(model: BaseEstimator, X: Array, like: Table | None) -> Table:
    """Do the same for rows that have been read."""
    observed = ~np.isnan(X)
    centre, scale = (like.centre, like.scale) if like else centre_and_scale(model, X)
    return Table(np.where(observed, (X - centre) / scale, 0.0), observed, centre, scale)


def check_observed(model: BaseEstimator, X: Array) -> None:
    """Refuse a column that is all gaps."""
    if len(empty := np.flatnonzero(np.isnan(X).all(axis=0))):
        names = column_names(model)
        raise ValueError(
            f"X's column {names[empty[0]]!r} has only missing values, so nothing "
            "says where it lies. Drop it."
        )


def centre_and_scale(model: BaseEstimator, X: Array) -> tuple[Array, float]:
    """Return the columns' means and one scale for all. None may be empty."""
    check_observed(model, X)
    least = np.nanmin(X, axis=0)
    if (least == np.nanmax(X, axis=0)).all():
        return least, 1.0
    with np.errstate(over="ignore", invalid="ignore"):
        above = X - least
        scale = float(np.sqrt(np.nanvar(above, axis=0).mean()))
    if not 1e-140 < scale < 1e140:
        raise ValueError("X is too large or small to square. Rescale it.")
    return least + np.nanmean(above, axis=0), scale
