"""Student's t: a Gaussian whose precision each row scales by a gamma variable."""

from typing import Any

from bayesnp.base.options import read_real
from bayesnp.families import gaussian
from bayesnp.families.base import Family, Options
from bayesnp.numerics.arrays import Array

PRIORS, IS_COLLAPSIBLE = gaussian.PRIORS, False


def for_data(X: Array, prior: Any, options: Options) -> Family:
    """Give the Gaussian's noise ``options.dof`` degrees of freedom."""
    read_real(options.dof, "dof", 0.1, 1e6)
    return gaussian.for_data(X, prior, options, noise_dof=float(options.dof))
