"""The linear-Gaussian model's prior, and the state of its samplers."""

from typing import NamedTuple

import numpy as np

from bayesnp.conjugate.hyperpriors import GammaPrior
from bayesnp.features.ibp.columns import Binary
from bayesnp.numerics.arrays import Array


class Priors(NamedTuple):
    """What compiled code needs of a ``Model``."""

    gammas: Array  # (3, 3): the shape, the rate, and the fixed value or NaN
    least_variances: Array
    learns_scales: bool
    learns_tails: bool
    max_features: int


class Model(NamedTuple):
    """The priors of α and of the two precisions, and the moves to make.

    ``least_variances``, (D,), are added to each of a column's squared errors, so that
    an exact fit keeps a finite precision.
    """

    mass: GammaPrior
    noise: GammaPrior
    weight: GammaPrior
    max_features: int
    inference: str
    n_split_merges: int | None
    least_variances: Array
    learns_scales: bool = False
    learns_tails: bool = False
    n_scans: int = 1

    def priors(self) -> Priors:
        """Return the priors as plain numbers."""
        flags = self.learns_scales, self.learns_tails
        gammas = np.array(self[:3], float)
        return Priors(gammas, self.least_variances, *flags, self.max_features)


class State(NamedTuple):
    """X = scales · (intercept + ZA + noise), for Z of shape (N, K).

    Row n's noise has the variance ``noise_variance / precisions[n]``. The precisions
    are Gamma(dof / 2, dof / 2), which makes it Student's, or all 1 if dof is infinite.
    """

    Z: Binary
    weights: Array  # (1 + K, D): the intercept, and then A
    mass: float
    noise_variance: float
    weight_variance: float
    dof: float
    scales: Array  # (D,)
    precisions: Array  # (N,)
