"""Gaussian stand-ins for likelihood terms.

Every method in this package replaces row i's likelihood by a site,
exp(−τᵢ (fᵢ − μᵢ)² / 2): an observation μᵢ of fᵢ with precision τᵢ. Regression is
exact in this form. EP, Laplace and the IVM differ in how they choose the sites.
"""

from typing import NamedTuple

import numpy as np

from bayesnp.likelihoods.base import Likelihood
from bayesnp.numerics.arrays import Array

# A row that is classified beyond doubt keeps this precision, so 1/τ stays finite.
LEAST_PRECISION = 1e-30


class Sites(NamedTuple):
    """The precisions τ and locations μ, each of shape (n,)."""

    precision: Array
    location: Array

    def towards(self, other: "Sites", step: float) -> "Sites":
        """Move part of the way to other sites, in natural parameters."""
        kept, taken = (1 - step) * self.precision, step * other.precision
        precision = kept + taken
        location = (kept * self.location + taken * other.location) / precision
        return Sites(precision, location)


def matched_sites(
    slope: Array, curvature: Array, mean: Array, variance: Array | float
) -> Sites:
    """Return the sites under which N(m, v) gets these tilted moments.

    They are τ = c / (1 − vc) and μ = m + a / c. At v = 0 they are the second-order
    expansion of the log likelihood about m, which is Laplace's site.
    """
    curvature = np.maximum(curvature, LEAST_PRECISION)
    return Sites(curvature / (1 - variance * curvature), mean + slope / curvature)


def ep_sites(likelihood: Likelihood, y: Array, mean: Array, variance: Array) -> Sites:
    """Return the sites that match the moments of p(y | f) N(f; mean, variance)."""
    return matched_sites(*likelihood.tilted_moments(y, mean, variance), mean, variance)
