"""Slice sampling of the five numbers that govern a tree and its diffusion.

Their priors, for columns of unit variance, are α ~ U(0, 1), θ ~ Exp(1), κ ~ Exp(1),
log σ ~ N(0, 1), and a noise that exceeds its floor by an exponential of mean 0.1.

The times pin down κ, σ and the noise, and those the times. So κ is integrated out until
the end, and two of the lines that are sampled move the times along with the other two.
"""

import math
from typing import NamedTuple

import numpy as np

from bayesnp.base.options import read_real
from bayesnp.numerics.arrays import Array, Indices, Rng
from bayesnp.numerics.dispatch import glue, jitable
from bayesnp.numerics.jit import njit
from bayesnp.trees.branching import log_prior, prior_terms
from bayesnp.trees.messages import heights, upward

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
# The lines through a state, and the width of each one's first bracket.
_DISCOUNT, _CONCENTRATION, _SCALE, _NOISE, _SHIFT, _STRETCH = range(6)
_WIDTHS = 0.6, 5.0, 0.5, 2.5, 2.0, 1.5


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


@glue
def move_hyperparameters(
    rng: Rng, state: State, X: Array, fixed: Fixed, n_stretches: int
) -> State:
    """Slice sample along each line that is free, and then draw κ."""
    n = len(X)
    given = fixed.discount, fixed.concentration, fixed.scale, fixed.noise, fixed.scale
    for k in range(_STRETCH + n_stretches):
        line = min(k, _STRETCH)
        if line == _STRETCH or math.isnan(given[line]):
            # The earlier nodes are the likelier, as they take more along.
            back = int((len(state.parent) - n) * rng.random() ** 2)
            pivot = state.clock[-1 - back]
            state = _slide(rng, state, X, fixed, line, pivot)
    parent, clock, discount, concentration, rate, scale, noise, shifts = state
    if math.isnan(fixed.divergence_rate):
        exposure = prior_terms(parent, clock, n, discount, concentration)[1]
        rate = rng.standard_gamma(float(len(parent) - n)) / (1 + exposure)
    return State(parent, clock, discount, concentration, rate, scale, noise, shifts)


@glue
def _slide(
    rng: Rng, state: State, X: Array, fixed: Fixed, line: int, pivot: float
) -> State:
    """Shrink a bracket about the present state (Neal 2003, figure 5)."""
    level = along(state, X, fixed, line, pivot, 0.0)[1] - rng.standard_exponential()
    low = -_WIDTHS[line] * rng.random()
    high = low + _WIDTHS[line]
    for _ in range(100):  # By then only the present state is left.
        x = low + (high - low) * rng.random()
        new, log = along(state, X, fixed, line, pivot, x)
        if log > level:
            return new
        low, high = (x, high) if x < 0 else (low, x)
    return state


@njit
def along(
    state: State, X: Array, fixed: Fixed, line: int, pivot: float, x: float
) -> tuple[State, float]:
    """Return the state at x on a line through this one, and the log density of x.

    A *shift* moves σ and every time, so that the branch points keep their heights. A
    *stretch* scales the times past a pivot, and a noise that is learnt takes up the
    mean height that their leaves lose. The data can hardly tell either from no change.
    """
    parent, clock, discount, concentration, rate, scale, noise, shifts = state
    n, log = len(X), 0.0
    if line == _DISCOUNT:
        discount += x
    elif line == _CONCENTRATION:
        concentration *= math.exp(x)
        log = x - concentration
    elif line == _SCALE:
        scale *= math.exp(x)
    elif line == _NOISE:
        noise, log = NOISE_FLOOR + (noise - NOISE_FLOOR) * math.exp(x), x
    elif line == _SHIFT:
        clock, scale = clock.copy(), scale * math.exp(x / 2)
        for node in range(n, len(clock) - 1):
            clock[node] += x
    else:
        clock, factor = clock.copy(), math.exp(x)
        for node in range(n, len(clock) - 1):
            if clock[node] > pivot:
                clock[node], log = pivot + factor * (clock[node] - pivot), log + x
        if math.isnan(fixed.noise):
            lost, n_moved = 0.0, 0
            for above in parent[:n]:
                if state.clock[above] > pivot:
                    lost += math.exp(-state.clock[above]) - math.exp(-clock[above])
                    n_moved += 1
            noise = math.sqrt(max(noise**2 + scale**2 * lost / max(n_moved, 1), 0.0))
            log -= math.log(noise)  # The variance has moved with a Jacobian of 1.
    is_valid = least_discount(concentration) <= discount < 1
    if not (is_valid and noise >= NOISE_FLOOR and clock[-2] >= 0):
        return state, -math.inf
    new = State(parent, clock, discount, concentration, rate, scale, noise, shifts)
    if line != _SCALE and line != _NOISE:
        log += log_prior(parent, clock, n, discount, concentration, fixed[2])
    if line >= _SCALE:
        log += log_likelihood(new, X) - math.log(scale) ** 2 / 2 - noise / NOISE_MEAN
    return new, log
