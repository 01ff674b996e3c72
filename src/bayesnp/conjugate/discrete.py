"""Conjugate families for symbols and counts."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from bayesnp.conjugate.base import Conjugate
from bayesnp.families.base import Family, check_whole
from bayesnp.families.categorical import Categorical
from bayesnp.families.negative_binomial import NegativeBinomial
from bayesnp.families.poisson import Poisson
from bayesnp.numerics.arrays import Array, Rng
from bayesnp.numerics.draws import draw_dirichlet


class _Discrete(Conjugate):
    @property
    def _largest(self) -> float:
        return np.inf

    def _read(self, x: ArrayLike) -> Array:
        x = super()._read(x)
        check_whole(x[:, None], self._largest, name="x")
        return x


@dataclass(frozen=True, eq=False)
class DirichletCategorical(_Discrete):
    """Symbols 0, …, K − 1, whose probabilities π have a Dirichlet prior.

    s(x) is one-hot, ν is the concentration and η is its sum. ``sample`` gives π, in
    shape (n_draws, K).

    Parameters
    ----------
    concentration : array-like of shape (K,)
        The imagined count of each symbol, above zero.
    """

    concentration: Array

    def __post_init__(self) -> None:
        self._store("concentration", ndim=1, above=0)

    @property
    def eta(self) -> float:
        return float(self.concentration.sum())

    @property
    def nu(self) -> Array:
        return self.concentration

    @property
    def _largest(self) -> float:
        return len(self.nu) - 1

    def _statistics(self, x: Array) -> Array:
        return np.bincount(x.astype(np.intp), minlength=len(self.nu)).astype(float)

    def _posterior(self, x: Array) -> Self:
        return replace(self, concentration=self.nu + self._statistics(x))

    def _family(self, x: Array) -> Family:
        return Categorical.of(self.concentration)

    def _sample(self, n_draws: int, rng: Rng) -> Array:
        return draw_dirichlet(rng, np.tile(self.nu, (n_draws, 1)))

    def _simulate(self, n_datasets: int, n_rows: int, rng: Rng) -> np.ndarray:
        edges = self._sample(n_datasets, rng).cumsum(axis=1)[:, :-1]
        uniforms = rng.random((n_datasets, n_rows))
        return np.array(list(map(np.searchsorted, edges, uniforms)))


@dataclass(frozen=True)
class BetaBernoulli(_Discrete):
    """Zeros and ones, where the probability θ of a one has a Beta(a, b) prior.

    s(x) = x, ν = a and η = a + b. ``sample`` gives θ.

    Parameters
    ----------
    a, b : float
        The imagined counts of ones and of zeros, above zero.

    Examples
    --------
    >>> BetaBernoulli(1, 1).posterior([1, 1, 0])
    BetaBernoulli(a=3.0, b=2.0)
    """

    a: float = 1.0
    b: float = 1.0

    def __post_init__(self) -> None:
        self._store("a", above=0)
        self._store("b", above=0)

    @property
    def eta(self) -> float:
        return self.a + self.b

    @property
    def nu(self) -> Array:
        return np.array([self.a])

    _largest = 1

    @property
    def _two_symbols(self) -> DirichletCategorical:
        return DirichletCategorical(np.array([self.b, self.a]))

    def _posterior(self, x: Array) -> Self:
        return replace(self, a=self.a + x.sum(), b=self.b + np.sum(x == 0))

    def _family(self, x: Array) -> Family:
        return self._two_symbols._family(x)

    def _sample(self, n_draws: int, rng: Rng) -> Array:
        return self._two_symbols._sample(n_draws, rng)[:, 1]

    def _simulate(self, n_datasets: int, n_rows: int, rng: Rng) -> np.ndarray:
        theta = self._sample(n_datasets, rng)
        return rng.binomial(1, theta[:, None], (n_datasets, n_rows))


@dataclass(frozen=True)
class GammaPoisson(_Discrete):
    """Poisson counts, whose mean λ has a gamma prior.

    s(x) = x, ν is the shape and η is the rate. ``sample`` gives λ.

    Parameters
    ----------
    shape, rate : float
        As if ``shape`` events had been counted in ``rate`` periods. Both are above
        zero.
    """

    shape: float = 1.0
    rate: float = 1.0

    def __post_init__(self) -> None:
        self._store("shape", above=0)
        self._store("rate", above=0)

    @property
    def eta(self) -> float:
        return self.rate

    @property
    def nu(self) -> Array:
        return np.array([self.shape])

    def _posterior(self, x: Array) -> Self:
        return replace(self, shape=self.shape + x.sum(), rate=self.rate + len(x))

    def _family(self, x: Array) -> Family:
        return Poisson(np.array([self.shape]), np.array([self.rate]))

    def _sample(self, n_draws: int, rng: Rng) -> Array:
        return rng.gamma(self.shape, 1 / self.rate, n_draws)

    def _simulate(self, n_datasets: int, n_rows: int, rng: Rng) -> np.ndarray:
        theta = self._sample(n_datasets, rng)
        return rng.poisson(theta[:, None], (n_datasets, n_rows))


@dataclass(frozen=True)
class BetaNegativeBinomial(_Discrete):
    """Counts of failures before r successes, whose probability p has a beta prior.

    s(x) = x, ν = b and η = a / r. ``sample`` gives p.

    Parameters
    ----------
    a, b : float
        The imagined counts of successes and of failures, above zero.
    r : float
        Above zero. A count's variance is mean + mean² / r.
    """

    a: float = 1.0
    b: float = 1.0
    r: float = 1.0

    def __post_init__(self) -> None:
        for name in "abr":
            self._store(name, above=0)

    @property
    def eta(self) -> float:
        return self.a / self.r

    @property
    def nu(self) -> Array:
        return np.array([self.b])

    def _posterior(self, x: Array) -> Self:
        return replace(self, a=self.a + len(x) * self.r, b=self.b + x.sum())

    def _family(self, x: Array) -> Family:
        return NegativeBinomial(*np.array([[self.a], [self.b], [self.r]]))

    def _sample(self, n_draws: int, rng: Rng) -> Array:
        return rng.beta(self.a, self.b, n_draws)

    def _simulate(self, n_datasets: int, n_rows: int, rng: Rng) -> np.ndarray:
        p = self._sample(n_datasets, rng)
        return rng.negative_binomial(self.r, p[:, None], (n_datasets, n_rows))
