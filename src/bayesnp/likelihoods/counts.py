"""Counts whose mean is exp(centre + f): Poisson, or negative binomial."""

from abc import abstractmethod
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import special
from scipy.stats import norm

from bayesnp.likelihoods.observation import Expectation, Observation, with_wild
from bayesnp.numerics.arrays import Array, Rng

COUNTS = ("poisson", "negative_binomial")

_NODES, _WEIGHTS = special.roots_hermitenorm(16)
_NODES, _WEIGHTS = _NODES[:, None], _WEIGHTS / _WEIGHTS.sum()
_GRID, _N_DEVIATIONS, _N_BISECTIONS = np.linspace(-1, 1, 41), 7, 36
# Keeps the squares of rates finite, far from the data.
_MAX_LOG_RATE = 150.0


@dataclass(frozen=True)
class Counts(Observation):
    """Given the mean μ, a count has the variance μ + (dispersion · μ)².

    ``largest`` is the largest training count that does not look wild.
    """

    centre: float
    variance: float
    dispersion: float = 0.0
    largest: float = np.inf

    is_discrete = True

    @abstractmethod
    def _terms(self, y: Array, log_rate: Array) -> tuple[Array, Array, Array]:
        """Return log p(y), and its slope and negated curvature in the log rate."""

    @abstractmethod
    def _cdf(self, y: Array, log_rate: Array) -> Array: ...

    def parameters(self) -> dict[str, float]:
        return {"dispersion": self.dispersion} if self.dispersion else {}

    def first_sites(
        self, y: Array, floor: float, *, is_wary: bool = True
    ) -> tuple[Array, Array]:
        # Half a count would be far too many where nearly all are zero.
        rate = y + min(0.5, np.exp(self.centre))
        precision = 1 / (1 / rate + self.dispersion**2 + floor)
        is_muted = is_wary & (y > self.largest)
        return np.where(is_muted, 0, precision), np.log(rate) - self.centre

    def expectation(
        self, y: Array, mean: Array, variance: Array, floor: float
    ) -> Expectation:
        log_rates = self.centre + mean + np.sqrt(variance) * _NODES
        tame, slope, curvature = _WEIGHTS @ np.array(self._terms(y, log_rates))
        logs, kept = with_wild(tame, self._log_wild(y))
        curvature = np.maximum(curvature, 1e-12)
        by_theta = self._by_theta(y, log_rates, slope) @ kept
        location = mean + slope / curvature
        return Expectation(logs.sum(), kept * curvature, location, by_theta)

    def moments(self, mean: Array, variance: Array) -> tuple[Array, Array]:
        """Cap the rate at the largest count, or at e² times its median if that is more.

        Otherwise, where f is in much doubt, the far tail of exp f would set the mean.
        """
        mean, std = self.centre + mean, np.sqrt(np.maximum(variance, 1e-300))
        cap = np.maximum(np.log1p(self.largest), mean + 2).clip(max=_MAX_LOG_RATE)
        z = (cap - mean) / std

        def power(k: int) -> Array:
            below = k * mean + (k * std) ** 2 / 2 + special.log_ndtr(z - k * std)
            return np.exp(np.logaddexp(below, k * cap + special.log_ndtr(-z)))

        rate, square = power(1), power(2)
        return rate, rate + self.dispersion**2 * square + np.maximum(
            square - rate**2, 0
        )

    def log_predictive(self, y: Array, mean: Array, variance: Array) -> Array:
        mean, std = self.centre + mean, np.sqrt(np.maximum(variance, 1e-14))
        # The mode lies between the mean and log y, or a few units below for y = 0.
        peak = np.where(y > 0, np.log(np.maximum(y, 1)), np.minimum(mean, 0) - 15)
        low, high = np.minimum(mean, peak), np.maximum(mean, peak)
        for _ in range(_N_BISECTIONS):
            mode = (low + high) / 2
            _, slope, curvature = self._terms(y, mode)
            is_below = slope * std**2 > mode - mean
            low, high = np.where(is_below, mode, low), np.where(is_below, high, mode)
        # Nodes as close as the integrand is wide there, and further apart far from it.
        width = 2 * std / np.sqrt(1 + curvature * std**2)
        u = np.multiply.outer(_GRID, np.arcsinh(_N_DEVIATIONS * std / width))
        nodes, steps = mode + width * np.sinh(u), width * np.cosh(u) * (u[1] - u[0])
        logs = np.log(steps) + norm.logpdf(nodes, mean, std)
        tame = special.logsumexp(logs + self._terms(y, nodes)[0], axis=0)
        return with_wild(tame, self._log_wild(y))[0]

    def cdf(self, y: Array, mean: Array, variance: Array, nodes: Array) -> Array:
        log_rates = self.centre + mean + np.sqrt(variance) * nodes[:, None]
        weights = special.softmax(-(nodes**2) / 2)
        return weights @ self._cdf(np.maximum(y + 1, 1e-300), log_rates)

    def sample(self, rng: Rng, f: Array) -> Array:
        rate = _exp(self.centre + f)
        if self.dispersion:
            rate *= rng.gamma(self.dispersion**-2, self.dispersion**2, f.shape)
        return rng.poisson(np.minimum(rate, 1e18)).astype(float)

    def _by_theta(self, y: Array, log_rates: Array, slope: Array) -> Array:
        """Return each row's derivatives by theta, of shape (len(theta), n)."""
        return np.empty((0, len(y)))

    def _log_wild(self, y: Array) -> Array:
        """A wild count is at least y with the probability s / (s + y)."""
        s = 1 + np.exp(self.centre)
        return np.log(s) - np.log(s + y) - np.log1p(s + y)


