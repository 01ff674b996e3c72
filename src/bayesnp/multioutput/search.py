"""Where to start, and how to maximise, an evidence over a prior and D noises."""

from collections.abc import Callable

import numpy as np

from bayesnp.base.scaling import standard_deviation
from bayesnp.inference.approximate.optimise import maximise
from bayesnp.multioutput.posterior import Posterior
from bayesnp.multioutput.prior import Prior
from bayesnp.numerics.arrays import Array

Conditioner = Callable[[Prior, Array], Posterior]

# A search ends when a step promises less than this many nats.
_GAIN = 1e-3
_NOISE_BOUND = np.log(1e4)


def starting_lengthscales(X: Array) -> Array:
    """Return length-scales under which typical rows have a correlation near 1/e."""
    return np.sqrt(X.shape[1]) * standard_deviation(X)


def principal_mixing(Y: Array, n_latent: int) -> Array:
    """Return loadings W, of shape (D, n_latent), with WWᵀ near Y's correlations.

    Y is standardised. If it has too few principal components, they are shared out.
    """
    filled = np.nan_to_num(Y) / np.sqrt((~np.isnan(Y)).sum(axis=0))
    _, sizes, axes = np.linalg.svd(filled, full_matrices=False)
    axes *= np.copysign(1, axes[:, :1])  # The same signs from every LAPACK.
    chosen = np.arange(n_latent) % len(sizes)
    return (axes.T * sizes)[:, chosen] / np.sqrt(np.bincount(chosen)[chosen])


def strides_for(prior: Prior, noise: Array) -> Array:
    """Return the units in which a search moves the prior's ``point``."""
    return prior.strides(noise.clip(0.1, 1))


def height(posterior: Posterior) -> float:
    """Return log evidence + Σ log noise, which is what a search maximises.

    The evidence alone often peaks where a latent function copies one output, whose
    noise is then zero. The second term, a flat prior on each noise seen from its
    logarithm, prevents that unless the data insist.
    """
    return posterior.log_evidence + np.log(posterior.noise).sum()


def optimise(
    condition: Conditioner,
    prior: Prior,
    noise: Array,
    *,
    learn_kernels: bool,
    learn_noise: np.ndarray,
    max_iter: int,
) -> tuple[Posterior, int]:
    """Maximise the ``height``; return the posterior and the steps taken."""
    D = len(noise)
    start = np.append(prior.point, np.log(noise))
    bounds = np.append(prior.bounds(learn_kernels), _NOISE_BOUND * learn_noise)
    strides = np.append(strides_for(prior, noise), np.ones(D))

    def posterior_at(steps: Array) -> Posterior:
        point = start + strides * steps
        return condition(prior.at(point[:-D]), np.exp(point[-D:]))

    def objective(steps: Array) -> tuple[float, Array]:
        posterior = posterior_at(steps)
        by_prior, by_noise = posterior.gradient()
        return height(posterior), strides * np.append(by_prior, by_noise + 1)

    steps, n_iter = maximise(
        objective, np.zeros_like(start), bounds / strides, tol=_GAIN, max_iter=max_iter
    )
    return posterior_at(steps), n_iter
