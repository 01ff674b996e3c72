"""A Gaussian about a linear function of the steps before it."""

from typing import Any

from bayesnp.base.options import read_count
from bayesnp.families import gaussian
from bayesnp.families.base import Family, Options
from bayesnp.numerics.arrays import Array

PRIORS, IS_COLLAPSIBLE = gaussian.PRIORS, False


def for_data(X: Array, prior: Any, options: Options) -> Family:
    """Regress each step on ``options.order`` earlier ones."""
    order = read_count(options.order, "order")
    return gaussian.for_data(X, prior, options, order)
