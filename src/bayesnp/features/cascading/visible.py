"""Between the data's own units and the inputs of the visible layer."""

from typing import Any, NamedTuple

import numpy as np
from sklearn.base import BaseEstimator

from bayesnp.base.inputs import read_inputs
from bayesnp.base.numbers import read_numbers
from bayesnp.base.table import Table, centre_and_scale, read_table
from bayesnp.base.warning import warn
from bayesnp.features.cascading.network import squash
from bayesnp.numerics.arrays import Array

_NODES, _WEIGHTS = np.polynomial.hermite_e.hermegauss(5)
_LEAST_SPREAD = 0.1


class Linear(NamedTuple):
    """Unbounded data, which are the visible inputs once centred and scaled."""

    table: Table

    def read(self, model: BaseEstimator, X: Any) -> Table:
        """Return new rows as inputs."""
        return read_table(model, X, like=self.table)

    def in_units(self, inputs: Array) -> Array:
        """Return inputs as data."""
        return self.table.in_units(inputs)

    def mean(self, means: Array, precisions: Array) -> Array:
        """Return the mean of the data whose inputs are Gaussian."""
        return self.in_units(means)

    def log_slopes(self, inputs: Array) -> Array:
        """Return the log of each input's derivative by its datum."""
        return np.full(inputs.shape, -np.log(self.table.scale))


class Bounded(NamedTuple):
    """Data in an open interval, which are the visible outputs stretched to fill it."""

    low: float
    high: float

    @classmethod
    def of(cls, bounds: Any) -> "Bounded":
        """Read the option ``bounds``."""
        ends = read_numbers(bounds, "bounds")
        if ends.shape != (2,) or not 0 < ends[1] - ends[0] < np.inf:
            raise ValueError(f"bounds must be a pair with low < high, not {bounds!r}.")
        return cls(*ends.tolist())

    def read(self, model: BaseEstimator, X: Any, *, reset: bool = False) -> Table:
        """Return rows as inputs."""
        X = read_inputs(model, X, reset=reset, allow_nan=True)
        if len(outside := X[(self.low >= X) | (self.high <= X)]):
            raise ValueError(
                f"X must lie strictly between the bounds {self.low:g} and "
                f"{self.high:g}, but has {outside[0]:g}. Widen them: for whole numbers "
                "from 0 to 255, use (-0.5, 255.5)."
            )
        inputs, observed = np.log(X - self.low) - np.log(self.high - X), ~np.isnan(X)
        if reset:
            _check_varies(model, inputs)
        return Table(
            np.where(observed, inputs, 0.0), observed, np.zeros(X.shape[1]), 1.0
        )

    def in_units(self, inputs: Array) -> Array:
        """Return inputs as data."""
        return self.low + (self.high - self.low) / 2 * (1 + squash(inputs))

    def mean(self, means: Array, precisions: Array) -> Array:
        """Return the mean of the data whose inputs are Gaussian, by quadrature."""
        values = [self.in_units(means + z / np.sqrt(precisions)) for z in _NODES]
        return np.average(values, axis=0, weights=_WEIGHTS)

    def log_slopes(self, inputs: Array) -> Array:
        """Return the log of each input's derivative by its datum."""
        return 2 * np.logaddexp(inputs / 2, -inputs / 2) - np.log(self.high - self.low)


def _check_varies(model: BaseEstimator, inputs: Array) -> None:
    """Bounded inputs are not rescaled, so the priors on their noise can swamp them."""
    if centre_and_scale(model, inputs)[1] < _LEAST_SPREAD:
        warn(
            "X varies over so small a part of the bounds that the model will take much "
            "of it for noise. Narrow them, or pass bounds=None."
        )
