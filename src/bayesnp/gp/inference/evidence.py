"""Learning a prior, and the noise, by maximising the evidence."""

from collections.abc import Callable
from typing import NamedTuple, TypeVar

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from bayesnp.base.warning import warn
from bayesnp.gp.inference.ep import EPFit
from bayesnp.gp.inference.laplace import LaplaceFit
from bayesnp.gp.priors.base import LOG_BOUND, Conditioned, Prior
from bayesnp.gp.sites import Sites
from bayesnp.inference.approximate.optimise import Objective, Optimum, maximise
from bayesnp.numerics.arrays import Array

_Prior = TypeVar("_Prior", bound=Prior)
Approximation = EPFit | LaplaceFit
Approximator = Callable[[_Prior, Sites | None, float], Approximation]

# The least noise variance, relative to the prior variance. It keeps the covariance
# positive definite in floating point.
_NOISE_FLOOR = 1e-10
# A search ends when a step promises less than this many nats.
_EXACT_GAIN, _APPROXIMATE_GAIN = 1e-6, 1e-3
# Along the way the sites need only be close enough to tell such a gain.
_SEARCH_SITE_TOL, _FINAL_SITE_TOL = 1e-6, 1e-8
_ITERATION_LIMIT = 1000


class RegressionFit(NamedTuple):
    """The posterior and the evidence under Gaussian noise of a standard deviation."""

    conditioned: Conditioned
    log_evidence: float
    noise: float
    n_iter: int = 0

    @property
    def floored_noise(self) -> float:
        """The noise that was in fact used."""
        return float(self.conditioned.sites.precision[0] ** -0.5)


def regress(prior: Prior, y: Array, noise: float) -> RegressionFit:
    """Condition on y = f + N(0, noise²); the evidence is N(y; 0, K + noise² I)."""
    precision = 1 / max(noise**2, _noise_floor(prior))
    conditioned = prior.condition(Sites(np.full(len(y), precision), y))
    log_scales = len(y) * np.log(precision / (2 * np.pi)) / 2
    return RegressionFit(conditioned, conditioned.log_mass + log_scales, noise)


def regression_gradient(prior: Prior, fit: RegressionFit) -> Array:
    """Differentiate the evidence by the prior's ``point``, then by log noise."""
    conditioned, X = fit.conditioned, prior.X
    # A row's noise variance plus its cavity variance is 1 / [(K + T⁻¹)⁻¹]ᵢᵢ.
    leave_one_out = 1 / conditioned.sites.precision + conditioned.cavity_variance()
    by_variance = np.sum(conditioned.alpha**2 - 1 / leave_one_out) / 2
    gradient = np.append(conditioned.gradient(), 0.0)
    if fit.noise**2 >= _noise_floor(prior):
        gradient[-1] = 2 * fit.noise**2 * by_variance
    else:
        weights = np.full(len(X), by_variance * _NOISE_FLOOR / len(X))
        by_floor = prior.kernel.diag_gradient(weights, X)
        gradient[: len(by_floor)] += by_floor
    return gradient


def learn_regression(
    prior: Prior,
    y: Array,
    noise: float,
    *,
    learn_prior: bool,
    learn_noise: bool,
    max_iter: int | None,
) -> RegressionFit:
    """Maximise the evidence from the given prior and noise."""

    def unpack(point: Array) -> tuple[Prior, float]:
        moved = prior.at(point[:-1]) if learn_prior else prior
        return moved, noise * float(np.exp(point[-1]))

    def objective(point: Array) -> tuple[float, Array]:
        moved, new_noise = unpack(point)
        fit = regress(moved, y, new_noise)
        return fit.log_evidence, regression_gradient(moved, fit)

    bounds = np.append(
        np.where(learn_prior, prior.bounds, 0), LOG_BOUND if learn_noise else 0
    )
    best = _search(
        objective, np.append(prior.point, 0.0), bounds, _EXACT_GAIN, max_iter
    )
    best_prior, best_noise = unpack(best.point)
    return regress(best_prior, y, best_noise)._replace(n_iter=best.n_iter)


def learn_classification(
    prior: _Prior,
    approximate: Approximator[_Prior],
    *,
    learn_prior: bool,
    max_iter: int | None = None,
) -> tuple[Approximation, int]:
    """Maximise an approximate evidence; return the fit and the steps it took.

    Each step's approximation starts from the sites of the one before.
    """
    sites, n_iter = None, 0

    def objective(point: Array) -> tuple[float, Array]:
        nonlocal sites
        fit = approximate(prior.at(point), sites, _SEARCH_SITE_TOL)
        sites = fit.conditioned.sites
        return fit.log_evidence, fit.gradient()

    if learn_prior:
        point, n_iter = _search(
            objective, prior.point, prior.bounds, _APPROXIMATE_GAIN, max_iter
        )
        prior = prior.at(point)
    fit = approximate(prior, sites, _FINAL_SITE_TOL)
    if not fit.converged:
        warn(
            f"The approximate posterior did not settle under {prior.kernel}. "
            "Try a kernel with a smaller, fixed variance.",
            ConvergenceWarning,
        )
    return fit, n_iter


def _search(
    objective: Objective, start: Array, bounds: Array, tol: float, max_iter: int | None
) -> Optimum:
    """Spend at most ``max_iter`` iterations; with None, converge or warn."""
    limit = max_iter or _ITERATION_LIMIT
    optimum = maximise(objective, start, bounds, tol=tol, max_iter=limit)
    if optimum.n_iter >= limit and max_iter is None:
        warn(
            f"The evidence was still rising after {limit} iterations. Start from the "
            "fitted kernel_ to go on, or fix some of its parameters.",
            ConvergenceWarning,
        )
    return optimum


def _noise_floor(prior: Prior) -> float:
    return _NOISE_FLOOR * float(prior.kernel.diag(prior.X).mean())
