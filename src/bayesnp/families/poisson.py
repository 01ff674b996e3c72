"""Independent Poisson counts, each with a gamma prior on its rate λ."""

import math
from typing import Any, NamedTuple

import numpy as np
from scipy.special import gammaln

from bayesnp.families.base import Options, Parameters
from bayesnp.families.counts import Counts, mean_counts
from bayesnp.numerics.arrays import Array, Rng
from bayesnp.numerics.draws import draw_log_gamma

PRIORS, IS_COLLAPSIBLE = ("GammaPoisson",), True


class _Prior(NamedTuple):
    shapes: Array
    rates: Array


class Poisson(_Prior, Counts):
    """h = 1 / x!, c = −λ and φ = log λ."""

    def log_normaliser(self, d: int, total: float, n: float, strength: float) -> float:
        shape = strength * self.shapes[d] + total
        return math.lgamma(shape) - shape * math.log(strength * self.rates[d] + n)

    def strengthened(self, strengths: Array) -> "Poisson":
        return Poisson(strengths * self.shapes, strengths * self.rates)

    def sample_column(
        self, rng: Rng, d: int, total: float, n: float
    ) -> tuple[float, float]:
        log = draw_log_gamma(rng, self.shapes[d] + total) - math.log(self.rates[d] + n)
        return -math.exp(log), log

    def log_base(self, X: Array) -> Array:
        return -gammaln(X + 1)

    def natural(self, log: Any, totals: Array, n: Array) -> tuple[Array, Array]:
        shapes, rates = self.shapes + totals, self.rates + n
        return -shapes / rates, log(shapes) - np.log(rates)

    def simulate(self, rng: Rng, theta: Parameters, past: Array) -> Array:
        return rng.poisson(self.describe(theta)["means_"]).astype(float)

    def describe(self, theta: Parameters) -> dict[str, Array]:
        return {"means_": np.exp(theta.coefficients[:, 0, : len(self.rates)])}


def for_data(X: Array, prior: Any, options: Options) -> Poisson:
    """By default a rate's prior is exponential, about its column's mean."""
    ones = np.ones(X.shape[1])
    if prior is None:
        return Poisson(ones, 1 / mean_counts(X))
    return Poisson(prior.shape * ones, prior.rate * ones)
