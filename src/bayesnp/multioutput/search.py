"""What a fit maximises over a prior and D noises, and where it starts."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from bayesnp.base.scaling import standard_deviation
from bayesnp.inference.approximate.optimise import maximise
from bayesnp.multioutput.posterior import Posterior
from bayesnp.multioutput.prior import Prior
from bayesnp.numerics.arrays import Array, Mask, Rng

Conditioner = Callable[[Prior, Array], Posterior]

# A search ends when a step promises less than this many nats.
_GAIN = 1e-3
_NOISE_BOUND = np.log(1e4)
# The median of a standardised output's noise, and its logarithm's standard deviation.
_USUAL_NOISE, _NOISE_WIDTH = 0.4, 1.0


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


@dataclass(frozen=True)
class Objective:
    """The log evidence plus a log prior, at a point: the prior's, then the log noises.

    ``centre`` and ``widths`` describe independent Gaussian priors, by default flat.
    The evidence often has a spike where the latent functions copy the outputs, whose
    noise is then zero. A factor of each noise to the ``noise_power`` keeps a search off
    it, unless the data insist.
    """

    condition: Conditioner
    prior: Prior
    start: Array
    #: How far each entry may move, and steps in it that should matter about equally.
    bounds: Array
    strides: Array
    n_outputs: int
    noise_power: float = 1.0
    centre: Array | float = 0.0
    widths: Array | float = np.inf

    @classmethod
    def of(
        cls,
        condition: Conditioner,
        prior: Prior,
        noise: Array,
        *,
        learn_kernels: bool,
        learn_weights: Mask,
        learn_noise: Mask,
    ) -> Self:
        """Start from a prior and noises."""
        start = np.append(prior.point, np.log(noise))
        bounds = np.append(
            prior.bounds(learn_kernels, learn_weights), _NOISE_BOUND * learn_noise
        )
        strides = np.append(prior.strides(noise.clip(0.1, 1)), np.ones(len(noise)))
        return cls(condition, prior, start, bounds, strides, len(noise))

    def with_hyperprior(self, centre: Array, widths: Array, n_latent: int) -> Self:
        """Put these priors on the prior's ``point``, and log-normals on the noises.

        On the spike, Q (D − Q) weights are pinned to within the noise, so it holds
        little mass. The power makes a search count that lost volume.
        """
        ones = np.ones(self.n_outputs)
        return replace(
            self,
            noise_power=n_latent * max(1 - n_latent / self.n_outputs, 0),
            centre=np.append(centre, np.log(_USUAL_NOISE) * ones),
            widths=np.append(widths, _NOISE_WIDTH * ones),
        )

    def posterior(self, point: Array) -> Posterior:
        """Condition on the data."""
        own, log_noise = np.split(point, [-self.n_outputs])
        return self.condition(self.prior.at(own), np.exp(log_noise))

    def __call__(self, point: Array) -> tuple[float, Array]:
        """Return the value and its gradient."""
        posterior = self.posterior(point)
        by_prior, by_noise = posterior.gradient()
        value, slope = self.log_prior(point, posterior.noise)
        return posterior.log_evidence + value, np.append(by_prior, by_noise) + slope

    def log_prior(self, point: Array, noise: Array) -> tuple[float, Array]:
        """Return the log prior, up to a constant, and its gradient."""
        z = (point - self.centre) / self.widths * (self.bounds > 0)
        slope = -z / self.widths
        slope[-len(noise) :] += self.noise_power
        return self.noise_power * np.log(noise).sum() - z @ z / 2, slope

    def restarts(self, rng: Rng, n_restarts: int) -> list[Self]:
        """Return copies whose prior starts a random stride away."""
        size = len(self.start) - self.n_outputs
        shakes = np.zeros((n_restarts, len(self.start)))
        shakes[:, :size] = rng.standard_normal((n_restarts, size))
        starts = self.start + shakes * (self.bounds > 0) * self.strides
        priors = (self.prior.at(start[:size]) for start in starts)
        return [
            replace(self, start=np.append(prior.point, self.start[size:]))
            for prior in priors
        ]

    def optimise(self, max_iter: int) -> "Found":
        """Search from the start."""

        def by_strides(steps: Array) -> tuple[float, Array]:
            value, gradient = self(self.start + self.strides * steps)
            return value, self.strides * gradient

        origin, bounds = np.zeros_like(self.start), self.bounds / self.strides
        steps, n_iter = maximise(
            by_strides, origin, bounds, tol=_GAIN, max_iter=max_iter
        )
        posterior = self.posterior(point := self.start + self.strides * steps)
        height = posterior.log_evidence + self.log_prior(point, posterior.noise)[0]
        return Found(height, point, posterior, n_iter)


class Found(NamedTuple):
    """Where a search ended, and after how many steps."""

    height: float
    point: Array
    posterior: Posterior
    n_iter: int
