"""Gamma priors on positive numbers that may instead be fixed: α, and precisions."""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import digamma

from bayesnp.base.options import read_positive
from bayesnp.numerics.arrays import Rng


class GammaPrior(NamedTuple):
    """The prior of a number t whose likelihood is t^count · exp(−t · total).

    For the precision of n Gaussian values, count is n / 2 and total is half of their
    sum of squares. With no arguments, each method refers to the prior.
    """

    shape: float = 1.0
    rate: float = 1.0
    fixed: float | None = None

    def draw(self, rng: Rng, count: float = 0.0, total: float = 0.0) -> float:
        """Draw t from its posterior."""
        if self.fixed is not None:
            return self.fixed
        return rng.standard_gamma(self.shape + count) / (self.rate + total)

    def mean(self, count: float = 0.0, total: float = 0.0) -> float:
        """Return the posterior mean of t."""
        if self.fixed is not None:
            return self.fixed
        return (self.shape + count) / (self.rate + total)

    def log_evidence(self, count: float, total: float) -> float:
        """Return the log of the likelihood's mean under the prior."""
        if self.fixed is not None:
            return count * math.log(self.fixed) - self.fixed * total
        before = self.shape * math.log(self.rate) - math.lgamma(self.shape)
        shape = self.shape + count
        return before + math.lgamma(shape) - shape * math.log(self.rate + total)


def draw_mass(rng: Rng, prior: GammaPrior, n_features: int, n_rows: int) -> float:
    """Draw the buffet's α, whose likelihood is α^K exp(−α H_N)."""
    return prior.draw(rng, n_features, float(digamma(n_rows + 1) + np.euler_gamma))


def mass_prior(mass: float | None, most: float = 1e3) -> GammaPrior:
    """Read the option ``mass``. If it is None, α is exponential with mean 1."""
    return GammaPrior(fixed=read_positive(mass, "mass", 1e-6, most))


def noise_prior(least: float, n_entries: int, fixed: float | None) -> GammaPrior:
    """Return a vague prior on the precision of a noise that is above about ``least``.

    Its rate adds least² to the mean squared error, however many entries there are.
    """
    return GammaPrior(1.0, least**2 * (1 + n_entries / 2), fixed)