class Poisson(Counts):
    name = "poisson"
    theta = prior_widths = np.empty(0)

    def with_theta(self, theta: Array) -> Self:
        return self

    def _terms(self, y: Array, log_rate: Array) -> tuple[Array, Array, Array]:
        rate = _exp(log_rate)
        return y * log_rate - rate - special.gammaln(y + 1), y - rate, rate

    def _cdf(self, y: Array, log_rate: Array) -> Array:
        return special.gammaincc(y, _exp(log_rate))


class NegativeBinomial(Counts):
    """With r = 1 / dispersion², p(y) ∝ pʸ (1 − p)ʳ, for p = μ / (μ + r)."""

    name = "negative_binomial"
    prior_widths = np.array([1.5])

    @property
    def theta(self) -> Array:
        return np.log([self.dispersion])

    def with_theta(self, theta: Array) -> Self:
        return replace(self, dispersion=float(np.exp(theta[0])))

    def _terms(self, y: Array, log_rate: Array) -> tuple[Array, Array, Array]:
        r = self.dispersion**-2
        odds = log_rate - np.log(r)
        p, log_q = special.expit(odds), special.log_expit(-odds)
        ways = -special.betaln(r, y + 1) - np.log(y + r)
        pull = (y + r) * p
        return ways + y * odds + (y + r) * log_q, y - pull, pull * np.exp(log_q)

    def _by_theta(self, y: Array, log_rates: Array, slope: Array) -> Array:
        r = self.dispersion**-2
        log_q = _WEIGHTS @ special.log_expit(np.log(r) - log_rates)
        by_r = special.digamma(y + r) - special.digamma(r) + log_q
        return -2 * (r * by_r - slope)[None]

    def _cdf(self, y: Array, log_rate: Array) -> Array:
        r = self.dispersion**-2
        return special.betainc(r, y, special.expit(np.log(r) - log_rate))


def are_counts(y: Array) -> np.ndarray:
    """Mark the values that are whole and not negative."""
    return (y >= 0) & (y % 1 == 0)


def check_counts(y: Array, name: str) -> None:
    """Refuse targets that are not counts."""
    if len(odd := np.flatnonzero(~are_counts(y))):
        raise ValueError(
            f"y has {y[odd[0]]:g} at position {odd[0]}, but the {name} likelihood is "
            "for whole numbers from 0. For measurements, pass likelihood='gaussian'."
        )


def _exp(logs: Array) -> Array:
    return np.exp(np.minimum(logs, _MAX_LOG_RATE))
