"""A reader's own log density, and the Gaussian that stands in for it."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from bayesnp.base.numbers import read_numbers
from bayesnp.numerics.arrays import Array

LogDensity = Callable[[Array], float]


class GaussianApproximation(NamedTuple):
    """An unnormalised density, summarised as Z · N(θ; mean, covariance)."""

    #: Of shape (d,). For Laplace's method, this is the mode.
    mean: Array
    #: Of shape (d, d).
    covariance: Array
    #: log Z, which is the log evidence if the density is prior times likelihood.
    log_evidence: float


def read_point(values: ArrayLike, name: str) -> Array:
    """Return a number or a vector as a new, finite array of shape (d,)."""
    point = np.atleast_1d(read_numbers(values, name))
    if point.ndim != 1 or not len(point):
        raise ValueError(f"{name} must be a vector, but has shape {point.shape}.")
    return point


def checked(log_density: LogDensity, name: str = "log_density") -> LogDensity:
    """Make a log density return one float, and refuse NaN and +inf."""
    return partial(_evaluate, log_density, name)  # A closure would not pickle.


def _evaluate(log_density: LogDensity, name: str, point: Array) -> float:
    values = np.asarray(log_density(point), dtype=np.float64)
    if values.size != 1:
        raise ValueError(
            f"{name} must return one number, not shape {values.shape}. "
            "Sum over the observations."
        )
    value = values.item()
    if np.isnan(value):
        raise ValueError(
            f"{name} returned NaN at {point}. Return -inf outside its "
            "support, or use parameters that are free, such as log σ for σ."
        )
    if value == np.inf:
        raise ValueError(f"{name} returned +inf at {point}: it is unbounded.")
    return value
