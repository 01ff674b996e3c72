"""The interface of a regression's likelihood, which has parameters of its own."""

from abc import ABC, abstractmethod
from typing import NamedTuple, Self

import numpy as np

from bayesnp.numerics.arrays import Array, Indices, Rng

# The share of rows that are expected to be unrelated to f, under any likelihood but the
# Gaussian. Without them, one wild value would set the tails for every other row.
_WILD = 1e-3


class Expectation(NamedTuple):
    """Σᵢ E log p(yᵢ | fᵢ) under Gaussian marginals, or a lower bound, and its slopes.

    The precisions and locations are of the sites that have the same derivatives by the
    marginals' means and variances.
    """

    value: float
    precision: Array
    location: Array
    by_theta: Array
    by_log_floor: float = 0.0


class Observation(ABC):
    """A p(y | centre + f), where f has a prior mean of zero.

    Means and variances are those of f, with rows along their last axis.

    Attributes
    ----------
    centre, variance : float
        What the data suggest for the latent function's mean and variance.
    """

    centre: float
    variance: float

    rounding = 0.0
    is_gaussian = False
    is_discrete = False

    @property
    @abstractmethod
    def name(self) -> str:
        """The value of the ``likelihood`` option that asks for this."""

    @property
    @abstractmethod
    def theta(self) -> Array:
        """The parameters that are learnt, on the whole line."""

    @property
    @abstractmethod
    def prior_widths(self) -> Array:
        """Their prior standard deviations."""

    @abstractmethod
    def with_theta(self, theta: Array) -> Self:
        """Return a copy with other values of :attr:`theta`."""

    @abstractmethod
    def parameters(self) -> dict[str, float]:
        """Return the learnt parameters that have names, in y's units."""

    def at_rows(self, X: Array) -> Self:
        """Return the likelihood of observations at these inputs."""
        return self

    def of_rows(self, rows: Indices) -> Self:
        """Return the likelihood of only these of its observations."""
        return self

    @abstractmethod
    def first_sites(
        self, y: Array, floor: float, *, is_wary: bool = True
    ) -> tuple[Array, Array]:
        """Return precisions and locations that stand for y before f is known.

        ``floor`` is the least noise variance that floating point allows. If
        ``is_wary``, values that look wild start with no weight.
        """

    @abstractmethod
    def expectation(
        self, y: Array, mean: Array, variance: Array, floor: float
    ) -> Expectation:
        """Return what variational inference needs at these marginals."""

    @abstractmethod
    def moments(self, mean: Array, variance: Array) -> tuple[Array, Array]:
        """Return the mean and the variance of a new observation."""

    @abstractmethod
    def log_predictive(self, y: Array, mean: Array, variance: Array) -> Array:
        """Return log ∫ p(y | f) N(f; mean, variance) df."""

    @abstractmethod
    def cdf(self, y: Array, mean: Array, variance: Array, nodes: Array) -> Array:
        """Return the probability of at most y, which for counts is interpolated.

        Where there is no formula, f is at these even ``nodes``, in standard deviations.
        """

    @abstractmethod
    def sample(self, rng: Rng, f: Array) -> Array:
        """Draw an observation for each value of f."""


def with_wild(tame: Array, wild: Array) -> tuple[Array, Array]:
    """Mix two log densities. Also return each row's probability of being tame."""
    tame = np.log1p(-_WILD) + tame
    logs = np.logaddexp(tame, np.log(_WILD) + wild)
    return logs, np.exp(tame - logs)
