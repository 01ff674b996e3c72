"""A chain's state: a tree, and the five numbers that govern it and its diffusion."""

import math
from typing import NamedTuple

import numpy as np

from bayesnp.base.options import read_real
from bayesnp.numerics.arrays import Array, Indices
from bayesnp.numerics.dispatch import jitable
from bayesnp.trees.messages import heights, upward

#: Without one, duplicate rows would have an infinite density.
NOISE_FLOOR = 1e-3
_RANGES = {
    "discount": (0, 0.9999),
    "concentration": (-1.9998, 1e6),
    "divergence_rate": (1e-3, 1e3),
    "scale": (1e-3, 1e3),
    "noise": (NOISE_FLOOR, 1e3),
}


class Fixed(NamedTuple):
    """The value of each hyperparameter, or NaN if it is to be learnt."""

    discount: float = math.nan
    concentration: float = math.nan
    divergence_rate: float = math.nan
    scale: float = math.nan
    noise: float = math.nan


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


def read_fixed(*given: float | None) -> Fixed:
    """Return the numbers as floats, with NaN for None, or refuse one out of range."""
    numbers = {
        name: read_real(value, name, *_RANGES[name])
        for name, value in zip(Fixed._fields, given, strict=False)
        if value is not None
    }
    if least_discount(numbers.get("concentration", 0)) > numbers.get("discount", 1):
        raise ValueError("concentration must be at least -2 times discount.")
    return Fixed(**numbers)


@jitable
def log_likelihood(state: State, X: Array) -> float:
    """Return log p(X | tree, σ, noise)."""
    return upward(state.parent, heights(state.clock, state.scale), X, state.noise)[2]


@jitable
def least_discount(concentration: float) -> float:
    """Return the lowest α for which θ + 2α, a third child's weight, is not negative."""
    return -concentration / 2 if concentration < 0 else 0.0
