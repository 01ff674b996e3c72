"""What is known of a mixture's weights π, given how many rows each one has."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Self

import numpy as np
from scipy.special import betaln, digamma, gammaln

from bayesnp.mixtures.concentration import Grid
from bayesnp.numerics.arrays import Array


class Weights(ABC):
    """The posterior of π, with the concentration and discount summed over a grid.

    Attributes
    ----------
    log_evidence : float
        log ∫ p(π) ∏ πₖ^countₖ dπ.
    probabilities : ndarray
        Of the grid's points.
    """

    def __init__(self, grid: Grid, counts: Array) -> None:
        self.grid, self.counts = grid, counts
        logs = grid.log_priors + self._log_evidences()
        self.log_evidence = float(np.logaddexp.reduce(logs))
        self.probabilities = np.exp(logs - self.log_evidence)

    def given(self, counts: Array) -> Self:
        """Return the posterior given other counts. Those left off are 0."""
        padded = np.zeros(len(self.counts))
        padded[: len(counts)] = counts
        return type(self)(self.grid, padded)

    def mean(self) -> Array:
        """Return E[π]."""
        return self.probabilities @ np.exp(self._logs(np.log))

    def expected_logs(self) -> Array:
        """Return E[log π]."""
        return self.probabilities @ self._logs(digamma)

    def mean_concentration(self) -> float:
        """Return E[α]."""
        return float(self.probabilities @ self.grid.concentrations)

    @abstractmethod
    def _log_evidences(self) -> Array:
        """Return the log evidence at each point of the grid."""

    @abstractmethod
    def _logs(self, log: Callable) -> Array:
        """Return log E[π] at each point, or with digamma for the log, E[log π]."""


class DirichletWeights(Weights):
    """The prior is Dirichlet(α / K).

    The mean is also the mode, if the density is taken over log π. The mode over π
    itself does not exist when a parameter is below one.
    """

    def log_peak(self) -> float:
        """Return the log density at that mode, for a grid of one point."""
        parameters = self._priors() + self.counts
        return float(parameters[0] @ np.log(self.mean()) - _log_beta(parameters)[0])

    def _log_evidences(self) -> Array:
        K, priors = len(self.counts), self._priors()
        before = K * gammaln(priors[:, 0]) - gammaln(self.grid.concentrations)
        return _log_beta(priors + self.counts) - before

    def _logs(self, log: Callable) -> Array:
        parameters = self._priors() + self.counts
        return log(parameters) - log(parameters.sum(axis=1, keepdims=True))

    def _priors(self) -> Array:
        return self.grid.concentrations[:, None] / len(self.counts)


class StickWeights(Weights):
    """The prior is πₖ = vₖ ∏ⱼ<ₖ (1 − vⱼ), where vₖ ~ Beta(1 − d, α + kd).

    There are infinitely many sticks, and rows use only K of them, so the means add up
    to less than one. The largest count takes the first stick, and so on, since no other
    order has a higher evidence.
    """

    def _log_evidences(self) -> Array:
        after, before = map(self._parameters, (self.counts, 0 * self.counts))
        return (betaln(*after) - betaln(*before)).sum(axis=1)

    def _logs(self, log: Callable) -> Array:
        a, b = self._parameters(self.counts)
        of_b = log(b)
        passed = np.cumsum(of_b - log(a + b), axis=1)
        places = np.argsort(np.argsort(-self.counts, kind="stable"))
        return (log(a) - of_b + passed)[:, places]

    def _parameters(self, counts: Array) -> tuple[Array, Array]:
        """Return each stick's Beta(a, b), at each point of the grid."""
        ordered, d = -np.sort(-counts), self.grid.discounts[:, None]
        later = np.append(np.cumsum(ordered[:0:-1])[::-1], 0)
        shifts = d * np.arange(1, len(counts) + 1)
        return 1 - d + ordered, self.grid.concentrations[:, None] + shifts + later


def _log_beta(parameters: Array) -> Array:
    return gammaln(parameters).sum(axis=1) - gammaln(parameters.sum(axis=1))
