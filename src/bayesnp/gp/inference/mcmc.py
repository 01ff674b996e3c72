"""Exact draws of the latent function under any likelihood.

For any sites, the posterior is the Gaussian q(f) ∝ N(f; 0, K) ∏ siteᵢ(fᵢ) times the
weight w(f) ∝ ∏ p(yᵢ | fᵢ) / siteᵢ(fᵢ). Elliptical slice sampling takes q for its prior
and w for its likelihood. Under EP's sites w is nearly flat, so the moves are long;
under poor ones they would be short, but the target would be the same.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import solve_triangular
from scipy.optimize import brentq
from scipy.special import expit

from bayesnp.gp.sites import Sites
from bayesnp.inference.chains.sampler import Record, Sampler
from bayesnp.inference.mcmc.slice import elliptical_slice
from bayesnp.kernels import Kernel
from bayesnp.likelihoods import LIKELIHOODS
from bayesnp.likelihoods.base import Likelihood
from bayesnp.numerics import linalg
from bayesnp.numerics.arrays import Array, Rng
from bayesnp.numerics.linalg import low_rank_root

_MOVES_PER_SWEEP = 5
_N_PROBES = 20
_BATCH = 250


class Reference(NamedTuple):
    """The Gaussian q, as f = mean + root z with z ~ N(0, I).

    ``log_mass`` is the log of the integral of the prior times the sites.
    """

    mean: Array  # (n,)
    root: Array  # (n, n), symmetric
    sites: Sites
    log_mass: float

    def log_weight(self, likelihood: Likelihood, signs: Array, f: Array) -> Array:
        """Return log p(y, f) − log q(f), for f of shape (..., n)."""
        precision, location = self.sites
        log_sites = -0.5 * np.square(f - location) @ precision
        return likelihood.log_density(signs, f).sum(axis=-1) - log_sites + self.log_mass


class Data(NamedTuple):
    """The inputs, and the labels of each two-class problem."""

    X: Array  # (n, d)
    signs: Array  # (problem, n)


class Priors(NamedTuple):
    """The kernel of each problem, the Gaussian made from it, and the likelihood."""

    kernels: tuple[Kernel, ...]
    references: tuple[Reference, ...]
    likelihood: str


class State(NamedTuple):
    """The latent function at the training rows."""

    f: Array  # (problem, n)


def reference(covariance: Array, sites: Sites) -> Reference:
    """Multiply N(0, K) by sites with precisions T and locations μ.

    With K = A Aᵀ and R Rᵀ = I + Aᵀ T A, the covariance is B Bᵀ, for B = A R⁻ᵀ.
    """
    A, _ = low_rank_root(covariance)
    precision, location = sites
    R = linalg.cholesky(np.eye(A.shape[1]) + (A.T * precision) @ A)
    B = solve_triangular(R, A.T, lower=True).T
    pull = (precision * location) @ B
    exponent = precision @ location**2 - pull @ pull + linalg.log_determinant(R)
    # Rounding can change B's rank and pivots, and so every draw. It barely moves the
    # symmetric root, which keeps a seed's draws in other units or on other machines.
    axes, scales, _ = np.linalg.svd(B, full_matrices=False)
    return Reference(B @ pull, (axes * scales) @ axes.T, sites, float(-exponent / 2))


def initialise(rng: Rng, data: Data, prior: Priors) -> tuple[State, None]:
    """Start twice as widely as q, so that chains that agree have had to move."""
    f = [q.mean + 2 * _offsets(rng, q, 1)[0] for q in prior.references]
    return State(np.array(f)), None


def step(rng: Rng, state: State, data: Data, prior: Priors, tuning: None) -> State:
    """Move each problem's f along several ellipses about q's mean."""
    problems = zip(prior.references, data.signs, state.f, strict=True)
    likelihood = LIKELIHOODS[prior.likelihood]
    return State(np.array([_move(rng, likelihood, *problem) for problem in problems]))


def record(state: State, data: Data, prior: Priors, tuning: None) -> Record:
    """Trace two sums over all rows, and f at some evenly spaced ones."""
    problems = zip(prior.references, data.signs, state.f, strict=True)
    n, likelihood = len(data.X), LIKELIHOODS[prior.likelihood]
    probes = np.arange(min(n, _N_PROBES)) * n // min(n, _N_PROBES)
    trace = {
        "log_likelihood": likelihood.log_density(data.signs, state.f).sum(axis=1),
        "log_weight": [q.log_weight(likelihood, y, f) for q, y, f in problems],
        "latent": state.f[:, probes],
    }
    return Record(trace, per_row={"f": state.f})


SAMPLER = Sampler(
    name="GPClassifier",
    version=2,
    initialise=initialise,
    step=step,
    record=record,
    dims={
        "log_likelihood": ("problem",),
        "log_weight": ("problem",),
        "latent": ("problem", "probe"),
        "f": ("problem", "row"),
    },
    advice="Mixing is slowest when the classes are separable and the kernel's "
    "variance is large.",
)


def bridge(
    rng: Rng, q: Reference, likelihood: Likelihood, signs: Array, at_posterior: Array
) -> tuple[float, float]:
    """Estimate the log evidence from the log weights of posterior draws.

    With as many fresh draws from q, the optimal bridge (Meng and Wong 1996) is the c
    at which Σ_q σ(log w − c) = Σ_posterior σ(c − log w). It is consistent for any q.
    Also return that sum, which counts the draws in the overlap of the two.
    """
    sizes = np.diff([*range(0, len(at_posterior), _BATCH), len(at_posterior)])
    draws = (q.mean + _offsets(rng, q, size) for size in sizes)
    at_q = np.concatenate([q.log_weight(likelihood, signs, f) for f in draws])
    both = np.append(at_q, at_posterior)
    estimate = brentq(
        lambda c: expit(at_q - c).sum() - expit(c - at_posterior).sum(),
        both.min() - 1,
        both.max() + 1,
    )
    return estimate, float(expit(at_q - estimate).sum())


def _offsets(rng: Rng, q: Reference, size: int) -> Array:
    return rng.standard_normal((size, len(q.root))) @ q.root


def _move(
    rng: Rng, likelihood: Likelihood, q: Reference, signs: Array, f: Array
) -> Array:
    def log_weight(offset: Array) -> float:
        return float(q.log_weight(likelihood, signs, q.mean + offset))

    offset, current = f - q.mean, None
    for other in _offsets(rng, q, _MOVES_PER_SWEEP):
        offset, current = elliptical_slice(rng, log_weight, offset, other, current)
    return q.mean + offset
