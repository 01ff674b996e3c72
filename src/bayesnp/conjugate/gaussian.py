"""Conjugate families for real numbers and vectors."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.stats import norm

from bayesnp.base.numbers import read_numbers
from bayesnp.conjugate.base import Conjugate
from bayesnp.families.base import Statistics
from bayesnp.families.gaussian import Gaussian
from bayesnp.families.loops import no_parameters, with_prior_draws
from bayesnp.numerics.arrays import Array, Rng


@dataclass(frozen=True)
class NormalNormal(Conjugate):
    """Gaussian numbers of known variance, whose mean μ has a Gaussian prior.

    s(x) = x, η = noise² / std² and ν = η · mean. ``sample`` gives μ.

    Parameters
    ----------
    mean, std : float
        The mean and standard deviation of μ.
    noise : float
        The standard deviation of an observation about μ.
    """

    mean: float = 0.0
    std: float = 1.0
    noise: float = 1.0

    def __post_init__(self) -> None:
        self._store("mean")
        self._store("std", above=0)
        self._store("noise", above=0)

    @property
    def eta(self) -> float:
        return (self.noise / self.std) ** 2

    @property
    def nu(self) -> Array:
        return np.array([self.eta * self.mean])

    def _posterior(self, x: Array) -> Self:
        eta = self.eta + len(x)
        mean = self.mean + (x - self.mean).sum() / eta
        return replace(self, mean=mean, std=self.noise / np.sqrt(eta))

    def _log_evidence(self, x: Array) -> float:
        # Bayes' rule, solved for the evidence, holds at any μ. Take the likeliest.
        after = self._posterior(x)
        likelihood = norm.logpdf(x, after.mean, self.noise).sum()
        prior = norm.logpdf(after.mean, self.mean, self.std)
        return likelihood + prior - norm.logpdf(0, scale=after.std)

    def _log_predictive(self, x: Array) -> Array:
        return norm.logpdf(x, self.mean, np.hypot(self.std, self.noise))

    def _sample(self, n_draws: int, rng: Rng) -> Array:
        return rng.normal(self.mean, self.std, n_draws)

    def _simulate(self, n_datasets: int, n_rows: int, rng: Rng) -> Array:
        theta = self._sample(n_datasets, rng)
        return rng.normal(theta[:, None], self.noise, (n_datasets, n_rows))


@dataclass(frozen=True, eq=False)
class NormalInverseWishart(Conjugate):
    """Gaussian vectors, with Σ ~ InverseWishart(dof, Ψ) and μ ~ N(m, Σ / κ).

    s(x) = (x, xxᵀ), η = κ and ν = (κm, Ψ + κmmᵀ), each flattened. One η would tie the
    confidence in Σ to that in μ, so this prior has a further power of det Σ, which data
    never change. ``sample`` gives μ and Σ, in shapes (n_draws, D) and (n_draws, D, D).

    Parameters
    ----------
    mean : array-like of shape (D,)
        m, the centre of μ.
    strength : float
        κ, the number of observations that m is worth, above zero.
    dof : float
        The degrees of freedom, above D − 1.
    scale : array-like of shape (D, D)
        Ψ, positive definite. The mean of Σ is Ψ / (dof − D − 1).
    """

    mean: Array
    strength: float
    dof: float
    scale: Array

    def __post_init__(self) -> None:
        self._store("mean", ndim=1)
        self._store("strength", above=0)
        self._store("dof", above=(D := len(self.mean)) - 1)
        self._store("scale", ndim=2)
        if self.scale.shape != (D, D):
            raise ValueError(f"scale must have shape {(D, D)}, not {self.scale.shape}.")
        try:
            std = np.linalg.norm(np.linalg.cholesky(self.scale), axis=1)
        except np.linalg.LinAlgError:
            raise ValueError("scale must be positive definite.") from None
        if (abs(self.scale - self.scale.T) > 1e-6 * np.outer(std, std)).any():
            raise ValueError("scale must be symmetric.")

    @property
    def eta(self) -> float:
        return self.strength

    @property
    def nu(self) -> Array:
        first = self.strength * self.mean
        return np.append(first, self.scale + np.outer(first, self.mean))

    def _read(self, x: ArrayLike) -> Array:
        X, D = read_numbers(x, "x"), len(self.mean)
        if X.ndim < 2 and (D == 1 or not X.size):
            return X.reshape(-1, D)
        if X.shape[1:] != (D,):
            raise ValueError(f"x must have shape (n, {D}), not {X.shape}.")
        return X

    def _statistics(self, x: Array) -> Array:
        return np.append(x.sum(axis=0), x.T @ x)

    def _posterior(self, x: Array) -> Self:
        family, stats = self._summarise(x)
        return type(self)(*(each[0] for each in family.posteriors(stats)))

    def _family(self, x: Array) -> Gaussian:
        # About the posterior's mean, raw sums lose no digits however far the data lie.
        shift = np.ones(len(x)) @ (x - self.mean) / (self.strength + len(x))
        return Gaussian.of(self, self.mean + shift)

    def _summarise(self, x: Array) -> tuple[Gaussian, Statistics]:
        family, rows = self._family(x), np.ones((1 + x.shape[1], len(x)))
        np.subtract(x.T, family.origin[:, None], out=rows[1:])
        return family, Statistics(np.full(1, 1.0 * len(x)), (rows @ rows.T)[None])

    def _sample(self, n_draws: int, rng: Rng) -> tuple[Array, Array]:
        means, roots = self._means_and_roots(n_draws, rng)
        return means, roots @ roots.mT

    def _means_and_roots(self, n_draws: int, rng: Rng) -> tuple[Array, Array]:
        family = Gaussian.of(self, self.mean)
        theta = with_prior_draws(rng, family, no_parameters(), n_draws)
        A, roots = family.unpack(theta)
        return self.mean + A[..., 0], roots

    def _simulate(self, n_datasets: int, n_rows: int, rng: Rng) -> Array:
        means, roots = self._means_and_roots(n_datasets, rng)
        whitened = rng.standard_normal((n_datasets, n_rows, len(self.mean)))
        return means[:, None] + whitened @ roots.mT
