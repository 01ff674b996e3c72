"""Draws with importance weights, and the estimates that they give."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import logsumexp, softmax
from sklearn.exceptions import ConvergenceWarning

from bayesnp.base.numbers import read_numbers
from bayesnp.base.warning import warn
from bayesnp.numerics.arrays import Array

# Weights have collapsed if they are worth under this many draws and half of their
# number, or if one of them is so large that its square is half of the sum of squares.
_LEAST_SIZE = 50


class WeightedDraws(NamedTuple):
    """Independent draws θᵢ with weights wᵢ, whose mean estimates the integral of f."""

    #: Of shape (n, d).
    draws: Array
    #: Of shape (n,), and not normalised.
    log_weights: Array

    @property
    def weights(self) -> Array:
        """The weights, scaled to sum to one."""
        return softmax(self.log_weights)

    @property
    def effective_size(self) -> float:
        """(Σ wᵢ)² / Σ wᵢ², roughly the number of exact draws that these are worth."""
        return float(1 / (self.weights**2).sum())

    @property
    def log_evidence(self) -> float:
        """The log of the mean weight. That mean is unbiased, so its log tends low."""
        return float(logsumexp(self.log_weights) - np.log(len(self.draws)))

    @property
    def standard_error(self) -> float:
        """Of :attr:`log_evidence`. It is too small if the weights have collapsed."""
        return float(self.weights.std(ddof=1) * np.sqrt(len(self.draws)))

    def estimate(
        self, function: Callable[[Array], ArrayLike] = np.asarray
    ) -> tuple[Array, Array]:
        """Return the mean of ``function(θ)``, or of θ, and its standard error.

        With normalised weights these are m = Σ wᵢgᵢ and √Σ wᵢ²(gᵢ − m)².
        """
        used = self.weights > 0
        weights = self.weights[used]
        values = read_numbers(
            np.array([function(draw) for draw in self.draws[used]]), "function(θ)"
        )
        mean = np.tensordot(weights, values, 1)
        return mean[()], np.sqrt(np.tensordot(weights**2, (values - mean) ** 2, 1))


def judged(draws: Array, log_weights: Array, remedy: str) -> WeightedDraws:
    """Pair draws with their weights, and warn the caller's caller of a collapse."""
    if log_weights.max() == -np.inf:
        raise ValueError(
            "Every importance weight is zero: log_density is -inf at every draw. The "
            "proposal must cover its support."
        )
    result = WeightedDraws(draws, log_weights)
    size, n = result.effective_size, len(draws)
    is_dominated = result.weights.max() ** 2 * size > 0.5
    if size < n / 2 and (size < _LEAST_SIZE or is_dominated):
        warn(
            f"The importance weights have collapsed: {n:,} draws are worth {size:.1f}, "
            f"and one has {result.weights.max():.0%} of the weight. Trust neither the "
            f"estimates nor their standard errors. {remedy}",
            ConvergenceWarning,
        )
    return result
