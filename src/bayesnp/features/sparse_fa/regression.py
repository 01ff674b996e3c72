"""Given the scores, each column of X is a regression with a spike-and-slab prior.

It needs only sums of products, so nothing here costs more with more rows. The last
regressor is a constant, whose coefficient is the intercept.
"""

import math
from typing import NamedTuple, Self

import numpy as np

from bayesnp.features.linear.weights import INTERCEPT_VARIANCE
from bayesnp.numerics.arrays import Array, Rng
from bayesnp.numerics.dispatch import in_loop
from bayesnp.numerics.jit import njit

#: Each column's noise precision is Gamma with this shape.
NOISE_SHAPE = 2.0


class Priors(NamedTuple):
    """The variance of a loading that is not zero, and the noise precisions' rates."""

    slab: float
    rates: Array  # (D,)
    is_fixed: bool  # whether the noise is given


class Regression(NamedTuple):
    """With regressors F, (K + 1, N), and errors E, (D, N): FFᵀ, FEᵀ and diag EEᵀ."""

    coefficients: Array  # (K + 1, D)
    noise: Array  # (D,)
    gram: Array
    pulls: Array
    squares: Array

    @classmethod
    def of(cls, X: Array, coefficients: Array, noise: Array, F: Array) -> Self:
        """Sum over the rows of the table, given as X of shape (D, N)."""
        errors = X - coefficients.T @ F
        squares = np.einsum("dn,dn->d", errors, errors)
        return cls(coefficients, noise, F @ F.T, F @ errors.T, squares)


@in_loop
def draw_loading(
    rng: Rng, power: float, pull: float, slab: float, odds: float
) -> float:
    """Draw g, which may be 0, given the log likelihood pull · g − power · g² / 2.

    ``odds`` are the prior odds that it is not 0.
    """
    variance = 1 / (power + 1 / slab)
    against = math.exp(-variance * pull * pull / 2)
    odds *= math.sqrt(variance / slab)
    if rng.random() * (odds + against) >= odds:
        return 0.0
    return variance * pull + math.sqrt(variance) * rng.standard_normal()


@njit
def redraw(rng: Rng, regression: Regression, priors: Priors) -> None:
    """Make one Gibbs sweep in place. A factor keeps its last user."""
    G, noise, gram, pulls, squares = regression
    K, D, new = len(G) - 1, len(noise), np.empty(len(noise))
    for k in range(K + 1):
        others = count_users(G, k)
        for d in range(D):
            old = G[k, d]
            others -= old != 0
            power = gram[k, k] / noise[d]
            pull = pulls[k, d] / noise[d] + old * power
            slab = priors.slab if k < K else INTERCEPT_VARIANCE
            odds = others / (D - others) if others and k < K else 1e300
            new[d] = draw_loading(rng, power, pull, slab, odds)
            others += new[d] != 0
        set_loadings(regression, k, new)
    if not priors.is_fixed:
        for d in range(D):
            rate = priors.rates[d] + squares[d] / 2
            noise[d] = rate / rng.standard_gamma(NOISE_SHAPE + gram[K, K] / 2)


@njit
def moments(
    rng: Rng, regression: Regression, priors: Priors, n_sweeps: int
) -> tuple[Array, Array]:
    """Return the mean coefficients, and each column's noise plus their variances."""
    G, noise = regression.coefficients, regression.noise
    means, variances = np.zeros(G.shape), np.zeros(len(noise))
    for _ in range(n_sweeps):
        redraw(rng, regression, priors)
        for d in range(len(noise)):
            variances[d] += noise[d] / n_sweeps
            for k in range(len(G)):
                means[k, d] += G[k, d] / n_sweeps
                variances[d] += G[k, d] ** 2 / n_sweeps
    for d in range(len(noise)):
        for k in range(len(G)):
            variances[d] -= means[k, d] ** 2
    return means, variances


@njit(fastmath={"contract"}, _nrt=False)
def set_loadings(regression: Regression, k: int, new: Array) -> None:
    """Change one regressor's coefficients, and keep the sums in step."""
    G, _, gram, pulls, squares = regression
    for d in range(len(new)):
        change = new[d] - G[k, d]
        squares[d] += change * (change * gram[k, k] - 2 * pulls[k, d])
    for j in range(len(G)):
        for d in range(len(new)):
            pulls[j, d] -= gram[j, k] * (new[d] - G[k, d])
    for d in range(len(new)):
        G[k, d] = new[d]


@in_loop
def count_users(G: Array, k: int) -> int:
    """Count the columns that load on factor k."""
    users = 0
    for d in range(G.shape[1]):
        users += G[k, d] != 0
    return users
