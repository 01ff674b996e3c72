"""p(y | f) = Φ(yf), whose integral under N(m, v) is Φ(ym / √(1 + v))."""

import numpy as np
from scipy.special import erfcx, log_ndtr

from bayesnp.likelihoods.base import Likelihood
from bayesnp.numerics.arrays import Array


class Probit(Likelihood):
    has_closed_form = True

    def log_density(self, y: Array, f: Array) -> Array:
        return log_ndtr(y * f)

    def derivatives(self, y: Array, f: Array) -> tuple[Array, Array, Array]:
        ratio = np.sqrt(2 / np.pi) / erfcx(-y * f / np.sqrt(2))  # N / Φ, in both tails
        gap = y * f + ratio
        return y * ratio, ratio * gap, y * ((1 - ratio * gap) / gap - gap)

    def log_predictive(self, y: Array, mean: Array, variance: Array) -> Array:
        return log_ndtr(y * mean / np.sqrt(1 + variance))

    def tilted_moments(
        self, y: Array, mean: Array, variance: Array
    ) -> tuple[Array, Array]:
        scale = np.sqrt(1 + variance)
        slope, curvature, _ = self.derivatives(y, mean / scale)
        return slope / scale, curvature / (1 + variance)

    def log_predictive_draws(self, y: Array, means: Array, variance: Array) -> Array:
        return self.log_predictive(y, means, variance)


LIKELIHOOD = Probit()
