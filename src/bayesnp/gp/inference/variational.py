"""Regression under any likelihood, by the Gaussian with the highest lower bound.

That Gaussian is the prior times sites (Opper and Archambeau 2009), and matching the
sites to the likelihood's expectation is a natural gradient step (Khan and Lin 2017).
Under Gaussian noise the first sites are already exact.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bayesnp.gp.priors.base import Conditioned, Prior
from bayesnp.gp.sites import LEAST_PRECISION, Sites
from bayesnp.likelihoods.observation import Expectation, Observation
from bayesnp.numerics.arrays import Array

# The least noise variance, relative to the prior variance. It keeps the covariance
# positive definite in floating point.
_NOISE_FLOOR = 1e-10
_MAX_STEPS = 200
# Sites whose precisions are out by this factor are no use as a start.
_STALE = 100


@dataclass
class RegressionFit:
    """The prior times some sites, and the bound on the evidence that they give."""

    likelihood: Observation
    y: Array
    conditioned: Conditioned
    floor: float
    converged: bool = True

    @cached_property
    def marginals(self) -> tuple[Array, Array]:
        """The mean and the variance of f at the training rows."""
        return self.conditioned.mean, self.conditioned.marginal_variance()

    @cached_property
    def expectation(self) -> Expectation:
        """The likelihood's, under those."""
        return self.likelihood.expectation(self.y, *self.marginals, self.floor)

    @cached_property
    def log_evidence(self) -> float:
        """Σ E log p(y | f), less the divergence of the posterior from the prior."""
        conditioned, precision = self.conditioned, self.conditioned.sites.precision
        if self.likelihood.is_gaussian:
            gaps = (
                np.log(precision / (2 * np.pi)) - precision * self.likelihood.rounding
            )
            return conditioned.log_mass + float(gaps.sum()) / 2
        # Neither term is negative, though rounding can make it so under stale sites.
        mean, variance = self.marginals
        terms = conditioned.alpha @ mean, conditioned.log_det - precision @ variance
        return self.expectation.value - float(np.maximum(terms, 0).sum()) / 2

    def gradient(self) -> Array:
        """Differentiate by the likelihood's theta, then by the prior's ``point``."""
        prior, by_prior = self.conditioned.prior, self.conditioned.gradient()
        if by_log_floor := self.expectation.by_log_floor:
            weights = np.full(len(self.y), by_log_floor / prior.variance.sum())
            by_kernel = prior.kernel.diag_gradient(weights, prior.X)
            by_prior[: len(by_kernel)] += by_kernel
        return np.append(self.expectation.by_theta, by_prior)


def regress(
    likelihood: Observation,
    y: Array,
    prior: Prior,
    sites: Sites | None = None,
    tol: float = 1e-9,
) -> RegressionFit:
    """Raise the bound from ``sites``, until a step gains less than 20 ``tol``."""
    floor = _NOISE_FLOOR * float(prior.variance.mean())

    if likelihood.is_gaussian:
        sites = Sites(*likelihood.first_sites(y, floor))
        return RegressionFit(likelihood, y, prior.condition(sites), floor)

    def at(sites: Sites) -> RegressionFit:
        sites = _tamed(sites, likelihood.variance, floor)
        return RegressionFit(likelihood, y, prior.condition(sites), floor)

    wary, trusting = (
        Sites(*likelihood.first_sites(y, floor, is_wary=each)) for each in (True, False)
    )
    if sites is not None and sites.precision.max() < _STALE * trusting.precision.max():
        return _ascend(at, at(sites), tol)
    # Values that look wild may be a real peak. Neither start leads to the other.
    is_unsure = (wary.precision < trusting.precision / _STALE).any()
    fits = (_ascend(at, at(each), tol) for each in [wary, trusting][: 1 + is_unsure])
    return max(fits, key=lambda fit: fit.log_evidence)


def _ascend(
    at: Callable[[Sites], RegressionFit], fit: RegressionFit, tol: float
) -> RegressionFit:
    step = 1.0
    for _ in range(_MAX_STEPS):
        matched = _tamed(
            Sites(*fit.expectation[1:3]), fit.likelihood.variance, fit.floor
        )
        trial = at(fit.conditioned.sites.towards(matched, step))
        gain = trial.log_evidence - fit.log_evidence
        if abs(gain) < 20 * tol or step < 1e-3:
            return trial if gain > 0 else fit
        fit, step = (trial, min(1.5 * step, 1)) if gain > 0 else (fit, step / 3)
    fit.converged = False
    return fit


def _tamed(sites: Sites, variance: float, floor: float) -> Sites:
    """Keep a site that is very weak, strong or far from costing all the digits."""
    most, far = 2 / floor if floor else np.inf, 1e8 * np.sqrt(variance)
    precision = sites.precision.clip(LEAST_PRECISION / variance, most)
    return Sites(precision, sites.location.clip(-far, far))
