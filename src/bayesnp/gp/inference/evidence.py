"""The evidence as a function of every hyperparameter, and its plain maximum."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from bayesnp.base.warning import warn
from bayesnp.gp.inference.ep import EPFit
from bayesnp.gp.inference.laplace import LaplaceFit
from bayesnp.gp.inference.variational import RegressionFit
from bayesnp.gp.priors.base import LOG_BOUND, Prior
from bayesnp.gp.sites import Sites
from bayesnp.inference.approximate.optimise import maximise
from bayesnp.kernels import Kernel
from bayesnp.numerics.arrays import Array

Fit = EPFit | LaplaceFit | RegressionFit

ITERATION_LIMIT = 1000
# A search ends when a step promises less than this many nats.
_EXACT_GAIN, _APPROXIMATE_GAIN = 1e-6, 1e-3
# Along the way the sites need only be close enough to tell such a gain.
_SEARCH_SITE_TOL, _FINAL_SITE_TOL = 1e-6, 1e-8


@dataclass
class Evidence:
    """Fits the model at a point: the likelihood's theta, then the prior's ``point``.

    ``method`` is EP, Laplace's or the variational one. Each fit starts from the sites
    of the one before.
    """

    method: Callable[..., Any]
    likelihood: Any
    y: Array
    prior: Prior
    sites: Sites | None = None

    @property
    def point(self) -> Array:
        """The hyperparameters that the likelihood and the prior hold."""
        return np.append(self.likelihood.theta, self.prior.point)

    def under(self, kernel: Kernel) -> Self:
        """Return the evidence of another kernel."""
        return replace(self, prior=self.prior.with_kernel(kernel))

    def __call__(
        self, point: Array | None = None, tol: float = _SEARCH_SITE_TOL
    ) -> Fit:
        likelihood, prior = self.likelihood, self.prior
        if point is not None:
            own = len(likelihood.theta)
            likelihood, prior = (
                likelihood.with_theta(point[:own]),
                prior.at(point[own:]),
            )
        fit = self.method(likelihood, self.y, prior, self.sites, tol)
        self.sites = fit.conditioned.sites
        return fit

    def settled(self, point: Array | None = None) -> Fit:
        """Return a fit that is to be kept, and warn if its sites are not at rest."""
        fit = self(point, _FINAL_SITE_TOL)
        if not fit.converged:
            warn(
                "The approximate posterior did not settle under "
                f"{fit.conditioned.prior.kernel}. Try a kernel with a smaller, fixed "
                "variance.",
                ConvergenceWarning,
            )
        return fit


def maximise_evidence(
    evidence: Evidence, learn_prior: bool, max_iter: int | None
) -> tuple[Fit, int]:
    """Return the fit at the nearest maximum, and the steps that it took.

    Spend at most ``max_iter`` of them. With None, converge or warn.
    """

    def objective(point: Array) -> tuple[float, Array]:
        fit = evidence(point)
        return fit.log_evidence, fit.gradient()

    own = np.full(len(evidence.likelihood.theta), LOG_BOUND)
    bounds = np.append(own, np.where(learn_prior, evidence.prior.bounds, 0))
    is_exact = getattr(evidence.likelihood, "is_gaussian", False)
    tol = _EXACT_GAIN if is_exact else _APPROXIMATE_GAIN
    point, n_iter = maximise(
        objective, evidence.point, bounds, tol=tol, max_iter=max_iter or ITERATION_LIMIT
    )
    if max_iter is None:
        check_finished(n_iter)
    return evidence.settled(point if n_iter else None), n_iter


def check_finished(n_iter: int) -> None:
    """Warn of a search that was cut short."""
    if n_iter >= ITERATION_LIMIT:
        warn(
            f"The evidence was still rising after {ITERATION_LIMIT} iterations. Start "
            "from the fitted kernel_ to go on, or fix some of its parameters.",
            ConvergenceWarning,
        )
