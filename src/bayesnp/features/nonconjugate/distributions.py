"""The priors that a weight, or an entry of Z that is not zero, may have."""

from typing import NamedTuple

import numpy as np

from bayesnp.numerics.arrays import Array, Rng
from bayesnp.numerics.jit import njit

ONE, BERNOULLI, GAUSSIAN, EXPONENTIAL, LAPLACE = range(5)


class Distribution(NamedTuple):
    """A kind, and its scale. For ``BERNOULLI`` that is the probability of a one."""

    kind: int
    scale: float = 1.0


@njit
def draw(rng: Rng, distribution: Distribution) -> float:
    """Draw one number."""
    if distribution.kind == ONE:
        return 1.0
    if distribution.kind == BERNOULLI:
        return 1.0 if rng.random() < distribution.scale else 0.0
    if distribution.kind == GAUSSIAN:
        return distribution.scale * rng.standard_normal()
    size = distribution.scale * rng.standard_exponential()
    return -size if distribution.kind == LAPLACE and rng.random() < 0.5 else size


@njit
def log_density(distribution: Distribution, value: float) -> float:
    """Return a number's log density, up to a constant."""
    if distribution.kind == BERNOULLI:
        return value * np.log(distribution.scale / (1 - distribution.scale))
    if distribution.kind == GAUSSIAN:
        return -((value / distribution.scale) ** 2) / 2
    if distribution.kind == EXPONENTIAL and value < 0:
        return -np.inf
    return -abs(value) / distribution.scale


def draw_many(rng: Rng, distribution: Distribution, *shape: int) -> Array:
    """Draw an array."""
    return np.reshape([draw(rng, distribution) for _ in range(np.prod(shape))], shape)
