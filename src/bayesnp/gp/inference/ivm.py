"""The informative vector machine (Lawrence, Seeger and Herbrich 2003)."""

from functools import partial
from typing import NamedTuple

import numpy as np

from bayesnp.gp.priors.dense import DensePrior
from bayesnp.gp.sites import Sites, ep_sites
from bayesnp.inference.approximate.optimise import maximise
from bayesnp.kernels import Kernel
from bayesnp.likelihoods.base import Likelihood
from bayesnp.numerics.arrays import Array, Indices

# Sites go stale as the kernel moves, so each round takes a short search only.
_ROUND_BOUND = 1.0
_ROUND_ITERATIONS = 5


class Selection(NamedTuple):
    """The active rows, in the order chosen, with their sites.

    The evidence is the product of each active row's predictive probability when it
    was chosen, and of every other row's at the end.
    """

    kernel: Kernel
    active: Indices
    sites: Sites
    log_evidence: float


def select(
    likelihood: Likelihood, kernel: Kernel, X: Array, y: Array, n_active: int
) -> Selection:
    """Include, one at a time, the row whose site most lowers the entropy.

    A site with precision τ on a row with variance v lowers it by log(1 + τ v) / 2.
    Sites are set once and never revisited. The posterior covariance is kept as
    K − MᵀM, and M gains a row at each step, for O(n m²) time in all.
    """
    mean, variance = np.zeros(len(X)), kernel.diag(X)
    M = np.empty((n_active, len(X)))
    active = np.empty(n_active, dtype=np.intp)
    sites = Sites(np.empty(n_active), np.empty(n_active))
    waiting = np.ones(len(X), dtype=bool)
    log_evidence = 0.0
    for step in range(n_active):
        offers = ep_sites(likelihood, y, mean, variance)
        gains = np.where(waiting, offers.precision * variance, -np.inf)
        # Near ties go to the first row, so that rounding does not decide them.
        i = np.argmax(gains >= gains.max() * (1 - 1e-9))
        precision, location = offers.precision[i], offers.location[i]
        active[step], waiting[i] = i, False
        sites.precision[step], sites.location[step] = precision, location
        log_evidence += float(likelihood.log_predictive(y[i], mean[i], variance[i]))

        scale = (variance[i] + 1 / precision) ** -0.5
        M[step] = scale * (kernel(X[[i]], X)[0] - M[:step, i] @ M[:step])
        mean += scale * (location - mean[i]) * M[step]
        variance = np.maximum(variance - M[step] ** 2, 0)
    log_evidence += likelihood.log_predictive(y, mean, variance)[waiting].sum()
    return Selection(kernel, active, sites, float(log_evidence))


def alternate(
    likelihood: Likelihood,
    kernel: Kernel,
    X: Array,
    y: Array,
    n_active: int,
    n_rounds: int,
) -> Selection:
    """Select and refit the kernel in turn; return the round with the best evidence."""
    rounds = [select(likelihood, kernel, X, y, n_active)]
    for _ in range(n_rounds):
        theta = rounds[-1].kernel.theta
        optimum = maximise(
            partial(held_sites_evidence, likelihood, rounds[-1], X, y),
            theta,
            np.full(len(theta), _ROUND_BOUND),
            tol=1e-2,
            max_iter=_ROUND_ITERATIONS,
        )
        kernel = kernel.with_theta(optimum.point)
        rounds.append(select(likelihood, kernel, X, y, n_active))
    return max(rounds, key=lambda selection: selection.log_evidence)


def held_sites_evidence(
    likelihood: Likelihood, selection: Selection, X: Array, y: Array, theta: Array
) -> tuple[float, Array]:
    """Return the log evidence at ``theta`` up to a constant, and its gradient.

    The active rows count through their sites and the others through their
    predictive probabilities. Active rows are the hard cases, so a kernel fitted to
    them alone would take the data to be noisier than they are.
    """
    kernel, basis = selection.kernel.with_theta(theta), X[selection.active]
    conditioned = DensePrior(kernel, basis).condition(selection.sites)
    alpha, root = conditioned.alpha, conditioned.posterior().root
    rest = np.setdiff1d(np.arange(len(X)), selection.active)
    if not len(rest):
        return conditioned.log_mass, conditioned.gradient()

    others, y = X[rest], y[rest]
    cross = kernel(basis, others)
    half = root @ cross
    mean = alpha @ cross
    variance = np.maximum(kernel.diag(others) - np.square(half).sum(axis=0), 0)
    by_mean, curvature = likelihood.tilted_moments(y, mean, variance)
    by_variance = (by_mean**2 - curvature) / 2

    solved = root.T @ half
    weighted = solved * by_variance
    own = conditioned.sensitivity() + weighted @ solved.T
    own -= np.outer(solved @ by_mean, alpha)
    gradient = (
        kernel.gradient(own, basis).theta
        + kernel.gradient(np.outer(alpha, by_mean) - 2 * weighted, basis, others).theta
        + kernel.diag_gradient(by_variance, others)
    )
    log_others = likelihood.log_predictive(y, mean, variance).sum()
    return conditioned.log_mass + log_others, gradient
