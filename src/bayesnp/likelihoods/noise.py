"""y = f + noise, which is Gaussian or Student's t, of a scale that may vary."""

from dataclasses import dataclass, field, replace
from typing import Protocol, Self

import numpy as np
from scipy.special import betaln, digamma, logsumexp, ndtr, softmax

from bayesnp.likelihoods.observation import Expectation, Observation, with_wild
from bayesnp.numerics.arrays import Array, Indices, Rng

# An error of more scales than this is taken for wild, and not for a long tail.
_SKEW_BOUND = 20
_GRID = np.linspace(-3.5, 2.0, 34)[:, None]


class Basis(Protocol):
    """Functions of the inputs, and the prior standard deviations of their weights."""

    widths: Array

    def __call__(self, X: Array) -> Array: ...


@dataclass(frozen=True)
class Noise(Observation):
    """The noise has the scale ``scale`` · exp(basis(x) · weights).

    Under Student's t it is N(0, scale² / λ), with λ ~ Gamma(dof / 2, rate dof / 2). The
    expectation is then the bound in which λ is independent of f.

    Attributes
    ----------
    rounding : float
        The variance of y's rounding. It is added to each squared error, so that the
        noise cannot shrink onto a value that is repeated.
    bias : float
        The mean of the noise, in its scales. It moves only the predicted mean.
    """

    centre: float
    variance: float
    scale: float
    is_fixed: bool = False
    dof: float = np.inf
    rounding: float = 0.0
    bias: float = 0.0
    basis: Basis | None = None
    weights: Array = field(default_factory=lambda: np.empty(0))
    design: Array = field(default_factory=lambda: np.empty((1, 0)))

    @property
    def is_gaussian(self) -> bool:  # type: ignore[override]
        return self.dof == np.inf

    @property
    def name(self) -> str:
        if self.basis is None:
            return "gaussian" if self.is_gaussian else "student"
        return "heteroscedastic" if self.is_gaussian else "heteroscedastic_student"

    @property
    def theta(self) -> Array:
        with np.errstate(divide="ignore"):
            return self._pack(np.log(self.scale), np.log(self.dof - 2), self.weights)

    @property
    def prior_widths(self) -> Array:
        return self._pack(1.5, 1.0, self.basis.widths if self.basis else self.weights)

    def with_theta(self, theta: Array) -> Self:
        own, weights = np.split(theta, [len(theta) - len(self.weights)])
        scale = self.scale if self.is_fixed else float(np.exp(own[0]))
        dof = self.dof if self.is_gaussian else 2 + float(np.exp(own[-1]))
        return replace(self, scale=scale, dof=dof, weights=weights)

    def parameters(self) -> dict[str, float]:
        named = {} if self.is_fixed else {"noise": self.scale}
        return named if self.is_gaussian else named | {"dof": self.dof}

    def at_rows(self, X: Array) -> Self:
        return replace(self, design=self.basis(X)) if self.basis else self

    def of_rows(self, rows: Indices) -> Self:
        return replace(self, design=self.design[rows]) if self.basis else self

    @property
    def scales(self) -> Array:
        """The scale at each row, or one for all."""
        return self.scale * np.exp(self.design @ self.weights)

    def first_sites(
        self, y: Array, floor: float, *, is_wary: bool = True
    ) -> tuple[Array, Array]:
        precision = np.ones(len(y)) / np.maximum(self.scales**2, floor)
        if is_wary and not self.is_gaussian:
            precision /= 1 + ((y - self.centre) ** 2 / self.variance / 16) ** 2
        return precision, y - self.centre

    def expectation(
        self, y: Array, mean: Array, variance: Array, floor: float
    ) -> Expectation:
        ones, dof = np.ones(len(y)), self.dof
        noise, error = ones * np.maximum(self.scales**2, floor), y - self.centre - mean
        u = (error**2 + variance + self.rounding) / noise
        if self.is_gaussian:
            logs, kept, weight = -(np.log(2 * np.pi * noise) + u) / 2, ones, ones
            by_dof = 0.0
        else:
            tail, weight = np.log1p(u / dof), (dof + 1) / (dof + u)
            tame = -betaln(dof / 2, 0.5) - (np.log(dof * noise) + (dof + 1) * tail) / 2
            logs, kept = with_wild(tame, self._log_wild(y))
            gap = digamma((dof + 1) / 2) - digamma(dof / 2)
            by_dof = (dof - 2) / 2 * kept @ (gap - tail + (weight * u - 1) / dof)
        by_scales, is_free = kept * (weight * u - 1), noise > floor
        by_free = by_scales * is_free
        by_weights = by_free @ self.design if self.basis else self.weights
        return Expectation(
            logs.sum(),
            kept * weight / noise,
            y - self.centre,
            self._pack(by_free.sum(), by_dof, by_weights),
            by_scales[~is_free].sum() / 2,
        )

    def moments(self, mean: Array, variance: Array) -> tuple[Array, Array]:
        mean = self.centre + mean + self.bias * self.scales
        return mean, variance + self.scales**2 / (1 - 2 / self.dof)

    def debiased(self, y: Array, mean: Array) -> Self:
        """Return a copy whose means allow for errors that are skewed.

        Student's f is nearer their median than their mean. The gap counts only by as
        much as it exceeds two standard errors, so that a few outliers leave none.
        """
        errors = (y - self.centre - mean) / self.scales
        errors = errors[abs(errors) < _SKEW_BOUND]
        if len(errors) < 2 or not (gap := errors.mean()):
            return self
        return replace(
            self, bias=gap * max(1 - 4 * errors.var() / len(errors) / gap**2, 0)
        )

    def log_predictive(self, y: Array, mean: Array, variance: Array) -> Array:
        weights, stds = self._gaussians(variance)
        z = (y - self.centre - mean) / stds
        logs = logsumexp(np.log(weights / stds / np.sqrt(2 * np.pi)) - z**2 / 2, axis=0)
        return logs if self.is_gaussian else with_wild(logs, self._log_wild(y))[0]

    def cdf(self, y: Array, mean: Array, variance: Array, nodes: Array) -> Array:
        weights, stds = self._gaussians(variance)
        return np.sum(weights * ndtr((y - self.centre - mean) / stds), axis=0)

    def sample(self, rng: Rng, f: Array) -> Array:
        if self.is_gaussian:
            return self.centre + f + self.scales * rng.standard_normal(f.shape)
        return self.centre + f + self.scales * rng.standard_t(self.dof, f.shape)

    def _gaussians(self, variance: Array) -> tuple[Array, Array]:
        """Return f + noise as a mixture: weights and standard deviations, over λ."""
        if self.is_gaussian:
            return np.ones((1, 1)), np.sqrt(variance + self.scales**2)[None]
        log_mixing = np.sinh(_GRID) * np.sqrt(2 / self.dof)
        logs = self.dof / 2 * (log_mixing - np.exp(log_mixing)) + np.log(np.cosh(_GRID))
        stds = np.sqrt(variance + self.scales**2 * np.exp(-log_mixing))
        return softmax(logs) + 1e-300, stds

    def _log_wild(self, y: Array) -> Array:
        """Wild values are Cauchy, at the scale of all the targets."""
        std = np.sqrt(self.variance)
        return np.log(std / np.pi) - 2 * np.log(np.hypot(std, y - self.centre))

    def _pack(self, scale: float, dof: float, weights: Array) -> Array:
        own = [scale] * (not self.is_fixed) + [dof] * (not self.is_gaussian)
        return np.append(own, weights)
