"""Random draws in log space, compiled, for shapes so small that the draws underflow."""

import math

import numpy as np

from bayesnp.numerics.arrays import Array, Rng
from bayesnp.numerics.dispatch import jitable, lean
from bayesnp.numerics.jit import njit

#: Stands for a weight that has underflowed, since a gamma's shape must be positive.
LEAST = 1e-300


@jitable
def draw_log_gamma(rng: Rng, shape: float) -> float:
    """Return log G for G ~ Gamma(shape, 1).

    Below a shape of one, G = G′ U^(1 / shape), with G′ ~ Gamma(shape + 1, 1) and U
    uniform. The power is what underflows, and its logarithm does not.
    """
    log = math.log(rng.standard_gamma(shape + (shape < 1)))
    return log - rng.standard_exponential() / max(shape, LEAST) if shape < 1 else log


@jitable
def draw_log_beta(rng: Rng, a: float, b: float) -> tuple[float, float]:
    """Return log w and log(1 − w), for w ~ Beta(a, b)."""
    gap = draw_log_gamma(rng, b) - draw_log_gamma(rng, a)
    shortfall = math.log1p(math.exp(-abs(gap)))
    return min(-gap, 0.0) - shortfall, min(gap, 0.0) - shortfall


@jitable
def fill_log_dirichlet(rng: Rng, row: Array) -> None:
    """Overwrite the concentrations of a Dirichlet with the log of a draw from it."""
    largest, total = -np.inf, 0.0
    for k in range(len(row)):
        row[k] = draw_log_gamma(rng, row[k])
        largest = max(largest, row[k])
    for k in range(len(row)):
        total += math.exp(row[k] - largest)
    log_total = math.log(total)
    for k in range(len(row)):
        row[k] = (row[k] - largest) - log_total


@jitable
def fill_dirichlet(rng: Rng, row: Array) -> None:
    """Do the same without the log, so that some entries may underflow to 0."""
    fill_log_dirichlet(rng, row)
    for k in range(len(row)):
        row[k] = math.exp(row[k])


@njit
def draw_dirichlet(rng: Rng, concentrations: Array) -> Array:
    """Return a draw for each row."""
    draws = concentrations.copy()
    for row in draws:
        fill_dirichlet(rng, row)
    return draws


@lean
def choose(uniform: float, weights: Array) -> int:
    """Pick an index by log weights, which are overwritten with running totals."""
    largest, total, chosen = -np.inf, 0.0, 0
    for weight in weights:
        largest = max(largest, weight)
    for k in range(len(weights)):
        weights[k] = total = total + math.exp(weights[k] - largest)
    for k in range(len(weights) - 1):
        chosen += weights[k] <= uniform * total
    return chosen
