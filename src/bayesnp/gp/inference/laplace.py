"""Laplace's approximation (Rasmussen and Williams 2006, algorithms 3.1 and 5.1)."""

from typing import NamedTuple

import numpy as np

from bayesnp.gp.priors.dense import DenseConditioned, DensePrior
from bayesnp.gp.sites import Sites, matched_sites
from bayesnp.likelihoods.base import Likelihood
from bayesnp.numerics.arrays import Array

_MAX_STEPS = 100


class LaplaceFit(NamedTuple):
    """The Gaussian at the posterior's mode."""

    conditioned: DenseConditioned
    log_evidence: float
    converged: bool
    log_precision_slope: Array

    def gradient(self) -> Array:
        """Differentiate the evidence, allowing for the mode's own movement.

        The mode matters through the curvatures τ in log |I + T K| alone.
        """
        conditioned, prior = self.conditioned, self.conditioned.prior
        variance = conditioned.marginal_variance()
        through_mode = conditioned.solve(-0.5 * variance * self.log_precision_slope)
        weights = conditioned.sensitivity()
        weights += np.outer(through_mode, conditioned.alpha)
        return prior.pull_back(weights)


def laplace(
    likelihood: Likelihood,
    y: Array,
    prior: DensePrior,
    sites: Sites | None = None,
    tol: float = 1e-9,
) -> LaplaceFit:
    """Find the mode f = Kα by Newton's method, from the mean that ``sites`` give.

    Steps stop when their squared length is below ``tol``.
    """

    def log_joint(alpha: Array, f: Array) -> float:
        return float(likelihood.log_density(y, f).sum() - alpha @ f / 2)

    def line_search(target: DenseConditioned) -> tuple[Array, Array]:
        """Halve the step to the target's mean until it loses no more than rounding."""
        floor = log_joint(alpha, f) - 1e-6
        for step in 0.5 ** np.arange(30):
            moved = alpha + step * (target.alpha - alpha), f + step * (target.mean - f)
            if log_joint(*moved) >= floor:
                return moved
        return alpha, f

    alpha = f = np.zeros(len(y))
    if sites is not None:
        alpha, f = line_search(prior.condition(sites))
    for _ in range(_MAX_STEPS):
        slope, curvature, _ = likelihood.derivatives(y, f)
        conditioned = prior.condition(matched_sites(slope, curvature, f, 0.0))
        converged = bool(np.sum((conditioned.mean - f) ** 2) < tol)
        alpha, f = line_search(conditioned)
        if converged:
            break
    log_evidence = log_joint(alpha, f) - conditioned.log_det / 2
    log_slopes = likelihood.derivatives(y, conditioned.mean)[2]
    return LaplaceFit(conditioned, log_evidence, converged, log_slopes)
