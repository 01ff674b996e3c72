"""Slice sampling of the five numbers that govern a tree and its diffusion.

Their priors, for columns of unit variance, are α ~ U(0, 1), θ ~ Exp(1), κ ~ Exp(1),
log σ ~ N(0, 1), and a noise that exceeds its floor by an exponential of mean 0.1.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from bayesnp.base.options import read_real
from bayesnp.inference.mcmc.slice import slice_sample
from bayesnp.numerics.arrays import Array, Indices, Rng
from bayesnp.trees.branching import log_prior
from bayesnp.trees.messages import upward

#: Without one, duplicate rows would have an infinite density.
NOISE_FLOOR = 1e-3
NOISE_MEAN = 0.1
_RANGES = {
    "discount": (0, 0.9999),
    "concentration": (-1.9998, 1e6),
    "divergence_rate": (1e-3, 1e3),
    "scale": (1e-3, 1e3),
    "noise": (NOISE_FLOOR, 1e3),
}


class Fixed(NamedTuple):
    """The value of each hyperparameter, or None if it is to be learnt."""

    discount: float | None = None
    concentration: float | None = None
    divergence_rate: float | None = None
    scale: float | None = None
    noise: float | None = None


class State(NamedTuple):
    """A tree's arrays, its hyperparameters, and each gap less its first fill."""

    parent: Indices
    clock: Array
    discount: float
    concentration: float
    divergence_rate: float
    scale: float
    noise: float
    shifts: Array = np.zeros(0)


def read_fixed(given: Fixed) -> Fixed:
    """Return the numbers as floats, or refuse one that is out of its range."""
    numbers = {
        name: read_real(value, name, *_RANGES[name])
        for name, value in given._asdict().items()
        if value is not None
    }
    if least_discount(numbers.get("concentration", 0)) > numbers.get("discount", 1):
        raise ValueError("concentration must be at least -2 times discount.")
    return Fixed(**numbers)


def tree_density(state: State, n: int) -> float:
    """Return log p(tree | α, θ, κ)."""
    branching = state.discount, state.concentration, state.divergence_rate
    return log_prior(state.parent, state.clock, n, *branching)


def log_likelihood(state: State, X: Array) -> float:
    """Return log p(X | tree, σ, noise)."""
    height = state.scale**2 * np.exp(-state.clock)
    return upward(state.parent, height, X, state.noise)[2]


def least_discount(concentration: float) -> float:
    """Return the lowest α for which θ + 2α, a third child's weight, is not negative."""
    return max(0.0, -concentration / 2)


def move_hyperparameters(rng: Rng, state: State, X: Array, fixed: Fixed) -> State:
    """Draw each free hyperparameter in turn, and then stretch the whole clock."""
    n = len(X)

    def discount(x: float) -> tuple[State, float]:
        new = state._replace(discount=state.discount + x / 4)
        is_valid = least_discount(new.concentration) <= new.discount < 1
        return new, tree_density(new, n) if is_valid else -math.inf

    def concentration(x: float) -> tuple[State, float]:
        new = state._replace(concentration=state.concentration * math.exp(2 * x))
        return new, tree_density(new, n) - new.concentration + 2 * x

    def divergence_rate(x: float) -> tuple[State, float]:
        new = state._replace(divergence_rate=state.divergence_rate * math.exp(x / 2))
        return new, tree_density(new, n) - new.divergence_rate + x / 2

    def scale(x: float) -> tuple[State, float]:
        new = state._replace(scale=state.scale * math.exp(x / 8))
        return new, log_likelihood(new, X) - math.log(new.scale) ** 2 / 2

    def noise(x: float) -> tuple[State, float]:
        excess = (state.noise - NOISE_FLOOR) * math.exp(x)
        new = state._replace(noise=NOISE_FLOOR + excess)
        return new, log_likelihood(new, X) - excess / NOISE_MEAN + x

    def stretch(x: float) -> tuple[State, float]:
        # The times pin κ down, and κ the times, but p(tree) with its Jacobian is the
        # same if one is divided by what the other is multiplied by.
        rate = state.divergence_rate * math.exp(x / 4)
        new = state._replace(clock=state.clock / math.exp(x / 4), divergence_rate=rate)
        return new, log_likelihood(new, X) - rate + x / 4

    moves = discount, concentration, divergence_rate, scale, noise, stretch
    for move, value in zip(moves, (*fixed, fixed.divergence_rate), strict=True):
        if value is None:
            state = _slide(rng, move)
    return state


def _slide(rng: Rng, line: Callable[[float], tuple[State, float]]) -> State:
    """Slice sample along a line of states, on which the present one is at zero."""
    x, _ = slice_sample(rng, lambda x: line(x)[1], 0.0, max_steps=10)
    return line(x)[0]
