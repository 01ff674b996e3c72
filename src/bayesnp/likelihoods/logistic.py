"""p(y | f) = 1 / (1 + exp(−yf)), under which f is the log odds."""

import numpy as np
from scipy.special import expit, log_expit

from bayesnp.likelihoods.base import Likelihood
from bayesnp.numerics.arrays import Array


class Logistic(Likelihood):
    def log_density(self, y: Array, f: Array) -> Array:
        return log_expit(y * f)

    def derivatives(self, y: Array, f: Array) -> tuple[Array, Array, Array]:
        return y * expit(-y * f), expit(f) * expit(-f), -np.tanh(f / 2)


LIKELIHOOD = Logistic()
