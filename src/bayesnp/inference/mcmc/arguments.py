"""Reading the starts, functions and steps that a reader gives to a Markov chain."""

from collections.abc import Callable
from functools import partial

import numpy as np
from numba.extending import is_jitted
from numpy.typing import ArrayLike

from bayesnp.base.numbers import read_numbers
from bayesnp.inference.chains.estimator import SamplingMixin
from bayesnp.inference.density import LogDensity, read_point
from bayesnp.inference.loops import read_density, read_n_draws
from bayesnp.numerics.arrays import Array

Gradient = Callable[[Array], ArrayLike]


def read_starts(start: ArrayLike, chains: SamplingMixin) -> Array:
    """Check the chains' options, and return a row at which each one starts."""
    chains._check_sampling_options()
    starts = np.atleast_2d(read_numbers(start, "start"))
    if starts.ndim > 2 or not starts.size or len(starts) not in (1, chains.n_chains):
        raise ValueError(
            f"start must be a vector, or a row for each of {chains.n_chains} chains, "
            f"but has shape {np.shape(start)}."
        )
    read_n_draws(chains.n_draws or chains._budget, chains.n_chains * starts.shape[1])
    return np.broadcast_to(starts, (chains.n_chains, starts.shape[1])).copy()


def read_target(log_density: LogDensity, starts: Array) -> LogDensity:
    """Try a log density at every start, and return it in a form for a loop."""
    log_density = read_density(log_density, "log_density", starts[0])
    for start in starts:
        if log_density(start) == -np.inf:
            raise ValueError(f"log_density is -inf at {start}. Start inside it.")
    return log_density


def read_gradient(gradient: Gradient, start: Array) -> Gradient:
    """Try a gradient at one point, and return it in a form for a loop."""
    if not is_jitted(gradient):
        gradient = partial(_as_vector, gradient)
    slope = read_numbers(gradient(start), "The gradient at start")
    if slope.shape != start.shape:
        raise ValueError(
            f"gradient must return shape {start.shape}, not {slope.shape}."
        )
    return gradient


def read_step(step_size: ArrayLike, d: int) -> Array:
    """Return a positive step for each of d coordinates."""
    step = read_point(step_size, "step_size")
    if len(step) not in (1, d) or (step <= 0).any():
        raise ValueError(f"step_size must be 1 or {d} positive numbers, not {step}.")
    return step * np.ones(d)


def _as_vector(gradient: Gradient, theta: Array) -> Array:
    return np.array(gradient(theta), dtype=np.float64, ndmin=1)
